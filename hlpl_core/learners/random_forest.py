"""A random forest for survival classes.

The trees are bagged here, since in a small cohort scikit-learn's forest spends four fifths of its time on checks.
A regression tree of class indicators makes the same splits as the Gini criterion.
"""

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from hlpl_core.learners.base import Learner, Training
from hlpl_core.learners.classifier import labelled
from hlpl_core.learners.export import export_trees, from_sklearn
from hlpl_core.model.scorers import Scorer

_TREES, _MOST_DRAWS = 100, 5000


def fit(training: Training, leaf: int) -> Scorer:
    known, random, trees = labelled(training), np.random.RandomState(training.seed), []
    bins, indicators = training.binned[known.rows], np.eye(known.classes)[known.labels]
    draws = min(len(bins), _MOST_DRAWS)
    tree = DecisionTreeRegressor(min_samples_leaf=max(leaf, draws // 200), max_features="sqrt", random_state=random)
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for _ in range(_TREES):
            rows, copies = np.unique(random.randint(len(bins), size=draws), return_counts=True)
            tree.fit(bins[rows], indicators[rows], copies * known.weights[rows], check_input=False)
            trees.append(from_sklearn(tree, tree.tree_.value[:, :, 0] / _TREES))
    return export_trees(trees, training.bins, log=True)


LEARNER = Learner(fit, "classes", candidates=({"leaf": 10}, {"leaf": 20}))
