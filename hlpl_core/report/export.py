"""A report as HTML, PDF, Word, a workbook of its tables or an archive of its figures."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from hlpl_core.cohort.settings_file import load_settings
from hlpl_core.errors import InputError
from hlpl_core.figures.printing import PIXELS_PER_MM, Size
from hlpl_core.progress import Progress, silent
from hlpl_core.report.blocks import Plot
from hlpl_core.report.browser import print_pdf, render_figures, require_browser
from hlpl_core.report.contents import contents, unmatched
from hlpl_core.report.document import Document, Validations, study_document, validation_document
from hlpl_core.report.html import render_html
from hlpl_core.report.printed import at_chosen_width, at_size
from hlpl_core.report_options import ReportOptions
from hlpl_core.storage import FilePath, was_read, write_whole
from hlpl_core.study.engine import Study
from hlpl_core.study.external.validation import Validation
from hlpl_core.study.performance.experiments import Experiments
from hlpl_core.wording import quoted


class UnusedChoice(UserWarning):
    """An option names a section, figure or table that the report does not have."""


def workbook(document: Document) -> bytes:
    buffer = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with pd.ExcelWriter(buffer, "xlsxwriter", engine_kwargs={"options": options}) as writer:
        bold = writer.book.add_format({"bold": True})
        for grid, caption in contents(document).tables.items():
            name = re.sub(r"[][:*?/\\'\x00-\x1f]", "", f"{caption.number} {caption.title}")[:31].strip()
            sheet = writer.book.add_worksheet(name)
            grid.frame.to_excel(writer, sheet_name=name, index=False, startrow=2)
            sheet.autofit(400)
            label = " (simulated data)" if document.simulated else ""
            sheet.write_string(0, 0, f"{caption.label}. {caption.title}{label}", bold)
    return buffer.getvalue()


def figure_archive(document: Document) -> bytes:
    captions = contents(document).figures
    titled = document.options.titles_in_files
    figures = [at_chosen_width(document, plot, caption.title if titled else "") for plot, caption in captions.items()]
    rendered = render_figures(figures, ("svg", "pdf", "png", "tiff"), document.options.greyscale)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for caption, images in zip(captions.values(), rendered, strict=True):
            for form, image in images.items():
                archive.writestr(f"{form}/{caption.file_name}.{form}", image)
    return buffer.getvalue()


def word_report(document: Document) -> bytes:
    """Without a browser to draw the figures, the rest still comes."""
    from hlpl_core.report.word import FIGURE_HEIGHT_MM, TEXT_MM, word_file

    def on_page(plot: Plot) -> go.Figure:
        figure = at_chosen_width(document, plot, most_mm=TEXT_MM)
        if figure.layout.height <= FIGURE_HEIGHT_MM * PIXELS_PER_MM:
            return figure
        whole = Size.of(TEXT_MM)  # fewer labels wrap, so it is shorter
        return at_size(document, plot, whole).update_layout(width=whole.width)

    arranged = contents(document)
    figures = list(map(on_page, arranged.figures))
    try:
        rendered = render_figures(figures, ("png",), document.options.greyscale) if figures else []
    except InputError as refusal:
        return word_file(document, arranged, {}, refusal.message)
    images = {plot: files["png"] for plot, files in zip(arranged.figures, rendered, strict=True)}
    return word_file(document, arranged, images)


FORMATS: dict[str, Callable[[Document], bytes]] = {
    ".html": lambda document: render_html(document).encode(),
    ".pdf": lambda document: print_pdf(render_html(document)),
    ".docx": word_report,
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


def _document_of(
    result: Study | Validation | Document, external: Validations, experiments: Experiments | None
) -> Document:
    if isinstance(result, Study):
        return study_document(result, external, experiments)
    return validation_document(result) if isinstance(result, Validation) else result


def render(
    result: Study | Validation | Document,
    formats: Sequence[str],
    external: Validations = None,
    experiments: Experiments | None = None,
    options: ReportOptions | None = None,
    *,
    progress: Progress = silent,
) -> dict[str, bytes]:
    """The content of a file in each format, by its ending."""
    progress(0, "Writing the sections")
    document = _document_of(result, external, experiments)
    if options:
        document = document.with_options(options)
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
    settings: ReportOptions | FilePath | None = None,
    **options: Any,
) -> None:
    """Write the report of a study or a validation. An earlier report of the same name is replaced.

    Args:
        result: What to report.
        *paths: Each ending chooses a format: .html, .pdf, .docx (Word), .xlsx (the tables) or .zip (the figures).
        external: One validation or several, to add to a study's report.
        experiments: The HLPL paper's experiments, likewise.
        settings: Saved choices: the path of a settings file or of a study file.
        **options: Fields of `ReportOptions`, which override `settings`: sections, figure_width, greyscale,
            cumulative_events, titles_in_files, figures and tables.

    Raises:
        InputError: If an option is wrong, or a path is that of a file which HLPL has read, such as the cohort's.
    """
    formats = list(dict.fromkeys(map(format_of, paths)))
    chosen = _saved_options(settings).changed(**options)
    for path in filter(was_read, paths):
        raise InputError(f"'{path}' was read as an input, so no report may replace it. Choose another name.")
    document = _document_of(result, external, experiments).with_options(chosen)
    if absent := unmatched(document):
        warnings.warn(
            f"The report has nothing with the title {quoted(absent, last='or')}, so that choice was passed over.",
            UnusedChoice,
            stacklevel=2,
        )
    rendered = render(document, formats)
    for path in paths:
        write_whole(path, rendered[format_of(path)])


def _saved_options(settings: ReportOptions | FilePath | None) -> ReportOptions:
    if settings is None or isinstance(settings, ReportOptions):
        return settings or ReportOptions()
    if PurePath(settings).suffix.lower() == ".hlplstudy":
        from hlpl_core.document.study_file import read_study

        return read_study(settings).document.report
    return load_settings(settings).report
