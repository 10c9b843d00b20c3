"""The tables and figures of the transplant paper."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.clinical.scores import SCORES, Score
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.errors import InputError
from hlpl_core.figures import steps, survival, validation
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval_in, note, supplementary
from hlpl_core.report.sections import risk_factors
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.study.engine import Study
from hlpl_core.study.external.validation import Validation
from hlpl_core.study.inference.group_survival import held_out_survival
from hlpl_core.study.papers.sensitivity import MEASURES, sensitivity_analysis
from hlpl_core.study.papers.sets import complete_records
from hlpl_core.study.papers.transplant import (
    CRITERIA,
    CriteriaComparison,
    at_other_moment,
    criteria_comparisons,
    scores_by_centre,
)
from hlpl_core.study.performance.decisions import roc
from hlpl_core.wording import duration, listing, p_value, percent

AGAINST_CRITERIA = "Against the criteria"
_Division = tuple[Floats, list[str]]  # each patient's group, and the groups' names
_MOST_BOXES = 20
_FOUR_WAYS = ("Within, low risk", "Within, high risk", "Beyond, low risk", "Beyond, high risk")
_SURVEILLANCE = (
    "For its post-operative high-risk group, the transplant paper suggests checks at least every 2 months "
    "for two years, "
    "every 3 months in the third, and every 6 months after that. That is the paper's suggestion, not HLPL's."
)


def criteria(study: Study, outside: Validation | None = None) -> list[Block]:
    """Each of the study's moments of prediction against the criteria, with the curves beside every one."""
    measure = survival_name(study.cohort, study.protocol)
    blocks: list[Block] = []
    others: dict[str, Plot] = {}  # by title, since a criterion's own curves are the same beside every model
    for comparison in criteria_comparisons(study, outside):
        blocks += against_criteria(study, comparison)
        for key in list(comparison.criteria)[1:] if comparison.evaluation.main_horizon else ():
            name = SCORES[key].name
            divisions = {
                name: _by_criterion(comparison, key),
                f"{name} and {comparison.label}": _four_ways(comparison, key),
            }
            fresh = {title: division for title, division in divisions.items() if title not in others}
            others |= zip(fresh, _plots(comparison, fresh, measure), strict=True)
    return blocks + supplementary(others.values())


def against_criteria(study: Study, comparison: CriteriaComparison, criterion: str = "milan") -> list[Block]:
    """One model against every criterion, with curves beside the one whose key is `criterion`."""
    evaluation = comparison.evaluation
    label = comparison.label
    months = evaluation.main_horizon
    if not comparison.criteria or months is None:
        return [
            finding("The criteria need the number and size of tumours, invasion, spread and AFP, with confirmed units.")
        ]
    score = SCORES[criterion if criterion in comparison.criteria else next(iter(comparison.criteria))]
    aucs = _discrimination_table(comparison.discrimination(months))
    moved = _reclassification_table(comparison.reclassification(months))
    lines = {name: roc(evaluation, risk, months) for name, risk in comparison.risks.items()}
    blocks: list[Block] = [
        finding(
            f"At {duration(months)}, {label} has an AUC of {aucs.at[label, 'AUC']}, against "
            f"{aucs.at[score.name, 'AUC']} for {score.name}. Its low-risk group changes the number of "
            f"candidates by {moved.at[score.name, 'Candidates gained']}."
        ),
        Plot(f"ROC of {label} and the criteria", validation.roc(lines)),
        Grid(f"{label} against the criteria", aucs.reset_index()),
        note("AIC is that of a Cox model of each score or criterion alone, in unseen patients; lower is better."),
        *_curves(comparison, score, survival_name(study.cohort, study.protocol)),
        Text("Reclassification", "heading"),
        Grid(f"Reclassification by {label}", moved.reset_index()),
        note(
            f"Each cell gives the patients, then their risk of the event within {duration(months)} with its 95% "
            "interval. Cut-offs were set without them."
        ),
    ]
    if absent := [SCORES[key].name for key in CRITERIA if key not in comparison.criteria]:
        blocks.append(note(f"The cohort lacks confirmed inputs for {listing(absent, 8)}."))
    if comparison.after_transplant:
        blocks.append(Text(_SURVEILLANCE))
    return blocks


def _discrimination_table(table: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            row["model"],
            row["patients"],
            interval_in(row, "auc"),
            interval_in(row, "auc_gain", signed=True),
            "–" if np.isnan(row["aic"]) else f"{row['aic']:.1f}",
        )
        for _, row in table.iterrows()
    ]
    return pd.DataFrame(rows, columns=["Model", "Patients", "AUC", "Gain in AUC", "AIC"]).set_index("Model")


def _risk(risk: float, low: float, high: float) -> str:
    """A group with no events has no interval."""
    return f"{percent(risk)} ({100 * low:.0f} to {100 * high:.0f})" if high > low else percent(risk)


def _reclassification_table(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, groups in table.groupby("criteria", sort=False):
        cells = [
            f"{patients:,.0f}: {_risk(*risk)}" if patients >= FEWEST_SHOWN else f"Under {FEWEST_SHOWN}"
            for patients, *risk in groups[["patients", "risk", "risk_low", "risk_high"]].to_numpy()
        ]
        rows.append((name, *cells, f"{groups['candidates_gained'].iloc[0]:+d}"))
    return pd.DataFrame(rows, columns=["Criteria", *_FOUR_WAYS, "Candidates gained"]).set_index("Criteria")


def _by_criterion(comparison: CriteriaComparison, key: str) -> _Division:
    return comparison.criteria[key], [group.capitalize() for group in SCORES[key].group_names]


def _four_ways(comparison: CriteriaComparison, key: str) -> _Division:
    """Low risk first, so that both high-risk groups are drawn in warm colours."""
    beyond = comparison.criteria[key]
    return np.where(comparison.high_risk, 2 + beyond, beyond), [*_FOUR_WAYS[::2], *_FOUR_WAYS[1::2]]


def _curves(comparison: CriteriaComparison, score: Score, measure: str) -> list[Plot]:
    label = comparison.label
    divisions = {
        label: (comparison.high_risk.astype(float), ["Low risk", "High risk"]),
        f"{score.name}, beside {label}": _by_criterion(comparison, score.key),
        f"{score.name} and {label}": _four_ways(comparison, score.key),
    }
    for key, groups in comparison.explant_scores.items():
        name = SCORES[key].name
        divisions[f"{name} score"] = groups, [f"{name} {group}" for group in SCORES[key].group_names]
    return _plots(comparison, divisions, measure)


def _plots(comparison: CriteriaComparison, divisions: dict[str, _Division], measure: str) -> list[Plot]:
    evaluation = comparison.evaluation
    shown = measure if evaluation.outcome.competing is None else "Cumulative incidence"
    plots = []
    for division, (groups, names) in divisions.items():
        curves, test = held_out_survival(evaluation, groups, names)
        plot = survival.kaplan_meier(curves, test, evaluation.outcome.reach, measure)
        plots.append(Plot(f"{shown} by {division}", plot, half=True))
    return plots


def centres(study: Study) -> list[Block]:
    """Predicted and observed risk in each centre's risk groups."""
    months = study.evaluation.main_horizon
    if not study.cohort.settings.centre or months is None:
        return [finding("Name a centre column on the Cohort screen to see the scores by centre.")]
    table = scores_by_centre(study, months)
    if table.empty:
        return [finding(f"No centre has {FEWEST_SHOWN} unseen patients in one risk group.")]
    scores = {f"{row.centre}, {row.risk_group} risk": row.predicted for row in table.head(_MOST_BOXES).itertuples()}
    rows = [
        (
            row.centre,
            row.risk_group.capitalize(),
            row.patients,
            percent(np.median(row.predicted)),
            _risk(row.risk, row.risk_low, row.risk_high),
            p_value(row.p),
        )
        for row in table.itertuples()
    ]
    headings = ["Centre", "Risk group", "Patients", "Median predicted risk", "Observed risk", "p"]
    return [
        finding("The model's scores in each centre's risk groups."),
        Plot("Scores by centre", steps.scores_by_group(scores, f"Predicted risk within {duration(months)}")),
        note("Boxes span the quartiles, and whiskers the 5th to 95th percentile."),
        Grid(f"Risk within {duration(months)} by centre", pd.DataFrame(rows, columns=headings)),
        note(
            "The p-value compares a centre's groups on the outcome, not on the scores that formed them. Groups of "
            "under five patients are left out."
        ),
    ]


def sensitivity(study: Study, outside: Validation | None = None) -> list[Block]:
    """The saved model's results, as the patients and the endpoint are varied."""
    comparison = criteria_comparisons(study, outside)[0]
    months = comparison.evaluation.main_horizon
    if months is None:
        return [finding("Too few unseen patients had the event for a sensitivity analysis.")]
    table = sensitivity_analysis(comparison, complete_records(outside or study), months)
    rows = [
        (row["analysis"], row["patients"], row["events"], *(interval_in(row, measure) for measure in MEASURES))
        for _, row in table.iterrows()
        if row["patients"] >= FEWEST_SHOWN
    ]
    headings = ["Analysis", "Patients", "Events", "C-index", "AUC", "Sensitivity", "Specificity"]
    c_indices = table["c_index"].dropna()
    return [
        finding(
            f"The C-index is {c_indices.iloc[0]:.2f}, and runs from {c_indices.min():.2f} to {c_indices.max():.2f} "
            "across these analyses."
        ),
        Grid("Sensitivity analysis", pd.DataFrame(rows, columns=headings)),
        note(
            f"The same unseen predictions throughout, with 95% intervals. The last three are at {duration(months)}; "
            "sensitivity and specificity are those of the high-risk group. A dash means too few events. Patients who "
            "are more alike give a lower C-index. The choice of variations is HLPL's, not the paper's."
        ),
    ]


def other_moment(study: Study) -> list[Block]:
    """The vote among the variables of the moment that the saved model does not predict at."""
    try:
        stages = at_other_moment(study)
    except InputError as refusal:
        return [finding(f"The variables of the other moment cannot be compared. {refusal.message}")]
    if stages is None:
        return [finding("The cohort's settings fix the moment of prediction, so there is no other.")]
    when = str(stages.protocol.patients.moment).replace("surgery", "transplant")
    selection = [
        b if isinstance(b, Text) else replace(b, title=f"{b.title}, {when}") for b in risk_factors.selection(stages)
    ]
    return [finding(f"The variables that would be chosen {when}."), *selection]
