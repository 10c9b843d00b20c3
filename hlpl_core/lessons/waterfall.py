"""Reading a waterfall of Shapley values."""

import numpy as np

from hlpl_core.figures import shap_plots
from hlpl_core.lessons.lesson import Control, Lesson
from hlpl_core.lessons.projection import projected
from hlpl_core.lessons.shared_study import WAITING, shared_study
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.explanation import Explanation
from hlpl_core.report.blocks import Block, finding, note
from hlpl_core.wording import count, duration

HORIZON = 24
_BARS = 6
_PATIENT = {
    "stage": "III",
    "age_years": 58,
    "sex": "Male",
    "afp_ng_ml": 400,
    "albumin_g_dl": 4.3,
    "bilirubin_mg_dl": 0.7,
    "tumour_count": 1,
    "vascular_invasion": "No",
    "ecog": 1,
    "ascites": "None",
    "nlr": 3.5,
}


def explained(size: float) -> Explanation:
    model = shared_study().model
    patient = _PATIENT | {"tumour_size_cm": size}
    values = [[v.levels.index(str(patient[v.name])) if v.levels else patient[v.name] for v in model.variables]]
    return model.explanations(np.array(values, float), [HORIZON])[ENSEMBLE, HORIZON]


def show(size: float) -> list[Block]:
    explanation = explained(size)
    position = [variable.name for variable in explanation.variables].index("tumour_size_cm")
    points = 100 * explanation.contributions[0, position]
    plot = shap_plots.waterfall(explanation, f"Risk of death within {duration(HORIZON)}", _BARS)
    # Wide enough for every size, so that the bars grow rather than the axis shrink.
    (low, high) = plot.layout.xaxis.range
    typical = 100 * explanation.base
    plot.update_layout(xaxis_range=[min(low, typical - 30), max(high, typical + 20)])
    plot.update_traces({"constraintext": "none"}, {"type": "bar"})  # else the numbers shrink to the height of a bar
    return [
        finding(
            f"A typical patient's risk is {explanation.base:.1%}. A tumour of {size:g} cm "
            f"{'adds' if points > 0 else 'takes off'} about {count(round(abs(points)), 'point')}; with the "
            f"other bars, this patient's risk is {explanation.predictions[0]:.1%}."
        ),
        projected("One patient's waterfall", plot),
        note("An invented patient, and a model of simulated data. Red bars raise the risk; blue bars lower it."),
    ]


LESSON = Lesson(
    title="Waterfalls",
    point="A waterfall walks from a typical patient's risk to this patient's, one finding at a time.",
    control=Control("Tumour size", {size: f"{size} cm" for size in (1, 2, 3, 6, 8, 10, 12)}, 8),
    show=show,
    question="If a drug shrank this tumour, would the patient's risk fall by the length of its bar?",
    answer="The waterfall cannot say. It explains the model, which learnt that patients found with smaller tumours "
    "live longer. Size also stands in for things that shrinking would not undo. Only a trial can show a benefit.",
    waiting=WAITING,
)
