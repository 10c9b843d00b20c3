"""Values that the settings name but too few patients have. One could be a patient's story, so none is shared."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.cohort.cells import read_levels
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.outcomes.status import BLANK, status_levels
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table

WITHHELD = "(withheld)"
REMARK = (
    f"# Values that fewer than {FEWEST_SHOWN} patients have are withheld here. The study's own settings have them.\n"
)
_STATUS_LISTS = ("event_value", "competing_value", "censored_value")


def with_rare_values_marked(cohort: Cohort, file: Table, enrolled: Table) -> Cohort:
    """With `rare_values` filled in. `file` is as written; `enrolled` has a row for each patient, with their labels."""
    settings = cohort.settings
    rare = {}
    for name, values in _named_values(settings).items():
        rare[name] = _too_few(values, _holders(cohort, file, enrolled, name, values))
    for name, members in settings.one_hot.items():  # each of these headers names a level
        marked = [read_levels(enrolled.frame[enrolled.require(member, name)]).among([1, "yes"]) for member in members]
        rare[name] = rare.get(name, ()) + _too_few(list(members), [int(flags.sum()) for flags in marked])
    # The reason for which a filter left rows out quotes the values that it kept.
    dropped = cohort.dropped
    for name in settings.where:
        for value in rare[name]:
            dropped = _reworded(dropped, f"'{value}'")
    rare = {name: values for name, values in rare.items() if values}
    return replace(cohort, settings=settings.model_copy(update={"rare_values": rare}), dropped=dropped)


def _too_few(values: list[str], holders: list[int]) -> tuple[str, ...]:
    return tuple(value for value, count in zip(values, holders, strict=True) if count < FEWEST_SHOWN)


def _reworded(dropped: dict[str, int], quotation: str) -> dict[str, int]:
    reworded: dict[str, int] = {}
    for reason, rows in dropped.items():
        shown = reason.replace(quotation, WITHHELD)
        reworded[shown] = reworded.get(shown, 0) + rows
    return reworded


def _named_values(settings: CohortSettings) -> dict[str, list[str]]:
    """By column."""
    named = {name: list(values) for name, values in settings.where.items()}
    for name, column in settings.columns.items():
        values = [
            *column.labels,
            *column.labels.values(),
            *column.missing,
            *(column.levels or ()),
            *filter(None, [column.reference]),
        ]
        named.setdefault(name, []).extend(values)
    for outcome in (settings, settings.death_outcome) if settings.death else (settings,):
        if outcome.event:
            statuses = [value for key in _STATUS_LISTS for value in getattr(outcome, key) if value != BLANK]
            named.setdefault(outcome.event, []).extend(statuses)
    return {name: list(dict.fromkeys(values)) for name, values in named.items() if values or name in settings.where}


def _holders(cohort: Cohort, file: Table, enrolled: Table, name: str, values: list[str]) -> list[int]:
    """How many patients have each value, whether it is the file's own or what that became."""
    settings = cohort.settings
    forms = []
    if found := file.find(name):
        forms.append(read_levels(file.frame[found].loc[enrolled.frame.index]))
        is_status = found in (settings.event, settings.death_outcome.event)
        forms.append(status_levels(enrolled, found) if is_status else read_levels(enrolled.frame[found]))
    if (column := cohort.columns.get(name)) and column.variable and column.variable.levels:
        forms.append(read_levels(pd.Series(column.variable.cells(column.values))))
    holders = []
    for value in values:
        spellings = [value, *file.spelt_out(found or name, [value])]
        holders.append(max((int(levels.among(spellings).sum()) for levels in forms), default=0))
    if found and (codes := settings.column(name).missing):
        # A code for unknown may be the very reason that its patients are not enrolled.
        everyone = file.frame.drop_duplicates(file.find(settings.id)) if settings.id else file.frame
        levels = read_levels(everyone[found])
        for place in np.flatnonzero(np.isin(values, codes)):
            holders[place] = int(levels.among([values[place]]).sum())
    return holders


def withhold(written: dict[str, Any], settings: CohortSettings) -> bool:
    """Takes the rare values of `settings` out of its `written` form, and says whether there were any.

    A list that chooses patients keeps a mark in their place. Emptied, it would choose others without a question.
    """
    for name, rare in settings.rare_values.items():
        lists = [(written.get("where", {}), name)]
        lists += [(written, key) for key in _STATUS_LISTS if name == settings.event]
        if name == settings.death_outcome.event:
            lists += [(written.get("death_outcome", {}), key) for key in _STATUS_LISTS]
        for parent, key in lists:
            if key in parent:
                parent[key] = list(dict.fromkeys(WITHHELD if value in rare else value for value in parent[key]))
        column = written.get("columns", {}).get(name, {})
        for parent, key in ((column, "missing"), (column, "levels"), (written.get("one_hot", {}), name)):
            if key in parent:
                parent[key] = [value for value in parent[key] if value not in rare]
        if "labels" in column:
            column["labels"] = {key: label for key, label in column["labels"].items() if not {key, label} & set(rare)}
        if column.get("reference") in rare:
            del column["reference"]
    return bool(settings.rare_values)
