"""HLPL beside its peers on the tidy cohorts, on the same folds: Harrell's C and the integrated Brier score.

python benchmarks/accuracy.py                     # the folds of seed 0
python benchmarks/accuracy.py --seeds 1 2 3 4 5   # fresh folds
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from public_data import public_folder
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored, integrated_brier_score
from sksurv.util import Surv

import hlpl_core as hlpl

PEERS = {
    "ridge Cox": lambda: CoxPHSurvivalAnalysis(alpha=50),
    "forest": lambda: RandomSurvivalForest(100, min_samples_leaf=15, random_state=0),
    "boosting": lambda: GradientBoostingSurvivalAnalysis(random_state=0),
}
# The default protocol with one part taken away.
ABLATIONS = {
    "ridge alone": {"learners": ["ridge_cox"]},
    "no knowledge": {"knowledge": False},
    "no clusters": {"clusters": {"as_feature": False}},
    "no network": {"learners": ["ridge_cox", "survival_svm", "survival_forest", "survival_boosting"]},
}
MONTHS = np.arange(3.0, 37, 3)


def predictions(method: str, train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Risk scores, and survival at MONTHS."""
    if method not in PEERS:
        protocol = hlpl.get_protocol("hlpl", **ABLATIONS[method]) if method in ABLATIONS else method
        predicted = hlpl.fit(hlpl.read_cohort(train), protocol, workers=1).predict(test, MONTHS)
        # A row that is refused for a slip in its values counts as an average patient, so that no method skips any.
        predicted = predicted.select_dtypes(float).fillna(predicted.select_dtypes(float).mean())
        return predicted["risk_score"].to_numpy(), predicted.filter(regex=r"survival_\d+$").to_numpy()
    numbers = make_pipeline(SimpleImputer(strategy="median"))
    levels = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    )
    columns = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=levels)
    pipeline = make_pipeline(columns, StandardScaler(), PEERS[method]())
    with warnings.catch_warnings(action="ignore"):
        pipeline.fit(train.iloc[:, 2:], Surv.from_dataframe("event", "months", train))
    curves = pipeline.predict_survival_function(test.iloc[:, 2:])
    return pipeline.predict(test.iloc[:, 2:]), np.array([curve(MONTHS) for curve in curves])


def score(
    name: str, frame: pd.DataFrame, method: str, train: np.ndarray, test: np.ndarray
) -> tuple[str, str, float, float]:
    risk, survival = predictions(method, frame.iloc[train], frame.iloc[test])
    outcome = Surv.from_dataframe("event", "months", frame)
    c_index = concordance_index_censored(outcome["event"][test], outcome["months"][test], risk)[0]
    # scikit-survival refuses times outside the test rows' own span, and cannot weight the last follow-up.
    outcome["event"] &= outcome["months"] <= MONTHS[-1]
    inside = outcome["months"][test].min() <= MONTHS
    return name, method, c_index, integrated_brier_score(outcome, outcome[test], survival[:, inside], MONTHS[inside])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--methods", nargs="+", default=["hlpl", *PEERS, "hlpl-paper"])
    parser.add_argument("--workers", type=int, default=-1)
    parser.add_argument("--ablation", action="store_true", help="The default, beside itself with parts taken away.")
    options = parser.parse_args()
    if options.ablation:
        options.methods = ["hlpl", *ABLATIONS]
    files = sorted((public_folder() / "tidy").glob("*.csv"))
    frames = {file.stem: pd.read_csv(file, keep_default_na=False, na_values=[""]) for file in files}
    tasks = [
        delayed(score)(name, frame, method, train, test)
        for name, frame in frames.items()
        for seed in options.seeds
        for train, test in RepeatedStratifiedKFold(
            n_splits=5, n_repeats=1 + (len(frame) <= 1000), random_state=seed
        ).split(frame, frame["event"])
        for method in options.methods
    ]
    results = pd.DataFrame(Parallel(options.workers)(tasks), columns=["cohort", "method", "C", "Brier"])
    for measure, title in (("C", "Harrell's C"), ("Brier", "Integrated Brier score, 3 to 36 months")):
        table = results.pivot_table(measure, "cohort", "method")[options.methods]
        table.loc["mean"] = table.mean()
        print(f"\n{title}\n{table.to_string(float_format='{:.4f}'.format)}")


if __name__ == "__main__":
    main()
