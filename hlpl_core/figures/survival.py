"""Survival in groups of patients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from hlpl_core.arrays import Floats
from hlpl_core.figures import privacy, style
from hlpl_core.figures.classes import by_class, class_bars
from hlpl_core.model.timeline import Timeline
from hlpl_core.stats.kaplan_meier import Curve, CurveTest
from hlpl_core.wording import p_statement

_LEAST_DRAWN = 5  # the steps of a smaller group's curve would be its patients' fates, one by one


def _colour(curve: Curve) -> str:
    if curve.ordered_groups:
        return style.ordered_colours(curve.ordered_groups)[curve.place]
    return style.series_colour(curve.place)


def _curve_traces(curve: Curve, grid: Floats, competing: bool, opacity: float) -> list[dict[str, Any]]:
    """A group's band, line and censoring ticks. Each time is put off to the next one in `grid`."""
    outcome = curve.outcome
    colour = _colour(curve)
    # Neighbours among many ordered colours are alike, so every other line is dashed.
    dash = "dash" if curve.ordered_groups > 5 and curve.place % 2 else "solid"
    line = {"name": style.text(curve.name), "mode": "lines", "hovertemplate": "%{y:.0%} at %{x} months"}
    stroke = {"color": colour, "shape": "hv", "width": 2.2, "dash": dash}
    if len(outcome) < _LEAST_DRAWN:
        name = f"{style.text(curve.name)} (too few to draw)"
        return [line | {"name": name, "x": [None], "y": [None], "line": stroke}]

    places = np.searchsorted(grid, outcome.months)
    times = grid[: places.max() + 1]
    shares = np.array(curve.at(times))
    estimate, low, high = 1 - shares if competing else shares
    ended = outcome.event if outcome.competing is None else outcome.event | outcome.competing
    censored = np.unique(places[~ended & (places < len(grid))])
    tick = {"symbol": "line-ns", "size": 7, "line": {"color": colour, "width": 1}}
    return [
        style.band(times.repeat(2)[1:], low.repeat(2)[:-1], high.repeat(2)[:-1], colour, opacity),
        line | {"x": times, "y": estimate, "line": stroke},
        {"x": times[censored], "y": estimate[censored], "mode": "markers", "marker": tick, "hoverinfo": "skip"},
    ]


def _counts(curve: Curve, grid: Floats) -> dict[str, list[float]]:
    """The numbers at risk and of events so far, at each month of `grid`, for printing at other steps.

    The events of a group that is too small to draw are NaN, since they would give its curve away.
    """
    outcome = curve.outcome
    events = np.searchsorted(np.sort(outcome.months[outcome.event]), grid, side="right").astype(float)
    if len(outcome) < _LEAST_DRAWN:
        events[:] = np.nan
    return {"months": grid.tolist(), "counts": outcome.at_risk(grid).tolist(), "events": events.tolist()}


def kaplan_meier(curves: Sequence[Curve], test: CurveTest | None, limit: float, measure: str = "Survival") -> go.Figure:
    """With confidence bands, censoring ticks and numbers at risk; cumulative incidence if events compete."""
    competing = any(curve.outcome.competing is not None for curve in curves)
    grid = privacy.time_grid(limit)
    limit = grid[-1]  # the one that was given may be a patient's own last day
    ticks = np.arange(0, style.months_axis(limit)["range"][1], style.month_step(limit))
    traces: list[dict[str, Any]] = []
    opacity = 0.15 if len(curves) < 4 else 0.08
    for row, curve in enumerate(curves):
        at_risk = {
            "x": ticks,
            "y": [row] * len(ticks),
            "text": [f"{patients:,.0f}" for patients in curve.outcome.at_risk(ticks)],
            "mode": "text",
            "yaxis": "y2",
            "hoverinfo": "skip",
            "cliponaxis": False,
            "meta": _counts(curve, grid),
        }
        own = [*_curve_traces(curve, grid, competing, opacity), at_risk]
        traces += [trace | {"legendgroup": str(row)} for trace in own]
    table_height = 22 * len(curves)
    height = 460 + table_height
    table_top = table_height / (height - 40)
    # Both sit under the axis, where no curve can run through them.
    note = {"showarrow": False, "xref": "paper", "yref": "y2 domain", "y": 1, "yanchor": "bottom"}
    notes = [note | {"text": "<b>Number at risk</b>", "x": 0, "xanchor": "left"}]
    if test:
        said = f"{test.name.capitalize()} {style.text(p_statement(test.p))}"
        notes.append(note | {"text": said, "x": 1, "xanchor": "right", "align": "right"})
    rows = [f'<span style="color:{_colour(curve)}">■</span> {style.text(curve.name, 24)}' for curve in curves]
    return style.figure(
        traces,
        height,
        xaxis=style.months_axis(limit) | {"anchor": "y"},
        yaxis=style.PERCENT_AXIS
        | {
            "title": {"text": "Cumulative incidence" if competing else style.text(measure), "standoff": 8},
            "domain": [table_top + 0.17, 1],
        },
        yaxis2=style.labelled_axis(
            rows, True, domain=[0, table_top], anchor="x", ticks="", showline=False, ticklabelstandoff=12
        ),
        annotations=notes,
        margin={"b": 10},
    )


def class_shares(curves: Sequence[Curve], timeline: Timeline) -> go.Figure:
    """The share of each group in each survival class, from its Kaplan-Meier curve, as far as its follow-up goes."""
    traces = []
    for curve in curves:
        survival = curve.at(timeline.edges)[0]
        survival[(curve.outcome.at_risk(timeline.edges) == 0) & (survival > 0)] = np.nan
        shares = -np.diff(survival, prepend=1, append=0)
        traces.append(class_bars(shares, _colour(curve)) | {"name": style.text(curve.name)})
    return by_class(traces, timeline, "Share of patients")
