"""The range and steps of an axis of months, and the rows of counts under it, which follow its steps."""

from copy import deepcopy

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.figures import lettering, style
from hlpl_core.figures.drawing import Drawing, Spec, share


def time_axes(drawing: Drawing) -> dict[str, Spec]:
    return {name: axis for name, axis in drawing.axes("x").items() if axis.get("uirevision") == style.MONTHS}


def _count_rows(traces: list[Spec]) -> list[Spec]:
    return [trace for trace in traces if isinstance(trace.get("meta"), dict) and "counts" in trace["meta"]]


def span(axis: Spec) -> tuple[float, float]:
    """Its first and last month, without the padding."""
    return axis["tick0"], round(sum(axis["range"]) - axis["tick0"], 6)


def set_range(drawing: Drawing, first: float, last: float | None, step: float | None) -> None:
    """The range is kept within what was drawn, since a curve ends where its follow-up stops supporting it."""
    for axis in time_axes(drawing).values():
        end = min(last or np.inf, span(axis)[1])
        start = first if first < end else 0
        padding = 0.02 * (end - start)
        axis |= {"range": [start - padding, end + padding], "tick0": start}
        axis["dtick"] = step or style.month_step(end - start)


def add_cumulative_events(drawing: Drawing) -> None:
    """A second set of rows, under the numbers at risk."""
    for name, axis in drawing.axes("y").items():
        at_risk = _count_rows(drawing.traces_on(name))
        if not at_risk:
            continue
        labels = list(axis["ticktext"])
        below = len(labels) + 1.2
        for row in map(deepcopy, at_risk):
            row["meta"]["counts"] = row["meta"]["events"]
            drawing.traces.append(row | {"y": [row["y"][0] + below]})
        axis["tickvals"] = [*axis["tickvals"], *(place + below for place in axis["tickvals"])]
        axis["ticktext"] = labels * 2
        axis["range"] = [axis["range"][0] + below, axis["range"][1]]
        heading = {"text": "<b>Cumulative events</b>", "showarrow": False, "xanchor": "left"}
        drawing.layout["annotations"].append(heading | {"xref": "paper", "x": 0, "yref": name, "y": below - 1})


def _written(count: float) -> str:
    return "–" if np.isnan(count) else f"{count:,.0f}"


def widest_count(drawing: Drawing, size: float) -> float:
    counts = (_written(max(row["meta"]["counts"])) for row in _count_rows(drawing.traces))
    return max((lettering.width(count, size) for count in counts), default=0)


def follow_steps(drawing: Drawing, plot_width: float, size: float) -> None:
    """Puts the counts under the ticks. A step too small for its labels grows to the first multiple that has room."""
    for name, axis in time_axes(drawing).items():
        rows = _count_rows(drawing.traces_on(name))
        first, last = span(axis)
        widest = max(widest_count(drawing, size), lettering.width(f"{last:.0f}", size))
        least = (widest + 0.4 * size) / (plot_width * share(axis)) * np.ptp(axis["range"])
        step = axis["dtick"] * np.ceil(least / axis["dtick"])
        if rows:  # the counts are known only at the months to which the curves are rounded
            unit = rows[0]["meta"]["months"][1]
            step = unit * np.ceil(step / unit)
            first = unit * np.ceil(first / unit)
        axis |= {"tick0": first, "dtick": step, "tickangle": 0}
        ticks: Floats = np.arange(first, max(axis["range"][1], first + step / 2), step)
        if rows and ticks[-1] > last:  # in the padding, where there is no count to put under it
            axis["range"][1] = (last + ticks[-1]) / 2
        for row in rows:
            known = row.pop("meta")  # so that the file holds no more counts than it shows
            shown = ticks[ticks <= known["months"][-1]]
            counts = np.interp(shown, known["months"], known["counts"])
            row |= {"x": shown, "y": [row["y"][0]] * len(shown), "text": list(map(_written, counts))}
