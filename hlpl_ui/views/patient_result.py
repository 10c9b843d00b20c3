"""One patient's estimate and scores, or why there is none."""

import html
from copy import deepcopy
from dataclasses import replace
from functools import partial

import streamlit as st

from hlpl_core.bedside.consultation import Consultation
from hlpl_core.bedside.outlook import MOST_STEPS, Obstacle, Outlook, obstacle, out_of_100
from hlpl_core.bedside.sheet import NO_MODEL, icon_array, scores_sheet, sheet
from hlpl_core.figures import classes, patient, shap_plots, style
from hlpl_core.model.entries import FAULTS
from hlpl_core.report.sections.model_card import card_blocks
from hlpl_core.sentences import say
from hlpl_core.wording import duration, in_sentence
from hlpl_ui import display
from hlpl_ui.bedside import Bedside
from hlpl_ui.controls import bound, named, tabs
from hlpl_ui.frame import SCREENS
from hlpl_ui.text import plain
from hlpl_ui.views import patient_form, score_cards
from hlpl_ui.views.patient_form import entry
from hlpl_ui.workspace import Workspace


def show(workspace: Workspace, bedside: Bedside, consultation: Consultation) -> None:
    if consultation.fields is None:
        _without_estimate(consultation)
    elif isinstance(found := consultation.estimate(bedside.months), Obstacle):
        _stopped(consultation, found)
    else:
        _estimate(workspace, bedside, consultation, found)


def _stopped(consultation: Consultation, stopped: Obstacle) -> None:
    assert consultation.fields
    model = consultation.fields.model
    patient_form.example_mark(consultation.form)
    if stopped.waiting:
        invitation = "Enter what you know. The estimate appears here as soon as there is enough."
        st.info(invitation if consultation.is_empty else plain(stopped.message), icon=":material/info:")
    else:
        st.warning(plain(f"No estimate. {stopped.message}"), icon=":material/block:")
    if stopped.ineligible:
        if consultation.why_this_model:
            display.sentence(consultation.why_this_model)
        st.write("The published scores may still apply.")
        if consultation.situation is None:
            found = score_cards.accounts(consultation.record, score_cards.WITH_CANCER)
            score_cards.show(found, by_section=True)
        SCREENS["scores"].link("Go to the published scores")
    if stopped.ineligible and score_cards.ready(consultation.scores):
        _without_estimate(consultation, stopped)
    elif score_cards.ready(consultation.scores):
        _scores(consultation)
    display.note(f"{model.card.title.rstrip('.')}. {model.card.basis}")
    about = st.expander("About this model", key="about the model", on_change="rerun")
    if about.open:
        with about:
            display.blocks(card_blocks(model), model.card.simulated)


def _without_estimate(consultation: Consultation, stopped: Obstacle | None = None) -> None:
    if consultation.is_empty:
        st.info("Enter what you know. Each score appears as soon as it has its values.", icon=":material/info:")
        return
    if stopped is None:
        patient_form.example_mark(consultation.form)
        display.finding(NO_MODEL)
        for fault in consultation.record.said(0, *FAULTS):
            st.error(plain(f"{fault} It is left out of the scores."), icon=":material/error:")
    if tabs("Scores", "Print", key="patient scores") == "Scores":
        _scores(consultation)
    else:
        _print(scores_sheet(consultation, stopped))


def _scores(consultation: Consultation) -> None:
    if score_cards.ready(consultation.scores):
        st.caption(f"**Published scores** &nbsp; {consultation.scores_note}")
        score_cards.show(consultation.scores)
    score_cards.published(consultation.group_figures)
    score_cards.still_needed(consultation.scores, "Scores not yet given")


def _estimate(workspace: Workspace, bedside: Bedside, consultation: Consultation, outlook: Outlook) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        spans = named({months: duration(months) for months in outlook.timeline.horizons})
        choose = partial(setattr, bedside, "months")
        bound(
            st.segmented_control,
            "Time",
            outlook.months,
            choose,
            **spans,
            required=True,
            wrap=True,
            label_visibility="collapsed",
        )
        patient_form.example_mark(outlook.form)
    st.html(f'<p class="estimate" role="status">{html.escape(outlook.sentence)}</p>')
    with st.container():
        for caution in outlook.cautions:
            st.warning(plain(caution), icon=":material/warning:")
        if consultation.why_this_model:
            display.sentence(consultation.why_this_model)
    display.note(" ".join([*outlook.own_range, outlook.model.card.basis, *outlook.elsewhere]))
    third = "Since baseline" if outlook.today else "What if"
    tab = tabs("Outlook", "Print", "Why", third, "More detail", key=f"patient {third}" if outlook.today else "patient")
    if tab == "Outlook":
        _outlook(outlook)
        _scores(consultation)
        st.caption("**For the notes**")
        st.code(outlook.for_notes, None, wrap_lines=True)
    elif tab == "Why":
        _why(outlook)
    elif tab == "What if":
        _what_if(workspace, bedside, outlook)
    elif tab == "Since baseline":
        _since_baseline(outlook)
    elif tab == "More detail":
        _detail(outlook)
    else:
        _print(sheet(outlook, consultation))


def _outlook(outlook: Outlook) -> None:
    model = outlook.model
    icons, curve = st.columns([2, 3.4], vertical_alignment="center")
    icons.html(icon_array(outlook))
    if model.timeline.yes_or_no:
        curve.metric("Risk group", outlook.risk_group.capitalize())
        return
    with curve:
        grid = outlook.timeline.grid
        others = outlook.other_outcomes(grid) or (
            {"Whole cohort": outlook.of_cohort(grid)} if outlook.has_cohort else {}
        )
        title, name = (
            ("Share of such patients", outlook.measure) if outlook.competes else (outlook.measure, "This patient")
        )
        plot = patient.outlook(
            grid, outlook.chances(grid), others, title, name, "Months from now" if outlook.today else "Months"
        )
        display.figure(plot, "Outlook for this patient", model.card.simulated)
    with st.container(key="times", horizontal=True):
        for name, time in outlook.times().items():
            st.metric(name, time)
        st.metric("Risk group", outlook.risk_group.capitalize())
    if outlook.times():
        st.caption(say("cases"))
    unbroken = outlook.table().replace(" ", "\N{NO-BREAK SPACE}", regex=True)
    st.container(key="outlook_table").table(unbroken.rename(columns=plain), hide_index=True, border="horizontal")


def _why(outlook: Outlook) -> None:
    card = outlook.model.card
    st.markdown(f"Against {plain(card.typical)}:\n" + "".join(f"\n- {plain(reason)}" for reason in outlook.reasons()))
    title = f"Risk of {style.text(card.event_phrase)} within {duration(outlook.months)}"
    plot = shap_plots.waterfall(outlook.explanation, title, MOST_STEPS, 0, outlook.shown_values)
    display.figure(plot, "What moves this patient's risk", card.simulated)
    st.caption(say("not_causes"))


def _since_baseline(outlook: Outlook) -> None:
    assert outlook.course
    if not (moves := outlook.moves()):
        display.sentence("No earlier visit has enough values for an estimate to compare with.")
        return
    display.sentence(moves[0])
    st.markdown("".join(f"\n- {plain(move)}" for move in moves[1:]))
    months, risks = outlook.course.history(outlook.months)
    chances = risks if outlook.competes else 1 - risks[[0, 2, 1]]
    plot = patient.course(months, chances, f"{outlook.measure} {duration(outlook.months)} later")
    display.figure(plot, "The estimate from each visit", outlook.model.card.simulated)
    st.caption(
        "Each dot uses only what was known by then, and its bar is the range where the model was built. "
        "These are the model's reasons, and not causes."
    )


def _what_if(workspace: Workspace, bedside: Bedside, outlook: Outlook) -> None:
    model = outlook.model
    form = outlook.form
    fields = {one.key: one for one in outlook.fields.free}
    # A copy for each real patient, so that trying a value never changes what was entered.
    tried = workspace.memory.remember(("what if", id(bedside.form), repr(form)), lambda: deepcopy(form))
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
            other = replace(outlook, form=changed, record=record, course=None)
            grid = outlook.timeline.grid
            display.sentence(
                f"With {in_sentence(one.label)} {changed.shown(one)}, about {other.headline[0]} of 100 {outlook.verb} "
                f"{outlook.when(outlook.months)}, against {outlook.headline[0]} as entered."
            )
            as_entered = {"As entered": outlook.chances(grid)[0]}
            plot = patient.outlook(grid, other.chances(grid), as_entered, outlook.measure, "What if")
            if not model.timeline.yes_or_no:
                display.figure(plot, f"Outlook if {in_sentence(one.label)} were different", model.card.simulated)
            st.caption("This is the outlook of other patients who had that value, not the effect of changing it.")
    if model.timeline.yes_or_no or model.landmarks:  # a model of visits is told the time that has passed
        return
    state = "with neither event" if outlook.competes else model.card.state
    last = int(model.timeline.horizons[-1] - 1e-9)
    if last >= 1 and (lived := st.slider(plain(f"Months already {state}"), 0, last)):
        later = ", ".join(
            f"{out_of_100(share)} at {duration(months)}" for months, share in outlook.given(lived).items()
        )
        display.sentence(
            f"Of 100 such patients {state} at {duration(lived)}, the number who {outlook.verb} is about {later}."
        )


def _detail(outlook: Outlook) -> None:
    model = outlook.model
    chances = model.timeline.class_probabilities(outlook.curve)
    clusters = len(model.ensemble.features.clustering.centres)
    display.sentence(outlook.likeliest_class + (f" Cluster {outlook.cluster} of {clusters}." if clusters > 1 else ""))
    event = model.card.event_phrase if outlook.competes else None
    title = f"Chance of {event} in each period" if event else "Chance of each survival class"
    display.figure(classes.class_probabilities(chances[0], model.timeline, event), title, model.card.simulated)
    display.heading("About this model")
    display.blocks(card_blocks(model), model.card.simulated)


def _print(page: str) -> None:
    from hlpl_core.report.browser import find_browser, print_pdf

    if find_browser():
        display.download("Save as PDF", lambda: print_pdf(page), "hlpl_estimate.pdf", "application/pdf")
    st.iframe(page, height="content", alt="The page to print")
