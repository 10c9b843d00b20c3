"""Trees are grown on bin numbers, and their splits exported as the edges between bins.

So a split point is never a patient's value; an imputed fraction cannot be told from a real level, which would make
missingness a predictor; and it does not matter how a library rounds or compares floats.
"""

from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Floats

_BINS = 32
_LATTICE = 32  # edges lie between multiples of 1/32 of a standard deviation


@dataclass(frozen=True)
class Bins:
    edges: list[Floats]

    @classmethod
    def fit(cls, features: Floats, levels: list[Floats | None]) -> "Bins":
        """Edges near the quantiles of features (n, f), or midway between a feature's `levels` if it has any."""
        quantiles = np.quantile(features[:: 1 + len(features) // 10_000], np.arange(1, _BINS) / _BINS, axis=0)
        rounded = (np.floor(quantiles * _LATTICE + 0.5) + 0.5) / _LATTICE
        edges = [
            np.unique(cuts) if values is None else (values[1:] + values[:-1]) / 2
            for cuts, values in zip(rounded.T, levels, strict=True)
        ]
        return cls(edges)

    def codes(self, features: Floats) -> Floats:
        """The bin numbers (n, f) of features (n, f), in the float32 that scikit-learn's trees need."""
        columns = [np.searchsorted(edges, column) for edges, column in zip(self.edges, features.T, strict=True)]
        return np.array(columns, np.float32).T

    def thresholds(self, features: np.ndarray, last_left: np.ndarray) -> Floats:
        """For splits that send bins up to `last_left` one way, the edge in the features' own scale."""
        starts = np.cumsum([0, *map(len, self.edges)])
        return np.concatenate(self.edges)[starts[features] + last_left]
