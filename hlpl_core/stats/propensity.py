"""A flexible model of who got which treatment, and the overlap weights that follow from it.

Overlap weights are those of Li, Morgan and Zaslavsky (2018), for several groups as in Li and Li (2019).
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.model.preparation import spline_basis
from hlpl_core.stats.multinomial import MultinomialFit, fit_multinomial

_PRIOR = 1 / 1.5**2  # the precision of a log odds ratio for one standard deviation
_KNOTS = (0.05, 0.275, 0.5, 0.725, 0.95)  # Harrell's quantiles
_PATIENTS_PER_TERM = 5  # of the smallest group, for each curved or joint term
_MOST_EXTRA_COEFFICIENTS = 60
_MOST_PAIRED = 12


@dataclass(frozen=True, eq=False)
class Propensity:
    design: Floats  # (n, d)
    arm: Ints
    fit: MultinomialFit

    @property
    def chances(self) -> Floats:
        """(n, arms)"""
        return self.fit.chances.clip(1e-6)

    @property
    def log_odds(self) -> Floats:
        """(n,): of the second arm against the first."""
        return np.asarray(self.design @ self.fit.coefficients[0])

    @cached_property
    def weights(self) -> Floats:
        return 1 / self.chances[np.arange(len(self.arm)), self.arm] / (1 / self.chances).sum(axis=1)

    def allowing_for_the_fit(self, influence: Floats) -> Floats:
        """Each patient's influence on some weighted estimates, (n, estimates), once they also move the weights.

        `influence` is the derivative by each patient's log weight. This is the sandwich estimator of the stacked
        equations (Lunceford and Davidian, 2004); dividing by one less the leverage makes it a jackknife, which holds
        its level when the model has many terms.
        """
        chances = self.chances
        observed = np.eye(self.chances.shape[1])[self.arm]
        inverse = 1 / chances
        # By each later group's linear predictor: the derivatives of the log weight, and of the log likelihood.
        of_weight = (inverse / inverse.sum(axis=1, keepdims=True) - observed)[:, 1:]
        of_likelihood = (observed - chances)[:, 1:]
        gradient = np.vstack([(self.design * column[:, None]).T @ influence for column in of_weight.T])
        shifts = np.split(self.fit.solve(gradient), of_weight.shape[1])
        through_fit = sum(
            residual[:, None] * (self.design @ shift) for residual, shift in zip(of_likelihood.T, shifts, strict=True)
        )
        return np.asarray((influence + through_fit) / (1 - self._leverage)[:, None])

    @cached_property
    def _leverage(self) -> Floats:
        """How much of a patient's own residual the fit absorbs."""
        chances = self.chances
        width = self.design.shape[1]
        residual = np.eye(chances.shape[1])[self.arm] - chances
        covariance = self.fit.solve(np.eye(len(self.fit.root))).reshape(-1, width, chances.shape[1] - 1, width)
        moved = np.zeros_like(chances)  # each linear predictor, by the patient's own pull on it
        for first, second in np.ndindex(len(covariance), len(covariance)):
            spread = np.einsum("nd,nd->n", self.design @ covariance[first, :, second], self.design)
            moved[:, first + 1] += spread * residual[:, second + 1]
        rows = np.arange(len(self.arm))
        chance_of_arm = chances[rows, self.arm]
        gain = chance_of_arm * (moved[rows, self.arm] - (chances * moved).sum(axis=1))
        return np.clip(gain / (1 - chance_of_arm).clip(1e-9), 0, 0.6)


def standardised(columns: Floats) -> Floats:
    """Each column of (n, d) with mean 0 and standard deviation 1."""
    return (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-9)


def products(columns: Floats, owners: Ints, arm: Ints) -> tuple[Floats, list[tuple[int, int]]]:
    """Products of the columns on which the groups differ most, (n, pairs), and the two variables behind each."""
    means = np.array([columns[arm == group].mean(axis=0) for group in range(arm.max() + 1)])
    leading = np.sort(np.argsort(-np.ptp(means, axis=0), kind="stable")[:_MOST_PAIRED])
    pairs = [(first, second) for first, second in combinations(leading, 2) if owners[first] != owners[second]]
    joint = np.array([columns[:, first] * columns[:, second] for first, second in pairs]).reshape(-1, len(columns)).T
    return joint, [(owners[first], owners[second]) for first, second in pairs]


def fit_propensity(columns: Floats, owners: Ints, arm: Ints, like: Propensity | None = None) -> Propensity:
    """Penalised multinomial regression on standardised `columns` (n, d), their splines and their products.

    Where the patients cannot support every curved and joint term, those that the straight model leaves least balanced
    are taken (Imbens and Rubin, 2015, chapter 13). `like` is a fit to another imputation, from which to start.
    """
    groups = arm.max() + 1

    def fitted(design: Floats, start: Floats | None) -> Propensity:
        penalty = np.r_[1e-6, np.full(design.shape[1] - 1, _PRIOR)]
        return Propensity(design, arm, fit_multinomial(design, arm, groups, penalty, start, 1e-2))

    straight = np.column_stack([np.ones(len(arm)), columns])
    first = fitted(straight, like.fit.coefficients[:, : straight.shape[1]] if like else None)
    extras = np.hstack([*map(_curved_terms, columns.T), products(columns, owners, arm)[0]])
    extras = standardised(extras[:, extras.std(axis=0) > 1e-6])
    room = min(np.bincount(arm).min() // _PATIENTS_PER_TERM, _MOST_EXTRA_COEFFICIENTS // (groups - 1))
    imbalance = np.abs((np.eye(groups)[arm] - first.chances).T @ extras).max(axis=0)
    extras = extras[:, np.sort(np.argsort(-imbalance, kind="stable")[:room])]
    start = np.pad(first.fit.coefficients, ((0, 0), (0, extras.shape[1])))
    return fitted(np.hstack([straight, extras]), start)


def fit_straight_propensity(columns: Floats, arm: Ints, penalised: bool = True) -> Propensity:
    """On standardised `columns` (n, d) alone. Without the penalty, it is R's glm."""
    design = np.column_stack([np.ones(len(arm)), columns])
    penalty = np.r_[1e-6, np.full(columns.shape[1], _PRIOR if penalised else 1e-6)]
    return Propensity(design, arm, fit_multinomial(design, arm, arm.max() + 1, penalty))


def _curved_terms(column: Floats) -> Floats:
    """A restricted cubic spline's terms, made orthogonal to the straight line and to each other."""
    knots = np.unique(np.quantile(column, _KNOTS))
    if len(knots) < 3 or len(np.unique(column[:1000])) < 3:
        return np.zeros((len(column), 0))
    basis, sizes = np.linalg.qr(np.column_stack([np.ones(len(column)), spline_basis(column, tuple(knots))]))
    return np.asarray(basis[:, 2:][:, np.abs(np.diag(sizes))[2:] > 1e-6] * np.sqrt(len(column)))
