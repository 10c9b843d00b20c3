"""Filling gaps from the nearest rows of a pool, as scikit-learn's KNNImputer does."""

import numpy as np

from hlpl_core.arrays import Floats, Ints

_CACHED_CELLS = 1 << 18  # rows x pool rows that are compared at once


def fill_from_nearest(design: Floats, pool: Floats, neighbours: int) -> Floats:
    """Each gap gets its column's mean over the nearest rows of `pool` that have it."""
    filled = design.copy()
    known = ~np.isnan(pool)
    values = np.nan_to_num(pool)
    means = values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    present = known.T.astype(float)
    factors = np.vstack([present, -2 * values.T, values.T**2])
    shortlist = min(len(pool), neighbours if known.all() else 3 * neighbours + 5)
    incomplete = np.flatnonzero(np.isnan(design).any(axis=1))
    for rows in np.array_split(incomplete, 1 + len(incomplete) * len(pool) // _CACHED_CELLS):
        distances = _distances(design[rows], present, factors)
        gaps = np.isnan(design[rows])
        row, column = np.nonzero(gaps)
        # One shortlist serves all of a row's gaps, unless too few on it have that column.
        nearest = _nearest(distances, shortlist)[row]
        has = known[nearest, column[:, None]]
        short = np.flatnonzero(has.sum(axis=1) < min(neighbours, shortlist))
        nearest[short] = _nearest(np.where(known.T[column[short]], distances[row[short]], np.inf), shortlist)
        has[short] = known[nearest[short], column[short, None]]
        used = has & (has.cumsum(axis=1) <= neighbours)
        estimates = (values[nearest, column[:, None]] * used).sum(axis=1) / np.maximum(used.sum(axis=1), 1)
        filled[rows[row], column] = np.where((~gaps).sum(axis=1)[row] == 0, means[column], estimates)
    return filled


def _distances(design: Floats, present: Floats, factors: Floats) -> Floats:
    """(n, pool): in order of the mean squared difference over the columns that both rows have."""
    values = np.nan_to_num(design)
    known = 1.0 * ~np.isnan(design)
    distances = np.hstack([values**2, values, known]) @ factors
    shared = known @ present
    if not shared.all():
        distances[shared == 0], shared = 1e3, np.maximum(shared, 1)
    # Rounded, and with ties broken by position, so that a patient's result never depends on the rest of the batch.
    distances /= shared
    distances *= 1e7
    np.rint(distances, out=distances)
    distances += np.arange(present.shape[1]) / present.shape[1]
    return distances


def _nearest(distances: Floats, count: int) -> Ints:
    """(n, count), the nearest first."""
    chosen = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return np.take_along_axis(chosen, np.take_along_axis(distances, chosen, 1).argsort(axis=1), 1)
