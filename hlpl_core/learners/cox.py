"""Cox regression: plain, and shrunk towards what is already known of liver cancer."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.learners.base import Learner, Training, row_space
from hlpl_core.model.scorers import Linear
from hlpl_core.outcome import Outcome
from hlpl_core.stats.cox import fit_cox, null_derivatives

_SLIGHT_PENALTY = 0.1  # too slight to move an ordinary estimate; it keeps a level with no events finite

# In log hazard for each standard deviation of a feature.
_KNOWN_EFFECT = 0.06
_PRIOR_SDS = np.geomspace(0.02, 1.0, 40)  # how far effects may lie from their prior means
# A log-normal hyperprior on that distance.
_HYPERPRIOR_MEDIAN = 0.075
_HYPERPRIOR_LOG_SD = 0.35


def fit_plain(training: Training) -> Linear:
    """The log hazard ratio against the average patient, with coefficients averaged over any multiple imputations."""
    width = training.features.shape[1]
    # With more terms than events there is no plain fit to be had, and the penalty has to become a real one.
    penalty = min(_SLIGHT_PENALTY * max(1.0, 2 * width / training.events) ** 4, width)
    designs = training.imputed() if training.imputed else [training.linear_features]
    basis = row_space(training.linear_features)
    beta = np.mean([fit_cox(design @ basis, training.outcome, penalty).coefficients for design in designs], axis=0)
    weights = (basis @ beta)[:, None]
    return Linear(weights=weights, bias=-training.features.mean(axis=0) @ weights)


def empirical_bayes_penalty(design: Floats, outcome: Outcome, prior: Floats) -> float:
    """The ridge penalty with the best marginal likelihood, for a design (n, p) and prior means (p,).

    The partial likelihood is taken as normal, so the scores along the information's eigenvectors are independent
    normals. No inner cross-validation is needed.
    """
    repeats = outcome.rows_per_event  # with visits, each patient's evidence is in several rows
    score, information = (part / repeats for part in null_derivatives(design, outcome))
    eigenvalues, eigenvectors = np.linalg.eigh(information)
    identified = eigenvalues > 1e-8
    residuals = ((score - information @ prior) @ eigenvectors)[identified]
    variances = eigenvalues[identified] + np.outer(_PRIOR_SDS**2, eigenvalues[identified] ** 2)
    deviance = (residuals**2 / variances + np.log(variances)).sum(axis=1)
    deviance += (np.log(_PRIOR_SDS / _HYPERPRIOR_MEDIAN) / _HYPERPRIOR_LOG_SD) ** 2
    return float(repeats * _PRIOR_SDS[deviance.argmin()] ** -2)


def fit_ridge(training: Training, penalty: float | None = None) -> Linear:
    """Ridge Cox regression (Verweij and van Houwelingen, 1994), centred on the known directions of risk."""
    prior = _KNOWN_EFFECT * training.directions
    basis = row_space(training.linear_features)
    design = training.linear_features @ basis
    reduced_prior = prior @ basis
    penalty = penalty or empirical_bayes_penalty(design, training.outcome, reduced_prior)
    beta = fit_cox(design, training.outcome, penalty, reduced_prior).coefficients
    return Linear(weights=(prior + basis @ (beta - reduced_prior))[:, None], bias=np.zeros(1))


COX = Learner(fit_plain, "hazard")
RIDGE_COX = Learner(fit_ridge, "hazard", candidates=({}, {"penalty": 1}, {"penalty": 10}, {"penalty": 100}))
