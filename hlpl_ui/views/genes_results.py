"""A signature's results in the open cohorts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from hlpl_core import genes
from hlpl_core.cohort.files import Upload
from hlpl_core.errors import InputError, Question
from hlpl_core.genes.clinical import SCORE, AddedValue, sheet_cohort
from hlpl_core.genes.prognosis import CUTS
from hlpl_core.report.genes_document import analyses, application_document
from hlpl_core.report.sections import genes_apply as sections
from hlpl_core.storage import csv_text
from hlpl_ui import display, needs
from hlpl_ui.controls import bound, guarded, named, tabs
from hlpl_ui.desk import OpenFile
from hlpl_ui.frame import SCREENS
from hlpl_ui.text import plain
from hlpl_ui.views import genes_files
from hlpl_ui.views.genes_bench import Bench, OpenMatrix, latest_discovery, samples_key
from hlpl_ui.workspace import Workspace

_ADDED = "Added value"


def signatures(workspace: Workspace, bench: Bench) -> dict[str, genes.Signature]:
    discovery = latest_discovery(workspace)
    offered = {"published": genes.PUBLISHED, "discovered": discovery and discovery.signature, "file": bench.loaded}
    return {source: signature for source, signature in offered.items() if signature}


def applied(workspace: Workspace, cohort: OpenMatrix, signature: genes.Signature) -> genes.Application:
    assert cohort.data
    same = signature.reference is not None and cohort.vouched is signature.reference
    compute = partial(genes.apply, cohort.data, signature, same_platform=same)
    return workspace.memory.remember(("genes", cohort.data, signature, same), compute)


def for_measuring(workspace: Workspace, result: genes.Application) -> genes.Application:
    """In the cohort that a signature came from, only its held-out scores can be judged fairly."""
    found, data = latest_discovery(workspace), result.data
    if found and found.signature is result.signature and samples_key(found.data) == samples_key(data):
        return workspace.memory.remember(("held out", found, data), lambda: replace(found.held_out, data=data))
    return result


def show(workspace: Workspace, bench: Bench, result: genes.Application, top: Any, grouped: bool) -> None:
    """Without confirmed groups, only the scores themselves."""
    measured, data = for_measuring(workspace, result) if grouped else result, result.data
    for warning in measured.warnings:
        st.warning(plain(warning), icon=":material/warning:")
    computed = analyses(measured, bench.cut) if grouped else {}
    drawn: dict[str, Callable[[], None]] = {
        "Scores": lambda: _scores(result, top),
        "One sample": lambda: _one_sample(result, top),
    }
    if grouped and (data.endpoints or workspace.cohort):
        drawn[_ADDED] = lambda: _added(workspace, measured, top)
    if len(bench.cohorts) > 1:
        drawn["All cohorts"] = lambda: _all_cohorts(workspace, bench, result.signature, top)
    drawn["Signature"] = lambda: _signature(result, top)
    titles = {plain(title): title for title in (*computed, *drawn)}
    title = titles[tabs(*titles, key=" ".join(titles))]
    try:
        if title in drawn:
            drawn[title]()
        else:
            blocks = workspace.memory.remember((measured, title, bench.cut), computed[title])
            display.blocks(blocks, measured.simulated, top)
            if title in data.endpoints:
                bound(
                    st.selectbox,
                    "Cut the score at",
                    bench.cut,
                    partial(setattr, bench, "cut"),
                    **named(CUTS),
                    width=300,
                )
            if measured.folds is not None and title != "Diagnosis":
                display.note("The signature came from this cohort, so these are its held-out scores.")
    except InputError as error:
        with top:
            display.finding(f"{title}: {'one answer is needed first' if isinstance(error, Question) else 'no result'}.")
        genes_files.ask(error, genes_files.answerer(bench, data, title) if grouped else bench.change, title)
    if grouped:
        with st.container(horizontal=True):
            document = partial(application_document, measured, bench.cut, _finished(workspace, measured))
            genes_files.report_downloads(document, "simulated_" * measured.simulated + "signature_report")


def _scores(result: genes.Application, top: Any) -> None:
    display.blocks(sections.scores(result), result.simulated, top)


def _one_sample(result: genes.Application, top: Any) -> None:
    sample = st.selectbox("Sample", result.data.samples, width=380)
    display.blocks(sections.one_sample(result, sample), result.simulated, top)


def _signature(result: genes.Application, top: Any) -> None:
    signature = result.signature
    with top:
        display.finding(
            f"{signature.name} weighs {', '.join(signature.genes[:12])}{' and more' * (len(signature.genes) > 12)}."
        )
    display.blocks(sections.formula(signature), signature.simulated)
    anchored = signature.with_reference(result.data)
    name = "simulated_" * anchored.simulated + "signature.json"
    display.download("Save with this cohort as its reference", anchored.to_bytes, name, "application/json")
    display.note("The saved file can then score single samples from the same platform. It holds no sample's values.")


def _all_cohorts(workspace: Workspace, bench: Bench, signature: genes.Signature, top: Any) -> None:
    results, skipped = [], []
    for cohort in bench.cohorts:
        try:
            if cohort.problem:
                raise cohort.problem
            result = applied(workspace, cohort, signature)
            result.data.groups  # noqa: B018 (refuses groups that are not confirmed)
            results.append(for_measuring(workspace, result))
        except InputError as error:
            skipped.append(f"{cohort.matrix.name} is left out. {error.message}")
    display.blocks(sections.cohorts(results), any(result.simulated for result in results), top)
    for reason in skipped:
        display.note(reason)


def _finished(workspace: Workspace, result: genes.Application) -> AddedValue | None:
    inputs, made = workspace.products.get(_ADDED, (None, None))
    return made if isinstance(inputs, tuple) and inputs[0] is result else None


def _added(workspace: Workspace, result: genes.Application, top: Any) -> None:
    sources = {"sheet": "The sample sheet"} if result.data.endpoints else {}
    sources |= {"open": f"The open cohort, {workspace.cohort.name}"} if workspace.cohort else {}
    source = (
        st.selectbox("Clinical predictors from", **named(sources), width=380)
        if len(sources) > 1
        else next(iter(sources))
    )
    cohort = workspace.cohort if source == "open" else None
    cohort = cohort or workspace.memory.remember(("sheet cohort", result.data), lambda: sheet_cohort(result.data))
    table = genes.scores_for(cohort, result)
    arguments = result, cohort, workspace.protocol, workspace.seed
    if value := needs.on_request(workspace, _ADDED, "Compare the two models", arguments, genes.added_value, *arguments):
        display.blocks(sections.added(value), value.combined.cohort.simulated, top)
    else:
        with top:
            display.finding(
                f"{table[SCORE].count():,} of the {len(cohort):,} patients in {cohort.name} have a score. Train their "
                "clinical model with and without it, to see what it adds."
            )
    file = workspace.desk.file
    if source == "sheet":
        SCREENS["cohort"].link("Or open a clinical file with the same patient IDs")
    elif SCORE in cohort.columns:
        SCREENS["train"].link("The score is a column of this cohort: train on it")
    elif file and not file.second:
        second = Upload("simulated_" * result.simulated + "gene_scores.csv", csv_text(table).encode())
        settings = file.settings.changed(join=second.name, join_on=cohort.settings.id, include=[SCORE])
        join = guarded(lambda: workspace.desk.open(OpenFile.read(file.upload, settings, second, file.credit)))
        st.button("Add the score to this cohort", on_click=join, icon=":material/add:")
    else:
        display.download_table(table, "simulated_" * result.simulated + "gene_scores", "Download the scores by patient")
