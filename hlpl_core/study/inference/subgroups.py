"""Whether clusters differ in survival, judged on patients who had no part in forming them."""

from dataclasses import dataclass

import numpy as np

from hlpl_core.stats.kaplan_meier import Curve, CurveTest, compare_curves, curves_by
from hlpl_core.study.stages import Stages
from hlpl_core.training.cluster_ranks import best_first

# Each fold's clusters come from the other folds' outcomes, which inflates the variance of the pooled statistic by up
# to twice. Uncorrected, pure noise gave p < 0.05 about twice as often as it should (benchmarks/chance.py).
_DEPENDENCE = 1.5


@dataclass(frozen=True)
class ClusterSurvival:
    curves: list[Curve]
    test: CurveTest | None


def cluster_survival(final: Stages) -> ClusterSurvival:
    """Each fold's patients are placed in clusters that were found, and ranked by survival, without them."""
    cohort = final.cohort
    k = len(final.clustering.centres)
    labels = np.full(len(cohort), np.nan)
    labels[final.rows] = best_first(final, final.clustering)[final.cluster_ranks[k - 1, final.rows]]
    names = [f"Cluster {number}" for number in range(1, k + 1)]
    curves = curves_by(cohort.outcome, labels, names, ordered=final.protocol.clusters.by_survival)
    test = compare_curves(curves)
    return ClusterSurvival(curves, test and test.deflated(_DEPENDENCE))
