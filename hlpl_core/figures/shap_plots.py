"""Shapley values: importance, beeswarm, dependence and waterfall."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from hlpl_core.arrays import Floats
from hlpl_core.figures import privacy, style
from hlpl_core.model.explanation import Explanation

_MOST_DOTS = 1500  # a browser takes a tenth of a second for each thousand


def importance(explanation: Explanation, title: str, scale: float = 100, most: int = 15) -> go.Figure:
    shown = explanation.ranked(most)
    bars: dict[str, Any] = {
        "type": "bar",
        "orientation": "h",
        "x": scale * explanation.importance[shown],
        "marker": {"color": style.BLUE},
    }
    bars |= {"texttemplate": "%{x:.1f}", "textposition": "outside", "cliponaxis": False, "hoverinfo": "skip"}
    return _by_variable([bars], explanation, shown, {"title": title}, margin={"r": 36})


def beeswarm(explanation: Explanation, title: str, scale: float = 100, most: int = 15) -> go.Figure:
    """Effects are coarsened: in a linear model, an exact one gives back the patient's measurement."""
    shown = explanation.ranked(most)
    contributions = privacy.without_extremes(scale * explanation.contributions)
    patients = style.thinned(len(explanation.values), _MOST_DOTS // max(len(shown), 6))
    # Each variable's dots are sorted on their own, so that a saved figure cannot be read back into patients' rows.
    rows = [patients[np.argsort(explanation.contributions[patients, p], kind="stable")] for p in shown]
    effects = np.array([contributions[own, p] for p, own in zip(shown, rows, strict=True)]).T
    width = privacy.round_step(effects)
    effects = privacy.rounded(effects, width)
    heights = np.array([place + _swarm(np.round(column / width)) for place, column in enumerate(effects.T)])
    shades = np.array([_shade(explanation, p)[own].round(1) for p, own in zip(shown, rows, strict=True)])
    hover = [
        style.text(explanation.variables[p].show(value))
        for p, own in zip(shown, rows, strict=True)
        for value in explanation.values[own, p]
    ]
    dots = _dots(effects.T.ravel(), heights.ravel(), shades.ravel(), np.array(hover), "Value", 5)
    return _by_variable(dots, explanation, shown, {"title": title}, shapes=[style.vertical_guide(0)])


def dependence(explanation: Explanation, position: int, partner: int | None, title: str) -> go.Figure:
    """One variable's contribution against its value, coloured by another."""
    variable = explanation.variables[position]
    known = ~np.isnan(explanation.values[:, position])
    x = explanation.values[known, position]
    other = position if partner is None else partner
    axis: dict[str, Any] = {"title": style.text(variable.title)}
    if variable.levels:
        axis |= style.labelled_axis(style.text(level, 16) for level in variable.levels)
        x = x + np.random.default_rng(0).uniform(-0.2, 0.2, len(x))
    elif len(distinct := np.unique(x)) in range(2, 11):
        x = x + np.diff(distinct).min() * np.random.default_rng(0).uniform(-0.2, 0.2, len(x))
        axis |= {"tickvals": distinct}
    elif len(x) and x.min() >= 0 and x.max() > 15 * np.median(x) > 0:
        x = np.maximum(x, x[x > 0].min() / 2)
        axis = axis | {"type": "log", "exponentformat": "none"}
    colouring = explanation.variables[other]
    hover = np.array(
        [style.text(f"{colouring.label}: {colouring.show(v)}", 70) for v in explanation.values[known, other]]
    )
    dots = _dots(
        x,
        100 * explanation.contributions[known, position],
        _shade(explanation, other)[known],
        hover,
        style.text(colouring.label, 16),
        8,
    )
    return style.figure(dots, 420, xaxis=axis, yaxis={"title": title, "zeroline": True})


def waterfall(
    explanation: Explanation, title: str, most: int = 9, digits: int = 1, written: dict[int, str] | None = None
) -> go.Figure:
    """For one patient, in percentage points. The printed steps add up to the printed prediction exactly.

    `written` gives the values as they should read, by position.
    """
    written = written or {p: v.show(explanation.values[0, p]) for p, v in enumerate(explanation.variables)}
    shown = explanation.ranked(most)
    effects = explanation.contributions[0]
    rest = len(explanation.ranked()) - len(shown)
    labels = [_step_label(explanation.variables[p].label, written[p]) for p in shown]
    steps = list(effects[shown])
    if rest:
        labels.append(f"{rest} other variable{'s' * (rest > 1)}")
        steps.append(effects.sum() - sum(steps))
    start, end, printed = rounded_steps(100 * explanation.base, 100 * np.array(steps), digits)
    levels = 100 * (explanation.base + np.r_[0, np.cumsum(steps)])
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": np.arange(1, len(steps) + 1),
        "base": levels[:-1],
        "x": np.diff(levels),
    }
    bars |= {"marker": {"color": [style.RED if step > 0 else style.BLUE for step in steps]}, "width": 0.62}
    bars |= {
        "text": [f"{step:+.{digits}f}".replace("-", "−") if step else "0" for step in printed],
        "textposition": "outside",
    }
    ends = {"x": levels[[0, -1]], "y": [0, len(steps) + 1], "mode": "markers+text", "textposition": "middle right"}
    ends |= {
        "text": [f" <b>{start:.{digits}f}%</b>", f" <b>{end:.{digits}f}%</b>"],
        "marker": {"size": 11, "color": style.GREY, "symbol": "diamond"},
    }
    thread = {
        "x": levels.repeat(2),
        "y": np.arange(len(steps) + 2).repeat(2)[1:-1],
        "mode": "lines",
        "line": style.GUIDE,
    }
    room = 0.16 * max(np.ptp(levels), 1)
    return style.figure(
        [trace | {"hoverinfo": "skip", "cliponaxis": False} for trace in (thread, bars, ends)],
        140 + 30 * len(steps),
        xaxis={"title": title, "ticksuffix": "%", "range": [levels.min() - room, levels.max() + room]},
        yaxis=style.labelled_axis(["<b>Typical patient</b>", *labels, "<b>This patient</b>"], True),
        margin={"r": 44},
    )


def _step_label(label: str, value: str) -> str:
    """A long one takes two lines, or it would leave a phone no room for the bars."""
    gap = " " if len(label) + len(value) <= 24 else "<br>"
    return f"{style.text(label, 32)}:{gap}<b>{style.text(value, 24)}</b>"


def rounded_steps(start: float, steps: Floats, digits: int = 1) -> tuple[float, float, Floats]:
    """Any rounding remainder goes to the steps that rounding moved furthest."""
    scale = 10**digits
    first = round(scale * start)
    last = round(scale * (start + steps.sum()))
    rounded = np.round(scale * steps)
    remainder = int(last - first - rounded.sum())
    for place in (
        np.resize(np.argsort(np.sign(remainder) * (rounded - scale * steps)), abs(remainder)) if len(steps) else ()
    ):
        rounded[place] += np.sign(remainder)
    return first / scale, last / scale, rounded / scale


def _swarm(bins: Floats) -> Floats:
    """Offsets that pile dots with like values above and below their row."""
    turn = pd.Series(bins).groupby(bins).cumcount().to_numpy()
    offsets = np.ceil(turn / 2) * np.where(turn % 2, 1, -1)
    return offsets * 0.38 / max(np.abs(offsets).max(), 5)


def _shade(explanation: Explanation, position: int) -> Floats:
    """From 0 (low) to 1 (high); NaN where unknown, or where the levels have no order."""
    variable = explanation.variables[position]
    values = explanation.values[:, position]
    if variable.kind == "category" and len(variable.levels) > 2:
        return np.full(len(values), np.nan)
    ranks = pd.Series(values).rank()
    return np.asarray((ranks - ranks.min()) / max(ranks.max() - ranks.min(), 1))


def _dots(x: Floats, y: Floats, shades: Floats, hover: np.ndarray, legend: str, size: int) -> list[dict[str, Any]]:
    plain = np.isnan(shades)
    bar = {
        "title": {"text": f"{legend}<br> ", "font": {"size": 12}},
        "tickvals": [0, 1],
        "ticktext": ["Low", "High"],
        "thickness": 10,
        "len": 0.7,
    }
    shaded = {"color": shades[~plain], "colorscale": style.LOW_TO_HIGH, "cmin": 0, "cmax": 1, "colorbar": bar}
    return [
        {"x": x[rows], "y": y[rows], "hovertext": hover[rows], "hoverinfo": "text", "mode": "markers"}
        | {"marker": marker | {"size": size, "opacity": 0.8}}
        for rows, marker in ((plain, {"color": style.GREY}), (~plain, shaded))
    ]


def _by_variable(
    traces: list[dict[str, Any]], explanation: Explanation, shown: list[int], xaxis: dict[str, Any], **more: Any
) -> go.Figure:
    labels = (style.text(explanation.variables[p].label, 32) for p in shown)
    return style.figure(
        traces, max(260, 110 + 30 * len(shown)), xaxis=xaxis, yaxis=style.labelled_axis(labels, True), **more
    )
