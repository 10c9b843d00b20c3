"""One of the study's files, as a screen sees and changes it. The main cohort and outside ones are read alike."""

from dataclasses import dataclass, replace
from typing import Any

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.document.document import Document
from hlpl_core.document.open_file import OpenFile
from hlpl_core.errors import InputError
from hlpl_ui.memory import Recent
from hlpl_ui.workspace import Workspace


@dataclass(frozen=True)
class FileEditor:
    workspace: Workspace
    file: OpenFile  # when the screen was drawn
    place: str | None = None  # of an outside or pooled cohort

    @property
    def cohort(self) -> Cohort | None:
        return self.file.cohort

    @property
    def memory(self) -> Recent:
        return self.workspace.memory

    def open(self, file: OpenFile) -> None:
        """The same file, read another way."""
        self.workspace.revise(lambda document: self._with(document, file))

    def change(self, **changes: Any) -> None:
        def changed(document: Document) -> Document:
            file = self._now(document)
            return self._with(document, file.with_settings(file.settings.changed(**changes)))

        self.workspace.revise(changed)

    def _now(self, document: Document) -> OpenFile:
        outside = {own.place: own.file for own in (*document.outside, *document.pooled)}
        file = document.file if self.place is None else outside.get(self.place)
        if file is None or file.upload != self.file.upload:
            raise InputError(
                f"{self.file.upload.name} is no longer open, so nothing was changed. This is what is open."
            )
        return file

    def _with(self, document: Document, file: OpenFile) -> Document:
        self._now(document)
        if self.place is None:
            return document.with_file(file)
        outside = next(own for own in (*document.outside, *document.pooled) if own.place == self.place)
        return document.with_outside_changed(self.place, replace(outside, file=file))
