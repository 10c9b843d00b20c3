"""Hazard ratios of each variable's current value, in a cohort with visits.

This is the counting-process form of the Cox model (Andersen and Gill, Annals of Statistics 1982). A value holds from
just after the visit at which it was recorded until the next one that records it, so nothing is read from the future.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.errors import InputError
from hlpl_core.prepare.chained import FEWEST_IMPUTATIONS, chained_imputations, cohorts_of
from hlpl_core.prepare.numbers import log_floor
from hlpl_core.stats.cox import CoxFit
from hlpl_core.stats.hazard_ratios import RUNAWAY_ERROR, Effect, effects_table, independent_terms
from hlpl_core.stats.pooling import Pooled
from hlpl_core.stats.terms import Terms, terms_of
from hlpl_core.threads import one_thread
from hlpl_core.wording import count

# lifelines passes over every visit at every event time, so a larger cohort is sampled.
_MOST_VISITS = 15_000
_RARE_LEVEL = 10
_INSTANT = 1e-6  # months; the follow-up of an event at time 0


@dataclass(frozen=True, eq=False)
class TimeVaryingTable:
    # As `effects_table`, and `changes`. A level's patients ever had it; its events are those that came during it.
    ratios: pd.DataFrame
    patients: int
    events: int
    visits: int
    sampled_from: int | None  # the cohort's patients, if only some were used
    imputations: int  # 0 where every variable was recorded at baseline
    left_out: list[str]  # labels of the variables that could have no ratio
    stratified: bool = False  # by cohort


@dataclass(frozen=True, eq=False)
class _Periods:
    """m spans of follow-up, (start, stop], from one visit to the next."""

    patient: Ints
    start: Floats
    stop: Floats
    event: Bools  # came at `stop`
    values: Floats  # (m, p): the last recorded, or NaN before the first
    stratum: Ints | None


def time_varying_table(cohort: Cohort, variables: Sequence[str] = (), seed: int = 0) -> TimeVaryingTable:
    """One Cox model of the last recorded values of `variables` (all, if none is named), by lifelines.

    Until a variable is first recorded, its value is multiply imputed. A competing event censors, so the ratios are
    cause-specific.
    """
    if cohort.visits is None:
        raise InputError("Ratios of current values need a cohort with visits. Name the column of visit times.")
    everyone = len(cohort)
    cohort = _sampled(cohort.with_variables(variables), seed)
    periods = _periods(cohort)
    offered = [_terms(cohort, position, periods) for position in range(len(cohort.variables))]
    counts = [_counts(term, periods.values[:, position], periods) for position, term in enumerate(offered)]
    usable = [p for p, term in enumerate(offered) if term.width and _has_a_ratio(counts[p])]
    if not usable:
        raise InputError("No variable has enough patients and events at each of its levels. Name others.")
    terms = [offered[position] for position in usable]
    recorded = np.column_stack([offered[position].known(periods.values[:, position]) for position in usable])
    baseline = recorded[np.diff(periods.patient, prepend=-1) != 0]
    if np.isnan(baseline).all(axis=0).any():
        raise InputError("A variable is recorded for nobody at baseline, so it cannot be imputed there. Name others.")

    with one_thread():
        described = [term.variable for term in terms]
        outcome = cohort.outcome
        imputed = chained_imputations(described, baseline, outcome, FEWEST_IMPUTATIONS, seed, cohorts_of(outcome))
        completed = [np.where(np.isnan(recorded), filled[periods.patient], recorded) for filled in imputed]
        kept = list(independent_terms(terms, recorded, completed[0]))
        width = sum(terms[at].width for at in kept)
        if not width or 2 * width > cohort.outcome.events:
            raise InputError(
                f"These variables need {count(width, 'term')}, and there are {count(cohort.outcome.events, 'event')}. "
                "Name others: about ten events for each term is usual."
            )
        fits: list[CoxFit] = []
        for values in completed:
            design = np.hstack([terms[at].columns(values[:, at]) for at in kept])
            fits.append(_fit(design, periods, fits[0].coefficients if fits else None))
    pooled = Pooled(np.array([fit.coefficients for fit in fits]), np.mean([fit.covariance for fit in fits], axis=0))

    effects = []
    start = 0
    for at in kept:
        span = range(start, start + terms[at].width)
        start = span.stop
        shrunk = np.zeros(len(span), bool)
        effects.append(Effect(usable[at], terms[at], pooled.of_terms(span), shrunk, counts[usable[at]]))
    assert cohort.visits is not None
    changes = [e.terms.variable.name in cohort.visits.values for e in effects for _ in range(e.terms.width)]
    fitted = {effect.position for effect in effects}
    return TimeVaryingTable(
        ratios=effects_table(effects).assign(changes=changes),
        patients=len(cohort),
        events=cohort.outcome.events,
        visits=cohort.visits.recorded,
        sampled_from=everyone if len(cohort) < everyone else None,
        imputations=len(imputed),
        left_out=[variable.label for position, variable in enumerate(cohort.variables) if position not in fitted],
        stratified=bool(cohort.members),
    )


def _sampled(cohort: Cohort, seed: int) -> Cohort:
    """Each patient is as likely to be kept as any other, however many visits they made."""
    assert cohort.visits is not None
    if len(cohort.visits) <= _MOST_VISITS:
        return cohort
    patients = max(1, len(cohort) * _MOST_VISITS // len(cohort.visits))
    return cohort.subset(np.sort(np.random.default_rng(seed).choice(len(cohort), patients, replace=False)))


def _periods(cohort: Cohort) -> _Periods:
    visits = cohort.visits
    assert visits is not None
    patient = visits.patient
    columns = [visits.values.get(v.name, cohort.values[patient, p]) for p, v in enumerate(cohort.variables)]
    values = pd.DataFrame(np.column_stack(columns)).groupby(patient).ffill().to_numpy(float)
    start = np.where(visits.is_first, 0, visits.months)
    end = np.maximum(cohort.outcome.months, _INSTANT)[patient]
    is_last = np.r_[visits.is_first[1:], True]
    stop = np.where(is_last, end, np.minimum(np.roll(start, -1), end))
    event = cohort.outcome.event[patient] & (stop == end)
    lasts = start < stop  # what was recorded on the last day says nothing beforehand
    stratum = cohort.outcome[patient[lasts]].stratum
    return _Periods(patient[lasts], start[lasts], stop[lasts], event[lasts], values[lasts], stratum)


def _terms(cohort: Cohort, position: int, periods: _Periods) -> Terms:
    variable = cohort.variables[position]
    values = periods.values[:, position]
    if not variable.levels:
        return terms_of(variable, values, log_floor(variable, values))
    # A level is rare by its patients, not by their visits.
    once_each = pd.DataFrame({"patient": periods.patient, "level": values}).drop_duplicates()
    return terms_of(variable, once_each["level"].to_numpy(), least=_RARE_LEVEL)


def _counts(terms: Terms, values: Floats, periods: _Periods) -> Ints:
    members = terms.members(values)
    return np.array([(len(np.unique(periods.patient[rows])), periods.event[rows].sum()) for rows in members])


def _has_a_ratio(counts: Ints) -> bool:
    """A level in which nobody had the event has no finite ratio."""
    return bool(counts[:, 0].min() >= FEWEST_SHOWN and counts[:, 1].min() > 0)


def _fit(design: Floats, periods: _Periods, start: Floats | None) -> CoxFit:
    from lifelines import CoxTimeVaryingFitter
    from lifelines.exceptions import ConvergenceError, ConvergenceWarning

    scale = design.std(axis=0, ddof=1)  # lifelines reads a first guess per standard deviation
    frame = pd.DataFrame(design / scale).add_prefix("term")
    strata = {} if periods.stratum is None else {"stratum": periods.stratum}
    frame = frame.assign(start=periods.start, stop=periods.stop, event=periods.event, **strata)
    first_guess = None if start is None else start * scale
    refusal = InputError("The model of current values has no finite estimate. Name fewer variables.")
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitter = CoxTimeVaryingFitter().fit(
                frame, "event", strata=list(strata) or None, initial_point=first_guess, fit_options={"step_size": 1}
            )
    except ConvergenceError:
        raise refusal from None
    fit = CoxFit(fitter.params_.to_numpy() / scale, fitter.variance_matrix_.to_numpy() / np.outer(scale, scale))
    if not (fit.errors * np.ptp(design, axis=0) < RUNAWAY_ERROR).all():
        raise refusal
    return fit
