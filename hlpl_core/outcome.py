"""Right-censored follow-up and the estimates that need nothing else."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hlpl_core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class RiskTable:
    """Counts at each distinct follow-up time."""

    times: Floats
    at_risk: Floats
    events: Floats
    leaving: Floats
    position: Ints  # of each patient among `times`

    def step(self, values: Floats, start: float, months: ArrayLike, before: bool = False) -> Floats:
        """The step function that takes `values` at `times`, read at (or just before) `months`."""
        return np.r_[start, values][np.searchsorted(self.times, months, side="left" if before else "right")]


@dataclass(frozen=True, eq=False)
class Outcome:
    """Follow-up of n patients. A competing event ends follow-up without being the event."""

    months: Floats
    event: Bools
    competing: Bools | None = None

    def __len__(self) -> int:
        return len(self.months)

    def __getitem__(self, rows: Ints | Bools) -> "Outcome":
        return Outcome(self.months[rows], self.event[rows], None if self.competing is None else self.competing[rows])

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
        return float(np.sort(self.months)[-min(int(np.clip(len(self) // 10, 5, 20)), len(self))])

    def until(self, horizon: float) -> "Outcome":
        return Outcome(np.minimum(self.months, horizon), self.event_by(horizon))

    def at_risk(self, months: ArrayLike) -> Floats:
        return self.table.step(self.table.at_risk - self.table.leaving, len(self), months, before=True)

    def survival(self, months: ArrayLike) -> Floats:
        """Kaplan-Meier."""
        return self.table.step(np.cumprod(1 - self.table.events / self.table.at_risk), 1, months)

    def cumulative_hazard(self, months: ArrayLike, relative: Floats | None = None) -> Floats:
        """Nelson-Aalen; or Breslow's baseline, given each patient's relative hazard."""
        at_risk = self.table.at_risk
        if relative is not None:
            at_risk = np.bincount(self.table.position, relative)[::-1].cumsum()[::-1]
        return self.table.step(np.cumsum(self.table.events / at_risk), 0, months)

    def relative_rates(self, groups: Ints, count: int) -> Floats:
        """Events seen over events expected, in each of `count` groups."""
        expected = np.bincount(groups, self.cumulative_hazard(self.table.times)[self.table.position], count)
        return np.bincount(groups, self.event, count) / np.maximum(expected, 1e-9)

    def still_followed(self, months: ArrayLike, before: bool = False) -> Floats:
        """Reverse Kaplan-Meier: the chance of not being censored. At a tie, the event comes first."""
        table = self.table
        censored = (table.leaving - table.events) / np.maximum(table.at_risk - table.events, 1)
        return table.step(np.cumprod(1 - censored), 1, months, before)

    @cached_property
    def _followed_to_own_end(self) -> Floats:
        return self.still_followed(self.table.times, before=True)[self.table.position]

    def median_follow_up(self) -> float | None:
        reached = self.table.times[self.still_followed(self.table.times) <= 0.5]
        return float(reached[0]) if len(reached) else None

    def event_by(self, horizon: float) -> Bools:
        return self.event & (self.months <= horizon)

    def weights_at(self, horizon: float) -> Floats:
        """Inverse-probability-of-censoring weights: those whose status at `horizon` is known stand in for the rest."""
        # Where follow-up closes exactly at the horizon, reaching it is the only evidence of survival.
        closing = horizon >= self.months.max()
        survived = ~self.event_by(horizon) & (self.months >= horizon if closing else self.months > horizon)
        followed = np.where(survived, self.still_followed(horizon, before=closing), self._followed_to_own_end)
        return np.divide(1, followed, out=np.zeros(len(self)), where=survived | self.event_by(horizon))

    def classes(self, edges: ArrayLike) -> tuple[Ints, Floats]:
        """Each patient's survival class and its censoring weight; the weight is 0 where the class is unknown."""
        edges = np.asarray(edges)
        labels = np.where(self.event, np.searchsorted(edges, self.months, side="left"), len(edges))
        return labels, self.weights_at(float(edges[-1]))
