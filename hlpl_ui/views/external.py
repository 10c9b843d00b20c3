"""Validating the model on outside cohorts, which are read, checked and shaped as the main one is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from hlpl_core.cohort.cells import read_levels
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.variable import Variable
from hlpl_core.document.document import Document, Outside
from hlpl_core.document.open_file import OpenFile
from hlpl_core.errors import InputError
from hlpl_core.model.file import model_bytes
from hlpl_core.model.model import Model
from hlpl_core.report.sections.case_mix import case_mix
from hlpl_core.study.external.matching import propose_columns
from hlpl_core.study.external.results_file import results_bytes
from hlpl_core.study.external.validation import Validation
from hlpl_core.wording import count, listing
from hlpl_ui import display
from hlpl_ui.controls import bound, guarded, named, tabs, uploader
from hlpl_ui.file_editor import FileEditor
from hlpl_ui.text import plain
from hlpl_ui.views import cohort_file, cohort_question, cohort_review, cohort_shaping, performance
from hlpl_ui.workspace import Workspace

_CONSTANT = "\0constant"
_MOST_CODES = 8
_IN_VIEW = "outside cohort in view"


def show(workspace: Workspace, saved: Model | None = None) -> None:
    """Of a `saved` model, or else the trained one."""
    model = saved or (workspace.study and workspace.study.model)
    assert model
    if (outside := _pick(workspace)) is None:
        return
    file = outside.file
    editor = FileEditor(workspace, file, outside.place)
    found = workspace.validation(outside, saved)
    result = None if isinstance(found, InputError) else found
    with st.container():
        if isinstance(found, InputError):
            cohort_question.problem(editor, found)
        elif dropped := [f"{rows:,} for {reason}" for reason, rows in found.cohort.dropped.items()]:
            display.note(f"Tested on {count(len(found.cohort), 'patient')}. Left out: {listing(dropped, 8)}.")
    reading(editor, outside, _IN_VIEW)
    if file.cohort:
        # It stays open once it was needed: the first answer that gives a result may not be the last.
        needed = f"matching needed:{outside.place}"
        st.session_state[needed] = result is None or st.session_state.get(needed, False)
        with st.expander("Columns, units and case mix", expanded=st.session_state[needed]):
            _matching(workspace, outside, model, file.cohort)
            if result:
                display.blocks(case_mix(result), file.cohort.simulated)
    if result:
        performance.show(workspace, result, [])
        if saved:
            _sending_back(workspace, result, outside)
        _recalibration(workspace, result)


def _pick(workspace: Workspace) -> Outside | None:
    def add(upload: Upload) -> None:
        file = OpenFile.read(upload, workspace.document.awaited.external)
        workspace.revise(Document.with_outside_added, file)
        st.session_state[_IN_VIEW] = next(own.place for own in workspace.document.outside if own.file == file)

    label = f"Outside cohort: one row for each patient, as {cohort_file.FILE_KINDS}"
    if not workspace.document.outside:
        display.finding("Upload a cohort that the model has never seen, from another hospital or a later period.")
        uploader(label, add)
        return None
    return choose(workspace, workspace.document.outside, "Outside cohort", _IN_VIEW, partial(uploader, label, add))


def choose(
    workspace: Workspace, cohorts: Sequence[Outside], label: str, in_view: str, adding: Callable[[], None]
) -> Outside:
    """The one of the `cohorts` to show, whose place the session keeps under `in_view`. `adding` draws an uploader."""
    every = {own.place: own for own in cohorts}
    place = st.session_state[in_view] if st.session_state.get(in_view) in every else next(iter(every))
    titles = {key: _title(own) for key, own in every.items()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        save = partial(st.session_state.__setitem__, in_view)
        bound(st.selectbox, label, place, save, **named(titles), width=420)
        with st.popover("Add another", icon=":material/add:"):
            adding()
        # The key names the cohort, so that a second click cannot remove the next one.
        remove = guarded(workspace.revise, Document.with_outside_changed, place, None)
        st.button("Remove this cohort", key=f"remove:{place}", on_click=remove, icon=":material/close:")
    return every[place]


def _title(outside: Outside) -> str:
    """Sheets of one workbook share a file name, so each is called by its sheet too."""
    sheet = outside.file.settings.sheet
    return f"{outside.place}: {sheet}" if sheet and not outside.given_place else outside.place


def reading(editor: FileEditor, outside: Outside, in_view: str) -> None:
    """How the file is read, folded away unless a question is open."""
    file = outside.file
    asked = sum(notice.severity == "ask" for notice in file.cohort.notices) if file.cohort else 0
    title = f"{file.upload.name}: {file.cohort.summary}" if file.cohort else file.upload.name
    with st.expander(plain(title + (f"; {asked} to check" if asked else "")), file.cohort is None, key="outside file"):
        _reading(editor, outside, in_view)


def _rename(workspace: Workspace, outside: Outside, in_view: str, name: str) -> None:
    place = name.strip() or outside.file.upload.name
    workspace.revise(Document.with_outside_changed, outside.place, replace(outside, place=place))
    st.session_state[in_view] = place


def _reading(editor: FileEditor, outside: Outside, in_view: str) -> None:
    rename = partial(_rename, editor.workspace, outside, in_view)
    tab = tabs("Outcome and checks", "Columns", "Shape", "File and rows", key="outside")
    if tab == "File and rows":
        bound(st.text_input, "What the model's card calls it", outside.place, rename, width=320)
        cohort_file.file_form(editor, editor.file)
    elif tab == "Outcome and checks" or editor.cohort is None:
        cohort_file.outcome_form(editor, editor.file)
        if editor.cohort:
            cohort_review.checks(editor, editor.cohort)
    elif tab == "Columns":
        cohort_review.predictors(editor, editor.cohort)
    else:
        cohort_shaping.show(editor, editor.file, editor.cohort)


def _matching(workspace: Workspace, outside: Outside, model: Model, cohort: Cohort) -> None:
    proposed = propose_columns(model, cohort)
    options = {_CONSTANT: "(The same for every patient)"}
    options |= {name: name for name, column in cohort.columns.items() if column.variable}
    with st.grid(3, min_column_width=220):
        for variable in sorted((model.variables[p] for p in model.inputs), key=lambda v: v.name in proposed):
            with st.container():
                _match(workspace, outside, variable, proposed.get(variable.name), options)


def _match(
    workspace: Workspace, outside: Outside, variable: Variable, proposed: str | None, options: dict[str, str]
) -> None:
    name = variable.name

    def save(column: str | None = None, constant: str | None = None) -> None:
        def matched(document: Document) -> Document:
            now = next((own for own in document.outside if own.place == outside.place), outside)
            return document.with_outside_changed(now.place, now.matched(name, column, constant))

        workspace.revise(matched)

    def choose(option: str | None) -> None:
        save(constant="") if option == _CONSTANT else save(column=option)

    def declare(value: str | None) -> None:
        save(constant=(value or "").strip())

    column = outside.columns[name] if outside.columns.get(name) in options else proposed
    chosen = _CONSTANT if name in outside.constants else column
    choices = named(options) | {"index": None, "placeholder": "Not found"}
    bound(st.selectbox, plain(variable.title), chosen, choose, f"match:{name}", **choices)
    if chosen == _CONSTANT and variable.levels:
        value = outside.constants[name] if outside.constants[name] in variable.levels else None
        bound(st.selectbox, "Its value", value, declare, f"constant:{name}", options=variable.levels, index=None)
    elif chosen == _CONSTANT:
        bound(st.text_input, "Its value", outside.constants[name], declare, f"constant:{name}")
    elif chosen and variable.levels and not variable.cuts:
        _codes(FileEditor(workspace, outside.file, outside.place), variable, chosen)


def _codes(editor: FileEditor, variable: Variable, column: str) -> None:
    """Asks what each number means, where a column has codes for the model's levels."""
    frame = editor.file.whole.frame
    labels = editor.file.settings.column(column).labels
    codes = sorted(read_levels(frame[column]).labels) if column in frame else []
    if not codes or len(codes) > _MOST_CODES or not all(code.isdecimal() for code in codes):
        return
    reading = variable.read(pd.Series(codes), None)
    if not labels and not (reading.unreadable | reading.interpreted).any():
        return

    def label(code: str, level: str | None) -> None:
        others = {own: name for own, name in labels.items() if own != code}
        editor.change(columns={column: {"labels": others | ({code: level} if level else {})}})

    for code in codes:
        level = labels[code] if labels.get(code) in variable.levels else None
        question = plain(f"In {column}, {code} means")
        key = f"code:{variable.name}:{code}"
        bound(st.selectbox, question, level, partial(label, code), key, options=variable.levels, index=None)


def _sending_back(workspace: Workspace, result: Validation, outside: Outside) -> None:
    with st.container(border=True):
        st.write(
            "**Send the results back.** A small text file for the model's owner to add to its card. It holds the main "
            "figures, with no patient and no count under five."
        )
        try:
            content = workspace.memory.remember((result, "results"), lambda: results_bytes(result))
        except InputError as refusal:
            st.warning(plain(refusal.message), icon=":material/block:")
            return
        with st.container(horizontal=True, vertical_alignment="bottom"):
            rename = partial(_rename, workspace, outside, _IN_VIEW)
            bound(st.text_input, "Your hospital's name", outside.place, rename, width=320)
            name = f"{'simulated_' if result.cohort.simulated else ''}results.json"
            display.download("Save the results", lambda: content, name, "application/json")


def _recalibration(workspace: Workspace, result: Validation) -> None:
    with st.container(border=True):
        st.write(
            "**Recalibrate.** A new model that ranks patients the same way, with risks at this population's level. It "
            "keeps the card and its rules, and records its origin."
        )
        model = workspace.memory.remember((result, "recalibrated"), result.recalibrated)
        name = f"{'simulated_' * model.card.simulated}recalibrated_model.hlpl"
        display.download("Save the recalibrated model", lambda: model_bytes(model), name, "application/zip")
