"""Comparing treatment groups that were chosen, not randomised."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.model.card import Estimate
from hlpl_core.outcome import Outcome
from hlpl_core.protocols.schema import Treatment
from hlpl_core.stats.balance import check_balance
from hlpl_core.stats.pooling import Inference, rubins_rules
from hlpl_core.stats.propensity import Propensity
from hlpl_core.stats.weighted_survival import weighted_survival
from hlpl_core.study.inference.arms import (
    LEAST_PATIENTS,
    Treated,
    effective_patients,
    imputed_propensities,
    months_compared,
    treated_patients,
)
from hlpl_core.threads import one_thread


@dataclass(frozen=True, eq=False)
class Arm:
    """Survival here is being alive and free of the event, so a competing event ends it too."""

    name: str
    patients: int
    events: int
    effective: float  # the number of equally weighted patients that would be as informative
    months: Floats
    survival: Floats  # (3, months): the estimate, and the low and high ends of its interval
    mean_months: Estimate  # restricted
    difference: Estimate | None  # from the first arm


@dataclass(frozen=True, eq=False)
class TreatmentComparison:
    crude: list[Arm]
    adjusted: list[Arm]
    # variable; before and after, the largest standardised difference between two arms' means; and unbalanced
    balance: pd.DataFrame
    propensity: Floats  # (n, arms)
    arm: Ints
    landmark: float
    horizon: float  # from the landmark
    before_landmark: int
    events_before_landmark: int
    imputations: int
    too_small: list[str]
    unrecorded: list[str]  # variables that an arm lacks, and so were not adjusted for
    plain: bool = False  # the model of treatment had no penalty, curves or products

    @property
    def unbalanced(self) -> list[str]:
        return list(self.balance.loc[self.balance["unbalanced"], "variable"])

    @property
    def hardly_overlap(self) -> bool:
        return min(arm.effective for arm in self.adjusted) < LEAST_PATIENTS


def compare_treatments(cohort: Cohort, settings: Treatment | None = None, seed: int = 0) -> TreatmentComparison:
    """Survival from the landmark, among those still followed then: crude, and with overlap weights.

    Overlap weights favour patients who might have had any of the treatments, and are never extreme. They are fitted
    in each imputation of the confounders, and the results are pooled (Leyrat and others, 2019).
    """
    settings = settings or Treatment()
    treated = treated_patients(cohort, settings)
    confounders = treated.confounders
    outcome = treated.outcome
    arm = treated.arm
    months = months_compared(treated)
    with one_thread():
        crude = survival_by_arm(outcome, arm, np.ones(len(arm)), months)
        results = []
        balances = []
        chances = []
        weights = []
        for imputed in imputed_propensities(treated, settings, seed):
            propensity = imputed.propensity
            results.append(survival_by_arm(outcome, arm, propensity.weights, months, propensity))
            balances.append(
                check_balance(imputed.columns, imputed.owners, arm, propensity.weights, len(confounders.variables))
            )
            chances.append(propensity.chances)
            weights.append(propensity.weights)
    balance = pd.DataFrame(
        {
            "variable": [variable.label for variable in confounders.variables],
            "before": np.mean([check.before for check in balances], axis=0),
            "after": np.mean([check.after for check in balances], axis=0),
            "unbalanced": np.mean([check.excess for check in balances], axis=0) > 0,
        }
    )
    return TreatmentComparison(
        crude=pooled_arms(treated, months, [crude], [np.ones(len(arm))]),
        adjusted=pooled_arms(treated, months, results, weights),
        balance=balance[np.isfinite(balance["before"])].sort_values(["unbalanced", "before"], ascending=False),
        propensity=np.mean(chances, axis=0),
        arm=arm,
        landmark=treated.landmark,
        horizon=int(months[-1]),
        before_landmark=treated.before_landmark,
        events_before_landmark=treated.events_before_landmark,
        imputations=len(results) if len(results) > 1 else 0,
        too_small=treated.too_small,
        unrecorded=treated.unrecorded,
        plain=settings.propensity == "plain",
    )


def survival_by_arm(
    outcome: Outcome, arm: Ints, weights: Floats, months: Floats, propensity: Propensity | None = None
) -> tuple[Floats, Floats]:
    """Estimates and their variances, each (arms, months + 2): the curve, its mean, and that less the first arm's."""
    estimates = []
    variances = []
    first = None
    for place in range(arm.max() + 1):
        estimate, influence = weighted_survival(outcome, weights * (arm == place), months)
        influence = propensity.allowing_for_the_fit(influence) if propensity else influence
        first = first or (estimate[-1], influence[:, -1])
        estimates.append(np.r_[estimate, estimate[-1] - first[0]])
        variances.append(np.r_[(influence**2).sum(axis=0), ((influence[:, -1] - first[1]) ** 2).sum()])
    return np.array(estimates), np.array(variances)


def pooled_arms(
    treated: Treated, months: Floats, results: Sequence[tuple[Floats, Floats]], weights: Sequence[Floats]
) -> list[Arm]:
    """`results` and `weights` have an entry for each imputation."""
    pooled = rubins_rules(*np.stack(results, axis=1))
    horizon = months[-1]
    arms = []
    for place, (name, members) in enumerate(treated.members.items()):
        band = np.array([pooled.value[place, :-2], pooled.low[place, :-2], pooled.high[place, :-2]]).clip(0, 1)
        arms.append(
            Arm(
                name=name,
                patients=int(members.sum()),
                events=int(treated.outcome.event[members].sum()),
                effective=float(np.mean([effective_patients(own[members]) for own in weights])),
                months=months,
                survival=band,
                mean_months=_estimate(pooled, (place, -2), int(members.sum()), (0, horizon)),
                difference=_estimate(pooled, (place, -1), len(members), (-horizon, horizon)) if place else None,
            )
        )
    return arms


def _estimate(pooled: Inference, cell: tuple[int, int], patients: int, possible: tuple[float, float]) -> Estimate:
    value, low, high = np.clip([pooled.value[cell], pooled.low[cell], pooled.high[cell]], *possible)
    return Estimate(value=value, low=low, high=high, n=patients)
