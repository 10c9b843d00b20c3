"""How a model did in each cohort or centre that was left out, and on average.

This is internal-external cross-validation (Royston, Parmar and Sylvester, 2004). The C-index is pooled on the logit
scale, and observed / expected on the log scale, where they are nearest to normal (Snell and others, 2018).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from hlpl_core.arrays import Floats
from hlpl_core.model.card import Estimate
from hlpl_core.stats.hazard_ratios import Z_95
from hlpl_core.stats.meta_analysis import random_effects
from hlpl_core.study.performance.evaluation import Evaluation

Transform = Callable[[Floats], Floats]


@dataclass(frozen=True)
class AcrossCohorts:
    """One measure. With fewer than two usable estimates there is no `pooled` one."""

    each: dict[str, Estimate]
    pooled: Estimate | None = None
    prediction: tuple[float, float] | None = None  # 95%, for a new cohort; from three cohorts on


@dataclass(frozen=True, eq=False)
class LeftOut:
    parts: dict[str, Evaluation]  # by cohort, each scored by a model of the others
    noun: str  # "cohort" or "centre"

    @cached_property
    def months(self) -> float | None:
        """Of the horizons that every cohort's follow-up supports, the nearest to the model's main one."""
        first, *others = self.parts.values()
        shared = [months for months in first.horizons if all(months in part.horizons for part in others)]
        return min(shared, key=lambda months: abs(months - first.timeline.main_horizon), default=None)

    @cached_property
    def c_index(self) -> AcrossCohorts:
        return _across({name: part.metrics.get("c_index") for name, part in self.parts.items()}, logit, expit)

    @cached_property
    def observed_expected(self) -> AcrossCohorts:
        return _across(self.at_horizon("observed_expected"), np.log, np.exp)

    def at_horizon(self, measure: str) -> dict[str, Estimate | None]:
        months = self.months
        return {name: part.by_horizon[months].get(measure) if months else None for name, part in self.parts.items()}


def _across(found: dict[str, Estimate | None], forward: Transform, back: Transform) -> AcrossCohorts:
    each = {name: estimate for name, estimate in found.items() if estimate}
    rows = np.array([(own.value, own.low, own.high) for own in each.values()]).reshape(-1, 3)
    with np.errstate(divide="ignore", invalid="ignore"):
        values, low, high = forward(rows).T
        # Where one limit is at the end of the scale, the other gives the error.
        sides = np.ma.masked_invalid([values - low, high - values])
    errors = sides.mean(axis=0).filled(0) / Z_95
    usable = errors > 0
    if usable.sum() < 2:
        return AcrossCohorts(each)
    fit = random_effects(values[usable], errors[usable])
    mean, low, high = back(np.array([fit.mean, fit.low, fit.high]))
    patients = sum(own.n for own, used in zip(each.values(), usable, strict=True) if used)
    pooled = Estimate(value=mean, low=low, high=high, n=patients)
    if fit.prediction is None:
        return AcrossCohorts(each, pooled)
    least, most = back(np.array(fit.prediction)).tolist()
    return AcrossCohorts(each, pooled, (least, most))
