"""The early-recurrence paper's way to combine several learners' Shapley values. They do not add up to a prediction."""

import numpy as np
from scipy.stats import spearmanr

from hlpl_core.arrays import Floats
from hlpl_core.model.explanation import Explanation


def combined_importance(learners: list[Explanation]) -> Floats:
    """(variables,), from -1 to 1: the mean over learners of their importances, each learner's scaled from 0 to 1.

    An importance is negated where higher values lower the risk, by Spearman's correlation at p < 0.05.
    """
    scaled = []
    for learner in learners:
        importance = (learner.importance - learner.importance.min()) / max(np.ptp(learner.importance), 1e-12)
        protective = list(map(_is_protective, learner.values.T, learner.contributions.T))
        scaled.append(np.where(protective, -importance, importance))
    return np.mean(scaled, axis=0)


def combined_effects(learners: list[Explanation], patient: list[Explanation]) -> Floats:
    """(variables,), from -1 to 1: the mean of one patient's values, each over its learner's largest in the cohort."""
    largest = np.array([np.abs(learner.contributions).max() or 1 for learner in learners])
    effects = np.array([explanation.contributions[0] for explanation in patient])
    return (effects / largest[:, None]).clip(-1, 1).mean(axis=0)


def _is_protective(values: Floats, effects: Floats) -> bool:
    known = ~np.isnan(values)
    if len(np.unique(values[known])) < 2 or not np.ptp(effects[known]):
        return False
    correlation = spearmanr(values[known], effects[known])
    return bool(correlation.statistic < 0 and correlation.pvalue < 0.05)
