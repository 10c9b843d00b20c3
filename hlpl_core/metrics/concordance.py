"""Harrell's C, Uno's C and AUC(t): the weighted share of pairs that a risk score puts in the right order.

Pairs are counted in O(n log n). With `folds`, only patients scored by the same model are compared, since pooling
the scores of different models biases C downwards. A patient who had a competing event never has the event, and so stays
comparable with everyone who does (Wolbers and others, 2009 and 2014).
"""

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.metrics.bootstrap import Bootstrap, ratio
from hlpl_core.outcome import Outcome


def harrell_pairs(outcome: Outcome, risk: Floats, folds: Ints | None = None) -> Floats:
    """(n, 2): each patient's concordant and comparable pairs, where higher `risk` is worse (Harrell, 1982)."""
    order = _time_order(outcome)
    order[outcome.cause == 2] = order.max() + 1
    return _pairs(order, risk, outcome.event.astype(float), np.ones(len(risk)), folds)


def uno_pairs(outcome: Outcome, risk: Floats, horizon: float, folds: Ints | None = None) -> Floats:
    """As `harrell_pairs`, for events by `horizon` months, weighted for censoring (Uno and others, 2011)."""
    weights = outcome.censoring_weights(horizon)
    of_cases = np.where(outcome.event_by(horizon), weights, 0)
    pairs = _pairs(_time_order(outcome), risk, of_cases**2, np.ones(len(risk)), folds)
    if outcome.competing is not None:  # those whose competing event came before the case's event
        latest_first = outcome.table.position.max() - outcome.table.position
        pairs += _pairs(latest_first, risk, of_cases, np.where(outcome.competing, weights, 0), folds)
    return pairs


def auc_pairs(outcome: Outcome, risk: Floats, horizon: float, folds: Ints | None = None) -> Floats:
    """As `harrell_pairs`, of one who has had the event by `horizon` months and one who has not (Uno, 2007)."""
    weights = outcome.censoring_weights(horizon)
    case = outcome.event_by(horizon)
    return _pairs((~case).astype(int), risk, np.where(case, weights, 0), np.where(case, 0, weights), folds)


def concordance(pairs: Floats) -> float:
    """The share of `pairs` (n, 2) that are concordant; NaN if none is comparable."""
    return float(ratio(*pairs.sum(axis=0)))


def concordance_draws(pairs: Floats, bootstrap: Bootstrap) -> Floats:
    """Resampling moves both members of a pair, hence twice the change from moving one."""
    shares = ratio(*bootstrap.sums(pairs).T)
    return 2 * shares - shares[0]


def _time_order(outcome: Outcome) -> Ints:
    """At a tied time an event precedes a censoring; two events are not comparable."""
    return 2 * outcome.table.position + ~outcome.event


def _pairs(order: Ints, risk: Floats, leading: Floats, following: Floats, folds: Ints | None) -> Floats:
    """(n, 2): the weight of the concordant and of all comparable pairs in which each patient takes part."""
    folds = np.zeros(len(risk), int) if folds is None else folds
    ranks = np.unique(risk, return_inverse=True)[1]
    as_leader = _outranked(order, ranks, following, folds)
    as_follower = _outranked(order.max() - order, ranks.max() - ranks, leading, folds)
    return leading[:, None] * as_leader + following[:, None] * as_follower


def _outranked(order: Ints, ranks: Ints, weights: Floats, folds: Ints) -> Floats:
    """For each patient, the weight of later patients of lower rank (ties count half), and of all later patients.

    A wavelet matrix: ranks are split bit by bit, and every patient's range of later patients follows the splits.
    """
    span = order.max() + 1
    keys = folds * span + order
    by_key = np.argsort(keys, kind="stable")
    start, end = np.searchsorted(keys[by_key], [keys + 1, (folds + 1) * span])
    values = ranks[by_key]
    weights = weights[by_key]
    running = np.zeros(len(keys) + 1)
    zeros = np.zeros(len(keys) + 1, int)

    def in_range(masses: Floats) -> Floats:
        np.cumsum(masses, out=running[1:])
        return running[end] - running[start]

    later = in_range(weights)
    lower = np.zeros(len(keys))
    for bit in reversed(range(int(ranks.max()).bit_length())):
        clear = (values >> bit) & 1 == 0
        asks_above = (ranks >> bit) & 1 == 1
        lower += asks_above * in_range(weights * clear)
        np.cumsum(clear, out=zeros[1:])
        start, end = (np.where(asks_above, zeros[-1] + edge - (left := zeros[edge]), left) for edge in (start, end))
        split = np.r_[np.flatnonzero(clear), np.flatnonzero(~clear)]
        values = values[split]
        weights = weights[split]
    return np.column_stack([lower + in_range(weights) / 2, later])
