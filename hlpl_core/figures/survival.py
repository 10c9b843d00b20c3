"""Survival in groups of patients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from hlpl_core.figures import style
from hlpl_core.figures.classes import by_class, class_bars
from hlpl_core.model.timeline import Timeline
from hlpl_core.stats.kaplan_meier import Curve, LogRank
from hlpl_core.wording import p_statement

_MOST_POINTS = 400


def kaplan_meier(curves: Sequence[Curve], test: LogRank | None, limit: float, measure: str = "Survival") -> go.Figure:
    """With confidence bands, censoring ticks and numbers at risk; cumulative incidence if events compete."""
    competing = any(curve.outcome.competing is not None for curve in curves)
    ticks = np.arange(0, style.months_axis(limit)["range"][1], style.month_step(limit))
    traces: list[dict[str, Any]] = []
    opacity = 0.15 if len(curves) < 4 else 0.08
    for place, curve in enumerate(curves):
        outcome, colour = curve.outcome, style.series_colour(curve.place)
        times = np.unique(np.r_[0, outcome.months[outcome.event], outcome.months.max()].clip(max=limit))
        times = times[style.thinned(len(times), _MOST_POINTS)]
        rivals = False if outcome.competing is None else outcome.competing
        censored = np.unique(outcome.months[~(outcome.event | rivals) & (outcome.months <= limit)])
        censored = censored[style.thinned(len(censored), _MOST_POINTS // 2)]
        estimate, low, high, marks = (1 - y if competing else y for y in (*curve.at(times), curve.at(censored)[0]))
        group = {"legendgroup": str(place)}
        traces += [
            style.band(times.repeat(2)[1:], low.repeat(2)[:-1], high.repeat(2)[:-1], colour, opacity, **group),
            group | {"x": times, "y": estimate, "name": style.text(curve.name), "mode": "lines"}
            | {"line": {"color": colour, "shape": "hv", "width": 2.2}, "hovertemplate": "%{y:.0%} at %{x:.1f} months"},
            group | {"x": censored, "y": marks, "mode": "markers", "hoverinfo": "skip", "showlegend": False}
            | {"marker": {"symbol": "line-ns", "size": 7, "line": {"color": colour, "width": 1}}},
            group | {"x": ticks, "y": [place] * len(ticks), "text": [f"{n:,.0f}" for n in outcome.at_risk(ticks)]}
            | {"mode": "text", "yaxis": "y2", "hoverinfo": "skip", "showlegend": False, "cliponaxis": False},
        ]  # fmt: skip
    table_height = 22 * len(curves)
    height = 460 + table_height
    table_top = table_height / (height - 40)
    # Both sit under the axis, where no curve can run through them.
    note = {"showarrow": False, "xref": "paper", "yref": "y2 domain", "y": 1, "yanchor": "bottom"}
    notes = [note | {"text": "<b>Number at risk</b>", "x": 0, "xanchor": "left"}]
    if test:
        name = "Cause-specific<br>log-rank" if competing else "Log-rank"
        said = f"{name} {style.text(p_statement(test.p))}"
        notes.append(note | {"text": said, "x": 1, "xanchor": "right", "align": "right"})
    rows = [
        f'<span style="color:{style.series_colour(curve.place)}">■</span> {style.text(curve.name, 24)}&nbsp; &nbsp;'
        for curve in curves
    ]
    return style.figure(
        traces,
        height,
        xaxis=style.months_axis(limit) | {"anchor": "y"},
        yaxis=style.PERCENT_AXIS
        | {
            "title": {"text": "Cumulative incidence" if competing else style.text(measure), "standoff": 8},
            "domain": [table_top + 0.17, 1],
        },
        yaxis2=style.labelled_axis(rows, True, domain=[0, table_top], anchor="x", ticks="", showline=False),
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
        traces.append(class_bars(shares, style.series_colour(curve.place)) | {"name": style.text(curve.name)})
    return by_class(traces, timeline, "Share of patients")
