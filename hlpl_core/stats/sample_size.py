"""How many patients a prediction model needs (Riley et al., Statistics in Medicine 2019)."""

import math
from dataclasses import dataclass

from hlpl_core.errors import InputError

_SHRINKAGE = 0.9
_OPTIMISM = 0.05
_MARGIN = 0.05
USUAL_SHARE = 0.15  # of the largest possible R², where nothing better is known


@dataclass(frozen=True)
class SampleSize:
    needed: dict[str, int]  # patients, by criterion
    r_squared: float
    parameters: int

    @property
    def patients(self) -> int:
        return max(self.needed.values())


def for_survival(
    parameters: int, rate: float, horizon: float, mean_follow_up: float, r_squared: float | None = None
) -> SampleSize:
    """`rate` is events for each unit of follow-up, in the unit of the two times. `r_squared` is Cox-Snell's."""
    share = min(rate * mean_follow_up, 1)
    slope = math.exp(-rate * horizon) * horizon * math.sqrt(rate / mean_follow_up)
    return _criteria(parameters, share * (math.log(share) - 1), slope, r_squared)


def for_binary(parameters: int, prevalence: float, r_squared: float | None = None) -> SampleSize:
    """`prevalence` is the share with the event. `r_squared` is Cox-Snell's."""
    likelihood = prevalence * math.log(prevalence) + (1 - prevalence) * math.log(1 - prevalence)
    return _criteria(parameters, likelihood, math.sqrt(prevalence * (1 - prevalence)), r_squared)


def _criteria(parameters: int, null_likelihood: float, risk_spread: float, r_squared: float | None) -> SampleSize:
    """The null model's log likelihood, and the SD of the overall risk, are those of a single patient."""
    largest = 1 - math.exp(2 * null_likelihood)
    expected = USUAL_SHARE * largest if r_squared is None else r_squared
    if not 0 < expected < min(largest, _SHRINKAGE):
        raise InputError(f"The expected R² must lie between 0 and {min(largest, _SHRINKAGE):.2f} for this outcome.")

    def patients(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - expected / shrinkage)))

    needed = {
        "Effects need shrinking by at most 10%": patients(_SHRINKAGE),
        "Apparent R² is at most 0.05 too high": patients(expected / (expected + _OPTIMISM * largest)),
        "The overall risk is known to within 5 points": math.ceil((1.96 * risk_spread / _MARGIN) ** 2),
    }
    return SampleSize(needed, expected, parameters)
