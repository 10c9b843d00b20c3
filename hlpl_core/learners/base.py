"""What every learner is given, and what it must give back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from typing import Any, Literal

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.learners.bins import Bins
from hlpl_core.outcome import Outcome

LEAST_LEAF = 10  # patients
MOST_DRAWS = 5000  # rows that are drawn from a large cohort for one tree, or for one estimate


@dataclass(frozen=True, eq=False)
class Training:
    """The training rows of one fit, as every learner sees them."""

    features: Floats  # (n, f), roughly centred and scaled, with no gaps
    linear_features: Floats  # the same, with the fills that suit a linear model
    outcome: Outcome
    directions: Floats  # (f,): the dictionary's direction of risk, or 0
    levels: list[Floats | None]  # for a feature that encodes levels, the values that real patients can have
    edges: Floats  # of the survival classes
    class_weights: bool
    seed: int
    resample: Literal["none", "over", "under"] = "none"
    imputed: Callable[[], Iterable[Floats]] | None = None  # gives the features of each multiple imputation in turn

    @cached_property
    def bins(self) -> Bins:
        return Bins.fit(self.features, self.levels)

    @cached_property
    def binned(self) -> Floats:
        return self.bins.codes(self.features)

    def rows_of(self, patients: int = LEAST_LEAF) -> int:
        """Enough rows to be sure of this many patients, as a leaf must be."""
        return patients * self.outcome.most_rows

    @property
    def events(self) -> float:
        """Of distinct patients, which is what the evidence amounts to."""
        return self.outcome.events / self.outcome.rows_per_event

    def sample(self, most: int) -> Ints:
        """The numbers of at most `most` random rows, in order."""
        return np.sort(np.random.default_rng(self.seed).permutation(len(self.features))[:most])


@dataclass(frozen=True)
class Learner:
    fit: Callable[..., Any]  # (training, **settings) to a Scorer
    gives: Literal["hazard", "classes"]  # one score that rises with the hazard, or a logit for each survival class
    deep: bool = False
    candidates: tuple[dict[str, Any], ...] = ({},)  # settings to tune among; the first is the default

    @property
    def candidates_in_full(self) -> list[dict[str, Any]]:
        """With the defaults written out, so that each names every setting that is tuned."""
        parameters = signature(self.fit).parameters
        names = dict.fromkeys(name for candidate in self.candidates for name in candidate)
        return [
            {name: candidate.get(name, parameters[name].default) for name in names} for candidate in self.candidates
        ]


def row_space(features: Floats) -> Floats:
    """An orthonormal basis (f, min(n, f)) that spans features (n, f). A ridge-penalised fit lies within it."""
    rows, width = features.shape
    return np.linalg.qr(features.T)[0] if width > rows else np.eye(width)
