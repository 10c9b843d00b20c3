"""The real-world chance of an event when others compete with it, and the test that it differs between groups."""

from collections.abc import Sequence

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.metrics.bootstrap import ratio
from hlpl_core.outcome import Outcome


def aalen_johansen(outcome: Outcome) -> tuple[Floats, Floats]:
    """The cumulative incidence at each of `outcome.table.times`, and its standard error.

    The variance is by the delta method (Marubini and Valsecchi, 1995). lifelines is not used, since it breaks ties
    by moving times at random.
    """
    assert outcome.competing is not None
    table = outcome.table
    at_risk = table.at_risk
    ending = table.events + np.bincount(table.position, outcome.competing)
    survival_before = np.r_[1, np.cumprod(1 - ending / at_risk)[:-1]]
    incidence = np.cumsum(survival_before * table.events / at_risk)
    greenwood = ending / (at_risk * np.maximum(at_risk - ending, 1))
    covariance = survival_before * table.events / at_risk**2
    binomial = survival_before * covariance * (at_risk - table.events) / at_risk
    # The sum over s <= t of (F(t) - F(s))**2 greenwood - 2 (F(t) - F(s)) covariance + binomial, expanded in F(t).
    variance = (
        incidence**2 * greenwood.cumsum()
        - 2 * incidence * (incidence * greenwood + covariance).cumsum()
        + (incidence**2 * greenwood + 2 * incidence * covariance + binomial).cumsum()
    )
    return incidence.clip(0, 1), np.sqrt(variance.clip(0))


def grays_statistic(groups: Sequence[Outcome]) -> float:
    """The chi-square statistic, on len(groups) - 1 degrees of freedom, that every group has the same incidence.

    Gray, Annals of Statistics 1988, section 2, with rho = 0 and cmprsk's correction for ties.
    Arrays are (times, groups).
    """
    at_risk, events, competing = _counts(groups)
    survival = np.cumprod(1 - ratio(events + competing, at_risk, 0), axis=0)
    survival_before = np.vstack([np.ones(len(groups)), survival[:-1]])
    incidence_jumps = survival_before * ratio(events, at_risk, 0)
    uncensored = ratio(at_risk, survival_before, 0)  # the paper's h: who would be followed, had no one any event
    risk_set = uncensored * (1 - incidence_jumps.cumsum(axis=0) + incidence_jumps)
    all_events = events.sum(axis=1, keepdims=True)
    score = (events - all_events * ratio(risk_set, risk_set.sum(axis=1, keepdims=True), 0)).sum(axis=0)

    all_uncensored = uncensored.sum(axis=1, keepdims=True)
    null_jumps = all_events / all_uncensored
    null_free = 1 - null_jumps.cumsum(axis=0)  # 1 - the incidence that the groups would share
    null_hazard = ratio(null_jumps, null_free + null_jumps, 0)
    free_ratio = ratio(null_free, survival, 0)
    event_ties = (1 - ratio(all_events - 1, all_uncensored * survival_before - 1, 0)).clip(0)
    event_variance = event_ties * ratio(null_jumps, uncensored, 0)
    competing_variance = (1 - ratio(competing - 1, at_risk - 1, 0)) * ratio(competing, uncensored**2, 0)

    # An event in one group moves each group's score at once, and again through all the later risk sets.
    variance = np.zeros((len(groups), len(groups)))
    for group, indicator in enumerate(np.eye(len(groups))):
        at_once = uncensored[:, [group]] * (indicator - uncensored / all_uncensored)
        so_far = (at_once * null_hazard).cumsum(axis=0)
        later = so_far[-1] - so_far
        of_event = at_once + (1 - free_ratio[:, [group]]) * later
        of_competing = free_ratio[:, [group]] * later
        variance += of_event.T @ (event_variance[:, [group]] * of_event)
        variance += of_competing.T @ (competing_variance[:, [group]] * of_competing)
    return float(score[1:] @ np.linalg.pinv(variance[1:, 1:], hermitian=True) @ score[1:])


def _counts(groups: Sequence[Outcome]) -> Floats:
    """(3, times, groups): those at risk, events and competing events, at every follow-up time."""
    times = np.unique(np.concatenate([group.months for group in groups]))
    counts = []
    for group in groups:
        position = np.searchsorted(times, group.months)
        ended = [np.bincount(position[cause], minlength=len(times)) for cause in (group.event, group.competing)]
        counts.append([group.at_risk(times), *ended])
    return np.stack(counts, axis=-1)
