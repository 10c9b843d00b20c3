"""Choosing what a report holds, and how its figures and captions look."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from hlpl_core.document.document import Document
from hlpl_core.figures.printing import PIXELS_PER_MM, has_months, series_names
from hlpl_core.report.blocks import Block, Grid, Plot
from hlpl_core.report.contents import contents, is_printed, unmatched
from hlpl_core.report.document import Document as Report
from hlpl_core.report.printed import at_chosen_width
from hlpl_core.report_options import LEAST_MM, MOST_MM, ReportOptions
from hlpl_core.wording import count, quoted
from hlpl_ui import display
from hlpl_ui.controls import bound, guarded, named
from hlpl_ui.text import plain
from hlpl_ui.workspace import Workspace

Save = Callable[[Any], object]

_PARTS = {"main": "Main", "supplement": "Supplement"}
_WIDTHS = {"one-column": "One column (85 mm)", "two-column": "Two columns (170 mm)", "given": "A width of my own"}
_NUMBER_OR_BLANK = partial(st.number_input, value=None)
_OWN_WIDTH_MM = 120.0  # to start from


def show(workspace: Workspace, report: Callable[[], Report]) -> None:
    """Three folded panels. `report` is slow, so it is called only for a panel that is open."""

    def change(**changes: Any) -> None:
        workspace.revise(Document.with_report, **changes)

    options = workspace.document.report
    if (panel := st.expander("Choose the sections", key="report_sections", on_change="rerun")).open:
        with panel:
            _sections(report().with_options(options), change)
    with st.expander("Size and colour of the figures"):
        _all_figures(options, change)
    if (panel := st.expander("Edit a figure or table", key="report_items", on_change="rerun")).open:
        with panel:
            _one_item(report().with_options(options), change)
    if options != ReportOptions():
        reset = guarded(change, **dict.fromkeys(ReportOptions.model_fields))
        st.button("Reset the report's choices", on_click=reset, type="tertiary", icon=":material/restart_alt:")


def _sections(report: Report, change: Callable[..., None]) -> None:
    arranged = contents(report)
    in_main = [block for blocks in arranged.main.values() for block in blocks]
    figures = count(sum(isinstance(block, Plot) for block in in_main), "figure")
    tables = count(sum(isinstance(block, Grid) for block in in_main), "table")
    display.note(
        f"The main part has {figures} and {tables}. The supplement follows it, numbered from S1, and also takes the "
        "checks and details of the main sections."
    )
    cells = st.container(width=480, gap="xsmall")
    for title, blocks in report.chapters.items():
        with cells.container(horizontal=True, vertical_alignment="center"):
            _section(title, blocks, report.options, change)
    if absent := unmatched(report):
        display.note(f"Choices about {quoted(absent)} are kept, but this report has nothing of that title.")


def _section(title: str, blocks: list[Block], options: ReportOptions, change: Callable[..., None]) -> None:
    usual = "supplement" if all(block.supplementary for block in blocks) else "main"
    part = options.sections.get(title, usual)

    def place(new: str) -> None:
        change(sections={title: None if new == usual else new})

    kept = part != "omit"
    bound(st.checkbox, plain(title), kept, lambda on: place(usual if on else "omit"), f"keep:{title}", width="stretch")
    bound(
        st.segmented_control,
        plain(f"Part for {title}"),
        part if kept else usual,
        place,
        f"part:{title}",
        **named(_PARTS),
        required=True,
        disabled=not kept,
        label_visibility="collapsed",
    )


def _width(label: str, unset: str, width: str | float | None, save: Save, key: str) -> None:
    is_given = isinstance(width, float)
    chosen = "given" if is_given else width or ""
    names = named({"": unset} | _WIDTHS)
    bound(st.selectbox, label, chosen, lambda new: save(_OWN_WIDTH_MM if new == "given" else new), key, **names)
    if is_given:
        limits = {"min_value": float(LEAST_MM), "max_value": float(MOST_MM), "step": 1.0, "format": "%g"}
        bound(st.number_input, "Millimetres", width, save, f"{key}:mm", **limits)


def _all_figures(options: ReportOptions, change: Callable[..., None]) -> None:
    with st.container(width=380):
        _width("Width", "As suits each figure", options.figure_width, lambda new: change(figure_width=new), "width")
    switches = {
        "greyscale": "Greyscale, with dashes, markers and hatching",
        "cumulative_events": "Cumulative events under the numbers at risk",
        "titles_in_files": "A title inside each figure's own file",
    }
    for name, label in switches.items():
        bound(st.checkbox, label, getattr(options, name), lambda on, name=name: change(**{name: on}))  # type: ignore[misc]
    display.note(
        "Widths apply to the Word report and the figure files, and type is never under 7 pt. A nomogram, a large heat "
        "map, three panels abreast or a forest plot of two ratios keeps two columns, unless you give it its own width."
    )


def _one_item(report: Report, change: Callable[..., None]) -> None:
    arranged = contents(report)
    captions = {block: caption for own in (arranged.figures, arranged.tables) for block, caption in own.items()}
    items: dict[str, Plot | Grid] = {f"figures:{plot.title}": plot for plot in report.every(Plot)}
    items |= {f"tables:{grid.title}": grid for grid in report.every(Grid) if is_printed(grid)}
    # The names leave out the numbers and the new titles, which would change under the user's hand.
    names = {key: f"{'Figure' if isinstance(block, Plot) else 'Table'}: {block.title}" for key, block in items.items()}
    key = st.selectbox("Figure or table", **named(names), key="report_item", persist_state="session")
    block = items[key]
    caption = captions.get(block)

    def save(name: str) -> Save:
        return lambda new: change(**{key.partition(":")[0]: {block.title: {name: new}}})

    own = report.options.figure(block.title) if isinstance(block, Plot) else report.options.table(block.title)
    part = "omit" if caption is None else "supplement" if caption.prefix else "main"
    fields = st.grid(2, min_column_width=300)
    with fields:
        bound(st.text_input, "Title", own.title, save("title"), f"title:{key}", placeholder=block.title)
        parts = named(_PARTS | {"omit": "Left out"})
        bound(st.segmented_control, "Part", part, save("part"), f"part:{key}", required=True, **parts)
    if isinstance(block, Plot):
        _figure_fields(block, report.options, save, key)
        _preview(report, block)
    if caption:
        display.sentence(caption.title, f"{caption.label}.")
    elif own.part != "omit":
        display.note("Its whole section is left out. Tick that under “Choose the sections”.")


def _figure_fields(plot: Plot, options: ReportOptions, save: Callable[[str], Save], key: str) -> None:
    own = options.figure(plot.title)
    with st.grid(3, min_column_width=190):
        for name, label in (("x_label", "Horizontal axis"), ("y_label", "Vertical axis")):
            bound(st.text_input, label, getattr(own, name), save(name), f"{name}:{key}", placeholder="As drawn")
        _width("Width of this figure", "As for the others", own.width, save("width"), f"width:{key}")
        if has_months(plot.figure):
            for name, label, least in (
                ("first_month", "First month", 0.0),
                ("last_month", "Last month", 0.25),
                ("month_step", "Months between ticks", 0.25),
            ):
                limits = {"min_value": least, "step": 1.0, "format": "%g", "placeholder": "As drawn"}
                bound(_NUMBER_OR_BLANK, label, getattr(own, name) or None, save(name), f"{name}:{key}", **limits)
        for series in series_names(plot.figure):
            bound(
                st.text_input,
                plain(f"Legend: {series}"),
                own.legend.get(series, ""),
                lambda new, series=series: save("legend")({series: new}),  # type: ignore[misc]
                f"legend:{key}:{series}",
                placeholder=series,
            )


def _preview(report: Report, plot: Plot) -> None:
    figure = at_chosen_width(report, plot)
    paper = figure.layout.template.layout  # which Streamlit would otherwise give the screen's own colours
    figure.update_layout(font=paper.font.to_plotly_json())
    figure.update_layout(paper_bgcolor=paper.paper_bgcolor, plot_bgcolor=paper.plot_bgcolor)
    with st.container(key="printed_figure"):
        st.plotly_chart(
            figure, width="content", height="content", theme=None, config={"staticPlot": True}, alt=plot.title
        )
    months = " The months end with the curves, and ticks are thinned where their labels would touch."
    size = f"{figure.layout.width / PIXELS_PER_MM:.0f} × {figure.layout.height / PIXELS_PER_MM:.0f} mm"
    display.note(f"As it prints, at {size}.{months if has_months(plot.figure) else ''}")
