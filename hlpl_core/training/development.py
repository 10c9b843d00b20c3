"""From (X, y) to a model: a fit without each fold, a fit on all rows, and fusion from the out-of-fold scores."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.variable import Variable
from hlpl_core.learners import LABELS, get_learner
from hlpl_core.model.card import Card
from hlpl_core.model.ensemble import Ensemble, Member
from hlpl_core.model.fields import beyond_bedside_limits
from hlpl_core.model.model import Grouping, Model
from hlpl_core.model.summary import Summary
from hlpl_core.model.timeline import Timeline
from hlpl_core.model.uncertainty import Uncertainty
from hlpl_core.progress import Progress, part_of, silent
from hlpl_core.threads import one_thread
from hlpl_core.training.competing import calibrate_competing
from hlpl_core.training.folds import Fold, cross_validation
from hlpl_core.training.fusion import Fusion, fit_risk_cuts, fuse
from hlpl_core.training.held_out import HeldOut
from hlpl_core.training.learning import FoldFit, fit_folds
from hlpl_core.training.pipeline import Pipeline
from hlpl_core.training.ranges import fit_uncertainty, measure_instability

_VERSION = version("hlpl")
_MOST_GROUPED = 10_000  # rows that set the risk groups' cut-offs

# By learner: the settings that were tried, and the position of those chosen.
Tuned = dict[str, tuple[list[dict[str, Any]], int]]


@dataclass(frozen=True, eq=False)
class Development:
    pipeline: Pipeline
    model: Model
    out_of_fold: HeldOut
    alpha_scores: dict[float, float]
    selected_only: bool  # whether the final learners saw only the selected variables
    instability: float  # the share of the spread in risk that is due to the luck of the training rows
    tuned: Tuned


def develop(
    pipeline: Pipeline, timeline: Timeline, progress: Progress = silent, workers: int = -1, finished: bool = True
) -> Development:
    """A model of the pipeline's rows, and what models without each fold say of that fold.

    One that is only to be compared need not be `finished` with its ranges and the summaries of its variables.
    """
    progress(0, "Loading the learners")
    for name in pipeline.protocol.learners:
        get_learner(name)  # before any thread starts, so that the libraries' own are held to one
    folds = [*cross_validation(pipeline), Fold(pipeline, pipeline.rows[:0])]
    *tested, final = fit_folds(folds, timeline, workers, part_of(progress, 0.1, 0.9))
    progress(0.9, "Fusing and calibrating")
    with one_thread():
        fold_models = []
        parts = []
        for fit in tested:
            fold_model, fusion = _model(fit, [other for other in tested if other is not fit], timeline)
            fold_models.append(fold_model)
            scores = _test_scores(fit, fusion, fold_model.ensemble)
            parts.append(held_out(fold_model, fit.fold.pipeline, fit.fold.test, scores))
        out_of_fold = HeldOut.joined(parts)
        model, fusion = _model(final, tested, timeline)
        instability = 0.0
        if finished:
            prepared = pipeline.prepared
            disagreement = measure_instability(fold_models, model, pipeline, out_of_fold)
            instability = disagreement.instability
            one_each = prepared.raw[prepared.outcome.first_rows]
            summaries = tuple(map(_summary, prepared.variables, one_each.T, prepared.raw.T))
            uncertainty = fit_uncertainty(model, prepared, disagreement)
            model = model.model_copy(update={"uncertainty": uncertainty, "summaries": summaries})
    chosen = zip(pipeline.protocol.learners, fusion.candidates, strict=True)
    tuned: Tuned = {name: (get_learner(name).candidates_in_full, k) for name, k in chosen if pipeline.protocol.tune}
    return Development(pipeline, model, out_of_fold, fusion.alpha_scores, final.selected_only, instability, tuned)


def held_out(model: Model, trained: Pipeline, rows: Ints, scores: list[Floats] | None = None) -> HeldOut:
    """What a model developed on `trained.rows` says of other rows."""
    ensemble = model.ensemble
    scores = scores or ensemble.scores(model.preparation.design(trained.X.values[rows]))
    labels, weights = trained.y[trained.rows].classes(model.timeline.edges)
    curves = {name: ensemble.curves(scores, of=name) for name in ensemble.labels}
    return HeldOut.of_fold(rows, curves, model.grouping, model.timeline, int(np.bincount(labels, weights).argmax()))


def _model(fit: FoldFit, tested: list[FoldFit], timeline: Timeline) -> tuple[Model, Fusion]:
    """`fit`'s learners, fused and calibrated on the scores that the `tested` fits gave their test rows."""
    pipeline = fit.fold.pipeline
    protocol = pipeline.protocol
    prepared = pipeline.prepared
    learners = list(map(get_learner, protocol.learners))
    outcome = pipeline.y[np.concatenate([other.fold.test for other in tested])]
    scores = [
        [np.vstack([other.scores[learner][setting] for other in tested]) for setting in range(len(settings))]
        for learner, settings in enumerate(fit.scorers)
    ]
    fusion = fuse(learners, scores, pipeline.retimed(outcome).net, timeline, protocol)
    learnt = zip(protocol.learners, learners, fit.scorers, fusion.candidates, fusion.links, strict=True)
    members = tuple(
        Member(name=name, label=LABELS[name], deep=learner.deep, scorer=tried[chosen], link=link)
        for name, learner, tried, chosen, link in learnt
    )
    ensemble = Ensemble(features=fit.features, members=members, combiner=fusion.combiner)
    unseen = [tried[chosen] for tried, chosen in zip(scores, fusion.candidates, strict=True)]
    if fit.competing:
        others = [other.competing for other in tested if other.competing]
        competing, competing_scores = calibrate_competing(fit.competing, others, outcome, timeline)
        ensemble = ensemble.model_copy(update={"competing": competing})
        unseen.append(competing_scores)
    sample = np.arange(0, len(outcome), 1 + len(outcome) // _MOST_GROUPED)
    risk = timeline.risk(ensemble.curves([score[sample] for score in unseen]))
    cuts = fit_risk_cuts(risk, outcome[sample], timeline, protocol.fusion.groups)
    patients = prepared.outcome[prepared.outcome.longest_rows]
    card = Card(
        patients=len(patients),
        events=patients.events,
        protocol=protocol.settings(),
        seed=pipeline.seed,
        version=_VERSION,
    )
    model = Model(
        card=card,
        variables=prepared.variables,
        summaries=(),
        uncertainty=Uncertainty.none(len(prepared.variables), len(prepared.preparation.owners), len(timeline.grid)),
        timeline=timeline,
        cohort_survival=np.r_[1, prepared.outcome.survival(timeline.grid[1:])].round(3),
        preparation=prepared.preparation,
        ensemble=ensemble,
        grouping=Grouping(risk_cuts=cuts, class_weights=fusion.class_weights),
    )
    return model, fusion


def _test_scores(fit: FoldFit, fusion: Fusion, ensemble: Ensemble) -> list[Floats]:
    """As `ensemble.scores` would give them for the fit's test rows, without scoring those again."""
    scores = [tried[chosen] for tried, chosen in zip(fit.scores, fusion.candidates, strict=True)]
    if ensemble.competing and fit.competing:
        scores.append(ensemble.competing.score(fit.competing.test_design))
    return scores


def _summary(variable: Variable, one_each: Floats, every_row: Floats) -> Summary:
    beyond_limits = beyond_bedside_limits(variable, every_row)
    return Summary.of(variable, one_each).model_copy(update={"beyond_limits": beyond_limits})
