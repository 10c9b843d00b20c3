from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from hlpl_core.errors import InputError, Question
from hlpl_core.genes.discovery import discover, prerequisites
from hlpl_core.report.genes_document import discovery_document
from hlpl_core.report.sections import genes_discover as sections
from hlpl_ui import display
from hlpl_ui.controls import bound, named, tabs
from hlpl_ui.frame import SCREENS, screen
from hlpl_ui.jobs import RUNNER
from hlpl_ui.text import plain
from hlpl_ui.views import genes_files
from hlpl_ui.views.genes_cohort import search_inputs
from hlpl_ui.views.genes_jobs import job_button
from hlpl_ui.views.genes_study import GeneStudy

LOG_RANK = {"unadjusted": "Unadjusted p", "adjusted": "Adjusted p", "off": "Off"}

with screen("genes_discover", title="Discover a signature") as workspace:
    history = workspace.genes
    study = genes_files.require_files(
        history, "Find a few genes that tell tumour from non-tumour tissue, and test the search on unseen patients."
    )
    RUNNER.warm_up()
    cohort = study.shown
    data = cohort.data
    settings = study.search_settings
    tune = partial(history.do, GeneStudy.with_search_settings)
    top = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        genes_files.pick_cohort(history, study)
        genes_files.undo_button(history)

    survival = None
    problem = genes_files.open_question(cohort)
    answer = genes_files.answerer(history, cohort)
    if data and not problem:
        try:
            survival = prerequisites(data, settings)
        except InputError as refusal:
            about_screens = isinstance(refusal, Question) and any("log_rank" in m.change for m in refusal.answers)
            problem = refusal
            answer = tune if about_screens else genes_files.answerer(history, cohort, next(iter(data.endpoints), ""))
    with st.container():
        if genes_files.lacks_sheet(cohort):
            st.info("Add a sample sheet that says which samples are tumours.", icon=":material/info:")
        elif problem:
            genes_files.ask(problem, answer, f"files:{cohort.id}")
        for warning in data.warnings if data else ():
            st.warning(plain(warning), icon=":material/warning:")

    def limit(widget: Callable[..., Any], label: str, name: str, **options: Any) -> None:
        bound(widget, label, getattr(settings, name), lambda new: tune(**{name: new}), f"genes:{name}", **options)

    def limits() -> None:
        with st.grid(4, min_column_width=190):
            limit(st.number_input, "p below", "alpha", min_value=0.001, max_value=1.0, step=0.01, format="%g")
            limit(st.number_input, "log2 fold change above", "fold_change", min_value=0.0, step=0.25, format="%g")
            limit(st.number_input, "AUC above", "auc", min_value=0.5, max_value=0.99, step=0.01, format="%g")
            limit(st.selectbox, "Survival screen", "log_rank", **named(LOG_RANK))
            limit(st.number_input, "Folds", "folds", min_value=3, max_value=20)
            limit(st.number_input, "Seed", "seed", min_value=0, max_value=2**31 - 1)

    genes_files.files_and_settings(history, cohort, problem is not None, limits)
    if problem or not data:
        with top:
            display.finding("The search cannot start until this is settled.")
        st.stop()

    inputs = search_inputs(data, survival, settings)
    discovery = cohort.discovery(inputs)
    if discovery is None:
        keep = partial(history.do, GeneStudy.with_search, cohort.id)
        job_button(workspace, "Discovery", "Discover a signature", inputs, discover, data, settings, keep=keep)
        with top:
            sizes = (data.groups[role].sum() for role in ("tumour", "non_tumour"))
            display.finding(
                "Ready to screen {:,} genes in {:,} tumours and {:,} non-tumour samples{}.".format(
                    len(data.genes), *sizes, ", all simulated" * data.simulated
                )
            )
        st.stop()

    display.blocks(sections.warnings(discovery), data.simulated)
    if found := discovery.found:
        parts = {
            "Performance": partial(sections.nested, found),
            "Screens": partial(sections.screens, discovery),
            "Correlations": partial(sections.correlations, found),
            "LASSO": partial(sections.lasso, found),
            "Signature": partial(sections.signature, found),
        }
        display.blocks(parts[tabs(*parts, key="discovery")](), data.simulated, top)
    else:
        if study.discovered:
            st.info(plain(f"{study.discovered.name}, found earlier, is kept."), icon=":material/info:")
        display.blocks(sections.screens(discovery), data.simulated, top)
    display.note(sections.methods(discovery).text)
    with st.container(horizontal=True):
        prefix = "simulated_" * data.simulated
        if found:
            display.download(
                "Save the signature", found.signature.to_bytes, f"{prefix}signature.json", "application/json", "primary"
            )
            if st.button("Apply it", icon=":material/genetics:"):
                history.do(GeneStudy.choose_discovered, found.signature)
                st.switch_page(SCREENS["genes_apply"].path)
        genes_files.report_downloads(partial(discovery_document, discovery), f"{prefix}discovery_report")
