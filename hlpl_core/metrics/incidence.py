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
    place = np.searchsorted(steps, outcome.months)
    cells = len(steps) + 1
    at_risk = bootstrap.tally(place, np.ones(len(outcome)), cells)[:, ::-1].cumsum(axis=1)[:, :0:-1]

    def hazard(ended: Bools) -> Floats:
        return ratio(bootstrap.tally(place, ended.astype(float), cells)[:, :-1], at_risk, 0)

    event_hazard = hazard(outcome.event)
    any_hazard = event_hazard if outcome.competing is None else event_hazard + hazard(outcome.competing)
    jumps = event_hazard.copy()
    jumps[:, 1:] *= np.cumprod(1 - any_hazard, axis=1)[:, :-1]
    return steps, np.where(at_risk[:, :1] > 0, jumps.cumsum(axis=1), np.nan)
