"""The 95% range of an estimate: how far it would move with another training cohort of the same size.

On the scale of the log cumulative hazard, four variances add up: that of the cohort's own level; that of the slope,
which grows with the distance from a typical patient; the fold models' disagreement over who is at risk; and, for each
unknown value, that of what the variable contributes.
"""

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.model.ensemble import log_hazard
from hlpl_core.model.part import Part, Vector

# The root mean square of the log of observed over expected hazard, in six moves of Cox models between public cohorts.
MEASURED_SPREAD = 0.6
OF_HOSPITALS = 0.8  # the share that the range for other hospitals holds
Z_95 = 1.96
Z_OF_HOSPITALS = 1.2816


class Uncertainty(Part):
    typical: Vector  # (g,): the mean log cumulative hazard
    level: Vector  # (g,)
    slope: Vector  # (g,): times the squared distance from `typical`
    shape: float
    leverage: Vector  # (d,): times each squared design value
    spreads: Vector  # (p,): standard deviations
    known: bool = True  # not for a published equation that has met no cohort: its variances, and so its ranges, are NaN

    @classmethod
    def none(cls, variables: int, columns: int, times: int) -> "Uncertainty":
        flat = np.zeros(times)
        return cls(
            typical=flat, level=flat, slope=flat, shape=0, leverage=np.zeros(columns), spreads=np.zeros(variables)
        )

    def variance(self, survival: Floats, positions: Ints, design: Floats, unknown: Bools) -> Floats:
        """Of the log cumulative hazard behind `survival` (n, positions). `unknown` is (n, p)."""
        if not self.known:
            return np.full(survival.shape, np.nan)
        distance = log_hazard(survival) - self.typical[positions]
        of_patient = self.shape + design**2 @ self.leverage + unknown @ self.spreads**2
        return self.level[positions] + self.slope[positions] * distance**2 + of_patient[:, None]


def bounds(survival: Floats, variance: Floats, z: float = Z_95) -> Floats:
    """`survival`, stacked on the low and high ends of its range, given the variance of log(-log(survival))."""
    stretch = np.exp(z * np.sqrt(variance.clip(0, 50)))
    return np.array([survival, survival**stretch, survival ** (1 / stretch)])
