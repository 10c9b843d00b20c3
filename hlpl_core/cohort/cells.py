"""Reading single columns of cells as numbers or as levels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats, Ints

# "None" is absent on purpose: beside "Mild" and "Severe" it is a level.
_SPELLINGS = (
    "|?|??|.|..|--|'--|---|–|—|/|na|n/a|n.a.|n.a|n.d.|nd|nan|nat|<na>|null|unk|unknown|missing|not available"
    "|not applicable|not evaluated|not reported|not recorded|not done|not known|not assessed|not tested|discrepancy"
    "|no data|#n/a|#div/0!|#value!|#null!|#ref!|#num!|#name?|未知|不详|不詳"
)
MISSING = frozenset(_SPELLINGS.split("|"))
_SAME_AS = {"y": "yes", "true": "yes", "是": "yes", "有": "yes", "n": "no", "false": "no", "否": "no", "无": "no"}
_SAME_AS |= {"無": "no", "m": "male", "man": "male", "男": "male", "f": "female", "woman": "female", "女": "female"}
_SIGN = r"[+-]?"
_WRITTEN = {
    ".": re.compile(_SIGN + r"(?:(?:[1-9]\d{0,2}(?:[, ']\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"),
    ",": re.compile(_SIGN + r"(?:(?:[1-9]\d{0,2}(?:[. ']\d{3})+|\d+)(?:,\d*)?|,\d+)(?:e[+-]?\d+)?"),
}
_BOUND = re.compile(r"[<>≤≥]=?\s*")
_SUFFIX = re.compile(r"(?<=\d)\s*(%|[a-zμ]+(?:/[a-zμ]+)?)$")
_SIDES = re.compile(r"(?<=\d)\s*[*x×]\s*(?=\d)")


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
    key = _folded(tidy(cell)).removeprefix("stage ").rstrip(".")
    if whole := re.fullmatch(r"\+?(-?\d+)(?:[.,]0{1,2})?", key):
        return whole[1].lstrip("0") or "0"
    return _SAME_AS.get(key, key)


def answers_to(key: str, values: Sequence[object]) -> bool:
    """'1:DECEASED' answers to '1' and to 'deceased' too."""
    return not {key, *map(level_key, key.split(":", 1))}.isdisjoint(map(level_key, values))


def to_number(text: str, decimal: str | None) -> float:
    """NaN for anything but a plain number. With no known decimal mark, '1,210' is not read at all."""
    text = _folded(text).replace("’", "'")
    marks = [mark for mark in ".," if _WRITTEN[mark].fullmatch(text)]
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
            marks = [mark for mark in votes if _WRITTEN[mark].fullmatch(text.strip().lstrip("<>"))]
            if len(marks) == 1:
                votes[marks[0]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def is_ambiguous(text: str) -> bool:
    """'1,210' is 1210 or 1.21."""
    return "," in text and all(pattern.fullmatch(text) for pattern in _WRITTEN.values())


@dataclass(frozen=True)
class Levels:
    """`codes` index `labels` and `keys`; -1 is missing. A label is its level's commonest spelling."""

    codes: Ints
    labels: list[str]
    keys: list[str]

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.keys))

    def among(self, values: Sequence[object]) -> Bools:
        """Which cells hold one of `values`."""
        return np.array([*(answers_to(key, values) for key in self.keys), False])[self.codes]


def read_levels(column: pd.Series, expected: Sequence[str] = ()) -> Levels:
    """A dash is a blank, unless it stands beside a plus or is an `expected` level."""
    positions, distinct = pd.factorize(column)
    texts = [tidy(cell) for cell in distinct.tolist()]
    dash_is_level = "+" in texts or "-" in expected
    codes = np.full(len(texts) + 1, -1)
    found: dict[str, int] = {}
    labels = []
    for position in np.argsort(-np.bincount(positions[positions >= 0]), kind="stable"):
        text = texts[position]
        if is_missing(text) or (text == "-" and not dash_is_level):
            continue
        key = level_key(text)
        if key not in found:
            found[key] = len(found)
            labels.append(key if key.isdigit() and not text[0].isalpha() else text)
        codes[position] = found[key]
    return Levels(codes[positions], labels, list(found))


@dataclass(frozen=True)
class Numbers:
    values: Floats  # NaN where missing or unreadable
    unreadable: Bools
    interpreted: Bools  # a bound such as '>1210' read as 1210, or '4.3*3.6' as its longest side


def read_numbers(column: pd.Series, decimal: str | None, unit: str = "") -> Numbers:
    """Cells may repeat `unit` after the number, or all share one other unit."""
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
    unreadable, interpreted = np.zeros((2, len(cells)), bool)
    texts = {position: _folded(tidy(cells[position])) for position in np.flatnonzero(np.isnan(values))}
    texts = {position: text for position, text in texts.items() if not is_missing(text) and text != "-"}
    suffixes = [found[1] for text in texts.values() if (found := _SUFFIX.search(text))]
    shared = len(set(suffixes)) == 1 and len(suffixes) > len(distinct) / 2 and not unit
    for position, text in texts.items():
        text = text.removesuffix(suffixes[0] if shared else _folded(unit)).strip().lstrip("'")
        sides = _SIDES.split(_BOUND.sub("", text, count=1) if _BOUND.match(text) else text)
        values[position] = np.max([to_number(side, decimal) for side in sides])
        # '2.5x10' and its like may be a power of ten, not two sides of a tumour.
        if len(sides) > 3 or (len(sides) > 1 and re.fullmatch(r"10\d", sides[-1])):
            values[position] = np.nan
        unreadable[position] = np.isnan(values[position])
        interpreted[position] = not unreadable[position] and sides != [text]
    return Numbers(values[positions], unreadable[positions], interpreted[positions])


def examples(column: pd.Series, chosen: Bools) -> list[str]:
    return [tidy(cell)[:40] for cell in pd.unique(column.to_numpy()[chosen][:1000])]
