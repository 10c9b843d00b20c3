"""Forests of scikit-learn's trees.

The trees are grown one by one, since in a small cohort scikit-learn's forests spend most of their time on checks.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from hlpl_core.arrays import Floats
from hlpl_core.learners.base import LEAST_LEAF, MOST_DRAWS, Learner, Training
from hlpl_core.learners.classifier import labelled
from hlpl_core.learners.export import export_trees, from_sklearn
from hlpl_core.model.scorers import Trees

_TREES = 100
_MOST_ROWS = 20_000


def fit_unchecked(tree: Any, features: np.ndarray, targets: Floats, weights: Floats) -> Any:
    """Fit a tree without scikit-learn's checks. The features (n, f) must be float32, with no gaps."""
    with config_context(skip_parameter_validation=True, assume_finite=True):
        return tree.fit(features, targets, weights, check_input=False)


def bagged_trees(tree: Any, features: np.ndarray, targets: Floats, weights: Floats, count: int) -> Iterator[Any]:
    """`tree`, refitted to each of `count` bootstrap samples (Breiman, 2001), which its own RandomState draws."""
    for _ in range(count):
        copies = np.bincount(tree.random_state.randint(len(features), size=min(len(features), MOST_DRAWS)))
        rows = np.flatnonzero(copies)
        yield fit_unchecked(tree, features[rows], targets[rows], copies[rows] * weights[rows])


def fit_random_forest(training: Training, leaf: int) -> Trees:
    """Log probabilities (n, classes). A regression tree of class indicators splits as the Gini criterion does."""
    known = labelled(training)
    tree = DecisionTreeRegressor(
        min_samples_leaf=max(training.rows_of(leaf), min(len(known.rows), MOST_DRAWS) // 200),
        max_features="sqrt",
        random_state=np.random.RandomState(training.seed),
    )
    forest = bagged_trees(tree, training.binned[known.rows], known.indicators, known.weights, _TREES)
    trees = [from_sklearn(fitted, fitted.tree_.value[:, :, 0] / _TREES) for fitted in forest]
    return export_trees(trees, training.bins, log=True)


def fit_survival_forest(training: Training, leaf: int = LEAST_LEAF, share: float = 0.2) -> Trees:
    """Log relative hazards (n, 1) from extremely randomised trees, each split trying `share` of the features.

    A Poisson tree on observed over expected events (LeBlanc and Crowley, 1992) splits much as a log-rank tree does,
    hundreds of times faster.
    """
    rows = training.sample(_MOST_ROWS)
    features = training.binned[rows]
    expected = np.maximum(training.outcome.cumulative_hazard(training.outcome.months[rows]), 1e-6)
    ratios = training.outcome.event[rows] / expected
    tree = ExtraTreeRegressor(
        criterion="poisson",
        min_samples_leaf=max(training.rows_of(leaf), int(np.sqrt(len(rows)) / 2)),
        max_depth=10,
        max_features=min(1.0, max(share, 3 / features.shape[1])),
        random_state=np.random.RandomState(training.seed),
    )
    trees = []
    for seed in tree.random_state.randint(np.iinfo(np.int32).max, size=_TREES):  # as ExtraTreesRegressor seeds them
        tree.random_state.seed(seed)
        fit_unchecked(tree, features, ratios, expected)
        trees.append(from_sklearn(tree, tree.tree_.value[:, 0] / _TREES))
    return export_trees(trees, training.bins, log=True)


RANDOM_FOREST = Learner(fit_random_forest, "classes", candidates=({"leaf": 10}, {"leaf": 20}))
SURVIVAL_FOREST = Learner(fit_survival_forest, "hazard", candidates=({}, {"share": 0.6}, {"leaf": 20, "share": 0.6}))
