"""Adding further cohorts to train on, and seeing which predictors they share."""

from dataclasses import replace
from functools import partial

import streamlit as st

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.pooling import MemberQuestion
from hlpl_core.document.document import Document, Outside
from hlpl_core.document.open_file import OpenFile
from hlpl_core.report.sections.several_cohorts import shared_predictors
from hlpl_core.wording import count, listing
from hlpl_ui import display
from hlpl_ui.controls import bound, uploader
from hlpl_ui.file_editor import FileEditor
from hlpl_ui.text import plain
from hlpl_ui.views import cohort_file, cohort_question, external
from hlpl_ui.workspace import Workspace

TAB = "More cohorts"
_IN_VIEW = "pooled cohort in view"


def status(workspace: Workspace) -> None:
    """Above the Cohort screen's tabs, where there is more than one cohort."""
    document = workspace.document
    if awaited := document.awaited.pooled:
        names = listing(table.place or table.file or "another cohort" for table in awaited)
        st.warning(plain(f"The settings also train on {names}. Add the files under “{TAB}”."), icon=":material/help:")
    if problem := document.pooling_problem:
        st.warning(plain(f"{problem.message} The further cohorts are under “{TAB}”."), icon=":material/help:")
        if isinstance(problem, MemberQuestion):
            cohort_question.mend_buttons(_editor(workspace, problem.member), problem.answers, "pooling")
    elif document.pooled and document.cohort:
        display.finding(f"{count(len(document.cohort.members), 'cohort')} together: {document.cohort.summary}.")
        display.note(
            f"{count(len(document.cohort.variables), 'predictor is', 'predictors are')} shared. The tabs that read, "
            f"check and shape a file are about {document.first_place}; the others' are under “{TAB}”."
        )


def _editor(workspace: Workspace, place: str) -> FileEditor:
    document = workspace.document
    files = {member.place: member.file for member in document.pooled}
    assert document.file
    return FileEditor(workspace, files[place], place) if place in files else FileEditor(workspace, document.file)


def show(workspace: Workspace, first: Cohort) -> None:
    document = workspace.document
    if (member := _pick(workspace)) is None:
        return
    file = member.file
    editor = FileEditor(workspace, file, member.place)
    with st.container():
        if file.problem:
            cohort_question.problem(editor, file.problem)
    external.reading(editor, member, _IN_VIEW)
    if file.cohort:
        with st.expander("Match a column by hand"):
            _matching(workspace, member, first, file.cohort)
    if whole := document.cohort:
        display.heading("Shared predictors")
        display.note(
            "A predictor is used only if every cohort has it. Units and levels are brought to those of "
            f"{document.first_place}."
        )
        display.table(shared_predictors(whole), "Shared predictors", whole.simulated)
    rename = partial(workspace.revise, Document.with_first_named)
    bound(st.text_input, "What the model's card calls the first cohort", document.first_place, rename, width=320)


def _pick(workspace: Workspace) -> Outside | None:
    def add(upload: Upload) -> None:
        file = OpenFile.read(upload, workspace.document.next_pooled.cohort)
        workspace.revise(Document.with_pooled_added, file)
        st.session_state[_IN_VIEW] = workspace.document.pooled[-1].place

    label = f"Another cohort to train on, as {cohort_file.FILE_KINDS}"
    if not workspace.document.pooled:
        st.write(
            "Train one model on several hospitals' files. Each keeps its own headers, units and level of risk, and the "
            "model is tested by leaving each out in turn."
        )
        uploader(label, add)
        return None
    return external.choose(workspace, workspace.document.pooled, "Cohort", _IN_VIEW, partial(uploader, label, add))


def _matching(workspace: Workspace, member: Outside, first: Cohort, cohort: Cohort) -> None:
    def save(predictor: str, column: str | None) -> None:
        def matched(document: Document) -> Document:
            now = next((own for own in document.pooled if own.place == member.place), member)
            others = {name: own for name, own in now.columns.items() if own != column}
            return document.with_outside_changed(now.place, replace(now, columns=others).matched(predictor, column))

        workspace.revise(matched)

    predictor = st.selectbox(
        plain(f"Predictor of {workspace.document.first_place}"),
        first.predictor_names,
        index=None,
        key="pooled predictor",
        width=360,
    )
    if predictor:
        chosen = member.columns.get(predictor)
        bound(
            st.selectbox,
            plain(f"Its column in {member.place}"),
            chosen if chosen in cohort.predictor_names else None,
            partial(save, predictor),
            "pooled column",
            options=cohort.predictor_names,
            index=None,
            placeholder="Found by its name",
            width=360,
        )
    if member.columns:
        display.note(f"Matched by hand: {listing((f'{a} to {b}' for a, b in member.columns.items()), 20)}.")
