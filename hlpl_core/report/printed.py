"""A report's figures as its options say to print them."""

import plotly.graph_objects as go

from hlpl_core.figures.printing import Size, for_print, width_mm
from hlpl_core.report.blocks import Plot
from hlpl_core.report.document import Document
from hlpl_core.report_options import MOST_MM


def at_size(document: Document, plot: Plot, size: Size, title: str = "") -> go.Figure:
    options = document.options
    return for_print(plot.figure, size, options, options.figure(plot.title), title, document.simulated)


def at_chosen_width(document: Document, plot: Plot, title: str = "", most_mm: float = MOST_MM) -> go.Figure:
    """Its layout has that width."""
    options = document.options
    size = Size.of(min(width_mm(plot.figure, plot.half, options, options.figure(plot.title)), most_mm))
    return at_size(document, plot, size, title).update_layout(width=size.width)
