"""Survival or incidence curves of groups of patients, and the tests that compare them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.cohort.variable import Variable
from hlpl_core.outcome import Outcome
from hlpl_core.stats.hazard_ratios import Z_95, finite_fine_gray, finite_fit
from hlpl_core.stats.kaplan_meier import SEARCHED, Curve, CurveTest, compare_curves, curves_by, groups_of
from hlpl_core.study.inference.groupings import Groups
from hlpl_core.study.performance.evaluation import Evaluation

YEARS = (12.0, 36.0, 60.0)  # the horizons that papers give, in months
TestedCurves = tuple[list[Curve], CurveTest | None]  # one group alone has no test


def survival_by(outcome: Outcome, variable: Variable, values: Floats) -> TestedCurves:
    """A curve for each level of a variable, or each third of a number, and their test."""
    curves = curves_by(outcome, *groups_of(variable, values))
    return curves, compare_curves(curves)


def survival_of(outcome: Outcome, groups: Groups) -> TestedCurves:
    """A curve for each group, and their test. That of a searched cut allows for the search."""
    curves = curves_by(outcome, groups.places, groups.names, ordered=groups.variable.kind != "category")
    if search := groups.search:
        return curves, CurveTest(search.statistic**2, 1, SEARCHED, corrected_p=search.p)
    return curves, compare_curves(curves)


def survival_summary(curves: Sequence[Curve], horizons: Sequence[float] = YEARS) -> pd.DataFrame:
    """For each group, the median in months and the survival at each horizon, with 95% limits.

    A value is NaN where the median is not reached, or under five patients were followed to the horizon. Where events
    compete, survival is 1 - the cumulative incidence, and there is no median. At 0 or 1 there are no limits, since an
    interval of no width would claim certainty.
    """
    rows: list[tuple[object, ...]] = []
    for curve in curves:
        if curve.outcome.competing is None:
            rows.append((curve.name, "median", np.nan, curve.median, *curve.median_interval))
        shares = np.where(curve.outcome.at_risk(horizons) >= FEWEST_SHOWN, curve.at(horizons), np.nan)
        shares[1:, shares[1] == shares[2]] = np.nan
        rows += [(curve.name, "survival", months, *own) for months, own in zip(horizons, shares.T, strict=True)]
    numbers = ["months", "value", "low", "high"]
    return pd.DataFrame(rows, columns=["group", "measure", *numbers]).astype(dict.fromkeys(numbers, float))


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
