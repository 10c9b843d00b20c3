"""The Brier score, weighted for censoring (Graf and others, 1999)."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.metrics.bootstrap import Bootstrap, ratio
from hlpl_core.outcome import Outcome


def brier_draws(outcome: Outcome, survival: Floats, months: Floats, bootstrap: Bootstrap) -> tuple[Floats, Floats]:
    """(1 + draws, times) twice: of `survival` (n, times), and of giving everyone the Kaplan-Meier estimate."""
    weights = np.column_stack([outcome.censoring_weights(horizon) for horizon in months])
    alive = ~(outcome.event[:, None] & (outcome.months[:, None] <= months))
    errors, living, known = (bootstrap.sums(weights * part) for part in ((alive - survival) ** 2, alive, 1.0))
    share = ratio(living, known)
    return ratio(errors, known), share * (1 - share)


def integrated(scores: Floats, months: Floats) -> Floats:
    """The mean over time, from 0 (where every score is 0) to the last of `months`."""
    return np.trapezoid(np.insert(scores, 0, 0, axis=1), np.r_[0, months], axis=1) / months[-1]
