"""The patients of a treatment comparison: those of its arms who were still followed at the landmark."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_levels import without_rare_levels
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.chained import FEWEST_IMPUTATIONS, chained_imputations, imputations_for
from hlpl_core.prepare.numbers import log_floor
from hlpl_core.protocols.schema import Treatment
from hlpl_core.stats.kaplan_meier import groups_of
from hlpl_core.stats.propensity import Propensity, fit_propensity, fit_straight_propensity, standardised
from hlpl_core.stats.terms import terms_of
from hlpl_core.wording import quoted

LEAST_PATIENTS = 10  # in an arm
LEAST_EVENTS = 5  # in an arm, for a hazard ratio
_LARGEST_LOG_RATIO = 7  # beyond this, the likelihood has no maximum
_USUAL_LANDMARK = 3.0  # months
_HORIZONS = (1, 3, 6, 12, 24, 36, 48, 60)
_MANY_VARIABLES = 30
_LEAST_RECORDED = 3  # in each arm: imputation fits a level, and two terms of the outcome, within it


@dataclass(frozen=True, eq=False)
class Treated:
    """n patients."""

    confounders: Cohort  # its predictors are those to adjust for
    outcome: Outcome  # from the landmark; a competing event counts as an event
    arm: Ints  # (n,): among `names`
    names: list[str]  # the first is the reference
    landmark: float
    before_landmark: int
    events_before_landmark: int
    too_small: list[str]  # arms
    not_compared: list[str]  # other arms
    unrecorded: list[str]  # variables that an arm lacks, and so were not adjusted for

    @property
    def members(self) -> dict[str, Bools]:
        return {name: self.arm == place for place, name in enumerate(self.names)}

    def counts(self, counted: Floats) -> dict[str, int]:
        """The second arm's patients and events, and the first's, where each is `counted` (n,) so many times."""
        patients = np.bincount(self.arm, counted).round().astype(int).tolist()
        events = np.bincount(self.arm, counted * self.outcome.event).round().astype(int).tolist()
        return {
            "patients": patients[1],
            "events": events[1],
            "reference_patients": patients[0],
            "reference_events": events[0],
        }


class LogRatio(NamedTuple):
    value: float
    variance: float


def finite(value: float, variance: float) -> LogRatio | None:
    return LogRatio(value, variance) if abs(value) < _LARGEST_LOG_RATIO else None


def effective_patients(weights: Floats) -> float:
    """The number of equally weighted patients that would be as informative (Kish)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


@dataclass(frozen=True, eq=False)
class Imputed:
    """One imputation of the confounders, and the model of treatment that was fitted to it."""

    columns: Floats  # (n, d), standardised
    owners: Ints  # (d,): the variable behind each
    propensity: Propensity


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


def arm_names(cohort: Cohort) -> list[str]:
    return groups_of(*cohort.treatment, least=0)[1] if cohort.treatment else []


def treated_patients(cohort: Cohort, settings: Treatment, two_arms: bool = False) -> Treated:
    """Of the arms that `settings` name, or else of all. With `two_arms`, "all" is the two largest."""
    if cohort.treatment is None:
        raise InputError("No treatment column has been named. Say which column holds it.", "Use --treatment.")
    if (landmark := settings.landmark) is None:
        raise landmark_question()
    groups, names = groups_of(*cohort.treatment, least=0)
    if absent := [name for name in settings.arms if name not in names]:
        raise InputError(f"There is no treatment {quoted(absent, last='or')}. Choose two of {quoted(names, 8)}.")
    ended = cohort.outcome.of_either.event
    reached = cohort.outcome.months >= landmark
    sizes = [int((reached & (groups == place)).sum()) for place in range(len(names))]
    asked = [names.index(name) for name in settings.arms] or list(range(len(names)))
    kept = [place for place in asked if sizes[place] >= LEAST_PATIENTS]
    too_small = [names[place] for place in asked if sizes[place] < LEAST_PATIENTS]
    if len(kept) < 2:
        followed = f" still followed at {landmark:g} months" if landmark else ""
        fewer = f" There are fewer in {quoted(too_small)}." if too_small else ""
        mend = "Try an earlier landmark, or other arms." if landmark else "Choose other arms, or merge some."
        raise InputError(
            f"A comparison needs two treatment groups with {LEAST_PATIENTS} patients{followed}.{fewer} {mend}"
        )
    if two_arms:
        largest = sorted(kept, key=lambda place: -sizes[place])[:2]
        kept = [place for place in kept if place in largest]
    rows = np.flatnonzero(reached & np.isin(groups, kept))
    wanted = settings.adjust_for or [variable.name for variable in cohort.variables]
    others = [name for name in wanted if name != cohort.settings.treatment]
    confounders = without_rare_levels(cohort.with_variables(others).subset(rows))
    if not others or not confounders.variables:
        raise InputError("A comparison needs a predictor to adjust for, besides the treatment. Add one.")
    arm = (groups[rows, None] == kept).argmax(axis=1)
    confounders, unrecorded = _recorded_in_every_arm(confounders, arm)
    early = ~reached & np.isin(groups, kept)
    return Treated(
        confounders=confounders,
        outcome=Outcome(cohort.outcome.months[rows] - landmark, ended[rows]),
        arm=arm,
        names=[names[place] for place in kept],
        landmark=landmark,
        before_landmark=int(early.sum()),
        events_before_landmark=int(ended[early].sum()),
        too_small=too_small,
        not_compared=[name for place, name in enumerate(names) if place not in kept and name not in too_small],
        unrecorded=unrecorded,
    )


def months_compared(treated: Treated) -> Floats:
    """A grid from 0 to the longest round horizon that every arm's follow-up supports."""
    reach = min(treated.outcome[treated.arm == place].reach for place in range(len(treated.names)))
    horizon = max((months for months in _HORIZONS if months <= reach), default=0)
    if not horizon:
        raise InputError(
            f"One treatment group has under a month of follow-up after {treated.landmark:g} months. "
            "Try an earlier landmark."
        )
    return np.linspace(0, horizon, horizon + 1 if horizon >= 12 else 4 * horizon + 1)


def _recorded_in_every_arm(cohort: Cohort, arm: Ints) -> tuple[Cohort, list[str]]:
    """The cohort without the variables that an arm lacks, such as pathology in the unresected; and their labels.

    Nothing says how that arm differs in them, so their imputed values, and the adjustment, would be arbitrary.
    """
    known = ~np.isnan(cohort.values)
    fewest = np.min([known[arm == place].sum(axis=0) for place in range(arm.max() + 1)], axis=0)
    usable = list(compress(cohort.variables, fewest >= _LEAST_RECORDED))
    if not usable:
        raise InputError("No variable to adjust for is recorded in every treatment group. Choose others.")
    lacking = [variable.label for variable in compress(cohort.variables, fewest < _LEAST_RECORDED)]
    return cohort.with_variables([variable.name for variable in usable]), lacking


def imputed_propensities(treated: Treated, settings: Treatment, seed: int) -> Iterator[Imputed]:
    """One for each imputation; just one where nothing is missing."""
    cohort = treated.confounders
    plain = settings.propensity == "plain"
    terms = [
        terms_of(variable, values, None if variable.levels or plain else log_floor(variable, values))
        for variable, values in zip(cohort.variables, cohort.values.T, strict=True)
    ]
    recorded = np.column_stack([term.known(values) for term, values in zip(terms, cohort.values.T, strict=True)])
    every_owner = np.repeat(np.arange(len(terms)), [term.width for term in terms])
    copies = FEWEST_IMPUTATIONS if len(terms) > _MANY_VARIABLES else imputations_for(len(cohort))
    propensity = None
    for completed in chained_imputations(cohort.variables, recorded, treated.outcome, copies, seed, treated.arm):
        columns = np.hstack([term.columns(values) for term, values in zip(terms, completed.T, strict=True)])
        varies = np.ptp(columns, axis=0) > 0
        columns = standardised(columns[:, varies])
        owners = every_owner[varies]
        if plain:
            propensity = fit_straight_propensity(columns, treated.arm, penalised=False)
        else:
            columns = columns.clip(-6, 6)
            propensity = fit_propensity(columns, owners, treated.arm, propensity)
        yield Imputed(columns, owners, propensity)
