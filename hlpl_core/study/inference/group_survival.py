"""Kaplan-Meier curves of groups of patients, and the tests that compare them."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.cohort.variable import Variable
from hlpl_core.outcome import Outcome
from hlpl_core.stats.hazard_ratios import Z_95, finite_fit
from hlpl_core.stats.kaplan_meier import Curve, LogRank, curves_by, groups_of, log_rank
from hlpl_core.study.performance.evaluation import Evaluation

TestedCurves = tuple[list[Curve], LogRank | None]  # one group alone has no test


def survival_by(outcome: Outcome, variable: Variable, values: Floats, ordered: bool = False) -> TestedCurves:
    """A curve for each level of a variable, or each third of a number, and the log-rank test."""
    curves = curves_by(outcome, *groups_of(variable, values), ordered=ordered)
    return curves, log_rank(curves)


def held_out_survival(evaluation: Evaluation, groups: Floats, names: list[str]) -> TestedCurves:
    """For ordered groups of unseen patients. The statistic is scaled down because the folds share training patients."""
    curves = curves_by(evaluation.outcome, groups, names, ordered=True)
    test = log_rank(curves)
    return curves, test and LogRank(test.chi_square / evaluation.inflation, test.df)


def risk_group_curves(evaluation: Evaluation) -> TestedCurves:
    """For the model's risk groups, from the lowest."""
    once = evaluation.once
    names = [f"{name.capitalize()} risk" for name in once.group_names]
    return held_out_survival(once, once.held.risk_group.astype(float), names)


def risk_group_ratios(evaluation: Evaluation) -> Floats:
    """(groups - 1, 3): each risk group's hazard ratio against the lowest, with its 95% Wald limits."""
    once = evaluation.once
    groups = once.held.risk_group
    indicators = groups[:, None] == np.unique(groups)[1:]
    fit, _ = finite_fit(indicators.astype(float), once.outcome)
    margins = Z_95 * fit.errors * np.sqrt(evaluation.inflation)
    return np.exp(np.column_stack([fit.coefficients, fit.coefficients - margins, fit.coefficients + margins]))
