"""Simulations with a known answer, on awkward data: bias, 95% coverage and false positives.

python benchmarks/known_answers.py                # the whole table
python benchmarks/known_answers.py --only Treat   # the rows whose names hold this
"""

import argparse
from collections.abc import Callable

import known_hazard_ratios
import known_metrics
import known_treatments
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from known_truth import Trial

CASES: dict[str, Callable[[int], Trial | None]] = (
    known_hazard_ratios.CASES | known_treatments.CASES | known_metrics.CASES
)


def summary(attempts: list[Trial | None]) -> dict[str, float]:
    """Coverage counts every estimate of a trial. A false positive is a claim made where there is nothing to find."""
    trials = [trial for trial in attempts if trial]
    truth, low, high = np.hstack([(trial.truth, trial.low, trial.high) for trial in trials])
    errors = np.mean([trial.value - trial.truth for trial in trials], axis=0)
    claims = [trial.false_claim for trial in trials if trial.false_claim is not None]
    return {
        "cohorts": len(trials),
        "bias": float(errors[np.abs(errors).argmax()]),  # of the worst estimate
        "coverage": float(np.mean((low <= truth) & (truth <= high))),
        "width": float(np.mean(high - low)),
        "false positives": float(np.mean(claims)) if claims else np.nan,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cohorts", type=int, default=400)
    parser.add_argument("--only", default="")
    parser.add_argument("--workers", type=int, default=-1)
    options = parser.parse_args()
    rows = {
        name: summary(Parallel(options.workers)(delayed(case)(seed) for seed in range(options.cohorts)))
        for name, case in CASES.items()
        if options.only in name
    }
    formats = {
        "cohorts": "{:.0f}",
        "bias": "{:+.3f}",
        "coverage": "{:.1%}",
        "width": "{:.2f}",
        "false positives": "{:.1%}",
    }
    print(pd.DataFrame(rows).T.to_string(formatters={name: form.format for name, form in formats.items()}, na_rep="–"))


if __name__ == "__main__":
    main()
