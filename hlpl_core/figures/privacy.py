"""Coarsening what is drawn, so that the data inside a shared figure single out no patient."""

import numpy as np

from hlpl_core.arrays import Floats

_CROWD = 5  # the outermost dot stands for at least this many patients


def time_grid(limit: float) -> Floats:
    """Whole months from 0 to the first at or past `limit`; quarters of a month where that is under a year."""
    step = 1.0 if limit >= 12 else 0.25
    return step * np.arange(np.ceil(limit / step) + 1)


def without_extremes(values: Floats) -> Floats:
    """Top- and bottom-coding: in each column, the few highest and lowest values take that of the next one in."""
    ordered = np.sort(values, axis=0)
    inward = min(_CROWD - 1, (len(values) - 1) // 2)
    return values.clip(ordered[inward], ordered[-1 - inward])


def round_step(values: Floats, steps: int = 100) -> float:
    """A round number that cuts the span of `values` into at most `steps`. Being round, it does not reveal that span."""
    least = (np.ptp(values) if values.size else 0) / steps or 0.01
    candidates = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
    return float(candidates[candidates >= least][0])


def rounded(values: Floats, step: float | None = None) -> Floats:
    """To multiples of `step`, or else of their own `round_step`."""
    step = step or round_step(values)
    return step * np.round(values / step)
