"""Trying every imputation, selector and learner, and settling on one."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.errors import InputError
from hlpl_core.learners import get_learner
from hlpl_core.metrics.bootstrap import Bootstrap
from hlpl_core.metrics.classification import class_scores
from hlpl_core.metrics.concordance import auc_pairs, concordance_draws
from hlpl_core.model.card import Estimate
from hlpl_core.model.links import softmax
from hlpl_core.model.timeline import Timeline
from hlpl_core.study.stages import Stages
from hlpl_core.threads import one_thread
from hlpl_core.training.development import Progress, fit_folds, part_of, silent

Combination = tuple[str, str, str]  # imputation, selector, learner


@dataclass(frozen=True, eq=False)
class SearchResults:
    scores: dict[Combination, dict[str, Estimate]]  # auc, accuracy, precision, recall and f1
    fold_accuracy: pd.DataFrame  # a row for each combination, a column for each fold
    kept: dict[str, list[int]]  # by each selector on all rows, under the chosen imputation
    chosen: Combination


def settle(
    final: Stages, progress: Progress = silent, workers: int = -1, inner: bool = False, timeline: Timeline | None = None
) -> tuple[Stages, SearchResults | None]:
    """The stages of the chosen combination. The first is kept unless another's AUC is a standard error higher.

    Among dozens of combinations on a small cohort, the very best figure is mostly luck.
    """
    protocol, search = final.protocol, final.protocol.search
    if not protocol.searches:
        return final, None
    if any(get_learner(name).gives != "classes" for name in protocol.learners):
        raise InputError("A search compares classifiers. Take the survival learners out, or clear the search.")
    timeline = timeline or final.timeline
    selectors = search.selectors or (protocol.screen.method,)
    variants = list(product(search.imputations or (protocol.prepare.imputation,), selectors))
    draws: dict[Combination, dict[str, Floats]] = {}
    accuracy, bootstrap = {}, Bootstrap(final.rows, final.seed, 200 if inner else 1000)
    for done, (imputation, selector) in enumerate(variants):
        changes = {"prepare": {"imputation": imputation}, "screen": {"method": selector}}
        stages = final.changed(**changes, evaluation={"folds": search.inner_folds if inner else search.folds})
        with one_thread():
            folds = fit_folds(
                stages, timeline, part_of(progress, done / len(variants), (done + 1) / len(variants)), workers, False
            )
        if selector == selectors[-1]:  # nothing more will be asked of this imputation's folds
            final.forget_folds()
        order = np.argsort(np.concatenate(folds.held))
        fold = np.repeat(np.arange(len(folds.held)), list(map(len, folds.held)))[order]
        outcome, horizon = final.cohort.outcome[final.rows], float(timeline.edges[-1])
        (labels, weights), classes = outcome.classes(timeline.edges), len(timeline.edges) + 1
        for place, learner in enumerate(protocol.learners):
            chances = softmax(np.vstack([own[place][0] for own in folds.scores])[order])
            confusions = bootstrap.tally(classes * labels + chances.argmax(axis=1), weights, classes**2).reshape(
                -1, classes, classes
            )
            auc = concordance_draws(auc_pairs(outcome, 1 - chances[:, -1], horizon, fold), bootstrap)
            draws[imputation, selector, learner] = {"auc": auc} | class_scores(confusions, timeline.yes_or_no)
            right = np.bincount(fold, weights * (labels == chances.argmax(axis=1)))
            accuracy[imputation, selector, learner] = right / np.maximum(np.bincount(fold, weights), 1e-9)

    aucs = {key: own["auc"] for key, own in draws.items() if key[2] != "nearest_neighbours"}
    default, best = next(iter(aucs)), max(aucs, key=lambda key: aucs[key][0])
    chosen = best if aucs[best][0] > aucs[default][0] + np.nanstd(aucs[default][1:]) else default
    unsearched = {"imputations": (), "selectors": ()}
    settled = final.changed(
        prepare={"imputation": chosen[0]}, screen={"method": chosen[1]}, learners=[chosen[2]], search=unsearched
    )
    if inner:
        return settled, None
    scores = {
        key: {name: e for name, d in own.items() if (e := bootstrap.estimate(d, (0, 1)))} for key, own in draws.items()
    }
    kept: dict[str, list[int]] = {
        name: settled.changed(screen={"method": name}).selection.kept for name in selectors if name != "none"
    }
    return settled, SearchResults(scores, pd.DataFrame(accuracy).T, kept, chosen)
