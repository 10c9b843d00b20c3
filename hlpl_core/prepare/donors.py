"""Averages of similar patients, which stand in for the training rows in a saved model."""

import numpy as np

from hlpl_core.arrays import Floats, Ints

LEAST_PATIENTS = 10
_MOST_DONORS = 32


def average_donors(design: Floats, most_rows: int = 1) -> Floats:
    """Groups of equal size, made by halving along the direction of most spread. A patient has `most_rows` at most."""
    room = len(design) // (LEAST_PATIENTS * most_rows)
    groups = _split(design, np.arange(len(design)), int(np.clip(room, 1, _MOST_DONORS)))
    return np.array([design[group].mean(axis=0) for group in groups])


def _split(design: Floats, rows: Ints, groups: int) -> list[Ints]:
    if groups == 1:
        return [rows]
    sample = design[rows[:: 1 + len(rows) // 1000]]
    sample = sample - sample.mean(axis=0)
    direction = sample[np.einsum("nd,nd->n", sample, sample).round(9).argmax()]
    for _ in range(8):
        direction = sample.T @ (sample @ direction)
        direction /= np.linalg.norm(direction) or 1
    ordered = rows[np.argsort((design[rows] @ direction).round(9), kind="stable")]
    cut = len(rows) * (groups // 2) // groups
    return _split(design, ordered[:cut], groups // 2) + _split(design, ordered[cut:], groups - groups // 2)
