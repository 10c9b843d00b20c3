"""Regression on the cumulative incidence of an event that has competitors.

The model is that of Fine and Gray, Journal of the American Statistical Association 1999. A patient who had a competing
event at T stays in the risk set at each later t, with the weight G(t) / G(T), where G is the chance of not being
censored. That weight is a product of a patient's part and a time's, so every sum over risk sets is one scan backward
and one forward (Kawaguchi and others, 2021), and the time grows in step with the patients. Ties are handled by
Breslow's method, as in R's cmprsk.
"""

import numpy as np
from scipy.sparse import csc_array

from hlpl_core.arrays import Floats
from hlpl_core.outcome import Outcome
from hlpl_core.stats.cox import CoxFit, Stratified, by_stratum, least_penalty, newton_raphson, shifted_predictor


def _from_here(values: Floats) -> Floats:
    """Each row plus all later rows."""
    return values[::-1].cumsum(axis=0)[::-1]


def _before(values: Floats) -> Floats:
    """The sum of all earlier rows."""
    return np.concatenate([np.zeros_like(values[:1]), values[:-1].cumsum(axis=0)])


class _RiskSets:
    """Weighted risk sets at each distinct follow-up time. Arrays by time or by patient have a second axis."""

    def __init__(self, outcome: Outcome) -> None:
        table = outcome.table
        competing = np.zeros(len(outcome), bool) if outcome.competing is None else outcome.competing
        self.event = outcome.event
        self.censored = ~outcome.event & ~competing
        self.position = table.position
        self.at_risk = table.at_risk[:, None]
        self.events = table.events[:, None]
        censoring_hazard = np.bincount(table.position, self.censored) / table.at_risk
        self.censoring_hazard = censoring_hazard[:, None]
        self.uncensored = np.r_[1, np.cumprod(1 - censoring_hazard)[:-1]][:, None]  # G, just before each time
        self.competing_weights = np.where(competing[:, None], 1 / self.uncensored[table.position], 0)
        self._leaving = csc_array((np.ones(len(outcome)), table.position, np.arange(len(outcome) + 1)))

    def competed_before(self, values: Floats) -> Floats:
        """(n, m) to (times, m): the sum of values / G(T) over those whose competing event came earlier."""
        return _before(self._leaving @ (self.competing_weights * values))

    def sums(self, values: Floats) -> Floats:
        """(n, m) to (times, m): the weighted sum over each risk set."""
        return _from_here(self._leaving @ values) + self.uncensored * self.competed_before(values)

    def integrals(self, by_time: Floats) -> Floats:
        """(times, m) to (n, m): the weighted sum over the times at which each patient is in the risk set."""
        after = _before((self.uncensored * by_time)[::-1])[::-1]
        return by_time.cumsum(axis=0)[self.position] + self.competing_weights * after[self.position]


class _PseudoLikelihood:
    def __init__(self, sets: _RiskSets, design: Floats, beta: Floats) -> None:
        self.sets = sets
        self.design = design
        predictor = shifted_predictor(design, beta)
        self.hazard = np.exp(predictor)[:, None]
        self.s0 = sets.sums(self.hazard)
        self.baseline_jumps = sets.events / self.s0
        self.value = float(predictor[sets.event].sum() - (sets.events * np.log(self.s0)).sum())

    def _moments(self) -> tuple[Floats, Floats]:
        """The mean of the design in each risk set, (times, terms), and each patient's expected events, (n, 1)."""
        means = self.sets.sums(self.hazard * self.design) / self.s0
        return means, self.hazard * self.sets.integrals(self.baseline_jumps)

    def derivatives(self) -> tuple[Floats, Floats]:
        means, expected = self._moments()
        score = (self.sets.event - expected[:, 0]) @ self.design
        return score, self.design.T @ (expected * self.design) - means.T @ (self.sets.events * means)

    def influence(self) -> Floats:
        """(n, terms): the paper's eta + psi. Eta is a patient's score residual, and psi their pull through G."""
        sets = self.sets
        means, expected = self._moments()
        observed = np.where(sets.event[:, None], self.design - means[sets.position], 0)
        eta = observed - expected * self.design + self.hazard * sets.integrals(means * self.baseline_jumps)

        weighted_jumps = sets.uncensored * self.baseline_jumps
        q = sets.competed_before(self.hazard * self.design) * _from_here(weighted_jumps)
        q -= sets.competed_before(self.hazard) * _from_here(weighted_jumps * means)
        q /= sets.at_risk
        compensator = (q * sets.censoring_hazard).cumsum(axis=0)
        psi = np.where(sets.censored[:, None], q[sets.position], 0) - compensator[sets.position]
        return eta + psi


def fit_fine_gray(
    design: Floats,
    outcome: Outcome,
    penalty: Floats | float = 0.0,
    start: Floats | None = None,
    stratified: bool = False,
) -> CoxFit:
    """Log subdistribution hazard ratios of `design` (n, terms), with the sandwich covariance that cmprsk's crr gives.

    `penalty` is the precision of a normal prior about 0 on each coefficient, and `start` is a first guess.
    If `stratified`, each of the outcome's strata has its own baseline and censoring (Zhou and others, Biometrics 2011).
    """
    strata = [(_RiskSets(own), centred_rows) for centred_rows, own in by_stratum(design, outcome, stratified)]
    ridge = penalty + least_penalty(design)
    fit = newton_raphson(lambda beta: Stratified([_PseudoLikelihood(*own, beta) for own in strata]), start, ridge)
    influence = np.vstack([_PseudoLikelihood(*own, fit.coefficients).influence() for own in strata])
    # With the prior in the filling too, a term that the data say nothing of keeps a large error.
    filling = influence.T @ influence + np.diag(ridge)
    sandwich = fit.covariance @ filling @ fit.covariance
    # A level with no events has almost no residuals, so the sandwich would make its shrunk ratio look precise.
    shortfall = np.where(np.greater(penalty, 0), np.diag(fit.covariance - sandwich).clip(0), 0)
    return CoxFit(fit.coefficients, sandwich + np.diag(shortfall))
