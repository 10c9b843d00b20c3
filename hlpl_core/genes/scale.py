"""Telling counts, linear and log2 values apart, and bringing them all to log2. Arrays are (samples, genes)."""

import numpy as np
from scipy.stats import rankdata

from hlpl_core.arrays import Floats
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.genes.settings import Scale
from hlpl_core.wording import number

SCALES: dict[Scale, str] = {
    "counts": "read counts",
    "linear": "linear values",
    "log2": "log2 values",
    "centred": "z-scores or log ratios",
}
UNCHANGED = "none"
_LARGEST_LOG = 25
_QUANTILES = np.linspace(0, 1, 1001)


def tell_scale(values: Floats) -> Scale:
    present = values[~np.isnan(values)]
    lower, median, high, top = np.quantile(present, [0.25, 0.5, 0.99, 1])
    if lower < 0 and high < _LARGEST_LOG:
        return "centred" if median < 0.5 else "log2"
    whole = present.min() >= 0 and not (present % 1).any()
    if top > _LARGEST_LOG and (whole or high > 2 * _LARGEST_LOG or high > 4 * median):
        return "counts" if whole else "linear"
    # Small ratios have the long tail of linear values but the range of logs; a few huge logs may be slips.
    if top > _LARGEST_LOG or whole or (present.min() > 0 and high > 8 * median):
        raise Question(
            f"The values run from {number(present.min())} to {number(top)}, with a median of {number(median)}. "
            "Which scale are they on?",
            "Say with --scale counts, linear or log2.",
            [Fix(SCALES[scale].capitalize(), {"scale": scale}) for scale in list(SCALES)[not whole : 3]],
        )
    return "log2"


def to_log2(values: Floats, scale: Scale) -> tuple[Floats, str]:
    """With the formula that was applied."""
    if scale == "counts":
        totals = np.nansum(values, axis=1, keepdims=True)
        if np.nanmin(values) < 0:
            raise InputError("Read counts cannot be negative. Choose another scale.")
        return np.log2(1e6 * values / np.where(totals > 0, totals, np.nan) + 1), "log2(CPM + 1)"
    if scale == "linear":
        return (np.log2(values), "log2(x)") if np.nanmin(values) > 0 else (np.log2(values.clip(0) + 1), "log2(x + 1)")
    return values, UNCHANGED


def median_spread(values: Floats) -> float:
    """How far apart the samples' medians lie, leaving out the most extreme."""
    return float(np.ptp(np.quantile(np.nanmedian(values, axis=1), [0.05, 0.95])))


def quantile_target(values: Floats) -> Floats:
    """The samples' mean distribution."""
    ordered = (np.sort(sample[~np.isnan(sample)]) for sample in values)
    return np.mean([np.interp(_QUANTILES, np.linspace(0, 1, len(sample)), sample) for sample in ordered], axis=0)


def to_target(values: Floats, target: Floats) -> Floats:
    """Quantile normalisation. Given the target, each sample is treated on its own."""
    ranks = rankdata(values, axis=1, nan_policy="omit") - 1
    shares = ranks / np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True) - 1, 1)
    return np.interp(shares, np.linspace(0, 1, len(target)), target)
