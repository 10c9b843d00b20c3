"""Columns that change from visit to visit, and columns that give away what the visits will be."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.scores import SCORES
from hlpl_core.cohort.columns.column import Column, read_column
from hlpl_core.cohort.columns.one_hot import with_sets_combined
from hlpl_core.cohort.columns.ranks import correlation, ranks
from hlpl_core.cohort.columns.score_inputs import read_inputs
from hlpl_core.cohort.patients.long_file import VisitCells
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.visits import Visits
from hlpl_core.outcome import Outcome

SCHEDULE = "tells the number or spacing of visits"
_SAMPLE = 2000  # patients
_FEWEST = 15  # values to judge by
_RESTATES = 0.95  # a correlation


def read_changing(
    baseline: Table, written: VisitCells, settings: CohortSettings, derived: Mapping[str, Column]
) -> tuple[dict[str, Column], Visits]:
    """Each column that changes, at baseline; and the visits, with their values.

    `baseline` has a row for each patient. A column is read once over all visits, so that one Variable codes them all.
    """
    visits = written.visits
    frame = baseline.frame.iloc[visits.patient].set_axis(written.cells.index)
    frame[list(written.cells)] = written.cells
    table, _ = with_sets_combined(replace(baseline, frame=frame), settings)
    sets = [name for name, members in settings.one_hot.items() if any(member in written.cells for member in members)]
    changing = [name for name in table.frame if name in written.cells or name in sets]
    columns = {name: read_column(table, name, settings.column(name)) for name in changing}
    for key, score in derived.items():
        assert score.variable
        origins = score.variable.derived_from
        if any(origin.column in changing for origin in origins.values()):
            latest = pd.DataFrame(read_inputs(table, origins)).groupby(visits.patient).ffill()
            columns[key] = replace(score, values=SCORES[key].compute(dict(latest.items())).value)
    values = {name: column.values for name, column in columns.items() if column.variable}
    at_baseline = {name: replace(column, values=column.values[visits.is_first]) for name, column in columns.items()}
    return at_baseline, replace(visits, values=values)


@dataclass(frozen=True, eq=False)
class VisitLeakTest:
    """A later value may foretell death as well as it likes. What it may not do is tell of visits."""

    visits: Visits
    outcome: Outcome

    @cached_property
    def _patients(self) -> np.ndarray:
        return np.arange(0, len(self.outcome), 1 + len(self.outcome) // _SAMPLE)

    @cached_property
    def _sample(self) -> Visits:
        return self.visits.of_patients(self._patients)

    def _by_patient(self, values: Floats) -> "pd.api.typing.SeriesGroupBy":
        return pd.Series(values).groupby(self._sample.patient)

    def first_recorded(self, column: Column) -> Column:
        """With each patient's first known value, at whichever visit."""
        if column.name not in self.visits.values:
            return column
        values = pd.Series(self.visits.values[column.name]).groupby(self.visits.patient).first()
        return replace(column, values=values.to_numpy())

    def restates(self, column: Column) -> str | None:
        if column.name in self.visits.values:
            return self._follows_the_schedule(self._sample.values[column.name])
        if column.variable is None or column.unusable:
            return None
        values = column.values[self._patients]
        for reason, summary, at_baseline in self._summaries:
            agreement = _agreement(values, summary)
            # A copy of the baseline value agrees with any summary of a column that seldom changes.
            if agreement > _RESTATES and 1 - agreement < (1 - _agreement(values, at_baseline)) / 2:
                return reason
        return None

    def _follows_the_schedule(self, values: Floats) -> str | None:
        visits = self._sample
        months = self._by_patient(visits.months)
        known = ~np.isnan(values)
        # A count or a clock rises in step with the visits, from whatever start each patient has.
        for clock in (visits.months, months.cumcount().to_numpy(float)):
            if _agreement(self._centred(values), self._centred(np.where(known, clock, np.nan)), False) > _RESTATES:
                return SCHEDULE
        for gap in (months.diff(), months.diff(-1)):
            if _agreement(values, gap.to_numpy()) > _RESTATES:
                return SCHEDULE
        if _agreement(values, visits.is_first.astype(float)) > _RESTATES:
            return SCHEDULE
        is_last: Bools = np.roll(visits.is_first, -1)
        before_event = is_last & self.outcome.event[self._patients][visits.patient]
        for marked, reason in ((before_event, "restates the status"), (is_last, "marks the last visit")):
            if max(_agreement(sign, marked.astype(float)) for sign in (values, known.astype(float))) > _RESTATES:
                return reason
        return None

    def _centred(self, values: Floats) -> Floats:
        return values - self._by_patient(values).transform("mean").to_numpy()

    @cached_property
    def _summaries(self) -> list[tuple[str, Floats, Floats]]:
        """What a column that is the same on all of a patient's rows might sum up, beside its value at baseline."""
        months = self._by_patient(self._sample.months)
        nothing = np.zeros(len(self._patients))
        visits = months.size().to_numpy(float)
        span = months.last().to_numpy()
        gaps = np.where(visits > 1, visits - 1, np.nan)
        rate = visits / np.maximum(self.outcome.months[self._patients], 1e-9)
        second = self._by_patient(np.where(self._sample.is_first, np.nan, self._sample.months)).first().to_numpy()
        schedule = (visits, (visits > 1).astype(float), span, span / gaps, rate, second)
        return [(SCHEDULE, summary, nothing) for summary in schedule] + list(self._summaries_of_values())

    def _summaries_of_values(self) -> Iterator[tuple[str, Floats, Floats]]:
        for name, values in self._sample.values.items():
            by_patient = self._by_patient(values)
            first = values[self._sample.is_first]
            last = by_patient.last().to_numpy()
            summaries = by_patient.agg(["max", "min", "mean", "median", "sum"]).to_numpy().T
            with np.errstate(all="ignore"):
                ratio = np.where(first > 0, last / first, np.nan)
            for summary in (last, last - first, ratio, *summaries):
                yield f"sums up later visits' '{name}'", summary, first


def _agreement(first: Floats, second: Floats, by_rank: bool = True) -> float:
    """The size of their correlation, where both are known; 0 if that is too seldom."""
    known = ~np.isnan(first) & ~np.isnan(second)
    if known.sum() < _FEWEST:
        return 0
    first = first[known]
    second = second[known]
    return abs(correlation(ranks(first), ranks(second)) if by_rank else correlation(first, second))
