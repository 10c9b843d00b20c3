"""Harrell's C, Uno's C and AUC(t): the weighted share of pairs that a risk score puts in the right order.

Pairs are counted in O(n log n). With `folds`, only patients scored by the same model are compared, since pooling
the scores of different models biases C downwards.
"""

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.metrics.bootstrap import Bootstrap, ratio
from hlpl_core.outcome import Outcome


def harrell_pairs(outcome: Outcome, risk: Floats, folds: Ints | None = None) -> Floats:
    return _pairs(_time_order(outcome), risk, outcome.event.astype(float), np.ones(len(risk)), folds)


def uno_pairs(outcome: Outcome, risk: Floats, horizon: float, folds: Ints | None = None) -> Floats:
    weights = outcome.censoring_weights(horizon) ** 2 * outcome.event_by(horizon)
    return _pairs(_time_order(outcome), risk, weights, np.ones(len(risk)), folds)


def auc_pairs(outcome: Outcome, risk: Floats, horizon: float, folds: Ints | None = None) -> Floats:
    weights, case = outcome.censoring_weights(horizon), outcome.event_by(horizon)
    return _pairs((~case).astype(int), risk, weights * case, weights * ~case, folds)


def concordance(pairs: Floats) -> float:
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
    values, weights = ranks[by_key], weights[by_key]
    running, zeros = np.zeros(len(keys) + 1), np.zeros(len(keys) + 1, int)

    def in_range(masses: Floats) -> Floats:
        np.cumsum(masses, out=running[1:])
        return running[end] - running[start]

    later, lower = in_range(weights), np.zeros(len(keys))
    for bit in reversed(range(int(ranks.max()).bit_length())):
        clear, asks_above = (values >> bit) & 1 == 0, (ranks >> bit) & 1 == 1
        lower += asks_above * in_range(weights * clear)
        np.cumsum(clear, out=zeros[1:])
        start, end = (np.where(asks_above, zeros[-1] + edge - (left := zeros[edge]), left) for edge in (start, end))
        split = np.r_[np.flatnonzero(clear), np.flatnonzero(~clear)]
        values, weights = values[split], weights[split]
    return np.column_stack([lower + in_range(weights) / 2, later])
