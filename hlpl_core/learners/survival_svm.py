"""A linear ranking SVM with squared hinge loss (Pölsterl, Navab and Katouzian, ECML PKDD 2015)."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.learners.base import Learner, Training, row_space
from hlpl_core.model.scorers import Linear, Scorer
from hlpl_core.outcome import Outcome

_ROWS = 4000
_BLOCK = 256  # events whose pairs are held in memory at once
_MOST_STEPS = 30
_TOLERANCE = 1e-3  # of the gradient's first size


def ranking_weights(features: Floats, outcome: Outcome, cost: float) -> Floats:
    """(p,) weights of a risk score, from features (n, p), by Newton's method (Chapelle and Keerthi, 2010).

    They minimise |w|² + cost * Σ max(0, 1 - (risk[i] - risk[j]))² over the pairs in which i had the event first.
    """
    if features.shape[1] > len(features):
        basis = row_space(features)
        return basis @ ranking_weights(features @ basis, outcome, cost)
    order = np.lexsort((~outcome.event, outcome.months))  # at a tied time, events come first
    features = features[order].astype(np.float32)
    events = np.flatnonzero(outcome.event[order])
    weights = np.zeros(features.shape[1])
    loss, gradient, hessian = _objective(features, events, weights, cost)
    small_enough = _TOLERANCE * np.linalg.norm(gradient)
    step = np.linalg.solve(hessian, gradient)
    for _ in range(_MOST_STEPS):
        tried = _objective(features, events, weights - step, cost)
        if tried[0] > loss:
            step /= 2
            continue
        weights = weights - step
        loss, gradient, hessian = tried
        step = np.linalg.solve(hessian, gradient)
        if np.linalg.norm(gradient) <= small_enough:
            return weights - step
    return weights


def _objective(features: np.ndarray, events: np.ndarray, weights: Floats, cost: float) -> tuple[float, Floats, Floats]:
    """Half the penalised loss, its gradient (p,) and its Hessian (p, p). Patients are in order of time."""
    patients = len(features)
    risk = features @ weights.astype(np.float32)
    loss = 0.0
    slope = np.zeros(patients)  # of the loss, in each patient's risk
    pairs = np.zeros(patients, np.float32)  # how many pairs inside the margin each patient is in
    cross = np.zeros((len(weights), len(weights)))
    for start in range(0, len(events), _BLOCK):
        first = events[start : start + _BLOCK]
        later = slice(first[0], patients)
        shortfall = np.maximum(1 - risk[first, None] + risk[later], 0)
        shortfall[first[:, None] >= np.arange(first[0], patients)] = 0
        inside = np.sign(shortfall)
        loss += float(np.vdot(shortfall, shortfall))
        slope[first] -= shortfall.sum(axis=1)
        slope[later] += shortfall.sum(axis=0)
        pairs[first] += inside.sum(axis=1)
        pairs[later] += inside.sum(axis=0)
        cross += features[first].T @ (inside @ features[later])
    curvature = (features.T * pairs) @ features - cross - cross.T
    penalised = (weights @ weights + cost * loss) / 2
    return float(penalised), weights + cost * slope @ features, np.eye(len(weights)) + cost * curvature


def fit(training: Training, stiffness: float = 300) -> Scorer:
    """Pairs grow with the square of the rows, so `stiffness` over the rows acts as a fixed ridge penalty."""
    rows = training.sample(_ROWS)
    weights = ranking_weights(training.linear_features[rows], training.outcome[rows], 1 / (stiffness * len(rows)))
    return Linear(weights=weights[:, None], bias=np.zeros(1))


SURVIVAL_SVM = Learner(fit, "hazard", candidates=({}, {"stiffness": 30}, {"stiffness": 3}))
