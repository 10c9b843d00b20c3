"""Reading new patients against a model's variables."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.files import Source
from hlpl_core.cohort.score_inputs import with_derived
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.variable import OTHER_LEVEL, Variable
from hlpl_core.errors import InputError
from hlpl_core.model.preparation import LevelEncoding, Preparation
from hlpl_core.wording import quoted

Patients: TypeAlias = Source | Mapping[str, Any] | pd.Series


def as_source(patients: Patients) -> Source:
    return pd.DataFrame([dict(patients)]) if isinstance(patients, Mapping | pd.Series) else patients


def read_patients(variables: tuple[Variable, ...], preparation: Preparation, table: Table) -> tuple[Floats, list[str]]:
    """Values (n, p), and for each patient a note of any cell that was converted or could not be used."""
    table = with_derived(table, variables)
    if absent := [variable.name for variable in variables if not table.find(variable.name)]:
        raise InputError(
            f"The model needs {'a column' if len(absent) == 1 else 'columns'} that {table.name} lacks: "
            f"{quoted(absent, 30)}. Add each under that name; leave a cell blank where the value is unknown."
        )
    values = np.empty((len(table.frame), len(variables)))
    notes: dict[int, list[str]] = defaultdict(list)
    for position, (variable, encoding) in enumerate(zip(variables, preparation.encodings, strict=True)):
        column = table.frame[table.find(variable.name)]
        reading = variable.read(column, table.decimal)
        values[:, position], unreadable = reading.values, reading.unreadable
        if isinstance(encoding, LevelEncoding):
            unreadable = unreadable | np.isin(reading.values, np.flatnonzero(encoding.seen == 0))
            values[unreadable, position] = np.nan
        faults = {
            f"is {'an unseen level' if variable.levels else 'not a number'}, treated as unknown": unreadable,
            "is impossible, treated as unknown": reading.impossible,
            "is the cohort's code for unknown": reading.coded,
            "was converted from another unit": reading.converted,
            f"is a rare or unseen level, treated as '{OTHER_LEVEL}'": reading.interpreted & variable.pools_rare,
        }
        cells = column.to_numpy()
        for fault, rows in faults.items():
            for row in np.flatnonzero(rows).tolist():
                notes[row].append(f"{variable.name}: '{tidy(cells[row])[:40]}' {fault}")
    return values, ["; ".join(notes.get(row, ())) for row in range(len(values))]
