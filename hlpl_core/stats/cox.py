"""Cox regression by Newton's method, with Efron's handling of ties.

A study fits hundreds of these models, which is too many for lifelines (docs/performance.md). The notation is that of
Therneau and Grambsch, Modeling Survival Data (2000), section 3.3. Where d events are tied, the k-th of them (from 0)
has the denominator S0(risk set) - (k / d) S0(tied events), where S0 sums the relative hazards exp(x'beta). S1 and S2
are the same sums weighted by x and by xx', and k / d is called Efron's fraction here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.sparse import csc_array

from hlpl_core.arrays import Bools, Floats
from hlpl_core.outcome import Outcome, efron_shares

_MOST_STEPS = 40
_MOST_HALVINGS = 30
_NO_INFORMATION = 1e-12


@dataclass(frozen=True)
class CoxFit:
    coefficients: Floats  # (terms,): log hazard ratios
    covariance: Floats  # (terms, terms)

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.abs(np.diag(self.covariance)))


class RiskSets:
    """Sums over the patients at risk. Patients are first added up by event time, so no design is ever sorted."""

    def __init__(self, outcome: Outcome) -> None:
        table = outcome.table
        has_event = table.events > 0
        self.event = outcome.event
        self.times = table.times[has_event]
        self.ties = table.events[has_event].astype(int)
        self.times_at_risk = np.cumsum(has_event)[table.position]  # (n,): how many event times each patient reaches
        self.time_of_event, self.efron_fractions = efron_shares(self.ties)
        # Row 2t adds up the patients censored after t event times, and row 2t + 1 those who have the t-th event.
        cells = 2 * self.times_at_risk + self.event
        patients = len(outcome)
        self._cells = csc_array((np.ones(patients), cells, np.arange(patients + 1)), (2 * len(self.ties) + 2, patients))

    def by_time(self, values: Floats) -> tuple[Floats, Floats]:
        """Sums of `values` (n, m) at each event time, (times, m): over the risk set, and over the tied events."""
        cells = self._cells @ values
        of_events = cells[3::2]
        leaving = cells[2::2] + of_events
        return leaving[::-1].cumsum(axis=0)[::-1], of_events

    def at_last_time(self, by_time: Floats) -> Floats:
        """(times, ...) read at the last event time that each patient reaches, (n, ...); 0 if they reach none."""
        return np.concatenate([np.zeros((1, *by_time.shape[1:])), by_time])[self.times_at_risk]

    def efron_sums(self, values: Floats, fractions: Floats) -> Floats:
        """Sums of `values` (n, m) over each event's risk set less `fractions` of its ties, (events, m)."""
        of_risk_set, of_events = self.by_time(values)
        if len(self.time_of_event) == len(self.times):
            return of_risk_set
        return of_risk_set[self.time_of_event] - fractions * of_events[self.time_of_event]

    def fractions_among(self, counted: Bools) -> Floats:
        """Efron's fractions, (events, m), when in each column only the `counted` events take part."""
        if not len(counted):
            return np.zeros(counted.shape)
        first_of_time = np.cumsum(self.ties) - self.ties
        earlier = counted.cumsum(axis=0) - counted
        earlier_ties = earlier - earlier[first_of_time][self.time_of_event]
        ties = np.add.reduceat(counted, first_of_time, axis=0, dtype=int)
        return np.where(counted, earlier_ties / np.maximum(ties[self.time_of_event], 1), 0)


class Likelihood(Protocol):
    """A log likelihood at one value of the coefficients."""

    value: float

    def derivatives(self) -> tuple[Floats, Floats]:
        """The score, (terms,), and the information, (terms, terms)."""


class _PartialLikelihood:
    def __init__(self, sets: RiskSets, design: Floats, beta: Floats) -> None:
        self.sets = sets
        self.design = design
        predictor = shifted_predictor(design, beta)
        self.hazard = np.exp(predictor)
        self.denominators = sets.efron_sums(self.hazard[:, None], sets.efron_fractions[:, None])[:, 0]
        self.value = float(predictor[sets.event].sum() - np.log(self.denominators).sum())

    def derivatives(self, time_weights: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """The score and the information, with each event time's part multiplied by `time_weights`."""
        sets = self.sets
        fractions = sets.efron_fractions
        inverse = 1 / self.denominators

        def sum_over_ties(by_event: Floats) -> Floats:
            return time_weights * np.bincount(sets.time_of_event, by_event)

        # A patient with the event is only partly at risk for the events tied with theirs.
        baseline = sets.at_last_time(sum_over_ties(inverse).cumsum())
        baseline[sets.event] -= sets.at_last_time(sum_over_ties(fractions * inverse))[sets.event]
        observed = np.where(sets.event, sets.at_last_time(np.broadcast_to(time_weights, sets.times.shape)), 0)
        martingale_residuals = observed - self.hazard * baseline
        score = martingale_residuals @ self.design

        # The information sums S2 / S0 - mean mean' over events, where mean = (s1 - fraction * s1_tied) / denominator.
        weighted = self.hazard[:, None] * self.design
        s1, s1_tied = sets.by_time(weighted)
        mean_products = s1.T @ (sum_over_ties(inverse**2)[:, None] * s1)
        linear = sum_over_ties(fractions * inverse**2)[:, None]
        quadratic = sum_over_ties((fractions * inverse) ** 2)[:, None]
        tied = sets.ties > 1
        tie_correction = s1_tied[tied].T @ (quadratic * s1_tied / 2 - linear * s1)[tied]
        weighted *= baseline[:, None]
        return score, self.design.T @ weighted - mean_products - tie_correction - tie_correction.T


class Stratified:
    """The sum of several strata's log likelihoods. They share their coefficients, and each has its own baseline."""

    def __init__(self, strata: Sequence[Likelihood]) -> None:
        self.strata = strata
        self.value = sum(stratum.value for stratum in strata)

    def derivatives(self) -> tuple[Floats, Floats]:
        scores, informations = zip(*(stratum.derivatives() for stratum in self.strata), strict=True)
        return np.sum(scores, axis=0), np.sum(informations, axis=0)


def by_stratum(design: Floats, outcome: Outcome, stratified: bool) -> list[tuple[Floats, Outcome]]:
    """Each stratum's centred design and outcome. Unless `stratified`, all rows are one."""
    if not stratified:
        return [(centred(design), outcome)]
    return [(centred(design[rows]), outcome[rows]) for rows in outcome.strata]


def centred(design: Floats) -> Floats:
    return np.subtract(design, design.mean(axis=0), order="C")


def shifted_predictor(design: Floats, beta: Floats) -> Floats:
    """x'beta less its maximum, which leaves a partial likelihood as it is and keeps the exponential finite."""
    predictor = design @ beta
    return np.maximum(predictor - predictor.max(), -300)


def least_penalty(design: Floats) -> Floats:
    """Too small to move an estimate, but enough to keep a degenerate design solvable."""
    return 1e-9 * np.maximum(design.var(axis=0), 1e-12)


def newton_raphson(
    likelihood_at: Callable[[Floats], Likelihood], start: Floats | None, penalty: Floats, prior: Floats | float = 0.0
) -> CoxFit:
    """Maximise a log likelihood less sum(penalty * (beta - prior)**2) / 2, halving any step that overshoots."""
    beta = np.zeros(len(penalty)) if start is None else start
    current = likelihood_at(beta)
    for _ in range(_MOST_STEPS):
        score, information = current.derivatives()
        score = score - penalty * (beta - prior)
        information = information + np.diag(penalty)
        step = np.linalg.solve(information, score)
        if score @ step < 1e-10:
            break
        best = current.value - penalty @ (beta - prior) ** 2 / 2
        for _ in range(_MOST_HALVINGS):
            current = likelihood_at(beta + step)
            if current.value - penalty @ (beta + step - prior) ** 2 / 2 >= best - 1e-8:
                break
            step /= 2
        beta = beta + step
    return CoxFit(beta, np.linalg.inv(information))


def fit_cox(
    design: Floats,
    outcome: Outcome,
    penalty: Floats | float = 0.0,
    prior: Floats | float = 0.0,
    start: Floats | None = None,
    stratified: bool = False,
) -> CoxFit:
    """The Cox model of `design` (n, terms). A competing event censors, so the hazards are cause-specific.

    `penalty` and `prior` are the precision and mean of a normal prior on each coefficient. `start` is a first guess.
    If `stratified`, each of the outcome's strata has its own baseline.
    """
    strata = [(RiskSets(own), centred_rows) for centred_rows, own in by_stratum(design, outcome, stratified)]

    def likelihood(beta: Floats) -> Stratified:
        return Stratified([_PartialLikelihood(*stratum, beta) for stratum in strata])

    return newton_raphson(likelihood, start, penalty + least_penalty(design), prior)


def null_derivatives(design: Floats, outcome: Outcome) -> tuple[Floats, Floats]:
    """The score, (terms,), and the information, (terms, terms), where every coefficient is 0."""
    return _PartialLikelihood(RiskSets(outcome), centred(design), np.zeros(design.shape[1])).derivatives()


@dataclass(frozen=True)
class SeparateFits:
    """Each has one entry for each column."""

    coefficients: Floats
    errors: Floats
    log_likelihoods: Floats


def fit_each_column(design: Floats, outcome: Outcome) -> SeparateFits:
    """A one-variable model for every column of (n, m), all in the same Newton steps. Each leaves out its gaps (NaN)."""
    sets = RiskSets(outcome)
    recorded = ~np.isnan(design)
    design = np.ascontiguousarray(np.where(recorded, design - np.nanmean(design, axis=0), 0))
    scale = np.maximum(design.std(axis=0), 1e-12)
    design /= scale
    event_order = np.argsort(sets.times_at_risk[sets.event], kind="stable")
    counted = recorded[sets.event][event_order]
    fractions = sets.fractions_among(counted)
    observed = sets.event @ design
    beta, information, likelihood = np.zeros((3, design.shape[1]))
    longest_step = np.minimum(4 / np.abs(design).max(axis=0).clip(1), 1)
    active = np.arange(design.shape[1])
    for iteration in range(_MOST_STEPS):
        columns = slice(None) if len(active) == len(beta) else active  # a slice copies nothing
        x = design[:, columns]
        hazard = np.where(recorded[:, columns], np.exp((x * beta[active]).clip(-200, 200)), 0)
        s0 = sets.efron_sums(hazard, fractions[:, columns])
        hazard *= x
        s1 = sets.efron_sums(hazard, fractions[:, columns])
        hazard *= x
        s2 = sets.efron_sums(hazard, fractions[:, columns])
        s0 = np.where(counted[:, columns], s0, np.inf)  # an event with a gap then adds nothing to the moments
        mean = s1 / s0
        information[active] = (s2 / s0 - mean**2).sum(axis=0).clip(_NO_INFORMATION)
        likelihood[active] = beta[active] * observed[active] - np.log(s0).sum(axis=0, where=counted[:, columns])
        step = (observed[active] - mean.sum(axis=0)) / information[active]
        # A rare level can make a full step overshoot; a shrinking limit prevents swinging for ever.
        limit = longest_step[active] * 0.7 ** max(0, iteration - 20)
        beta[active] += step.clip(-limit, limit)
        active = active[np.abs(step) * np.sqrt(information[active]) > 1e-5]
        if not len(active):
            break
    information[active] = _NO_INFORMATION  # no maximum was reached, so the error is as good as infinite
    return SeparateFits(beta / scale, 1 / np.sqrt(information) / scale, likelihood)


def proportional_hazards_tests(
    design: Floats, outcome: Outcome, coefficients: Floats, groups: list[list[int]], stratified: bool = False
) -> Floats:
    """For each group of columns, the chi-square score test of adding x * g(t), where g is 1 - Kaplan-Meier.

    Grambsch and Therneau, Biometrika 1994, in the exact form of R's cox.zph. lifelines has only an approximation,
    which tests one term at a time.
    """
    sets = RiskSets(outcome)
    table = outcome.table
    survival = np.cumprod(1 - table.events / table.at_risk)
    mean_survival = np.average(table.step(survival, 1, sets.times, before=True), weights=sets.ties)
    terms = design.shape[1]
    score = np.zeros(terms)
    information, cross_information, time_information = np.zeros((3, terms, terms))
    for centred_rows, own in by_stratum(design, outcome, stratified):
        likelihood = _PartialLikelihood(RiskSets(own), centred_rows, coefficients)
        time = mean_survival - table.step(survival, 1, likelihood.sets.times, before=True)
        own_score, own_cross_information = likelihood.derivatives(time)
        score += own_score
        cross_information += own_cross_information
        information += likelihood.derivatives()[1]
        time_information += likelihood.derivatives(time**2)[1]
    variance = time_information - cross_information @ np.linalg.pinv(information, hermitian=True) @ cross_information
    return np.array([score[g] @ np.linalg.pinv(variance[np.ix_(g, g)], hermitian=True) @ score[g] for g in groups])
