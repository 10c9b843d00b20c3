"""How well a score tells two groups of samples apart. Intervals resample patients, not samples."""

from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.metrics.bootstrap import Bootstrap, ratio
from hlpl_core.metrics.concordance import concordance_draws, harrell_pairs
from hlpl_core.metrics.decisions import roc_curve
from hlpl_core.model.card import Estimate
from hlpl_core.outcome import Outcome

MEASURES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "f1": "F1",
}
LEAST_IN_GROUP = 3


def as_outcome(case: Bools) -> Outcome:
    """With one follow-up time for all, the C-index is the AUC."""
    return Outcome(np.ones(len(case)), case)


def youden_threshold(scores: Floats, case: Bools) -> float:
    """Midway between the two scores at which sensitivity plus specificity is greatest."""
    false, true, thresholds = roc_curve(as_outcome(case), scores, 1)
    best = 1 + int(np.argmax((true - false)[1:]))
    return float(thresholds[best : best + 2].mean())


def call_measures(counts: Floats) -> dict[str, Floats]:
    """From (..., 4) counts of true negatives, false positives, false negatives and true positives."""
    true_negatives, false_positives, false_negatives, true_positives = counts.T
    return {
        "accuracy": ratio(true_negatives + true_positives, counts.sum(axis=-1)),
        "sensitivity": ratio(true_positives, true_positives + false_negatives),
        "specificity": ratio(true_negatives, true_negatives + false_positives),
        "f1": ratio(2 * true_positives, 2 * true_positives + false_negatives + false_positives),
    }


@dataclass(frozen=True, eq=False)
class Diagnosis:
    cases: int
    controls: int
    metrics: dict[str, Estimate]
    roc: tuple[Floats, Floats]


def diagnose(
    scores: Floats, case: Bools, patients: Ints, called: Bools | None = None, folds: Ints | None = None, seed: int = 0
) -> Diagnosis:
    """With `folds`, the AUC compares only samples scored by the same model."""
    bootstrap = Bootstrap(patients, seed)
    outcome = as_outcome(case)
    draws = {"auc": concordance_draws(harrell_pairs(outcome, scores, folds), bootstrap)}
    if called is not None:
        draws |= call_measures(bootstrap.tally(2 * case + called, np.ones(len(case)), 4))
    sizes = {"sensitivity": len(np.unique(patients[case])), "specificity": len(np.unique(patients[~case]))}
    metrics = {}
    for name, replicates in draws.items():
        if estimate := bootstrap.estimate(replicates, (0, 1)):
            changes: dict[str, float] = {"n": sizes.get(name, estimate.n)}
            # Resampling a faultless result shows no doubt. The exact binomial limit does.
            limit = 0.025 ** (1 / sizes.get(name, estimate.n if name == "accuracy" else min(sizes.values())))
            changes |= {"low": limit} if estimate.value == 1 else {"high": 1 - limit} if estimate.value == 0 else {}
            metrics[name] = estimate.model_copy(update=changes)
    return Diagnosis(int(case.sum()), int((~case).sum()), metrics, roc_curve(outcome, scores, 1)[:2])
