"""The Patient screen's form: the values, and then the conditions that they leave open."""

from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from hlpl_core.bedside.consultation import LATER_VISIT, Consultation
from hlpl_core.bedside.example import fill_example
from hlpl_core.clinical.scores import INPUTS
from hlpl_core.model.entries import FAULTS
from hlpl_core.model.fields import Slot
from hlpl_core.sentences import say
from hlpl_ui.bedside import Bedside
from hlpl_ui.controls import bound, named
from hlpl_ui.text import plain
from hlpl_ui.views import patient_visits
from hlpl_ui.views.patient_form import entry, grouped, listed, new_patient

_MOST_OPEN = 12
_MOST_UNGROUPED = 7
_TRUTH = {True: "True", False: "False"}  # Yes and No would be muddled by a statement such as "No spread"


def show(bedside: Bedside, consultation: Consultation) -> None:
    form = consultation.form
    fields = consultation.fields
    has_visits = fields is not None and fields.model.landmarks is not None
    with st.container(horizontal=True):
        st.button("Show an example", on_click=_example, args=(bedside, consultation), icon=":material/person_play:")
        new_patient(bedside)
    with st.container():  # always there, so that what follows keeps its place
        if fields and has_visits:
            st.markdown(f"**At {plain(fields.model.card.text.time_zero or 'baseline')}**")
        elif form.unused_visits:
            st.warning(form.unused_visits, icon=":material/history:")
    if fields and fields.treatment:
        _treatment(consultation, fields.treatment)
    _values(consultation)
    if fields and has_visits:
        if consultation.situation == LATER_VISIT and not form.visits:
            form.add_visit()
        patient_visits.show(form, fields)
    with st.container():  # always there, so that what follows keeps its place
        if fields and (not consultation.record.too_unknown[0] or False in consultation.questions.values()):
            _conditions(bedside, consultation.questions)
    _other_values(consultation)


def _example(bedside: Bedside, consultation: Consultation) -> None:
    bedside.new_patient()
    fill_example(replace(consultation, form=bedside.form))
    rules = [rule for fields in consultation.models for rule in fields.model.card.text.eligibility]
    bedside.answers = {rule.statement: True for rule in rules}


def _treatment(consultation: Consultation, slot: Slot) -> None:
    form = consultation.form
    given = form.typed(slot.field) is not None
    entry(slot.field, form, consultation.record, disabled=given)
    st.caption(say("treatment"))
    if given:
        clear = partial(form.set, slot.field, None)
        st.button("Correct this entry", on_click=clear, type="tertiary", icon=":material/edit:")


def _values(consultation: Consultation) -> None:
    form = consultation.form
    record = consultation.record
    asked = consultation.asked
    draw = grouped if len(asked) > _MOST_UNGROUPED else listed
    draw(asked[:_MOST_OPEN], form, record, consultation.settled)
    if rest := asked[_MOST_OPEN:]:
        more = st.expander(f"{len(rest)} more, which matter less", key="more fields", on_change="rerun")
        if more.open:
            with more:
                grouped(rest, form, record)
    if consultation.for_preferred:
        st.caption("**With these too, a published equation is used**")
        listed(consultation.for_preferred, form, record)


def _other_values(consultation: Consultation) -> None:
    """Those of the scores; and those typed on Scores or for another model, which are still part of this patient."""
    form = consultation.form
    record = consultation.record
    treatment = consultation.fields.treatment if consultation.fields else None
    shown = {field.key for field in consultation.every_field} | ({treatment.field.key} if treatment else set())
    elsewhere = [field for key, field in INPUTS.items() if key not in shown and form.typed(field)]
    folds = {
        "More values, for the scores": consultation.for_scores if consultation.models else [],
        "Entered elsewhere, and checked here": elsewhere,
    }
    for title, fields in folds.items():
        if not fields:
            continue
        if record.having("contradiction")[0] or any(record.said(0, *FAULTS, key=field.key) for field in fields):
            st.session_state[f"fold:{title}"] = True
        fold = st.expander(title, key=f"fold:{title}", on_change="rerun")
        if fold.open:
            with fold:
                grouped(fields, form, record)


def _conditions(bedside: Bedside, questions: dict[str, bool | None]) -> None:
    """There is no Unknown, and nothing is answered beforehand."""
    if not questions:
        return
    if all(questions.values()):
        place: DeltaGenerator = st.expander("Conditions confirmed", icon=":material/check_circle:")
    else:
        place = st.container(border=True)
        place.markdown("**Is this true of the patient?**" if len(questions) == 1 else "**Is each of these true?**")
    with place:
        for statement, answer in questions.items():
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.markdown(plain(statement), width="stretch")
                save = partial(bedside.answers.__setitem__, statement)
                options = named(_TRUTH) | {"label_visibility": "collapsed", "required": True}
                bound(st.segmented_control, plain(statement), answer, save, f"rule:{statement}", **options)
        unanswered = {statement: True for statement, answer in questions.items() if answer is None}
        if len(unanswered) > 1 and False not in questions.values():
            confirm = partial(bedside.answers.update, unanswered)
            st.button("All are true", on_click=confirm, type="primary", icon=":material/check:", width="stretch")
