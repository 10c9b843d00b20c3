"""An estimate as three columns of a numeric table."""

import numpy as np

from hlpl_core.model.card import Estimate


def estimate_columns(name: str, estimate: Estimate | None) -> dict[str, float]:
    """`name`, `name_low` and `name_high`; NaN where nothing could be estimated."""
    values = (estimate.value, estimate.low, estimate.high) if estimate else (np.nan,) * 3
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
