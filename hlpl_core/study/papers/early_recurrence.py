"""The early-recurrence paper's AUC over time, and its clinical subgroups."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.variable import Variable
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.stats.kaplan_meier import groups_of
from hlpl_core.study.papers.columns import estimate_columns
from hlpl_core.study.performance.comparison import rankings
from hlpl_core.study.performance.evaluation import LEAST_EVENTS, Evaluation
from hlpl_core.study.performance.staging import comparable
from hlpl_core.wording import number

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


def auc_over_time(evaluation: Evaluation, cohort: Cohort) -> pd.DataFrame:
    """The cumulative/dynamic AUC (Uno et al., JASA 2007) of the model and each staging system, from 4 to 24 months.

    A row for each `model` and time in `months`, with `patients`, `auc`, and the model's `median_auc` over those times.
    Both have 95% bootstrap limits. Times with too few events are left out, so the table may be empty.
    """
    outcome = evaluation.outcome
    times = [months for months in _MONTHS if months <= outcome.reach and outcome.event_by(months).sum() >= LEAST_EVENTS]
    if not times:
        return pd.DataFrame()
    stages = comparable(evaluation, [ranking for ranking in rankings(cohort) if ranking.kind == "stage"])
    risks = {evaluation.labels[ENSEMBLE]: evaluation.held.risk[ENSEMBLE]}
    risks |= {stage.label: stage.risk[evaluation.held.rows] for stage in stages}
    rows = []
    for label, risk in risks.items():
        known = ~np.isnan(risk)
        part = evaluation.within(known)
        draws = [part.auc_draws(risk[known], months) for months in times]
        median = estimate_columns("median_auc", part.estimate(np.median(draws, axis=0)))
        for months, at_time in zip(times, draws, strict=True):
            auc = estimate_columns("auc", part.estimate(at_time))
            rows.append({"model": label, "patients": part.bootstrap.patients, "months": months} | auc | median)
    return pd.DataFrame(rows)


def clinical_subgroups(evaluation: Evaluation, cohort: Cohort) -> dict[str, Evaluation | None]:
    """The unseen patients in each of the paper's subgroups that the cohort records; None with too few events."""
    once = evaluation.once
    subgroups = {}
    for concept in _SUBGROUPS:
        for column in cohort.columns.values():
            if column.variable and column.variable.concept == concept and not column.unusable:
                groups, names = _halves(column.variable, column.values)
                for place, name in enumerate(names):
                    members = groups[once.held.rows] == place
                    enough = once.outcome.event[members].sum() >= LEAST_EVENTS
                    subgroups[f"{column.variable.label}: {name}"] = once.within(members) if enough else None
    return subgroups


def _halves(variable: Variable, values: Floats) -> tuple[Floats, list[str]]:
    cut = _SUBGROUPS[variable.concept or ""]
    unit = CONCEPTS[variable.concept or ""].find_unit(variable.unit)
    if variable.levels or cut is None or unit is None:
        return groups_of(variable, values, least=len(values) // 4)
    limit = f"{number(cut / unit.in_base)} {variable.unit}".strip()
    return np.where(np.isnan(values), np.nan, values * unit.in_base >= cut), [f"under {limit}", f"{limit} or more"]
