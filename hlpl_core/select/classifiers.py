"""Selection by classifiers of the survival class: LASSO, ridge, recursive elimination and a vote."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.learners.base import Training
from hlpl_core.learners.classifier import labelled
from hlpl_core.metrics.folds import stratified_folds
from hlpl_core.protocols.schema import Screen

_LASSO_COST, _RIDGE_COST = 0.3, 0.5
_RFE_SIZES = (30, 20, 13, 8, 5, 3, 1)
_SHARED: dict[str, Any] = {"objective": "binary:logistic", "nthread": 1, "max_bin": 32, "base_score": 0.5}
# Both are XGBoost, which grows a forest too, ten times as fast as scikit-learn's at this size.
_RFE_MODELS = {
    "rfe_boosting": (_SHARED | {"max_depth": 3, "eta": 0.2}, 15),
    "rfe_forest": (
        _SHARED | {"max_depth": 5, "eta": 1, "num_parallel_tree": 30, "subsample": 0.63, "colsample_bynode": 0.3},
        1,
    ),
}


def choose(settings: Screen, training: Training, owners: Ints) -> tuple[list[int], pd.DataFrame]:
    """`owners` gives the variable of each feature. With several classes, the question is the event by the last edge."""
    known = labelled(training)
    features, event, weights = training.features[known.rows], known.labels < known.classes - 1, known.weights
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
            100, min_samples_leaf=5, max_samples=min(1.0, 5000 / len(event)), random_state=training.seed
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
    return _eliminate(settings.method, features, event, weights, owners, training.seed)


def _eliminate(
    method: str, features: Floats, event: Bools, weights: Floats, owners: Ints, seed: int
) -> tuple[list[int], pd.DataFrame]:
    """Step down through the sizes, keeping the most used variables. Each size is scored on a third that is held out."""
    import xgboost

    settings, rounds = _RFE_MODELS[method]
    held = stratified_folds(event, 3, seed) == 0
    kept, losses, last_size = np.unique(owners), {}, pd.Series(0, np.unique(owners))
    sets = {}
    for size in (len(kept), *(size for size in _RFE_SIZES if size < len(kept))):
        kept = sets[size] = kept[:size]
        last_size[kept] += 1
        columns = np.flatnonzero(np.isin(owners, kept))
        matrix = xgboost.DMatrix(features[~held][:, columns], event[~held], weight=weights[~held], nthread=1)
        booster = xgboost.train(settings | {"seed": seed}, matrix, rounds)
        chances = booster.inplace_predict(features[held][:, columns])
        if size <= _RFE_SIZES[0]:
            losses[size] = weights[held] @ (chances - event[held]) ** 2
        gains = booster.get_score(importance_type="total_gain")
        use = pd.Series([gains.get(f"f{place}", 0.0) for place in range(len(columns))]).groupby(owners[columns]).sum()
        kept = use.sort_values(ascending=False, kind="stable").index.to_numpy()
    return sorted(sets[min(losses, key=losses.__getitem__)].tolist()), last_size.to_frame(
        "Rounds of elimination survived"
    )
