"""Multiple imputation by chained equations.

The event and the Nelson-Aalen hazard are among the predictors (White and Royston, 2009), without which hazard
ratios are pulled towards 1. It therefore fills training rows only. Numbers and two-level variables are filled by
predictive mean matching, and variables of more levels by multinomial logistic regression, as R's mice does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.rare_levels import grouped, level_counts, pool_levels
from hlpl_core.cohort.variable import Variable
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.numbers import log_floor
from hlpl_core.stats.multinomial import fit_multinomial, level_chances

FEWEST_IMPUTATIONS = 5
# One chain gives every copy. Each equation is fitted to recorded values, so the chain forgets its state quickly.
_FIRST_SWEEPS = 4
_SWEEPS_BETWEEN = 2
_MATCHES = 5
_MOST_PREDICTORS = 20
_MOST_COEFFICIENTS = 120  # of a multinomial model, beyond those of the outcome
_RARE_LEVEL = 10
_WEAK_PRIOR = 1 / 2.5**2  # on a log odds ratio for one standard deviation; it keeps a separated level finite
# In a large cohort, each step finds its matches among a fresh sample. The regressions always use everyone.
_LEAST_CANDIDATES = 2000
_CANDIDATES_FOR_EACH_GAP = 4


@dataclass(frozen=True, eq=False)
class Imputations:
    """Completed copies of `values`, made one at a time. Where nothing was imputed, the one copy is `values` itself."""

    values: Floats
    fills: Sequence[Floats] = ()  # for each copy, what goes into the gaps

    def __len__(self) -> int:
        """0 where nothing was imputed."""
        return len(self.fills)

    def __iter__(self) -> Iterator[Floats]:
        if not self.fills:
            yield self.values
        for fill in self.fills:
            completed = self.values.copy()
            completed[np.isnan(completed)] = fill
            yield completed


@dataclass(eq=False)
class _Equation:
    position: int  # of the variable
    own: Ints  # its design columns
    used: Ints  # those that predict it
    seen: Ints
    needy: Ints
    groups: Ints  # of the seen rows' levels, for a variable of several design columns
    coefficients: Floats | None = None  # of the last multinomial fit, from which the next starts


def imputations_for(patients: int) -> int:
    """Twenty, or fewer in a large cohort. Rubin's rules allow for their number, so intervals hold with any."""
    return int(np.clip(40_000 // patients, FEWEST_IMPUTATIONS, 20))


def chained_imputations(
    variables: Sequence[Variable], values: Floats, outcome: Outcome, copies: int, seed: int, arm: Ints | None = None
) -> Imputations:
    """`values` is (n, p), NaN where unknown. `arm` numbers treatment groups, which then predict the gaps too."""
    missing = np.isnan(values)
    gaps = missing.sum(axis=0)
    gappy = [int(p) for p in np.argsort(gaps, kind="stable") if 0 < gaps[p] < len(values)]
    if not gappy or not copies:
        return Imputations(values)
    codes = [_codes(variable, column) for variable, column in zip(variables, values.T, strict=True)]
    blocks = [_standardised(variable, own) for variable, own in zip(variables, codes, strict=True)]
    fixed = _always_used(outcome, arm)
    design = np.ascontiguousarray(np.hstack([fixed, *blocks]))
    owners = np.r_[[-1] * fixed.shape[1], np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])]
    products = design.T @ design
    equations = []
    for p in gappy:
        own = np.flatnonzero(owners == p)
        seen = np.flatnonzero(~missing[:, p])
        likeness = np.abs(products[:, own]).max(axis=1)
        others = np.flatnonzero((owners != -1) & (owners != p))
        most = min(_MOST_PREDICTORS, len(seen) // 5 // len(own), _MOST_COEFFICIENTS // len(own))
        used = np.r_[np.arange(fixed.shape[1]), others[np.argsort(-likeness[others], kind="stable")[:most]]]
        groups = np.nan_to_num(codes[p][seen]).astype(int) if len(own) > 1 else np.zeros(0, int)
        equations.append(_Equation(p, own, used, seen, np.flatnonzero(missing[:, p]), groups))
    chain = _chain(design, equations, np.random.default_rng(seed))
    filled = values.copy()
    fills = []
    for _ in range(copies):
        for equation, picks in next(chain).items():
            filled[equation.needy, equation.position] = values[picks, equation.position]
        fills.append(filled[missing])
    return Imputations(values, fills)


def cohorts_of(outcome: Outcome) -> Ints | None:
    """As the `arm` of a pooled cohort: a gap is then filled as in the patient's own hospital."""
    return None if outcome.stratum is None else np.unique(outcome.stratum, return_inverse=True)[1]


def _always_used(outcome: Outcome, arm: Ints | None) -> Floats:
    """An intercept and the outcome, of each cause; with treatment groups, the same again within each."""
    shared = np.ones((len(outcome), 1))
    for cause in (outcome,) if outcome.competing is None else (outcome, outcome.of_competing):
        hazard = cause.cumulative_hazard(cause.months)
        shared = np.column_stack([shared, cause.event, (hazard - hazard.mean()) / (hazard.std() or 1)])
    if arm is None:
        return shared
    return np.hstack([shared, *(shared * (arm == group)[:, None] for group in range(1, arm.max() + 1))])


def _codes(variable: Variable, values: Floats) -> Floats:
    """A number on the scale of its model, or the group of each level."""
    if variable.levels:
        return grouped(values, pool_levels(variable, level_counts(variable, values), _RARE_LEVEL))
    floor = log_floor(variable, values)
    return values if floor is None else np.log(np.maximum(values, floor))


def _standardised(variable: Variable, codes: Floats) -> Floats:
    """Columns with a mean of 0, which is also what a gap holds."""
    known = ~np.isnan(codes)
    if not known.any():
        return np.zeros((len(codes), 1))
    block = codes[:, None]
    if variable.levels and codes[known].max() > 1:
        block = (block == np.arange(1, codes[known].max() + 1)).astype(float)
    return np.where(known[:, None], (block - block[known].mean(axis=0)) / np.maximum(block[known].std(axis=0), 1e-9), 0)


def _chain(design: Floats, equations: list[_Equation], random: np.random.Generator) -> Iterator[dict[_Equation, Ints]]:
    """Without end: for each equation, the rows whose values its gaps take."""
    picks = {equation: random.choice(equation.seen, len(equation.needy)) for equation in equations}
    for equation, rows in picks.items():
        design[equation.needy[:, None], equation.own] = design[rows[:, None], equation.own]
    # The sums of products are kept up to date, so that a step costs as much as its gaps, not as the cohort.
    products = design.T @ design
    sweeps = _FIRST_SWEEPS
    while True:
        for equation in equations * (sweeps if len(equations) > 1 else 1):
            own = equation.own
            before = design[equation.needy]
            if len(own) > 1:
                rows = _draw_levels(equation, design, before, random)
            else:
                rows = _match(equation, design, products, before, random)
            picks[equation] = rows
            after = before.copy()
            design[equation.needy[:, None], own] = after[:, own] = design[rows[:, None], own]
            products[own] += after[:, own].T @ after - before[:, own].T @ before
            products[:, own] = products[own].T
        yield picks
        sweeps = _SWEEPS_BETWEEN


def _draw_levels(equation: _Equation, design: Floats, needy: Floats, random: np.random.Generator) -> Ints:
    """For each needy row, a seen row from a group that is drawn from its chances, under freshly drawn coefficients."""
    groups = equation.groups
    used = equation.used
    levels = len(equation.own) + 1
    penalty = np.r_[1e-3, np.full(len(used) - 1, _WEAK_PRIOR)]
    # The last step of the fit is taken in any case, and leaves an error far below the coefficients' own.
    fit = fit_multinomial(design[equation.seen[:, None], used], groups, levels, penalty, equation.coefficients, 10)
    equation.coefficients = fit.coefficients
    chances = level_chances(needy[:, used], fit.draw(random))
    drawn = (chances[:, :-1].cumsum(axis=1) < random.random((len(needy), 1))).sum(axis=1)
    sizes = np.bincount(groups, minlength=levels)
    places = (sizes.cumsum() - sizes)[drawn] + random.integers(sizes[drawn])
    return equation.seen[np.argsort(groups, kind="stable")[places]]


def _match(equation: _Equation, design: Floats, products: Floats, needy: Floats, random: np.random.Generator) -> Ints:
    """For each needy row, one of the seen rows with the nearest prediction, under freshly drawn coefficients."""
    seen = equation.seen
    used = equation.used
    width = len(equation.used)
    both = np.concatenate([used, equation.own])
    needy = needy[:, both]
    sums = products[both[:, None], both] - needy.T @ needy  # over the seen rows
    covariance = np.linalg.inv(sums[:width, :width] + 1e-3 * np.eye(width))
    beta = covariance @ sums[:width, width]
    residual = np.append(-beta, 1)
    spread = np.sqrt(max(residual @ sums @ residual, 0) / random.chisquare(max(len(seen) - width, 1)))
    drawn = beta + spread * np.linalg.cholesky(covariance) @ random.normal(size=width)
    if len(seen) > (most := max(_LEAST_CANDIDATES, _CANDIDATES_FOR_EACH_GAP * len(needy))):
        seen = seen[np.sort(random.choice(len(seen), most, replace=False, shuffle=False))]
    predicted = design[seen] @ np.bincount(used, beta, design.shape[1]) + 1e-9 * random.random(len(seen))
    order = np.argsort(predicted)
    first = np.searchsorted(predicted[order], needy[:, :width] @ drawn) - _MATCHES // 2
    first = first.clip(0, max(len(seen) - _MATCHES, 0))
    return seen[order[first + random.integers(min(_MATCHES, len(seen)), size=len(needy))]]
