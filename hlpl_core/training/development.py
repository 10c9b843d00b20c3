"""Developing one model: a fit without each fold, a fit on all rows, and fusion from the out-of-fold scores."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.variable import Variable
from hlpl_core.learners import LABELS, get_learner
from hlpl_core.learners.base import Training
from hlpl_core.metrics.concordance import concordance, harrell_pairs
from hlpl_core.model.card import Card, CardText
from hlpl_core.model.ensemble import Ensemble, Features, Member
from hlpl_core.model.fields import beyond_bedside_limits
from hlpl_core.model.model import Model
from hlpl_core.model.scorers import Scorer
from hlpl_core.model.summary import Summary
from hlpl_core.model.timeline import Timeline
from hlpl_core.model.uncertainty import Uncertainty
from hlpl_core.study.external.overlap import sketch
from hlpl_core.study.stages import Stages
from hlpl_core.threads import one_thread
from hlpl_core.training.fusion import Fusion, fuse
from hlpl_core.training.held_out import HeldOut
from hlpl_core.training.ranges import fit_uncertainty, measure_instability

Progress = Callable[[float, str], None]  # the share done, and what is happening


def silent(share: float, message: str) -> None:
    """Progress that no one watches."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    return lambda share, message: progress(start + share * (end - start), message)


@dataclass(frozen=True, eq=False)
class Development:
    stages: Stages
    model: Model
    out_of_fold: HeldOut
    alpha_scores: dict[float, float]
    selected_only: bool  # whether the final learners saw only the selected variables
    instability: float  # the share of the spread in risk that is due to the luck of the training rows


@dataclass(frozen=True, eq=False)
class _Fit:
    stages: Stages
    features: Features
    scorers: list[list[Scorer]]  # by learner, then by candidate setting

    def scores(self, design: Floats) -> list[list[Floats]]:
        features = self.features(design)
        return [[scorer(features) for scorer in tried] for tried in self.scorers]

    def ensemble(self, fusion: Fusion) -> Ensemble:
        members = []
        for name, tried, candidate, link in zip(
            self.stages.protocol.learners, self.scorers, fusion.candidates, fusion.links, strict=True
        ):
            learner = get_learner(name)
            members.append(Member(name=name, label=LABELS[name], deep=learner.deep, scorer=tried[candidate], link=link))
        return Ensemble(features=self.features, members=tuple(members), combiner=fusion.combiner)


@dataclass(frozen=True, eq=False)
class FoldFits:
    fits: list[_Fit]  # one without each fold, then any on all rows
    held: tuple[Ints, ...]
    scores: list[list[list[Floats]]]  # of the held rows: by fold, learner and candidate setting
    selected_only: list[bool]


def fit_folds(
    final: Stages, timeline: Timeline, progress: Progress = silent, workers: int = -1, with_final: bool = True
) -> FoldFits:
    protocol = final.protocol
    fold_stages, held = zip(*final.folds(), strict=True)
    every = [*fold_stages, *[final] * with_final]

    def run(tasks: Iterable[Any], start: float, end: float, what: str) -> list[Any]:
        # Threads: the libraries release the interpreter lock, and a second process would import them all again.
        tasks, results = list(tasks), []
        progress(start, what)
        for result in Parallel(workers, prefer="threads", return_as="generator")(tasks):
            results.append(result)
            progress(start + (end - start) * len(results) / len(tasks), f"{what} ({len(results)} of {len(tasks)})")
        return results

    every = run((delayed(_filled)(stages) for stages in every), 0.1, 0.3, "Preparing and selecting")
    designs = [stages.design_of(rows) for stages, rows in zip(every, held, strict=False)]
    selected_only = _choose_inputs(every[: len(held)], held, designs, timeline)
    features = [stages.features(choice) for stages, choice in zip(every, selected_only, strict=False)]
    trainings = [stages.training(own, timeline) for stages, own in zip(every, features, strict=True)]
    tasks = (delayed(_learn)(name, training, protocol.tune) for training in trainings for name in protocol.learners)
    learnt = iter(run(tasks, 0.3, 0.9, "Training the learners"))
    fits = [
        _Fit(stages, own, [next(learnt) for _ in protocol.learners])
        for stages, own in zip(every, features, strict=True)
    ]
    return FoldFits(fits, held, [fit.scores(design) for fit, design in zip(fits, designs, strict=False)], selected_only)


def develop(
    final: Stages, timeline: Timeline, progress: Progress = silent, workers: int = -1, finished: bool = True
) -> Development:
    """A model that is only to be compared need not be `finished` with what a user of it would want."""
    protocol, outcome = final.protocol, final.cohort.outcome
    progress(0, "Loading the learners")
    learners = [get_learner(name) for name in protocol.learners]
    with one_thread():
        folds = fit_folds(final, timeline, progress, workers)
        fits, held, scores, selected_only = folds.fits, folds.held, folds.scores, folds.selected_only

        def fusion_without(left_out: int) -> Fusion:
            used = [k for k in range(len(held)) if k != left_out]
            pooled = [
                [np.vstack(parts) for parts in zip(*tried, strict=True)]
                for tried in zip(*(scores[k] for k in used), strict=True)
            ]
            return fuse(learners, pooled, outcome[np.concatenate([held[k] for k in used])], timeline, protocol)

        progress(0.9, "Fusing and calibrating")
        fusions = [fusion_without(k) for k in range(len(fits))]
        models = [
            _model(fit.stages, fit.ensemble(fusion), fusion, timeline)
            for fit, fusion in zip(fits, fusions, strict=True)
        ]
        unseen = [
            held_out(model, fit.stages, rows, [tried[c] for tried, c in zip(own, fusion.candidates, strict=True)])
            for model, fit, rows, own, fusion in zip(models, fits, held, scores, fusions, strict=False)
        ]
        out_of_fold = HeldOut.joined(unseen)
        if not finished:
            return Development(final, models[-1], out_of_fold, {}, selected_only[-1], 0)
        instability = measure_instability(models[:-1], final, out_of_fold)
        card = models[-1].card.model_copy(update={"sketch": sketch(models[-1], final.cohort.values, outcome)})
        uncertainty = fit_uncertainty(models[-1], final.prepared, instability)
        model = models[-1].model_copy(update={"uncertainty": uncertainty, "card": card})
    return Development(final, model, out_of_fold, fusions[-1].alpha_scores, selected_only[-1], instability)


def held_out(model: Model, trained: Stages, rows: Ints, scores: list[Floats] | None = None) -> HeldOut:
    """What a model developed on `trained.rows` says of other rows."""
    ensemble, cohort = model.ensemble, trained.cohort
    scores = scores or ensemble.scores(model.preparation.design(cohort.values[rows]))
    labels, weights = cohort.outcome[trained.rows].classes(model.timeline.edges)
    curves = {name: ensemble.curves(scores, of=name) for name in ensemble.labels}
    return HeldOut.of_fold(rows, curves, model.grouping, model.timeline, int(np.bincount(labels, weights).argmax()))


def _filled(stages: Stages) -> Stages:
    stages.features(selected_only=stages.protocol.screen.inputs != "all")
    return stages


def _learn(name: str, training: Training, tune: bool) -> list[Scorer]:
    learner = get_learner(name)
    return [learner.fit(training, **settings) for settings in learner.candidates[: None if tune else 1]]


def _choose_inputs(
    folds: list[Stages], held: tuple[Ints, ...], designs: list[Floats], timeline: Timeline
) -> list[bool]:
    """For each fold and then the final fit, whether the learners see only the selected variables.

    A penalised Cox model tries both sets, and each fold goes by the others. The smaller must win by a clear margin,
    since a narrow win is mostly luck and selection costs accuracy more often than it gains.
    """
    inputs = folds[0].protocol.screen.inputs
    if inputs != "shrunk":
        return [inputs == "selected"] * (len(folds) + 1)
    gains = np.zeros(len(folds))
    for k, (stages, rows, design) in enumerate(zip(folds, held, designs, strict=True)):
        for sign, selected_only in ((1, True), (-1, False)):
            features = stages.features(selected_only)
            risk = get_learner("ridge_cox").fit(stages.training(features, timeline))(features(design))[:, 0]
            gains[k] += sign * concordance(harrell_pairs(stages.cohort.outcome[rows], risk))
    margin = 0.4 / np.sqrt(folds[0].cohort.outcome.events)  # about one standard error of a cross-validated C
    gains = np.nan_to_num(gains)
    return [bool(np.mean(others) > margin) for others in (*(np.delete(gains, k) for k in range(len(folds))), gains)]


def _model(stages: Stages, ensemble: Ensemble, fusion: Fusion, timeline: Timeline) -> Model:
    cohort, prepared = stages.cohort, stages.prepared
    card = Card(
        cohort=cohort.name,
        patients=len(prepared.rows),
        events=prepared.outcome.events,
        event_name=cohort.event_name,
        endpoint=cohort.endpoint,
        simulated=cohort.simulated,
        competing_events=cohort.outcome.competing is not None,
        text=CardText(credit=cohort.credit),
        other_columns=tuple(name for name in cohort.left_out if not cohort.columns[name].unusable),
        id_column=cohort.settings.id or None,
        treatment_column=cohort.settings.treatment or None,
        moment=cohort.settings.moment or stages.protocol.patients.moment,
        protocol=stages.protocol.settings(),
        seed=stages.seed,
        fingerprint=cohort.fingerprint,
        version=version("hlpl"),
    )
    return Model(
        card=card,
        variables=cohort.variables,
        summaries=tuple(map(_summary, cohort.variables, cohort.values[prepared.rows].T)),
        uncertainty=Uncertainty.none(len(cohort.variables), len(prepared.preparation.owners), len(timeline.grid)),
        timeline=timeline,
        cohort_survival=np.r_[1, prepared.outcome.survival(timeline.grid[1:])].round(3),
        preparation=prepared.preparation,
        ensemble=ensemble,
        grouping=fusion.grouping,
    )


def _summary(variable: Variable, values: Floats) -> Summary:
    return Summary.of(variable, values).model_copy(update={"beyond_limits": beyond_bedside_limits(variable, values)})
