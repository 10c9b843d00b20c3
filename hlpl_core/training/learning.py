"""Fitting a protocol's learners in each fold, and scoring the rows that each fold left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.learners import get_learner
from hlpl_core.metrics.concordance import concordance, harrell_pairs
from hlpl_core.model.ensemble import Features
from hlpl_core.model.scorers import Scorer
from hlpl_core.model.timeline import Timeline
from hlpl_core.progress import Progress, part_of, silent
from hlpl_core.training.competing import CompetingFit, learn_competing
from hlpl_core.training.folds import Fold, run_folds

_C_INDEX_ERROR = 0.4  # over the root of the events: about the standard error of a cross-validated C-index


@dataclass(frozen=True, eq=False)
class FoldFit:
    fold: Fold
    selected_only: bool  # whether the learners saw only the selected variables
    features: Features
    scorers: list[list[Scorer]]  # by learner, then by candidate setting
    scores: list[list[Floats]]  # likewise: (test rows, outputs)
    competing: CompetingFit | None


def fit_folds(folds: Sequence[Fold], timeline: Timeline, workers: int, progress: Progress = silent) -> list[FoldFit]:
    """A fold with no test rows is a final fit."""
    trying = partial(_try_selection, timeline=timeline)
    tried = run_folds(trying, folds, workers, part_of(progress, 0, 0.25), "Preparing and selecting")
    folds = [fold for fold, _ in tried]  # a Dask worker hands back a copy that holds its results
    choices = _choose_inputs(folds, np.array([gain for _, gain in tried]))
    learning = partial(_learn, timeline=timeline)
    tasks = list(zip(folds, choices, strict=True))
    return run_folds(learning, tasks, workers, part_of(progress, 0.25, 1), "Training the learners")


def _try_selection(fold: Fold, timeline: Timeline) -> tuple[Fold, float]:
    """What a penalised Cox model gains in C-index on the test rows by using only the selected variables."""
    pipeline = fold.pipeline
    pipeline.features(selected_only=pipeline.protocol.screen.inputs != "all")
    if pipeline.protocol.screen.inputs != "shrunk" or not len(fold.test):
        return fold, 0.0
    design = pipeline.design_of(fold.test)

    def c_index(selected_only: bool) -> float:
        features = pipeline.features(selected_only)
        scorer = get_learner("ridge_cox").fit(pipeline.training(features, timeline))
        return concordance(harrell_pairs(pipeline.retimed(pipeline.y[fold.test]).net, scorer(features(design))[:, 0]))

    return fold, float(np.nan_to_num(c_index(True) - c_index(False)))


def _choose_inputs(folds: Sequence[Fold], gains: Floats) -> list[bool]:
    """Whether each fit's learners see only the selected variables. Each goes by the gains in the other folds.

    Selection must win by a clear margin, since a narrow win is mostly luck and it costs accuracy more often than not.
    """
    pipeline = folds[0].pipeline
    if (inputs := pipeline.protocol.screen.inputs) != "shrunk":
        return [inputs == "selected"] * len(folds)
    margin = _C_INDEX_ERROR / np.sqrt(pipeline.y.events / pipeline.y.rows_per_event)
    tested = [k for k, fold in enumerate(folds) if len(fold.test)]
    return [bool(np.mean([gains[other] for other in tested if other != k]) > margin) for k in range(len(folds))]


def _learn(task: tuple[Fold, bool], timeline: Timeline) -> FoldFit:
    fold, selected_only = task
    protocol = fold.pipeline.protocol
    features = fold.pipeline.features(selected_only)
    training = fold.pipeline.training(features, timeline)
    scorers = []
    for learner in map(get_learner, protocol.learners):
        candidates = learner.candidates if protocol.tune else learner.candidates[:1]
        scorers.append([learner.fit(training, **settings) for settings in candidates])
    design = fold.pipeline.prepared.design[:0]
    scores = []
    if len(fold.test):
        design = fold.pipeline.design_of(fold.test)
        unseen = features(design)
        scores = [[scorer(unseen) for scorer in tried] for tried in scorers]
    return FoldFit(fold, selected_only, features, scorers, scores, learn_competing(fold, features, timeline, design))
