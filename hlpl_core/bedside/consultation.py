"""One patient in one situation: which model applies, what is still to be asked, and the scores and group figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hlpl_core.bedside.course import Course
from hlpl_core.bedside.form import Form
from hlpl_core.bedside.outlook import Obstacle, Outlook, obstacle, timeline_from
from hlpl_core.bedside.stand_ins import number_behind, settled_levels
from hlpl_core.clinical.dictionary import Concept
from hlpl_core.clinical.pathway import SITUATIONS, group_figures, scores_for, usual_inputs, withheld_figures
from hlpl_core.clinical.scores import INPUTS, Account, Score, account
from hlpl_core.errors import InputError
from hlpl_core.model.eligibility import UNKNOWN
from hlpl_core.model.fields import Fields
from hlpl_core.model.record import Records
from hlpl_core.sentences import say
from hlpl_core.wording import in_sentence, listing

LATER_VISIT = "later_visit"


@dataclass(frozen=True, eq=False)
class Consultation:
    """Without a `situation`, it is of one model that the user chose."""

    situation: str | None  # a key of SITUATIONS
    models: Sequence[Fields]  # the preferred first; the last needs the least
    form: Form
    answers: Mapping[str, bool]  # by the statement of a condition

    @cached_property
    def plain_record(self) -> Records:
        """For no model, as the Scores screen has it."""
        return self.form.record()

    @cached_property
    def settled(self) -> dict[str, str]:
        """By field, the level that other values give it. A user's own model may code its levels in any way."""
        if self.situation is None:
            return {}
        return {key: level for own in self.models for key, level in settled_levels(own, self.plain_record).items()}

    @cached_property
    def _completed(self) -> Form:
        """A stage that the clinician chose outranks the one worked out. A band comes only from its number."""
        shown = {field.key for field in self.every_field}
        bands = {field.key for own in self.models for field in own.free} - shown
        typed = {key: text for key, text in self.form.values.items() if key not in bands}
        return replace(self.form, values=self.settled | typed)

    @cached_property
    def _records(self) -> list[Records]:
        """For each model in turn, until one has enough to go on."""
        records = []
        for fields in self.models:
            records.append(self._completed.record(fields))
            if not records[-1].too_unknown[0]:
                break
        return records

    @property
    def record(self) -> Records:
        """At baseline, for the model in use."""
        return self._records[-1] if self.models else self.plain_record

    @property
    def fields(self) -> Fields | None:
        """Of the model in use."""
        return self.record.fields

    @property
    def why_this_model(self) -> str:
        if len(self.models) < 2:
            return ""
        assert self.situation
        name = SITUATIONS[self.situation].preferred
        preferred = self._records[0]
        if self.record is preferred:
            return f"This is {name}, since all its values are known."
        lacking = [slot.field for slot in self.models[0].slots if np.isnan(preferred.values[0, slot.position])]
        names = listing((in_sentence(field.label) for field in lacking), 7)
        return f"This is HLPL's simpler model, since {name} also needs {names}."

    def _is_known(self, field: Concept) -> bool:
        return self.form.typed(field) is not None

    @cached_property
    def asked(self) -> list[Concept]:
        """What the model that needs the least asks for or, with no model, what the scores do."""
        if not self.models:
            return self.for_scores
        return self._asked_by(self.models[-1])

    @cached_property
    def for_preferred(self) -> list[Concept]:
        """What the preferred model needs besides."""
        keys = {field.key for field in self.asked}
        return [field for own in self.models[:-1] for field in self._asked_by(own) if field.key not in keys]

    def _asked_by(self, fields: Fields) -> list[Concept]:
        numbers = {slot.field.key: number_behind(slot) for slot in fields.slots} if self.situation else {}
        return [numbers.get(field.key) or field for field in fields.free]

    @cached_property
    def for_scores(self) -> list[Concept]:
        """What the scores need and no model asks for."""
        taken = {field.key for own in self.models for field in self._asked_by(own)}
        wanted = usual_inputs(scores_for(self.situation)) if self.situation else set()
        return [field for key, field in INPUTS.items() if key in wanted - taken]

    @property
    def every_field(self) -> list[Concept]:
        return list({field.key: field for field in (*self.asked, *self.for_preferred, *self.for_scores)}.values())

    @property
    def is_empty(self) -> bool:
        return not any(map(self._is_known, self.every_field))

    @cached_property
    def questions(self) -> dict[str, bool | None]:
        """The conditions that the values do not settle, and their answers. One that was denied stays, to be undone."""
        if self.fields is None:
            return {}
        unsettled = self.record.rules(0, UNKNOWN)
        statements = [rule.statement for rule in self.fields.model.card.text.eligibility]
        answers = {statement: self.answers.get(statement) for statement in statements}
        return {statement: answer for statement, answer in answers.items() if statement in unsettled or answer is False}

    def estimate(self, months: float | None = None) -> Outlook | Obstacle:
        """At `months`, if the model has that horizon; or why there is none."""
        fields = self.fields
        assert fields
        if denied := [in_sentence(statement) for statement, answer in self.questions.items() if answer is False]:
            return Obstacle(say("denied", conditions=listing(denied)), ineligible=True)
        try:
            course = Course.of(fields, self._completed) if fields.model.landmarks else None
        except InputError as problem:
            return Obstacle(problem.message)
        record = course.record() if course else self.record
        if stopped := obstacle(record):
            return stopped
        if self.situation == LATER_VISIT and course and not course.today:
            return Obstacle("Now enter the later visit: when it was, and what was found.", waiting=True)
        if None in self.questions.values():
            return Obstacle(say("unconfirmed"), waiting=True)
        timeline = timeline_from(fields.model, course.today if course else 0)
        horizon = months if months is not None and months in timeline.horizons else timeline.main_horizon
        return Outlook(fields, self._completed, record, horizon, course)

    @cached_property
    def scores(self) -> list[tuple[Score, Account]]:
        known = self.plain_record.known()
        return [(score, account(score, known)) for score in (scores_for(self.situation) if self.situation else ())]

    @cached_property
    def group_figures(self) -> list[str]:
        if self.situation is None:
            return []
        known = self.plain_record.known()
        return group_figures(self.situation, known) + withheld_figures(self.situation, known)

    @property
    def scores_note(self) -> str:
        if self.situation == LATER_VISIT or self.form.unused_visits:
            return "These scores use the values of the first visit, not today's."
        return ""

    @property
    def entered(self) -> list[tuple[str, str]]:
        """Each value that was typed, with its label; for a model of visits, those of baseline."""
        shown = {field.key for field in self.every_field}
        wanted = {key for score, _ in self.scores for key in score.inputs} - shown
        fields = [*self.every_field, *(field for key, field in INPUTS.items() if key in wanted)]
        return [(field.label, self.form.shown(field)) for field in fields if self._is_known(field)]
