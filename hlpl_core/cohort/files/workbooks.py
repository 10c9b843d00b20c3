"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from dataclasses import replace
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

from hlpl_core.cohort.files.layout import grid_table
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table, check_size, decimal_of
from hlpl_core.errors import InputError
from hlpl_core.wording import count, listing, quoted

_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def check_extent(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell in a tiny file could exhaust memory."""
    for member in archive.namelist():
        if member.startswith("xl/worksheets/"):
            rows = 0
            widest = b""
            for cell in _FILLED_CELL.finditer(archive.read(member)):
                rows = int(cell[2])
                if len(cell[1]) > len(widest) or (len(cell[1]) == len(widest) and cell[1] > widest):
                    widest = cell[1]
            check_size(rows, sum((letter - 64) * 26**place for place, letter in enumerate(reversed(widest))))


def read_workbook(content: bytes, name: str, settings: CohortSettings) -> Table:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    notes: tuple[str, ...] = ()
    if settings.sheet is None:
        sheets = [_load(book, title) for title in names]
        # A cover sheet or a code book often comes first, and is much smaller than the data.
        largest = max(sheet.height * sheet.width for sheet in sheets)
        sheet = next(sheet for sheet in sheets if sheet.height * sheet.width >= largest / 4)
        if others := [other.name for other in sheets if other is not sheet and other.height]:
            notes = (f"Read from the sheet '{sheet.name}'. The workbook also has {quoted(others)}.",)
    else:
        sheet = _load(book, _named(settings.sheet, book.sheet_names, name))
    check_size(sheet.height, sheet.width)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    filled = _fill_merged(rows, sheet)
    table = grid_table(rows, name, settings.header_row)
    if patients := [number for number in filled if number in table.frame.index]:
        what = count(len(patients), "row")
        notes += (f"Values merged down several rows were copied into {what}: row {listing(patients)}.",)
    decimal = settings.decimal or decimal_of(table.frame)
    return replace(table, decimal=decimal, sheet=sheet.name, sheets=tuple(names), notes=notes + table.notes)


def _load(book: CalamineWorkbook, title: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(title, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(title, load_merged_cells=False)


def _fill_merged(rows: list[list[Any]], sheet: CalamineSheet) -> list[int]:
    """Excel keeps a merged value in its first cell alone. Copies it down, and gives the numbers of the rows filled."""
    try:
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return []
    filled = set()
    for (top, column), (bottom, _) in ranges:
        if top >= len(rows) or column >= len(rows[top]) or rows[top][column] == "":
            continue
        for number, row in enumerate(rows[top + 1 : bottom + 1], top + 2):
            # A row with nothing of its own only makes the one above taller, and is no further patient.
            if row[column] == "" and any(cell != "" for cell in row):
                row[column] = rows[top][column]
                filled.add(number)
    return sorted(filled)


def _named(wanted: str, sheets: list[str], name: str) -> str:
    if wanted in sheets:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise InputError(f"{name} has no sheet '{wanted}'. Choose from {quoted(sheets, 20)}, or count them from 1.")
