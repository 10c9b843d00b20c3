"""Bootstrap intervals for any metric that is a function of sums over patients."""

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.model.card import Estimate

LEAST_EVENTS = 5  # below this, a set of patients gets no figures
_MOST_BLOCKS = 2000


class Bootstrap:
    """One set of resamples, shared by every metric so that differences between them are paired.

    Row 0 of every result is the sample itself. A large cohort is resampled in random blocks, which gives sums the
    same variance at a fixed cost. `inflation` multiplies the variance, for predictions that are not independent.
    """

    def __init__(self, patients: Ints, seed: int, draws: int = 1000, inflation: float = 1.0) -> None:
        """`patients` says whose each row is, since repeated cross-validation gives a patient several."""
        random = np.random.default_rng(seed)
        distinct, position = np.unique(patients, return_inverse=True)
        self.patients = len(distinct)
        self.inflation = inflation
        blocks = min(self.patients, _MOST_BLOCKS)
        self._block = random.permutation(self.patients)[position] % blocks
        self._order = np.argsort(self._block, kind="stable")
        self._starts = np.searchsorted(self._block[self._order], np.arange(blocks))
        picks = random.integers(blocks, size=(draws, blocks)) + blocks * np.arange(draws)[:, None]
        self._weights = np.r_[np.ones(blocks), np.bincount(picks.ravel(), minlength=picks.size)].reshape(-1, blocks)

    def sums(self, contributions: Floats) -> Floats:
        """(n, ...) to (1 + draws, ...)."""
        return np.tensordot(self._weights, np.add.reduceat(contributions[self._order], self._starts), 1)

    def tally(self, cells: Ints, weights: Floats, size: int) -> Floats:
        """(1 + draws, size): the total weight of the rows in each cell."""
        blocks = self._weights.shape[1]
        return self._weights @ np.bincount(self._block * size + cells, weights, blocks * size).reshape(blocks, size)

    def means(self, contributions: Floats) -> Floats:
        """(n, ...) to (1 + draws, ...)."""
        return self.sums(contributions) / self.sums(np.ones((len(contributions),) + (1,) * (contributions.ndim - 1)))

    def estimate(self, draws: Floats, limits: tuple[float, float] = (-np.inf, np.inf)) -> Estimate | None:
        """A percentile interval. Draws in which the metric is undefined are skipped; None if it mostly is."""
        value = draws[0]
        usable = draws[1:][np.isfinite(draws[1:])]
        if not np.isfinite(value) or len(usable) < (len(draws) - 1) / 2:
            return None
        low, high = (value + np.sqrt(self.inflation) * (np.quantile(usable, [0.025, 0.975]) - value)).clip(*limits)
        skipped = len(draws) - 1 - len(usable)
        return Estimate(value=value, low=min(low, value), high=max(high, value), n=self.patients, skipped=skipped)


def ratio(top: Floats, bottom: Floats, undefined: float = np.nan) -> Floats:
    """`top / bottom`, or `undefined` where `bottom` is 0."""
    return np.divide(top, bottom, out=np.full(np.broadcast(top, bottom).shape, undefined, float), where=bottom > 1e-12)
