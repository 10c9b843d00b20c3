"""Opening expression files, and saying how they are to be read."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from hlpl_core.cohort.cells import read_levels
from hlpl_core.errors import InputError, Question
from hlpl_core.genes import Expression
from hlpl_core.genes.groups import ROLES
from hlpl_core.genes.scale import SCALES
from hlpl_core.report.browser import find_browser
from hlpl_core.report.document import Document
from hlpl_core.report.export import render
from hlpl_core.report.sections.genes_apply import reading
from hlpl_ui import display
from hlpl_ui.controls import bound, guarded, named, uploader
from hlpl_ui.text import plain
from hlpl_ui.views.genes_cohort import GeneCohort
from hlpl_ui.views.genes_history import GeneHistory
from hlpl_ui.views.genes_study import GeneStudy

_MOST_VALUES = 60
_REPORTS = {
    ".html": ("Report (web page)", "text/html"),
    ".docx": ("Report (Word)", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    ".pdf": ("Report (PDF)", "application/pdf"),
    ".xlsx": ("Tables (Excel)", "application/vnd.ms-excel"),
}


def require_files(history: GeneHistory, purpose: str) -> GeneStudy:
    """The study for this run of the page to draw. With nothing open, offers the demo and ends the page."""
    study = history.study
    if not study.cohorts:
        _offer_files(history, purpose)
        st.stop()
    return study


def _offer_files(history: GeneHistory, purpose: str) -> None:
    display.finding(purpose)
    if history.can_undo:
        undo_button(history)
    own, demo = st.columns([3, 2], border=True)
    with own:
        st.markdown("**Your own data**")
        uploader(
            "Expression matrix: genes by samples or the reverse, a GEO series matrix or a cBioPortal file",
            partial(history.do, GeneStudy.open),
        )
        st.caption("The sample sheet, and a platform file if the rows are probes, come next.")
    with demo:
        st.markdown("**Simulated expression demo**")
        st.caption(
            "Invented patients with paired tumour and non-tumour samples, cirrhosis, stages, survival and a treatment "
            "response. Ten planted genes borrow the published signature's names; they say nothing about the real genes."
        )
        st.button("Use the simulated demo", on_click=guarded(history.do, GeneStudy.open_demo))


def undo_button(history: GeneHistory) -> None:
    """Takes back the last action on either Genes screen."""
    st.button("Undo", key="genes:undo", on_click=history.undo, disabled=not history.can_undo, icon=":material/undo:")


def ask(error: InputError, answer: Callable[..., object], key: str) -> None:
    if not isinstance(error, Question):
        st.error(plain(error.message), icon=":material/error:")
        return
    st.warning(plain(error.message), icon=":material/help:")
    with st.container(horizontal=True):
        for place, fix in enumerate(error.answers):
            st.button(plain(fix.label), key=f"answer:{key}:{place}", on_click=guarded(answer, **fix.change))
    if not error.answers:
        st.caption("Answer under “Files and settings”.")


def answerer(history: GeneHistory, cohort: GeneCohort, endpoint: str = "") -> Callable[..., None]:
    """Changes the cohort's settings. Each endpoint has its own, since one column's coding says nothing of another's."""
    if endpoint and cohort.data and endpoint in cohort.data.endpoints:
        status = cohort.data.endpoints[endpoint].event or ""
        return partial(history.edit, cohort.id, GeneCohort.with_answer, status)
    return partial(history.edit, cohort.id, GeneCohort.with_settings)


def pick_cohort(history: GeneHistory, study: GeneStudy) -> None:
    """Offers the open cohorts, if there are several."""
    if len(study.cohorts) > 1:
        names = {cohort.id: cohort.name for cohort in study.cohorts}
        bound(st.selectbox, "Cohort", study.shown.id, history.show, **named(names), width=360)


def open_question(cohort: GeneCohort) -> InputError | None:
    """What stands between the files and a cohort with confirmed groups."""
    if (data := cohort.data) is None:
        return cohort.problem
    try:
        data.endpoints, data.patients  # noqa: B018 (each refuses a column that cannot be used)
        return None if data.proposal.confirmed else data.proposal.question
    except InputError as error:
        return error


def lacks_sheet(cohort: GeneCohort) -> bool:
    """Whether nothing is known of the samples but their names."""
    return cohort.sheet is None and cohort.data is not None and cohort.data.sheet.table.frame.shape[1] == 1


def files_and_settings(history: GeneHistory, cohort: GeneCohort, expanded: bool, more: Callable[[], None]) -> None:
    """The cohort's files and the choices made for them. `more` draws the screen's own settings."""
    data = cohort.data
    title = f"Files and settings · {cohort.name}" + (f": {data.summary}" if data else "")
    # Folded after a cohort is closed, or the second half of a double click would land on the next one's button.
    expanded = expanded and not history.just_closed
    with st.expander(plain(title), expanded=expanded):
        _side_files(history, cohort)
        if data:
            display.blocks([b for b in reading(data) if getattr(b, "role", "") != "warning"], data.simulated)
        with st.grid(4, min_column_width=190):
            if data and data.sheet.table.frame.shape[1] > 1:
                _sheet_form(history, cohort, data)
            _matrix_form(history, cohort)
        more()
        uploader("Open another expression matrix", partial(history.do, GeneStudy.open))
        with st.container(horizontal=True):
            add_demo = guarded(history.do, GeneStudy.open_demo)
            st.button("Add a simulated cohort", on_click=add_demo, icon=":material/add:")
            close = guarded(history.do, GeneStudy.close, cohort.id)
            st.button("Close this cohort", key=f"close:{cohort.id}", on_click=close, icon=":material/close:")


def _side_files(history: GeneHistory, cohort: GeneCohort) -> None:
    use_sheet = partial(history.edit, cohort.id, GeneCohort.with_sheet)
    use_platform = partial(history.edit, cohort.id, GeneCohort.with_platform)
    left, right = st.columns(2)
    with left:
        if cohort.sheet:
            st.button(f"Remove the sample sheet {plain(cohort.sheet.name)}", on_click=guarded(use_sheet, None))
        else:
            uploader("Sample sheet: a row for each sample, with its group", use_sheet)
    with right:
        if cohort.platform:
            st.button(f"Remove the platform file {plain(cohort.platform.name)}", on_click=guarded(use_platform, None))
        else:
            uploader("Platform file, if the rows are probes", use_platform)


def _select(history: GeneHistory, cohort: GeneCohort, label: str, name: str, **options: Any) -> None:
    change = answerer(history, cohort)
    bound(st.selectbox, label, getattr(cohort.settings, name), lambda new: change(**{name: new}), **options)


def _matrix_form(history: GeneHistory, cohort: GeneCohort) -> None:
    found = {"index": None, "placeholder": "Found automatically"}
    _select(history, cohort, "Genes are in", "genes_in", options=["rows", "columns"], **found)
    _select(history, cohort, "The values are", "scale", **named(SCALES), **found)
    _select(history, cohort, "Quantile normalisation", "quantile", **named({False: "No", True: "Yes"}))


def _sheet_form(history: GeneHistory, cohort: GeneCohort, data: Expression) -> None:
    frame = data.sheet.table.frame
    settings = data.settings
    change = answerer(history, cohort)

    def column(label: str, now: str | None, save: Callable[[str], object], placeholder: str = "None") -> None:
        options = {"options": list(frame.columns[1:]), "index": None, "placeholder": placeholder}
        bound(st.selectbox, label, now or None, lambda new: save(new or ""), f"genes:{label}", **options)

    def values(label: str, name: str, now: Any, save: Callable[[list[str]], object]) -> None:
        levels = read_levels(frame[name]).labels[:_MOST_VALUES]
        chosen = [level for level in levels if level in (now or ())]
        bound(st.multiselect, label, chosen, save, f"genes:{label}", options=levels, placeholder="None")

    groups = data.proposal
    unset = dict.fromkeys(ROLES) | {"accept_groups": False}
    column("Group column", groups.column, lambda new: change(group=new, **unset), "All are tumours")

    def assign(role: str, chosen: list[str]) -> None:
        """A value moves here from any other group."""
        others = {name: [value for value in own if value not in chosen] for name, own in groups.values.items()}
        change(group=groups.column, **others | {role: chosen})

    for role, own in groups.values.items():
        values(f"{ROLES[role]} samples", groups.column, own, partial(assign, role))
    column("Patient column", data.patient_column, lambda new: change(patient=new))
    found = ", ".join(staging.label for staging in data.stagings)
    column("Stage column", settings.stage, lambda new: change(stage=new or None, early=None), found or "None")
    if settings.stage and data.stagings:
        staging = data.stagings[0]
        bound(
            st.multiselect,
            "Early stages",
            staging.early_names,
            lambda new: change(early=new),
            options=staging.names,
        )

    first = None
    with suppress(InputError):
        first = next(iter(data.endpoints.values()), None)
    named_now = {role: getattr(first or settings, role) for role in ("time", "event")}
    for label, role in (("Follow-up time", "time"), ("Status", "event")):
        column(label, named_now[role], partial(_endpoint, change, named_now, role))
    if first and first.event and len(read_levels(frame[first.event]).keys) > 2:
        answer = partial(history.edit, cohort.id, GeneCohort.with_answer, first.event)
        values("Values that mean the event", first.event, first.event_value, lambda new: answer(event_value=new))
    column("Response column", data.response_column, lambda new: change(response=new, responder=None))
    if data.response_column:
        values("Responders", data.response_column, settings.responder, lambda new: change(responder=new))
        _select(history, cohort, "Responders should score", "responders_score", options=["higher", "lower"], index=None)


def _endpoint(change: Callable[..., None], now: dict[str, str | None], role: str, name: str) -> None:
    change(**now | {role: name} if name else dict.fromkeys(now))


def report_downloads(document: Callable[[], Document], name: str) -> None:
    """Each is built only when it is asked for."""
    for suffix, (label, mime) in _REPORTS.items():
        if suffix != ".pdf" or find_browser():
            display.download(label, lambda suffix=suffix: render(document(), [suffix])[suffix], f"{name}{suffix}", mime)
