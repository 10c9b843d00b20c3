"""Starting long work on an expression cohort."""

from collections.abc import Callable, Hashable
from typing import Any

import streamlit as st

from hlpl_ui import needs
from hlpl_ui.controls import guarded
from hlpl_ui.views.genes_cohort import Result
from hlpl_ui.workspace import Workspace


def job_button(
    workspace: Workspace,
    title: str,
    label: str,
    inputs: Hashable,
    function: Callable[..., Any],
    *arguments: Any,
    keep: Callable[[Result[Any]], None],
) -> None:
    """A button that runs `function` in a worker. `keep` files the result with its cohort, whatever screen is open."""
    start = guarded(workspace.start, title, function, *arguments, then=lambda value: keep(Result(inputs, value)))
    with st.container():
        st.button(label, type="primary", icon=":material/play_arrow:", disabled=workspace.busy, on_click=start)
        if workspace.job and workspace.job.title == title:
            needs.job_outcome(workspace, with_progress=True)
