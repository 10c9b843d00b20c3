"""From (X, y) to a model: a fit without each fold, a fit on all rows, and fusion from the out-of-fold scores."""

from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.variable import Variable
from hlpl_core.learners import LABELS, get_learner
from hlpl_core.model.card import Card
from hlpl_core.model.ensemble import Ensemble, Member
from hlpl_core.model.fields import beyond_bedside_limits
from hlpl_core.model.model import Model
from hlpl_core.model.summary import Summary
from hlpl_core.model.timeline import Timeline
from hlpl_core.model.uncertainty import Uncertainty
from hlpl_core.progress import Progress, part_of, silent
from hlpl_core.threads import one_thread
from hlpl_core.training.folds import Fold, cross_validation
from hlpl_core.training.fusion import Fusion, fuse
from hlpl_core.training.held_out import HeldOut
from hlpl_core.training.learning import FoldFit, fit_folds
from hlpl_core.training.pipeline import Pipeline
from hlpl_core.training.ranges import fit_uncertainty, measure_instability

_VERSION = version("hlpl")


@dataclass(frozen=True, eq=False)
class Development:
    pipeline: Pipeline
    model: Model
    out_of_fold: HeldOut
    alpha_scores: dict[float, float]
    selected_only: bool  # whether the final learners saw only the selected variables
    instability: float  # the share of the spread in risk that is due to the luck of the training rows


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
            fusion = _fuse([other for other in tested if other is not fit], timeline)
            fold_models.append(_model(fit, fusion, timeline))
            scores = [tried[chosen] for tried, chosen in zip(fit.scores, fusion.candidates, strict=True)]
            parts.append(held_out(fold_models[-1], fit.fold.pipeline, fit.fold.test, scores))
        out_of_fold = HeldOut.joined(parts)
        fusion = _fuse(tested, timeline)
        model = _model(final, fusion, timeline)
        instability = 0.0
        if finished:
            prepared = pipeline.prepared
            disagreement = measure_instability(fold_models, model, pipeline, out_of_fold)
            instability = disagreement.instability
            summaries = tuple(map(_summary, prepared.variables, prepared.raw.T))
            uncertainty = fit_uncertainty(model, prepared, disagreement)
            model = model.model_copy(update={"uncertainty": uncertainty, "summaries": summaries})
    return Development(pipeline, model, out_of_fold, fusion.alpha_scores, final.selected_only, instability)


def held_out(model: Model, trained: Pipeline, rows: Ints, scores: list[Floats] | None = None) -> HeldOut:
    """What a model developed on `trained.rows` says of other rows."""
    ensemble = model.ensemble
    scores = scores or ensemble.scores(model.preparation.design(trained.X.values[rows]))
    labels, weights = trained.y[trained.rows].classes(model.timeline.edges)
    curves = {name: ensemble.curves(scores, of=name) for name in ensemble.labels}
    return HeldOut.of_fold(rows, curves, model.grouping, model.timeline, int(np.bincount(labels, weights).argmax()))


def _fuse(fits: list[FoldFit], timeline: Timeline) -> Fusion:
    """From the scores that these fits gave their test rows."""
    pipeline = fits[0].fold.pipeline
    by_learner = zip(*(fit.scores for fit in fits), strict=True)
    scores = [[np.vstack(by_fold) for by_fold in zip(*tried, strict=True)] for tried in by_learner]
    outcome = pipeline.y[np.concatenate([fit.fold.test for fit in fits])]
    return fuse(list(map(get_learner, pipeline.protocol.learners)), scores, outcome, timeline, pipeline.protocol)


def _model(fit: FoldFit, fusion: Fusion, timeline: Timeline) -> Model:
    pipeline = fit.fold.pipeline
    prepared = pipeline.prepared
    learnt = zip(pipeline.protocol.learners, fit.scorers, fusion.candidates, fusion.links, strict=True)
    members = tuple(
        Member(name=name, label=LABELS[name], deep=get_learner(name).deep, scorer=tried[chosen], link=link)
        for name, tried, chosen, link in learnt
    )
    card = Card(
        patients=len(prepared.rows),
        events=prepared.outcome.events,
        competing_events=pipeline.y.competing is not None,
        protocol=pipeline.protocol.settings(),
        seed=pipeline.seed,
        version=_VERSION,
    )
    return Model(
        card=card,
        variables=prepared.variables,
        summaries=(),
        uncertainty=Uncertainty.none(len(prepared.variables), len(prepared.preparation.owners), len(timeline.grid)),
        timeline=timeline,
        cohort_survival=np.r_[1, prepared.outcome.survival(timeline.grid[1:])].round(3),
        preparation=prepared.preparation,
        ensemble=Ensemble(features=fit.features, members=members, combiner=fusion.combiner),
        grouping=fusion.grouping,
    )


def _summary(variable: Variable, values: Floats) -> Summary:
    return Summary.of(variable, values).model_copy(update={"beyond_limits": beyond_bedside_limits(variable, values)})
