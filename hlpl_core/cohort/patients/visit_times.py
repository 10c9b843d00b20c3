"""Whose visit each row is, and when it was. Training and prediction both start here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.clinical.units import MONTHS_PER
from hlpl_core.clinical.vocabulary import meanings
from hlpl_core.cohort.cells import read_levels, tidy, time_unit_of
from hlpl_core.cohort.columns.column import checked_numbers
from hlpl_core.cohort.columns.roles import marks_entry
from hlpl_core.cohort.outcomes.clues import clues_of, unit_in_name
from hlpl_core.cohort.outcomes.dates import (
    could_be_dates,
    day_comes_first,
    looks_like_dates,
    opposed_orders,
    read_days,
)
from hlpl_core.cohort.patients.repeats import patient_keys
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, InputError, Question

BASELINE_MONTHS = 31 * MONTHS_PER["days"]  # a visit this near to the start of follow-up can be the baseline


@dataclass(frozen=True, eq=False)
class VisitTimes:
    """For m rows, in the order of the file."""

    patient: Ints  # (m,): position among `ids`; -1 where the ID is blank
    ids: np.ndarray  # (n,) texts, in order of first appearance
    as_written: Floats  # (m,): months since the start of follow-up; NaN where there is no time
    start: str | None = None  # the column that dates count from, if it is not the first visit

    @property
    def too_early(self) -> Bools:
        return self.as_written < -BASELINE_MONTHS

    @property
    def months(self) -> Floats:
        """(m,): tests from the month before the start count as month 0, and earlier ones are NaN."""
        return np.where(self.too_early, np.nan, np.maximum(self.as_written, 0))

    @property
    def order(self) -> Ints:
        """The rows that have a patient and `months`, by patient, time and then place in the file."""
        order = np.lexsort((self.as_written, self.patient))
        return order[(self.patient[order] >= 0) & ~np.isnan(self.months[order])]


def read_visit_times(
    table: Table,
    id: str,
    visit: str,
    time_unit: str | None,
    *,
    visit_unit: str | None = None,
    start: str | None = None,
    day_first: bool | None = None,
) -> VisitTimes:
    """Each row's patient and time. The table needs no outcome.

    Args:
        table: A row for each visit.
        id: The column of patient IDs.
        visit: The column of times since the start of follow-up, or of dates.
        time_unit: The unit of the times, unless their header or their cells name one.
        visit_unit: Their unit, whatever the header says.
        start: The column that dates count from. By default it is any that is headed as the start of follow-up. With
            none, or with "", they count from each patient's first visit.
        day_first: Whether 03/04 is 3 April, where the dates do not settle it.
    """
    visit = table.require(visit, "the time of each visit")
    patient, ids = patient_numbers(table.frame[table.require(id, "the patient's ID")])
    if not holds_dates(table, visit):
        return VisitTimes(patient, ids, _months(table, visit, visit_unit or unit_in_name(visit) or time_unit))
    start = _start_column(table, visit, patient) if start is None else start and table.require(start, "the start date")
    columns = [table.frame[name] for name in dict.fromkeys([visit, start or visit])]
    orders = opposed_orders(columns)
    if day_first is None and not orders:
        day_first = day_comes_first(columns)
    days = [read_days(column, orders.get(str(column.name), day_first)) for column in columns]
    began = pd.Series(days[-1]).groupby(patient).transform("min").to_numpy()
    return VisitTimes(patient, ids, (days[0] - began) * MONTHS_PER["days"], start or None)


def patient_numbers(column: pd.Series) -> tuple[Ints, np.ndarray]:
    """Each row's patient, from 0 or else -1; and each patient's ID as it is first written."""
    patient = pd.factorize(patient_keys(column))[0]
    numbers, first_rows = np.unique(patient, return_index=True)
    return patient, np.array([tidy(cell) for cell in column.iloc[first_rows[numbers >= 0]].tolist()], object)


def holds_dates(table: Table, name: str) -> bool:
    return looks_like_dates(table.frame[name]) or could_be_dates(clues_of(table)[name].present, recent=True)


def visit_unit_question(visit: str, doubt: str, *others: Fix) -> Question:
    return Question(
        f"{doubt} Which unit is '{visit}' in?".strip(),
        "Give it with --visit-unit (days, weeks, months or years), or name another column with --visit.",
        [*others, *(Fix(unit.title(), {"visit_unit": unit}) for unit in MONTHS_PER)],
        [visit],
    )


def _months(table: Table, visit: str, unit: str | None) -> Floats:
    cells = table.frame[visit]
    numbers = checked_numbers(table, cells)
    months_per = np.full(len(cells), MONTHS_PER.get(unit or "", np.nan))
    bare = ~np.isnan(numbers.values)
    for word, written in numbers.written.items():
        months_per[written] = MONTHS_PER.get(time_unit_of(word) or "", np.nan)
        bare &= ~written
    if unit is None and numbers.values[bare].any():
        raise visit_unit_question(visit, "")
    months = np.where(numbers.values == 0, 0, numbers.values * months_per)
    if numbers.unreadable.any():
        words = read_levels(cells.where(numbers.unreadable))
        is_baseline = [meanings(label) == {"start", "filler"} and label.isalpha() for label in words.labels]
        months[words.per_cell(is_baseline, False)] = 0
    if np.isnan(months).all():
        raise InputError(f"'{visit}' holds no times or dates. Choose the column that says when each visit was.")
    return months


def _start_column(table: Table, visit: str, patient: Ints) -> str | None:
    """A date that is headed as the start of follow-up, and that no patient has two of."""
    for name, column in clues_of(table).items():
        is_start = name != visit and marks_entry(name) and column.holds_dates
        if is_start and table.frame[name][patient >= 0].groupby(patient[patient >= 0]).nunique().max() == 1:
            return name
    return None
