"""What acting on a model's predictions would gain: ROC curves and decision curves, in unseen patients."""

from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.metrics.decisions import net_benefit_draws, roc_curve
from hlpl_core.model.card import Estimate
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.training.testing import PLAIN_COX


@dataclass(frozen=True, eq=False)
class DecisionCurves:
    """Net benefit at each threshold of risk (Vickers and Elkin, Medical Decision Making 2006)."""

    thresholds: Floats
    model: list[Estimate | None]
    others: dict[str, Floats]  # of plain Cox, and of acting on all or on none, by label
    useful: tuple[float, float] | None  # the widest span of thresholds where the model clearly beats all and none


def roc(evaluation: Evaluation, risk: Floats, months: float) -> tuple[Floats, Floats]:
    """False and true positive rates by `months`, weighted for censoring, among the patients who have a `risk`."""
    known = ~np.isnan(risk)
    return roc_curve(evaluation.outcome[known], risk[known], months)[:2]


def decision_curves(evaluation: Evaluation, months: float) -> DecisionCurves:
    """For the risk by `months`."""
    risk = evaluation.risk_at(months)
    thresholds = risk_thresholds(risk)

    def draws(predicted: Floats) -> Floats:
        return net_benefit_draws(evaluation.outcome, predicted, months, thresholds, evaluation.bootstrap)

    model = draws(risk)
    act_on_all = draws(np.ones(len(risk)))
    others = {}
    if PLAIN_COX in evaluation.labels:
        others[evaluation.labels[PLAIN_COX]] = draws(evaluation.risk_at(months, PLAIN_COX))[0]
    others |= {"Act on all": act_on_all[0], "Act on none": np.zeros(len(thresholds))}

    useful = _clear_span(evaluation, model - np.maximum(act_on_all, 0), thresholds)
    return DecisionCurves(thresholds, [evaluation.estimate(column, (-np.inf, 1)) for column in model.T], others, useful)


def risk_thresholds(risk: Floats) -> Floats:
    """Each whole percentage, up to a little past nearly all the predictions."""
    highest = np.clip(np.quantile(risk, 0.98) + 0.05, 0.1, 0.95)
    return np.arange(1, 100 * highest) / 100


def _clear_span(evaluation: Evaluation, gains: Floats, thresholds: Floats) -> tuple[float, float] | None:
    """The widest span of thresholds where a gain in net benefit (1 + draws, thresholds) is clear.

    Even a useless model's curve lies above another somewhere, so the gain's whole interval must be above 0.
    """
    estimates = map(evaluation.bootstrap.estimate, gains.T)
    better = np.flatnonzero([gain is not None and gain.low > 0 for gain in estimates])
    runs = np.split(better, 1 + np.flatnonzero(np.diff(better) > 2))
    run = max(runs, key=lambda run: gains[0, run].sum() if len(run) > 2 else 0)  # where the model gains most
    return (thresholds[run[0]], thresholds[run[-1]]) if len(run) > 2 else None
