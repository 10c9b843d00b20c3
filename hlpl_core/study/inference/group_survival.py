"""Survival or incidence curves of groups of patients, and the tests that compare them."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.cohort.variable import Variable
from hlpl_core.outcome import Outcome
from hlpl_core.stats.hazard_ratios import Z_95, finite_fine_gray, finite_fit
from hlpl_core.stats.kaplan_meier import Curve, CurveTest, compare_curves, curves_by, groups_of
from hlpl_core.study.performance.evaluation import Evaluation

TestedCurves = tuple[list[Curve], CurveTest | None]  # one group alone has no test


def survival_by(outcome: Outcome, variable: Variable, values: Floats, ordered: bool = False) -> TestedCurves:
    """A curve for each level of a variable, or each third of a number, and their test."""
    curves = curves_by(outcome, *groups_of(variable, values), ordered=ordered)
    return curves, compare_curves(curves)


def held_out_survival(evaluation: Evaluation, groups: Floats, names: list[str]) -> TestedCurves:
    """For ordered groups of unseen patients. The statistic is scaled down because the folds share training patients."""
    curves = curves_by(evaluation.outcome, groups, names, ordered=True)
    test = compare_curves(curves)
    return curves, test and test.deflated(evaluation.inflation)


def risk_group_curves(evaluation: Evaluation) -> TestedCurves:
    """For the model's risk groups, from the lowest."""
    once = evaluation.once
    names = [f"{name.capitalize()} risk" for name in once.group_names]
    return held_out_survival(once, once.held.risk_group.astype(float), names)


def risk_group_ratios(evaluation: Evaluation) -> Floats:
    """(groups - 1, 3): each risk group's hazard ratio against the lowest, with its 95% Wald limits.

    Where events compete it is Fine and Gray's, which describes the incidence curves beside it.
    """
    once = evaluation.once
    groups = once.held.risk_group
    indicators = groups[:, None] == np.unique(groups)[1:]
    fitter = finite_fit if once.outcome.competing is None else finite_fine_gray
    fit, _ = fitter(indicators.astype(float), once.outcome, None)
    margins = Z_95 * fit.errors * np.sqrt(evaluation.inflation)
    return np.exp(np.column_stack([fit.coefficients, fit.coefficients - margins, fit.coefficients + margins]))
