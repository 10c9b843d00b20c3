"""How often the 95% intervals hold the truth, in simulated cohorts.

The truth is the fitted model's performance in 20,000 fresh simulated patients. Cross-validated intervals come from
the training cohort; external ones from ten more cohorts of the same size. Random folds give no calibration
figures, so those are checked in the external cohorts alone.

All are parts of one simulated table. Each table has its own shares of gaps, and so its own true performance.
"""

import argparse
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import hlpl_core as hlpl
from hlpl_core.metrics.bootstrap import Bootstrap
from hlpl_core.study.performance.evaluation import Evaluation

MEASURES = (
    "c_index",
    "uno_c",
    "auc_24",
    "brier_24",
    "scaled_brier_24",
    "integrated_brier",
    "calibration_slope",
    "observed_expected",
)
EXTERNAL_COHORTS = 10
POPULATION = 20_000


def at_most(evaluation: Evaluation, horizons: list[float], draws: int) -> Evaluation:
    """Measured over the same horizons as the estimate that it is set against."""
    fixed = replace(evaluation)
    vars(fixed).update(horizons=horizons, bootstrap=Bootstrap(fixed.held.rows, 0, draws))
    return fixed


def covered(evaluation: Evaluation, truth: Evaluation) -> dict[str, bool]:
    estimates = {name: evaluation.metrics[name] for name in MEASURES if name in evaluation.metrics}
    return {name: own.low <= truth.metrics[name].value <= own.high for name, own in estimates.items()}


def trial(seed: int, patients: int, fields: int) -> pd.DataFrame:
    """A row for each cohort: its design, and whether each measure's interval held the truth."""
    sampled = (1 + EXTERNAL_COHORTS) * patients
    everyone = hlpl.simulate(sampled + POPULATION, fields, seed)
    parts = np.split(np.arange(len(everyone)), np.arange(patients, sampled + 1, patients))
    training, *others, population = map(everyone.subset, parts)
    study = hlpl.train(training, seed=seed, workers=1)
    in_population = hlpl.validate(study.model, population).evaluation

    @cache
    def truth(*horizons: float) -> Evaluation:
        return at_most(in_population, list(horizons), 20)

    tested = [("cross-validated", study.evaluation)]
    tested += [("external", hlpl.validate(study.model, other).evaluation) for other in others]
    return pd.DataFrame({"design": design} | covered(own, truth(*own.horizons)) for design, own in tested)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=100)
    parser.add_argument("--patients", type=int, default=300)
    parser.add_argument("--fields", type=int, default=20)
    parser.add_argument("--workers", type=int, default=-1)
    options = parser.parse_args()
    trials = Parallel(options.workers)(
        delayed(trial)(seed, options.patients, options.fields) for seed in range(options.cohorts)
    )
    table = pd.concat(trials).set_index("design").astype(float).groupby("design").mean().T
    print(table.to_string(float_format="{:.1%}".format, na_rep="–"))


if __name__ == "__main__":
    main()
