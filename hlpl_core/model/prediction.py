"""A model's estimates for the patients of a file, a table or a dict, each with a note."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.files.opening import Source, read_parts
from hlpl_core.cohort.patients.repeats import propose_id
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.model.fields import Fields
from hlpl_core.model.notes import notes
from hlpl_core.model.record import Records, read_records
from hlpl_core.model.sources import find_sources, refuse_other_coding, with_one_hot_sets

if TYPE_CHECKING:
    from hlpl_core.model.model import Model

PatientSource: TypeAlias = Source | Mapping[str, Any] | pd.Series
_PART_ROWS = 8192


def records_in_parts(
    model: "Model", patients: PatientSource, settings: CohortSettings, columns: Mapping[str, str] | None = None
) -> Iterator[tuple[Table, Records]]:
    """A few thousand rows at a time. The columns are matched, and their scale is judged, on the first part."""
    source = pd.DataFrame([dict(patients)]) if isinstance(patients, Mapping | pd.Series) else patients
    fields, sources = Fields(model), None
    for part in read_parts(source, _PART_ROWS, settings):
        table, is_first = with_one_hot_sets(part, fields), sources is None
        sources = find_sources(table, fields, columns) if sources is None else sources
        records = read_records(table, sources, fields)
        if is_first:
            refuse_other_coding(records, table, "other-scale" in settings.accept)
        yield table, records


def estimates(model: "Model", records: Records, horizons: Floats) -> pd.DataFrame:
    """A patient who is refused has only a note."""
    table, refused = model.estimates(records.values, horizons), records.refused
    if refused.any() or model.card.text.eligibility:  # whole numbers that can be blank
        table = table.astype({"cluster": "Int64", "survival_class": "Int64"})
        table[refused] = np.nan
    marks = " Model of simulated data." * model.card.simulated
    marks += " Model no better than chance." * model.card.no_better_than_chance
    written = notes(records)
    worded = {note: f"{note}{marks}".strip() for note in set(written)}
    return table.assign(note=[worded[note] for note in written])


def batch(
    model: "Model", file: Source, horizons: Floats, settings: CohortSettings, columns: Mapping[str, str] | None = None
) -> Iterator[pd.DataFrame]:
    """Parts of a table that can be set beside the file: any ID, the row's number, the estimates, and the inputs."""
    name = None
    for place, (table, records) in enumerate(records_in_parts(model, file, settings, columns)):
        if place == 0:
            name = table.find(model.card.id_column or "") or propose_id(table)
        frame = table.frame.reset_index(drop=True)
        front = pd.DataFrame({"row": table.frame.index})
        if name:
            front.insert(0, "row (input)" if name == "row" else name, frame[name].map(tidy))
        found = estimates(model, records, horizons)
        read = {origin.column for origin in records.sources.values()}
        inputs = frame[[own for own in frame if own in read and own != name]]
        clashing = {own: f"{own} (input)" for own in inputs if own in front or own in found}
        yield pd.concat([front, found, inputs.rename(columns=clashing)], axis=1)
