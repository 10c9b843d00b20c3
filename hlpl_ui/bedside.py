"""The patient of one browser tab."""

import secrets
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import streamlit as st

from hlpl_core.bedside.form import Form
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.model.model import Model

if TYPE_CHECKING:
    from hlpl_ui.workspace import Workspace

_TAB = "tab"


@dataclass
class Bedside:
    form: Form = field(default_factory=Form)
    answers: dict[str, bool] = field(default_factory=dict)  # to the eligibility questions, by statement
    chosen: str | None = None  # a model in the picker, in place of those of the situation
    situation: str | None = None  # a key of SITUATIONS, once the user has said where the patient is
    adjusted: dict[Model, Model] = field(default_factory=dict)  # what stands in for a situation's bundled model
    without_cancer: bool = False
    months: float | None = None  # the horizon in view
    batch: Upload | None = None
    any_scale: Model | None = None  # for which the user has said that the values of that file are right

    def copy(self) -> "Bedside":
        return replace(self, form=deepcopy(self.form), answers=dict(self.answers), adjusted=dict(self.adjusted))

    def new_patient(self) -> None:
        self.form = Form(units=self.form.units)
        self.answers = {}


def this_tab(workspace: "Workspace") -> Bedside:
    """A reload finds its patient by a mark in the address. It takes a copy, since a duplicated tab has the mark too."""
    if st.session_state.get(_TAB) not in workspace.bedsides:
        earlier = workspace.bedsides.get(st.query_params.get(_TAB))
        mark = st.session_state[_TAB] = secrets.token_hex(4)
        workspace.bedsides[mark] = earlier.copy() if earlier else Bedside()
    if st.query_params.get(_TAB) != st.session_state[_TAB]:
        st.query_params[_TAB] = st.session_state[_TAB]
    bedside: Bedside = workspace.bedsides[st.session_state[_TAB]]
    return bedside


def keep_mark(workspace: "Workspace") -> None:
    """On other screens too, once this tab has a patient."""
    if _TAB in st.session_state or _TAB in st.query_params:
        this_tab(workspace)
