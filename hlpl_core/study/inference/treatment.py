"""Comparing treatment groups that were chosen, not randomised."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_levels import without_rare_levels
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.model.card import Estimate
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.chained import FEWEST_IMPUTATIONS, chained_imputations, imputations_for
from hlpl_core.prepare.numbers import log_floor
from hlpl_core.protocols.schema import Treatment
from hlpl_core.stats.balance import check_balance
from hlpl_core.stats.kaplan_meier import groups_of
from hlpl_core.stats.pooling import Inference, rubins_rules
from hlpl_core.stats.propensity import Propensity, fit_propensity, standardised
from hlpl_core.stats.terms import terms_of
from hlpl_core.stats.weighted_survival import weighted_survival
from hlpl_core.threads import one_thread

_LEAST_PATIENTS = 10
_USUAL_LANDMARK = 3.0  # months
_HORIZONS = (1, 3, 6, 12, 24, 36, 48, 60)
_MANY_VARIABLES = 30
_LEAST_RECORDED = 3  # in each arm: imputation fits a level, and two terms of the outcome, within it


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

    @property
    def unbalanced(self) -> list[str]:
        return list(self.balance.loc[self.balance["unbalanced"], "variable"])

    @property
    def hardly_overlap(self) -> bool:
        return min(arm.effective for arm in self.adjusted) < _LEAST_PATIENTS


def landmark_question() -> Question:
    """Its answers are changes to `Treatment`."""
    return Question(
        "Does follow-up start on the day of treatment? If it starts earlier, say at diagnosis, patients had to live "
        "long enough to be treated, and the comparison must start at a later landmark.",
        "Use --landmark MONTHS, or landmark under [protocol.treatment] in the settings file: 0 if it does, or else "
        "the months by which nearly everyone had been treated.",
        [
            Fix("Yes, it starts at treatment", {"landmark": 0.0}),
            Fix(f"No: compare from {_USUAL_LANDMARK:g} months", {"landmark": _USUAL_LANDMARK}),
        ],
    )


def compare_treatments(cohort: Cohort, settings: Treatment | None = None, seed: int = 0) -> TreatmentComparison:
    """Survival from the landmark, among those still followed then: crude, and with overlap weights.

    Overlap weights favour patients who might have had any of the treatments, and are never extreme. They are fitted
    in each imputation of the confounders, and the results are pooled (Leyrat and others, 2019).
    """
    settings = settings or Treatment()
    if cohort.treatment is None:
        raise InputError("No treatment column has been named. Say which column holds it.", "Use --treatment.")
    if (landmark := settings.landmark) is None:
        raise landmark_question()
    groups, names = groups_of(*cohort.treatment, least=0)
    ended = cohort.outcome.event | (False if cohort.outcome.competing is None else cohort.outcome.competing)
    reached = cohort.outcome.months >= landmark
    kept = [place for place in range(len(names)) if (reached & (groups == place)).sum() >= _LEAST_PATIENTS]
    rows = np.flatnonzero(reached & np.isin(groups, kept))
    wanted = settings.adjust_for or [variable.name for variable in cohort.variables]
    others = [name for name in wanted if name != cohort.settings.treatment]
    confounders = without_rare_levels(cohort.with_variables(others).subset(rows))
    if len(kept) < 2 or not others or not confounders.variables:
        raise InputError(
            f"A comparison needs a predictor to adjust for, and two treatment groups with {_LEAST_PATIENTS} patients "
            f"still followed at {landmark:g} months. Try an earlier landmark."
        )
    arm = np.searchsorted(kept, groups[rows])
    confounders, unrecorded = _recorded_in_every_arm(confounders, arm)
    outcome = Outcome(cohort.outcome.months[rows] - landmark, ended[rows])
    reach = min(outcome[arm == place].reach for place in range(len(kept)))
    horizon = max((months for months in _HORIZONS if months <= reach), default=0)
    if not horizon:
        raise InputError(
            f"One treatment group has under a month of follow-up after {landmark:g} months. Try an earlier landmark."
        )
    months = np.linspace(0, horizon, horizon + 1 if horizon >= 12 else 4 * horizon + 1)
    with one_thread():
        crude = _survival_by_arm(outcome, arm, np.ones(len(arm)), months)
        results = []
        balances = []
        chances = []
        weights = []
        propensity = None
        for columns, owners in _completed_designs(confounders, outcome, arm, seed):
            propensity = fit_propensity(columns, owners, arm, propensity)
            results.append(_survival_by_arm(outcome, arm, propensity.weights, months, propensity))
            balances.append(check_balance(columns, owners, arm, propensity.weights, len(confounders.variables)))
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
    compared = [names[place] for place in kept]
    early = ~reached & np.isin(groups, kept)
    return TreatmentComparison(
        crude=_arms(compared, arm, outcome, months, [crude], [np.ones(len(arm))]),
        adjusted=_arms(compared, arm, outcome, months, results, weights),
        balance=balance[np.isfinite(balance["before"])].sort_values(["unbalanced", "before"], ascending=False),
        propensity=np.mean(chances, axis=0),
        arm=arm,
        landmark=landmark,
        horizon=horizon,
        before_landmark=int(early.sum()),
        events_before_landmark=int(ended[early].sum()),
        imputations=len(results) if len(results) > 1 else 0,
        too_small=[name for place, name in enumerate(names) if place not in kept],
        unrecorded=unrecorded,
    )


def _recorded_in_every_arm(cohort: Cohort, arm: Ints) -> tuple[Cohort, list[str]]:
    """The cohort without the variables that an arm lacks, such as pathology in the unresected; and their labels.

    Nothing says how that arm differs in them, so their imputed values, and the adjustment, would be arbitrary.
    """
    known = ~np.isnan(cohort.values)
    fewest = np.min([known[arm == place].sum(axis=0) for place in range(arm.max() + 1)], axis=0)
    usable = [
        variable for variable, recorded in zip(cohort.variables, fewest, strict=True) if recorded >= _LEAST_RECORDED
    ]
    if not usable:
        raise InputError("No variable to adjust for is recorded in every treatment group. Choose others.")
    lacking = [variable.label for variable in cohort.variables if variable not in usable]
    return cohort.with_variables([variable.name for variable in usable]), lacking


def _completed_designs(cohort: Cohort, outcome: Outcome, arm: Ints, seed: int) -> Iterator[tuple[Floats, Ints]]:
    """For each imputation, the standardised columns of the confounders, and the variable behind each column."""
    terms = [
        terms_of(variable, values, None if variable.levels else log_floor(variable, values))
        for variable, values in zip(cohort.variables, cohort.values.T, strict=True)
    ]
    recorded = np.column_stack([term.known(values) for term, values in zip(terms, cohort.values.T, strict=True)])
    owners = np.repeat(np.arange(len(terms)), [term.width for term in terms])
    copies = FEWEST_IMPUTATIONS if len(terms) > _MANY_VARIABLES else imputations_for(len(cohort))
    for completed in chained_imputations(cohort.variables, recorded, outcome, copies, seed, arm):
        columns = np.hstack([term.columns(values) for term, values in zip(terms, completed.T, strict=True)])
        varies = np.ptp(columns, axis=0) > 0
        yield standardised(columns[:, varies]).clip(-6, 6), owners[varies]


def _survival_by_arm(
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


def _arms(
    names: list[str],
    arm: Ints,
    outcome: Outcome,
    months: Floats,
    results: Sequence[tuple[Floats, Floats]],
    weights: Sequence[Floats],
) -> list[Arm]:
    """`results` and `weights` have an entry for each imputation."""
    pooled = rubins_rules(*np.stack(results, axis=1))
    horizon = months[-1]
    arms = []
    for place, name in enumerate(names):
        members = arm == place
        member_weights = np.array(weights)[:, members]
        band = np.array([pooled.value[place, :-2], pooled.low[place, :-2], pooled.high[place, :-2]]).clip(0, 1)
        arms.append(
            Arm(
                name=name,
                patients=int(members.sum()),
                events=int(outcome.event[members].sum()),
                effective=float(np.mean(member_weights.sum(axis=1) ** 2 / (member_weights**2).sum(axis=1))),
                months=months,
                survival=band,
                mean_months=_estimate(pooled, (place, -2), int(members.sum()), (0, horizon)),
                difference=_estimate(pooled, (place, -1), len(arm), (-horizon, horizon)) if place else None,
            )
        )
    return arms


def _estimate(pooled: Inference, cell: tuple[int, int], patients: int, possible: tuple[float, float]) -> Estimate:
    value, low, high = np.clip([pooled.value[cell], pooled.low[cell], pooled.high[cell]], *possible)
    return Estimate(value=value, low=low, high=high, n=patients)
