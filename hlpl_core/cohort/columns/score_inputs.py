"""Finding the inputs of published scores in a table. No score is computed from a match that is open to doubt.

A match is confirmed by the user's settings, or by a header that names the variable in full and, where it has more than
one, its unit.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.clinical import headers
from hlpl_core.clinical.dictionary import CONCEPTS, Concept
from hlpl_core.clinical.positions import position
from hlpl_core.clinical.scores import INPUTS, SCORES
from hlpl_core.clinical.vocabulary import words
from hlpl_core.cohort.cells import Levels, named_levels, read_levels, read_numbers, recoded
from hlpl_core.cohort.columns import measures
from hlpl_core.cohort.columns.column import Column
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.variable import Origin, Variable
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.wording import listing, quoted

# Inputs that are no dictionary entry, by the words of their headers.
_OWN_HEADERS = {
    "dcp ng ml": "dcp_ng_ml",
    "ast uln u l": "ast_upper_limit",
    "ast upper limit": "ast_upper_limit",
    "over half liver": "over_half_liver",
    "tace response": "tace_response",
    "viable tumour count": "viable_tumour_count",
    "largest viable tumour cm": "viable_tumour_size",
}


def find_inputs(table: Table, settings: CohortSettings) -> tuple[dict[str, Origin], dict[str, str]]:
    """The confirmed column of each input; and, for columns that only look like one, what is in doubt."""
    found = defaultdict(list)
    doubts = {}
    for name in table.frame:
        chosen = settings.column(name)
        if extra_key := _OWN_HEADERS.get(words(name)):
            found[extra_key].append((False, Origin(column=name)))
        named = [(CONCEPTS[chosen.concept], None)] if chosen.concept in CONCEPTS else []
        proposed = [] if chosen.concept == "none" else headers.candidates(name)
        for concept, unit in [match for match in proposed if not named or match[0] is named[0][0]] or named:
            if concept.key in INPUTS:
                stated = chosen.unit or (unit.name if unit else "")
                coded = measures.placeholders(read_numbers(table.frame[name].head(20_000), table.decimal).present)
                origin = Origin(column=name, unit=stated, labels=chosen.labels, missing=chosen.missing + coded)
                if doubt := _doubt(table, INPUTS[concept.key], origin, bool(named or chosen.unit)):
                    doubts[name] = doubt
                else:
                    found[concept.key].append((bool(named), origin))
    origins = {}
    for key, offers in found.items():
        vouched = [origin for confirmed, origin in offers if confirmed] or [origin for _, origin in offers]
        if len(vouched) == 1:
            origins[key] = vouched[0]
        else:
            doubts |= {origin.column: f"is one of several columns for {INPUTS[key].label}" for origin in vouched}
    used = {origin.column for origin in origins.values()}
    return origins, {name: doubt for name, doubt in doubts.items() if name not in used}


def _doubt(table: Table, entry: Concept, origin: Origin, vouched: bool) -> str | None:
    column = table.frame[origin.column].head(5000)
    if entry.levels:
        levels = read_levels(column)
        keys = levels.keys
        unclear = [key for key in keys if position(entry.key, key, "grade" in origin.column.casefold()) is None]
        # A stray word is one patient's fault. A bare code, or a word that many have, is the column's.
        if not any(map(str.isdecimal, unclear)) and levels.among(unclear).sum() < 0.2 * (levels.codes >= 0).sum():
            return None
        return f"holds {quoted(unclear, 3)}, where {quoted(entry.levels, 5, 'or')} is needed" if unclear else None
    concept = CONCEPTS[entry.key]
    if len(concept.units) > 1 and entry.key != "age" and not concept.find_unit(origin.unit):
        return f"has no stated unit ({listing((unit.name for unit in concept.units), last='or')})"
    numbers = read_numbers(column, table.decimal)
    values = _read_number(table, entry, origin, column)[~np.isnan(numbers.values) | numbers.unreadable]
    if len(values) and np.isnan(values).mean() > 0.5 and (len(values) > 3 or numbers.unreadable.all()):
        return f"does not hold possible values of {entry.label}"
    distinct = set(numbers.values[~np.isnan(numbers.values)])
    is_code = len(values) > 30 and len(distinct) == 2 and distinct <= {0, 1, 2}
    return "has two values, which may be codes" if is_code and not vouched else None


def _read_number(table: Table, entry: Concept, origin: Origin, column: pd.Series) -> Floats:
    numbers = read_numbers(column, table.decimal)
    concept = CONCEPTS.get(entry.key)
    if concept is None:
        return numbers.plain
    unit = concept.find_unit(origin.unit) or concept.units[0]
    limits = measures.in_unit(concept, unit, np.nan_to_num(numbers.values))
    variable = Variable(name="", label="", kind="number", concept=concept.key, unit=unit.name, **limits)
    return variable.from_numbers(numbers).values * unit.in_base


def level_positions(key: str, levels: Levels, header: str = "") -> Floats:
    """(n,): each cell's position among the levels of the input `key`; NaN where it is none of them."""
    graded = "grade" in header.casefold()
    return levels.per_cell([position(key, level, graded) for level in levels.keys], None).astype(float)


def read_inputs(table: Table, origins: Mapping[str, Origin]) -> dict[str, Floats]:
    values = {}
    for key, origin in origins.items():
        column = recoded(
            table.frame[table.require(origin.column, "an input of a score")], origin.labels, origin.missing
        )
        if INPUTS[key].levels:
            values[key] = level_positions(key, read_levels(column), origin.column)
        else:
            values[key] = _read_number(table, INPUTS[key], origin, column)
    return values


def derivable(inputs: Mapping[str, Floats]) -> list[str]:
    """The scores that give a number for at least half of the patients."""
    return [key for key, score in SCORES.items() if inputs and np.mean(~np.isnan(score.compute(inputs).value)) >= 0.5]


def derived_columns(
    table: Table, keys: Sequence[str], origins: dict[str, Origin], inputs: dict[str, Floats]
) -> dict[str, Column]:
    columns = {}
    possible = derivable(inputs) if keys else []
    for key in keys:
        if key not in SCORES:
            raise InputError(f"There is no score '{key}' to derive. Choose from {quoted(SCORES, 40)}.")
        score = SCORES[key]
        if table.find(key):
            continue  # the file has its own
        if key not in possible:
            lacking = [INPUTS[needed].label for needed in score.inputs if needed not in origins]
            raise Question(
                f"{score.name} cannot be computed for most patients. Columns that are absent, or whose "
                "match or unit is "
                f"not confirmed: {listing(lacking) or 'none'}.",
                "Confirm them in the settings file, or take the score out of `derived`.",
                [Fix("Do without it", {"derived": [other for other in keys if other != key]})],
            )
        columns[key] = derived_column(key, origins, inputs)
    return columns


def derived_column(key: str, origins: Mapping[str, Origin], inputs: Mapping[str, Floats]) -> Column:
    score = SCORES[key]
    sources = {needed: origins[needed] for needed in score.inputs if needed in origins}
    direction = 0.5 if score.higher_is_worse else -0.5
    variable = Variable(name=key, label=score.name, kind="number", direction=direction, derived_from=sources)
    return Column(key, variable, score.compute(inputs).value)


def scores_table(inputs: Mapping[str, Floats]) -> pd.DataFrame:
    """Every score that some row has the inputs for, as a value and a group."""
    columns: dict[str, object] = {}
    for key, score in SCORES.items() if inputs else ():
        result = score.compute(inputs)
        groups = named_levels(score.group_names, result.group)
        columns |= {key: result.value} if not np.isnan(result.value).all() else {}
        columns |= {f"{key}_group": groups} if not np.isnan(result.group).all() else {}
        if result.outside.any() and (key in columns or f"{key}_group" in columns):
            columns[f"{key}_applies"] = np.where(
                np.isnan(result.value) & np.isnan(result.group), "", np.where(result.outside, "no", "yes")
            )
    return pd.DataFrame(columns)
