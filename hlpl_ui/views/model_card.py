"""Editing a trained model's card, and adding the model to the library."""

from functools import partial

import pandas as pd
import streamlit as st

from hlpl_core.document.document import Document
from hlpl_core.locations import library_folder, named_models
from hlpl_core.model.file import model_bytes
from hlpl_core.model.model import Model
from hlpl_core.storage import write_whole
from hlpl_core.wording import file_stem
from hlpl_ui import access
from hlpl_ui.controls import bound, guarded
from hlpl_ui.workspace import Workspace

_WORDING = {
    "title": ("Title", "Survival after resection"),
    "population": ("Based on patients…", "at St Elsewhere, 2010-2020"),
    "time_zero": ("Time is counted from", "surgery"),
    "event": ("The event", "death"),
    "ignores": ("What it ignores", "Other illnesses"),
    "limits": ("Limits", "One hospital"),
    "credit": ("Credit", "Who gathered the data"),
}


def editor(workspace: Workspace, model: Model) -> None:
    reword = partial(workspace.revise, Document.with_card)
    text = model.card.text
    if workspace.out_of_date:  # its card is about the study as it was
        written = workspace.document.card
        text = text.model_copy(update={name: getattr(written, name) for name in written.model_fields_set})
        st.info("What you write here goes on the next model that you train.", icon=":material/info:")

    def reword_one(name: str, words: str) -> None:
        reword(**{name: words})

    st.write("The card travels in the model's file, and a clinician sees it on the Patient screen.")
    with st.grid(3, min_column_width=240):
        for name, (label, example) in _WORDING.items():
            bound(
                st.text_input,
                label,
                getattr(text, name),
                partial(reword_one, name),
                placeholder=example,
            )
    rules = [rule.model_dump() for rule in text.eligibility]
    with st.form("eligibility"):
        st.markdown(
            "**Who it is for.** A clinician confirms each statement. A test, if you give one, is also checked "
            "against values and files."
        )
        edited = st.data_editor(
            pd.DataFrame(rules, columns=["statement", "test"], dtype="string"),
            num_rows="dynamic",
            hide_index=True,
            column_config={"statement": "Statement", "test": "Test, such as: ecog <= 1 and child_pugh_class != C"},
            key=f"rules:{rules}",
            alt="Eligibility rules",
        )
        if st.form_submit_button("Apply the rules"):
            guarded(reword, eligibility=edited.dropna(how="all").fillna("").to_dict("records"))()
            st.rerun()
    if not access.SERVED:  # a server's library is shared, so only its operator adds to it
        _offer_library(model)


def _offer_library(model: Model) -> None:
    name = file_stem(model.card.title) or "model"
    models = named_models()
    if name in models and models[name].parent != library_folder():
        name += "_own"  # a bundled model of that name would hide it
    taken = name in models
    with st.container(horizontal=True, vertical_alignment="center"):
        allowed = not taken or st.checkbox("Replace the model of this title in my library")
        st.button(
            "Add to my library",
            disabled=not allowed,
            on_click=guarded(_shelve, model, name),
            icon=":material/library_add:",
        )


def _shelve(model: Model, name: str) -> None:
    write_whole(library_folder() / f"{name}.hlpl", model_bytes(model), make_folder=True)
    st.toast("Added. It is now in the Patient screen's list of models.")
