"""Studies that a user keeps saved on their own computer. A shared server writes none."""

import secrets
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from hlpl_core.document.document import Document
from hlpl_core.errors import InputError
from hlpl_core.locations import studies_folder
from hlpl_core.storage import write_whole
from hlpl_core.wording import file_stem
from hlpl_ui import access

if TYPE_CHECKING:
    from hlpl_core.document.study_file import SavedStudy

SUFFIX = ".hlplstudy"
_WRITER = ThreadPoolExecutor(1, "hlpl-keep")  # one thread, so that the last change is the last written


def recent_studies() -> list[Path]:
    """The latest first."""
    found = [] if access.SERVED else studies_folder().glob(f"*{SUFFIX}")
    return sorted(found, key=lambda path: -path.stat().st_mtime)


def title_of(path: Path) -> str:
    return path.stem.rpartition("-")[0] or path.stem


class Keeper:
    """Which of a visitor's studies are kept, and where. Each is asked for: none is by default."""

    def __init__(self) -> None:
        self._paths: dict[object, Path] = {}  # by lineage
        self._waiting: dict[Path, Future[None]] = {}
        self.failure = ""

    def path_of(self, document: Document) -> Path | None:
        return self._paths.get(document.lineage)

    def start(self, document: Document, path: Path | None = None) -> None:
        if access.SERVED or document.file is None:
            raise InputError("A shared server keeps nothing on its disk. Download the study instead.")
        name = file_stem(Path(document.file.upload.name).stem)[:60] or "study"
        self.stop(path)  # an earlier opening of that file, which Undo may bring back
        self._paths[document.lineage] = path or studies_folder() / f"{name}-{secrets.token_hex(3)}{SUFFIX}"

    def stop(self, path: Path | None) -> None:
        """What was written stays."""
        self._paths = {lineage: own for lineage, own in self._paths.items() if own != path}

    def delete(self, path: Path) -> None:
        self.stop(path)
        _WRITER.submit(path.unlink, missing_ok=True).result()

    def write(self, saved: "SavedStudy") -> None:
        if path := self.path_of(saved.document):
            if overtaken := self._waiting.get(path):
                overtaken.cancel()
            self._waiting[path] = _WRITER.submit(self._write, saved, path)

    def wait(self) -> None:
        """Until everything is on the disk."""
        _WRITER.submit(lambda: None).result()

    def _write(self, saved: "SavedStudy", path: Path) -> None:
        from hlpl_core.document.study_file import study_bytes

        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)  # closed to the computer's other users
            write_whole(path, study_bytes(saved))
            self.failure = ""
        except Exception as error:  # nothing else would tell the user, who believes that the study is safe
            cause = error.message if isinstance(error, InputError) else f"({type(error).__name__})"
            self.failure = f"The study could not be saved. {cause}"
