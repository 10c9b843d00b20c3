"""A report as HTML, PDF, a workbook of its tables or an archive of its figures."""

import io
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import PurePath

import pandas as pd

from hlpl_core.errors import InputError
from hlpl_core.figures import style
from hlpl_core.progress import Progress, silent
from hlpl_core.report import numbering
from hlpl_core.report.browser import print_pdf, render_figures, require_browser
from hlpl_core.report.document import Document, Validations, study_document, validation_document
from hlpl_core.report.html import for_paper, render_html
from hlpl_core.storage import FilePath, write_whole
from hlpl_core.study.engine import Study
from hlpl_core.study.external.validation import Validation
from hlpl_core.study.performance.experiments import Experiments
from hlpl_core.wording import quoted


def workbook(document: Document) -> bytes:
    buffer = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with pd.ExcelWriter(buffer, "xlsxwriter", engine_kwargs={"options": options}) as writer:
        bold = writer.book.add_format({"bold": True})
        for grid, number in numbering.tables(document).items():
            name = re.sub(r"[][:*?/\\']", "", f"{number} {grid.title}")[:31].strip()
            sheet = writer.book.add_worksheet(name)
            grid.frame.to_excel(writer, sheet_name=name, index=False, startrow=2)
            sheet.autofit(400)
            label = " (simulated data)" if document.simulated else ""
            sheet.write_string(0, 0, f"Table {number}. {grid.title}{label}", bold)
    return buffer.getvalue()


def figure_archive(document: Document) -> bytes:
    numbers = numbering.figures(document)
    sized = [
        (style.titled(for_paper(plot, document.simulated), plot.title), 480 if plot.half else 860) for plot in numbers
    ]
    rendered = render_figures(sized, ("svg", "pdf", "png"))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for (plot, number), images in zip(numbers.items(), rendered, strict=True):
            for form, image in images.items():
                archive.writestr(f"{form}/{numbering.file_name(number, plot)}.{form}", image)
    return buffer.getvalue()


FORMATS: dict[str, Callable[[Document], bytes]] = {
    ".html": lambda document: render_html(document).encode(),
    ".pdf": lambda document: print_pdf(render_html(document)),
    ".xlsx": workbook,
    ".zip": figure_archive,
}


def format_of(path: FilePath) -> str:
    """Refuses at once what could not be written at the end."""
    suffix = PurePath(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(
            f"A report's name must end in {quoted(FORMATS, last='or')} (tables, figures), unlike '{path}'."
        )
    if suffix in (".pdf", ".zip"):
        require_browser()
    return suffix


def render(
    result: Study | Validation | Document,
    formats: Sequence[str],
    external: Validations = None,
    experiments: Experiments | None = None,
    *,
    progress: Progress = silent,
) -> dict[str, bytes]:
    progress(0, "Writing the sections")
    if isinstance(result, Study):
        result = study_document(result, external, experiments)
    document = validation_document(result) if isinstance(result, Validation) else result
    rendered = {}
    for done, suffix in enumerate(formats, 1):
        progress(done / (len(formats) + 1), f"Making the {suffix} file")
        rendered[suffix] = FORMATS[suffix](document)
    return rendered


def write_report(
    result: Study | Validation | Document,
    *paths: FilePath,
    external: Validations = None,
    experiments: Experiments | None = None,
) -> None:
    """Each path's ending chooses its format: .html, .pdf, .xlsx (the tables) or .zip (the figures)."""
    rendered = render(result, list(dict.fromkeys(map(format_of, paths))), external, experiments)
    for path in paths:
        write_whole(path, rendered[format_of(path)])
