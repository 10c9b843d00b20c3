"""Figures of how well a model predicts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from hlpl_core.arrays import Floats
from hlpl_core.figures import privacy, style

_DIAGONAL = {"x": [0, 1], "y": [0, 1], "mode": "lines", "line": style.GUIDE, "hoverinfo": "skip"}


def roc(curves: dict[str, tuple[Floats, Floats]]) -> go.Figure:
    traces: list[dict[str, Any]] = [_DIAGONAL]
    for place, (name, (false, true)) in enumerate(curves.items()):
        drawn = style.thinned(len(false), 150)
        line = {
            "x": false[drawn],
            "y": true[drawn],
            "name": style.text(name),
            "mode": "lines",
            "line": style.series_line(place),
        }
        traces.append(line | {"hovertemplate": "Sensitivity %{y:.0%} at %{x:.0%} false positives<extra></extra>"})
    axes = {
        "xaxis": style.PERCENT_AXIS | {"title": "1 − specificity"},
        "yaxis": style.PERCENT_AXIS | {"title": "Sensitivity"},
    }
    inside = {"x": 1, "y": 0.02, "xanchor": "right", "yanchor": "bottom", "bgcolor": "rgba(0,0,0,0)"}
    if len(curves) > 3:  # so many names would cover the curves
        return style.figure(traces, 400 + 12 * len(curves), **axes)
    return style.figure(traces, 400, showlegend=True, legend=inside, **axes)


def calibration(groups: pd.DataFrame, predicted: Floats, risk_name: str) -> go.Figure:
    """`groups` as `Evaluation.calibration` gives them, over a histogram of the predictions."""
    top = min(1.0, np.ceil(10 * max(groups["high"].max() if len(groups) else 0, np.quantile(predicted, 0.98))) / 10)
    heights, edges = np.histogram(predicted, 40, (0, top))
    spread = {"type": "bar", "x": (edges[1:] + edges[:-1]) / 2, "y": 0.09 * top * heights / max(heights.max(), 1)}
    spread |= {"marker": {"color": style.faded(style.GREY, 0.45)}, "hoverinfo": "skip"}
    dots = {"x": groups["predicted"], "y": groups["observed"], "mode": "lines+markers", "line": {"color": style.BLUE}}
    dots |= {"error_y": _bars(groups["observed"], groups["low"], groups["high"], style.BLUE), "marker": {"size": 9}}
    dots |= {"hovertemplate": "Predicted %{x:.0%}, observed %{y:.0%}<extra></extra>"}
    axis = {"range": [0, top], "tickformat": ".0%"}
    return style.figure(
        [spread, _DIAGONAL, dots],
        400,
        xaxis=axis | {"title": f"Predicted {risk_name}"},
        yaxis=axis | {"title": "Observed risk"},
    )


def roc_and_calibration(horizons: dict[str, tuple[tuple[Floats, Floats], pd.DataFrame]]) -> go.Figure:
    """Two panels with one colour for each named horizon, from its ROC curve and its calibration groups."""
    right = {"xaxis": "x2", "yaxis": "y2"}
    traces: list[dict[str, Any]] = [_DIAGONAL, _DIAGONAL | right]
    for place, (name, ((false, true), groups)) in enumerate(horizons.items()):
        drawn = style.thinned(len(false), 150)
        shared = {"line": style.series_line(place), "legendgroup": name, "hovertemplate": "%{x:.0%}, %{y:.0%}"}
        bars = _bars(groups["observed"], groups["low"], groups["high"], style.faded(style.series_colour(place), 0.4))
        dots = {"x": groups["predicted"], "y": groups["observed"], "mode": "lines+markers", "error_y": bars}
        traces += [
            shared | {"x": false[drawn], "y": true[drawn], "name": style.text(name), "mode": "lines"},
            shared | right | dots,
        ]
    axis = style.PERCENT_AXIS | {"dtick": 0.25}
    across = style.PERCENT_AXIS | {"dtick": 0.5, "tickangle": 0}
    return style.figure(
        traces,
        440,
        xaxis=across | {"title": "1 − specificity", "domain": [0, 0.42]},
        yaxis=axis | {"title": "Sensitivity"},
        xaxis2=across | {"title": "Predicted risk", "domain": [0.58, 1], "anchor": "y2"},
        yaxis2=axis | {"title": "Observed risk", "anchor": "x2", "side": "right"},
        margin={"r": 70},
    )


def _bars(value: Any, low: Any, high: Any, colour: str) -> dict[str, Any]:
    return {"array": high - value, "arrayminus": value - low, "color": colour, "thickness": 1.3, "width": 0}


def _staircase(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The corners of a line that holds each y until the next x."""
    return x.repeat(2)[1:], y.repeat(2, axis=-1)[..., :-1]


def banded_lines(
    lines: Mapping[str, tuple[Floats, Floats]], height: int = 400, steps: bool = False, **layout: Any
) -> go.Figure:
    """For each name, x and either y or the three rows y, low and high.

    With `steps`, x is in months and y is a step function of it, which is drawn on a coarse grid.
    """
    traces: list[dict[str, Any]] = []
    for place, (name, (x, y)) in enumerate(lines.items()):
        y = np.atleast_2d(y)
        if steps:
            grid = privacy.time_grid(x[-1])
            grid = grid[grid >= x[0]]
            x, y = _staircase(grid, y[:, np.searchsorted(x, grid, side="right") - 1])
        traces += [style.band(x, y[1], y[2], style.series_colour(place), 0.12)] if len(y) == 3 else []
        traces.append(
            {
                "x": x,
                "y": y[0],
                "name": style.text(name),
                "mode": "lines" if len(x) > 1 else "markers",
                "line": style.series_line(place),
            }
        )
    return style.figure(traces, height, **layout)


def decision_curves(thresholds: Floats, benefits: dict[str, Floats]) -> go.Figure:
    top = max(float(np.nanmax(benefit)) for benefit in benefits.values())
    plot = banded_lines(
        {name: (thresholds, benefit) for name, benefit in benefits.items()},
        xaxis={"title": "Risk at which one would act", "tickformat": ".0%"},
        yaxis={"title": "Net benefit", "range": [-0.12 * top, 1.08 * top]},
    )
    for name, dash in (("Act on all", "dash"), ("Act on none", "dot")):
        plot.update_traces({"line": {"color": style.GREY, "dash": dash}}, {"name": name})
    return plot


def by_training_size(results: pd.DataFrame, title: str) -> go.Figure:
    """A line for each group, set slightly apart so that the intervals can be told apart."""
    traces = []
    groups = results.groupby("group", sort=False)
    nudge = 0.012 * np.ptp(results["training_patients"])
    for place, (name, own) in enumerate(groups):
        colour = style.series_colour(place)
        line = {"x": own["training_patients"] + place * nudge, "y": own["value"], "name": style.text(name, 26)}
        line |= {"error_y": _bars(own["value"], own["low"], own["high"], style.faded(colour, 0.45))}
        traces.append(line | {"mode": "lines+markers", "line": style.series_line(place), "hovertemplate": "%{y:.2f}"})
    xaxis = {"title": "Training patients", "tickvals": results["training_patients"].unique()}
    return style.figure(traces, 330, xaxis=xaxis, yaxis={"title": title, "rangemode": "tozero"}, showlegend=True)


def balance(table: pd.DataFrame, names: Mapping[str, str] | None = None) -> go.Figure:
    """`names` are those of the columns to draw, the unadjusted one first."""
    names = names or {"before": "Crude", "after": "Weighted"}
    marks = ((style.RED, "circle-open"), (style.BLUE, "circle"), (style.ORANGE, "diamond"))
    traces = [
        {"x": table[column], "name": name, "mode": "markers", "marker": {"color": colour, "size": 9, "symbol": symbol}}
        for (column, name), (colour, symbol) in zip(names.items(), marks, strict=False)
    ]
    traces = [trace | {"cliponaxis": False} for trace in traces]  # a balanced variable's mark lies on the axis
    xaxis = {"title": "Standardised difference", "rangemode": "tozero"}
    yaxis = style.labelled_axis((style.text(name, 28) for name in table["variable"]), True)
    return style.figure(
        traces, max(340, 110 + 22 * len(table)), xaxis=xaxis, yaxis=yaxis, shapes=[style.vertical_guide(0.1)]
    )


def overlap(chances: Sequence[Floats], names: Sequence[str]) -> go.Figure:
    """For each arm, how its patients' chances of the first arm's treatment are spread."""
    edges = np.linspace(0, 1, 21)
    lines = {
        name: _staircase(edges, np.r_[np.histogram(own, edges)[0] / len(own), 0])
        for name, own in zip(names, chances, strict=True)
    }
    xaxis = {"title": f"Estimated chance of {style.text(names[0], 26)}", "tickformat": ".0%"}
    return banded_lines(lines, 340, xaxis=xaxis, yaxis={"title": "Share of the group", "tickformat": ".0%"})
