"""The app's own figures, made readable from the back of a room."""

import plotly.graph_objects as go

from hlpl_core.figures import style
from hlpl_core.report.blocks import Plot

_HEIGHT = 385  # what a screen of 1280 x 720 has left under the point and the control
_TYPE = {"size": 17}
_LINE_WIDTH = 3.5


def projected(title: str, plot: go.Figure) -> Plot:
    # Streamlit's theme sizes ticks, titles and legends itself, unless each is given a size.
    axis = {"tickfont": _TYPE, "title": {"font": _TYPE}}
    axes = {name: axis for name in plot.layout if name[1:5] == "axis"}
    plot.update_layout(axes, height=_HEIGHT, font=_TYPE, legend_font=_TYPE)
    for trace in plot.select_traces({"type": "scatter"}):
        if trace.name and "lines" in trace.mode:
            trace.line.width = _LINE_WIDTH
    # Marked here, so that the label is enlarged with the rest.
    return Plot(title, style.mark_simulated(plot).update_annotations(font=_TYPE))


def side_by_side(panels: dict[str, go.Figure]) -> go.Figure:
    """Two figures as one, each under its title, with the legend of the first."""
    traces = []
    axes = {}
    titles = []
    for (title, panel), side, domain in zip(panels.items(), ("", "2"), ([0, 0.445], [0.555, 1]), strict=True):
        x = f"x{side}"
        y = f"y{side}"
        for trace in panel.data:
            placed = {"xaxis": x, "yaxis": y, "showlegend": bool(trace.showlegend and panel.layout.showlegend)}
            traces.append(trace.to_plotly_json() | placed | ({"showlegend": False} if side else {}))
        axes[f"xaxis{side}"] = panel.layout.xaxis.to_plotly_json() | {"domain": domain, "anchor": y}
        axes[f"yaxis{side}"] = panel.layout.yaxis.to_plotly_json() | {"anchor": x}
        corner = {"xref": f"{x} domain", "yref": "paper", "x": 0, "y": 1, "xanchor": "left", "yanchor": "bottom"}
        titles.append(corner | {"text": f"<b>{style.text(title)}</b>", "showarrow": False})
    legend = {"x": 0.01, "y": 0.02, "yanchor": "bottom", "bgcolor": "rgba(0,0,0,0)"}
    return style.figure(traces, _HEIGHT, annotations=titles, legend=legend, **axes)
