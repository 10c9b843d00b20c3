"""Entering a patient's later visits, for a model of visits."""

from functools import partial

import streamlit as st

from hlpl_core.bedside.form import Form
from hlpl_core.model.fields import Fields
from hlpl_ui.controls import bound
from hlpl_ui.text import plain
from hlpl_ui.views.patient_form import entry, in_form_order

_CARRIED = "What is left empty keeps its earlier value."
_NO_TUMOUR = " With no viable tumour, enter 0 for both the number and the size."


def show(form: Form, fields: Fields) -> None:
    since = f"Months since {plain(fields.model.card.text.time_zero or 'baseline')}"
    changing = {concept.key for concept in fields.changing}
    for number, visit in enumerate(form.visits, 1):
        record = visit.form.record(fields)
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(
                    f"**Later visit {number}**" if len(form.visits) > 1 else "**The later visit**", width="stretch"
                )
                remove = partial(form.remove_visit, visit.mark)
                st.button(
                    "Remove", key=f"remove {visit.mark}", on_click=remove, type="tertiary", icon=":material/close:"
                )
            bound(
                st.text_input,
                since,
                visit.month,
                partial(_set, visit, "month"),
                f"month {visit.mark}",
                autocomplete="off",
            )
            with st.grid(2, min_column_width=200):
                for concept in in_form_order(fields.changing):
                    entry(concept, visit.form, record, f"visit {visit.mark}", empty="As before")
            st.caption(_CARRIED + (_NO_TUMOUR if {"tumour_count", "tumour_size"} <= changing else ""))
    st.button("Add a visit", on_click=form.add_visit, icon=":material/add:")
    hint = "The last visit" if form.visits else "0"
    bound(
        st.text_input,
        f"Today: {since.lower()}",
        form.today,
        partial(_set, form, "today"),
        "today",
        placeholder=hint,
        autocomplete="off",
    )


def _set(target: object, name: str, text: str) -> None:
    setattr(target, name, text.strip())
