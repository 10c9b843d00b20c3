"""What a column's header and first cells suggest about its part in the outcome. Nothing here decides anything."""

import re
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.headers import candidates
from hlpl_core.clinical.units import MONTHS_PER
from hlpl_core.clinical.vocabulary import meanings, status_meanings, terms
from hlpl_core.cohort.cells import Levels, read_levels, read_numbers
from hlpl_core.cohort.outcomes.dates import could_be_dates, looks_like_dates, read_dates
from hlpl_core.cohort.table import Table

OVERALL = "overall survival"
UNNAMED = "outcome"
RELAPSES = ("recurrence", "progression")  # the endpoints that a death may forestall
_TOPICS = {
    "recurrence": {"recurrence", "recurrence_free", "recurred"},
    "progression": {"progression", "progression_free"},
    "disease-specific survival": {"specific"},
    OVERALL: {"death", "alive", "survival", "dead"},
}
TIME_WORDS = frozenset({"time", *MONTHS_PER})
STATUS_WORDS = frozenset({"status", "event", "censored"}.union(*_TOPICS.values()))
_OUTCOME_WORDS = TIME_WORDS | STATUS_WORDS | {"follow_up", "date"}
_LEGEND = re.compile(r"[(\[（][^)\]）]*[=:：/][^)\]）]*[)\]）]|[,:]?\s*\b\w+\s*=.*")
_SAMPLE_ROWS = 3000
MOST_WORDINGS = 200


def topic_of(text: str) -> str:
    """The endpoint that a header, or a status, speaks of."""
    said = meanings(text) or meanings(text, in_cells=True)
    return next((topic for topic, topic_words in _TOPICS.items() if said & topic_words), UNNAMED)


def unit_in_name(name: str) -> str | None:
    units = meanings(name) & MONTHS_PER.keys()
    return next(iter(units)) if len(units) == 1 else None


@dataclass(frozen=True, eq=False)
class Clues:
    name: str
    header: str  # the name, or the longer label that a statistics package keeps
    cells: pd.Series  # a sample
    decimal: str | None

    @cached_property
    def title(self) -> str:
        """The header, less any legend such as '(1 = dead)'."""
        return _LEGEND.sub(" ", self.header)

    @cached_property
    def said(self) -> frozenset[str]:
        return meanings(self.title)

    @cached_property
    def topic(self) -> str:
        return topic_of(self.title)

    @cached_property
    def plain(self) -> bool:
        """Whether every word is about an outcome: 'OS months' is, and 'prothrombin time' and 'ECOG status' are not."""
        about_outcome = self.topic != UNNAMED or "follow_up" in self.said
        since = False
        for term in terms(self.title):
            senses = {meaning.removeprefix("header.") for meaning in term.meanings}
            if since and senses & {"recurrence", "progression", "birth"}:
                return False  # as in 'survival after recurrence'
            # What follow-up is counted from may be any word, once the header has named an outcome.
            is_start_word = "start" in senses and (since or about_outcome or "date" in self.said)
            names_start = is_start_word or (since and about_outcome)
            if not (senses & {*_OUTCOME_WORDS, "since", "filler", "of_tumour", "patient"} or names_start):
                return False
            since |= "since" in senses
        return bool(self.said & _OUTCOME_WORDS)

    @cached_property
    def is_known_variable(self) -> bool:
        """'T' over a few levels is a stage, but over many numbers it may be a time."""
        forms = {concept.form for concept, _ in candidates(self.header)}
        is_continuous = self.distinct > 30 and len(self.present) > 0
        return "measure" in forms or (bool(forms) and not is_continuous)

    @cached_property
    def levels(self) -> Levels:
        return read_levels(self.cells)

    @cached_property
    def distinct(self) -> int:
        return int(self.cells.nunique())

    @cached_property
    def numbers(self) -> Floats:
        """Of the sample, in whatever unit; all NaN unless most of its filled cells are numbers."""
        read = read_numbers(self.cells, self.decimal or ".")
        return read.values if (~np.isnan(read.values)).sum() > read.unreadable.sum() else read.values * np.nan

    @cached_property
    def present(self) -> Floats:
        return self.numbers[~np.isnan(self.numbers)]

    @cached_property
    def holds_dates(self) -> bool:
        if looks_like_dates(self.cells):
            return True
        named = self.said & {"date", "start", "death", "follow_up", "birth"} and not self.said & MONTHS_PER.keys()
        return bool(named) and could_be_dates(self.present)

    @cached_property
    def days(self) -> Floats:
        """Near enough to put columns of dates in order: where a date can be read two ways, the day is put first."""
        day_first = read_dates(self.cells, True).days
        month_first = read_dates(self.cells, False).days
        return min(day_first, month_first, key=lambda days: np.isnan(days).sum())

    @cached_property
    def filled(self) -> Bools:
        if self.holds_dates:
            return read_dates(self.cells, True).filled
        return self.levels.codes >= 0

    @cached_property
    def is_calendar(self) -> bool:
        """Months of the year, days of the month or years of our era, under a header that names no outcome."""
        values = self.present
        if self.topic != UNNAMED or not len(values) or (values % 1).any():
            return False
        spans = {"months": (1, 12), "days": (1, 31), "weeks": (1, 53), "years": (1900, 2100)}
        low, high = spans[unit_in_name(self.header) or "years"]
        return bool(values.min() >= low and values.max() <= high) and ("follow_up" not in self.said or low > 1)

    @cached_property
    def shaped_like_time(self) -> bool:
        """Never much below zero, and short for some patients, unlike an age or most measurements."""
        values = self.present
        if len(values) < 3 or len(np.unique(values)) < 3 or np.mean(values < 0) > 0.05:
            return False
        return bool(np.quantile(values, 0.05) <= 0.6 * np.median(values))

    @cached_property
    def worded_topic(self) -> str | None:
        """The endpoint that the cells themselves speak of, if nearly all of them are statuses in words."""
        if self.cells.dtype.kind in "fiub" or not 0 < self.distinct <= 2 * MOST_WORDINGS or not self.levels.keys:
            return None
        if not status_meanings(self.levels.labels[0]):
            return None
        said = [status_meanings(label) - {"other_cause"} for label in self.levels.labels]
        if self.levels.counts @ [bool(senses) for senses in said] < 0.8 * self.levels.counts.sum():
            return None
        everything = set().union(*said)
        return OVERALL if everything & {"dead", "alive"} else "recurrence" if "recurred" in everything else UNNAMED


_FOUND: WeakKeyDictionary[Table, dict[str, Clues]] = WeakKeyDictionary()


def clues_of(table: Table) -> dict[str, Clues]:
    """By column. Many checks ask, so they are kept for as long as the table is."""
    if table not in _FOUND:
        sample = table.frame.iloc[:: 1 + len(table.frame) // _SAMPLE_ROWS]
        _FOUND[table] = {
            name: Clues(name, _header(table, name), cells, table.decimal) for name, cells in sample.items()
        }
    return _FOUND[table]


def _header(table: Table, name: str) -> str:
    label = table.labels.get(name, "")
    return label if label and not meanings(name) & _OUTCOME_WORDS else name
