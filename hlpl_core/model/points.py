"""A Cox equation as points that a reader can add up by hand (Harrell, Regression Modeling Strategies, 2015)."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.model.equation import Equation
from hlpl_core.model.preparation import NumberEncoding
from hlpl_core.wording import number, significant

_INTERPOLATION_ERROR = 0.4  # points
_MOST_ADDED = 20  # rows that a curved variable's part of the table may gain


@dataclass(frozen=True, eq=False)
class Points:
    """Each variable starts from 0 at its best value, and the one with the widest effect runs to 100."""

    equation: Equation

    @cached_property
    def ticks(self) -> dict[int, Floats]:
        """By the position of each variable in use: its levels, or round values across its range."""
        return {int(p): self._ticks(p) for p in self.equation.model.used_variables}

    @cached_property
    def _listed(self) -> dict[int, Floats]:
        """The values in the table, which take in the ticks."""
        widest = max(float(np.ptp(self.equation.contribution(p, ticks))) for p, ticks in self.ticks.items())
        allowed = _INTERPOLATION_ERROR * widest / 100
        return {p: ticks if self.names(p) else self._refined(p, allowed) for p, ticks in self.ticks.items()}

    @cached_property
    def _effects(self) -> dict[int, Floats]:
        return {p: self.equation.contribution(p, values) for p, values in self._listed.items()}

    @cached_property
    def per_point(self) -> float:
        """The log hazard ratio of one point."""
        return float(max(map(np.ptp, self._effects.values()))) / 100 or 1.0

    @cached_property
    def at_zero(self) -> float:
        """The log hazard of a patient with no points."""
        return self.equation.offset + sum(effects.min() for effects in self._effects.values())

    @property
    def totals(self) -> Floats:
        """Round totals, from 0 to the most that a patient can have."""
        return round_values(0, float(sum(map(np.ptp, self._effects.values())) / self.per_point) or 100)

    def of(self, position: int, values: Floats) -> Floats:
        """The points for each of one variable's `values` (n,)."""
        return (self.equation.contribution(position, values) - self._effects[position].min()) / self.per_point

    def survival(self, totals: Floats, months: list[float]) -> Floats:
        """(len(totals), len(months))."""
        return self.equation.survival(self.at_zero + self.per_point * totals, months)

    def names(self, position: int) -> list[str]:
        """Of a variable's ticks, if they are levels or the two sides of a cut."""
        if (cut := self._cut(position)) is not None:
            return [f"Up to {number(cut, 10)}", f"Over {number(cut, 10)}"]
        levels = self.equation.model.variables[position].levels
        return [levels[int(tick)] for tick in self.ticks[position]] if levels else []

    def table(self) -> pd.DataFrame:
        """Columns: variable, value (a level or a number), points. Points between two numbers lie on a straight line."""
        rows = []
        for p, values in self._listed.items():
            variable = self.equation.model.variables[p]
            shown = self.names(p) or values.tolist()
            rows += [(variable.title, *row) for row in zip(shown, self.of(p, values), strict=True)]
        return pd.DataFrame(rows, columns=["variable", "value", "points"])

    def cuts(self) -> Floats:
        """The highest total of each risk group but the last."""
        model = self.equation.model
        log_hazards = np.linspace(-12, 12, 4801) - np.log(self.equation.baseline_hazard[-1])
        risks = model.timeline.risk(self.equation.survival(log_hazards, model.timeline.grid.tolist()))
        return (np.interp(model.grouping.risk_cuts, risks, log_hazards) - self.at_zero) / self.per_point

    def _ticks(self, position: int) -> Floats:
        model = self.equation.model
        encoding = model.preparation.encodings[position]
        values = np.arange(len(model.variables[position].levels), dtype=float)
        if (cut := self._cut(position)) is not None:
            return np.array([cut, cut + 1])
        if isinstance(encoding, NumberEncoding):
            low, high = self._range(position)
            values = round_values(low, high)
            if encoding.floor and high > 30 * (low := max(low, encoding.floor)):
                values = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 0.5)
            elif encoding.floor:
                values = np.unique(values.clip(float(f"{low:.1g}")))
            if high < 12 and not any(quantile % 1 for quantile in model.summaries[position].quantiles):
                values = np.unique(values.round())
        return values[~np.isnan(self.equation.contribution(position, values))]

    def _cut(self, position: int) -> float | None:
        """Of a number that counts only by whether it is over this."""
        encoding = self.equation.model.preparation.encodings[position]
        transforms = encoding.transforms if isinstance(encoding, NumberEncoding) else ()
        return transforms[0].cut if [transform.name for transform in transforms] == [">"] else None

    def _range(self, position: int) -> tuple[float, float]:
        low, *_, high = self.equation.model.summaries[position].quantiles or (0, 1)
        return low, high

    def _refined(self, position: int, allowed: float) -> Floats:
        """The ticks, out to the ends of the range, with more values wherever a straight line would stray.

        `allowed` is how far it may stray, as a log hazard ratio.
        """
        effect = partial(self.equation.contribution, position)
        values = self.ticks[position]
        low, high = self._range(position)
        values = np.unique(np.r_[min(values[0], significant(low, 2)), values, max(values[-1], significant(high, 2))])
        between = np.linspace(values[:-1], values[1:], 41).ravel()
        candidates = np.array([significant(value, 2) for value in between]).clip(values[0], values[-1])
        for _ in range(_MOST_ADDED if len(values) > 1 else 0):
            errors = np.abs(np.interp(candidates, values, effect(values)) - effect(candidates))
            if errors.max() <= allowed:
                break
            values = np.union1d(values, [candidates[errors.argmax()]])
        return values


def round_values(low: float, high: float) -> Floats:
    """About eight evenly spaced round numbers that span `low` to `high`."""
    power = 10.0 ** np.floor(np.log10((high - low or 1) / 8))
    step = next(step for step in power * np.array([1, 2, 5, 10]) if (high - low) / step <= 8)
    return np.arange(np.floor(low / step), np.ceil(high / step) + 0.5) * step
