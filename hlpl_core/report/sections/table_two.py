"""Univariable and multivariable hazard ratios side by side, with a row for each level."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from hlpl_core.report.blocks import Block, Grid
from hlpl_core.stats.hazard_ratios import fine_gray_part
from hlpl_core.wording import p_value, ratio_with_interval

_HEADINGS = (
    *("Variable", "Level", "Patients", "Events"),
    *("Univariable HR (95% CI)", "p", "Multivariable HR (95% CI)", "Multivariable p"),
)
REFERENCE_ROWS = "Where a variable has over two levels, the p in its reference row is of all of them together."


def side_by_side(title: str, alone: pd.DataFrame, together: pd.DataFrame, strata: Collection[str] = ()) -> list[Block]:
    """From two tables as `effects_table` gives them. Where events compete, Fine and Gray's ratios get a second table.

    `strata` are the labels of the variables that the multivariable model is stratified by.
    """
    fine_gray_alone = fine_gray_part(alone)
    fine_gray_together = fine_gray_part(together)
    if fine_gray_alone is None or fine_gray_together is None:
        return [Grid(title, _printed(alone, together, strata))]
    return [
        Grid(f"{title}, cause-specific", _printed(alone, together, strata)),
        Grid(f"{title}, by Fine and Gray's model", _printed(fine_gray_alone, fine_gray_together, strata)),
    ]


def _printed(alone: pd.DataFrame, together: pd.DataFrame, strata: Collection[str]) -> pd.DataFrame:
    models = [
        {label: rows.to_dict("records") for label, rows in t.groupby("variable", sort=False)} for t in (alone, together)
    ]
    lines = []
    for label, terms in (models[0] | models[1]).items():
        first = terms[0]
        has_reference_row = first["reference_patients"] > 0
        levels = []
        if has_reference_row:
            levels.append((first["reference"], first["reference_patients"], first["reference_events"]))
        for term in terms:
            against = f" vs {term['reference']}" if term["reference"] and not has_reference_row else ""
            levels.append((term["contrast"] + against, term["patients"], term["events"]))
        alone_cells, together_cells = (_cells(model.get(label), has_reference_row, len(levels)) for model in models)
        if label in strata:
            together_cells[0] = ("strata", "")
        for place, (level, patients, events) in enumerate(levels):
            counts = (f"{patients:,.0f}", f"{events:,.0f}")
            lines.append(("" if place else label, level, *counts, *alone_cells[place], *together_cells[place]))
    return pd.DataFrame(lines, columns=list(_HEADINGS))


def _cells(terms: list[dict[str, Any]] | None, has_reference_row: bool, rows: int) -> list[tuple[str, str]]:
    """The ratio and p of each of a variable's rows in one model, which may not hold it."""
    if terms is None:
        return [("", "")] * rows
    cells = []
    if has_reference_row:
        cells.append(("reference", p_value(terms[0]["variable_p"]) if len(terms) > 1 else ""))
    for term in terms:
        ratio = ratio_with_interval(term["hazard_ratio"], term["low"], term["high"])
        cells.append((f"{ratio}†" if term["shrunk"] else ratio, p_value(term["p"])))
    return cells
