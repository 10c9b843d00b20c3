"""The patient record as data: `model/record.py` run on traced values, from typed fields to the model's variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.arrays import looked_up
from hlpl_core.bedside.stand_ins import number_behind
from hlpl_core.calculator.tracing import PATIENTS, Trace, Traced, TracedRows
from hlpl_core.clinical.dictionary import Concept
from hlpl_core.clinical.headers import candidates
from hlpl_core.clinical.scores import INPUTS
from hlpl_core.cohort.cells import Numbers, to_number
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.variable import Origin
from hlpl_core.model import eligibility
from hlpl_core.model.consistency import reconciled
from hlpl_core.model.entries import Cells, Entry, Finding, Parsed, check_number, read_entry
from hlpl_core.model.fields import Fields, Slot
from hlpl_core.model.model import Model
from hlpl_core.model.record import Records, is_too_unknown, roughness, variable_values
from hlpl_core.model.transforms import Transform
from hlpl_core.sentences import Choice, Words

_CODES = (0, 1, 2, 3, 4)  # numbers that may also mean no, yes or a grade
_ANY_OTHER_NUMBER = 987654.321


def record_rules(fields: Fields, asked: Sequence[Concept]) -> dict[str, Any]:
    """The steps that read one visit's `asked` fields, and the positions of their results."""
    trace = Trace()
    slots = {slot.field.key: slot for slot in fields.slots}
    by_key = {field.key: field for field in asked}
    # In the order in which a record reads them, which is the order of its findings.
    in_order = [by_key[key] for key in INPUTS | slots if key in by_key]
    entries = {
        field.key: (_choice if field.levels else _number)(trace, field, slots.get(field.key)) for field in in_order
    }
    bands = {
        key: _band(slot, entries[key], number, entries[number.key].known)
        for key, slot in slots.items()
        if (number := number_behind(slot)) and number.key in entries and slot.variable.unit == number.unit
    }
    entries |= bands
    given = {key: entry.known for key, entry in entries.items() if key in INPUTS}
    inputs, bounds, contradictions = reconciled(given, PATIENTS)
    columns, unseen = variable_values(fields, Records(PATIENTS, inputs, [], entries, {}))
    findings = [*(finding for entry in entries.values() for finding in entry.findings), *contradictions, *unseen]
    tests = _tests(fields.model, inputs, columns)
    verdicts = [
        eligibility.verdict(rule, tests, {"child_pugh_score": bounds}) for rule in fields.model.card.text.eligibility
    ]
    return {
        "known": {key: trace.position(entry.known) for key, entry in entries.items()},
        "inputs": {key: trace.position(known) for key, known in inputs.items()}
        | {key: trace.position(band.known) for key, band in bands.items()},
        "values": [trace.position(columns.get(p, np.nan)) for p in range(len(fields.model.recorded_variables))],
        "findings": [_finding(trace, finding) for finding in findings],
        "verdicts": list(map(trace.position, verdicts)),
        "steps": trace.steps,
    }


def gap_rules(model: Model) -> dict[str, Any]:
    """The steps that judge, from the model's variables, whether too much is unknown."""
    trace = Trace()
    values: Any = TracedRows([trace.input(str(p), "value") for p in range(len(model.variables))])
    return {
        "too_unknown": trace.position(is_too_unknown(model, values)),
        "rough": _finding(trace, roughness(model, values)),
        "steps": trace.steps,
    }


def transform_rules(transforms: Sequence[Transform]) -> dict[str, Any]:
    """A published equation's encoding of one number."""
    trace = Trace()
    columns = [trace.position(transform(trace.input("0", "value"))) for transform in transforms]
    return {"form": "transforms", "columns": columns, "steps": trace.steps}


def _choice(trace: Trace, field: Concept, slot: Slot | None) -> Entry:
    """Each level, and then a blank, is read once here. The calculator looks up the result."""
    cells = pd.Series([*field.levels, None], dtype=object, name=field.key)
    entry = read_entry(field, slot, cells, Origin(column=field.key, unit=field.unit), None)
    chosen = trace.input(field.key, "level")
    findings = [
        Finding(finding.kind, finding.key, chosen == row, Words("{said}", said=finding.words(row)))
        for finding in entry.findings
        for row in np.flatnonzero(finding.rows).tolist()
    ]
    known = looked_up(chosen, entry.known)
    return Entry(known, findings, known)


def _band(slot: Slot, chosen: Entry, number: Concept, values: Any) -> Entry:
    """The number that was typed for another model settles a band, and must agree with one that is chosen."""
    settled = np.where(np.isnan(values), np.nan, np.searchsorted(slot.variable.cuts, values.round(9)))
    known = np.where(np.isnan(chosen.known), settled, chosen.known)
    words = Words(
        "{label} {value} {unit}, entered for another model, is not in the band chosen here. Correct either.",
        label=number.label,
        value=values,
        unit=number.unit,
    )
    differs = Finding("contradiction", number.key, ~np.isnan(settled) & (known != settled), words)
    return Entry(known, [*chosen.findings, differs], known)


def _number(trace: Trace, field: Concept, slot: Slot | None) -> Entry:
    """Traced once for each of the field's units."""
    value, unreadable, is_limit, side, ambiguous, chosen = (
        trace.input(field.key, part) for part in ("value", "unreadable", "is_limit", "side", "ambiguous", "unit")
    )
    typed_unit = trace.input(field.key, "written")
    written = {unit.name: typed_unit == place for place, unit in enumerate(field.units) if unit.name}
    parsed = Parsed(Cells(np.array([])), Numbers(value, unreadable, is_limit, written), is_limit, side, ambiguous)
    known: Any = np.nan
    findings = []
    for place, unit in enumerate(field.units):
        entry = check_number(field, slot, Origin(column=field.key, unit=unit.name), parsed)
        known = np.where(chosen == place, entry.known, known)
        findings += [Finding(one.kind, one.key, (chosen == place) & one.rows, one.words) for one in entry.findings]
    return Entry(known, findings, known)


def _finding(trace: Trace, finding: Finding) -> dict[str, Any]:
    rows = trace.position(finding.rows)
    return {"kind": finding.kind, "key": finding.key, "when": rows, "words": _words(trace, finding.words)}


def _words(trace: Trace, value: object) -> object:
    match value:
        case str():
            return value
        case Words():
            return {"template": value.template, "values": {k: _words(trace, v) for k, v in value.values.items()}}
        case Choice():
            return {"choice": trace.position(value.positions), "options": [_words(trace, v) for v in value.options]}
        case Cells():
            return {"typed": True}
        case Traced() | np.ndarray():
            return {"number": trace.position(value)}
    raise TypeError(f"{value!r} cannot be exported; write it as Words")


@dataclass(frozen=True, eq=False)
class _Column:
    """Something that an eligibility test may name."""

    values: Any  # numbers, or positions among the levels
    levels: tuple[str, ...]


def _tests(model: Model, inputs: dict[str, Any], values: dict[int, Any]) -> eligibility.Tests:
    """Tests of the columns that a record shows to the rules: the model's variables, and the scores' inputs."""
    columns = {key: _Column(known, () if key == "ecog" else INPUTS[key].levels) for key, known in inputs.items()}
    for p, known in values.items():
        variable = model.variables[p]
        levels = variable.levels
        if levels and (earlier := columns.get(variable.name)):  # a level that the model never saw is still known
            known = np.where(np.isnan(known), len(levels) + earlier.values, known)
            levels += earlier.levels
        columns[variable.name] = _Column(known, levels)
    matches = {name: candidates(name) for name in columns}
    headers = Table(pd.DataFrame(columns=list(columns)))

    def tested(name: str, in_base: float, sign: str, value: str) -> eligibility.Tested:
        """But for an order of numbers, a comparison is tried here on each case that it can tell apart."""
        column = columns[name]
        if not column.levels and sign in eligibility.ORDERINGS:
            return eligibility.compare_numbers(column.values * in_base, sign, value)
        cases: list[Any] = list(column.levels)
        case = column.values
        if not cases:
            cases = [*_CODES, to_number(value, "."), _ANY_OTHER_NUMBER]
            same = [np.round(column.values, 9) == number for number in cases[:-1]]
            case = np.select([*same, ~np.isnan(column.values)], list(range(len(cases))), np.nan)
        present, holds = eligibility.compare_column(
            Table(pd.DataFrame({name: cases})), matches, name, in_base, sign, value
        )
        return looked_up(case, present) == 1, looked_up(case, holds) == 1

    def tests(name: str, sign: str, value: str) -> list[eligibility.Tested]:
        return [tested(*found, sign, value) for found in eligibility.columns_named(headers, matches, name)]

    return tests
