"""A column of levels as a variable: its dictionary entry, and the order of its levels."""

import re
from typing import Any

import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.clinical import headers
from hlpl_core.clinical.dictionary import Concept
from hlpl_core.clinical.headers import Match
from hlpl_core.clinical.stages import natural_order, not_assessed
from hlpl_core.clinical.vocabulary import meanings
from hlpl_core.cohort.cells import Levels, level_key
from hlpl_core.cohort.notice import Notice, column_fix
from hlpl_core.cohort.settings import ColumnSettings
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.variable import NONE_LEVEL, Variable
from hlpl_core.wording import count, quoted

MOST_LEVELS = 60


def described(given: dict[str, Any], concept: Concept | None) -> dict[str, Any]:
    """A variable's fields, with what the dictionary knows of it."""
    label = given["label"] or (concept.label if concept else headers.readable(given["name"]))
    return given | {"label": label} | ({"concept": concept.key, "direction": concept.direction} if concept else {})


def level_variable(
    table: Table, found: Levels, given: dict[str, Any], matches: list[Match], in_full: bool, settings: ColumnSettings
) -> tuple[Variable, Floats, list[Notice]] | str:
    """Or why the column can be none."""
    name = given["name"]
    kept = [position for position, key in enumerate(found.keys) if not not_assessed(key)]
    keys = [found.keys[position] for position in kept]
    counts = found.counts[kept]
    if not keys:
        return "empty"
    if len(keys) > MOST_LEVELS or (len(keys) > 10 and len(keys) > counts.sum() / 2 and settings.kind is None):
        return "an identifier" if counts.max() == 1 else "free text"
    concept = min((match[0] for match in matches), key=lambda concept: concept.form == "measure", default=None)
    is_stage = concept is not None and concept.form == "stage"
    order = natural_order(keys, is_stage) or _order_before_labels(keys, settings.labels, is_stage)
    are_codes = all(key.isdecimal() for key in keys)
    nominal = concept.form == "category" if concept else are_codes and "nominal" in meanings(name)
    if order is None and concept and not nominal:
        given = described(given, concept) | {"direction": 0} if in_full else given
        concept = None
    if concept and (concept.key == "treatment" or re.search(r"\d", name)):  # the header says more, such as a cut-off
        given = given | {"label": given["label"] or headers.readable(name)}
    fields = described(given, concept)
    listed = settings.levels or _declared_order(table, name)
    is_ordered = order is not None and not nominal
    if listed and (settings.levels or order is None):
        places = {level_key(level): place for place, level in enumerate(dict.fromkeys(listed))}
        stated = sorted(range(len(keys)), key=lambda position: places.get(keys[position], len(places)))
        fields |= {} if stated == order else {"direction": 0}
        order = stated
        is_ordered |= bool(getattr(table.frame[name].dtype, "ordered", False))
    elif order is None:
        order = sorted(range(len(keys)), key=lambda position: (-counts[position], keys[position]))
    if concept and concept.key == "grade" and "high" in keys and "differ" in name.casefold():
        fields["direction"] = 0  # high differentiation is low grade
    if concept and concept.form == "flag" and keys and set(keys) == {"1", "2"}:
        fields["direction"] = 0  # 1 is as often yes as no
    levels = [found.labels[kept[position]] for position in order]
    if fields["optional"]:
        levels = [NONE_LEVEL, *levels]
        is_ordered = False
    kind = settings.kind if settings.kind in ("ordered", "category") else None
    kind = kind or ("ordered" if is_ordered and len(levels) > 2 else "category")
    variable = Variable(**fields, kind=kind, levels=tuple(levels))
    notices = []
    if unassessed := [label for label, key in zip(found.labels, found.keys, strict=True) if not_assessed(key)]:
        cells = count(int(found.among(unassessed).sum()), "cell")
        message = f"In '{name}', {quoted(unassessed)} means not assessed: {cells} treated as missing."
        notices.append(Notice("note", "Missing values", message, name))
    if nominal and are_codes and len(keys) > 2 and settings.kind is None:
        message = f"'{name}' holds codes, which are read as categories. You can give them labels."
        notices.append(Notice("changed", "Codes", message, name, (column_fix("It is a number", name, kind="number"),)))
    return variable, variable.from_levels(found).values, notices


def _order_before_labels(keys: list[str], labels: dict[str, str], is_stage: bool) -> list[int] | None:
    """Stages that were merged or renamed keep the order that they had. Bare codes have one only under a stage."""
    renamed = {level_key(value): level_key(label) for value, label in labels.items() if level_key(label) in keys}
    before = [*renamed, *(key for key in keys if key not in renamed.values())]
    order = natural_order(before, is_stage) if renamed and (is_stage or not all(map(str.isdecimal, before))) else None
    return order and [keys.index(key) for key in dict.fromkeys(renamed.get(before[at], before[at]) for at in order)]


def _declared_order(table: Table, name: str) -> list[object]:
    dtype = table.frame[name].dtype
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return list(dtype.categories)
    return list(table.value_labels.get(name, {}).values())
