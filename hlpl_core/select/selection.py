"""Which variables the learners get, by any of the papers' methods."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.learners.base import Training
from hlpl_core.prepare.stage import Prepared
from hlpl_core.protocols.schema import Screen
from hlpl_core.select.cox_screen import Screened

VIF_BEFORE = "VIF before"
VIF_AFTER = "VIF after"
METHODS = {
    "cox": "Cox screen",
    "none": "No selection",
    "lasso": "LASSO",
    "ridge": "Ridge",
    "rfe_boosting": "RFE, boosting",
    "rfe_forest": "RFE, forest",
    "vote": "Two votes of three",
}


@dataclass(frozen=True, eq=False)
class Selection:
    kept: list[int]  # positions of variables
    measures: pd.DataFrame  # what the choice rested on: a column for each measure, indexed by position


def select(
    prepared: Prepared, settings: Screen, screened: Callable[[], Screened], training: Callable[[], Training]
) -> Selection:
    """`training` gives every usable design column, in order. Only what the method needs is computed."""
    usable = np.flatnonzero(prepared.usable).tolist()
    selection = Selection(usable, pd.DataFrame())
    if settings.method == "cox":
        selection = Selection(screened().kept or [effect.position for effect in screened().passed], pd.DataFrame())
    elif settings.method != "none":
        from hlpl_core.select import classifiers

        owners = prepared.preparation.owners[prepared.columns_of(usable)]
        selection = Selection(*classifiers.choose(settings, training(), owners))
    if settings.vif_limit and selection.kept:
        return _without_collinear(selection, prepared, settings.vif_limit)
    return selection


def variance_inflation(blocks: list[Floats]) -> Floats:
    """For each block of columns, how much the others inflate its variance (Fox and Monette's, for one column)."""
    # Indicators for every level add up to a constant, so each block is first reduced to its independent directions.
    bases = [
        left[:, sizes > 1e-8 * sizes.max()]
        for left, sizes, _ in (np.linalg.svd(b - b.mean(axis=0), False) for b in blocks)
    ]
    together = np.hstack(bases)
    inverse = np.linalg.inv(together.T @ together + 1e-9 * np.eye(together.shape[1]))
    spans = np.split(np.arange(len(inverse)), np.cumsum([basis.shape[1] for basis in bases])[:-1])
    return np.array([np.exp(np.linalg.slogdet(inverse[np.ix_(span, span)])[1] / max(len(span), 1)) for span in spans])


def _without_collinear(selection: Selection, prepared: Prepared, limit: float) -> Selection:
    """The worst goes first, and the rest are measured again: dropping both of a pair would lose what they share."""
    kept = list(selection.kept)
    measures: dict[str, pd.Series] = {}
    sample = prepared.linear_design[:: 1 + len(prepared.design) // 5000]
    while True:
        blocks = [sample[:, prepared.columns_of([p])] for p in kept]
        factors = pd.Series(variance_inflation(blocks), kept).clip(upper=999)
        measures.setdefault(VIF_BEFORE, factors)
        if factors.max() <= limit:
            measures[VIF_AFTER] = factors
            return Selection(kept, pd.concat([selection.measures, pd.DataFrame(measures)], axis=1))
        kept.remove(factors[::-1].round(6).idxmax())
