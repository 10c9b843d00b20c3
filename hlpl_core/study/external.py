"""Validating a model on another cohort, and recalibrating it to that population."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.table import frame_table
from hlpl_core.errors import InputError
from hlpl_core.model.card import Estimate
from hlpl_core.model.eligibility import judge
from hlpl_core.model.model import Model
from hlpl_core.study.comparison import Rival, compare, evidence, rankings
from hlpl_core.study.evaluation import LEAST_EVENTS, Evaluation
from hlpl_core.study.held_out import HeldOut
from hlpl_core.study.matching import Match, match_variables
from hlpl_core.study.recalibration import recalibrate
from hlpl_core.study.stages import one_thread
from hlpl_core.study.tailoring import at_horizon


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
    def rivals(self) -> list[Rival]:
        return compare(self.evaluation, rankings(self.cohort, self.model.card.moment))

    def recorded(self, place: str = "") -> Model:
        """The model, with this validation on its card. `place` says in a word or two where the cohort is from."""
        found = evidence(place or self.cohort.name, self.evaluation, self.rivals, external=True)
        card = self.model.card
        kept = [earlier for earlier in card.evidence if (earlier.name, earlier.external) != (found.name, True)]
        return self.model.model_copy(update={"card": card.model_copy(update={"evidence": (*kept, found)})})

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
) -> Validation:
    """`columns` maps a model's variable to the cohort's column; `constants` gives one that the cohort lacks a value."""
    whole = cohort.fingerprint
    cohort = at_horizon(cohort, model.timeline.limit if model.timeline.yes_or_no else None, "This model")
    cohort = _eligible(model, cohort, columns or {})
    if cohort.outcome.events < LEAST_EVENTS:
        raise InputError(f"The cohort has {cohort.outcome.events} events; a validation needs at least {LEAST_EVENTS}.")
    if whole in (model.card.fingerprint, *(origin.fingerprint for origin in model.card.origins)):
        raise InputError("The model was built on this very cohort, so it would flatter. Validate it on other patients.")
    matches = match_variables(model, cohort, columns or {}, constants or {})
    values = np.column_stack([match.values for match in matches])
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


def _eligible(model: Model, cohort: Cohort, columns: Mapping[str, str]) -> Cohort:
    """Without the patients whom the model's own rules exclude."""
    if not model.card.text.eligibility:
        return cohort
    cells = {name: column.variable.cells(column.values) for name, column in cohort.columns.items() if column.variable}
    with suppress(InputError):  # any fault in the matching is reported once the patients are settled
        cells |= {m.variable.name: m.variable.cells(m.values) for m in match_variables(model, cohort, columns, {})}
    verdicts = judge(model.card.text.eligibility, frame_table(pd.DataFrame(cells)))
    outside = (verdicts == 0).any(axis=1)
    dropped = {"being outside the model's eligibility rules": int(outside.sum())} if outside.any() else {}
    return replace(cohort.subset(~outside), dropped=cohort.dropped | dropped)
