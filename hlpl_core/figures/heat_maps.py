"""Missing data, correlations, cluster traits and the confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.figures import style

MOST_ROWS = 40


def missing_map(cohort: Cohort) -> go.Figure:
    """The variables with most gaps, by patient in file order."""
    missing = np.isnan(cohort.values)
    shares = missing.mean(axis=0)
    shown = [p for p in np.argsort(-shares, kind="stable")[:MOST_ROWS] if shares[p]]
    patients = style.thinned(len(cohort), 700)
    cells = {
        "type": "heatmap",
        "z": missing[patients][:, shown].T.astype(np.int8),
        "x": patients + 1,
        "ygap": 2,
        "zmin": 0,
        "zmax": 1,
    }
    cells |= {
        "colorscale": [[0, style.faded(style.GREY, 0.15)], [1, style.RED]],
        "showscale": False,
        "hoverinfo": "skip",
    }
    labels = [f"{style.text(cohort.variables[p].label, 36)}  <b>{max(shares[p], 0.01):.0%}</b>" for p in shown]
    xaxis = {"title": "Patients, in file order (orange: missing)", "showgrid": False}
    return style.figure([cells], 110 + 20 * len(shown), xaxis=xaxis, yaxis=style.labelled_axis(labels, True))


def correlations(matrix: pd.DataFrame) -> go.Figure:
    cells = _diverging(matrix.to_numpy().round(2), 1, "Correlation")
    if len(matrix) <= 16:
        cells |= {"texttemplate": "%{z:.2f}", "textfont": {"size": 11}}
    return _grid(cells, matrix.index, matrix.columns, 260 + 19 * max(len(matrix), 12), {"tickangle": -45})


def cluster_traits(traits: pd.DataFrame) -> go.Figure:
    """`traits` as `clusters.profile` gives them."""
    order = traits["trait"].unique()
    distance, typical = (
        traits.pivot_table(name, "trait", "cluster", "first").loc[order] for name in ("distance", "typical")
    )
    cells = _diverging(distance.to_numpy().round(2), 2, "SD from<br>cohort")
    cells |= {
        "text": typical.map(lambda cell: style.text(cell, 22)).to_numpy(),
        "texttemplate": "%{text}",
        "textfont": {"color": "#1c2430"},
    }
    return _grid(cells, order, [f"Cluster {k}" for k in distance], max(240, 80 + 36 * len(order)), {"side": "top"})


def confusion(matrix: Floats, names: Sequence[str]) -> go.Figure:
    """`matrix` is (observed, predicted), and `names` are the classes' spans in months."""
    cells = {"z": matrix.round(1), "colorscale": style.SEQUENTIAL, "texttemplate": "%{z:.0f}", "showscale": False}
    cells |= {"hovertemplate": "Observed %{y}, predicted %{x}: %{z}<extra></extra>"}
    return _grid(
        cells, names, names, 400, {"title": "Predicted survival, months"}, {"title": "Observed survival, months"}
    )


def _diverging(values: Floats, reach: float, title: str) -> dict[str, Any]:
    scale = {
        "zmin": -reach,
        "zmax": reach,
        "colorscale": style.DIVERGING,
        "colorbar": {"title": title, "thickness": 12},
    }
    return scale | {"z": values, "hovertemplate": "%{y} and %{x}: %{z}<extra></extra>"}


def _grid(
    cells: dict[str, Any],
    rows: Sequence[str],
    columns: Sequence[str],
    height: int,
    xaxis: dict[str, Any],
    yaxis: dict[str, Any] | None = None,
) -> go.Figure:
    return style.figure(
        [{"type": "heatmap", "xgap": 2, "ygap": 2} | cells],
        height,
        xaxis=style.labelled_axis((style.text(name, 30) for name in columns), ticks="", showline=False, **xaxis),
        yaxis=style.labelled_axis(
            (style.text(name, 60) for name in rows), True, ticks="", showline=False, **yaxis or {}
        ),
    )


def interactions(strengths: pd.DataFrame) -> go.Figure:
    values = np.where(np.eye(len(strengths), dtype=bool), np.nan, strengths.to_numpy().round(2))
    cells = {
        "z": values,
        "colorscale": style.SEQUENTIAL,
        "texttemplate": "%{z:.1f}",
        "showscale": False,
        "hoverinfo": "skip",
    }
    return _grid(cells, strengths.index, strengths.columns, 400, {"tickangle": -40})
