"""A study: a protocol's model of a cohort, and how well it did on patients whom it had not seen."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.outcomes.names import event_in_words
from hlpl_core.errors import InputError
from hlpl_core.model.card import Card, CardText, Estimate, Level, Member
from hlpl_core.model.explanation import Explanation
from hlpl_core.model.model import Model
from hlpl_core.progress import Progress, part_of, silent
from hlpl_core.protocols import Protocol, get_protocol
from hlpl_core.select.cox_screen import univariable_table
from hlpl_core.stats.hazard_ratios import effects_table
from hlpl_core.study.external.overlap import sketch
from hlpl_core.study.external.spread import spread_elsewhere
from hlpl_core.study.performance.comparison import Comparator, compare, evidence, rankings, within_folds
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.study.performance.left_out import LeftOut
from hlpl_core.study.performance.schemes import RANDOM_FOLDS, SINGLE_FIT, for_cohort, splits
from hlpl_core.study.stages import Stages
from hlpl_core.study.visits import LandmarkPipeline, by_landmark, main_landmark, values_at
from hlpl_core.threads import one_thread
from hlpl_core.training.development import Tuned, develop
from hlpl_core.training.pipeline import Pipeline
from hlpl_core.training.search import SearchResults, search_models
from hlpl_core.training.testing import RIVAL_LABELS, develop_rivals, refit, unseen
from hlpl_core.wording import facts_html

ProtocolChoice = str | dict[str, Any] | Protocol
COMMONEST = "commonest_class"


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
    # With visits, the evaluation from each landmark. `evaluation` is that of the main one.
    by_landmark: dict[float, Evaluation] = field(default_factory=dict)
    tuned: Tuned = field(default_factory=dict)

    @cached_property
    def pipeline(self) -> Pipeline:
        """What the model learnt from: the stages themselves or, with visits, a row for each patient and landmark."""
        return _modelled(self.stages)

    @cached_property
    def values(self) -> Floats:
        """(patients, the model's variables). With visits, at the main landmark or the last that they reached."""
        if (landmarks := self.model.landmarks) is None:
            return self.cohort.values
        last = np.searchsorted(landmarks.times, self.cohort.outcome.months).clip(1) - 1
        at = np.minimum(landmarks.times[last], self.evaluation.landmark or 0)
        return values_at(self.cohort, landmarks, np.arange(len(at)), at)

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
        if not self.source.settings.timed:
            return effects_table([])
        return univariable_table(self.stages.screened, self.stages.prepared, self.stages.protocol.screen)

    @cached_property
    def multivariable(self) -> pd.DataFrame:
        return self.stages.screened.model.table() if self.source.settings.timed else effects_table([])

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
    def left_out(self) -> LeftOut | None:
        """The test in each cohort or centre, where each was left out in turn."""
        if len(self.fold_names) < 2:
            return None
        return LeftOut(within_folds(self.evaluation, self.fold_names), "cohort" if self.cohort.members else "centre")

    @cached_property
    def explained(self) -> dict[tuple[str, float], Explanation]:
        """Shapley values of evenly spread patients, by learner and horizon."""
        model = self.model
        patients = len(self.cohort)
        size = min(patients, np.clip(15_000 // len(model.used_variables), 100, 300))
        sample = self.values[np.linspace(0, patients - 1, size).astype(int)]
        with one_thread():
            return model.explanations(sample, model.timeline.horizons, list(model.ensemble.labels), rough=True)

    def with_analyses_of(self, protocol: Protocol) -> "Study":
        """With the tables and comparisons that `protocol` asks for, which need no training."""
        return self._with(stages=replace(self.stages, protocol=self.protocol.with_analyses_of(protocol)))

    def with_card(self, card: Card) -> "Study":
        """With a card that says more of the same model."""
        return self._with(model=self.model.model_copy(update={"card": card}))

    def with_comparators(self, added: list[Comparator]) -> "Study":
        return self._with(comparators=[*self.comparators, *added])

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
    protocol = for_cohort(protocol, cohort)
    chosen = cohort.settings
    roles = f"{cohort.fingerprint} {chosen.centre} {chosen.date} {chosen.treatment} {chosen.moment}"
    roles = " ".join([roles, *cohort.members])  # the card names them
    return roles, protocol.for_model, seed


def fit(cohort: Cohort, protocol: ProtocolChoice = "hlpl", seed: int = 0, *, workers: int = -1) -> Model:
    """The model that `train` gives with the same arguments, without its evaluation."""
    stages = Stages.final(cohort, get_protocol(protocol), seed)
    pipeline = _modelled(stages)
    chosen, _ = search_models(pipeline, pipeline.timeline, workers=workers)
    return _with_cohort(develop(chosen, pipeline.timeline, workers=workers).model, stages, pipeline)


def train(
    cohort: Cohort, protocol: ProtocolChoice = "hlpl", seed: int = 0, *, workers: int = -1, progress: Progress = silent
) -> Study:
    """Fit a model, and evaluate it on unseen patients.

    `cohort` is from `read_cohort`. `protocol` is a name, saved settings or a `Protocol`. The same `seed` gives the same
    result with any number of `workers` (-1 for every core). `progress` is told the share done and what is happening.
    """
    stages = Stages.final(cohort, get_protocol(protocol), seed)
    protocol = stages.protocol
    pipeline = _modelled(stages)
    timeline = pipeline.timeline
    scheme = protocol.evaluation.scheme
    held_sets = splits(stages.cohort, protocol.evaluation, stages.seed)
    if isinstance(pipeline, LandmarkPipeline):
        held_sets = list(map(pipeline.split, held_sets))
    refits = [] if scheme in SINGLE_FIT else held_sets
    developed = 0.95 / (1 + len(refits))
    searched = 0.9 * developed if protocol.searches else 0
    fitted = searched + (developed - searched) / (1 + len(protocol.rivals) + (pipeline is not stages))

    chosen, search = search_models(pipeline, timeline, part_of(progress, 0, searched), workers)
    development = develop(chosen, timeline, part_of(progress, searched, fitted), workers)
    rivals = develop_rivals(chosen, timeline, part_of(progress, fitted, developed), workers)
    model = _with_cohort(development.model, stages, pipeline)
    if stages.has_clusters and pipeline is stages:
        _ = stages.cluster_ranks  # cheap only now, while the folds are remembered
    pipeline.forget_folds()
    if refits:
        predictions = [refit(pipeline, timeline, refits, workers, part_of(progress, developed, 0.95))]
    else:
        predictions = [unseen(development, rivals, split.test) for split in held_sets] or [unseen(development, rivals)]

    progress(0.95, "Measuring performance")
    # Folds train on each other's patients, so their errors are not independent: the more of a model is noise,
    # the nearer their variance comes to twice what resampling shows.
    inflation = 1 if scheme in (*SINGLE_FIT, "date") else 1 + development.instability
    labels = model.ensemble.labels | {name: RIVAL_LABELS.get(name, name) for name in rivals}
    evaluation, *others = (
        Evaluation(
            held,
            pipeline.y[held.rows],
            timeline,
            labels,
            stages.seed,
            inflation,
            model.grouping.names,
            tests_calibration=scheme not in RANDOM_FOLDS,
        )
        for held in predictions
    )
    landmarks: dict[float, Evaluation] = {}
    with one_thread():
        if isinstance(pipeline, LandmarkPipeline):
            landmarks, *of_others = (by_landmark(rows, pipeline.at[rows.held.rows]) for rows in (evaluation, *others))
            evaluation, *others = map(main_landmark, (landmarks, *of_others))
        if "c_index" not in evaluation.metrics:
            raise InputError("No two unseen patients can be ranked by survival. Check that the follow-up times differ.")
        comparators = compare(evaluation, rankings(stages.cohort, model.card.moment))
    inside = evidence(cohort.name, evaluation, comparators, external=False)
    study = Study(
        stages=stages,
        model=model.with_card(metrics=evaluation.metrics, evidence=(inside,)),
        evaluation=evaluation,
        comparators=comparators,
        fold_names=[split.name for split in refits if split.name],
        validation=others[0].scores() if others else {},
        alpha_scores=development.alpha_scores,
        selected_only=development.selected_only,
        search=search,
        by_landmark=landmarks,
        tuned=development.tuned,
    )
    study = _with_left_out_tests(study)
    progress(1, "Done")
    return study


def _with_left_out_tests(study: Study) -> Study:
    if study.left_out is None:
        return study
    card = study.model.card
    with one_thread():
        tests = [
            evidence(name, part, [], external=False).model_copy(update={"left_out": True})
            for name, part in study.left_out.parts.items()
            if "c_index" in part.metrics
        ]
    return study.with_card(card.model_copy(update={"evidence": (*card.evidence, *tests)}))


def _modelled(stages: Stages) -> Pipeline:
    return stages if stages.cohort.visits is None else LandmarkPipeline.of(stages)


def _with_cohort(model: Model, stages: Stages, pipeline: Pipeline) -> Model:
    """With what the cohort has to say on its card."""
    cohort = stages.cohort
    if isinstance(pipeline, LandmarkPipeline):
        trained = cohort.outcome[stages.rows]
        model = model.model_copy(update={"landmarks": pipeline.landmarks}).with_card(
            patients=len(trained),
            events=trained.events,
            visit_column=cohort.settings.visit,
            start_column=cohort.settings.start or cohort.settings.date,
            visit_unit=cohort.settings.visit_unit or cohort.settings.time_unit,
        )
    model = model.with_card(
        members=_members(cohort, pipeline),
        cohort=cohort.name,
        event_name=event_in_words(cohort.settings),
        endpoint=cohort.endpoint,
        competing_name=cohort.competing_name if model.ensemble.competing else "",
        simulated=cohort.simulated,
        text=CardText(credit=cohort.credit),
        other_columns=tuple(name for name in cohort.left_out if not cohort.columns[name].unusable),
        id_column=cohort.settings.id or None,
        treatment_column=cohort.settings.treatment or None,
        moment=cohort.settings.moment or stages.protocol.patients.moment,
        fingerprint=cohort.fingerprint,
        sketch=sketch(model, model.at_baseline(cohort.values), cohort.outcome),
    )
    return model.model_copy(update={"elsewhere": spread_elsewhere(model.card)})


def _members(cohort: Cohort, pipeline: Pipeline) -> tuple[Member, ...]:
    if not pipeline.has_baselines:
        return ()
    members = []
    for stratum, level in zip(pipeline.baselines.strata, pipeline.baselines.levels, strict=True):
        outcome = cohort.outcome[cohort.outcome.stratum == stratum]
        found = Level(value=level, error=max(outcome.events, 1) ** -0.5)
        member = Member(
            name=cohort.members[stratum],
            patients=len(outcome),
            events=outcome.events,
            level=found,
            fingerprint=cohort.sources[stratum].cohort.fingerprint if cohort.sources else "",
        )
        members.append(member)
    return tuple(members)
