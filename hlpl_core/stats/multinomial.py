"""Multinomial logistic regression by Newton's method.

Imputation draws coefficients from this model, and treatment comparisons carry its uncertainty. Both need the
information matrix, which scikit-learn does not give.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from hlpl_core.arrays import Floats, Ints
from hlpl_core.model.links import softmax

_MOST_STEPS = 25


def level_chances(design: Floats, coefficients: Floats) -> Floats:
    """(n, k) from a design (n, d) and coefficients (k - 1, d), which set each later level against the first."""
    return softmax(np.column_stack([np.zeros(len(design)), design @ coefficients.T]))


@dataclass(frozen=True, eq=False)
class MultinomialFit:
    coefficients: Floats  # (k - 1, d)
    chances: Floats  # (n, k)
    root: Floats  # the upper Cholesky factor of the penalised information, over the flattened coefficients

    def solve(self, scores: Floats) -> Floats:
        """The covariance of the flattened coefficients times `scores`."""
        return np.asarray(cho_solve((self.root, False), scores, check_finite=False))

    def draw(self, random: np.random.Generator) -> Floats:
        """Coefficients from the normal approximation to their posterior."""
        noise = solve_triangular(self.root, random.normal(size=len(self.root)), check_finite=False)
        return np.asarray(self.coefficients + noise.reshape(self.coefficients.shape))


def fit_multinomial(
    design: Floats, labels: Ints, levels: int, penalty: Floats, start: Floats | None = None, tolerance: float = 1e-6
) -> MultinomialFit:
    """`penalty` (d,) is the precision of a normal prior on how far each level's coefficient lies from their mean.

    The fit stops once a step would raise twice the log likelihood by less than `tolerance`.
    """
    rows = np.arange(len(labels))
    width = design.shape[1]
    observed = np.eye(levels)[labels, 1:]
    # A prior about the mean of all levels, so that the choice of the first has no effect.
    precision = np.kron(np.eye(levels - 1) - 1 / levels, np.diag(penalty))

    def objective(beta: Floats) -> tuple[float, Floats]:
        chances = level_chances(design, beta)
        return np.log(chances[rows, labels].clip(1e-300)).sum() - beta.ravel() @ precision @ beta.ravel() / 2, chances

    beta = np.zeros((levels - 1, width)) if start is None else start
    best, chances = objective(beta)
    for _ in range(_MOST_STEPS):
        score = ((observed - chances[:, 1:]).T @ design).ravel() - precision @ beta.ravel()
        root = cho_factor(_information(design, chances) + precision, check_finite=False)[0]
        step = cho_solve((root, False), score, check_finite=False).reshape(beta.shape)
        gain = score @ step.ravel()
        for _ in range(20):
            value, chances = objective(beta + step)
            if value >= best - 1e-8:
                break
            step /= 2
        beta = beta + step
        best = value
        if gain < tolerance:
            break
    return MultinomialFit(beta, chances, root)


def _information(design: Floats, chances: Floats) -> Floats:
    later = chances[:, 1:]
    width = design.shape[1]
    weighted = (later[:, :, None] * design[:, None]).reshape(len(design), -1)
    information = -weighted.T @ weighted
    for level in range(later.shape[1]):
        block = slice(level * width, (level + 1) * width)
        information[block, block] += design.T @ weighted[:, block]
    return information
