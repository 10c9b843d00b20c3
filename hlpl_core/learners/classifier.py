"""The labels and weights through which a classifier of survival classes learns from censored follow-up."""

from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.learners.base import Training


@dataclass(frozen=True)
class Labelled:
    """Patients whose class is known, weighted to stand in for those censored too early to tell."""

    rows: Ints
    labels: Ints
    weights: Floats  # with a mean of 1
    classes: int

    @property
    def indicators(self) -> Floats:
        """(rows, classes), with a 1 for each row's class."""
        return np.eye(self.classes)[self.labels]


def balancing_weights(labels: Ints, weights: Floats, classes: int) -> Floats:
    """The factor (classes,) that gives each class the same total weight."""
    totals = np.bincount(labels, weights, classes)
    return np.where(totals > 0, totals.sum() / classes / np.maximum(totals, 1e-9), 1)


def labelled(training: Training) -> Labelled:
    """The rows with a known class, under inverse-probability-of-censoring weights and any balancing."""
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
    random = np.random.default_rng(seed)
    totals = np.bincount(labels, weights)
    target = totals.max() if over else totals[totals > 0].min()
    copies = np.where(weights > 0, 1, 0)
    for label in np.flatnonzero(totals):
        members = np.flatnonzero((labels == label) & (weights > 0))
        change = round(len(members) * (target / totals[label] - 1))
        np.add.at(copies, random.choice(members, abs(change), replace=over), np.sign(change))
    return copies
