"""A hazard-ratio table fit to publish: variables named beforehand, multiple imputation, complete cases beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN, TOO_RARE
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import InputError
from hlpl_core.model.preparation import NumberEncoding
from hlpl_core.model.summary import blurred_quantiles
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.chained import chained_imputations, cohorts_of
from hlpl_core.prepare.numbers import fit_limits
from hlpl_core.protocols import get_protocol
from hlpl_core.protocols.schema import Ratios
from hlpl_core.stats.cox import CoxFit
from hlpl_core.stats.cox_inference import lifelines_cox
from hlpl_core.stats.hazard_ratios import (
    IDENTICAL,
    CoxModel,
    Effect,
    Fitter,
    fine_gray_alone,
    multivariable,
    ratio_columns,
    recorded_counts,
    stratified_fine_gray,
    stratified_fit,
    table_of,
    univariable,
    with_fine_gray,
    with_strata,
)
from hlpl_core.stats.interactions import Interaction
from hlpl_core.stats.pooling import Inference, Pooled
from hlpl_core.stats.terms import Terms, terms_of
from hlpl_core.study.inference.groupings import Groups, divided
from hlpl_core.threads import one_thread
from hlpl_core.wording import count, listing, number, quoted, significant


@dataclass(frozen=True, eq=False)
class PublishedTable:
    pooled: pd.DataFrame  # as `CoxModel.table`, with `curved_p` for splines
    complete: pd.DataFrame | None  # the same rows on complete cases; None if they are all, or too few
    curves: dict[str, pd.DataFrame]  # for each spline: value, hazard_ratio, low, high
    model: CoxModel
    complete_cases: int
    complete_events: int
    alone: pd.DataFrame  # each variable by itself, the strata's too, on the patients who have it recorded
    not_done: list[str]  # a sentence for each interaction that the data cannot support

    @property
    def imputations(self) -> int:
        return self.model.imputations


def published_table(
    cohort: Cohort,
    variables: Sequence[str] = (),
    splines: Sequence[str] = (),
    seed: int = 0,
    ratios: Ratios | None = None,
) -> PublishedTable:
    """One Cox model of the named `variables` (all, if none is named), with `splines` as restricted cubic splines.

    They are prepared as the protocol 'cox' prepares them, so that its equation is this table, shrunk. The model of a
    pooled cohort is stratified by cohort. `ratios` adds other strata, whose variables then get no adjusted ratio,
    and interactions.
    """
    ratios = ratios or Ratios()
    strata = [divided(cohort, name) for name in dict.fromkeys(ratios.strata)]
    if empty := [groups.variable.label for groups in strata if len(groups.names) < 2]:
        raise InputError(f"{listing(empty)} cannot give strata: {TOO_RARE}. Stratify by another variable.")
    cohort = cohort.with_variables(variables)
    settings = get_protocol("cox").prepare
    cohort.with_variables(splines)  # refuses a name that is not among them
    values = cohort.values
    outcome = cohort.outcome
    terms = {}
    for p, variable in enumerate(cohort.variables):
        shape = NumberEncoding() if variable.levels else fit_limits(variable, values[:, p], settings, splines)
        terms[p] = replace(terms_of(variable, values[:, p], shape.floor, settings.rare_level), knots=shape.knots)
    every_term = list(terms.values())
    terms = {p: term for p, term in terms.items() if term.width and term.variable.name not in ratios.strata}
    if strata and not terms:
        raise InputError("The strata leave no variable to give a ratio for. Name another, or remove the strata.")
    interactions, not_done = _possible_interactions(ratios.interactions, terms, values)
    width = sum(term.width for term in terms.values()) + sum(terms[a].width * terms[b].width for a, b in interactions)
    if not width:
        raise InputError(f"In these variables, {TOO_RARE}. Name others.")
    if 2 * width > outcome.events:
        raise InputError(
            f"These variables need {count(width, 'term')}, and there are only {count(outcome.events, 'event')}. "
            "Name fewer: about ten events for each term is usual."
        )
    with one_thread():
        # lifelines would take half a second over twenty imputations (docs/performance.md).
        recorded = np.column_stack([*(t.known(values[:, p]) for p, t in terms.items()), *(s.places for s in strata)])
        fitter = stratified_fit if np.isnan(recorded).any() else _published_fit
        stratifiers = [_as_levels(groups) for groups in strata]
        imputed = [*(term.variable for term in terms.values()), *stratifiers]
        arm = _to_impute_within(interactions, terms, values) if outcome.stratum is None else cohorts_of(outcome)
        completed = chained_imputations(imputed, recorded, outcome, settings.imputations, seed, arm)
        model = multivariable(terms, recorded, completed, outcome, IDENTICAL, fitter, interactions, stratifiers)
        model = replace(model, stratified=bool(strata) or outcome.stratum is not None)
        whole = ~np.isnan(model.design.sum(axis=1) + recorded[:, len(terms) :].sum(axis=1))
        complete = None
        if not whole.all() and outcome.event[whole].sum() >= 2 * width:
            complete = _table(_complete_case_effects(model, whole, _published_fit), values)
            if outcome.competing is not None:
                complete = with_fine_gray(
                    complete, _table(_complete_case_effects(model, whole, stratified_fine_gray), values)
                )
        table = model.table(partial(_table, values=values))
        alone = _each_alone(every_term, values, outcome)
    curves = {e.terms.variable.title: _curve(e, values[:, e.position]) for e in model.effects if e.terms.knots}
    return PublishedTable(
        table, complete, curves, model, int(whole.sum()), int(outcome.event[whole].sum()), alone, not_done
    )


def _as_levels(groups: Groups) -> Variable:
    return Variable(name=groups.variable.name, label=groups.variable.label, kind="category", levels=tuple(groups.names))


def _possible_interactions(
    asked: Sequence[tuple[str, str]], terms: dict[int, Terms], values: Floats
) -> tuple[list[tuple[int, int]], list[str]]:
    """The positions of each pair that can be fitted, and why the others cannot."""
    positions = {term.variable.name: position for position, term in terms.items()}
    possible: list[tuple[int, int]] = []
    refusals = []
    for names in asked:
        refused = f"No interaction of {quoted(names)} is fitted"
        if names[0] == names[1] or not set(names) <= positions.keys():
            refusals.append(f"{refused}: they must be two of the variables that have a ratio.")
            continue
        first, second = (positions[name] for name in names)
        both = values[:, [first, second]]
        if terms[first].knots or terms[second].knots:
            refusals.append(f"{refused}: one of them is a spline.")
        elif Interaction.of(terms[first], terms[second], both).fewest_patients(both) < FEWEST_SHOWN:
            refusals.append(f"{refused}: under {FEWEST_SHOWN} patients have one of the combinations. Merge levels.")
        elif not {(first, second), (second, first)} & set(possible):
            possible.append((first, second))
    return possible, refusals


def _to_impute_within(interactions: Sequence[tuple[int, int]], terms: dict[int, Terms], values: Floats) -> Ints | None:
    """The groups of an interacting variable that has no gaps. Imputing across them would hide the interaction."""
    for position in chain.from_iterable(interactions):
        members = np.array(terms[position].members(values[:, position]))
        if len(members) > 1 and members.any(axis=0).all():
            return np.asarray(members.argmax(axis=0))
    return None


def _each_alone(terms: Sequence[Terms], values: Floats, outcome: Outcome) -> pd.DataFrame:
    by_cohort = outcome.stratum is not None
    effects = sorted(univariable(terms, values, outcome, by_cohort), key=lambda effect: effect.position)
    table = _table(effects, values)
    if outcome.competing is None:
        return table
    refitted = [fine_gray_alone(effect, values[:, effect.position], outcome, by_cohort) for effect in effects]
    return with_fine_gray(table, _table(refitted, values))


def _published_fit(design: Floats, outcome: Outcome, start: Floats | None = None) -> tuple[CoxFit, Floats]:
    """lifelines' fit, unless a term has no finite estimate. Then it is that of `stratified_fit`, penalised."""
    fit, penalty = stratified_fit(design, outcome, start)
    return (fit if penalty.any() else lifelines_cox(design, outcome, fit.coefficients)), penalty


def _complete_case_effects(model: CoxModel, whole: Bools, fitter: Fitter) -> list[Effect]:
    outcome = with_strata(model.outcome[whole], model.recorded[whole], len(model.strata))
    fit, penalty = fitter(model.design[whole], outcome, None)
    pooled = Pooled(fit.coefficients[None], fit.covariance)
    return [
        replace(
            effect,
            pooled=pooled.of_terms(span),
            shrunk=penalty[span] > 0,
            counts=recorded_counts(effect.terms, model.recorded[whole][:, at], outcome),
        )
        for effect, span, at in zip(model.effects, model.spans, model.offered_at, strict=True)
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
