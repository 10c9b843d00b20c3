"""Reading columns of dates without guessing the order of day and month."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.vocabulary import spellings, status_meanings
from hlpl_core.cohort.cells import is_missing, level_key, tidy
from hlpl_core.errors import Fix, Question

_TIME = r"(?:[ T]\d{1,2}:\d\d[\d:.+Zz -]*(?:[AaPp][Mm])?)?"
_IN_ENGLISH = {name: spellings("value.month")[place % 12] for place, name in enumerate(spellings("value.month"))}
_MONTH = rf"(?:{'|'.join(_IN_ENGLISH)})[^\W\d_]*"
# The year before the first of each era: Japan's three latest, and Taiwan's, which is written with three digits alone.
_ERAS = {"S": 1925, "昭和": 1925, "H": 1988, "平成": 1988, "R": 2018, "令和": 2018, "": 1911}
_IN_ERA = re.compile(r"(?<![\w/.-])([SHR]|昭和|平成|令和|(?=[01]\d\d\D))(\d{1,3})[-/.年](\d\d?)[-/.月](\d\d?)(?!\d)日?")
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})[-/.年년] ?(\d{1,2})[-/.月월] ?(\d{1,2})(?!\d)[日일.]?" + _TIME)
_YEAR_LAST = re.compile(r"(?<![\d/.-])(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d\d)(?!\d)" + _TIME)
_NAMED = re.compile(
    rf"(?:\d{{1,2}}(?:st|nd|rd|th)?[-/ .]*{_MONTH}[-/ .,]*|{_MONTH}[-/ .]*\d{{1,2}}(?:st|nd|rd|th)?[-/ .,]+)"
    rf"(?:\d{{4}}|\d\d)(?!\d){_TIME}",
    re.IGNORECASE,
)
_FORMS = (_YEAR_FIRST, _YEAR_LAST, _NAMED, _IN_ERA)
_MONTH_ONLY = re.compile(rf"{_MONTH}[-/ .,]*\d{{4}}|\d{{1,2}}[-/]\d{{4}}|\d{{4}}[-/年]\d{{1,2}}月?", re.IGNORECASE)
# What a spreadsheet makes of a range such as 2-3, or a ratio such as 1/2.
_SPOILT = re.compile(rf"\d{{1,2}}-{_MONTH}|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d 00:00:00|\d+月\d+日", re.IGNORECASE)
_EPOCH = datetime.date(1899, 12, 30)  # a spreadsheet's day 0
_NO_DATE = re.compile(r"[-0/.: ]*")  # such as 00/00/0000
_FAR_DAYS = 3650
_LEAST_PROOFS = 3  # dates that fit only one order; fewer may be slips
_SERIALS = (10_000, 70_000)  # 1927 to 2091
_RECENT_SERIALS = (30_000, 55_000)  # 1982 to 2050


@dataclass(frozen=True)
class Dates:
    days: Floats  # on a spreadsheet's scale; NaN where there is no date
    annotated: Bools  # taken from among other words
    month_only: Bools  # read as the 15th
    unreadable: Bools
    placeholder: Bools  # such as 1900-01-01, which a database writes for none

    @property
    def filled(self) -> Bools:
        return ~np.isnan(self.days) | self.unreadable


def looks_like_dates(column: pd.Series) -> bool:
    if column.dtype.kind in "fiub":
        return False
    texts = [text for cell in column.dropna().head(200) if not _says_none(text := tidy(cell))][:60]
    dated = sum(any(form.fullmatch(text) for form in (*_FORMS, _MONTH_ONLY)) for text in texts)
    return dated > 0.5 * len(texts)


def _says_none(text: str) -> bool:
    """A blank, or a word such as 'alive' in place of a date of death."""
    if is_missing(text) or _NO_DATE.fullmatch(text):
        return True
    if text[0].isdigit():
        return False
    return level_key(text) == "no" or bool(status_meanings(text) & {"alive", "free", "censored"})


def could_be_dates(values: Floats, recent: bool = False) -> bool:
    """Numbers that a spreadsheet's day counts, or dates written as 20201231, could be."""
    low, high = _RECENT_SERIALS if recent else _SERIALS
    serial = (values >= low) & (values <= high)
    packed = (values >= 1900_01_01) & (values <= 2100_00_00) & (values % 1_00_00 <= 12_31)
    return bool(len(values) and max(serial.mean(), packed.mean()) > 0.9)


def is_spoilt_range(text: str) -> bool:
    return _SPOILT.fullmatch(text) is not None


def day_comes_first(columns: Sequence[pd.Series]) -> bool | None:
    """Decided by any part above 12, in all the columns together. None where no date depends on it."""
    found = [match for column in columns for cell in column.unique() if (match := _YEAR_LAST.search(tidy(cell)))]
    first, second = (any(int(match[part]) > 12 for match in found) for part in (1, 2))
    if first != second:
        return first
    unclear = [match[0] for match in found if match[1] != match[2]]
    if not unclear:
        return None
    doubt = "The dates mix day-first and month-first forms." if first else f"'{unclear[0]}' can be read two ways."
    raise Question(
        f"{doubt} Does the day or the month come first?",
        "Give --day-first or --month-first.",
        [Fix("Day first (31/12/2020)", {"day_first": True}), Fix("Month first (12/31/2020)", {"day_first": False})],
        [str(column.name) for column in columns],
    )


def opposed_orders(columns: Sequence[pd.Series]) -> dict[str, bool]:
    """Whether the day comes first in each column that proves its own order. Empty unless some prove each order."""
    orders = {}
    for column in columns:
        found = [match for cell in column.unique() if (match := _YEAR_LAST.search(tidy(cell)))]
        day_first = sum(int(match[1]) > 12 for match in found)
        month_first = sum(int(match[2]) > 12 for match in found)
        if max(day_first, month_first) >= _LEAST_PROOFS and not min(day_first, month_first):
            orders[str(column.name)] = day_first > 0
    return orders if len(set(orders.values())) == 2 else {}


def were_swapped(columns: Sequence[pd.Series]) -> bool:
    """A spreadsheet in another locale swaps day and month where it can, and leaves the other dates as text."""
    texts = [tidy(cell) for column in columns for cell in column.unique()]
    typed = [int(match[3]) for text in texts if (match := _YEAR_FIRST.fullmatch(text))]
    left = [max(int(match[1]), int(match[2])) for text in texts if (match := _YEAR_LAST.fullmatch(text))]
    return min(len(typed), len(left)) >= 8 and max(typed) <= 12 < min(left)


def read_dates(column: pd.Series, day_first: bool | None) -> Dates:
    positions, distinct = pd.factorize(column)
    texts = [*map(tidy, distinct), ""]
    days = np.array([_days(text, bool(day_first)) for text in texts])
    month_only = np.array([bool(_MONTH_ONLY.fullmatch(text)) for text in texts])
    worded = np.array([any((found := form.search(t)) and found[0] != t for form in _FORMS) for t in texts])
    read = ~np.isnan(days)
    unreadable = np.array([not (is_read or _says_none(text)) for text, is_read in zip(texts, read, strict=True)])
    placeholder = _placeholders(days)
    days[placeholder] = np.nan
    return Dates(
        days=days[positions],
        annotated=(worded & read)[positions],
        month_only=(month_only & read)[positions],
        unreadable=unreadable[positions],
        placeholder=placeholder[positions],
    )


def _placeholders(days: Floats) -> Bools:
    """Dates at the turn of a year that lie ten years or more from all the others."""
    dates = [None if np.isnan(day) else date_of(day) for day in days]
    at_turn = np.array([date is not None and (date.month, date.day) in ((12, 30), (12, 31), (1, 1)) for date in dates])
    others = days[~at_turn & ~np.isnan(days)]
    if len(others) < 10:
        return np.zeros(len(days), bool)
    return at_turn & ((days < others.min() - _FAR_DAYS) | (days > others.max() + _FAR_DAYS))


def read_days(column: pd.Series, day_first: bool | None) -> Floats:
    return read_dates(column, day_first).days


def days_of(date: datetime.date) -> int:
    return (date - _EPOCH).days


def date_of(days: float) -> datetime.date:
    return _EPOCH + datetime.timedelta(int(days))


def year_of(days: Floats) -> Floats:
    return 1900 + (days - 2) / 365.25


def _days(text: str, day_first: bool) -> float:
    if re.fullmatch(r"[1-6]\d{4}(\.\d+)?", text):
        return float(text)
    try:
        if match := _YEAR_FIRST.search(text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
            return days_of(datetime.date(*map(int, match.groups())))
        if match := _IN_ERA.search(text):
            return days_of(datetime.date(_ERAS[match[1]] + int(match[2]), int(match[3]), int(match[4])))
        if match := _YEAR_LAST.search(text):
            first, second, year = map(int, match.groups())
            year += 0 if year > 99 else 2000 if year < 69 else 1900  # the POSIX pivot for two-digit years
            month, day = (second, first) if day_first else (first, second)
            return days_of(datetime.date(year, month, day))
        text = re.sub(_MONTH, _month_in_english, text, flags=re.IGNORECASE)
        if _MONTH_ONLY.fullmatch(text):
            return days_of(pd.Timestamp(text.replace("年", "-").removesuffix("月")).date().replace(day=15))
        if match := _NAMED.search(text):
            return days_of(pd.Timestamp(match[0]).date())
    except ValueError:
        pass
    return np.nan


def _month_in_english(word: re.Match[str]) -> str:
    return next((english for name, english in _IN_ENGLISH.items() if word[0].lower().startswith(name)), word[0])
