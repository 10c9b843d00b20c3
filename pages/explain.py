import pandas as pd
import streamlit as st

from hlpl_core.figures import shap_plots
from hlpl_core.model.explanation import Explanation
from hlpl_core.report.sections import early_recurrence, explanation
from hlpl_core.wording import duration, in_sentence
from hlpl_ui import display, needs
from hlpl_ui.controls import named, pick_variable, tabs
from hlpl_ui.frame import screen
from hlpl_ui.views.cohort_patient import pick_patient

with screen("explain", then="report") as workspace:
    study = needs.study(workspace)
    model = study.model
    cohort = study.cohort
    simulated = study.cohort.simulated
    horizons = model.timeline.horizons
    labels = model.ensemble.labels
    top = st.container()
    with st.container(horizontal=True, gap="large"):
        learner = st.selectbox("Model", **named(labels), width=220, key="explained", persist_state="session")
        spans = named({months: duration(months) for months in horizons})
        months = (
            st.segmented_control("Risk within", **spans, default=model.timeline.main_horizon, required=True)
            or horizons[0]
        )
    risk = f"risk of {model.card.event_phrase} within {duration(months)}"
    tab = tabs("Whole cohort", "One variable", "One patient", key="explain")

    if study.evaluation.landmark:
        st.caption(f"From what was known {duration(study.evaluation.landmark)} after baseline, or when last followed.")
    members = list(labels)[1:] if "combined_shap" in study.protocol.shows else []

    def in_cohort(name: str) -> Explanation:
        with st.spinner("Explaining the cohort"):
            return study.explained[name, months]

    if tab == "One patient":
        row = pick_patient(cohort)
        key = (study, "waterfall", row)
        own = workspace.memory.remember(key, lambda: model.explanations(study.values[[row]], horizons, list(labels)))
        one = own[learner, months]
        with top:
            display.finding(
                f"This patient's {risk} is {one.predictions[0]:.1%}, against {one.base:.1%} for a typical patient."
            )
        display.figure(
            shap_plots.waterfall(one, risk.capitalize(), most=12), "SHAP waterfall for one patient", simulated
        )
        steps = [
            (v.label, v.show(one.values[0, p]), 100 * one.contributions[0, p])
            for p in one.ranked()
            for v in [one.variables[p]]
        ]
        display.table(
            pd.DataFrame(steps, columns=["Variable", "Value", "Percentage points"]).round(2), "Waterfall", simulated, 8
        )
        display.note(
            "An unknown value is estimated from similar patients, and its step is that estimate's. The model was "
            "trained on this cohort."
        )
        if members:
            display.blocks(
                early_recurrence.combined_for_patient(
                    list(map(in_cohort, members)), [own[name, months] for name in members]
                ),
                simulated,
            )
    else:
        many = in_cohort(learner)
        with top:
            display.finding(
                f"In the {in_sentence(labels[learner])}, the {risk} depends most on {explanation.leaders(many)}."
            )
        if tab == "Whole cohort":
            display.blocks(workspace.memory.remember(many, lambda: explanation.overall(many)), simulated)
            if members:
                display.blocks(early_recurrence.combined_shap(list(map(in_cohort, members))), simulated)
        elif many.ranked():
            with st.container(horizontal=True):
                p = pick_variable("Variable", many.variables, many.ranked(), "dependence")
                others = {-1: "The strongest interaction"} | {
                    other: many.variables[other].label for other in many.ranked()
                }
                partner = st.selectbox("Colour by", **named(others), width=300)
            partner = many.interacting_with(p) if partner < 0 else partner
            plot = shap_plots.dependence(many, p, partner, explanation.EFFECT)
            display.figure(plot, f"SHAP dependence on {many.variables[p].label}", simulated)
        display.blocks([explanation.caveat(many)], simulated)
