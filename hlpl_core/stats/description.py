"""Table 1, and correlations between predictors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN, group_name, grouped, level_counts, pool_levels
from hlpl_core.cohort.variable import Variable
from hlpl_core.stats.kaplan_meier import groups_of
from hlpl_core.wording import number

_MOST_LEVELS = 10


def table_one(cohort: Cohort, groups: dict[str, Bools] | None = None) -> pd.DataFrame:
    """Median (quartiles) or count (share of those known), for all patients and for each group.

    Levels too rare to show are pooled; if they are still too few, they are counted as missing.
    """
    groups = {"All": np.ones(len(cohort), bool)} | {name: rows for name, rows in (groups or {}).items() if rows.any()}
    lines = []
    for variable, values in zip(cohort.variables, cohort.values.T, strict=True):
        shown = _shown_levels(variable, values)
        known = ~np.isnan(grouped(values, shown) if variable.levels else values)
        parts = [values[rows & known] for rows in groups.values()]
        missing = f"{(~known).sum():,} ({(~known).mean():.0%})" if not known.all() else "0"
        if not variable.levels:
            lines.append([variable.title, "median (quartiles)", *map(_quartiles, parts), missing])
            continue
        for place, levels in enumerate(shown):
            name = group_name(variable, levels)
            counts = [
                f"{np.isin(part, levels).sum():,} ({np.isin(part, levels).sum() / max(len(part), 1):.0%})"
                for part in parts
            ]
            lines.append(["" if place else variable.title, name, *counts, "" if place else missing])
    headers = [f"{name} (n = {rows.sum():,})" for name, rows in groups.items()]
    return pd.DataFrame(lines, columns=["Variable", "Level", *headers, "Missing"])


def numeric_table_one(cohort: Cohort, groups: dict[str, Bools]) -> pd.DataFrame:
    """Table 1 as numbers: a row for each group and each number or level. A share is of those known."""
    lines = []
    for group, rows in ({"All": np.ones(len(cohort), bool)} | groups).items():
        for variable, values in zip(cohort.variables, cohort.values[rows].T, strict=True):
            known = pd.Series(values).dropna()
            line = {"group": group, "variable": variable.name, "known": len(known), "missing": len(values) - len(known)}
            if not variable.levels:
                lines.append(line | dict(zip(("q1", "median", "q3"), known.quantile([0.25, 0.5, 0.75]), strict=True)))
            for place, level in enumerate(variable.levels):
                lines.append(line | {"level": level, "count": (known == place).sum(), "share": (known == place).mean()})
    columns = ["group", "variable", "level", "known", "missing", "count", "share", "median", "q1", "q3"]
    return pd.DataFrame(lines, columns=columns)


def _shown_levels(variable: Variable, values: Floats) -> list[list[int]]:
    if not variable.levels:
        return []
    counts = level_counts(variable, values)
    crowded = np.sort(counts)[-_MOST_LEVELS] + 1 if len(counts) > _MOST_LEVELS else 0
    return pool_levels(variable, counts, crowded)


def groupings(cohort: Cohort) -> dict[str, dict[str, Bools]]:
    """The ways in which Table 1 can be divided."""
    event = cohort.outcome.event
    name = cohort.event_name
    choices = {"Status": {f"No {name}": ~event, name.capitalize(): event}}
    if cohort.treatment:
        groups, names = groups_of(*cohort.treatment)
        choices["Treatment"] = {name: groups == place for place, name in enumerate(names)}
    return choices


def _quartiles(values: Floats) -> str:
    if len(values) < 2 * FEWEST_SHOWN:
        return "–"
    low, middle, high = map(number, np.quantile(values, [0.25, 0.5, 0.75]))
    return f"{middle} ({low} to {high})"


def correlations(variables: Sequence[Variable], values: Floats, method: str = "spearman") -> pd.DataFrame:
    """Between numbers, ordered and two-level variables, on the patients who have both; alike ones side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    usable = [p for p, variable in enumerate(variables) if variable.kind != "category" or len(variable.levels) == 2]
    sample = values[:: 1 + len(values) // 20_000, usable]
    matrix = pd.DataFrame(sample, columns=[variables[p].label for p in usable]).corr(method, min_periods=10)
    order = leaves_list(linkage(matrix.abs().fillna(0), "average")) if len(usable) > 2 else np.arange(len(usable))
    return matrix.iloc[order, order]
