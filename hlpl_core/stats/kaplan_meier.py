"""Curves by group, and their tests. lifelines gives Kaplan-Meier and log-rank, and is loaded when first needed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from hlpl_core.arrays import Floats
from hlpl_core.cohort.rare_levels import group_name, grouped, level_counts, pool_levels
from hlpl_core.cohort.variable import Variable
from hlpl_core.model.summary import blurred_quantiles
from hlpl_core.outcome import Outcome
from hlpl_core.stats.cumulative_incidence import aalen_johansen, grays_statistic
from hlpl_core.stats.hazard_ratios import Z_95
from hlpl_core.wording import number, significant

_MOST_GROUPS = 8
LOG_RANK = "log-rank"
SEARCHED = "search-corrected"
GRAY = "Gray's test"


@dataclass(frozen=True, eq=False)
class Curve:
    """Kaplan-Meier with a log-log 95% band. With competing events, 1 - the cumulative incidence (Aalen-Johansen)."""

    name: str
    outcome: Outcome
    place: int = 0  # among all the groups, empty ones included, so that a group keeps its colour
    ordered_groups: int = 0  # how many groups there are, if they run from low to high

    @cached_property
    def _band(self) -> Floats:
        """(3, times): the estimate and its limits at each of `outcome.table.times`."""
        outcome = self.outcome
        if outcome.competing is None:
            from lifelines import KaplanMeierFitter

            fitter = KaplanMeierFitter().fit(outcome.months, outcome.event)
            return np.asarray(fitter.survival_function_.join(fitter.confidence_interval_))[
                -len(outcome.table.times) :
            ].T
        incidence, error = aalen_johansen(outcome)
        survival = 1 - incidence
        inside = survival.clip(1e-9, 1 - 1e-9)
        stretch = np.exp((Z_95 * error / (inside * -np.log(inside))).clip(0, 30))
        return np.array([survival, survival**stretch, survival ** (1 / stretch)])

    @cached_property
    def of_competing(self) -> "Curve":
        """The same group's curve for the competing event."""
        outcome = self.outcome
        assert outcome.competing is not None
        return replace(self, outcome=Outcome(outcome.months, outcome.competing, outcome.event))

    def at(self, months: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """The estimate, and the low and high ends of its interval, each shaped as `months`."""
        survival, low, high = (self.outcome.table.step(values, 1, months) for values in self._band)
        return survival, low, high

    @property
    def median(self) -> float | None:
        """In months; None if it is not reached."""
        return self._halved(self._band[0])

    @property
    def median_interval(self) -> tuple[float | None, float | None]:
        """Where the two edges of the band reach a half (Brookmeyer and Crowley, 1982)."""
        _, low, high = self._band
        # A curve that has fallen to 0 has no band, which is no evidence of an upper limit.
        return self._halved(low), self._halved(np.where(high > 0, high, 1))

    def _halved(self, survival: Floats) -> float | None:
        reached = self.outcome.table.times[survival <= 0.5 + 1e-9]
        return float(reached[0]) if len(reached) else None


@dataclass(frozen=True)
class CurveTest:
    """A test that groups have the same curve."""

    chi_square: float
    df: int
    name: str = LOG_RANK
    of_competing: "CurveTest | None" = None  # the same test of the competing event
    corrected_p: float | None = None  # where the groups were searched for, so that chi-square does not give p

    def deflated(self, factor: float) -> "CurveTest":
        """With the statistic divided by `factor`, for groups that were not formed independently."""
        of_competing = self.of_competing and self.of_competing.deflated(factor)
        return replace(self, chi_square=self.chi_square / factor, of_competing=of_competing)

    @property
    def p(self) -> float:
        return float(chdtrc(self.df, self.chi_square)) if self.corrected_p is None else self.corrected_p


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


def compare_curves(curves: Sequence[Curve]) -> CurveTest | None:
    """Gray's test where events compete, and otherwise the log-rank test. None where there is nothing to compare."""
    if all(curve.outcome.competing is None for curve in curves):
        return log_rank(curves)
    test = _grays_test(curves)
    return test and replace(test, of_competing=_grays_test([curve.of_competing for curve in curves]))


def _informative(curves: Sequence[Curve]) -> list[Outcome]:
    """A group that had left before any event says nothing, and must not count as a degree of freedom."""
    first_event = min((curve.outcome.months[curve.outcome.event].min(initial=np.inf) for curve in curves), default=0)
    return [curve.outcome for curve in curves if curve.outcome.months.max() >= first_event]


def _grays_test(curves: Sequence[Curve]) -> CurveTest | None:
    outcomes = _informative(curves)
    return CurveTest(grays_statistic(outcomes), len(outcomes) - 1, GRAY) if len(outcomes) > 1 else None


def log_rank(curves: Sequence[Curve]) -> CurveTest | None:
    """The test that the groups' hazards are the same. None where there is nothing to compare."""
    from lifelines import statistics

    outcomes = _informative(curves)
    if len(outcomes) < 2:
        return None
    test = statistics.multivariate_logrank_test(
        np.concatenate([outcome.months for outcome in outcomes]),
        np.repeat(np.arange(len(outcomes)), [len(outcome) for outcome in outcomes]),
        np.concatenate([outcome.event for outcome in outcomes]),
    )
    return CurveTest(float(test.test_statistic), len(outcomes) - 1)


def pairwise_tests(curves: Sequence[Curve]) -> pd.DataFrame:
    """`compare_curves` for each pair. Columns: first, second, chi_square, p, and corrected_p by Holm's method."""
    tests = [(pair, compare_curves(pair)) for pair in combinations(curves, 2)]
    rows = [(first.name, second.name, test.chi_square, test.p) for (first, second), test in tests if test]
    table = pd.DataFrame(rows, columns=["first", "second", "chi_square", "p"])
    ascending = table["p"].astype(float).sort_values()
    return table.assign(corrected_p=(ascending * np.arange(len(table), 0, -1)).cummax().clip(upper=1))


def needs_cutting(variable: Variable, values: Floats) -> bool:
    """Whether it is a number with too many values for each to be a group."""
    return not variable.levels and len(np.unique(values[~np.isnan(values)])) > 6


def groups_of(
    variable: Variable, values: Floats, least: int = 10, cuts: Sequence[float] = ()
) -> tuple[Floats, list[str]]:
    """A few groups to compare: levels with the rare ones pooled, or a number divided at `cuts` or into thirds."""
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    if not variable.levels and not cuts and not needs_cutting(variable, values):
        levels = tuple(variable.show(value) for value in distinct)
        variable = variable.model_copy(update={"levels": levels, "kind": "ordered"})
        values = np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values))
    if not variable.levels:
        cuts = cuts or sorted({significant(cut) for cut in blurred_quantiles(present, [1 / 3, 2 / 3])})
        ends = [number(cut, 10) for cut in cuts]
        spans = [f"Up to {ends[0]}", *(f"Over {low} to {high}" for low, high in pairwise(ends)), f"Over {ends[-1]}"]
        levels = tuple(f"{span} {variable.unit}".strip() for span in spans)
        variable = variable.model_copy(update={"levels": levels, "kind": "ordered"})
        values = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))
    counts = level_counts(variable, values)
    if len(counts) > _MOST_GROUPS:
        least = max(least, np.sort(counts)[-_MOST_GROUPS] + 1)
    pooled = pool_levels(variable, counts, least)
    return grouped(values, pooled), [group_name(variable, group) for group in pooled]
