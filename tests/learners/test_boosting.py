"""The boosted trees, against scikit-learn's and against simulations with a known answer."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from hlpl_core.learners import get_learner
from hlpl_core.learners.base import LEAST_LEAF, Training
from hlpl_core.learners.bins import Bins
from hlpl_core.learners.export import export_trees
from hlpl_core.learners.survival_boosting import TreeGrower
from hlpl_core.outcome import Outcome
from hlpl_core.protocols.schema import Screen
from hlpl_core.select.classifiers import choose


def simulated(patients, log_hazard, directions):
    random = np.random.default_rng(0)
    features = random.normal(size=(patients, len(directions)))
    death = random.exponential(12 * np.exp(-log_hazard(features)))
    censoring = random.uniform(0, 80, patients)
    outcome = Outcome(np.minimum(death, censoring), death < censoring)
    return Training(
        features, features, outcome, np.array(directions), [None] * len(directions), np.array([12.0]), False, 0
    )


# Deeper monotone trees can differ: where a bound clips a leaf, scikit-learn only approximates the gain.
@pytest.mark.parametrize(
    ("depth", "monotone"), [(2, (0, 0, 0, 0)), (4, (0, 0, 0, 0)), (2, (1, -1, 1, 0)), (2, (-1, 1, 0, 1))]
)
@pytest.mark.parametrize("penalty", [1, 20])
def test_a_tree_is_scikit_learns_histogram_tree(monotone, depth, penalty):
    random = np.random.default_rng(depth + penalty)
    features = random.normal(size=(400, 4))
    bins = Bins.fit(features, [None] * 4)
    codes = bins.codes(features).astype(int)
    residuals = np.sin(2 * features[:, 0]) - features[:, 1] * features[:, 2] + random.normal(size=400)
    drawn = np.arange(300)
    residuals -= residuals[drawn].mean()
    theirs = HistGradientBoostingRegressor(
        max_iter=1,
        learning_rate=1,
        max_depth=depth,
        min_samples_leaf=LEAST_LEAF,
        l2_regularization=penalty,
        monotonic_cst=monotone,
    ).fit(codes[drawn], residuals[drawn])

    tree, fitted = TreeGrower(codes, 32, np.array(monotone), random, depth, 1, penalty).grow(residuals, drawn)

    np.testing.assert_allclose(fitted[drawn], theirs.predict(codes[drawn]), atol=1e-6)
    np.testing.assert_allclose(export_trees([tree], bins)(features)[:, 0], fitted)


def test_a_node_whose_value_is_bounded_splits_only_for_a_gain():
    codes = np.column_stack([np.repeat([0, 1], 100), np.tile([0, 1], 100)])
    residuals = 4.0 + 2 * codes[:, 0]  # both halves are flat, and the bound between them is far from 0
    random = np.random.default_rng(0)
    tree, fitted = TreeGrower(codes, 2, np.array([1, 0]), random, 2, 1, 1).grow(residuals, np.arange(200))
    assert np.count_nonzero(tree.left >= 0) == 1
    np.testing.assert_allclose(fitted, residuals * 100 / 101)


def test_boosting_recovers_a_step_in_the_hazard():
    training = simulated(2000, lambda x: np.where(x[:, 0] > 0, 1.0, 0), [0] * 5)
    scores = get_learner("survival_boosting").fit(training)(training.features)[:, 0]
    above = training.features[:, 0] > 0
    assert scores[above].mean() - scores[~above].mean() == pytest.approx(1, abs=0.15)


def test_boosting_keeps_known_directions_and_leaves_of_ten():
    training = simulated(300, lambda x: np.sin(3 * x[:, 0]) + np.sin(3 * x[:, 1]), [1, -0.5, 0])
    trees = get_learner("survival_boosting").fit(training)
    for feature, direction in enumerate([1, -1]):
        change = trees(training.features + 0.5 * np.eye(3)[feature]) - trees(training.features)
        assert (direction * change).min() > -1e-12
        assert (direction * change).max() > 0
    assert np.unique(trees.leaves(training.features), return_counts=True)[1].min() >= LEAST_LEAF


@pytest.mark.parametrize("method", ["rfe_boosting", "rfe_forest"])
def test_recursive_elimination_keeps_the_true_variables_longest(method):
    training = simulated(1000, lambda x: x[:, 7] - x[:, 20] + x[:, 33], [0] * 40)
    kept, rounds = choose(Screen(method=method), training, owners=2 * np.arange(40))
    assert {14, 40, 66} <= set(kept)
    assert len(kept) <= 13
    assert set(rounds.iloc[:, 0].nlargest(3).index) == {14, 40, 66}
