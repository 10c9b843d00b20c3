"""A column of numbers as a variable: its dictionary entry, unit and limits, and any bands that it is cut into."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.clinical import headers
from hlpl_core.clinical.dictionary import Concept
from hlpl_core.clinical.headers import Match
from hlpl_core.clinical.units import Unit, conversion_factor
from hlpl_core.cohort.cells import Numbers, tidy
from hlpl_core.cohort.columns import measures
from hlpl_core.cohort.columns.levels import described
from hlpl_core.cohort.notice import Notice, column_fix
from hlpl_core.cohort.settings import NO_CONCEPT, ColumnSettings
from hlpl_core.cohort.variable import Conversion, Reading, Variable
from hlpl_core.errors import Question
from hlpl_core.wording import count, quoted, significant

# Topics of notices.
IMPOSSIBLE = "Impossible values"
UNREADABLE = "Text among numbers"


def number_variable(
    raw: pd.Series,
    numbers: Numbers,
    given: dict[str, Any],
    matches: list[Match],
    in_full: bool,
    settings: ColumnSettings,
) -> tuple[Variable, Floats, list[Notice]]:
    name = given["name"]
    family = matches[0][0].units if matches else ()
    written, present = _in_commonest_unit(numbers, family)
    codes = () if settings.as_is else measures.placeholders(present)
    present = present[~np.isin(present, np.array(codes, float))]
    rescaling: tuple[Conversion, ...] = ()
    if rescale := settings.rescale:
        rescaling = (Conversion(low=rescale.above, high=1e300, factor=rescale.factor, unit="another unit"),)
        present = np.where(present > rescale.above, present * rescale.factor, present)
    concept, unit = _fitting(matches, present, given["confirmed"], in_full)
    fields: dict[str, Any] = described(given, concept) | {"kind": "number", "missing": settings.missing + codes}
    doubted = False
    if concept is None:
        stem, suffix = headers.split_unit(name)
        fields |= {"label": given["label"] or headers.readable(stem), "unit": settings.unit or suffix or written}
    elif concept.form == "measure" and not _is_coded(concept, present):
        fields |= {"skewed": concept.skewed, "low": 0 if concept.possible[0] >= 0 else None}
        unit, stated, doubted = _unit_of(concept, unit, name, written, present, settings)
        fields["unit"] = stated
        if unit and not doubted:
            fields |= measures.in_unit(concept, unit, present) | {"step": concept.step and concept.step / unit.in_base}
    if settings.as_is:
        fields |= {"low": None, "high": None, "conversions": ()}
    variable = Variable(**fields | {"conversions": rescaling + fields.get("conversions", ())})
    reading = variable.from_numbers(numbers)
    notices = _changes(raw, variable, reading)
    if not settings.as_is and (mixed := measures.two_scales(variable, concept, reading.values)):
        notices.append(mixed)
    elif concept and doubted:
        notices.append(measures.ask_unit(variable, concept, present))
    if settings.cuts or settings.quantiles:
        variable = _banded(variable, reading.values, settings)
        return variable, variable.bands(reading.values, raw), notices
    return variable, reading.values, notices


def _in_commonest_unit(numbers: Numbers, family: tuple[Unit, ...]) -> tuple[str, Floats]:
    """The unit that most cells write, if they do; and a sample of the values, in that unit where they give another."""
    values = numbers.values.copy()
    word = max(numbers.written, key=lambda w: numbers.written[w].sum(), default="")
    with_unit = 0
    for other, cells in numbers.written.items():
        factor = conversion_factor(other, word, family)
        values[cells] *= np.nan if factor is None else factor
        if factor is not None:
            with_unit += cells.sum()
    present = values[~np.isnan(values)]
    return word if with_unit > len(present) / 2 else "", present[:20_000]


def _unit_of(
    concept: Concept, in_header: Unit | None, name: str, in_cells: str, values: Floats, settings: ColumnSettings
) -> tuple[Unit | None, str, bool]:
    """The dictionary's unit, the name to show, and whether to ask. What is stated is never replaced by a guess."""
    if settings.unit:
        if (unit := concept.find_unit(settings.unit)) is None:
            known = quoted((unit.name for unit in concept.units if unit.name), last="or") or "no unit"
            raise Question(
                f"'{settings.unit}' is not a unit of {concept.label}, to which '{name}' is matched. It takes {known}.",
                'Correct the unit, or set concept = "none".',
                [
                    column_fix("Clear the unit", name, unit=None),
                    column_fix("Drop the match", name, concept=NO_CONCEPT),
                ],
            )
        return unit, unit.name, False
    if unit := in_header or (concept.find_unit(in_cells) if in_cells else None):
        fits = measures.share_within(values, measures.span(concept.usual, unit)) > 0.25 or bool(in_cells)
        return unit, unit.name, not fits and len(concept.units) > 1
    if (stated := headers.stated_unit(name) or in_cells) and concept.units[0].name:
        return None, stated, False
    likely = concept.units if len(concept.units) == 1 else measures.likely_units(concept, values)
    return (likely[0], likely[0].name, False) if len(likely) == 1 else (None, "", True)


def _is_coded(concept: Concept, values: Floats) -> bool:
    """AFP recorded as 1, 2 or 3 is a band, not a concentration."""
    measured = concept.form == "measure" and concept.units[0].name != ""
    return bool(measured and values.max() <= 4 and (values == values.round()).all())


def _fitting(
    matches: list[Match], values: Floats, confirmed: bool, in_full: bool
) -> tuple[Concept | None, Unit | None]:
    """The first match that the values bear out. A mere mention in the header needs values that are usual for it."""
    for concept, unit in matches if len(values) else ():
        if concept.form != "measure":
            if confirmed or (in_full and len(np.unique(values)) <= 8 and values.min() >= 0):
                return concept, None
            continue
        limits = concept.possible if in_full else concept.usual
        share = max(measures.share_within(values, measures.span(limits, candidate)) for candidate in concept.units)
        if confirmed or share > (0.5 if in_full else 0.8) or (in_full and _is_coded(concept, values)):
            return concept, unit
    return None, None


def _banded(variable: Variable, values: Floats, settings: ColumnSettings) -> Variable:
    shares = np.arange(1, settings.quantiles or 1) / (settings.quantiles or 1)
    cuts = sorted(set(settings.cuts or map(significant, np.nanquantile(values, shares))))
    names = [tidy(float(cut)) for cut in cuts]
    spans = [f"≤{names[0]}", *(f">{low} to {high}" for low, high in pairwise(names)), f">{names[-1]}"]
    levels = tuple(f"{span} {variable.unit}".strip() for span in spans)
    kind = "category" if settings.kind == "category" or len(levels) == 2 else "ordered"
    return variable.model_copy(update={"kind": kind, "levels": levels, "cuts": tuple(cuts), "skewed": False})


def _changes(raw: pd.Series, variable: Variable, reading: Reading) -> list[Notice]:
    name = variable.name
    undo = (column_fix("Keep them as they are", name, as_is=True, rescale=None),)
    wrong = "in seconds, which no factor converts to an INR" if variable.concept == "inr" else "impossible"
    converted = "in another unit, and converted" + (f" to {variable.unit}" if variable.unit else "")
    changes = (
        ("Codes for unknown", reading.coded, "taken for a code that means unknown; treated as missing", undo),
        (IMPOSSIBLE, reading.impossible, f"{wrong}; treated as missing", undo),
        ("Mixed units", reading.converted, converted, undo if variable.conversions else ()),
        (UNREADABLE, reading.unreadable, "not a number; treated as missing", ()),
        (UNREADABLE, reading.interpreted, "read as the stated limit, longest side or negative", ()),
    )
    found = []
    for topic, chosen, what, fixes in changes:
        if chosen.any():
            cells = raw[chosen]
            example = f"'{tidy(cells.iloc[0])[:40]}' in row {cells.index[0]}"
            if len(cells) > 1:
                example = f"such as {example}"
            message = (
                f"In '{name}', {count(len(cells), 'cell')} ({example}) {'is' if len(cells) == 1 else 'are'} {what}."
            )
            found.append(Notice("changed", topic, message, name, fixes, cells))
    return found
