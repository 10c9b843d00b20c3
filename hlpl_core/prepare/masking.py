"""Fills that a learner cannot tell from recorded values.

An imputer's estimates crowd together, and often lie to one side of the recorded values. Where patients with a gap fare
differently, a learner would take that for an effect of the variable, and so learn missingness.
"""

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints


def scattered(filled: Floats, gaps: Bools, owners: Ints, seed: int) -> Floats:
    """`filled` (n, d), with each variable's fills spread as its recorded values are, in the order of the estimates.

    For trees, networks and clusters, which could single out a crowd of like values.
    """
    if not gaps.any():
        return filled
    design = filled.copy()
    random = np.random.default_rng(seed)
    for variable in np.unique(owners[gaps.any(axis=0)]):
        columns = np.flatnonzero(owners == variable)
        needy = np.flatnonzero(gaps[:, columns[0]])
        recorded = np.flatnonzero(~gaps[:, columns[0]])
        if len(recorded):
            recorded = recorded[np.lexsort(filled[recorded[:, None], columns].T[::-1])]
            donors = recorded[((np.arange(len(needy)) + 0.5) * len(recorded) / len(needy)).astype(int)]
            needy = needy[np.lexsort((random.random(len(needy)), filled[needy, columns[0]].round(9)))]
            design[needy[:, None], columns] = filled[donors[:, None], columns]
    return design


def centred(filled: Floats, gaps: Bools) -> Floats:
    """`filled` (n, d), with each column's fills moved to the mean of its recorded values.

    For linear learners, which see only a shift, and whose coefficients scatter would shrink.
    """
    if not gaps.any():
        return filled
    missing = gaps.sum(axis=0)
    of_fills = (filled * gaps).sum(axis=0) / np.maximum(missing, 1)
    of_recorded = (filled * ~gaps).sum(axis=0) / np.maximum(len(filled) - missing, 1)
    return filled + gaps * (of_recorded - of_fills)
