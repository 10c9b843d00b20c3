"""What a published equation does to a number before multiplying it by a coefficient."""

from typing import Literal

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.model.part import Part

TransformName = Literal["linear", "log10", "ln", "sqrt", ">", ">=", "<", "<="]
_FUNCTIONS = {"linear": np.positive, "log10": np.log10, "ln": np.log, "sqrt": np.sqrt}
THRESHOLDS = {">": np.greater, ">=": np.greater_equal, "<": np.less, "<=": np.less_equal}


class Transform(Part):
    name: TransformName = "linear"
    cut: float = 0.0  # of a threshold, which gives 1 where it holds and otherwise 0
    at_least: float | None = None  # smaller values are first raised to this
    at_most: float | None = None

    def __call__(self, values: Floats) -> Floats:
        """NaN where a value is unknown, or has no logarithm or root."""
        low = -np.inf if self.at_least is None else self.at_least
        high = np.inf if self.at_most is None else self.at_most
        held = values.clip(low, high)
        if self.name in THRESHOLDS:
            # Rounded, or a change of unit could move a value that is exactly on the cut.
            return np.where(np.isnan(held), np.nan, THRESHOLDS[self.name](held.round(9), self.cut))
        with np.errstate(divide="ignore", invalid="ignore"):
            result = _FUNCTIONS[self.name](held)
        return np.where(np.isfinite(result), result, np.nan)

    def written(self, value: str) -> str:
        if self.at_least is not None:
            value = f"max({value}, {self.at_least:g})"
        if self.at_most is not None:
            value = f"min({value}, {self.at_most:g})"
        if self.name in THRESHOLDS:
            return f"[{value} {self.name} {self.cut:g}]"
        return value if self.name == "linear" else f"{self.name}({value})"
