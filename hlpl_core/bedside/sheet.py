"""The page to print. It loads nothing, and its only scripts print it and fit it to one page."""

import datetime
from importlib.resources import files

import jinja2
import numpy as np
from markupsafe import Markup

from hlpl_core.arrays import Floats
from hlpl_core.bedside.outlook import DISCLAIMER, Outlook
from hlpl_core.figures.style import month_step
from hlpl_core.sentences import say
from hlpl_core.wording import listing

_MOST_VALUES = 24
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FunctionLoader(lambda name: (files("hlpl_core.bedside") / name).read_text("utf-8")),
    autoescape=True,
    trim_blocks=True,
)


def icon_array(outlook: Outlook) -> str:
    """A hundred figures. Shape tells the kinds apart as well as colour."""
    card = outlook.model.card
    value = outlook.headline[0]
    groups = [("well", value, card.state), ("", 100 - value, card.having_had)]
    if outlook.competes:
        event, competing, neither = outlook.hundred(outlook.months)
        first = f"{card.competing_name} first"
        groups = [("well", neither, "neither"), ("competing", competing, first), ("", event, card.having_had)]
    return _TEMPLATES.get_template("icons.html").render(groups=groups, summary=f"{value} of 100 {outlook.verb}")


def sheet(outlook: Outlook) -> str:
    known = outlook.entered
    grid = outlook.timeline.grid
    limit = outlook.timeline.limit
    value, low, high = outlook.chances(grid)

    def points(months: Floats, shares: Floats) -> str:
        return " ".join(f"{40 + 330 * t / limit:.1f},{210 - 200 * s:.1f}" for t, s in zip(months, shares, strict=True))

    return _TEMPLATES.get_template("sheet.html").render(
        outlook=outlook,
        card=outlook.model.card,
        values=known[:_MOST_VALUES],
        more=max(0, len(known) - _MOST_VALUES),
        unknown=listing(outlook.unknown),
        icons=Markup(icon_array(outlook)),
        line=points(grid, value),
        band=points(np.r_[grid, grid[::-1]], np.r_[low, high[::-1]]),
        dashed=points(grid, outlook.forecast.competing(grid)[0] if outlook.competes else outlook.of_cohort(grid)),
        ticks=[(f"{t:g}", 40 + 330 * t / limit) for t in np.arange(0, limit + 1e-9, month_step(limit))],
        today=datetime.date.today().isoformat(),
        say=say,
        disclaimer=DISCLAIMER,
    )
