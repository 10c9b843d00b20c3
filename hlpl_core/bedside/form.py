"""What has been typed of one patient, and how it becomes a patient record."""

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
class Form:
    values: dict[str, str] = field(default_factory=dict)  # by field, as typed
    units: dict[str, str] = field(default_factory=dict)
    example: bool = False  # begun from the made-up patient

    def set(self, one: Concept, text: str | None) -> None:
        """An empty box means unknown."""
        self.unit(one)
        self.values.pop(one.key, None)
        if text and text.strip():
            self.values[one.key] = text.strip()

    def unit(self, one: Concept) -> Unit:
        """The first unit that a field is shown in stays, on every screen, until the user changes it."""
        return find_unit(one.units, self.units.setdefault(one.key, one.units[0].name)) or one.units[0]

    def typed(self, one: Concept) -> str | None:
        text = self.values.get(one.key)
        if one.levels:
            return text if text in one.levels else None
        # A number typed for another model, in a unit that this field lacks, must not be read in this field's unit.
        return text if self.unit(one).name == self.units[one.key] else None

    def shown(self, one: Concept) -> str:
        text = self.typed(one)
        if text is None or one.levels:
            return text or "Unknown"
        value = to_number(text, None)
        return text if np.isnan(value) else f"{value:,.10g} {self.unit(one).name}".strip()

    def record(self, fields: Fields | None = None) -> Records:
        """For a model or, with none, for the published scores."""
        every = INPUTS | ({one.key: one for one in fields.every} if fields else {})
        typed = {key: text for key, one in every.items() if key in self.values and (text := self.typed(one))}
        sources = {key: Origin(column=key, unit=self.unit(every[key]).name) for key in typed}
        return read_records(Table(pd.DataFrame(typed, index=[1], dtype=object)), sources, fields)

    def fill_example(self, fields: Fields) -> None:
        """A made-up patient with the cohort's typical values."""
        self.example = True
        for one in fields.free:
            if one.key in INPUTS:  # the model keeps no typical value of a derived score's inputs
                low, high = INPUTS[one.key].usual
                self._enter(one, 0 if one.levels else np.sqrt((low or high / 20) * high), 2)
        for slot in fields.slots:
            typical = fields.model.summaries[slot.position].typical
            if np.isnan(typical):
                self.set(slot.field, None)
            elif slot.levels:  # ECOG is a number to the model, so its typical value may fall between two levels
                self._enter(slot.field, float(np.nanargmin(np.abs(np.array(slot.levels) - typical))), 3)
            else:
                self._enter(slot.field, typical * slot.in_base, 3)
        # Values that are each typical may yet contradict each other.
        for finding in self.record(fields).findings:
            if finding.kind == "contradiction":
                self.values.pop(finding.key, None)
                self.values.pop("child_pugh_score" if finding.key == "child_pugh_class" else "", None)

    def _enter(self, one: Concept, known: float, digits: int) -> None:
        value = known / self.unit(one).in_base
        self.set(
            one,
            one.levels[int(known)]
            if one.levels
            else tidy(float(round(value)) if one.whole else significant(value, digits)),
        )
