"""The cut of a number that best divides survival, and a p-value that allows for the search."""

from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.outcome import Outcome

LEAST_SHARE = 0.1  # of the patients, on either side of a cut


@dataclass(frozen=True)
class SearchedCut:
    cut: float  # the lower group is at or under it
    statistic: float  # the largest standardised log-rank statistic

    @property
    def p(self) -> float:
        """Lausen and Schumacher's approximation (Biometrics, 1992). It errs high where there are few cuts to try."""
        b = self.statistic
        if b < 1:
            return 1.0
        density = np.exp(-(b**2) / 2) / np.sqrt(2 * np.pi)
        span = 2 * np.log((1 - LEAST_SHARE) / LEAST_SHARE)
        return min(1.0, float(4 * density / b + density * (b - 1 / b) * span))


def searched_cut(values: Floats, outcome: Outcome, least: int = FEWEST_SHOWN) -> SearchedCut | None:
    """The maximally selected log-rank statistic, as in R's maxstat, among those with one of `values` (n,) recorded.

    None where no cut leaves a tenth of them, and `least`, on either side. A competing event censors.
    """
    recorded = np.flatnonzero(~np.isnan(values))
    rows = recorded[np.argsort(values[recorded], kind="stable")]
    ascending = values[rows]
    patients = len(rows)
    sizes = np.flatnonzero(np.diff(ascending)) + 1  # of the lower group
    sizes = sizes[(sizes >= max(int(patients * LEAST_SHARE), least)) & (sizes <= patients - least)]
    sizes = sizes[sizes <= int(patients * (1 - LEAST_SHARE))]
    if not len(sizes) or not (scores := _log_rank_scores(outcome[rows])).std():
        return None
    variances = sizes * (patients - sizes) / patients * scores.var(ddof=1)
    statistics = np.abs((scores - scores.mean()).cumsum()[sizes - 1]) / np.sqrt(variances)
    best = sizes[statistics.argmax()]
    return SearchedCut(roundest_between(ascending[best - 1], ascending[best]), float(statistics.max()))


def _log_rank_scores(outcome: Outcome) -> Floats:
    """(n,): the event less its expectation, with ties as in Hothorn and Lausen (2003)."""
    table = outcome.table
    hazard = np.cumsum(table.events / (table.at_risk - table.leaving + 1))
    return np.asarray(outcome.event - hazard[table.position])


def roundest_between(low: float, high: float) -> float:
    """The number of fewest digits from `low` up to, but not at, `high`: it divides alike, and tells less of anyone."""
    for decimals in range(-9, 13):
        step = 10.0**-decimals
        candidate = round(float(np.ceil(round(low / step, 6))) * step, decimals)
        if low <= candidate < high:
            return candidate + 0.0  # not -0
    return float(low)
