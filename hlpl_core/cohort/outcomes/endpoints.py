"""Proposing which columns hold an outcome, from their headers and values together.

A proposal is *sure* when nothing else could be meant. Any other is only ever offered as an answer to a question.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hlpl_core.clinical.vocabulary import status_meanings
from hlpl_core.cohort.cells import ends_in_plus
from hlpl_core.cohort.columns.ranks import association
from hlpl_core.cohort.outcomes.clocks import Clock, as_chosen, durations, find_clocks, is_belied_by_dates
from hlpl_core.cohort.outcomes.clues import OVERALL, STATUS_WORDS, TIME_WORDS, UNNAMED, Clues, clues_of, unit_in_name
from hlpl_core.cohort.outcomes.status import dates_an_event
from hlpl_core.cohort.settings import OUTCOME_SETTINGS, CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, Question
from hlpl_core.wording import listing, quoted

_MOST_ANSWERS = 6
_BORNE_OUT = 2.0  # a z statistic


class NoTimeFound(Question):
    """Nothing in the file looks like a follow-up time."""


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
    return _paired(_statuses(clues), find_clocks(clues))


def complete_endpoint(table: Table, settings: CohortSettings) -> CohortSettings:
    """`settings` with the outcome's columns named, where the user's choices and the file leave one answer."""
    has_clock = settings.time or (settings.start and settings.end) or not settings.timed
    if has_clock and (settings.event or (settings.plus_censored and settings.time and settings.timed)):
        return settings
    clues = clues_of(table)
    statuses = _statuses(clues)
    if settings.event:
        proposed = next((status for status in statuses if status.name == settings.event), None)
        statuses = [_Status(settings.event, (proposed or clues[settings.event]).topic, True)]
    if not settings.timed:
        sure = _preferred([status for status in statuses if status.sure])
        if len(sure) != 1:
            raise _status_question(clues, statuses, None)
        return settings.changed(event=sure[0].name)
    clocks = [clock for clock in find_clocks(clues) if settings.event not in clock.columns]
    clocks = as_chosen(clocks, clues, settings)
    found = _distinct(_preferred(_paired(statuses, clocks)), clues)
    if len(found) == 1:
        endpoint = found[0]
        if is_belied_by_dates(endpoint.clock, clocks, clues):
            doubt = f"'{endpoint.clock.time}' does not fit the dates."
            raise _time_question(clues, clocks, endpoint.event, settings, doubt)
        if settings.event or _belong_together(endpoint, clues):
            return settings.changed(**endpoint.clock.change, event=endpoint.event)
    if has_clock and (settings.last_contact or settings.closed_on) and len(found) <= 1:
        return settings  # with no status, whoever has a time in the first column had the event
    if len(found) == 1:
        raise _status_question(clues, statuses, found[0].clock)
    if found:
        raise Question(
            "The file has several endpoints. Which is this study about? "
            f"It offers {listing((f'[{endpoint.label}]' for endpoint in found), last='or')}.",
            "Name its columns with --time, or --start and --end, and with --event.",
            [Fix(endpoint.label, endpoint.change) for endpoint in found[:_MOST_ANSWERS]],
            [name for endpoint in found for name in endpoint.columns],
        )
    sure_clocks = _preferred([clock for clock in clocks if clock.sure])
    sure_statuses = _preferred([status for status in statuses if status.sure])
    if settings.plus_censored and not settings.event and len(sure_clocks) == 1 and sure_clocks[0].time:
        return settings.changed(**sure_clocks[0].change)
    if sure_clocks and not settings.event and (has_clock or not sure_statuses):
        raise _status_question(clues, statuses, sure_clocks[0])
    raise _time_question(clues, clocks, sure_statuses[0].name if sure_statuses else None, settings)


def _belong_together(endpoint: Endpoint, clues: dict[str, Clues]) -> bool:
    """Where the headers do not tie a status to a time, the time must differ by status.

    'Alive' and 'dead' may be a relative's, and a follow-up may run on past a recurrence.
    """
    if endpoint.event is None:
        return True
    status = clues[endpoint.event]
    clock = clues[endpoint.clock.time or endpoint.clock.end or ""]
    is_unnamed = not status.said & {*STATUS_WORDS, "follow_up"}
    may_run_on = endpoint.topic not in (OVERALL, UNNAMED) and clock.topic == UNNAMED and "follow_up" in clock.said
    if not (is_unnamed or may_run_on):
        return True
    said = [status_meanings(label) & {"dead", "recurred", "event"} for label in status.levels.labels]
    events = [label for label, senses in zip(status.levels.labels, said, strict=True) if senses]
    had_event = status.levels.among(events or ["1", "yes"])
    return association(durations(endpoint.clock, clues), had_event)[1] < -_BORNE_OUT


def _statuses(clues: dict[str, Clues]) -> list[_Status]:
    """The likeliest first."""
    found = []
    for name, column in clues.items():
        timeless = not column.said & {*TIME_WORDS, "date"}
        if column.worded_topic:
            topic = column.worded_topic if column.topic == UNNAMED else column.topic
            # Under 'donor type' or 'father', the same words are about someone else.
            about_another = column.said & {"qualifier", "nominal", "past", "birth"} or not timeless
            found.append(_Status(name, topic, not about_another, 0 if column.plain else 3))
        elif _could_be_coded_status(column):
            rank = 2 if column.said & {"alive", "censored"} else 1
            if column.topic == UNNAMED and not column.plain:
                rank = 4
            found.append(_Status(name, column.topic, column.plain and timeless, rank))
    return sorted(found, key=lambda status: (not status.sure, status.rank))


def _could_be_coded_status(column: Clues) -> bool:
    named = column.said & STATUS_WORDS and not column.is_known_variable
    return bool(named and column.distinct <= 12 and not column.holds_dates and 0 < len(column.levels.keys) <= 6)


def _paired(statuses: list[_Status], clocks: list[Clock]) -> list[Endpoint]:
    statuses = [status for status in statuses if status.sure]
    clocks = [clock for clock in clocks if clock.sure]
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
    return (
        [offer for offer in offers if offer.topic == OVERALL]
        or [offer for offer in offers if offer.topic == UNNAMED]
        or offers
    )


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
        times = clues[first.clock.time].numbers
        other = clues[second.clock.time].numbers
        known = ~np.isnan(times + other)
        scale = times[known].sum() / max(other[known].sum(), 1e-9)
        return bool(known.any() and np.abs(times - scale * other)[known].max() <= 0.06 * times[known].max())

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

    def likeness(column: Clues) -> float:
        return 0 if times is None else -abs(association(times, column.levels.codes)[1])

    few_valued = [column for column in clues.values() if 2 <= column.distinct <= 4 and not column.is_known_variable]
    names = [status.name for status in statuses]
    marks = []
    if clock and clock.time:
        names += [name for name, column in clues.items() if dates_an_event(column)]
        if ends_in_plus(clues[clock.time].cells).any():
            marks.append(Fix(f"A '+' in '{clock.time}' means no event", clock.change | {"plus_censored": True}))
    names += [column.name for column in sorted(few_valued, key=likeness)]
    offered = list(dict.fromkeys(names))[:_MOST_ANSWERS]
    return Question(
        "Which column says who had the event, such as death?"
        + (f" It may be {quoted(offered, last='or')}." if offered else ""),
        "Name it with --event." + (" If a time such as 12+ means no event, give --plus-censored." if marks else ""),
        marks + [Fix(f"'{name}'", {"event": name}) for name in offered],
        [*offered, *(clock.columns if clock else ())],
    )


def _time_question(
    clues: dict[str, Clues], clocks: list[Clock], event: str | None, settings: CohortSettings, doubt: str = ""
) -> Question:
    def shorter_with_event(column: Clues) -> float:
        """A z statistic. Until the event's code is known, shorter with either status will do."""
        if event is None:
            return np.inf
        levels = clues[event].levels
        if levels.among(settings.event_value).any():
            return -association(column.numbers, levels.among(settings.event_value))[1]
        return abs(association(column.numbers, levels.codes == 0)[1])

    clocks = [c for c in clocks if c.topic != UNNAMED or c.start or clues[c.time or ""].filled.mean() > 0.9]
    named = {name for clock in clocks for name in clock.columns}
    strengths = {
        column.name: shorter_with_event(column)
        for column in clues.values()
        if column.name not in named and not column.is_known_variable and not column.holds_dates and column.distinct > 4
        if "identifier" not in column.said and column.shaped_like_time and len(column.present) > 0.9 * len(column.cells)
    }
    # With no word to go by: a follow-up is short for some, and shorter for those with the event.
    unnamed = sorted((name for name in strengths if _falls_to_nothing(clues[name])), key=lambda name: -strengths[name])
    others = sorted(strengths.keys() - set(unnamed), key=lambda name: (-strengths[name], name))
    offered = [*clocks, *(Clock(UNNAMED, False, name) for name in unnamed + others)][: _MOST_ANSWERS - 1]
    likely = bool(clocks or any(strengths[name] > 2 for name in unnamed))
    sentences = ["Where is each patient's follow-up time?"]
    if likely:
        sentences.append(f"It may be {listing((clock.label for clock in offered), last='or')}.")
    else:
        sentences.append("No column's name or values suggest one.")
    calendar = [clock.time for clock in clocks if clock.time and clues[clock.time].is_calendar]
    sentences += [f"'{name}' looks like part of a calendar date." for name in calendar]
    return (Question if likely else NoTimeFound)(
        " ".join([*sentences, doubt]).strip(),
        "Name it with --time, or with --start and --end for dates. If the outcome is only yes or no, give --no-time.",
        [*(Fix(clock.label, clock.change) for clock in offered), Fix("There is no follow-up time", {"timed": False})],
        [*(name for clock in offered for name in clock.columns), event],
    )


def _falls_to_nothing(column: Clues) -> bool:
    low, middle, high = np.quantile(column.present, [0.05, 0.5, 0.99])
    return bool(low < 0.35 * middle and high < 12 * middle) or (not (column.present % 1).any() and high <= 15)
