"""Finding the header and the patients among title rows, comments and totals."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from hlpl_core.cohort.cells import is_missing, tidy
from hlpl_core.cohort.table import ROW_NAME, Table, unique_names
from hlpl_core.errors import InputError
from hlpl_core.wording import count, listing

_VALUE = re.compile(r"[<>≤≥=+−-]*\s*[.,]?\d[\d.,/:' e+-]*%?", re.I)
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|mean|average|median|count|合计|总计", re.I)
_FRACTION = re.compile(r"-?\d*[.,]\d+")
_WIDEST_SAMPLE = 300


@dataclass(frozen=True)
class Layout:
    headers: list[str]  # blank where the file has none
    first_data_row: int  # counted from 0
    note: str | None


def find_layout(top: Sequence[Sequence[object]], header_row: int | None) -> Layout:
    """From the first rows of a file. The data begin where the numeric columns stop holding words."""
    width = max(map(len, top), default=0)
    rows = [[tidy(cell) for cell in row] + [""] * (width - len(row)) for row in top]
    if not any(map(any, rows)):
        raise InputError("The file holds no data. Export the table again, with one row for each patient.")
    if header_row is not None:
        if header_row > len(rows):
            raise InputError(f"There is no row {header_row} among the first {len(rows)}. Correct header_row.")
        if header_row == 0:
            return Layout([""] * width, 0, None)
        return Layout(
            _with_row_name(rows[header_row - 1], len(top[header_row - 1]), top[header_row:]), header_row, None
        )

    sample = [row[:_WIDEST_SAMPLE] for row in rows]
    filled = np.array([[bool(cell) for cell in row] for row in sample])
    value = np.array([[bool(_VALUE.fullmatch(cell)) for cell in row] for row in sample])
    word = np.array([[not is_missing(cell) for cell in row] for row in sample]) & ~value
    # A first column of numbers such as '#12' is no comment.
    comment = np.array([is_comment(row[0]) for row in sample])
    comment &= ~comment[np.flatnonzero(filled.any(axis=1))[-3:]].all()
    sizes = filled.sum(axis=1)
    usual = np.median(sizes[sizes > 1]) if (sizes > 1).any() else 1
    full = sizes >= max(min(2, usual), 0.5 * usual)
    body = np.flatnonzero(full)[full.sum() // 2 :]
    numeric = value[body].sum(axis=0) > 2 * word[body].sum(axis=0)
    words = word[:, numeric].sum(axis=1)
    values = value[:, numeric].sum(axis=1)

    lines = np.flatnonzero(full & ~comment)
    data = [row for row in lines if values[row] >= max(words[row], 1)]
    if len(data) > 1 and data[0] == lines[0] and words[data[0]] > 1 + words[data[1:]].max():
        data = data[1:]  # a header whose names are mostly numbers
    start = int(data[0] if data else lines[0] + 1 if len(lines) else len(rows))
    above = [row for row in range(start) if full[row] and word[row].any()]
    if not above:
        return Layout([""] * width, start, "The file has no header row, so its columns are named by position.")
    variety = {row: len(set(sample[row]) - {""}) for row in above}
    best = [row for row in above if variety[row] >= 0.9 * max(variety.values())]
    header = next((row for row in best if not comment[row]), best[-1])
    # Rows under the header are patients, however sparse, unless they hold words where the numbers go.
    is_note = (words > values) | (comment & ~(full & (values > words)))
    start = 1 + max(row for row in range(header, start) if row == header or is_note[row])
    skipped = [row + 1 for row in range(start) if row != header and sizes[row]]
    note = f"Column names come from row {header + 1}; skipped as titles or notes: row {listing(skipped)}."
    headers = [rows[header][0].removeprefix("#").strip() or rows[header][0], *rows[header][1:]]
    return Layout(_with_row_name(headers, len(top[header]), top[start:]), start, note if skipped else None)


def is_comment(first_cell: str) -> bool:
    """A spreadsheet's errors, such as '#N/A', are gaps."""
    return first_cell.startswith("#") and not is_missing(first_cell)


def _with_row_name(headers: list[str], written: int, below: Sequence[Sequence[object]]) -> list[str]:
    """R and pandas leave the heading of row names blank, or leave it out: the header has `written` cells."""
    rows = [row for row in below if any(map(tidy, row))]
    names = [tidy(row[0]) for row in rows]
    if not names or not all(names) or len(set(names)) < len(names):
        return headers
    # A separator that ends every row also makes the header look short, but no value follows it.
    if all(len(row) > written for row in rows[:-1] or rows) and any(tidy(c) for row in rows for c in row[written:]):
        return [ROW_NAME, *headers[:-1]] if len(headers) == written + 1 else headers
    if not headers[0] and not any(map(_FRACTION.fullmatch, names)):
        return [ROW_NAME, *headers[1:]]
    return headers


def laid_out(table: Table, layout: Layout, last: bool = True) -> Table:
    """Names the columns of rows from under the header, and drops what is no patient. Only the `last` have a footer."""
    frame = table.frame.set_axis(table.frame.index + layout.first_data_row + 1, copy=False)
    filled = frame.notna().to_numpy()
    headers = layout.headers + [""] * (frame.shape[1] - len(layout.headers))
    used = filled.any(axis=0) | np.array([bool(header) for header in headers])
    if not used.all():
        frame = frame.loc[:, used]
        filled = filled[:, used]
    frame.columns = unique_names(header for header, keep in zip(headers, used, strict=True) if keep)

    stray = np.zeros(len(frame), bool)
    if len(frame) and frame.shape[1] > 1:
        first, second = (frame.iloc[:, position] for position in (0, 1))
        stray = ((first == frame.columns[0]) & (second == frame.columns[1])).to_numpy(copy=True)
        for row in np.flatnonzero(filled.any(axis=1))[:-7:-1] if last else ():
            cells = [text for cell in frame.iloc[row] if (text := tidy(cell))]
            footnote = len(cells) == 1 and frame.shape[1] > 2 and re.search(r"^[#*]|\w \w", cells[0])
            if cells and not (footnote or _SUMMARY.fullmatch(cells[0].rstrip(":"))):
                break
            stray[row] = True
    notes = [layout.note] if layout.note else []
    if stray.any():
        what = count(int(stray.sum()), "row")
        notes.append(f"Skipped {what} of totals, notes or repeated headers: row {listing(frame.index[stray])}.")
    keep = filled.any(axis=1) & ~stray
    return replace(table, frame=frame if keep.all() else frame[keep], notes=(*table.notes, *notes))


def with_rows(parts: Iterable[Table], name: str) -> Iterator[Table]:
    filled = (part for part in parts if len(part.frame))
    if (first := next(filled, None)) is None:
        raise InputError(f"{name} has column names but no rows. Add one row for each patient.")
    return chain([first], filled)


def grid_table(rows: list[list[object]], name: str, header_row: int | None) -> Table:
    """From all the cells of a sheet."""
    layout = find_layout(rows[:100], header_row)
    frame = pd.DataFrame(rows[layout.first_data_row :], columns=range(len(layout.headers)), dtype=object)
    return next(with_rows([laid_out(Table(frame.mask(frame == "").infer_objects(), name), layout)], name))
