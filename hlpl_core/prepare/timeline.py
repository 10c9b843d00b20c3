"""The horizons and survival classes that a cohort's follow-up can support."""

import numpy as np

from hlpl_core.errors import InputError
from hlpl_core.model.timeline import Timeline
from hlpl_core.outcome import Outcome
from hlpl_core.protocols.schema import Classes
from hlpl_core.wording import significant

_STEPS = (1 / 32, 1 / 8, 1 / 4, 1 / 2, 1, 2, 3, 6, 12, 24)
_MOST_POINTS = 72
_LEAST_IN_CLASS = 5
_LEAST_OF_EACH = 15


def fit_timeline(outcome: Outcome, settings: Classes) -> Timeline:
    if settings.yes_or_no:
        return _one_horizon(outcome, settings.edges[0])
    reach = min(outcome.reach, max(settings.horizons, default=np.inf))
    step = next((step for step in _STEPS if reach / step <= _MOST_POINTS), _STEPS[-1])
    # Whole months are never lost to a coarse step.
    limit = float(np.floor(reach)) if step > 1 else step * np.floor(reach / step + 1e-9)
    event_times = np.sort(outcome.months[outcome.event & (outcome.months <= limit)])
    if limit <= 0 or len(event_times) < _LEAST_IN_CLASS:
        raise InputError(
            f"Too few events happen while enough patients are still followed ({len(event_times)} in the "
            f"first {reach:.3g} months). Check the time column and its unit."
        )
    edges: list[float] = []
    for edge in settings.edges:
        within = np.sum((event_times <= edge) & (event_times > max(edges, default=-1)))
        if edge <= limit and within >= _LEAST_IN_CLASS:
            edges.append(edge)
    edges = edges or [min(limit, max(step, significant(float(np.median(event_times)), 1)))]
    return Timeline(
        grid=np.unique(np.r_[np.arange(0, limit, step), limit, edges]), edges=np.array(edges), offered=settings.horizons
    )


def _one_horizon(outcome: Outcome, horizon: float) -> Timeline:
    early = outcome.event_by(horizon)
    sizes = int(early.sum()), int(np.count_nonzero(outcome.censoring_weights(horizon)[~early]))
    if horizon > outcome.reach or min(sizes) < _LEAST_OF_EACH:
        raise InputError(
            f"At {horizon:g} months, {sizes[0]} patients have had the event and {sizes[1]} are known not to have; at "
            f"least {_LEAST_OF_EACH} of each are needed, and enough still in follow-up. Choose another horizon."
        )
    return Timeline(grid=np.array([0, horizon]), edges=np.array([horizon]), yes_or_no=True, offered=(horizon,))
