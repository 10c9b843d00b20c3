"""The HLPL paper's experiments, on any cohort."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.metrics.folds import stratified_folds
from hlpl_core.model.card import Estimate
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.explanation import Explanation
from hlpl_core.model.model import Model
from hlpl_core.model.shapley import interaction_strengths
from hlpl_core.progress import Progress, silent
from hlpl_core.protocols import get_protocol
from hlpl_core.stats.kaplan_meier import groups_of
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
_TREES = {"random_forest": "Random forest", "gradient_boosting": "Gradient boosting", "survival_boosting": "XGBoost"}
_LEAST_TRAINING_EVENTS = 15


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
    by_clusters, by_treatment = [], []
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
    horizon, sample = final.timeline.main_horizon, cohort.values[:: 1 + len(cohort) // 120]
    explained = model.explanations(sample, [horizon], list(_TREES), rough=True)
    columns = ["training_patients", "group", "measure", "value", "low", "high", "n"]
    return Experiments(
        methods,
        phases,
        pd.DataFrame(by_clusters, columns=columns),
        pd.DataFrame(by_treatment, columns=columns),
        {label: explained[name, horizon] for name, label in _TREES.items()},
        {label: _interactions(model, name, explained[name, horizon], horizon) for name, label in _TREES.items()},
        horizon,
        cohort.simulated,
    )


def _rows(patients: int, group: str, evaluation: Evaluation) -> list[tuple[object, ...]]:
    return [(patients, group, name, e.value, e.low, e.high, e.n) for name, e in evaluation.scores().items()]


def _interactions(model: Model, learner: str, explanation: Explanation, horizon: float) -> pd.DataFrame:
    players, preparation = np.array(explanation.ranked(7), int), model.preparation
    member = next(member for member in model.ensemble.members if member.name == learner)

    def risk(design: Floats) -> Floats:
        return 1 - model.timeline.at(member.link(member.scorer(model.ensemble.features(design))), [horizon])

    strengths = interaction_strengths(
        risk, preparation.design(explanation.values), preparation.donors, preparation.owners, players
    )
    labels = [model.variables[p].label for p in players]
    return pd.DataFrame(100 * strengths, labels, labels)
