"""The tables and figures of the transplant paper."""

import numpy as np
import pandas as pd

from hlpl_core.clinical.scores import SCORES, Score
from hlpl_core.cohort.cells import read_levels
from hlpl_core.figures import steps, survival, validation
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval_in, note
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.study.engine import Study
from hlpl_core.study.inference.group_survival import held_out_survival
from hlpl_core.study.papers.transplant import CRITERIA, CriteriaComparison, criteria_comparisons
from hlpl_core.study.performance.decisions import roc
from hlpl_core.wording import duration, listing, percent

_FOUR_WAYS = ("Within, low risk", "Within, high risk", "Beyond, low risk", "Beyond, high risk")
_SURVEILLANCE = (
    "For its post-operative high-risk group, the transplant paper suggests checks at least every 2 months "
    "for two years, "
    "every 3 months in the third, and every 6 months after that. That is the paper's suggestion, not HLPL's."
)


def criteria(study: Study) -> list[Block]:
    """Each of the study's moments of prediction against the criteria."""
    return [block for comparison in criteria_comparisons(study) for block in against_criteria(study, comparison)]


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


def _reclassification_table(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, groups in table.groupby("criteria", sort=False):
        cells = [
            f"{patients:,.0f}: {percent(risk)} ({100 * low:.0f} to {100 * high:.0f})" if patients else "0"
            for patients, risk, low, high in groups[["patients", "risk", "risk_low", "risk_high"]].to_numpy()
        ]
        rows.append((name, *cells, f"{groups['candidates_gained'].iloc[0]:+d}"))
    return pd.DataFrame(rows, columns=["Criteria", *_FOUR_WAYS, "Candidates gained"]).set_index("Criteria")


def _curves(comparison: CriteriaComparison, score: Score, measure: str) -> list[Plot]:
    evaluation = comparison.evaluation
    label = comparison.label
    beyond = comparison.criteria[score.key]
    divisions = {
        label: (comparison.high_risk.astype(float), ["Low risk", "High risk"]),
        f"{score.name}, beside {label}": (beyond, [group.capitalize() for group in score.group_names]),
        # Low risk first, so that both high-risk groups are drawn in warm colours.
        f"{score.name} and {label}": (
            np.where(comparison.high_risk, 2 + beyond, beyond),
            [*_FOUR_WAYS[::2], *_FOUR_WAYS[1::2]],
        ),
    }
    for key, groups in comparison.explant_scores.items():
        name = SCORES[key].name
        divisions[f"{name} score"] = groups, [f"{name} {group}" for group in SCORES[key].group_names]
    shown = measure if evaluation.outcome.competing is None else "Cumulative incidence"
    plots = []
    for division, (groups, names) in divisions.items():
        curves, test = held_out_survival(evaluation, groups, names)
        plot = survival.kaplan_meier(curves, test, evaluation.outcome.reach, measure)
        plots.append(Plot(f"{shown} by {division}", plot, half=True))
    return plots


def centres(study: Study) -> list[Block]:
    """Predicted risk in each centre's risk groups."""
    evaluation = study.evaluation.once
    column = study.cohort.settings.centre
    if not column or evaluation.main_horizon is None:
        return [finding("Name a centre column on the Cohort screen to see the scores by centre.")]
    levels = read_levels(study.cohort.roles[column].iloc[evaluation.held.rows])
    risk = evaluation.risk_at(evaluation.main_horizon)
    groups = evaluation.held.risk_group
    scores = {
        f"{centre}, {name} risk": risk[members]
        for code, centre in sorted(enumerate(levels.labels[:10]), key=lambda pair: pair[1])
        for group, name in enumerate(evaluation.group_names)
        if (members := (levels.codes == code) & (groups == group)).sum() >= 5
    }
    title = f"Predicted risk within {duration(evaluation.main_horizon)}"
    return [
        finding("The model's scores in each centre's risk groups."),
        *([Plot("Scores by centre", steps.scores_by_group(scores, title))] if scores else []),
        note(
            "Boxes span the quartiles, and whiskers the 5th to 95th percentile. Groups of under five patients "
            "are left out."
        ),
    ]
