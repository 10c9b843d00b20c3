"""One colour-blind-safe palette (after Okabe and Ito's), and the layout that every figure shares."""

import html
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

from hlpl_core.arrays import Ints
from hlpl_core.figures import lettering, rows

# There is no green: it reads as "good", and nothing says that the group which draws it fares well.
BLUE, ORANGE, PINK, SKY, RED, BROWN, PURPLE, GREY = PALETTE = (
    "#1f7fc0",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#94704f",
    "#8a63d2",
    "#8a8f98",
)
_DEEP_RED = "#cc3311"  # unlike RED, it stands clear of ORANGE in a thin line
# From low to high, cool to warm, for each number of groups. All show on a light ground and on a dark one.
_ORDERED = {
    1: [BLUE],
    2: [BLUE, _DEEP_RED],
    3: [BLUE, ORANGE, _DEEP_RED],
    4: [BLUE, SKY, ORANGE, _DEEP_RED],
    5: [BLUE, SKY, GREY, ORANGE, _DEEP_RED],
}
DIVERGING = [[0, BLUE], [0.5, "#eceef1"], [1, RED]]
LOW_TO_HIGH = [[0, BLUE], [0.5, "#a79bb0"], [1, RED]]  # stays visible on any background, for dots
SEQUENTIAL = [[0, "#eef3f8"], [1, "#0b5a94"]]
TYPE_SIZE = 13  # pixels, on screen
MONTHS = "months"  # marks an axis of follow-up time, whose range and steps a user may choose
_LETTER = 6.2  # its mean width, in pixels
_TITLE_LETTERS = 44  # on a line, so that a title fits a phone
_X_TITLE_WIDTH = 300  # pixels, so that it fits a phone
_TITLE_LINE = 19  # pixels
MONTH_STEPS = (0.25, 0.5, 1, 2, 3, 6, 12, 24, 60)  # between the ticks of an axis of time
GUIDE = {"color": GREY, "width": 1, "dash": "dot"}
PERCENT_AXIS = {"range": [0, 1.02], "tickformat": ".0%"}


def series_colour(place: int) -> str:
    """Past the palette's end, colours come round again, except the first: that is the model's own."""
    return PALETTE[place and 1 + (place - 1) % (len(PALETTE) - 1)]


def ordered_colours(count: int) -> list[str]:
    """For groups that run from low to high. Beyond five, the five colours are blended."""
    if count in _ORDERED:
        return _ORDERED[count]
    anchors = np.array([hex_to_rgb(colour) for colour in _ORDERED[5]])
    places = np.linspace(0, len(anchors) - 1, count)
    channels = [np.interp(places, np.arange(len(anchors)), channel) for channel in anchors.T]
    return ["#" + bytes(map(round, colour)).hex() for colour in zip(*channels, strict=True)]


def series_line(place: int) -> dict[str, Any]:
    """A colour that has come round again is told apart by its dashes."""
    dashes = ("solid", "dash", "dashdot", "longdash")
    return {"color": series_colour(place), "dash": dashes[max(place - 1, 0) // (len(PALETTE) - 1) % len(dashes)]}


def text(raw: object, most: int = 46) -> str:
    """Users' text, which Plotly would otherwise read as HTML, on lines of at most `most` letters. Nothing is cut."""
    words = str(raw)
    lines = [words] if len(words) <= most else textwrap.wrap(words, most, break_on_hyphens=False)
    return "<br>".join(html.escape(line, quote=False) for line in lines)


def text_width(label: str) -> float:
    """Of its longest line, roughly, in pixels."""
    lines = [re.sub("<.*?>|&nbsp", "", line) for line in label.split("<br>")]
    return _LETTER * max(map(len, lines))


def faded(colour: str, opacity: float) -> str:
    red, green, blue = hex_to_rgb(colour)
    return f"rgba({red},{green},{blue},{opacity})"


def thinned(size: int, most: int) -> Ints:
    """Evenly spread positions: what is drawn is thinned, never what is computed."""
    return np.unique(np.linspace(0, size - 1, min(size, most)).astype(int))


def labelled_axis(labels: Iterable[str], downwards: bool = False, **more: Any) -> dict[str, Any]:
    """An axis of positions 0, 1, ... with ready-escaped labels, which may repeat or look like numbers."""
    labels = list(labels)
    span = [-0.6, len(labels) - 0.4]
    ticks = {"tickmode": "array", "tickvals": list(range(len(labels))), "ticktext": labels}
    return ticks | {"range": span[::-1] if downwards else span, "showgrid": False, "zeroline": False} | more


def months_axis(limit: float, title: str = "Months") -> dict[str, Any]:
    ticks = {"tick0": 0, "dtick": month_step(limit)}
    return ticks | {"title": title, "range": [-0.02 * limit, 1.02 * limit], "uirevision": MONTHS}


def month_step(limit: float) -> float:
    return next((step for step in MONTH_STEPS if limit / step <= 9), 120)


def vertical_guide(x: float) -> dict[str, Any]:
    return {"type": "line", "x0": x, "x1": x, "yref": "y domain", "y0": 0, "y1": 1, "line": GUIDE}


def band(
    x: Sequence[float] | np.ndarray, low: np.ndarray, high: np.ndarray, colour: str, opacity: float = 0.15, **more: Any
) -> dict[str, Any]:
    outline = {
        "x": np.r_[x, x[::-1]],
        "y": np.r_[high, low[::-1]],
        "fill": "toself",
        "fillcolor": faded(colour, opacity),
    }
    return outline | {"mode": "lines", "line": {"width": 0}, "hoverinfo": "skip", "showlegend": False} | more


def mark_simulated(plot: go.Figure) -> go.Figure:
    """On the figure itself, so that the label stays with any copy."""
    corner = {"xref": "paper", "yref": "paper", "x": 1, "y": 1, "xanchor": "right", "yanchor": "bottom", "yshift": -2}
    if any("Simulated data" in note.text for note in plot.layout.annotations):
        return plot
    return plot.add_annotation(
        text=f'<span style="color:{RED}">Simulated data</span>', showarrow=False, font={"size": 11}, **corner
    )


def heading(title: str, size: float) -> dict[str, Any]:
    """A layout's title, in the top left corner. `title` is ready escaped."""
    return {
        "text": title,
        "font": {"size": size, "weight": 600},
        "x": 0,
        "xref": "container",
        "xanchor": "left",
        "y": 1,
        "yref": "container",
        "yanchor": "top",
        # Plotly sets a title of several lines higher than a title of one.
        "pad": {"l": 4, "t": size + 2 if "<br>" in title else 6},
    }


def title_layout(plot: go.Figure, title: str) -> dict[str, Any]:
    """The changes of layout that put `title` above a figure, and leave the plot its size."""
    wrapped = text(title, _TITLE_LETTERS)
    room = _TITLE_LINE * lettering.lines(wrapped) + 8
    margin = plot.layout.margin.to_plotly_json() | {"t": plot.layout.margin.t + room}
    height = plot.layout.height + room
    legend = plot.layout.legend.to_plotly_json()
    if legend.get("y", 0) > 1:
        # Hung from the title, a legend that wraps pushes the plot down instead of growing into the title.
        legend |= {"yref": "container", "y": 1 - room / height, "yanchor": "top"}
    return {"title": heading(wrapped, 14), "height": height, "margin": margin, "legend": legend}


def titled(plot: go.Figure, title: str) -> go.Figure:
    """A copy that names what it shows, since a downloaded figure leaves its page and caption behind."""
    return go.Figure(plot).update_layout(title_layout(plot, title))


def _margins(traces: Sequence[dict[str, Any]], layout: dict[str, Any]) -> dict[str, float]:
    """Room for the labels. Plotly adds any that is lacking, but only by drawing the whole figure a second time."""
    sides = [axis for name, axis in layout.items() if name.startswith("yaxis")]
    left = max(
        max(map(text_width, axis.get("ticktext", ["100%"])), default=0)
        + 36 * ("title" in axis)
        + axis.get("ticklabelstandoff", 0)
        for axis in sides
    )
    xaxis = layout["xaxis"]
    lines = max((label.count("<br>") for label in xaxis.get("ticktext", ())), default=0)
    below = 24 + 16 * lines + 34 * ("title" in xaxis) + 6 * bool(xaxis.get("ticks"))
    bar = any("colorbar" in trace.get("marker", trace) for trace in traces)
    return {
        "l": 21 + left,
        "r": 96 if bar else 18,
        "t": 50 if layout["showlegend"] and layout["legend"].get("y", 0) > 1 else 30,
        "b": 10 + below * (xaxis.get("side") != "top"),
    }


def figure(traces: Sequence[dict[str, Any]], height: int, **layout: Any) -> go.Figure:
    """Traces are scatter plots unless they name a type."""
    shared = {
        "height": height,
        "font": {"size": TYPE_SIZE},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
            "maxheight": 0.6,
            "traceorder": "normal",
        },
        "showlegend": sum(trace.get("showlegend", "name" in trace) for trace in traces) > 1,
        "dragmode": False,
    }
    layout = shared | {"xaxis": {}, "yaxis": {}} | layout
    layout["margin"] = _margins(traces, layout) | layout.get("margin", {})
    for name in layout:
        if name[1:5] == "axis":
            layout[name] = {"automargin": True, "zeroline": False} | layout[name]
            if isinstance(title := layout[name].get("title"), str):
                room = _X_TITLE_WIDTH if name[0] == "x" else 0.9 * height
                layout[name]["title"] = lettering.wrap(title, room, TYPE_SIZE)
    rows.make_room(layout, TYPE_SIZE)
    return go.Figure(
        [
            {"type": "scatter"} | ({"showlegend": "name" in trace} if trace.get("type") != "heatmap" else {}) | trace
            for trace in traces
        ],
        layout,
    )
