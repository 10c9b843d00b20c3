"""Opening expression files, and saying how they are to be read."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from hlpl_core.cohort.cells import read_levels
from hlpl_core.errors import InputError, Question
from hlpl_core.genes import Expression
from hlpl_core.genes.geo import read_platform
from hlpl_core.genes.groups import ROLES
from hlpl_core.genes.scale import SCALES
from hlpl_core.report.browser import find_browser
from hlpl_core.report.document import Document
from hlpl_core.report.export import render
from hlpl_core.report.sections.genes_apply import reading
from hlpl_ui import display
from hlpl_ui.controls import bound, guarded, named
from hlpl_ui.text import plain
from hlpl_ui.views.cohort_file import uploader
from hlpl_ui.views.genes_bench import Bench

_MOST_VALUES = 60
_REPORTS = {
    ".html": ("Report (web page)", "text/html"),
    ".pdf": ("Report (PDF)", "application/pdf"),
    ".xlsx": ("Tables (Excel)", "application/vnd.ms-excel"),
}


def require_files(bench: Bench, purpose: str) -> None:
    """With nothing open, offers the demo and ends the page."""
    if bench.cohorts:
        return
    display.finding(purpose)
    own, demo = st.columns([3, 2], border=True)
    with own:
        st.markdown("**Your own data**")
        uploader(
            "Expression matrix: genes by samples or the reverse, a GEO series matrix or a cBioPortal file", bench.add
        )
        st.caption("The sample sheet, and a platform file if the rows are probes, come next.")
    with demo:
        st.markdown("**Simulated expression demo**")
        st.caption(
            "Invented patients with paired tumour and non-tumour samples, cirrhosis, stages, survival and a treatment "
            "response. Ten planted genes borrow the published signature's names; they say nothing about the real genes."
        )
        st.button("Use the simulated demo", on_click=guarded(bench.add_demo))
    st.stop()


def ask(error: InputError, answer: Callable[..., object], key: str) -> None:
    if not isinstance(error, Question):
        st.error(plain(error.message), icon=":material/error:")
        return
    st.warning(plain(error.message), icon=":material/help:")
    with st.container(horizontal=True):
        for place, mend in enumerate(error.answers):
            st.button(plain(mend.label), key=f"answer:{key}:{place}", on_click=guarded(answer, **mend.change))
    if not error.answers:
        st.caption("Answer under “Files and settings”.")


def answerer(bench: Bench, data: Expression, endpoint: str) -> Callable[..., None]:
    """Each endpoint has its own answers, since one column's coding says nothing of another's."""
    return partial(bench.answer, data.endpoints[endpoint].event or "") if endpoint in data.endpoints else bench.change


def pick_cohort(bench: Bench) -> None:
    if len(bench.cohorts) > 1:
        names = {place: own.matrix.name for place, own in enumerate(bench.cohorts)}
        bound(st.selectbox, "Cohort", bench.place, partial(setattr, bench, "place"), **named(names), width=320)


def open_question(bench: Bench) -> InputError | None:
    """What stands between the files and a cohort with confirmed groups."""
    if (data := bench.current.data) is None:
        return bench.current.problem
    try:
        data.endpoints, data.patients  # noqa: B018 (each refuses a column that cannot be used)
        return None if data.proposal.confirmed else data.proposal.question
    except InputError as error:
        return error


def lacks_sheet(bench: Bench) -> bool:
    data = bench.current.data
    return bench.current.sheet is None and data is not None and data.sheet.table.frame.shape[1] == 1


def files_and_settings(bench: Bench, expanded: bool, more: Callable[[], None]) -> None:
    """`more` draws the screen's own settings."""
    current, data = bench.current, bench.current.data
    title = f"Files and settings · {current.matrix.name}" + (f": {data.summary}" if data else "")
    with st.expander(plain(title), expanded=expanded):
        _side_files(bench)
        if data:
            display.blocks([b for b in reading(data) if getattr(b, "role", "") != "warning"], data.simulated)
        with st.grid(4, min_column_width=190):
            if data and data.sheet.table.frame.shape[1] > 1:
                _sheet_form(bench, data)
            _matrix_form(bench)
        more()
        uploader("Open another expression matrix", bench.add)
        with st.container(horizontal=True):
            st.button("Add a simulated cohort", on_click=guarded(bench.add_demo), icon=":material/add:")
            st.button("Close this cohort", on_click=bench.close, icon=":material/close:")


def _side_files(bench: Bench) -> None:
    current = bench.current
    left, right = st.columns(2)
    with left:
        if current.sheet:
            st.button(f"Remove the sample sheet {plain(current.sheet.name)}", on_click=guarded(bench.use_sheet, None))
        else:
            uploader("Sample sheet: a row for each sample, with its group", bench.use_sheet)
    with right:
        if current.platform:
            label = f"Remove the platform file {plain(current.platform.name)}"
            st.button(label, on_click=guarded(bench.swap, platform=None))
        else:
            uploader("Platform file, if the rows are probes", lambda file: bench.swap(platform=read_platform(file)))


def _setting(bench: Bench, widget: Callable[..., Any], label: str, name: str, **options: Any) -> None:
    bound(widget, label, getattr(bench.current.settings, name), lambda new: bench.change(**{name: new}), **options)


def _matrix_form(bench: Bench) -> None:
    found = {"index": None, "placeholder": "Found automatically"}
    _setting(bench, st.selectbox, "Genes are in", "genes_in", options=["rows", "columns"], **found)
    _setting(bench, st.selectbox, "The values are", "scale", **named(SCALES), **found)
    _setting(bench, st.selectbox, "Quantile normalisation", "quantile", **named({False: "No", True: "Yes"}))


def _sheet_form(bench: Bench, data: Expression) -> None:
    frame, settings = data.sheet.table.frame, data.settings

    def column(label: str, now: str | None, save: Callable[[str], object], placeholder: str = "None") -> None:
        options = {"options": list(frame.columns[1:]), "index": None, "placeholder": placeholder}
        bound(st.selectbox, label, now or None, lambda new: save(new or ""), f"genes:{label}", **options)

    def values(label: str, name: str, now: Any, save: Callable[[list[str]], object]) -> None:
        levels = read_levels(frame[name]).labels[:_MOST_VALUES]
        chosen = [level for level in levels if level in (now or ())]
        bound(st.multiselect, label, chosen, save, f"genes:{label}", options=levels, placeholder="None")

    groups = data.proposal
    unset = dict.fromkeys(ROLES) | {"accept_groups": False}
    column("Group column", groups.column, lambda new: bench.change(group=new, **unset), "All are tumours")

    def assign(role: str, chosen: list[str]) -> None:
        """A value moves here from any other group."""
        others = {name: [value for value in own if value not in chosen] for name, own in groups.values.items()}
        bench.change(group=groups.column, **others | {role: chosen})

    for role, own in groups.values.items():
        values(f"{ROLES[role]} samples", groups.column, own, partial(assign, role))
    column("Patient column", data.patient_column, lambda new: bench.change(patient=new))
    found = ", ".join(staging.label for staging in data.stagings)
    column("Stage column", settings.stage, lambda new: bench.change(stage=new or None, early=None), found or "None")
    if settings.stage and data.stagings:
        staging = data.stagings[0]
        bound(
            st.multiselect,
            "Early stages",
            staging.early_names,
            lambda new: bench.change(early=new),
            options=staging.names,
        )

    first = None
    with suppress(InputError):
        first = next(iter(data.endpoints.values()), None)
    named_now = {role: getattr(first or settings, role) for role in ("time", "event")}
    for label, role in (("Follow-up time", "time"), ("Status", "event")):
        column(label, named_now[role], partial(_endpoint, bench, named_now, role))
    if first and first.event and len(read_levels(frame[first.event]).keys) > 2:
        status = first.event
        values(
            "Values that mean the event", status, first.event_value, lambda new: bench.answer(status, event_value=new)
        )
    column("Response column", data.response_column, lambda new: bench.change(response=new, responder=None))
    if data.response_column:
        values("Responders", data.response_column, settings.responder, lambda new: bench.change(responder=new))
        _setting(
            bench, st.selectbox, "Responders should score", "responders_score", options=["higher", "lower"], index=None
        )


def _endpoint(bench: Bench, now: dict[str, str | None], role: str, name: str) -> None:
    bench.change(**now | {role: name} if name else dict.fromkeys(now))


def report_downloads(document: Callable[[], Document], name: str) -> None:
    """Each is built only when it is asked for."""
    for suffix, (label, mime) in _REPORTS.items():
        if suffix != ".pdf" or find_browser():
            display.download(label, lambda suffix=suffix: render(document(), [suffix])[suffix], f"{name}{suffix}", mime)
