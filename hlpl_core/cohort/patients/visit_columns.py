"""Proposing the column that says when each of a patient's rows was recorded."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.cells import read_numbers
from hlpl_core.cohort.outcomes.clues import TIME_WORDS, clues_of, unit_in_name
from hlpl_core.cohort.outcomes.dates import read_days
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix

_MOST_ROWS = 4000  # that are looked at
_MOST_OFFERED = 3
_MOSTLY = 0.9


def visit_columns(table: Table, keys: pd.Series) -> list[str]:
    """Times or dates that differ between nearly all of a patient's rows, the likeliest first. `keys` are their IDs."""
    patient = pd.factorize(keys)[0]
    rows = np.flatnonzero(keys.duplicated(keep=False).to_numpy() & (patient >= 0))
    rows = rows[np.argsort(patient[rows], kind="stable")][:_MOST_ROWS]
    same_patient = np.diff(patient[rows]) == 0
    ranked = {}
    for name, column in clues_of(table).items():
        if column.is_known_variable or "identifier" in column.said:
            continue
        cells = table.frame[name].iloc[rows]
        times = read_days(cells, True) if column.holds_dates else read_numbers(cells, table.decimal).values
        steps = np.diff(times)[same_patient]
        steps = steps[~np.isnan(steps)]
        is_named = column.holds_dates or bool(column.said & {*TIME_WORDS, "visit", "follow_up"})
        if not len(steps) or np.mean(steps != 0 if is_named else steps > 0) < _MOSTLY:
            continue
        if unit_in_name(name) or column.holds_dates or not are_serial(patient[rows], times):
            ranked[name] = (not is_named, "visit" not in column.said)
    return sorted(ranked, key=ranked.__getitem__)[:_MOST_OFFERED]


def are_serial(patient: Ints, values: Floats) -> bool:
    """Whether the values merely number each patient's rows."""
    order = np.lexsort((values, patient))
    steps = np.diff(values[order])[np.diff(patient[order]) == 0]
    return bool(len(steps) and np.mean(steps == 1) > _MOSTLY)


def visit_answers(names: list[str], id_column: str) -> list[Fix]:
    return [Fix(f"These are visits, timed by '{name}'", {"id": id_column, "visit": name}) for name in names]
