"""Saved models as comparators, on the patients of a study or of a validation."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.errors import InputError
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.file import load_model
from hlpl_core.model.forecast import Forecast
from hlpl_core.model.model import Model
from hlpl_core.storage import FilePath
from hlpl_core.study.engine import Study
from hlpl_core.study.external.matching import cohort_records
from hlpl_core.study.external.validation import Validation, refuse_other_endpoint, seen_patients
from hlpl_core.study.performance.comparison import Comparator, Ranking, compare
from hlpl_core.study.performance.evaluation import LEAST_EVENTS, Evaluation
from hlpl_core.threads import one_thread
from hlpl_core.wording import unused_name

Tested = TypeVar("Tested", Study, Validation)


def compare_with(
    tested: Tested,
    *models: Model | FilePath,
    columns: Mapping[str, str] | None = None,
    constants: Mapping[str, Any] | None = None,
) -> Tested:
    """The same study or validation, with saved models among its `comparators`, and so in its report.

    Each is compared by the paired difference in Harrell's C, on the patients to whom it gives an estimate. One that
    was trained on these patients is refused. `columns` and `constants` are as for `validate`, and apply to whichever
    models have those variables.
    """
    added: list[Comparator] = []
    taken = [comparator.label for comparator in tested.comparators]
    for model in (own if isinstance(own, Model) else load_model(own) for own in models):
        label = unused_name(model.card.title + (", simulated data" if model.card.simulated else ""), taken)
        taken.append(label)
        added.append(saved_comparator(model, label, tested.evaluation, tested.cohort, columns or {}, constants or {}))
    return tested.with_comparators(added)


def saved_comparator(
    model: Model,
    label: str,
    evaluation: Evaluation,
    cohort: Cohort,
    columns: Mapping[str, str],
    constants: Mapping[str, Any],
) -> Comparator:
    """`evaluation` is of another model, on some or all of `cohort`."""
    try:
        risk = _risk(model, cohort, columns, constants)
    except InputError as error:
        raise InputError(f"'{label}' cannot be compared. {error.message}") from None
    with one_thread():
        found = compare(evaluation, [Ranking(label, label, "saved", risk)], models=[ENSEMBLE])[1:]
    if not found:
        raise InputError(
            f"'{label}' cannot be compared: it must tell apart patients here who have at least {LEAST_EVENTS} events "
            "among them. Check whom it is for, and that its inputs are known."
        )
    return found[0]


def _risk(model: Model, cohort: Cohort, columns: Mapping[str, str], constants: Mapping[str, Any]) -> Floats:
    """(patients,): NaN for those whom the model refuses."""
    refuse_other_endpoint(model, cohort)
    names = {variable.name for variable in model.variables}
    own_columns = {name: column for name, column in columns.items() if name in names}
    own_constants = {name: value for name, value in constants.items() if name in names}
    records, _ = cohort_records(model, cohort, own_columns, own_constants)
    # A published equation ranks by its coefficients alone, whoever gave it a baseline.
    if not model.card.published and seen_patients(model, cohort, records.values):
        raise InputError("It was built on these patients, so it would be flattered. Compare it on another cohort.")
    return np.where(records.refused, np.nan, model.timeline.risk(Forecast(model, records.values).curves))
