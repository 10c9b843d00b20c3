"""Laying a figure out afresh for a known width, with its type at one size. Lengths are CSS pixels, 96 an inch."""

from itertools import pairwise
from typing import Any

import numpy as np

from hlpl_core.figures import lettering, rows, style, time_axis
from hlpl_core.figures.drawing import Drawing, Spec, domain, is_labelled, set_title, share, title_of

_EDGE = 4
_TICK = 8  # a tick mark, and the gap after it
_A_TICK_LABEL = "0.000"  # of a scale, whose labels Plotly chooses
_LABEL_SHARE = 0.38  # of the width, at most, for the labels of rows
_LEAST_PLOT = 85
_LEGEND_KEY = 45  # the sample of a line, with its gaps
_TALLEST_PANEL = 270


def fit(drawing: Drawing, width: float, size: float) -> None:
    """`size` is that of the type."""
    scale = size / style.TYPE_SIZE
    layout = drawing.layout
    drawn_height = rows.plot_height(layout)
    _set_type(drawing, size, scale)

    right = _right_margin(drawing, width, size)
    left = _left_margin(drawing, min(_LABEL_SHARE * width, width - right - _LEAST_PLOT), size)
    plot_width = width - left - right
    time_axis.follow_steps(drawing, plot_width, size)
    _fit_cells(drawing, plot_width, size)
    _fit_values_left_of_bars(drawing, plot_width, size)
    beside = {"top": [0.0], "bottom": [0.0]}
    for axis in drawing.axes("x").values():
        room = _fit_x_axis(axis, plot_width * share(axis), size)
        if domain(drawing.axes("y").get(axis.get("anchor", ""), {}))[0] == 0 or axis.get("side") == "top":
            beside[axis.get("side", "bottom")].append(room)

    plot_height = rows.restack(layout, _panel_heights(drawing, drawn_height, plot_width, size), drawn_height, scale)
    left += _wrap_y_titles(drawing, plot_height, size)
    plot_width = width - left - right
    top = max(*beside["top"], _room_for_notes(drawing, size), size * 0.6)
    top += _place_legend(drawing, left, plot_width, plot_height, top, size)
    top += _EDGE + _place_title(layout, width, size)
    bottom = _EDGE + max(beside["bottom"])
    layout["margin"] = {"l": left, "r": right, "t": top, "b": bottom}
    layout["height"] = round(top + plot_height + bottom)


def _set_type(drawing: Drawing, size: float, scale: float) -> None:
    """Marks shrink with the type. Plotly is stopped from shrinking any text further to fit a bar or a cell."""

    def resize(part: Any) -> None:
        for name, value in part.items():
            if name.endswith("font") and isinstance(value, dict):
                value["size"] = size
            elif isinstance(value, dict):
                resize(value)

    for part in (drawing.layout, *drawing.layout["annotations"], *drawing.traces):
        resize(part)
    drawing.layout["font"] = {"size": size}
    for trace in drawing.traces:
        if trace["type"] in ("bar", "heatmap"):
            trace["textfont"] = trace.get("textfont", {}) | {"size": size}
        if trace["type"] == "bar":
            trace["constraintext"] = "none"
        for part, measure in (("marker", "size"), ("line", "width")):
            if np.isscalar(trace.get(part, {}).get(measure)) and trace[part][measure] > 1:
                trace[part][measure] *= scale**1.5


def _colour_bars(drawing: Drawing) -> list[Spec]:
    return [part["colorbar"] for trace in drawing.traces if "colorbar" in (part := trace.get("marker", trace))]


def _right_margin(drawing: Drawing, width: float, size: float) -> float:
    """Room for a forest plot's columns, a colour bar, an axis, or half of the last tick label."""
    if columns := _columns(drawing):
        return _set_columns(drawing, columns, width, size)
    margin = 1.5 * size + _EDGE
    if any(trace.get("textposition") == "outside" for trace in drawing.traces):
        margin += size
    for axis in drawing.axes("y").values():
        if axis.get("side") == "right":
            margin = _beside_labels(axis, size) + lettering.width(_A_TICK_LABEL, size)
    for bar in _colour_bars(drawing):
        title = lettering.wrap(title_of(bar), 6 * size, size)
        set_title(bar, f"{title.removesuffix('<br> ')}<br>&nbsp;", font={"size": size})
        bar |= {"thickness": size * 0.8, "xpad": 2, "outlinewidth": 0}
        margin = max(lettering.width(title, size), 4 * size) + 1.5 * size
    return margin


def _columns(drawing: Drawing) -> list[list[Spec]]:
    """The annotations that stand in columns to the right of the plot, from the left."""
    columns: dict[float, list[Spec]] = {}
    for note in drawing.layout["annotations"]:
        if (note.get("xref"), note.get("x"), note.get("xanchor")) == ("paper", 1, "left"):
            columns.setdefault(note.get("xshift", 0), []).append(note)
    return [columns[shift] for shift in sorted(columns)]


def _set_columns(drawing: Drawing, columns: list[list[Spec]], width: float, size: float) -> float:
    """Where they would leave the marks no room, columns give way, until only the widest is left: the estimates."""
    gap = 0.8 * size
    widths = []
    for heading, *cells in columns:
        widest = max([lettering.width(cell["text"], size) for cell in cells], default=0)
        longest_word = max(lettering.width(f"<b>{word}", size) for word in lettering.plain(heading["text"]).split())
        heading["text"] = lettering.wrap(heading["text"], 1.05 * max(widest, longest_word), size)
        heading |= {"yanchor": "bottom", "yshift": -0.8 * size}
        widths.append(max(widest, lettering.width(heading["text"], size)) + gap)
    kept = list(range(len(columns)))
    while len(kept) > 1 and sum(widths[place] for place in kept) > 0.78 * width - _LEAST_PLOT:
        dropped = next(place for place in kept if place != np.argmax(widths))
        kept.remove(dropped)
        for note in columns[dropped]:
            drawing.layout["annotations"].remove(note)
    margin = 0.0
    for place in kept:
        for note in columns[place]:
            note["xshift"] = margin + gap / 2
        margin += widths[place]
    return margin + _EDGE


def _beside_labels(axis: Spec, size: float) -> float:
    """The width of a y axis, apart from its tick labels."""
    return _EDGE + _TICK + (1.9 * size if title_of(axis) else 0)


def _left_margin(drawing: Drawing, most: float, size: float) -> float:
    """Wraps the labels of rows, so that the margin is at most `most`."""
    needs = [2.0 * _EDGE]
    overhang = time_axis.widest_count(drawing, size) / 2  # the first count is centred on month 0
    for axis in drawing.axes("y").values():
        if not axis.get("visible", True) or axis.get("side") == "right":
            continue
        beside = _beside_labels(axis, size)
        labels = [_A_TICK_LABEL]
        if is_labelled(axis):
            beside += max(0, overhang - _TICK)  # such rows have no tick marks
            labels = [lettering.wrap(label, most - beside, size) for label in axis["ticktext"]]
            axis |= {"ticktext": labels, "ticklabelstandoff": round(overhang)}
        needs.append(beside + max((lettering.width(label, size) for label in labels), default=0))
    return max(needs)


def _fit_cells(drawing: Drawing, plot_width: float, size: float) -> None:
    """Words in a heat map's cells wrap. Numbers that cannot fit are left to the shades and the table."""
    for trace in drawing.traces:
        if trace["type"] != "heatmap" or "texttemplate" not in trace:
            continue
        room = plot_width / np.shape(trace["z"])[1] - 3
        if "text" in trace:
            trace["text"] = [[lettering.wrap(cell, room, size) for cell in row] for row in trace["text"]]
        elif room < lettering.width("−0.00", size) and trace.get("showscale", True):
            del trace["texttemplate"]


def _fit_values_left_of_bars(drawing: Drawing, plot_width: float, size: float) -> None:
    """A negative bar's value needs room inside the plot, where the y axis cannot run through its minus sign."""
    for name, axis in drawing.axes("x").items():
        for trace in drawing.traces_on(name):
            if trace.get("textposition") != "outside" or trace.get("orientation") != "h" or "range" not in axis:
                continue
            ends = np.add(trace.get("base", 0), trace["x"])
            if min(trace["x"]) < 0:
                taken = min(0.4, 3.5 * size / plot_width)
                start = ends.min() - taken / (1 - taken) * (axis["range"][1] - ends.min())
                axis["range"] = [min(axis["range"][0], start), axis["range"][1]]


def _fit_x_axis(axis: Spec, length: float, size: float) -> float:
    """Returns the height that its labels and title take."""
    if not axis.get("visible", True):
        return 0
    room = _TICK + lettering.LINE * size
    if is_labelled(axis):
        room = _TICK + _fit_column_labels(axis, length / np.ptp(axis["range"]), size)
    else:
        axis |= {"tickangle": 0, "nticks": max(4, int(length / (3.2 * size)))}
        if "tickvals" in axis:
            _thin_ticks(axis, length, size)
    if title := title_of(axis):
        title = lettering.wrap(title.replace("<br>", " "), length + 3 * size, size)
        set_title(axis, title, font={"size": size}, standoff=size / 2)
        room += lettering.height(title, size) + size / 2
    return room


def _fit_column_labels(axis: Spec, slot: float, size: float) -> float:
    """Level where every word fits its column, and otherwise upright. Returns their height."""
    words = [word for label in axis["ticktext"] for word in lettering.plain(label).split()]
    if all(lettering.line_width(word, size) <= slot - 2 for word in words):
        labels = [lettering.wrap(label, slot - 2, size) for label in axis["ticktext"]]
        axis |= {"ticktext": labels, "tickangle": 0}
        return max((lettering.height(label, size) for label in labels), default=0)
    most_lines = max(1, int(slot / (lettering.LINE * size)))
    labels = []
    for label in axis["ticktext"]:
        whole = label if lettering.lines(label) <= most_lines else label.replace("<br>", " ")
        room = 10 * size
        while lettering.lines(wrapped := lettering.wrap(whole, room, size)) > most_lines:
            room += 2 * size
        labels.append(wrapped)
    axis |= {"ticktext": labels, "tickangle": -90}
    return max(lettering.width(label, size) for label in labels)


def _thin_ticks(axis: Spec, length: float, size: float) -> None:
    """Keeps the ticks of a scale whose labels have room, starting from a ratio of 1 or the tick nearest to 0."""
    values = np.array(axis["tickvals"], dtype=float)
    if len(values) < 2:
        return
    labels = list(axis.get("ticktext", [f"{value:g}" for value in values]))
    places = np.log10(values) if axis.get("type") == "log" else values
    pixels = places * length / np.ptp(axis.get("range", places))
    halves = [lettering.width(label, size) / 2 + size / 4 for label in labels]
    kept: list[int] = []
    for tick in np.argsort(np.abs(places), kind="stable"):
        if all(abs(pixels[tick] - pixels[other]) >= halves[tick] + halves[other] for other in kept):
            kept.append(tick)
    kept.sort()
    axis["tickvals"] = values[kept]
    if "ticktext" in axis:
        axis["ticktext"] = [labels[tick] for tick in kept]


def _panel_heights(drawing: Drawing, drawn_height: float, plot_width: float, size: float) -> dict[str, float]:
    """By y axis: rows get what their labels need, and a scale keeps a shape that suits its width."""
    scale = size / style.TYPE_SIZE
    narrowest = plot_width * min(map(share, drawing.axes("x").values()), default=1)
    heights = {}
    for name, axis in drawing.axes("y").items():
        drawn = drawn_height * share(axis)
        if is_labelled(axis):
            heights[name] = rows.space_rows(drawing, name, scale * drawn, size)
        elif axis.get("visible", True):
            heights[name] = min(drawn, max(0.85 * narrowest, 13 * size), _TALLEST_PANEL * size / 10)
            axis["nticks"] = max(6, int(heights[name] / (3 * size)))
        else:
            heights[name] = drawn
    return heights


def _wrap_y_titles(drawing: Drawing, plot_height: float, size: float) -> float:
    """Returns the width that their further lines take."""
    further = [0.0]
    for axis in drawing.axes("y").values():
        if title := title_of(axis):
            title = lettering.wrap(title.replace("<br>", " "), plot_height * share(axis) + size, size)
            set_title(axis, title, font={"size": size}, standoff=size / 2)
            further.append(lettering.height(title, size) - lettering.LINE * size)
    return max(further)


def _room_for_notes(drawing: Drawing, size: float) -> float:
    """The height of what stands on top of the plot, such as the headings of panels and of columns."""
    heights = [0.0]
    for note in drawing.layout["annotations"]:
        height = lettering.height(note["text"], size) + 4
        if note.get("yanchor") != "bottom":
            continue
        axis, _, on_domain = note.get("yref", "y").partition(" ")
        if axis != "paper" and not on_domain:
            heights.append(height - 1.8 * size)  # a column's heading has one row inside the plot
        elif note["y"] >= 1 and domain(drawing.axes("y").get(axis, {}))[1] > 0.99:
            heights.append(height + note.get("yshift", 0))
    return max(heights)


def _place_legend(
    drawing: Drawing, left: float, plot_width: float, plot_height: float, above: float, size: float
) -> float:
    """Puts it `above` pixels over the plot, and returns its height. One that is inside stays while it is small."""
    series = drawing.series
    legend = drawing.layout.get("legend", {})
    if not series or not drawing.layout.get("showlegend"):
        return 0
    for trace in series:
        trace["name"] = lettering.wrap(trace["name"], left + plot_width - _LEGEND_KEY - 3 * _EDGE, size)
    widths = [lettering.width(trace["name"], size) + _LEGEND_KEY for trace in series]
    if 0 <= legend.get("y", 1.02) <= 1 and len(series) <= 2 and max(widths) < 0.65 * plot_width:
        return 0
    over_plot = sum(widths) <= plot_width or left < 6 * size
    over_plot = over_plot and max(widths) <= plot_width
    room = plot_width if over_plot else left + plot_width - 2 * _EDGE
    across = len(series) if sum(widths) <= room else max(1, int(room / max(widths)))
    drawing.layout["legend"] = {
        "orientation": "h",
        "traceorder": "normal",
        "bgcolor": "rgba(0,0,0,0)",
        "maxheight": 2000,
        "x": 0 if over_plot else (_EDGE - left) / plot_width,
        "xanchor": "left",
        "y": 1 + (above - size / 2 + 1) / plot_height,
        "yanchor": "bottom",
    }
    heights = [max(lettering.height(trace["name"], size), 16) + 3 for trace in series]
    starts = [*range(0, len(series), across), len(series)]
    return 6 + sum(max(heights[start:end]) for start, end in pairwise(starts))


def _place_title(layout: Spec, width: float, size: float) -> float:
    """Returns its height."""
    if not title_of(layout):
        return 0
    size += 1
    title = lettering.wrap(f"<b>{title_of(layout).replace('<br>', ' ')}</b>", width - 3 * _EDGE, size)
    layout["title"] = style.heading(title, size) | {"font": {"size": size}}
    return lettering.height(title, size) + _EDGE
