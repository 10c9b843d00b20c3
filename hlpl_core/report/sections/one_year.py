"""The tables and figures of the one-year paper."""

import numpy as np
import pandas as pd

from hlpl_core.figures import steps
from hlpl_core.learners import LABELS
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note
from hlpl_core.select.selection import METHODS
from hlpl_core.study.engine import Study
from hlpl_core.study.papers.one_year import FAVOURED_SELECTOR, class_balance, selected_variables, selector_tests
from hlpl_core.study.stages import Stages
from hlpl_core.wording import in_sentence, listing, p_value

IMPUTATIONS = {"mean": "mean and mode", "neighbours": "nearest neighbours", "trees": "chained trees"}
_MEASURES = {"auc": "AUC", "accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}


def balance(stages: Stages) -> list[Block]:
    """The classes before and after resampling."""
    table = class_balance(stages)
    held = f"The classes hold {listing(f'{size:,.0f}' for size in table['before'])} patients"
    way = stages.protocol.resample
    if way == "none":
        return [finding(f"{held}, and are not resampled.")]
    sizes = {"Before": table["before"].to_numpy(), f"After {way}sampling": table["after"].to_numpy()}
    return [
        finding(f"{held}, and are made level for training."),
        Plot("Class balance", steps.grouped_bars(sizes, table["class"].tolist(), "Patients")),
        note("Only training rows are resampled, and calibration undoes its effect on the probabilities."),
    ]


def search(study: Study) -> list[Block]:
    """Every combination that the search tried, and the one chosen."""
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
                    [
                        scores[key].value if key in (scores := results.scores[way, s, name]) else np.nan
                        for s in selectors
                    ]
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
        | {title: interval(scores.get(key)) for key, title in _MEASURES.items()}
        for (way, method, name), scores in results.scores.items()
    ]
    labels = [variable.label for variable in study.cohort.variables]
    kept = [
        (f"{METHODS[method]}, imputing by {IMPUTATIONS[way]}", len(chosen), listing(chosen, 40))
        for way, method, chosen in selected_variables(results, labels).to_numpy()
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
    tests = [
        (METHODS[selector], f"{gain:+.3f}", p_value(p))
        for selector, gain, p in selector_tests(results.fold_accuracy).to_numpy()
    ]
    if tests:
        blocks += [
            Text(f"{METHODS[FAVOURED_SELECTOR]} against each other selector", "heading"),
            Grid("Wilcoxon tests", pd.DataFrame(tests, columns=["Against", "Difference in accuracy", "Wilcoxon p"])),
            note(
                "Paired by fold, on accuracy averaged over classifiers. Folds share training patients, so these "
                "p-values run small."
            ),
        ]
    return blocks
