"""Entering one patient's values."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from hlpl_core.bedside.form import Form
from hlpl_core.bedside.outlook import EXAMPLE
from hlpl_core.clinical.dictionary import Concept
from hlpl_core.clinical.scores import INPUTS
from hlpl_core.model.entries import FAULTS
from hlpl_core.model.fields import FORM_ORDER
from hlpl_core.model.record import Records
from hlpl_ui.bedside import Bedside
from hlpl_ui.controls import bound
from hlpl_ui.text import plain

_BUTTONS_WIDTH = 30  # characters, in a narrow column
_BUTTON_MARGIN = 4
_WORKED_OUT = "(worked out)"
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


def entry(
    one: Concept,
    form: Form,
    record: Records,
    place: str = "patient",
    *,
    settled: str | None = None,
    empty: str = "Unknown",
    disabled: bool = False,
) -> None:
    """One field of `form`, with whatever its `record` says of it.

    Left blank, it stands for the level that other values have `settled`, or what the record works out, or `empty`.
    """
    draw = _choice if one.levels else _number
    with st.container(gap="xxsmall"):
        draw(one, form, settled or _worked_out(one, record), f"{place}:{one.key}", empty, disabled=disabled)
        for fault in record.said(0, *FAULTS, key=one.key):
            st.markdown(f":red[:material/error: {plain(fault)}]")
        for doubt in record.said(0, "rare", "remark", key=one.key):
            st.markdown(f":orange[:material/warning: {plain(doubt)}]")


def _choice(one: Concept, form: Form, implied: str | None, key: str, empty: str, **options: Any) -> None:
    """A few short levels are buttons, which take one tap. A second tap makes the value unknown again."""
    typed = form.typed(one)
    save = partial(form.set, one)
    options |= {"options": one.levels, "help": plain(one.help) or None}
    if sum(len(level) + _BUTTON_MARGIN for level in one.levels) > _BUTTONS_WIDTH:
        placeholder = f"{implied} {_WORKED_OUT}" if implied else empty
        bound(st.selectbox, plain(one.label), typed, save, key, index=None, placeholder=placeholder, **options)
        return
    bound(st.segmented_control, plain(one.label), typed, save, key, format_func=plain, width="stretch", **options)
    if implied and typed is None:
        st.caption(f"{plain(implied)} {_WORKED_OUT}")
    elif implied and implied != typed:
        st.markdown(f":orange[:material/warning: The other values give {plain(implied)}. Your choice is used.]")


def _number(one: Concept, form: Form, implied: str | None, key: str, empty: str, **options: Any) -> None:
    """A text box. A number box would drop the comma of 1,5, and give 0 when emptied."""
    label = plain(one.label)
    unit = form.unit(one).name
    switch = len(one.units) > 1
    titled = f"{label} ({plain(unit)})" if unit and not switch else label
    placeholder = f"{implied} {_WORKED_OUT}" if implied and not form.typed(one) else empty
    shown = {"placeholder": placeholder, "help": plain(one.help) or None, "autocomplete": "off"}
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


def _worked_out(one: Concept, record: Records) -> str | None:
    known = record.inputs[one.key][0] if one.key in record.inputs else math.nan
    if math.isnan(known) or len(one.units) > 1:
        return None
    return one.levels[int(known)] if one.levels else f"{known:g}"


def in_form_order(fields: Sequence[Concept]) -> list[Concept]:
    """By group, and then as on the Scores screen, so that a value is always in the same place."""
    places = {key: place for place, key in enumerate(INPUTS)}
    return sorted(fields, key=lambda one: (FORM_ORDER.index(one.group), places.get(one.key, len(places))))


def grouped(fields: Sequence[Concept], form: Form, record: Records, settled: Mapping[str, str] | None = None) -> None:
    for group in FORM_ORDER:
        if own := [one for one in fields if one.group == group]:
            st.caption(f"**{group}**")
            listed(own, form, record, settled)


def listed(fields: Sequence[Concept], form: Form, record: Records, settled: Mapping[str, str] | None = None) -> None:
    """`settled` holds, by field, the level that other values give it."""
    with st.grid(2, min_column_width=215):
        for one in in_form_order(fields):
            entry(one, form, record, settled=(settled or {}).get(one.key))


def new_patient(bedside: Bedside) -> None:
    st.button("New patient", on_click=bedside.new_patient, icon=":material/refresh:")
