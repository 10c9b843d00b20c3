"""Shallow gradient-boosted trees (XGBoost) on the Cox partial likelihood."""

import numpy as np
import xgboost

from hlpl_core.arrays import Floats
from hlpl_core.learners.base import LEAST_LEAF, Learner, Training
from hlpl_core.learners.export import export_trees, from_xgboost
from hlpl_core.model.scorers import Scorer


def grow(training: Training) -> xgboost.Booster:
    outcome = training.outcome
    place, ones = outcome.table.position, np.ones(len(outcome))

    def martingale(scores: Floats, _: xgboost.DMatrix) -> tuple[Floats, Floats]:
        # XGBoost's own Cox objective can overflow. A curvature of 1 also makes min_child_weight count patients.
        hazard = np.exp(scores.astype(float).clip(-10, 10))
        return hazard * outcome.cumulative_hazard(outcome.table.times, hazard)[place] - outcome.event, ones

    settings = {
        "eta": 0.03 / max(outcome.event.mean(), 0.02),
        "max_depth": 2,
        "min_child_weight": LEAST_LEAF,
        "subsample": 0.7,
        "colsample_bynode": 0.3,
        "lambda": 20,
        "monotone_constraints": tuple(
            (np.sign(training.directions) * (np.abs(training.directions) >= 0.5)).astype(int).tolist()
        ),
        "base_score": 0,
        "nthread": 1,
        "seed": training.seed,
    }
    rounds = int(100 * np.clip(np.sqrt(outcome.events / 200), 0.6, 3))
    return xgboost.train(settings, xgboost.DMatrix(training.binned, nthread=1), rounds, obj=martingale)


def fit(training: Training) -> Scorer:
    return export_trees(from_xgboost(grow(training)), training.bins)


LEARNER = Learner(fit, "hazard")
