"""What a researcher chooses about a report: which parts it holds, and how its figures are drawn. No result reads it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from hlpl_core.errors import invalid_settings

COLUMN_MM = {"one-column": 85.0, "two-column": 170.0}
LEAST_MM = 70
MOST_MM = 300

Part = Literal["main", "supplement", "omit"]


def _width(given: object) -> object:
    if given is None or (isinstance(given, str) and given in COLUMN_MM):
        return given
    try:
        millimetres = float(str(given).removesuffix("mm"))
    except ValueError:
        millimetres = 0
    if not LEAST_MM <= millimetres <= MOST_MM:
        raise ValueError(f"give one-column, two-column, or {LEAST_MM} to {MOST_MM} millimetres")
    return millimetres


Width = Annotated[Literal["one-column", "two-column"] | float | None, BeforeValidator(_width)]
Label = Annotated[str, Field(max_length=300)]


class _Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)


class TableOptions(_Options):
    """For one table. What is left empty stays as the report has it."""

    title: Label = ""
    part: Part | None = None


class FigureOptions(TableOptions):
    """For one figure. The months apply where its horizontal axis is follow-up time."""

    width: Width = None
    x_label: Label = ""
    y_label: Label = ""
    legend: dict[str, Label] = {}  # the new name of each series, by its present one
    first_month: float = Field(0, ge=0)
    last_month: float | None = Field(None, gt=0)
    month_step: float | None = Field(None, ge=0.25)

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.last_month is not None and self.last_month <= self.first_month:
            raise ValueError("the last month must come after the first")
        return self


class ReportOptions(_Options):
    """Sections, figures and tables are named by the titles that the report gives them by default."""

    sections: dict[str, Part] = {}
    figure_width: Width = None  # by default, one column for small figures and two for the rest
    greyscale: bool = False
    cumulative_events: bool = False  # under the numbers at risk
    titles_in_files: bool = True  # a figure's own file has no caption to say what it shows
    figures: dict[str, FigureOptions] = {}
    tables: dict[str, TableOptions] = {}

    def changed(self, **changes: Any) -> "ReportOptions":
        """Tables of options are merged, at every depth. None puts an option back to its default."""
        try:
            checked = ReportOptions.model_validate(_merged(self.settings(), changes))
        except ValidationError as error:
            raise invalid_settings(error) from None
        return ReportOptions.model_validate(checked.settings())

    def settings(self) -> dict[str, Any]:
        """What differs from the defaults, as a settings file has it under [report]."""
        return _merged({}, self.model_dump(mode="json", exclude_defaults=True))

    @property
    def omits(self) -> bool:
        """Whether anything is left out."""
        items = (*self.figures.values(), *self.tables.values())
        return "omit" in (*self.sections.values(), *(item.part for item in items))

    def figure(self, title: str) -> FigureOptions:
        return self.figures.get(title, FigureOptions())

    def table(self, title: str) -> TableOptions:
        return self.tables.get(title, TableOptions())


def _merged(present: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(present)
    for name, change in changes.items():
        earlier = merged.get(name)
        if isinstance(change, Mapping):
            change = _merged(earlier if isinstance(earlier, dict) else {}, change)
        merged[name] = change
    return {name: value for name, value in merged.items() if value not in (None, "", {})}
