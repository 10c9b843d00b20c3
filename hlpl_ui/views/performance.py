"""A model's performance, on its own cohort or on another, in all patients or in a subgroup."""

from collections.abc import Callable

import streamlit as st

from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.report.blocks import Block, Text
from hlpl_core.report.sections import landmarks as landmark_sections
from hlpl_core.report.sections import several_cohorts, validation
from hlpl_core.report.sections.comparison import comparison
from hlpl_core.report.sections.endpoint import event_names, survival_name
from hlpl_core.report.sections.groups import by_risk_group
from hlpl_core.study.engine import Study
from hlpl_core.study.external.validation import Validation
from hlpl_core.study.performance.comparison import Comparator, compare, rankings, within_folds, within_groups
from hlpl_core.training.testing import PLAIN_COX
from hlpl_core.wording import duration
from hlpl_ui import display
from hlpl_ui.controls import named, tabs
from hlpl_ui.views import saved_comparators
from hlpl_ui.workspace import Workspace

_AT_A_HORIZON = ("Discrimination", "Calibration", "Decisions")
_TOGETHER = 0.0  # in place of a horizon


def show(workspace: Workspace, tested: Study | Validation, fold_names: list[str]) -> None:
    whole = tested.evaluation
    cohort = tested.cohort
    moment = tested.model.card.moment
    remember = workspace.bulky.remember
    top = st.container()
    landmarks = {at: part for at, part in tested.by_landmark.items() if part.metrics}
    by_landmark = ["Landmarks"] if len(landmarks) > 1 else []
    left_out = tested.left_out if isinstance(tested, Study) else None
    each = [f"Each {left_out.noun}"] if left_out else []
    tab = tabs(
        *each, "Summary", *by_landmark, *_AT_A_HORIZON, "Risk groups", "Comparison", "Subgroups", key="performance"
    )
    if left_out and tab in each:
        display.blocks(remember((whole, tab), lambda: several_cohorts.left_out(left_out)), cohort.simulated, top)
        return
    if tab == "Landmarks":
        blocks = remember((whole, tab), lambda: landmark_sections.by_landmark(tested.by_landmark))
        display.blocks(blocks, cohort.simulated, top)
        return
    columns = {
        name: c for name, c in cohort.columns.items() if c.variable and not c.unusable and name not in cohort.left_out
    }
    divisions = {name: column.variable.label for name, column in columns.items() if column.variable}
    divisions = ({"": f"Held-out {left_out.noun}s"} if left_out else {}) | divisions

    with st.container(horizontal=True, gap="medium"):
        if by_landmark:
            starts = named({at: f"Month {at:g}" if at else "Baseline" for at in landmarks})
            whole = landmarks[
                st.selectbox("From", **starts, index=list(landmarks).index(whole.landmark or 0), width=150)
            ]
        evaluation = whole
        parts = {}
        months = whole.main_horizon
        by = st.selectbox(
            "Subgroups of",
            **named(divisions),
            index=None,
            placeholder="All patients",
            width=240,
            key="subgroups of",
            persist_state="session",
        )
        by = next(iter(divisions)) if by is None and tab == "Subgroups" else by
        if by is not None:
            column = columns.get(by)
            parts = remember(
                (whole, by),
                lambda: (
                    within_groups(whole, column.variable, column.values)
                    if column and column.variable
                    else within_folds(whole, fold_names)
                ),
            )
            if tab != "Subgroups":
                evaluation = parts[st.selectbox("Subgroup", list(parts), width=240)]
        if evaluation.horizons and (tab in _AT_A_HORIZON or tab == "Subgroups"):
            spans = {months: duration(months) for months in evaluation.horizons}
            if len(spans) > 1 and tab in ("Discrimination", "Calibration"):
                spans[_TOGETHER] = "Together"
            months = st.segmented_control("Horizon", **named(spans), default=evaluation.main_horizon, required=True)

    saved = saved_comparators.choose(workspace, evaluation, cohort) if tab == "Comparison" else []

    def comparators() -> list[Comparator]:
        if evaluation is tested.evaluation:
            return tested.comparators
        if tab == "Summary":
            return compare(evaluation, [], (ENSEMBLE, PLAIN_COX))
        return compare(evaluation, rankings(cohort, moment))

    measure = survival_name(cohort, workspace.protocol)
    sections: dict[str, Callable[[], list[Block]]] = {
        "Summary": lambda: validation.summary(evaluation, comparators(), cohort.simulated, measure),
        "Risk groups": lambda: by_risk_group(evaluation, measure, event_names(cohort)),
        "Comparison": lambda: comparison([*comparators(), *saved]),
        "Subgroups": lambda: validation.by_group(f"Performance by {divisions[by]}", parts, months),
    }

    def section() -> list[Block]:
        if tab in sections and (evaluation.metrics or tab == "Summary"):
            return sections[tab]()
        if months == _TOGETHER:
            return validation.at_several_horizons(evaluation)
        if tab in _AT_A_HORIZON and months in evaluation.horizons:
            if tab == "Calibration":
                return validation.calibration(evaluation, months, measure=measure)
            at_horizon = validation.decisions if tab == "Decisions" else validation.discrimination
            return at_horizon(evaluation, months, rankings(cohort, moment))
        return [Text("These patients have too few events, or too little follow-up, for this.", "finding")]

    with st.spinner("Measuring performance"):
        blocks = remember((evaluation, tab, months, by, repr(saved)), section)
    if not any(isinstance(block, Text) and block.role == "finding" for block in blocks):
        blocks = [Text(f"The model's performance in each group of {divisions[by]}.", "finding"), *blocks]
    display.blocks(blocks, cohort.simulated, top)
