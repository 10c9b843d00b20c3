"""Competing events, and why one minus Kaplan-Meier overstates a patient's risk."""

from dataclasses import replace
from functools import cache

import numpy as np

from hlpl_core.cohort.demos.simulator_competing import CompetingSimulation, resections
from hlpl_core.figures import style
from hlpl_core.lessons.lesson import Control, Lesson
from hlpl_core.lessons.projection import projected
from hlpl_core.outcome import Outcome
from hlpl_core.report.blocks import Block, finding, note
from hlpl_core.wording import duration, percent

PATIENTS = 2000
HORIZON = 60


@cache
def patients(factor: float) -> CompetingSimulation:
    """With the hazard of death before recurrence multiplied by `factor`. That of recurrence never changes."""
    usual = resections(PATIENTS)
    return replace(usual, death_hazard=factor * usual.death_hazard)


def follow_up(factor: float, seed: int = 0) -> Outcome:
    """Each patient's tumour would recur at the same time at every setting; only death comes sooner or later."""
    truth = patients(factor)
    random = np.random.default_rng(seed)
    recurrence = random.exponential(size=PATIENTS) / truth.recurrence_hazard
    death = random.exponential(size=PATIENTS) / np.maximum(truth.death_hazard, 1e-12)
    last_seen = random.uniform(36, 120, PATIENTS)
    months = np.min([recurrence, death, last_seen], axis=0)
    return Outcome(months, months == recurrence, months == death)


def show(factor: float) -> list[Block]:
    outcome = follow_up(factor)
    months = np.linspace(0, HORIZON, 121)
    truth = patients(factor).incidence(months).mean(axis=0)
    net = 1 - outcome.net.survival(months)
    incidence = 1 - outcome.survival(months)
    traces = [
        {"x": months, "y": risk, "name": name, "mode": "lines", "line": line, "hovertemplate": "%{y:.0%}"}
        for name, risk, line in (
            ("1 − Kaplan-Meier", net, {"color": style.ORANGE}),
            ("Cumulative incidence", incidence, {"color": style.BLUE}),
            ("The truth", truth, {"color": style.GREY, "dash": "dash"}),
        )
    ]
    yaxis = {"title": "Risk of recurrence", "range": [0, 0.7], "tickformat": ".0%"}
    plot = style.figure(traces, 400, xaxis=style.months_axis(HORIZON), yaxis=yaxis)
    verdict = (
        f"One minus Kaplan-Meier says {percent(net[-1])}, as though those who died first could still recur."
        if factor
        else "No one dies first, so one minus Kaplan-Meier says the same."
    )
    return [
        finding(
            f"The true risk of recurrence within {duration(HORIZON)} is {percent(truth[-1])}, and cumulative "
            f"incidence says {percent(incidence[-1])}. {verdict}"
        ),
        projected("Two estimates of the risk of recurrence", plot),
        note(f"{PATIENTS:,} simulated patients after resection. Kaplan-Meier counts a death as a loss to follow-up."),
    ]


LESSON = Lesson(
    title="Competing events",
    point="A patient who has died cannot recur. Treat death as censoring, and the risk comes out too high.",
    control=Control(
        "Rate of death before recurrence",
        {0: "None", 0.5: "× 0.5", 1: "Usual", 2: "× 2", 4: "× 4", 8: "× 8"},
        4,
    ),
    show=show,
    question="A hospital with frailer patients reports fewer recurrences. Is its surgery better?",
    answer="Not on that evidence. The tumours here are the same at every setting, yet recurrences fall as more "
    "patients die first. Tell a patient the cumulative incidence, and report the competing event beside it. To ask "
    "what drives the tumour, compare cause-specific hazards.",
)
