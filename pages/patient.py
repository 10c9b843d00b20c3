from functools import partial

import streamlit as st

from hlpl_core.bedside.course import Course
from hlpl_core.bedside.outlook import DISCLAIMER, Obstacle, Outlook, obstacle, timeline_from
from hlpl_core.errors import InputError
from hlpl_core.model.fields import Fields
from hlpl_core.report.sections.model_card import card_blocks
from hlpl_core.sentences import say
from hlpl_core.wording import duration, in_sentence, listing
from hlpl_ui import display
from hlpl_ui.bedside import this_tab
from hlpl_ui.controls import bound, named
from hlpl_ui.frame import SCREENS, screen
from hlpl_ui.text import plain
from hlpl_ui.views import batch, patient_form, patient_result, patient_visits, score_cards
from hlpl_ui.views.model_picker import pick_model

with screen("patient") as workspace:
    bedside = this_tab(workspace)
    model = pick_model(workspace, bedside)
    fields = workspace.memory.remember((model, "fields"), lambda: Fields(model))
    form = bedside.form
    record = bedside.form.record(fields)
    with st.container():
        for warning in model.card.warnings:
            st.warning(warning, icon=":material/warning:")

    left, right = patient_form.beside(4, 7)
    with left:
        patient_form.actions(bedside, fields)
        answers = patient_form.eligibility(bedside, fields)
        if set(answers.values()) <= {patient_form.TRUE}:
            if model.landmarks:
                st.markdown(f"**At {plain(model.card.text.time_zero or 'baseline')}**")
            patient_form.model_fields(form, fields, record)
            if model.landmarks:
                patient_visits.show(form, fields)

    course = None
    unmet = [statement for statement, answer in answers.items() if answer == patient_form.FALSE]
    if unmet:
        stopped: Obstacle | None = Obstacle(say("denied", conditions=listing(map(in_sentence, unmet))), ineligible=True)
    elif None in answers.values():
        stopped = Obstacle(
            "Answer the questions first, to see whether this model is meant for your patient.", waiting=True
        )
    else:
        try:
            course = Course.of(fields, form) if model.landmarks else None
            record = course.record() if course else record
            stopped = obstacle(record)
        except InputError as problem:
            stopped = Obstacle(problem.message)

    with right:
        if stopped is None:
            timeline = timeline_from(model, course.today if course else 0)
            with st.container(horizontal=True, vertical_alignment="center"):
                spans = named({months: duration(months) for months in timeline.horizons})
                months = bedside.months if bedside.months in timeline.horizons else timeline.main_horizon
                choose = partial(setattr, bedside, "months")
                bound(
                    st.segmented_control, "Time", months, choose, **spans, required=True, label_visibility="collapsed"
                )
                patient_form.example_mark(form)
            patient_result.show(workspace, Outlook(fields, form, record, months, course))
        elif stopped.waiting:
            st.info(plain(stopped.message), icon=":material/info:")
            display.blocks(card_blocks(model), model.card.simulated)
        else:
            st.warning(plain(f"No estimate. {stopped.message}"), icon=":material/block:")
            if stopped.ineligible:
                st.write("The published scores may still apply.")
                score_cards.show(score_cards.accounts(record, score_cards.WITH_CANCER), by_section=True)
                SCREENS["scores"].link("Go to the published scores")

    with st.expander("Many patients, from a file", expanded=bedside.batch is not None):
        batch.show(workspace, bedside, model)
    st.caption(DISCLAIMER)
