"""Rank statistics for checking a file, in NumPy alone so that reading stays quick to start."""

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints


def ranks(values: Floats) -> Floats:
    """From 1, with ties given their mean."""
    _, position, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (sizes.cumsum() - (sizes - 1) / 2)[position]


def correlation(first: Floats, second: Floats) -> float:
    first = first - first.mean()
    second = second - second.mean()
    return float(first @ second / max(np.sqrt((first @ first) * (second @ second)), 1e-12))


def association(values: Floats, other: Floats | Ints | Bools) -> tuple[float, float]:
    """The correlation of the ranks of `values` with `other`, where both are known, and its z statistic."""
    known = ~np.isnan(values) & ~np.isnan(other)
    if known.sum() < 10:
        return 0, 0
    found = correlation(ranks(values[known]), other[known].astype(float))
    return found, found * np.sqrt(known.sum())
