"""A cohort file with the choices made for it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.files.opening import Upload, read_table
from hlpl_core.cohort.reading import read_cohort, whole_table
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import InputError


@dataclass(frozen=True)
class OpenFile:
    """A file and the choices made for it, which give a cohort or else a `problem` to put to the user."""

    upload: Upload
    table: Table = field(compare=False)
    settings: CohortSettings
    second: Upload | None
    credit: str
    cohort: Cohort | None = field(compare=False)
    problem: InputError | None = field(compare=False)

    @classmethod
    def read(
        cls,
        upload: Upload,
        settings: CohortSettings,
        second: Upload | None = None,
        credit: str = "",
        table: Table | None = None,
    ) -> "OpenFile":
        """Raises only if the file cannot be read at all."""
        table = table or read_table(upload, settings)
        try:
            if settings.join and second is None:  # a name in the settings is never opened as a path on the server
                raise InputError(f"The settings join a second file, '{settings.join}'. Add it under “File and rows”.")
            cohort = replace(read_cohort(table, settings=settings, join=second), credit=credit)
        except InputError as problem:
            return cls(upload, table, settings, second, credit, None, problem)
        return cls(upload, table, settings, second, credit, cohort, None)

    @cached_property
    def _joined(self) -> tuple[Table, CohortSettings]:
        with suppress(InputError):  # which is then the file's `problem`
            return whole_table(self.table, self.settings.changed(join=None), self.second)
        return self.table, self.settings

    @property
    def whole(self) -> Table:
        """With the columns of any joined file."""
        return self._joined[0]

    @property
    def id(self) -> str | None:
        return self._joined[1].id

    def with_settings(self, settings: CohortSettings) -> "OpenFile":
        same = all(
            getattr(settings, key) == getattr(self.settings, key)
            for key in ("sheet", "header_row", "decimal", "encoding")
        )
        return self.read(self.upload, settings, self.second, self.credit, self.table if same else None)
