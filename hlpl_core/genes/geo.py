"""GEO's series matrix and platform files."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from hlpl_core.clinical.vocabulary import words
from hlpl_core.cohort.cells import is_missing, tidy
from hlpl_core.cohort.files.opening import Source, Upload, read_table, unpacked
from hlpl_core.cohort.table import Table, unique_names
from hlpl_core.errors import InputError
from hlpl_core.wording import quoted

_BEGIN = b"!series_matrix_table_begin"
_END = b"!series_matrix_table_end"
SAMPLE = "sample"
SYMBOL_HEADER = re.compile(r"(gene |hugo |hgnc )?symbols?|genesymbol|(external )?gene name|ilmn gene")


def is_symbol(label: str) -> bool:
    """Not a blank. UNK means 'unknown' elsewhere, but is also a gene."""
    return label in ("UNK", "Unk") or not is_missing(label)


def opened(source: Source) -> Source:
    """A file's first lines can then be looked at. Tables pass through."""
    return source if isinstance(source, Table | pd.DataFrame) else unpacked(source)


@dataclass(frozen=True, eq=False)
class Series:
    table: Upload
    annotations: pd.DataFrame  # indexed by sample
    platform: str


def read_series(file: Upload) -> Series | None:
    """None if `file` is no series matrix."""
    head, begun, rest = file.content.partition(_BEGIN)
    if not begun and not head.startswith(b"!Series_"):
        return None
    table, ended, _ = rest.partition(_END)
    if not ended:
        raise InputError(f"{file.name} is cut off before the end of its table. Download it again.")
    if b"\n" not in table.strip():
        raise InputError(
            f"{file.name} describes its samples but holds no values, as is usual for sequencing. Use the matrix "
            "among the series' supplementary files, with this file as its sample sheet."
        )
    return Series(Upload(file.name, table.strip(b"\r\n") + b"\n"), series_annotations(file), _platform_of(head))


def _platform_of(head: bytes) -> str:
    found = re.search(rb'!Sample_platform_id\t"?(GPL\d+)', head)
    return found[1].decode() if found else ""


def series_annotations(file: Upload) -> pd.DataFrame:
    """A column for each characteristic. They are gathered by name, since GEO does not keep them in line."""
    head = file.content.partition(_BEGIN)[0].decode(errors="replace")
    lines = [next(csv.reader([line], delimiter="\t")) for line in re.findall(r"^!Sample_[^\r\n]*", head, re.MULTILINE)]
    samples = next((line[1:] for line in lines if line[0] == "!Sample_geo_accession"), None)
    if samples is None:
        raise InputError(f"{file.name} names no samples. Download the series matrix again.")
    described: dict[str, list[tuple[str, str]]] = {sample: [] for sample in samples}
    lines_seen: Counter[str] = Counter()
    for key, *cells in lines:
        lines_seen[key] += 1
        for sample, cell in zip(samples, cells, strict=False):
            if cell and (annotation := _annotation(key, lines_seen[key], cell)):
                described[sample].append(annotation)
    return pd.DataFrame([_by_name(pairs) for pairs in described.values()], index=list(described))


def _annotation(key: str, line_number: int, cell: str) -> tuple[str, str] | None:
    """A cell's column and value. `line_number` counts the lines that have this key."""
    field, _, channel = key.removeprefix("!Sample_").partition("_ch")
    suffix = "" if channel in ("", "1") else f" (channel {channel})"
    if field in ("title", "source_name"):
        return field.removesuffix("_name") + suffix, cell
    if field != "characteristics":
        return None
    tag, colon, value = cell.partition(":")
    if not colon:  # older series have no tags, so only the line says which values belong together
        return f"characteristics {line_number}{suffix}", tidy(cell)
    return tidy(tag) + suffix, tidy(value)


def _by_name(pairs: list[tuple[str, str]]) -> dict[str, str | None]:
    """A tag that is repeated, or is the name of the samples' own column, is numbered."""
    names = unique_names([SAMPLE, *(name for name, _ in pairs)])[1:]
    return {name: value or None for name, (_, value) in zip(names, pairs, strict=True)}


@dataclass(frozen=True, eq=False)
class Platform:
    name: str
    symbols: dict[str, str]  # by probe


def read_platform(source: "Source | Platform") -> Platform:
    """A GEO platform file, or any table with identifiers in its first column and a column of gene symbols."""
    if isinstance(source, Platform):
        return source
    file = opened(source)
    if isinstance(file, Upload) and (start := re.search(rb"^ID\t", file.content, re.MULTILINE)):
        # GEO quotes nothing, and its descriptions hold stray quotation marks.
        body = io.BytesIO(file.content[start.start() :].partition(b"!platform_table_end")[0])
        options = {"quoting": csv.QUOTE_NONE, "encoding_errors": "replace", "on_bad_lines": "skip", "index_col": False}
        name = file.name
        frame = pd.read_csv(body, sep="\t", dtype=str, **options)
    else:
        table = read_table(file)
        name = table.name
        frame = table.frame
    others = list(frame.columns[1:])
    named = sorted((c for c in others if SYMBOL_HEADER.fullmatch(words(c))), key=lambda c: "symbol" not in words(c))
    if named or (len(others) == 1 and others != ["gene_assignment"]):
        cells = [tidy(cell).split("///") for cell in frame[(named or others)[0]]]
    elif "gene_assignment" in others:  # "transcript // symbol // ..." for each transcript
        cells = [re.findall(r"(?:^|///)[^/]+// (\S+)", tidy(cell)) for cell in frame["gene_assignment"]]
    else:
        raise InputError(
            f"{name} has no column of gene symbols, only {quoted(frame.columns, 8)}. Give GEO's platform file, or a "
            "table of two columns: identifier and symbol."
        )
    genes = (" /// ".join(dict.fromkeys(p.strip() for p in parts if is_symbol(p.strip()))) for parts in cells)
    return Platform(name, dict(zip(map(tidy, frame.iloc[:, 0]), genes, strict=True)))
