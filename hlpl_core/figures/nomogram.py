"""A Cox equation as rulers."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from hlpl_core.arrays import Floats
from hlpl_core.figures import lettering, style
from hlpl_core.figures.drawing import Drawing
from hlpl_core.model.equation import Equation
from hlpl_core.model.points import Points
from hlpl_core.wording import duration, number

MOST_VARIABLES = 16
_SURVIVALS = np.array([0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05])
_TIERS = (("top center", ""), ("bottom center", ""), ("bottom center", "&nbsp;<br>"))  # side, and lines to skip
_NOMOGRAM = "nomogram"
_Ruler = tuple[str, Floats, list[str]]  # title, positions from 0 to 100, labels


def nomogram(equation: Equation, measure: str = "Survival") -> go.Figure:
    """`measure` names the endpoint on the last rulers."""
    model = equation.model
    points = Points(equation)
    totals = points.totals
    most = totals[-1]
    rulers: list[_Ruler] = [("<b>Points</b>", np.arange(0.0, 101, 10), [str(tick) for tick in range(0, 101, 10)])]
    for p, ticks in points.ticks.items():
        variable = model.variables[p]
        labels = points.names(p) or list(map(number, ticks))
        rulers.append((style.text(variable.title, 32), points.of(p, ticks), labels))
    rulers.append(("<b>Total points</b>", 100 * totals / most, list(map(number, totals))))
    for months in model.timeline.landmarks:
        baseline = -np.log(min(equation.survival(np.zeros(1), [months])[0, 0], 1 - 1e-12))
        places = 100 * (np.log(-np.log(_SURVIVALS) / baseline) - points.at_zero) / points.per_point / most
        shown = (places >= 0) & (places <= 100)
        title = style.text(f"{measure} at {duration(months)}", 60)
        rulers.append((title, places[shown], [f"{s:.0%}" for s in _SURVIVALS[shown]]))
    traces = [_ruler(row, places, labels) for row, (_, places, labels) in enumerate(rulers) if len(places)]
    yaxis = style.labelled_axis((title for title, _, _ in rulers), True, ticks="", showline=False)
    return style.figure(
        traces, 50 + 58 * len(rulers), xaxis={"visible": False, "range": [-15, 115]}, yaxis=yaxis, meta=_NOMOGRAM
    )


def is_nomogram(plot: go.Figure) -> bool:
    return bool(plot.layout.meta == _NOMOGRAM)


def refit(drawing: Drawing, width: float, size: float) -> None:
    """Places the rulers' labels afresh for a known `width` and `size` of type, both in pixels."""
    margin = drawing.layout["margin"]
    plot_width = width - margin["l"] - margin["r"]
    # The rulers take all the width that their outermost labels leave.
    overhang = max(lettering.width(ruler["hovertext"][0], size) for ruler in drawing.traces) / 2
    overhang = min(overhang, plot_width / 4)
    per_pixel = 100 / (plot_width - overhang - size)
    drawing.layout["xaxis"]["range"] = [-overhang * per_pixel, 100 + size * per_pixel]
    for ruler in drawing.traces:
        ruler |= _placed(ruler["x"], ruler["hovertext"], size * per_pixel)


def _placed(places: Floats, labels: list[str], size: float) -> dict[str, list[str]]:
    """Labels go above the line, or in two tiers below it where they would collide; with no room, they are dropped.

    `places` ascend, and `size` is that of the type on their scale.
    """
    free_from = dict.fromkeys(_TIERS, -np.inf)
    texts = []
    sides = []
    for place, label in zip(places, labels, strict=True):
        half = lettering.width(label, size) / 2 + size / 5
        tier = next((tier for tier, start in free_from.items() if place - half >= start), None)
        side, skipped = tier or _TIERS[0]
        texts.append(skipped + label if tier else "")
        sides.append(side)
        if tier:
            free_from[tier] = place + half
    return {"text": texts, "textposition": sides}


def _ruler(row: int, places: Floats, labels: list[str]) -> dict[str, Any]:
    order = np.argsort(places, kind="stable")
    texts = [style.text(labels[place], 26) for place in order]
    marker = {"symbol": "line-ns", "size": 7, "line": {"width": 1.4, "color": style.BLUE}}
    ruler = {
        "x": places[order],
        "y": [row] * len(places),
        **_placed(places[order], texts, 2.15),
        "cliponaxis": False,
        "textfont": {"size": 11},
    }
    return ruler | {
        "mode": "lines+markers+text",
        "marker": marker,
        "line": {"color": style.BLUE},
        "hovertext": texts,
        "hoverinfo": "text",
    }
