"""Censoring, and why Kaplan-Meier is needed."""

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.figures import style, survival
from hlpl_core.lessons.lesson import Control, Lesson
from hlpl_core.lessons.projection import projected
from hlpl_core.outcome import Outcome
from hlpl_core.report.blocks import Block, finding, note
from hlpl_core.stats.kaplan_meier import Curve
from hlpl_core.wording import count, duration, percent

PATIENTS = 400
HORIZON = 24
_MEDIAN = 30
_CLOSE = 48  # months
_TYPICAL_SEED = 7  # an unlucky sample would distract from the point; the tests average over many


def true_survival(months: Floats | float) -> Floats:
    return np.exp2(-np.asarray(months) / _MEDIAN)


def follow_up(lost_each_year: float, seed: int = _TYPICAL_SEED) -> Outcome:
    """The same patients die at the same times at every setting; only how long they are watched changes."""
    random = np.random.default_rng(seed)
    death = random.exponential(_MEDIAN / np.log(2), PATIENTS)
    leaving = random.exponential(12, PATIENTS) / max(-np.log1p(-lost_each_year), 1e-12)
    last_seen = np.minimum(leaving, _CLOSE)
    return Outcome(np.minimum(death, last_seen), death <= last_seen)


def _lost(outcome: Outcome) -> Bools:
    return ~outcome.event & (outcome.months < _CLOSE)


def shortcuts(outcome: Outcome, months: Floats | float) -> tuple[Floats, Floats]:
    """Survival with the lost counted as alive, and with them left out."""
    lost = _lost(outcome)
    as_alive = Outcome(np.where(lost, _CLOSE, outcome.months), outcome.event)
    return as_alive.survival(months), outcome[~lost].survival(months)


def show(lost_each_year: float) -> list[Block]:
    outcome = follow_up(lost_each_year)
    months = np.linspace(0, _CLOSE, 193)
    plot = survival.kaplan_meier([Curve("Kaplan-Meier", outcome)], None, _CLOSE)
    as_alive, left_out = shortcuts(outcome, months)
    for name, shares, line in (
        ("The truth", true_survival(months), {"color": style.GREY, "dash": "dash"}),
        ("Lost counted as alive", as_alive, {"color": style.ORANGE}),
        ("Lost left out", left_out, {"color": style.PINK}),
    ):
        plot.add_scatter(x=months, y=shares, name=name, mode="lines", line=line, hovertemplate="%{y:.0%}")
    plot.update_layout(showlegend=True, yaxis_domain=[0.3, 1], yaxis2={"domain": [0, 0.06], "ticktext": [""]})

    lost = _lost(outcome).sum()
    high, low = (percent(float(share)) for share in shortcuts(outcome, HORIZON))
    verdict = (
        f"Counting the {count(lost, 'lost patient')} as alive gives {high}; leaving them out gives {low}."
        if lost
        else "No one is lost, so all three methods agree."
    )
    return [
        finding(
            f"True survival at {duration(HORIZON)} is {percent(float(true_survival(HORIZON)))}, and Kaplan-Meier "
            f"says {percent(float(outcome.survival(HORIZON)))}. {verdict}"
        ),
        projected("Kaplan-Meier against two shortcuts", plot),
        note(f"{PATIENTS} simulated patients, lost at random. A tick marks a patient last seen alive."),
    ]


LESSON = Lesson(
    title="Censoring",
    point="A lost patient is neither a death nor a survivor: Kaplan-Meier counts them until they leave.",
    control=Control("Patients lost each year", {tens / 10: f"{10 * tens}%" for tens in range(6)}, 0.3),
    show=show,
    question="Suppose that the sickest patients are the ones who stop coming. Is Kaplan-Meier still right?",
    answer="No: it would be too hopeful. It assumes that those who leave fare like those who stay. The follow-up "
    "times cannot show whether that holds, so find out why patients were lost.",
)
