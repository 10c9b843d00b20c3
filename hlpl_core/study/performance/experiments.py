"""The HLPL paper's experiments, on any cohort."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.learners import LABELS
from hlpl_core.metrics.folds import stratified_folds
from hlpl_core.model.card import Estimate
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.explanation import Explanation
from hlpl_core.model.model import Model
from hlpl_core.model.scorers import Trees
from hlpl_core.progress import Progress, silent
from hlpl_core.protocols import get_protocol
from hlpl_core.stats.kaplan_meier import groups_of
from hlpl_core.stats.tree_shap import tree_explainer
from hlpl_core.study.performance.evaluation import LEAST_EVENTS, Evaluation
from hlpl_core.study.stages import Stages
from hlpl_core.training.development import develop, held_out
from hlpl_core.training.testing import PLAIN

Scores = dict[str, Estimate]
_WITHOUT: dict[str, dict[str, Any]] = {
    "Without outlier handling": {"prepare": {"outliers": "keep"}},
    "Without the univariable screen": {"screen": {"univariable": False}},
    "Without the multivariable Cox step": {"screen": {"multivariable": False}},
    "Without clusters": {"clusters": {"as_feature": False}},
    "Without the network": {"fusion": {"alpha": 1}},
    "Without the machine learners": {"fusion": {"alpha": 0}},
}
_CLUSTERS, _SIZES = (2, 3, 4, 5), (4, 5, 6, 7)  # training sizes in tenths; three tenths are the test set
_TREES = {name: LABELS[name] for name in ("random_forest", "gradient_boosting", "survival_boosting")}
_LEAST_TRAINING_EVENTS = 15
_EXPLAINED_PATIENTS = 120
_PAIRED_VARIABLES = 7


@dataclass(frozen=True, eq=False)
class Experiments:
    methods: dict[str, Scores]  # the paper's Table 5
    phases: dict[str, Scores]
    by_clusters: pd.DataFrame  # training_patients, group, measure, value, low, high, n
    by_treatment: pd.DataFrame
    explanations: dict[str, Explanation]
    interactions: dict[str, pd.DataFrame]
    horizon: float
    simulated: bool


def run_experiments(cohort: Cohort, seed: int = 0, *, progress: Progress = silent) -> Experiments:
    """The paper's protocol without its tuning. Tables are cross-validated: one small test set is too noisy."""
    paper = get_protocol("hlpl-paper", tune=False, evaluation={"scheme": "cross-validation"})
    final = Stages.final(cohort, paper, seed)
    steps = iter(np.linspace(0, 1, 5 + len(_WITHOUT) + len(_SIZES) * len(_CLUSTERS)))

    def evaluate(stages: Stages, what: str, test: np.ndarray | None = None) -> Evaluation:
        progress(next(steps), what)
        development = develop(stages, final.timeline)
        held = development.out_of_fold if test is None else held_out(development.model, stages, test)
        inflation = 1 + development.instability if test is None else 1
        return Evaluation(
            held,
            cohort.outcome[held.rows],
            final.timeline,
            development.model.ensemble.labels,
            seed,
            inflation,
            development.model.grouping.names,
        )

    whole = evaluate(final, "Comparing methods").scores()
    unaided = paper.changed(screen={"inputs": "all"}, clusters={"as_feature": False})
    hybrid = evaluate(replace(final, protocol=unaided), "Comparing methods")
    methods = {"Cox proportional hazards": evaluate(final.changed(**PLAIN), "Comparing methods").scores()}
    methods |= {label: hybrid.scores(name) for name, label in hybrid.labels.items() if name != ENSEMBLE}
    methods |= {"Hybrid ML-DL": hybrid.scores(), "HLPL as published": whole}
    phases = {"Every phase": whole} | {
        name: evaluate(replace(final, protocol=paper.changed(**change)), "Switching phases off").scores()
        for name, change in _WITHOUT.items()
    }

    tenth = stratified_folds(cohort.outcome.event, 10, seed)
    test = np.flatnonzero(tenth >= _SIZES[-1])
    groups, names = groups_of(*cohort.treatment) if cohort.treatment else (np.zeros(0), [])
    by_clusters = []
    by_treatment = []
    for size in _SIZES:
        rows = np.flatnonzero(tenth < size)
        for k in _CLUSTERS if cohort.outcome.event[rows].sum() >= _LEAST_TRAINING_EVENTS else ():
            stages = replace(final, rows=rows, protocol=paper.changed(clusters={"k": k}))
            evaluation = evaluate(stages, "Varying the training size", test)
            by_clusters += _rows(len(rows), f"k = {k}", evaluation)
            for place, name in enumerate(names if k == 4 else ()):  # the paper's own k
                if evaluation.outcome.event[members := groups[test] == place].sum() >= LEAST_EVENTS:
                    by_treatment += _rows(len(rows), name, evaluation.within(members))

    progress(next(steps), "Explaining the tree learners")
    model = develop(replace(final, protocol=unaided.changed(learners=list(_TREES))), final.timeline).model
    explained = {label: explain_trees(model, name, cohort) for name, label in _TREES.items()}
    columns = ["training_patients", "group", "measure", "value", "low", "high", "n"]
    return Experiments(
        methods,
        phases,
        pd.DataFrame(by_clusters, columns=columns),
        pd.DataFrame(by_treatment, columns=columns),
        {label: explanation for label, (explanation, _) in explained.items()},
        {label: interactions for label, (_, interactions) in explained.items()},
        final.timeline.main_horizon,
        cohort.simulated,
    )


def _rows(patients: int, group: str, evaluation: Evaluation) -> list[tuple[object, ...]]:
    return [(patients, group, name, e.value, e.low, e.high, e.n) for name, e in evaluation.scores().items()]


def explain_trees(model: Model, learner: str, cohort: Cohort) -> tuple[Explanation, pd.DataFrame]:
    """Shapley values of a tree learner's own score, and the mean size of each pair's interaction among the leading.

    A classifier's score is that of the shortest survival class less that of the longest.
    """
    trees = next(member.scorer for member in model.ensemble.members if member.name == learner)
    assert isinstance(trees, Trees)
    outputs = np.eye(trees.value.shape[1])
    output = outputs[0] - outputs[-1] if len(outputs) > 1 else outputs[0]
    features = model.ensemble.features(model.preparation.design(cohort.values))
    explainer = tree_explainer(trees, output, features)
    owners = np.eye(len(model.variables))[model.preparation.owners[model.ensemble.features.columns]]
    sample = slice(None, None, 1 + len(cohort) // _EXPLAINED_PATIENTS)
    contributions = explainer.shap_values(features[sample]) @ owners
    base = float(np.squeeze(explainer.expected_value))
    explanation = Explanation(model.variables, cohort.values[sample], contributions, base)

    leading = explanation.ranked(_PAIRED_VARIABLES)
    # One patient at a time, since each has a cell for every two features. shap splits a pair between two cells.
    halves = [
        owners[:, leading].T @ explainer.shap_interaction_values(row) @ owners[:, leading] for row in features[sample]
    ]
    labels = [model.variables[p].label for p in leading]
    return explanation, pd.DataFrame(2 * np.abs(halves).mean(axis=0), labels, labels)
