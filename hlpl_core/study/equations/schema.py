"""A published equation, as a researcher writes it down."""

import tomllib
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from hlpl_core.cohort.cells import level_key
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.errors import InputError, invalid_settings
from hlpl_core.model.card import CardText
from hlpl_core.model.part import Part, require
from hlpl_core.model.transforms import THRESHOLDS, TransformName
from hlpl_core.storage import FilePath, read_bytes

_MOST_BYTES = 1_000_000
Months = Annotated[float, Field(gt=0, le=600)]


class _Section(BaseModel):
    model_config = Part.model_config | {"str_strip_whitespace": True}


def _ascends(numbers: tuple[float, ...]) -> bool:
    return all(first < second for first, second in pairwise(numbers))


class Term(_Section):
    """A coefficient times a transformed number; or, with `levels`, a coefficient for each level."""

    variable: str = Field(min_length=1, max_length=100)  # a key of the dictionary, or a name of one's own
    label: str = ""
    unit: str = ""
    coefficient: float | None = None
    transform: TransformName = "linear"
    cut: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    reference: float | None = None  # the value that explanations are set against, where there is no cohort
    levels: dict[str, float] = {}
    spellings: dict[str, str] = {}  # a file's word, and the level that it means

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        name = f"'{self.variable}'"
        require((self.coefficient is None) == bool(self.levels), f"{name} needs either a coefficient or levels")
        require(
            (self.cut is not None) == (self.transform in THRESHOLDS),
            f"{name} needs a cut if its transform is >, >=, < or <=, and not otherwise",
        )
        if self.at_least is not None and self.at_most is not None:
            require(self.at_least < self.at_most, f"{name} needs at_least to be below at_most")
        if self.levels:
            distinct = {level_key(level) for level in self.levels} - {""}
            require(
                len(distinct) == len(self.levels) > 1, f"{name} needs two or more levels, with the one that scores 0"
            )
            require(self.transform == "linear", f"{name} has levels, and so takes no transform")
        require(
            set(self.spellings.values()) <= set(self.levels), f"each spelling of {name} must name one of its levels"
        )
        return self


class Baseline(_Section):
    """Survival(t) = `survival`(t) ** exp(linear predictor - `centre`). With `months` alone, they are the horizons."""

    months: tuple[Months, ...] = Field((), max_length=200)
    survival: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = ()
    centre: float = 0.0

    @model_validator(mode="after")
    def _falls(self) -> Self:
        require(_ascends(self.months), "months must ascend")
        require(len(self.survival) in (0, len(self.months)), "give one survival for each time in months")
        require(all(first >= second for first, second in pairwise(self.survival)), "survival cannot rise with time")
        return self


class WrittenEquation(_Section):
    source: str = Field(min_length=1)
    term: tuple[Term, ...] = Field(min_length=1, max_length=200)
    constant: float = 0.0
    cuts: tuple[float, ...] = Field((), max_length=5)  # of the linear predictor; each closes the group below it
    groups: tuple[str, ...] = ()
    baseline: Baseline = Baseline()
    card: CardText = CardText()
    # Of the cohort on which a baseline is estimated:
    place: str = ""
    cohort: CohortSettings = CohortSettings()

    @model_validator(mode="after")
    def _groups_fit(self) -> Self:
        require(_ascends(self.cuts), "cuts must ascend")
        require(len(set(self.groups)) == len(self.groups), "groups need different names")
        require(len(self.groups) in (0, len(self.cuts) + 1), "name one more group than there are cuts")
        return self


EquationSource = FilePath | Mapping[str, Any] | WrittenEquation


def read_equation(source: EquationSource) -> WrittenEquation:
    """From a TOML file, or from a dict with the same keys."""
    if isinstance(source, WrittenEquation):
        return source
    if not isinstance(source, Mapping):
        return parse_equation(read_bytes(source, _MOST_BYTES))
    try:
        return WrittenEquation.model_validate(source)
    except ValidationError as error:
        raise invalid_settings(error) from None


def parse_equation(content: bytes) -> WrittenEquation:
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"The equation file is not valid TOML in UTF-8 ({error}). Correct it there.") from None
    return read_equation(document)
