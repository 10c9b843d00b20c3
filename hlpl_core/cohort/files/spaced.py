"""Text whose columns are separated by spaces, as R writes it, or lined up with them."""

import re
from statistics import mode

from hlpl_core.cohort.files.layout import is_comment
from hlpl_core.errors import InputError

# Any run of spaces; two or more, where cells hold single spaces; exactly one, where cells may be empty.
_GAPS = [re.compile(" +"), re.compile(" {2,}"), re.compile(" ")]
_QUOTED = re.compile(r'"[^"]*"')
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_OTHER_SEPARATOR = re.compile(r"[;\t|]|(?<!\d),|,(?!\d)")  # a comma between digits may be a decimal mark


def find_gap(top: list[str]) -> re.Pattern[str] | None:
    """What lies between the cells of a file's first lines. None unless it is spaces."""
    lines = [_QUOTED.sub("text", line) for line in top if _holds_cells(line)]
    if len(lines) < 2 or any(map(_OTHER_SEPARATOR.search, lines)):
        return None
    fitting = {gap: _rows_that_fit([_cells(line, gap) for line in lines]) for gap in _GAPS}
    best = max(fitting, key=fitting.__getitem__)
    return best if fitting[best] > len(lines) / 2 else None


def with_tabs(lines: list[str], gap: re.Pattern[str], name: str) -> str:
    """The same table with tabs for gaps. A row of another width would put values under the wrong names."""
    rows = {number: _cells(line, gap) for number, line in enumerate(lines, 1) if _holds_cells(line)}
    width = mode(map(len, rows.values()))
    header = min(rows)
    for number, cells in rows.items():
        lacks_row_name = number == header and len(cells) == width - 1
        if len(cells) != width and not lacks_row_name:
            raise InputError(
                f"Row {number} of {name} has {len(cells)} cells between its spaces where the others have {width}. "
                "Put quotation marks around text with spaces in it and write NA in empty cells, or save it as CSV."
            )
    return "".join("\t".join(rows.get(number, [line])) + "\n" for number, line in enumerate(lines, 1))


def _holds_cells(line: str) -> bool:
    return bool(line.strip()) and not is_comment(line.split()[0])


def _cells(line: str, gap: re.Pattern[str]) -> list[str]:
    # Spaces at either end are padding, unless each space is a separator.
    pieces = (line if gap.pattern == " " else line.strip(" ")).split('"')
    pieces[::2] = [gap.sub("\t", outside_quotes) for outside_quotes in pieces[::2]]
    return '"'.join(pieces).split("\t")


def _rows_that_fit(rows: list[list[str]]) -> int:
    """How many rows have the usual width; 0 if they look like one column of phrases, such as '2.2 cm'."""
    header, *body = rows
    width = mode(map(len, body))
    usual = [row for row in body if len(row) == width]
    numbers = max(sum(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in usual)
    is_table = numbers >= 2 or (numbers == 1 and width >= 3)
    if not is_table or len(header) < max(width - 1, 2):
        return 0
    return len(usual) + (len(header) <= width)
