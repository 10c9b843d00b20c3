from functools import partial

import streamlit as st

from hlpl_core.errors import InputError, Question
from hlpl_ui import display
from hlpl_ui.controls import bound, named, uploader
from hlpl_ui.frame import screen
from hlpl_ui.text import plain
from hlpl_ui.views import genes_files, genes_results
from hlpl_ui.views.genes_cohort import GeneCohort
from hlpl_ui.views.genes_study import GeneStudy

with screen("genes_apply", then="genes_discover") as workspace:
    history = workspace.genes
    study = genes_files.require_files(
        history,
        "Score tissue samples with the published ten-gene signature, or with your own, and see how well it does.",
    )
    cohort = study.shown
    data = cohort.data
    signature = study.signature
    top = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = {key: f"{own.name} (file)" if key == "file" else own.name for key, own in study.signatures.items()}
        bound(st.selectbox, "Signature", study.source, partial(history.do, GeneStudy.choose), **named(names), width=400)
        genes_files.pick_cohort(history, study)
        with st.popover("Open a saved signature", icon=":material/folder_open:"):
            uploader("Signature file", partial(history.do, GeneStudy.load_signature), type="json")
        genes_files.undo_button(history)

    def answer(same_platform: bool | None = None, **changes: object) -> None:
        if same_platform is None:
            history.edit(cohort.id, GeneCohort.with_settings, **changes)
        else:
            history.edit(cohort.id, GeneCohort.with_reference, signature, same_platform)

    result = None
    problem = genes_files.open_question(cohort)
    if data:
        try:
            result = genes_results.applied(workspace, study, cohort)
        except InputError as refusal:
            problem = refusal
    with st.container():
        if result is None:
            with top:
                waiting = isinstance(problem, Question)
                display.finding("One answer is needed before scoring." if waiting else "No score can be given yet.")
        if result and genes_files.lacks_sheet(cohort):
            if len(result.data) > 1:
                st.info("Add a sample sheet to see how well the score tells tumours apart.", icon=":material/info:")
        elif problem:
            genes_files.ask(problem, answer, f"files:{cohort.id}")
        for warning in data.warnings if data else ():
            st.warning(plain(warning), icon=":material/warning:")

    def signature_settings() -> None:
        vouched = cohort.uses_reference(signature)
        # With no result, the question above asks about the reference. Held-out scores use none.
        has_choice = vouched if result is None else result.folds is None
        if signature.reference and has_choice:
            label = f"Same platform and processing as {plain(signature.reference.cohort)}: use the saved reference"
            bound(st.toggle, label, vouched, answer, "same platform")

    genes_files.files_and_settings(history, cohort, problem is not None, signature_settings)
    if result:
        genes_results.show(workspace, study, result, top, grouped=problem is None)
