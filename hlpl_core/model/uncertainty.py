"""The 95% range of an estimate: how far it would move with another training cohort of the same size.

On the scale of the log cumulative hazard, four variances add up: that of the cohort's own level; that of the slope,
which grows with the distance from a typical patient; the fold models' disagreement over who is at risk; and, for each
unknown value, that of what the variable contributes.
"""

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.model.ensemble import log_hazard
from hlpl_core.model.part import Part, Vector


class Uncertainty(Part):
    typical: Vector  # (g,): the mean log cumulative hazard
    level: Vector  # (g,)
    slope: Vector  # (g,): times the squared distance from `typical`
    shape: float
    leverage: Vector  # (d,): times each squared design value
    spreads: Vector  # (p,): standard deviations

    @classmethod
    def none(cls, variables: int, columns: int, times: int) -> "Uncertainty":
        flat = np.zeros(times)
        return cls(
            typical=flat, level=flat, slope=flat, shape=0, leverage=np.zeros(columns), spreads=np.zeros(variables)
        )

    def variance(self, survival: Floats, positions: Ints, design: Floats, unknown: Bools) -> Floats:
        """Of the log cumulative hazard behind `survival` (n, positions). `unknown` is (n, p)."""
        distance = log_hazard(survival) - self.typical[positions]
        of_patient = self.shape + design**2 @ self.leverage + unknown @ self.spreads**2
        return self.level[positions] + self.slope[positions] * distance**2 + of_patient[:, None]


def bounds(survival: Floats, variance: Floats) -> Floats:
    """`survival`, stacked on the low and high ends of its 95% range, given the variance of log(-log(survival))."""
    stretch = np.exp(1.96 * np.sqrt(variance.clip(0, 50)))
    return np.array([survival, survival**stretch, survival ** (1 / stretch)])
