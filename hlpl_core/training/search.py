"""Trying every imputation, selector and learner, and choosing one."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats, Ints
from hlpl_core.errors import InputError
from hlpl_core.learners import get_learner
from hlpl_core.metrics.bootstrap import Bootstrap
from hlpl_core.metrics.classification import class_scores
from hlpl_core.metrics.concordance import auc_pairs, concordance_draws
from hlpl_core.model.card import Estimate
from hlpl_core.model.links import softmax
from hlpl_core.model.timeline import Timeline
from hlpl_core.outcome import Outcome
from hlpl_core.progress import Progress, part_of, silent
from hlpl_core.training.folds import cross_validation
from hlpl_core.training.learning import fit_folds
from hlpl_core.training.pipeline import Pipeline

Combination = tuple[str, str, str]  # imputation, selector, learner


@dataclass(frozen=True, eq=False)
class SearchResults:
    scores: dict[Combination, dict[str, Estimate]]  # auc, accuracy, precision, recall and f1
    fold_accuracy: pd.DataFrame  # a row for each combination, a column for each fold
    kept: dict[str, list[int]]  # by each selector on all rows, under the chosen imputation
    chosen: Combination
    kept_otherwise: dict[str, dict[str, list[int]]] = field(default_factory=dict)  # likewise, by other imputation


def search_models(
    final: Pipeline, timeline: Timeline, progress: Progress = silent, workers: int = -1, inner: bool = False
) -> tuple[Pipeline, SearchResults | None]:
    """The pipeline of the chosen combination; and the scores of all, unless this is an `inner` search under test.

    The first is kept unless another's AUC is a standard error higher: among dozens of combinations on a small cohort,
    the very best figure is mostly luck.
    """
    protocol = final.protocol
    search = protocol.search
    if not protocol.searches:
        return final, None
    if any(get_learner(name).gives != "classes" for name in protocol.learners):
        raise InputError("A search compares classifiers. Take the survival learners out, or clear the search.")
    selectors = search.selectors or (protocol.screen.method,)
    variants = list(product(search.imputations or (protocol.prepare.imputation,), selectors))
    outcome = final.retimed(final.y[final.rows]).net
    bootstrap = Bootstrap(final.rows, final.seed, 200 if inner else 1000)
    draws: dict[Combination, dict[str, Floats]] = {}
    accuracy = {}
    for done, (imputation, selector) in enumerate(variants):
        variant = final.changed(
            prepare={"imputation": imputation},
            screen={"method": selector},
            evaluation={"folds": search.inner_folds if inner else search.folds},
        )
        step = part_of(progress, done / len(variants), (done + 1) / len(variants))
        fits = fit_folds(cross_validation(variant), timeline, workers, step)
        if selector == selectors[-1]:  # nothing more will be asked of this imputation's folds
            final.forget_folds()
        order = np.argsort(np.concatenate([fit.fold.test for fit in fits]))
        fold = np.repeat(np.arange(len(fits)), [len(fit.fold.test) for fit in fits])[order]
        for place, learner in enumerate(protocol.learners):
            chances = softmax(np.vstack([fit.scores[place][0] for fit in fits])[order])
            combination = imputation, selector, learner
            draws[combination], accuracy[combination] = _score(chances, outcome, fold, timeline, bootstrap)

    aucs = {key: scores["auc"] for key, scores in draws.items() if key[2] != "nearest_neighbours"}
    default = next(iter(aucs))
    best = max(aucs, key=lambda key: aucs[key][0])
    chosen = best if aucs[best][0] > aucs[default][0] + np.nanstd(aucs[default][1:]) else default
    winner = final.changed(
        prepare={"imputation": chosen[0]},
        screen={"method": chosen[1]},
        learners=[chosen[2]],
        search={"imputations": (), "selectors": ()},
    )
    if inner:
        return winner, None
    estimates = {
        key: {name: estimate for name, drawn in scores.items() if (estimate := bootstrap.estimate(drawn, (0, 1)))}
        for key, scores in draws.items()
    }
    kept: dict[str, dict[str, list[int]]] = {imputation: {} for imputation, _ in variants}
    for imputation, selector in variants:
        if selector != "none":
            variant = winner.changed(prepare={"imputation": imputation}, screen={"method": selector})
            kept[imputation][selector] = variant.selection.kept
    as_chosen = kept.pop(chosen[0])
    return winner, SearchResults(estimates, pd.DataFrame(accuracy).T, as_chosen, chosen, kept)


def _score(
    chances: Floats, outcome: Outcome, fold: Ints, timeline: Timeline, bootstrap: Bootstrap
) -> tuple[dict[str, Floats], Floats]:
    """From class chances (n, k): the bootstrap draws of each measure, and the accuracy in each fold."""
    observed, weights = outcome.classes(timeline.edges)
    predicted = chances.argmax(axis=1)
    classes = chances.shape[1]
    confusions = bootstrap.tally(classes * observed + predicted, weights, classes**2).reshape(-1, classes, classes)
    auc = concordance_draws(auc_pairs(outcome, 1 - chances[:, -1], float(timeline.edges[-1]), fold), bootstrap)
    right = np.bincount(fold, np.where(observed == predicted, weights, 0))
    accuracy = right / np.maximum(np.bincount(fold, weights), 1e-9)
    return {"auc": auc} | class_scores(confusions, timeline.yes_or_no), accuracy
