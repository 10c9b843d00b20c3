"""A matrix file as labelled numbers, and which way round it lies."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.clinical.vocabulary import words
from hlpl_core.cohort.cells import read_numbers, tidy
from hlpl_core.cohort.files.opening import Source, Upload, read_table
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import MAX_COLUMNS, ROW_NAME, Table, unique_names
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.genes.geo import SYMBOL_HEADER, opened, read_series
from hlpl_core.wording import count, quoted

# Numeric columns that describe a gene or a sample. Taken for expression, an outcome would leak into a signature.
_OF_A_GENE = re.compile(r"entrez( gene)?( id)?|gene ?id|chr|chromosome|start|end|(gene )?length")
_OF_A_SAMPLE = re.compile(
    r"age|sex|gender|group|label|class|stage|grade|batch|response|responder|tumour|(patient|sample)( id)?"
    r"|((os|dfs|rfs|pfs|dss|survival|recurrence) )?(time|months|days|years|status|event)|os"
)
_GENE_CORNER = re.compile(r"genes?( ?ids?)?|id ref|probes?( ?set)?( id)?|entrez gene id")
_SAMPLE_CORNER = re.compile(r"(samples?|patients?)( id| name)?")


@dataclass(frozen=True, eq=False)
class Matrix:
    name: str
    corner: str  # the heading of the row labels
    rows: list[str]
    columns: list[str]
    values: Floats
    beside: pd.DataFrame  # the columns that hold no expression
    notes: tuple[str, ...] = ()
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)  # of a series matrix, by sample
    platform: str = ""


def read_matrix(source: "Source | Matrix") -> Matrix:
    if isinstance(source, Matrix):
        return source
    file = opened(source)
    if isinstance(file, Upload) and (series := read_series(file)):
        matrix = _numbers(read_table(series.table, CohortSettings(header_row=1)))
        return replace(matrix, annotations=series.annotations, platform=series.platform)
    if isinstance(file, pd.DataFrame):
        labelled = not isinstance(file.index, pd.RangeIndex) and (
            file.index.dtype.kind == "O" or all(dtype.kind in "fiu" for dtype in file.dtypes)
        )
        frame = file.reset_index(allow_duplicates=True) if labelled else file
        return _numbers(Table(frame.set_axis(unique_names(frame.columns), axis=1)))
    if isinstance(file, Upload) and (wide := _wide_table(file)):
        return _numbers(wide)
    table = read_table(file)
    if list(table.frame.columns[:2]) == ["column_1", "column_2"]:  # samples named by numbers pass for data
        table = read_table(file, CohortSettings(header_row=1))
    names = list(table.frame.columns)
    # Every sample has a name, so this is R's short header, even in a workbook or above repeated genes.
    if names[-1] == f"column_{len(names)}" and names[0] not in ("column_1", ROW_NAME):
        table = replace(table, frame=table.frame.set_axis([ROW_NAME, *names[:-1]], axis=1))
    return _numbers(table)


def _wide_table(file: Upload) -> Table | None:
    """A column for each gene is more than the cohort reader accepts."""
    header = file.content.partition(b"\n")[0].decode("utf-8-sig", "replace").rstrip("\r")
    separator = max("\t,;", key=header.count)
    if header.count(separator) < MAX_COLUMNS - 1 or "\0" in header or "\r" in header:
        return None
    try:
        names = next(csv.reader([header], delimiter=separator))
        frame = pd.read_csv(io.BytesIO(file.content), sep=separator, header=None, skiprows=1, low_memory=False)
        names = unique_names(["", *names] if frame.shape[1] == len(names) + 1 else names)
        return Table(frame.set_axis(names, axis=1), file.name)
    except (ValueError, csv.Error):
        raise InputError(f"The rows of {file.name} do not line up with its header. Export it again.") from None


def _numbers(table: Table) -> Matrix:
    frame = table.frame
    if frame.empty or frame.shape[1] < 2:
        raise InputError(f"{table.name} is no expression matrix. It needs a column of names, then columns of numbers.")
    corner = next((name for name in frame.columns[:4] if SYMBOL_HEADER.fullmatch(words(name))), frame.columns[0])
    if frame[corner].dtype.kind == "f" and (frame[corner] % 1).any():
        raise InputError(f"{table.name} begins with a column of values. Put the genes' or the samples' names first.")
    descriptive = [_OF_A_GENE] if _heads_genes(corner) else [_OF_A_GENE, _OF_A_SAMPLE]
    columns = {}
    unreadable = 0
    for name in frame.columns[1:]:
        if name == corner or any(pattern.fullmatch(words(name)) for pattern in descriptive):
            continue
        numbers = read_numbers(frame[name], table.decimal)
        faulty = numbers.unreadable | numbers.interpreted
        if faulty.sum() <= len(frame) / 2:
            columns[name] = np.where(faulty, np.nan, numbers.plain)
            unreadable = unreadable + int(faulty.sum())
    values = np.array(list(columns.values())).T
    if not np.isfinite(values).any():
        raise InputError(f"{table.name} holds no expression values. Choose the file with a number for each gene.")
    beside = frame[[name for name in frame.columns if name not in columns and name != corner]]
    notes = list(table.notes)
    if len(beside.columns):
        notes.append(f"Not read as expression: {quoted(beside.columns)}.")
    if unreadable:
        notes.append(f"Treated as missing: {count(unreadable, 'cell')} with something other than a number.")
    return Matrix(table.name, corner, list(map(tidy, frame[corner])), list(columns), values, beside, tuple(notes))


def _heads_genes(corner: str) -> bool:
    return bool(SYMBOL_HEADER.fullmatch(words(corner)) or _GENE_CORNER.fullmatch(words(corner)))


def without_copy_number(header: str) -> str:
    """Undoes the reader's numbering of repeated headings."""
    return re.sub(r" \(\d+\)$", "", header)


def genes_are_rows(matrix: Matrix, genes: Collection[str], samples: Collection[str]) -> bool:
    """`genes` and `samples` are upper-case labels known to be of that kind."""
    if len(matrix.annotations) or _heads_genes(matrix.corner):
        return True
    rows, columns = ({label.upper() for label in labels} for labels in (matrix.rows, matrix.columns))
    for known, sign in ((genes, 1), (samples, -1)):
        if lead := sign * (len(rows.intersection(known)) - len(columns.intersection(known))):
            return lead > 0
    if _SAMPLE_CORNER.fullmatch(words(matrix.corner)):
        return False
    raise Question(
        f"Are the genes of {matrix.name} its rows ({quoted(matrix.rows, 2)}) or its columns "
        f"({quoted(matrix.columns, 2)})?",
        "Say with --genes-in rows or --genes-in columns.",
        [Fix(f"Genes are {side}", {"genes_in": side}) for side in ("rows", "columns")],
    )
