"""Whether the ratio of two treatments differs between subgroups of patients.

Overlap weights are fitted again within each subgroup, since weights that balance the whole need not balance its parts
(Yang and others, Statistics in Medicine 2021).
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.errors import InputError
from hlpl_core.protocols.schema import Grouping
from hlpl_core.stats.hazard_ratios import ratio_columns
from hlpl_core.stats.pooling import Pooled, rubins_rules
from hlpl_core.stats.propensity import fit_straight_propensity, standardised
from hlpl_core.stats.weighted_cox import fit_weighted_cox
from hlpl_core.study.inference.arms import (
    LEAST_EVENTS,
    LEAST_PATIENTS,
    Imputed,
    LogRatio,
    Treated,
    effective_patients,
    finite,
)
from hlpl_core.study.inference.groupings import Groups, column_named, divided

_COLUMNS = (
    *("variable", "subgroup", "patients", "events", "reference_patients", "reference_events"),
    *("coefficient", "error", "p", "hazard_ratio", "low", "high", "interaction_p"),
)


def chosen_subgroups(treated: Treated, groupings: Sequence[Grouping]) -> tuple[list[Groups], list[str]]:
    """Those that can be formed, and why the others cannot. A number with no cut is cut at its median."""
    formed = []
    refusals = []
    for grouping in groupings:
        try:
            variable, _ = column_named(treated.confounders, grouping.variable)
            if grouping.cut == "searched":
                raise InputError(f"The cut of {variable.label} for subgroups may not be searched for. Give a value.")
            cut = "median" if grouping.cut is None and not variable.levels else grouping.cut
            formed.append(divided(treated.confounders, grouping.variable, cut))
        except InputError as refusal:
            refusals.append(refusal.message)
    return formed, refusals


def ratios_within(treated: Treated, imputed: Imputed, groups: Groups) -> list[LogRatio | None]:
    """For each subgroup, in one imputation; None where the data cannot give one."""
    # The whole cohort's score brings with it the curves and products that a subgroup is too small to fit.
    columns = np.column_stack([imputed.columns, imputed.propensity.log_odds])
    return [_ratio_among(treated, columns[rows], rows) for rows in groups.members.values()]


def _ratio_among(treated: Treated, columns: Floats, rows: Bools) -> LogRatio | None:
    arm = treated.arm[rows]
    outcome = treated.outcome[rows]
    arms = (arm == 0, arm == 1)
    if any(own.sum() < LEAST_PATIENTS or outcome.event[own].sum() < LEAST_EVENTS for own in arms):
        return None
    propensity = fit_straight_propensity(standardised(columns[:, np.ptp(columns, axis=0) > 0]), arm)
    if any(effective_patients(propensity.weights[own]) < LEAST_PATIENTS for own in arms):
        return None
    fit = fit_weighted_cox(arm[:, None].astype(float), outcome, propensity.weights)
    # Errors that took the weights as given would be too large, and the test of interaction would seldom reject.
    return finite(fit.coefficients[0], float((propensity.allowing_for_the_fit(fit.influence) ** 2).sum()))


def subgroup_table(
    treated: Treated, subgroups: Sequence[Groups], within: Sequence[Sequence[list[LogRatio | None]]]
) -> pd.DataFrame:
    """A row for each subgroup. `within` holds `ratios_within`, by imputation and then by variable.

    A ratio is NaN where the data cannot give one, and so are the counts where an arm has under five patients.
    """
    lines = []
    for place, groups in enumerate(subgroups):
        by_subgroup = list(zip(*(ratios[place] for ratios in within), strict=True))
        fitted = {at: np.array(ratios) for at, ratios in enumerate(by_subgroup) if None not in ratios}
        interaction_p = _interaction_p(np.stack(list(fitted.values()), axis=1)) if len(fitted) > 1 else np.nan
        for at, (name, rows) in enumerate(groups.members.items()):
            line = {"variable": groups.variable.label, "subgroup": name, "interaction_p": interaction_p}
            counts = treated.counts(rows.astype(float))
            if min(counts["patients"], counts["reference_patients"]) >= FEWEST_SHOWN:
                line |= counts
            if at in fitted:
                pooled = ratio_columns(rubins_rules(fitted[at][:, :1], fitted[at][:, 1:]))
                line |= {column: float(values[0]) for column, values in pooled.items()}
            lines.append(line)
    return pd.DataFrame(lines, columns=list(_COLUMNS))


def _interaction_p(ratios: Floats) -> float:
    """The Wald test that independent subgroups share one ratio. `ratios` is (imputations, subgroups, 2)."""
    estimates = ratios[:, :, 0]
    variances = ratios[:, :, 1].mean(axis=0)
    return Pooled(estimates[:, 1:] - estimates[:, :1], np.diag(variances[1:]) + variances[0]).joint_p
