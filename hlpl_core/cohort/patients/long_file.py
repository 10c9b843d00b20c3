"""From a row for each visit to a row for each patient, with their visits in order."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.clinical.headers import candidates
from hlpl_core.cohort.cells import is_missing, level_key, tidy
from hlpl_core.cohort.notice import Notice
from hlpl_core.cohort.outcomes.death import complete_outcome, outcome_columns
from hlpl_core.cohort.outcomes.endpoints import NoTimeFound, find_endpoints
from hlpl_core.cohort.patients import visit_checks
from hlpl_core.cohort.patients.rows import filtered_out
from hlpl_core.cohort.patients.visit_times import (
    BASELINE_MONTHS,
    VisitTimes,
    holds_dates,
    patient_numbers,
    read_visit_times,
)
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.visits import Visits
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.outcome import Outcome

_SAME_TIME = 1e-6  # months


@dataclass(frozen=True, eq=False)
class VisitCells:
    """Visits whose cells are still as the file has them."""

    visits: Visits  # with no values yet
    cells: pd.DataFrame  # a row for each of those, by its number in the file; only the columns that change


@dataclass(frozen=True, eq=False)
class LongFile:
    baseline: Table  # a row for each of n patients, with their outcome
    excluded: Bools  # (n,): those whose baseline row the user has left out
    visit_cells: VisitCells
    outcome_codes: pd.DataFrame  # of every row in use, as `_codes` gives them
    baseline_row: pd.Series  # for each of those rows, its patient's
    settings: CohortSettings
    notices: list[Notice]

    def check_outcomes(self, rows: pd.Index) -> list[Notice]:
        """Of the patients with these baseline `rows`."""
        chosen = self.baseline_row.isin(rows)
        return visit_checks.differing_outcomes(self.outcome_codes[chosen], self.baseline_row[chosen], self.settings)

    def during(self, rows: pd.Index, outcome: Outcome) -> tuple[VisitCells, list[Notice]]:
        """The visits of the patients with these baseline `rows`, up to the end of each one's follow-up."""
        every = self.visit_cells.visits
        numbered = replace(every, values={"place": np.arange(len(every), dtype=float)})
        visits = numbered.of_patients(self.baseline.frame.index.get_indexer(rows))
        cells = self.visit_cells.cells.iloc[visits.values["place"].astype(int)]
        ends = outcome.months[visits.patient]
        late = (visits.months > ends + _SAME_TIME) & ~visits.is_first
        assumes_unit = visit_checks.takes_follow_up_unit(self.baseline, self.settings)
        notices = visit_checks.against_follow_up(visits, late, cells.index, outcome, self.settings, assumes_unit)
        kept = Visits(visits.patient[~late], np.minimum(visits.months, ends)[~late], {})
        return VisitCells(kept, cells[~late]), notices


@dataclass(frozen=True, eq=False)
class _Grouping:
    """Which rows make each visit. Rows of one patient and time make one."""

    visits: Visits
    rows: Ints  # positions in the file, in order of visit; -1 for an empty baseline
    visit_of: Ints  # each of those

    @classmethod
    def of(cls, times: VisitTimes, rows: Ints) -> "_Grouping":
        patient = times.patient[rows]
        months = times.months[rows]
        unseen = np.setdiff1d(np.arange(len(times.ids)), patient[months <= BASELINE_MONTHS])
        places = np.searchsorted(patient, unseen)
        patient = np.insert(patient, places, unseen)
        months = np.insert(months, places, 0)
        is_new = (np.diff(patient, prepend=-1) != 0) | (np.diff(months, prepend=0) > _SAME_TIME)
        return cls(Visits(patient[is_new], months[is_new], {}), np.insert(rows, places, -1), is_new.cumsum() - 1)

    @cached_property
    def last_rows(self) -> Ints:
        return self.rows[np.diff(self.visit_of, append=-1) != 0]

    @property
    def overridden_rows(self) -> Ints:
        return self.rows[np.diff(self.visit_of, append=-1) == 0]

    @property
    def is_empty(self) -> Bools:
        return self.last_rows < 0

    def merged(self, cells: pd.Series) -> pd.Series:
        """Each visit's last cell that is filled in."""
        return cells.reset_index(drop=True).reindex(self.rows).groupby(self.visit_of).last()

    def changes(self, cells: pd.Series) -> bool:
        """Whether some patient's later visit says what their first did not."""
        codes = self.merged(pd.Series(_codes(cells))).to_numpy()[~self.is_empty]
        patient = self.visits.patient[~self.is_empty]
        at_first = codes[np.searchsorted(patient, patient)]
        return bool((~np.isnan(codes) & (codes != at_first)).any())


def read_long_file(table: Table, excluded: Bools, settings: CohortSettings) -> LongFile:
    """`excluded` marks the rows that the user has left out. A baseline row takes its patient with it."""
    id_column = visit_checks.required_id(table, settings)
    patient, _ = patient_numbers(table.frame[id_column])
    notices = visit_checks.rows_without_id(table, id_column, patient)
    if notices:
        table = replace(table, frame=table.frame[patient >= 0])
        excluded = excluded[patient >= 0]
        patient = patient[patient >= 0]
    frame = _with_blanks(table.frame)
    first_rows = np.unique(patient, return_index=True)[1]

    # The outcome may be written on any of a patient's rows, so it is looked for in all of them together.
    summary = replace(table, frame=frame.groupby(patient).last().set_axis(frame.index[first_rows]))
    settings, of_outcomes = _find_outcome(summary, settings)
    times = _times(table, summary, patient, settings)
    rows = times.order
    rows = rows[_pass_filters(table, settings)[rows]]
    baseline_rows = _baseline_rows(times, rows, first_rows)
    grouping = _Grouping.of(times, rows[~excluded[rows]])
    visits = grouping.visits

    # An age that rises from visit to visit tells only how much time has passed.
    fixed = {id_column, settings.visit, *of_outcomes, *filter(_is_age, frame)}
    changing = [name for name in frame if name not in fixed and grouping.changes(frame[name])]
    numbers = frame.index[np.where(grouping.is_empty, baseline_rows[visits.patient], grouping.last_rows)]
    cells = pd.DataFrame({name: grouping.merged(frame[name]) for name in changing}, range(len(visits)), copy=False)
    in_use = np.lexsort((times.as_written, patient))
    in_use = in_use[~excluded[in_use]]

    def at_baseline(name: str) -> pd.Series:
        if name in changing:
            return cells[name][visits.is_first].reset_index(drop=True)
        if name in (id_column, settings.start):
            return frame[name].groupby(patient).first()
        if name in of_outcomes:
            return frame[name].iloc[in_use].groupby(patient[in_use]).last()
        # What does not change may be written at any visit that is in use, or on a row with no time.
        first = grouping.merged(frame[name]).groupby(visits.patient).first()
        return first.where(first.notna(), frame[name].mask(times.as_written > BASELINE_MONTHS).groupby(patient).first())

    baseline = pd.DataFrame({name: at_baseline(name) for name in frame}).set_axis(frame.index[baseline_rows])
    has_values = frame[[settings.visit, *changing]].notna().any(axis=1).to_numpy()
    notices += visit_checks.of_times(table, times, has_values & ~excluded, settings)
    notices += visit_checks.left_out_by_choice(frame.index[excluded].difference(baseline.index))
    notices += visit_checks.at_one_time(frame[id_column].iloc[grouping.overridden_rows])
    if changing:
        unseen = grouping.is_empty[visits.is_first] & ~excluded[baseline_rows]
        notices += visit_checks.no_baseline(baseline[id_column], unseen)
    compared = {name: _codes(frame[name])[in_use] for name in outcome_columns(settings) if name != settings.visit}
    return LongFile(
        baseline=replace(table, frame=baseline.infer_objects()),
        excluded=excluded[baseline_rows],
        visit_cells=VisitCells(visits, cells.set_axis(numbers, copy=False).infer_objects(copy=False)),
        outcome_codes=pd.DataFrame(compared, frame.index[in_use]),
        baseline_row=pd.Series(baseline.index[patient[in_use]], frame.index[in_use]),
        settings=settings,
        notices=notices,
    )


def _find_outcome(summary: Table, settings: CohortSettings) -> tuple[CohortSettings, set[str]]:
    """The settings with the outcome named; and the columns of that and of any other endpoint."""
    assert settings.visit
    is_dated = holds_dates(summary, settings.visit)
    if settings.visit not in outcome_columns(settings):
        summary = replace(summary, frame=summary.frame.drop(columns=settings.visit))
    try:
        settings = complete_outcome(summary, settings)
    except NoTimeFound as question:
        answers = [Fix("Follow-up starts at the first visit", {"start": settings.visit})] if is_dated else []
        answers += [answer for answer in question.answers if answer.change.get("timed", True)]
        how = "Name it with --time, or with --start and --end for dates. If it is in another file, give --join."
        message = f"{question.message} If it is in a file of patients, join that."
        raise Question(message, how, answers, question.columns) from None
    if not settings.timed:
        raise InputError("Visits need each patient's follow-up time. Name its column, or keep one row for each.")
    others = {name for endpoint in find_endpoints(summary) for name in endpoint.columns}
    return settings, others | set(outcome_columns(settings))


def _with_blanks(frame: pd.DataFrame) -> pd.DataFrame:
    """With NaN for words such as 'unknown', which must not take the place of another row's value."""
    frame = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude=["number", "datetime", "bool"]):
        frame[name] = frame[name].mask(np.isnan(_codes(frame[name])))
    return frame


def _codes(cells: pd.Series) -> Floats:
    """Equal for cells that say the same, however it is spelt; NaN for a blank."""
    if cells.dtype.kind in "fiu":
        return cells.to_numpy(float, na_value=np.nan)
    positions, distinct = pd.factorize(cells)
    texts = map(tidy, distinct.tolist())
    keys = np.array([None if is_missing(text) else level_key(text) for text in texts] + [None], object)
    codes = pd.factorize(keys)[0][positions]
    return np.where(codes < 0, np.nan, codes)


def _times(table: Table, summary: Table, patient: Ints, settings: CohortSettings) -> VisitTimes:
    assert settings.id and settings.visit
    return read_visit_times(
        table,
        settings.id,
        settings.visit,
        visit_checks.follow_up_unit(table, summary, patient, settings),
        visit_unit=settings.visit_unit,
        start=settings.start or settings.date,
        day_first=settings.day_first,
    )


def _pass_filters(table: Table, settings: CohortSettings) -> Bools:
    """A filter on the time of the visit chooses visits. Any other chooses patients, by their baseline."""
    failing = filtered_out(table, settings, of_visits=True)
    return ~np.any([np.zeros(len(table.frame), bool), *failing.values()], axis=0)


def _baseline_rows(times: VisitTimes, rows: Ints, first_rows: Ints) -> Ints:
    """(n,): the row that stands for each patient. It is that of their baseline visit, or else their first."""
    patient = times.patient[rows]
    months = times.months[rows]
    earliest = pd.Series(months).groupby(patient).transform("min").to_numpy()
    at_baseline = (months == earliest) & (months <= BASELINE_MONTHS)
    last = pd.Series(rows[at_baseline]).groupby(patient[at_baseline]).last()
    chosen = first_rows.copy()
    chosen[last.index] = last
    return chosen


def _is_age(name: str) -> bool:
    return any(concept.key == "age" for concept, _ in candidates(name))
