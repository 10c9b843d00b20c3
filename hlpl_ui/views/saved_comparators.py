"""Choosing saved models to set beside the one that is being tested."""

from functools import partial

import streamlit as st

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.errors import InputError
from hlpl_core.study.external.saved_models import saved_comparator
from hlpl_core.study.performance.comparison import Comparator
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_ui.controls import named, uploader
from hlpl_ui.text import plain
from hlpl_ui.views.model_picker import open_model, saved_models, titles_of
from hlpl_ui.workspace import Workspace

_CHOSEN = "saved comparators"


def choose(workspace: Workspace, evaluation: Evaluation, cohort: Cohort) -> list[Comparator]:
    models, _ = saved_models(workspace)
    titles = titles_of(models)

    def take(upload: Upload) -> None:
        st.session_state[_CHOSEN] = [*st.session_state.get(_CHOSEN, []), open_model(workspace, upload)]

    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.multiselect(
            "Saved models to compare with", **named(titles), key=_CHOSEN, placeholder="None", persist_state="session"
        )
        with st.popover("Open a model", icon=":material/folder_open:"):
            uploader("A .hlpl file to compare with", take, type="hlpl")
    comparators = []
    for name in chosen:
        compare = partial(saved_comparator, models[name], titles[name], evaluation, cohort, {}, {})
        try:
            comparators.append(workspace.bulky.remember((evaluation, models[name], titles[name]), compare))
        except InputError as error:
            st.warning(plain(error.message), icon=":material/block:")
    return comparators
