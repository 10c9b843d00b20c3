"""Survival curves by group, and the log-rank test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from hlpl_core.arrays import Floats
from hlpl_core.cohort.rare_levels import group_name, grouped, level_counts, pool_levels
from hlpl_core.cohort.variable import Variable
from hlpl_core.model.summary import blurred_quantiles
from hlpl_core.outcome import Outcome
from hlpl_core.stats.hazard_ratios import Z_95
from hlpl_core.wording import number, significant

_MOST_GROUPS = 8


@dataclass(frozen=True, eq=False)
class Curve:
    """Kaplan-Meier with a log-log 95% band. With competing events, 1 - the cumulative incidence (Aalen-Johansen)."""

    name: str
    outcome: Outcome
    place: int = 0  # among all the groups, empty ones included, so that a group keeps its colour
    ordered_groups: int = 0  # how many groups there are, if they run from low to high

    @cached_property
    def _estimate(self) -> tuple[Floats, Floats]:
        outcome, table = self.outcome, self.outcome.table
        rivals = np.zeros(len(outcome), bool) if outcome.competing is None else outcome.competing
        risk, events = table.at_risk, table.events
        ending = Outcome(outcome.months, outcome.event | rivals).table.events
        before = np.r_[1, np.cumprod(1 - ending / risk)[:-1]]
        incidence = np.cumsum(before * events / risk)
        # The delta method; with no competing event this is Greenwood's formula.
        greenwood, cross = ending / (risk * np.maximum(risk - ending, 1)), before * events / risk**2
        variance = (
            incidence**2 * greenwood.cumsum()
            - 2 * incidence * ((incidence * greenwood).cumsum() + cross.cumsum())
            + (incidence**2 * greenwood + 2 * incidence * cross + before * cross * (risk - events) / risk).cumsum()
        )
        return (1 - incidence).clip(0, 1), np.sqrt(variance.clip(0))

    def at(self, months: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """The estimate, and the low and high ends of its interval."""
        survival, error = (
            self.outcome.table.step(v, start, months) for v, start in zip(self._estimate, (1, 0), strict=True)
        )
        inside = survival.clip(1e-9, 1 - 1e-9)
        stretch = np.exp((Z_95 * error / (inside * -np.log(inside))).clip(0, 30))
        return survival, survival**stretch, survival ** (1 / stretch)

    @property
    def median(self) -> float | None:
        return self._halved(self._estimate[0])

    @property
    def median_interval(self) -> tuple[float | None, float | None]:
        """Where the two edges of the band reach a half (Brookmeyer and Crowley)."""
        _, low, high = self.at(self.outcome.table.times)
        # A curve that has fallen to 0 has no band, which is no evidence of an upper limit.
        return self._halved(low), self._halved(np.where(high > 0, high, 1))

    def _halved(self, survival: Floats) -> float | None:
        reached = self.outcome.table.times[survival <= 0.5 + 1e-9]
        return float(reached[0]) if len(reached) else None


@dataclass(frozen=True)
class LogRank:
    chi_square: float
    df: int

    @property
    def p(self) -> float:
        return float(chdtrc(self.df, self.chi_square))


def curves_by(outcome: Outcome, groups: Floats, names: Sequence[str], ordered: bool = False) -> list[Curve]:
    """`groups` holds positions in `names`, or NaN. Empty groups are left out.

    `ordered` says that the names run from low to high, as stages and risk groups do.
    """
    ordered_groups = len(names) if ordered else 0
    return [
        Curve(name, outcome[groups == place], place, ordered_groups)
        for place, name in enumerate(names)
        if (groups == place).any()
    ]


def log_rank(curves: Sequence[Curve]) -> LogRank | None:
    """None where there is nothing to compare."""
    times = np.unique(np.concatenate([curve.outcome.months[curve.outcome.event] for curve in curves] or [np.zeros(0)]))
    if len(curves) < 2 or not len(times):
        return None
    at_risk = np.array([curve.outcome.at_risk(times) for curve in curves])
    events = sum(
        np.bincount(np.searchsorted(times, c.outcome.months[c.outcome.event]), minlength=len(times)) for c in curves
    )
    total = at_risk.sum(axis=0)
    shares, spread = at_risk / total, events * (total - events) / np.maximum(total - 1, 1)
    excess = np.array([curve.outcome.events for curve in curves]) - shares @ events
    variance = np.diag(shares @ spread) - (shares * spread) @ shares.T
    degrees = int(np.linalg.matrix_rank(variance, tol=1e-9))
    return LogRank(float(excess @ np.linalg.pinv(variance, rcond=1e-10) @ excess), degrees) if degrees else None


def groups_of(variable: Variable, values: Floats, least: int = 10) -> tuple[Floats, list[str]]:
    """A few groups to compare: levels with the rare ones pooled, or a number cut into thirds."""
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    if not variable.levels and len(distinct) <= 6:
        levels = tuple(variable.show(value) for value in distinct)
        variable = variable.model_copy(update={"levels": levels, "kind": "ordered"})
        values = np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values))
    if not variable.levels:
        cuts = np.unique([significant(cut) for cut in blurred_quantiles(present, [1 / 3, 2 / 3])])
        spans = [f"Up to {number(cuts[0])}", *(f"Over {number(cuts[0])} to {number(cut)}" for cut in cuts[1:])]
        levels = tuple(f"{span} {variable.unit}".strip() for span in (*spans, f"Over {number(cuts[-1])}"))
        variable = variable.model_copy(update={"levels": levels, "kind": "ordered"})
        values = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))
    counts = level_counts(variable, values)
    if len(counts) > _MOST_GROUPS:
        least = max(least, np.sort(counts)[-_MOST_GROUPS] + 1)
    pooled = pool_levels(variable, counts, least)
    return grouped(values, pooled), [group_name(variable, group) for group in pooled]
