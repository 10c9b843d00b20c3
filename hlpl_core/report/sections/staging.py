"""What stages and published scores add to the sections on discrimination and decisions."""

from collections.abc import Sequence

import pandas as pd

from hlpl_core.figures import validation
from hlpl_core.report.blocks import Block, Grid, Plot, Text, interval, interval_in, note, those_that_apply
from hlpl_core.study.performance.comparison import Ranking
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.study.performance.staging import StagedDecisions, auc_beside, comparable, decisions_beside, strongest
from hlpl_core.wording import count, duration, listing, percent

_AT_BASELINE = "Stages and scores are those of baseline, so they are set beside the model only from baseline."


def auc_table(evaluation: Evaluation, scores: Sequence[Ranking], months: float) -> list[Block]:
    """The AUC of every stage and score, and the model's gain over it."""
    if not comparable(evaluation, scores):
        return [note(_AT_BASELINE)] if scores and evaluation.landmark else []
    table = auc_beside(evaluation, scores, [months])
    rows = [
        (row["model"], f"{row['patients']:,}", interval_in(row, "auc"), interval_in(row, "auc_gain", signed=True))
        for _, row in table.iterrows()
    ]
    remarks = {
        "A gain is the model's advantage, on the same patients and resamples.": True,
        "A stage or score is measured and drawn where it is known.": table["patients"].nunique() > 1,
        "The figures show the stages and scores with the highest C-index.": (
            len(strongest(evaluation, scores)) < len(rows) - 1
        ),
    }
    return [
        Grid(
            f"AUC at {duration(months)}, beside stages and scores",
            pd.DataFrame(rows, columns=["Model", "Patients", "AUC", "Gain in AUC"]),
        ),
        note(" ".join(those_that_apply(remarks))),
    ]


def decisions(evaluation: Evaluation, scores: Sequence[Ranking], months: float) -> list[Block]:
    """The decision curves of the model and the strongest stages and scores, with how those got their risks."""
    curves = decisions_beside(evaluation, scores, months)
    if curves is None:
        why = _AT_BASELINE if evaluation.landmark else "Too few of these patients have a stage or score to draw it."
        return [note(why)] if scores else []
    fairness = (
        "That fits them to these patients, so the model is also shown recalibrated in the same way, and is compared "
        "in that form."
        if curves.recalibrated
        else "The model was calibrated in this cohort too, so neither has an advantage."
    )
    table = pd.DataFrame({"Threshold": curves.thresholds} | curves.benefits)
    gains = [(label, interval(gain, 3, signed=True)) for label, gain in curves.gains.items()]
    plot = validation.decision_curves(curves.thresholds, curves.benefits)
    return [
        Text(_verdict(curves), lead="Against staging."),
        Plot(f"Decision curves at {duration(months)}, beside staging", plot),
        Grid(
            "Mean gain in net benefit",
            pd.DataFrame(gains, columns=["Over", "Mean gain in net benefit (95% CI)"]),
            supplementary=True,
        ),
        Grid("Net benefit beside stages and scores", table.round(3), shown=False),
        note(
            f"In the {count(curves.patients, 'patient')} for whom all of these are known. A stage's risk is that seen "
            "at that stage in the other folds, and a score's is from a logistic curve fitted there, so no one's own "
            f"outcome is used. {fairness}"
        ),
    ]


def _verdict(curves: StagedDecisions) -> str:
    gains = curves.gains.items()
    verdicts = {
        "clearly above that of": [label for label, gain in gains if gain.low > 0],
        "clearly below that of": [label for label, gain in gains if gain.high < 0],
        "not clearly different from that of": [label for label, gain in gains if gain.low <= 0 <= gain.high],
    }
    said = [f"{verdict} {listing(labels)}" for verdict, labels in verdicts.items() if labels]
    model = "recalibrated model" if curves.recalibrated else "model"
    low, high = map(percent, curves.thresholds[[0, -1]])
    return f"On average from {low} to {high}, the {model}'s net benefit is {'; '.join(said)}."
