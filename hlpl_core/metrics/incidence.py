"""Bootstrap draws of the observed risk over time."""

import numpy as np
from numpy.typing import ArrayLike

from hlpl_core.arrays import Floats
from hlpl_core.metrics.bootstrap import Bootstrap, ratio
from hlpl_core.outcome import Outcome

_MOST_STEPS = 300


def incidence_draws(
    outcome: Outcome, bootstrap: Bootstrap, months: ArrayLike, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """The times of the steps, which include `months`, and the cumulative incidence at each: (1 + draws, steps).

    This is 1 - Kaplan-Meier unless events compete. Past a few hundred distinct times, neighbours share a step.
    """
    weights = np.ones(len(outcome)) if weights is None else weights
    times = np.unique(outcome.months[(outcome.months <= np.max(months)) & (weights > 0)])
    steps = np.union1d(times[:: 1 + len(times) // _MOST_STEPS], months)
    kind = outcome.event + (0 if outcome.competing is None else 2 * outcome.competing)
    cells = 3 * np.searchsorted(steps, outcome.months) + kind
    counts = bootstrap.tally(cells, weights, 3 * len(steps) + 3)
    counts = counts.reshape(len(counts), -1, 3)
    at_risk = (counts[:, :, 0] + counts[:, :, 1] + counts[:, :, 2])[:, ::-1].cumsum(axis=1)[:, ::-1]
    hazard, rival = (ratio(counts[:, :-1, cause], at_risk[:, :-1], 0) for cause in (1, 2))
    free = np.cumprod(np.insert(1 - hazard - rival, 0, 1, axis=1), axis=1)[:, :-1]
    return steps, np.where(at_risk[:, :1] > 0, np.cumsum(free * hazard, axis=1), np.nan)
