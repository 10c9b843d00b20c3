"""A screen whose input is missing offers a way to get it."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import streamlit as st

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.demos.catalogue import DEMOS
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.document.document import Document
from hlpl_core.document.open_file import OpenFile
from hlpl_core.errors import InputError
from hlpl_core.protocols import get_protocol
from hlpl_core.report.blocks import Block, Text
from hlpl_ui import ahead
from hlpl_ui.controls import guarded
from hlpl_ui.frame import SCREENS, job_progress
from hlpl_ui.jobs import RUNNER
from hlpl_ui.text import plain
from hlpl_ui.workspace import Workspace

if TYPE_CHECKING:
    from hlpl_core.study.engine import Study


def open_demo(workspace: Workspace, name: str, train: bool = False) -> None:
    file = OpenFile.read(DEMOS[name].file(), CohortSettings(**DEMOS[name].settings), credit=DEMOS[name].credit)
    workspace.revise(lambda _: Document(file, get_protocol(DEMOS[name].protocol)))
    if train:
        workspace.train()


def offer_demos(workspace: Workspace, train: bool = False) -> None:
    cards = st.grid(3, min_column_width=240, border=True)
    for name, demo in DEMOS.items():
        column = cards.container()
        column.markdown(f"**{demo.title}**")
        column.caption(f"{demo.description} {demo.credit}")
        label = f"{'Train on' if train else 'Use'} the {name} demo"
        column.button(label, on_click=guarded(open_demo, workspace, name, train))


def cohort(workspace: Workspace, train: bool = False) -> Cohort:
    if workspace.cohort is None:
        if workspace.document.file:
            st.warning("Your file needs an answer before it can be analysed.", icon=":material/help:")
            SCREENS["cohort"].link("Answer it on the Cohort screen")
        else:
            st.write("This screen needs a cohort. Start with a demo, or bring your own file.")
            offer_demos(workspace, train)
            SCREENS["cohort"].link("Upload a cohort")
        st.stop()
    warm_up(workspace)
    return workspace.cohort


def warm_up(workspace: Workspace) -> None:
    """Loads the libraries that the coming screens need. Bedside screens never call this."""
    ahead.load("lifelines")
    if workspace.job is None and workspace.study and not workspace.out_of_date:
        return  # a reopened study needs no training, and its screens would have to wait for these
    RUNNER.warm_up()
    ahead.load("sklearn.cluster")
    ahead.load("shap")


def study(workspace: Workspace) -> "Study":
    if (trained := workspace.study) is None:
        cohort(workspace, train=True)
        if workspace.busy:
            st.write("The model is being trained. This screen will fill in when it is ready.")
        else:
            st.write("This screen needs a trained model.")
            job_outcome(workspace)
            st.button("Train now", type="primary", on_click=guarded(workspace.train))
        st.stop()
    warn_if_out_of_date(workspace)
    return trained


def warn_if_out_of_date(workspace: Workspace) -> None:
    with st.container():
        if workspace.study and workspace.out_of_date:
            name = plain(workspace.study.cohort.name)
            message = f"Out of date: the cohort or settings have changed since this model was trained on {name}."
            st.warning(f"{message} Train again to bring it up to date.", icon=":material/history:")


def job_outcome(workspace: Workspace, with_progress: bool = False) -> None:
    with st.container():
        job = workspace.job
        if job and job.active and with_progress:
            job_progress(job)
        elif job and job.state == "failed":
            st.error(plain(f"{job.title} failed. {job.message}"), icon=":material/error:")
        elif job and job.state == "cancelled":
            st.info(f"{job.title} was cancelled. Nothing else has changed.", icon=":material/info:")


def section(workspace: Workspace, settings: Hashable, make: Callable[[], list[Block]]) -> list[Block]:
    """Remembered under the study and these `settings`. An analysis that the data cannot support says why."""
    try:
        return workspace.memory.remember((workspace.document.key, settings), make)
    except InputError as refusal:
        return [Text(refusal.message, "warning")]


def on_request(
    workspace: Workspace, title: str, label: str, inputs: Hashable, function: Callable[..., Any], *arguments: Any
) -> Any:
    """What a job makes from `inputs`; until then, a button that starts it."""
    made = workspace.made.get((title, inputs))
    with st.container():
        if made is None:
            start = guarded(workspace.make, title, inputs, function, *arguments)
            st.button(label, type="primary", icon=":material/play_arrow:", disabled=workspace.busy, on_click=start)
            if workspace.job and workspace.job.title == title:
                job_outcome(workspace, with_progress=True)
    return made
