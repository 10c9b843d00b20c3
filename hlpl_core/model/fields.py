"""What may be known of a patient, and which of those fields fills each of a model's variables.

A model and the published scores share a field wherever both mean the same by it.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from hlpl_core.arrays import Floats, looked_up
from hlpl_core.clinical.dictionary import ANY_VALUE, CONCEPTS, GROUPS, Concept
from hlpl_core.clinical.positions import position
from hlpl_core.clinical.scores import INPUTS
from hlpl_core.clinical.units import NO_UNIT, Unit
from hlpl_core.cohort.cells import level_key
from hlpl_core.cohort.variable import Variable
from hlpl_core.model.summary import Summary
from hlpl_core.wording import number

if TYPE_CHECKING:
    from hlpl_core.model.model import Model

OTHER = "Other"
FORM_ORDER = (*GROUPS, OTHER)


@dataclass(frozen=True)
class Slot:
    """One of a model's variables, and the field that fills it."""

    position: int
    variable: Variable
    field: Concept
    in_base: float = 1.0  # the variable's unit
    levels: tuple[float, ...] = ()  # for each of the field's levels, the variable's value, or NaN if it has none

    def to_variable(self, known: Floats) -> Floats:
        """From the field's base unit or level positions."""
        if not self.levels:
            return known / self.in_base
        return looked_up(known, self.levels)

    def to_field(self, values: Floats) -> Floats:
        if not self.levels:
            return values * self.in_base
        same = values[:, None] == np.array(self.levels)
        return np.where(same.any(axis=1), same.argmax(axis=1), np.nan)


class Fields:
    """A model's variables as fields, the most telling first. A derived variable is asked for through its inputs."""

    def __init__(self, model: "Model") -> None:
        self.model = model
        used = sorted(model.inputs.tolist(), key=lambda p: -model.importance[p])
        concepts = [model.variables[p].concept for p in used]
        self.derived = [p for p in used if model.variables[p].derived_from]
        self.slots = [
            _slot(p, model.variables[p], model.summaries[p], concepts.count(model.variables[p].concept) == 1)
            for p in used
            if p not in self.derived
        ]
        varying = model.landmarks.varying.tolist() if model.landmarks else []
        self.slots = [_at_any_visit(slot) if slot.position in varying else slot for slot in self.slots]
        self.changing = [slot.field for slot in self.slots if slot.position in varying]  # asked at each later visit
        self.treatment = next((slot for slot in self.slots if slot.variable.name == model.card.treatment_column), None)
        inputs = {field.key: field for p in self.derived for field in self.of_variable(p)}
        # All but the treatment, which a form sets apart.
        self.free = list(
            (inputs | {slot.field.key: slot.field for slot in self.slots if slot is not self.treatment}).values()
        )
        self.every = [self.treatment.field, *self.free] if self.treatment else self.free

    def of_variable(self, place: int) -> list[Concept]:
        """Those that fill the model's variable at `place`."""
        inputs = [INPUTS[key] for key in self.model.variables[place].derived_from if place in self.derived]
        return inputs or [slot.field for slot in self.slots if slot.position == place]


def _at_any_visit(slot: Slot) -> Slot:
    """After treatment it is usual to have none of what everyone had at baseline."""
    field = slot.field
    return replace(slot, field=replace(field, usual=(0, field.usual[1]))) if field.possible[0] == 0 else slot


def beyond_bedside_limits(variable: Variable, values: Floats) -> bool:
    """Whether a cohort holds what a form would take for a slip: a child, an AFP of 0, or a fractional count."""
    entry = INPUTS.get(variable.concept or "")
    unit = CONCEPTS[entry.key].find_unit(variable.unit) if entry and entry.key in CONCEPTS else None
    if entry is None or unit is None or variable.levels:
        return False
    known = (values[~np.isnan(values)] * unit.in_base).round(9)
    return bool(((known < entry.possible[0]) | (known > entry.possible[1]) | (entry.whole & (known % 1 > 0))).any())


def _slot(place: int, variable: Variable, summary: Summary, sole: bool) -> Slot:
    concept = CONCEPTS.get(variable.concept or "")
    entry = INPUTS.get(variable.concept or "") if sole else None
    group = concept.group if concept else OTHER
    model_key = f"model:{variable.name}"
    if variable.levels:
        shareable = entry and entry.levels and not variable.pools_rare
        positions: list[int | None] = [None]
        if entry and shareable:
            positions = [position(entry.key, level_key(level)) for level in variable.levels]
        if entry and None not in positions and len(set(positions)) == len(positions):
            levels = tuple(float(positions.index(k)) if k in positions else np.nan for k in range(len(entry.levels)))
            return Slot(place, variable, replace(INPUTS[entry.key], help=""), levels=levels)
        field = Concept(model_key, variable.label, group, units=NO_UNIT, levels=variable.levels)
        return Slot(place, variable, field, levels=tuple(map(float, range(len(variable.levels)))))
    if entry and entry.key == "ecog" and not summary.beyond_limits:
        return Slot(place, variable, INPUTS[entry.key], levels=tuple(map(float, range(5))))
    low, *_, high = summary.quantiles or ANY_VALUE
    if concept and sole and (unit := concept.find_unit(variable.unit)) and variable.high is not None:
        shared = replace(concept, key=model_key if entry else concept.key, usual=ANY_VALUE)
        if entry and not entry.levels:
            shared = INPUTS[entry.key]
            shared = replace(shared, possible=concept.possible, whole=False) if summary.beyond_limits else shared
        convertible = {other for other in (unit, *shared.units) if other.by_assay == unit.by_assay}
        units = tuple(sorted(convertible, key=lambda other: (other != unit, concept.units.index(other))))
        if shared.whole and summary.quantiles and summary.quantiles[3] == high:
            high = np.inf  # with a quarter of the cohort at the top, that count stood for "or more"
        usual = max(shared.usual[0], low * unit.in_base), min(shared.usual[1], high * unit.in_base)
        return Slot(place, variable, replace(shared, units=units, usual=usual, help=""), unit.in_base)
    possible = -np.inf if variable.low is None else variable.low, np.inf if variable.high is None else variable.high
    hint = f"In the cohort's own unit, where the median is {number(summary.typical)}." if not variable.unit else ""
    units = (Unit(variable.unit),)
    field = Concept(model_key, variable.label, group, units=units, possible=possible, usual=(low, high), help=hint)
    return Slot(place, variable, field)
