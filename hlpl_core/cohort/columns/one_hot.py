"""Sets of yes-or-no columns, such as stage_1, stage_2 and stage_3, that are the levels of one variable."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cells import YES_OR_NO, read_levels
from hlpl_core.cohort.notice import Notice
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix
from hlpl_core.wording import quoted

_NONE_OF_THESE = "None of these"
_SEPARATOR = re.compile(r"[_.:= -]+")
_MOST_LEVELS = 60


def level_of(variable: str, column: str) -> str:
    return column.removeprefix(variable).lstrip("_.:= -") or column


def _flags(column: pd.Series) -> Floats:
    """1, 0, or NaN for anything else."""
    levels = read_levels(column)
    answers = [{"yes": 1, "no": 0}.get(YES_OR_NO.get(key, key), np.nan) for key in levels.keys]
    return levels.per_cell(answers, np.nan)


def combined(table: Table, variable: str, columns: Sequence[str]) -> pd.Series:
    """Each row's level; blank where two are marked, or where none is and some are unknown."""
    flags = np.column_stack([_flags(table.frame[table.require(name, f"part of '{variable}'")]) for name in columns])
    marked = np.nansum(flags, axis=1)
    levels = np.array([level_of(variable, name) for name in columns], object)[np.nan_to_num(flags).argmax(axis=1)]
    levels[marked == 0] = _NONE_OF_THESE
    levels[(marked > 1) | ((marked == 0) & np.isnan(flags).any(axis=1))] = None
    return pd.Series(levels, table.frame.index, name=variable)


def with_proposed_sets(table: Table, settings: CohortSettings) -> CohortSettings:
    proposed = _proposed(table, settings) if settings.predictors is None else {}
    return settings.changed(one_hot=proposed | settings.one_hot) if proposed else settings


def with_sets_combined(table: Table, settings: CohortSettings) -> tuple[Table, list[Notice]]:
    frame = table.frame
    notices = []
    for variable, columns in settings.one_hot.items():
        if columns and variable not in frame:  # a cleaned cohort has the variable itself
            levels = combined(table, variable, columns)
            place = frame.columns.get_loc(table.require(columns[0], f"part of '{variable}'"))
            frame = frame.drop(columns=[table.find(name) for name in columns])
            frame.insert(min(place, frame.shape[1]), variable, levels)
            undo = Fix("Keep them apart", {"one_hot": {variable: ()}, "forget": variable})
            message = f"{quoted(columns, 4)} are read as the levels of one variable, '{variable}'."
            notices.append(Notice("changed", "One variable in several columns", message, variable, (undo,)))
    return replace(table, frame=frame), notices


def _proposed(table: Table, settings: CohortSettings) -> dict[str, tuple[str, ...]]:
    """Columns that start alike, of which no row has two. Those that the settings name are left alone."""
    named = {*settings.include, *settings.exclude, *settings.known_later, *settings.columns, *settings.where}
    named |= {settings.event or "", settings.treatment or ""}
    by_stem = defaultdict(list)
    for name in table.frame:
        for separator in _SEPARATOR.finditer(name):
            by_stem[name[: separator.start()]].append(name)
    sample = table.frame.head(5000)
    found = dict[str, tuple[str, ...]]()
    for stem, names in by_stem.items():
        if not stem or not 1 < len(names) <= _MOST_LEVELS or table.find(stem) or not named.isdisjoint(names):
            continue
        names = [name for name in names if sample[name].nunique() <= 3]
        flags = {name: marked for name in names if not np.isnan(marked := _flags(sample[name])).all()}
        if len(flags) > 1 and not any(set(flags) & set(earlier) for earlier in found.values()):
            marks = np.nan_to_num(np.array(list(flags.values())))
            shares = marks.mean(axis=1)
            overlaps_expected = len(sample) * (shares.sum() ** 2 - (shares**2).sum()) / 2
            enough = shares.sum() > 0.9 or (len(flags) > 2 and overlaps_expected > 12)
            if marks.sum(axis=0).max() == 1 and enough and overlaps_expected > 3:
                found[stem] = tuple(flags)
    return found
