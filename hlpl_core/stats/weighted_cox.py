"""The Cox model with a weight for each patient, and robust errors (Lin and Wei, 1989), as R's coxph gives them.

A comparison fits dozens, and lifelines takes a hundred times as long (docs/performance.md). The notation is cox.py's.
"""

from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.outcome import Outcome
from hlpl_core.stats.cox import RiskSets, centred, least_penalty, newton_raphson, shifted_predictor


@dataclass(frozen=True, eq=False)
class WeightedFit:
    coefficients: Floats  # (terms,): log hazard ratios
    influence: Floats  # (n, terms): their derivative by each patient's log weight, which R calls dfbeta

    def covariance(self, clusters: Ints | None = None) -> Floats:
        """The sandwich estimate, (terms, terms). Patients of one number in `clusters` (n,) may be dependent."""
        influence = self.influence
        if clusters is not None:
            influence = np.column_stack([np.bincount(clusters, column) for column in influence.T])
        return influence.T @ influence


class _WeightedLikelihood:
    """Tied events share their mean weight (Therneau and Grambsch, 2000, section 7.3)."""

    def __init__(self, sets: RiskSets, design: Floats, weights: Floats, beta: Floats) -> None:
        self.sets = sets
        self.design = design
        self.weights = weights
        predictor = shifted_predictor(design, beta)
        self.hazard = weights * np.exp(predictor)
        self.event_weights = (sets.by_time(weights[:, None])[1][:, 0] / sets.ties)[sets.time_of_event]
        sums = sets.efron_sums(np.column_stack([self.hazard, self.hazard[:, None] * design]), self._fractions)
        self.means = sums[:, 1:] / sums[:, :1]  # (events, terms)
        self.jumps = (self.event_weights / sums[:, 0])[:, None]  # (events, 1): of the baseline hazard
        self.value = float((weights * predictor)[sets.event].sum() - self.event_weights @ np.log(sums[:, 0]))

    @property
    def _fractions(self) -> Floats:
        return self.sets.efron_fractions[:, None]

    def _over_ties(self, by_event: Floats) -> Floats:
        return np.column_stack([np.bincount(self.sets.time_of_event, column) for column in by_event.T])

    def _while_at_risk(self, by_event: Floats) -> Floats:
        """(events, m) summed over each patient's time at risk, (n, m). Theirs ends part of the way through its ties."""
        sets = self.sets
        sums = sets.at_last_time(self._over_ties(by_event).cumsum(axis=0))
        sums[sets.event] -= sets.at_last_time(self._over_ties(self._fractions * by_event))[sets.event]
        return sums

    def derivatives(self) -> tuple[Floats, Floats]:
        expected = self.hazard * self._while_at_risk(self.jumps)[:, 0]
        score = (self.weights * self.sets.event - expected) @ self.design
        second_moments = self.design.T @ (expected[:, None] * self.design)
        return score, second_moments - self.means.T @ (self.event_weights[:, None] * self.means)

    def score_residuals(self) -> Floats:
        """(n, terms): each patient's part of the score."""
        sets = self.sets
        mean_at_event = sets.at_last_time(self._over_ties(self.means) / sets.ties[:, None])
        observed = np.where(sets.event[:, None], self.design - mean_at_event, 0)
        expected = self.design * self._while_at_risk(self.jumps) - self._while_at_risk(self.jumps * self.means)
        return self.weights[:, None] * observed - self.hazard[:, None] * expected


def fit_weighted_cox(design: Floats, outcome: Outcome, weights: Floats) -> WeightedFit:
    """The model of `design` (n, terms), with Efron's ties. `weights` (n,) are above 0."""
    sets = RiskSets(outcome)
    design = centred(design)
    fit = newton_raphson(lambda beta: _WeightedLikelihood(sets, design, weights, beta), None, least_penalty(design))
    residuals = _WeightedLikelihood(sets, design, weights, fit.coefficients).score_residuals()
    return WeightedFit(fit.coefficients, residuals @ fit.covariance)
