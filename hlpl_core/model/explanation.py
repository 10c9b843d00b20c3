"""Why a model gives the risks that it does, in the original variables."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.cohort.variable import Variable

if TYPE_CHECKING:
    import shap


@dataclass(frozen=True, eq=False)
class Explanation:
    """For each patient, `base` plus their row of `contributions` is the prediction."""

    variables: tuple[Variable, ...]
    values: Floats  # (n, p): what the patients have
    contributions: Floats  # (n, p)
    base: float

    @property
    def predictions(self) -> Floats:
        return self.base + self.contributions.sum(axis=1)

    @property
    def importance(self) -> Floats:
        return np.abs(self.contributions).mean(axis=0)

    def ranked(self, most: int | None = None) -> list[int]:
        """Variables with any effect, the largest first."""
        return [int(p) for p in np.argsort(-self.importance, kind="stable") if self.importance[p] > 0][:most]

    def to_shap(self) -> "shap.Explanation":
        """The same values, for shap's own plots."""
        import shap

        cells = [variable.cells(values) for variable, values in zip(self.variables, self.values.T, strict=True)]
        return shap.Explanation(
            values=self.contributions,
            base_values=np.full(len(self.values), self.base),
            data=self.values,
            display_data=np.array(cells, object).T,
            feature_names=[variable.name for variable in self.variables],
        )

    def interacting_with(self, position: int) -> int | None:
        """The variable that best accounts for the scatter in another's dependence plot."""
        from shap.utils import approximate_interactions

        leading = [position, *(other for other in self.ranked(15) if other != position)]
        if len(leading) < 2:
            return None
        values = np.ma.masked_invalid(self.values[:, leading])
        filled = np.where(values.mask, values.mean(axis=0).filled(0), values.data)
        with np.errstate(all="ignore"):
            order = approximate_interactions(0, self.contributions[:, leading], filled)
        return leading[next(place for place in order if place)]
