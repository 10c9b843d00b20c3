"""A published equation and its baseline, in the ordinary form of a model."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.errors import InputError
from hlpl_core.model.card import Card, Published
from hlpl_core.model.ensemble import Clustering, Combiner, Ensemble, Features, Member
from hlpl_core.model.links import HazardLink
from hlpl_core.model.model import Grouping, Model
from hlpl_core.model.preparation import Preparation, encode
from hlpl_core.model.scorers import Linear
from hlpl_core.model.summary import Summary
from hlpl_core.model.timeline import Timeline
from hlpl_core.model.uncertainty import Uncertainty
from hlpl_core.study.equations.inputs import Input, inputs_of, signed
from hlpl_core.study.equations.schema import Baseline, EquationSource, WrittenEquation, read_equation
from hlpl_core.wording import in_sentence

_GRID_STEPS = 60
_MOST_HORIZONS = 8
_FURTHEST_FROM_CENTRE = 8  # a hazard ratio of about 3,000
# Holds the baseline's place while a cohort's patients are read. It is replaced before the model is returned.
_UNTIL_ESTIMATED = Baseline(months=(12, 24), survival=(0.5, 0.25))


def equation_model(
    equation: EquationSource,
    cohort: Cohort | None = None,
    columns: Mapping[str, str] | None = None,
    constants: Mapping[str, Any] | None = None,
) -> Model:
    """A published proportional-hazards equation, as a model that gives exactly its linear predictor.

    Args:
        equation: A TOML file, or a dict with the same keys; see docs/equations.md.
        cohort: On which to estimate the baseline, if the equation has none. The coefficients stay as published.
        columns: A variable's column in that cohort, as for `validate`.
        constants: A variable's value for every patient, where the cohort lacks it.
    """
    written = read_equation(equation)
    if cohort is None and not written.baseline.survival:
        raise InputError("The equation has no baseline. Give its published survival, or a cohort to estimate one on.")
    if cohort is None:
        model = _with_published_baseline(written, written.baseline)
        _refuse_distant_centre(model, written.baseline.centre)
        return model
    if written.baseline.survival:
        raise InputError(
            "The equation has a published baseline, so it needs no cohort. Leave one of them out; to move a published "
            "baseline to your patients, validate the model and recalibrate it."
        )
    from hlpl_core.study.equations.baseline import with_estimated_baseline

    unfinished = _with_published_baseline(written, _UNTIL_ESTIMATED)
    return with_estimated_baseline(unfinished, written, cohort, columns or {}, constants or {})


def _with_published_baseline(written: WrittenEquation, baseline: Baseline) -> Model:
    """With no cohort there is no case mix and no sampling error. The one donor is the reference patient."""
    inputs = inputs_of(written.term)
    encodings = tuple(own.encoding for own in inputs)
    reference = encode(encodings, np.array([[own.reference for own in inputs]]))
    timeline, hazard = _published_hazard(baseline)
    ensemble = _ensemble(inputs, written.constant, HazardLink(centre=baseline.centre, slope=1, baseline=hazard))
    published = _published(written, inputs)
    card = Card(
        patients=0, events=0, protocol={"name": "equation"}, seed=0, version=version("hlpl"), published=published
    )
    no_range = Uncertainty.none(len(inputs), reference.shape[1], len(timeline.grid)).model_copy(update={"known": False})
    model = Model(
        card=card.model_copy(update={"cohort": written.source}),
        variables=tuple(own.variable for own in inputs),
        summaries=tuple(Summary(missing=0) for _ in inputs),
        timeline=timeline,
        cohort_survival=ensemble.curves(ensemble.scores(reference))[0],
        preparation=Preparation(encodings=encodings, donors=reference, nearest=1),
        ensemble=ensemble,
        grouping=Grouping.of_equation(published, ensemble, timeline),
        uncertainty=no_range,
    )
    return model.described(**written.card.model_dump(exclude_unset=True))


def _refuse_distant_centre(model: Model, centre: float) -> None:
    """A forgotten centre or constant would give every patient a survival of 0 or 1."""
    predictor = float(model.ensemble.scores(model.preparation.donors)[0][0, 0])
    if abs(predictor - centre) > _FURTHEST_FROM_CENTRE:
        raise InputError(
            f"The linear predictor of {model.card.typical} is {predictor:.3g}, but the baseline is for {centre:g}. "
            "Check the baseline's centre, the constant and the units; or give the terms usual `reference` values."
        )


def _published_hazard(baseline: Baseline) -> tuple[Timeline, Floats]:
    """The grid, and the cumulative hazard on it. The hazard is constant between published times.

    One time alone says nothing of the curve's shape, so the model then has that one horizon.
    """
    months = np.array(baseline.months)
    if len(months) == 1:
        timeline = Timeline(grid=np.r_[0, months], edges=months, yes_or_no=True, offered=baseline.months)
    else:
        grid = np.unique(np.r_[np.arange(0, months[-1], np.ceil(months[-1] / _GRID_STEPS)), months])
        offered = baseline.months if len(months) <= _MOST_HORIZONS else ()
        timeline = Timeline(grid=grid, edges=months[:-1][:: 1 + len(months) // _MOST_HORIZONS], offered=offered)
    return timeline, np.interp(timeline.grid, np.r_[0, months], np.r_[0, -np.log(baseline.survival)])


def _ensemble(inputs: list[Input], constant: float, link: HazardLink) -> Ensemble:
    weights = np.concatenate([own.weights for own in inputs])
    columns = np.arange(len(weights))
    one_cluster = Clustering(columns=columns, centres=np.zeros((1, len(weights))))
    features = Features(columns=columns, sums=np.zeros((len(weights), 0)), clustering=one_cluster, with_clusters=False)
    scorer = Linear(weights=weights[:, None], bias=np.array([constant]))
    member = Member(name="equation", label="Published equation", deep=False, scorer=scorer, link=link)
    return Ensemble(features=features, members=(member,), combiner=Combiner(weights=np.ones(1)))


def _published(written: WrittenEquation, inputs: list[Input]) -> Published:
    terms = [term for own in inputs for term in own.written]
    if not terms:
        raise InputError("Every coefficient is 0. Enter the published ones.")
    if written.constant:
        terms.append(signed(written.constant))
    numbered = tuple(f"group {number}" for number in range(1, len(written.cuts) + 2))
    return Published(
        source=written.source,
        formula=" ".join(terms).removeprefix("+ "),
        cuts=written.cuts,
        groups=(written.groups or numbered) if written.cuts else ("ungraded",),
        reference=", ".join(f"{in_sentence(own.variable.label)} {own.variable.show(own.reference)}" for own in inputs),
    )
