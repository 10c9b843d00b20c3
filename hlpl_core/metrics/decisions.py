"""What acting on a predicted risk would do at one horizon: the ROC curve and net benefit."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.metrics.bootstrap import Bootstrap, ratio
from hlpl_core.outcome import Outcome


def roc_curve(outcome: Outcome, risk: Floats, horizon: float) -> tuple[Floats, Floats, Floats]:
    """False and true positive rates, weighted for censoring, on calling each threshold and above positive."""
    weights = outcome.censoring_weights(horizon)
    case = outcome.event_by(horizon)
    thresholds, place = np.unique(-risk, return_inverse=True)
    false, true = (np.r_[0, np.bincount(place, np.where(side, weights, 0)).cumsum()] for side in (~case, case))
    return ratio(false, false[-1:]), ratio(true, true[-1:]), np.r_[np.inf, -thresholds]


def net_benefit_draws(
    outcome: Outcome, risk: Floats, horizon: float, thresholds: Floats, bootstrap: Bootstrap
) -> Floats:
    """(1 + draws, thresholds): true positives less false positives times the threshold's odds, per patient.

    Vickers and others, 2008.
    """
    cells = 2 * np.searchsorted(thresholds, risk, side="right") + outcome.event_by(horizon)
    counts = bootstrap.tally(cells, outcome.censoring_weights(horizon), 2 * len(thresholds) + 2)
    counts = counts.reshape(-1, len(thresholds) + 1, 2)
    above = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
    return ratio(above[:, 1:, 1] - above[:, 1:, 0] * thresholds / (1 - thresholds), above[:, :1].sum(axis=2))
