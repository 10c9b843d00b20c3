"""Validating a model on another cohort, and recalibrating it to that population."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.outcomes.clues import UNNAMED, topic_of
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.model.card import Estimate
from hlpl_core.model.entries import FAULTS
from hlpl_core.model.model import Model
from hlpl_core.study.external.matching import Match, cohort_records
from hlpl_core.study.external.overlap import seems_shared, shared_patients
from hlpl_core.study.external.recalibration import recalibrate
from hlpl_core.study.performance.comparison import Comparator, compare, evidence, rankings
from hlpl_core.study.performance.evaluation import LEAST_EVENTS, Evaluation
from hlpl_core.study.tailoring import at_horizon
from hlpl_core.threads import one_thread
from hlpl_core.training.held_out import HeldOut
from hlpl_core.wording import significant


@dataclass(frozen=True, eq=False)
class Validation:
    model: Model
    cohort: Cohort
    matches: list[Match]
    values: Floats  # (n, p), in the model's variables
    evaluation: Evaluation

    @property
    def metrics(self) -> dict[str, Estimate]:
        return self.evaluation.metrics

    @cached_property
    def comparators(self) -> list[Comparator]:
        return compare(self.evaluation, rankings(self.cohort, self.model.card.moment))

    def recorded(self, place: str = "") -> Model:
        """The model, with this validation on its card. `place` says in a word or two where the cohort is from."""
        return self.recorded_on(self.model, place)

    def recorded_on(self, model: Model, place: str = "") -> Model:
        """The same model as it stands after other validations, with this one on its card too."""
        found = evidence(place or self.cohort.name, self.evaluation, self.comparators, external=True)
        card = model.card
        kept = [earlier for earlier in card.evidence if (earlier.name, earlier.external) != (found.name, True)]
        return model.with_card(evidence=(*kept, found))

    def recalibrated(self) -> Model:
        """A new model that ranks patients as this one does, with this population's risks, as far as it was followed."""
        # These patients were unseen as regards ranking, but no longer as regards calibration.
        ranking = {name: e for name, e in self.metrics.items() if name.startswith(("c_index", "uno_c", "auc"))}
        with one_thread():
            return recalibrate(self.model, self.cohort, self.values, ranking)


def validate(
    model: Model,
    cohort: Cohort,
    columns: Mapping[str, str] | None = None,
    constants: Mapping[str, Any] | None = None,
    seed: int = 0,
    *,
    training: Cohort | None = None,
) -> Validation:
    """Test a model on the patients of `cohort` to whom it would give an estimate.

    `columns` maps a model's variable to the cohort's column; `constants` gives one that the cohort lacks a value.
    Given the `training` cohort, patients who are in both are left out. Without it, a cohort that is largely the
    training patients is refused.
    """
    _compare_endpoints(model, cohort)
    cohort = at_horizon(cohort, model.timeline.limit if model.timeline.yes_or_no else None, "This model")
    records, accounts = cohort_records(model, cohort, columns or {}, constants or {})
    reasons = {
        "being among the training patients": _shared(model, cohort, records.values, training),
        "being outside the model's eligibility rules": records.ineligible,
        "a value that is impossible, contradicted or unlike any that the model saw": records.having(*FAULTS),
        "having too much unknown for an estimate": records.too_unknown,
    }
    kept, dropped = np.ones(len(cohort), bool), dict(cohort.dropped)
    for reason, rows in reasons.items():
        dropped |= {reason: int((rows & kept).sum())} if (rows & kept).any() else {}
        kept &= ~rows
    cohort, values = replace(cohort.subset(kept), dropped=dropped), records.values[kept]
    if cohort.outcome.events < LEAST_EVENTS:
        why = "".join(f" {rows:,} were left out for {reason}." for reason, rows in dropped.items() if reason in reasons)
        raise InputError(
            f"The cohort has {cohort.outcome.events} events; a validation needs at least {LEAST_EVENTS}.{why}"
        )
    matches = [
        Match(variable, values[:, p], accounts[p], variable.name in (constants or {}))
        for p, variable in enumerate(model.variables)
    ]
    with one_thread():
        ensemble = model.ensemble
        scores = ensemble.scores(model.preparation.design(values))
        curves = {name: ensemble.curves(scores, of=name) for name in ensemble.labels}
        commonest = int(model.timeline.class_probabilities(model.cohort_survival[None]).argmax())
        held = HeldOut.of_fold(np.arange(len(cohort)), curves, model.grouping, model.timeline, commonest)
        evaluation = Evaluation(held, cohort.outcome, model.timeline, ensemble.labels, seed, 1, model.grouping.names)
        if "c_index" not in evaluation.metrics:
            raise InputError("No two patients can be ranked by survival. Check that the follow-up times differ.")
    return Validation(model, cohort, matches, values, evaluation)


def _shared(model: Model, cohort: Cohort, values: Floats, training: Cohort | None) -> Bools:
    if training is not None:
        theirs = training.with_variables([variable.name for variable in model.variables])
        shared = shared_patients(model, values, cohort.outcome, theirs.values, theirs.outcome)
        seen = len(cohort) if shared.all() else 0
    else:
        shared, seen = np.zeros(len(cohort), bool), seems_shared(model, values, cohort.outcome)
    if seen or cohort.fingerprint in (model.card.fingerprint, *(own.fingerprint for own in model.card.origins)):
        which = (
            f"about {significant(seen, 2):,.0f} of these patients"
            if 0 < seen < 0.9 * len(cohort)
            else "this very cohort"
        )
        raise InputError(f"The model was built on {which}, so it would flatter. Validate it on other patients.")
    return shared


def _compare_endpoints(model: Model, cohort: Cohort) -> None:
    card = model.card
    ours = next((own for own in (topic_of(card.event_phrase), card.endpoint) if own not in ("", UNNAMED)), UNNAMED)
    if (
        UNNAMED not in (ours, cohort.endpoint)
        and ours != cohort.endpoint
        and "other-endpoint" not in cohort.settings.accept
    ):
        raise Question(
            f"The model's endpoint is {ours}, but the outcome read from {cohort.name} is {cohort.endpoint}. Choose the "
            "columns of the same endpoint.",
            "Use --time and --event; or, if the two are the same, give --accept other-endpoint.",
            [Fix("They are the same endpoint", {"accept": "other-endpoint"})],
            [cohort.settings.time or cohort.settings.end, cohort.settings.event],
        )
