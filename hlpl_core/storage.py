"""Files that users name: clear errors, whole writes, and text that stays text in a spreadsheet."""

import codecs
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from hlpl_core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FilePath = str | os.PathLike[str]

_READ: set[Path] = set()  # by this process; a result does not know the files that it came from


def read_bytes(path: FilePath, limit: int) -> bytes:
    """At most `limit` + 1 bytes, so that the caller can tell an oversized file without loading it."""
    try:
        with Path(path).open("rb") as file:
            _READ.add(Path(path).resolve())
            return file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot open '{path}': {error.strerror}. Check the path.") from None


def was_read(path: FilePath) -> bool:
    """Whether `path` is a file that `read_bytes` has opened, under this name or another."""
    return os.path.lexists(path) and any(same_file(Path(path), read) for read in _READ.copy())


def same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)  # sees through links, and file systems that ignore case
    except OSError:  # one of them does not exist yet
        return os.path.realpath(first) == os.path.realpath(second)


def write_whole(path: FilePath, content: bytes, make_folder: bool = False) -> None:
    with whole_file(path, make_folder) as file:
        file.write(content)


@contextmanager
def whole_file(path: FilePath, make_folder: bool = False) -> Iterator[BinaryIO]:
    """Replaces `path` in one step, so that a failure leaves any earlier file as it was."""
    target = Path(path)
    draft = target.parent / f".{target.name}.{secrets.token_hex(4)}"
    try:
        try:
            if make_folder:
                target.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write '{path}': {error.strerror}. Choose another place.") from None


def csv_bytes(table: "pd.DataFrame", header: bool = True) -> bytes:
    """A table as a CSV file, the same from the app and from the command. Without `header`, more rows for that file."""
    content = csv_text(table, header).encode()
    return with_byte_order_mark(content) if header else content


def with_byte_order_mark(content: bytes) -> bytes:
    """Excel reads a CSV file as UTF-8 only if it starts with this mark."""
    return codecs.BOM_UTF8 + content


def csv_text(table: "pd.DataFrame", header: bool = True) -> str:
    """CSV in which no cell can run as a spreadsheet formula."""
    import pyarrow as pa

    safe = table.rename(columns=_guarded)
    for position, dtype in enumerate(safe.dtypes):
        column = safe.iloc[:, position]
        if dtype.kind == "f":  # Arrow writes numbers several times as fast as pandas
            safe.isetitem(position, pa.array(column).cast(pa.string()).to_numpy(zero_copy_only=False))
        elif dtype.kind not in "iub":
            safe.isetitem(position, column.astype(object).map(_guarded))
    return str(safe.to_csv(index=False, header=header, lineterminator="\n"))


def without_formula_guard(cell: object) -> object:
    """A cell as it was before `csv_text` wrote it."""
    is_guarded = isinstance(cell, str) and cell.startswith("'") and _looks_like_formula(cell[1:])
    return str(cell)[1:] if is_guarded else cell


def _guarded(cell: object) -> object:
    return f"'{cell}" if _looks_like_formula(cell) else cell


def _looks_like_formula(cell: object) -> bool:
    return isinstance(cell, str) and len(cell) > 1 and cell.lstrip()[:1] in ("=", "+", "-", "@")
