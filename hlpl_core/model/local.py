"""Moving a model's hazard up or down to one hospital's, where no file of that hospital's patients is needed."""

from collections.abc import Callable

import numpy as np

from hlpl_core.errors import InputError
from hlpl_core.model.ensemble import Ensemble, Update
from hlpl_core.model.model import Grouping, Model
from hlpl_core.model.uncertainty import MEASURED_SPREAD
from hlpl_core.wording import duration, percent, quoted

LEAST_PATIENTS = 20


def to_figure(model: Model, survival: float, months: float, patients: int, place: str) -> Model:
    """The figure is weighed against the spread between hospitals, so a small one moves the model only part way.

    It is taken to be of patients like the model's own, since one figure says nothing of a case mix.
    """
    if model.landmarks:
        raise InputError("One figure cannot recalibrate a model of visits. Validate it on a file of local visits.")
    if model.card.published and model.card.published.reference:
        raise InputError("One figure cannot recalibrate an equation with no case mix. Validate it on a local file.")
    if model.card.local_figure:  # the same figure twice would count its patients twice
        raise InputError("This model has been adjusted already. Start from the model that it was made from.")
    if not isinstance(survival, int | float | np.number) or not 0.01 <= survival <= 0.99:
        raise InputError(f"The share free of the event must be from 0.01 to 0.99 (1% to 99%), not {survival!r}.")
    if not isinstance(patients, int | np.integer) or patients < LEAST_PATIENTS:
        raise InputError(f"The figure must be of a whole number of patients, {LEAST_PATIENTS} or more.")
    (months,) = model.timeline.supported(months)
    scores = model.ensemble.scores(model.preparation.donors)

    def mean_survival(shift: float) -> float:
        return float(model.timeline.at(_shifted(model.ensemble, shift).curves(scores), [months]).mean())

    # The donors stand for the model's cohort, and are first brought to that cohort's own figure.
    expected = float(model.timeline.at(model.cohort_survival[None], [months])[0, 0])
    seen = _solve(mean_survival, survival) - _solve(mean_survival, expected)
    noise = (1 - survival) / (patients * survival * np.log(survival) ** 2)  # of log(-log(survival)), binomial
    prior = (model.elsewhere or MEASURED_SPREAD) ** 2
    trust = prior / (prior + noise)
    said = (
        f"Adjusted to {place}, where {percent(survival)} of {patients:,} patients were {model.card.state} at "
        f"{duration(months)}; they are taken to be like the model's own."
    )
    return _local(model, trust * seen, trust * noise, said, place)


def to_member(model: Model, name: str) -> Model:
    members = {member.name: member for member in model.card.members}
    if name not in members or model.elsewhere is None:
        known = f"Choose {quoted(members, last='or')}." if members and model.elsewhere else "It has just one."
        raise InputError(f"This model has no baseline for '{name}'. {known}")
    level = members[name].level
    return _local(model, level.value, level.error**2, f"Set to the level of {name}.", name)


def effect_of(model: Model, local: Model, months: float | None = None) -> str:
    """What the adjustment of `model` into `local` does to the average patient, by default at the main horizon."""
    months = months or model.timeline.main_horizon
    before, after = model.timeline.at(np.array([model.cohort_survival, local.cohort_survival]), [months])[:, 0]
    return (
        f"Of patients like the model's own, {percent(after)} are now expected to be {model.card.state} at "
        f"{duration(months)}, where it was {percent(before)}."
    )


def _solve(falling: Callable[[float], float], target: float) -> float:
    """By bisection, as prediction loads no SciPy."""
    low, high = -12.0, 12.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if falling(middle) > target else (low, middle)
    return low


def _shifted(ensemble: Ensemble, shift: float) -> Ensemble:
    """With the event's hazard multiplied by exp(shift) throughout."""
    update = ensemble.update
    if update is None:
        link = ensemble.members[0].link
        times = len(link.baseline) if link.form == "hazard" else link.shapes.shape[1]
        update = Update(log_factors=np.zeros(times - 1), power=1)
    return ensemble.model_copy(update={"update": Update(log_factors=update.log_factors + shift, power=update.power)})


def _local(model: Model, shift: float, variance: float, said: str, place: str) -> Model:
    ensemble = _shifted(model.ensemble, shift)
    scores = ensemble.scores(model.preparation.donors)
    before, after = model.ensemble.curves(scores), ensemble.curves(scores)
    # Patients stay in their risk groups, so the cut-offs move as the risks do.
    risk_before, risk_after = (np.r_[0, np.sort(model.timeline.risk(curves)), 1] for curves in (before, after))
    uncertainty = model.uncertainty
    changes = {
        "ensemble": ensemble,
        "elsewhere": None,
        "cohort_survival": (model.cohort_survival + (after - before).mean(axis=0)).clip(0, 1).round(3),
        "grouping": model.grouping.model_copy(
            update={"risk_cuts": np.interp(model.grouping.risk_cuts, risk_before, risk_after)}
        ),
        "uncertainty": uncertainty.model_copy(
            update={"typical": uncertainty.typical + shift, "level": uncertainty.level + variance}
        ),
    }
    if model.card.published:
        changes["grouping"] = Grouping.of_equation(model.card.published, ensemble, model.timeline)
    # What was seen of the old risks no longer applies; the ranking is as it was.
    evidence = tuple(tested.model_copy(update={"survival": (), "level": None}) for tested in model.card.evidence)
    ranking = {
        name: found for name, found in model.card.metrics.items() if name.startswith(("c_index", "uno_c", "auc"))
    }
    text = model.card.text.changed({"title": f"{model.card.title}, adjusted to {place}"})
    return model.model_copy(update=changes).with_card(local_figure=said, evidence=evidence, metrics=ranking, text=text)
