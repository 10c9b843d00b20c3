"""What a researcher should know about a cohort before training on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from hlpl_core.cohort.cells import tidy
from hlpl_core.errors import Fix
from hlpl_core.wording import listing

# Worst first: it prevents training; it needs a decision; it was dealt with and can be undone; it is worth knowing.
Severity = Literal["stop", "ask", "changed", "note"]
_MOST_ROWS = 12
SEVERITIES: tuple[Severity, ...] = ("stop", "ask", "changed", "note")


@dataclass(frozen=True)
class Notice:
    severity: Severity
    topic: str
    message: str
    column: str | None = None
    fixes: tuple[Fix, ...] = ()
    cells: pd.Series | None = field(default=None, compare=False)  # those concerned, as written, by row of the file


def changed_cells(notices: Sequence[Notice]) -> pd.DataFrame:
    """Every cell and row that was not taken as written."""
    rows = [
        (row, notice.column or "", tidy(cell), notice.topic)
        for notice in notices
        if notice.cells is not None
        for row, cell in notice.cells.items()
    ]
    return pd.DataFrame(rows, columns=["Row", "Column", "As written", "Check"])


def column_fix(label: str, column: str, **change: Any) -> Fix:
    return Fix(label, {"columns": {column: change}})


def leave_out(*columns: str) -> Fix:
    return Fix("Leave it out" if len(columns) == 1 else "Leave them out", {"exclude": columns})


def without_rows(rows: Sequence[int]) -> Fix:
    label = "Leave that row out" if len(rows) == 1 else "Leave those rows out"
    return Fix(label, {"rows": {row: {"exclude": True} for row in rows}})


def rows_notice(severity: Severity, topic: str, cells: pd.Series, what: str, fixes: tuple[Fix, ...] = ()) -> Notice:
    """Names the rows of `cells`, which are part of one column and all have `what`."""
    rows = f"row {cells.index[0]} has" if len(cells) == 1 else f"rows {listing(cells.index, _MOST_ROWS)} have"
    return Notice(severity, topic, f"In '{cells.name}', {rows} {what}.", str(cells.name), fixes, cells)
