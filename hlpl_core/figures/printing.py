"""The one way from a figure on screen to a figure on paper: the user's wording and range, its size, and its ink."""

from dataclasses import dataclass

import plotly.graph_objects as go

from hlpl_core.figures import forest, greyscale, lettering, nomogram, style, time_axis
from hlpl_core.figures.drawing import Drawing, domain, is_labelled, set_title, title_of
from hlpl_core.figures.fitting import fit
from hlpl_core.report_options import COLUMN_MM, FigureOptions, ReportOptions

PIXELS_PER_MM = 96 / 25.4
_PAPER = {
    "font": {"family": "Helvetica, Arial, sans-serif", "color": "#1c1c1c"},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "xaxis": {"showline": True, "linecolor": "#555", "ticks": "outside", "ticklen": 4, "showgrid": False},
    "yaxis": {"showline": True, "linecolor": "#555", "ticks": "outside", "ticklen": 4, "gridcolor": "#eeeeee"},
}


@dataclass(frozen=True)
class Size:
    """In CSS pixels, of which an inch has 96 and a point 4/3."""

    width: int
    type: int

    @classmethod
    def of(cls, millimetres: float) -> "Size":
        """Type is 7.5 pt in a narrow figure, and 8.25 pt in a wide one."""
        return cls(round(millimetres * PIXELS_PER_MM), 10 if millimetres < 130 else 11)


def width_mm(figure: go.Figure, small: bool, options: ReportOptions, own: FigureOptions) -> float:
    """A figure's own width always holds. The report's does too, unless it is too narrow for this figure to be read."""
    chosen = own.width or options.figure_width or ("one-column" if small else "two-column")
    millimetres = COLUMN_MM[chosen] if isinstance(chosen, str) else chosen
    if not own.width and _needs_two_columns(figure):
        return max(millimetres, COLUMN_MM["two-column"])
    return millimetres


def _needs_two_columns(figure: go.Figure) -> bool:
    drawing = Drawing.of(figure)
    across = drawing.axes("x").values()
    most_columns = 6 if any("colorbar" in trace for trace in drawing.traces) else 11
    many_panels = len(set(map(domain, across))) > 2
    many_columns = any(is_labelled(axis) and len(axis["ticktext"]) > most_columns for axis in across)
    return many_panels or many_columns or nomogram.is_nomogram(figure) or forest.has_two_ratios(figure)


def series_names(figure: go.Figure) -> list[str]:
    """As `FigureOptions.legend` knows them."""
    return list(dict.fromkeys(lettering.plain(trace["name"]) for trace in Drawing.of(figure).series))


def has_months(figure: go.Figure) -> bool:
    return bool(time_axis.time_axes(Drawing.of(figure)))


def for_print(
    figure: go.Figure, size: Size, options: ReportOptions, own: FigureOptions, title: str = "", simulated: bool = False
) -> go.Figure:
    """A copy, dark on white, laid out for `size`, and without the values of single patients that hovering shows."""
    drawing = Drawing.of(style.mark_simulated(go.Figure(figure)) if simulated else figure)
    if title:
        set_title(drawing.layout, style.text(title))
    _relabel(drawing, own)
    time_axis.set_range(drawing, own.first_month, own.last_month, own.month_step)
    if options.cumulative_events:
        time_axis.add_cumulative_events(drawing)
    if options.greyscale:
        greyscale.without_colour(drawing)
    fit(drawing, size.width, size.type)
    if nomogram.is_nomogram(figure):
        nomogram.refit(drawing, size.width, size.type)
    for trace in drawing.traces:
        trace.pop("hovertext", None)
    return go.Figure(drawing.traces, drawing.layout | {"template": {"layout": _PAPER}})


def _relabel(drawing: Drawing, own: FigureOptions) -> None:
    for letter, label in (("x", own.x_label), ("y", own.y_label)):
        axes = list(drawing.axes(letter).values())
        if label:
            for axis in list(filter(title_of, axes)) or axes[:1]:
                set_title(axis, style.text(label, len(label)))
    names = {" ".join(old.split()): style.text(new, len(new)) for old, new in own.legend.items() if new}
    for trace in drawing.series:
        trace["name"] = names.get(lettering.plain(trace["name"]), trace["name"])
    for axis in filter(is_labelled, drawing.axes("y").values()):  # the rows of numbers at risk
        for place, label in enumerate(labels := list(axis["ticktext"])):
            swatch, found, name = label.partition("■</span> ")
            if found and lettering.plain(name) in names:
                labels[place] = f"{swatch}{found}{names[lettering.plain(name)]}"
        axis["ticktext"] = labels
