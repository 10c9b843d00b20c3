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
    """`table` with the columns of `second`. A patient whom `second` lacks keeps their row, with blanks.

    Where either is a file of visits, the result has its rows, and one more for each patient who has no visit.
    """
    if settings.visit and second.find(settings.visit) and not table.find(settings.visit):
        return replace(joined(second, table, settings), name=table.name, sheet=table.sheet, sheets=table.sheets)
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
    if settings.visit and settings.repeated == "refuse" and their_keys.dropna().duplicated().any():
        raise InputError(f"The visits are in {table.name}, so the file joined to it needs one row for each patient.")
    try:
        surplus = surplus_rows(their_keys, theirs, second, settings)
    except Question as question:  # the rows that it names are not those of `table`, so none is to be shown
        raise Question(question.message, question.how, question.answers) from None
    added = second.frame.drop(columns=theirs).set_axis(their_keys)[~surplus & their_keys.notna().to_numpy()]
    matched = keys.isin(added.index)
    if not matched.any():
        raise InputError(f"No '{on}' of {table.name} is in {second.name}. Check that both write it the same way.")
    check_size(len(table.frame), table.frame.shape[1] + added.shape[1])
    note = f"Joined {second.name} on '{on}': {int(matched.sum()):,} of {count(len(keys), 'row')} matched."
    if settings.visit:
        # Leaving out those who never came to a visit would leave out the earliest deaths.
        unseen = their_keys.isin(added.index) & ~their_keys.isin(keys) & ~surplus
        numbers = table.frame.index.max() + 1 + np.arange(unseen.sum())
        frame = table.frame.reindex([*table.frame.index, *numbers]) if len(numbers) else table.frame.copy(deep=False)
        frame[on] = np.concatenate([table.frame[on].to_numpy(), second.frame[theirs][unseen].to_numpy()])
        table = replace(table, frame=frame)
        keys = pd.concat([keys, their_keys[unseen]])
        note += f" Rows are numbered as in {table.name}, and then come any patients who have no visit."
    added = added.reindex(keys).set_axis(table.frame.index)
    added = added.rename(columns={name: f"{name} ({second.name})" for name in added if name in table.frame})
    return replace(
        table,
        frame=pd.concat([table.frame, added], axis=1),
        decimal=table.decimal or second.decimal,
        labels=second.labels | table.labels,
        value_labels=second.value_labels | table.value_labels,
        notes=(*table.notes, note),
    )


def filtered_out(table: Table, settings: CohortSettings, of_visits: bool = False) -> dict[str, Bools]:
    """Rows that fail each filter, by reason. Those on the time of a visit choose visits, and the rest patients."""
    failing = {}
    for name, values in settings.where.items():
        name = table.require(name, "a row filter")
        if (name == settings.visit) != of_visits:
            continue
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
        if (name == settings.visit) != of_visits:
            continue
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
    naming = [name for name in (settings.id, settings.visit) if name] if settings.id else list(frame)
    for written, edit in settings.rows.items():
        row = _find_row(table, written, edit.check, naming)
        edits[str(row)] = edit.model_copy(update={"check": _digest(table.frame.loc[row], naming)})
        excluded |= (frame.index == row) & edit.exclude
        for name, value in edit.values.items():
            name = table.require(name, f"corrected in row {row}")
            was = frame[name].loc[[row]]
            frame[name] = frame[name].astype(object).mask(_reach(table, row, name, settings), value)
            undo = Fix("Undo this row's changes", {"rows": {written: None}})
            notices.append(rows_notice("changed", "Corrected", was, f"'{value}' for '{tidy(was[row])}'", (undo,)))
    return replace(table, frame=frame), settings.model_copy(update={"rows": edits}), excluded, notices


def _reach(table: Table, row: int, name: str, settings: CohortSettings) -> Bools:
    """The rows that a correction changes. What is the same at all of anyone's visits is corrected at them all."""
    frame = table.frame
    if settings.visit and settings.id and name != settings.id:
        keys = patient_keys(frame[settings.id])
        if frame[name].groupby(keys).nunique().max() <= 1:
            return (keys == keys[row]).to_numpy() | (frame.index == row)
    return frame.index == row


def _digest(row: pd.Series, naming: list[str]) -> str:
    """Of the cells that name the row: the patient's ID and the time of any visit or, with no ID, all of them."""
    cells = row[naming].tolist()
    return hashlib.sha256("\t".join(map(tidy, cells)).encode()).hexdigest()[:10]


def _find_row(table: Table, written: str, check: str, naming: list[str]) -> int:
    frame = table.frame
    row = int(written)
    if row in frame.index and check in ("", _digest(frame.loc[row], naming)):
        return row
    found = [number for number, cells in frame[naming].iterrows() if _digest(cells, naming) == check] if check else []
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
