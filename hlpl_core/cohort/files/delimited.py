"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import clevercsv
import pandas as pd

from hlpl_core.cohort.cells import MISSING, decimal_mark
from hlpl_core.cohort.files.decoding import decode
from hlpl_core.cohort.files.layout import Layout, find_layout, laid_out, with_rows
from hlpl_core.cohort.files.spaced import find_gap, with_tabs
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import SAMPLE_ROWS, Table, check_size
from hlpl_core.errors import InputError
from hlpl_core.storage import without_formula_guard

_DELIMITERS = [",", ";", "\t", "|"]
_LINE_END = re.compile(r"\r\n?|\n")
# Given to the parser, these let it read most number columns at full speed.
_BLANKS = {form for text in MISSING for case in (text, text.upper(), text.title()) for form in (case, f"[{case}]")}
_BLANKS -= {"UNK", "Unk"}  # also a gene, so left for the reader of each column to judge


@dataclass(frozen=True)
class _Form:
    content: bytes  # as the parser is to see it
    codec: str  # that decodes `content`
    encoding: str  # of the file
    notes: tuple[str, ...]
    delimiter: str
    decimal: str | None
    layout: Layout
    width: int
    padded: set[int]  # columns of record numbers, which keep their leading zeros


def read_delimited(content: bytes, name: str, settings: CohortSettings, rows: int | None) -> Iterator[Table]:
    """Whole or, given `rows`, in parts that are parsed as they are needed."""
    content = content.replace(b"\r\r\n", b"\r\n").removesuffix(b"\n\x1a")
    form = _form(content, name, settings)
    # Columns without a name are numbered once the empty ones are dropped, which takes the whole file.
    named = all(form.layout.headers) and len(form.layout.headers) == form.width
    frames = _frames(name, form, rows if named else None)
    filled = (frame for frame in frames if not rows or frame.notna().any(axis=None))
    tables = (Table(frame, name, form.decimal, notes=form.notes, encoding=form.encoding) for frame in filled)
    parts = (
        laid_out(table, form.layout, last=following is None)
        for table, following in pairwise(chain(tables, [None]))
        if table is not None
    )
    return with_rows(parts, name)


def _text(content: bytes, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding)


def _form(content: bytes, name: str, settings: CohortSettings) -> _Form:
    decoded = decode(content, name, settings.encoding)
    text = decoded.text
    codec = "utf-8-sig" if decoded.encoding == "utf-8" else decoded.encoding
    lines = _LINE_END.split(text[:2_000_000], SAMPLE_ROWS)[:SAMPLE_ROWS]
    if gap := find_gap(lines):
        text = with_tabs(_LINE_END.split(text), gap, name)
        content = text.encode()
        codec = "utf-8"
        delimiter = "\t"
    else:
        delimiter = _delimiter(lines)
    try:
        top = list(islice(csv.reader(_text(content, codec), delimiter=delimiter, skipinitialspace=True), SAMPLE_ROWS))
    except csv.Error:
        raise InputError(f'{name} has a quotation mark (") that is never closed. Remove or close it.') from None
    check_size(max(text.count("\n"), text.count("\r")) - SAMPLE_ROWS, max(map(len, top), default=0))
    layout = find_layout([list(map(without_formula_guard, row)) for row in top[:100]], settings.header_row)
    body = top[layout.first_data_row :]
    last = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]
    _refuse_misaligned(last, name, delimiter, layout.first_data_row, layout.headers, body)
    decimal = settings.decimal or decimal_mark(cell for row in body for cell in row[:300])
    padded = {position for row in body for position, cell in enumerate(row) if cell[:1] == "0" and cell[1:].isdigit()}
    width = max(len(layout.headers), *map(len, top))
    return _Form(content, codec, decoded.encoding, decoded.notes, delimiter, decimal, layout, width, padded)


def _delimiter(lines: list[str]) -> str:
    sample = [line for line in lines[:-1] or lines if line and line[0] != "#"][-12:] or lines
    dialect = clevercsv.Sniffer().sniff("\n".join(sample)[:30_000], delimiters=_DELIMITERS)
    return (dialect and dialect.delimiter) or ","


def _frames(name: str, form: _Form, rows: int | None) -> Iterator[pd.DataFrame]:
    may_be_guarded = b"'" in form.content
    try:
        reader = pd.read_csv(
            _text(form.content, form.codec),
            sep=form.delimiter,
            names=range(form.width),
            skiprows=form.layout.first_data_row,
            dtype=dict.fromkeys(form.padded, str),
            decimal=form.decimal or ".",
            na_values=_BLANKS,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            iterator=True,
            chunksize=rows,
        )
        for frame in reader:
            check_size(*frame.shape)
            yield _without_formula_guards(frame) if may_be_guarded else frame
    except pd.errors.ParserError as error:
        if "read(nbytes)" in str(error):  # pandas' name for Ctrl-C: nothing else stops a read from memory
            raise KeyboardInterrupt from None
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(
            f"{name} is damaged ({cause}). Look there for a stray separator or quotation mark, or export it again."
        ) from None


def _without_formula_guards(frame: pd.DataFrame) -> pd.DataFrame:
    """So that a file written by HLPL reads back the same."""
    for column in frame.columns[frame.dtypes == "object"]:
        if any(without_formula_guard(cell) is not cell for cell in frame[column].unique()):
            frame[column] = frame[column].map(without_formula_guard)
    return frame


def _refuse_misaligned(
    last: str, name: str, delimiter: str, start: int, headers: list[str], body: list[list[str]]
) -> None:
    """A cut-off last row, or a stray separator, would put values under the wrong names."""
    widths = [len(row) for row in body if len(row) > 1]
    if not widths:
        return
    usual = max(set(widths), key=widths.count)
    for number, row in enumerate(body, start + 1):
        if (
            len(row) > usual
            and any(row[usual:])
            and not any(headers[usual:])
            and widths.count(len(row)) < len(body) / 2
        ):
            raise InputError(
                f"Row {number} of {name} has {len(row)} cells where the others have {usual}. "
                "Put quotation marks around any value that contains the separator."
            )
    cells = len(next(csv.reader([last], delimiter=delimiter), []))
    if 1 < cells < usual and '"' not in last and min(widths[:-1], default=0) >= usual and " " not in last[:12]:
        raise InputError(
            f"{name} seems to be cut off: its last row has {cells} of {usual} cells. Export or download it again."
        )
