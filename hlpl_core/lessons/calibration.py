"""Discrimination against calibration."""

from functools import cache

import numpy as np

from hlpl_core.cohort.demos.simulator import Simulation, simulation
from hlpl_core.figures import validation
from hlpl_core.lessons.lesson import Control, Lesson
from hlpl_core.lessons.projection import projected, side_by_side
from hlpl_core.metrics.decisions import roc_curve
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.model import Grouping
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.timeline import fit_timeline
from hlpl_core.protocols.schema import Classes
from hlpl_core.report.blocks import Block, finding, note
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.training.held_out import HeldOut
from hlpl_core.wording import duration, percent

PATIENTS = 1200
HORIZON = 24


@cache
def _patients() -> Simulation:
    return simulation(PATIENTS, fields=1)


def evaluated(factor: float) -> Evaluation:
    """Of a model that knows every patient's true hazard, and multiplies it by `factor`."""
    truth = _patients()
    outcome = Outcome(truth.frame["os_months"].to_numpy(), (truth.frame["os_status"] == "Dead").to_numpy())
    timeline = fit_timeline(outcome, Classes())
    ungrouped = Grouping(risk_cuts=np.zeros(0), class_weights=np.ones(len(timeline.edges) + 1))
    curves = {ENSEMBLE: truth.survival(timeline.grid) ** factor}
    held = HeldOut.of_fold(np.arange(PATIENTS), curves, ungrouped, timeline, 0)
    return Evaluation(held, outcome, timeline, labels={}, group_names=(), seed=0)


def show(factor: float) -> list[Block]:
    tested = evaluated(factor)
    risk = tested.risk_at(HORIZON)
    measures = tested.at(HORIZON)
    false, true, _ = roc_curve(tested.outcome, risk, HORIZON)
    ranking = validation.roc({"Model": (false, true)}).update_layout(showlegend=False)
    agreement = validation.calibration(tested.calibration(HORIZON), risk, "risk")
    agreement.update_layout(xaxis_range=[0, 1.02], yaxis_range=[0, 1.02])  # fixed, so that only the dots move
    agreement.update_traces({"marker_size": 13, "line_width": 3}, {"mode": "lines+markers"})
    panels = {"Discrimination: the right order?": ranking, "Calibration: the right risk?": agreement}
    return [
        finding(
            f"The model expects {percent(measures['expected_risk'].value)} to die within {duration(HORIZON)}, and "
            f"{percent(measures['observed_risk'].value)} do. The area under its ROC curve is {measures['auc']}."
        ),
        projected("Discrimination and calibration", side_by_side(panels)),
        note(
            f"{PATIENTS:,} simulated patients; the model is their true hazard, multiplied. "
            "Calibrated dots lie on the diagonal."
        ),
    ]


LESSON = Lesson(
    title="Calibration",
    point="A model can put patients in the right order and still give every one of them the wrong risk.",
    control=Control(
        "Error in the model's hazards",
        {times: f"× {times:g}" if times != 1 else "None" for times in (0.25, 0.5, 1, 2, 3, 4)},
        3,
    ),
    show=show,
    question="Which matters more for ordering a waiting list? And for telling a patient their chances?",
    answer="A waiting list needs the right order, which is discrimination. A patient needs the right number, which is "
    "calibration too. An AUC or a C-index says nothing of calibration, which often slips in a new hospital.",
)
