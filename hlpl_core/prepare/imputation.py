"""Filling the gaps in the training rows' design."""

from collections.abc import Sequence

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.model.neighbours import fill_from_nearest
from hlpl_core.model.preparation import LevelEncoding, NumberEncoding
from hlpl_core.protocols.schema import Prepare

_POOL = 800  # imputers learn from a sample, so that they stay linear in the number of patients


def impute(
    gappy: Floats, usable: Bools, encodings: Sequence[NumberEncoding | LevelEncoding], settings: Prepare, seed: int
) -> Floats:
    """Columns that are not `usable` take no part, and are merely filled with their mean or commonest level."""
    design = np.where(np.isnan(gappy), _typical(gappy, encodings), gappy)
    own = gappy if usable.all() else gappy[:, usable]
    if settings.imputation != "mean" and np.isnan(own).any():
        pool = own[np.sort(np.random.default_rng(seed).permutation(len(own))[:_POOL])]
        by_trees = settings.imputation == "trees"
        design[:, usable] = (
            _by_trees(own, pool, seed) if by_trees else fill_from_nearest(own, pool, settings.neighbours)
        )
    return design


def _typical(gappy: Floats, encodings: Sequence[NumberEncoding | LevelEncoding]) -> Floats:
    typical = np.nansum(gappy, axis=0) / np.maximum((~np.isnan(gappy)).sum(axis=0), 1)
    start = 0
    for encoding in encodings:
        span = slice(start, start := start + encoding.width)
        if isinstance(encoding, LevelEncoding):
            typical[span] = encoding.rows[int(encoding.decode(typical[None, span])[0])]
    return typical


def _by_trees(gappy: Floats, pool: Floats, seed: int) -> Floats:
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    trees = ExtraTreesRegressor(15, min_samples_leaf=5, max_features=0.4, random_state=seed)
    chained = IterativeImputer(
        trees, max_iter=2, n_nearest_features=20, skip_complete=True, keep_empty_features=True, random_state=seed
    )
    return np.asarray(chained.fit_transform(pool) if len(pool) == len(gappy) else chained.fit(pool).transform(gappy))
