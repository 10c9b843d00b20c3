"""One patient's estimate, in words that need no statistics."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.bedside.course import Course
from hlpl_core.bedside.form import Form
from hlpl_core.clinical.dictionary import Concept
from hlpl_core.figures.shap_plots import rounded_steps
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.explanation import Explanation
from hlpl_core.model.fields import Fields, Slot
from hlpl_core.model.forecast import Forecast
from hlpl_core.model.model import Model
from hlpl_core.model.record import Records
from hlpl_core.model.timeline import Timeline
from hlpl_core.sentences import say
from hlpl_core.wording import capitalised, count, duration, in_sentence, listing

DISCLAIMER = "HLPL is for research and teaching, and is not a medical device."
EXAMPLE = "An example, not a real patient."
MOST_STEPS = 8  # variables with a bar of their own in the waterfall
CASES = {"Worse case": 0.75, "Typical": 0.5, "Better case": 0.25}  # the share still free of the event


def out_of_100(share: float) -> int:
    """Never 0 or 100: nothing here is certain."""
    return int(np.clip(round(100 * share), 1, 99))


def _effect(points: int) -> str:
    if not points:
        return say("little")
    return say("raises" if points > 0 else "lowers", points=abs(points))


@dataclass(frozen=True)
class Obstacle:
    """Why there is no estimate."""

    message: str
    ineligible: bool = False
    waiting: bool = False  # nothing is wrong; more is needed


def timeline_from(model: Model, at: float) -> Timeline:
    """As far ahead as follow-up supports from this month since baseline."""
    if model.landmarks is None:
        return model.timeline
    return model.timeline.until(max(float(model.landmarks.limit_at(at)), model.timeline.grid[1]))


def obstacle(record: Records) -> Obstacle | None:
    if not record.refused[0]:
        return None
    mistaken = bool(record.having("unreadable", "impossible", "contradiction")[0])
    ineligible = not mistaken and bool(record.ineligible[0] or record.having("unseen")[0])
    return Obstacle(record.refusal(0), ineligible, waiting=not mistaken and not ineligible)


@dataclass(frozen=True, eq=False)
class Outlook:
    fields: Fields
    form: Form
    record: Records  # of that form
    months: float  # the horizon in view
    course: Course | None = None  # under a model of visits

    @property
    def model(self) -> Model:
        return self.fields.model

    @property
    def values(self) -> Floats:
        return self.record.values

    @property
    def today(self) -> float:
        """The month since baseline that horizons count from."""
        return self.course.today if self.course else 0.0

    @cached_property
    def timeline(self) -> Timeline:
        return timeline_from(self.model, self.today)

    @cached_property
    def forecast(self) -> Forecast:
        return Forecast(self.model, self.values)

    @property
    def curve(self) -> Floats:
        """(1, g): the chance of not having had the event."""
        return self.forecast.curves

    @property
    def competes(self) -> bool:
        """If so, the headline figures are of those who have had the event; otherwise, of those who have not."""
        return self.model.ensemble.competing is not None

    @property
    def verb(self) -> str:
        """Completes "about 60 ..." for the headline figures."""
        card = self.model.card
        return card.having_had if self.competes else f"are {card.state}"

    @property
    def measure(self) -> str:
        """The title of the headline figures."""
        return capitalised(self.verb.partition(" ")[2])

    @property
    def has_cohort(self) -> bool:
        """A published equation may have met none. It then has no range, and no whole cohort to be set beside."""
        return self.model.uncertainty.known

    def chances(self, months: Floats | list[float], own_hospital: bool = False) -> Floats:
        """(3, months): the headline chance, and the low and high ends of its range.

        Until the model is recalibrated locally, that is the range for other hospitals, unless its own is asked for.
        """
        chance = self.forecast.risk if self.competes else self.forecast.survival
        found = chance(months, self.model.elsewhere is not None and not own_hospital)[:, 0]
        return found if self.has_cohort else found[[0, 0, 0]]

    @property
    def range_name(self) -> str:
        return "Likely range" if self.model.elsewhere is None else "Range across hospitals"

    @property
    def own_range(self) -> list[str]:
        """What the range means, where it is that for other hospitals."""
        if self.model.elsewhere is None:
            return []
        _, low, high = map(out_of_100, self.chances([self.months], own_hospital=True)[:, 0])
        return [say("own_range", low=low, high=high)]

    def of_cohort(self, months: Floats | list[float]) -> Floats:
        """The same chance in the model's whole cohort."""
        free = self.model.timeline.at(self.model.cohort_survival[None], months)[0]
        return 1 - free if self.competes else free

    def other_outcomes(self, months: Floats | list[float]) -> dict[str, Floats]:
        """Beside the event, where events compete: by title, the chance of a competing event first, and of neither."""
        if not self.competes:
            return {}
        first = f"{capitalised(self.model.card.competing_phrase)} first"
        return {first: self.forecast.competing(months)[0], "Neither": self.forecast.survival(months)[0, 0]}

    @cached_property
    def headline(self) -> list[int]:
        """Out of 100 at the horizon in view: the estimate, then its range."""
        return list(map(out_of_100, self.chances([self.months])[:, 0]))

    def hundred(self, months: float) -> list[int]:
        """Where events compete, how 100 patients divide: the event, a competing event first, and neither."""
        event = out_of_100(self.chances([months])[0, 0])
        competing = min(round(100 * self.forecast.competing([months])[0, 0]), 100 - event)
        return [event, competing, 100 - event - competing]

    def when(self, months: float) -> str:
        if self.today:
            return say("from_now", time=duration(months))
        zero = self.model.card.text.time_zero
        return say("after_zero" if zero else "after", time=duration(months), zero=zero)

    @property
    def sentence(self) -> str:
        value, low, high = self.headline
        card = self.model.card
        since = say("since", time=duration(self.today), zero=card.text.time_zero or "baseline") if self.today else ""
        spread = say("hospital_range" if self.model.elsewhere else "likely_range", low=low, high=high)
        bracket = f" ({spread})" if self.has_cohort else ""
        said = say("estimate", since=since, value=value, verb=self.verb, when=self.when(self.months), bracket=bracket)
        if not self.competes:
            return said
        _, competing, neither = self.hundred(self.months)
        few = say("some" if competing else "under_one", number=competing)
        return f"{said} {say('competing', few=few, name=card.competing_phrase, neither=neither)}"

    @property
    def elsewhere(self) -> list[str]:
        """What happened where the model was tested on other patients."""
        card = self.model.card
        verb = card.having_had.replace("have", "had", 1) if self.competes else f"were {card.state}"

        def headline(free: float) -> int:
            return out_of_100(1 - free if self.competes else free)

        return [
            f"In {tested.name}, of {tested.c_index.n:,} comparable patients{tested.starting}, "
            f"{headline(seen.observed)} in 100 {verb} at {duration(self.months)}, "
            f"where this model expected {headline(seen.predicted)}."
            for tested in card.evidence
            if tested.external
            for seen in tested.survival
            if seen.months == self.months
        ]

    def table(self) -> pd.DataFrame:
        horizons = self.timeline.horizons
        value, low, high = ([str(out_of_100(share)) for share in row] for row in self.chances(horizons))
        columns = {
            "From now" if self.today else "Time": list(map(duration, horizons)),
            f"{self.measure}, of 100": value,
            self.range_name: [f"{least} to {most}" for least, most in zip(low, high, strict=True)],
        }
        if not self.has_cohort:
            return pd.DataFrame(columns).drop(columns=self.range_name)
        if self.competes:
            others = np.array(list(map(self.hundred, horizons)))[:, 1:].T.astype(str)
            return pd.DataFrame(columns | dict(zip(self.other_outcomes(horizons), others.tolist(), strict=True)))
        return pd.DataFrame(columns | {"Whole cohort": [str(out_of_100(share)) for share in self.of_cohort(horizons)]})

    def times(self) -> dict[str, str]:
        """By when a quarter, a half and three quarters of such patients have had the event, if all would in time."""
        timeline = self.timeline
        if timeline.yes_or_no or self.competes:
            return {}
        reached = {
            name: timeline.time_to(self.curve[:, : len(timeline.grid)], share)[0] for name, share in CASES.items()
        }
        return {
            name: f"over {duration(timeline.limit)}" if np.isnan(t) else count(max(1, round(t)), "month")
            for name, t in reached.items()
        }

    @property
    def risk_group(self) -> str:
        return self.model.grouping.names[self.model.grouping.risk_group(self.model.timeline.risk(self.curve))[0]]

    @property
    def cluster(self) -> int:
        return int(self.model.ensemble.features.clustering(self.forecast.design)[0]) + 1

    @property
    def likeliest_class(self) -> str:
        """Where events compete, the classes divide the time to the event, and the last is not one of survivors."""
        timeline = self.model.timeline
        card = self.model.card
        chances = timeline.class_probabilities(self.curve)
        own = self.model.grouping.survival_class(chances)[0]
        name = timeline.class_names[own].lower()
        chance = f"with a chance of {out_of_100(chances[0, own])} in 100"
        if not self.competes:
            return f"Survival class: {name}, {chance}."
        last = f"not by {timeline.edges[-1]:g} months"
        return (
            f"Time to {card.event_phrase}: {last if own == len(timeline.edges) else name}, {chance}. "
            f"“{capitalised(last)}” includes those for whom {card.competing_phrase} comes first."
        )

    @cached_property
    def explanation(self) -> Explanation:
        return self.model.explanations(self.values, [self.months])[ENSEMBLE, self.months]

    @cached_property
    def shown_values(self) -> dict[int, str]:
        """Each variable's value in the unit in which it was typed."""
        shown = {p: self.model.variables[p].show(self.values[0, p]) for p in range(len(self.model.variables))}
        forms = [(slot, self._latest(slot.field)) for slot in self.fields.slots]
        return shown | {slot.position: form.shown(slot.field) for slot, form in forms if form.typed(slot.field)}

    def _latest(self, concept: Concept) -> Form:
        return self.course.latest(concept) if self.course else self.form

    def _points(self) -> dict[int, int]:
        """Each bar of the waterfall, by position, rounded as it is there."""
        effects = self.explanation.contributions[0]
        ranked = self.explanation.ranked()
        shown = ranked[:MOST_STEPS]
        rest = ranked[MOST_STEPS:]
        steps = np.array([*effects[shown], *([effects[rest].sum()] if rest else [])])
        *_, rounded = rounded_steps(100 * self.explanation.base, 100 * steps, 0)
        return dict(zip(shown, map(int, rounded), strict=False))

    def reasons(self) -> list[str]:
        """Treatment is never offered as a reason, since it would be read as a benefit."""
        explanation = self.explanation
        treatment = self.fields.treatment
        known = [
            (p, points)
            for p, points in self._points().items()
            if not np.isnan(self.values[0, p]) and not (treatment and p == treatment.position)
        ]
        said = []
        for p, points in known[:3]:
            label = explanation.variables[p].label
            said.append(say("reason", label=label, value=self.shown_values[p], effect=_effect(points)))
        return said

    def given(self, lived: float) -> dict[float, float]:
        """The headline chance at each later horizon, for a patient who has reached `lived` months with no event."""
        later = [months for months in self.timeline.horizons if months > lived]
        free = max(self.forecast.survival([lived])[0, 0, 0], 1e-12)
        now, *risks = self.forecast.risk([lived, *later])[0, 0]
        return {
            months: (risk - now) / free if self.competes else 1 - (risk - now) / free
            for months, risk in zip(later, risks, strict=True)
        }

    def moves(self) -> list[str]:
        """How the estimate has moved since the first visit that gave one, and which changes moved it."""
        if self.course is None or len(times := (history := self.course.history(self.months))[0]) < 2:
            return []
        risk_then = history[1][0, 0]
        then = out_of_100(risk_then if self.competes else 1 - risk_then)
        start = f"At {duration(times[0])}" if times[0] else "At baseline"
        expected = self.verb if self.competes else f"be {self.model.card.state}"
        said = [
            f"{start}, about {then} of 100 were expected to {expected} {duration(self.months)} later. "
            f"Counting from today, it is {self.headline[0]}."
        ]
        changes, of_time = self.course.changes(times[0], self.months)
        earlier = replace(self, record=self.course.record(times[0]), course=None).shown_values
        largest_first = sorted(changes, key=lambda p: -abs(changes[p]))
        steps = [changes[p] for p in largest_first]
        names = [
            f"{self.model.variables[p].label}, from {earlier[p]} to {self.shown_values[p]}," for p in largest_first
        ]
        for name, step in zip([*names, "Having come this far"], [*steps, of_time], strict=True):
            if points := round(100 * step):
                said.append(f"{name} {_effect(points)}.")
        return said

    @property
    def cautions(self) -> list[str]:
        """What was doubted or read in a special way, and yet gave an estimate."""
        said = self.record.said(0, "remark")
        if (competing := self.model.ensemble.competing) and competing.is_plain:
            said.append(say("plain_competing", name=self.model.card.competing_phrase))
        return said

    @property
    def marks(self) -> list[str]:
        """What must go with the estimate wherever it is copied or printed."""
        return [EXAMPLE] * self.form.example + self.model.card.warnings + self.cautions

    @property
    def entered(self) -> list[tuple[str, str]]:
        """Each known value, with its label."""
        typed = [
            (concept.label, form.shown(concept) + (" (rare)" if self.record.said(0, "rare", key=concept.key) else ""))
            for concept in self.fields.every
            if (form := self._latest(concept)).typed(concept)
        ]
        if self.course and len(self.course.months) > 1:
            typed.append(("Last visit", f"at {duration(self.course.months[-1])}"))
        return typed + [
            (slot.field.label, f"{self.shown_values[slot.position]} (worked out)") for slot in self.worked_out
        ]

    @property
    def worked_out(self) -> list[Slot]:
        """Not typed, but settled by other values."""
        blank = [
            slot
            for slot in self.fields.slots
            if not self._latest(slot.field).typed(slot.field) and not slot.variable.optional
        ]
        return [slot for slot in blank if not np.isnan(self.values[0, slot.position])]

    @property
    def unknown(self) -> list[str]:
        return [in_sentence(self.model.variables[p].label) for p in self.model.inputs if np.isnan(self.values[0, p])]

    @property
    def for_notes(self) -> str:
        card = self.model.card
        entered = [f"{in_sentence(label)} {value}" for label, value in self.entered]
        estimates = ", ".join(
            f"{value}% ({rest[0]}) at {time}" if rest else f"{value}% at {time}"
            for time, value, *rest in self.table().itertuples(index=False)
        )
        start = f" from {duration(self.today)} after baseline" if self.today else ""
        spread = "where four hospitals in five would fall" if self.model.elsewhere else "the likely range (95%)"
        parts = [
            *self.marks,
            f"HLPL estimate{start}, {card.title}: {in_sentence(self.measure)} {estimates}; {self.risk_group} risk.",
            *([f"Brackets give {spread}."] if self.has_cohort else []),
            f"Values: {listing(entered, 12)}.",
            *([f"Unknown: {listing(self.unknown)}."] if self.unknown else []),
        ]
        return " ".join([*parts, card.basis, *self.elsewhere])
