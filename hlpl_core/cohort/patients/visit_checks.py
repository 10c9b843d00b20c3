"""What is asked, and what is said, about a file that has a row for each visit."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Ints
from hlpl_core.cohort.cells import read_numbers
from hlpl_core.cohort.notice import Notice, Severity, rows_notice, without_rows
from hlpl_core.cohort.outcomes.clues import clues_of, unit_in_name
from hlpl_core.cohort.outcomes.death import read_outcome
from hlpl_core.cohort.patients.repeats import patient_keys
from hlpl_core.cohort.patients.visit_columns import are_serial, visit_answers, visit_columns
from hlpl_core.cohort.patients.visit_times import VisitTimes, holds_dates, visit_unit_question
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.visits import Visits
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.outcome import Outcome
from hlpl_core.wording import count, listing, quoted

_FEW_FAULTS = 0.05  # of the rows
_FEW_LATE = 0.3  # of the later visits; with more after the end of follow-up, their unit is in doubt
_EARLY_PART = 0.15  # of follow-up; it is in doubt too if all visits lie within this, as weeks read as days do
_MOST_LEFT_OUT = 200  # patients, by one answer


def required_id(table: Table, settings: CohortSettings) -> str:
    if settings.id == settings.visit:
        raise InputError(f"'{settings.id}' cannot be both the patient's ID and the time of the visit. Choose another.")
    if settings.id:
        return settings.id
    columns = [column for column in clues_of(table).values() if not column.is_known_variable and column.distinct > 10]
    names = [column.name for column in columns if column.name != settings.visit and column.filled.mean() > 0.9][:4]
    raise Question(
        "Which column says whose visit each row is?",
        "Name it with --id.",
        [Fix(f"'{name}'", {"id": name}) for name in names],
        [*names, settings.visit],
    )


def rows_without_id(table: Table, id_column: str, patient: Ints) -> list[Notice]:
    rows = table.frame.index[patient < 0]
    if len(rows) > _FEW_FAULTS * len(patient):
        raise InputError(
            f"'{id_column}' is blank in {count(len(rows), 'row')} (row {listing(rows, 4)}). Write the patient's ID on "
            "the row of every visit, and undo any merged cells."
        )
    return _left_out("no patient ID", rows, id_column)


def takes_follow_up_unit(table: Table, settings: CohortSettings) -> bool:
    assert settings.visit
    return not (settings.visit_unit or unit_in_name(settings.visit) or holds_dates(table, settings.visit))


def follow_up_unit(table: Table, summary: Table, patient: Ints, settings: CohortSettings) -> str | None:
    """For visits whose own unit is not stated. `summary` has a row for each patient."""
    assert settings.id and settings.visit
    if not takes_follow_up_unit(table, settings):
        return None
    if are_serial(patient, read_numbers(table.frame[settings.visit], table.decimal).plain):
        others = visit_answers(visit_columns(table, patient_keys(table.frame[settings.id])), settings.id)
        raise visit_unit_question(settings.visit, "The visits seem to be numbered, and not timed.", *others)
    if not settings.time or settings.unit_column:
        return None
    return settings.time_unit or unit_in_name(settings.time) or read_outcome(summary, settings).settings.time_unit


def of_times(table: Table, times: VisitTimes, in_use: Bools, settings: CohortSettings) -> list[Notice]:
    """`in_use` marks the rows that record a visit, and that the user has not left out."""
    assert settings.visit
    cells = table.frame[settings.visit]
    untimed = np.isnan(times.as_written) & in_use
    notices = _left_out("no time", cells.index[untimed], settings.visit, many=untimed.mean() > _FEW_FAULTS)
    early = times.too_early & in_use
    reason = "being over a month before the start of follow-up"
    notices += _left_out(reason, cells.index[early], settings.visit, many=early.mean() > _FEW_FAULTS)
    if (just_before := (times.as_written < 0) & ~times.too_early).any():
        what = "a visit in the month before the start of follow-up, which counts as baseline"
        notices.append(rows_notice("changed", "Before the start", cells[just_before], what))
    if holds_dates(table, settings.visit):
        origin = f"'{times.start}'" if times.start not in (None, settings.visit) else "each patient's first visit"
        message = f"The dates in '{settings.visit}' are counted from {origin}"
        if settings.start:
            return [*notices, Notice("note", "Times of visits", f"{message}.", settings.visit)]
        fixes = (Fix("Count from the first visit", {"date": ""}),) if times.start else ()
        message += f", so '{settings.time}' must be too. If it is not, name its start as the date of entry."
        notices.append(Notice("changed", "Times of visits", message, settings.visit, fixes))
    return notices


def left_out_by_choice(rows: pd.Index) -> list[Notice]:
    return _left_out(
        "your choice", rows, None, Fix("Put them back", {"rows": {row: {"exclude": False} for row in rows}})
    )


def no_baseline(ids: pd.Series, unseen: Bools) -> list[Notice]:
    if not unseen.any():
        return []
    message = (
        f"No visit lies within a month of the start of follow-up for {count(unseen.sum(), 'patient')} "
        f"(row {listing(ids.index[unseen], 12)}). Whatever changes between visits is unknown at their baseline."
    )
    severity: Severity = "ask" if unseen.mean() > _FEW_LATE else "changed"
    return [Notice(severity, "No baseline visit", message, str(ids.name), cells=ids[unseen])]


def at_one_time(ids: pd.Series) -> list[Notice]:
    """`ids` are those of the rows that are followed by another of the same patient and time."""
    what = "a visit at the same time as the patient's next. The later row wins, wherever it is filled in"
    return [rows_notice("changed", "Two visits at one time", ids, what)] if len(ids) else []


def differing_outcomes(codes: pd.DataFrame, baseline_row: pd.Series, settings: CohortSettings) -> list[Notice]:
    """`codes` are the outcome's cells in each row, and `baseline_row` says whose it is. A blank agrees with all."""
    differs = codes.groupby(baseline_row).nunique() > 1
    patients = differs.index[differs.any(axis=1)]
    if not len(patients):
        return []
    names = list(differs.columns[differs.any()])
    rows = baseline_row.index[baseline_row == patients[0]]
    said = (
        f"The rows of {count(len(patients), 'patient')} disagree in {quoted(names)} (for one, rows {listing(rows, 4)})."
    )
    if "changing-outcomes" in settings.accept:
        cells = pd.Series("the patient's rows disagree", patients)
        return [Notice("changed", "Outcome differs", f"{said} The latest is used.", None, (), cells)]
    answers = [Fix("Use each patient's latest", {"accept": "changing-outcomes"})]
    if len(patients) <= min(_MOST_LEFT_OUT, 0.2 * len(differs)):
        label = "Leave that patient out" if len(patients) == 1 else "Leave those patients out"
        answers.append(Fix(label, without_rows(patients).change))
    raise Question(
        f"{said} A patient has one outcome. Is it the one at their latest visit?",
        "If so, give --accept changing-outcomes; if not, correct the rows.",
        answers,
        [settings.id, settings.visit, *codes],
        rows,
    )


def against_follow_up(
    visits: Visits, late: Bools, rows: pd.Index, outcome: Outcome, settings: CohortSettings, assumes_unit: bool
) -> list[Notice]:
    """`late` marks the visits, in `rows` of the file, that come after the end of their patient's follow-up."""
    assert settings.visit
    later = ~visits.is_first
    if not later.any():
        message = f"No patient has a visit after baseline in '{settings.visit}', so there is nothing to update from."
        return [Notice("ask", "No later visits", message, settings.visit, (Fix("Do without visits", {"visit": None}),))]
    if assumes_unit and visits.months.max() < _EARLY_PART * np.quantile(outcome.months, 0.9):
        raise visit_unit_question(settings.visit, "In the follow-up's unit, every visit is in its very first part.")
    if late.sum() > max(5, _FEW_LATE * later.sum()) and "late-visits" not in settings.accept:
        units = visit_unit_question(settings.visit, "").answers if assumes_unit else ()
        raise Question(
            f"{late.sum():,} of the {later.sum():,} later visits come after the end of their patient's follow-up. "
            f"'{settings.visit}' may have another unit or start. Should they be left out?",
            "If so, give --accept late-visits; if not, give --visit-unit, or correct the times.",
            [Fix("Yes, leave them out", {"accept": "late-visits"})]
            + [Fix(f"No, it is in {unit.label.lower()}", unit.change) for unit in units],
            [settings.id, settings.visit, settings.time or settings.end, settings.event],
            rows[late],
        )
    return _left_out("coming after the end of follow-up", rows[late], settings.visit)


def _left_out(reason: str, rows: pd.Index, column: str | None, *fixes: Fix, many: bool = False) -> list[Notice]:
    if not len(rows):
        return []
    message = f"{count(len(rows), 'visit')} left out for {reason}: row {listing(rows, 12)}."
    return [Notice("ask" if many else "changed", "Visits left out", message, column, fixes, pd.Series(reason, rows))]
