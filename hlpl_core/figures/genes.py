"""Figures of gene scores, screens and the LASSO."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from hlpl_core.arrays import Floats
from hlpl_core.figures import privacy, style
from hlpl_core.genes.lasso import Lasso
from hlpl_core.genes.screens import EXPRESSION, Screening

_MOST_DOTS = 3000
_MOST_NAMED = 8
_GROUP_COLOURS = {"Tumour": style.RED, "Non-tumour": style.BLUE, "Cirrhosis": style.ORANGE}


def _level(y: float) -> dict[str, Any]:
    return {"type": "line", "xref": "x domain", "x0": 0, "x1": 1, "y0": y, "y1": y, "line": style.GUIDE}


def violins(groups: dict[str, Floats], threshold: float | None = None, colours: list[str] | None = None) -> go.Figure:
    """A dot for each sample, at a coarsened score."""
    # The extremes are the whole cohort's: drawing in each group's own would flatten a small group.
    pooled = privacy.without_extremes(np.concatenate(list(groups.values())))
    step = privacy.round_step(pooled)
    traces = []
    for place, (name, scores) in enumerate(groups.items()):
        drawn = privacy.rounded(np.sort(scores).clip(pooled.min(), pooled.max()), step)
        colour = colours[place] if colours else _GROUP_COLOURS.get(name, style.RED)
        shape = {"type": "violin", "x0": place, "y": drawn, "width": 0.8, "spanmode": "hard"}
        shape |= {"line": {"color": colour, "width": 1.3}, "fillcolor": style.faded(colour, 0.18), "hoverinfo": "skip"}
        shape |= {"points": "all" if len(scores) <= 300 else False, "pointpos": 0, "jitter": 0.55}
        traces.append(shape | {"box": {"visible": True}, "marker": {"size": 3.5, "color": style.faded(colour, 0.55)}})
    labels = (f"{style.text(name, 18)}<br>n = {len(scores):,}" for name, scores in groups.items())
    return style.figure(
        traces,
        400,
        xaxis=style.labelled_axis(labels, tickangle=0),
        yaxis={"title": "Score"},
        shapes=[] if threshold is None else [_level(threshold)],
    )


def paired(non_tumour: Floats, tumour: Floats) -> go.Figure:
    """A line for each patient, between coarsened scores."""
    pairs = privacy.rounded(privacy.without_extremes(np.column_stack([non_tumour, tumour])))
    traces = []
    for name, rows, colour, opacity in (
        ("Higher in the tumour", tumour > non_tumour, style.RED, 0.3),
        ("Not higher", tumour <= non_tumour, style.BLUE, 0.8),
    ):
        ends = np.column_stack([pairs, np.full(len(rows), np.nan)])[rows]
        line: dict[str, Any] = {
            "x": np.tile([0, 1, np.nan], len(ends)),
            "y": ends[np.lexsort((ends[:, 1], ends[:, 0]))].ravel(),  # sorted, to lose the order of the file
        }
        line |= {"name": f"{name} ({len(ends):,})", "mode": "lines+markers", "hoverinfo": "skip"}
        traces.append(line | {"line": {"color": style.faded(colour, opacity), "width": 1}, "marker": {"size": 5}})
    xaxis = style.labelled_axis(["Non-tumour", "Tumour"], range=[-0.25, 1.25])
    return style.figure(traces, 420, xaxis=xaxis, yaxis={"title": "Score"})


def signed_bars(values: pd.Series, title: str) -> go.Figure:
    """Orange raises the score and blue lowers it."""
    bars = {"type": "bar", "orientation": "h", "x": values.to_numpy(), "width": 0.62, "hoverinfo": "skip"}
    bars |= {"marker": {"color": np.where(values > 0, style.RED, style.BLUE)}, "cliponaxis": False}
    bars |= {"text": [f"{value:+.2f}".replace("-", "−") for value in values], "textposition": "outside"}
    low = min(values.min(), 0)
    high = max(values.max(), 0)
    room = 0.14 * (high - low) or 1
    return style.figure(
        [bars],
        max(240, 110 + 28 * len(values)),
        xaxis={"title": title, "range": [low - room, high + room]},
        yaxis=style.labelled_axis((style.text(name, 40) for name in values.index), True),
        shapes=[style.vertical_guide(0)],
    )


def volcano(screening: Screening) -> go.Figure:
    table = screening.table
    limits = screening.settings
    x = table["log2_fold_change"].to_numpy()
    y = -np.log10(table["adjusted_p"].to_numpy().clip(1e-300))
    changed = screening.passed[EXPRESSION]
    candidates = screening.candidates
    traces = []
    for name, chosen, colour, size in (
        ("Other genes", ~changed, style.faded(style.GREY, 0.45), 4),
        ("Differ", changed & ~candidates, style.BLUE, 6),
        ("Pass every screen", candidates, style.RED, 8),
    ):
        rows = np.flatnonzero(chosen)
        rows = rows[np.argsort(-y[rows], kind="stable")]
        rows = rows[np.unique(np.r_[: min(len(rows), 500), style.thinned(len(rows), _MOST_DOTS)]).astype(int)]
        dots = {"x": x[rows].round(3), "y": y[rows].round(2), "text": list(map(style.text, table.index[rows]))}
        traces.append(
            dots | {"name": name, "mode": "markers", "hoverinfo": "text", "marker": {"color": colour, "size": size}}
        )
    named: list[int] = []
    for row in sorted(np.flatnonzero(candidates).tolist(), key=lambda row: -y[row]):
        if all(abs(y[row] - y[other]) > 0.06 * y.max() or x[row] * x[other] < 0 for other in named):
            named.append(row)
    labels = [
        {"x": x[row], "y": y[row], "text": style.text(table.index[row], 14), "showarrow": False, "font": {"size": 11}}
        | {"xanchor": "left" if x[row] > 0 else "right", "xshift": 4 * np.sign(x[row])}
        for row in named[:_MOST_NAMED]
    ]
    reach = 1.3 * max(np.abs(x).max(), limits.fold_change)
    return style.figure(
        traces,
        420,
        xaxis={"title": "log2 fold change, tumour over non-tumour", "range": [-reach, reach]},
        yaxis={"title": "−log10 adjusted p"},
        shapes=[
            *(style.vertical_guide(side * limits.fold_change) for side in (-1, 1)),
            _level(-np.log10(limits.alpha)),
        ],
        annotations=labels,
    )


def venn(screening: Screening) -> go.Figure:
    """How many genes pass each mix of screens. The circles are not to scale."""
    names = list(screening.passed)
    spots = [(-0.55, 0.32), (0.55, 0.32), (0, -0.63)] if len(names) == 3 else [(-0.55, 0), (0.55, 0)]
    centres = dict(zip(names, np.array(spots), strict=True))
    shapes = []
    labels = []
    for (name, (x, y)), colour in zip(centres.items(), style.PALETTE, strict=False):
        outline = {"type": "circle", "x0": x - 1, "x1": x + 1, "y0": y - 1, "y1": y + 1, "layer": "below"}
        shapes.append(outline | {"line": {"color": colour, "width": 1.5}, "fillcolor": style.faded(colour, 0.16)})
        title = f"{name[0].upper()}{name[1:]} ({screening.passed[name].sum():,})".replace(
            " expression", "<br>expression"
        )
        labels.append(
            {
                "x": 1.5 * x,
                "y": y + (1.04 if y >= 0 else -1.04),
                "yanchor": "bottom" if y >= 0 else "top",
                "text": title,
            }
        )
    for own, size in screening.overlap.items():
        x, y = np.mean([centres[name] for name in own], axis=0) * (1.7 if len(own) == 1 else 2.05)
        labels.append(
            {"x": x, "y": y, "text": f"<b>{size:,}</b>", "font": {"size": 20 if len(own) == len(names) else 14}}
        )
    return style.figure(
        [],
        420,
        xaxis={"visible": False, "range": [-1.8, 1.8]},
        yaxis={"visible": False, "range": [-1.95, 1.8], "scaleanchor": "x"},
        shapes=shapes,
        annotations=[label | {"showarrow": False} for label in labels],
    )


def _by_penalty(traces: list[dict[str, Any]], lasso: Lasso, title: str, **layout: Any) -> go.Figure:
    xaxis = {"title": "Penalty λ (log scale)", "type": "log", "dtick": 1, "exponentformat": "none"}
    chosen = [style.vertical_guide(lasso.penalties[lasso.best])]
    lines = [{"x": lasso.penalties, "mode": "lines"} | trace for trace in traces]
    return style.figure(lines, 400, xaxis=xaxis, yaxis={"title": title}, shapes=chosen, **layout)


def lasso_path(lasso: Lasso, genes: list[str]) -> go.Figure:
    """The signature's heaviest genes are in colour."""
    traces = []
    entered = [g for g in np.argsort(-np.abs(lasso.weights), kind="stable") if lasso.path.weights[:, g].any()]
    for place, gene in enumerate(entered[:80]):
        name = style.text(genes[gene], 14)
        leading = place < len(style.PALETTE) - 1 and lasso.weights[gene] != 0
        line = (
            {"color": style.PALETTE[place], "width": 2}
            if leading
            else {"color": style.faded(style.GREY, 0.5), "width": 1}
        )
        traces.append({"y": lasso.path.weights[:, gene], "name": name, "showlegend": bool(leading), "line": line})
    return _by_penalty(traces, lasso, "Weight", legend={"font": {"size": 11}}, showlegend=True)


def lasso_tuning(lasso: Lasso) -> go.Figure:
    band = style.band(
        lasso.penalties, lasso.auc - lasso.auc_error, (lasso.auc + lasso.auc_error).clip(max=1), style.BLUE
    )
    line = {"y": lasso.auc, "mode": "lines+markers", "line": {"color": style.BLUE}, "marker": {"size": 5}}
    line |= {"text": (lasso.path.weights != 0).sum(axis=1), "hovertemplate": "%{text} genes: %{y:.3f}<extra></extra>"}
    return _by_penalty([band, line], lasso, "AUC in tuning, ± one standard error")
