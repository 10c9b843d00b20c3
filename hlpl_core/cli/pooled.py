"""The further cohorts of `hlpl train FILE FILE...`. Each is read as its table in the settings file says."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hlpl_core.cli import output
from hlpl_core.cli.cohorts import answered_in_settings
from hlpl_core.errors import InputError
from hlpl_core.wording import count, unused_name

if TYPE_CHECKING:
    from hlpl_core.cohort.cohort import Cohort
    from hlpl_core.cohort.settings_file import StudySettings

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[FILE]...",
        help="Further cohorts to train on. The reading options are the first file's; the others' go in --settings.",
        show_default=False,
    ),
]


def pooled_with(
    first: "Cohort", files: Sequence[Path], saved: "StudySettings", recount: Callable[["Cohort"], None]
) -> "Cohort":
    """`first` is the cohort of the first of the `files`. With no others, it is the answer."""
    from hlpl_core.cohort.pooling import pool_cohorts
    from hlpl_core.cohort.reading import read_cohort
    from hlpl_core.cohort.settings_file import PooledSettings

    _refuse_other_files(files, saved)
    if len(files) == 1:
        return first
    tables = [*saved.pooled, *[PooledSettings()] * (len(files) - 1 - len(saved.pooled))]
    cohorts = {saved.place or files[0].name: first}
    columns = {}
    for position, (path, table) in enumerate(zip(files[1:], tables, strict=True), 1):
        name = unused_name(table.place or path.name, cohorts)
        output.remark(f"\nCohort {position + 1}, {name}:")
        with answered_in_settings(f"under [pooled.cohort], in table {position} of [[pooled]] in the --settings file"):
            cohorts[name] = read_cohort(path, settings=table.cohort)
        recount(cohorts[name])
        columns[name] = table.columns
    whole = pool_cohorts(cohorts, columns)
    output.remark(f"\nTogether: {whole.summary}. Shared predictors: {', '.join(whole.predictor_names)}.")
    for notice in whole.notices:
        if notice.severity == "changed":
            output.remark(f"- {notice.message}")
    if whole.unshared:
        output.remark("To match a column by hand, name it under [pooled.columns] in the --settings file.")
    return whole


def _refuse_other_files(files: Sequence[Path], saved: "StudySettings") -> None:
    """Tables go with files by their order, so a file that is missing or misplaced would be read as another."""
    names = [path.name for path in files]
    if len(saved.pooled) >= len(files):
        raise InputError(
            f"The settings are for {len(saved.pooled) + 1} cohorts, and you gave {count(len(files), 'file')}. Give "
            "them all, or take the others' [[pooled]] tables out."
        )
    for position, table in enumerate(saved.pooled, 1):
        if table.file in names and table.file != names[position]:
            raise InputError(f"The settings have '{table.file}' as file {position + 1}. Give the files in that order.")
