"""The one-year paper's test of its favoured way to select variables."""

import pandas as pd
from scipy.stats import wilcoxon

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
