"""From a row for each visit to a row for each patient, with their visits in order."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.clinical.headers import candidates
from hlpl_core.cohort.cells import is_missing, level_key, tidy
from hlpl_core.cohort.notice import Notice, rows_notice
from hlpl_core.cohort.outcomes.death import complete_outcome, outcome_columns
from hlpl_core.cohort.outcomes.endpoints import find_endpoints
from hlpl_core.cohort.patients import visit_checks
from hlpl_core.cohort.patients.rows import filtered_out
from hlpl_core.cohort.patients.visit_times import BASELINE_MONTHS, VisitTimes, patient_numbers, read_visit_times
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.visits import Visits
from hlpl_core.errors import InputError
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


def read_long_file(table: Table, excluded: Bools, settings: CohortSettings) -> LongFile:
    """`excluded` marks the rows that the user has left out. A baseline row takes its patient with it."""
    assert settings.visit
    id_column = visit_checks.required_id(table, settings)
    patient, _ = patient_numbers(table.frame[id_column])
    notices = visit_checks.rows_without_id(table, id_column, patient)
    table = replace(table, frame=table.frame[patient >= 0])
    excluded = excluded[patient >= 0]
    patient = patient[patient >= 0]
    codes = pd.DataFrame({name: _codes(cells) for name, cells in table.frame.items()}, table.frame.index)
    frame = table.frame.mask(codes.isna())
    first_rows = np.unique(patient, return_index=True)[1]

    # The outcome may be written on any of a patient's rows, so it is looked for in all of them together.
    together = frame.groupby(patient).last().set_axis(frame.index[first_rows])
    if settings.visit not in outcome_columns(settings):
        together = together.drop(columns=settings.visit)
    summary = replace(table, frame=together)
    settings = complete_outcome(summary, settings)
    if not settings.timed:
        raise InputError("Visits need each patient's follow-up time. Name its column, or keep one row for each.")
    of_outcomes = {*outcome_columns(settings), *(name for found in find_endpoints(summary) for name in found.columns)}

    times = _times(table, summary, patient, settings)
    notices += visit_checks.of_times(table, times, excluded, settings)
    rows = times.order[_pass_filters(table, settings)[times.order]]
    baseline_rows = _baseline_rows(times, rows, first_rows)
    notices += visit_checks.left_out_by_choice(frame.index[excluded].difference(frame.index[baseline_rows]))
    visits, source, visit_of = _visits(times, rows[~excluded[rows]])
    is_last = np.diff(visit_of, append=-1) != 0
    notices += visit_checks.at_one_time(frame[id_column].iloc[source[~is_last]])
    source_rows = source[is_last]
    is_empty = source_rows < 0

    def merged(cells: pd.DataFrame) -> pd.DataFrame:
        return cells.reset_index(drop=True).reindex(source).groupby(visit_of).last()

    changing = _changing(merged(codes)[~is_empty], visits.patient[~is_empty])
    # An age that rises from visit to visit tells only how much time has passed.
    fixed = {id_column, settings.visit, *of_outcomes, *filter(_is_age, changing)}
    changing = [name for name in changing if name not in fixed]
    cells = merged(frame).set_axis(frame.index[np.where(is_empty, baseline_rows[visits.patient], source_rows)])

    # What does not change may be written on any row, even one with no time.
    baseline = cells.groupby(visits.patient).first()
    baseline = baseline.where(baseline.notna(), frame.groupby(patient).first())
    in_use = np.lexsort((times.as_written, patient))
    in_use = in_use[~excluded[in_use]]
    latest = [name for name in frame if name in of_outcomes and name != settings.start]
    baseline[latest] = frame[latest].iloc[in_use].groupby(patient[in_use]).last()
    baseline = baseline.set_axis(frame.index[baseline_rows])
    baseline[changing] = cells[changing][visits.is_first].set_axis(baseline.index)
    unseen = is_empty[visits.is_first] & ~excluded[baseline_rows]
    if unseen.any() and changing:
        what = "a patient with no visit within a month of the start. Whatever changes is unknown at their baseline"
        notices.append(rows_notice("changed", "No baseline visit", baseline[id_column][unseen], what))
    compared = [name for name in outcome_columns(settings) if name != settings.visit]
    return LongFile(
        baseline=replace(table, frame=baseline.infer_objects()),
        excluded=excluded[baseline_rows],
        visit_cells=VisitCells(visits, cells[changing].infer_objects()),
        outcome_codes=codes[compared].iloc[in_use],
        baseline_row=pd.Series(baseline.index[patient[in_use]], frame.index[in_use]),
        settings=settings,
        notices=notices,
    )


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


def _visits(times: VisitTimes, rows: Ints) -> tuple[Visits, Ints, Ints]:
    """The visits that `rows` make; those rows again, with -1 for each empty baseline; and the visit of each."""
    patient = times.patient[rows]
    months = times.months[rows]
    unseen = np.setdiff1d(np.arange(len(times.ids)), patient[months <= BASELINE_MONTHS])
    places = np.searchsorted(patient, unseen)
    patient = np.insert(patient, places, unseen)
    months = np.insert(months, places, 0)
    is_new = (np.diff(patient, prepend=-1) != 0) | (np.diff(months, prepend=0) > _SAME_TIME)
    return Visits(patient[is_new], months[is_new], {}), np.insert(rows, places, -1), is_new.cumsum() - 1


def _changing(codes: pd.DataFrame, patient: Ints) -> list[str]:
    """The columns in which some patient's later visit says what their first did not."""
    first = np.searchsorted(patient, patient)
    return [name for name in codes if (codes[name].notna() & (codes[name] != codes[name].to_numpy()[first])).any()]


def _is_age(name: str) -> bool:
    return any(concept.key == "age" for concept, _ in candidates(name))
