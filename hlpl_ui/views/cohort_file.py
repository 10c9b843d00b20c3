"""Opening a file, and saying how its rows and outcome are to be read."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from hlpl_core.clinical.units import MONTHS_PER
from hlpl_core.cohort.cells import answers_to, level_key
from hlpl_core.cohort.files.opening import Upload, read_table
from hlpl_core.cohort.outcomes.clues import RELAPSES, unit_in_name
from hlpl_core.cohort.outcomes.death import built_endpoints
from hlpl_core.cohort.outcomes.endpoints import complete_endpoint, find_endpoints
from hlpl_core.cohort.outcomes.names import endpoint_topic
from hlpl_core.cohort.outcomes.status import status_levels
from hlpl_core.cohort.patients.visit_times import holds_dates
from hlpl_core.cohort.settings import OUTCOME_SETTINGS, CohortSettings
from hlpl_core.cohort.settings_file import parse_settings
from hlpl_core.cohort.table import Table
from hlpl_core.document.document import Document
from hlpl_core.document.open_file import OpenFile
from hlpl_core.errors import InputError
from hlpl_ui.controls import bound, guarded, named, uploader
from hlpl_ui.file_editor import FileEditor
from hlpl_ui.keeping import SUFFIX
from hlpl_ui.text import plain
from hlpl_ui.views import cohort_rows, saving
from hlpl_ui.views.cohort_question import cells
from hlpl_ui.workspace import Workspace

_ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "cp1252": "Western (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "gb18030": "Simplified Chinese (GB18030)",
    "big5": "Traditional Chinese (Big5)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows-949)",
}
FILE_KINDS = "CSV, Excel, ODS, SPSS, Stata, SAS or Parquet"
# What was said of one time column must not be applied to the next.
_ABOUT_THE_TIME = {
    name: OUTCOME_SETTINGS[name] for name in ("time_unit", "unit_column", "whole_years", "plus_censored")
}
_DEATH_ROLES = {"": "Is not read", "competes": "Competes with it", "counts": "Counts as an event"}
_FORMS = {"time": "A time", "dates": "Start and end dates", "none": "No time"}


def cohort_uploader(workspace: Workspace) -> None:
    def take(upload: Upload) -> None:
        if upload.name.casefold().endswith(SUFFIX):
            saving.open_upload(workspace, upload)
        else:
            workspace.revise(lambda _: Document(OpenFile.read(upload, CohortSettings())))

    uploader(f"Cohort file: one row for each patient or visit, as {FILE_KINDS}", take)


def _proposed(table: Table, file: OpenFile) -> CohortSettings:
    if file.cohort:
        return file.cohort.settings
    with suppress(InputError):
        return complete_endpoint(table, file.settings)
    return file.settings


def outcome_form(editor: FileEditor, file: OpenFile) -> None:
    table = file.whole
    shown = _proposed(table, file)
    columns = list(table.frame)

    def change(**changes: Any) -> None:
        """Proposals become choices once the user edits one of them, so that the others stay put."""
        editor.change(**{name: getattr(shown, name) for name in OUTCOME_SETTINGS} | changes)

    def assign(role: str, name: str | None) -> None:
        editor.change(**{role: name or ""})

    def column(label: str, name: str, save: Callable[[Any], object] | None = None, **options: Any) -> None:
        save = save or (lambda new: change(**{name: new}))
        bound(st.selectbox, label, table.find(getattr(shown, name) or ""), save, options=columns, index=None, **options)

    top = st.container(horizontal=True, gap="large")
    with top:
        form = "none" if not shown.timed else "dates" if shown.start is not None or shown.end else "time"
        clean = _ABOUT_THE_TIME | dict.fromkeys(("time", "start", "end", "last_contact", "closed_on"))
        bound(
            st.segmented_control,
            "Follow-up is recorded as",
            form,
            lambda new: change(
                **clean
                | {"timed": new != "none", "start": "" if new == "dates" else None}
                | ({"time": ""} if new == "time" else {})
            ),
            **named(_FORMS),
            required=True,
        )
        _endpoints(editor, table, shown)

    with st.grid(4, min_column_width=190):
        if form == "time":
            column("Time column", "time", lambda new: change(**_ABOUT_THE_TIME, time=new))
            bound(
                st.selectbox,
                "Time unit",
                shown.time_unit,
                lambda new: change(time_unit=new, unit_column=None, whole_years=None),
                options=list(MONTHS_PER),
                index=None,
            )
        elif form == "dates":
            column("Start date", "start", lambda new: change(start=new or "", day_first=None))
            column("Date of the event, or end", "end", lambda new: change(end=new, day_first=None))
        column(
            "Status column",
            "event",
            lambda new: change(event=new, event_value=(), competing_value=(), censored_value=()),
        )
        values: list[str] = []
        with suppress(InputError):
            values = status_levels(table, shown.event).labels if shown.event and shown.event in columns else []

        def status(label: str, name: str, **options: Any) -> None:
            chosen = [value for value in values if answers_to(level_key(value), getattr(shown, name))]
            bound(
                st.multiselect,
                label,
                chosen,
                lambda new: change(**{name: new, "censored_value": ()}),
                options=values,
                **options,
            )

        status("Values that mean the event", "event_value")
        if len(values) > 2:
            status(
                "Values that compete with it",
                "competing_value",
                placeholder="None",
                help="A status after which the event can no longer happen, such as a transplant.",
            )
        if form != "none" and (shown.death or endpoint_topic(shown) in RELAPSES):
            _death(table, shown, change)
        for label, role in (
            ("Patient ID", "id"),
            ("Treatment", "treatment"),
            ("Centre", "centre"),
            ("Date of entry", "date"),
        ):
            column(label, role, partial(assign, role), placeholder="None")
        patient = shown.id or file.id
        if shown.visit or (
            form != "none" and editor.memory.remember(("repeats", table, patient), lambda: _repeats(table, patient))
        ):
            column(
                "Time or date of each visit",
                "visit",
                lambda new: editor.change(visit=new, visit_unit=None),
                placeholder="None",
            )
        if (visit := table.find(shown.visit or "")) and not holds_dates(table, visit):
            bound(
                st.selectbox,
                "Unit of the visits",
                shown.visit_unit or unit_in_name(visit),
                lambda new: editor.change(visit_unit=new),
                options=list(MONTHS_PER),
                index=None,
                placeholder="The follow-up's",
            )
        if form != "none" and (shown.last_contact or not file.cohort or file.cohort.dropped or form == "dates"):
            column("Where blank, use last contact", "last_contact", placeholder="None")
        if form == "dates" and (shown.closed_on or not (file.cohort or shown.last_contact)):
            save = lambda new: change(closed_on=new.strip() or None)  # noqa: E731
            bound(
                st.text_input, "Or the day that follow-up closed", shown.closed_on or "", save, placeholder="2020-12-31"
            )


def _repeats(table: Table, id_column: str | None) -> bool:
    """Whether a patient has several rows."""
    name = table.find(id_column or "")
    return name is not None and not table.frame[name].is_unique


def _endpoints(editor: FileEditor, table: Table, shown: CohortSettings) -> None:
    """Those that the file plainly has, and those that can be built from two of them."""
    found, built = editor.memory.remember(("endpoints", table), lambda: (find_endpoints(table), built_endpoints(table)))
    changes = {endpoint.label: endpoint.change for endpoint in found} | {fix.label: fix.change for fix in built}
    if len(changes) < 2:
        return
    current = (shown.event, shown.time or shown.end, shown.death)
    matching = (
        label
        for label, change in changes.items()
        if (change["event"], change["time"] or change["end"], change["death"]) == current
    )
    bound(
        st.selectbox,
        "Endpoint",
        next(matching, None),
        lambda new: editor.change(**changes.get(new, {})),
        options=list(changes),
        index=None,
    )


def _death(table: Table, shown: CohortSettings, change: Callable[..., None]) -> None:
    """For a recurrence: what a death before it means, and where that is recorded."""
    death = shown.death_outcome
    bound(
        st.selectbox,
        "A death before it",
        shown.death or "",
        lambda new: change(death=new or None),
        **named(_DEATH_ROLES),
        help="Death is read from columns of its own. Counting it as an event gives recurrence-free survival.",
    )
    if not shown.death:
        return
    named_now = {"time": death.time or death.end, "event": death.event}

    def save(role: str, name: str | None) -> None:
        change(death_outcome=named_now | {role: name})

    for role, label in (("time", "Time or date of death"), ("event", "Status for death")):
        name = table.find(named_now[role] or "")
        bound(st.selectbox, label, name, partial(save, role), options=list(table.frame), index=None)


def file_form(editor: FileEditor, file: OpenFile) -> None:
    table = file.whole
    settings = file.settings
    with st.grid(3, min_column_width=220):
        if len(table.sheets) > 1:
            # Another sheet has other columns, so the choices start afresh.
            save = lambda new: editor.open(file.with_settings(CohortSettings(sheet=new)))  # noqa: E731
            bound(st.selectbox, "Sheet", table.sheet, save, options=table.sheets)
        bound(
            st.number_input,
            "Row with the column names",
            settings.header_row,
            lambda new: editor.open(
                file.with_settings(CohortSettings(sheet=settings.sheet, encoding=settings.encoding, header_row=new))
            ),
            min_value=0,
            max_value=100,
            placeholder="Found automatically",
            help="0 if the file has none.",
        )
        if table.encoding:
            names = {name: name for name in (table.encoding, settings.encoding) if name} | _ENCODINGS
            # The headers change with the encoding, so the choices start afresh.
            bound(
                st.selectbox,
                "Text encoding",
                settings.encoding or table.encoding,
                lambda new: editor.open(file.with_settings(CohortSettings(encoding=new))),
                **named(names),
            )
    cohort_rows.filters(editor, file)

    def join(second: Upload | None) -> None:
        if second:
            read_table(second)  # an unreadable file changes nothing
        visit = file.table.find(settings.visit or "") if file.second else settings.visit  # it may go with the file
        editor.open(
            replace(file, second=second).with_settings(settings.changed(join=second and second.name, visit=visit))
        )

    def apply(upload: Upload) -> None:
        saved = parse_settings(upload.content)
        if editor.place is None:
            editor.workspace.revise(Document.with_settings, saved)
        else:  # only how to read a file is of use to an outside cohort
            position = [outside.place for outside in editor.workspace.document.outside].index(editor.place)
            own = saved.outside[min(position, len(saved.outside) - 1)].cohort
            editor.open(file.with_settings(saved.cohort if own == CohortSettings() else own))

    left, right = st.columns(2)
    with left:
        if file.second:
            st.button(f"Remove the joined file {plain(file.second.name)}", on_click=guarded(join, None))
        else:
            uploader("Join a second file on the patient ID", join)
    with right:
        uploader("Apply saved settings", apply, type="toml")
    cells(table, list(table.frame)[:100], [])
