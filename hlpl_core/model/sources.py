"""Finding a model's fields among a file's columns, and stopping a file that is on another scale or in another code."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hlpl_core.clinical import headers
from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.clinical.units import conversion_factor
from hlpl_core.cohort.cells import examples
from hlpl_core.cohort.columns.one_hot import combined
from hlpl_core.cohort.columns.score_inputs import find_inputs
from hlpl_core.cohort.notice import column_fix
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.variable import Origin, Variable
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.model.fields import Fields, Slot
from hlpl_core.model.implied import implied_cells
from hlpl_core.model.record import Records
from hlpl_core.wording import number, quoted

_FEWEST_TO_JUDGE = 5  # values; fewer are judged one by one
_OTHER_SCALE = 3  # times the cohort's median, or a third of it
_CHILD_PUGH = ("child_pugh_class", "child_pugh_score")


def with_implied_columns(table: Table, fields: Fields) -> Table:
    """With a column for each variable that the table has as a set of yes-or-no columns, or that other columns imply."""
    sets = {
        variable.name: combined(table, variable.name, variable.one_hot)
        for variable in (slot.variable for slot in fields.slots)
        if variable.one_hot and not table.find(variable.name) and all(map(table.find, variable.one_hot))
    }
    for variable in (slot.variable for slot in fields.slots):
        if not table.find(variable.name) and (implied := implied_cells(variable, table.frame)) is not None:
            sets[variable.name] = pd.Series(implied, table.frame.index)
    return replace(table, frame=table.frame.assign(**sets)) if sets else table


def find_sources(table: Table, fields: Fields, columns: Mapping[str, str] | None = None) -> dict[str, Origin]:
    """By the model's own names, by `columns`, or else by the only header that names the same thing."""
    model = fields.model
    columns = columns or {}
    refuse_unknown_variables(fields, columns)
    sources = find_inputs(table, CohortSettings())[0]
    absent = []
    for variable in (model.variables[p] for p in fields.derived):
        if name := table.find(variable.name):
            sources[variable.name] = Origin(column=name)
            continue
        sources |= {
            key: origin.model_copy(update={"column": name})
            for key, origin in variable.derived_from.items()
            if (name := table.find(origin.column))
        }
        absent += [origin.column for key, origin in variable.derived_from.items() if key not in sources]
    for slot in fields.slots:
        variable = slot.variable
        alike = (
            [
                name
                for name in table.frame
                if variable.concept in {concept.key for concept, _ in headers.candidates(name)}
            ]
            if not table.find(variable.name)
            else []
        )
        if slot.field.key == "child_pugh_class" and (score := sources.get("child_pugh_score")):
            alike = [name for name in alike if name != score.column]  # the class is worked out from it
        named = table.require(columns[variable.name], "to match") if variable.name in columns else None
        if name := named or table.find(variable.name) or (alike[0] if len(alike) == 1 else None):
            stated = next(
                (unit.name for concept, unit in headers.candidates(name) if unit and concept.key == variable.concept),
                "",
            )
            sources = {key: origin for key, origin in sources.items() if origin.column != name}
            sources[slot.field.key] = origin_of(variable, name, stated or headers.split_unit(name)[1])
        elif not can_be_worked_out(slot, sources):
            absent.append(variable.name)
    if absent := list(dict.fromkeys(absent)):
        raise InputError(
            f"The model needs {'a column' if len(absent) == 1 else 'columns'} that {table.name} lacks: "
            f"{quoted(absent, 30)}. Add each under that name; leave a cell blank where the value is unknown."
        )
    return sources


def can_be_worked_out(slot: Slot, present: Mapping[str, object]) -> bool:
    has_findings = {"bilirubin", "albumin", "inr"} <= present.keys()
    return slot.field.key in _CHILD_PUGH and (has_findings or not present.keys().isdisjoint(_CHILD_PUGH))


def refuse_unknown_variables(fields: Fields, named: Mapping[str, object]) -> None:
    names = [variable.name for variable in fields.model.variables]
    if unknown := [name for name in named if name not in names]:
        raise InputError(f"The model has no variable {quoted(unknown, last='or')}. It has {quoted(names, 12)}.")


def origin_of(variable: Variable, column: str, unit: str) -> Origin:
    """A column under another name must say its unit, where the variable could have several."""
    concept = CONCEPTS.get(variable.concept or "")
    has_units = bool(concept and len(concept.units) > 1 and concept.key != "age")
    if (variable.levels and not variable.cuts) or (
        column.casefold() == variable.name.casefold() and not (unit and variable.unit)
    ):
        return Origin(column=column)
    if concept and has_units and variable.unit and not unit:
        raise Question(
            f"The model takes {variable.label} in {variable.unit}. Which unit is '{column}' in? Put it in the header.",
            answers=[
                column_fix(choice.name, column, concept=concept.key, unit=choice.name) for choice in concept.units
            ],
        )
    convertible = conversion_factor(unit, variable.unit, concept.units if concept else ()) is not None
    if unit and not convertible and (variable.unit or has_units):
        raise InputError(
            f"'{column}' is in {unit}, and the model's '{variable.name}' is in {variable.unit or 'no stated unit'}. "
            f"Put the column in the model's unit, and name it '{variable.name}'."
        )
    return Origin(column=column, unit=unit if convertible else "")


def refuse_other_coding(records: Records, table: Table, any_scale: bool = False) -> None:
    """One odd cell is that patient's affair. A column of them would make every estimate wrong."""
    assert records.fields
    for slot in (slot for slot in records.fields.slots if slot.field.key in records.entries):
        variable = slot.variable
        entry = records.entries[slot.field.key]
        column = records.sources[slot.field.key].column
        unread = np.any(
            [finding.rows for finding in entry.findings if finding.kind in ("unreadable", "pooled")], axis=0
        )
        read = entry.as_read[~np.isnan(entry.as_read) & ~unread] / slot.in_base
        if unread.sum() >= _FEWEST_TO_JUDGE and unread.sum() > len(read):
            wanted = quoted(variable.levels, 8, "or") if variable.levels else f"a number {variable.unit}".strip()
            raise InputError(
                f"'{column}' holds {quoted(examples(table.frame[column], unread), 4)}, where the model's "
                f"'{variable.name}' takes {wanted}. Recode the column, or choose another."
            )
        quantiles = records.fields.model.summaries[slot.position].quantiles
        if any_scale or slot.levels or not quantiles or len(np.unique(read)) < _FEWEST_TO_JUDGE:
            continue
        median = float(np.median(read))
        usual = quantiles[2]
        outside = not quantiles[0] <= median <= quantiles[-1]
        if outside and usual > 0 and median > 0 and not 1 / _OTHER_SCALE < median / usual < _OTHER_SCALE:
            raise Question(
                f"'{column}' seems to be on another scale: its median is {number(median)}, where the model's cohort "
                f"had {variable.show(usual)}. Put it in the model's unit, or write its own unit in the header.",
                "If the values are right, give --accept other-scale.",
                [Fix("The values are right", {"accept": "other-scale"})],
                [column],
            )
