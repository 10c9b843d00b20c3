"""Two treatments compared by a hazard ratio: crude, with overlap weights, in matched pairs, and in subgroups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.errors import InputError
from hlpl_core.protocols.schema import Treatment
from hlpl_core.stats.cox import fit_cox
from hlpl_core.stats.description import group_differences
from hlpl_core.stats.hazard_ratios import ratio_columns
from hlpl_core.stats.matching import highest_first_pairs, nearest_pairs
from hlpl_core.stats.pooling import rubins_rules
from hlpl_core.stats.weighted_cox import fit_weighted_cox
from hlpl_core.study.inference.arms import (
    LEAST_EVENTS,
    LEAST_PATIENTS,
    LogRatio,
    Treated,
    effective_patients,
    finite,
    imputed_propensities,
    months_compared,
    treated_patients,
)
from hlpl_core.study.inference.treatment import Arm, pooled_arms, survival_by_arm
from hlpl_core.study.inference.treatment_subgroups import chosen_subgroups, ratios_within, subgroup_table
from hlpl_core.threads import one_thread

CRUDE = "Crude"
WEIGHTED = "Overlap weights"
MATCHED = "Matched pairs"


@dataclass(frozen=True, eq=False)
class ArmComparison:
    """The second of `treated.names` against the first. Weights are (n,), and averaged over the imputations."""

    treated: Treated
    settings: Treatment
    # A row for each method that the data support: patients, events, reference_patients, reference_events,
    # coefficient, error, p, hazard_ratio, low and high.
    ratios: pd.DataFrame
    overlap_weights: Floats
    matched_share: Floats  # of the imputations in which each patient was matched
    matched_curves: list[Arm]  # empty if matching failed
    subgroups: pd.DataFrame  # as `subgroup_table`
    imputations: int
    not_done: list[str]  # a sentence for each analysis that the data could not support
    subgroups_not_done: list[str]

    @property
    def pairs(self) -> int:
        return round(self.matched_share.sum() / 2)

    @cached_property
    def balance(self) -> pd.DataFrame:
        """Each confounder's standardised difference, on recorded values: `before`, `weighted` and `matched`."""
        confounders = self.treated.confounders
        arms = self.treated.members
        table = pd.DataFrame({"variable": [variable.label for variable in confounders.variables]})
        weights = {"before": np.ones(len(confounders)), "weighted": self.overlap_weights, "matched": self.matched_share}
        return table.assign(**{name: group_differences(confounders, arms, own)["smd"] for name, own in weights.items()})


def compare_arms(cohort: Cohort, settings: Treatment | None = None, seed: int = 0) -> ArmComparison:
    """The two arms that `settings` name, or else the two largest, from the landmark.

    The weights and the pairs are found afresh in each imputation, and the ratios pooled by Rubin's rules. Errors are
    robust, and clustered by pair after matching (Austin, Statistics in Medicine 2013).
    """
    settings = settings or Treatment()
    treated = treated_patients(cohort, settings, two_arms=True)
    if min(treated.outcome.event[rows].sum() for rows in treated.members.values()) < LEAST_EVENTS:
        raise InputError(f"A hazard ratio needs {LEAST_EVENTS} events in each arm. Choose other arms.")
    months = months_compared(treated)
    subgroups, subgroups_not_done = chosen_subgroups(treated, settings.subgroups)
    everyone = np.arange(len(treated.arm))
    match = nearest_pairs if settings.match_first == "closest" else highest_first_pairs
    overlap = []
    matchings = []
    weighted = []
    matched = []
    within = []
    with one_thread():
        crude = fit_cox(treated.arm[:, None].astype(float), treated.outcome)
        for imputed in imputed_propensities(treated, settings, seed):
            weights = imputed.propensity.weights
            pairs = match(imputed.propensity.log_odds, treated.arm == 1, settings.caliper, seed)
            overlap.append(weights)
            matchings.append(np.isin(everyone, pairs).astype(float))
            weighted.append(_robust_ratio(treated, everyone, weights, everyone))
            matched.append(_robust_ratio(treated, pairs.ravel(), np.ones(pairs.size), np.arange(pairs.size) // 2))
            within.append([ratios_within(treated, imputed, groups) for groups in subgroups])
    everyone_once = np.ones(len(everyone))
    matched_share = np.mean(matchings, axis=0)
    rows = {
        CRUDE: _row(treated, [finite(crude.coefficients[0], crude.covariance[0, 0])], everyone_once),
        WEIGHTED: _row(treated, weighted, everyone_once),
        MATCHED: _row(treated, matched, matched_share),
    }
    if rows[CRUDE] is None:
        raise InputError("The two arms' events do not overlap in time, so there is no hazard ratio. Choose other arms.")
    too_unlike = "the arms hardly overlap, or too few events are left. Adjust for fewer variables"
    reasons = {
        WEIGHTED: f"There is no weighted ratio: {too_unlike}.",
        MATCHED: f"There is no matched ratio: {too_unlike}, or widen the caliper.",
    }
    curves = []
    if rows[MATCHED]:
        reach = min(treated.outcome[own & (matched_share > 0.5)].reach for own in treated.members.values())
        months = months[months <= max(reach, months[1])]
        results = [survival_by_arm(treated.outcome, treated.arm, own, months) for own in matchings]
        curves = pooled_arms(treated, months, results, matchings)
    return ArmComparison(
        treated=treated,
        settings=settings,
        ratios=pd.DataFrame([{"method": method} | row for method, row in rows.items() if row]),
        overlap_weights=np.mean(overlap, axis=0),
        matched_share=matched_share,
        matched_curves=curves,
        subgroups=subgroup_table(treated, subgroups, within),
        imputations=len(overlap) if len(overlap) > 1 else 0,
        not_done=[reason for method, reason in reasons.items() if rows[method] is None],
        subgroups_not_done=subgroups_not_done,
    )


def _robust_ratio(treated: Treated, rows: Ints, weights: Floats, clusters: Ints) -> LogRatio | None:
    """Of the patients at `rows`, who have these `weights` and `clusters`."""
    arm = treated.arm[rows]
    outcome = treated.outcome[rows]
    for members in (arm == 0, arm == 1):
        if outcome.event[members].sum() < LEAST_EVENTS or effective_patients(weights[members]) < LEAST_PATIENTS:
            return None
    fit = fit_weighted_cox(arm[:, None].astype(float), outcome, weights)
    return finite(fit.coefficients[0], fit.covariance(clusters)[0, 0])


def _row(treated: Treated, ratios: Sequence[LogRatio | None], counted: Floats) -> dict[str, float] | None:
    """None unless every imputation gave a ratio. Each patient is `counted` (n,) so many times."""
    if None in ratios:
        return None
    estimates, variances = np.array(ratios).T
    pooled = ratio_columns(rubins_rules(estimates[:, None], variances[:, None]))
    return {**treated.counts(counted), **{name: float(values[0]) for name, values in pooled.items()}}
