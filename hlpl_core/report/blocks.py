"""What a section is made of. Text is plain: whoever shows it escapes it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from hlpl_core.model.card import Estimate

if TYPE_CHECKING:
    import plotly.graph_objects as go


@dataclass(frozen=True)
class Text:
    text: str
    role: Literal["finding", "plain", "note", "heading", "warning"] = "plain"
    lead: str = ""  # in bold, before the text
    supplementary: bool = False
    about: tuple[str, ...] = ()  # other sections of a report; if they are all left out, so is this


@dataclass(frozen=True, eq=False)
class Plot:
    title: str
    figure: "go.Figure"
    half: bool = False  # sits beside a neighbour that is also half
    supplementary: bool = False


@dataclass(frozen=True, eq=False)
class Grid:
    title: str
    frame: pd.DataFrame
    shown: bool = True  # else only a download, for the numbers behind a figure
    supplementary: bool = False


Block = Text | Plot | Grid


def finding(text: str) -> Text:
    """The one plain sentence that opens a section."""
    return Text(text, "finding")


def note(text: str) -> Text:
    """Small print under a figure or table."""
    return Text(text, "note")


def supplementary(blocks: Iterable[Block]) -> list[Block]:
    """For a report's supplement, unless the user moves them. Screens show them like any others."""
    return [replace(block, supplementary=True) for block in blocks]


def about(sections: Iterable[str], blocks: Iterable[Block]) -> list[Block]:
    """Sentences that a report prints only while it holds one of these `sections`."""
    titles = tuple(sections)
    return [replace(block, about=titles) if isinstance(block, Text) else block for block in blocks]


def cell_text(cell: object) -> str:
    """A table's cell as it is printed."""
    if isinstance(cell, Integral) and not isinstance(cell, bool):
        return f"{int(cell):,}"
    return "–" if pd.isna(cell) is True else str(cell)


def those_that_apply(sentences: dict[str, Any]) -> list[str]:
    """The sentences whose conditions are true."""
    return [sentence for sentence, applies in sentences.items() if applies]


def interval(estimate: Estimate | None, digits: int = 2, signed: bool = False) -> str:
    """As '0.71 (0.65 to 0.77)', or a dash."""
    return _with_limits(estimate.value, estimate.low, estimate.high, digits, signed) if estimate else "–"


def interval_in(row: pd.Series, name: str, signed: bool = False) -> str:
    """The same, from a table's columns `name`, `name_low` and `name_high`."""
    return "–" if pd.isna(row[name]) else _with_limits(row[name], row[f"{name}_low"], row[f"{name}_high"], 2, signed)


def _with_limits(value: float, low: float, high: float, digits: int, signed: bool) -> str:
    form = f"+z.{digits}f" if signed else f"z.{digits}f"
    return f"{value:{form}} ({low:{form}} to {high:{form}})".replace("-", "−")
