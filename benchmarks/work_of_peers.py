"""The peers' side of speed.py. It runs in their own environment."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from timing import serve


def _learner(file: str) -> Any:
    from mlsurv import SurvivalLearner
    from mlsurv.utils import load_survival_data

    predictors, outcome = load_survival_data(file, time_col="months", event_col="event")
    return SurvivalLearner(predictors, outcome).setup(n_jobs=cpu_count(), verbose=False)


def study(file: str) -> Callable[[], object]:
    import mlsurv  # noqa: F401

    return lambda: _learner(file).run(tune=False)


def waterfall(file: str) -> Callable[[], object]:
    learner = _learner(file)
    learner.train("rsf", verbose=False)
    learner.explain(0, model="rsf", plot=False)
    return lambda: [learner.explain(patient, model="rsf", plot=False) for patient in range(1, 6)]


def screening(file: str) -> Callable[[], object]:
    from lifelines import CoxPHFitter

    frame = pd.read_csv(file)
    return lambda: [
        CoxPHFitter().fit(frame[["months", "event", name]], "months", "event") for name in frame.columns[2:]
    ]


def imputation(file: str) -> Callable[[], object]:
    from sklearn.impute import KNNImputer

    values = pd.read_csv(file).iloc[:, 2:].to_numpy()
    values[values > 1.6] = np.nan
    return lambda: KNNImputer().fit_transform(values)


def cox(file: str) -> Callable[[], object]:
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    frame = pd.read_csv(file)
    outcome = Surv.from_dataframe("event", "months", frame)
    return lambda: CoxPHSurvivalAnalysis(ties="efron").fit(frame.iloc[:, 2:], outcome)


def c_index(file: str) -> Callable[[], object]:
    from lifelines.utils import concordance_index

    frame = pd.read_csv(file)
    return lambda: concordance_index(frame["months"], -frame["x0"], frame["event"])


def forest(file: str) -> Callable[[], object]:
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.util import Surv

    frame = pd.read_csv(file)
    outcome = Surv.from_dataframe("event", "months", frame)
    return lambda: RandomSurvivalForest(100, min_samples_leaf=15, n_jobs=cpu_count()).fit(frame.iloc[:, 2:], outcome)


def bootstrap(file: str) -> Callable[[], object]:
    from sksurv.metrics import brier_score, concordance_index_censored, cumulative_dynamic_auc
    from sksurv.util import Surv

    frame = pd.read_csv(file)
    outcome, risk = Surv.from_dataframe("event", "months", frame), frame["x0"].to_numpy()
    survival = np.exp(-np.exp(risk))

    def draw(rows: np.ndarray) -> None:
        concordance_index_censored(outcome["event"][rows], outcome["months"][rows], risk[rows])
        cumulative_dynamic_auc(outcome, outcome[rows], risk[rows], 24)
        brier_score(outcome, outcome[rows], survival[rows], 24)

    return lambda: [draw(rows) for rows in np.random.default_rng(0).integers(len(frame), size=(1000, len(frame)))]


def reading(file: str) -> Callable[[], object]:
    return lambda: pd.read_csv(file)


if __name__ == "__main__":
    serve(globals())
