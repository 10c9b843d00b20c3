"""A linear ranking SVM (scikit-survival)."""

import numpy as np
from sksurv.svm import FastSurvivalSVM
from sksurv.util import Surv

from hlpl_core.learners.base import Learner, Training
from hlpl_core.model.scorers import Linear, Scorer

_ROWS = 4000


def fit(training: Training, stiffness: float = 300) -> Scorer:
    """Pairs grow with the square of the rows, so `stiffness` over the rows acts as a fixed ridge penalty."""
    rows = training.sample(_ROWS)
    outcome = training.outcome[rows]
    # Only the order of times matters; ranks avoid the library's refusal of time 0 and its random breaking of ties.
    ranks = 1.0 + np.argsort(np.lexsort((~outcome.event, outcome.months)))
    svm = FastSurvivalSVM(alpha=1 / (stiffness * len(rows)), max_iter=50, tol=1e-4, optimizer="rbtree", random_state=0)
    svm.fit(training.linear_features[rows], Surv.from_arrays(outcome.event, ranks))
    return Linear(weights=-svm.coef_[:, None], bias=np.zeros(1))


LEARNER = Learner(fit, "hazard", candidates=({}, {"stiffness": 30}, {"stiffness": 3}))
