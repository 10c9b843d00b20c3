"""An open cohort file, the choices made for it, and the way back from each."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.files import Upload, read_table
from hlpl_core.cohort.reading import read_cohort, whole_table
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import InputError
from hlpl_ui.memory import Recent


@dataclass(frozen=True)
class OpenFile:
    """A file and the choices made for it, which give a cohort or else a `problem` to put to the user."""

    upload: Upload
    table: Table
    settings: CohortSettings
    second: Upload | None
    credit: str
    cohort: Cohort | None
    problem: InputError | None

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


@dataclass
class Desk:
    file: OpenFile | None = None
    earlier: list[OpenFile] = field(default_factory=list)
    memory: Recent = field(default_factory=Recent)

    @property
    def cohort(self) -> Cohort | None:
        return self.file.cohort if self.file else None

    def open(self, file: OpenFile) -> None:
        kept = 10 if len(file.upload.content) < 10**7 else 2
        self.earlier, self.file = [*self.earlier, self.file][-kept:] if self.file else [], file

    def undo(self) -> None:
        self.file = self.earlier.pop() if self.earlier else self.file

    def change(self, **changes: Any) -> None:
        assert self.file
        self.open(self.file.with_settings(self.file.settings.changed(**changes)))
