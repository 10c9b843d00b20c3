"""Estimates with intervals, a row for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from hlpl_core.figures import lettering, style
from hlpl_core.model.card import Estimate
from hlpl_core.stats.hazard_ratios import Effect, fine_gray_part
from hlpl_core.wording import number, p_value, ratio_with_interval

_MOST_ROWS = 38
_LABEL_LETTERS = 44  # longer labels would leave the marks no room on a page
_FOREST = "forest"
_RATIO = "Hazard ratio (95% CI)"
_ESTIMATE = "Estimate (95% CI)"
_CAUSE_SPECIFIC = "■ Cause-specific<br>ratio (95% CI)"
_FINE_GRAY = "◇ Fine-Gray<br>ratio (95% CI)"
_PAIR_OFFSET = 0.17  # of a row, up for the cause-specific mark and down for Fine and Gray's
_PHONE = 345  # pixels, for a label
_GAP = 20  # pixels between columns
_FAR_TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)
_NEAR_TICKS = (0.25, 0.33, 0.5, 0.67, 1, 1.5, 2, 3, 4)
_NEAREST_TICKS = (0.5, 0.6, 0.8, 1, 1.25, 1.5, 2)


def ratio_axis(low: float, high: float) -> dict[str, Any]:
    """A log axis with enough ticks to read ratios between `low` and `high`."""
    ticks = _NEAREST_TICKS if low > 0.45 and high < 2.2 else _NEAR_TICKS if low > 0.22 and high < 4.5 else _FAR_TICKS
    return {"type": "log", "tickvals": ticks, "ticktext": list(map(number, ticks))}


def drawable(effects: list[Effect]) -> list[Effect]:
    """As many of the first effects as one figure has room for."""
    rows = np.cumsum([len(effect.coefficients) + (len(effect.coefficients) > 1) for effect in effects])
    return effects[: max(1, int((rows <= _MOST_ROWS).sum()))]


def hazard_ratios(table: pd.DataFrame, alpha: float = 0.05) -> go.Figure:
    """`table` as `effects_table` gives it. Where it counts patients and events, they get a column.

    Where it has Fine-Gray ratios, they take the place of the counts and p-values.
    """
    labels: list[str] = []
    terms = []  # the row of the figure that each row of the table takes
    counts = []
    for variable, levels in table.groupby("variable", sort=False):
        name = f"<b>{style.text(variable, 38)}</b>"
        reference = levels["reference"].iloc[0]
        room = max(_LABEL_LETTERS - len(str(variable)), 14)
        against = f" vs {style.text(reference, room)}" if reference else ""
        if len(levels) > 1:
            labels.append(f"{name}{against}")
            counts.append(counts_of(levels.iloc[0], "reference_") if reference else "")
        for _, term in levels.iterrows():
            terms.append(len(labels))
            contrast = term["contrast"]
            labels.append(
                style.text(contrast, _LABEL_LETTERS)
                if len(levels) > 1
                else f"{name}  {style.text(contrast, 24)}{against}"
            )
            counts.append(counts_of(term))
    table = table.set_axis(terms).reindex(range(len(labels)))
    fine_gray = fine_gray_part(table)
    shown = pd.concat([table, fine_gray])
    low = max(0.02, min(shown["low"].min(), 0.8))
    high = min(50, max(shown["high"].max(), 1.25))
    axis = ratio_axis(low, high) | {"range": np.log10([low / 1.1, high * 1.1]), "title": "Hazard ratio (log scale)"}
    if fine_gray is not None:
        traces = _ratio_marks(table, alpha, -_PAIR_OFFSET) + _ratio_marks(
            fine_gray, alpha, _PAIR_OFFSET, "diamond-open"
        )
        columns = {_CAUSE_SPECIFIC: _ratios(table), _FINE_GRAY: _ratios(fine_gray)}
        return _rows(labels, traces, columns, axis, 1, row_height=32)
    columns = {"Events /<br>patients": counts} if any(counts) else {}
    columns |= {_RATIO: _ratios(table), "p": ["" if np.isnan(p) else style.text(p_value(p)) for p in table["p"]]}
    return _rows(labels, _ratio_marks(table, alpha), columns, axis, 1)


def _ratios(table: pd.DataFrame) -> list[str]:
    """Blank in a variable's heading row."""
    return [
        ""
        if np.isnan(row.p)
        else ratio_with_interval(row.hazard_ratio, row.low, row.high) + ("†" if row.shrunk else "")
        for row in table.itertuples()
    ]


def _ratio_marks(table: pd.DataFrame, alpha: float, offset: float = 0, symbol: str = "square") -> list[dict[str, Any]]:
    colours = np.where(table["p"] >= alpha, style.GREY, np.where(table["hazard_ratio"] > 1, style.RED, style.BLUE))
    return _marks(table[["hazard_ratio", "low", "high"]].to_numpy(), colours.tolist(), offset, symbol)


def counts_of(term: pd.Series, prefix: str = "") -> str:
    """A row's events and patients; with the prefix "reference_", those that it is set against."""
    if f"{prefix}patients" not in term:
        return ""
    if np.isnan(term[f"{prefix}patients"]):
        return "–"
    return f"{term[f'{prefix}events']:,.0f} / {term[f'{prefix}patients']:,.0f}"


def subgroups(overall: pd.DataFrame, table: pd.DataFrame, arms: Sequence[str]) -> go.Figure:
    """The second arm against the first in `overall`, a row or none, and then in each row of a `subgroup_table`."""
    labels = ["<b>All patients</b>"] * len(overall)
    places = list(range(len(overall)))
    tests = [""] * len(overall)
    for variable, levels in table.groupby("variable", sort=False):
        places += range(len(labels) + 1, len(labels) + 1 + len(levels))
        labels += [f"<b>{style.text(variable)}</b>", *map(style.text, levels["subgroup"])]
        tests += [style.text(p_value(levels["interaction_p"].iloc[0])), *[""] * len(levels)]
    rows = pd.concat([overall, table]).set_axis(places).reindex(range(len(labels))).assign(shrunk=False)
    columns = {}
    for arm, prefix in ((arms[1], ""), (arms[0], "reference_")):
        counts = [counts_of(row, prefix) if place in places else "" for place, row in rows.iterrows()]
        columns[f"{style.text(arm)}<br>events / n"] = counts
    ratios = [ratio or ("–" if place in places else "") for place, ratio in enumerate(_ratios(rows))]
    columns |= {_RATIO: ratios, "p for<br>interaction": tests}
    low = max(0.02, min(0.8, rows["low"].min()))
    high = min(50, max(1.25, rows["high"].max()))
    axis = ratio_axis(low, high) | {"range": np.log10([low / 1.1, high * 1.1]), "title": "Hazard ratio (log scale)"}
    # One colour, since which intervals cross 1 says nothing of an interaction.
    marks = _marks(rows[["hazard_ratio", "low", "high"]].to_numpy(float), [style.BLUE] * len(rows))
    return _rows(labels, marks, columns, axis, 1)


def estimates(rows: dict[str, Estimate], title: str, guide: float, lead: bool = True) -> go.Figure:
    """With `lead`, the first row is the one that the others are set beside."""
    values = np.array([[row.value, row.low, row.high] for row in rows.values()])
    labels = [
        f"<b>{style.text(name)}</b>" if lead and not place else style.text(name) for place, name in enumerate(rows)
    ]
    colours = [style.BLUE, *[style.GREY if lead else style.BLUE] * (len(rows) - 1)]
    axis = {"title": title, "range": [min(guide, values.min()) - 0.02, max(guide, values.max()) + 0.02]}
    return _rows(labels, _marks(values, colours), {_ESTIMATE: list(map(str, rows.values()))}, axis, guide)


def meta_analysis(each: dict[str, Estimate], summaries: dict[str, Estimate], title: str, ratios: bool) -> go.Figure:
    """A square for each cohort, then a diamond for each summary. They are `ratios`, or else C-indices."""
    rows = [*each.values(), *summaries.values()]
    values = np.array([[row.value, row.low, row.high] for row in rows])
    labels = [*map(style.text, each), *(f"<b>{style.text(name)}</b>" for name in summaries)]
    traces = _marks(values[: len(each)], [style.GREY] * len(each))
    traces += _marks(values[len(each) :], [style.BLUE] * len(summaries), len(each), "diamond")
    if ratios:
        low = np.clip(values.min(), 0.05, 0.8)
        high = np.clip(values.max(), 1.25, 20)
        axis = ratio_axis(low, high) | {"range": np.log10([low / 1.1, high * 1.1])}
    else:
        axis = {"range": [min(0.5, values.min()) - 0.02, max(0.5, values.max()) + 0.02]}
    column = {_ESTIMATE: [style.text(ratio_with_interval(*row)) for row in values]}
    return _rows(labels, traces, column, axis | {"title": title}, 1 if ratios else 0.5)


def _marks(
    values: np.ndarray, colours: Sequence[str], offset: float = 0, symbol: str = "square"
) -> list[dict[str, Any]]:
    """`values` is (rows, 3): each estimate and its limits."""
    traces: list[dict[str, Any]] = []
    for colour in dict.fromkeys(colours):
        rows = np.flatnonzero(np.array(colours) == colour)
        value, low, high = values[rows].T
        bars = {"array": high - value, "arrayminus": value - low, "color": colour, "thickness": 1.6, "width": 0}
        marker = {"color": colour, "size": 9, "symbol": symbol}
        traces.append(
            {"x": value, "y": rows + offset, "mode": "markers", "marker": marker, "error_x": bars, "hoverinfo": "skip"}
        )
    return traces


def _rows(
    labels: list[str],
    traces: list[dict[str, Any]],
    columns: dict[str, list[str]],
    axis: dict[str, Any],
    guide: float,
    row_height: int = 24,
) -> go.Figure:
    # The figures sit in the right margin, which keeps its width on any screen.
    cell = {"xref": "paper", "x": 1, "xanchor": "left", "showarrow": False}
    notes: list[dict[str, Any]] = []
    margin = _GAP
    for title, entries in columns.items():
        texts = [f"<b>{title}</b>", *entries]
        column = cell | {"name": title.replace("<br>", " "), "xshift": margin, "align": "left"}
        notes += [column | {"y": row, "text": text} for row, text in enumerate(texts, -1) if text]
        margin += round(max(map(style.text_width, texts))) + _GAP
    for heading in notes:
        if heading["y"] < 0 and "<br>" in heading["text"]:
            heading["yshift"] = 7  # clear of the first row
    return style.figure(
        traces,
        104 + row_height * len(labels),
        xaxis=axis | {"showgrid": False, "showline": True, "ticks": "outside"},
        yaxis=style.labelled_axis(labels, ticks="", showline=False) | {"range": [len(labels) - 0.4, -1.6]},
        shapes=[style.vertical_guide(guide)],
        annotations=notes,
        margin={"r": margin, "t": 22},
        meta=_FOREST,
    )


def is_forest(plot: go.Figure) -> bool:
    return bool(plot.layout.meta == _FOREST)


def has_two_ratios(plot: go.Figure) -> bool:
    """Under competing events. The columns' headings are then the key to the marks."""
    return any(note.name == _FINE_GRAY.replace("<br>", " ") for note in plot.layout.annotations)


def stacked(plot: go.Figure) -> go.Figure:
    """A forest plot for a narrow screen: each label sits above its mark, and the estimates are the only column."""
    layout = plot.layout.to_plotly_json()
    labels = [lettering.wrap(label, _PHONE, 12) for label in layout["yaxis"]["ticktext"]]
    further_lines = max(map(lettering.lines, labels)) - 1
    small = {"font": {"size": 12}}
    estimates = [
        note | small | {"xshift": 8, "yshift": 0 if note["y"] >= 0 else 4}
        for note in layout["annotations"]
        if note.get("name") in (_RATIO, _ESTIMATE)
    ]
    # Two ratios of one row go one above the other.
    paired = [
        note | small | {"xshift": 8, "yshift": shift, "text": note["text"].replace("<br>ratio (95% CI)", "")}
        for name, shift in ((_CAUSE_SPECIFIC, 8), (_FINE_GRAY, -8))
        for note in layout["annotations"]
        if note.get("name") == name.replace("<br>", " ")
    ]
    estimates += paired
    label_shift = 16 if paired else 7
    estimated = {note["y"] for note in estimates}
    label = small | {"xref": "paper", "x": 0, "xanchor": "left", "align": "left", "showarrow": False}
    # A variable's heading has no mark, so it drops to just above the label of its first level.
    notes = [
        label | {"y": row, "text": text, "yanchor": "bottom", "yshift": label_shift if row in estimated else -15}
        for row, text in enumerate(labels)
    ]
    layout["annotations"] = estimates + notes
    layout["height"] = 110 + ((58 if paired else 40) + 16 * further_lines) * len(labels)
    layout["margin"] |= {"l": 4, "r": _GAP + max(style.text_width(note["text"]) for note in estimates)}
    layout["yaxis"] |= {"visible": False, "range": [len(labels) - 0.5, -1.3]}
    layout["xaxis"] |= {"tickangle": 0, "tickfont": {"size": 11}}
    return go.Figure(plot.data, layout)
