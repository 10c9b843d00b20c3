"""Opening a file of any supported format, within limits."""

import gzip
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import TypeAlias

import pandas as pd

from hlpl_core.cohort.files import packages, workbooks
from hlpl_core.cohort.files.delimited import read_delimited
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import MAX_BYTES, Table, frame_table
from hlpl_core.errors import InputError
from hlpl_core.storage import FilePath, read_bytes


@dataclass(frozen=True)
class Upload:
    """A file held in memory."""

    name: str
    content: bytes


Source: TypeAlias = FilePath | Upload | pd.DataFrame | Table


def read_table(source: Source, settings: CohortSettings | None = None) -> Table:
    return next(_tables(source, settings or CohortSettings(), None))


def read_parts(source: Source, rows: int, settings: CohortSettings | None = None) -> Iterator[Table]:
    """At most `rows` at a time. A text file is never all in memory as a table."""
    for table in _tables(source, settings or CohortSettings(), rows):
        for start in range(0, max(len(table.frame), 1), rows):
            yield replace(table, frame=table.frame.iloc[start : start + rows])


def _tables(source: Source, settings: CohortSettings, rows: int | None) -> Iterator[Table]:
    if isinstance(source, Table | pd.DataFrame):
        table = source if isinstance(source, Table) else frame_table(source)
        yield replace(table, decimal=settings.decimal or table.decimal)
    else:
        file = unpacked(source)
        with _readable(file.name):
            packed = _read_packed(file.content, file.name, settings)
            yield from [packed] if packed else read_delimited(file.content, file.name, settings, rows)


def unpacked(source: FilePath | Upload) -> Upload:
    """A file in memory, and out of its gzip."""
    if not isinstance(source, Upload):
        if not isinstance(source, str) and not hasattr(source, "__fspath__"):
            raise InputError(f"Give a file's path or a pandas DataFrame, not a {type(source).__name__}.")
        source = Upload(PurePath(source).name, read_bytes(source, MAX_BYTES))
    if source.content[:2] == b"\x1f\x8b":
        with _readable(source.name):
            content = gzip.GzipFile(fileobj=io.BytesIO(source.content)).read(MAX_BYTES + 1)
        source = Upload(source.name.removesuffix(".gz"), content)
    _check_bytes(len(source.content), source.name)
    return source


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # each parser has its own errors, and a Rust panic is no Exception
        raise InputError(
            f"{name} is damaged, cut off or protected by a password. Export or download it again."
        ) from error


def _read_packed(content: bytes, name: str, settings: CohortSettings) -> Table | None:
    """None for text. Formats are told by their first bytes, since text is often saved under an .xls name."""
    if content[:4] == b"PK\x03\x04":
        archive = zipfile.ZipFile(io.BytesIO(content))
        _check_bytes(sum(member.file_size for member in archive.infolist()), name)
        if archive.testzip() is not None:  # also proves the sizes just trusted
            raise zipfile.BadZipFile
        if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise InputError(f"{name} is a zip archive. Unpack it and choose the table inside.")
        workbooks.check_extent(archive)
    if content[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return workbooks.read_workbook(content, name, settings)
    if content[:4] == b"PAR1":
        return packages.read_parquet(content, name)
    if (suffix := PurePath(name).suffix.lower()) in packages.READERS:
        return packages.read_labelled(content, name, suffix)
    if not content or content.isspace():
        raise InputError(f"{name} is empty. Export the table again, with one row for each patient.")
    return None


def _check_bytes(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds more than {MAX_BYTES // 10**6} MB once unpacked. Remove columns that are not needed."
        )
