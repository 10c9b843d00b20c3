"""A model's estimates for the patients of a file, a table or a dict, each with a note."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.files.opening import Source, read_parts, read_table
from hlpl_core.cohort.patients.repeats import propose_id
from hlpl_core.cohort.patients.rows import joined
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import MAX_ROWS, Table
from hlpl_core.errors import InputError
from hlpl_core.model.entries import Finding
from hlpl_core.model.fields import Fields
from hlpl_core.model.forecast import Forecast
from hlpl_core.model.notes import notes
from hlpl_core.model.record import Records, read_records
from hlpl_core.model.sources import find_sources, refuse_other_coding, with_implied_columns
from hlpl_core.model.visit_prediction import patient_records, visit_columns
from hlpl_core.model.visit_records import TIME

if TYPE_CHECKING:
    from hlpl_core.model.model import Model

PatientSource: TypeAlias = Source | Mapping[str, Any] | pd.Series
_PART_ROWS = 8192
_SHORT = "From this late, follow-up supports only the next {:g} months."


@dataclass(frozen=True, eq=False)
class Batch:
    """Some of a source's patients."""

    table: Table
    records: Records
    of_visits: pd.DataFrame | None = None  # each patient's ID, `at` and `last_visit`, if the table's rows were visits


def batches(
    model: "Model",
    patients: PatientSource,
    settings: CohortSettings,
    columns: Mapping[str, str] | None = None,
    at: float | None = None,
) -> Iterator[Batch]:
    """A few thousand patients at a time. The columns are matched, and their scale is judged, on the first part."""
    source = pd.DataFrame([dict(patients)]) if isinstance(patients, Mapping | pd.Series) else patients
    if settings.join:
        second = read_table(settings.join, CohortSettings(sheet=settings.join_sheet))
        as_trained = {"id": settings.id or model.card.id_column, "visit": settings.visit or model.card.visit_column}
        source = joined(read_table(source, settings), second, settings.changed(**as_trained))
    if model.landmarks:  # a patient's visits may lie anywhere in the file
        source = next(read_parts(source, MAX_ROWS, settings))
        if named := visit_columns(model, source, settings, at):
            front, records = patient_records(model, source, named, settings, columns, at)
            yield Batch(source, records, front)
            return
    elif at or settings.visit:
        raise InputError(
            "This model predicts from baseline values only. Train one on a cohort with visits to predict from later."
        )
    fields = Fields(model)
    sources = None
    for part in read_parts(source, _PART_ROWS, settings):
        table = with_implied_columns(part, fields)
        is_first = sources is None
        sources = find_sources(table, fields, columns) if sources is None else sources
        records = read_records(table, sources, fields)
        if is_first:
            refuse_other_coding(records, table, "other-scale" in settings.accept)
        yield Batch(table, records)


def supported_horizons(model: "Model", months: ArrayLike | None, at: float | None = None) -> Floats:
    """`months`, or by default the round horizons that follow-up supports from month `at`."""
    timeline = model.timeline
    if model.landmarks is None or at is None:
        return timeline.supported(timeline.horizons if months is None else months)
    if isinstance(at, bool) or not isinstance(at, int | float | np.number):
        raise InputError(f"The time to predict from must be a number of months, such as 12, not {at!r}.")
    usual = [horizon for horizon in timeline.horizons if horizon <= model.landmarks.limit_at(at)]
    horizons = timeline.supported((usual or timeline.horizons[:1]) if months is None else months)
    model.landmarks.refuse_unsupported(at, horizons.max())
    return horizons


def estimates(model: "Model", records: Records, horizons: Floats) -> pd.DataFrame:
    """A patient who is refused has only a note."""
    parts = np.array_split(records.values, 1 + records.patients // (2 * _PART_ROWS))
    table = pd.concat([Forecast(model, values).table(horizons) for values in parts], ignore_index=True)
    refused = records.refused
    if model.landmarks:
        limits = model.landmarks.limit_at(records.values[:, -1])
        for months in horizons:
            chances = table.filter(regex=rf"^(survival|risk|competing)_{months:g}(_|$)").columns
            table.loc[limits < months, chances] = np.nan
        table.loc[table["median_months"] > limits, "median_months"] = np.nan
        short = Finding("remark", TIME, limits < horizons.max(), lambda row: _SHORT.format(np.floor(limits[row])))
        records = replace(records, findings=[*records.findings, short])
    if refused.any() or model.card.text.eligibility:  # whole numbers that can be blank
        table = table.astype({"cluster": "Int64", "survival_class": "Int64"})
        table[refused] = np.nan
    marks = " Model of simulated data." * model.card.simulated
    marks += " Model no better than chance." * model.card.no_better_than_chance
    written = notes(records)
    worded = {note: f"{note}{marks}".strip() for note in set(written)}
    return table.assign(note=[worded[note] for note in written])


def batch(
    model: "Model",
    file: Source,
    horizons: Floats,
    settings: CohortSettings,
    columns: Mapping[str, str] | None = None,
    at: float | None = None,
) -> Iterator[pd.DataFrame]:
    """Parts of a table that can be set beside the file: any ID, the row's number, the estimates, and the inputs."""
    name = None
    for place, part in enumerate(batches(model, file, settings, columns, at)):
        table = part.table
        records = part.records
        if part.of_visits is not None:
            yield pd.concat([part.of_visits, estimates(model, records, horizons)], axis=1)
            return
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
