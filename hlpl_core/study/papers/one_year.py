"""The one-year paper's class balance, its selected variables, and its test of the selector that it favours."""

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from hlpl_core.learners.classifier import resampled
from hlpl_core.study.stages import Stages
from hlpl_core.training.search import SearchResults

FAVOURED_SELECTOR = "rfe_boosting"


def selector_tests(fold_accuracy: pd.DataFrame) -> pd.DataFrame:
    """Wilcoxon's signed-rank test of the favoured selector against each other, paired by fold.

    `fold_accuracy` has a row for each (imputation, selector, classifier) and a column for each fold. The result has
    `selector`, the favoured one's mean `accuracy_gain`, and `p`, which runs small since folds share training patients.
    """
    by_selector = fold_accuracy.groupby(level=1, sort=False).mean()
    rows = []
    if FAVOURED_SELECTOR in by_selector.index:
        for selector, accuracy in by_selector.drop(FAVOURED_SELECTOR).iterrows():
            gains = (by_selector.loc[FAVOURED_SELECTOR] - accuracy).round(12)  # so that equal gains tie
            rows.append((selector, gains.mean(), wilcoxon(gains).pvalue if gains.any() else 1.0))
    return pd.DataFrame(rows, columns=["selector", "accuracy_gain", "p"])


def class_balance(stages: Stages) -> pd.DataFrame:
    """The training patients in each survival `class`, weighted for censoring, `before` and `after` any resampling."""
    names = stages.timeline.class_names
    labels, before = stages.prepared.outcome.classes(stages.timeline.edges)
    way = stages.protocol.resample
    after = before if way == "none" else before * resampled(labels, before, way == "over", stages.seed)
    sizes = {"before": np.bincount(labels, before, len(names)), "after": np.bincount(labels, after, len(names))}
    return pd.DataFrame({"class": names} | sizes)


def selected_variables(search: SearchResults, names: list[str]) -> pd.DataFrame:
    """The `variables` that each `selector` keeps under each `imputation`, from all the training patients."""
    by_imputation = {search.chosen[0]: search.kept} | search.kept_otherwise
    rows = [
        (imputation, selector, [names[p] for p in kept])
        for imputation, by_selector in by_imputation.items()
        for selector, kept in by_selector.items()
    ]
    return pd.DataFrame(rows, columns=["imputation", "selector", "variables"])
