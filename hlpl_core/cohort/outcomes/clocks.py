"""Proposing where follow-up is kept: in a column of times, or between columns of dates."""

from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Any

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.clinical.units import MONTHS_PER
from hlpl_core.cohort.outcomes.clues import OVERALL, STATUS_WORDS, TIME_WORDS, UNNAMED, Clues, unit_in_name
from hlpl_core.cohort.outcomes.dates import could_be_dates
from hlpl_core.cohort.settings import CohortSettings

_EVENT_WORDS = frozenset({"death", "recurrence", "progression"})
_CHILDHOOD_DAYS = 18 * 365


@dataclass(frozen=True)
class Clock:
    """Where follow-up is kept: `time`, or from `start` to `end`; and `last_contact` where that is blank."""

    topic: str
    sure: bool
    time: str | None = None
    start: str | None = None
    end: str | None = None
    last_contact: str | None = None
    marks_event: bool = False  # `time` or `end` is filled in only for those who had it, so it is a status too
    rank: int = 0  # lower for a header that says more

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.time, self.start, self.end, self.last_contact) if name]

    @property
    def change(self) -> dict[str, Any]:
        return {
            "timed": True,
            "time": self.time,
            "start": self.start,
            "end": self.end,
            "last_contact": self.last_contact,
        }

    @property
    def label(self) -> str:
        span = f"'{self.time}'" if self.time else f"From '{self.start}' to '{self.end}'"
        return span + (f", else '{self.last_contact}'" if self.last_contact else "")


def find_clocks(clues: dict[str, Clues]) -> list[Clock]:
    """The likeliest first."""
    named = [column for column in clues.values() if column.said & {*TIME_WORDS, *STATUS_WORDS, "follow_up"}]
    times = [column for column in named if _could_be_time(column)]
    found = []
    for column in times:
        about_outcome = column.topic != UNNAMED or "follow_up" in column.said
        sure = column.plain and not column.is_calendar and (about_outcome or column.shaped_like_time)
        rank = 0 if column.topic != UNNAMED else 1 if about_outcome else 2
        found += _with_last_contact(Clock(column.topic, sure, column.name, rank=rank), column, times)
    stand_ins = {clock.last_contact for clock in found if clock.sure and clock.topic == OVERALL}
    found = [clock for clock in found if clock.time not in stand_ins] + _date_clocks(clues)
    return sorted(found, key=lambda clock: (not clock.sure, clock.topic == UNNAMED, clock.rank))


def _could_be_time(column: Clues) -> bool:
    if column.is_known_variable or column.holds_dates or not len(column.present):
        return False
    in_a_unit = column.said & TIME_WORDS and not column.said & {"status", "event", "censored"}
    return bool(column.distinct > 6 or (in_a_unit and (column.distinct > 2 or column.present.max() > 2)))


def _with_last_contact(clock: Clock, column: Clues, others: list[Clues]) -> list[Clock]:
    """A time to the event is blank for those who had none, whose time is then in another column."""
    if column.filled.mean() >= 0.97 or ("follow_up" in column.said and not column.said & _EVENT_WORDS):
        return [clock]
    contacts = [other for other in others if other is not column and "follow_up" in other.said and other.plain]
    covered = {other.name: (other.filled | column.filled).mean() for other in contacts if not other.said & _EVENT_WORDS}
    most = max(covered.values(), default=0)
    names_event = bool(column.said & _EVENT_WORDS)
    if most <= column.filled.mean():
        return [replace(clock, marks_event=names_event and bool(clock.end))]
    return [replace(clock, last_contact=name, marks_event=names_event) for name in covered if covered[name] == most]


def _date_clocks(clues: dict[str, Clues]) -> list[Clock]:
    dated = [column for column in clues.values() if column.holds_dates and "birth" not in column.said]
    if not dated:  # two or more columns of a spreadsheet's day counts, whatever they are called
        dated = [
            column for column in clues.values() if column.distinct > 20 and could_be_dates(column.present, recent=True)
        ]
    ends = [column for column in dated if column.said & {*STATUS_WORDS, "follow_up"}]
    starts = [column for column in dated if column not in ends and column.filled.mean() > 0.8]
    found = []
    for start, end in product(starts, ends):
        ends_treatment = end.topic == UNNAMED and "start" in end.said
        sure = "start" in start.said and end.plain and end.topic in (OVERALL, UNNAMED) and not ends_treatment
        clock = Clock(end.topic, sure, start=start.name, end=end.name, rank=3 if end.topic == OVERALL else 4)
        found += _with_last_contact(clock, end, ends)
    stand_ins = {clock.last_contact for clock in found if clock.topic == OVERALL}
    found = [clock for clock in found if clock.end not in stand_ins]
    if any(clock.sure for clock in found):
        return found
    named = [clock.columns for clock in found]
    return found + [clock for clock in _clocks_by_order(dated) if clock.columns not in named]


def _clocks_by_order(dated: list[Clues]) -> list[Clock]:
    """Where the headers say too little, the dates' own order is all there is."""
    middles = {column.name: np.nanmedian(column.days) for column in dated if not np.isnan(column.days).all()}
    by_time = sorted((column for column in dated if column.name in middles), key=lambda column: middles[column.name])
    if len(by_time) > 2 and middles[by_time[1].name] - middles[by_time[0].name] > _CHILDHOOD_DAYS:
        by_time = by_time[1:]  # a date of birth
    found = []
    for start in [column for column in by_time if column.filled.mean() > 0.9][:2]:
        later = [
            column
            for column in reversed(by_time)
            if np.sum(column.days > start.days) > np.sum(column.days < start.days)
        ][:3]
        for end, last in permutations(later, 2):
            if end.filled.mean() <= 0.9 < (end.filled | last.filled).mean():
                found.append(Clock(UNNAMED, False, None, start.name, end.name, last.name, marks_event=True, rank=4))
        found += [Clock(UNNAMED, False, start=start.name, end=end.name, rank=4) for end in later]
    return found


def as_chosen(clocks: list[Clock], clues: dict[str, Clues], settings: CohortSettings) -> list[Clock]:
    """Those that agree with what the user has named. A clock that they have named in full is sure."""
    chosen = {key: name for key in ("time", "start", "end", "last_contact") if (name := getattr(settings, key))}
    # An empty name says in which form follow-up is kept, but not yet where.
    if settings.start is not None:
        clocks = [clock for clock in clocks if clock.start]
    elif settings.time is not None:
        clocks = [clock for clock in clocks if clock.time]
    fitting = [clock for clock in clocks if all(getattr(clock, key) == name for key, name in chosen.items())]
    if settings.time or (settings.start and settings.end):
        named = clues[settings.time or settings.end or ""]
        return [replace(fitting[0] if fitting else Clock(named.topic, True, **chosen), sure=True)]
    if settings.last_contact and not fitting:
        fitting = [replace(clock, last_contact=settings.last_contact) for clock in clocks if clock.marks_event]
    if settings.start and not fitting:
        fitting = list(dict.fromkeys(replace(c, start=settings.start) for c in clocks if c.end != settings.start))
    return fitting


def durations(clock: Clock, clues: dict[str, Clues]) -> Floats:
    """Of the sampled rows: in days between dates, or else in the column's own unit."""
    names = [name for name in (clock.time or clock.end, clock.last_contact) if name]
    columns = [clues[name].days if clock.start else clues[name].numbers for name in names]
    ends = np.where(np.isnan(columns[0]), columns[-1], columns[0])
    return ends - clues[clock.start].days if clock.start else ends


def is_belied_by_dates(clock: Clock, clocks: list[Clock], clues: dict[str, Clues]) -> bool:
    """Whether a time that names no endpoint, such as 'Duration', fits none of the file's plainly headed dates."""
    dated = [other for other in clocks if other.sure and other.start]
    if not clock.time or clock.topic != UNNAMED or not dated:
        return False
    stated = unit_in_name(clues[clock.time].header)
    times = durations(clock, clues)
    for other, unit in product(dated, [stated] if stated else MONTHS_PER):
        months = durations(other, clues) * MONTHS_PER["days"]
        gaps = np.abs(times * MONTHS_PER[unit] - months)
        differing = gaps > 0.1 * months + max(1.5, MONTHS_PER[unit])
        if differing.sum() <= 0.3 * np.count_nonzero(~np.isnan(gaps)):
            return False
    return True
