"""Whether weighting has made treatment groups alike.

Overlap weights balance the means of their own model's terms by construction. So the check also looks where the model
does not: at the share of patients in each band of a variable, and at pairs of variables.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from hlpl_core.arrays import Floats, Ints
from hlpl_core.stats.propensity import products

TOLERATED = 0.1  # standard deviations (Austin, 2009)
_BANDS = 8
_FALSE_ALARMS = 0.05


@dataclass(frozen=True)
class Balance:
    """For each variable, in standard deviations: the largest difference between two groups."""

    before: Floats  # in the mean
    after: Floats
    excess: Floats  # in any band or pair, beyond both what is tolerated and what chance explains; above 0 is a failure


def check_balance(columns: Floats, owners: Ints, arm: Ints, weights: Floats, variables: int) -> Balance:
    """`columns` (n, d) are standardised, and `owners` gives the variable of each."""
    joint, pairs = products(columns, owners, arm)
    bands = [_bands(column) for column in columns.T]
    features = np.hstack([columns, *bands, joint, joint])
    band_owners = np.repeat(owners, [band.shape[1] for band in bands])
    feature_owners = np.r_[owners, band_owners, np.array(pairs, int).reshape(-1, 2).T.ravel()]
    difference, error = _differences(features, arm, weights)
    critical = -ndtri(_FALSE_ALARMS / 2 / difference.size)  # Bonferroni's
    excess = (difference - np.maximum(TOLERATED, critical * error)).max(axis=0)

    def largest(sizes: Floats, of: Ints) -> Floats:
        found = np.full(variables, -np.inf)
        np.maximum.at(found, of, sizes)
        return found

    crude = _differences(columns, arm, np.ones(len(arm)))[0].max(axis=0)
    weighted = difference.max(axis=0)[: len(owners)]
    return Balance(largest(crude, owners), largest(weighted, owners), largest(excess, feature_owners))


def _bands(column: Floats) -> Floats:
    cuts = np.unique(np.quantile(column, np.arange(1, _BANDS) / _BANDS))
    if len(cuts) < 3:
        return np.zeros((len(column), 0))
    return np.eye(len(cuts) + 1)[np.searchsorted(cuts, column)]


def _differences(features: Floats, arm: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """(pairs of groups, features) twice: standardised differences, and their standard errors were the groups alike."""
    shares = np.eye(arm.max() + 1)[arm] * weights[:, None]
    shares /= shares.sum(axis=0)
    means = shares.T @ features
    variances = (shares.T @ features**2 - means**2).clip(0).mean(axis=0)
    first, second = np.triu_indices(len(means), 1)
    differences = np.abs(means[first] - means[second]) / np.sqrt(variances).clip(1e-9)
    inverse_sizes = (shares**2).sum(axis=0)
    errors = np.sqrt(inverse_sizes[first] + inverse_sizes[second])
    return differences.clip(max=9.99), errors[:, None]
