"""The options that say how to read a cohort. Every question that the reader asks can be answered by one of them."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from hlpl_core.errors import InputError

if TYPE_CHECKING:
    from hlpl_core.cohort.cohort import Cohort

_PANEL = "Reading the cohort"
_OF_DEATH = {"death_time": "time", "death_unit": "time_unit", "death_event": "event", "death_value": "event_value"}


def _one(metavar: str, text: str) -> Any:
    return Annotated[str | None, Option(metavar=metavar, help=text, rich_help_panel=_PANEL)]


def _several(metavar: str, text: str) -> Any:
    return Annotated[list[str] | None, Option(metavar=metavar, help=f"{text} Repeatable.", rich_help_panel=_PANEL)]


def _switch(flags: str, text: str) -> Any:
    return Annotated[bool | None, Option(flags, help=text, rich_help_panel=_PANEL, show_default=False)]


# By the name of the setting, but for those in _OF_DEATH and the last two.
_OPTIONS = {
    "time": _one("COLUMN", "Follow-up time."),
    "time_unit": _one("UNIT", "days, weeks, months or years."),
    "unit_column": _one("COLUMN", "The unit of each row's time."),
    "whole_years": _one("HOW", "Whether whole years are completed or begun."),
    "start": _one("COLUMN", "The date on which follow-up began."),
    "end": _one("COLUMN", "The date of the event, or of the end of follow-up."),
    "last_contact": _one("COLUMN", "The time or date to use where that is blank."),
    "closed_on": _one("DATE", "The day to which all other patients were traced."),
    "day_first": _switch("--day-first/--month-first", "Whether 03/04 is 3 April."),
    "event": _one("COLUMN", "Status at the end of follow-up."),
    "plus_censored": _switch("--plus-censored", "With no status column: a time such as 12+ means no event."),
    "event_value": _several("VALUE", "A status that means the event."),
    "competing_value": _several("VALUE", "A status that means a competing event."),
    "censored_value": _several("VALUE", "A status that means neither."),
    "event_time_decides": _switch("--event-time-decides/--status-decides", "Where the two disagree."),
    "death": _one("HOW", "Whether a death before recurrence, in other columns, competes or counts."),
    "death_time": _one("COLUMN", "The time or date of that death."),
    "death_unit": _one("UNIT", "Of that time."),
    "death_event": _one("COLUMN", "Who died."),
    "death_value": _several("VALUE", "A status there that means death."),
    "id": _one("COLUMN", "Patient ID."),
    "visit": _one("COLUMN", "With a row for each visit: its time since baseline, or its date."),
    "visit_unit": _one("UNIT", "Of that time, if it is not the follow-up's."),
    "join": _one("FILE", "A second file, joined on the patient ID."),
    "repeated": _one("WHICH", "Of a patient's several rows, keep the first or the last."),
    "where": _several("TEST", "Keep only these rows: COLUMN=VALUE, or a limit such as 'age>=18'."),
    "accept": _several("DOUBT", "Go on despite a doubt that the reader has named."),
    "treatment": _one("COLUMN", "Treatment group."),
    "exclude": _several("COLUMN", "Leave out of the predictors."),
    "include": _several("COLUMN", "Put back among the predictors."),
    "sheet": _one("NAME", "The workbook's sheet, by name or number."),
    "encoding": _one("NAME", "Of a text file, such as cp1252 or gbk."),
    "decimal": _one("MARK", "The decimal mark: . or ,"),
    "missing": _several("COLUMN=VALUE", "A code that means unknown."),
    "no_time": _switch("--no-time", "The outcome is only yes or no."),
}


def with_cohort_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options to a command, which reads them from its context by `open_cohort`."""

    @wraps(command)
    def extended(**arguments: Any) -> None:
        command(**{name: value for name, value in arguments.items() if name not in _OPTIONS})

    signature = inspect.signature(command)
    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [inspect.Parameter(name, keyword, default=None, annotation=hint) for name, hint in _OPTIONS.items()]
    vars(extended)["__signature__"] = signature.replace(parameters=[*signature.parameters.values(), *added])
    extended.__annotations__ = command.__annotations__ | _OPTIONS
    return extended


def open_cohort(file: Path, settings: Path | None, context: Context) -> "Cohort":
    from hlpl_core.cohort.reading import read_cohort
    from hlpl_core.cohort.settings import CohortSettings
    from hlpl_core.cohort.settings_file import load_settings

    given = {name: value for name in _OPTIONS if (value := context.params[name]) not in (None, (), [])}
    if given.pop("no_time", False):
        given["timed"] = False
    if of_death := {key: given.pop(option) for option, key in _OF_DEATH.items() if option in given}:
        given["death_outcome"] = of_death
    for text in given.pop("missing", ()):
        column, equals, code = text.rpartition("=")
        if not equals:
            raise InputError(f"--missing takes COLUMN=VALUE, not '{text}'.")
        given.setdefault("columns", {}).setdefault(column, {"missing": []})["missing"].append(code)
    saved = load_settings(settings).cohort if settings else CohortSettings()
    if second := given.pop("join", None):  # as a setting, so that saved settings name it
        saved = saved.changed(join=second)
    return read_cohort(file, settings=saved, **given)
