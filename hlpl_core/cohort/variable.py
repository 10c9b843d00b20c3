"""A predictor: how its cells are read, in training and at prediction alike."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.stages import not_assessed
from hlpl_core.cohort.cells import Levels, Numbers, level_key, read_levels, read_numbers
from hlpl_core.wording import number

NONE_LEVEL = "Not applicable"
OTHER_LEVEL = "Other"
_YES_OR_NO = {"1": "yes", "0": "no", "yes": "1", "no": "0"}


class Conversion(BaseModel):
    """Values above `low` and up to `high` are in another unit."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    low: float
    high: float
    factor: float
    unit: str


@dataclass(frozen=True)
class Reading:
    """Values (level positions for a variable with levels; NaN where unknown) and what was done to get them."""

    values: Floats
    unreadable: Bools
    impossible: Bools
    converted: Bools
    interpreted: Bools


class Origin(BaseModel):
    """The column from which a score reads one of its inputs, and that column's unit."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    column: str
    unit: str = ""


class Variable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    label: str
    kind: Literal["number", "ordered", "category"]
    levels: tuple[str, ...] = ()
    unit: str = ""
    optional: bool = False  # blank means none: 0 for a number, a level of its own otherwise
    pools_rare: bool = False  # the last level stands for every one that was too rare to name
    concept: str | None = None
    confirmed: bool = False  # the user vouched for `concept`
    direction: float = 0  # positive where higher values or later levels are known to go with worse survival
    skewed: bool = False  # known to be read on a log scale
    step: float | None = None
    low: float | None = None
    high: float | None = None
    conversions: tuple[Conversion, ...] = ()
    derived_from: dict[str, Origin] = {}  # by score input; `name` is then the key of a published score

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def show(self, value: float) -> str:
        if np.isnan(value):
            return "unknown"
        return self.levels[int(value)] if self.levels else f"{number(value)} {self.unit}".strip()

    def cells(self, values: Floats) -> np.ndarray:
        """`values` as the user would write them."""
        if not self.levels:
            return values
        return np.array([*self.levels, None], object)[np.nan_to_num(values, nan=-1).astype(int)]

    def read(self, column: pd.Series, decimal: str | None) -> Reading:
        if self.levels:
            return self.from_levels(read_levels(column, self.levels))
        return self.from_numbers(read_numbers(column, decimal, self.unit))

    def from_levels(self, found: Levels) -> Reading:
        known = {level_key(level): position for position, level in enumerate(self.levels)}
        if set(known) in ({"0", "1"}, {"yes", "no"}):
            known |= {_YES_OR_NO[key]: position for key, position in known.items()}
        blank = self.levels.index(NONE_LEVEL) if self.optional else np.nan
        values = np.array([*(known.get(key, np.nan) for key in found.keys), blank])[found.codes]
        unseen = np.array([*(key not in known and not not_assessed(key) for key in found.keys), False])[found.codes]
        nothing = np.zeros(len(values), bool)
        if self.pools_rare:
            values[unseen] = len(self.levels) - 1
            return Reading(values, nothing, nothing, nothing, unseen)
        return Reading(values, unseen, nothing, nothing, nothing)

    def from_numbers(self, found: Numbers) -> Reading:
        values = found.values.copy()
        converted = np.zeros(len(values), bool)
        for conversion in self.conversions:
            foreign = (found.values > conversion.low) & (found.values <= conversion.high) & ~converted
            values[foreign] *= conversion.factor
            converted |= foreign
        low, high = -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
        impossible = ((values < low) | (values > high)) & ~(self.optional & (values == 0))
        if self.optional:
            values[np.isnan(values) & ~found.unreadable] = 0
        values[impossible] = np.nan
        return Reading(values, found.unreadable, impossible, converted & ~impossible, found.interpreted)
