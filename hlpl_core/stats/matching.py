"""Pairing patients of two groups by their propensity score."""

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints


def nearest_pairs(score: Floats, treated: Bools, caliper: float) -> Ints:
    """(pairs, 2): the rows of each patient of the smaller group and of their match, from `score` (n,).

    Matching is greedy and without replacement, and starts from those most typical of the smaller group, as R's MatchIt
    does. A match lies within `caliper` standard deviations of the score (Austin, 2011). It takes time n log n.
    """
    if treated.sum() > len(treated) / 2:
        return nearest_pairs(-score, ~treated, caliper)
    seekers = np.flatnonzero(treated)[np.argsort(-score[treated], kind="stable")]
    pool = np.flatnonzero(~treated)[np.argsort(score[~treated], kind="stable")]
    widest = caliper * score.std(ddof=1)
    offered = np.r_[-np.inf, score[pool], np.inf]  # the two ends are never taken
    places = np.searchsorted(offered, score[seekers])
    # Each place points to itself while it is free, and then towards the next free place below, or above.
    below = list(range(len(offered)))
    above = list(range(len(offered)))
    pairs = []
    for seeker, wanted, place in zip(seekers.tolist(), score[seekers].tolist(), places.tolist(), strict=True):
        lower = _next_free(below, place - 1)
        upper = _next_free(above, place)
        nearest = lower if wanted - offered[lower] <= offered[upper] - wanted else upper
        if abs(offered[nearest] - wanted) <= widest:
            below[nearest] = nearest - 1
            above[nearest] = nearest + 1
            pairs.append((seeker, pool[nearest - 1]))
    return np.array(pairs, int).reshape(-1, 2)


def _next_free(pointers: list[int], place: int) -> int:
    """Follows the pointers, and halves the path for the next search."""
    while pointers[place] != place:
        pointers[place] = pointers[pointers[place]]
        place = pointers[place]
    return place
