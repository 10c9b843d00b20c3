"""The HLPL paper's measures of survival classes, from a confusion matrix weighted for censoring."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.metrics.bootstrap import ratio


def class_scores(confusion: Floats, of_first: bool = False) -> dict[str, Floats]:
    """Of (..., k, k) matrices. Precision, recall and F1 are macro-averages, or those `of_first` class, the event."""
    right = np.diagonal(confusion, axis1=-2, axis2=-1)
    observed = confusion.sum(axis=-1)
    predicted = confusion.sum(axis=-2)
    present = (observed > 0).sum(axis=-1)
    accuracy = ratio(right.sum(axis=-1), observed.sum(axis=-1))
    if of_first:
        right = right[..., :1]
        observed = observed[..., :1]
        predicted = predicted[..., :1]
        present = observed[..., 0] > 0
    return {
        "accuracy": accuracy,
        "precision": ratio(ratio(right, predicted, 0).sum(axis=-1), present),
        "recall": ratio(ratio(right, observed, 0).sum(axis=-1), present),
        "f1": ratio(ratio(2 * right, observed + predicted, 0).sum(axis=-1), present),
    }
