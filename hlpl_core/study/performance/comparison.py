"""The ensemble beside its learners, plain Cox and the staging systems, with paired differences."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.clinical.dictionary import STAGING_SYSTEMS
from hlpl_core.clinical.scores import SCORES
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.variable import Variable
from hlpl_core.model.card import Estimate, Evidence, Observed
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.stats.kaplan_meier import groups_of
from hlpl_core.study.performance.evaluation import LEAST_EVENTS, Evaluation

_PROGNOSTIC = ("Staging", "Transplant", "Resection", "TACE")
_COMPUTED_STAGES = ("bclc_2022", "cnlc", "ajcc8")
_DIFFERENCE = (-1.0, 1.0)

# A "ranking" is a published score whose value means nothing at the bedside, so a model's card leaves it out.
# A "saved" comparator is a model from a file.
Kind = Literal["model", "stage", "score", "ranking", "saved"]


@dataclass(frozen=True)
class Comparator:
    """Gains are the ensemble's over this one, on the same patients: positive is in the ensemble's favour."""

    name: str
    label: str
    c_index: Estimate
    c_index_gain: Estimate | None = None
    integrated_brier: Estimate | None = None
    brier_gain: Estimate | None = None
    kind: Kind = "model"


@dataclass(frozen=True, eq=False)
class Ranking:
    """A stage or a published score of each patient in a cohort. Higher is worse, and NaN is unknown."""

    name: str
    label: str
    kind: Kind
    risk: Floats


def rankings(cohort: Cohort, moment: str | None = None) -> list[Ranking]:
    """The file's staging columns, and the published scores that most of its patients have the inputs for."""
    found = [
        Ranking(variable.label, variable.label, "stage", column.values)
        for column in cohort.columns.values()
        if (variable := column.variable) and not column.unusable
        if variable.concept in STAGING_SYSTEMS and variable.direction > 0
    ]
    for score in SCORES.values() if cohort.score_inputs else ():
        unknown_then = score.key in ("retreat", "erasl_post") and moment not in (None, "after surgery")
        if unknown_then or not (score.section in _PROGNOSTIC or score.key in ("albi", "child_pugh")):
            continue
        risk = score.compute(cohort.score_inputs).risk
        kind: Kind = "stage" if score.key in _COMPUTED_STAGES else "score" if score.shown_at_bedside else "ranking"
        if np.mean(~np.isnan(risk)) >= 0.5:
            found.append(Ranking(score.name, f"{score.name} (computed)", kind, risk))
    return list({ranking.label: ranking for ranking in found}.values())


def evidence(name: str, evaluation: Evaluation, comparators: list[Comparator], external: bool) -> Evidence:
    """An evaluation, in the few figures that a model's card holds."""
    survival = [
        Observed(
            months=months,
            predicted=1 - own["expected_risk"].value,
            observed=1 - seen.value,
            low=1 - seen.high,
            high=1 - seen.low,
        )
        for months, own in evaluation.by_horizon.items()
        if (seen := own.get("observed_risk"))
    ]
    return Evidence(
        name=name,
        external=external,
        events=evaluation.once.outcome.events,
        c_index=evaluation.metrics["c_index"],
        simple_scores={other.name: other.c_index for other in comparators if other.kind in ("stage", "score")},
        survival=tuple(survival),
        landmark=evaluation.landmark,
    )


def compare(evaluation: Evaluation, scores: list[Ranking], models: Collection[str] = ()) -> list[Comparator]:
    """The ensemble comes first. `scores` are over the whole cohort, and are compared where they are known.

    `models` names those of the evaluation's to compare; by default, all.
    """
    comparators = []
    ours = evaluation.c_index_draws(evaluation.held.risk[ENSEMBLE])
    our_brier = evaluation.integrated_brier()[0] if evaluation.horizons else None
    for name, label in evaluation.labels.items():
        if models and name not in models:
            continue
        theirs = evaluation.c_index_draws(evaluation.held.risk[name])
        gain = brier = brier_gain = None
        if name != ENSEMBLE:
            gain = evaluation.estimate(ours - theirs, _DIFFERENCE)
        if our_brier is not None:
            their_brier = evaluation.integrated_brier(name)[0]
            brier = evaluation.estimate(their_brier)
            brier_gain = gain and evaluation.estimate(their_brier - our_brier, _DIFFERENCE)
        if c_index := evaluation.estimate(theirs):
            comparators.append(Comparator(name, label, c_index, gain, brier, brier_gain))
    for score in scores:
        risk = score.risk[evaluation.held.rows]
        known = ~np.isnan(risk)
        if evaluation.outcome.event[known].sum() >= LEAST_EVENTS and np.ptp(risk[known]):
            part = evaluation if known.all() else evaluation.within(known)
            theirs = part.c_index_draws(risk[known])
            gain = part.estimate(part.c_index_draws(part.held.risk[ENSEMBLE]) - theirs, _DIFFERENCE)
            if c_index := published_estimate(part, theirs):
                when = " at baseline" if evaluation.landmark else ""  # while the model has seen later visits
                comparators.append(Comparator(score.name + when, score.label + when, c_index, gain, kind=score.kind))
    return comparators


def published_estimate(evaluation: Evaluation, draws: Floats) -> Estimate | None:
    """Of a C-index or AUC. No fitting went into a published score, so its interval needs no allowance for folds."""
    return evaluation.estimate(draws[0] + (draws - draws[0]) / np.sqrt(evaluation.inflation))


def within_groups(evaluation: Evaluation, variable: Variable, values: Floats) -> dict[str, Evaluation]:
    groups, names = groups_of(variable, values)
    return _parts(evaluation, groups[evaluation.held.rows], names)


def within_folds(evaluation: Evaluation, names: list[str]) -> dict[str, Evaluation]:
    """One model scored each fold, and saw none of it, so the intervals need no allowance for shared training."""
    return _parts(replace(evaluation, inflation=1), evaluation.held.fold, names)


def _parts(evaluation: Evaluation, groups: np.ndarray, names: list[str]) -> dict[str, Evaluation]:
    return {name: evaluation.within(groups == place) for place, name in enumerate(names) if (groups == place).any()}


def paired(evaluation: Evaluation, label: str, risk: Floats, first: bool = False) -> Comparator:
    """A ranking of the evaluation's own rows, beside the ensemble's."""
    theirs = evaluation.c_index_draws(risk)
    gain = (
        None
        if first
        else evaluation.estimate(evaluation.c_index_draws(evaluation.held.risk[ENSEMBLE]) - theirs, _DIFFERENCE)
    )
    c_index = evaluation.estimate(theirs)
    assert c_index
    return Comparator(label, label, c_index, gain)
