"""A document as one HTML file that needs no network."""

from importlib.resources import files

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from hlpl_core.figures import style
from hlpl_core.figures.printing import Size
from hlpl_core.report.blocks import cell_text
from hlpl_core.report.contents import contents
from hlpl_core.report.document import PREAMBLE, SIMULATED, Document
from hlpl_core.report.printed import at_size

_WHOLE = Size(860, 12)  # as the page's style sheet has them; the PDF shrinks this type to 7.1 pt
_HALF = Size(426, 12)


def template(name: str) -> jinja2.Template:
    text = (files("hlpl_core.report") / name).read_text("utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(text)


def render_html(document: Document) -> str:
    arranged = contents(document)
    drawn = {plot: at_size(document, plot, _HALF if plot.half else _WHOLE) for plot in arranged.figures}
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
