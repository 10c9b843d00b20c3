"""Findings, figures and tables, each shown one way everywhere."""

import html
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st

from hlpl_core.report.blocks import Block, Grid, Plot
from hlpl_core.storage import csv_bytes
from hlpl_core.wording import file_stem
from hlpl_ui.text import plain
from hlpl_ui.visits import VISITS, current_token

if TYPE_CHECKING:
    import plotly.graph_objects as go

_ROW_HEIGHT = 35
_WIDE_MARGINS = 450  # pixels of labels, which on a tablet would leave no room for the plot


def finding(sentence: str) -> None:
    st.html(f'<p class="finding">{html.escape(sentence)}</p>')


def sentence(text: str, lead: str = "") -> None:
    st.markdown(f"**{plain(lead)}** {plain(text)}" if lead else plain(text))


def note(text: str) -> None:
    st.caption(plain(text))


def heading(text: str) -> None:
    st.header(plain(text), anchor=False)


def blocks(section: Sequence[Block], simulated: bool, top: Any = None) -> None:
    """Shows a section. Its finding goes into the container `top`, if one is given."""
    beside = None
    for block in section:
        if isinstance(block, Plot) and block.half:
            beside = beside or st.grid(2, min_column_width=380)
            with beside:
                figure(block.figure, block.title, simulated)
            continue
        beside = None
        if isinstance(block, Plot):
            figure(block.figure, block.title, simulated)
        elif isinstance(block, Grid) and block.shown:
            table(block.frame, block.title, simulated)
        elif isinstance(block, Grid):
            download_table(block.frame, _file_name(block.title, simulated), "Download the numbers")
        elif block.role == "finding":
            with top or st.container():
                finding(block.text)
        elif block.role == "warning":
            st.warning(plain(block.text), icon=":material/warning:")
        elif block.role == "plain":
            sentence(block.text, block.lead)
        else:
            (heading if block.role == "heading" else note)(block.text)


def _file_name(title: str, simulated: bool) -> str:
    return "simulated_" * simulated + file_stem(title)


def figure(plot: "go.Figure", title: str, simulated: bool = False) -> None:
    """Under its title, so that the SVG which the camera button downloads says what it shows."""
    from hlpl_core.figures import forest, style

    name = _file_name(title, simulated)
    config = {
        "displaylogo": False,
        "modeBarButtons": [["toImage"]],
        "toImageButtonOptions": {"format": "svg", "filename": name},
    }

    def draw(drawn: "go.Figure", key: str) -> None:
        drawn = style.titled(drawn, title)
        if simulated:
            style.mark_simulated(drawn)
        st.plotly_chart(drawn, config=config, key=f"{key}:{name}", alt=title)

    if forest.is_forest(plot):
        with st.container(key=f"forest_layouts:{name}", gap=None):  # the style sheet shows the one that fits
            with st.container(key=f"forest_in_columns:{name}"):
                draw(plot, "figure")
            with st.container(key=f"forest_stacked:{name}"):
                draw(forest.stacked(plot), "narrow_figure")
        return
    wide = (plot.layout.margin.l or 0) + (plot.layout.margin.r or 0) > _WIDE_MARGINS
    with st.container(key=f"wide_figure:{name}") if wide else nullcontext():
        draw(plot, "figure")


def table(frame: pd.DataFrame, title: str, simulated: bool = False, most_rows: int = 14) -> None:
    with st.container(gap=None):
        height = _ROW_HEIGHT * (min(len(frame), most_rows) + 1) + 3
        # Left to itself, the grid sizes a column by its first few rows, and clips the rest.
        longest = {name: max([len(str(name)), *frame[name].head(500).astype(str).str.len()]) for name in frame}
        aligned = {
            str(name): st.column_config.Column(width=min(22 + int(6.7 * size), 460), alignment="left")
            for name, size in longest.items()
        }
        st.dataframe(frame, hide_index=True, height=height, alt=title, placeholder="–", column_config=aligned)
        download_table(frame.assign(Data="simulated") if simulated else frame, _file_name(title, simulated))


def download_table(frame: pd.DataFrame, name: str, label: str = "Download table", kind: Any = "tertiary") -> None:
    download(label, lambda: csv_bytes(frame), f"{name}.csv", "text/csv", kind)


def download(
    label: str, content: Callable[..., bytes | str], name: str, mime: str, kind: Any = "secondary", place: str = ""
) -> None:
    """A download button. `content` is called only on a click, and its result is served to this visitor alone."""
    downloads = VISITS.downloads(current_token())

    def ticket() -> bytes:
        made = content()
        return downloads.add(made.encode() if isinstance(made, str) else made)

    st.download_button(
        label,
        ticket,
        name,
        mime,
        key=f"download{place}:{name}",
        on_click="ignore",
        type=kind,
        icon=":material/download:",
    )
