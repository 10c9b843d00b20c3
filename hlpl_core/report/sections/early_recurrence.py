"""The tables and figures of the early-recurrence paper."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.figures import shap_plots, steps, survival, validation
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.explanation import Explanation
from hlpl_core.report.blocks import Block, Grid, Plot, finding, interval_in, note, supplementary
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.report.sections.explanation import overall
from hlpl_core.report.sections.validation import by_group
from hlpl_core.stats.description import table_one
from hlpl_core.study.engine import Study
from hlpl_core.study.external.validation import Validation
from hlpl_core.study.inference.group_survival import risk_group_curves
from hlpl_core.study.papers import early_recurrence as paper
from hlpl_core.study.papers.combined_shap import combined_effects, combined_importance
from hlpl_core.study.papers.example_patient import typical_of_high_risk
from hlpl_core.study.papers.sets import complete_records, missing_by_set, two_sets
from hlpl_core.wording import count, duration, listing

_MOST_BARS = 6


def sets(study: Study, outside: Validation | None = None) -> list[Block]:
    """Performance among complete cases and the spread of scores; in the study's own cohort, its two sets as well."""
    evaluation = (outside or study).evaluation.once
    complete = complete_records(outside or study)
    parts = {"All unseen patients": evaluation} | (
        {"Complete cases": evaluation.within(complete)} if complete.any() else {}
    )
    risk = evaluation.held.risk[ENSEMBLE]
    event = evaluation.outcome.event
    spread = {name: risk[rows] for name, rows in (("No event", ~event), ("Event", event)) if rows.any()}
    return [
        finding(f"{count(complete.sum(), 'unseen patient')} of {len(complete):,} had every value that the model uses."),
        *by_group("The complete-case check", parts, evaluation.main_horizon)[1:],
        Plot(
            "Risk scores of unseen patients",
            steps.scores_by_group(spread, "Risk score (dotted: cut-offs)", study.model.grouping.risk_cuts.tolist()),
        ),
        *([] if outside else _own_sets(study)),
    ]


def _own_sets(study: Study) -> list[Block]:
    halves = two_sets(study)
    blocks: list[Block] = [Grid("The training and test sets", table_one(study.cohort, halves))] if halves else []
    missing = missing_by_set(study).set_index("variable")
    missing = missing[missing.any(axis=1)]
    if missing.empty:
        return [*blocks, note("No value is missing.")]
    worst = missing.head(_MOST_BARS)
    shares = {str(name): worst[name].to_numpy() for name in worst}
    plot = steps.grouped_bars(shares, worst.index.tolist(), "Missing", tickformat=".0%")
    table = missing.map("{:.1%}".format).reset_index(names="Variable")
    return blocks + supplementary([Plot("The variables most often missing", plot), Grid("Missing values", table)])


def auc_over_time(study: Study, outside: Validation | None = None) -> list[Block]:
    """The model's AUC every two months, beside the staging systems'."""
    tested = outside or study
    table = paper.auc_over_time(tested.evaluation, tested.cohort)
    if table.empty:
        return [finding("Too few unseen patients had the event within two years to follow the AUC over time.")]
    months = table["months"].unique()
    lines = {}
    rows = []
    for label, by_time in table.groupby("model", sort=False):
        first = by_time.iloc[0]
        lines[str(label)] = months, by_time["auc"].to_numpy()
        rows.append((label, first["patients"], interval_in(first, "median_auc"), *by_time["auc"].round(2)))
    median = interval_in(table.iloc[0], "median_auc")
    return [
        finding(f"From {months[0]:g} to {months[-1]:g} months, the model's median AUC is {median}."),
        Plot(
            "AUC over time, beside the staging systems" if len(lines) > 1 else "AUC every two months",
            validation.banded_lines(lines, xaxis={"title": "Months", "dtick": 2}, yaxis={"title": "AUC"}),
        ),
        Grid(
            "AUC over time",
            pd.DataFrame(rows, columns=["Model", "Patients", "Median AUC", *(f"{m:g}" for m in months)]),
        ),
    ]


def clinical_subgroups(study: Study, outside: Validation | None = None) -> list[Block]:
    """The risk groups' curves within each of the paper's subgroups."""
    tested = outside or study
    subgroups = paper.clinical_subgroups(tested.evaluation, tested.cohort)
    small = [title for title, part in subgroups.items() if part is None]
    measure = survival_name(study.cohort, study.protocol)
    plots = []
    for title, part in subgroups.items():
        if part:
            limit = min(part.timeline.limit, part.outcome.months.max())
            plot = survival.kaplan_meier(*risk_group_curves(part), limit, measure)
            plots.append(Plot(f"Risk groups where {title}", plot, half=True))
    return [
        finding(
            f"The risk groups among unseen patients, in {count(len(plots), 'subgroup')} of the paper's that this "
            "cohort records."
        ),
        *plots,
        *([note("The p-values are not corrected for the number of subgroups.")] if plots else []),
        *([note(f"Too few events to draw: {listing(small, 12)}.")] if small else []),
    ]


def explanations(study: Study) -> list[Block]:
    """The paper's SHAP figures: combined, for each learner, and for one patient."""
    model = study.model
    months = model.timeline.main_horizon
    labels = {member.name: member.label for member in model.ensemble.members}
    learners = [study.explained[name, months] for name in labels]
    patient = model.explanations(typical_of_high_risk(model, study.values), [months], [ENSEMBLE, *labels])
    waterfall = shap_plots.waterfall(patient[ENSEMBLE, months], f"Risk within {duration(months)}", most=12)
    return [
        *combined_shap(learners),
        *supplementary(
            block for own, label in zip(learners, labels.values(), strict=True) for block in overall(own, label)
        ),
        Plot("SHAP waterfall for an invented patient", waterfall),
        note("No real patient: these are the typical values of the quarter of patients at highest risk."),
        *combined_for_patient(learners, [patient[name, months] for name in labels]),
    ]


def combined_shap(learners: list[Explanation]) -> list[Block]:
    """The learners' importances in one figure."""
    axis = "Scaled importance (below 0: more is protective)"
    return _bars("Combined SHAP importance", learners[0], combined_importance(learners), axis)


def combined_for_patient(learners: list[Explanation], patient: list[Explanation]) -> list[Block]:
    """One patient's values under every learner, in one figure."""
    effects = combined_effects(learners, patient)
    return [
        *_bars("Combined SHAP for this patient", patient[0], effects, "Scaled effect (blue lowers the risk)"),
        note(
            "The paper's view, averaged over its learners. Unlike the waterfall, it does not add up to the prediction."
        ),
    ]


def _bars(title: str, explanation: Explanation, sizes: Floats, axis: str) -> list[Block]:
    shown = {explanation.variables[p].label: float(sizes[p]) for p in np.argsort(-np.abs(sizes))[:15] if sizes[p]}
    return [Plot(title, steps.ranked_bars(shown, axis, shown, 0))] if shown else []
