"""One patient's outlook."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from hlpl_core.arrays import Floats
from hlpl_core.figures import style

_WHOLE = ({"color": style.GREY, "dash": "dash"},)
# As in the hundred figures: orange for the competing event, and blue for those who have had neither.
_OTHER_OUTCOMES = ({"color": style.ORANGE, "dash": "dot"}, {"color": style.BLUE, "dash": "dash"})


def outlook(
    grid: Floats, chances: Floats, others: Mapping[str, Floats], title: str, name: str, x_title: str = "Months"
) -> go.Figure:
    """`chances` (3, g) hold the estimate and the two ends of its range.

    `others` hold a curve to compare with or, where events compete, those of the competing event and of neither.
    """
    competes = len(others) == len(_OTHER_OUTCOMES)
    colour = style.GREY if competes else style.BLUE
    line = {"x": grid, "mode": "lines", "hovertemplate": "%{y:.0%} at %{x} months"}
    traces = [
        style.band(grid, chances[1], chances[2], colour),
        line | {"y": chances[0], "name": style.text(name), "line": {"color": colour, "width": 3}},
    ]
    for (other, shares), look in zip(others.items(), _OTHER_OUTCOMES if competes else _WHOLE, strict=False):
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
