"""One patient's estimate."""

import html
from copy import deepcopy
from dataclasses import replace

import streamlit as st

from hlpl_core.bedside.outlook import MOST_STEPS, Outlook, obstacle, out_of_100
from hlpl_core.bedside.sheet import icon_array, sheet
from hlpl_core.figures import classes, patient, shap_plots, style
from hlpl_core.report.sections.model_card import card_blocks
from hlpl_core.wording import duration, in_sentence
from hlpl_ui import display
from hlpl_ui.controls import named, tabs
from hlpl_ui.text import plain
from hlpl_ui.views.patient_form import entry
from hlpl_ui.workspace import Workspace


def show(workspace: Workspace, outlook: Outlook) -> None:
    card = outlook.model.card
    st.html(f'<p class="estimate" role="status">{html.escape(outlook.sentence)}</p>')
    with st.container():
        for caution in outlook.cautions:
            st.warning(plain(caution), icon=":material/warning:")
    display.sentence(" ".join([card.basis, *outlook.elsewhere]))
    tab = tabs("Outlook", "Why", "What if", "More detail", "Print", key="patient")
    if tab == "Outlook":
        _outlook(outlook)
    elif tab == "Why":
        _why(outlook)
    elif tab == "What if":
        _what_if(workspace, outlook)
    elif tab == "More detail":
        _detail(outlook)
    else:
        _print(outlook)


def _outlook(outlook: Outlook) -> None:
    model = outlook.model
    icons, curve = st.columns([2, 3.4], vertical_alignment="center")
    icons.html(icon_array(outlook))
    if model.timeline.yes_or_no:
        curve.metric("Risk group", outlook.risk_group.capitalize())
        curve.code(outlook.for_notes, None, wrap_lines=True)
        return
    with curve:
        grid = model.timeline.grid
        title = model.card.state.capitalize()
        display.figure(
            patient.outlook(grid, outlook.survival(grid), model.cohort_survival, "Whole cohort", title),
            "Outlook for this patient",
            model.card.simulated,
        )
    with st.container(key="times", horizontal=True):
        for name, time in outlook.times().items():
            st.metric(name, time)
        st.metric("Risk group", outlook.risk_group.capitalize())
    st.caption("A quarter of such patients do worse than the worse case, and a quarter better than the better case.")
    st.table(outlook.table().rename(columns=plain), hide_index=True, border="horizontal")
    st.caption("For the notes")
    st.code(outlook.for_notes, None, wrap_lines=True)


def _why(outlook: Outlook) -> None:
    card = outlook.model.card
    st.markdown("Against a typical patient:\n" + "".join(f"\n- {plain(reason)}" for reason in outlook.reasons()))
    title = f"Risk of {style.text(card.event_phrase)} within {duration(outlook.months)}"
    plot = shap_plots.waterfall(outlook.explanation, title, MOST_STEPS, 0, outlook.shown_values)
    display.figure(plot, "What moves this patient's risk", card.simulated)
    st.caption(
        "These describe how the model weighs each value. They do not show that changing it would change the outcome."
    )


def _what_if(workspace: Workspace, outlook: Outlook) -> None:
    model = outlook.model
    form = outlook.form
    state = outlook.model.card.state
    fields = {one.key: one for one in outlook.fields.free}
    # A copy for each real patient, so that trying a value never changes what was entered.
    tried = workspace.memory.remember(("what if", id(form), repr(form)), lambda: deepcopy(form))
    left, right = st.columns(2)
    if fields:
        one = fields[left.selectbox("If this were different", **named({key: one.label for key, one in fields.items()}))]
        changed = deepcopy(form)
        changed.units[one.key] = tried.unit(one).name
        changed.set(one, tried.typed(one))
        record = changed.record(outlook.fields)
        with right:
            entry(one, tried, record, "what if")
        if stopped := obstacle(record):
            st.warning(plain(f"No estimate. {stopped.message}"))
        else:
            other = replace(outlook, form=changed, record=record)
            grid = model.timeline.grid
            display.sentence(
                f"With {in_sentence(one.label)} {changed.shown(one)}, about {other.living[0]} of 100 are {state} "
                f"{outlook.when(outlook.months)}, against {outlook.living[0]} as entered."
            )
            plot = patient.outlook(
                grid, other.survival(grid), outlook.curve[0], "As entered", state.capitalize(), "What if"
            )
            if not model.timeline.yes_or_no:
                display.figure(plot, f"Outlook if {in_sentence(one.label)} were different", model.card.simulated)
            st.caption("This is the outlook of other patients who had that value, not the effect of changing it.")
    last = int(model.timeline.horizons[-1] - 1e-9)
    if last >= 1 and not model.timeline.yes_or_no and (lived := st.slider(plain(f"Months already {state}"), 0, last)):
        later = ", ".join(
            f"{out_of_100(share)} at {duration(months)}" for months, share in outlook.given(lived).items()
        )
        display.sentence(
            f"Of 100 such patients who are {state} at {duration(lived)}, the number still {state} is about {later}."
        )


def _detail(outlook: Outlook) -> None:
    model = outlook.model
    chances = model.timeline.class_probabilities(outlook.curve)
    own = model.grouping.survival_class(chances)[0]
    clusters = len(model.ensemble.features.clustering.centres)
    display.sentence(
        f"Survival class: {model.timeline.class_names[own].lower()}, with a chance of {out_of_100(chances[0, own])} "
        "in 100." + (f" Cluster {outlook.cluster} of {clusters}." if clusters > 1 else "")
    )
    display.figure(
        classes.class_probabilities(chances[0], model.timeline), "Chance of each survival class", model.card.simulated
    )
    display.heading("About this model")
    display.blocks(card_blocks(model), model.card.simulated)


def _print(outlook: Outlook) -> None:
    from hlpl_core.report.browser import find_browser, print_pdf

    page = sheet(outlook)
    if find_browser():
        display.download("Save as PDF", lambda: print_pdf(page), "hlpl_estimate.pdf", "application/pdf")
    st.iframe(page, height=1000, alt="The page to print")
