"""What goes in a report's main part and what in its supplement, and the numbers that every format shares."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from hlpl_core.report.blocks import Block, Grid, Plot, Text
from hlpl_core.report.document import Document
from hlpl_core.report_options import Part, ReportOptions, TableOptions
from hlpl_core.wording import file_stem

Chapters = dict[str, list[Block]]
Numbered = TypeVar("Numbered", Plot, Grid)


@dataclass(frozen=True)
class Caption:
    kind: str  # "Figure" or "Table"
    prefix: str  # "S" in the supplement
    place: int
    title: str

    @property
    def number(self) -> str:
        return f"{self.prefix}{self.place}"

    @property
    def label(self) -> str:
        return f"{self.kind} {self.number}"

    @property
    def file_name(self) -> str:
        """Without the ending."""
        return f"{self.kind.lower()}_{self.prefix}{self.place:02d}_{file_stem(self.title)}"


@dataclass(frozen=True, eq=False)
class Contents:
    main: Chapters
    supplement: Chapters
    figures: dict[Plot, Caption]  # in the order in which they are printed
    tables: dict[Grid, Caption]  # those that only the workbook holds come last


def contents(document: Document) -> Contents:
    """The document as its options arrange it."""
    options = document.options
    parts: dict[Part, Chapters] = {"main": {}, "supplement": {}, "omit": {}}
    held = {title for title in document.chapters if options.sections.get(title) != "omit"}
    for title, blocks in document.chapters.items():
        wanted = [b for b in blocks if not isinstance(b, Text) or not b.about or held.intersection(b.about)]
        for block, part in _placed(wanted, options.sections.get(title), options):
            parts[part].setdefault(title, []).append(block)
    main = _every(parts["main"])
    supplement = _every(parts["supplement"])
    figures = _captions(Plot, "", main, options) | _captions(Plot, "S", supplement, options)
    workbook_only = [block for block in main + supplement if not is_printed(block)]
    tables = _captions(Grid, "", list(filter(is_printed, main)), options)
    tables |= _captions(Grid, "S", [*filter(is_printed, supplement), *workbook_only], options)
    return Contents(_printed(parts["main"]), _printed(parts["supplement"]), figures, tables)


def unmatched(document: Document) -> list[str]:
    """The titles in the options that are not in this report: misspelt, or from an earlier version of the study."""
    options = document.options
    return [
        *(title for title in options.sections if title not in document.chapters),
        *sorted(options.figures.keys() - {plot.title for plot in document.every(Plot)}),
        *sorted(options.tables.keys() - {grid.title for grid in document.every(Grid)}),
    ]


def is_printed(block: Block) -> bool:
    return not isinstance(block, Grid) or block.shown


def _placed(blocks: list[Block], section: Part | None, options: ReportOptions) -> Iterator[tuple[Block, Part]]:
    """Each block of a section, with its part.

    A note goes wherever the figure or table above it goes, and also wherever a figure just before that one goes.
    """
    if section == "omit":
        return
    # A section that the user brings into the main part comes whole, unless some of it was there already.
    promoted = section == "main" and all(block.supplementary for block in blocks)
    above: list[Part] = []  # of what a note here would be about
    of_figure: list[Part] = []  # of the last block, if that was a figure
    for block in blocks:
        part: Part = "supplement" if section == "supplement" or (block.supplementary and not promoted) else "main"
        if not isinstance(block, Text):
            part = _options_of(block, options).part or part
            if is_printed(block):
                above = [*of_figure, part]
                of_figure = [part] if isinstance(block, Plot) else []
            yield block, part
            continue
        of_figure = []
        if block.role != "note":
            above = []
        yield from ((block, own) for own in dict.fromkeys(above or [part]))


def _options_of(block: Plot | Grid, options: ReportOptions) -> TableOptions:
    return options.figure(block.title) if isinstance(block, Plot) else options.table(block.title)


def _every(chapters: Chapters) -> list[Block]:
    return [block for blocks in chapters.values() for block in blocks]


def _printed(chapters: Chapters) -> Chapters:
    return {title: shown for title, blocks in chapters.items() if (shown := list(filter(is_printed, blocks)))}


def _captions(
    kind: type[Numbered], prefix: str, blocks: list[Block], options: ReportOptions
) -> dict[Numbered, Caption]:
    name = "Figure" if kind is Plot else "Table"
    numbered = [block for block in blocks if isinstance(block, kind)]
    return {
        block: Caption(name, prefix, place, _options_of(block, options).title or block.title)
        for place, block in enumerate(numbered, 1)
    }
