"""Proposing which columns hold an outcome, from their headers and values together.

A proposal is *sure* when nothing else could be meant. Any other is only ever offered as an answer to a question.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from hlpl_core.cohort.clues import OVERALL, STATUS_WORDS, TIME_WORDS, UNNAMED, Clues, clues_of, unit_in_name
from hlpl_core.cohort.dates import could_be_dates, read_days
from hlpl_core.cohort.ranks import association
from hlpl_core.cohort.settings import OUTCOME_SETTINGS, CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Mend, Question
from hlpl_core.wording import listing, quoted

_MOST_ANSWERS = 6
_EVENT_WORDS = frozenset({"death", "recurrence", "progression"})


class NoTimeFound(Question):
    """Nothing in the file looks like a follow-up time."""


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


@dataclass(frozen=True)
class _Status:
    name: str
    topic: str
    sure: bool
    rank: int = 0


@dataclass(frozen=True)
class Endpoint:
    topic: str
    event: str | None
    clock: Clock

    @property
    def columns(self) -> list[str]:
        return [*self.clock.columns, *filter(None, [self.event])]

    @property
    def label(self) -> str:
        return f"{self.topic.capitalize()}: {listing(self.columns)}"

    @property
    def change(self) -> dict[str, Any]:
        return OUTCOME_SETTINGS | self.clock.change | {"event": self.event}


def find_endpoints(table: Table) -> list[Endpoint]:
    """Those that are sure. Overall survival comes first."""
    clues = clues_of(table)
    return _paired(_statuses(clues), _clocks(clues))


def complete_endpoint(table: Table, settings: CohortSettings) -> CohortSettings:
    """`settings` with the outcome's columns named, where the user's choices and the file leave one answer."""
    has_clock = settings.time or (settings.start and settings.end) or not settings.timed
    if has_clock and (settings.event or (settings.timed and (settings.last_contact or settings.closed_on))):
        return settings
    clues = clues_of(table)
    statuses, clocks = _statuses(clues), _clocks(clues)
    if settings.event:
        proposed = next((status for status in statuses if status.name == settings.event), None)
        statuses = [_Status(settings.event, (proposed or clues[settings.event]).topic, True)]
    if not settings.timed:
        sure = _preferred([status for status in statuses if status.sure])
        if len(sure) != 1:
            raise _status_question(clues, statuses, None)
        return settings.changed(event=sure[0].name)
    clocks = _as_chosen([clock for clock in clocks if settings.event not in clock.columns], clues, settings)
    found = _distinct(_preferred(_paired(statuses, clocks)), clues)
    if len(found) == 1:
        return settings.changed(**found[0].clock.change, event=found[0].event)
    if found:
        raise Question(
            "The file has several endpoints. Which is this study about? "
            f"It offers {listing((f'[{endpoint.label}]' for endpoint in found), last='or')}.",
            "Name its columns with --time, or --start and --end, and with --event.",
            [Mend(endpoint.label, endpoint.change) for endpoint in found[:_MOST_ANSWERS]],
            [name for endpoint in found for name in endpoint.columns],
        )
    sure_clocks = _preferred([clock for clock in clocks if clock.sure])
    sure_statuses = _preferred([status for status in statuses if status.sure])
    if sure_clocks and not settings.event and (has_clock or not sure_statuses):
        raise _status_question(clues, statuses, sure_clocks[0])
    raise _time_question(clues, clocks, sure_statuses[0].name if sure_statuses else None, settings)


def _statuses(clues: dict[str, Clues]) -> list[_Status]:
    """The likeliest first."""
    found = []
    for name, own in clues.items():
        timeless = not own.said & {*TIME_WORDS, "date"}
        if own.worded_topic:
            topic = own.worded_topic if own.topic == UNNAMED else own.topic
            # Under 'donor type' or 'father', the same words are about someone else.
            about_another = own.said & {"qualifier", "nominal", "past", "birth"} or not timeless
            found.append(_Status(name, topic, not about_another, 0 if own.plain else 3))
        elif _could_be_coded_status(own):
            rank = 4 if own.topic == UNNAMED and not own.plain else 2 if own.said & {"alive", "censored"} else 1
            found.append(_Status(name, own.topic, own.plain and timeless, rank))
    return sorted(found, key=lambda status: (not status.sure, status.rank))


def _could_be_coded_status(own: Clues) -> bool:
    named = own.said & STATUS_WORDS and not own.is_known_variable
    return bool(named and own.distinct <= 12 and not own.holds_dates and 0 < len(own.levels.keys) <= 6)


def _clocks(clues: dict[str, Clues]) -> list[Clock]:
    """The likeliest first."""
    named = [own for own in clues.values() if own.said & {*TIME_WORDS, *STATUS_WORDS, "follow_up"}]
    times = [own for own in named if _could_be_time(own)]
    found = []
    for own in times:
        about_outcome = own.topic != UNNAMED or "follow_up" in own.said
        sure = own.plain and not own.is_calendar and (about_outcome or own.shaped_like_time)
        rank = 0 if own.topic != UNNAMED else 1 if about_outcome else 2
        found.append(_with_last_contact(Clock(own.topic, sure, own.name, rank=rank), own, times))
    stand_ins = {clock.last_contact for clock in found if clock.sure and clock.topic == OVERALL}
    found = [clock for clock in found if clock.time not in stand_ins] + _date_clocks(clues)
    return sorted(found, key=lambda clock: (not clock.sure, clock.topic == UNNAMED, clock.rank))


def _could_be_time(own: Clues) -> bool:
    if own.is_known_variable or own.holds_dates or not len(own.present):
        return False
    in_a_unit = own.said & TIME_WORDS and not own.said & {"status", "event", "censored"}
    return bool(own.distinct > 6 or (in_a_unit and (own.distinct > 2 or own.present.max() > 2)))


def _with_last_contact(clock: Clock, own: Clues, others: list[Clues]) -> Clock:
    """A time to the event is blank for those who had none, whose time is then in another column."""
    if own.filled.mean() >= 0.97 or ("follow_up" in own.said and not own.said & _EVENT_WORDS):
        return clock
    contacts = [other for other in others if other is not own and "follow_up" in other.said and other.plain]
    covered = {other.name: (other.filled | own.filled).mean() for other in contacts if not other.said & _EVENT_WORDS}
    best = max(covered, key=covered.__getitem__, default=None)
    if best is None or covered[best] <= own.filled.mean():
        return replace(clock, marks_event=bool(clock.end and own.said & _EVENT_WORDS))
    return replace(clock, last_contact=best, marks_event=bool(own.said & _EVENT_WORDS))


def _date_clocks(clues: dict[str, Clues]) -> list[Clock]:
    dated = [own for own in clues.values() if own.holds_dates and "birth" not in own.said]
    if not dated:  # two or more columns of a spreadsheet's day counts, whatever they are called
        dated = [own for own in clues.values() if own.distinct > 20 and could_be_dates(own.present, recent=True)]
    ends = [own for own in dated if own.said & {*STATUS_WORDS, "follow_up"}]
    starts = [own for own in dated if own not in ends and own.filled.mean() > 0.8]
    if not ends and len(dated) > 1:  # the headers say nothing, so the dates' own order is all there is
        by_time = sorted(dated, key=lambda own: np.nanmedian(read_days(own.cells, True)))
        full = [own for own in by_time if own.filled.mean() > 0.9]
        return [
            Clock(UNNAMED, False, None, start.name, end.name, last, marks_event=bool(last), rank=4)
            for start, end in product(full[:2], by_time[::-1][:2])
            if by_time.index(start) < by_time.index(end) or (end not in full and start is not full[-1])
            for last in [None if end in full or full[-1] is start else full[-1].name]
        ]
    found = []
    for start, end in product(starts, ends):
        sure = "start" in start.said and end.plain and end.topic in (OVERALL, UNNAMED)
        clock = Clock(end.topic, sure, None, start.name, end.name, rank=3 if end.topic == OVERALL else 4)
        found.append(_with_last_contact(clock, end, ends))
    stand_ins = {clock.last_contact for clock in found if clock.topic == OVERALL}
    return [clock for clock in found if clock.end not in stand_ins]


def _as_chosen(clocks: list[Clock], clues: dict[str, Clues], settings: CohortSettings) -> list[Clock]:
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
    if settings.start and not fitting:
        fitting = list(dict.fromkeys(replace(c, start=settings.start) for c in clocks if c.end != settings.start))
    return fitting


def _paired(statuses: list[_Status], clocks: list[Clock]) -> list[Endpoint]:
    statuses, clocks = [status for status in statuses if status.sure], [clock for clock in clocks if clock.sure]
    found = []
    for status in statuses:
        general = status.topic in (OVERALL, UNNAMED)
        fitting = [c for c in clocks if c.topic == status.topic or (general and c.topic in (OVERALL, UNNAMED))]
        if not fitting and len(statuses) == 1:
            fitting = [clock for clock in clocks if UNNAMED in (clock.topic, status.topic)]
        best = min((clock.rank for clock in fitting), default=0)
        found += [
            (status.rank, Endpoint(clock.topic if status.topic == UNNAMED else status.topic, status.name, clock))
            for clock in fitting
            if clock.rank == best
        ]
    # Of several statuses for one time, those that say the most are believed.
    leading = {e.clock: min(rank for rank, other in found if other.clock == e.clock) for _, e in found}
    endpoints = [endpoint for rank, endpoint in found if rank == leading[endpoint.clock]]
    topics = {endpoint.topic for endpoint in endpoints}
    endpoints += [Endpoint(c.topic, None, c) for c in clocks if c.marks_event and c.topic not in topics]
    return sorted(endpoints, key=lambda endpoint: (endpoint.topic != OVERALL, endpoint.topic != UNNAMED))


def _preferred(offers: list[Any]) -> list[Any]:
    """Overall survival, or else an outcome with no name, is what a file is about unless the user says otherwise."""
    return [own for own in offers if own.topic == OVERALL] or [own for own in offers if own.topic == UNNAMED] or offers


def _distinct(endpoints: list[Endpoint], clues: dict[str, Clues]) -> list[Endpoint]:
    """Less those that repeat another: the same time in a second unit, or the same status in other words."""

    def same(first: Endpoint, second: Endpoint) -> bool:
        if first.topic != second.topic:
            return False
        if first.event != second.event:
            codes = [clues[event].levels.codes if event else np.arange(2) for event in (first.event, second.event)]
            if len(codes[0]) != len(codes[1]) or (codes[0] != codes[1]).any():
                return False
        if first.clock == second.clock or not (first.clock.time and second.clock.time):
            return first.clock == second.clock
        one, other = (clues[own.clock.time or ""].numbers for own in (first, second))
        known = ~np.isnan(one + other)
        scale = one[known].sum() / max(other[known].sum(), 1e-9)
        return bool(known.any() and np.abs(one - scale * other)[known].max() <= 0.06 * one[known].max())

    def precision(endpoint: Endpoint) -> tuple[bool, int]:
        time = endpoint.clock.time
        return (not unit_in_name(time), -clues[time].distinct) if time else (False, 0)

    kept: list[Endpoint] = []
    for endpoint in sorted(endpoints, key=precision):
        if not any(same(earlier, endpoint) for earlier in kept):
            kept.append(endpoint)
    return sorted(kept, key=endpoints.index)


def _status_question(clues: dict[str, Clues], statuses: list[_Status], clock: Clock | None) -> Question:
    times = clues[clock.time].numbers if clock and clock.time else None

    def likeness(own: Clues) -> float:
        return 0 if times is None else -abs(association(times, 1.0 * own.levels.codes)[1])

    few_valued = [own for own in clues.values() if 2 <= own.distinct <= 4 and not own.is_known_variable]
    names = [status.name for status in statuses] + [own.name for own in sorted(few_valued, key=likeness)]
    offered = list(dict.fromkeys(names))[:_MOST_ANSWERS]
    return Question(
        "Which column says who had the event, such as death?"
        + (f" It may be {quoted(offered, last='or')}." if offered else ""),
        "Name it with --event.",
        [Mend(f"'{name}'", {"event": name}) for name in offered],
        [*offered, *(clock.columns if clock else ())],
    )


def _time_question(
    clues: dict[str, Clues], clocks: list[Clock], event: str | None, settings: CohortSettings
) -> Question:
    def shorter_with_event(own: Clues) -> float:
        """A z statistic. Until the event's code is known, shorter with either status will do."""
        if event is None:
            return np.inf
        levels = clues[event].levels
        if levels.among(settings.event_value).any():
            return -association(own.numbers, 1.0 * levels.among(settings.event_value))[1]
        return abs(association(own.numbers, 1.0 * (levels.codes == 0))[1])

    clocks = [c for c in clocks if c.topic != UNNAMED or c.start or clues[c.time or ""].filled.mean() > 0.9]
    named = {name for clock in clocks for name in clock.columns}
    strengths = {
        own.name: shorter_with_event(own)
        for own in clues.values()
        if own.name not in named and not own.is_known_variable and not own.holds_dates and own.distinct > 4
        if own.shaped_like_time and len(own.present) > 0.9 * len(own.cells)
    }
    # With no word to go by: a follow-up is short for some, and shorter for those with the event.
    unnamed = sorted((name for name in strengths if _falls_to_nothing(clues[name])), key=lambda name: -strengths[name])
    others = sorted(strengths.keys() - set(unnamed), key=lambda name: (-strengths[name], name))
    offered = [*clocks, *(Clock(UNNAMED, False, name) for name in unnamed + others)][: _MOST_ANSWERS - 1]
    likely = bool(clocks or any(strengths[name] > 2 for name in unnamed))
    doubts = [
        f" '{c.time}' looks like part of a calendar date." for c in clocks if c.time and clues[c.time].is_calendar
    ]
    return (Question if likely else NoTimeFound)(
        "Where is each patient's follow-up time?"
        + (f" It may be {listing((clock.label for clock in offered), last='or')}." if offered and likely else "")
        + "".join(doubts)
        + " No column's name or values suggest one." * (not likely),
        "Name it with --time, or with --start and --end for dates. If the outcome is only yes or no, give --no-time.",
        [*(Mend(clock.label, clock.change) for clock in offered), Mend("There is no follow-up time", {"timed": False})],
        [*(name for clock in offered for name in clock.columns), event],
    )


def _falls_to_nothing(own: Clues) -> bool:
    low, middle, high = np.quantile(own.present, [0.05, 0.5, 0.99])
    return bool(low < 0.35 * middle and high < 12 * middle) or (not (own.present % 1).any() and high <= 15)
