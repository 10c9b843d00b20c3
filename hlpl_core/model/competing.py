"""The competing event's own model, and the real-world chances that follow from the two causes' hazards."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.model.part import Part, Vector


class CompetingHazard(Part):
    """A Cox model of the competing event. Where that was too rare to model, every weight is 0."""

    weights: Vector  # (d,): log hazard ratios of the design columns
    baseline: Vector  # (g,): the cumulative hazard at a design of zeros
    # The variance of the log cumulative hazard is `level` plus the squared design times `leverage`.
    level: Vector  # (g,)
    leverage: Vector  # (d,)

    @property
    def is_plain(self) -> bool:
        return not self.weights.any()

    def score(self, design: Floats) -> Floats:
        """(n, 1)"""
        return design @ self.weights[:, None]

    def hazards(self, score: Floats) -> Floats:
        """(n, g - 1): the hazard gathered in each interval of the grid."""
        return np.diff(self.baseline) * np.exp(score.clip(-30, 30))


def interval_hazards(survival: Floats) -> Floats:
    """(n, g) to (n, g - 1): the hazard gathered in each interval of the grid."""
    return np.maximum(-np.diff(np.log(survival.clip(1e-300)), axis=1), 0)


def cumulative_incidence(hazards: Floats, other_hazards: Floats) -> Floats:
    """(n, g): the chance of one cause by each time, from both causes' hazards in each interval, (n, g - 1).

    Those who leave in an interval are shared between the causes as their hazards are (Benichou and Gail, 1990).
    """
    both = hazards + other_hazards
    free = np.exp(-np.pad(both.cumsum(axis=1), ((0, 0), (1, 0))))
    leaving = -np.diff(free, axis=1) * hazards / np.maximum(both, 1e-300)
    return np.pad(leaving.cumsum(axis=1), ((0, 0), (1, 0))).clip(0, 1)
