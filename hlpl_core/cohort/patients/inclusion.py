"""Who is in a cohort and what happened to them: everything that is settled before any predictor is read."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hlpl_core.arrays import Bools
from hlpl_core.cohort.cells import recoded
from hlpl_core.cohort.notice import Notice
from hlpl_core.cohort.outcomes.death import complete_outcome, offer, read_outcome
from hlpl_core.cohort.outcomes.names import event_name
from hlpl_core.cohort.patients import rows
from hlpl_core.cohort.patients.long_file import VisitCells, read_long_file
from hlpl_core.cohort.patients.repeats import ask_if_visits, repeated_rows
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, InputError
from hlpl_core.outcome import Outcome
from hlpl_core.wording import count, listing, number

_ROLES = ("time", "event", "start", "end", "last_contact", "unit_column", "id", "visit")


@dataclass(eq=False)
class Enrolment:
    """The rows that are left, with an account of the others."""

    table: Table
    notices: list[Notice] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)
    visits: VisitCells | None = None

    def drop(self, faults: dict[str, Bools], fix: Fix | None = None) -> Bools:
        """Gives the rows kept."""
        keep = np.ones(len(self.table.frame), bool)
        for reason, faulty in faults.items():
            if (newly := faulty & keep).any():
                self.dropped[reason] = int(newly.sum())
                self.notices.append(rows.dropped_notice(reason, self.table.frame.index[newly], fix))
                keep &= ~faulty
        if not keep.any():
            reasons = listing(self.dropped, last="or")
            raise InputError(f"No patient is left: every row has {reasons}. Check those columns.")
        if not keep.all():
            self.table = replace(self.table, frame=self.table.frame[keep])
        return keep


def enrol(table: Table, settings: CohortSettings) -> tuple[Enrolment, Outcome, CohortSettings]:
    """One row for each patient, their outcome, and settings with every proposal filled in. Asks what is open."""
    named: dict[str, Any] = {role: table.require(name, role) for role in _ROLES if (name := getattr(settings, role))}
    table, settings, excluded, corrections = rows.edited(table, settings.changed(**named))
    table = _recoded(table, settings)
    notices = [*(Notice("note", "Layout", note) for note in table.notes), *corrections]
    long_file = read_long_file(table, excluded, settings) if settings.visit else None
    if long_file:
        table = long_file.baseline
        excluded = long_file.excluded
        settings = long_file.settings
        notices += long_file.notices
    enrolment = Enrolment(table, notices)
    restore = {row: {"exclude": False} for row in table.frame.index[excluded]}
    enrolment.drop({"your choice": excluded}, Fix("Put them back", {"rows": restore}))
    enrolment.drop(rows.filtered_out(enrolment.table, settings), rows.NO_FILTERS)
    if long_file:
        notices += long_file.check_outcomes(enrolment.table.frame.index)
    else:
        ask_if_visits(enrolment.table, settings)
        settings = complete_outcome(enrolment.table, settings)
    follow_up = read_outcome(enrolment.table, settings)
    settings = follow_up.settings
    notices += [*follow_up.notices, *offer(enrolment.table, settings)]
    outcome = follow_up.outcome[enrolment.drop(follow_up.faults)]
    if long_file:
        enrolment.visits, of_visits = long_file.during(enrolment.table.frame.index, outcome)
        notices += of_visits
        return enrolment, outcome, settings
    surplus, settings, of_repeats = repeated_rows(enrolment.table, outcome, settings)
    notices += of_repeats
    return enrolment, outcome[enrolment.drop({"repeating a patient": surplus})], settings


def _recoded(table: Table, settings: CohortSettings) -> Table:
    shaped = {
        name: column
        for name, column in settings.columns.items()
        if (column.labels or column.missing) and name in table.frame
    }
    if not shaped:
        return table
    frame = table.frame.copy(deep=False)
    for name, column in shaped.items():
        frame[name] = recoded(frame[name], column.labels, column.missing)
    labels = {name: column.labels for name, column in shaped.items() if column.labels}
    return replace(table, frame=frame, value_labels=table.value_labels | labels)


def consequence(table: Table, settings: CohortSettings) -> str:
    """What these settings would give, such as '200 patients: 124 died; median survival 19 months'. Or nothing."""
    for unit in (settings.time_unit, "days"):  # the count does not wait for a unit
        with suppress(InputError):
            _, outcome, read = enrol(table, settings.changed(time_unit=unit))
            died = event_name(read) == "death"
            said = f"{count(len(outcome), 'patient')}: {outcome.events:,} {'died' if died else 'had the event'}"
            if outcome.competing is not None:
                said += f", and {outcome.competing.sum():,} a competing event"
            halved = outcome.table.times[outcome.survival(outcome.table.times) <= 0.5]
            if read.timed and unit == settings.time_unit and outcome.competing is None:
                median = f"{number(halved[0], 2)} months" if len(halved) else "not reached"
                said += f"; median {'survival' if died else 'time to it'} {median}"
            return said
    return ""
