"""Plain Cox regression, averaged over any multiple imputations."""

import numpy as np

from hlpl_core.learners.base import Learner, Training
from hlpl_core.model.scorers import Linear, Scorer
from hlpl_core.stats.cox import fit_cox

_GUARD = 0.1  # too slight to move an ordinary estimate; it keeps a level with no events finite


def fit(training: Training) -> Scorer:
    outcome, width = training.outcome, training.features.shape[1]
    # With more terms than events there is no plain fit to be had, and the guard has to become a real penalty.
    penalty = _GUARD * max(1.0, 2 * width / outcome.events) ** 4
    designs = training.imputed() if training.imputed else [training.linear_features]
    basis = np.linalg.qr(training.linear_features.T)[0] if width > len(outcome) else np.eye(width)
    beta = np.mean([fit_cox(design @ basis, outcome, min(penalty, width)).coefficients for design in designs], axis=0)
    return Linear(weights=(basis @ beta)[:, None], bias=-training.features.mean(axis=0, keepdims=True) @ basis @ beta)


LEARNER = Learner(fit, "hazard")
