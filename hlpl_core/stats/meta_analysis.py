"""Pooling one estimate from each of several cohorts, whose true values may differ."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import stdtrit

from hlpl_core.arrays import Floats


@dataclass(frozen=True)
class RandomEffects:
    mean: float
    low: float  # the mean's 95% limits
    high: float
    between: float  # tau, the standard deviation of the cohorts' true values
    prediction: tuple[float, float] | None  # holds a new cohort's true value 95 times in 100; None with two cohorts


def random_effects(values: Floats, errors: Floats) -> RandomEffects:
    """The normal random-effects model of two or more `values` (k,) with standard `errors` (k,).

    The variance between cohorts is by restricted maximum likelihood. The mean's interval is Knapp and Hartung's
    (Statistics in Medicine 2003), with their safeguard: its error is never below the usual one. The prediction
    interval has k - 2 degrees of freedom (Higgins, Thompson and Spiegelhalter, 2009).
    """
    cohorts = len(values)

    def fit(between: float) -> tuple[Floats, float, float]:
        weights = 1 / (errors**2 + between**2)
        mean = float(np.average(values, weights=weights))
        return weights, mean, float(weights @ (values - mean) ** 2)

    def deviance(between: float) -> float:
        weights, _, misfit = fit(between)
        return float(np.log(weights.sum()) - np.log(weights).sum() + misfit)

    widest = np.ptp(values) + errors.min()
    between = float(minimize_scalar(deviance, bounds=(0, widest), method="bounded", options={"xatol": 1e-8}).x)
    weights, mean, misfit = fit(between)
    variance = max(misfit / (cohorts - 1), 1) / weights.sum()
    margin = float(stdtrit(cohorts - 1, 0.975) * np.sqrt(variance))
    prediction = None
    if cohorts > 2:
        reach = float(stdtrit(cohorts - 2, 0.975) * np.sqrt(variance + between**2))
        prediction = (mean - reach, mean + reach)
    return RandomEffects(mean, mean - margin, mean + margin, between, prediction)
