"""Developing a protocol beside the models that it is compared with, and repeating all of it without a test set."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from hlpl_core.arrays import Ints
from hlpl_core.metrics.folds import Split
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.timeline import Timeline
from hlpl_core.progress import Progress, silent
from hlpl_core.training.development import Development, develop, held_out
from hlpl_core.training.folds import Fold, run_folds
from hlpl_core.training.held_out import HeldOut
from hlpl_core.training.pipeline import Pipeline
from hlpl_core.training.search import search_models

PLAIN_COX = "plain_cox"
FIRST_ONLY = "first_only"
RIVAL_LABELS = {PLAIN_COX: "Plain Cox", FIRST_ONLY: "Baseline values only"}
# What turns any protocol into one Cox model of every variable, on the same rows and folds.
PLAIN: dict[str, Any] = {
    "learners": ["cox"],
    "knowledge": False,
    "class_weights": False,
    "screen": {"inputs": "all"},
    "clusters": {"as_feature": False},
    "fusion": {"combine": "mean"},
}


def develop_rivals(pipeline: Pipeline, timeline: Timeline, progress: Progress, workers: int) -> dict[str, Development]:
    """The protocol's rivals. Plain Cox stands beside any model of time that is not itself a Cox model, and
    the same learners on baseline values beside a model of visits."""
    protocol = pipeline.protocol
    plain = {PLAIN_COX: PLAIN} if protocol.learners != ("cox",) and not timeline.yes_or_no else {}
    first_only = {} if pipeline.y.patient is None else {FIRST_ONLY: {"visits": {"first_only": True}}}
    wanted = plain | first_only | protocol.rivals
    developed = {}
    for done, (name, changes) in enumerate(wanted.items()):
        progress(done / len(wanted), "Training the models to compare with")
        if (rival := pipeline.changed(**changes)).protocol != protocol or name == FIRST_ONLY:
            developed[name] = develop(rival, timeline, workers=workers, finished=False)
    return developed


def unseen(development: Development, rivals: dict[str, Development], test: Ints | None = None) -> HeldOut:
    """Predictions for the `test` rows or, with none, the out-of-fold ones."""

    def predictions(made: Development) -> HeldOut:
        return made.out_of_fold if test is None else held_out(made.model, made.pipeline, test)

    held = predictions(development)
    for name, rival in rivals.items():
        held = held.beside(name, predictions(rival))
    return held


def refit(
    pipeline: Pipeline,
    timeline: Timeline,
    splits: Sequence[Split],
    workers: int,
    progress: Progress,
    rivals: bool = True,
) -> HeldOut:
    """For each split, the whole protocol, any search included, is repeated without the test rows."""
    folds = [Fold(pipeline.on(split.train, cache={}), split.test) for split in splits]
    work = partial(_refit, timeline=timeline, rivals=rivals)
    return HeldOut.joined(run_folds(work, folds, workers, progress, "Testing on held-out sets"))


def _refit(fold: Fold, timeline: Timeline, rivals: bool) -> HeldOut:
    chosen, _ = search_models(replace(fold.pipeline, cache={}), timeline, workers=1, inner=True)
    development = develop(chosen, timeline, workers=1, finished=False)
    # A search can end on another learner each time, so only what every model has is kept.
    others = develop_rivals(chosen, timeline, silent, 1) if rivals else {}
    held = unseen(development, others, fold.test)
    return held.only([ENSEMBLE, *others]) if fold.pipeline.protocol.searches else held
