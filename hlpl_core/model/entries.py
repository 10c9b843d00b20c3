"""Reading one field of many patients: as people write it, in the field's base unit, and checked."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Literal

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.clinical.dictionary import CONCEPTS, Concept
from hlpl_core.clinical.stages import not_assessed
from hlpl_core.clinical.units import Unit, find_unit
from hlpl_core.cohort.cells import Numbers, is_ambiguous, read_levels, read_numbers, recoded, tidy
from hlpl_core.cohort.columns.measures import span
from hlpl_core.cohort.columns.score_inputs import level_positions
from hlpl_core.cohort.variable import OTHER_LEVEL, Origin, Variable
from hlpl_core.model.fields import Slot
from hlpl_core.sentences import Choice, Words
from hlpl_core.wording import listing, number

# The first four leave a patient without an estimate.
Kind = Literal["unreadable", "impossible", "contradiction", "unseen", "rare", "pooled", "remark"]
FAULTS: tuple[Kind, ...] = ("unreadable", "impossible", "contradiction", "unseen")
_STEP = 1e-8  # relative; scores and rules compare at nine decimals
_TWO_GRADES = re.compile(r"\d\s*(-|–|/|to|or)\s*\d")


@dataclass(frozen=True, eq=False)
class Finding:
    """Something to say of some patients."""

    kind: Kind
    key: str  # of the field concerned
    rows: Bools
    words: Callable[[int], str]  # for one of those rows


@dataclass(frozen=True, eq=False)
class Entry:
    known: Floats  # in the base unit, or as positions among the field's levels; NaN where unknown or refused
    findings: list[Finding]
    as_read: Floats  # before any check, for telling a whole column on another scale


def read_entry(field: Concept, slot: Slot | None, column: pd.Series, origin: Origin, decimal: str | None) -> Entry:
    """With a `slot`, the cells may also be written as that variable's were in its own cohort."""
    column = column if slot else recoded(column, origin.labels, origin.missing)
    return (_read_choice if field.levels else _read_number)(field, slot, column, origin, decimal)


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as it was written, to be quoted."""

    cells: np.ndarray

    def __call__(self, row: int) -> str:
        return tidy(self.cells[row])[:40]


@dataclass(frozen=True, eq=False)
class Parsed:
    """A column of numbers as it was read, before any check."""

    cells: Cells
    numbers: Numbers
    is_limit: Bools  # with `side`, as `limits_in` gives them
    side: Ints
    ambiguous: Bools  # as '1,210' is


def _quoting(field: Concept, cells: Cells, what: object) -> Words:
    return Words("{label} '{cell}' {what}.", label=field.label, cell=cells, what=what)


def _read_choice(field: Concept, slot: Slot | None, column: pd.Series, origin: Origin, decimal: str | None) -> Entry:
    cells = Cells(column.to_numpy())
    nothing = np.zeros(len(column), bool)
    known = np.full(len(column), np.nan)
    unreadable = ~nothing
    pooled = coded = spans = nothing
    if slot:
        variable = slot.variable
        if variable.cuts and origin.unit not in ("", variable.unit):
            column = column.where(column.isna(), column.map(tidy) + f" {origin.unit}")
        reading = variable.read(column, decimal)
        known = slot.to_field(reading.values)
        coded = reading.coded
        unreadable = reading.unreadable | reading.impossible | (np.isnan(known) & ~np.isnan(reading.values))
        pooled = reading.interpreted & variable.pools_rare
    if not field.key.startswith("model:"):  # a field of the scores, whose levels have many usual spellings
        levels = read_levels(column)
        places = level_positions(field.key, levels, origin.column)
        blank = levels.per_cell(map(not_assessed, levels.keys), True)
        known = np.where(np.isnan(known) & ~coded, places, known)
        unreadable = np.isnan(known) & ~blank & ~coded
        if field.key == "ecog":
            spans = levels.per_cell((bool(_TWO_GRADES.search(key)) for key in levels.keys), False)

    said = partial(_quoting, field, cells)

    if slot and slot.variable.omits_rare and not slot.variable.pools_rare:
        pooled = unreadable
        unreadable = nothing
    fate = f"'{OTHER_LEVEL}'" if slot and slot.variable.pools_rare else "unknown"
    choices = listing((level.partition(",")[0] for level in field.levels), 8, "or")
    findings = [
        Finding("unreadable", field.key, unreadable, said(f"is an unseen level: it must be {choices}")),
        Finding("pooled", field.key, pooled, said(f"is a rare or unseen level, treated as {fate}")),
        Finding("remark", field.key, coded, said("is the cohort's code for unknown")),
        Finding("remark", field.key, spans & ~np.isnan(known), said("spans two grades, and is read as the first")),
    ]
    return Entry(known, findings, known)


def _read_number(field: Concept, slot: Slot | None, column: pd.Series, origin: Origin, decimal: str | None) -> Entry:
    cells = column.to_numpy()
    numbers = read_numbers(column, decimal)
    ambiguous = np.zeros(len(cells), bool)
    ambiguous[numbers.unreadable] = [is_ambiguous(tidy(cell)) for cell in cells[numbers.unreadable]]
    return check_number(field, slot, origin, Parsed(Cells(cells), numbers, *limits_in(column, numbers), ambiguous))


def check_number(field: Concept, slot: Slot | None, origin: Origin, parsed: Parsed) -> Entry:
    """Numbers in the unit of `origin`, converted to the field's base unit and held to its limits."""
    unit = find_unit(field.units, origin.unit) or field.units[0]
    concept = field.key if field.key in CONCEPTS else None
    variable = slot.variable if slot else Variable(name="", label="", kind="number", concept=concept, unit=unit.name)
    numbers = parsed.numbers
    side = parsed.side
    if field.whole:  # more than 3 tumours is 4 at the least
        numbers = replace(numbers, values=numbers.values + side)
    if origin.unit and not Unit(variable.unit).answers_to(origin.unit):
        bare = ~reduce(np.logical_or, numbers.written.values(), np.isnan(numbers.values))
        written = numbers.written | {origin.unit: bare | numbers.written.get(origin.unit, False)}
        numbers = replace(numbers, written=written)
    reading = variable.model_copy(update={"low": None, "high": None}).from_numbers(numbers)
    as_read = reading.values * (slot.in_base if slot else unit.in_base)
    rounded = as_read.round(9)
    none = variable.optional & (as_read == 0)
    impossible = ((rounded < field.possible[0]) | (rounded > field.possible[1])) & ~none
    fractional = field.whole & (rounded % 1 > 0) & ~impossible
    # Such as an INR of 11, in a cohort that gave many of them in seconds.
    not_as_trained = (reading.values.round(9) > (np.inf if variable.high is None else variable.high)) & ~impossible
    known = np.where(impossible | fractional | not_as_trained, np.nan, as_read)
    stated = reduce(np.logical_or, numbers.written.values(), np.zeros(len(known), bool))

    # Where the cohort's own habit of mixing units did not make a value possible, it is quoted as it was written.
    shown = np.where(reading.converted & ~stated & impossible, numbers.values, as_read / unit.in_base)
    amount = Words("{shown}{unit}", shown=shown, unit=f" {unit.name}".rstrip())

    def said(what: str) -> Words:
        return Words("{label} {amount} {what}.", label=field.label, amount=amount, what=what)

    quoting = partial(_quoting, field, parsed.cells)
    unread = quoting(Choice(parsed.ambiguous, ("is not a number", "could have a comma for thousands or for decimals")))
    just = "" if field.whole else Choice(side + 1, ("just under ", "", "just over "))
    as_limit = quoting(Words("is only a limit, and is read as {just}{amount}", just=just, amount=amount))
    check = "Check it and its unit" if len(field.units) > 1 else "Check it"
    rare = ((known < field.usual[0] - 1e-9) | (known > field.usual[1] + 1e-9)) & ~none
    findings = [
        Finding("unreadable", field.key, reading.unreadable, unread),
        Finding(
            "impossible", field.key, impossible, said(f"is impossible: it must be {_limits(field, unit)}. {check}")
        ),
        Finding("impossible", field.key, fractional, said("is impossible: it must be a whole number")),
        Finding("rare", field.key, rare, said(f"is rare. {check}")),
        Finding("remark", field.key, not_as_trained, said("is treated as unknown, as such values were in the cohort")),
        Finding("remark", field.key, reading.coded, quoting("is the cohort's code for unknown")),
        Finding(
            "remark", field.key, reading.converted & ~stated & ~impossible, quoting("was converted from another unit")
        ),
        Finding("remark", field.key, parsed.is_limit & ~np.isnan(known), as_limit),
    ]
    if not field.whole:
        known = np.where(side == 0, known, np.clip(just_beyond(known, side), *field.possible))
    return Entry(known, findings, as_read)


def limits_in(column: pd.Series, numbers: Numbers) -> tuple[Bools, Ints]:
    """Which cells give only a limit, as '4+' does; and 1 after '>', -1 after '<', and otherwise 0."""
    is_limit = np.zeros(len(column), bool)
    side = np.zeros(len(column), int)
    for row in np.flatnonzero(numbers.interpreted):
        text = unicodedata.normalize("NFKC", tidy(column.iloc[row])).lstrip("'")
        is_limit[row] = text.startswith(tuple("<>≤≥")) or text.endswith("+")
        if not text.startswith(("<=", ">=")):
            side[row] = {">": 1, "<": -1}.get(text[:1], 0)
    return is_limit, side


def just_beyond(limits: Floats, side: Ints) -> Floats:
    """A tumour of '>5 cm' must fail a test of 5 cm or less. The step is too small to move an estimate."""
    return limits + side * _STEP * np.fmax(np.abs(limits), 1)


def _limits(field: Concept, unit: Unit) -> str:
    low, high = span(field.possible, unit)
    if np.isfinite([low, high]).all():
        return f"from {number(low)} to {number(high)}"
    return f"at least {number(low)}" if np.isfinite(low) else f"at most {number(high)}"
