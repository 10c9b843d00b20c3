"""The adapter through which a classifier of survival classes learns from censored follow-up."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.learners.base import Training
from hlpl_core.learners.export import export_trees, from_sklearn
from hlpl_core.model.scorers import Linear, Scorer


@dataclass(frozen=True)
class Labelled:
    """Patients whose class is known, weighted to stand in for those censored too early to tell."""

    rows: Ints
    labels: Ints
    weights: Floats  # with a mean of 1
    classes: int


def balancing_weights(labels: Ints, weights: Floats, classes: int) -> Floats:
    totals = np.bincount(labels, weights, classes)
    return np.where(totals > 0, totals.sum() / classes / np.maximum(totals, 1e-9), 1)


def labelled(training: Training) -> Labelled:
    labels, weights = training.outcome.classes(training.edges)
    classes = len(training.edges) + 1
    if training.class_weights:
        weights = weights * balancing_weights(labels, weights, classes)[labels]
    if training.resample != "none":
        weights = weights * resampled(labels, weights, training.resample == "over", training.seed)
    rows = np.flatnonzero(weights)
    return Labelled(rows, labels[rows], weights[rows] / weights[rows].mean(), classes)


def resampled(labels: Ints, weights: Floats, over: bool, seed: int) -> Ints:
    """How many times each row counts once the classes are level. Copies would let one patient fill a leaf."""
    random, totals, copies = np.random.default_rng(seed), np.bincount(labels, weights), (weights > 0).astype(int)
    for label in np.flatnonzero(totals):
        members = np.flatnonzero((labels == label) & (weights > 0))
        change = round(len(members) * ((totals.max() if over else totals[totals > 0].min()) / totals[label] - 1))
        np.add.at(copies, random.choice(members, abs(change), replace=over), np.sign(change))
    return copies


def fit_classifier(estimator: Any, training: Training, trees: bool) -> Scorer:
    """Fit a scikit-learn linear model, tree or boosted model, and export it."""
    known = labelled(training)
    if len(np.unique(known.labels)) < 2:
        return Linear(weights=np.zeros((training.features.shape[1], known.classes)), bias=np.zeros(known.classes))
    estimator.fit(
        (training.binned if trees else training.linear_features)[known.rows], known.labels, sample_weight=known.weights
    )
    return export_classifier(estimator, training, known.classes)


def export_classifier(estimator: Any, training: Training, classes: int) -> Scorer:
    """A column for each class, even one that these training rows lack."""
    to_class = np.eye(classes)[estimator.classes_]
    if not hasattr(estimator, "coef_") and not hasattr(estimator, "learning_rate"):
        tree = from_sklearn(estimator, estimator.tree_.value[:, 0] @ to_class)
        return export_trees([tree], training.bins, log=True)
    if len(to_class) == 2:  # one score, for the second class against the first
        to_class = np.diff(to_class, axis=0) / 2
    if hasattr(estimator, "coef_"):
        return Linear(weights=estimator.coef_.T @ to_class, bias=estimator.intercept_ @ to_class)
    rounds = [
        from_sklearn(tree, estimator.learning_rate * tree.tree_.value[:, 0] * column)
        for trees in estimator.estimators_
        for tree, column in zip(trees, to_class, strict=True)
    ]
    return export_trees(rounds, training.bins)
