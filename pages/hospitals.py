import streamlit as st

from hlpl_core.cohort.files.opening import Upload
from hlpl_ui import display, needs
from hlpl_ui.controls import named, tabs, uploader
from hlpl_ui.frame import screen
from hlpl_ui.text import plain
from hlpl_ui.views import external, local_level, returned_results
from hlpl_ui.views.model_picker import open_model, saved_models, titles_of

CHOSEN = "model for other hospitals"
TRAINED = ":trained"

with screen("hospitals") as workspace:
    models = {TRAINED: workspace.finished_model()} if workspace.study else {}
    models |= saved_models(workspace)[0]

    def take(upload: Upload) -> None:
        st.session_state[CHOSEN] = open_model(workspace, upload)

    if st.session_state.get(CHOSEN) not in models:  # after a reload, the file that was opened last
        opened = [name for name in models if name.startswith(":")]
        st.session_state[CHOSEN] = opened[-1] if opened else None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            "Model", **named(titles_of(models)), index=None, key=CHOSEN, persist_state="session", placeholder="Choose"
        )
        if chosen:
            with st.popover("Open a model", icon=":material/folder_open:"):
                uploader("A .hlpl file", take, type="hlpl")
    if chosen is None:
        display.finding("Test a model on your own patients, adjust it to your hospital, or gather others' results.")
        uploader("Or open a model's file (.hlpl)", take, type="hlpl")
        st.stop()

    model = models[chosen]
    is_trained = chosen == TRAINED
    # What is done with a saved model stays out of the open study, and has an Undo of its own.
    holder = workspace if is_trained else workspace.for_saved_models
    with st.container():
        if is_trained:
            needs.warn_if_out_of_date(workspace)
        for warning in model.card.warnings:
            st.warning(plain(warning), icon=":material/warning:")
    tab = tabs("Test on your file", "Adjust to one figure", "Add returned results", key="hospitals")
    if tab == "Test on your file":
        external.show(holder, None if is_trained else model)
    elif tab == "Adjust to one figure":
        local_level.form(workspace, model)
    else:
        returned_results.show(holder, workspace.finished_model(with_returned=False) if is_trained else model)
    if holder.earlier and not is_trained:
        st.button("Undo the last change", on_click=holder.undo, type="tertiary", icon=":material/undo:")
