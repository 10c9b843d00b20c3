"""The outside cohorts of `hlpl train`. An option that describes one belongs to the --external before it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hlpl_core.cli.cohorts import answered_in_settings
from hlpl_core.cli.command import ORDER_GIVEN
from hlpl_core.errors import InputError

if TYPE_CHECKING:
    from hlpl_core.cohort.settings_file import OutsideSettings

Files = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Validate on this cohort too, for the card and the report. Repeatable."),
]
Sheets = Annotated[list[str] | None, typer.Option(metavar="NAME", help="The sheet of the --external before it.")]
Reading = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="How to read the --external before it, such as time_unit=days. Repeatable."),
]
_DESCRIBING = ("external_sheet", "external_setting", "match", "constant")


def outside_settings(context: typer.Context, saved: Sequence["OutsideSettings"]) -> list["OutsideSettings"]:
    """The `saved` settings of each outside cohort in turn, under the options given for it."""
    from hlpl_core.cohort.settings_file import OutsideSettings

    settings = list(saved)
    for position, given in enumerate(_options_by_cohort(context)):
        if position == len(settings):
            settings.append(OutsideSettings())
        earlier = settings[position]
        columns, constants = matching(given["match"], given["constant"])
        reading = _reading([*(f"sheet={sheet}" for sheet in given["external_sheet"]), *given["external_setting"]])
        settings[position] = OutsideSettings(
            place=earlier.place,
            cohort=earlier.cohort.changed(**reading),
            columns=earlier.columns | columns,
            constants=earlier.constants | constants,
        )
    return settings


@contextmanager
def about_outside(position: int) -> Iterator[None]:
    """A question about the outside cohort at `position`, from 0, says which it is and where its answer goes."""
    table = "[[further_external]]" if position else "[external]"
    place = f"after its --external, as --external-setting KEY=VALUE, or under {table} in the file given to --settings"
    try:
        with answered_in_settings(place):
            yield
    except InputError as error:
        raise InputError(f"External cohort {position + 1}: {error.message}", error.how) from None


def matching(match: list[str] | None, constant: list[str] | None) -> tuple[dict[str, str], dict[str, str]]:
    """The columns and the constants, each by the model's variable."""
    columns: dict[str, str] = {}
    constants: dict[str, str] = {}
    for option, texts, pairs in (("--match", match, columns), ("--constant", constant, constants)):
        for text in texts or ():
            name, value = _pair(option, text)
            if name in columns or name in constants:
                raise InputError(f"'{name}' is given twice. Keep one --match or --constant for it.")
            pairs[name] = value
    return columns, constants


def _pair(option: str, text: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"{option} takes NAME=VALUE, not '{text}'.")
    return name, value


def _options_by_cohort(context: typer.Context) -> list[dict[str, list[str]]]:
    """For each --external, the values of the options that describe it. Any before the first belong to the first."""
    cohorts: list[dict[str, list[str]]] = [defaultdict(list) for _ in context.params["external"] or ()]
    values = {name: iter(context.params[name] or ()) for name in _DESCRIBING}
    files_seen = 0
    for name in context.meta[ORDER_GIVEN]:
        if name == "external":
            files_seen += 1
        elif name in values and not cohorts:
            raise InputError(f"--{name.replace('_', '-')} describes an external cohort. Add --external FILE.")
        elif name in values:
            cohorts[max(files_seen - 1, 0)][name].append(next(values[name]))
    return cohorts


def _reading(texts: list[str]) -> dict[str, str | list[str]]:
    """Settings from KEY=VALUE. A key that is given several times has a list."""
    values = defaultdict(list)
    for text in texts:
        key, value = _pair("--external-setting", text)
        values[key.replace("-", "_")].append(value)
    if len(values.get("sheet", ())) > 1:
        raise InputError("One external cohort is given several sheets. Put each after an --external of its own.")
    if tables := [key for key in values if key in ("columns", "rows", "one_hot") or "." in key]:
        raise InputError(f"'{tables[0]}' is too detailed for --external-setting. Put it in a file for --settings.")
    return {key: given if len(given) > 1 else given[0] for key, given in values.items()}
