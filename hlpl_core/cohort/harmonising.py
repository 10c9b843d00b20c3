"""One variable from several cohorts' columns, which may differ in their headers, units and words for a level."""

from collections.abc import Callable, Sequence

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.clinical.positions import position
from hlpl_core.clinical.scores import INPUTS
from hlpl_core.clinical.stages import main_stage, natural_order
from hlpl_core.clinical.units import conversion_factor
from hlpl_core.cohort.cells import YES_OR_NO, level_key, to_number
from hlpl_core.cohort.variable import Variable

Recode = Callable[[Floats], Floats]  # from one cohort's values to the shared variable's


class Mismatch(Exception):
    """Says why the columns cannot be one variable, and what would mend it."""


def harmonised(variables: Sequence[Variable]) -> tuple[Variable, list[Recode]]:
    """The first gives the name and the unit."""
    if all(variable.levels for variable in variables):
        return _shared_levels(variables)
    numeric = next(variable for variable in variables if not variable.levels)
    shared = numeric.model_copy(update={"name": variables[0].name, "label": variables[0].label})
    return shared, [_to_number(variable, shared) for variable in variables]


def _by_level(table: Sequence[float]) -> Recode:
    return lambda values: np.array([*table, np.nan])[np.nan_to_num(values, nan=-1).astype(int)]


def _to_number(variable: Variable, shared: Variable) -> Recode:
    if variable.levels:
        numbers = [to_number(level, ".") for level in variable.levels]
        if np.isnan(numbers).any() or variable.cuts:
            raise Mismatch("it is a number in one cohort and has levels in another; cut the number into the same bands")
        return _by_level(numbers)
    family = CONCEPTS[shared.concept].units if shared.concept in CONCEPTS else ()
    factor = conversion_factor(variable.unit, shared.unit, family)
    if len(family) < 2 and not (variable.unit and shared.unit):
        factor = 1.0
    if factor is None or (len(family) > 1 and not shared.unit):
        units = " and ".join(unit or "no stated unit" for unit in dict.fromkeys((shared.unit, variable.unit)))
        if shared.unit and variable.unit:
            raise Mismatch(f"it is in {units}, which no fixed factor converts; put it in one unit in the files")
        raise Mismatch(f"it is in {units}; state its unit in each cohort, in the header or the settings")
    return lambda values: values * factor


def _shared_levels(variables: Sequence[Variable]) -> tuple[Variable, list[Recode]]:
    first = variables[0]
    labels = [list(variable.levels) for variable in variables]
    if any(set(map(level_key, own)) != set(map(level_key, labels[0])) for own in labels):
        labels = _in_usual_words(first, labels) or _as_main_stages(first, labels)
    names: dict[str, str] = {}
    for label in (label for own in labels for label in own):
        names.setdefault(_key(label), label)
    for own in labels[1:]:
        if len({*map(_key, own)} & {*map(_key, labels[0])}) < 2 and len(own) > 1:
            raise Mismatch("its levels have other names in each cohort; give them the same labels")
    keys = list(names)
    order = None
    if first.kind == "ordered" or first.concept in INPUTS:
        order = _usual_order(first, keys) or natural_order(keys, is_stage=True)
    if order is None and first.kind == "ordered" and len(keys) > len(first.levels):
        raise Mismatch("its levels differ between cohorts, and have no evident order; give them the same labels")
    keys = [keys[place] for place in order or range(len(keys))]
    levels = tuple(names[key] for key in keys)
    changes = {"levels": levels, "labels": _spellings(variables, labels, names), "one_hot": ()}
    shared = first.model_copy(update=changes | {"reference": first.reference if first.reference in levels else None})
    return shared, [_by_level([keys.index(_key(label)) for label in own]) for own in labels]


def _key(label: str) -> str:
    return level_key(label).removeprefix("stage ").removeprefix("grade ")


def _in_usual_words(variable: Variable, labels: list[list[str]]) -> list[list[str]] | None:
    """Where the dictionary knows every level, or all are a yes or a no."""
    if (entry := INPUTS.get(variable.concept or "")) and entry.levels:
        places = [[position(entry.key, level_key(label)) for label in own] for own in labels]
        if all(None not in own for own in places):
            return [[entry.levels[place or 0] for place in own] for own in places]
    answers = [[YES_OR_NO.get(level_key(label), level_key(label)) for label in own] for own in labels]
    if all(set(own) <= {"yes", "no"} for own in answers):
        return [[answer.capitalize() for answer in own] for own in answers]
    return None


def _as_main_stages(variable: Variable, labels: list[list[str]]) -> list[list[str]]:
    """Cohorts that divide a stage differently can agree only on the stage."""
    return [list(map(main_stage, own)) for own in labels] if variable.kind == "ordered" else labels


def _usual_order(variable: Variable, keys: list[str]) -> list[int] | None:
    entry = INPUTS.get(variable.concept or "")
    places = [position(entry.key, key) for key in keys] if entry and entry.levels else [None]
    return None if None in places else np.argsort(np.array(places), kind="stable").tolist()


def _spellings(variables: Sequence[Variable], labels: list[list[str]], names: dict[str, str]) -> dict[str, str]:
    """So that the model reads a level as the first cohort wrote it, or as any cohort named it."""
    renamed = [
        {old: names[_key(new)] for old, new in zip(variable.levels, own, strict=True)}
        for variable, own in zip(variables, labels, strict=True)
    ]
    written = {value: renamed[0][label] for value, label in variables[0].labels.items() if label in renamed[0]}
    spellings = {old: new for own in reversed(renamed) for old, new in own.items()} | written
    return {old: new for old, new in spellings.items() if level_key(old) not in map(level_key, names.values())}
