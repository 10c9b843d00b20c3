"""Validating the model on outside cohorts, which are read, checked and shaped as the main one is."""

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


def show(workspace: Workspace) -> None:
    assert workspace.study
    if (outside := _pick(workspace)) is None:
        return
    model = workspace.study.model
    file = outside.file
    editor = FileEditor(workspace, file, outside.place)
    found = workspace.validation(outside)
    result = None if isinstance(found, InputError) else found
    with st.container():
        if isinstance(found, InputError):
            cohort_question.problem(editor, found)
        elif dropped := [f"{rows:,} for {reason}" for reason, rows in found.cohort.dropped.items()]:
            display.note(f"Tested on {count(len(found.cohort), 'patient')}. Left out: {listing(dropped, 8)}.")
    asked = sum(notice.severity == "ask" for notice in file.cohort.notices) if file.cohort else 0
    title = f"{file.upload.name}: {file.cohort.summary}" if file.cohort else file.upload.name
    with st.expander(plain(title + (f"; {asked} to check" if asked else "")), file.cohort is None, key="outside file"):
        _reading(editor, outside)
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
        _recalibration(workspace, result)


def _pick(workspace: Workspace) -> Outside | None:
    def add(upload: Upload) -> None:
        file = OpenFile.read(upload, workspace.document.awaited.external)
        workspace.revise(Document.with_outside_added, file)
        st.session_state[_IN_VIEW] = next(own.place for own in workspace.document.outside if own.file == file)

    label = f"Outside cohort: one row for each patient, as {cohort_file.FILE_KINDS}"
    every = {own.place: own for own in workspace.document.outside}
    if not every:
        display.finding("Upload a cohort that the model has never seen, from another hospital or a later period.")
        uploader(label, add)
        return None
    place = st.session_state[_IN_VIEW] if st.session_state.get(_IN_VIEW) in every else next(iter(every))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        save = partial(st.session_state.__setitem__, _IN_VIEW)
        bound(st.selectbox, "Outside cohort", place, save, options=list(every), width=320)
        with st.popover("Add another", icon=":material/add:"):
            uploader(label, add)
        # The key names the cohort, so that a second click cannot remove the next one.
        remove = guarded(workspace.revise, Document.with_outside_changed, place, None)
        st.button("Remove this cohort", key=f"remove:{place}", on_click=remove, icon=":material/close:")
    return every[place]


def _reading(editor: FileEditor, outside: Outside) -> None:
    def rename(name: str) -> None:
        place = name.strip() or editor.file.upload.name
        editor.workspace.revise(Document.with_outside_changed, outside.place, replace(outside, place=place))
        st.session_state[_IN_VIEW] = place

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


def _recalibration(workspace: Workspace, result: Validation) -> None:
    with st.container(border=True):
        st.write(
            "**Recalibrate.** A new model that ranks patients the same way, with risks at this population's level. It "
            "keeps the card and its rules, and records its origin."
        )
        model = workspace.memory.remember((result, "recalibrated"), result.recalibrated)
        name = f"{'simulated_' * model.card.simulated}recalibrated_model.hlpl"
        display.download("Save the recalibrated model", lambda: model_bytes(model), name, "application/zip")
