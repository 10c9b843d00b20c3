"""The frame that every page draws: sidebar, title, errors and the way on.

Pages use Streamlit's plain multipage mode, since with st.navigation a first visit to a page's own URL fails.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import streamlit as st

from hlpl_core.locations import site_folder
from hlpl_ui import access
from hlpl_ui.bedside import keep_mark
from hlpl_ui.controls import explain_error
from hlpl_ui.jobs import Job
from hlpl_ui.text import plain
from hlpl_ui.views import saving
from hlpl_ui.visits import VISITS, current_token
from hlpl_ui.workspace import Workspace

ASSETS = site_folder() / "assets"
_OPENED = "opened"  # when this tab was, in session state


@dataclass(frozen=True)
class Screen:
    title: str
    group: str
    icon: str
    path: str

    def link(self, label: str | None = None) -> None:
        st.page_link(self.path, label=label or self.title, icon=f":material/{self.icon}:")


SCREENS = {
    name: Screen(title, group, icon, "home.py" if name == "home" else f"pages/{name}.py")
    for name, title, group, icon in (
        ("home", "Home", "", "home"),
        ("patient", "Patient", "Bedside", "person"),
        ("scores", "Scores", "Bedside", "calculate"),
        ("cohort", "Cohort", "Research", "table"),
        ("prepare", "Prepare", "Research", "tune"),
        ("risk_factors", "Risk factors", "Research", "align_horizontal_center"),
        ("subgroups", "Subgroups", "Research", "workspaces"),
        ("train", "Train", "Research", "model_training"),
        ("validate", "Validate", "Research", "fact_check"),
        ("explain", "Explain", "Research", "waterfall_chart"),
        ("report", "Report", "Research", "description"),
        ("hospitals", "Other hospitals", "Research", "local_hospital"),
        ("genes_apply", "Apply a signature", "Genes", "genetics"),
        ("genes_discover", "Discover one", "Genes", "manage_search"),
        ("learn", "Lessons", "Learn", "school"),
    )
}


def current_workspace() -> Workspace:
    account = access.account()
    if account is None:
        access.ask_to_sign_in()
    workspace = VISITS.workspace(current_token(), account, st.session_state.setdefault(_OPENED, time.monotonic()))
    if workspace is None:
        st.title("Signed out", anchor=False)
        st.write("You signed out in another tab. Reload this page to sign in again.")
        st.stop()
    return workspace


@st.fragment(run_every=3)
def _leave_if_signed_out() -> None:
    """So that a tab left open does not go on showing patients."""
    if VISITS.signed_out(current_token(), st.session_state[_OPENED]):
        st.rerun()


@contextmanager
def screen(name: str, then: str | None = None, title: str | None = None) -> Iterator[Workspace]:
    """Wraps a page. `then` names the screen that the Next link leads to."""
    page = SCREENS[name]
    st.set_page_config(f"{page.title} · HLPL", str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state=244)
    st.logo(ASSETS / "logo.svg", icon_image=ASSETS / "icon.svg", size="large")
    workspace = current_workspace()
    keep_mark(workspace)
    with st.sidebar:
        st.html(ASSETS / "style.css")
        _sidebar(workspace, show_job=name != "train")
    st.title(title or page.title, anchor=False)
    with st.container():  # always there, so that a message does not shift, and so reset, what follows
        if refusal := st.session_state.pop("refusal", None):
            st.error(plain(refusal), icon=":material/error:")
        if workspace.keeper.failure:
            st.error(plain(workspace.keeper.failure), icon=":material/error:")
    if not workspace.applies(name):
        st.write("This screen needs follow-up times, and your cohort has a yes-or-no outcome.")
        SCREENS["train"].link("Go on to Train")
        st.stop()
    try:
        yield workspace
    except Exception as error:
        st.error(plain(explain_error(error)), icon=":material/error:")
        return
    if then:
        with st.container(key="next", horizontal=True, horizontal_alignment="right"):
            following = SCREENS[then if workspace.applies(then) else "train"]
            st.page_link(
                following.path, label=f"Next: {following.title}", icon=":material/arrow_forward:", icon_position="right"
            )


def _sidebar(workspace: Workspace, show_job: bool) -> None:
    with st.container(key="menu", gap="xxsmall"):
        group = ""
        for page in (page for name, page in SCREENS.items() if workspace.applies(name)):
            if page.group != group:
                st.caption(group := page.group)
            page.link()
    with st.container():
        if workspace.job and workspace.busy and show_job:
            job_progress(workspace.job, "sidebar")
    if workspace.document.file:
        more = len(workspace.document.pooled)
        _status(workspace, workspace.document.file.upload.name + (f" and {more} more" if more else ""))
    with st.popover("Clear my work", type="tertiary", icon=":material/delete:"):
        st.write("This forgets your files, settings, results and any patient entered. What you have saved stays.")
        st.button("Clear everything", on_click=_clear)
    if access.SIGN_IN:
        st.button("Clear my work and sign out", on_click=_sign_out, type="tertiary", icon=":material/logout:")
        _leave_if_signed_out()


def _status(workspace: Workspace, name: str) -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{plain(name)}**")
        st.caption(
            plain(workspace.cohort.summary if workspace.cohort else "Waiting for an answer on the Cohort screen")
        )
        if workspace.out_of_date:
            st.badge("Model out of date", icon=":material/history:", color="orange")
        elif workspace.study:
            st.badge("Model trained", icon=":material/check:", color="green")
        with st.popover("Save the study", type="tertiary", icon=":material/save:"):
            saving.save(workspace, "sidebar")
        st.button(
            "Undo", on_click=workspace.undo, disabled=not workspace.earlier, type="tertiary", icon=":material/undo:"
        )


def _clear() -> None:
    opened = st.session_state[_OPENED]
    if not VISITS.signed_out(current_token(), opened):  # else the work there now is someone else's
        VISITS.clear(current_token())
    st.session_state.clear()
    st.session_state[_OPENED] = opened


def _sign_out() -> None:
    if not VISITS.signed_out(current_token(), st.session_state[_OPENED]):
        VISITS.sign_out(current_token(), time.monotonic())
        st.logout()


@st.fragment(run_every=2 if access.SERVED else 0.4)  # a class watching its progress bars would starve the jobs
def job_progress(job: Job, place: str = "page") -> None:
    if not job.active:
        st.rerun()
    st.progress(min(job.share, 1.0), f"{job.title}: {job.message[0].lower()}{job.message[1:]}")
    st.button("Cancel", key=f"cancel:{place}", on_click=job.cancel, icon=":material/close:")
