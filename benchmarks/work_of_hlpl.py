"""HLPL's side of speed.py."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from timing import serve

import hlpl_core as hlpl
from hlpl_core.outcome import Outcome


def _numbers(file: str) -> tuple[np.ndarray, Outcome]:
    frame = pd.read_csv(file)
    return frame.iloc[:, 2:].to_numpy(), Outcome(frame["months"].to_numpy(), frame["event"].to_numpy() == 1)


def study(file: str, protocol: str = "hlpl") -> Callable[[], object]:
    from hlpl_core.learners import get_learner
    from hlpl_core.study.engine import train

    for name in hlpl.get_protocol(protocol).learners:
        get_learner(name)
    return lambda: train(hlpl.read_cohort(file), protocol)


def waterfall(file: str) -> Callable[[], object]:
    cohort = hlpl.read_cohort(file)
    model, patients = hlpl.fit(cohort), cohort.predictors()
    model.explain(patients[:1])
    return lambda: [model.explain(patients[patient : patient + 1]) for patient in range(1, 6)]


def screening(file: str) -> Callable[[], object]:
    from hlpl_core.stats.cox import fit_each_column

    values, outcome = _numbers(file)
    return lambda: fit_each_column(values, outcome)


def imputation(file: str) -> Callable[[], object]:
    from hlpl_core.model.neighbours import fill_from_nearest

    values, _ = _numbers(file)
    values[values > 1.6] = np.nan
    return lambda: fill_from_nearest(values, values, 5)


def cox(file: str) -> Callable[[], object]:
    from hlpl_core.stats.cox import fit_cox

    values, outcome = _numbers(file)
    return lambda: fit_cox(values, outcome)


def c_index(file: str) -> Callable[[], object]:
    from hlpl_core.metrics.concordance import concordance, harrell_pairs

    values, outcome = _numbers(file)
    return lambda: concordance(harrell_pairs(outcome, values[:, 0]))


def forest(file: str) -> Callable[[], object]:
    from hlpl_core.learners.base import Training
    from hlpl_core.learners.forests import fit_survival_forest as fit

    values, outcome = _numbers(file)
    width = values.shape[1]
    return lambda: fit(Training(values, values, outcome, np.zeros(width), [None] * width, np.array([24.0]), False, 0))


def bootstrap(file: str) -> Callable[[], object]:
    from hlpl_core.metrics.bootstrap import Bootstrap
    from hlpl_core.metrics.brier import brier_draws
    from hlpl_core.metrics.concordance import auc_pairs, concordance_draws, harrell_pairs

    values, outcome = _numbers(file)

    def draw() -> None:
        draws = Bootstrap(np.arange(len(values)), 0)
        concordance_draws(harrell_pairs(outcome, values[:, 0]), draws)
        concordance_draws(auc_pairs(outcome, values[:, 0], 24), draws)
        brier_draws(outcome, np.exp(-np.exp(values[:, :1])), np.array([24.0]), draws)

    return draw


def reading(file: str) -> Callable[[], object]:
    from hlpl_core.cohort.reading import read_cohort

    return lambda: read_cohort(file).notices


def prediction(model_file: str, file: str) -> Callable[[], object]:
    model, patients = hlpl.load_model(model_file), pd.read_parquet(file)
    return lambda: model.predict(patients)


def scores(file: str) -> Callable[[], object]:
    from hlpl_core.cohort.columns.score_inputs import scores_table
    from hlpl_core.cohort.files.opening import read_table
    from hlpl_core.cohort.settings import CohortSettings

    return lambda: scores_table(read_table(file), CohortSettings())


def validation(model_file: str, file: str) -> Callable[[], object]:
    model, read, validate = hlpl.load_model(model_file), hlpl.read_cohort, hlpl.validate
    return lambda: validate(model, read(file)).metrics


def report(file: str) -> Callable[[], object]:
    trained, write = hlpl.train(hlpl.read_cohort(file)), hlpl.write_report
    return lambda: write(trained, "report.html")


if __name__ == "__main__":
    serve(globals())
