"""One patient's estimate, in words that need no statistics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.bedside.form import Form
from hlpl_core.figures.shap_plots import rounded_steps
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.explanation import Explanation
from hlpl_core.model.fields import Fields, Slot
from hlpl_core.model.model import Model
from hlpl_core.model.record import Records
from hlpl_core.wording import count, duration, in_sentence, listing

DISCLAIMER = "HLPL is for research and teaching, and is not a medical device."
EXAMPLE = "An example, not a real patient."
MOST_STEPS = 8  # variables with a bar of their own in the waterfall


def out_of_100(share: float) -> int:
    """Never 0 or 100: nothing here is certain."""
    return int(np.clip(round(100 * share), 1, 99))


@dataclass(frozen=True)
class Obstacle:
    """Why there is no estimate."""

    message: str
    ineligible: bool = False
    waiting: bool = False  # nothing is wrong; more is needed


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

    @property
    def model(self) -> Model:
        return self.fields.model

    @property
    def values(self) -> Floats:
        return self.record.values

    @cached_property
    def _design(self) -> Floats:
        return self.model.preparation.design(self.values)

    @cached_property
    def curve(self) -> Floats:
        """(1, g)"""
        return self.model.ensemble.curves(self.model.ensemble.scores(self._design))

    def survival(self, months: Floats | list[float]) -> Floats:
        """(3, months): the estimate, and the low and high ends of its range."""
        return np.vstack(
            [
                self.model.timeline.at(self.curve, months),
                *self.model.ranges(self.values, self._design, self.curve, months),
            ]
        )

    @cached_property
    def living(self) -> list[int]:
        """Out of 100 at the horizon in view: the estimate, then its range."""
        return list(map(out_of_100, self.survival([self.months])[:, 0]))

    def when(self, months: float) -> str:
        zero = self.model.card.text.time_zero
        return f"{duration(months)} after {zero}" if zero else f"after {duration(months)}"

    @property
    def sentence(self) -> str:
        value, low, high = self.living
        return (
            f"Of 100 patients like this one, about {value} are {self.model.card.state} {self.when(self.months)} "
            f"(likely range {low} to {high})."
        )

    @property
    def elsewhere(self) -> list[str]:
        """What happened where the model was tested on other patients."""
        card = self.model.card
        return [
            f"In {tested.name}, of {tested.c_index.n:,} comparable patients, {out_of_100(seen.observed)} in 100 "
            f"were {card.state} at "
            f"{duration(self.months)}, where this model expected {out_of_100(seen.predicted)}."
            for tested in card.evidence
            if tested.external
            for seen in tested.survival
            if seen.months == self.months
        ]

    def table(self) -> pd.DataFrame:
        timeline = self.model.timeline
        cohort = timeline.at(self.model.cohort_survival[None], timeline.horizons)[0]
        rows = [
            (
                duration(months),
                str(out_of_100(value)),
                f"{out_of_100(low)} to {out_of_100(high)}",
                str(out_of_100(average)),
            )
            for months, average, value, low, high in zip(
                timeline.horizons, cohort, *self.survival(timeline.horizons), strict=True
            )
        ]
        return pd.DataFrame(
            rows, columns=["Time", f"{self.model.card.state.capitalize()}, of 100", "Likely range", "Whole cohort"]
        )

    def times(self) -> dict[str, str]:
        """By when a quarter, a half and three quarters of such patients have had the event."""
        if self.model.timeline.yes_or_no:
            return {}
        timeline = self.model.timeline
        cases = {"Worse case": 0.75, "Typical": 0.5, "Better case": 0.25}
        reached = {name: timeline.time_to(self.curve, share)[0] for name, share in cases.items()}
        return {
            name: f"over {duration(timeline.limit)}" if np.isnan(t) else count(max(1, round(t)), "month")
            for name, t in reached.items()
        }

    @property
    def risk_group(self) -> str:
        return self.model.grouping.names[self.model.grouping.risk_group(self.model.timeline.risk(self.curve))[0]]

    @property
    def cluster(self) -> int:
        return int(self.model.ensemble.features.clustering(self._design)[0]) + 1

    @cached_property
    def explanation(self) -> Explanation:
        return self.model.explanations(self.values, [self.months])[ENSEMBLE, self.months]

    @cached_property
    def shown_values(self) -> dict[int, str]:
        """Each variable's value in the unit in which it was typed."""
        shown = {p: self.model.variables[p].show(self.values[0, p]) for p in self.model.used_variables.tolist()}
        return shown | {s.position: self.form.shown(s.field) for s in self.fields.slots if self.form.typed(s.field)}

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
            effect = (
                f"{'raises' if points > 0 else 'lowers'} the risk by about {abs(points)} in 100"
                if points
                else "makes little difference"
            )
            said.append(f"{explanation.variables[p].label} ({self.shown_values[p]}) {effect}.")
        return said

    def given(self, lived: float) -> dict[float, float]:
        """Survival to each later horizon, for a patient who has reached `lived` months without the event."""
        timeline = self.model.timeline
        now, *later = timeline.at(self.curve, [lived, *timeline.horizons])[0]
        return {
            months: share / max(now, 1e-12)
            for months, share in zip(timeline.horizons, later, strict=True)
            if months > lived
        }

    @property
    def cautions(self) -> list[str]:
        """What was doubted or read in a special way, and yet gave an estimate."""
        return self.record.said(0, "remark")

    @property
    def marks(self) -> list[str]:
        """What must go with the estimate wherever it is copied or printed."""
        return [EXAMPLE] * self.form.example + self.model.card.warnings + self.cautions

    @property
    def entered(self) -> list[tuple[str, str]]:
        """Each known value, with its label."""
        typed = [
            (
                concept.label,
                self.form.shown(concept) + (" (rare)" if self.record.said(0, "rare", key=concept.key) else ""),
            )
            for concept in self.fields.every
            if self.form.typed(concept)
        ]
        return typed + [
            (slot.field.label, f"{self.shown_values[slot.position]} (worked out)") for slot in self.worked_out
        ]

    @property
    def worked_out(self) -> list[Slot]:
        """Not typed, but settled by other values."""
        blank = [slot for slot in self.fields.slots if not self.form.typed(slot.field) and not slot.variable.optional]
        return [slot for slot in blank if not np.isnan(self.values[0, slot.position])]

    @property
    def unknown(self) -> list[str]:
        return [
            in_sentence(self.model.variables[p].label) for p in self.model.used_variables if np.isnan(self.values[0, p])
        ]

    @property
    def for_notes(self) -> str:
        card = self.model.card
        entered = [f"{in_sentence(label)} {value}" for label, value in self.entered]
        estimates = ", ".join(
            f"{value}% ({spread}) at {time}" for time, value, spread, _ in self.table().itertuples(index=False)
        )
        parts = [
            *self.marks,
            f"HLPL estimate, {card.title}: {card.state} {estimates}; {self.risk_group} risk.",
            f"Values: {listing(entered, 12)}.",
            *([f"Unknown: {listing(self.unknown)}."] if self.unknown else []),
        ]
        return " ".join([*parts, card.basis, *self.elsewhere])
