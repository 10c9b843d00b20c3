"""Reading single columns of cells as numbers or as levels."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.clinical.units import MONTHS_PER
from hlpl_core.clinical.vocabulary import meanings, spellings, terms

# "None" is absent on purpose: beside "Mild" and "Severe" it is a level.
_SIGNS_OF_NOTHING = (
    "|?|??|.|..|--|'--|---|–|—|/|na|n/a|n.a.|n.a|n.d.|nd|nan|nat|<na>|null"
    "|#n/a|#div/0!|#value!|#null!|#ref!|#num!|#name?"
)
MISSING = frozenset([*_SIGNS_OF_NOTHING.split("|"), *map(str.casefold, spellings("value.missing"))])
_SAME_AS = {word.casefold(): key for key in ("yes", "no", "male", "female") for word in spellings(f"value.{key}")}
YES_OR_NO = {"1": "yes", "0": "no"}
_SPELT_OUT = {"h": "H (male)", "m": "M (female)"}  # hombre and mujer, or homem and mulher
_STAGE = re.compile(r"^stage[ _-]+")
_SIGN = r"[+-]?"
WRITTEN = {
    ".": re.compile(_SIGN + r"(?:(?:[1-9]\d{0,2}(?:[, ']\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"),
    ",": re.compile(_SIGN + r"(?:(?:[1-9]\d{0,2}(?:[. ']\d{3})+|\d+)(?:,\d*)?|,\d+)(?:e[+-]?\d+)?"),
}
_MOST_UNITS = 12
_BOUND = re.compile(r"[<>≤≥]=?\s*")
_SUFFIX = re.compile(r"(?<=\d)\s*(%|[^\W\d_]+(?:/[^\W\d_]+)?)\.?$")
_IN_BRACKETS = re.compile(r"\(([\d.,]+)\)")  # a negative number, in a spreadsheet's accounting format
_PART = re.compile(r"(\d+)\s*([^\W\d_]+)[.,]?\s*")  # of a time such as 2y 3m
_SIDES = re.compile(r"(?<=[\dm])\s*[*x×]\s*(?=\d)")


def tidy(cell: object) -> str:
    """A cell as text, with plain spaces, no invisible characters, and whole numbers without '.0'."""
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else f"{cell:.15g}"
    text = "" if cell is None or cell is pd.NA else " ".join(str(cell).split())
    return text if text.isprintable() else "".join(filter(str.isprintable, text)).strip()


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("−", "-")


def is_missing(text: str) -> bool:
    return _folded(text).strip("[]() ") in MISSING


def level_key(cell: object) -> str:
    """What two spellings of one level share."""
    key = _STAGE.sub("", _folded(tidy(cell))).rstrip(".")
    if whole := re.fullmatch(r"\+?(-?\d+)(?:[.,]0{1,2})?", key):
        return whole[1].lstrip("0") or "0"
    return _SAME_AS.get(key, key)


def answers_to(key: str, values: Sequence[object]) -> bool:
    """'1:DECEASED' answers to '1' and to 'deceased' too."""
    return not {key, *map(level_key, key.split(":", 1))}.isdisjoint(map(level_key, values))


def to_number(text: str, decimal: str | None) -> float:
    """NaN for anything but a plain number. With no known decimal mark, '1,210' is not read at all."""
    text = _folded(text).replace("’", "'")
    marks = [mark for mark in ".," if WRITTEN[mark].fullmatch(text)]
    if len(marks) == 2 and "," in text and decimal is None:
        return np.nan
    if not marks:
        return np.nan
    mark = decimal if decimal in marks else marks[0]
    value = float(re.sub(r"[., ']", lambda found: "." if found[0] == mark else "", text))
    return value if np.isfinite(value) else np.nan


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark used by most of the numbers that can be read only one way."""
    votes = {".": 0, ",": 0}
    for text in texts:
        if "." in text or "," in text:
            number = _SUFFIX.sub("", text.strip().lstrip("<>"))
            marks = [mark for mark in votes if WRITTEN[mark].fullmatch(number)]
            if len(marks) == 1:
                votes[marks[0]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def is_ambiguous(text: str) -> bool:
    """'1,210' is 1210 or 1.21."""
    return "," in text and all(pattern.fullmatch(text) for pattern in WRITTEN.values())


@dataclass(frozen=True)
class Levels:
    """`codes` index `labels` and `keys`; -1 is missing. A label is its level's commonest spelling."""

    codes: Ints
    labels: list[str]
    keys: list[str]

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.keys))

    def per_cell(self, by_level: Iterable[object], blank: object) -> np.ndarray:
        """(n,): for each cell, its level's entry in `by_level`, or `blank`."""
        return np.array([*by_level, blank])[self.codes]

    def among(self, values: Sequence[object]) -> Bools:
        """Which cells hold one of `values`."""
        if _SPELT_OUT["m"] in self.labels:
            values = [_spelt_out(tidy(value)) for value in values]
        return self.per_cell((answers_to(key, values) for key in self.keys), False)


def named_levels(names: Sequence[str], positions: Floats) -> np.ndarray:
    """(n,): the name at each position, and None for NaN."""
    return np.array([*names, None], object)[np.nan_to_num(positions, nan=-1).astype(int)]


def read_levels(column: pd.Series, expected: Sequence[str] = ()) -> Levels:
    """A dash is a blank, unless it stands beside a plus or is an `expected` level."""
    positions, distinct = pd.factorize(column)
    texts = [tidy(cell) for cell in distinct.tolist()]
    if _m_is_female(str(column.name), texts, expected):
        texts = list(map(_spelt_out, texts))
    dash_is_level = "+" in texts or "-" in expected
    # Where some cells say yes or no and the others 1 or 0, those are the same two answers.
    keys = {level_key(text) for text in texts[:20] if not is_missing(text)}
    in_words = len(texts) <= 20 and keys <= {"yes", "no", "0", "1", "-"} and not keys.isdisjoint(("yes", "no"))
    in_words &= not set(expected) >= {"0", "1"}
    codes = np.full(len(texts) + 1, -1)
    found: dict[str, int] = {}
    labels = []
    for position in np.argsort(-np.bincount(positions[positions >= 0]), kind="stable"):
        text = texts[position]
        if is_missing(text) or (text == "-" and not dash_is_level):
            continue
        key = level_key(text)
        if in_words and key in YES_OR_NO:
            key = YES_OR_NO[key]
            text = next((other for other in texts if level_key(other) == key), key)
        if key not in found:
            found[key] = len(found)
            labels.append(key if key.isdigit() and not text[0].isalpha() else text)
        codes[position] = found[key]
    return Levels(codes[positions], labels, list(found))


def _m_is_female(name: str, texts: list[str], expected: Sequence[str]) -> bool:
    """In a column of sexes, M beside H is a woman. Levels that the user has renamed go by the user's labels."""
    if _SPELT_OUT["m"] in expected:
        return "female" not in map(level_key, texts)
    if not {"h", "m"} <= {text.casefold() for text in texts[:20]}:
        return False
    if expected:
        return set(map(level_key, expected)) == {"male", "female"}
    return any(term.means("variable.sex") for term in terms(name))


def _spelt_out(text: str) -> str:
    return _SPELT_OUT.get(text.casefold(), text)


@dataclass(frozen=True)
class Numbers:
    values: Floats  # NaN where missing or unreadable
    unreadable: Bools
    interpreted: Bools  # a bound such as '>1210' read as 1210, '4.3*3.6' as its longest side, or '(2)' as -2
    written: dict[str, Bools] = field(default_factory=dict)  # the cells that have each word after their number

    @property
    def present(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @property
    def plain(self) -> Floats:
        """For a reader that converts no unit: NaN too where a word follows the number, unless all have that word."""
        if len(self.written) == 1 and (next(iter(self.written.values())) | np.isnan(self.values)).all():
            return self.values
        return np.where(np.any([*self.written.values(), np.isnan(self.values)], axis=0), np.nan, self.values)


def read_numbers(column: pd.Series, decimal: str | None) -> Numbers:
    """Each number as it is written. The caller says what any word after it means, by way of `written`."""
    if column.dtype.kind in "fiu":
        values = column.to_numpy(float, na_value=np.nan)
        # This also quiets R's NA, a signalling NaN.
        return Numbers(np.where(np.isfinite(values), values, np.nan), np.isinf(values), np.zeros(len(values), bool))
    positions, distinct = pd.factorize(column)
    cells = np.array([*distinct.tolist(), np.nan], object)
    values = np.array([cell if type(cell) in (int, float) else np.nan for cell in cells], float)
    decimal = decimal_mark(cell for cell in cells[:500] if isinstance(cell, str)) or decimal  # the column knows best
    if decimal != ",":
        words = np.array([isinstance(cell, str) for cell in cells])
        values[words] = pd.to_numeric(cells[words], errors="coerce")
    values[np.isinf(values)] = np.nan
    unreadable = np.zeros(len(cells), bool)
    interpreted = np.zeros(len(cells), bool)
    units = np.full(len(cells), "", object)
    for position in np.flatnonzero(np.isnan(values)):
        text = _folded(tidy(cells[position]))
        if not is_missing(text) and text != "-":
            values[position], units[position], interpreted[position] = _quantity(text.lstrip("'"), decimal)
            unreadable[position] = np.isnan(values[position])
    written = {unit: (units == unit)[positions] for unit in pd.unique(units)[:_MOST_UNITS] if unit}
    unreadable |= ~np.isin(units, ["", *written])
    values[unreadable] = np.nan
    return Numbers(values[positions], unreadable[positions], (interpreted & ~unreadable)[positions], written)


def _quantity(text: str, decimal: str | None) -> tuple[float, str, bool]:
    """The number in a cell, the word after it, and whether it was a bound or the longest of several sides."""
    if negative := _IN_BRACKETS.fullmatch(text):
        return -to_number(negative[1], decimal), "", True
    bare = (_BOUND.sub("", text, count=1) if _BOUND.match(text) else text).removesuffix("+")
    if (months := _months_in_parts(bare)) is not None:
        return months, "months", bare != text
    sides = _SIDES.split(bare)
    units = {found[1] for side in sides if (found := _SUFFIX.search(side))}
    value = float(np.max([to_number(_SUFFIX.sub("", side).strip(), decimal) for side in sides]))
    # '2.5x10' and its like may be a power of ten, not two sides of a tumour.
    if np.isnan(value) or len(units) > 1 or len(sides) > 3 or (len(sides) > 1 and re.fullmatch(r"10\d", sides[-1])):
        return np.nan, "", False
    return value, "".join(units), sides != [text]


def time_unit_of(word: str) -> str | None:
    """The unit that a word or an initial names, where it is known to be about a time."""
    said = meanings(word) & MONTHS_PER.keys() or {unit for unit in MONTHS_PER if word.casefold() == unit[0]}
    return next(iter(said)) if len(said) == 1 else None


def _months_in_parts(text: str) -> float | None:
    """Of a time in several units, the longest first."""
    parts = _PART.findall(text)
    if len(parts) < 2 or _PART.sub("", text):
        return None
    lengths = [MONTHS_PER.get(time_unit_of(word) or "", np.nan) for _, word in parts]
    if not (np.diff(lengths) < 0).all():
        return None
    return sum(int(amount) * length for (amount, _), length in zip(parts, lengths, strict=True))


def ends_in_plus(column: pd.Series) -> Bools:
    """The cells that are written as 12+, as survival tables mark a censored time."""
    positions, distinct = pd.factorize(column)
    return np.array([*(_folded(tidy(cell)).endswith("+") for cell in distinct.tolist()), False])[positions]


def recoded(column: pd.Series, labels: Mapping[str, str], missing: Sequence[str]) -> pd.Series:
    """With the user's labels in place of the file's values, and their codes for unknown made blank."""
    if not labels and not missing:
        return column
    changes: dict[str, object] = {level_key(value): label for value, label in labels.items()}
    changes |= dict.fromkeys(map(level_key, missing), np.nan)
    positions, distinct = pd.factorize(column)
    cells = np.array([*(changes.get(level_key(cell), cell) for cell in distinct.tolist()), np.nan], object)
    return pd.Series(cells[positions], column.index, name=column.name).infer_objects()


def examples(column: pd.Series, chosen: Bools) -> list[str]:
    return [tidy(cell)[:40] for cell in pd.unique(column.to_numpy()[chosen][:1000])]
