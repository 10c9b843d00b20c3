"""Before-and-after pictures of the preparation steps, and curves for choosing a setting."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from hlpl_core.arrays import Floats
from hlpl_core.cohort.variable import Variable
from hlpl_core.figures import privacy, style
from hlpl_core.wording import number


@dataclass(frozen=True)
class Panel:
    """A histogram in which the `marked` values stand out."""

    values: Floats
    axis_title: str
    marked: np.ndarray | None = None
    levels: tuple[str, ...] = ()
    logged: bool = False


def before_and_after(before: Panel, after: Panel, marked_name: str = "", same_bins: bool = False) -> go.Figure:
    traces: list[dict[str, Any]] = []
    layout: dict[str, Any] = {"barmode": "stack", "bargap": 0.08}
    for side, panel in (("", before), ("2", after)):
        known = ~np.isnan(panel.values)
        values, span = (
            np.log10(v) if panel.logged else v for v in (panel.values, (before if same_bins else panel).values)
        )
        edges = np.histogram_bin_edges(span[~np.isnan(span)], 36)
        axis: dict[str, Any] = {}
        if panel.levels:
            edges = np.arange(len(panel.levels) + 1) - 0.5
            axis = style.labelled_axis(style.text(v, 16) for v in panel.levels)
        elif panel.logged:
            axis = log_ticks(edges[0], edges[-1])
        marked = np.zeros(len(values), bool) if panel.marked is None else panel.marked
        for name, chosen, colour in (("Unchanged", ~marked, style.BLUE), (marked_name, marked, style.RED)):
            heights = np.histogram(values[known & chosen].clip(edges[0], edges[-1]), edges)[0]
            traces.append(
                {"type": "bar", "x": (edges[1:] + edges[:-1]) / 2, "y": heights, "marker": {"color": colour}}
                | {
                    "name": name,
                    "xaxis": f"x{side}",
                    "yaxis": "y",
                    "hoverinfo": "y",
                    "showlegend": bool(side and marked_name),
                }
            )
        title = f"<b>{'After' if side else 'Before'}:</b> {style.text(panel.axis_title)}"
        layout[f"xaxis{side}"] = axis | {"title": title, "domain": [0.53, 1] if side else [0, 0.47], "anchor": "y"}
    return style.figure(traces, 340, yaxis={"title": "Patients"}, **layout)


def follow_up(times: Panel, edges: Floats) -> go.Figure:
    """The times before they are cut into classes at `edges`; `times.marked` are the events."""
    assert times.marked is not None
    bins = np.histogram_bin_edges(times.values, 36)
    traces = [
        {"type": "bar", "x": (bins[1:] + bins[:-1]) / 2, "y": np.histogram(times.values[rows], bins)[0], "name": name}
        | {"marker": {"color": colour}, "hoverinfo": "y"}
        for name, rows, colour in (("Event", times.marked, style.RED), ("Censored", ~times.marked, style.BLUE))
    ]
    axes = {"xaxis": style.months_axis(bins[-1], times.axis_title.capitalize()), "yaxis": {"title": "Patients"}}
    return style.figure(
        traces, 340, barmode="stack", bargap=0.08, shapes=list(map(style.vertical_guide, edges)), **axes
    )


def log_ticks(low: float, high: float) -> dict[str, Any]:
    """Round values on an axis that holds their base-10 logs."""
    steps = (1,) if high - low > 2.5 else (1, 2, 5) if high - low > 0.8 else (1, 1.5, 2, 3, 4, 5, 7)
    ticks = [step * 10.0**power for power in range(int(np.floor(low)), int(high) + 1) for step in steps]
    return {"tickvals": np.log10(ticks), "ticktext": list(map(number, ticks))}


def encoding_grid(variable: Variable, rows: Floats, columns: list[str]) -> go.Figure:
    """Each level, and the numbers that it becomes."""
    cells = {"type": "heatmap", "z": rows.round(2), "texttemplate": "%{z}", "colorscale": style.SEQUENTIAL}
    return style.figure(
        [cells | {"showscale": False, "xgap": 3, "ygap": 3, "hoverinfo": "skip"}],
        150 + 30 * len(rows),
        xaxis=style.labelled_axis(
            (style.text(name, 16) for name in columns), side="top", title="<b>After:</b> columns", tickangle=0
        ),
        yaxis=style.labelled_axis(map(style.text, variable.levels), True, title="<b>Before:</b> levels"),
    )


def choice_curve(scores: dict[Any, float], chosen: float, setting: str, measure: str) -> go.Figure:
    """A measure against a setting, with the setting in force marked."""
    line = {"x": list(scores), "y": list(scores.values()), "mode": "lines+markers", "line": {"color": style.BLUE}}
    return style.figure(
        [line | {"hovertemplate": "%{x}: %{y:.3f}<extra></extra>"}],
        280,
        xaxis={"title": setting, "tickvals": [round(tried, 2) for tried in scores]},
        yaxis={"title": measure, "separatethousands": True},
        shapes=[style.vertical_guide(chosen)],
    )


def ranked_bars(
    sizes: dict[str, float], title: str, highlighted: Collection[str], guide: float | None = None
) -> go.Figure:
    """In the order given, with the `highlighted` names in colour. Negative bars are blue."""
    colours = [
        style.GREY if name not in highlighted else style.BLUE if size < 0 or min(sizes.values()) >= 0 else style.RED
        for name, size in sizes.items()
    ]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": list(sizes.values()),
        "marker": {"color": colours},
        "hoverinfo": "x",
    }
    yaxis = style.labelled_axis((style.text(name, 30) for name in sizes), True)
    shapes = [] if guide is None else [style.vertical_guide(guide)]
    return style.figure([bars], max(240, 100 + 21 * len(sizes)), xaxis={"title": title}, yaxis=yaxis, shapes=shapes)


def grouped_bars(series: dict[str, Floats], categories: Sequence[str], title: str, **yaxis: Any) -> go.Figure:
    traces = [
        {"type": "bar", "y": heights, "name": style.text(name), "hoverinfo": "y+name"}
        | {"marker": {"color": style.series_colour(place)}}
        for place, (name, heights) in enumerate(series.items())
    ]
    xaxis = style.labelled_axis(style.text(name, 12) for name in categories)
    return style.figure(traces, 340, xaxis=xaxis, yaxis={"title": title} | yaxis)


def scores_by_group(scores: dict[str, Floats], title: str, cuts: Sequence[float] = ()) -> go.Figure:
    """Box plots drawn from rounded quantiles, so that no patient's own score is in the figure."""
    quantiles = np.array([np.quantile(own, [0.05, 0.25, 0.5, 0.75, 0.95]) for own in scores.values()])
    low, q1, median, q3, high = privacy.rounded(quantiles).T
    box = {"type": "box", "orientation": "h", "y": np.arange(len(scores)), "q1": q1, "median": median, "q3": q3}
    box |= {"lowerfence": low, "upperfence": high, "marker": {"color": style.BLUE}, "hoverinfo": "skip"}
    yaxis = style.labelled_axis((f"{style.text(name, 30)} (n = {len(own):,})" for name, own in scores.items()), True)
    return style.figure(
        [box], 130 + 38 * len(scores), xaxis={"title": title}, yaxis=yaxis, shapes=list(map(style.vertical_guide, cuts))
    )
