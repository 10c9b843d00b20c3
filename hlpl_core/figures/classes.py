"""Bars over the survival classes."""

from typing import Any

import plotly.graph_objects as go

from hlpl_core.arrays import Floats
from hlpl_core.figures import style
from hlpl_core.model.timeline import Timeline


def class_probabilities(probabilities: Floats, timeline: Timeline, event: str | None = None) -> go.Figure:
    """Name the `event` where another competes with it, since not having it is then not survival."""
    plot = by_class([class_bars(probabilities, style.BLUE) | {"texttemplate": "%{y:.0%}"}], timeline, "Chance")
    if event:
        spans = [*timeline.class_spans[:-1], f"Not by {timeline.edges[-1]:g}"]
        plot.update_xaxes(ticktext=spans, title_text=f"Months to {style.text(event)}")
    return plot


def class_bars(shares: Floats, colour: str) -> dict[str, Any]:
    return {
        "type": "bar",
        "y": shares,
        "marker": {"color": colour},
        "hovertemplate": "%{y:.0%}<extra></extra>",
        "textposition": "outside",
        "cliponaxis": False,
    }


def by_class(traces: list[dict[str, Any]], timeline: Timeline, title: str) -> go.Figure:
    return style.figure(
        traces,
        340,
        xaxis=style.labelled_axis(timeline.class_spans, title="Survival, months"),
        yaxis={"title": title, "tickformat": ".0%"},
    )
