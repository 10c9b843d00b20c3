"""The model of a competing event: a Cox model of the columns that the event's own learners see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.learners import get_learner
from hlpl_core.model.competing import CompetingHazard
from hlpl_core.model.ensemble import Features
from hlpl_core.model.timeline import Timeline
from hlpl_core.outcome import Outcome
from hlpl_core.training.folds import Fold
from hlpl_core.training.fusion import fit_hazard_link

LEAST_EVENTS = 15  # with fewer, every patient gets the cohort's own hazard


@dataclass(frozen=True, eq=False)
class CompetingFit:
    weights: Floats  # (d,)
    test_design: Floats  # (test rows, d)


def learn_competing(fold: Fold, features: Features, timeline: Timeline, test_design: Floats) -> CompetingFit | None:
    """None where nothing competes."""
    pipeline = fold.pipeline
    if not (pipeline.y.cause == 2).any():
        return None
    weights = np.zeros(test_design.shape[1])
    outcome = pipeline.prepared.outcome.of_competing
    everyone = pipeline.y.of_competing
    if everyone.event[everyone.longest_rows].sum() >= LEAST_EVENTS and outcome.events:
        plain = features.model_copy(update={"sums": features.sums[:, :0], "with_clusters": False})
        # The dictionary knows what goes with death from liver cancer, not with a transplant or another cause.
        training = replace(pipeline.training(plain, timeline), outcome=outcome, directions=np.zeros(plain.width))
        weights[plain.columns] = get_learner(pipeline.protocol.competing_learner).fit(training).weights[:, 0]
    return CompetingFit(weights, test_design)


def calibrate_competing(
    fit: CompetingFit, tested: Sequence[CompetingFit], outcome: Outcome, timeline: Timeline
) -> tuple[CompetingHazard, Floats]:
    """`fit`, with the slope and baseline that the `tested` fits showed on their test rows, whose outcome is given.

    Also those rows' scores, (n, 1).
    """
    outcome = outcome.of_competing
    scores = np.concatenate([other.test_design @ other.weights for other in tested])
    link = fit_hazard_link(scores[:, None], outcome, timeline)
    hazard = CompetingHazard(
        weights=link.slope * fit.weights,
        baseline=link.baseline * np.exp(-link.slope * link.centre),
        level=_level_variance(outcome, timeline),
        leverage=(len(tested) - 1) * np.var([link.slope * other.weights for other in tested], axis=0),  # jackknife
    )
    return hazard, link.slope * scores[:, None]


def plain_competing(outcome: Outcome, timeline: Timeline, columns: int) -> CompetingHazard:
    """The hazard of `outcome`'s event, the same for every patient."""
    link = fit_hazard_link(np.zeros((len(outcome), 1)), outcome, timeline)
    zeros = np.zeros(columns)
    return CompetingHazard(
        weights=zeros, baseline=link.baseline, level=_level_variance(outcome, timeline), leverage=zeros
    )


def _level_variance(outcome: Outcome, timeline: Timeline) -> Floats:
    """(g,): of a log cumulative hazard, which is about one over the events so far."""
    events = np.searchsorted(np.sort(outcome.months[outcome.event]), timeline.grid, side="right")
    return np.round(1 / np.maximum(events / outcome.rows_per_event, 1), 5)
