"""A sensitivity analysis for the transplant protocol: does the result hold for other patients, or another endpoint?

The paper names such an analysis but describes it only in a supplement, so these variations are HLPL's own.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools
from hlpl_core.metrics.bootstrap import ratio
from hlpl_core.model.card import Estimate
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.study.papers.columns import estimate_columns
from hlpl_core.study.papers.transplant import CriteriaComparison
from hlpl_core.study.performance.evaluation import Evaluation

MEASURES = ("c_index", "auc", "sensitivity", "specificity")
_EARLY = 6  # months: a recurrence this soon was probably there at transplant


def sensitivity_analysis(comparison: CriteriaComparison, complete: Bools, months: float) -> pd.DataFrame:
    """A row for each `analysis` of the same unseen predictions, with its `patients` and `events`. Nothing is refitted.

    `complete` says who has every value that the model uses. Each of `MEASURES` has 95% limits, and is NaN with too few
    events. The last three are by `months`; sensitivity and specificity are those of the highest risk group.
    """
    evaluation = comparison.evaluation
    outcome = evaluation.outcome
    subsets = {"Complete records only": complete, f"Free of any event at {_EARLY} months": outcome.months > _EARLY}
    if (milan := comparison.criteria.get("milan")) is not None:
        subsets |= {"Within Milan": milan == 0, "Beyond Milan": milan == 1}
    analyses = {"All unseen patients": evaluation}
    analyses |= {name: evaluation.within(rows) for name, rows in subsets.items() if rows.any() and not rows.all()}
    if outcome.competing is not None:
        analyses["A competing event counts as the event"] = replace(evaluation, outcome=outcome.of_either)
    rows = []
    for name, part in analyses.items():
        found = _measures(part, months) if months in part.horizons else {}
        row = {"analysis": name, "patients": len(part.outcome), "events": part.outcome.events}
        for measure in MEASURES:
            row |= estimate_columns(measure, found.get(measure))
        rows.append(row)
    return pd.DataFrame(rows)


def _measures(evaluation: Evaluation, months: float) -> dict[str, Estimate | None]:
    outcome = evaluation.outcome
    high_risk = evaluation.held.risk_group == len(evaluation.group_names) - 1
    cells = 2 * outcome.event_by(months) + high_risk
    counts = evaluation.bootstrap.tally(cells, outcome.censoring_weights(months), 4)
    true_negatives, false_positives, false_negatives, true_positives = np.transpose(counts)
    draws = (
        evaluation.c_index_draws(evaluation.held.risk[ENSEMBLE]),
        evaluation.auc_draws(evaluation.held.risk[ENSEMBLE], months),
        ratio(true_positives, true_positives + false_negatives),
        ratio(true_negatives, true_negatives + false_positives),
    )
    return dict(zip(MEASURES, map(evaluation.estimate, draws), strict=True))
