"""What HLPL reports when there is nothing to find: a real cohort with shuffled outcomes and 100 noise columns."""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import hlpl_core as hlpl
from hlpl_core.protocols import NAMES
from hlpl_core.study.inference.subgroups import cluster_survival
from hlpl_core.study.stages import Stages


def shuffled(seed: int) -> pd.DataFrame:
    random, frame = np.random.default_rng(seed), hlpl.demo_cohort().to_frame()
    frame[["months", "event"]] = frame[["months", "event"]].to_numpy()[random.permutation(len(frame))]
    return frame.join(pd.DataFrame(random.normal(size=(len(frame), 100))).add_prefix("noise_"))


def trial(protocol: str, seed: int, train: bool) -> tuple[float, float, bool]:
    cohort = hlpl.read_cohort(shuffled(seed))
    test = cluster_survival(Stages.final(cohort, hlpl.get_protocol(protocol), seed)).test
    c_index = hlpl.train(cohort, protocol, seed, workers=1).metrics["c_index"] if train else None
    return c_index.value if c_index else np.nan, c_index.low > 0.5 if c_index else np.nan, bool(test and test.p < 0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=30)
    parser.add_argument("--clusterings", type=int, default=200)
    parser.add_argument("--protocols", nargs="+", choices=NAMES, default=["hlpl", "hlpl-paper"])
    options = parser.parse_args()
    for protocol in options.protocols:
        seeds = range(max(options.studies, options.clusterings))
        results = Parallel(-1)(delayed(trial)(protocol, seed, seed < options.studies) for seed in seeds)
        c_index, claimed, rejected = np.nanmean(np.array(results, float), axis=0)
        print(
            f"{protocol}: mean C {c_index:.3f} over {options.studies} seeds, called better than chance in "
            f"{claimed:.0%}; "
            f"cluster log-rank p < 0.05 in {rejected:.1%} of {len(seeds)}"
        )


if __name__ == "__main__":
    main()
