"""The numbers of a report's figures and tables, which every format shares."""

from hlpl_core.report.blocks import Grid, Plot
from hlpl_core.report.document import Document
from hlpl_core.wording import file_stem


def figures(document: Document) -> dict[Plot, int]:
    return {plot: number for number, plot in enumerate(document.every(Plot), 1)}


def tables(document: Document) -> dict[Grid, str]:
    """The printed tables are 1, 2 and so on. Those that only the workbook holds follow, as S1, S2 and so on."""
    printed = [grid for grid in document.every(Grid) if grid.shown]
    supplementary = [grid for grid in document.every(Grid) if not grid.shown]
    numbers = {grid: str(number) for number, grid in enumerate(printed, 1)}
    return numbers | {grid: f"S{number}" for number, grid in enumerate(supplementary, 1)}


def file_name(number: int, plot: Plot) -> str:
    """Of a figure, without the ending."""
    return f"figure_{number:02d}_{file_stem(plot.title)}"
