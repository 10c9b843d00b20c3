"""From a design matrix to one survival curve: features, scorers, a link for each, and the combiner."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from hlpl_core.arrays import Floats, Ints
from hlpl_core.model.competing import CompetingHazard, cumulative_incidence, interval_hazards
from hlpl_core.model.links import WHOLE_GRID, Link, Positions, SoftmaxLink
from hlpl_core.model.part import Indices, Matrix, Part, Vector, require
from hlpl_core.model.scorers import Scorer, Trees

ENSEMBLE = "ensemble"


class Clustering(Part):
    columns: Indices  # of the design
    centres: Matrix

    def __call__(self, design: Floats) -> Ints:
        """Each patient's cluster, from 0."""
        return ((self.centres**2).sum(axis=1) - 2 * design[:, self.columns] @ self.centres.T).argmin(axis=1)


class Features(Part):
    """What the learners see: some design columns, weighted sums of them, then one indicator for each cluster."""

    columns: Indices
    sums: Matrix  # (columns, sums)
    clustering: Clustering
    with_clusters: bool

    @property
    def width(self) -> int:
        return len(self.columns) + self.sums.shape[1] + self.with_clusters * len(self.clustering.centres)

    def __call__(self, design: Floats) -> Floats:
        chosen = design if len(self.columns) == design.shape[1] else design[:, self.columns]
        clusters = [np.eye(len(self.clustering.centres))[self.clustering(design)]] if self.with_clusters else []
        return np.hstack([chosen, chosen @ self.sums, *clusters])


def log_hazard(survival: Floats) -> Floats:
    return np.log(-np.log(survival.clip(1e-300, 1 - 1e-15)))


class Recalibration(Part):
    """Turns a combined score into curves. For a mean of curves, which is too timid, it restores the spread.

    Each period of follow-up has its own slope, since what is known at baseline tells less as time passes.
    """

    anchor: int  # the grid position at which a curve is read as a score
    centre: float
    slopes: Vector
    baselines: Matrix  # (periods, g): the cumulative hazard gathered within each period

    def __call__(self, score: Floats, positions: Positions = WHOLE_GRID) -> Floats:
        relative = np.exp(((score - self.centre) * self.slopes).clip(-30, 30))
        return np.exp(-relative @ self.baselines[:, positions])


def log_class_chances(survival: Floats) -> Floats:
    """From survival at the class edges."""
    return np.log(np.maximum(-np.diff(survival, axis=1, prepend=1, append=0), 1e-9))


class Combiner(Part):
    """A weighted mean of the learners' curves or of their scores; or a logistic stack of their class chances."""

    form: Literal["mean", "scores", "stack"] = "mean"
    weights: Vector
    edges: Indices | None = None  # of a stack: the grid positions of the class edges
    link: SoftmaxLink | None = None  # of a stack
    recalibration: Recalibration | None = None

    def __call__(self, links: Sequence[Link], scores: Sequence[Floats], positions: Positions = WHOLE_GRID) -> Floats:
        final = self.recalibration
        return (
            self._pooled(links, scores, positions)
            if final is None
            else final(self.score(links, scores, final.anchor), positions)
        )

    def score(self, links: Sequence[Link], scores: Sequence[Floats], anchor: int) -> Floats:
        """(n, 1): what a recalibration reads."""
        if self.form == "scores":
            return np.hstack(scores) @ self.weights[:, None]
        return log_hazard(self._pooled(links, scores, np.array([anchor])))

    def _pooled(self, links: Sequence[Link], scores: Sequence[Floats], positions: Positions) -> Floats:
        members = zip(self.weights, links, scores, strict=True)
        if self.link is None or self.edges is None:
            return np.minimum(np.sum([weight * link(own, positions) for weight, link, own in members], axis=0), 1)
        edges = self.edges
        return self.link(
            np.sum([weight * log_class_chances(link(own, edges)) for weight, link, own in members], axis=0), positions
        )


class Update(Part):
    """A model's move to another population: in each interval of the grid, its hazard h becomes factor × h ** power.

    With factors and a power of 1 it changes nothing, whatever the learners. Curves end where the factors do.
    """

    log_factors: Vector  # (g - 1,)
    power: PositiveFloat

    def __call__(self, survival: Floats) -> Floats:
        hazards = np.exp((self.log_factors + self.power * log_interval_hazards(survival)).clip(max=30))
        return np.exp(-np.pad(hazards.cumsum(axis=1), ((0, 0), (1, 0))))


def log_interval_hazards(survival: Floats) -> Floats:
    """(n, g) to (n, g - 1): the log of the hazard gathered in each interval of the grid."""
    return np.log(np.maximum(interval_hazards(survival), 1e-12))


class Member(Part):
    name: str
    label: str
    deep: bool
    scorer: Scorer
    link: Link


class Ensemble(Part):
    features: Features
    members: tuple[Member, ...]
    combiner: Combiner
    update: Update | None = None
    competing: CompetingHazard | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        require(len(self.members) == len(self.combiner.weights) > 0, "weights do not match the learners")
        for member in self.members:
            if isinstance(member.scorer, Trees):
                require(member.scorer.feature.max() < self.features.width, "a tree reads a feature that is not there")
        return self

    @property
    def alpha(self) -> float:
        """The machine learners' share of the weight; the rest is the deep learner's."""
        return float(sum(w for w, member in zip(self.combiner.weights, self.members, strict=True) if not member.deep))

    @property
    def labels(self) -> dict[str, str]:
        if len(self.members) == 1:
            return {ENSEMBLE: self.members[0].label}
        return {ENSEMBLE: "Ensemble"} | {member.name: member.label for member in self.members}

    def scores(self, design: Floats) -> list[Floats]:
        """(n, outputs) for each learner, and then for any competing event."""
        features = self.features(design)
        scores = [member.scorer(features) for member in self.members]
        return [*scores, self.competing.score(design)] if self.competing else scores

    def curves(self, scores: Sequence[Floats], positions: Positions = WHOLE_GRID, of: str = ENSEMBLE) -> Floats:
        """(n, positions): the real-world chance of not having had the event, by the ensemble or by one learner."""
        if self.competing is None:
            return self.cause_specific(scores, positions, of)
        return 1 - cumulative_incidence(*self.hazards(scores, of))[:, positions]

    def hazards(self, scores: Sequence[Floats], of: str = ENSEMBLE) -> tuple[Floats, Floats]:
        """(n, g - 1) for the event and for the competing event: the hazard gathered in each interval."""
        hazards = interval_hazards(self.cause_specific(scores, of=of))
        return hazards, self.competing.hazards(scores[-1]) if self.competing else np.zeros_like(hazards)

    def cause_specific(self, scores: Sequence[Floats], positions: Positions = WHOLE_GRID, of: str = ENSEMBLE) -> Floats:
        """exp(-the event's cumulative hazard). Where events compete, this is no one's chance of anything."""
        scores = scores[: len(self.members)]
        links = [member.link for member in self.members]
        span = np.arange(len(self.update.log_factors) + 1) if self.update else None
        if of != ENSEMBLE:
            place = [member.name for member in self.members].index(of)
            return links[place](scores[place], positions if span is None else span[positions])
        if self.update is None or span is None:
            return self.combiner(links, scores, positions)
        return self.update(self.combiner(links, scores, span))[:, positions]
