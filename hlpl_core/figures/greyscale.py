"""A figure without colour. Series that only their colour told apart get their own dashes, markers or hatching."""

import re
from typing import Any

import numpy as np
from plotly.colors import hex_to_rgb

from hlpl_core.figures import style
from hlpl_core.figures.drawing import Drawing, Spec

Rgb = tuple[int, ...]

# The lists' lengths share no factor, so a look comes round again only after many series.
_TONES = (0, 105, 50, 140, 80)  # 0 is black
_DASHES = ("solid", "6px,3px", "2px,2px", "8px,2px,2px,2px", "12px,4px", "2px,5px", "8px,2px,2px,2px,2px,2px")
_SYMBOLS = ("circle", "square-open", "triangle-up", "diamond", "circle-open", "cross", "square", "x")
_HATCHES = ("", "/", ".", "\\", "x", "-", "+", "|")
_UNNAMED = {style.GREY: 165, style.BLUE: 85, style.RED: 0}
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}|rgba?\((\d+), ?(\d+), ?(\d+)(?:, ?([\d.]+))?\)")
_SWATCH = re.compile("<span[^>]*>■</span> ")


def without_colour(drawing: Drawing) -> None:
    tones: dict[Rgb, int] = {hex_to_rgb(colour): tone for colour, tone in _UNNAMED.items()}
    if len(drawing.series) > 1:
        colours = dict.fromkeys(filter(None, (_look(trace)[0] for trace in drawing.series)))
        tones |= {colour: _TONES[place % len(_TONES)] for place, colour in enumerate(colours)}
        _tell_apart(drawing)
    for trace in drawing.traces:
        _grey_scale(trace)
    drawing.traces = _greyed(drawing.traces, tones)
    drawing.layout = _greyed(drawing.layout, tones)


def _rgb(colour: object) -> Rgb | None:
    found = _COLOUR.fullmatch(colour) if isinstance(colour, str) else None
    if not found:
        return None
    return tuple(map(int, found.groups()[:3])) if found[1] else tuple(hex_to_rgb(found[0]))


def _look(trace: Spec) -> tuple[Rgb | None, str]:
    """Its colour and its dashes."""
    line = trace.get("line", {})
    return _rgb(line.get("color") or trace.get("marker", {}).get("color")), line.get("dash", "solid")


def _is_tick(trace: Spec) -> bool:
    return bool(trace.get("marker", {}).get("symbol") == "line-ns")


def _tell_apart(drawing: Drawing) -> None:
    """By their look, so that a series which recurs unnamed in another panel changes in the same way."""
    looks = list(dict.fromkeys(map(_look, drawing.series)))
    censoring = [trace for trace in drawing.traces if trace.get("mode") == "markers" and _is_tick(trace)]
    for trace in censoring:
        trace["marker"]["line"]["width"] = 0.5
    # Dashes alone fail among many lines, and where a crowd of ticks fills their gaps.
    needs_markers = bool(censoring) or len(looks) > 4
    for trace in drawing.traces:
        if _look(trace) not in looks or trace.get("line") == style.GUIDE:
            continue
        place = looks.index(_look(trace))
        mode = trace.get("mode", "")
        if trace["type"] == "bar":
            hatching = {"shape": _HATCHES[place % len(_HATCHES)], "size": 5, "solidity": 0.4, "bgcolor": "white"}
            trace["marker"] = trace.get("marker", {}) | {"pattern": hatching, "line": {"color": "black", "width": 0.6}}
        if "lines" in mode:
            trace["line"] = trace.get("line", {}) | {"dash": _DASHES[place % len(_DASHES)]}
        if needs_markers and mode == "lines":
            mode = trace["mode"] = "lines+markers"
            trace["marker"] = {"size": 9, "maxdisplayed": 4}
        if "markers" in mode:
            trace["marker"] = trace.get("marker", {}) | {"symbol": _SYMBOLS[place % len(_SYMBOLS)]}


def _grey_scale(trace: Spec) -> None:
    """From light for low to dark for high: the two ends of a diverging scale would be one grey."""
    if "colorscale" in trace:
        has_dark_text = "color" in trace.get("textfont", {})
        trace["colorscale"] = [[0, "#f5f5f5"], [1, "#858585" if has_dark_text else "#262626"]]
    elif "colorscale" in trace.get("marker", {}):
        trace["marker"]["colorscale"] = [[0, "#c8c8c8"], [1, "#000000"]]


def _greyed(value: Any, tones: dict[Rgb, int], key: str = "") -> Any:
    """`value`, with every colour in it turned to its tone or else to the grey of the same lightness."""

    def grey(found: re.Match[str]) -> str:
        colour = _rgb(found[0])
        assert colour
        red, green, blue = colour
        tone = tones.get(colour, round(0.299 * red + 0.587 * green + 0.114 * blue))
        return f"rgba({tone},{tone},{tone},{found[4] or 1})"

    if isinstance(value, dict):
        return {name: _greyed(part, tones, name) for name, part in value.items()}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype.kind in "OU"):
        return [_greyed(part, tones, key) for part in value]
    if not isinstance(value, str):
        return value
    if key.endswith("color"):
        return _COLOUR.sub(grey, value)
    return re.sub('<span style="color:[^"]*"', "<span", _SWATCH.sub("", value))
