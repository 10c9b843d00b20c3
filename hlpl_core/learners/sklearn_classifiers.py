"""scikit-learn's classifiers, as learners of the survival classes. Each scorer gives (n, classes) logits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from hlpl_core.arrays import Floats
from hlpl_core.learners.base import MOST_DRAWS, Learner, Training
from hlpl_core.learners.classifier import labelled
from hlpl_core.learners.export import export_trees, from_sklearn
from hlpl_core.model.scorers import Linear, Scorer

_NEIGHBOURS = 5
_PSEUDO_VOTE = 0.1  # keeps the logit of a class with no neighbour finite


def fit_classifier(estimator: Any, training: Training, trees: bool) -> Scorer:
    """Fit a linear model, tree or boosted model, and export a column for each class, even one that the rows lack."""
    known = labelled(training)
    if len(np.unique(known.labels)) < 2:
        return Linear(weights=np.zeros((training.features.shape[1], known.classes)), bias=np.zeros(known.classes))
    features = training.binned if trees else training.linear_features
    estimator.fit(features[known.rows], known.labels, sample_weight=known.weights)
    to_class = np.eye(known.classes)[estimator.classes_]
    if isinstance(estimator, DecisionTreeClassifier):
        return export_trees([from_sklearn(estimator, estimator.tree_.value[:, 0] @ to_class)], training.bins, log=True)
    if len(to_class) == 2:  # one score, for the second class against the first
        to_class = np.diff(to_class, axis=0) / 2
    if not trees:
        return Linear(weights=estimator.coef_.T @ to_class, bias=estimator.intercept_ @ to_class)
    rounds = [
        from_sklearn(tree, estimator.learning_rate * tree.tree_.value[:, 0] * column)
        for stage in estimator.estimators_
        for tree, column in zip(stage, to_class, strict=True)
    ]
    return export_trees(rounds, training.bins)


def fit_logistic(training: Training, cost: float = 1) -> Scorer:
    return fit_classifier(LogisticRegression(C=cost, max_iter=1000), training, trees=False)


def fit_svm(training: Training, cost: float) -> Scorer:
    # The primal solver draws no random numbers, so folds can share a process.
    return fit_classifier(LinearSVC(C=cost, dual=False), training, trees=False)


def fit_tree(training: Training) -> Scorer:
    tree = DecisionTreeClassifier(max_depth=9, min_samples_leaf=training.rows_of(), random_state=training.seed)
    return fit_classifier(tree, training, trees=True)


def fit_boosting(training: Training, depth: int) -> Scorer:
    from sklearn.ensemble import GradientBoostingClassifier

    boosting = GradientBoostingClassifier(
        n_estimators=25,
        max_depth=depth,
        min_samples_leaf=training.rows_of(),
        subsample=min(1.0, MOST_DRAWS / len(training.features)),
        init="zero",
        random_state=training.seed,
    )
    return fit_classifier(boosting, training, trees=True)


def fit_neighbours(training: Training) -> Callable[[Floats], Floats]:
    """This has to keep its patients' rows, so it is only ever compared, and never saved."""
    known = labelled(training)
    kept = slice(None, None, 1 + len(known.rows) // MOST_DRAWS)
    votes = (known.indicators * known.weights[:, None])[kept]
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(votes))).fit(training.features[known.rows[kept]])
    return lambda features: np.log(votes[search.kneighbors(features, return_distance=False)].sum(axis=1) + _PSEUDO_VOTE)


LOGISTIC = Learner(fit_logistic, "classes")
PENALISED_LOGISTIC = Learner(partial(fit_logistic, cost=0.02), "classes")  # for few patients and many variables
SVM = Learner(fit_svm, "classes", candidates=({"cost": 0.01}, {"cost": 0.1}, {"cost": 1.0}))
DECISION_TREE = Learner(fit_tree, "classes")
GRADIENT_BOOSTING = Learner(fit_boosting, "classes", candidates=({"depth": 1}, {"depth": 2}))
NEAREST_NEIGHBOURS = Learner(fit_neighbours, "classes")
