"""What has been typed of one patient, and how it becomes a patient record."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hlpl_core.clinical.dictionary import Concept
from hlpl_core.clinical.scores import INPUTS
from hlpl_core.clinical.units import Unit, find_unit
from hlpl_core.cohort.cells import tidy, to_number
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.variable import Origin
from hlpl_core.model.fields import Fields
from hlpl_core.model.record import Records, read_records
from hlpl_core.wording import significant


@dataclass
class Visit:
    form: "Form"  # what was found then
    month: str = ""  # since baseline, as typed
    mark: str = field(default_factory=lambda: secrets.token_hex(4))  # so that its boxes never pass to another visit


@dataclass
class Form:
    values: dict[str, str] = field(default_factory=dict)  # by field, as typed
    units: dict[str, str] = field(default_factory=dict)
    example: bool = False  # begun from the made-up patient
    visits: list[Visit] = field(default_factory=list)  # after baseline, for a model of visits
    today: str = ""  # months since baseline, as typed; if empty, the last visit's

    def add_visit(self) -> None:
        """A double click adds one."""
        if all(visit.month or visit.form.values for visit in self.visits):
            self.visits.append(Visit(Form(units=self.units)))

    def remove_visit(self, mark: str) -> None:
        self.visits = [visit for visit in self.visits if visit.mark != mark]

    @property
    def unused_visits(self) -> str:
        """To be said wherever only the first visit's values are read."""
        if not any(visit.form.values for visit in self.visits):
            return ""
        return "These are the first visit's values. The later visits that you entered are not used here."

    def set(self, concept: Concept, text: str | None) -> None:
        """An empty box means unknown."""
        self.unit(concept)
        self.values.pop(concept.key, None)
        if text and text.strip():
            self.values[concept.key] = text.strip()

    def unit(self, concept: Concept) -> Unit:
        """The first unit that a field is shown in stays, on every screen, until the user changes it."""
        return find_unit(concept.units, self.units.setdefault(concept.key, concept.units[0].name)) or concept.units[0]

    def typed(self, concept: Concept) -> str | None:
        text = self.values.get(concept.key)
        if concept.levels:
            return text if text in concept.levels else None
        # A number typed for another model, in a unit that this field lacks, must not be read in this field's unit.
        return text if self.unit(concept).name == self.units[concept.key] else None

    def shown(self, concept: Concept) -> str:
        text = self.typed(concept)
        if text is None or concept.levels:
            return text or "Unknown"
        value = to_number(text, None)
        return text if np.isnan(value) else f"{value:,.10g} {self.unit(concept).name}".strip()

    def record(self, fields: Fields | None = None) -> Records:
        """For a model or, with none, for the published scores."""
        return self.records([self], fields)

    def records(self, forms: Sequence["Form"], fields: Fields | None) -> Records:
        """A row for each of `forms`, which are in this one's units."""
        every = INPUTS | ({concept.key: concept for concept in fields.every} if fields else {})
        rows = [
            {key: text for key, concept in every.items() if key in form.values and (text := form.typed(concept))}
            for form in forms
        ]
        frame = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)
        sources = {key: Origin(column=key, unit=self.unit(every[key]).name) for key in frame}
        return read_records(Table(frame), sources, fields)

    def fill_example(self, fields: Fields) -> None:
        """A made-up patient with the cohort's typical values."""
        self.example = True
        for concept in fields.free:
            if concept.key in INPUTS:  # the model keeps no typical value of a derived score's inputs
                low, high = INPUTS[concept.key].usual
                self.enter(concept, 0 if concept.levels else np.sqrt((low or high / 20) * high), 2)
        for slot in fields.slots:
            typical = fields.model.summaries[slot.position].typical
            if np.isnan(typical):
                self.set(slot.field, None)
            elif slot.levels:  # ECOG is a number to the model, so its typical value may fall between two levels
                self.enter(slot.field, float(np.nanargmin(np.abs(np.array(slot.levels) - typical))), 3)
            else:
                self.enter(slot.field, typical * slot.in_base, 3)
        # Values that are each typical may yet contradict each other.
        for finding in self.record(fields).findings:
            if finding.kind == "contradiction":
                self.values.pop(finding.key, None)
                self.values.pop("child_pugh_score" if finding.key == "child_pugh_class" else "", None)

    def enter(self, concept: Concept, known: float, digits: int = 3) -> None:
        """`known` is in the base unit, or is a position among the levels."""
        value = known / self.unit(concept).in_base
        self.set(
            concept,
            concept.levels[int(known)]
            if concept.levels
            else tidy(float(round(value)) if concept.whole else significant(value, digits)),
        )
