"""Exact Shapley values and interactions of a learner's trees, by shap's TreeExplainer (Lundberg and others, 2020)."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.model.scorers import Trees

if TYPE_CHECKING:
    import shap


def tree_explainer(trees: Trees, output: Floats, background: Floats) -> "shap.TreeExplainer":
    """An explainer of the sum of the leaves, (n, outputs), times `output` (outputs,).

    Each branch is weighted by the patients of `background` (m, features) who take it.
    """
    import shap

    # A leaf that no one reaches still needs some weight, since shap divides by it.
    weights = np.bincount(trees.leaves(background).ravel(), minlength=len(trees.child)) + 1e-6
    for node in np.flatnonzero(trees.child != np.arange(len(weights)))[::-1]:
        weights[node] = weights[trees.child[node]] + weights[trees.child[node] + 1]
    values = trees.value @ output
    return shap.TreeExplainer({"trees": [_tree(trees, root, values, weights) for root in trees.roots]})


def _tree(trees: Trees, root: int, values: Floats, weights: Floats) -> dict[str, Any]:
    """One tree in shap's form: its nodes numbered from 0, and -1 for a leaf's children."""
    nodes = _descendants(trees, root)
    is_leaf = trees.child[nodes] == nodes
    left = np.where(is_leaf, -1, np.searchsorted(nodes, trees.child[nodes]))
    return {
        "children_left": left,
        "children_right": np.where(is_leaf, -1, left + 1),
        "children_default": left,
        "features": np.where(is_leaf, -1, trees.feature[nodes]),
        "thresholds": trees.threshold[nodes],
        "values": values[nodes, None],
        "node_sample_weight": weights[nodes],
    }


def _descendants(trees: Trees, root: int) -> Ints:
    nodes = [root]
    for node in nodes:
        if trees.child[node] != node:
            nodes += [trees.child[node], trees.child[node] + 1]
    return np.sort(nodes)
