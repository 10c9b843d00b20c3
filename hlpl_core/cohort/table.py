"""A file's contents as named columns of raw cells."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from hlpl_core.cohort.cells import decimal_mark, tidy
from hlpl_core.errors import InputError
from hlpl_core.wording import quoted

MAX_BYTES = 250_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
SAMPLE_ROWS = 200
ROW_NAME = "row_name"  # the column of row names that R and pandas write with no heading


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame  # indexed by row number in the file
    name: str = "the table"
    decimal: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)  # from SPSS, Stata and SAS
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # column -> code -> label, in order
    notes: tuple[str, ...] = ()
    encoding: str | None = None  # of a text file

    def find(self, name: str) -> str | None:
        """The column of that name, forgiving case and spacing where that leaves one answer."""
        if name in self.frame:
            return name
        if name == "column_1" and ROW_NAME in self.frame:  # its name in older settings files
            return ROW_NAME
        alike = [column for column in self.frame if column.casefold() == tidy(name).casefold()]
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str, role: str) -> str:
        if found := self.find(name):
            return found
        by_case = {column.casefold(): column for column in self.frame}
        close = [by_case[match] for match in difflib.get_close_matches(name.casefold(), by_case)]
        advice = f"Did you mean {quoted(close, last='or')}?" if close else f"Choose from {quoted(self.frame, 12)}."
        raise InputError(f"There is no column '{name}' ({role}) in {self.name}. {advice}")

    def spelt_out(self, column: str, values: Iterable[str]) -> list[str]:
        """`values`, with any codes replaced by the labels that the file gives them."""
        return [self.value_labels.get(column, {}).get(value, value) for value in values]


def check_size(rows: int, columns: int) -> None:
    sizes = (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns"), (rows * columns, MAX_CELLS, "cells")
    for size, limit, noun in sizes:
        if size > limit:
            raise InputError(
                f"The table has {size:,} {noun}; the limit is {limit:,}. Remove those that are not needed."
            )


def unique_names(headers: Iterable[object]) -> list[str]:
    """Blank headers are named by position, and repeats are numbered."""
    names: dict[str, None] = {}
    for position, header in enumerate(headers, 1):
        stem = name = tidy(header) or f"column_{position}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{stem} ({copy})"
        names[name] = None
    return list(names)


def decimal_of(frame: pd.DataFrame) -> str | None:
    texts = frame.head(SAMPLE_ROWS).select_dtypes(exclude="number").to_numpy().ravel()
    return decimal_mark(cell for cell in texts if isinstance(cell, str))


def frame_table(frame: pd.DataFrame, name: str = "the table") -> Table:
    """A DataFrame from the caller, which is left untouched."""
    check_size(*frame.shape)
    frame = frame.set_axis(unique_names(frame.columns), axis=1, copy=False).set_axis(
        range(1, len(frame) + 1), copy=False
    )
    return Table(frame, name, decimal_of(frame))
