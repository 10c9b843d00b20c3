"""Multiple imputation by chained equations, with predictive mean matching.

The event and the Nelson-Aalen hazard are among the predictors (White and Royston, 2009), without which hazard
ratios are pulled towards 1. It therefore fills training rows only.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.variable import Variable
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.numbers import log_floor

_SWEEPS, _MATCHES, _MOST_PREDICTORS = 5, 5, 20
# In a large cohort, each step finds its matches among a fresh sample. The regressions always use everyone.
_LEAST_CANDIDATES, _CANDIDATES_FOR_EACH_GAP = 2000, 4


@dataclass(frozen=True, eq=False)
class Imputations:
    """Completed copies of `values`, made one at a time; none where nothing is missing."""

    values: Floats
    fills: Sequence[Floats] = ()  # for each copy, what goes into the gaps

    def __len__(self) -> int:
        return len(self.fills)

    def __iter__(self) -> Iterator[Floats]:
        for fill in self.fills:
            completed = self.values.copy()
            completed[np.isnan(completed)] = fill
            yield completed


@dataclass(frozen=True, eq=False)
class _Equation:
    position: int  # of the variable
    own: Ints  # its design columns
    used: Ints  # those that predict it
    seen: Ints
    needy: Ints


def chained_imputations(
    variables: Sequence[Variable], values: Floats, outcome: Outcome, copies: int, seed: int
) -> Imputations:
    missing = np.isnan(values)
    gaps = missing.sum(axis=0)
    gappy = [int(p) for p in np.argsort(gaps, kind="stable") if 0 < gaps[p] < len(values)]
    if not gappy or not copies:
        return Imputations(values)
    blocks = [_standardised(variable, column) for variable, column in zip(variables, values.T, strict=True)]
    hazard = outcome.cumulative_hazard(outcome.months)
    fixed = np.column_stack([np.ones(len(values)), outcome.event, hazard / (hazard.std() or 1)])
    start = np.ascontiguousarray(np.hstack([fixed, *blocks]))
    owners = np.r_[[-1] * 3, np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])]
    products, equations = start.T @ start, []
    for p in gappy:
        own, seen = np.flatnonzero(owners == p), np.flatnonzero(~missing[:, p])
        likeness = np.where(owners == -1, np.inf, np.abs(products[:, own]).max(axis=1) * (owners != p) - (owners == p))
        most = min(3 + _MOST_PREDICTORS, len(owners) - len(own), 3 + len(seen) // 5)
        used = np.argsort(-likeness, kind="stable")[:most]
        equations.append(_Equation(p, own, used, seen, np.flatnonzero(missing[:, p])))

    random, filled, fills = np.random.default_rng(seed), values.copy(), []
    for _ in range(copies):
        for equation, picks in _chain(start.copy(), equations, random).items():
            filled[equation.needy, equation.position] = values[picks, equation.position]
        fills.append(filled[missing])
    return Imputations(values, fills)


def _chain(design: Floats, equations: list[_Equation], random: np.random.Generator) -> dict[_Equation, Ints]:
    """For each equation, the rows whose values its gaps take."""
    picks = {equation: random.choice(equation.seen, len(equation.needy)) for equation in equations}
    for equation, rows in picks.items():
        design[equation.needy[:, None], equation.own] = design[rows[:, None], equation.own]
    # The sums of products are kept up to date, so that a step costs as much as its gaps, not as the cohort.
    products = design.T @ design
    for equation in equations * (_SWEEPS if len(equations) > 1 else 1):
        own, before = equation.own, design[equation.needy]
        rows = picks[equation] = _match(equation, design, products, before, random)
        after = before.copy()
        design[equation.needy[:, None], own] = after[:, own] = design[rows[:, None], own]
        products[own] += after[:, own].T @ after - before[:, own].T @ before
        products[:, own] = products[own].T
    return picks


def _standardised(variable: Variable, values: Floats) -> Floats:
    """Columns with a mean of 0, which is also what a gap holds."""
    known = ~np.isnan(values)
    if variable.kind == "category":
        block = (values[:, None] == np.arange(len(variable.levels) == 2, len(variable.levels))).astype(float)
    else:
        floor = None if variable.levels else log_floor(variable, values)
        block = (values if floor is None else np.log(np.maximum(values, floor)))[:, None]
    if not known.any():
        return np.zeros_like(block)
    return np.where(known[:, None], (block - block[known].mean(axis=0)) / np.maximum(block[known].std(axis=0), 1e-9), 0)


def _match(equation: _Equation, design: Floats, products: Floats, needy: Floats, random: np.random.Generator) -> Ints:
    """For each needy row, one of the seen rows with the nearest prediction, under freshly drawn coefficients."""
    seen, used, width = equation.seen, equation.used, len(equation.used)
    both = np.concatenate([used, equation.own])
    needy = needy[:, both]
    sums = products[both[:, None], both] - needy.T @ needy  # over the seen rows
    squares, crossed = sums[:width, :width], sums[:width, width:]
    covariance = np.linalg.inv(squares + 1e-3 * np.eye(width))
    fitted = covariance @ crossed
    # Categories are matched on the contrast between them that is best predicted.
    contrast = np.linalg.eigh(fitted.T @ squares @ fitted)[1][:, -1] if len(equation.own) > 1 else np.ones(1)
    beta = fitted @ contrast
    residual = np.concatenate([-beta, contrast])
    spread = np.sqrt(max(residual @ sums @ residual, 0) / random.chisquare(max(len(seen) - width, 1)))
    drawn = beta + spread * np.linalg.cholesky(covariance) @ random.normal(size=width)
    if len(seen) > (most := max(_LEAST_CANDIDATES, _CANDIDATES_FOR_EACH_GAP * len(needy))):
        seen = seen[np.sort(random.choice(len(seen), most, replace=False, shuffle=False))]
    predicted = design[seen] @ np.bincount(used, beta, design.shape[1]) + 1e-9 * random.random(len(seen))
    order = np.argsort(predicted)
    first = np.searchsorted(predicted[order], needy[:, :width] @ drawn) - _MATCHES // 2
    first = first.clip(0, max(len(seen) - _MATCHES, 0))
    return seen[order[first + random.integers(min(_MATCHES, len(seen)), size=len(needy))]]
