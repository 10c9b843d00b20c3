"""Choosing the rows: a joined file, the user's corrections, and filters."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.cohort.cells import read_levels, read_numbers, tidy
from hlpl_core.cohort.columns.column import read_column
from hlpl_core.cohort.notice import Notice, rows_notice
from hlpl_core.cohort.outcomes.dates import day_comes_first, looks_like_dates, read_days
from hlpl_core.cohort.patients.repeats import patient_keys, surplus_rows
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table, check_size
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.wording import count, listing, quoted

NO_FILTERS = Fix("Remove the filters", {"where": {}, "between": {}})
_BOUNDS = {
    "min": (np.greater_equal, "under"),
    "max": (np.less_equal, "over"),
    "above": (np.greater, "not over"),
    "below": (np.less, "not under"),
}
_AS_NUMBERS = {"kind": "number", "cuts": (), "quantiles": None, "reference": None}


def joined(table: Table, second: Table, settings: CohortSettings) -> Table:
    """`table` with the columns of `second`. A patient whom `second` lacks keeps their row, with blanks."""
    shared = [name for name in table.frame if second.find(name)]
    on = settings.join_on or (settings.id if settings.id in shared else None)
    if on is None:
        raise Question(
            f"Which column identifies the patient in both {table.name} and {second.name}? "
            + (f"They share {quoted(shared)}." if shared else "They share no column name; rename one to match."),
            "Set join_on in the settings file.",
            [Fix(name, {"join_on": name}) for name in shared[:6]],
        )
    theirs = second.require(on, "to join on")
    on = table.require(on, "to join on")
    keys = patient_keys(table.frame[on])
    their_keys = patient_keys(second.frame[theirs])
    surplus = surplus_rows(their_keys, on, second, settings)
    added = second.frame.drop(columns=theirs).set_axis(their_keys)[~surplus & their_keys.notna().to_numpy()]
    matched = keys.isin(added.index)
    if not matched.any():
        raise InputError(f"No '{on}' of {table.name} is in {second.name}. Check that both write it the same way.")
    check_size(len(table.frame), table.frame.shape[1] + added.shape[1])
    added = added.reindex(keys).set_axis(table.frame.index)
    added = added.rename(columns={name: f"{name} ({second.name})" for name in added if name in table.frame})
    note = f"Joined {second.name} on '{on}': {int(matched.sum()):,} of {count(len(keys), 'row')} matched."
    return replace(
        table,
        frame=pd.concat([table.frame, added], axis=1),
        decimal=table.decimal or second.decimal,
        labels=second.labels | table.labels,
        value_labels=second.value_labels | table.value_labels,
        notes=(*table.notes, note),
    )


def filtered_out(table: Table, settings: CohortSettings) -> dict[str, Bools]:
    """Rows that fail each filter, by reason."""
    failing = {}
    for name, values in settings.where.items():
        name = table.require(name, "a row filter")
        levels = read_levels(table.frame[name])
        chosen = levels.among(table.spelt_out(name, values))
        if not chosen.any():
            raise Question(
                f"No row has {quoted(values, last='or')} in '{name}'. It holds {quoted(levels.labels, 10)}.",
                "Correct the filter.",
                [NO_FILTERS],
            )
        failing[f"'{name}' other than {quoted(values, last='or')}"] = ~chosen
    for name, bounds in settings.between.items():
        name = table.require(name, "a row filter")
        limits = bounds.model_dump(exclude_none=True)
        numbers, edges = _comparable(table, name, list(limits.values()), settings)
        for (kind, limit), edge in zip(limits.items(), edges, strict=True):
            keeps, fails = _BOUNDS[kind]
            failing[f"'{name}' {fails} {tidy(limit)}, or unknown"] = ~keeps(numbers, edge)
    return failing


def _comparable(table: Table, name: str, limits: list[float | str], settings: CohortSettings) -> tuple[Floats, Floats]:
    """A column and its limits, as numbers or as days."""
    column = table.frame[name]
    edges = pd.Series(limits, dtype=object)
    if looks_like_dates(edges):
        day_first = day_comes_first([column]) if settings.day_first is None else settings.day_first
        values = read_days(column, day_first)
        numbers = read_days(edges, day_first)
    else:
        # The limits are in the unit in which the column is shown.
        read = read_column(table, name, settings.column(name).model_copy(update=_AS_NUMBERS))
        values = read.values if read.variable else read.values * np.nan
        numbers = read_numbers(edges, ".").plain
    if np.isnan(numbers).any() or np.isnan(values).all():
        raise InputError(
            f"'{name}' cannot be compared with {quoted(map(tidy, limits))}. Give a number for a column of numbers, or "
            "a date such as 2020-12-31 for a column of dates."
        )
    return values, numbers


def edited(table: Table, settings: CohortSettings) -> tuple[Table, CohortSettings, Bools, list[Notice]]:
    """The table with the user's corrections; settings that can find those rows again; and the rows to leave out."""
    excluded = np.zeros(len(table.frame), bool)
    if not settings.rows:
        return table, settings, excluded, []
    frame = table.frame.copy(deep=False)
    edits = {}
    notices = []
    for written, edit in settings.rows.items():
        row = _find_row(table, written, edit.check, settings.id)
        edits[str(row)] = edit.model_copy(update={"check": _digest(table.frame.loc[row], settings.id)})
        excluded |= (frame.index == row) & edit.exclude
        for name, value in edit.values.items():
            name = table.require(name, f"corrected in row {row}")
            was = frame[name].loc[[row]]
            frame[name] = frame[name].astype(object).mask(frame.index == row, value)
            undo = Fix("Undo this row's changes", {"rows": {written: None}})
            notices.append(rows_notice("changed", "Corrected", was, f"'{value}' for '{tidy(was[row])}'", (undo,)))
    return replace(table, frame=frame), settings.model_copy(update={"rows": edits}), excluded, notices


def _digest(row: pd.Series, id_column: str | None) -> str:
    """Of the patient's ID or, with none, of the whole row."""
    cells = [row[id_column]] if id_column else row.tolist()
    return hashlib.sha256("\t".join(map(tidy, cells)).encode()).hexdigest()[:10]


def _find_row(table: Table, written: str, check: str, id_column: str | None) -> int:
    frame = table.frame
    row = int(written)
    if row in frame.index and check in ("", _digest(frame.loc[row], id_column)):
        return row
    searched = frame[[id_column]] if id_column else frame
    found = [number for number, cells in searched.iterrows() if _digest(cells, id_column) == check] if check else []
    if len(found) != 1:
        raise Question(
            f"The settings change row {row}, but {table.name} has no such patient now. Should that change be dropped?",
            f"Remove [cohort.rows.{row}] from the settings file.",
            [Fix("Drop that change", {"rows": {written: None}})],
        )
    return int(found[0])


def dropped_notice(reason: str, rows: pd.Index, fix: Fix | None = None) -> Notice:
    message = f"{count(len(rows), 'row')} left out for {reason}: row {listing(rows, 12)}."
    return Notice("changed", "Rows left out", message, fixes=(fix,) if fix else (), cells=pd.Series(reason, rows))
