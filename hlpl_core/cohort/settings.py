"""The choices that turn a file into a cohort. Whatever is left unset is proposed from the file, or asked."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.errors import invalid_settings

TimeUnit = Literal["days", "weeks", "months", "years"]
Moment = Literal["at diagnosis", "before surgery", "after surgery"]
KindChoice = Literal["number", "ordered", "category", "optional"]
NO_CONCEPT = "none"


def _texts(value: Any) -> Any:
    """One value or several, as text: a status of 1 may be given as 1, "1" or [1]."""
    return tuple(map(str, value)) if isinstance(value, list | tuple | set) else (str(value),)


Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Rescale(_Settings):
    """Values above `above` are in another unit, and are multiplied by `factor`."""

    above: float
    factor: float = Field(gt=0)


class ColumnSettings(_Settings):
    kind: KindChoice | None = None
    label: str | None = None
    concept: str | None = None  # a dictionary key, which confirms the match, or "none"
    unit: str | None = None
    levels: Texts | None = None  # their order; the first is the reference
    rescale: Rescale | None = None
    as_is: bool = False  # no conversion and no range check

    @field_validator("concept")
    @classmethod
    def _in_dictionary(cls, concept: str | None) -> str | None:
        if concept not in (None, NO_CONCEPT, *CONCEPTS):
            raise ValueError(f"'{concept}' is not in the dictionary; use \"none\" or one of {', '.join(CONCEPTS)}")
        return concept


class CohortSettings(_Settings):
    sheet: str | None = None
    header_row: int | None = Field(None, ge=0)  # counted from 1; 0 where the file has no header
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None  # of a text file, by any name that Python knows

    join: str | None = None  # a second file, beside the settings file
    join_on: str | None = None
    join_sheet: str | None = None
    where: dict[str, Texts] = {}
    repeated: Literal["refuse", "first", "last"] = "refuse"

    timed: bool = True  # False for a yes/no outcome with no follow-up time
    time: str | None = None
    time_unit: TimeUnit | None = None
    start: str | None = None
    end: str | None = None
    day_first: bool | None = None
    last_contact: str | None = None  # stands in where `time` or `end` is blank
    event: str | None = None
    event_value: Texts = ()
    competing_value: Texts = ()
    censored_value: Texts = ()  # once set, a status in none of the three lists is asked about

    # An empty name says that there is no such column.
    id: str | None = None
    treatment: str | None = None
    centre: str | None = None
    date: str | None = None

    moment: Moment | None = None
    known_later: Texts = ()
    predictors: Texts | None = None  # exactly these, in place of the proposal
    derived: Texts = ()  # published scores to compute and add as predictors
    exclude: Texts = ()
    include: Texts = ()
    columns: dict[str, ColumnSettings] = {}

    def column(self, name: str) -> ColumnSettings:
        return self.columns.get(name) or _UNSET

    def changed(self, **changes: Any) -> Self:
        """A validated copy. `columns` merges by column; `include` and `exclude` add to, and override, earlier ones."""
        values = self.model_dump()
        for name, column in changes.pop("columns", {}).items():
            values["columns"][name] = values["columns"].get(name, {}) | dict(column)
        for key, opposites in (("exclude", ("include",)), ("include", ("exclude", "known_later"))):
            names = _texts(changes.pop(key, ()))
            values[key] = tuple(dict.fromkeys(values[key] + names))
            for opposite in opposites:
                values[opposite] = tuple(name for name in values[opposite] if name not in names)
        try:
            return self.model_validate(values | changes)
        except ValidationError as error:
            raise invalid_settings(error) from None


_UNSET = ColumnSettings()
OUTCOME_SETTINGS = {
    name: CohortSettings.model_fields[name].default
    for name in (
        *("timed", "time", "time_unit", "start", "end", "day_first", "last_contact"),
        *("event", "event_value", "competing_value", "censored_value"),
    )
}
