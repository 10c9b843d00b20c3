"""Columns that restate the outcome, whatever their names, and columns that merely predict it well."""

from functools import cached_property

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.cohort.columns.column import Column
from hlpl_core.cohort.columns.ranks import association, correlation, ranks
from hlpl_core.outcome import Outcome

_SAMPLE = 4000
_GROWTH = 0.3  # a correlation
_GROWTH_Z = 3.7
_BEYOND_CHANCE = np.log(1e-7)


class LeakTest:
    def __init__(self, outcome: Outcome, timed: bool) -> None:
        self.rows = np.arange(0, len(outcome), 1 + len(outcome) // _SAMPLE)
        self.outcome = outcome[self.rows]
        self.timed = timed
        self.cut_short: list[Bools] = []  # for each other endpoint found, who reached it before follow-up ended

    @cached_property
    def _excess(self) -> Floats:
        """Events seen less events expected: a column's correlation with this is its log-rank test."""
        return self.outcome.event - self.outcome.cumulative_hazard(self.outcome.months)

    def restates(self, column: Column) -> str | None:
        values = column.values[self.rows]
        present = ~np.isnan(values)
        if self._gives_away(present.astype(float), self.outcome.event):
            return "whether it is filled in gives away the status"
        values = values[present]
        outcome = self.outcome[present]
        if len(values) < 15 or column.variable is None:
            return None
        few = len(np.unique(values)) <= 12
        if self._gives_away(values, outcome.event) if few else self._splits(values, outcome.event):
            return "restates the status"
        if not self.timed:
            return None
        if few:
            return "derived from the follow-up time" if self._bands_time(values, outcome) else None
        if abs(correlation(ranks(values), ranks(outcome.months))) > 0.985:
            return "restates the follow-up time"
        return "the time of another endpoint" if self._shares_clock(column.values[self.rows]) else None

    def is_age_at_end(self, column: Column, age: Column) -> bool:
        """Whether the column is the age plus the follow-up, which the two would give away together."""
        added = (column.values - age.values)[self.rows]
        years = self.outcome.months / 12
        known = ~np.isnan(added)
        if not self.timed or known.sum() < 15 or np.mean(np.abs(added - years)[known] <= 1.1) < 0.9:
            return False
        return association(added, years)[0] > 0.6

    def note_endpoint(self, column: Column) -> None:
        """A time that is filled in only for those who reached its endpoint says who they are."""
        if column.variable and not column.variable.levels:
            self.cut_short.append(~np.isnan(column.values[self.rows]))

    def is_other_status(self, column: Column) -> bool:
        """Call after `restates` has seen every column: a flag that is set whenever another endpoint came early."""
        values = column.values[self.rows]
        for early in self.cut_short:
            seen = values[early & ~np.isnan(values)]
            rest = values[~early & ~np.isnan(values)]
            if len(seen) >= 15 and len(rest) >= 15 and len(np.unique(rest)) <= 4:
                flag = np.median(seen)
                if np.mean(seen == flag) >= 0.93 and np.mean(rest == flag) < 0.4:
                    return True
        return False

    def strength(self, values: Floats) -> tuple[float, float]:
        """How closely a column follows the outcome: a correlation from 0 to 1, and its z statistic."""
        found, z = association(values[self.rows], self._excess)
        return abs(found), abs(z)

    def grows_with_follow_up(self, column: Column) -> bool:
        """Whether patients with higher values stay longer under observation, as when treatments are counted.

        This is a log-rank test of the censoring. A baseline predictor, however strong, has no bearing on that.
        """
        variable = column.variable
        censored = ~self.outcome.event
        if not self.timed or variable is None or (variable.kind == "category" and len(variable.levels) > 2):
            return False
        values = column.values[self.rows]
        among_censored, _ = association(values[censored], ranks(self.outcome.months[censored]))
        return among_censored > _GROWTH and association(values, self._censoring_excess)[1] < -_GROWTH_Z

    @cached_property
    def _censoring_excess(self) -> Floats:
        leaving = Outcome(self.outcome.months, ~self.outcome.event)
        return leaving.event - leaving.cumulative_hazard(leaving.months)

    def has_pure_level(self, column: Column) -> bool:
        """Levels with no exception: a cause of death or a composite endpoint, but perhaps only a grave stage."""
        values = column.values[self.rows]
        present = ~np.isnan(values)
        if self._is_one_sided(present.astype(float), self.outcome.event):
            return True
        values = values[present]
        return len(np.unique(values)) <= 12 and self._is_one_sided(values, self.outcome.event[present])

    @staticmethod
    def _gives_away(values: Floats, event: Bools) -> bool:
        """The status or its complement."""
        _, position, sizes = np.unique(values, return_inverse=True, return_counts=True)
        rarer = min(event.sum(), (~event).sum())
        if len(sizes) < 2 or rarer < 3:
            return False
        events = np.bincount(position, event)
        return bool(np.minimum(events, sizes - events).sum() <= 0.08 * rarer and len(sizes) < len(values) / 5)

    @staticmethod
    def _is_one_sided(values: Floats, event: Bools) -> bool:
        _, position, sizes = np.unique(values, return_inverse=True, return_counts=True)
        if len(sizes) < 2 or min(event.sum(), (~event).sum()) < 3:
            return False
        events = np.bincount(position, event)
        for side, share in ((events, event.mean()), (sizes - events, 1 - event.mean())):
            pure = sizes[(side == sizes) & (sizes >= 5)].sum()
            if pure >= 0.5 * side.sum() and pure * np.log(share) < _BEYOND_CHANCE:
                return True
        return False

    @staticmethod
    def _splits(values: Floats, event: Bools) -> bool:
        events = event.sum()
        others = (~event).sum()
        if min(events, others) < 8:
            return False
        area = (ranks(values)[event].mean() - (events + 1) / 2) / others
        return bool(abs(area - 0.5) > 0.49)

    @staticmethod
    def _bands_time(values: Floats, outcome: Outcome) -> bool:
        """Levels whose event times never overlap, as in 'died within two years'."""
        spans = pd.Series(outcome.months[outcome.event]).groupby(values[outcome.event]).agg(["min", "max", "size"])
        spans = spans.sort_values("min").to_numpy()
        sizes = spans[:, 2]
        if len(spans) < 2 or (spans[1:, 0] < spans[:-1, 1]).any():
            return False
        return bool(sizes @ np.log(sizes / sizes.sum()) < _BEYOND_CHANCE)

    def _shares_clock(self, values: Floats) -> bool:
        """Another endpoint's time equals this one, in some unit, for everyone who reached neither."""
        months = self.outcome.months
        usable = (values > 0) & (months > 0)
        if usable.sum() < 20:
            return False
        ratios = np.log(np.where(usable, values, 1) / np.where(usable, months, 1))
        for unit in np.log([1, 30.4375, 30, 1 / 12, 30.4375 / 7, 1 / 30.4375]):
            equal = usable & (np.abs(ratios - unit) < 0.012)
            longer = usable & (ratios - unit > 0.05)
            shorter = usable & (ratios - unit < -0.05)
            one_sided = min(longer.sum(), shorter.sum()) <= 0.05 * usable.sum()
            if equal.sum() >= max(10, 0.2 * usable.sum()) and one_sided and len(np.unique(values[equal])) > 5:
                self.cut_short.append(shorter)
                return True
        return False
