"""Shallow gradient-boosted trees on the Cox partial likelihood (Ridgeway, 1999).

The trees are grown here from histograms, by the penalised gain of Chen and Guestrin (2016). scikit-learn's public trees
sort every node's rows, which takes three to six times as long, and have no penalty on their leaves.
"""

from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.learners.base import LEAST_LEAF, MOST_DRAWS, Learner, Training
from hlpl_core.learners.export import BinnedTree, export_trees
from hlpl_core.model.scorers import Trees

_ROW_SHARE = 0.7  # drawn for each tree


@dataclass(frozen=True, eq=False)
class TreeGrower:
    """Grows least-squares regression trees on bin numbers."""

    codes: Ints  # (n, f)
    bins: int  # more than any code
    monotone: Ints  # (f,): 1 where the fit may only rise with the feature, -1 where it may only fall, else 0
    random: np.random.Generator
    depth: int = 2
    feature_share: float = 0.3  # drawn for each split
    penalty: float = 20  # a leaf's value is its sum of residuals over (its rows + penalty)
    least_leaf: int = LEAST_LEAF  # rows

    def grow(self, residuals: Floats, drawn: Ints) -> tuple[BinnedTree, Floats]:
        """A tree fitted to the `drawn` rows of residuals (n,), and its value for every row (n,)."""
        size = 2 ** (self.depth + 1) - 1
        tree = BinnedTree(
            np.full(size, -1), np.full(size, -1), np.zeros(size, int), np.zeros(size), np.zeros((size, 1))
        )
        fitted = np.empty(len(residuals))

        def grow_node(node: int, rows: Ints, drawn: Ints, low: float, high: float) -> None:
            split = self._best_split(residuals, drawn, low, high) if node < size // 2 else None
            if split is None:
                fitted[rows] = tree.value[node] = self._leaf_value(residuals[drawn].sum(), len(drawn), low, high)
                return
            feature, last_left, middle = split
            tree.feature[node] = feature
            tree.last_left[node] = last_left
            tree.left[node] = 2 * node + 1
            tree.right[node] = 2 * node + 2
            # Below a monotone split, no leaf may cross the middle of the two sides' values.
            bounds = {0: [(low, high)] * 2, 1: [(low, middle), (middle, high)], -1: [(middle, high), (low, middle)]}
            left_bounds, right_bounds = bounds[self.monotone[feature]]
            goes_left = self.codes[:, feature] <= last_left
            grow_node(2 * node + 1, rows[goes_left[rows]], drawn[goes_left[drawn]], *left_bounds)
            grow_node(2 * node + 2, rows[~goes_left[rows]], drawn[~goes_left[drawn]], *right_bounds)

        grow_node(0, np.arange(len(residuals)), drawn, -np.inf, np.inf)
        return tree, fitted

    def _leaf_value(self, sums: Floats, counts: Floats | int, low: float, high: float) -> Floats:
        return np.minimum(np.maximum(sums / (counts + self.penalty), low), high)

    def _best_split(self, residuals: Floats, rows: Ints, low: float, high: float) -> tuple[int, int, float] | None:
        """Its feature, its last bin on the left, and the mean of its sides' values. None if no split gains."""
        width = self.codes.shape[1]
        features = self.random.permutation(width)[: max(1, int(self.feature_share * width))]
        cells = (self.codes.take(rows, axis=0).take(features, axis=1) + self.bins * np.arange(len(features))).ravel()

        def each_side(weights: Floats | None) -> Floats:
            """(2, features, bins): the total to the left of each split, and to its right."""
            left = np.bincount(cells, weights, len(features) * self.bins).reshape(-1, self.bins).cumsum(axis=1)
            return np.array([left, left[:, -1:] - left], float)

        counts = each_side(None)
        sums = each_side(residuals[rows].repeat(len(features)))
        values = self._leaf_value(sums, counts, low, high)
        side_gains = values * (2 * sums - (counts + self.penalty) * values)
        unsplit = side_gains[0, 0, -1]  # the left side, when it has every row
        gains = side_gains.sum(axis=0)
        gains[counts.min(axis=0) < self.least_leaf] = -np.inf
        gains[self.monotone[features, None] * (values[1] - values[0]) < 0] = -np.inf
        place, last_left = divmod(gains.argmax(), self.bins)
        if gains[place, last_left] <= unsplit + 1e-6:
            return None
        return features[place], last_left, values[:, place, last_left].sum() / 2


def fit(training: Training) -> Trees:
    """Log relative hazards (n, 1). Each tree fits the martingale residuals, which are the likelihood's gradient."""
    outcome = training.outcome
    random = np.random.default_rng(training.seed)
    codes = training.binned.astype(np.int16, order="C")
    monotone = np.where(np.abs(training.directions) >= 0.5, np.sign(training.directions), 0).astype(int)
    grower = TreeGrower(codes, int(codes.max()) + 1, monotone, random, least_leaf=training.rows_of())
    # The likelihood's mean curvature is the share of patients with an event.
    learning_rate = 0.03 / max(outcome.event.mean(), 0.02)
    rounds = int(100 * np.clip(np.sqrt(training.events / 200), 0.6, 3))
    draws = min(int(_ROW_SHARE * len(outcome)), MOST_DRAWS)
    scores = np.zeros(len(outcome))
    trees = []
    for _ in range(rounds):
        hazard = np.exp(scores.clip(-10, 10))
        expected = hazard * outcome.cumulative_hazard(outcome.table.times, hazard)[outcome.table.position]
        drawn = random.choice(len(outcome), draws, replace=False, shuffle=False)
        tree, step = grower.grow(learning_rate * (outcome.event - expected), drawn)
        trees.append(tree)
        scores += step
    return export_trees(trees, training.bins)


SURVIVAL_BOOSTING = Learner(fit, "hazard")
