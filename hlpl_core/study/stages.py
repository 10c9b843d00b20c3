"""A cohort's pipeline: the core's stages, beside the cohort that its X and y came from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hlpl_core.arrays import Ints
from hlpl_core.cohort.checks import refuse_untrainable
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.errors import InputError
from hlpl_core.prepare.predictors import Predictors
from hlpl_core.protocols import Protocol
from hlpl_core.study.performance.schemes import SINGLE_FIT, for_cohort, splits
from hlpl_core.study.tailoring import tailored
from hlpl_core.training.cache import Cache, stage
from hlpl_core.training.cluster_ranks import unseen_ranks
from hlpl_core.training.pipeline import Pipeline, screening


@dataclass(frozen=True, eq=False)
class Stages(Pipeline):
    source: Cohort
    cohort: Cohort  # as the protocol tailors it

    @classmethod
    def final(
        cls, source: Cohort, protocol: Protocol, seed: int, cache: Cache | None = None, rows: Ints | None = None
    ) -> Self:
        """On the rows that the final model trains on, unless a saved study says which those were."""
        if not isinstance(source, Cohort):
            raise InputError(f"Give a cohort from read_cohort(), not a {type(source).__name__}.")
        protocol = for_cohort(protocol, source)
        cohort = tailored(source, protocol)
        refuse_untrainable(cohort)
        if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**31:
            raise InputError(f"The seed must be a whole number from 0 to {2**31 - 1:,}, not {seed!r}.")
        if rows is None:
            kept_apart = protocol.evaluation.scheme in SINGLE_FIT
            rows = splits(cohort, protocol.evaluation, seed)[0].train if kept_apart else np.arange(len(cohort))
        X = Predictors(cohort.variables, cohort.values)
        return cls(X, cohort.outcome, protocol, int(seed), rows, source, cohort, cache={} if cache is None else cache)

    def changed(self, **changes: Any) -> Self:
        """The same rows under another protocol, which may want other variables."""
        protocol = self.protocol.changed(**changes)
        if (protocol.patients, protocol.named) == (self.protocol.patients, self.protocol.named):
            return replace(self, protocol=protocol)
        other = self.final(self.source, protocol, self.seed, self.cache, self.rows)
        return replace(other, given_timeline=self.given_timeline)

    @property
    def has_clusters(self) -> bool:
        return self.cohort.settings.timed and self.protocol.clusters.k != 1

    @stage(lambda protocol: (screening(protocol), protocol.clusters.by_survival, protocol.evaluation.folds))
    def cluster_ranks(self) -> Ints:
        return unseen_ranks(self)
