"""Deciding what one raw column holds: a number, ordered levels, categories, dates or free text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.clinical import headers
from hlpl_core.clinical.dictionary import CONCEPTS, Concept
from hlpl_core.clinical.headers import Match
from hlpl_core.clinical.units import DURATION, find_unit
from hlpl_core.clinical.vocabulary import meanings
from hlpl_core.cohort.cells import Numbers, examples, is_ambiguous, read_levels, read_numbers, tidy
from hlpl_core.cohort.columns.levels import MOST_LEVELS, level_variable
from hlpl_core.cohort.columns.numbers import number_variable
from hlpl_core.cohort.notice import Notice, column_fix, rows_notice
from hlpl_core.cohort.outcomes.dates import is_spoilt_range, looks_like_dates
from hlpl_core.cohort.settings import NO_CONCEPT, ColumnSettings
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import Fix, Question
from hlpl_core.wording import quoted

CONSTANT = "the same for every patient"
_MOST_CODES = 20
_KNOWN_UNITS = (*DURATION, *{unit for concept in CONCEPTS.values() for unit in concept.units})


@dataclass(frozen=True, eq=False)
class Column:
    """A column as read. `variable` is None where it cannot be a predictor, and `unusable` says why."""

    name: str
    variable: Variable | None
    values: Floats
    unusable: str | None = None
    notices: tuple[Notice, ...] = ()


def read_column(table: Table, name: str, settings: ColumnSettings) -> Column:
    """`table` already has the user's labels and codes for unknown applied."""
    raw = table.frame[name]
    if looks_like_dates(raw):
        return _unusable(raw, "a date")
    matches, in_full = _matches(name, table.labels.get(name), settings)
    label = settings.label or table.labels.get(name, "")
    fields: dict[str, Any] = {
        "name": name,
        # A header that says more than the dictionary's name keeps its own words.
        "label": label or ("" if in_full else headers.readable(headers.split_unit(name)[0])),
        "optional": settings.kind == "optional",
        "confirmed": settings.concept in CONCEPTS,
        "missing": settings.missing,
        "labels": settings.labels,
    }
    if (numbers := _as_numbers(table, raw, settings, matches)) is not None:
        variable, values, notices = number_variable(raw, numbers, fields, matches, in_full, settings)
    elif len(pd.unique(raw.head(5000))) > 5 * MOST_LEVELS:
        return _unusable(raw, "an identifier" if raw.head(5000).dropna().is_unique else "free text")
    else:
        found = level_variable(table, read_levels(raw), fields, matches, in_full, settings)
        if isinstance(found, str):
            return _unusable(raw, found)
        variable, values, notices = found
    known = values[~np.isnan(values)]
    unusable = CONSTANT if not len(known) or known.min() == known.max() else None
    return Column(name, _with_reference(variable, settings), values, unusable, (*_spoilt(raw), *notices))


def checked_numbers(table: Table, raw: pd.Series) -> Numbers:
    numbers = read_numbers(raw, table.decimal)
    if table.decimal is None and (unclear := list(filter(is_ambiguous, examples(raw, numbers.unreadable)))):
        raise Question(
            f"In '{raw.name}', does the comma in '{unclear[0]}' mark thousands or decimals?",
            'Give --decimal "." (thousands) or --decimal "," (decimals).',
            [Fix("Thousands", {"decimal": "."}), Fix("Decimals", {"decimal": ","})],
            [str(raw.name)],
        )
    return numbers


def _unusable(raw: pd.Series, reason: str) -> Column:
    return Column(str(raw.name), None, np.where(raw.isna(), np.nan, 0), reason)


def _as_numbers(table: Table, raw: pd.Series, settings: ColumnSettings, matches: list[Match]) -> Numbers | None:
    """None where the column is to be read as levels."""
    demanded = bool(settings.kind == "number" or settings.cuts or settings.quantiles)
    # A look at the first cells spares parsing every cell of a long text column as a number.
    if not demanded and (settings.kind not in (None, "optional") or not _holds_numbers(table, raw.dropna())):
        return None
    numbers = checked_numbers(table, raw)
    if demanded:
        if not len(numbers.present):
            raise Question(
                f"'{raw.name}' cannot be a number: it holds {quoted(examples(raw, numbers.unreadable), 3)}.",
                "Change its kind.",
                [column_fix("Read it as proposed", str(raw.name), kind=None, cuts=(), quantiles=None)],
            )
        return numbers
    distinct = np.unique(numbers.present[:2000])
    distinct = distinct if len(distinct) > _MOST_CODES else np.unique(numbers.present)
    nominal = matches[0][0].form == "category" if matches else "nominal" in meanings(str(raw.name))
    are_codes = (nominal or settings.labels) and len(distinct) <= _MOST_CODES and not (distinct % 1).any()
    return None if len(distinct) <= 2 or are_codes else numbers


def _holds_numbers(table: Table, filled: pd.Series) -> bool:
    if filled.dtype.kind in "fiu":
        return True
    sample = filled.iloc[:: 1 + len(filled) // 1000]
    numbers = read_numbers(sample, table.decimal or ".")
    unreadable = numbers.unreadable.copy()
    for word, cells in numbers.written.items():  # '2 cm' is a number, and '2b' a stage
        if not (len(word) > 1 and find_unit(_KNOWN_UNITS, word)) and cells.mean() < 0.9:
            unreadable |= cells
    read = ~np.isnan(numbers.values) & ~unreadable
    words = sample[unreadable].nunique()
    plain = len(np.unique(numbers.values[read & ~numbers.interpreted]))
    if numbers.interpreted.any() and len(np.unique(numbers.values[read])) < 6:
        return False  # bands such as '<20' and '>400', or '1', '2' and '>3'
    if words and plain < 6:
        return bool(unreadable.sum() <= max(1, 0.02 * len(sample)) and read.sum() > 5)
    return bool(read.sum() > (0.25 if words <= 3 else 2) * unreadable.sum())


def _matches(name: str, title: str | None, settings: ColumnSettings) -> tuple[list[Match], bool]:
    """The dictionary entries that the column may be, and whether its header says that and nothing else."""
    found = headers.candidates(name) or headers.candidates(title or "")
    if settings.concept is None:
        return (found, True) if found or not headers.mentions(name) else (headers.mentions(name), False)
    if settings.concept == NO_CONCEPT:
        return [], True
    named: Concept = CONCEPTS[settings.concept]
    return [next((match for match in found + headers.mentions(name) if match[0] is named), (named, None))], True


def _with_reference(variable: Variable, settings: ColumnSettings) -> Variable:
    if settings.reference is None:
        return variable
    place = variable.from_levels(read_levels(pd.Series([settings.reference]))).values[0] if variable.levels else np.nan
    if np.isnan(place):
        raise Question(
            f"'{settings.reference}' cannot be the reference of '{variable.name}', which "
            + (f"has the levels {quoted(variable.levels, 10)}." if variable.levels else "is a number."),
            "Correct reference in the settings file.",
            [column_fix("Use no reference", variable.name, reference=None)],
        )
    return variable.model_copy(update={"reference": variable.levels[int(place)]})


def _spoilt(raw: pd.Series) -> list[Notice]:
    if raw.dtype != object:
        return []
    spoilt = [cell for cell in pd.unique(raw.head(5000))[: 5 * MOST_LEVELS] if is_spoilt_range(tidy(cell))]
    if not spoilt:
        return []
    what = f"'{tidy(spoilt[0])}', which is what a spreadsheet makes of a range such as 2-3. Give it its right label"
    return [rows_notice("ask", "Turned into a date", raw[raw.isin(spoilt)], what)]
