"""Selection by classifiers of the survival class: LASSO, ridge, recursive elimination and a vote."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.learners.base import MOST_DRAWS, Training
from hlpl_core.learners.classifier import labelled
from hlpl_core.learners.forests import bagged_trees, fit_unchecked
from hlpl_core.metrics.folds import stratified_folds
from hlpl_core.protocols.schema import Screen

_LASSO_COST = 0.3
_RIDGE_COST = 0.5
_RFE_SIZES = (30, 20, 13, 8, 5, 3, 1)
_RFE_LEAF = 4
_RFE_TREES = 30
_RFE_ROUNDS = 15
_RFE_LEARNING_RATE = 0.2


def choose(settings: Screen, training: Training, owners: Ints) -> tuple[list[int], pd.DataFrame]:
    """The chosen variables, and a table of each variable's importance. `owners` (f,) is each feature's variable.

    With several classes, the question is the event by the last edge.
    """
    known = labelled(training)
    features = training.features[known.rows]
    event = known.labels < known.classes - 1
    weights = known.weights
    if event.all() or not event.any():
        return [], pd.DataFrame()

    def by_variable(sizes: Floats) -> pd.Series:
        return pd.Series(np.abs(sizes)).groupby(owners).sum()

    def coefficients(**penalty: Any) -> pd.Series:
        return by_variable(LogisticRegression(max_iter=2000, **penalty).fit(features, event, weights).coef_[0])

    if settings.method == "lasso":
        # liblinear seeds one generator for the whole process, so side-by-side folds would not repeat.
        sizes = coefficients(C=_LASSO_COST, l1_ratio=1, solver="saga", tol=1e-3, random_state=0)
        return sizes.index[sizes > 0].tolist(), sizes.to_frame("LASSO coefficient")
    if settings.method == "ridge":
        sizes = coefficients(C=_RIDGE_COST)
        return sizes.index[sizes > sizes.mean()].tolist(), sizes.to_frame("Ridge coefficient")
    if settings.method == "vote":
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.svm import LinearSVC

        svm = LinearSVC(C=0.05, dual=False).fit(features, event, weights)
        forest = RandomForestClassifier(
            100, min_samples_leaf=5, max_samples=min(1.0, MOST_DRAWS / len(event)), random_state=training.seed
        )
        measures = pd.DataFrame(
            {
                # A linear model's Shapley value is its weight times the distance from the mean.
                "SVM Shapley value": by_variable(svm.coef_[0] * np.abs(features - features.mean(axis=0)).mean(axis=0)),
                "Logistic coefficient": coefficients(),
                "Forest Gini importance": by_variable(forest.fit(features, event, weights).feature_importances_),
            }
        )
        votes = (measures.rank(ascending=False, method="first") <= settings.vote_counts).sum(axis=1)
        return votes.index[votes >= 2].tolist(), measures
    return _eliminate(settings.method, training.binned[known.rows], event, weights, owners, training.seed)


def _forest(
    features: Floats, event: Bools, weights: Floats, unseen: Floats, random: np.random.RandomState
) -> tuple[Floats, Floats]:
    """A random forest's chance of the event for each `unseen` row, and each feature's total fall in impurity."""
    tree = DecisionTreeRegressor(max_depth=5, min_samples_leaf=_RFE_LEAF, max_features="sqrt", random_state=random)
    chances = np.zeros(len(unseen))
    importances = np.zeros(features.shape[1])
    for fitted in bagged_trees(tree, features, event.astype(float), weights, _RFE_TREES):
        chances += fitted.tree_.predict(unseen)[:, 0] / _RFE_TREES
        importances += fitted.tree_.compute_feature_importances(normalize=False)
    return chances, importances


def _boosting(
    features: Floats, event: Bools, weights: Floats, unseen: Floats, random: np.random.RandomState
) -> tuple[Floats, Floats]:
    """The same from LogitBoost (Friedman, Hastie and Tibshirani, 2000), whose trees fit Newton's steps."""
    tree = DecisionTreeRegressor(max_depth=3, min_samples_leaf=_RFE_LEAF, max_features=0.3, random_state=random)
    logits = np.zeros(len(features))
    unseen_logits = np.zeros(len(unseen))
    importances = np.zeros(features.shape[1])
    for _ in range(_RFE_ROUNDS):
        chances = expit(logits)
        curvature = np.maximum(chances * (1 - chances), 0.01)
        fit_unchecked(tree, features, (event - chances) / curvature, weights * curvature)
        logits += _RFE_LEARNING_RATE * tree.tree_.predict(features)[:, 0]
        unseen_logits += _RFE_LEARNING_RATE * tree.tree_.predict(unseen)[:, 0]
        importances += tree.tree_.compute_feature_importances(normalize=False)
    return expit(unseen_logits), importances


def _eliminate(
    method: str, binned: Floats, event: Bools, weights: Floats, owners: Ints, seed: int
) -> tuple[list[int], pd.DataFrame]:
    """Recursive feature elimination (Guyon and others, 2002), with the size chosen by Brier score on a held-out third.

    scikit-learn's ensembles would spend most of their time on checks, so its trees are used one by one.
    """
    fit = {"rfe_boosting": _boosting, "rfe_forest": _forest}[method]
    random = np.random.RandomState(seed)
    held = stratified_folds(event, 3, seed) == 0
    train = random.permutation(np.flatnonzero(~held))[:MOST_DRAWS]
    ranked = np.unique(owners)
    survived = np.zeros(owners.max() + 1, int)
    candidates = []
    for size in (len(ranked), *(size for size in _RFE_SIZES if size < len(ranked))):
        kept = np.sort(ranked[:size])
        survived[kept] += 1
        columns = np.isin(owners, kept)
        features = binned[:, columns]
        chances, importances = fit(features[train], event[train], weights[train], features[held], random)
        if size <= _RFE_SIZES[0]:
            candidates.append((weights[held] @ (chances - event[held]) ** 2, kept.tolist()))
        ranked = kept[np.argsort(-np.bincount(owners[columns], importances)[kept], kind="stable")]
    _, best = min(candidates)
    return best, pd.DataFrame({"Rounds of elimination survived": survived}).loc[np.unique(owners)]
