"""A figure taken apart into plain dicts, which the steps of printing change in place."""

from base64 import b64decode
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import plotly.graph_objects as go

Spec = dict[str, Any]  # a trace, an axis, an annotation or a layout, with Plotly's keys


@dataclass
class Drawing:
    traces: list[Spec]
    layout: Spec

    @classmethod
    def of(cls, figure: go.Figure) -> Self:
        """A copy, so that `figure` stays as it is."""
        layout = figure.layout.to_plotly_json()
        layout.pop("template", None)
        for name in ("annotations", "shapes"):
            layout[name] = list(layout.get(name, ()))
        return cls([_with_arrays(trace.to_plotly_json()) for trace in figure.data], layout)

    def axes(self, letter: str) -> dict[str, Spec]:
        """The x or the y axes, by the names that traces use for them: 'y', 'y2' and so on."""
        return {name.replace("axis", ""): axis for name, axis in self.layout.items() if name[:5] == f"{letter}axis"}

    def traces_on(self, axis: str) -> list[Spec]:
        return [trace for trace in self.traces if trace.get(f"{axis[0]}axis", axis[0]) == axis]

    @property
    def series(self) -> list[Spec]:
        """The traces that a legend would name."""
        return [trace for trace in self.traces if trace.get("name") and trace.get("showlegend", True)]


def _with_arrays(part: Any) -> Any:
    """Plotly packs a figure's arrays as text whenever the figure is copied or pickled."""
    if not isinstance(part, dict):
        return part
    if "bdata" not in part:
        return {name: _with_arrays(value) for name, value in part.items()}
    shape = [int(length) for length in part.get("shape", "-1").split(",")]
    return np.frombuffer(b64decode(part["bdata"]), part["dtype"]).reshape(shape)


def is_labelled(axis: Spec) -> bool:
    """Whether it has a label for each row or column, as `style.labelled_axis` gives it, and not a scale."""
    return axis.get("tickmode") == "array" and "ticktext" in axis and "range" in axis


def domain(axis: Spec) -> tuple[float, float]:
    """The part of the plot's width or height that an axis takes."""
    start, end = axis.get("domain", (0, 1))
    return start, end


def share(axis: Spec) -> float:
    return float(np.ptp(domain(axis)))


def title_of(part: Spec) -> str:
    return str(part.get("title", {}).get("text") or "")


def set_title(part: Spec, text: str, **more: Any) -> None:
    part["title"] = part.get("title", {}) | {"text": text} | more
