"""Another hospital's cohort as patient records of a model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.columns.numbers import IMPOSSIBLE, UNREADABLE
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.variable import Origin, Variable
from hlpl_core.errors import InputError, Question
from hlpl_core.model.entries import FAULTS, Finding
from hlpl_core.model.fields import Fields
from hlpl_core.model.implied import implied_cells
from hlpl_core.model.model import Model
from hlpl_core.model.record import Records, read_records
from hlpl_core.model.sources import can_be_worked_out, origin_of, refuse_other_coding, refuse_unknown_variables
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
    for variable in model.recorded_variables:
        named = [c for c in filled if c.name.casefold() == variable.name.casefold()]
        alike = [c for c in filled if c.variable and variable.concept and c.variable.concept == variable.concept]
        if len(found := named or alike) == 1:
            proposed[variable.name] = found[0].name
    return proposed


def cohort_records(
    model: Model, cohort: Cohort, columns: Mapping[str, str], constants: Mapping[str, Any]
) -> tuple[Records, list[str]]:
    """The records; and for each of the model's variables, where it came from."""
    fields = Fields(model)
    refuse_unknown_variables(fields, {**columns, **constants})
    if unknown := [name for name in columns.values() if name and name not in cohort.columns]:
        raise InputError(f"{cohort.name} has no column {quoted(unknown, last='or')}. Check the spelling.")
    chosen = propose_columns(model, cohort) | dict(columns)
    cells = {name: column.variable.cells(column.values) for name, column in cohort.columns.items() if column.variable}
    keys = {slot.variable.name: slot.field.key for slot in fields.slots}
    sources = {}
    absent = []
    for variable in (model.variables[p] for p in model.inputs):
        name = variable.name
        key = keys.get(variable.name, variable.name)
        if name in constants:
            cells[f"{name} (declared)"] = np.full(len(cohort), constants[name], object)
            sources[key] = Origin(column=f"{name} (declared)")
        elif column := cohort.columns.get(chosen.get(name, "")):
            if column.variable is None:
                raise InputError(
                    f"'{column.name}' is {column.unusable}, so it cannot stand for '{name}'. Choose another."
                )
            sources[key] = origin_of(variable, column.name, column.variable.unit)
        elif (implied := implied_cells(variable, pd.DataFrame(cells))) is not None:
            cells[f"{name} (by the BCLC stage)"] = implied
            sources[key] = Origin(column=f"{name} (by the BCLC stage)")
        elif not _is_implied(variable, fields, cohort):
            absent.append(name)
    if absent:
        raise Question(
            f"The model needs {quoted(absent, 20)}, which {cohort.name} lacks. Say which column holds each, or declare "
            "the value that every patient has.",
            "Use --match VARIABLE=COLUMN or --constant VARIABLE=VALUE.",
        )
    table = Table(pd.DataFrame(cells, cohort.rows), cohort.name, ".")
    records = read_records(table, sources, fields, cohort.score_inputs)
    for name, value in constants.items():
        if any(
            own.key == keys.get(name) and own.kind in ("unreadable", "impossible", "pooled") for own in records.findings
        ):
            variable = next(own for own in model.variables if own.name == name)
            advice = f"Choose {quoted(variable.levels, 12, 'or')}." if variable.levels else "Give a possible number."
            raise InputError(f"'{value}' is not a value of '{name}'. {advice}")
    records = replace(records, findings=[*records.findings, *_slips(cohort, sources)])
    refuse_other_coding(records, table, "other-scale" in cohort.settings.accept)
    accounts = [
        _account(records, table, p, keys.get(v.name, v.name), v.name in constants)
        for p, v in enumerate(model.recorded_variables)
    ]
    return records, accounts


def visit_records(model: Model, cohort: Cohort, columns: Mapping[str, str], constants: Mapping[str, Any]) -> Records:
    """A record for each of the cohort's visits."""
    visits = cohort.visits
    assert visits is not None
    long = replace(cohort, visits=None).subset(visits.patient)
    changing = {name: replace(long.columns[name], values=values) for name, values in visits.values.items()}
    # The scores' inputs are those of baseline, and would contradict a later visit's values.
    inputs = {key: np.where(visits.is_first, values, np.nan) for key, values in long.score_inputs.items()}
    settings = cohort.settings.changed(accept="other-scale")  # judged at baseline
    long = replace(long, columns=long.columns | changing, score_inputs=inputs, settings=settings)
    return cohort_records(model, replace(long, rows=-np.arange(1, len(long) + 1)), columns, constants)[0]


def _slips(cohort: Cohort, sources: Mapping[str, Origin]) -> Iterator[Finding]:
    """Cells that the reader blanked. In a file of patients they leave a row with no estimate, so they do here."""
    for key, origin in sources.items():
        if (column := cohort.columns.get(origin.column)) is None:
            continue
        # An INR column's "impossible" values are times in seconds, which count as unknown everywhere.
        topics = (UNREADABLE,) if key == "inr" else (UNREADABLE, IMPOSSIBLE)
        for notice in column.notices:
            if notice.topic in topics and notice.cells is not None:
                blanked = np.isin(cohort.rows, notice.cells.index) & np.isnan(column.values)
                yield Finding("impossible", key, blanked, lambda row: IMPOSSIBLE)


def _is_implied(variable: Variable, fields: Fields, cohort: Cohort) -> bool:
    if variable.derived_from:
        return variable.derived_from.keys() <= cohort.score_inputs.keys()
    return any(slot.variable is variable and can_be_worked_out(slot, cohort.score_inputs) for slot in fields.slots)


def _account(records: Records, table: Table, position: int, key: str, declared: bool) -> str:
    assert records.fields
    variable = records.fields.model.variables[position]
    if position not in records.fields.model.inputs:
        return "not used by the model"
    if declared:
        return f"declared constant: {variable.show(pd.Series(records.values[:, position]).max())} for every patient"
    if (origin := records.sources.get(key)) is None:
        return "worked out from other columns"
    said = f"'{origin.column}'"
    if origin.unit and origin.unit != variable.unit:
        said += f", converted from {origin.unit} to {variable.unit}"
    for finding in records.findings:
        if finding.key == key and finding.kind in (*FAULTS, "pooled"):
            stands_for = f"'{variable.levels[-1]}'" if variable.pools_rare else "unknown"
            fate = f"treated as {stands_for}" if finding.kind == "pooled" else "that the model cannot take"
            said += f"; {_counted(table.frame[origin.column], finding.rows, bool(variable.levels))} {fate}"
    return said


def _counted(cells: pd.Series, chosen: Bools, has_levels: bool) -> str:
    """How many cells were chosen. This goes into reports, so it names no measurement, and no level that few have."""
    sizes = cells[chosen].value_counts()
    common = sizes.index[sizes >= FEWEST_SHOWN].tolist() if has_levels else []
    if not common:
        return count(chosen.sum(), "cell")
    return f"{count(chosen.sum(), 'cell')} ({'such as ' if len(common) < len(sizes) else ''}{quoted(common, 3)})"
