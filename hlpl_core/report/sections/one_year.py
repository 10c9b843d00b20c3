"""The tables and figures of the one-year paper."""

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from hlpl_core.figures import steps
from hlpl_core.learners import LABELS
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note
from hlpl_core.select.selection import METHODS
from hlpl_core.study.engine import Study
from hlpl_core.wording import in_sentence, listing, p_value

IMPUTATIONS = {"mean": "mean and mode", "neighbours": "nearest neighbours", "trees": "chained trees"}
_MEASURES = {"auc": "AUC", "accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}
_CHAMPION = "rfe_boosting"


def search(study: Study) -> list[Block]:
    results = study.search
    if results is None:
        return [finding("No search was run for this model.")]
    imputation, selector, learner = results.chosen
    imputations, selectors, learners = (list(dict.fromkeys(key[part] for key in results.scores)) for part in range(3))
    # Plain cross-validation reuses the patients on whom the choice was made.
    tested = "untested" if study.protocol.evaluation.scheme == "cross-validation" else "tested"
    blocks: list[Block] = [
        finding(
            f"Of {len(results.scores)} combinations the model is {in_sentence(LABELS[learner])} with "
            f"{in_sentence(METHODS[selector])}, "
            f"imputing by {IMPUTATIONS[imputation]}. With the choice itself {tested}, its AUC is "
            f"{interval(study.metrics.get('auc'))}."
        )
    ]
    for way in imputations:
        for key in ("accuracy", "f1"):
            series = {
                LABELS[name]: np.array(
                    [own[key].value if key in (own := results.scores[way, s, name]) else np.nan for s in selectors]
                )
                for name in learners
            }
            plot = steps.grouped_bars(
                series, [METHODS[s] for s in selectors], f"{_MEASURES[key]}, {IMPUTATIONS[way]}", range=[0, 1]
            )
            blocks.append(
                Plot(f"{_MEASURES[key]} of each combination, imputing by {IMPUTATIONS[way]}", plot, half=True)
            )
    grid = [
        {"Imputation": IMPUTATIONS[way], "Selection": METHODS[method], "Classifier": LABELS[name]}
        | {title: interval(own.get(key)) for key, title in _MEASURES.items()}
        for (way, method, name), own in results.scores.items()
    ]
    kept = [
        (METHODS[method], len(chosen), listing((study.cohort.variables[p].label for p in chosen), 40))
        for method, chosen in results.kept.items()
    ]
    blocks += [
        Grid("Every combination", pd.DataFrame(grid)),
        note(
            f"{results.fold_accuracy.shape[1]}-fold cross-validation on {len(study.stages.rows):,} patients, with "
            "every step inside the folds. "
            "The best row of so many is partly luck, so the first is kept unless another's AUC is a standard "
            "error higher."
        ),
        Text("The variables that each method keeps", "heading"),
        *(Text(names or "None.", lead=f"{method} ({size}).") for method, size, names in kept),
        Grid("Variables kept", pd.DataFrame(kept, columns=["Method", "Number", "Variables"]), shown=False),
    ]
    if _CHAMPION in selectors and len(selectors) > 1:
        by_fold = results.fold_accuracy.groupby(level=1).mean()
        gaps = {
            method: (by_fold.loc[_CHAMPION] - by_fold.loc[method]).round(12)
            for method in selectors
            if method != _CHAMPION
        }
        tests = [
            (METHODS[method], f"{gap.mean():+.3f}", p_value(wilcoxon(gap).pvalue if gap.any() else 1))
            for method, gap in gaps.items()
        ]
        blocks += [
            Text(f"{METHODS[_CHAMPION]} against each other selector", "heading"),
            Grid("Wilcoxon tests", pd.DataFrame(tests, columns=["Against", "Difference in accuracy", "Wilcoxon p"])),
            note(
                "Paired by fold, on accuracy averaged over classifiers. Folds share training patients, so these "
                "p-values run small."
            ),
        ]
    return blocks
