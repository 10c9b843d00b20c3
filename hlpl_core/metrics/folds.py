"""Dividing patients with scikit-learn's splitters, so that every part has its share of events."""

from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers to train on, and to test on."""

    train: Ints
    test: Ints
    name: str = ""

    @classmethod
    def leaving_out(cls, test: Bools, name: str = "") -> "Split":
        return cls(np.flatnonzero(~test), np.flatnonzero(test), name)


def stratified_folds(strata: Bools | Ints, folds: int, seed: int, patient: Ints | None = None) -> Ints:
    """(n,): each row's fold, from 0. All of a `patient`'s rows share a fold, and the highest of their strata.

    Patients are split, not rows: StratifiedGroupKFold would take a Python step for each patient.
    """
    from sklearn.model_selection import StratifiedKFold

    of_row = np.arange(len(strata)) if patient is None else np.unique(patient, return_inverse=True)[1]
    of_patient = np.zeros(of_row.max() + 1, int)
    np.maximum.at(of_patient, of_row, strata)
    fold = np.zeros(len(of_patient), int)
    splitter = StratifiedKFold(folds, shuffle=True, random_state=seed)
    for number, (_, test) in enumerate(splitter.split(fold, _pool_small(of_patient, folds))):
        fold[test] = number
    return fold[of_row]


def stratified_split(strata: Bools | Floats, test_share: float, seed: int, name: str = "") -> Split:
    """One random split that holds out `test_share` of each stratum."""
    from sklearn.model_selection import StratifiedShuffleSplit

    pooled = _pool_small(strata, int(np.ceil(1 / test_share)))
    train, test = next(StratifiedShuffleSplit(1, test_size=test_share, random_state=seed).split(pooled, pooled))
    return Split(np.sort(train), np.sort(test), name)


def _pool_small(strata: np.ndarray, least: int) -> Ints:
    """A stratum too small to share out joins the largest."""
    _, codes, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    return np.where(sizes[codes] < least, sizes.argmax(), codes)
