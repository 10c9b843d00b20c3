"""Validating a model on another cohort, and recalibrating it to that population."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.outcomes.clues import UNNAMED, topic_of
from hlpl_core.cohort.outcomes.names import event_in_words
from hlpl_core.cohort.settings_file import OutsideSettings
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.model.card import Estimate, Evidence
from hlpl_core.model.entries import FAULTS
from hlpl_core.model.model import Model
from hlpl_core.model.visit_records import at_landmark
from hlpl_core.outcome import Outcome
from hlpl_core.study.external.matching import Match, cohort_records, visit_records
from hlpl_core.study.external.overlap import seems_shared, shared_patients
from hlpl_core.study.external.recalibration import recalibrate
from hlpl_core.study.external.spread import observed_level, spread_elsewhere
from hlpl_core.study.performance.comparison import Comparator, compare, evidence, rankings
from hlpl_core.study.performance.evaluation import LEAST_EVENTS, Evaluation
from hlpl_core.study.tailoring import at_horizon
from hlpl_core.study.visits import by_landmark, main_landmark, stacked
from hlpl_core.threads import one_thread
from hlpl_core.training.held_out import HeldOut
from hlpl_core.training.testing import FIRST_ONLY, RIVAL_LABELS
from hlpl_core.wording import significant


@dataclass(frozen=True, eq=False)
class Validation:
    model: Model
    cohort: Cohort
    matches: list[Match]
    values: Floats  # (n, p), in the model's variables, at baseline
    evaluation: Evaluation
    by_landmark: dict[float, Evaluation]  # of a model of visits; `evaluation` is then that of the main one
    tested: tuple[Floats, Outcome]  # the values and follow-up of every row that was tested, at every landmark
    saved_comparators: tuple[Comparator, ...] = ()  # from `compare_with`
    place: str = ""  # where the cohort is from, in a word or two
    columns: Mapping[str, str] = field(default_factory=dict)  # as given to `validate`, as are the constants
    constants: Mapping[str, Any] = field(default_factory=dict)

    @property
    def settings(self) -> OutsideSettings:
        """What a settings file must say for this validation to be repeated."""
        return OutsideSettings(
            place=self.place,
            cohort=self.cohort.settings,
            columns={name: column for name, column in self.columns.items() if name not in self.constants},
            constants={name: str(value) for name, value in self.constants.items()},
        )

    @property
    def name(self) -> str:
        """What a card or a report calls the cohort: its place, or else its file and any sheet."""
        sheet = self.cohort.settings.sheet
        if self.place or sheet is None:
            return self.place or self.cohort.name
        return f"{self.cohort.name}, {sheet if sheet.lower().startswith('sheet') else f'sheet {sheet}'}"

    @property
    def metrics(self) -> dict[str, Estimate]:
        return self.evaluation.metrics

    @property
    def ranking_metrics(self) -> dict[str, Estimate]:
        """Those that no change to the level of risk can move."""
        return {name: found for name, found in self.metrics.items() if name.startswith(("c_index", "uno_c", "auc"))}

    @cached_property
    def comparators(self) -> list[Comparator]:
        return [*compare(self.evaluation, rankings(self.cohort, self.model.card.moment)), *self.saved_comparators]

    def with_comparators(self, added: list[Comparator]) -> "Validation":
        return replace(self, saved_comparators=(*self.saved_comparators, *added))

    def recorded(self, place: str = "") -> Model:
        """The model, with this validation on its card. `place` says in a word or two where the cohort is from."""
        return self.recorded_on(self.model, place)

    def recorded_on(self, model: Model, place: str = "") -> Model:
        """The same model as it stands after other validations, with this one on its card too."""
        return with_evidence(model, self.evidence(place))

    def evidence(self, place: str = "") -> Evidence:
        """The few figures that a card holds."""
        found = evidence(place or self.name, self.evaluation, self.comparators, external=True)
        return found.model_copy(
            update={"level": observed_level(self.evaluation), "fingerprint": self.cohort.fingerprint}
        )

    def recalibrated(self) -> Model:
        """A new model that ranks patients as this one does, with this population's risks, as far as it was followed."""
        # These patients were unseen as regards ranking, but no longer as regards calibration.
        with one_thread():
            return recalibrate(self.model, self.cohort, *self.tested, self.ranking_metrics)


def with_evidence(model: Model, found: Evidence) -> Model:
    """An outside test on the card, in place of any of the same name. It also tells of other hospitals."""
    kept = [earlier for earlier in model.card.evidence if (earlier.name, earlier.external) != (found.name, True)]
    tested = model.with_card(evidence=(*kept, found))
    if model.elsewhere is None:
        return tested
    # A bundled model's spread is held above what its own card would give, and one more test does not undo that.
    floor = model.elsewhere if model.elsewhere > spread_elsewhere(model.card) else 0
    return tested.model_copy(update={"elsewhere": max(floor, spread_elsewhere(tested.card))})


def validate(
    model: Model,
    cohort: Cohort,
    columns: Mapping[str, str] | None = None,
    constants: Mapping[str, Any] | None = None,
    seed: int = 0,
    *,
    training: Cohort | None = None,
    place: str = "",
) -> Validation:
    """Test a model on the patients of `cohort` to whom it would give an estimate.

    `columns` maps a model's variable to the cohort's column; `constants` gives one that the cohort lacks a value.
    Given the `training` cohort, patients who are in both are left out. Without it, a cohort that is largely the
    training patients is refused. For a published equation, the cohort that gave its baseline tests only its ranking.
    `place` names the cohort on a card and in a report.
    """
    given = cohort
    cohort, values, accounts = estimable(model, given, columns or {}, constants or {}, training)
    matches = [
        Match(variable, values[:, p], accounts[p], variable.name in (constants or {}))
        for p, variable in enumerate(model.recorded_variables)
    ]
    by_landmarks = {}
    with one_thread():
        if model.landmarks:
            tested_values, outcome, at = _at_landmarks(model, cohort, values, columns or {}, constants or {}, seed)
            whole = _evaluation(model, tested_values, outcome, seed)
            assert outcome.patient is not None
            first = values[outcome.patient, : model.landmarks.recorded]
            baseline_only = model.landmarks.values(model.variables, first, first, at)
            held = whole.held.beside(FIRST_ONLY, _evaluation(model, baseline_only, outcome, seed).held)
            labels = whole.labels | {FIRST_ONLY: RIVAL_LABELS[FIRST_ONLY]}
            by_landmarks = by_landmark(replace(whole, held=held, labels=labels), at)
            evaluation = main_landmark(by_landmarks)
        else:
            tested_values = values
            outcome = cohort.outcome
            evaluation = _evaluation(model, values, outcome, seed)
        if model.card.published and _gave_the_baseline(model, given, cohort, values):
            evaluation = replace(evaluation, tests_calibration=False)
        if "c_index" not in evaluation.metrics:
            raise InputError("No two patients can be ranked by survival. Check that the follow-up times differ.")
    return Validation(
        model,
        cohort,
        matches,
        values,
        evaluation,
        by_landmarks,
        (tested_values, outcome),
        place=place,
        columns=dict(columns or {}),
        constants=dict(constants or {}),
    )


def estimable(
    model: Model,
    cohort: Cohort,
    columns: Mapping[str, str],
    constants: Mapping[str, Any],
    training: Cohort | None = None,
    purpose: str = "a validation",
) -> tuple[Cohort, Floats, list[str]]:
    """The patients to whom the model gives an estimate, their values (n, p), and where each variable came from."""
    refuse_other_endpoint(model, cohort)
    _compare_causes(model, cohort)
    cohort = at_horizon(cohort, model.timeline.limit if model.timeline.yes_or_no else None, "This model")
    records, accounts = cohort_records(model, cohort, columns, constants)
    reasons = {
        "being among the training patients": _shared(model, cohort, records.values, training),
        "being outside the model's eligibility rules": records.ineligible,
        "a value that is impossible, contradicted or unlike any that the model saw": records.having(*FAULTS),
        "having too much unknown for an estimate": records.too_unknown,
    }
    kept = np.ones(len(cohort), bool)
    dropped = dict(cohort.dropped)
    for reason, rows in reasons.items():
        dropped |= {reason: int((rows & kept).sum())} if (rows & kept).any() else {}
        kept &= ~rows
    cohort = replace(cohort.subset(kept), dropped=dropped)
    values = records.values[kept]
    if cohort.outcome.events < LEAST_EVENTS:
        why = "".join(f" {rows:,} were left out for {reason}." for reason, rows in dropped.items() if reason in reasons)
        raise InputError(
            f"The cohort has {cohort.outcome.events} events; {purpose} needs at least {LEAST_EVENTS}.{why}"
        )
    return cohort, values, accounts


def _evaluation(model: Model, values: Floats, outcome: Outcome, seed: int) -> Evaluation:
    ensemble = model.ensemble
    scores = ensemble.scores(model.preparation.design(values))
    curves = {name: ensemble.curves(scores, of=name) for name in ensemble.labels}
    commonest = int(model.timeline.class_probabilities(model.cohort_survival[None]).argmax())
    held = HeldOut.of_fold(np.arange(len(values)), curves, model.grouping, model.timeline, commonest)
    return Evaluation(held, outcome, model.timeline, ensemble.labels, seed, 1, model.grouping.names)


def _at_landmarks(
    model: Model, cohort: Cohort, baseline: Floats, columns: Mapping[str, str], constants: Mapping[str, Any], seed: int
) -> tuple[Floats, Outcome, Floats]:
    """The values, follow-up and landmark of each patient at each landmark where they would be given an estimate."""
    assert model.landmarks
    visits = cohort.visits
    times = model.landmarks.times[model.landmarks.limits > 0] if visits else np.zeros(1)
    outcome, at = stacked(cohort.outcome, times, model.timeline.limit, seed)
    assert outcome.patient is not None
    values = baseline[outcome.patient]
    kept = np.ones(len(at), bool)
    if visits:
        records = visit_records(model, cohort, columns, constants)
        for landmark in times[1:]:
            then = at_landmark(records, visits.patient, visits.months, np.full(len(cohort), landmark))
            patients = outcome.patient[at == landmark]
            values[at == landmark] = then.values[patients]
            kept[at == landmark] = ~then.refused[patients]
    return values[kept], outcome[kept], at[kept]


def _has_fingerprint(model: Model, cohort: Cohort) -> bool:
    card = model.card
    known = [card.fingerprint, *(own.fingerprint for own in card.origins), *(own.fingerprint for own in card.members)]
    return cohort.fingerprint in known


def seen_patients(model: Model, cohort: Cohort, values: Floats) -> int:
    """About how many of these patients the model was built on, by its card alone; 0 unless that is beyond doubt."""
    return len(cohort) if _has_fingerprint(model, cohort) else seems_shared(model, values, cohort.outcome)


def _gave_the_baseline(model: Model, given: Cohort, kept: Cohort, values: Floats) -> bool:
    return _has_fingerprint(model, given) or seen_patients(model, kept, values) > 0


def _shared(model: Model, cohort: Cohort, values: Floats, training: Cohort | None) -> Bools:
    shared = np.zeros(len(cohort), bool)
    if model.card.published:  # its coefficients saw none of them, so they can still test its ranking
        return shared
    if training is not None:
        theirs = training.with_variables([variable.name for variable in model.recorded_variables])
        shared = shared_patients(model, values, cohort.outcome, model.at_baseline(theirs.values), theirs.outcome)
        seen = len(cohort) if shared.all() or _has_fingerprint(model, cohort) else 0
    else:
        seen = seen_patients(model, cohort, values)
    if seen:
        which = (
            f"about {significant(seen, 2):,.0f} of these patients"
            if 0 < seen < 0.9 * len(cohort)
            else "this very cohort"
        )
        raise InputError(f"The model was built on {which}, so it would flatter. Validate it on other patients.")
    return shared


def refuse_other_endpoint(model: Model, cohort: Cohort) -> None:
    card = model.card
    ours = next((own for own in (topic_of(card.event_phrase), card.endpoint) if own not in ("", UNNAMED)), UNNAMED)
    theirs = cohort.endpoint
    if cohort.settings.death and ours == theirs and card.event_name != "event":  # it says what a death counts as
        ours = card.event_name
        theirs = event_in_words(cohort.settings)
    if UNNAMED not in (ours, theirs) and ours != theirs and "other-endpoint" not in cohort.settings.accept:
        raise Question(
            f"The model's endpoint is {ours}, but the outcome read from {cohort.name} is {theirs}. Choose the "
            "columns of the same endpoint.",
            "Use --time and --event; or, if the two are the same, give --accept other-endpoint.",
            [Fix("They are the same endpoint", {"accept": "other-endpoint"})],
            [cohort.settings.time or cohort.settings.end, cohort.settings.event],
        )


def _compare_causes(model: Model, cohort: Cohort) -> None:
    """Competing events that were recorded as censoring would make the observed risk too high."""
    if model.ensemble.competing and cohort.outcome.competing is None and "no-competing" not in cohort.settings.accept:
        raise Question(
            f"The model allows for {model.card.competing_name or 'a competing event'}, but {cohort.name} names no "
            "competing event. Say which status means it.",
            "Use --competing-value; or, if no patient had one, give --accept no-competing.",
            [Fix("No patient had one", {"accept": "no-competing"})],
            [cohort.settings.event],
        )
