"""Follow-up times as numbers, from a column of durations or from columns of dates."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.headers import candidates
from hlpl_core.clinical.units import MONTHS_PER
from hlpl_core.cohort.cells import Numbers, ends_in_plus, level_key, read_levels, tidy, time_unit_of
from hlpl_core.cohort.columns.column import checked_numbers
from hlpl_core.cohort.notice import Notice, column_fix, rows_notice
from hlpl_core.cohort.outcomes.clocks import find_clocks
from hlpl_core.cohort.outcomes.clues import clues_of, unit_in_name
from hlpl_core.cohort.outcomes.dates import (
    date_of,
    day_comes_first,
    days_of,
    looks_like_dates,
    opposed_orders,
    read_dates,
    read_days,
    were_swapped,
)
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.wording import count, listing, number

LONGEST_MONTHS = 720
_LONGEST_UNASKED_MONTHS = 420
_USUAL_MONTHS = 20
_MOST_SPELLINGS = 20  # of units, in one column
_CODES = (99, 888, 999, 999.9, 8888, 9999, 99999, 999999)


@dataclass(frozen=True)
class Times:
    """To the event or the end (`first`), and to the last contact; in `unit`, which is None until it is known."""

    first: Floats
    last_contact: Floats
    unit: str | None
    settings: CohortSettings
    unreadable: Bools  # a cell that was needed holds something, but not a time
    impossible: dict[str, Bools] = field(default_factory=dict)  # by reason
    notices: tuple[Notice, ...] = ()

    @property
    def either(self) -> Floats:
        return np.where(np.isnan(self.first), self.last_contact, self.first)


def read_durations(table: Table, names: list[str], settings: CohortSettings) -> Times:
    read = {name: _numbers(table, name) for name in names}
    stated = {unit_in_name(name) or unit_in_name(table.labels.get(name, "")) for name in names} - {None}
    if len(stated) > 1:
        raise InputError(f"'{names[0]}' and '{names[1]}' are in different units. Put both in the same one.")
    written = {time_unit_of(word) for numbers in read.values() for word in numbers.written} - {None}
    # Cells that all give their own unit need no other. Where only some do, the rest are in the column's.
    bare = any(
        (~np.isnan(parsed.values) & ~np.any([*parsed.written.values(), parsed.unreadable], axis=0)).any()
        for parsed in read.values()
    )
    from_cells = "months" if written and not bare else None
    in_header = stated.pop() if stated else None
    unit = settings.time_unit or in_header or from_cells or ("months" if settings.unit_column else None)
    if written and unit is None:
        raise unit_question(names[0], read[names[0]].values, "has some cells with a unit and some without, up to")
    columns = []
    notices = []
    for name, numbers in read.items():
        values = numbers.values.copy()
        for word, cells in numbers.written.items():
            in_cell = time_unit_of(word)
            values[cells] *= MONTHS_PER[in_cell] / MONTHS_PER[unit] if in_cell and unit else np.nan
        inexact = numbers.interpreted
        if settings.plus_censored and not settings.event:
            inexact = inexact & ~ends_in_plus(table.frame[name])
        if inexact.any():
            what = "a bound, such as '{}', that is read as the time itself"
            cells = table.frame[name][inexact]
            notices.append(rows_notice("ask", "Inexact times", cells, what.format(tidy(cells.iloc[0]))))
        _refuse_codes(table.frame[name], values, settings)
        if settings.unit_column and unit:
            states_unit = np.any([*numbers.written.values(), numbers.unreadable], axis=0)
            values *= np.where(states_unit, 1, _months_per_row(table.frame[settings.unit_column]) / MONTHS_PER[unit])
        columns.append(values)
    unreadable = np.isnan(columns[0]) & (read[names[0]].unreadable | ~np.isnan(read[names[0]].values))
    second = columns[1] if len(columns) > 1 else np.full(len(table.frame), np.nan)
    return Times(columns[0], second, unit, settings, unreadable, notices=tuple(notices))


def _months_per_row(units: pd.Series) -> Floats:
    """The length of each row's unit; NaN where it names none."""
    levels = read_levels(units)
    lengths = [MONTHS_PER.get(time_unit_of(label) or "", np.nan) for label in levels.labels]
    return levels.per_cell(lengths, np.nan)


def _unit_columns(table: Table) -> list[str]:
    """Those in which most cells name a unit of time. The M of a column of sexes is no month."""
    worded = [
        column
        for column in clues_of(table).values()
        if column.cells.dtype.kind == "O" and column.distinct <= _MOST_SPELLINGS
        if not any(concept.key == "sex" for concept, _ in candidates(column.name))
        if "female" not in map(level_key, column.cells.unique())
    ]
    return [column.name for column in worded if np.isfinite(_months_per_row(column.cells)).mean() > 0.8]


def _numbers(table: Table, name: str) -> Numbers:
    if looks_like_dates(table.frame[name]):
        raise InputError(
            f"'{name}' holds dates, not a time. Give the follow-up as start and end dates instead.",
            "Use --start and --end.",
        )
    numbers = checked_numbers(table, table.frame[name])
    if np.isnan(numbers.values).all():
        raise InputError(f"'{name}' holds no numbers. Choose the column with each patient's follow-up time.")
    return numbers


def _refuse_codes(column: pd.Series, values: Floats, settings: CohortSettings) -> None:
    """A run of nines that stands far above the other times, or is much commoner than its neighbours, is a code.

    So is a negative time that many share.
    """
    real = values[~np.isin(values, _CODES) & ~np.isnan(values)]
    if not len(real) or "long-times" in settings.accept:
        return
    negatives, sizes = np.unique(real[real < 0], return_counts=True)
    common_negatives = negatives[sizes > 0.05 * len(real)]
    for code in (*_CODES, *common_negatives):
        coded = values == code
        neighbours = np.unique(real[np.abs(real - code) < 0.2 * code], return_counts=True)[1]
        apart = code > 1.5 * real.max() and coded.sum() >= (1 if code > 3 * real.max() else 2)
        if apart or coded.sum() >= max(5, 4 * neighbours.max(initial=0)):
            name = str(column.name)
            known = [*settings.column(name).missing, tidy(float(code))]
            raise Question(
                f"In '{name}', {count(coded.sum(), 'patient')} {'has' if coded.sum() == 1 else 'have'} a time of "
                f"{tidy(float(code))}, which looks like a code for unknown. Is it?",
                f'If so, give --missing "{name}={known[-1]}"; if not, --accept long-times.',
                [
                    column_fix(
                        "Yes: treat it as a blank" if code < 0 else "Yes: leave those patients out", name, missing=known
                    ),
                    Fix("No, it is a time", {"accept": "long-times"}),
                ],
                [name, settings.event],
                column.index[coded],
            )


def checked_unit(table: Table, times: Times, name: str) -> str:
    present = times.either[~np.isnan(times.either)]
    chosen = times.settings.time_unit
    # One slip of the keyboard is left out with its row; many long times mean the wrong unit.
    longest = float(np.quantile(present, 0.99, method="lower" if chosen else "higher"))
    if times.unit is None:
        raise unit_question(name, present, "runs up to", _unit_columns(table))
    if longest * MONTHS_PER[times.unit] > (2 * LONGEST_MONTHS if chosen else _LONGEST_UNASKED_MONTHS):
        raise unit_question(name, present, f"is said to be in {times.unit}, but it reaches", _unit_columns(table))
    return times.unit


def unit_question(name: str, values: Floats, doubt: str, unit_columns: Sequence[str] = ()) -> Question:
    longest = float(np.nanquantile(values, 0.99, method="lower"))
    possible = [unit for unit, months in MONTHS_PER.items() if longest * months <= 2 * LONGEST_MONTHS]
    typical = max(float(np.nanmedian(values)), 1e-9)
    possible.sort(key=lambda unit: abs(np.log(typical * MONTHS_PER[unit] / _USUAL_MONTHS)))
    by_row = [Fix(f"As '{column}' says for each row", {"unit_column": column}) for column in unit_columns]
    return Question(
        f"'{name}' {doubt} {number(float(np.nanmax(values)))}. Which unit is it in?",
        "Give it with --time-unit (days, weeks, months or years)." + (" Or give --unit-column." if by_row else ""),
        by_row + [Fix(unit.title(), {"time_unit": unit}) for unit in possible],
        [name, *unit_columns],
    )


def read_spans(table: Table, names: list[str], settings: CohortSettings) -> Times:
    """Days from the start date to each of the dates in `names`."""
    if not settings.start:
        raise InputError(
            "An end date needs a start date. Name the column with the date on which follow-up began.", "Use --start."
        )
    columns = [table.frame[name] for name in (settings.start, *names)]
    orders = opposed_orders(columns)
    unproved = [column for column in columns if column.name not in orders]
    day_first = day_comes_first(unproved) if settings.day_first is None else settings.day_first
    if were_swapped(columns) and "typed-dates" not in settings.accept:
        raise Question(
            "Every date that could be read with day and month exchanged is stored as a date, and no other is. A "
            "spreadsheet set to another country does that, and exchanges them. Import the dates again as text.",
            "If they are right as they are, give --accept typed-dates.",
            [Fix("They are right as they are", {"accept": "typed-dates"})],
            [settings.start, *names],
        )
    read = [read_dates(column, orders.get(str(column.name), day_first)) for column in columns]
    notices = []
    if orders:
        each = listing(f"the {'day' if first else 'month'} comes first in '{name}'" for name, first in orders.items())
        notices.append(Notice("changed", "Order of dates", f"By their own dates, {each}."))
    for column, dates in zip(columns, read, strict=True):
        if np.isnan(dates.days).all():
            raise InputError(f"'{column.name}' holds no dates that can be read. Write them as 2020-12-31.")
        remarks = {"other words beside the date, which are ignored": dates.annotated}
        remarks["no day of the month, so the 15th is taken"] = dates.month_only
        notices += [
            rows_notice("ask", "Inexact dates", column[rows], what) for what, rows in remarks.items() if rows.any()
        ]
        if dates.placeholder.any():
            cells = column[dates.placeholder]
            what = f"'{tidy(cells.iloc[0])}', which is taken to mean that there is no date"
            notices.append(rows_notice("changed", "Codes for unknown", cells, what))
    start, end, *last = (dates.days for dates in read)
    last_contact = last[0] if last else np.full(len(start), np.nan)
    if settings.closed_on:
        closing = read_days(pd.Series([settings.closed_on]), day_first)[0]
        if np.isnan(closing):
            raise InputError(f"'{settings.closed_on}' is not a date. Write the close of follow-up as 2020-12-31.")
        last_contact = np.where(np.isnan(last_contact), closing, last_contact)
    used = np.where(np.isnan(end), last_contact, end)
    today = days_of(datetime.date.today())
    # Where many dates are still to come, all were shifted to hide who the patients are.
    future = (used > today + 1) & (np.mean(used > today + 1) < 0.1)
    if (later := last_contact > end + 31).any() and len(names) > 1:
        what = f"a date that is later than '{names[0]}', which is the one used"
        notices.append(rows_notice("ask" if later.mean() < 0.1 else "note", "Dates disagree", columns[2][later], what))
    garbled = read[0].unreadable | read[1].unreadable | (read[-1].unreadable & np.isnan(end))
    impossible = {"a date that is still to come": future}
    resolved = settings.changed(day_first=day_first)
    return Times(end - start, last_contact - start, "days", resolved, garbled, impossible, tuple(notices))


def closing_question(table: Table, settings: CohortSettings) -> Question:
    """For a date of the event with nothing to say how long the others were followed."""
    names = [name for name in (settings.start, settings.end) if name]
    latest = date_of(float(np.nanmax([read_days(table.frame[name], settings.day_first) for name in names])))
    others = [name for name, column in clues_of(table).items() if column.holds_dates and "birth" not in column.said]
    others = [name for name in others if name not in names][:4]
    answers = [Fix(f"Until '{name}'", {"last_contact": name}) for name in others]
    for clock in find_clocks(clues_of(table)):
        if clock.time and clock.sure and clues_of(table)[clock.time].filled.mean() > 0.9:
            dated = {"event": settings.event or settings.end}
            answers.append(Fix(f"{clock.label} is everyone's follow-up", clock.change | dated))
    answers.append(Fix(f"All were traced to {latest}, the latest date here", {"closed_on": str(latest)}))
    return Question(
        f"'{settings.end}' is filled in only for patients with the event. Until when were the others known to be "
        "without it? Name a column with the date of last contact or, if everyone was traced up to one day, give that.",
        "Use --last-contact COLUMN or --closed-on DATE.",
        answers,
        [*names, *others],
    )
