"""The tables and figures of the early-recurrence paper."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from hlpl_core.arrays import Floats
from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.cohort.variable import Variable
from hlpl_core.figures import steps, survival, validation
from hlpl_core.metrics.bootstrap import LEAST_EVENTS
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.explanation import Explanation
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.report.sections.validation import by_group, risk_group_curves
from hlpl_core.stats.description import table_one
from hlpl_core.stats.kaplan_meier import groups_of
from hlpl_core.study.engine import Study
from hlpl_core.study.performance.comparison import rankings
from hlpl_core.wording import count, listing, number

_MONTHS = np.arange(4.0, 25, 2)
# The paper's subgroups, by dictionary key; a number is cut at this value, in its base unit.
_SUBGROUPS = {
    "age": 60,
    "sex": None,
    "tumour_count": 2,
    "multiple_tumours": None,
    "tumour_size": 3,
    "afp": 200,
    "microvascular_invasion": None,
    "vascular_invasion": None,
    "child_pugh_class": None,
    "cnlc": None,
    "tnm": None,
}


def sets(study: Study) -> list[Block]:
    cohort, evaluation = study.cohort, study.evaluation.once
    tested = np.isin(np.arange(len(cohort)), evaluation.held.rows)
    complete = np.isnan(cohort.values[evaluation.held.rows][:, study.model.used_variables]).sum(axis=1) == 0
    parts = {"All unseen patients": evaluation} | (
        {"Complete cases": evaluation.within(complete)} if complete.any() else {}
    )
    risk, event = evaluation.held.risk[ENSEMBLE], evaluation.outcome.event
    spread = {name: risk[rows] for name, rows in (("No event", ~event), ("Event", event)) if rows.any()}
    # Cross-validation tests everyone, and so has no two sets to compare.
    two_sets = {} if tested.all() else {"Training": ~tested, "Test": tested}
    return [
        finding(f"{count(complete.sum(), 'unseen patient')} of {len(complete):,} had every value that the model uses."),
        *by_group("The complete-case check", parts, evaluation.main_horizon)[1:],
        Plot(
            "Risk scores of unseen patients",
            steps.scores_by_group(spread, "Risk score (dotted: cut-offs)", study.model.grouping.risk_cuts.tolist()),
        ),
        *([Grid("The training and test sets", table_one(cohort, two_sets))] if two_sets else []),
    ]


def auc_over_time(study: Study) -> list[Block]:
    whole, lines, rows = study.evaluation, {}, []
    months = np.array(
        [m for m in _MONTHS if m <= whole.outcome.reach and whole.outcome.event_by(m).sum() >= LEAST_EVENTS]
    )
    if not len(months):
        return [finding("Too few unseen patients had the event within two years to follow the AUC over time.")]
    stagings = {
        name: values[whole.held.rows]
        for name, values in rankings(study.cohort).items()
        if "(computed)" not in name or name.startswith(("BCLC", "CNLC", "AJCC"))
    }
    for name, risk in ({whole.labels[ENSEMBLE]: whole.held.risk[ENSEMBLE]} | stagings).items():
        known = ~np.isnan(risk)
        part = whole.within(known)
        draws = np.column_stack([part.auc_draws(risk[known], horizon) for horizon in months])
        lines[name] = months, draws[0]
        rows.append(
            (name, part.bootstrap.patients, interval(part.estimate(np.median(draws, axis=1))), *draws[0].round(2))
        )
    return [
        finding(f"From {months[0]:g} to {months[-1]:g} months, the model's median AUC is {rows[0][2]}."),
        Plot(
            "AUC over time, beside the staging systems" if stagings else "AUC every two months",
            validation.banded_lines(lines, xaxis={"title": "Months", "dtick": 2}, yaxis={"title": "AUC"}),
        ),
        Grid(
            "AUC over time",
            pd.DataFrame(rows, columns=["Model", "Patients", "Median AUC", *(f"{m:g}" for m in months)]),
        ),
    ]


def _halves(variable: Variable, values: Floats) -> tuple[Floats, list[str]]:
    cut, unit = _SUBGROUPS[variable.concept or ""], CONCEPTS[variable.concept or ""].find_unit(variable.unit)
    if variable.levels or cut is None or unit is None:
        return groups_of(variable, values, least=len(values) // 4)
    limit = f"{number(cut / unit.in_base)} {variable.unit}".strip()
    return np.where(np.isnan(values), np.nan, values * unit.in_base >= cut), [f"under {limit}", f"{limit} or more"]


def clinical_subgroups(study: Study) -> list[Block]:
    evaluation, plots, small = study.evaluation.once, [], []
    present = [
        c
        for key in _SUBGROUPS
        for c in study.cohort.columns.values()
        if c.variable and c.variable.concept == key and not c.unusable
    ]
    for column in present:
        assert column.variable
        groups, names = _halves(column.variable, column.values)
        for place, name in enumerate(names):
            members, title = groups[evaluation.held.rows] == place, f"{column.variable.label}: {name}"
            if evaluation.outcome.event[members].sum() < LEAST_EVENTS:
                small.append(title)
                continue
            curves, test = risk_group_curves(evaluation.within(members))
            limit = min(evaluation.timeline.limit, evaluation.outcome.months[members].max())
            plot = survival.kaplan_meier(curves, test, limit, survival_name(study.cohort, study.protocol))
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


def _scaled(explanations: list[Explanation], sizes: Callable[[Explanation], Floats]) -> Floats:
    """(learners, p), each learner's from 0 to 1."""
    found = np.array([sizes(explanation) for explanation in explanations])
    return (found - found.min(axis=1, keepdims=True)) / np.maximum(np.ptp(found, axis=1, keepdims=True), 1e-12)


def combined_shap(learners: list[Explanation]) -> list[Block]:
    """The mean of the learners' importances, each scaled to 0-1 and negated where higher values lower the risk."""
    scaled, first = _scaled(learners, lambda explanation: explanation.importance), learners[0]
    for row, explanation in enumerate(learners):
        for p in explanation.ranked():
            known = ~np.isnan(first.values[:, p])
            values, effects = first.values[known, p], explanation.contributions[known, p]
            if len(np.unique(values)) > 1 and np.ptp(effects) > 0:
                correlation = spearmanr(values, effects)
                scaled[row, p] *= -1 if correlation.statistic < 0 and correlation.pvalue < 0.05 else 1
    return _bars("Combined SHAP importance", first, scaled.mean(axis=0), "Scaled importance (blue: more is protective)")


def combined_for_patient(learners: list[Explanation], patient: list[Explanation]) -> list[Block]:
    """The patient's values under each learner, scaled by that learner's range in the cohort, with their signs kept."""
    reach = np.array([np.abs(explanation.contributions).max() or 1 for explanation in learners])
    scaled = np.array([own.contributions[0] for own in patient]) / reach[:, None]
    return [
        *_bars(
            "Combined SHAP for this patient",
            patient[0],
            scaled.clip(-1, 1).mean(axis=0),
            "Scaled effect (blue lowers the risk)",
        ),
        Text(
            "The paper's view, averaged over its learners. Unlike the waterfall, it does not add up to the prediction.",
            "note",
        ),
    ]


def _bars(title: str, explanation: Explanation, sizes: Floats, axis: str) -> list[Block]:
    shown = {explanation.variables[p].label: float(sizes[p]) for p in np.argsort(-np.abs(sizes))[:15] if sizes[p]}
    return [Plot(title, steps.ranked_bars(shown, axis, shown, 0))] if shown else []
