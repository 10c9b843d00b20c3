"""The three forms into which every learner is exported. Each maps features (n, f) to scores (n, outputs)."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hlpl_core.arrays import Floats, Ints
from hlpl_core.model.part import Indices, Matrix, Part, Stack, Vector, require

_CACHED_CELLS = 1 << 15  # rows x trees that are walked at once


class Linear(Part):
    form: Literal["linear"] = "linear"
    weights: Matrix
    bias: Vector

    def __call__(self, features: Floats) -> Floats:
        return features @ self.weights + self.bias


class Trees(Part):
    """The sum of the leaves reached. A node sends a patient to `child`, or to `child + 1` if above its threshold.

    A leaf is its own child.
    """

    form: Literal["trees"] = "trees"
    roots: Indices
    feature: Indices
    threshold: Vector
    child: Indices
    value: Matrix
    log: bool = False

    @model_validator(mode="after")
    def _stays_in_bounds(self) -> Self:
        nodes = np.arange(len(self.child))
        require(len(self.feature) == len(self.threshold) == len(self.value) == len(nodes), "tree arrays differ")
        require(len(self.roots) and ((self.roots >= 0) & (self.roots < len(nodes))).all(), "a root is out of range")
        require(((self.child == nodes) | ((self.child > nodes) & (self.child + 1 < len(nodes)))).all(), "a tree loops")
        require(
            (self.feature >= 0).all() and len(self.roots) <= len(nodes) and self._depth <= 64, "a tree is malformed"
        )
        return self

    @cached_property
    def _depth(self) -> int:
        level = self.roots
        depth = 0
        while len(level := np.unique(self.child[level][self.child[level] != level])) and depth <= 64:
            level = np.r_[level, level + 1]
            depth = depth + 1
        return depth

    @cached_property
    def _stops(self) -> Floats:
        return np.where(self.child == np.arange(len(self.child)), np.inf, self.threshold)

    def leaves(self, features: Floats) -> Ints:
        """(n, trees)"""
        flat = features.ravel()
        starts = np.arange(len(features))[:, None] * features.shape[1]
        roots = self.roots
        node = self.child[roots] + (features[:, self.feature[roots]] > self._stops[roots])
        for _ in range(self._depth - 1):
            cell = self.feature.take(node)
            cell += starts
            above = flat.take(cell) > self._stops.take(node)
            node = self.child.take(node)
            node += above
        return node

    def __call__(self, features: Floats) -> Floats:
        total = np.empty((len(features), self.value.shape[1]))
        step = max(1, _CACHED_CELLS // len(self.roots))
        for start in range(0, len(features), step):
            reached = self.value.take(self.leaves(features[start : start + step]), axis=0)
            total[start : start + step] = np.einsum("nto->no", reached)
        return np.log(np.maximum(total, 0) + 1e-3) if self.log else total


class Network(Part):
    """The mean of several small networks of one shape, with tanh between layers."""

    form: Literal["network"] = "network"
    weights: tuple[Stack, ...]  # each (networks, inputs, outputs)
    biases: tuple[Stack, ...]  # each (networks, 1, outputs)

    def __call__(self, features: Floats) -> Floats:
        signal = features[None]
        for layer, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            signal = (np.tanh(signal) if layer else signal) @ weights + bias
        return signal.mean(axis=0)


Scorer = Annotated[Linear | Trees | Network, Field(discriminator="form")]
