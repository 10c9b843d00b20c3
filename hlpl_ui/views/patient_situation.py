"""Where the patient is, and so which models apply; or a model of the user's own."""

import streamlit as st

from hlpl_core.clinical.pathway import SITUATIONS
from hlpl_core.errors import InputError
from hlpl_core.model.model import Model
from hlpl_ui import display
from hlpl_ui.bedside import Bedside
from hlpl_ui.controls import bound, named
from hlpl_ui.views.model_picker import pick_model, saved_models
from hlpl_ui.workspace import Workspace

QUESTION = "Where is this patient?"


def choose(workspace: Workspace, bedside: Bedside) -> list[Model]:
    """The models to use, the preferred first."""

    def move(situation: str) -> None:
        bedside.situation = situation
        bedside.chosen = None
        bedside.without_cancer = False

    invitation = st.container()
    row = st.container(horizontal=True, vertical_alignment="bottom")
    notices = st.container()
    with row:
        question = st.container(width=200) if bedside.situation or bedside.chosen or workspace.study else None
        own = pick_model(workspace, bedside, notices)
    if question:
        with question:
            labels = named({key: situation.label for key, situation in SITUATIONS.items()})
            here = None if own else bedside.situation
            bound(st.selectbox, QUESTION, here, move, **labels, placeholder="Choose", filter_mode=None)
    if own:
        return [own]
    if bedside.situation is None:
        with invitation:
            display.heading(QUESTION)
            with st.container(key="situations"), st.grid(3, min_column_width=260):
                for key, situation in SITUATIONS.items():
                    label = f"**{situation.label}**  \n{situation.gives}"
                    st.button(label, key=f"situation {key}", on_click=move, args=(key,), width="stretch")
        return []
    saved, _ = saved_models(workspace)
    names = SITUATIONS[bedside.situation].models
    if missing := [name for name in names if name not in saved]:
        raise InputError(f"The model '{missing[0]}' that comes with HLPL is missing or damaged. Install HLPL again.")
    return [bedside.adjusted.get(saved[name], saved[name]) for name in names]
