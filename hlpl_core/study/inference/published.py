"""A hazard-ratio table fit to publish: variables named beforehand, multiple imputation, complete cases beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_levels import TOO_RARE
from hlpl_core.errors import InputError
from hlpl_core.model.preparation import NumberEncoding
from hlpl_core.model.summary import blurred_quantiles
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.numbers import fit_limits
from hlpl_core.protocols import get_protocol
from hlpl_core.select.cox_screen import imputed_cox
from hlpl_core.stats.cox import CoxFit
from hlpl_core.stats.cox_inference import lifelines_cox
from hlpl_core.stats.hazard_ratios import (
    CoxModel,
    Effect,
    Fitter,
    ratio_columns,
    recorded_counts,
    stratified_fine_gray,
    stratified_fit,
    table_of,
    with_fine_gray,
)
from hlpl_core.stats.pooling import Inference, Pooled
from hlpl_core.stats.terms import terms_of
from hlpl_core.threads import one_thread
from hlpl_core.wording import count, number, significant


@dataclass(frozen=True, eq=False)
class PublishedTable:
    pooled: pd.DataFrame  # as `CoxModel.table`, with `curved_p` for splines
    complete: pd.DataFrame | None  # the same rows on complete cases; None if they are all, or too few
    curves: dict[str, pd.DataFrame]  # for each spline: value, hazard_ratio, low, high
    model: CoxModel
    complete_cases: int
    complete_events: int

    @property
    def imputations(self) -> int:
        return self.model.imputations


def published_table(
    cohort: Cohort, variables: Sequence[str] = (), splines: Sequence[str] = (), seed: int = 0
) -> PublishedTable:
    """One Cox model of the named `variables` (all, if none is named), with `splines` as restricted cubic splines.

    They are prepared as the protocol 'cox' prepares them, so that its equation is this table, shrunk. The model of a
    pooled cohort is stratified by cohort.
    """
    cohort = cohort.with_variables(variables)
    settings = get_protocol("cox").prepare
    cohort.with_variables(splines)  # refuses a name that is not among them
    values = cohort.values
    outcome = cohort.outcome
    terms = {}
    for p, variable in enumerate(cohort.variables):
        shape = NumberEncoding() if variable.levels else fit_limits(variable, values[:, p], settings, splines)
        terms[p] = replace(terms_of(variable, values[:, p], shape.floor, settings.rare_level), knots=shape.knots)
    terms = {p: term for p, term in terms.items() if term.width}
    width = sum(term.width for term in terms.values())
    if not width:
        raise InputError(f"In these variables, {TOO_RARE}. Name others.")
    if 2 * width > outcome.events:
        raise InputError(
            f"These variables need {count(width, 'term')}, and there are only {count(outcome.events, 'event')}. "
            "Name fewer: about ten events for each term is usual."
        )
    with one_thread():
        # lifelines would take half a second over twenty imputations (docs/performance.md).
        has_gaps = any(np.isnan(term.known(values[:, p])).any() for p, term in terms.items())
        fitter = stratified_fit if has_gaps else _published_fit
        model = imputed_cox(terms, values, outcome, settings.imputations, seed, fitter=fitter)
        model = replace(model, stratified=outcome.stratum is not None)
        whole = ~np.isnan(model.design.sum(axis=1))
        complete = None
        if not whole.all() and outcome.event[whole].sum() >= 2 * width:
            complete = _table(_complete_case_effects(model, values, whole, _published_fit), values)
            if outcome.competing is not None:
                fine_gray = _complete_case_effects(model, values, whole, stratified_fine_gray)
                complete = with_fine_gray(complete, _table(fine_gray, values))
        table = model.table(partial(_table, values=values))
    curves = {e.terms.variable.title: _curve(e, values[:, e.position]) for e in model.effects if e.terms.knots}
    return PublishedTable(table, complete, curves, model, int(whole.sum()), int(outcome.event[whole].sum()))


def _published_fit(design: Floats, outcome: Outcome, start: Floats | None = None) -> tuple[CoxFit, Floats]:
    """lifelines' fit, unless a term has no finite estimate. Then it is that of `stratified_fit`, penalised."""
    fit, penalty = stratified_fit(design, outcome, start)
    return (fit if penalty.any() else lifelines_cox(design, outcome, fit.coefficients)), penalty


def _complete_case_effects(model: CoxModel, values: Floats, whole: Bools, fitter: Fitter) -> list[Effect]:
    outcome = model.outcome[whole]
    fit, penalty = fitter(model.design[whole], outcome, None)
    pooled = Pooled(fit.coefficients[None], fit.covariance)
    return [
        replace(
            effect,
            pooled=pooled.of_terms(span),
            shrunk=penalty[span] > 0,
            counts=recorded_counts(effect.terms, values[whole, effect.position], outcome),
        )
        for effect, span in zip(model.effects, model.spans, strict=True)
    ]


def _against(effect: Effect, values: Floats, reference: float) -> Inference:
    """Log hazard ratios of `values` against `reference`."""
    return effect.pooled.contrasts(effect.terms.columns(values) - effect.terms.columns(np.array([reference])))


def _curve(effect: Effect, values: Floats) -> pd.DataFrame:
    """A spline's hazard ratio against the median, over the middle 94% of patients."""
    quantiles = blurred_quantiles(values[~np.isnan(values)], np.linspace(0.03, 0.97, 5).tolist())
    anchors = [significant(quantile) for quantile in quantiles]
    points = np.interp(np.linspace(0, 4, 81), np.arange(5), anchors)
    return pd.DataFrame(ratio_columns(_against(effect, points, anchors[2]))).assign(value=points)


def _table(effects: Sequence[Effect], values: Floats) -> pd.DataFrame:
    parts = []
    curved_p = []
    for effect in effects:
        terms = effect.terms
        if terms.knots:  # no one ratio describes a curve, so the upper quartile is set against the lower
            low, high = (significant(q) for q in np.nanquantile(values[:, effect.position], [0.25, 0.75]))
            quartiles = _against(effect, np.array([high]), low)
            parts.append(effect.columns(quartiles, [number(high)], terms.variable.show(low)))
            curved_p.append(effect.pooled.of_terms(range(1, terms.width)).joint_p)
        else:
            parts.append(effect.columns(effect.pooled.each, terms.contrasts, terms.reference))
            curved_p += [np.nan] * terms.width
    return table_of(parts).assign(curved_p=curved_p)
