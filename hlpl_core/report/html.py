"""A document as one HTML file that needs no network."""

from importlib.resources import files

import jinja2
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from hlpl_core.figures import style
from hlpl_core.report.blocks import Plot, cell_text
from hlpl_core.report.contents import contents
from hlpl_core.report.document import PREAMBLE, SIMULATED, Document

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


def render_html(document: Document) -> str:
    arranged = contents(document)
    drawn = {plot: for_paper(plot, document.simulated) for plot in arranged.figures}
    downloads = [
        {"name": caption.file_name, "layout": style.title_layout(drawn[plot], caption.title)}
        for plot, caption in arranged.figures.items()
    ]
    return template("report.html").render(
        document=document,
        contents=arranged,
        preamble=PREAMBLE,
        simulated=SIMULATED,
        written=cell_text,
        # Plotly's JSON escapes angle brackets, so no text in a figure can close the script that holds it.
        figures=Markup(",".join(figure.to_json() for figure in drawn.values())),
        downloads=downloads,
        plotly=Markup(get_plotlyjs()),
    )
