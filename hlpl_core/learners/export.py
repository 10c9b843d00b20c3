"""Turning fitted trees into the model's own form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.learners.bins import Bins
from hlpl_core.model.scorers import Trees


@dataclass(frozen=True)
class BinnedTree:
    """`left` is -1 at a leaf. A patient goes left when their bin is at most `last_left`."""

    left: Ints
    right: Ints
    feature: Ints
    last_left: Floats
    value: Floats  # (nodes, outputs)


def from_sklearn(estimator: Any, value: Floats) -> BinnedTree:
    tree = estimator.tree_
    return BinnedTree(tree.children_left, tree.children_right, tree.feature, np.floor(tree.threshold), value)


def export_trees(trees: Sequence[BinnedTree], bins: Bins, log: bool = False) -> Trees:
    """One array for all the trees, level by level, so that siblings lie side by side."""
    sizes = [len(tree.left) for tree in trees]
    starts = np.cumsum([0, *sizes[:-1]])
    left, right, feature, last_left, value = (
        np.concatenate([getattr(tree, part) for tree in trees])
        for part in ("left", "right", "feature", "last_left", "value")
    )
    splits = left >= 0
    offset = np.repeat(starts, sizes)
    levels = [starts]
    while len(parents := levels[-1][splits[levels[-1]]]):
        levels.append((np.column_stack([left[parents], right[parents]]) + offset[parents, None]).ravel())
    order = np.concatenate(levels)
    place = np.zeros(len(left), int)
    place[order] = np.arange(len(order))
    threshold = np.zeros(len(left))
    threshold[splits] = bins.thresholds(feature[splits], last_left[splits].astype(int))
    return Trees(
        roots=np.arange(len(trees)),
        feature=np.where(splits, feature, 0)[order],
        threshold=threshold[order],
        child=place[np.where(splits, left + offset, np.arange(len(left)))][order],
        value=np.where(splits[:, None], 0, value)[order],
        log=log,
    )
