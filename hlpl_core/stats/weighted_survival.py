"""A weighted Kaplan-Meier curve and its restricted mean, with each patient's influence on them."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.outcome import Outcome


def weighted_survival(outcome: Outcome, weights: Floats, months: Floats) -> tuple[Floats, Floats]:
    """Survival at each of `months` and then its mean up to the last, (g + 1,); and their influence, (n, g + 1).

    A patient's influence is the derivative by their log weight; the sum of its squares is the variance.
    """
    table = outcome.table
    horizon = months[-1]
    at_risk = np.bincount(table.position, weights)[::-1].cumsum()[::-1]
    events = np.bincount(table.position, weights * outcome.event)
    surviving = at_risk - events
    per_survivor = np.divide(1, surviving, out=np.zeros(len(events)), where=surviving > 1e-12)
    curve = np.cumprod(1 - events / np.maximum(at_risk, 1e-300)).clip(0)
    survival = table.step(curve, 1, months)
    ends = np.minimum(np.r_[table.times, horizon], horizon)
    area_after = (curve * np.diff(ends))[::-1].cumsum()[::-1]
    # (times, estimates): how much of each estimate is lost for each unit of hazard at that time.
    at_stake = np.column_stack([np.where(table.times[:, None] <= months, survival, 0), area_after])
    expected = (at_stake * (events * per_survivor / np.maximum(at_risk, 1e-300))[:, None]).cumsum(axis=0)
    observed = at_stake[table.position] * np.where(outcome.event, per_survivor[table.position], 0)[:, None]
    influence = weights[:, None] * (expected[table.position] - observed)
    return np.r_[survival, ends[0] + area_after[0]], influence
