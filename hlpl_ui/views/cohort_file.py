"""Opening a file, and saying how its rows and outcome are to be read."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from hlpl_core.clinical.units import MONTHS_PER
from hlpl_core.cohort.cells import answers_to, level_key, read_levels
from hlpl_core.cohort.endpoints import complete_endpoint, find_endpoints
from hlpl_core.cohort.files import Upload, read_table
from hlpl_core.cohort.rows import joined
from hlpl_core.cohort.settings import OUTCOME_SETTINGS, CohortSettings
from hlpl_core.cohort.settings_file import parse_settings
from hlpl_core.cohort.status import status_levels
from hlpl_core.cohort.table import Table
from hlpl_core.errors import InputError, Mend, Question
from hlpl_core.protocols import get_protocol
from hlpl_ui.controls import bound, guarded, named, uploader
from hlpl_ui.desk import Desk, OpenFile
from hlpl_ui.text import plain
from hlpl_ui.workspace import Workspace

_FORMS = {"time": "A time", "dates": "Start and end dates", "none": "No time"}


def cohort_uploader(desk: Desk, settings: CohortSettings | None = None) -> None:
    uploader(
        "Cohort file: one row for each patient, as CSV, Excel, ODS, SPSS, Stata, SAS or Parquet",
        lambda upload: desk.open(OpenFile.read(upload, settings or CohortSettings())),
    )


def mend_buttons(desk: Desk, mends: tuple[Mend, ...], key: str) -> None:
    with st.container(horizontal=True, width="content"):
        for place, mend in enumerate(mends):
            st.button(plain(mend.label), key=f"mend:{key}:{place}", on_click=guarded(desk.change, **mend.change))


def problem(desk: Desk, error: InputError) -> None:
    if isinstance(error, Question):
        st.warning(plain(error.message), icon=":material/help:")
        mend_buttons(desk, error.answers, "question")
    else:
        st.error(plain(error.message), icon=":material/error:")


def _whole_table(desk: Desk, file: OpenFile) -> Table:
    """With the columns of any joined file."""
    if second := file.second:
        with suppress(InputError):
            key = ("joined", file.table, id(second), file.settings.model_dump_json())
            settings = file.cohort.settings if file.cohort else file.settings
            return desk.memory.remember(key, lambda: joined(file.table, read_table(second), settings))
    return file.table


def _proposed(table: Table, file: OpenFile) -> CohortSettings:
    if file.cohort:
        return file.cohort.settings
    with suppress(InputError):
        return complete_endpoint(table, file.settings)
    return file.settings


def outcome_form(desk: Desk, file: OpenFile) -> None:
    table = _whole_table(desk, file)
    shown, columns = _proposed(table, file), list(table.frame)

    def change(**changes: Any) -> None:
        """Proposals become choices once the user edits one of them, so that the others stay put."""
        desk.change(**{name: getattr(shown, name) for name in OUTCOME_SETTINGS} | changes)

    def assign(role: str, name: str | None) -> None:
        desk.change(**{role: name or ""})

    def column(label: str, name: str, save: Callable[[Any], object] | None = None, **options: Any) -> None:
        save = save or (lambda new: change(**{name: new}))
        bound(st.selectbox, label, table.find(getattr(shown, name) or ""), save, options=columns, index=None, **options)

    top = st.container(horizontal=True, gap="large")
    with top:
        form = "none" if not shown.timed else "dates" if shown.start is not None or shown.end else "time"
        clean = {"time": None, "time_unit": None, "start": None, "end": None, "last_contact": None}
        bound(
            st.segmented_control,
            "Follow-up is recorded as",
            form,
            lambda new: change(**clean | {"timed": new != "none", "start": "" if new == "dates" else None}),
            **named(_FORMS),
            required=True,
        )
        endpoints = {e.label: e for e in desk.memory.remember(("endpoints", table), lambda: find_endpoints(table))}
        if len(endpoints) > 1:
            now = next(
                (label for label, e in endpoints.items() if (e.event, e.time) == (shown.event, shown.time)), None
            )
            bound(
                st.selectbox,
                "Endpoint",
                now,
                lambda new: change(**endpoints[new].change if new else {}),
                options=list(endpoints),
                index=None,
            )

    with st.grid(4, min_column_width=190):
        if form == "time":
            column("Time column", "time", lambda new: change(time=new, time_unit=None))
            bound(
                st.selectbox,
                "Time unit",
                shown.time_unit,
                lambda new: change(time_unit=new),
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
        for label, role in (
            ("Patient ID", "id"),
            ("Treatment", "treatment"),
            ("Centre", "centre"),
            ("Date of entry", "date"),
        ):
            column(label, role, partial(assign, role), placeholder="None")
        if len(values) > 2:
            status("Values that mean a competing event", "competing_value", placeholder="None")
        if form != "none" and (shown.last_contact or not file.cohort or file.cohort.dropped or form == "dates"):
            column("Where blank, use last contact", "last_contact", placeholder="None")


def file_form(desk: Desk, file: OpenFile, workspace: Workspace | None = None) -> None:
    """Saved settings set the protocol too, if `workspace` is given."""
    table, settings = _whole_table(desk, file), file.settings
    with st.grid(3, min_column_width=220):
        if len(table.sheets) > 1:
            # Another sheet has other columns, so the choices start afresh.
            save = lambda new: desk.open(file.with_settings(CohortSettings(sheet=new)))  # noqa: E731
            bound(st.selectbox, "Sheet", table.sheet, save, options=table.sheets)
        bound(
            st.number_input,
            "Row with the column names",
            settings.header_row,
            lambda new: desk.open(file.with_settings(CohortSettings(sheet=settings.sheet, header_row=new))),
            min_value=0,
            max_value=100,
            placeholder="Found automatically",
            help="0 if the file has none.",
        )
        filtered = st.multiselect(
            "Filter rows by",
            list(table.frame),
            [name for name in settings.where if name in table.frame],
            placeholder="No filter",
        )
        if set(settings.where) - set(filtered):
            desk.change(where={name: values for name, values in settings.where.items() if name in filtered})
            st.rerun()
        for name in filtered:
            levels = read_levels(table.frame[name]).labels[:200]

            def keep(values: list[str], name: str = name) -> None:
                desk.change(where={key: kept for key, kept in (settings.where | {name: values}).items() if kept})

            chosen = [level for level in levels if level in settings.where.get(name, ())]
            bound(
                st.multiselect,
                f"Keep rows where {plain(name)} is",
                chosen,
                keep,
                options=levels,
                placeholder="Anything",
            )

    def join(second: Upload | None) -> None:
        if second:
            read_table(second)  # an unreadable file changes nothing
        desk.open(replace(file, second=second).with_settings(settings.changed(join=second and second.name)))

    def apply(upload: Upload) -> None:
        saved = parse_settings(upload.content)
        protocol, opened = get_protocol(saved.protocol), file.with_settings(saved.cohort)
        desk.open(opened)
        if workspace:
            workspace.protocol, workspace.seed, workspace.card = protocol, saved.seed, saved.card
            workspace.applied = saved

    left, right = st.columns(2)
    with left:
        if file.second:
            st.button(f"Remove the joined file {plain(file.second.name)}", on_click=guarded(join, None))
        else:
            uploader("Join a second file on the patient ID", join)
    with right:
        uploader("Apply saved settings", apply, type="toml")
    st.dataframe(table.frame.iloc[:5, :100].astype(str).replace("nan", ""), alt="The first rows of the file")
