"""Penalised Cox regression, shrunk towards what is already known of liver cancer.

The penalty is set by the marginal likelihood, so it needs no inner cross-validation.
"""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.learners.base import Learner, Training
from hlpl_core.model.scorers import Linear, Scorer
from hlpl_core.stats.cox import fit_cox, null_derivatives

# In log hazard for each standard deviation of a feature.
_KNOWN_EFFECT = 0.06
_USUAL_SPREAD, _DOUBT = 0.075, 0.35  # a log-normal belief about how far effects lie from their prior means
_SPREADS = np.geomspace(0.02, 1.0, 40)


def choose_penalty(design: Floats, training: Training, prior: Floats) -> float:
    """With the likelihood taken as normal, the score in each eigendirection is too, and the evidence is a sum."""
    score, information = null_derivatives(design, training.outcome)
    sizes, directions = np.linalg.eigh(information)
    real = sizes > 1e-8
    surprise, sizes = ((score - information @ prior) @ directions)[real], sizes[real]
    variances = sizes + np.outer(_SPREADS**2, sizes**2)
    cost = (surprise**2 / variances + np.log(variances)).sum(axis=1) + (np.log(_SPREADS / _USUAL_SPREAD) / _DOUBT) ** 2
    return float(_SPREADS[cost.argmin()] ** -2)


def fit(training: Training, penalty: float | None = None) -> Scorer:
    design, prior = training.linear_features, _KNOWN_EFFECT * training.directions
    # With more features than patients, the solution lies in the span of the patients.
    basis = np.linalg.qr(design.T)[0] if design.shape[1] > len(design) else np.eye(design.shape[1])
    design, within = design @ basis, prior @ basis
    beta = fit_cox(design, training.outcome, penalty or choose_penalty(design, training, within), within).coefficients
    return Linear(weights=(prior + basis @ (beta - within))[:, None], bias=np.zeros(1))


LEARNER = Learner(fit, "hazard", candidates=({}, {"penalty": 1}, {"penalty": 10}, {"penalty": 100}))
