"""Each patient's follow-up time and status, checked against each other and against the rest of the file."""

from dataclasses import dataclass, replace

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.units import MONTHS_PER
from hlpl_core.clinical.vocabulary import meanings
from hlpl_core.cohort.cells import ends_in_plus, read_numbers
from hlpl_core.cohort.notice import Notice, column_fix, rows_notice, without_rows
from hlpl_core.cohort.outcomes.clues import OVERALL, UNNAMED, clues_of, topic_of, unit_in_name
from hlpl_core.cohort.outcomes.dates import read_dates
from hlpl_core.cohort.outcomes.status import BLANK, Status, read_status
from hlpl_core.cohort.outcomes.times import (
    LONGEST_MONTHS,
    Times,
    checked_unit,
    closing_question,
    read_durations,
    read_spans,
)
from hlpl_core.cohort.outcomes.whole_years import placed_in_years
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.outcome import Outcome
from hlpl_core.wording import count, listing

_FEW_CONFLICTS = 0.2  # of the patients with a time of the event; more than this is no slip of the pen
_FEW_FAULTS = 0.05  # of the rows; more than this cannot be left out unasked
_FEW_BLANKS = 0.1


@dataclass(frozen=True)
class FollowUp:
    outcome: Outcome  # of every row; see `faults` for those that cannot be used
    faults: dict[str, Bools]  # by reason
    settings: CohortSettings
    notices: tuple[Notice, ...]

    @property
    def usable(self) -> Bools:
        return ~np.any(list(self.faults.values()), axis=0)


def read_follow_up(table: Table, settings: CohortSettings, last_seen: Floats | None = None) -> FollowUp:
    """`last_seen` (months) stands in for those without the event who have no time of their own."""
    clock = settings.time or settings.end
    if settings.event and settings.event in (clock, settings.last_contact):
        raise InputError(f"'{settings.event}' cannot be both the time and the status. Choose two different columns.")
    if settings.time and (settings.start or settings.end):
        raise InputError("Give either a follow-up time or start and end dates, not both.")
    if not (clock and settings.timed):
        assert settings.event
        status = read_status(table, settings.event, settings, None, None)
        return _assembled(np.ones(len(table.frame)), status, {})
    names = [name for name in (clock, settings.last_contact) if name]
    times = (read_spans if settings.end else read_durations)(table, names, settings)
    witness, dated = _witness(table, times)
    if settings.event:
        status = read_status(table, settings.event, times.settings, times.either, dated)
    else:
        had_event = ~np.isnan(times.first)
        if settings.plus_censored:
            had_event &= ~ends_in_plus(table.frame[clock])
        status = Status(had_event, np.zeros(len(table.frame), bool), ~times.unreadable, times.settings)
    follow_up = times.either
    if witness and dated is not None and settings.event:
        status = _reconciled(table, status, witness, dated)
        if witness == clock:  # for someone who did not have the event, its time is a slip
            follow_up = np.where(status.event | np.isnan(times.last_contact), follow_up, times.last_contact)
    unusable = (times.unreadable & (np.isnan(follow_up) | ~status.known)) | (follow_up < 0)
    stand_in = np.where(status.event | unusable, np.nan, np.nan if last_seen is None else last_seen)
    _check_absent_times(table, np.isnan(follow_up) & np.isnan(stand_in), status)
    _check_unusable_times(table, unusable, status.settings)
    _check_absent_statuses(table, (follow_up >= 0) & ~unusable, status)
    if settings.end:
        months = follow_up * MONTHS_PER["days"]
    else:
        unit = checked_unit(table, times, clock)
        months = follow_up * MONTHS_PER[unit]
        status = replace(status, settings=status.settings.changed(time_unit=unit))
    months = np.where(np.isnan(months), stand_in, months)
    _check_zero_times(table, months, status)
    notices = (*times.notices, *status.notices, *_other_clocks(table, months, settings))
    months, placing = placed_in_years(months, status)
    faults = {
        "no follow-up time": np.isnan(months),
        "a negative follow-up time": months < 0,
        **times.impossible,
        "an impossibly long follow-up time": months > 2 * LONGEST_MONTHS,
    }
    _check_long_times(table, np.where(np.any([*faults.values()], axis=0), np.nan, months), status.settings)
    return _assembled(months, replace(status, notices=(*notices, *placing)), faults)


def _assembled(months: Floats, status: Status, faults: dict[str, Bools]) -> FollowUp:
    outcome = Outcome(months, status.event, status.competing if status.competing.any() else None)
    return FollowUp(outcome, faults | {"no status": ~status.known}, status.settings, status.notices)


def _witness(table: Table, times: Times) -> tuple[str | None, Bools | None]:
    """A column that holds the date or time of the event for those who had it, and who has one there."""
    settings = times.settings
    clock = settings.time or settings.end or ""
    dated = ~np.isnan(times.first)
    if (settings.last_contact or settings.closed_on) and meanings(clock) & {"death", "recurrence", "progression"}:
        return (None, None) if dated.mean() > 0.97 or "follow_up" in meanings(clock) else (clock, dated)
    if {topic_of(clock), topic_of(settings.event or "")} <= {OVERALL, UNNAMED}:
        for name, column in clues_of(table).items():
            if (
                name != clock
                and column.said >= {"death"}
                and column.plain
                and column.holds_dates
                and column.filled.mean() < 0.97
            ):
                return name, read_dates(table.frame[name], True).filled
    return None, None


def _reconciled(table: Table, status: Status, witness: str, dated: Bools) -> Status:
    """A date of death outranks a status, which is often left stale; a mere count of days does not, unless asked to."""
    settings = status.settings
    frame = table.frame
    stale = dated & ~status.event & ~status.competing
    undated = status.event & ~dated
    is_clock = witness in (settings.time, settings.end)
    answers = [
        Fix(f"'{witness}' is right", {"event_time_decides": True}),
        Fix(f"'{settings.event}' is right", {"event_time_decides": False}),
    ]
    decides = settings.event_time_decides
    if decides is None and (stale & status.known).sum() > max(3, _FEW_CONFLICTS * dated.sum()):
        raise Question(
            f"{count(stale.sum(), 'patient')} without the event in '{settings.event}' have its time in '{witness}' "
            f"(row {listing(frame.index[stale], 4)}). Which column is right?",
            "Check --event-value, or give --event-time-decides or --status-decides.",
            answers,
            [settings.event, witness, settings.last_contact],
            frame.index[stale],
        )
    decides = (is_clock and bool(settings.end)) if decides is None else decides
    notices = list(status.notices)
    if stale.any():
        counted = "count" if decides else "do not count"
        what = f"a value though '{settings.event}' records no event; such rows {counted} as events"
        fixes = (answers[decides], without_rows(frame.index[stale]))
        notices.append(rows_notice("ask", "Status disagrees", frame[witness][stale], what, fixes))
    if undated.any():
        what = f"the event but nothing in '{witness}'"
        if is_clock:
            what += ", so the last contact is taken as its time"
        cells = frame[settings.event][undated]
        notices.append(rows_notice("ask", "Status disagrees", cells, what, (without_rows(cells.index),)))
    changed = stale & decides
    return replace(status, event=status.event | changed, known=status.known | changed, notices=tuple(notices))


def _check_absent_times(table: Table, untimed: Bools, status: Status) -> None:
    """Leaving out the rows with no time falsifies survival if they are mostly of one status."""
    settings = status.settings
    clock = settings.time or settings.end
    groups = {"with": status.known & status.event, "without": status.known & ~status.event}
    for side, other in (("with", "without"), ("without", "with")):
        timed = groups[side]
        lacking = groups[other]
        if not (timed.any() and lacking.any()):
            continue
        lost = untimed[lacking].mean()
        usual = untimed[timed].mean()
        if lost > 0.5 + usual / 2 + 1e-9:
            if settings.end and side == "with" and not settings.last_contact:
                raise closing_question(table, settings)
            raise InputError(
                f"Only patients {side} the event have a time in '{clock}': {int((timed & ~untimed).sum()):,} of them "
                f"have one, while {count(int((lacking & untimed).sum()), 'patient')} {other} the event have none. "
                "Leaving those out would give false survival. Fill in every patient's time to the event or to the "
                "last contact, or name a second column that holds the time of last contact.",
                "Use --last-contact for that.",
            )
        if lost > usual + 0.15 and (lacking & untimed).sum() >= 5 and "absent-times" not in settings.accept:
            raise Question(
                f"{lost:.0%} of the patients {other} the event have no time in '{clock}', against {usual:.0%} of the "
                "rest. Leaving them out would bias survival. Can their times be filled in?",
                "Fill them in, name a column with --last-contact, or give --accept absent-times.",
                [Fix("No: leave them out", {"accept": "absent-times"})],
                [clock, settings.last_contact, settings.event],
                table.frame.index[lacking & untimed],
            )


def _outcome_columns(settings: CohortSettings) -> list[str | None]:
    return [settings.time, settings.start, settings.end, settings.last_contact, settings.event]


def _check_unusable_times(table: Table, unusable: Bools, settings: CohortSettings) -> None:
    """A few are slips. Many mean that the column is written in a way that was not understood."""
    if unusable.sum() < 5 or unusable.mean() <= _FEW_FAULTS or "absent-times" in settings.accept:
        return
    rows = table.frame.index[unusable]
    advice = "Write every date as 2020-12-31" if settings.end else "Write every time as one number"
    raise Question(
        f"In {len(rows):,} of the {len(unusable):,} rows, the follow-up cannot be read or is negative (row "
        f"{listing(rows, 4)}). {advice}, or choose other columns. Should those rows be left out instead?",
        "If so, give --accept absent-times.",
        [Fix("Yes, leave them out", {"accept": "absent-times"})],
        _outcome_columns(settings),
        rows,
    )


def _check_absent_statuses(table: Table, timed: Bools, status: Status) -> None:
    """People who mark the deaths often leave the living blank."""
    settings = status.settings
    blank = timed & ~status.known
    if blank.sum() < max(5, _FEW_BLANKS * timed.sum()) or "absent-statuses" in settings.accept:
        return
    as_censored = {"event_value": settings.event_value, "censored_value": [*settings.censored_value, BLANK]}
    raise Question(
        f"{blank.sum():,} patients have a follow-up time but no status in '{settings.event}'. "
        "Does a blank mean that there was no event?",
        f'If so, list "{BLANK}" and its like with --censored-value; if not, give --accept absent-statuses.',
        [Fix("Yes, blank means no event", as_censored), Fix("No: leave them out", {"accept": "absent-statuses"})],
        _outcome_columns(settings),
        table.frame.index[blank],
    )


def _check_long_times(table: Table, months: Floats, settings: CohortSettings) -> None:
    """A slip in a year, or a date of birth in the wrong column, gives decades of follow-up."""
    if not settings.end or "long-times" in settings.accept or np.isnan(months).all():
        return
    limit = max(25 * 12, 4 * float(np.nanquantile(months, 0.9)))
    rows = table.frame.index[months > limit]
    if len(rows):
        raise Question(
            f"The dates in row {listing(rows, 4)} give over 25 years of follow-up, far more than the others. "
            "Are they right?",
            "Correct them, or give --accept long-times.",
            [without_rows(rows), Fix("They are right", {"accept": "long-times"})],
            _outcome_columns(settings),
            rows,
        )


def _check_zero_times(table: Table, months: Floats, status: Status) -> None:
    """Survivors who were never followed leave the deaths to speak for everyone."""
    settings = status.settings
    living = status.known & ~status.event & ~status.competing
    unfollowed = living & (months == 0)
    if unfollowed.sum() < 5 or "zero-times" in settings.accept:
        return
    if unfollowed.sum() / living.sum() > 0.2 + (status.event & (months == 0)).sum() / max(status.event.sum(), 1):
        answers = [Fix("Yes, they were not followed", {"accept": "zero-times"})]
        if settings.time:
            codes = [*settings.column(settings.time).missing, "0"]
            answers.append(column_fix("No, 0 stands for a blank", settings.time, missing=codes))
        raise Question(
            f"{unfollowed.sum():,} of the {living.sum():,} patients without the event have a follow-up of 0. If their "
            "later visits were not entered, survival will look far too short. Are these times right?",
            "Correct them, declare 0 a blank with --missing, or give --accept zero-times.",
            answers,
            _outcome_columns(settings),
            table.frame.index[unfollowed],
        )


def _other_clocks(table: Table, months: Floats, settings: CohortSettings) -> list[Notice]:
    """Rows at which another time belies this one: a copy in a second unit, or a recurrence after follow-up ended."""
    clock = settings.time or settings.end or ""
    notices = []
    if topic_of(clock) not in (OVERALL, UNNAMED):
        return []
    for name, column in clues_of(table).items():
        unit = (
            unit_in_name(column.header)
            if column.topic != UNNAMED and name not in (clock, settings.last_contact)
            else None
        )
        if unit and column.plain and not column.holds_dates and column.distinct > 6:
            excess = read_numbers(table.frame[name], table.decimal).plain * MONTHS_PER[unit] - months
            allowed = 0.05 * months + max(1, MONTHS_PER[unit])
            at_odds = (np.abs(excess) if column.topic == OVERALL else excess) > allowed
            if 0 < at_odds.sum() <= 0.3 * np.count_nonzero(~np.isnan(excess)):
                cells = table.frame[name][at_odds]
                what = f"a time that does not fit '{clock}', which is the one used"
                notices.append(rows_notice("ask", "Times disagree", cells, what, (without_rows(cells.index),)))
    return notices
