"""The page to print. It loads nothing, and its only scripts print it and fit it to one page."""

import datetime
from importlib.resources import files

import jinja2
import numpy as np
from markupsafe import Markup

from hlpl_core.arrays import Floats
from hlpl_core.bedside.consultation import Consultation
from hlpl_core.bedside.outlook import DISCLAIMER, EXAMPLE, Obstacle, Outlook
from hlpl_core.clinical.pathway import SITUATIONS
from hlpl_core.figures.style import month_step
from hlpl_core.model.entries import FAULTS
from hlpl_core.sentences import say
from hlpl_core.wording import in_sentence, listing

NO_MODEL = "HLPL has no model of one patient here. These are the scores, and what happened to published groups."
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
        first = f"{card.competing_phrase} first"
        groups = [("well", neither, "neither"), ("competing", competing, first), ("", event, card.having_had)]
    return _TEMPLATES.get_template("icons.html").render(groups=groups, summary=f"{value} of 100 {outlook.verb}")


def sheet(outlook: Outlook, consultation: Consultation | None = None) -> str:
    """With the `consultation`, the scores and group figures of its situation are printed too."""
    values = dict(outlook.entered)
    at_first = []
    if consultation and consultation.situation and outlook.today:
        at_first = [f"{in_sentence(label)} {value}" for label, value in consultation.entered]
    elif consultation and consultation.situation:
        values |= dict(consultation.entered)
    grid = outlook.timeline.grid
    limit = outlook.timeline.limit
    value, low, high = outlook.chances(grid)

    def points(months: Floats, shares: Floats) -> str:
        return " ".join(f"{40 + 330 * t / limit:.1f},{210 - 200 * s:.1f}" for t, s in zip(months, shares, strict=True))

    return _page(
        consultation,
        list(values.items()),
        outlook=outlook,
        card=outlook.model.card,
        title=outlook.model.card.title,
        marks=outlook.marks,
        at_first="; ".join(at_first),
        unknown=listing(outlook.unknown),
        icons=Markup(icon_array(outlook)),
        line=points(grid, value),
        band=points(np.r_[grid, grid[::-1]], np.r_[low, high[::-1]]),
        dashed=points(grid, outlook.forecast.competing(grid)[0] if outlook.competes else outlook.of_cohort(grid)),
        ticks=[(f"{t:g}", 40 + 330 * t / limit) for t in np.arange(0, limit + 1e-9, month_step(limit))],
    )


def scores_sheet(consultation: Consultation, stopped: Obstacle | None = None) -> str:
    """Of a situation that has no model, or whose model was `stopped`."""
    assert consultation.situation
    marks = [EXAMPLE] if consultation.form.example else []
    marks += [f"{fault} It is left out of the scores." for fault in consultation.plain_record.said(0, *FAULTS)]
    return _page(
        consultation,
        consultation.entered,
        title=f"{SITUATIONS[consultation.situation].label}: published scores",
        marks=marks + consultation.plain_record.said(0, "remark"),
        lead=f"No estimate. {stopped.message}" if stopped else NO_MODEL,
    )


def _page(consultation: Consultation | None, values: list[tuple[str, str]], **parts: object) -> str:
    return _TEMPLATES.get_template("sheet.html").render(
        consultation=consultation,
        scores=[(score, own) for score, own in (consultation.scores if consultation else ()) if own.is_given],
        values=values[:_MOST_VALUES],
        more=max(0, len(values) - _MOST_VALUES),
        today=datetime.date.today().isoformat(),
        say=say,
        disclaimer=DISCLAIMER,
        **parts,
    )
