"""A signature's results in the open cohorts."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import streamlit as st

from hlpl_core import genes
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.document.open_file import OpenFile
from hlpl_core.errors import InputError, Question
from hlpl_core.genes.clinical import SCORE, AddedValue, sheet_cohort
from hlpl_core.genes.prognosis import CUTS
from hlpl_core.report.genes_document import analyses, application_document
from hlpl_core.report.sections import genes_apply as sections
from hlpl_core.storage import csv_text
from hlpl_ui import display
from hlpl_ui.controls import bound, guarded, named, tabs
from hlpl_ui.file_editor import FileEditor
from hlpl_ui.frame import SCREENS
from hlpl_ui.text import plain
from hlpl_ui.views import genes_files
from hlpl_ui.views.genes_cohort import GeneCohort
from hlpl_ui.views.genes_jobs import job_button
from hlpl_ui.views.genes_study import GeneStudy
from hlpl_ui.workspace import Workspace

_ADDED = "Added value"


def applied(workspace: Workspace, study: GeneStudy, cohort: GeneCohort) -> genes.Application:
    """The chosen signature's scores in a cohort that has been read. Every tab and the report show these."""
    assert cohort.data
    signature = study.signature
    held_out = study.held_out
    same_platform = cohort.uses_reference(signature)
    compute = partial(genes.apply, cohort.data, signature, same_platform=same_platform, held_out=held_out)
    return workspace.memory.remember(("genes", cohort.data, signature, same_platform, held_out), compute)


def show(workspace: Workspace, study: GeneStudy, result: genes.Application, top: Any, grouped: bool) -> None:
    """The shown cohort's results, a tab for each. Without confirmed groups, only the scores themselves."""
    history = workspace.genes
    cohort = study.shown
    computed = analyses(result, study.cut) if grouped else {}
    drawn: dict[str, Callable[[], None]] = {"Scores": lambda: _scores(result, top)}
    if result.folds is None:  # the signature's weights do not add up to a held-out score
        drawn["One sample"] = lambda: _one_sample(result, top)
    if grouped and (result.data.endpoints or workspace.cohort):
        drawn[_ADDED] = lambda: _added(workspace, cohort, result, top)
    if len(study.cohorts) > 1:
        drawn["All cohorts"] = lambda: _all_cohorts(workspace, study, top)
    drawn["Signature"] = lambda: _signature(result, top)
    titles = {plain(title): title for title in (*computed, *drawn)}
    title = titles[tabs(*titles, key=" ".join(titles))]
    try:
        if title in drawn:
            drawn[title]()
        else:
            blocks = workspace.memory.remember((result, title, study.cut), computed[title])
            display.blocks(blocks, result.simulated, top)
            if title in result.data.endpoints:
                save = partial(history.do, GeneStudy.with_cut)
                bound(st.selectbox, "Cut the score at", study.cut, save, **named(CUTS), width=300)
    except InputError as error:
        with top:
            display.finding(f"{title}: {'one answer is needed first' if isinstance(error, Question) else 'no result'}.")
        answer = genes_files.answerer(history, cohort, title if grouped else "")
        genes_files.ask(error, answer, f"{title}:{cohort.id}")
    with top:  # under the finding that they qualify
        for warning in result.warnings:
            st.warning(plain(warning), icon=":material/warning:")
    if grouped:
        added = _added_value(workspace, cohort, result, None) or _added_value(
            workspace, cohort, result, workspace.cohort
        )
        with st.container(horizontal=True):
            document = partial(application_document, result, study.cut, added)
            genes_files.report_downloads(document, "simulated_" * result.simulated + "signature_report")


def _scores(result: genes.Application, top: Any) -> None:
    display.blocks(sections.scores(result), result.simulated, top)


def _one_sample(result: genes.Application, top: Any) -> None:
    samples = [sample for sample, left_out in zip(result.data.samples, result.left_out, strict=True) if not left_out]
    sample = st.selectbox("Sample", samples, width=380)
    display.blocks(sections.one_sample(result, sample), result.simulated, top)


def _signature(result: genes.Application, top: Any) -> None:
    signature = result.signature
    with top:
        display.finding(
            f"{signature.name} weighs {', '.join(signature.genes[:12])}{' and more' * (len(signature.genes) > 12)}."
        )
    display.blocks(sections.formula(signature), signature.simulated)
    try:
        anchored = signature.with_reference(result.data)
    except InputError as refusal:
        display.note(f"This cohort cannot be saved as a reference. {refusal.message}")
        return
    name = "simulated_" * anchored.simulated + "signature.json"
    display.download("Save with this cohort as its reference", anchored.to_bytes, name, "application/json")
    display.note("The saved file can then score single samples from the same platform. It holds no sample's values.")


def _all_cohorts(workspace: Workspace, study: GeneStudy, top: Any) -> None:
    results = []
    skipped = []
    for cohort in study.cohorts:
        try:
            if cohort.problem:
                raise cohort.problem
            result = applied(workspace, study, cohort)
            result.data.groups  # noqa: B018 (refuses groups that are not confirmed)
            results.append(result)
        except InputError as error:
            skipped.append(f"{cohort.name} is left out. {error.message}")
    display.blocks(sections.cohorts(results), any(result.simulated for result in results), top)
    for reason in skipped:
        display.note(reason)


def _added_inputs(workspace: Workspace, result: genes.Application, clinical: Cohort | None) -> Hashable:
    """All that the comparison reads. With no `clinical` cohort, its predictors come from the sample sheet."""
    return result.data, result.analysed_scores.tobytes(), clinical, workspace.protocol, workspace.seed


def _added_value(
    workspace: Workspace, gene_cohort: GeneCohort, result: genes.Application, clinical: Cohort | None
) -> AddedValue | None:
    """The finished comparison, unless something that it read has changed since."""
    kept = gene_cohort.added_value
    return kept.value if kept and kept.inputs == _added_inputs(workspace, result, clinical) else None


def _added(workspace: Workspace, gene_cohort: GeneCohort, result: genes.Application, top: Any) -> None:
    sources = {"sheet": "The sample sheet"} if result.data.endpoints else {}
    sources |= {"open": f"The open cohort, {workspace.cohort.name}"} if workspace.cohort else {}
    source = (
        st.selectbox("Clinical predictors from", **named(sources), width=380)
        if len(sources) > 1
        else next(iter(sources))
    )
    clinical = workspace.cohort if source == "open" else None
    cohort = clinical or workspace.memory.remember(("sheet cohort", result.data), lambda: sheet_cohort(result.data))
    table = genes.scores_for(cohort, result)
    if value := _added_value(workspace, gene_cohort, result, clinical):
        display.blocks(sections.added(value), value.combined.cohort.simulated, top)
    else:
        inputs = _added_inputs(workspace, result, clinical)
        arguments = result, cohort, workspace.protocol, workspace.seed
        keep = partial(workspace.genes.edit, gene_cohort.id, GeneCohort.with_added_value)
        job_button(workspace, _ADDED, "Compare the two models", inputs, genes.added_value, *arguments, keep=keep)
        with top:
            display.finding(
                f"{table[SCORE].count():,} of the {len(cohort):,} patients in {cohort.name} have a score. Train their "
                "clinical model with and without it, to see what it adds."
            )
    file = workspace.document.file
    if source == "sheet":
        SCREENS["cohort"].link("Or open a clinical file with the same patient IDs")
    elif SCORE in cohort.columns:
        SCREENS["train"].link("The score is a column of this cohort: train on it")
    elif file and not file.second:
        second = Upload("simulated_" * result.simulated + "gene_scores.csv", csv_text(table).encode())
        settings = file.settings.changed(join=second.name, join_on=cohort.settings.id, include=[SCORE])
        join = guarded(
            lambda: FileEditor(workspace, file).open(OpenFile.read(file.upload, settings, second, file.credit))
        )
        st.button("Add the score to this cohort", on_click=join, icon=":material/add:")
    else:
        display.download_table(table, "simulated_" * result.simulated + "gene_scores", "Download the scores by patient")
