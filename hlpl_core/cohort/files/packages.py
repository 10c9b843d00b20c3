"""Files that carry their own column types: SPSS, Stata, SAS and Parquet."""

import io
from dataclasses import replace

from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.table import Table, check_size, frame_table

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_labelled(content: bytes, name: str, suffix: str) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, READERS[suffix])
    _, described = read(io.BytesIO(content), metadataonly=True)
    check_size(described.number_rows or 0, described.number_columns)
    frame, described = read(io.BytesIO(content))
    value_labels = {}
    for column, labels in described.variable_value_labels.items():
        frame[column] = frame[column].astype(object).map(lambda code, labels=labels: labels.get(code, code))
        value_labels[column] = {tidy(code): label for code, label in labels.items()}
    titles = {column: label for column, label in described.column_names_to_labels.items() if label}
    return replace(frame_table(frame, name), labels=titles, value_labels=value_labels)


def read_parquet(content: bytes, name: str) -> Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
    check_size(file.metadata.num_rows, file.metadata.num_columns)
    frame = file.read().to_pandas()
    return frame_table(frame.reset_index() if frame.index.name else frame, name)
