"""Whom a model is for. A rule is a statement that a clinician confirms, and may have a test that a file can answer.

A test compares columns with values, joined by "and" and "or" ("and" binds first):
`tumour_count >= 4 or tumour_count >= 2 and largest_tumour_mm > 30`. A name is a column or a dictionary key, and
`a|b = no` applies to whichever of the two the file has. A number beside a dictionary key is in that entry's base unit.
"""

import difflib
import operator
import re
from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, field_validator

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.clinical.headers import Match, candidates
from hlpl_core.clinical.positions import position
from hlpl_core.clinical.scores import INPUTS
from hlpl_core.clinical.stages import not_assessed
from hlpl_core.cohort.cells import level_key, read_levels, read_numbers
from hlpl_core.cohort.columns.score_inputs import level_positions
from hlpl_core.cohort.table import Table
from hlpl_core.errors import InputError
from hlpl_core.model.entries import just_beyond, limits_in
from hlpl_core.model.part import Part
from hlpl_core.wording import quoted

_COMPARISON = re.compile(r"([^<>=!]+?)\s*(<=|>=|!=|<|>|=)\s*([^<>=!]+)")
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NO = {"no", "0", "none", "absent", "negative"}
UNKNOWN = 0.5  # between false and true, so that "and" is a minimum and "or" a maximum
Bounds = dict[str, tuple[Floats, Floats]]
Matches = dict[str, list[Match]]  # what the dictionary makes of each header
Tested = tuple[Bools, Bools]  # of one column: where it says something, and where that passes the comparison
Tests = Callable[[str, str, str], list[Tested]]  # from a name, a sign and a value, for each column of that name


def _parsed(test: str) -> list[list[tuple[str, str, str]]]:
    options: list[list[tuple[str, str, str]]] = []
    for option in test.split(" or "):
        options.append([])
        for part in option.split(" and "):
            if not (found := _COMPARISON.fullmatch(part.strip())):
                raise ValueError(f"'{part.strip()}' is not a comparison such as ecog <= 1")
            if found[2] in ORDERINGS and not re.fullmatch(r"-?\d+(\.\d+)?", found[3]):
                raise ValueError(f"'{part.strip()}' must compare with a number")
            options[-1].append((found[1], found[2], found[3]))
    return options


class Rule(BaseModel):
    model_config = Part.model_config
    statement: str = Field(min_length=1)
    test: str = Field("", max_length=1000)

    @field_validator("test")
    @classmethod
    def _parses(cls, test: str) -> str:
        if test := test.strip():
            _parsed(test)
        return test


def refuse_unknown_names(rules: Sequence[Rule], columns: Sequence[str]) -> None:
    """A misspelt name would never fail its test, and so would let everyone in."""
    known = {name.casefold(): name for name in (*columns, *CONCEPTS)}
    for rule in rules:
        for names, _, _ in (part for option in (_parsed(rule.test) if rule.test else ()) for part in option):
            if not any(name.strip().casefold() in known for name in names.split("|")):
                close = [known[name] for name in difflib.get_close_matches(names.casefold(), known)]
                raise InputError(
                    f"The test of '{rule.statement}' names '{names}', which is neither one of the cohort's columns "
                    "nor in the dictionary. "
                    + (f"Did you mean {quoted(close, last='or')}?" if close else "Correct it.")
                )


def judge(rules: Sequence[Rule], table: Table, bounds: Bounds) -> Floats:
    """(n, rules): 1 where a rule is met, 0 where it is not, and UNKNOWN where the table cannot tell.

    `bounds` gives the least and the most that some numbers can be, which may settle a test of one that is not known.
    """
    verdicts = np.full((len(table.frame), len(rules)), UNKNOWN)
    matches = {column: candidates(column) for column in table.frame}

    def tests(name: str, sign: str, value: str) -> list[Tested]:
        columns = columns_named(table, matches, name)
        return [compare_column(table, matches, column, in_base, sign, value) for column, in_base in columns]

    for place, rule in enumerate(rules):
        verdicts[:, place] = verdict(rule, tests, bounds)
    return verdicts


def verdict(rule: Rule, tests: Tests, bounds: Bounds) -> Floats:
    """One column of `judge`; or a single number, where nothing depends on the patient."""
    if not rule.test:
        return np.array(UNKNOWN)
    compare = partial(_compare, tests, bounds)
    options = [reduce(np.minimum, [compare(*part) for part in option]) for option in _parsed(rule.test)]
    return reduce(np.maximum, options)


def _compare(tests: Tests, bounds: Bounds, names: str, sign: str, value: str) -> Floats:
    known = failed = np.array(False)
    for name in map(str.strip, names.split("|")):
        if name in bounds and sign in ORDERINGS:
            at_least, at_most = (ORDERINGS[sign](bound, float(value)) for bound in bounds[name])
            known = known | (at_least == at_most)
            failed = failed | ~(at_least | at_most)
        for present, holds in tests(name, sign, value):
            known = known | present
            failed = failed | (present & ~holds)
    return np.where(failed, 0, np.where(known, 1, UNKNOWN))


def compare_column(table: Table, matches: Matches, column: str, in_base: float, sign: str, value: str) -> Tested:
    cells = table.frame[column]
    concepts = [concept.key for concept, _ in matches[column]]
    if sign in ORDERINGS:
        return compare_numbers(_numbers(cells, table.decimal, concepts) * in_base, sign, value)
    levels = read_levels(cells)
    same = levels.per_cell((_same(key, level_key(value), concepts) for key in levels.keys), None)
    return np.isin(same, (True, False)), same == (sign == "=")


def compare_numbers(numbers: Floats, sign: str, value: str) -> Tested:
    return ~np.isnan(numbers), ORDERINGS[sign](np.round(numbers, 9), float(value))


def columns_named(table: Table, matches: Matches, name: str) -> list[tuple[str, float]]:
    """The columns that a test's name means, each with the factor that brings it to the test's unit."""
    if column := table.find(name):
        return [(column, 1.0)]
    return [
        (column, unit.in_base if unit else 1.0)
        for column, found in matches.items()
        for concept, unit in found
        # With no unit in the header, 6 could be centimetres or millimetres.
        if concept.key == name and (unit or len(concept.units) < 2 or name == "age")
        if not (unit and unit.by_assay)
    ]


def _numbers(cells: pd.Series, decimal: str | None, concepts: list[str]) -> Floats:
    numbers = read_numbers(cells, decimal)
    _, side = limits_in(cells, numbers)
    if "ecog" not in concepts:
        return just_beyond(numbers.plain, side)
    written = level_positions("ecog", read_levels(cells))  # often written as "PS 2"
    return np.where(np.isnan(written), numbers.plain + side, written)


def _same(key: str, wanted: str, concepts: list[str]) -> bool | None:
    """Whether a cell says `wanted`, in whatever spelling: "A6" is class A. None if it says nothing."""
    for concept in concepts:
        if concept in INPUTS and None not in (places := {position(concept, key), position(concept, wanted)}):
            # "Macro" is a yes, but a test that names a kind of invasion means that kind alone.
            return len(places) == 1 and (not wanted.startswith(("micro", "macro")) or key[:5] == wanted[:5])
    if key == wanted or {key, wanted} <= _NO or {key, wanted} == {"1", "yes"}:
        return True
    return None if not_assessed(key) else False
