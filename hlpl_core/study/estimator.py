"""HLPL's models as a scikit-learn estimator. It takes columns as they are, with no file heuristics."""

from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.columns.column import Column
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import InputError
from hlpl_core.metrics.concordance import concordance, harrell_pairs
from hlpl_core.outcome import Outcome
from hlpl_core.study.engine import ProtocolChoice, fit
from hlpl_core.wording import quoted

Predictors: TypeAlias = pd.DataFrame | ArrayLike


class SurvivalEnsemble(BaseEstimator):
    """A protocol's model, with its preparation and selection inside, for `Pipeline`, `GridSearchCV` and the like.

    Every column of `X` is a predictor. Numeric columns are numbers, ordered categoricals are ordered levels, and the
    rest are categories. NaN and None mean unknown. After `fit`, `model_` is the `Model`.
    """

    def __init__(self, protocol: ProtocolChoice = "hlpl", seed: int = 0, workers: int = -1) -> None:
        self.protocol = protocol
        self.seed = seed
        self.workers = workers

    def fit(self, X: Predictors, y: np.ndarray) -> Self:
        """`X` is (n, p). `y` is a structured array of n (event, months), as scikit-survival's `Surv` makes."""
        frame = _frame(X)
        outcome = _outcome(y, len(frame))
        columns = {name: _column(name, frame[name]) for name in frame}
        varying = tuple(name for name, column in columns.items() if pd.Series(column.values).nunique() > 1)
        settings = CohortSettings(time="months", time_unit="months", event="event", event_value=("1",))
        cohort = Cohort("X", outcome, columns, varying, np.arange(1, len(frame) + 1), settings)
        self.model_ = fit(cohort, self.protocol, self.seed, workers=self.workers)
        self.n_features_in_ = frame.shape[1]
        self._names = list(frame)
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = np.array(self._names, object)
        return self

    def predict(self, X: Predictors) -> Floats:
        """(n,) risk scores from 0 to 1; higher is worse."""
        curves = self._curves(X)
        return self.model_.timeline.risk(curves)

    __call__ = predict  # what shap.Explainer asks of a model

    def predict_survival_function(self, X: Predictors, months: ArrayLike) -> Floats:
        """(n, months): the chance of no event by each time. A time beyond the training follow-up is refused."""
        curves = self._curves(X)
        timeline = self.model_.timeline
        times = np.atleast_1d(np.asarray(months, float))
        timeline.supported(times[times != 0] if times.any() else timeline.horizons)
        return timeline.at(curves, times)

    def score(self, X: Predictors, y: np.ndarray) -> float:
        """Harrell's C-index."""
        risk = self.predict(X)
        return concordance(harrell_pairs(_outcome(y, len(risk)), risk))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def _curves(self, X: Predictors) -> Floats:
        """(n, g), on the model's grid. Columns go by name if both frames had names, and otherwise by position."""
        check_is_fitted(self)
        frame = _frame(X)
        if not (isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_")):
            if frame.shape[1] != self.n_features_in_:
                raise InputError(f"X has {frame.shape[1]} columns, but the model was fitted on {self.n_features_in_}.")
            frame.columns = pd.Index(self._names)
        if absent := [name for name in self._names if name not in frame]:
            raise InputError(f"X lacks {quoted(absent)}, which the model was fitted on.")
        return self.model_.curves(np.column_stack([_values(own, frame[own.name]) for own in self.model_.variables]))


def _frame(X: Predictors) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        frame = X.rename(columns=str)
    elif issparse(X):
        frame = _frame(csr_array(X).toarray())
    elif np.ndim(X) == 2:
        frame = pd.DataFrame(X).add_prefix("x")
    else:
        raise InputError("X must be a DataFrame or an array, with a row for each patient.")
    if frame.columns.has_duplicates:
        raise InputError(
            f"X has several columns named {quoted(frame.columns[frame.columns.duplicated()])}. Rename them."
        )
    return frame.infer_objects()


def _outcome(y: np.ndarray, patients: int) -> Outcome:
    names: tuple[str, ...] = getattr(getattr(y, "dtype", None), "names", None) or ()
    if len(names) != 2 or len(y) != patients:
        raise InputError("y must be a structured array of (event, months), with an entry for each row of X.")
    event = y[names[0]]
    months = y[names[1]].astype(float)
    if not np.isin(event, (0, 1)).all() or not (np.isfinite(months) & (months >= 0)).all():
        raise InputError(f"In y, '{names[0]}' must be true or false, and '{names[1]}' a time of 0 months or more.")
    return Outcome(months, event.astype(bool))


def _column(name: str, cells: pd.Series) -> Column:
    if cells.dtype.kind in "mM":
        raise InputError(f"'{name}' holds dates or durations. Turn it into a number, or drop it.")
    if cells.dtype.kind in "iuf" or cells.isna().all():
        variable = Variable(name=name, label=name, kind="number")
    else:
        found = cells.astype("category").cat.remove_unused_categories().cat
        levels = tuple(dict.fromkeys(map(tidy, found.categories)))
        variable = Variable(name=name, label=name, kind="ordered" if found.ordered else "category", levels=levels)
    return Column(name, variable, _values(variable, cells))


def _values(variable: Variable, cells: pd.Series) -> Floats:
    """Numbers, or positions among the levels. An unseen level is unknown, or the pooled level if there is one."""
    if variable.levels:
        positions = pd.Index(variable.levels).get_indexer(cells.astype(object).map(tidy))
        unseen = len(variable.levels) - 1 if variable.pools_rare else np.nan
        return np.where(cells.isna(), np.nan, np.where(positions < 0, unseen, positions))
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    if (cells.notna().to_numpy() & ~np.isfinite(numbers)).any():
        raise InputError(f"'{variable.name}' must hold finite numbers, or NaN where unknown.")
    return numbers
