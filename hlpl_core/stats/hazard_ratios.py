"""Tables of hazard ratios: one variable at a time, or all together with the check of proportional hazards.

A variable alone is fitted on the patients who have it recorded. Variables together are pooled over imputations.
Where events compete, the Cox ratios are cause-specific, and each table has Fine and Gray's beside them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np
import pandas as pd
from scipy.linalg import orth

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.cohort.variable import Variable
from hlpl_core.metrics.bootstrap import LEAST_EVENTS
from hlpl_core.outcome import Outcome
from hlpl_core.stats.cox import CoxFit, fit_cox, fit_each_column, proportional_hazards_tests
from hlpl_core.stats.fine_gray import fit_fine_gray
from hlpl_core.stats.interactions import Interaction
from hlpl_core.stats.pooling import Inference, Pooled, pooled_chi_square_p
from hlpl_core.stats.terms import Terms

Z_95 = 1.959963984540054
RUNAWAY_ERROR = 200  # in log hazard across a term's range: the likelihood has no maximum
_WEAK_PRIOR = 1 / 1.5**2  # a normal prior that puts such a term's hazard ratio between 1/19 and 19
_TESTED_IMPUTATIONS = 5  # for proportional hazards
# Shares of variance above which one variable repeats another. The second is a variance inflation factor of 10.
IDENTICAL = 0.9998
COLLINEAR = 0.9
_MOST_COMPARED = 2000  # patients
_PATIENTS_PER_COMPARED_TERM = 5
_COLUMNS = (
    *("variable", "reference", "variable_p", "contrast", "shrunk"),
    *("patients", "events", "reference_patients", "reference_events"),
    *("coefficient", "error", "p", "hazard_ratio", "low", "high"),
)
_FITTED_COLUMNS = ["variable_p", "shrunk", "coefficient", "error", "p", "hazard_ratio", "low", "high"]
_FINE_GRAY = "fine_gray_"


@dataclass(frozen=True, eq=False)
class Effect:
    """One variable's terms in a fitted model."""

    position: int  # among the cohort's variables
    terms: Terms
    pooled: Pooled
    shrunk: Bools  # for each term: its likelihood has no maximum, so a weak prior keeps its ratio finite
    counts: Ints  # (groups, 2): patients with each level recorded, and their events; one group for a number

    @property
    def coefficients(self) -> Floats:
        return self.pooled.estimates.mean(axis=0)

    @property
    def term_p(self) -> Floats:
        return self.pooled.each.p

    @property
    def p(self) -> float:
        """The Wald test of the variable as a whole."""
        return self.pooled.joint_p

    def columns(self, inference: Inference, contrasts: Sequence[str], reference: str) -> dict[str, np.ndarray]:
        """The variable's rows of a table, one for each contrast."""
        rows = len(contrasts)
        of_contrasts = self.counts[1:] if self.terms.groups else self.counts
        of_reference = self.counts[0] if self.terms.groups else (0, 0)
        described = {
            "variable": self.terms.variable.label,
            "reference": reference,
            "variable_p": self.p,
            "contrast": contrasts,
            "shrunk": self.shrunk if rows == len(self.shrunk) else self.shrunk.any(),
            "patients": of_contrasts[:, 0],
            "events": of_contrasts[:, 1],
            "reference_patients": of_reference[0],
            "reference_events": of_reference[1],
        }
        return {name: np.broadcast_to(value, rows) for name, value in described.items()} | ratio_columns(inference)


def ratio_columns(log_ratios: Inference) -> dict[str, np.ndarray]:
    """A table's columns, on the log scale and as ratios with 95% limits."""
    ratio, low, high = np.exp(np.clip([log_ratios.value, log_ratios.low, log_ratios.high], -50, 50))
    logged = {"coefficient": log_ratios.value, "error": log_ratios.error, "p": log_ratios.p}
    return logged | {"hazard_ratio": ratio, "low": low, "high": high}


def table_of(parts: Sequence[dict[str, np.ndarray]]) -> pd.DataFrame:
    """`Effect.columns` of several variables, one under another."""
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts] or [np.zeros(0)]) for name in _COLUMNS})


def effects_table(effects: Sequence[Effect]) -> pd.DataFrame:
    """A row for each term. `patients` and `events` count those with that level, or that number, recorded."""
    return table_of([e.columns(e.pooled.each, e.terms.contrasts, e.terms.reference) for e in effects])


def with_fine_gray(table: pd.DataFrame, fine_gray: pd.DataFrame) -> pd.DataFrame:
    """Two tables of the same rows, side by side: `fine_gray_hazard_ratio`, `fine_gray_low` and so on."""
    return table.join(fine_gray[_FITTED_COLUMNS].add_prefix(_FINE_GRAY))


def fine_gray_part(table: pd.DataFrame) -> pd.DataFrame | None:
    """The table with Fine and Gray's figures in place of the Cox model's; None if it has none."""
    if f"{_FINE_GRAY}p" not in table:
        return None
    return table.assign(**{name: table[_FINE_GRAY + name] for name in _FITTED_COLUMNS})


def recorded_counts(terms: Terms, values: Floats, outcome: Outcome) -> Ints:
    """`Effect.counts`, from the variable's `values` (n,)."""
    return np.array([(rows.sum(), outcome.event[rows].sum()) for rows in terms.members(values)])


def finite_fit(
    design: Floats, outcome: Outcome, start: Floats | None = None, model: Callable[..., CoxFit] = fit_cox
) -> tuple[CoxFit, Floats]:
    """An unpenalised fit of `design` (n, terms), unless terms run away; and the penalty that each term needed."""
    fit = model(design, outcome, start=start)
    span = np.ptp(design, axis=0)
    span[span == 0] = 1
    penalty = np.where(fit.errors * span > RUNAWAY_ERROR, _WEAK_PRIOR * span**2, 0)
    return (model(design, outcome, penalty) if penalty.any() else fit), penalty


Fitter = Callable[[Floats, Outcome, Floats | None], tuple[CoxFit, Floats]]  # as `finite_fit`
finite_fine_gray: Fitter = partial(finite_fit, model=fit_fine_gray)
# These give each of the outcome's strata, if it has any, its own baseline.
stratified_fit: Fitter = partial(finite_fit, model=partial(fit_cox, stratified=True))
stratified_fine_gray: Fitter = partial(finite_fit, model=partial(fit_fine_gray, stratified=True))


def univariable(terms: Sequence[Terms], values: Floats, outcome: Outcome, stratified: bool = False) -> list[Effect]:
    """A model for each variable that varies, the most significant first. `values` (n, p) is NaN where unknown.

    If `stratified`, each of the outcome's strata has its own baseline.
    """
    fitter = stratified_fit if stratified else finite_fit
    designs = {p: term.columns(values[:, p]) for p, term in enumerate(terms)}
    designs = {p: design for p, design in designs.items() if _can_be_fitted(design, outcome)}

    def effect(p: int, fit: CoxFit, shrunk: Bools) -> Effect:
        pooled = Pooled(fit.coefficients[None], fit.covariance)
        return Effect(p, terms[p], pooled, shrunk, recorded_counts(terms[p], values[:, p], outcome))

    single = [p for p, design in designs.items() if design.shape[1] == 1 and not stratified]
    effects = {}
    for batch in np.array_split(single, 1 + len(single) * len(values) // 1_000_000) if single else ():
        together = np.hstack([designs[p] for p in batch])
        fits = fit_each_column(together, outcome)
        spans = np.nanmax(together, axis=0) - np.nanmin(together, axis=0)
        for place in np.flatnonzero(fits.errors * spans <= RUNAWAY_ERROR):
            fit = CoxFit(fits.coefficients[[place]], fits.errors[[place]][None] ** 2)
            effects[int(batch[place])] = effect(int(batch[place]), fit, np.zeros(1, bool))
    for p in designs.keys() - effects.keys():
        recorded = ~np.isnan(designs[p][:, 0])
        fit, penalty = fitter(designs[p][recorded], outcome if recorded.all() else outcome[recorded], None)
        effects[p] = effect(p, fit, penalty > 0)
    return sorted(effects.values(), key=lambda effect: (effect.p, effect.position))


def fine_gray_alone(effect: Effect, values: Floats, outcome: Outcome, stratified: bool = False) -> Effect:
    """A univariable effect, fitted again by Fine and Gray's model. `values` (n,) is NaN where unknown."""
    design = effect.terms.columns(values)
    recorded = ~np.isnan(design[:, 0])
    start = None if effect.shrunk.any() else effect.coefficients
    fitter = stratified_fine_gray if stratified else finite_fine_gray
    fit, penalty = fitter(design[recorded], outcome if recorded.all() else outcome[recorded], start)
    return replace(effect, pooled=Pooled(fit.coefficients[None], fit.covariance), shrunk=penalty > 0)


def _can_be_fitted(design: Floats, outcome: Outcome) -> bool:
    if not design.size:
        return False
    recorded = ~np.isnan(design[:, 0])
    return bool(outcome.event[recorded].sum() >= LEAST_EVENTS and np.ptp(design[recorded, 0]) > 0)


@dataclass(frozen=True, eq=False)
class CoxModel:
    effects: list[Effect]
    redundant: list[Terms]  # left out, because earlier variables already hold their information
    outcome: Outcome
    pooled: Pooled
    recorded: Floats  # (n, variables offered), with gaps
    completed: Iterable[Floats]  # the same, once for each imputation
    offered_at: list[int | list[int]]  # each effect's column in those; an interaction has two
    stratified: bool = False  # by the outcome's strata, and by `strata`
    strata: tuple[Variable, ...] = ()  # their levels are the last columns of `recorded`

    @property
    def imputations(self) -> int:
        """0 where nothing was missing."""
        return 0 if len(self.pooled.estimates) == 1 else len(self.pooled.estimates)

    @cached_property
    def spans(self) -> list[list[int]]:
        """The design columns of each effect."""
        ends = np.cumsum([len(effect.coefficients) for effect in self.effects])
        return [part.tolist() for part in np.split(np.arange(ends[-1]), ends[:-1])]

    @property
    def design(self) -> Floats:
        """(n, terms), NaN where a value was not recorded."""
        return self._design_of(self.recorded)

    def _design_of(self, values: Floats) -> Floats:
        return np.hstack([e.terms.columns(values[:, at]) for e, at in zip(self.effects, self.offered_at, strict=True)])

    def _imputed(self) -> Iterator[tuple[Floats, Outcome]]:
        """Each imputation's design, and the outcome with its strata."""
        for values in self.completed:
            yield self._design_of(values), with_strata(self.outcome, values, len(self.strata))

    @cached_property
    def fine_gray(self) -> list[Effect]:
        """The same variables in Fine and Gray's model, pooled over the same imputations."""
        fitter = stratified_fine_gray if self.stratified else finite_fine_gray
        pooled, shrunk = _pooled_fit(self._imputed(), fitter)
        return [
            replace(effect, pooled=pooled.of_terms(span), shrunk=shrunk[span])
            for effect, span in zip(self.effects, self.spans, strict=True)
        ]

    def table(self, tabulate: Callable[[Sequence[Effect]], pd.DataFrame] = effects_table) -> pd.DataFrame:
        """A row for each term, with Fine and Gray's ratios too where events compete."""
        table = tabulate(self.effects)
        return table if self.outcome.competing is None else with_fine_gray(table, tabulate(self.fine_gray))

    @cached_property
    def proportional_hazards(self) -> pd.DataFrame:
        """A row for each variable, then one for the model. A small p says that an effect changes with time."""
        groups = [*self.spans, list(range(self.pooled.estimates.shape[1]))]
        fits = islice(zip(self._imputed(), self.pooled.estimates, strict=True), _TESTED_IMPUTATIONS)
        statistics = np.array(
            [proportional_hazards_tests(*imputed, beta, groups, self.stratified) for imputed, beta in fits]
        )
        degrees = np.array([len(group) for group in groups])
        names = [*(effect.terms.variable.label for effect in self.effects), "Whole model"]
        p = pooled_chi_square_p(statistics, degrees.astype(float))
        return pd.DataFrame({"variable": names, "chi_square": statistics.mean(axis=0), "df": degrees, "p": p})

    def contributions(self) -> Floats:
        """(n, effects): Shapley values of the log hazard, exact for a linear model. An unknown value adds nothing."""
        import shap

        deviations = np.nan_to_num(self.design - np.nanmean(self.design, axis=0))
        average_patient = np.zeros((1, deviations.shape[1]))
        shares = shap.LinearExplainer((self.pooled.estimates.mean(axis=0), 0), average_patient).shap_values(deviations)
        return np.column_stack([shares[:, span].sum(axis=1) for span in self.spans])


def multivariable(
    terms: dict[int, Terms],
    recorded: Floats,
    completed: Iterable[Floats],
    outcome: Outcome,
    most_shared: float = IDENTICAL,
    fitter: Fitter = finite_fit,
    interactions: Sequence[tuple[int, int]] = (),
    strata: Sequence[Variable] = (),
) -> CoxModel:
    """One model of the variables at these positions. Of two that say the same, the earlier is kept.

    `recorded` has a column for each of `terms`, with gaps; `completed` gives it filled in, once for each imputation.
    Two variables say the same if they share more than `most_shared` of their variance.
    `interactions` are pairs of positions. The levels of any `strata` are further columns, after those of `terms`.
    """
    offered = list(terms.values())
    positions = list(terms)
    kept = list(independent_terms(offered, recorded[:, : len(offered)], next(iter(completed)), most_shared))
    entered: list[tuple[int, Terms, int | list[int]]] = [(positions[at], offered[at], at) for at in kept]
    for pair in interactions:
        both = [positions.index(position) for position in pair]
        if set(both) <= set(kept):
            entered.append((pair[0], Interaction.of(terms[pair[0]], terms[pair[1]], recorded[:, both]), both))

    def to_fit(values: Floats) -> tuple[Floats, Outcome]:
        design = np.hstack([term.columns(values[:, at]) for _, term, at in entered])
        return design, with_strata(outcome, values, len(strata))

    pooled, shrunk = _pooled_fit(map(to_fit, completed), fitter)
    effects = []
    start = 0
    for position, term, at in entered:
        span = list(range(start, start + term.width))
        start += term.width
        counts = recorded_counts(term, recorded[:, at], outcome)
        effects.append(Effect(position, term, pooled.of_terms(span), shrunk[span], counts))
    redundant = [term for at, term in enumerate(offered) if at not in kept]
    return CoxModel(
        effects, redundant, outcome, pooled, recorded, completed, [at for *_, at in entered], strata=tuple(strata)
    )


def with_strata(outcome: Outcome, values: Floats, variables: int) -> Outcome:
    """With its strata, if it has any, divided further by the levels in the last `variables` columns of `values`."""
    if not variables:
        return outcome
    levels = values[:, -variables:].astype(int).T
    if outcome.stratum is not None:
        levels = np.vstack([levels, outcome.stratum])
    return replace(outcome, stratum=np.asarray(np.ravel_multi_index(tuple(levels), levels.max(axis=1) + 1)))


def _pooled_fit(imputed: Iterable[tuple[Floats, Outcome]], fitter: Fitter) -> tuple[Pooled, Bools]:
    """A fit to each imputation's design, and which terms had to be shrunk in any."""
    fits: list[CoxFit] = []
    penalties = []
    for design, outcome in imputed:
        fit, penalty = fitter(design, outcome, fits[0].coefficients if fits else None)
        fits.append(fit)
        penalties.append(penalty)
    pooled = Pooled(np.array([fit.coefficients for fit in fits]), np.mean([fit.covariance for fit in fits], axis=0))
    return pooled, np.max(penalties, axis=0) > 0


def independent_terms(
    terms: Sequence[Terms], recorded: Floats, completed: Floats, most_shared: float = IDENTICAL
) -> Iterator[int]:
    """The places of the variables that add something to those before them."""
    repeats = _repeats(terms, recorded[:_MOST_COMPARED], most_shared)
    basis = np.full((len(completed), 1), len(completed) ** -0.5)
    earlier: list[int] = []
    for at, term in enumerate(terms):
        columns = term.columns(completed[:, at])
        directions, sizes = np.linalg.qr(columns - basis @ (basis.T @ columns))
        adds = np.abs(np.diag(sizes)) > 1e-4 * np.sqrt(len(completed)) * columns.std(axis=0) + 1e-9
        if columns.size and adds.all() and not repeats[at, earlier].any():
            basis = np.hstack([basis, directions])
            earlier.append(at)
            yield at


def _repeats(terms: Sequence[Terms], recorded: Floats, most_shared: float) -> Bools:
    """(variables, variables), below the diagonal: whether two share more than `most_shared` of their variance.

    Only recorded values count. Two copies of one variable differ in their imputed values alone, and a fit would
    rest on that difference.
    """
    designs = [term.columns(values) for term, values in zip(terms, recorded.T, strict=True)]
    # Most pairs are of single terms, and one matrix of correlations shows which of those need a closer look.
    single = [at for at, term in enumerate(terms) if term.width == 1]
    suspect = np.ones((len(terms), len(terms)), bool)
    suspect[np.ix_(single, single)] = pd.DataFrame({at: designs[at][:, 0] for at in single}).corr() ** 2 > most_shared
    repeats = np.zeros_like(suspect)
    for later, earlier in np.argwhere(np.tril(suspect, -1)):
        repeats[later, earlier] = _shared_variance(designs[later], designs[earlier]) > most_shared
    return repeats


def _shared_variance(first: Floats, second: Floats) -> float:
    """The largest squared canonical correlation (Hotelling, 1936) of two designs, (n, terms), where both are known.

    It is 1 where some contrast of one variable is also a contrast of the other, and 0 with too few patients to tell.
    """
    both = ~np.isnan(first.sum(axis=1) + second.sum(axis=1))
    if both.sum() < _PATIENTS_PER_COMPARED_TERM * (first.shape[1] + second.shape[1]):
        return 0.0
    bases = [orth(design[both] - design[both].mean(axis=0), rcond=1e-8) for design in (first, second)]
    correlations = np.linalg.svd(bases[0].T @ bases[1], compute_uv=False)
    return float(correlations.max(initial=0) ** 2)
