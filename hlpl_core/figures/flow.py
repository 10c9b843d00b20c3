"""The flow of patients from the file to the analysis."""

from collections.abc import Mapping
from typing import Any

import plotly.graph_objects as go

from hlpl_core.figures import style

_LINE = 17  # pixels
_PADDING = 14  # inside a box, above and below together
_ARROW = 30
_TRUNK = 0.25  # of the width
_EXCLUSIONS = (0.38, 0.99)
_LETTERS = 28  # on a line of an exclusion, so that it fits a phone and one column of a page


def patient_flow(rows: int, left_out: Mapping[str, int], analysed: int, endings: Mapping[str, int]) -> go.Figure:
    """`left_out` counts the rows lost for each reason, and `endings` divides the patients who were analysed."""
    shapes: list[dict[str, Any]] = []
    notes: list[dict[str, Any]] = []
    stroke = {"color": style.GREY, "width": 1.2}

    def box(left: float, right: float, top: float, text: str, colour: str, lines: int = 0) -> float:
        bottom = top + _PADDING + _LINE * (lines or text.count("<br>") + 1)
        outline = {"line": {"color": colour, "width": 1.2}, "fillcolor": style.faded(colour, 0.1)}
        shapes.append({"type": "rect", "x0": left, "x1": right, "y0": top, "y1": bottom} | outline)
        notes.append({"x": (left + right) / 2, "y": (top + bottom) / 2, "text": text, "showarrow": False})
        return bottom

    def line(x0: float, y0: float, x1: float, y1: float) -> None:
        shapes.append({"type": "line", "x0": x0, "y0": y0, "x1": x1, "y1": y1, "line": stroke})

    def arrow(x0: float, y0: float, x1: float, y1: float) -> None:
        head = {"arrowhead": 2, "arrowcolor": style.GREY, "arrowwidth": 1.2, "text": ""}
        notes.append({"x": x1, "y": y1, "ax": x0, "ay": y0, "axref": "x", "ayref": "y"} | head)

    start = box(0.01, 2 * _TRUNK - 0.01, 1, f"Rows in the file<br><b>{rows:,}</b>", style.BLUE)
    y = start
    for reason, lost in left_out.items():
        text = f"<b>{lost:,}</b> left out for<br>{style.text(reason, _LETTERS)}"
        top = y + _PADDING
        y = box(*_EXCLUSIONS, top, text, style.GREY)
        arrow(_TRUNK, (top + y) / 2, _EXCLUSIONS[0], (top + y) / 2)
    arrow(_TRUNK, start, _TRUNK, y + _ARROW)
    y = box(0.01, 2 * _TRUNK - 0.01, y + _ARROW, f"Patients analysed<br><b>{analysed:,}</b>", style.BLUE)

    width = 1 / len(endings)
    centres = [width * (place + 0.5) for place in range(len(endings))]
    fork = y + _ARROW / 2
    line(_TRUNK, y, _TRUNK, fork)
    line(min(_TRUNK, centres[0]), fork, centres[-1], fork)
    texts = [f"{style.text(name, 14)}<br><b>{patients:,}</b>" for name, patients in endings.items()]
    tallest = max(text.count("<br>") for text in texts) + 1
    for centre, text in zip(centres, texts, strict=True):
        arrow(centre, fork, centre, fork + _ARROW)
        y = box(centre - width / 2 + 0.01, centre + width / 2 - 0.01, fork + _ARROW, text, style.BLUE, tallest)
    margin = {"l": 4, "r": 4, "t": 24, "b": 8}
    return style.figure(
        [],
        round(y) + 2 + margin["t"] + margin["b"],
        xaxis={"visible": False, "range": [0, 1]},
        yaxis={"visible": False, "range": [y + 2, 0]},
        shapes=shapes,
        annotations=notes,
        margin=margin,
    )
