"""Study settings as a small TOML file, which reruns a study or applies it to another export."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_values import REMARK, withhold
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import InputError, invalid_settings
from hlpl_core.report_options import ReportOptions
from hlpl_core.storage import FilePath, read_bytes

FORMAT = 1
_ROWS_REMARK = "# Changes to single rows are left out here. They are in the settings that the study saves.\n"


class OutsideSettings(BaseModel):
    """What a settings file says of one cohort that is given for external validation."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    place: str = ""  # what the card calls it
    cohort: CohortSettings = CohortSettings()  # how to read it
    columns: dict[str, str] = {}  # its column for each of the model's variables, where names differ
    constants: dict[str, str] = {}  # the value of each that it lacks


class PooledSettings(BaseModel):
    """What a settings file says of one further cohort to train on."""

    model_config = OutsideSettings.model_config

    file: str = ""  # its name when the settings were saved. It is never opened; it only checks the files' order.
    place: str = ""  # what the card calls it
    cohort: CohortSettings = CohortSettings()  # how to read it
    columns: dict[str, str] = {}  # its column for a predictor of the first cohort, where names differ


class StudySettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    format: int = FORMAT
    seed: int = Field(0, ge=0, lt=2**31)
    cohort: CohortSettings = CohortSettings()
    place: str = ""  # what the card calls that cohort, if others are pooled with it
    pooled: tuple[PooledSettings, ...] = ()
    protocol: dict[str, Any] = {}
    card: dict[str, Any] = {}
    report: ReportOptions = ReportOptions()
    # The first outside cohort has these four keys, and any others follow.
    external: CohortSettings = CohortSettings()
    external_place: str = ""
    external_columns: dict[str, str] = {}
    external_constants: dict[str, str] = {}
    further_external: tuple[OutsideSettings, ...] = ()

    @property
    def outside(self) -> tuple[OutsideSettings, ...]:
        """Of every outside cohort, in the order in which they are given. There is always a first, perhaps blank."""
        first = OutsideSettings(
            place=self.external_place,
            cohort=self.external,
            columns=self.external_columns,
            constants=self.external_constants,
        )
        return first, *self.further_external

    def with_outside(self, outside: Sequence[OutsideSettings]) -> Self:
        first, *further = outside or [OutsideSettings()]
        return self.model_copy(
            update={
                "external": first.cohort,
                "external_place": first.place,
                "external_columns": first.columns,
                "external_constants": first.constants,
                "further_external": tuple(further),
            }
        )


def parse_settings(content: bytes) -> StudySettings:
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"The settings file is not valid TOML in UTF-8 ({error}). Correct it there.") from None
    if document.get("format", FORMAT) != FORMAT:
        raise InputError(f"The settings file has format {document['format']}; this HLPL reads {FORMAT}. Upgrade HLPL.")
    # A short file may leave out the [cohort] heading.
    if document.keys().isdisjoint({"cohort", "pooled", "protocol", "card", "external", "further_external", "report"}):
        document = {key: document.pop(key) for key in ("format", "seed") if key in document} | {"cohort": document}
    try:
        return StudySettings.model_validate(document)
    except ValidationError as error:
        raise invalid_settings(error) from None


def load_settings(path: FilePath) -> StudySettings:
    settings = parse_settings(read_bytes(path, 10_000_000))

    def beside(cohort: CohortSettings) -> CohortSettings:
        return cohort if cohort.join is None else cohort.changed(join=str(Path(path).parent / cohort.join))

    pooled = tuple(table.model_copy(update={"cohort": beside(table.cohort)}) for table in settings.pooled)
    return settings.model_copy(update={"cohort": beside(settings.cohort), "pooled": pooled})


def settings_text(
    cohort: Cohort,
    protocol: dict[str, Any],
    seed: int,
    card: dict[str, Any] | None = None,
    earlier: StudySettings | None = None,
    shared: bool = False,
) -> str:
    """The predictors are listed by name, so that new columns in a later export do not slip in.

    What `earlier` settings say of outside cohorts and of the report is carried over. Text that is to be `shared`
    leaves out the changes to single rows, which are patients' data, and the values that few patients have.
    """
    earlier = earlier or StudySettings()
    first, *pooled = _members(cohort, earlier)
    fixed = first.cohort
    document: dict[str, Any] = {
        "format": FORMAT,
        "seed": seed,
        "cohort": fixed.model_dump(mode="json", exclude_defaults=True),
    }
    if pooled:
        document |= {"place": first.place} if first.place else {}
        document["pooled"] = [table.model_dump(mode="json", exclude_defaults=True) for table in pooled]
    outside = [own.model_copy(update={"cohort": _without_folder(own.cohort)}) for own in earlier.outside]
    external = earlier.with_outside(outside).model_dump(
        mode="json",
        include={"external", "external_place", "external_columns", "external_constants", "further_external"},
        exclude_defaults=True,
    )
    tables = [external.get("external", {}), *(own.get("cohort", {}) for own in external.get("further_external", ()))]
    if report := earlier.report.settings():
        document["report"] = report
    remarks = set()
    tables += [table.get("cohort", {}) for table in document.get("pooled", ())]
    readings = [fixed, *(own.cohort for own in outside), *(own.cohort for own in pooled)]
    for written, read in zip([document["cohort"], *tables], readings, strict=True):
        written.pop("rare_values", None)
        if shared and withhold(written, read):
            remarks.add(REMARK)
        if shared and written.pop("rows", None):
            remarks.add(_ROWS_REMARK)
    heading = "".join(remark for remark in (REMARK, _ROWS_REMARK) if remark in remarks)
    return heading + tomli_w.dumps(document | {"protocol": protocol} | ({"card": card} if card else {}) | external)


def _members(cohort: Cohort, earlier: StudySettings) -> list[PooledSettings]:
    """Of each cohort that was pooled. For a single cohort, any others are as `earlier` settings had them."""
    if not cohort.sources:
        others = [table.model_copy(update={"cohort": _without_folder(table.cohort)}) for table in earlier.pooled]
        return [PooledSettings(place=earlier.place, cohort=_fixed(cohort)), *others]
    return [
        PooledSettings(
            file=source.cohort.name,
            place="" if name == source.cohort.name else name,
            cohort=_fixed(source.cohort),
            columns=source.chosen,
        )
        for name, source in zip(cohort.members, cohort.sources, strict=True)
    ]


def _fixed(cohort: Cohort) -> CohortSettings:
    names = tuple(variable.name for variable in cohort.variables)
    listed = cohort.settings.model_copy(update={"predictors": names, "include": (), "exclude": ()})
    return _without_folder(listed).changed(
        columns={variable.name: _as_read(variable) for variable in cohort.variables if _as_read(variable)},
        moment_outranks_list=False,
    )


def _without_folder(settings: CohortSettings) -> CohortSettings:
    return settings.changed(join=settings.join and Path(settings.join).name)


def _as_read(variable: Variable) -> dict[str, Any]:
    """What was found from these patients' values, and must not be found afresh from another export's."""
    return ({"kind": "optional"} if variable.optional else {}) | ({"cuts": variable.cuts} if variable.cuts else {})
