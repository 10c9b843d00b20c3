"""Inference from several imputations of one cohort. With a single fit, each rule reduces to the ordinary test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from hlpl_core.arrays import Floats

_MOST_DEGREES = 1e9  # a t distribution that is as good as normal


@dataclass(frozen=True)
class Inference:
    """Estimates with their standard errors, 95% limits and two-sided p-values, each of one shape."""

    value: Floats
    error: Floats
    low: Floats
    high: Floats
    p: Floats


def rubins_rules(estimates: Floats, variances: Floats) -> Inference:
    """From an estimate and its variance in each imputation, both (imputations, ...). Rubin, 1987."""
    copies = len(estimates)
    value = estimates.mean(axis=0)
    between = (1 + 1 / copies) * estimates.var(axis=0, ddof=1) if copies > 1 else np.zeros_like(value)
    total = np.maximum(variances.mean(axis=0) + between, 1e-300)
    missing_information = between / total
    degrees = np.minimum(max(copies - 1, 1) / np.maximum(missing_information, 1e-9) ** 2, _MOST_DEGREES)
    error = np.sqrt(total)
    margin = stdtrit(degrees, 0.975) * error
    return Inference(value, error, value - margin, value + margin, 2 * stdtr(degrees, -np.abs(value) / error))


@dataclass(frozen=True, eq=False)
class Pooled:
    """A model's coefficients in each imputation."""

    estimates: Floats  # (imputations, terms)
    within: Floats  # (terms, terms): the mean covariance

    def of_terms(self, terms: Sequence[int]) -> "Pooled":
        return Pooled(self.estimates[:, terms], self.within[np.ix_(terms, terms)])

    def contrasts(self, rows: Floats) -> Inference:
        """Of linear combinations, (contrasts, terms), of the coefficients."""
        variances = np.einsum("ct,tu,cu->c", rows, self.within, rows)
        return rubins_rules(self.estimates @ rows.T, variances[None])

    @cached_property
    def each(self) -> Inference:
        return rubins_rules(self.estimates, np.abs(np.diag(self.within))[None])

    @cached_property
    def joint_p(self) -> float:
        """The Wald test that every coefficient is 0: the D1 rule of Li, Raghunathan and Rubin (1991)."""
        copies, terms = self.estimates.shape
        if terms == 1:
            return float(self.each.p[0])
        value = self.estimates.mean(axis=0)
        precision = np.linalg.inv(self.within)
        wald = value @ precision @ value
        if copies == 1:
            return float(chdtrc(terms, wald))
        between = (1 + 1 / copies) * np.cov(self.estimates.T)
        growth = max(np.trace(between @ precision) / terms, 1e-6)
        t = terms * (copies - 1)
        if t > 4:
            degrees = 4 + (t - 4) * (1 + (1 - 2 / t) / growth) ** 2
        else:
            degrees = t * (1 + 1 / terms) * (1 + 1 / growth) ** 2 / 2
        return float(fdtrc(terms, min(degrees, _MOST_DEGREES), wald / terms / (1 + growth)))


def pooled_chi_square_p(statistics: Floats, degrees: Floats) -> Floats:
    """p-values from chi-square statistics, (imputations, tests): the D2 rule of Li, Meng, Raghunathan and Rubin."""
    copies = len(statistics)
    if copies == 1:
        return np.asarray(chdtrc(degrees, statistics[0]))
    growth = np.maximum((1 + 1 / copies) * np.sqrt(statistics.clip(0)).var(axis=0, ddof=1), 1e-6)
    f = (statistics.mean(axis=0) / degrees - (copies + 1) / (copies - 1) * growth) / (1 + growth)
    denominator = degrees ** (-3 / copies) * (copies - 1) * (1 + 1 / growth) ** 2
    return np.asarray(fdtrc(degrees, np.minimum(denominator, _MOST_DEGREES), f.clip(0)))
