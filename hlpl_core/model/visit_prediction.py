"""A file of visits as one record for each patient."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hlpl_core.cohort.patients.repeats import propose_id
from hlpl_core.cohort.patients.visit_times import holds_dates, read_visit_times
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import InputError
from hlpl_core.model.entries import Finding
from hlpl_core.model.fields import Fields
from hlpl_core.model.landmarks import SAME_TIME
from hlpl_core.model.record import Records, read_records
from hlpl_core.model.sources import find_sources, refuse_other_coding, with_implied_columns
from hlpl_core.model.visit_records import TIME, at_landmark

if TYPE_CHECKING:
    from hlpl_core.model.model import Model


def visit_columns(model: "Model", table: Table, settings: CohortSettings, at: float | None) -> tuple[str, str] | None:
    """The columns of the patient's ID and of the visit's time; None if each row is one patient at baseline."""
    card = model.card
    id_column = settings.id or table.find(card.id_column or "") or propose_id(table)
    visit = settings.visit or table.find(card.visit_column or "")
    if visit and not id_column:
        raise InputError(
            f"A table of visits must say whose each is. Add a column '{card.id_column or 'patient'}' of IDs.",
            "Or name the column with --id.",
        )
    if visit and id_column:
        return table.require(id_column, "the patient's ID"), visit
    if at or (id_column and table.frame[table.require(id_column, "the patient's ID")].dropna().duplicated().any()):
        raise InputError(
            f"This model predicts from visits, and {table.name} does not say when each was. Add a column "
            f"'{card.visit_column}' with the time since baseline, or the date.",
            "Or name the column with --visit.",
        )
    return None


def patient_records(
    model: "Model",
    table: Table,
    named: tuple[str, str],
    settings: CohortSettings,
    columns: Mapping[str, str] | None,
    at: float | None,
) -> tuple[pd.DataFrame, Records]:
    """Who each patient is and when they are predicted for, which is by default their last visit; and their records."""
    id_column, visit = named
    as_trained = model.card.visit_unit if visit.casefold() == (model.card.visit_column or "").casefold() else None
    times = read_visit_times(
        table,
        id_column,
        visit,
        settings.time_unit or as_trained,
        visit_unit=settings.visit_unit,
        start=table.find(model.card.start_column or "") if settings.start is None else settings.start,
        day_first=settings.day_first,
    )
    if model.card.start_column and settings.start is None and times.start is None and holds_dates(table, visit):
        raise InputError(
            f"The model counts time from '{model.card.start_column}', which {table.name} lacks. Add that column, or "
            "write each visit's time since then in place of its date.",
        )
    if (times.patient < 0).any():
        row = table.frame.index[np.argmax(times.patient < 0)]
        raise InputError(f"Row {row} has no '{id_column}', so its visit belongs to no one. Fill it in, or remove it.")
    rows = times.order
    if at is not None:  # later visits are not even read
        rows = rows[times.months[rows] <= at + SAME_TIME]
    if not len(rows):
        raise InputError(
            f"No row of {table.name} has a time in '{visit}'{f' by {at:g} months' if at is not None else ''}. Check it."
        )
    patient = times.patient[rows]
    months = times.months[rows]
    last_visit = pd.Series(months).groupby(patient).max().reindex(range(len(times.ids))).to_numpy()
    when = np.nan_to_num(last_visit) if at is None else np.full(len(times.ids), at)

    fields = Fields(model)
    visits = with_implied_columns(replace(table, frame=table.frame.iloc[rows]), fields)
    records = read_records(visits, find_sources(visits, fields, columns), fields)
    refuse_other_coding(records, visits, "other-scale" in settings.accept)
    records = at_landmark(records, patient, months, when)
    untimed = np.isin(np.arange(len(when)), times.patient[np.isnan(times.as_written)])
    passed_over = Finding("remark", TIME, untimed, lambda row: "A visit with no time was passed over.")
    front = pd.DataFrame({id_column: times.ids, "at": when, "last_visit": last_visit})
    return front, replace(records, findings=[*records.findings, passed_over])
