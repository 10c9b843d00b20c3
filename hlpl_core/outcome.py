"""Right-censored follow-up and the estimates that need nothing else."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hlpl_core.arrays import Bools, Floats, Ints

_MOSTLY = 0.9


@dataclass(frozen=True)
class RiskTable:
    """Counts at each distinct follow-up time."""

    times: Floats
    at_risk: Floats
    events: Floats
    leaving: Floats
    position: Ints  # of each patient among `times`

    def sum_at_risk(self, values: Floats) -> Floats:
        """(n,) to (times,): the total over the patients still at risk."""
        return np.bincount(self.position, values)[::-1].cumsum()[::-1]

    def step(self, values: Floats, start: float, months: ArrayLike, before: bool = False) -> Floats:
        """The step function that takes `values` at `times`, read at (or just before) `months`."""
        return np.r_[start, values][np.searchsorted(self.times, months, side="left" if before else "right")]


def efron_shares(tied: Ints) -> tuple[Ints, Floats]:
    """For each event in order of time: its place in `tied`, and the share of its ties that went before it.

    `tied` counts the events at each time. Efron, Journal of the American Statistical Association 1977.
    """
    time = np.repeat(np.arange(len(tied)), tied)
    first_of_time = np.cumsum(tied) - tied
    return time, (np.arange(len(time)) - first_of_time[time]) / tied[time]


@dataclass(frozen=True, eq=False)
class Outcome:
    """The y of the core: the time, cause and patient of n rows."""

    months: Floats
    event: Bools
    competing: Bools | None = None  # ends follow-up without being the event
    patient: Ints | None = None  # whose each row is, where a patient may have several
    stratum: Ints | None = None  # which cohort each is from, where several have a baseline each

    def __len__(self) -> int:
        return len(self.months)

    def __getitem__(self, rows: Ints | Bools) -> "Outcome":
        optional = (None if part is None else part[rows] for part in (self.competing, self.patient, self.stratum))
        return Outcome(self.months[rows], self.event[rows], *optional)  # type: ignore[arg-type]

    @property
    def cause(self) -> Ints:
        """0 where censored, 1 for the event and 2 for a competing event."""
        return self.event.astype(int) if self.competing is None else np.where(self.competing, 2, self.event)

    @cached_property
    def net(self) -> "Outcome":
        """With competing events as censoring: what a model of the cause-specific hazard learns from."""
        return self if self.competing is None else replace(self, competing=None)

    @property
    def of_competing(self) -> "Outcome":
        """Likewise for the competing event, with the event as censoring."""
        return replace(self, event=self.cause == 2, competing=None)

    @cached_property
    def of_either(self) -> "Outcome":
        """Whichever comes first."""
        return self if self.competing is None else replace(self, event=self.cause > 0, competing=None)

    @property
    def first_rows(self) -> Ints:
        """One row for each patient: with visits, that of baseline."""
        return np.arange(len(self)) if self.patient is None else np.unique(self.patient, return_index=True)[1]

    @cached_property
    def longest_rows(self) -> Ints:
        """One row for each patient: the longest with the event, or else the longest."""
        if self.patient is None:
            return np.arange(len(self))
        longest_first = np.lexsort((-self.months, ~self.event))
        return np.sort(longest_first[np.unique(self.patient[longest_first], return_index=True)[1]])

    @cached_property
    def most_rows(self) -> int:
        """Of any one patient. Ten times as many rows are sure to be those of ten patients."""
        return 1 if self.patient is None else int(np.bincount(self.patient).max())

    @property
    def rows_per_event(self) -> float:
        """How many times over the rows count each patient's event."""
        return max(self.events / max(self.event[self.longest_rows].sum(), 1), 1.0)

    @cached_property
    def fingerprint(self) -> str:
        parts = (self.months, self.cause, self.patient, self.stratum)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts if part is not None)).hexdigest()[:16]

    @property
    def strata(self) -> list[Ints]:
        """The rows of each stratum that has an event; all rows, where there are no strata."""
        if self.stratum is None:
            return [np.arange(len(self))]
        return [np.flatnonzero(self.stratum == stratum) for stratum in np.unique(self.stratum[self.event])]

    @property
    def events(self) -> int:
        return int(self.event.sum())

    @cached_property
    def table(self) -> RiskTable:
        times, position = np.unique(self.months, return_inverse=True)
        leaving = np.bincount(position).astype(float)
        events = np.bincount(position, self.event).astype(float)
        return RiskTable(times, leaving[::-1].cumsum()[::-1], events, leaving, position)

    @property
    def reach(self) -> float:
        """The last time with 20 patients at risk; with a tenth of a small cohort, but at least 5."""
        months = np.sort(self.months[self.longest_rows])
        return float(months[-min(int(np.clip(len(months) // 10, 5, 20)), len(months))])

    def until(self, horizon: float) -> "Outcome":
        """With follow-up closed at `horizon`."""
        competing = None if self.competing is None else self.competing & (self.months <= horizon)
        return replace(self, months=np.minimum(self.months, horizon), event=self.event_by(horizon), competing=competing)

    def at_risk(self, months: ArrayLike) -> Floats:
        return self.table.step(self.table.at_risk - self.table.leaving, len(self), months, before=True)

    def survival(self, months: ArrayLike) -> Floats:
        """The share who have not had the event: Kaplan-Meier, or 1 - Aalen-Johansen where events compete."""
        table = self.table
        free = np.cumprod(1 - self.of_either.table.events / table.at_risk)
        if self.competing is not None:
            free = 1 - np.cumsum(np.r_[1, free[:-1]] * table.events / table.at_risk)
        return table.step(free, 1, months)

    def cumulative_hazard(self, months: ArrayLike, relative: Floats | None = None) -> Floats:
        """Nelson-Aalen; or Breslow's baseline, given each patient's relative hazard."""
        at_risk = self.table.at_risk
        if relative is not None:
            at_risk = self.table.sum_at_risk(relative)
        return self.table.step(np.cumsum(self.table.events / at_risk), 0, months)

    def baseline_hazard(self, months: ArrayLike, relative: Floats | None = None) -> Floats:
        """The cumulative hazard H for which exp(-H × relative) is a patient's survival, with Efron's ties.

        Breslow's estimate keeps tied patients at risk together, and so overstates survival where times are coarse.
        """
        table = self.table
        relative = np.ones(len(self)) if relative is None else relative
        at_risk = table.sum_at_risk(relative)
        failing = np.bincount(table.position, relative * self.event)
        time, share_gone = efron_shares(table.events.astype(int))
        jumps = 1 / (at_risk[time] - share_gone * failing[time])
        return table.step(np.bincount(time, jumps, len(table.times)).cumsum(), 0, months)

    @cached_property
    def resolution(self) -> float:
        """The step in months at which times were recorded, such as 12 for whole years; 0 if most events are untied."""
        table = self.table
        if table.events[table.leaving > 1].sum() <= self.events / 2:
            return 0.0
        steps = np.diff(table.times, prepend=0)[table.position[self.event]]
        steps = steps[steps > 0]  # an event at time 0 says nothing of the step
        return float(np.median(steps)) if len(steps) else 0.0

    def relative_rates(self, groups: Ints, count: int) -> Floats:
        """Events seen over events expected, in each of `count` groups."""
        expected = np.bincount(groups, self.cumulative_hazard(self.table.times)[self.table.position], count)
        return np.bincount(groups, self.event, count) / np.maximum(expected, 1e-9)

    def censoring_survival(self, months: ArrayLike, before: bool = False) -> Floats:
        """Reverse Kaplan-Meier: the chance of not being censored. At a tie, an event of any cause comes first."""
        table = self.of_either.table
        censored = (table.leaving - table.events) / np.maximum(table.at_risk - table.events, 1)
        return table.step(np.cumprod(1 - censored), 1, months, before)

    @cached_property
    def _followed_to_own_end(self) -> Floats:
        return self.censoring_survival(self.table.times, before=True)[self.table.position]

    def median_follow_up(self) -> float | None:
        reached = self.table.times[self.censoring_survival(self.table.times) <= 0.5]
        return float(reached[0]) if len(reached) else None

    def event_by(self, horizon: float) -> Bools:
        return self.event & (self.months <= horizon)

    def censoring_weights(self, horizon: float) -> Floats:
        """Inverse-probability-of-censoring weights: those whose status at `horizon` is known stand in for the rest.

        A competing event is a known status. R's riskRegression counts as survivors only those followed beyond the
        horizon, and so does this. But where follow-up was closed at the horizon, or is in whole years, that would leave
        a few to stand in for many, and those last seen exactly then count too. Both forms are unbiased, since at a tie
        the event comes first.
        """
        had_event = self.of_either.event_by(horizon)
        reached = ~had_event & (self.months >= horizon)
        beyond = self.months > horizon
        closing = beyond.sum() <= _MOSTLY * reached.sum()
        survived = reached if closing else beyond
        followed = np.where(survived, self.censoring_survival(horizon, before=closing), self._followed_to_own_end)
        return np.divide(1, followed, out=np.zeros(len(self)), where=survived | had_event)

    def classes(self, edges: ArrayLike) -> tuple[Ints, Floats]:
        """Each patient's survival class and its censoring weight; the weight is 0 where the class is unknown."""
        edges = np.asarray(edges)
        labels = np.where(self.event, np.searchsorted(edges, self.months, side="left"), len(edges))
        return labels, self.censoring_weights(float(edges[-1]))
