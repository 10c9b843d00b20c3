"""One patient's visits under a model of visits: the outlook from today, and how it has moved since baseline."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.bedside.form import Form, Visit
from hlpl_core.clinical.dictionary import Concept
from hlpl_core.clinical.units import DURATION
from hlpl_core.cohort.cells import to_number
from hlpl_core.errors import InputError
from hlpl_core.model.fields import Fields
from hlpl_core.model.forecast import Forecast
from hlpl_core.model.record import Records
from hlpl_core.model.shapley import shapley_values
from hlpl_core.model.visit_records import at_landmark
from hlpl_core.sentences import say

_ROUNDS = 16  # of orders in which the changes are made
TIME_WORDS = {word: unit.in_base for unit in DURATION for word in (unit.name[0], *unit.plain_spellings)}


def _months(text: str, complaint: str) -> float:
    """From a number of months, or one with its own unit, such as '1 year'."""
    word = re.split(r"[\d\s]", text)[-1]
    length = TIME_WORDS.get(word.lower())
    months = to_number(text.removesuffix(word).strip(), None) * length if length else to_number(text, None)
    if not np.isfinite(months) or months < 0:
        raise InputError(say(complaint))
    return months


@dataclass(frozen=True, eq=False)
class Course:
    fields: Fields
    form: Form
    visits: list[Visit]  # baseline first, and in order of time
    months: Floats  # of each
    today: float

    @classmethod
    def of(cls, fields: Fields, form: Form) -> "Course":
        """Raises `InputError` while a time is missing or out of order. A visit with no values does not count."""
        visits = [visit for visit in form.visits if any(map(visit.form.typed, fields.changing))]
        months = [_months(visit.month, "visit_untimed") for visit in visits]
        if len({0, *months}) <= len(months):
            raise InputError(say("same_time"))
        last = max(months, default=0.0)
        today = _months(form.today, "today_untimed") if form.today else last
        if today < last:
            raise InputError(say("before_visit", today=f"{today:g}", last=f"{last:g}"))
        in_order = [Visit(form), *(visits[place] for place in np.argsort(months))]
        return cls(fields, form, in_order, np.r_[0, np.sort(months)], today)

    @cached_property
    def _visit_records(self) -> Records:
        return self.form.records([visit.form for visit in self.visits], self.fields)

    def record(self, at: float | None = None) -> Records:
        """From what was known by month `at`; by default, today."""
        when = np.array([self.today if at is None else at])
        return at_landmark(self._visit_records, np.zeros(len(self.months), int), self.months, when)

    def latest(self, concept: Concept) -> Form:
        """The form of the last visit at which this was recorded."""
        return next((visit.form for visit in reversed(self.visits) if visit.form.typed(concept)), self.form)

    def history(self, horizon: float) -> tuple[Floats, Floats]:
        """The visits, and today, that give an estimate: their months, and the risk with its range, (3, months)."""
        records = {float(at): self.record(at) for at in np.unique([*self.months, self.today])}
        usable = {at: record.values for at, record in records.items() if not record.refused[0]}
        return np.array(list(usable)), Forecast(self.fields.model, np.vstack([*usable.values()])).risk([horizon])[
            :, :, 0
        ]

    def changes(self, since: float, horizon: float) -> tuple[dict[int, float], float]:
        """What each variable's change adds to the risk since month `since`, by position; and what time alone adds.

        These are Shapley values against the patient as they were then, so they add up to the whole move.
        """
        model = self.fields.model
        assert model.landmarks
        then, now = (model.preparation.design(self.record(at).values) for at in (since, self.today))
        owners = model.owners
        players = np.unique(owners[(now != then)[0]])

        def risk(design: Floats) -> Floats:
            return 1 - model.timeline.at(model.ensemble.curves(model.ensemble.scores(design)), [horizon])

        shares = shapley_values(risk, now, then, owners, players, _ROUNDS)[0][0, :, 0]
        return {int(p): float(shares[p]) for p in players if p < model.landmarks.recorded}, float(shares[-1])
