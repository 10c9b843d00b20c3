"""Lining a sample sheet up with a matrix's samples."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.files.opening import Source, Upload, read_table
from hlpl_core.cohort.table import Table, frame_table
from hlpl_core.errors import InputError
from hlpl_core.genes.geo import SAMPLE, opened, series_annotations
from hlpl_core.wording import count, quoted

_BARCODE = re.compile(r"(TCGA-\w\w-\w{4})-([01])\d.*")


@dataclass(frozen=True, eq=False)
class Sheet:
    table: Table  # a row for each sample of the matrix, in its order; blank where the sheet lacks it
    only_in_matrix: tuple[str, ...] = ()
    only_in_sheet: tuple[str, ...] = ()


def read_sheet(source: Source) -> Table:
    """Any table with a row for each sample, or the head of a GEO series matrix."""
    file = opened(source)
    if isinstance(file, Upload) and file.content.startswith(b"!Series_"):
        return frame_table(series_annotations(file).reset_index(names=SAMPLE), file.name)
    if isinstance(file, pd.DataFrame) and file.index.dtype.kind == "O":
        file = file.reset_index(allow_duplicates=True)
    return read_table(file)


def id_key(cell: object) -> str:
    """R writes the hyphens in a column's name as dots."""
    return tidy(cell).upper().replace(".", "-")


def line_up(samples: Sequence[str], annotations: pd.DataFrame, given: Table | None, name: str) -> Sheet:
    """`own` is what the matrix file itself says of each sample, in order."""
    frame = annotations.set_axis(range(len(samples))).drop(columns=SAMPLE, errors="ignore")
    frame.insert(0, SAMPLE, list(samples))
    keys = {SAMPLE: [id_key(sample) for sample in samples]}
    barcodes = list(filter(None, map(_BARCODE.fullmatch, keys[SAMPLE])))
    if len(barcodes) == len(samples):  # cBioPortal's clinical file has a row for each patient
        keys["patient"] = frame["patient"] = [code[1] for code in barcodes]
        frame["sample type"] = ["tumour" if code[2] == "0" else "normal" for code in barcodes]
    if given is None:
        return Sheet(Table(frame, name))

    theirs = {column: given.frame[column].map(id_key) for column in given.frame}
    shared = {(ours, c): int(pd.Series(keys[ours]).isin(theirs[c]).sum()) for ours in keys for c in theirs}
    ours, column = max(shared, key=shared.__getitem__)
    if not shared[ours, column]:
        raise InputError(
            f"No sample of {name} ({quoted(samples, 2)}) is named in {given.name}. Check that the two files belong "
            "together and write the names the same way."
        )
    ids = theirs[column]
    used = ids.isin(keys[ours])
    if len(twice := given.frame[column][used & ids.duplicated()].unique()):
        raise InputError(
            f"{given.name} has more than one row for {count(len(twice), 'sample')} ({quoted(twice, 3)}). "
            "Keep one row for each."
        )
    added = given.frame[used].set_axis(ids[used]).reindex(keys[ours]).set_axis(frame.index)
    added = added.drop(columns=column).rename(columns={SAMPLE: f"{SAMPLE} (sheet)"})
    known = set(ids)
    return Sheet(
        replace(given, frame=pd.concat([frame.drop(columns=added.columns, errors="ignore"), added], axis=1)),
        tuple(sample for sample, key in zip(samples, keys[ours], strict=True) if key not in known),
        tuple(filter(None, map(tidy, given.frame[column][~used]))),
    )
