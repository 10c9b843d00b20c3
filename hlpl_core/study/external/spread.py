"""How far another hospital's hazard may lie from a model's, from the cohorts that the model has met."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from hlpl_core.arrays import Floats
from hlpl_core.model.card import Card, Level
from hlpl_core.model.ensemble import log_hazard
from hlpl_core.model.uncertainty import MEASURED_SPREAD, OF_HOSPITALS
from hlpl_core.study.performance.evaluation import Evaluation

# The prior on the spread between hospitals is log-normal, on this grid. Six moves leave its log uncertain by 0.3;
# that is tripled, since they were between public liver-cancer cohorts and a user's hospitals need not be like those.
_PRIOR_LOG_SD = 0.9
_STANDARD_STEPS = np.linspace(-5, 5, 101)
_Z = float(ndtri((1 + OF_HOSPITALS) / 2))


def spread_elsewhere(card: Card) -> float:
    """The SD of a normal whose central 80% matches that of a new hospital's log hazard ratio against the model.

    It is the predictive distribution of a Bayesian random-effects model (Higgins, Thompson and Spiegelhalter, 2009).
    A model that knows only its own cohort gets the spread that was measured between public cohorts.
    """
    own = [member.level for member in card.members] or [Level(value=0, error=0)]
    levels = own + [tested.level for tested in card.evidence if tested.external and tested.level]
    values, errors = np.array([(level.value, level.error) for level in levels]).T
    scale = MEASURED_SPREAD * _Z / _half_width(np.zeros(1), np.zeros(1), 1.0)
    return round(_half_width(values, errors, scale) / _Z, 4)


def _half_width(values: Floats, errors: Floats, prior_median: float) -> float:
    """Of the interval about 0 that holds a new level, with the mean level unknown."""
    between = (prior_median * np.exp(_PRIOR_LOG_SD * _STANDARD_STEPS)) ** 2
    precisions = 1 / (between[:, None] + errors**2)
    total = precisions.sum(axis=1)
    mean = precisions @ values / total
    misfit = (precisions * (values - mean[:, None]) ** 2).sum(axis=1)
    log_posterior = (np.log(precisions).sum(axis=1) - np.log(total) - misfit - _STANDARD_STEPS**2) / 2
    weights = np.exp(log_posterior - log_posterior.max())
    spread = np.sqrt(between + 1 / total)

    def excess(width: float) -> float:
        return (
            np.average(ndtr((width - mean) / spread) - ndtr((-width - mean) / spread), weights=weights) - OF_HOSPITALS
        )

    return float(brentq(excess, 0, 100))


def observed_level(evaluation: Evaluation) -> Level | None:
    """The shift of every patient's log cumulative hazard that gives the risk observed at the main horizon."""
    months = evaluation.main_horizon
    observed = evaluation.by_horizon[months].get("observed_risk") if months else None
    if months is None or observed is None or not 0 < observed.low < observed.high < 1:
        return None
    predicted = np.exp(log_hazard(1 - evaluation.risk_at(months).astype(float)))

    def shift(risk: float) -> float:
        return float(brentq(lambda level: 1 - np.exp(-predicted * np.exp(level)).mean() - risk, -60, 60))

    return Level(value=shift(observed.value), error=(shift(observed.high) - shift(observed.low)) / (2 * ndtri(0.975)))
