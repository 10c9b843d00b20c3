"""Adding the results that collaborators send back to a model's card."""

from dataclasses import replace

import streamlit as st

from hlpl_core.cohort.files.opening import Upload
from hlpl_core.document.document import Document
from hlpl_core.model.file import model_bytes
from hlpl_core.model.model import Model
from hlpl_core.report.sections.model_card import card_tests
from hlpl_core.study.external.results_file import parse_results, with_all_that_fit, with_results
from hlpl_core.wording import count, file_stem
from hlpl_ui import display
from hlpl_ui.controls import guarded, uploader
from hlpl_ui.text import plain
from hlpl_ui.workspace import Workspace

_NAME = "name of returned results"


def show(workspace: Workspace, model: Model) -> None:
    """The results are kept in the workspace's document. `model` is as it stands without them."""
    tested, added = with_all_that_fit(model, workspace.document.returned)

    def take(upload: Upload) -> None:
        returned = parse_results(upload.content, upload.name).named(st.session_state.get(_NAME, ""))
        with_results(with_all_that_fit(model, workspace.document.returned)[0], returned)  # refuses what does not fit
        workspace.revise(lambda document: replace(document, returned=(*document.returned, returned)))
        st.session_state[_NAME] = ""

    display.finding(
        f"The card now has the results of {count(len(added), 'collaborator')}. Save the model to keep them in its file."
        if added
        else "Send the model's file to a collaborator. They test it on their patients, and send back a results file."
    )
    left, right = st.columns([2, 1], vertical_alignment="top")
    with left:
        uploader("A results file (.json)", take, type="json")
    right.text_input("What the card calls the next one", key=_NAME, placeholder="As they named it")
    with st.container(horizontal=True):
        name = f"{'simulated_' if tested.card.simulated else ''}{file_stem(tested.card.title)}.hlpl"
        display.download("Save the model", lambda: model_bytes(tested), name, "application/zip")
        for returned in added:
            remove = guarded(workspace.revise, Document.without_returned, returned)
            label = plain(f"Remove {returned.evidence.name}")
            st.button(label, key=f"remove:{returned.evidence.name}", on_click=remove, icon=":material/close:")
    display.heading("On the card")
    display.blocks(card_tests(tested), tested.card.simulated)
