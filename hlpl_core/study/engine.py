"""`train` and `fit`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.errors import InputError
from hlpl_core.model.card import Card, Estimate
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.explanation import Explanation
from hlpl_core.model.model import Model
from hlpl_core.model.timeline import Timeline
from hlpl_core.protocols import Protocol, get_protocol
from hlpl_core.protocols.schema import Treatment
from hlpl_core.stats.hazard_ratios import effects_table
from hlpl_core.study.inference.subgroups import unseen_ranks
from hlpl_core.study.performance.comparison import PLAIN_COX, Comparator, compare, evidence, rankings
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.study.performance.schemes import RANDOM_FOLDS, SINGLE_FIT, Split, splits
from hlpl_core.study.stages import Stages
from hlpl_core.threads import one_thread
from hlpl_core.training.development import Development, Progress, develop, held_out, part_of, silent
from hlpl_core.training.held_out import HeldOut
from hlpl_core.training.search import SearchResults, settle
from hlpl_core.wording import facts_html

ProtocolChoice = str | dict[str, Any] | Protocol
COMMONEST = "commonest_class"
# What turns any protocol into one Cox model of every variable, on the same rows and folds.
PLAIN: dict[str, Any] = {
    "learners": ["cox"],
    "knowledge": False,
    "class_weights": False,
    "screen": {"inputs": "all"},
    "clusters": {"as_feature": False},
    "fusion": {"combine": "mean"},
}


@dataclass(frozen=True, eq=False)
class Study:
    stages: Stages  # with their results, which screens and reports then need not repeat
    model: Model
    evaluation: Evaluation
    comparators: list[Comparator]
    fold_names: list[str]  # of the held-out sets, where they mean something: centres, or a period
    validation: dict[str, Estimate]  # on the validation set, where the patients were split three ways
    alpha_scores: dict[float, float]
    selected_only: bool
    search: SearchResults | None

    @property
    def source(self) -> Cohort:
        """The cohort as it was given."""
        return self.stages.source

    @property
    def cohort(self) -> Cohort:
        """As the protocol tailored it."""
        return self.stages.cohort

    @property
    def protocol(self) -> Protocol:
        return self.stages.protocol

    @property
    def seed(self) -> int:
        return self.stages.seed

    @property
    def key(self) -> tuple[str, Protocol, int]:
        return study_key(self.source, self.protocol, self.seed)

    @cached_property
    def univariable(self) -> pd.DataFrame:
        """Empty where the cohort has no follow-up times, as is `multivariable`."""
        return effects_table(self.stages.screened.univariable if self.source.settings.timed else [])

    @cached_property
    def multivariable(self) -> pd.DataFrame:
        return effects_table(self.stages.screened.model.effects if self.source.settings.timed else [])

    @property
    def metrics(self) -> dict[str, Estimate]:
        """The ensemble's performance on unseen patients."""
        return self.model.card.metrics

    @cached_property
    def scores(self) -> dict[str, dict[str, Estimate]]:
        """C-index and class measures of the ensemble, each learner and the commonest-class baseline."""
        evaluation = self.evaluation
        scores = {name: evaluation.scores(name) for name in self.model.ensemble.labels}
        return scores | {COMMONEST: evaluation.class_scores(evaluation.held.commonest_class)}

    @cached_property
    def explained(self) -> dict[tuple[str, float], Explanation]:
        """Shapley values of evenly spread patients, by learner and horizon."""
        model, patients = self.model, len(self.cohort)
        size = min(patients, np.clip(15_000 // len(model.used_variables), 100, 300))
        sample = self.cohort.values[np.linspace(0, patients - 1, size).astype(int)]
        with one_thread():
            return model.explanations(sample, model.timeline.horizons, list(model.ensemble.labels), rough=True)

    def with_treatment(self, treatment: Treatment) -> "Study":
        """With another way to compare treatments, which needs no training."""
        return self._with(stages=self.stages.changed(treatment=treatment.model_dump()))

    def with_card(self, card: Card) -> "Study":
        """With a card that says more of the same model."""
        return self._with(model=self.model.model_copy(update={"card": card}))

    def _with(self, **changes: Any) -> "Study":
        """Keeps what has been worked out on demand, which these changes have no bearing on."""
        study = replace(self, **changes)
        vars(study).update({name: value for name, value in vars(self).items() if name not in vars(study)})
        return study

    def __repr__(self) -> str:
        return f"<Study {self.protocol.name} of {self.cohort.name}: C-index {self.metrics['c_index']}>"

    def _repr_html_(self) -> str:
        facts: dict[str, object] = {"Caution": " ".join(self.model.card.warnings), "Patients": self.cohort.summary}
        facts["Tested by"] = f"{self.protocol.evaluation.scheme}, on {self.metrics['c_index'].n:,} unseen patients"
        facts |= {name: self.metrics.get(name) for name in ("c_index", "uno_c", "auc", "integrated_brier")}
        return facts_html(f"Study of {self.cohort.name}, by the protocol {self.protocol.name}", facts)


def study_key(cohort: Cohort, protocol: Protocol, seed: int) -> tuple[str, Protocol, int]:
    """A study is out of date once this has changed."""
    chosen = cohort.settings
    roles = f"{cohort.fingerprint} {chosen.centre} {chosen.date} {chosen.treatment} {chosen.moment}"
    return roles, protocol.model_copy(update={"treatment": Treatment()}), seed


def fit(cohort: Cohort, protocol: ProtocolChoice = "hlpl", seed: int = 0, *, workers: int = -1) -> Model:
    """The model that `train` gives, without its evaluation."""
    final = _final_stages(cohort, protocol, seed)
    return develop(settle(final, workers=workers)[0], final.timeline, workers=workers).model


def train(
    cohort: Cohort, protocol: ProtocolChoice = "hlpl", seed: int = 0, *, workers: int = -1, progress: Progress = silent
) -> Study:
    """Fit a model and evaluate it on unseen patients. The result does not depend on `workers`."""
    final = _final_stages(cohort, protocol, seed)
    timeline, scheme = final.timeline, final.protocol.evaluation.scheme
    held_sets = splits(final.cohort, final.protocol.evaluation, final.seed)
    refits = [] if scheme in SINGLE_FIT else held_sets
    first = 0.95 / (1 + len(refits))
    searching = 0.9 * first * final.protocol.searches
    chosen, search = settle(final, part_of(progress, 0, searching), workers)
    developed = _develop_with_rivals(chosen, timeline, part_of(progress, searching, first), workers)
    development = developed[ENSEMBLE]
    if final.has_clusters:
        unseen_ranks(final, workers)  # cheap only now, while the folds are remembered
    final.forget_folds()

    with one_thread():
        if refits:
            tasks = (delayed(refit)(replace(final, memory={}), timeline, split) for split in refits)
            parts: list[HeldOut] = []
            for part in Parallel(workers, prefer="threads", return_as="generator")(tasks):
                parts.append(part)
                progress(first * (1 + len(parts)), f"Testing on held-out set {len(parts)} of {len(refits)}")
            unseen = [HeldOut.joined(parts)]
        else:
            unseen = [_unseen(developed, split) for split in held_sets] or [_unseen(developed, None)]
        progress(0.95, "Measuring performance")
        # Folds train on each other's patients, so their errors are not independent: the more of a model is noise,
        # the nearer their variance comes to twice what resampling shows.
        inflation = 1 if scheme in (*SINGLE_FIT, "date") else 1 + development.instability
        labels = development.model.ensemble.labels | {
            name: "Plain Cox" if name == PLAIN_COX else name for name in list(developed)[1:]
        }
        evaluation, *others = (
            Evaluation(
                held,
                final.cohort.outcome[held.rows],
                timeline,
                labels,
                final.seed,
                inflation,
                development.model.grouping.names,
                tests_calibration=scheme not in RANDOM_FOLDS,
            )
            for held in unseen
        )
        if "c_index" not in evaluation.metrics:
            raise InputError("No two unseen patients can be ranked by survival. Check that the follow-up times differ.")
        comparators = compare(evaluation, rankings(final.cohort, development.model.card.moment))
    inside = evidence(cohort.name, evaluation, comparators, external=False)
    card = development.model.card.model_copy(update={"metrics": evaluation.metrics, "evidence": (inside,)})
    progress(1, "Done")
    return Study(
        final,
        development.model.model_copy(update={"card": card}),
        evaluation,
        comparators,
        [split.name for split in refits] if scheme in ("date", "centre") else [],
        others[0].scores() if others else {},
        development.alpha_scores,
        development.selected_only,
        search,
    )


def _final_stages(cohort: Cohort, protocol: ProtocolChoice, seed: int) -> Stages:
    if not isinstance(cohort, Cohort):
        raise InputError(f"Give a cohort from read_cohort(), not a {type(cohort).__name__}.")
    return Stages.final(cohort, get_protocol(protocol), seed)


def _develop_with_rivals(
    stages: Stages, timeline: Timeline, progress: Progress, workers: int, rivals: bool = True
) -> dict[str, Development]:
    """The protocol's own model first. Plain Cox stands beside any model of time that is not itself a Cox model."""
    protocol = stages.protocol
    plain = {PLAIN_COX: PLAIN} if protocol.learners != ("cox",) and not timeline.yes_or_no else {}
    others = {name: stages.changed(**changes) for name, changes in (plain | protocol.rivals).items() if rivals}
    others = {name: other for name, other in others.items() if other.protocol != protocol}
    share = 1 / (1 + len(others.keys() - {PLAIN_COX}))
    developed = {ENSEMBLE: develop(stages, timeline, part_of(progress, 0, share), workers)}
    for name, other in others.items():
        progress(min(1, share * len(developed)), "Training the models to compare with")
        developed[name] = develop(other, timeline, workers=workers, finished=False)
    return developed


def _unseen(developed: dict[str, Development], split: Split | None) -> HeldOut:
    """Predictions for a split's test rows or, with none, the out-of-fold ones."""
    held, *others = (
        held_out(own.model, own.stages, split.test) if split else own.out_of_fold for own in developed.values()
    )
    for name, other in zip(list(developed)[1:], others, strict=True):
        held = held.beside(name, other)
    return held


def refit(stages: Stages, timeline: Timeline, split: Split, rivals: bool = True) -> HeldOut:
    """The whole of a protocol, any search included, without the test rows."""
    with one_thread():
        chosen, _ = settle(replace(stages, rows=split.train, memory={}), workers=1, inner=True, timeline=timeline)
        unseen = _unseen(_develop_with_rivals(chosen, timeline, silent, 1, rivals), split)
    # A search can settle on another learner each time, so only what every model has is kept.
    return unseen.only([ENSEMBLE]) if stages.protocol.searches else unseen
