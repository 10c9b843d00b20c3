"""Finding a model's variables in another hospital's cohort, in the model's own units and levels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.cohort.cells import examples
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.columns import Column
from hlpl_core.cohort.notice import column_mend
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import InputError, Question
from hlpl_core.model.model import Model
from hlpl_core.wording import count, quoted


@dataclass(frozen=True, eq=False)
class Match:
    variable: Variable
    values: Floats
    source: str  # in words: the column and any conversion, or the constant declared
    declared: bool = False


def propose_columns(model: Model, cohort: Cohort) -> dict[str, str]:
    """By name, or else by being the only column matched to the same dictionary entry."""
    filled = [column for column in cohort.columns.values() if column.variable and not np.isnan(column.values).all()]
    proposed = {}
    for variable in model.variables:
        named = [c for c in filled if c.name.casefold() == variable.name.casefold()]
        alike = [c for c in filled if c.variable and variable.concept and c.variable.concept == variable.concept]
        if len(found := named or alike) == 1:
            proposed[variable.name] = found[0].name
    return proposed


def match_variables(
    model: Model, cohort: Cohort, columns: Mapping[str, str], constants: Mapping[str, Any]
) -> list[Match]:
    names = [variable.name for variable in model.variables]
    if unknown := [name for name in (*columns, *constants) if name not in names]:
        raise InputError(f"The model has no variable {quoted(unknown, last='or')}. It has {quoted(names, 12)}.")
    if unknown := [name for name in columns.values() if name and name not in cohort.columns]:
        raise InputError(f"{cohort.name} has no column {quoted(unknown, last='or')}. Check the spelling.")
    chosen = propose_columns(model, cohort) | dict(columns)
    used = [names[p] for p in model.used_variables]
    if absent := [name for name in used if not chosen.get(name) and name not in constants]:
        raise Question(
            f"The model needs {quoted(absent, 20)}, which {cohort.name} lacks. Say which column holds each, or declare "
            "the value that every patient has.",
            "Use --match VARIABLE=COLUMN or --constant VARIABLE=VALUE.",
        )
    return [
        _constant(variable, constants[variable.name], len(cohort))
        if variable.name in constants
        else _from_column(variable, cohort.columns[chosen[variable.name]])
        if variable.name in used
        else Match(variable, np.full(len(cohort), np.nan), "not used by the model")
        for variable in model.variables
    ]


def _constant(variable: Variable, value: Any, patients: int) -> Match:
    reading = variable.read(pd.Series([value]), ".")
    read = reading.values[0]
    if np.isnan(read) or (variable.pools_rare and reading.interpreted[0]):
        advice = f"Choose {quoted(variable.levels, 12, 'or')}." if variable.levels else "Give a possible number."
        raise InputError(f"'{value}' is not a value of '{variable.name}'. {advice}")
    return Match(variable, np.full(patients, read), f"declared constant: {variable.show(read)} for every patient", True)


def _from_column(variable: Variable, column: Column) -> Match:
    theirs, source = column.variable, f"'{column.name}'"
    if theirs is None:
        raise InputError(
            f"{source} is {column.unusable}, so it cannot stand for '{variable.name}'. Choose another column."
        )
    cells = pd.Series(theirs.cells(column.values))
    concept = CONCEPTS.get(variable.concept or "")
    has_units, renamed = bool(concept and len(concept.units) > 1), column.name.casefold() != variable.name.casefold()
    if concept and has_units and (ours := concept.unit(variable.unit)) and not theirs.levels:
        unit = concept.unit(theirs.unit)
        if unit is None and renamed:
            raise Question(
                f"The model takes {variable.label} in {ours.name}. Which unit is {source} in?",
                f'In the settings file, set columns."{column.name}" = {{concept = "{concept.key}", unit = "..."}}.',
                [column_mend(unit.name, column.name, concept=concept.key, unit=unit.name) for unit in concept.units],
            )
        if unit and unit != ours:
            cells, source = cells * unit.in_base / ours.in_base, f"{source}, converted from {unit.name} to {ours.name}"
    elif renamed and theirs.unit not in ("", variable.unit) and (variable.unit or has_units):
        raise InputError(
            f"{source} is in {theirs.unit}, and the model's '{variable.name}' is in "
            f"{variable.unit or 'no stated unit'}. Put the column in the model's unit, and name it '{variable.name}'."
        )
    reading = variable.read(cells, ".")
    lost = reading.unreadable | reading.impossible
    # The pooled level takes any cell at all, so a column in another code would pass for a column of rare levels.
    pooled = reading.interpreted & variable.pools_rare
    if (lost | pooled).sum() > cells.notna().sum() / 2 or (theirs.levels and not variable.levels and has_units):
        wanted = quoted(variable.levels, 8, "or") if variable.levels else f"a number {variable.unit}".strip()
        raise InputError(
            f"{source} holds {quoted(examples(cells, cells.notna().to_numpy()), 4)}, where the model's "
            f"'{variable.name}' "
            f"takes {wanted}. Recode the column, or choose another."
        )
    if lost.any():
        source += f"; {_counted(cells, lost, bool(theirs.levels))} treated as unknown"
    if pooled.any():
        source += f"; {_counted(cells, pooled, bool(theirs.levels))} treated as '{variable.levels[-1]}'"
    return Match(variable, reading.values, source)


def _counted(cells: pd.Series, chosen: Bools, has_levels: bool) -> str:
    """How many cells were chosen. This goes into reports, so it names no measurement, and no level that few have."""
    sizes = cells[chosen].value_counts()
    common = sizes.index[sizes >= FEWEST_SHOWN].tolist() if has_levels else []
    if not common:
        return count(chosen.sum(), "cell")
    return f"{count(chosen.sum(), 'cell')} ({'such as ' if len(common) < len(sizes) else ''}{quoted(common, 3)})"
