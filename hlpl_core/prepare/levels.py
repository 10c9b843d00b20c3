"""Encoding one variable with levels."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.cohort.rare_levels import level_counts, pool_levels
from hlpl_core.cohort.variable import Variable
from hlpl_core.model.preparation import LevelEncoding
from hlpl_core.protocols.schema import Prepare


def fit_levels(variable: Variable, values: Floats, settings: Prepare) -> LevelEncoding:
    counts = level_counts(variable, values)
    shares = counts / max(counts.sum(), 1)
    if variable.kind == "ordered" and settings.keep_order:
        # Mid-ranks put a rare sub-stage beside its neighbours; a little of the plain position keeps extremes apart.
        score = shares.cumsum() - shares / 2 + 0.5 * np.linspace(0, 1, len(counts))
        score -= shares @ score
        return LevelEncoding(rows=(score / (np.sqrt(shares @ score**2) or 1))[:, None], seen=np.ones(len(counts)))
    groups = pool_levels(variable, counts, settings.rare_level) or [[int(counts.argmax())]]
    rows = np.array([np.isin(np.arange(len(counts)), group) for group in groups], float).T
    seen = rows.any(axis=1)
    shares = shares * seen / max(shares @ seen, 1e-9)
    # Two levels lie two standard deviations apart, as the two halves of a scaled number do.
    rows = 2 * rows[:, -1:] if len(groups) <= 2 else np.sqrt(2) * rows
    return LevelEncoding(rows=rows - shares @ rows, seen=seen.astype(float))
