"""The choices that turn a file into a cohort. Whatever is left unset is proposed from the file, or asked."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.cohort.cells import is_missing, level_key
from hlpl_core.errors import invalid_settings

TimeUnit = Literal["days", "weeks", "months", "years"]
Moment = Literal["at diagnosis", "before surgery", "after surgery"]
KindChoice = Literal["number", "ordered", "category", "optional"]
# Doubts that the user can dismiss, each of which otherwise stops the reading.
Doubt = Literal[
    "alike-rows",
    "long-times",
    "zero-times",
    "absent-times",
    "absent-statuses",
    "typed-dates",
    "other-scale",
    "other-endpoint",
    "changing-outcomes",
    "late-visits",
    "no-competing",
]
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


class Bounds(_Settings):
    """The values to keep. Each limit is a number, or a date written as 2020-12-31."""

    min: float | str | None = None
    max: float | str | None = None
    above: float | str | None = None
    below: float | str | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _dates_as_text(cls, limit: Any) -> Any:
        return limit.isoformat() if isinstance(limit, datetime.date) else limit


class RowEdit(_Settings):
    exclude: bool = False
    values: dict[str, str] = {}  # by column, in place of the file's
    check: str = ""  # a digest by which the row is found again in a later export


class ColumnSettings(_Settings):
    kind: KindChoice | None = None
    label: str | None = None
    concept: str | None = None  # a dictionary key, which confirms the match, or "none"
    unit: str | None = None
    missing: Texts = ()  # codes that mean unknown
    labels: dict[str, str] = {}  # by value in the file; values with one label are merged
    cuts: tuple[float, ...] = ()  # a number becomes the bands up to, between and over these
    quantiles: int | None = Field(None, ge=2, le=10)  # or this many bands of equal size
    levels: Texts | None = None  # their order
    reference: str | None = None  # for hazard ratios; by default the first level
    rescale: Rescale | None = None
    as_is: bool = False  # no conversion and no range check

    @field_validator("labels")
    @classmethod
    def _read_one_way(cls, labels: dict[str, str]) -> dict[str, str]:
        keyed = {level_key(value): level_key(label) for value, label in labels.items()}
        for label in labels.values():
            if is_missing(label):
                raise ValueError(f"the label '{label}' would be read as missing; list that value under missing")
            if keyed.get(level_key(label), level_key(label)) != level_key(label):
                raise ValueError(f"'{label}' is both a label and a value with another label")
        return labels

    @field_validator("concept")
    @classmethod
    def _in_dictionary(cls, concept: str | None) -> str | None:
        if concept not in (None, NO_CONCEPT, *CONCEPTS):
            raise ValueError(f"'{concept}' is not in the dictionary; use \"none\" or one of {', '.join(CONCEPTS)}")
        return concept


class OutcomeSettings(_Settings):
    timed: bool = True  # False for a yes/no outcome with no follow-up time
    time: str | None = None
    time_unit: TimeUnit | None = None
    unit_column: str | None = None  # gives the unit of each row's time
    whole_years: Literal["completed", "begun"] | None = None  # whether they were rounded down or up
    start: str | None = None
    end: str | None = None
    day_first: bool | None = None
    last_contact: str | None = None  # stands in where `time` or `end` is blank
    closed_on: str | None = None  # a date that stands in where both of those are blank
    event_time_decides: bool | None = None  # where `time` or `end` is filled in but the status says no event
    event: str | None = None
    plus_censored: bool = False  # with no status column, a time written as 12+ is of a patient with no event
    event_value: Texts = ()
    competing_value: Texts = ()
    censored_value: Texts = ()  # once set, a status in none of the three lists is asked about


class CohortSettings(OutcomeSettings):
    sheet: str | None = None
    header_row: int | None = Field(None, ge=0)  # counted from 1; 0 where the file has no header
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None  # of a text file, by any name that Python knows

    join: str | None = None  # a second file, beside the settings file
    join_on: str | None = None
    join_sheet: str | None = None
    where: dict[str, Texts] = {}
    between: dict[str, Bounds] = {}
    rows: dict[str, RowEdit] = {}  # by row number in the file
    repeated: Literal["refuse", "first", "last"] = "refuse"
    accept: tuple[Doubt, ...] = ()

    # With death in columns of its own: whether, if it comes first, it competes with the event or counts as one.
    death: Literal["competes", "counts"] | None = None
    death_outcome: OutcomeSettings = OutcomeSettings()

    visit: str | None = None  # in a file with a row for each visit: its time since baseline, or its date
    visit_unit: TimeUnit | None = None  # by default what its header says, or else the follow-up's

    # An empty name says that there is no such column.
    id: str | None = None
    treatment: str | None = None
    centre: str | None = None
    date: str | None = None

    moment: Moment | None = None
    known_later: Texts = ()
    predictors: Texts | None = None  # exactly these, in place of the proposal
    moment_outranks_list: bool = False  # set when the moment is changed after the predictors were listed
    one_hot: dict[str, Texts] = {}  # a variable, and the yes-or-no columns of its levels; none keeps them apart
    derived: Texts = ()  # published scores to compute and add as predictors
    exclude: Texts = ()
    include: Texts = ()
    columns: dict[str, ColumnSettings] = {}
    rare_values: dict[str, Texts] = {}  # by column, those named above that few patients have; found at each reading

    @field_validator("accept", mode="before")
    @classmethod
    def _one_or_several(cls, doubts: Any) -> Any:
        return _texts(doubts)

    @field_validator("rows", mode="before")
    @classmethod
    def _by_row_number(cls, rows: Any) -> Any:
        if isinstance(rows, dict) and not all(str(row).isdecimal() for row in rows):
            raise ValueError("each entry must be named by its row number")
        return {str(row): edit for row, edit in rows.items()} if isinstance(rows, dict) else rows

    def column(self, name: str) -> ColumnSettings:
        return self.columns.get(name) or _UNSET

    def changed(self, **changes: Any) -> Self:
        """A validated copy.

        `columns` and `rows` merge entry by entry, and None removes an entry. `one_hot`, `accept`, `include` and
        `exclude` add to earlier ones. `forget` names a column of which nothing more is to be said.
        """
        values = self.model_dump()
        for key in ("columns", "rows"):
            for name, entry in changes.pop(key, {}).items():
                earlier = values[key].pop(str(name), {})
                values[key] |= {} if entry is None else {str(name): earlier | dict(entry)}
        if (forgotten := changes.pop("forget", None)) is not None:
            values["columns"].pop(forgotten, None)
            for key in ("include", "exclude", "known_later", "predictors"):
                values[key] = values[key] and tuple(name for name in values[key] if name != forgotten)
        if self.predictors is not None and changes.get("moment", self.moment) != self.moment:
            values["moment_outranks_list"] = "predictors" not in changes
        later = set(_texts(changes.get("known_later", ()))) - set(self.known_later)
        values["include"] = tuple(name for name in values["include"] if name not in later)
        values["one_hot"] |= changes.pop("one_hot", {})
        values["accept"] = tuple(dict.fromkeys(values["accept"] + _texts(changes.pop("accept", ()))))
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
    for name in (*OutcomeSettings.model_fields, "death", "death_outcome")
}
