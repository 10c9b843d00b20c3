"""How often the 95% intervals hold the truth, in simulated cohorts.

The truth is the fitted model's performance in 20,000 fresh simulated patients. Cross-validated intervals come from
the training cohort; external ones from a second cohort of the same size. Random folds give no calibration
figures, so those are checked in the second cohort alone.
"""

import argparse
from dataclasses import replace

import pandas as pd
from joblib import Parallel, delayed

import hlpl_core as hlpl
from hlpl_core.metrics.bootstrap import Bootstrap
from hlpl_core.study.evaluation import Evaluation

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


def at_most(evaluation: Evaluation, horizons: list[float], draws: int) -> Evaluation:
    """Measured over the same horizons as the estimate that it is set against."""
    fixed = replace(evaluation)
    vars(fixed).update(horizons=horizons, bootstrap=Bootstrap(fixed.held.rows, 0, draws))
    return fixed


def trial(seed: int, patients: int, fields: int) -> dict[tuple[str, str], bool]:
    study = hlpl.train(hlpl.simulate(patients, fields, 3 * seed), seed=seed, workers=1)
    external = hlpl.validate(study.model, hlpl.simulate(patients, fields, 3 * seed + 1)).evaluation
    population = hlpl.validate(study.model, hlpl.simulate(20_000, fields, 3 * seed + 2)).evaluation
    covered = {}
    for design, evaluation in (("cross-validated", study.evaluation), ("external", external)):
        truth = at_most(population, evaluation.horizons, 20).metrics
        for name in MEASURES:
            if estimate := evaluation.metrics.get(name):
                covered[design, name] = estimate.low <= truth[name].value <= estimate.high
    return covered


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
    shares = pd.DataFrame(trials).mean()
    table = shares.set_axis(pd.MultiIndex.from_tuples(shares.index)).unstack(0)
    print(table.to_string(float_format="{:.0%}".format, na_rep="–"))


if __name__ == "__main__":
    main()
