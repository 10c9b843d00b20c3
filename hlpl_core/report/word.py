"""A document as a Word file, whose tables can be edited and whose captions Word itself can renumber."""

import io
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Any

import docx
import pandas as pd
from docx.enum.section import WD_ORIENT, WD_SECTION
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from hlpl_core.figures.lettering import line_width
from hlpl_core.report.blocks import Block, Grid, Plot, Text, cell_text
from hlpl_core.report.contents import Caption, Chapters, Contents
from hlpl_core.report.document import PREAMBLE, SIMULATED, Document

_PAGE_MM = (210, 297)
_MARGIN_MM = 20
TEXT_MM = _PAGE_MM[0] - 2 * _MARGIN_MM
FIGURE_HEIGHT_MM = _PAGE_MM[1] - 2 * _MARGIN_MM - 12  # which leaves room for a caption
_TABLE_TYPE_MM = 3.05  # 8.5 pt, and a little to spare
_PADDING_MM = 3.2  # of a cell, on both sides together
_SHORT_TABLE = 20  # rows; such a table stays on one page
_NUMBER = re.compile(r"[\d<>+−-].{,32}")  # with any interval
_BRACKET = re.compile(r"\([^()]*\d[^()]*\)$")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

# Size in points, bold, and the points of space before and after.
_STYLES = {
    "Normal": (10.5, False, 0, 6),
    "Title": (18, True, 0, 8),
    "Heading 1": (14, True, 18, 6),
    "Heading 2": (11, True, 12, 4),
    "Caption": (9.5, False, 8, 6),
    "Note": (8.5, False, 4, 8),
    "Warning": (10.5, True, 4, 8),
    "Figure": (10.5, False, 10, 0),
    "Table Text": (8.5, False, 1.5, 1.5),
    "Table Heading": (8.5, True, 2, 2),
    "Settings": (7.5, False, 0, 0),
}
_STYLE_OF_ROLE = {"heading": "Heading 2", "note": "Note", "warning": "Warning"}


def word_file(document: Document, contents: Contents, images: Mapping[Plot, bytes], no_images: str = "") -> bytes:
    """`images` are PNG files that state their resolution. If there are none, `no_images` says why."""
    writer = _Writer(contents, images)
    writer.describe(document)
    writer.paragraph(document.title, "Title")
    writer.paragraph(PREAMBLE, "Note")
    if document.simulated:
        writer.paragraph(SIMULATED, "Warning")
    if no_images:
        writer.paragraph(f"The figures are absent from this file. {no_images}", "Warning")
    writer.chapters(contents.main)
    if contents.supplement:
        writer.paragraph("Supplementary material", "Title").paragraph_format.page_break_before = True
        writer.chapters(contents.supplement)
    if document.settings:
        writer.paragraph("Settings", "Heading 2")
        writer.paragraph("Save these as a file and give it to --settings.", "Note")
        writer.in_columns(document.settings)
    buffer = io.BytesIO()
    writer.file.save(buffer)
    return buffer.getvalue()


class _Writer:
    """Adds to the end of one Word file."""

    def __init__(self, contents: Contents, images: Mapping[Plot, bytes]) -> None:
        self.contents = contents
        self.images = images
        self.file: Any = docx.Document()
        self.style_ids = {name: _define_style(self.file, name, *look) for name, look in _STYLES.items()}
        _set_page(self.file.sections[0], landscape=False)

    def describe(self, document: Document) -> None:
        """The file's properties, and what every page bears."""
        properties = self.file.core_properties
        properties.title = _allowed(document.title)[:255]
        properties.author = ""
        properties.comments = "Made with HLPL"
        properties.created = properties.modified = datetime.now(UTC)
        page = self.file.sections[0]
        footer = page.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        _add_field(footer, "PAGE", "1")
        if document.simulated:
            page.header.paragraphs[0].text = "Simulated data"

    def paragraph(self, text: str, style: str) -> Any:
        return self._filled(self.file.add_paragraph(), text, style)

    def _filled(self, paragraph: Any, text: str, style: str) -> Any:
        paragraph._p.style = self.style_ids[style]  # by name, python-docx would search every style for every cell
        if text:
            paragraph.add_run(_allowed(text))
        return paragraph

    def in_columns(self, text: str) -> None:
        """Short lines, three abreast, to the end of the file."""
        self.file.add_section(WD_SECTION.CONTINUOUS)._sectPr.find(qn("w:cols")).set(qn("w:num"), "3")
        for line in text.splitlines():
            self.paragraph(line, "Settings")

    def chapters(self, chapters: Chapters) -> None:
        for title, blocks in chapters.items():
            for place, (block, following) in enumerate(zip_longest(blocks, blocks[1:])):
                if not _is_note(block):  # a note stays on its table's page
                    self._turn_page(_needs_landscape(block))
                if place == 0:
                    self.paragraph(title, "Heading 1")
                self._block(block, following)
        self._turn_page(landscape=False)

    def _turn_page(self, landscape: bool) -> None:
        if landscape != (self.file.sections[-1].orientation == WD_ORIENT.LANDSCAPE):
            _set_page(self.file.add_section(), landscape)

    def _block(self, block: Block, following: Block | None) -> None:
        """No page ends between a sentence and the figure or table that it leads to, or between that and its note."""
        if isinstance(block, Plot):
            self._figure(block)
            self._caption(self.contents.figures[block]).paragraph_format.keep_with_next = _is_note(following)
        elif isinstance(block, Grid):
            self._caption(self.contents.tables[block]).paragraph_format.keep_with_next = True
            self._table(block.frame, _is_note(following))
        else:
            follows_table = self.file.element.body[-2].tag == qn("w:tbl")
            paragraph = self.paragraph("", _STYLE_OF_ROLE.get(block.role, "Normal"))
            if follows_table and block.role in ("plain", "finding"):
                paragraph.paragraph_format.space_before = Pt(10)
            if isinstance(following, Plot | Grid) and not _is_note(block):
                paragraph.paragraph_format.keep_with_next = True
            if block.lead:
                paragraph.add_run(f"{_allowed(block.lead)} ").bold = True
            paragraph.add_run(_allowed(block.text))

    def _figure(self, plot: Plot) -> None:
        caption = self.contents.figures[plot]
        paragraph = self.paragraph("" if plot in self.images else "[Figure absent]", "Figure")
        paragraph.paragraph_format.keep_with_next = True
        if plot in self.images:
            picture = paragraph.add_run().add_picture(io.BytesIO(self.images[plot]))
            picture._inline.docPr.set("descr", _allowed(caption.title))
            room = Mm(FIGURE_HEIGHT_MM)
            if picture.height > room:  # Word would cut it off
                picture.width = round(picture.width * room / picture.height)
                picture.height = room

    def _caption(self, caption: Caption) -> Any:
        paragraph = self.paragraph("", "Caption")
        paragraph.add_run(f"{caption.kind} {caption.prefix}").bold = True
        _add_field(paragraph, f"SEQ {caption.kind}{caption.prefix} \\* ARABIC", str(caption.place), bold=True)
        paragraph.add_run(".").bold = True
        paragraph.add_run(f" {_allowed(caption.title)}")
        return paragraph

    def _table(self, frame: pd.DataFrame, has_note: bool) -> None:
        """Ruled as journals rule them: above and below, and under the headings, which repeat on every page."""
        rows = _rows(frame)
        widths = _column_widths(rows, self.file.sections[-1].page_width.mm - 2 * _MARGIN_MM)
        table = self.file.add_table(0, len(widths))
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Mm(width)
        padding = _element("tblCellMar")
        padding.extend(_element(side, w=str(Mm(_PADDING_MM / 2 - 0.2).twips), type="dxa") for side in ("left", "right"))
        table._tbl.tblPr.find(qn("w:tblLook")).addprevious(padding)
        for place, texts in enumerate(rows):
            is_last = place == len(rows) - 1
            row = table.add_row()
            row._tr.get_or_add_trPr().extend(map(_element, ["cantSplit"] if place else ["cantSplit", "tblHeader"]))
            stays_with_next = has_note if is_last else place < 2 or len(rows) <= _SHORT_TABLE
            for cell, text, width in zip(row.cells, texts, widths, strict=True):
                style = "Table Text" if place else "Table Heading"
                paragraph = self._filled(cell.paragraphs[0], _broken_well(text.strip(), width), style)
                if text[:1].isspace():  # a level, under its variable
                    paragraph.paragraph_format.left_indent = Mm(3)
                if stays_with_next:
                    paragraph.paragraph_format.keep_with_next = True
                if place == 0 or is_last:
                    _rule(cell, ["bottom"] if place else ["top", "bottom"])


def _is_note(block: Block | None) -> bool:
    return isinstance(block, Text) and block.role == "note"


def _allowed(text: str) -> str:
    """Without the control characters that a Word file cannot hold."""
    return _NOT_IN_XML.sub(" ", text)


def _element(name: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{name}", {qn(f"w:{key}"): value for key, value in attributes.items()})


def _define_style(file: Any, name: str, size: float, bold: bool, before: float, after: float) -> str:
    """Returns the style's ID."""
    if name not in file.styles:
        file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = file.styles["Normal"]
    style = file.styles[name]
    for inherited in style.element.xpath(".//w:rFonts | .//w:pBdr | .//w:contextualSpacing"):
        inherited.getparent().remove(inherited)
    style.font.name = "Courier New" if name == "Settings" else "Arial"
    style.font.size = Pt(size)
    style.font.bold = bold
    style.font.color.rgb = RGBColor(0, 0, 0)
    style.paragraph_format.space_before = Pt(before)
    style.paragraph_format.space_after = Pt(after)
    style.paragraph_format.line_spacing = 1.15 if name == "Normal" else 1
    return str(style.style_id)


def _set_page(section: Any, landscape: bool) -> None:
    section.orientation = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
    section.page_width, section.page_height = map(Mm, sorted(_PAGE_MM, reverse=landscape))
    for side in ("left", "right", "top", "bottom"):
        setattr(section, f"{side}_margin", Mm(_MARGIN_MM))


def _add_field(paragraph: Any, instruction: str, value: str, bold: bool = False) -> None:
    """A number that Word keeps up to date. Until it does, `value` shows."""
    code = _element("instrText")
    code.text = instruction
    begin, separate, end = (_element("fldChar", fldCharType=kind) for kind in ("begin", "separate", "end"))
    shown = _element("t")
    shown.text = value
    for part in (begin, code, separate, shown, end):
        run = paragraph.add_run()
        run.bold = bold
        run._r.append(part)


def _rule(cell: Any, sides: list[str]) -> None:
    borders = _element("tcBorders")
    borders.extend(_element(side, val="single", sz="6", color="000000") for side in sides)
    cell._tc.get_or_add_tcPr().append(borders)


def _rows(frame: pd.DataFrame) -> list[list[str]]:
    """The headings, then each row, as text."""
    return [list(map(str, frame.columns)), *(list(map(cell_text, row)) for row in frame.itertuples(index=False))]


def _width_mm(text: str) -> float:
    return _PADDING_MM + line_width(text, _TABLE_TYPE_MM)


def _broken_well(text: str, width: float) -> str:
    """A cell that must wrap does so before its interval or count, and not inside it."""
    bracket = _BRACKET.search(text)
    if bracket and _width_mm(bracket[0]) <= width < 1.08 * _width_mm(text):
        return text[: bracket.start()] + bracket[0].replace(" ", "\N{NO-BREAK SPACE}")
    return text


def _pieces(text: str) -> list[str]:
    """The parts of a cell that should each stay on one line: its words, but a number's bracket or '< 0.001' whole."""
    bracket = _BRACKET.search(text)
    if bracket and (_NUMBER.fullmatch(text) or bracket[0].startswith("(n = ")):
        return [*text[: bracket.start()].split(), bracket[0]]
    return [text] if text.startswith("< ") else text.split()


def _least_widths(rows: list[list[str]]) -> list[float]:
    """Of each column, in millimetres, if no word of ordinary length is to be broken. Headings are bold, so wider."""
    return [
        min(
            40,
            max(
                [
                    8,
                    *(1.06 * _width_mm(piece) for piece in _pieces(heading)),
                    *(_width_mm(piece) for cell in cells for piece in _pieces(cell)),
                ]
            ),
        )
        for heading, *cells in zip(*rows, strict=True)
    ]


def _needs_landscape(block: Block) -> bool:
    return isinstance(block, Grid) and sum(_least_widths(_rows(block.frame))) > TEXT_MM


def _column_widths(rows: list[list[str]], room: float) -> list[float]:
    """In millimetres, filling `room`. A number reads worse on two lines than words do, so numbers are served first."""
    widths = _least_widths(rows)
    cells = [column[1:] or ("",) for column in zip(*rows, strict=True)]
    longest = [max(column, key=_width_mm) for column in cells]
    whole = [_width_mm(text) + (3 if text[:1].isspace() else 0) for text in longest]
    numbers = [place for place, text in enumerate(longest) if _NUMBER.fullmatch(text)]
    words = [place for place in range(len(widths)) if place not in numbers]
    # Before that, words get enough room not to stand one on a line.
    for columns, most in ((words, 24), (numbers, room), (words, room)):
        waiting = sorted(columns, key=lambda place: whole[place] - widths[place])
        for served, place in enumerate(waiting):
            share = (room - sum(widths)) / (len(waiting) - served)
            widths[place] += max(0, min(min(whole[place], most) - widths[place], share))
    return [width * room / sum(widths) for width in widths]
