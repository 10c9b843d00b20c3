"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import charset_normalizer
import clevercsv
import pandas as pd

from hlpl_core.cohort.cells import MISSING, decimal_mark
from hlpl_core.cohort.layout import Layout, find_layout, laid_out, with_rows
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import SAMPLE_ROWS, Table, check_size
from hlpl_core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb18030", "big5"]
_DELIMITERS = [",", ";", "\t", "|"]
_LINE_END = re.compile(r"\r\n?|\n")
# Given to the parser, these let it read most number columns at full speed.
_BLANKS = {form for text in MISSING for case in (text, text.upper(), text.title()) for form in (case, f"[{case}]")}


@dataclass(frozen=True)
class _Form:
    encoding: str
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
    frames = _frames(content, name, form, rows if named else None)
    filled = (frame for frame in frames if not rows or frame.notna().any(axis=None))
    parts = (
        laid_out(Table(frame, name, form.decimal), form.layout, last=following is None)
        for frame, following in pairwise(chain(filled, [None]))
    )
    return with_rows(parts, name)


def _text(content: bytes, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding)


def _form(content: bytes, name: str, settings: CohortSettings) -> _Form:
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    text = str(decoded or "")
    if not decoded or re.search(r"[\x00-\x08\x0e-\x19]", text[:100_000]):
        raise InputError(f"{name} is not a table that HLPL can read. Save it as CSV (UTF-8) or as an Excel workbook.")
    lines = _LINE_END.split(text[:2_000_000].removeprefix("\ufeff"), SAMPLE_ROWS)[:SAMPLE_ROWS]
    sample = [line for line in lines[:-1] or lines if line and line[0] != "#"][-12:] or lines
    dialect = clevercsv.Sniffer().sniff("\n".join(sample)[:30_000], delimiters=_DELIMITERS)
    delimiter = (dialect and dialect.delimiter) or ","
    encoding = "utf_8_sig" if decoded.encoding == "utf_8" else decoded.encoding
    try:
        top = list(
            islice(csv.reader(_text(content, encoding), delimiter=delimiter, skipinitialspace=True), SAMPLE_ROWS)
        )
    except csv.Error:
        raise InputError(f'{name} has a quotation mark (") that is never closed. Remove or close it.') from None
    check_size(max(text.count("\n"), text.count("\r")) - SAMPLE_ROWS, max(map(len, top), default=0))
    layout = find_layout(top[:100], settings.header_row)
    body = top[layout.first_data_row :]
    last = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]
    _refuse_misaligned(last, name, delimiter, layout.first_data_row, layout.headers, body)
    decimal = settings.decimal or decimal_mark(cell for row in body for cell in row[:300])
    padded = {position for row in body for position, cell in enumerate(row) if cell[:1] == "0" and cell[1:].isdigit()}
    return _Form(encoding, delimiter, decimal, layout, max(len(layout.headers), *map(len, top)), padded)


def _frames(content: bytes, name: str, form: _Form, rows: int | None) -> Iterator[pd.DataFrame]:
    try:
        reader = pd.read_csv(
            _text(content, form.encoding),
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
            yield frame
    except pd.errors.ParserError as error:
        if "read(nbytes)" in str(error):  # pandas' name for Ctrl-C: nothing else stops a read from memory
            raise KeyboardInterrupt from None
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(
            f"{name} is damaged ({cause}). Look there for a stray separator or quotation mark, or export it again."
        ) from None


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
