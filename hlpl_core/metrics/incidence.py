"""Bootstrap draws of the observed risk over time."""

import numpy as np
from numpy.typing import ArrayLike

from hlpl_core.arrays import Bools, Floats
from hlpl_core.metrics.bootstrap import Bootstrap, ratio
from hlpl_core.outcome import Outcome

_MOST_STEPS = 300


def incidence_draws(outcome: Outcome, bootstrap: Bootstrap, months: ArrayLike) -> tuple[Floats, Floats]:
    """The times of the steps, which include `months`, and the cumulative incidence at each: (1 + draws, steps).

    This is 1 - Kaplan-Meier unless events compete. Past a few hundred distinct times, neighbours share a step.
    """
    times = np.unique(outcome.months[outcome.months <= np.max(months)])
    steps = np.union1d(times[:: 1 + len(times) // _MOST_STEPS], months)
    # A cell for each step, and one beyond the last.
    place, cells = np.searchsorted(steps, outcome.months), len(steps) + 1
    at_risk = bootstrap.tally(place, np.ones(len(outcome)), cells)[:, ::-1].cumsum(axis=1)[:, :0:-1]

    def hazard(ended: Bools) -> Floats:
        return ratio(bootstrap.tally(place, 1.0 * ended, cells)[:, :-1], at_risk, 0)

    own = hazard(outcome.event)
    staying = 1 - own if outcome.competing is None else 1 - own - hazard(outcome.competing)
    own[:, 1:] *= np.cumprod(staying, axis=1)[:, :-1]
    return steps, np.where(at_risk[:, :1] > 0, own.cumsum(axis=1), np.nan)
