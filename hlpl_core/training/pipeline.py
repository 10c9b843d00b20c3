"""The stages that precede learning. Screens and the engine share them, and so give the same numbers."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.learners.base import Training
from hlpl_core.model.ensemble import Clustering, Features
from hlpl_core.model.preparation import LevelEncoding
from hlpl_core.model.timeline import Timeline
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.chained import FEWEST_IMPUTATIONS, imputations_for
from hlpl_core.prepare.predictors import Predictors
from hlpl_core.prepare.stage import Prepared, prepare
from hlpl_core.prepare.timeline import fit_timeline
from hlpl_core.protocols import Protocol
from hlpl_core.select.cox_screen import Screened, screen
from hlpl_core.select.selection import Selection, select
from hlpl_core.stats.clusters import Sweep, sweep_k
from hlpl_core.training.baselines import Baselines, fit_baselines
from hlpl_core.training.cache import Cache, stage

_INDEX_SPREAD = 3  # three times that of other features, so a penalty shrinks it a ninth as hard


def screening(protocol: Protocol) -> Hashable:
    """The settings that the Cox steps read. What the learners are given has no bearing on them."""
    return (
        protocol.prepare,
        protocol.splines,
        protocol.classes.yes_or_no,
        protocol.screen.model_copy(update={"inputs": "all"}),
    )


@dataclass(frozen=True, eq=False)
class Pipeline:
    """A protocol's stages on some rows of `X` and `y`. Each is worked out when it is first asked for."""

    X: Predictors
    y: Outcome
    protocol: Protocol
    seed: int
    rows: Ints  # those to learn from
    cache: Cache = field(default_factory=dict, kw_only=True)
    is_fold: bool = field(default=False, kw_only=True)  # its hazard ratios are never shown
    # Of a part of the rows: the whole's grid and classes, which the part alone might be too small to support.
    given_timeline: Timeline | None = field(default=None, kw_only=True)

    @cached_property
    def key(self) -> Hashable:
        """Names the training data, alike in every process, so that a worker's results can be handed on."""
        rows = hashlib.sha256(self.rows.tobytes()).hexdigest()
        return self.X.fingerprint, self.y.fingerprint, rows, self.seed

    def changed(self, **changes: Any) -> Self:
        """The same rows under another protocol."""
        return replace(self, protocol=self.protocol.changed(**changes))

    def on(self, rows: Ints, **changes: Any) -> Self:
        """On a part of the rows, with the same timeline."""
        return replace(self, rows=rows, given_timeline=self.timeline, **changes)

    def forget_folds(self) -> None:
        """Keeps only what was learnt on these very rows. Each fold's results are a few times the cohort's size."""
        for key in [key for key in self.cache if key[0] != self.key]:
            del self.cache[key]

    @property
    def timeline(self) -> Timeline:
        return self.given_timeline or self._own_timeline

    @stage(lambda protocol: (protocol.classes, protocol.prepare, protocol.splines))
    def _own_timeline(self) -> Timeline:
        outcome = self.y[self.rows]
        if self.has_baselines:  # re-timed follow-up may be longer than any that was seen
            outcome = self.retimed(outcome).until(outcome.reach)
        return fit_timeline(outcome, self.protocol.classes)

    @property
    def has_baselines(self) -> bool:
        """Whether several cohorts each have their own. A yes-or-no model has no baseline to give them."""
        return self.y.stratum is not None and not self.protocol.classes.yes_or_no

    @stage(lambda protocol: (protocol.prepare, protocol.splines))
    def baselines(self) -> Baselines:
        return fit_baselines(self.prepared)

    def retimed(self, outcome: Outcome) -> Outcome:
        """As it would have been in the average cohort."""
        return self.baselines.retimed(outcome) if self.has_baselines else outcome

    @stage(lambda protocol: (protocol.prepare, protocol.splines))
    def prepared(self) -> Prepared:
        return prepare(self.X, self.y, self.rows, self.protocol.prepare, self.seed, self.protocol.splines)

    @stage(screening)
    def screened(self) -> Screened:
        copies = FEWEST_IMPUTATIONS if self.is_fold else imputations_for(len(self.rows))
        outcome = self.prepared.outcome
        if outcome.stratum is not None:  # the strata stay only if they were allowed for, since reports go by them
            outcome = self.retimed(outcome) if self.has_baselines else replace(outcome, stratum=None)
        prepared = replace(self.prepared, outcome=outcome)
        return screen(prepared, self.protocol.screen, self.protocol.prepare.rare_level, copies, self.seed)

    @stage(lambda protocol: (screening(protocol), protocol.clusters.by_survival))
    def sweep(self) -> Sweep:
        prepared = self.prepared
        columns = prepared.columns_of(self.screened.leading)
        return sweep_k(prepared.design, columns, prepared.outcome, self.protocol.clusters.by_survival, self.seed)

    @property
    def clustering(self) -> Clustering:
        if self.protocol.clusters.k == 1:
            return Clustering(columns=np.zeros(0, int), centres=np.zeros((1, 0)))
        return self.sweep.nearest(self.protocol.clusters.k)

    @stage(lambda protocol: (screening(protocol), protocol.classes, protocol.resample, protocol.class_weights))
    def selection(self) -> Selection:
        everything = self.features(selected_only=False, plain=True)
        return select(
            self.prepared, self.protocol.screen, lambda: self.screened, lambda: self.training(everything, self.timeline)
        )

    def design_of(self, rows: Ints) -> Floats:
        """(rows, d), of unseen patients."""
        return self.prepared.preparation.design(self.X.values[rows])

    def features(self, selected_only: bool, plain: bool = False) -> Features:
        """What the learners see; if `plain`, without clusters or the clinical index.

        Where nothing is selected they get every variable, and their shrinkage has to cope.
        """
        prepared = self.prepared
        selected = self.selection.kept if selected_only else []
        columns = prepared.columns_of(selected or np.flatnonzero(prepared.usable).tolist())
        with_clusters = not plain and self.protocol.clusters.as_feature and len(self.clustering.centres) > 1
        # The clinical index adds up the known risk factors, so that learners can share evidence among them.
        index = self._directions[columns]
        spread = (prepared.design[:, columns] @ index).std()
        sums = np.zeros((len(index), 0))
        if not plain and np.count_nonzero(index) > 1 and spread > 0:
            sums = (_INDEX_SPREAD * index / spread)[:, None]
        return Features(columns=columns, sums=sums, clustering=self.clustering, with_clusters=with_clusters)

    @property
    def _directions(self) -> Floats:
        """(d,): the known direction of risk of each design column that stands for a variable by itself."""
        owners = self.prepared.preparation.owners
        known = np.array([variable.direction for variable in self.X.variables])[owners]
        stands_alone = np.bincount(owners)[owners] == 1
        return np.where(stands_alone & self.protocol.knowledge, known, 0.0)

    def training(self, features: Features, timeline: Timeline) -> Training:
        """What a learner is given."""
        prepared = self.prepared
        levels: list[Floats | None] = []
        for encoding in prepared.preparation.encodings:
            if isinstance(encoding, LevelEncoding):
                levels += map(np.unique, encoding.rows.T)
            else:
                levels += [None] * encoding.width
        sums = features.sums.shape[1]
        clusters = features.width - len(features.columns) - sums
        scattered = linear = features(prepared.design)
        if len(prepared.estimates):
            # Clusters of the centred fills would gather the patients with gaps.
            linear = features(prepared.linear_design)
            linear[:, features.width - clusters :] = scattered[:, features.width - clusters :]
        return Training(
            scattered,
            linear,
            self.retimed(prepared.outcome).net,
            np.r_[self._directions[features.columns], np.full(sums, 0.5), np.zeros(clusters)],
            [levels[column] for column in features.columns] + [None] * sums + [np.array([0.0, 1.0])] * clusters,
            timeline.edges,
            self.protocol.class_weights,
            self.seed,
            self.protocol.resample,
            (lambda: map(features, map(prepared.preparation.design, prepared.imputed))) if prepared.imputed else None,
        )
