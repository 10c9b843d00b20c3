"""Comparing treatment groups that were chosen, not randomised."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.errors import InputError
from hlpl_core.metrics.bootstrap import Bootstrap
from hlpl_core.metrics.incidence import incidence_draws
from hlpl_core.model.card import Estimate
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.stage import prepare
from hlpl_core.protocols.schema import Prepare, Treatment
from hlpl_core.stats.kaplan_meier import groups_of
from hlpl_core.study.stages import one_thread

_LEAST_PATIENTS = 10


@dataclass(frozen=True, eq=False)
class Arm:
    name: str
    patients: int
    effective: float  # the number of equally weighted patients that would be as informative
    months: Floats
    survival: Floats  # (3, months): the estimate, and the low and high ends of its interval
    mean_months: Estimate  # restricted
    difference: Estimate | None  # from the first arm


@dataclass(frozen=True, eq=False)
class TreatmentComparison:
    crude: list[Arm]
    adjusted: list[Arm]
    balance: pd.DataFrame  # variable, before, after: the largest standardised difference between two arms
    propensity: Floats  # (n, arms)
    arm: Ints
    landmark: float
    horizon: float  # from the landmark
    before_landmark: int
    too_small: list[str]


def compare_treatments(cohort: Cohort, settings: Treatment | None = None, seed: int = 0) -> TreatmentComparison:
    """Survival from the landmark, among those still followed then: crude, and with overlap weights.

    Overlap weights favour patients who might have had any of the treatments, and are never extreme.
    """
    from sklearn.linear_model import LogisticRegression

    settings = settings or Treatment()
    landmark, adjust_for = settings.landmark, settings.adjust_for
    if cohort.treatment is None:
        raise InputError("No treatment column has been named. Name one on the Cohort screen.", "Or use --treatment.")
    groups, names = groups_of(*cohort.treatment, least=0)
    reached = cohort.outcome.months >= landmark
    kept = [place for place in range(len(names)) if (reached & (groups == place)).sum() >= _LEAST_PATIENTS]
    others = [variable.name for variable in cohort.variables if variable.name != cohort.settings.treatment]
    if len(kept) < 2 or not others:
        raise InputError(
            f"A comparison needs a predictor to adjust for, and two treatment groups with {_LEAST_PATIENTS} patients "
            f"still followed at {landmark:g} months. Try an earlier landmark."
        )
    rows = np.flatnonzero(reached & np.isin(groups, kept))
    arm, outcome = np.searchsorted(kept, groups[rows]), cohort.outcome[rows]
    outcome = Outcome(outcome.months - landmark, outcome.event, outcome.competing)
    with one_thread():
        prepared = prepare(cohort.with_variables(adjust_for or others), rows, Prepare(keep_order=False), seed)
        propensity = (
            LogisticRegression(max_iter=1000).fit(prepared.design, arm).predict_proba(prepared.design).clip(1e-6)
        )
    weights = 1 / propensity[np.arange(len(arm)), arm] / (1 / propensity).sum(axis=1)
    reach = min(60.0, *(outcome[arm == place].reach for place in range(len(kept))))
    horizon = max((months for months in (1, 3, 6, 12, 24, 36, 48, 60) if months <= reach), default=0)
    if not horizon:
        raise InputError(
            f"One treatment group has under a month of follow-up after {landmark:g} months. Try an earlier landmark."
        )
    bootstrap = Bootstrap(rows, seed)
    crude, adjusted = (
        _arms([names[place] for place in kept], arm, own, outcome, horizon, bootstrap)
        for own in (np.ones(len(arm)), weights)
    )
    design, owners = prepared.design, prepared.preparation.owners
    spread = np.sqrt(np.mean([design[arm == place].var(axis=0) for place in range(len(kept))], axis=0)).clip(1e-9)
    balance = pd.DataFrame({"variable": [prepared.variables[p].label for p in owners]})
    for name, own in (("before", np.ones(len(arm))), ("after", weights)):
        means = [np.average(design[arm == place], axis=0, weights=own[arm == place]) for place in range(len(kept))]
        balance[name] = (np.ptp(means, axis=0) / spread).clip(max=9.99)
    balance = balance.groupby("variable", as_index=False).max().sort_values("before", ascending=False)
    small = [name for place, name in enumerate(names) if place not in kept]
    return TreatmentComparison(
        crude, adjusted, balance, propensity, arm, landmark, horizon, int((~reached).sum()), small
    )


def _arms(
    names: list[str], arm: Ints, weights: Floats, outcome: Outcome, horizon: float, bootstrap: Bootstrap
) -> list[Arm]:
    arms, means = [], []
    for place, name in enumerate(names):
        own = weights * (arm == place)
        months, incidence = incidence_draws(outcome, bootstrap, [0, horizon], own)
        survival = 1 - incidence
        means.append(survival[:, :-1] @ np.diff(months))
        drawn = survival[1:][~np.isnan(survival[1:, 0])]  # a draw can miss a small arm altogether
        band = np.vstack([survival[0], np.quantile(drawn, [0.025, 0.975], axis=0)])
        mean, difference = bootstrap.estimate(means[-1]), bootstrap.estimate(means[-1] - means[0]) if place else None
        assert mean
        arms.append(
            Arm(name, int((arm == place).sum()), own.sum() ** 2 / (own**2).sum(), months, band, mean, difference)
        )
    return arms
