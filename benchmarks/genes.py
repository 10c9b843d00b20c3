"""Gene signatures: accuracy on the public cohorts, and speed at the size of a whole array.

python benchmarks/genes.py [accuracy | speed]
"""

import resource
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from public_data import public_folder

from hlpl_core import genes
from hlpl_core.genes.application import MAIN
from hlpl_core.genes.screens import screen
from hlpl_core.genes.settings import DiscoverySettings
from hlpl_core.threads import one_thread

LOOPED_GENES, SHUFFLES = 1000, 10


def cohort(name: str) -> genes.Expression:
    folder = public_folder() / "genes"
    return genes.read_expression(
        folder / f"{name}_expression.tsv.gz", folder / f"{name}_samples.csv", accept_groups=True
    )


def show(result: genes.Application) -> None:
    for name, own in result.diagnoses.items():
        figures = ", ".join(f"{measure} {own.metrics[measure]}" for measure in ("auc", "sensitivity", "specificity"))
        print(f"  {result.data.name}, {name} ({own.cases} and {own.controls}): {figures}")


def shuffled(data: genes.Expression, seed: int) -> genes.Expression:
    """Each sample takes another's row of the sheet."""
    return replace(data, logged=np.random.default_rng(seed).permutation(data.logged))


def accuracy() -> None:
    folder = public_folder() / "genes"
    series = genes.read_expression(
        folder / "GSE14520-GPL571_series_matrix.txt.gz", platform=folder / "GPL96.txt.gz", accept_groups=True
    )
    print("The published score")
    for data in (series, cohort("gse60502"), cohort("gse184733_counts")):
        show(genes.apply(data))

    data = cohort("gse14520_770")
    discovery = genes.discover(data)
    print(f"Discovery: {discovery.screening.candidates.sum()} candidates; {', '.join(discovery.signature.genes)}")
    show(discovery.held_out)
    for endpoint in data.endpoints:
        own = discovery.held_out.prognosis(endpoint)
        print(f"  {endpoint}, held out (n = {own.hazard_ratio.n}): hazard ratio per SD {own.hazard_ratio}")
    show(genes.apply(cohort("gse25097_880"), discovery.signature))
    if (path := public_folder().parent / "reference" / "limma_gse14520_770.csv").exists():
        limma, table = pd.read_csv(path), discovery.screening.table
        for ours, theirs in (("t", "t"), ("adjusted_p", "adj.P.Val")):
            print(f"Largest relative gap from limma, {ours}: {abs(table[ours].values / limma[theirs] - 1).max():.1e}")

    found = sum(genes.discover(shuffled(data, seed)).found is not None for seed in range(SHUFFLES))
    print(f"Shuffled labels: a signature in {found} of {SHUFFLES} runs")
    lax = {"alpha": 1, "fold_change": 0, "auc": 0.55, "log_rank": "off"}
    aucs = [genes.discover(shuffled(data, seed), **lax).held_out.diagnoses[MAIN].metrics["auc"] for seed in range(3)]
    print(f"Shuffled labels, with screens lax enough to pass noise: AUC {', '.join(map(str, aucs))}")


def speed() -> None:
    data = genes.simulate(20_000, patients=225, cirrhotic=0)
    start = time.perf_counter()
    discovery = genes.discover(data)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    print(f"{data.summary}: {discovery} in {time.perf_counter() - start:.1f} s, peak memory {peak:.2f} GB")

    from lifelines.statistics import logrank_test
    from scipy.stats import ttest_ind
    from sklearn.metrics import roc_auc_score

    values, tumour, survival = data.values, data.groups["tumour"], data.survival("Overall survival")
    months, event = survival.outcome.months, survival.outcome.event
    with one_thread():
        start = time.perf_counter()
        screen(values, tumour, (values[survival.rows], survival.outcome), DiscoverySettings())
        ours, start = time.perf_counter() - start, time.perf_counter()
        for gene in values.T[:LOOPED_GENES]:
            ttest_ind(gene[tumour], gene[~tumour])
            roc_auc_score(tumour, gene)
            high = gene[survival.rows] > np.median(gene[survival.rows])
            logrank_test(months[high], months[~high], event[high], event[~high])
        looped = (time.perf_counter() - start) * len(data.genes) / LOOPED_GENES
    print(
        f"The three screens: {ours:.2f} s. A loop over SciPy, scikit-learn and lifelines: {looped:.0f} s "
        f"(scaled up from {LOOPED_GENES:,} genes), {looped / ours:.0f} times as long"
    )


if __name__ == "__main__":
    for part in (speed, accuracy):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
