"""How one variable differs between groups of patients: a test, and a standardised difference."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from hlpl_core.arrays import Floats

_LEAST_EXPECTED = 5  # in every cell, for the chi-square distribution to hold
_RANDOM_TABLES = 2000
_LARGEST = 9.99  # stands for groups that do not overlap at all


def rank_test_p(groups: Sequence[Floats]) -> float:
    """Kruskal and Wallis's test of recorded numbers, which for two groups is Wilcoxon's rank-sum test."""
    from scipy.stats import kruskal

    groups = [group for group in groups if len(group)]
    if len(groups) < 2 or not np.ptp(np.concatenate(groups)):
        return np.nan
    return float(kruskal(*groups).pvalue)


def counts_test_p(counts: Floats) -> float:
    """Pearson's test of (groups, levels); Fisher's if they are sparse, by simulation beyond two by two."""
    from scipy import stats

    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)].round().astype(int)
    if min(counts.shape) < 2:
        return np.nan
    pearson = stats.chi2_contingency(counts, correction=False)
    if pearson.expected_freq.min() >= _LEAST_EXPECTED:
        return float(pearson.pvalue)
    if counts.shape == (2, 2):
        return float(stats.fisher_exact(counts).pvalue)
    simulation = stats.MonteCarloMethod(n_resamples=_RANDOM_TABLES, rng=np.random.default_rng(0))
    return float(stats.fisher_exact(counts, method=simulation).pvalue)


def difference_in_means(groups: Sequence[Floats], weights: Sequence[Floats]) -> float:
    """The largest between two groups, over the root of their mean variance (Austin, 2009)."""
    moments = [
        (np.average(values, weights=own), np.cov(values, aweights=own))
        for values, own in zip(groups, weights, strict=True)
        if len(values) > 1
    ]
    return _largest([(a[0] - b[0], (a[1] + b[1]) / 2) for a, b in combinations(moments, 2)])


def difference_in_shares(counts: Floats) -> float:
    """The same for counts of (groups, levels): Yang and Dalton's Mahalanobis distance (2012), as in R's tableone."""
    counts = counts[counts.any(axis=1)]
    shares = (counts / counts.sum(axis=1, keepdims=True))[:, 1:]
    if not shares.size:
        return np.nan
    covariances = [np.diag(own) - np.outer(own, own) for own in shares]
    pairs = combinations(range(len(shares)), 2)
    return _largest([(shares[a] - shares[b], (covariances[a] + covariances[b]) / 2) for a, b in pairs])


def _largest(differences: Sequence[tuple[ArrayLike, ArrayLike]]) -> float:
    """Each entry is a difference and its covariance."""
    sizes = []
    for difference, covariance in differences:
        difference = np.atleast_1d(difference)
        covariance = np.atleast_2d(covariance)
        ridge = (1e-12 * np.trace(covariance) or 1e-24) * np.eye(len(difference))
        sizes.append(min(float(np.sqrt(abs(difference @ np.linalg.solve(covariance + ridge, difference)))), _LARGEST))
    return max(sizes, default=np.nan)
