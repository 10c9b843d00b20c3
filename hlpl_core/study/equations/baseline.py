"""A baseline for a published equation, from a cohort. The linear predictor is an offset, and is never refitted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.errors import InputError
from hlpl_core.model.ensemble import Ensemble, log_hazard
from hlpl_core.model.fields import beyond_bedside_limits
from hlpl_core.model.links import HazardLink
from hlpl_core.model.model import Grouping, Model
from hlpl_core.model.scorers import Linear
from hlpl_core.model.summary import Summary
from hlpl_core.model.timeline import Timeline
from hlpl_core.model.uncertainty import Uncertainty
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.donors import average_donors
from hlpl_core.prepare.timeline import fit_timeline
from hlpl_core.protocols.schema import Classes
from hlpl_core.stats.cox import fit_each_column
from hlpl_core.study.equations.schema import WrittenEquation
from hlpl_core.study.external.overlap import sketch
from hlpl_core.study.external.spread import spread_elsewhere
from hlpl_core.study.external.validation import estimable, validate
from hlpl_core.training.competing import plain_competing


def with_estimated_baseline(
    model: Model, written: WrittenEquation, cohort: Cohort, columns: Mapping[str, str], constants: Mapping[str, Any]
) -> Model:
    """On the patients who have every input and are eligible. The card gets the equation's ranking of them."""
    if not cohort.settings.timed:
        raise InputError(f"A baseline needs follow-up times, which {cohort.name} lacks. Use another cohort.")
    kept, values, _ = estimable(model, cohort, columns, constants, purpose="a baseline")
    outcome = kept.outcome
    timeline = fit_timeline(outcome, Classes(horizons=written.baseline.months))
    design = model.preparation.design(values)
    predictor = model.ensemble.scores(design)[0][:, 0]
    if np.ptp(predictor) == 0:
        raise InputError(f"The equation scores every patient of {cohort.name} the same. Check its terms and columns.")
    ensemble = _ensemble(model.ensemble, predictor, outcome, timeline)
    assert model.card.published
    changes = {
        "summaries": tuple(
            Summary.of(variable, own).model_copy(update={"beyond_limits": beyond_bedside_limits(variable, own)})
            for variable, own in zip(model.variables, values.T, strict=True)
        ),
        "timeline": timeline,
        "cohort_survival": ensemble.curves(ensemble.scores(design)).mean(axis=0).round(3),
        "preparation": model.preparation.model_copy(update={"donors": average_donors(design)}),
        "ensemble": ensemble,
        "grouping": Grouping.of_equation(model.card.published, ensemble, timeline),
        "uncertainty": _uncertainty(model, ensemble, design, outcome, timeline),
    }
    # Made anew, since a copy would keep what was cached without a cohort.
    finished = Model(**({name: getattr(model, name) for name in Model.model_fields} | changes))
    finished = finished.with_card(
        cohort=kept.name,
        patients=len(kept),
        events=outcome.events,
        event_name=kept.event_name,
        endpoint=kept.endpoint,
        competing_name=kept.competing_name if ensemble.competing else "",
        simulated=kept.simulated,
        fingerprint=kept.fingerprint,
        sketch=sketch(finished, values, outcome),
        published=model.card.published.model_copy(update={"reference": ""}),
    )
    finished = finished.model_copy(update={"elsewhere": spread_elsewhere(finished.card)})
    tested = validate(finished, cohort, columns, constants)
    return tested.recorded(written.place).with_card(metrics=tested.ranking_metrics)


def _ensemble(old: Ensemble, predictor: Floats, outcome: Outcome, timeline: Timeline) -> Ensemble:
    centre = float(predictor.mean())
    hazard = outcome.baseline_hazard(timeline.grid, _relative_hazard(predictor))
    member = old.members[0].model_copy(update={"link": HazardLink(centre=centre, slope=1, baseline=hazard)})
    competing = None
    if outcome.competing is not None and outcome.competing.any():
        competing = plain_competing(outcome.of_competing, timeline, old.features.width)
    return old.model_copy(update={"members": (member,), "competing": competing})


def _relative_hazard(predictor: Floats) -> Floats:
    return np.exp((predictor - predictor.mean()).clip(-30, 30))


def _uncertainty(model: Model, ensemble: Ensemble, design: Floats, outcome: Outcome, timeline: Timeline) -> Uncertainty:
    """The baseline's sampling error (Aalen's variance), and how far from 1 the cohort leaves the equation's slope.

    The published coefficients come with no covariance, so their own errors cannot be counted one by one.
    """
    scores = ensemble.scores(design)
    predictor = scores[0][:, 0]
    table = outcome.table
    at_risk = table.sum_at_risk(_relative_hazard(predictor))
    hazard = table.step(np.cumsum(table.events / at_risk), 0, timeline.grid)
    variance = table.step(np.cumsum(table.events / at_risk**2), 0, timeline.grid)
    fit = fit_each_column(predictor[:, None], outcome)
    of_slope = fit.errors[0] ** 2 + (fit.coefficients[0] - 1) ** 2
    scorer = ensemble.members[0].scorer
    assert isinstance(scorer, Linear)
    contributions = design * scorer.weights[:, 0]
    owners = model.preparation.owners
    return Uncertainty(
        typical=log_hazard(ensemble.cause_specific(scores)).mean(axis=0),
        level=np.divide(variance, hazard**2, out=np.ones(len(hazard)), where=hazard > 0),
        slope=np.full(len(timeline.grid), of_slope),
        shape=0,
        leverage=np.zeros(design.shape[1]),
        spreads=np.array([contributions[:, owners == p].sum(axis=1).std() for p in range(len(model.variables))]),
    )
