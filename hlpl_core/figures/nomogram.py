"""A Cox equation as rulers."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from hlpl_core.arrays import Floats
from hlpl_core.figures import style
from hlpl_core.model.equation import Equation
from hlpl_core.model.preparation import NumberEncoding
from hlpl_core.wording import duration, number

MOST_VARIABLES = 16
_SURVIVALS = np.array([0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05])
_TIERS = (("top center", ""), ("bottom center", ""), ("bottom center", "&nbsp;<br>"))  # side, and lines to skip
_Ruler = tuple[str, Floats, list[str]]  # title, positions from 0 to 100, labels


def nomogram(equation: Equation, measure: str = "Survival") -> go.Figure:
    """`measure` names the endpoint on the last rulers."""
    model = equation.model
    scales = {p: _scale(equation, p) for p in model.used_variables}
    per_point = max(np.ptp(effects) for effects, _ in scales.values()) / 100 or 1
    lowest = equation.offset + sum(effects.min() for effects, _ in scales.values())
    totals = _round_values(0, float(sum(np.ptp(effects) for effects, _ in scales.values()) / per_point) or 100)
    most = totals[-1]
    rulers: list[_Ruler] = [("<b>Points</b>", np.arange(0.0, 101, 10), [str(tick) for tick in range(0, 101, 10)])]
    for p, (effects, labels) in scales.items():
        rulers.append((style.text(model.variables[p].title, 32), (effects - effects.min()) / per_point, labels))
    rulers.append(("<b>Total points</b>", 100 * totals / most, list(map(number, totals))))
    for months in model.timeline.landmarks:
        baseline = -np.log(min(equation.survival(np.zeros(1), [months])[0, 0], 1 - 1e-12))
        places = 100 * (np.log(-np.log(_SURVIVALS) / baseline) - lowest) / per_point / most
        shown = (places >= 0) & (places <= 100)
        title = style.text(f"{measure} at {duration(months)}", 60)
        rulers.append((title, places[shown], [f"{s:.0%}" for s in _SURVIVALS[shown]]))
    traces = [_ruler(row, places, labels) for row, (_, places, labels) in enumerate(rulers) if len(places)]
    yaxis = style.labelled_axis((title for title, _, _ in rulers), True, ticks="", showline=False)
    return style.figure(traces, 50 + 58 * len(rulers), xaxis={"visible": False, "range": [-15, 115]}, yaxis=yaxis)


def _scale(equation: Equation, position: int) -> tuple[Floats, list[str]]:
    model = equation.model
    variable = model.variables[position]
    encoding = model.preparation.encodings[position]
    values = np.arange(len(variable.levels), dtype=float)
    labels = list(variable.levels)
    if isinstance(encoding, NumberEncoding):
        low, *_, high = model.summaries[position].quantiles or (0, 1)
        values = _round_values(low, high)
        if encoding.floor and high > 30 * (low := max(low, encoding.floor)):
            values = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 0.5)
        elif encoding.floor:
            values = np.unique(values.clip(float(f"{low:.1g}")))
        values = (
            np.unique(values.round())
            if not any(q % 1 for q in model.summaries[position].quantiles) and high < 12
            else values
        )
        labels = list(map(number, values))
    effects = equation.contribution(position, values)
    known = ~np.isnan(effects)
    return effects[known], [label for label, keep in zip(labels, known, strict=True) if keep]


def _round_values(low: float, high: float) -> Floats:
    power = 10.0 ** np.floor(np.log10((high - low or 1) / 8))
    step = next(step for step in power * np.array([1, 2, 5, 10]) if (high - low) / step <= 8)
    return np.arange(np.floor(low / step), np.ceil(high / step) + 0.5) * step


def _ruler(row: int, places: Floats, labels: list[str]) -> dict[str, Any]:
    """Labels go above the line, or in two tiers below it where they would collide; with no room, they are dropped."""
    order = np.argsort(places, kind="stable")
    free_from = dict.fromkeys(_TIERS, -np.inf)
    texts = []
    sides = []
    for place in order:
        label = style.text(labels[place], 26)
        half = 0.6 * len(label) + 0.4
        tier = next((tier for tier, start in free_from.items() if places[place] - half >= start), None)
        side, skipped = tier or _TIERS[0]
        texts.append(skipped + label if tier else "")
        sides.append(side)
        if tier:
            free_from[tier] = places[place] + half
    marker = {"symbol": "line-ns", "size": 7, "line": {"width": 1.4, "color": style.BLUE}}
    ruler = {
        "x": places[order],
        "y": [row] * len(places),
        "text": texts,
        "textposition": sides,
        "textfont": {"size": 11},
    }
    return ruler | {
        "mode": "lines+markers+text",
        "marker": marker,
        "line": {"color": style.BLUE},
        "hovertext": [style.text(labels[p]) for p in order],
        "hoverinfo": "text",
    }
