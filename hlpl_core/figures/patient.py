"""One patient's outlook."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from hlpl_core.arrays import Floats
from hlpl_core.figures import style

_OTHER_LINES = ({"color": style.GREY, "dash": "dash"}, {"color": style.ORANGE, "dash": "dot"})


def outlook(
    grid: Floats, chances: Floats, others: Mapping[str, Floats], title: str, name: str, x_title: str = "Months"
) -> go.Figure:
    """`chances` (3, g) hold the estimate and the two ends of its range. One or two `others` are drawn beside it."""
    line = {"x": grid, "mode": "lines", "hovertemplate": "%{y:.0%} at %{x} months"}
    traces = [
        style.band(grid, chances[1], chances[2], style.BLUE),
        line | {"y": chances[0], "name": style.text(name), "line": {"color": style.BLUE, "width": 3}},
    ]
    for (other, shares), look in zip(others.items(), _OTHER_LINES[: len(others)][::-1], strict=True):
        traces.append(line | {"y": shares, "name": style.text(other), "line": look})
    yaxis = style.PERCENT_AXIS | {"title": style.text(title)}
    return style.figure(traces, 320, xaxis=style.months_axis(grid[-1], x_title), yaxis=yaxis)


def course(months: Floats, chances: Floats, title: str) -> go.Figure:
    """The estimate from each visit. `chances` (3, visits) are as in `outlook`."""
    value, low, high = chances
    dots = {
        "x": months,
        "y": value,
        "mode": "lines+markers",
        "line": {"color": style.BLUE, "width": 2},
        "marker": {"size": 10},
        "error_y": {
            "array": high - value,
            "arrayminus": value - low,
            "color": style.faded(style.BLUE, 0.5),
            "width": 0,
        },
        "hovertemplate": "%{y:.0%} from month %{x}<extra></extra>",
    }
    xaxis = {"title": "Months since baseline", "tickvals": np.round(months, 1)}
    return style.figure([dots], 300, xaxis=xaxis, yaxis=style.PERCENT_AXIS | {"title": style.text(title)})
