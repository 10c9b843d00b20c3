"""Entering one patient's values."""

import math
from collections.abc import Sequence
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from hlpl_core.bedside.form import Form
from hlpl_core.bedside.outlook import EXAMPLE
from hlpl_core.clinical.dictionary import Concept
from hlpl_core.clinical.scores import INPUTS
from hlpl_core.model.entries import FAULTS
from hlpl_core.model.fields import FORM_ORDER, Fields
from hlpl_core.model.record import Records
from hlpl_core.sentences import say
from hlpl_ui.bedside import Bedside
from hlpl_ui.controls import bound
from hlpl_ui.text import plain

_MOST_OPEN = 12
TRUE = "True"
FALSE = "False"  # Yes and No would be muddled by a statement such as "No spread"
# Streamlit stacks columns by the window's width alone, which leaves a tablet with its sidebar open no room.
_STACK_WHEN_NARROW = """<style>
[data-testid="stColumn"]:has(.st-key-patient_form) { min-width: min(100%, 290px); }
[data-testid="stColumn"]:has(.st-key-patient_result) { min-width: min(100%, 400px); }
</style>"""


def beside(form: int, result: int) -> tuple[DeltaGenerator, DeltaGenerator]:
    """Places for the form and its result, in these proportions; one above the other on a narrow screen."""
    st.html(_STACK_WHEN_NARROW)
    left, right = st.columns([form, result], gap="large")
    return left.container(key="patient_form"), right.container(key="patient_result")


def example_mark(form: Form) -> None:
    if form.example:
        st.badge(EXAMPLE.rstrip("."), color="gray")


def entry(one: Concept, form: Form, record: Records, place: str = "patient", **options: bool) -> None:
    """One field of `form`, with whatever its `record` says of it."""
    with st.container(gap="xxsmall"):
        (_choice if one.levels else _number)(one, form, record, f"{place}:{one.key}", options)
        for fault in record.said(0, *FAULTS, key=one.key):
            st.markdown(f":red[:material/error: {plain(fault)}]")
        for doubt in record.said(0, "rare", "remark", key=one.key):
            st.markdown(f":orange[:material/warning: {plain(doubt)}]")


def _choice(one: Concept, form: Form, record: Records, key: str, options: dict[str, bool]) -> None:
    implied = _worked_out(one, record)
    shown = {"options": one.levels, "index": None, "placeholder": implied, "help": plain(one.help) or None}
    bound(st.selectbox, plain(one.label), form.typed(one), partial(form.set, one), key, **shown, **options)


def _number(one: Concept, form: Form, record: Records, key: str, options: dict[str, bool]) -> None:
    """A text box. A number box would drop the comma of 1,5, and give 0 when emptied."""
    label = plain(one.label)
    unit = form.unit(one).name
    switch = len(one.units) > 1
    titled = f"{label} ({plain(unit)})" if unit and not switch else label
    shown = {"placeholder": _worked_out(one, record), "help": plain(one.help) or None, "autocomplete": "off"}
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=False):
        bound(st.text_input, titled, form.typed(one) or "", partial(form.set, one), key, **shown, **options)
        if switch:
            bound(
                st.selectbox,
                f"Unit of {label}",
                unit,
                partial(form.units.__setitem__, one.key),
                f"{key}:unit",
                options=[unit.name for unit in one.units],
                label_visibility="collapsed",
                width=112,
                filter_mode=None,
            )


def _worked_out(one: Concept, record: Records) -> str:
    """What an empty box stands for."""
    known = record.inputs[one.key][0] if one.key in record.inputs else math.nan
    if math.isnan(known) or len(one.units) > 1:
        return "Unknown"
    return f"{one.levels[int(known)] if one.levels else f'{known:g}'} (worked out)"


def grouped(fields: Sequence[Concept], form: Form, record: Records) -> None:
    for group in FORM_ORDER:
        if own := [one for one in fields if one.group == group]:
            st.caption(f"**{group}**")
            with st.grid(2, min_column_width=215):
                for one in own:
                    entry(one, form, record)


def actions(bedside: Bedside, fields: Fields | None = None) -> None:
    def example() -> None:
        assert fields
        bedside.new_patient()
        bedside.form.fill_example(fields)
        bedside.answers = {rule.statement: TRUE for rule in fields.model.card.text.eligibility}

    with st.container(horizontal=True):
        if fields:
            st.button("Show an example", on_click=example, icon=":material/person_play:")
        st.button("New patient", on_click=bedside.new_patient, icon=":material/refresh:")


def eligibility(bedside: Bedside, fields: Fields) -> dict[str, str | None]:
    """The answer to each rule's statement. There is no Unknown, and nothing is answered beforehand."""
    answers = {rule.statement: bedside.answers.get(rule.statement) for rule in fields.model.card.text.eligibility}
    if answers:
        met = set(answers.values()) == {TRUE}
        with st.expander(
            "Conditions confirmed" if met else "First: is each of these true?",
            expanded=not met,
            icon=":material/check_circle:" if met else None,
        ):
            for statement, answer in answers.items():
                question = st.container(horizontal=True, vertical_alignment="center", wrap=False)
                buttons = partial(bedside.answers.__setitem__, statement)
                with question:
                    st.markdown(plain(statement), width="stretch")
                    bound(
                        st.segmented_control,
                        plain(statement),
                        answer,
                        buttons,
                        f"rule:{statement}",
                        options=[TRUE, FALSE],
                        label_visibility="collapsed",
                        required=True,
                    )
    return answers


def model_fields(form: Form, fields: Fields, record: Records) -> None:
    if slot := fields.treatment:
        given = form.typed(slot.field) is not None
        entry(slot.field, form, record, disabled=given)
        st.caption(say("treatment"))
        if given:
            st.button(
                "Correct this entry",
                on_click=form.set,
                args=(slot.field, None),
                type="tertiary",
                icon=":material/edit:",
            )
    grouped(fields.free[:_MOST_OPEN], form, record)
    if rest := fields.free[_MOST_OPEN:]:
        more = st.expander(f"{len(rest)} more, which matter less", key="more fields", on_change="rerun")
        if more.open:
            with more:
                grouped(rest, form, record)
    # Typed on Scores or for another model, and still part of this patient.
    asked = {one.key for one in fields.every}
    if others := [one for key, one in INPUTS.items() if key not in asked and form.typed(one)]:
        faulty = any(record.said(0, *FAULTS, key=one.key) for one in others) or bool(record.having("contradiction")[0])
        with st.expander(f"{len(others)} entered elsewhere, and checked here", expanded=faulty):
            grouped(others, form, record)
