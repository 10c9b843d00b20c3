"""A document as one HTML file that needs no network."""

from importlib.resources import files
from numbers import Integral

import jinja2
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from hlpl_core.figures import style
from hlpl_core.report import numbering
from hlpl_core.report.blocks import Plot
from hlpl_core.report.document import Document

_PAPER = {
    "font": {"family": "Helvetica, Arial, sans-serif", "color": "#1c2430"},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "xaxis": {"showline": True, "linecolor": "#555", "ticks": "outside", "showgrid": False},
    "yaxis": {"showline": True, "linecolor": "#555", "ticks": "outside", "gridcolor": "#eceef1"},
}


def for_paper(plot: Plot, simulated: bool) -> go.Figure:
    """Black on white, and without the values of single patients that hovering shows on screen."""
    figure = (
        go.Figure(plot.figure).update_layout(template={"layout": _PAPER}, font_size=12).update_traces(hovertext=None)
    )
    if simulated:
        style.mark_simulated(figure)
    return figure


def template(name: str) -> jinja2.Template:
    text = (files("hlpl_core.report") / name).read_text("utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(text)


def _written(cell: object) -> str:
    return f"{int(cell):,}" if isinstance(cell, Integral) else str(cell)


def render_html(document: Document) -> str:
    # Plotly's JSON escapes angle brackets, so no text in a figure can close the script that holds it.
    figures = ",".join(for_paper(plot, document.simulated).to_json() for plot in document.every(Plot))
    downloads = [
        {"name": numbering.file_name(number, plot), "layout": style.title_layout(plot.figure, plot.title)}
        for plot, number in numbering.figures(document).items()
    ]
    return template("report.html").render(
        document=document,
        figure_numbers=numbering.figures(document),
        table_numbers=numbering.tables(document),
        written=_written,
        figures=Markup(figures),
        downloads=downloads,
        plotly=Markup(get_plotlyjs()),
    )
