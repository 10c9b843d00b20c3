"""What a model remembers of each variable in its cohort: enough to compare a case mix, and no patient's value."""

from collections.abc import Sequence

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.cohort.variable import Variable
from hlpl_core.model.part import Part
from hlpl_core.wording import number, significant


def blurred_quantiles(values: Floats, shares: Sequence[float], most_rows: int = 1) -> list[float]:
    """Each the mean over ten patients, who have `most_rows` values at most. The most extreme carry no weight."""
    ordered = np.sort(values)
    width = 10 * most_rows
    if len(ordered) >= width:
        ordered = ordered.clip(ordered[FEWEST_SHOWN * most_rows - 1], ordered[-FEWEST_SHOWN * most_rows])
    starts = (np.array(shares) * len(ordered) - width / 2).astype(int).clip(0, max(0, len(ordered) - width))
    return [float(ordered[start : start + width].mean()) for start in starts]


class Summary(Part):
    missing: float
    quantiles: tuple[float, ...] = ()  # of a number: 1%, 25%, 50%, 75% and 99%
    shares: tuple[float, ...] = ()  # of each level
    beyond_limits: bool = False  # the cohort had values that a form would refuse, so a form for its model takes them

    @classmethod
    def of(cls, variable: Variable, values: Floats) -> "Summary":
        present = values[~np.isnan(values)]
        missing = round(float(np.isnan(values).mean()), 2)
        if variable.levels:
            counts = np.bincount(present.astype(int), minlength=len(variable.levels))
            return cls(missing=missing, shares=tuple((counts / max(len(present), 1)).round(2).tolist()))
        blurred = blurred_quantiles(present, (0.01, 0.25, 0.5, 0.75, 0.99)) if len(present) >= 10 else []
        digits = None if not (present % 1).any() else 12
        return cls(missing=missing, quantiles=tuple(round(significant(value), digits) for value in blurred))

    @property
    def typical(self) -> float:
        return float(np.argmax(self.shares)) if self.shares else self.quantiles[2] if self.quantiles else np.nan

    def describe(self, variable: Variable) -> str:
        if self.shares:
            shown = sorted(np.argsort(self.shares)[::-1][:4].tolist())
            return ", ".join(f"{variable.levels[level]}: {self.shares[level]:.0%}" for level in shown)
        return "{1} ({0} to {2})".format(*map(number, self.quantiles[1:4])) if self.quantiles else "–"
