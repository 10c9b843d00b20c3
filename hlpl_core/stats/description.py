"""Table 1, and correlations between predictors."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN, group_name, grouped, level_counts, pool_levels
from hlpl_core.cohort.variable import Variable
from hlpl_core.stats.group_differences import counts_test_p, difference_in_means, difference_in_shares, rank_test_p
from hlpl_core.wording import number, p_value, percent

_MOST_LEVELS = 10


class Patients(Protocol):
    """A cohort, or several stacked."""

    @property
    def variables(self) -> tuple[Variable, ...]: ...

    @property
    def values(self) -> Floats: ...


def table_one(
    patients: Patients, groups: dict[str, Bools] | None = None, weights: Floats | None = None, compare: bool = False
) -> pd.DataFrame:
    """Median (quartiles) or count (share of those known), for all patients and for each group.

    Levels too rare to show are pooled; if they are still too few, they are counted as missing. Each patient counts for
    their `weights` (n,), if given. `compare` adds the columns of `group_differences`.
    """
    weight = np.ones(len(patients.values)) if weights is None else weights
    groups = {name: rows for name, rows in (groups or {}).items() if rows.any()}
    columns = [("All", weight > 0), *((name, rows & (weight > 0)) for name, rows in groups.items())]
    lines: list[list[str]] = []
    first_lines = []
    for variable, values in zip(patients.variables, patients.values.T, strict=True):
        shown = _shown_levels(variable, values)
        values = grouped(values, shown) if variable.levels else values
        known = ~np.isnan(values)
        parts = [(values[rows & known], weight[rows & known]) for _, rows in columns]
        unknown = weight[~known].sum()
        missing = _share(unknown, weight.sum()) if unknown else "0"
        first_lines.append(len(lines))
        if not shown:
            cells = ["–" if variable.levels else _quartiles(*part) for part in parts]
            lines.append([variable.title, "" if variable.levels else "median (quartiles)", *cells, missing])
        for place, levels in enumerate(shown):
            cells = [_share(own[part == place].sum(), own.sum()) for part, own in parts]
            lines.append(
                ["" if place else variable.title, group_name(variable, levels), *cells, "" if place else missing]
            )
    headers = [f"{name} (n = {weight[rows].sum():,.0f})" for name, rows in columns]
    table = pd.DataFrame(lines, columns=["Variable", "Level", *headers, "Missing"])
    if compare and len(groups) > 1:
        differences = group_differences(patients, groups, weights).set_axis(first_lines)
        if weights is None:
            table["p"] = differences["p"].map(p_value)
        table["SMD"] = differences["smd"].map(lambda size: "–" if np.isnan(size) else f"{size:.2f}")
    return table.fillna("")


def group_differences(patients: Patients, groups: dict[str, Bools], weights: Floats | None = None) -> pd.DataFrame:
    """For each variable, on recorded values: `p`, and `smd`, the largest standardised difference between two groups.

    With `weights` (n,) there is no p, since matched or weighted groups are no independent samples.
    """
    weight = np.ones(len(patients.values)) if weights is None else weights
    lines = []
    for variable, values in zip(patients.variables, patients.values.T, strict=True):
        shown = _shown_levels(variable, values)
        values = grouped(values, shown) if variable.levels else values
        members = [rows & ~np.isnan(values) & (weight > 0) for rows in groups.values()]
        if variable.levels:
            counts = np.array(
                [np.bincount(values[rows].astype(int), weight[rows], len(shown)) for rows in members], float
            )
            p = counts_test_p(counts) if weights is None else np.nan
            lines.append((variable.name, p, difference_in_shares(counts)))
        else:
            parts = [values[rows] for rows in members]
            p = rank_test_p(parts) if weights is None else np.nan
            lines.append((variable.name, p, difference_in_means(parts, [weight[rows] for rows in members])))
    return pd.DataFrame(lines, columns=["variable", "p", "smd"])


def numeric_table_one(patients: Patients, groups: dict[str, Bools]) -> pd.DataFrame:
    """Table 1 as numbers: a row for each group and each number or level. A share is of those known."""
    lines = []
    for group, rows in ({"All": np.ones(len(patients.values), bool)} | groups).items():
        for variable, values in zip(patients.variables, patients.values[rows].T, strict=True):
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


def _share(patients: float, known: float) -> str:
    if not known:
        return "–"
    share = patients / known
    return f"{patients:,.0f} ({percent(share) if 0 < share < 1 else f'{share:.0%}'})"


def _quartiles(values: Floats, weights: Floats) -> str:
    if len(values) < 2 * FEWEST_SHOWN:
        return "–"
    shares = [0.25, 0.5, 0.75]
    if np.ptp(weights):
        low, middle, high = np.quantile(values, shares, weights=weights, method="inverted_cdf")
    else:
        low, middle, high = np.quantile(values, shares)
    return f"{number(middle)} ({number(low)} to {number(high)})"


def correlations(variables: Sequence[Variable], values: Floats, method: str = "spearman") -> pd.DataFrame:
    """Between numbers, ordered and two-level variables, on the patients who have both; alike ones side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    usable = [p for p, variable in enumerate(variables) if variable.kind != "category" or len(variable.levels) == 2]
    sample = values[:: 1 + len(values) // 20_000, usable]
    matrix = pd.DataFrame(sample, columns=[variables[p].label for p in usable]).corr(method, min_periods=10)
    order = leaves_list(linkage(matrix.abs().fillna(0), "average")) if len(usable) > 2 else np.arange(len(usable))
    return matrix.iloc[order, order]
