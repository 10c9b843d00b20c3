"""The pure stages that precede learning. Screens and the engine share them, and so give the same numbers."""

import hashlib
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.checks import refuse_untrainable
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.errors import InputError
from hlpl_core.learners.base import Training
from hlpl_core.metrics.folds import deal
from hlpl_core.model.ensemble import Clustering, Features
from hlpl_core.model.preparation import LevelEncoding
from hlpl_core.model.timeline import Timeline
from hlpl_core.prepare.chained import FEWEST_IMPUTATIONS, imputations_for
from hlpl_core.prepare.stage import Prepared, prepare
from hlpl_core.prepare.timeline import fit_timeline
from hlpl_core.protocols import Protocol
from hlpl_core.protocols.schema import Prepare, Screen
from hlpl_core.select.cox_screen import Screened, screen
from hlpl_core.select.selection import Selection, select
from hlpl_core.stats.clusters import Sweep, sweep_k
from hlpl_core.study.performance.schemes import SINGLE_FIT, training_rows
from hlpl_core.study.tailoring import tailored
from hlpl_core.threads import one_thread

Result = TypeVar("Result")
_INDEX_SPREAD = 3  # three times that of other features, so a penalty shrinks it a ninth as hard


@dataclass(frozen=True, eq=False)
class Stages:
    """The stages on one set of training rows. Each result is kept under the settings that it depends on."""

    source: Cohort
    cohort: Cohort  # as the protocol tailors it
    protocol: Protocol
    seed: int
    rows: Ints
    memory: MutableMapping[Any, Any] = field(default_factory=dict)
    is_fold: bool = False  # its hazard ratios are never shown

    @classmethod
    def final(
        cls, cohort: Cohort, protocol: Protocol, seed: int, memory: MutableMapping[Any, Any] | None = None
    ) -> "Stages":
        """On the rows that the final model trains on."""
        source, cohort = cohort, tailored(cohort, protocol)
        refuse_untrainable(cohort)
        if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**31:
            raise InputError(f"The seed must be a whole number from 0 to {2**31 - 1:,}, not {seed!r}.")
        kept_apart = protocol.evaluation.scheme in SINGLE_FIT
        rows = training_rows(cohort, protocol.evaluation, seed) if kept_apart else np.arange(len(cohort))
        return cls(source, cohort, protocol, int(seed), rows, {} if memory is None else memory)

    def changed(self, **changes: Any) -> "Stages":
        """The same rows under another protocol."""
        protocol = self.protocol.changed(**changes)
        same = (protocol.patients, protocol.named) == (self.protocol.patients, self.protocol.named)
        return replace(self, protocol=protocol, cohort=self.cohort if same else tailored(self.source, protocol))

    def folds(self) -> list[tuple["Stages", Ints]]:
        """For each fold, the stages without it, and its rows."""
        fold = deal(self.cohort.outcome.event[self.rows], self.protocol.evaluation.folds, self.seed)
        return [
            (replace(self, rows=self.rows[fold != k], is_fold=True), self.rows[fold == k])
            for k in range(fold.max() + 1)
        ]

    def forget_folds(self) -> None:
        """Only what was learnt on these very rows is kept. Each fold's results are a few times the cohort's size."""
        for key in [key for key in self.memory if key[0] != self._origin]:
            del self.memory[key]

    @cached_property
    def _origin(self) -> tuple[str, str, int]:
        """The same in every process, so that a worker's results can be handed on."""
        return self.cohort.fingerprint, hashlib.sha256(self.rows.tobytes()).hexdigest(), self.seed

    def remember(self, settings: tuple[Any, ...], compute: Callable[[], Result]) -> Result:
        key = (self._origin, *settings)
        if (result := self.memory.get(key)) is None:
            with one_thread():
                result = self.memory[key] = compute()
        return result

    @property
    def timeline(self) -> Timeline:
        return self.remember(
            (self.protocol.classes,), lambda: fit_timeline(self.cohort.outcome[self.rows], self.protocol.classes)
        )

    @property
    def prepared(self) -> Prepared:
        settings, splines = self.protocol.prepare, self._splines
        return self.remember((settings, splines), lambda: prepare(self.cohort, self.rows, settings, self.seed, splines))

    @property
    def _splines(self) -> tuple[str, ...]:
        return self.protocol.named.splines if self.protocol.named.only else ()

    @property
    def screening(self) -> tuple[Prepare, Screen, tuple[str, ...]]:
        """What the learners are given has no bearing on the screen itself."""
        return self.protocol.prepare, self.protocol.screen.model_copy(update={"inputs": "all"}), self._splines

    @property
    def screened(self) -> Screened:
        steps = self.screening
        copies = FEWEST_IMPUTATIONS if self.is_fold else imputations_for(len(self.rows))
        return self.remember(steps, lambda: screen(self.prepared, steps[1], steps[0].rare_level, copies, self.seed))

    @property
    def sweep(self) -> Sweep:
        by_survival = self.protocol.clusters.by_survival

        def compute() -> Sweep:
            prepared = self.prepared
            columns = prepared.columns_of(self.screened.leading)
            return sweep_k(prepared.design, columns, prepared.outcome, by_survival, self.seed)

        return self.remember((*self.screening, by_survival), compute)

    @property
    def has_clusters(self) -> bool:
        return self.cohort.settings.timed and self.protocol.clusters.k != 1

    @property
    def clustering(self) -> Clustering:
        if self.protocol.clusters.k == 1:
            return Clustering(columns=np.zeros(0, int), centres=np.zeros((1, 0)))
        return self.sweep.nearest(self.protocol.clusters.k)

    @property
    def selection(self) -> Selection:
        def compute() -> Selection:
            everything = self.features(selected_only=False, plain=True)
            return select(
                self.prepared,
                self.protocol.screen,
                lambda: self.screened,
                lambda: self.training(everything, self.timeline),
            )

        protocol = self.protocol
        return self.remember(
            (*self.screening, "selection", protocol.classes, protocol.resample, protocol.class_weights), compute
        )

    def design_of(self, rows: Ints) -> Floats:
        """Of unseen patients."""
        return self.prepared.preparation.design(self.cohort.values[rows])

    def features(self, selected_only: bool, plain: bool = False) -> Features:
        """Where nothing is selected the learners get every variable, and their shrinkage has to cope."""
        prepared = self.prepared
        columns = prepared.columns_of(
            (self.selection.kept if selected_only else []) or np.flatnonzero(prepared.usable).tolist()
        )
        with_clusters = not plain and self.protocol.clusters.as_feature and len(self.clustering.centres) > 1
        # The clinical index adds up the known risk factors, so that learners can share evidence among them.
        index = self._directions[columns] * (not plain)
        spread = (prepared.design[:, columns] @ index).std()
        sums = (
            (_INDEX_SPREAD * index / spread)[:, None]
            if np.count_nonzero(index) > 1 and spread > 0
            else np.zeros((len(index), 0))
        )
        return Features(columns=columns, sums=sums, clustering=self.clustering, with_clusters=with_clusters)

    @property
    def _directions(self) -> Floats:
        """Of each design column."""
        owners = self.prepared.preparation.owners
        known = np.array([variable.direction for variable in self.cohort.variables])[owners]
        return known * (np.bincount(owners)[owners] == 1) * self.protocol.knowledge

    def training(self, features: Features, timeline: Timeline) -> Training:
        prepared = self.prepared
        levels: list[Floats | None] = []
        for encoding in prepared.preparation.encodings:
            levels += (
                list(map(np.unique, encoding.rows.T))
                if isinstance(encoding, LevelEncoding)
                else [None] * encoding.width
            )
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
            prepared.outcome,
            np.r_[self._directions[features.columns], np.full(sums, 0.5), np.zeros(clusters)],
            [levels[column] for column in features.columns] + [None] * sums + [np.array([0.0, 1.0])] * clusters,
            timeline.edges,
            self.protocol.class_weights,
            self.seed,
            self.protocol.resample,
            (lambda: map(features, map(prepared.preparation.design, prepared.imputed))) if prepared.imputed else None,
        )
