"""The real-world chance of an event when others compete with it."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.outcome import Outcome


def aalen_johansen(outcome: Outcome) -> tuple[Floats, Floats]:
    """The cumulative incidence at each of `outcome.table.times`, and its standard error.

    The variance is by the delta method (Marubini and Valsecchi, 1995). lifelines is not used, since it breaks ties
    by moving times at random.
    """
    assert outcome.competing is not None
    table = outcome.table
    at_risk = table.at_risk
    ending = table.events + np.bincount(table.position, outcome.competing)
    survival_before = np.r_[1, np.cumprod(1 - ending / at_risk)[:-1]]
    incidence = np.cumsum(survival_before * table.events / at_risk)
    greenwood = ending / (at_risk * np.maximum(at_risk - ending, 1))
    covariance = survival_before * table.events / at_risk**2
    binomial = survival_before * covariance * (at_risk - table.events) / at_risk
    # The sum over s <= t of (F(t) - F(s))**2 greenwood - 2 (F(t) - F(s)) covariance + binomial, expanded in F(t).
    variance = (
        incidence**2 * greenwood.cumsum()
        - 2 * incidence * (incidence * greenwood + covariance).cumsum()
        + (incidence**2 * greenwood + 2 * incidence * covariance + binomial).cumsum()
    )
    return incidence.clip(0, 1), np.sqrt(variance.clip(0))
