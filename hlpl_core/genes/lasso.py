"""LASSO logistic regression on z-scores, with the penalty chosen by cross-validated AUC."""

import warnings
from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.genes.screens import aucs
from hlpl_core.metrics.folds import stratified_folds

_PENALTIES = np.geomspace(0.95, 1e-3, 30)  # as shares of the penalty at which the first gene enters


def patient_folds(patients: Ints, tumour: Bools, folds: int, seed: int) -> Ints:
    """Each sample's fold. A patient's samples stay together, and every fold gets its share of the rarer group."""
    is_rarer = tumour == (tumour.mean() < 0.5)
    return stratified_folds(is_rarer, min(folds, len(np.unique(patients[is_rarer]))), seed, patients)


@dataclass(frozen=True, eq=False)
class Path:
    """Fits from the strongest penalty to the weakest."""

    means: Floats
    deviations: Floats
    weights: Floats  # (penalties, genes)
    intercepts: Floats

    def scores(self, values: Floats) -> Floats:
        """(samples, penalties)."""
        return (values - self.means) / self.deviations @ self.weights.T + self.intercepts


@dataclass(frozen=True, eq=False)
class Lasso:
    penalties: Floats  # glmnet's lambda
    path: Path
    auc: Floats  # for each penalty, the mean over the folds
    auc_error: Floats
    best: int

    @property
    def weights(self) -> Floats:
        return self.path.weights[self.best]

    def scores(self, values: Floats) -> Floats:
        return self.path.scores(values)[:, self.best]


def _standardised(values: Floats) -> tuple[Floats, Floats, Floats]:
    means = values.mean(axis=0)
    deviations = np.maximum(values.std(axis=0, ddof=1), 1e-9)
    return (values - means) / deviations, means, deviations


def fit_path(values: Floats, tumour: Bools, penalties: Floats) -> Path:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    z, means, deviations = _standardised(values)
    # liblinear penalises the intercept too; scaling it up makes that negligible.
    options = {"solver": "liblinear", "intercept_scaling": 100, "tol": 1e-6, "max_iter": 200, "random_state": 0}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # separable groups, weakest penalties
        fits = [
            LogisticRegression(C=1 / (len(z) * strength), l1_ratio=1, **options).fit(z, tumour)
            for strength in penalties
        ]
    return Path(means, deviations, np.vstack([f.coef_ for f in fits]), np.concatenate([f.intercept_ for f in fits]))


def fit_lasso(values: Floats, tumour: Bools, fold: Ints) -> Lasso:
    """Of penalties with the same AUC, the strongest that keeps a gene is taken."""
    penalties = _PENALTIES * np.abs(_standardised(values)[0].T @ (tumour - tumour.mean())).max() / len(tumour)
    held = [fold == k for k in range(fold.max() + 1)]
    results = np.array(
        [
            aucs(fit_path(values[~test], tumour[~test], penalties).scores(values[test]), tumour[test])
            for test in held
            if 0 < tumour[test].mean() < 1 and 0 < tumour[~test].mean() < 1
        ]
    )
    path = fit_path(values, tumour, penalties)
    auc = results.mean(axis=0)
    best = int(np.argmax(np.where(path.weights.any(axis=1), auc.round(10), -1)))
    return Lasso(penalties, path, auc, results.std(axis=0) / np.sqrt(max(len(results) - 1, 1)), best)
