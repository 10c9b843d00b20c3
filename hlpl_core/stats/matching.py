"""Pairing patients of two groups by their propensity score."""

import heapq

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints


def nearest_pairs(score: Floats, treated: Bools, caliper: float, seed: int = 0) -> Ints:
    """(pairs, 2): the rows of each treated patient and of their match, from `score` (n,), in time n log n.

    The closest pair that is left is always matched next, without replacement, until none lies within `caliper` standard
    deviations of the score (Austin, Statistics in Medicine 2014). Starting from the highest scores would push most
    pairs to the caliper's edge wherever controls are scarce, and leave confounding. `seed` orders equal scores.
    """
    rows = _ascending(score, seed)
    ascending = score[rows].tolist()
    is_treated = treated[rows].tolist()
    widest = caliper * score.std(ddof=1)
    # The closest pair are always neighbours among the unmatched, who are kept as a linked list.
    previous = list(range(-1, len(rows) - 1))
    following = list(range(1, len(rows) + 1))
    matched = [False] * len(rows)
    candidates: list[tuple[float, int, int]] = []

    def offer(low: int, high: int) -> None:
        if is_treated[low] != is_treated[high] and (gap := ascending[high] - ascending[low]) <= widest:
            heapq.heappush(candidates, (gap, low, high))

    for place in range(len(rows) - 1):
        offer(place, place + 1)
    pairs = []
    while candidates:
        _, low, high = heapq.heappop(candidates)
        if matched[low] or matched[high]:
            continue
        matched[low] = matched[high] = True
        pairs.append((low, high) if is_treated[low] else (high, low))
        before = previous[low]
        after = following[high]
        if before >= 0:
            following[before] = after
        if after < len(rows):
            previous[after] = before
        if before >= 0 and after < len(rows):
            offer(before, after)
    return rows[np.array(pairs, int).reshape(-1, 2)]


def highest_first_pairs(score: Floats, treated: Bools, caliper: float, seed: int = 0) -> Ints:
    """As `nearest_pairs`, in MatchIt's default order: each of the smaller group in turn, from its most typical."""
    if treated.sum() > len(treated) / 2:
        return highest_first_pairs(-score, ~treated, caliper, seed)[:, ::-1]
    rows = _ascending(score, seed)
    seekers = rows[treated[rows]][::-1]
    pool = rows[~treated[rows]]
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


def _ascending(score: Floats, seed: int) -> Ints:
    """Equal scores are shuffled, since a file may be sorted by outcome."""
    shuffled = np.random.default_rng(seed).permutation(len(score))
    return shuffled[np.argsort(score[shuffled], kind="stable")]
