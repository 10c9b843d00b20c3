"""A hazard-ratio table fit to publish: variables named beforehand, multiple imputation, complete cases beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.errors import InputError
from hlpl_core.model.preparation import NumberEncoding
from hlpl_core.prepare.chained import chained_imputations
from hlpl_core.prepare.numbers import fit_limits
from hlpl_core.protocols import get_protocol
from hlpl_core.stats.hazard_ratios import CoxModel, finite_fit, multivariable
from hlpl_core.stats.terms import Terms, terms_of
from hlpl_core.study.stages import one_thread
from hlpl_core.wording import count, number, significant


@dataclass(frozen=True)
class Pooled:
    """Rubin's rules over one or more fits."""

    estimates: Floats  # (fits, terms)
    within: Floats  # (terms, terms): the mean covariance

    @property
    def between(self) -> Floats:
        fits = len(self.estimates)
        return (1 + 1 / fits) * np.atleast_2d(np.cov(self.estimates.T)) if fits > 1 else np.zeros_like(self.within)

    def contrasts(self, rows: Floats) -> pd.DataFrame:
        """Hazard ratios for linear combinations of the terms, with t intervals."""
        value = rows @ self.estimates.mean(axis=0)
        within, between = (np.einsum("ct,tu,cu->c", rows, part, rows) for part in (self.within, self.between))
        error = np.sqrt(np.maximum(within + between, 1e-300))
        degrees = max(len(self.estimates) - 1, 1) / np.maximum(between / error**2, 1e-5) ** 2
        margin = stats.t.ppf(0.975, degrees) * error
        ratios = {
            name: np.exp((value + sign * margin).clip(-50, 50))
            for name, sign in (("hazard_ratio", 0), ("low", -1), ("high", 1))
        }
        return pd.DataFrame(ratios | {"p": 2 * stats.t.sf(np.abs(value) / error, degrees)})

    def joint_p(self, terms: list[int]) -> float:
        """Li, Raghunathan and Rubin's Wald test."""
        block, k = np.ix_(terms, terms), len(terms)
        value, precision = self.estimates.mean(axis=0)[terms], np.linalg.inv(self.within[block])
        growth, t = max(np.trace(self.between[block] @ precision) / k, 1e-6), k * max(len(self.estimates) - 1, 1)
        degrees = (
            4 + (t - 4) * (1 + (1 - 2 / t) / growth) ** 2 if t > 4 else t * (1 + 1 / k) * (1 + 1 / growth) ** 2 / 2
        )
        return float(stats.f.sf(value @ precision @ value / k / (1 + growth), k, min(degrees, 1e7)))


@dataclass(frozen=True, eq=False)
class PublishedTable:
    pooled: pd.DataFrame  # as `effects_table`, with `curved_p` for splines
    complete: pd.DataFrame | None  # the same rows on complete cases; None if they are all, or too few
    curves: dict[str, pd.DataFrame]  # for each spline: value, hazard_ratio, low, high
    model: CoxModel  # on the first imputation
    imputations: int
    complete_cases: int
    complete_events: int


def published_table(
    cohort: Cohort, variables: Sequence[str] = (), splines: Sequence[str] = (), seed: int = 0
) -> PublishedTable:
    """Prepared as the protocol 'cox' prepares them, so that its equation is this table, shrunk."""
    cohort, settings = cohort.with_variables(variables), get_protocol("cox").prepare
    cohort.with_variables(splines)  # refuses a name that is not among them
    values, outcome = cohort.values, cohort.outcome
    terms = {}
    for p, variable in enumerate(cohort.variables):
        shape = NumberEncoding() if variable.levels else fit_limits(variable, values[:, p], settings, splines)
        terms[p] = replace(terms_of(variable, values[:, p], shape.floor, settings.rare_level), knots=shape.knots)
    width = sum(one.columns(values[:1, p]).shape[1] for p, one in terms.items())
    if 2 * width > outcome.events:
        raise InputError(
            f"These variables need {count(width, 'term')}, and there are only {count(outcome.events, 'event')}. "
            "Name fewer: about ten events for each term is usual."
        )
    with one_thread():
        copies = chained_imputations(cohort.variables, values, outcome, settings.imputations, seed) or [values]
        first = multivariable(terms, next(iter(copies)), outcome)

        def design(filled: Floats) -> Floats:
            return np.hstack([effect.terms.columns(filled[:, effect.position]) for effect in first.effects])

        fits = [finite_fit(design(filled), outcome)[0] for filled in copies]
        pooled = Pooled(np.array([fit.coefficients for fit in fits]), np.mean([fit.covariance for fit in fits], axis=0))
        whole, complete = np.isnan(design(values)).sum(axis=1) == 0, None
        if not whole.all() and outcome.event[whole].sum() >= 2 * width:
            fit, _ = finite_fit(design(values)[whole], outcome[whole])
            complete = _table(first, Pooled(fit.coefficients[None], fit.covariance), values)
    curves = {}
    for effect, span in zip(first.effects, first.spans, strict=True):
        if effect.terms.knots:
            points = np.nanquantile(values[:, effect.position], np.linspace(0.03, 0.97, 41))
            points = np.interp(np.linspace(0, 40, 81), [0, 10, 20, 30, 40], [significant(x) for x in points[::10]])
            rows = _against(effect.terms, points, points[40], span, first.design.shape[1])
            curves[effect.terms.variable.title] = pooled.contrasts(rows).assign(value=points)
    used = len(copies) if len(copies) > 1 else 0
    return PublishedTable(
        _table(first, pooled, values), complete, curves, first, used, int(whole.sum()), int(outcome.event[whole].sum())
    )


def _against(terms: Terms, values: Floats, reference: float, span: Sequence[int], width: int) -> Floats:
    rows = np.zeros((len(values), width))
    rows[:, span] = terms.columns(values) - terms.columns(np.array([reference]))
    return rows


def _table(model: CoxModel, pooled: Pooled, values: Floats) -> pd.DataFrame:
    parts, width = [], model.design.shape[1]
    for effect, span in zip(model.effects, model.spans, strict=True):
        terms = effect.terms
        rows: Floats = np.eye(width)[span]
        described: dict[str, Any] = {
            "contrast": list(terms.contrasts),
            "reference": terms.reference,
            "shrunk": effect.shrunk,
        }
        if terms.knots:  # no one ratio describes a curve, so the upper quartile is set against the lower
            low, high = (significant(q) for q in np.nanquantile(values[:, effect.position], [0.25, 0.75]))
            rows = _against(terms, np.array([high]), low, span, width)
            described = {"contrast": number(high), "reference": terms.variable.show(low), "shrunk": effect.shrunk.any()}
        curved_p = pooled.joint_p(span[1:]) if terms.knots else np.nan
        parts.append(
            pooled.contrasts(rows).assign(
                variable=terms.variable.label, variable_p=pooled.joint_p(span), curved_p=curved_p, **described
            )
        )
    return pd.concat(parts, ignore_index=True)
