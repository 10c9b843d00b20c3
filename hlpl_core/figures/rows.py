"""Giving the rows of a figure the height that their wrapped labels need."""

from collections.abc import Mapping

import numpy as np

from hlpl_core.figures import lettering
from hlpl_core.figures.drawing import Drawing, Spec, domain, is_labelled, share


def plot_height(layout: Spec) -> float:
    """Between the margins, in pixels."""
    return float(layout["height"] - layout["margin"]["t"] - layout["margin"]["b"])


def _gaps(lines: np.ndarray, size: float) -> np.ndarray:
    """The least distance in pixels from each row to the next, given the lines of text in each."""
    return lettering.LINE * size * (lines[1:] + lines[:-1]) / 2 + 0.4 * size


def make_room(layout: Spec, size: float) -> None:
    """Makes a figure taller if wrapped labels would touch. Its rows stay evenly spaced."""
    drawn = plot_height(layout)
    heights = {}
    for name, axis in Drawing([], layout).axes("y").items():
        lines = np.array([lettering.lines(label) for label in axis.get("ticktext", ())])
        if is_labelled(axis) and lines.max(initial=1) > 1:
            needed = _gaps(np.r_[1, lines], size).max() * np.ptp(axis["range"])
            heights[name] = max(needed, drawn * share(axis))
    if heights:
        layout["height"] += round(restack(layout, heights, drawn, 1) - drawn)


def space_rows(drawing: Drawing, name: str, least: float, size: float) -> float:
    """Moves apart only the rows of the y axis `name` that need it. Returns its height, which is `least` or more."""
    axis = drawing.axes("y")[name]
    traces = drawing.traces_on(name)
    span = float(np.ptp(axis["range"]))
    lines = np.array([lettering.lines(label) for label in axis["ticktext"]])
    pitch = max(least / span, 1.5 * size)
    if lines.max(initial=1) == 1 and not any("z" in trace for trace in traces):
        return pitch * span
    if maps := [trace for trace in traces if "z" in trace]:  # a heat map's cells must stay equal
        in_cells = [lettering.lines(cell) for trace in maps for row in trace.get("text", ()) for cell in row]
        tallest = np.full(2, max(in_cells, default=1))
        return float(max(pitch, *_gaps(np.r_[1, lines], size), *_gaps(tallest, size)) * span)

    if not any(trace.get("mode") == "lines+markers+text" for trace in traces):  # rulers need their tiers of labels
        pitch = min(pitch, 2.8 * size)  # `make_room` gave every row the height of the tallest
    places = np.array(axis["tickvals"], dtype=float)
    lacking = np.maximum(_gaps(np.r_[1, lines, 1], size) / pitch - np.r_[1, np.diff(places), 1], 0)
    shifts = np.r_[0, np.cumsum(lacking)]  # of what lies before the first row, of each row, and of what lies after
    borders = np.r_[places[0] - 0.5, (places[1:] + places[:-1]) / 2, places[-1] + 0.5]

    def moved(values: object) -> np.ndarray:
        positions = np.array(values, dtype=float)
        return np.asarray(positions + shifts[np.searchsorted(borders, positions)])

    for trace in traces:
        trace["y"] = moved(trace["y"] if "y" in trace else np.arange(len(trace["x"])))
    for part in (*drawing.layout["annotations"], *drawing.layout["shapes"]):
        if part.get("yref", "y") == name:
            part |= {key: float(moved(part[key])) for key in ("y", "y0", "y1") if key in part}
    low, high = sorted(axis["range"])
    axis["tickvals"] = moved(places)
    axis["range"] = [low, high + shifts[-1]][:: 1 if axis["range"][0] == low else -1]
    return float(pitch * (span + shifts[-1]))


def restack(layout: Spec, heights: Mapping[str, float], drawn: float, scale: float) -> float:
    """Gives y axes their `heights`, in a plot that was `drawn` pixels high. Returns its new height.

    The rest of the plot, such as the gaps between panels, is multiplied by `scale`.
    """
    axes = Drawing([], layout).axes("y")
    edges = np.unique([0, 1, *(edge for axis in axes.values() for edge in domain(axis))])
    middles = (edges[1:] + edges[:-1]) / 2
    stretches = np.zeros(len(middles))  # new pixels for the whole of the old plot, at the rate of each band
    for name, height in heights.items():
        start, end = domain(axes[name])
        inside = (start < middles) & (middles < end)
        stretches[inside] = np.maximum(stretches[inside], height / (end - start))
    stretches[stretches == 0] = drawn * scale
    pixels = np.r_[0, np.cumsum(stretches * np.diff(edges))]
    for axis in axes.values():
        if "domain" in axis:
            axis["domain"] = np.interp(axis["domain"], edges, pixels / pixels[-1]).tolist()
    for note in layout.get("annotations", ()):
        if note.get("yref") == "paper" and 0 < note["y"] < 1:
            note["y"] = float(np.interp(note["y"], edges, pixels / pixels[-1]))
    return float(pixels[-1])
