"""One endpoint from two: recurrence with death before it competing, or recurrence-free survival."""

from dataclasses import replace
from typing import Any

import numpy as np

from hlpl_core.arrays import Bools
from hlpl_core.clinical.units import MONTHS_PER
from hlpl_core.cohort.notice import Notice, Severity, rows_notice, without_rows
from hlpl_core.cohort.outcomes.clues import OVERALL, RELAPSES, clues_of, unit_in_name
from hlpl_core.cohort.outcomes.endpoints import NoTimeFound, complete_endpoint, find_endpoints
from hlpl_core.cohort.outcomes.follow_up import FollowUp, read_follow_up
from hlpl_core.cohort.outcomes.names import endpoint_topic, relapse_name
from hlpl_core.cohort.settings import OUTCOME_SETTINGS, CohortSettings, OutcomeSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.outcome import Outcome

_TOPIC = "Death and recurrence"
_COLUMNS = ("time", "event", "start", "end", "last_contact", "unit_column")
_LONG_UNSEEN = 6  # months between the last look for a recurrence and death
_SAME_DAY = MONTHS_PER["days"] / 2
_HOW = "Use --death-time and --death-event, or [cohort.death_outcome] in a settings file."


def outcome_columns(settings: CohortSettings) -> list[str]:
    """Every column that the outcome is read from."""
    parts = (settings, settings.death_outcome) if settings.death else (settings,)
    return list(dict.fromkeys(name for part in parts for role in _COLUMNS if (name := getattr(part, role))))


def built_endpoints(table: Table) -> list[Fix]:
    """Those on offer, where the file plainly has recurrence and death in separate columns."""
    found = find_endpoints(table)
    if not any(endpoint.topic == OVERALL for endpoint in found):
        return []
    relapses = {endpoint.topic: endpoint for endpoint in reversed(found) if endpoint.topic in RELAPSES}
    return [
        Fix(fix.label, endpoint.change | fix.change) for topic, endpoint in relapses.items() for fix in _ways(topic)
    ]


def _ways(topic: str) -> tuple[Fix, Fix]:
    return (
        Fix(f"{topic.capitalize()}, with death competing", {"death": "competes"}),
        Fix(f"{topic.capitalize()}-free survival", {"death": "counts"}),
    )


def offer(table: Table, settings: CohortSettings) -> list[Notice]:
    built = [] if settings.death or not settings.timed else built_endpoints(table)
    if not built:
        return []
    topic = endpoint_topic(settings)
    if topic not in RELAPSES:
        message = "Death has columns of its own, beside another endpoint. The two can be studied together."
        return [Notice("note", "Other endpoints", message, fixes=tuple(built))]
    if settings.competing_value or _says_free_survival(table, settings):
        return []
    message = (
        f"Patients who died before any {topic} are read as if they could still have one, which overstates its risk. "
        "The file has death in other columns, so it can compete, or count as an event."
    )
    return [Notice("ask", _TOPIC, message, settings.event, _ways(topic))]


def _says_free_survival(table: Table, settings: CohortSettings) -> bool:
    return bool(settings.event and clues_of(table)[settings.event].said & {"recurrence_free", "progression_free"})


def complete_outcome(table: Table, settings: CohortSettings) -> CohortSettings:
    """`settings` with the columns of the endpoint named, and those of death if it is part of that."""
    if not settings.death:
        return complete_endpoint(table, settings)
    if not settings.timed:
        raise InputError("To tell whether death came first, both it and the event need a time. Name their columns.")
    clock = settings.time or settings.end
    if not (clock or settings.event):
        relapse = next((endpoint for endpoint in find_endpoints(table) if endpoint.topic in RELAPSES), None)
        if relapse is None:
            raise InputError(
                "No columns plainly hold a recurrence. Name its time and status.", "Use --time and --event."
            )
        settings = settings.changed(**relapse.clock.change, event=relapse.event)
    elif settings.event or clues_of(table)[clock or ""].filled.mean() > 0.97 or not (settings.time or settings.start):
        settings = complete_endpoint(table, settings)
    # Otherwise the time is filled in only for those who had the event, and so is its status too.
    named = _of_death(table, settings)
    try:
        death = _complete_death(table, settings, named)
    except Question as question:
        if isinstance(question, NoTimeFound):  # one time may serve two statuses
            same_clock = {role: getattr(settings, role) for role in ("time", "start", "end", "last_contact")}
            question.answers = (Fix("The same time as the event", same_clock), *question.answers)
        raise _about_death(question, named) from None
    return settings.changed(death_outcome=_outcome_part(death))


def _complete_death(table: Table, settings: CohortSettings, named: CohortSettings) -> CohortSettings:
    """`named` is what the user has said of death, and `settings` what is known of the event."""
    of_event = {settings.time, settings.end, settings.event} - {None}
    others = replace(table, frame=table.frame[[name for name in table.frame if name not in of_event]])
    clock = named.time or named.end
    if named.event in of_event:
        raise InputError(f"'{named.event}' cannot hold both the event and death. Choose other columns.", _HOW)
    if clock in of_event:
        return named.changed(event=complete_endpoint(others, named.changed(timed=False)).event)
    death = complete_endpoint(others, named)
    if endpoint_topic(death) in RELAPSES and not (clock or named.event):
        raise InputError("No columns plainly hold death, apart from those of the event. Name them.", _HOW)
    return death


def _outcome_part(settings: CohortSettings) -> dict[str, Any]:
    return settings.model_dump(include=set(OutcomeSettings.model_fields))


def _of_death(table: Table, settings: CohortSettings) -> CohortSettings:
    """The settings as they would be if death were the endpoint."""
    chosen = settings.death_outcome.model_dump()
    chosen |= {role: table.require(chosen[role], "of death") for role in _COLUMNS if chosen[role]}
    if chosen["time"] and clues_of(table)[chosen["time"]].holds_dates:
        chosen["end"] = chosen["time"]
        chosen["time"] = None
    if chosen["end"]:
        shared = ("start", "day_first", "closed_on", "last_contact")
        chosen |= {key: getattr(settings, key) for key in shared if chosen[key] is None}
    return settings.changed(**chosen, death=None)


def _about_death(question: Question, death: CohortSettings) -> Question:
    how = question.how.replace("--event-value", "--death-value").replace("--time-unit", "--death-unit")
    if "--accept" not in how and how == question.how:
        how = _HOW
    answers = _for_death(question.answers, death)
    return Question(f"About death: {question.message}", how, answers, question.columns, question.rows)


def _for_death(fixes: tuple[Fix, ...], death: CohortSettings) -> tuple[Fix, ...]:
    """The same changes, made to how death is read."""
    moved = []
    for fix in fixes:
        of_death = {key: value for key, value in fix.change.items() if key in OutcomeSettings.model_fields}
        rest = {key: value for key, value in fix.change.items() if key not in OUTCOME_SETTINGS}
        if of_death.get("timed", True):
            moved.append(Fix(fix.label, rest | {"death_outcome": _outcome_part(death) | of_death}))
    return tuple(moved)


def read_outcome(table: Table, settings: CohortSettings) -> FollowUp:
    """`settings` are as `complete_outcome` gives them."""
    if not settings.death:
        return read_follow_up(table, settings)
    of_death = _of_death(table, settings)
    if of_death.time and not (of_death.time_unit or unit_in_name(of_death.time)) and settings.time_unit:
        of_death = of_death.changed(time_unit=settings.time_unit)
    try:
        death = read_follow_up(table, of_death)
    except Question as question:
        raise _about_death(question, of_death) from None
    relapse = read_follow_up(table, settings, np.where(death.usable, death.outcome.months, np.nan))
    return _combined(table, relapse, death)


def _combined(table: Table, relapse: FollowUp, death: FollowUp) -> FollowUp:
    """Whichever came first. A recurrence that was found on the day of death is a recurrence."""
    settings = relapse.settings.changed(death_outcome=_outcome_part(death.settings))
    first = relapse.outcome
    topic = relapse_name(settings)
    competed = np.zeros(len(first), bool) if first.competing is None else first.competing
    end = np.where(death.usable, death.outcome.months, np.nan)
    died = death.outcome.event & ~np.isnan(end)
    died_first = died & ~first.event & ~competed
    on_the_day = died & first.event & (np.abs(first.months - end) < _SAME_DAY)
    if settings.death == "competes" and on_the_day.sum() >= 3 and not died_first.any():
        raise Question(
            f"Nobody is recorded as dying without {topic}, and {on_the_day.sum():,} events fall on the day of death. "
            f"So '{settings.event or settings.time or settings.end}' seems to count death already. Choose a column "
            f"that marks {topic} alone, or study {topic}-free survival.",
            "Name it with --event, or give --death counts.",
            _ways(topic)[1:],
            outcome_columns(settings),
            table.frame.index[on_the_day],
        )
    months = np.where(died_first, end, first.months)
    months = np.where(died & (end < months), end, months)
    if settings.death == "counts":
        outcome = Outcome(months, first.event | died_first, first.competing)
    else:
        competing = competed | died_first
        outcome = Outcome(months, first.event, competing if competing.any() else None)

    clock = table.frame[settings.time or settings.end]
    # Either time may have been rounded to its unit.
    slack = max(MONTHS_PER[part.time_unit or "days"] for part in (settings, death.settings))
    findings: tuple[tuple[Severity, Bools, str], ...] = (
        ("ask", died & (first.months > end + slack), "a time after the patient's death, so that is used instead"),
        ("ask", ~died & (first.months > end + slack), "a time after the patient was last known to be alive"),
        ("ask", np.isnan(end) & ~first.event & ~competed, "no usable record of death, so it is read as censored"),
        (
            "note",
            died_first & (end > first.months + _LONG_UNSEEN),
            f"a last look over {_LONG_UNSEEN} months before death. No {topic} is assumed in between",
        ),
    )
    notices = list(relapse.notices)
    for notice in death.notices:
        if notice.column != clock.name:
            notices.append(replace(notice, fixes=_for_death(notice.fixes, death.settings)))
    for severity, chosen, what in findings:
        if (rows := chosen & relapse.usable).any():
            notices.append(rows_notice(severity, _TOPIC, clock[rows], what, (without_rows(clock.index[rows]),)))
    return FollowUp(outcome, relapse.faults, settings, tuple(notices))
