"""Why a prognosis should be updated, and why a later value cannot be used from the start."""

from functools import cache

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from hlpl_core.cohort.cohort import SIMULATED_COLUMN
from hlpl_core.cohort.demos.simulator_visits import embolisations
from hlpl_core.figures import style
from hlpl_core.lessons.lesson import Control, Lesson
from hlpl_core.lessons.projection import projected, side_by_side
from hlpl_core.outcome import Outcome
from hlpl_core.report.blocks import Block, finding, note
from hlpl_core.wording import duration, percent

PATIENTS = 2000
HORIZON = 24
_CLOSE = 48  # months
NOT_GROWN = "Tumour has not grown"
GROWN = "Tumour has grown"
EVERYONE = "Everyone"
_LINES = {
    NOT_GROWN: {"color": style.BLUE},
    GROWN: {"color": style.ORANGE},
    EVERYONE: {"color": style.GREY, "dash": "dash"},
}


@cache
def _visits() -> pd.DataFrame:
    return embolisations(PATIENTS).frame


def groups(landmark: float) -> dict[str, Outcome]:
    """Follow-up from the start. Only those who reach `landmark` can be grouped, by their last scan before it."""
    visits = _visits()
    so_far = visits[visits["visit_month"] <= landmark].groupby(SIMULATED_COLUMN)
    first = so_far.first()
    grown = (so_far["largest_tumour_cm"].last() > first["largest_tumour_cm"]).to_numpy()
    outcome = Outcome(first["os_months"].to_numpy(), (first["os_status"] == "Dead").to_numpy())
    reached = outcome.months > landmark
    return {NOT_GROWN: outcome[reached & ~grown], GROWN: outcome[reached & grown], EVERYONE: outcome}


def _panel(outcomes: dict[str, Outcome], start: float, landmark: float) -> go.Figure:
    """Survival among those alive at `start`."""
    months = np.linspace(start, _CLOSE, 97)
    traces = [
        {"x": months, "y": outcome[outcome.months >= start].survival(months), "name": name, "line": _LINES[name]}
        | {"mode": "lines", "hovertemplate": "%{y:.0%}"}
        for name, outcome in outcomes.items()
    ]
    guide = {"x": [landmark, landmark], "y": [0.42, 1], "mode": "lines", "line": style.GUIDE, "hoverinfo": "skip"}
    xaxis = style.months_axis(_CLOSE, "Months since treatment")
    return style.figure([*traces, guide], 400, xaxis=xaxis, yaxis=style.PERCENT_AXIS | {"title": "Survival"})


def show(landmark: float) -> list[Block]:
    outcomes = groups(landmark)
    panels = {
        f"Sound: counted from month {landmark:g}": _panel(outcomes, landmark, landmark),
        "Biased: counted from the start": _panel(outcomes, 0, landmark),
    }
    onward = {name: percent(float(outcomes[name].survival(landmark + HORIZON))) for name in (NOT_GROWN, GROWN)}
    died = 1 - float(outcomes[EVERYONE].survival(landmark))
    return [
        finding(
            f"From month {landmark:g}, {onward[NOT_GROWN]} live {duration(HORIZON)} more if the tumour has not grown, "
            f"and {onward[GROWN]} if it has. Counted from the start, neither group has a death by then, though "
            f"{percent(died)} of patients died."
        ),
        projected("Two ways to use a later scan", side_by_side(panels)),
        note(f"{PATIENTS:,} simulated patients after embolisation. The flat stretch on the right is immortal time."),
    ]


LESSON = Lesson(
    title="Visits",
    point="A later visit sharpens the prognosis, but only from that day on: the patient had to live to attend it.",
    control=Control("Month of the review", {month: f"Month {month}" for month in (6, 9, 12, 18, 24)}, 12),
    show=show,
    question="A paper finds that patients who had three courses of treatment outlived those who had one. Do more "
    "courses help?",
    answer="It cannot say. To have a third course a patient must live long enough, so that group is given months in "
    "which no one in it could die. Choose a landmark, group those alive then by what was known then, and count "
    "survival from there.",
)
