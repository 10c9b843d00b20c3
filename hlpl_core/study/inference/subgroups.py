"""Whether clusters differ in survival, judged on patients who had no part in forming them."""

from collections import ChainMap
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed

from hlpl_core.arrays import Ints
from hlpl_core.model.ensemble import Clustering
from hlpl_core.model.preparation import encode
from hlpl_core.prepare.masking import scattered
from hlpl_core.stats.clusters import MOST_CLUSTERS
from hlpl_core.stats.kaplan_meier import Curve, LogRank, curves_by, log_rank
from hlpl_core.study.stages import Stages

# Each fold's clusters come from the other folds' outcomes, which inflates the variance of the pooled statistic by up
# to twice. Uncorrected, pure noise gave p < 0.05 about twice as often as it should (benchmarks/chance.py).
_DEPENDENCE = 1.5
_THREADS_PAY = 3000  # with fewer patients, the folds only wait for the interpreter lock


@dataclass(frozen=True)
class ClusterSurvival:
    curves: list[Curve]
    test: LogRank | None


def cluster_survival(final: Stages) -> ClusterSurvival:
    """Each fold's patients are placed in clusters that were found, and ranked by survival, without them."""
    cohort, k = final.cohort, len(final.clustering.centres)
    labels = np.full(len(cohort), np.nan)
    labels[final.rows] = _best_first(final, final.clustering)[unseen_ranks(final)[k - 1, final.rows]]
    names = [f"Cluster {number}" for number in range(1, k + 1)]
    curves = curves_by(cohort.outcome, labels, names, ordered=final.protocol.clusters.by_survival)
    test = log_rank(curves)
    return ClusterSurvival(curves, test and LogRank(test.chi_square / _DEPENDENCE, test.df))


def unseen_ranks(final: Stages, workers: int = -1) -> Ints:
    """(k, n): for each number of clusters, the rank by survival of the cluster that each patient is placed in."""

    def compute() -> Ints:
        ranks = np.zeros((MOST_CLUSTERS, len(final.cohort)), np.int8)
        folds = final.folds()
        # What a fold has already learnt is used, but nothing more is kept: in a large cohort it would fill memory.
        tasks = (delayed(_ranks)(replace(own, memory=ChainMap({}, own.memory)), rows) for own, rows in folds)
        found = Parallel(workers if len(final.rows) > _THREADS_PAY else 1, require="sharedmem")(tasks)
        ranks[:, np.concatenate([rows for _, rows in folds])] = np.hstack(found)
        return ranks

    protocol = final.protocol
    return final.remember(
        (*final.screening, "ranks", protocol.clusters.by_survival, protocol.evaluation.folds), compute
    )


def _ranks(trained: Stages, rows: Ints) -> list[Ints]:
    preparation, found = trained.prepared.preparation, []
    gaps = np.isnan(encode(preparation.encodings, trained.cohort.values[rows]))
    # Else patients with gaps would share a cluster, and the test would be of missingness.
    design = scattered(trained.design_of(rows), gaps, preparation.owners, trained.seed)
    for k in range(1, MOST_CLUSTERS + 1):
        clustering = trained.sweep.nearest(k)
        rank = np.argsort(_best_first(trained, clustering))
        found.append(np.rint(rank * (k - 1) / max(len(rank) - 1, 1)).astype(int)[clustering(design)])
    return found


def _best_first(stages: Stages, clustering: Clustering) -> Ints:
    prepared = stages.prepared
    return np.argsort(
        prepared.outcome.relative_rates(clustering(prepared.design), len(clustering.centres)), kind="stable"
    )
