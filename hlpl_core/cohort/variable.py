"""A predictor: how its cells are read, in training and at prediction alike."""

import hashlib
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.clinical.stages import not_assessed
from hlpl_core.clinical.units import conversion_factor
from hlpl_core.cohort.cells import (
    YES_OR_NO,
    Levels,
    Numbers,
    level_key,
    named_levels,
    read_levels,
    read_numbers,
    to_number,
)
from hlpl_core.wording import number

NONE_LEVEL = "Not applicable"
OTHER_LEVEL = "Other"
_SAME_ANSWER = YES_OR_NO | {word: code for code, word in YES_OR_NO.items()}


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
    coded: Bools  # held a code for unknown


class Origin(BaseModel):
    """The column from which a score reads one of its inputs, and that column's unit."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    column: str
    unit: str = ""
    labels: dict[str, str] = {}  # as for a Variable
    missing: tuple[str, ...] = ()


def sealed(value: str) -> str:
    """A digest that recognises a file's value without naming it."""
    return f"sealed{hashlib.sha256(level_key(value).encode()).hexdigest()[:12]}"


class Variable(BaseModel):
    """How one cohort writes a predictor. A model keeps it, and so reads a new patient as it read that cohort."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    label: str
    kind: Literal["number", "ordered", "category"]
    levels: tuple[str, ...] = ()
    unit: str = ""
    optional: bool = False  # blank means none: 0 for a number, a level of its own otherwise
    pools_rare: bool = False  # the last level stands for every one that was too rare to name
    omits_rare: bool = False  # some were too rare to name or to pool, and count as unknown
    concept: str | None = None
    confirmed: bool = False  # the user vouched for `concept`
    direction: float = 0  # positive where higher values or later levels are known to go with worse survival
    skewed: bool = False  # known to be read on a log scale
    step: float | None = None
    low: float | None = None
    high: float | None = None
    conversions: tuple[Conversion, ...] = ()
    missing: tuple[str, ...] = ()  # codes that mean unknown
    labels: dict[str, str] = {}  # a file's value, and the level that it stands for
    cuts: tuple[float, ...] = ()  # the levels are the bands of a number: up to, between and over these
    reference: str | None = None  # the level that hazard ratios are set against, if not the first
    one_hot: tuple[str, ...] = ()  # yes-or-no columns, one for each level, which a file may have in its place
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
        return named_levels(self.levels, values) if self.levels else values

    def read(self, column: pd.Series, decimal: str | None) -> Reading:
        if not self.levels:
            return self.from_numbers(read_numbers(column, decimal))
        reading = self.from_levels(read_levels(column, self.levels))
        if not self.cuts:
            return reading
        # A band's own name is taken as it stands, and any other cell as a number.
        named = ~np.isnan(reading.values)
        numbers = self.from_numbers(read_numbers(column.mask(named), decimal))
        return replace(numbers, values=np.where(named, reading.values, self.bands(numbers.values, column)))

    def bands(self, numbers: Floats, column: pd.Series) -> Floats:
        """The level of each number. A cell such as '>400' lies just above its limit."""
        bands = np.searchsorted(self.cuts, numbers.round(9), "left")
        if column.dtype == object:
            over = column.astype(str).str.lstrip().str.startswith((">", "＞")).to_numpy()
            bands[over] = np.searchsorted(self.cuts, numbers[over].round(9), "right")
        return np.where(np.isnan(numbers), np.nan, bands)

    def from_levels(self, found: Levels) -> Reading:
        known = {level_key(level): position for position, level in enumerate(self.levels)}
        if set(known) in ({"0", "1"}, {"yes", "no"}):
            known |= {_SAME_ANSWER[key]: position for key, position in known.items()}
        labelled = {level_key(value): level_key(label) for value, label in self.labels.items()}
        known |= {value: known[label] for value, label in labelled.items() if label in known}
        if labelled:
            known |= {key: known[sealed(key)] for key in found.keys if sealed(key) in known}
        coded = found.among(self.missing)
        blank = self.levels.index(NONE_LEVEL) if self.optional and not self.cuts else np.nan
        values = found.per_cell((known.get(key, np.nan) for key in found.keys), blank)
        unseen = found.per_cell((key not in known and not not_assessed(key) for key in found.keys), False)
        unseen &= ~coded
        nothing = np.zeros(len(values), bool)
        if self.pools_rare:
            values[unseen] = len(self.levels) - 1
            return Reading(values, nothing, nothing, nothing, unseen, coded)
        return Reading(values, unseen, nothing, nothing, nothing, coded)

    def from_numbers(self, found: Numbers) -> Reading:
        values = found.values.copy()
        unreadable = found.unreadable.copy()
        coded = np.isin(values, [to_number(code, ".") for code in self.missing])
        converted, stated = np.zeros((2, len(values)), bool)
        for word, cells in found.written.items():
            factor = self._factor_from(word, found)
            values[cells] *= np.nan if factor is None else factor
            unreadable |= cells & (factor is None)
            converted |= cells & (factor not in (None, 1))
            stated |= cells
        for conversion in self.conversions:
            foreign = (found.values > conversion.low) & (found.values <= conversion.high) & ~converted & ~stated
            values[foreign] *= conversion.factor
            converted |= foreign
        low = -np.inf if self.low is None else self.low
        high = np.inf if self.high is None else self.high
        impossible = ((values < low) | (values > high)) & ~(self.optional & (values == 0)) & ~coded
        if self.optional:
            values[np.isnan(values) & ~unreadable] = 0
        values[impossible | coded] = np.nan
        return Reading(values, unreadable, impossible, converted & ~np.isnan(values), found.interpreted, coded)

    def _factor_from(self, word: str, found: Numbers) -> float | None:
        """For cells with `word` after their number; None where that is no unit of this variable."""
        family = CONCEPTS[self.concept].units if self.concept in CONCEPTS else ()
        if self.unit:
            return conversion_factor(word, self.unit, family)
        # With no unit of its own, only a word that every cell shares, and that could not be another, is harmless.
        return 1.0 if len(family) < 2 and not np.isnan(found.plain[found.written[word]]).any() else None
