"""What the words of a header or a cell may mean, in any of the languages of vocabulary.toml."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

# Chinese, Japanese and Korean put no spaces between words, so each of their characters is a token.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+|\d+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_LONGEST_TERM = 14  # tokens
_OPPOSITES = {"dead": "alive", "alive": "dead", "recurred": "free", "event": "censored", "censored": "event"}


@dataclass(frozen=True)
class Term:
    """A run of words. `meanings`, such as 'header.death' or 'variable.afp', is empty if the vocabulary lacks it."""

    text: str
    meanings: frozenset[str] = frozenset()

    def means(self, *names: str) -> bool:
        return not self.meanings.isdisjoint(names)


def words(header: str) -> str:
    """Lower-case words separated by single spaces: 'TumorSize_cm' gives 'tumour size cm'."""
    text = unicodedata.normalize("NFKC", header).replace("μ", "u").replace("%", " pct ")
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text).casefold().replace("tumor", "tumour")
    return " ".join(re.findall(r"[^\W_]+", text))


def tokens(text: str) -> list[str]:
    """`words`, without accents, and split between letters, digits and scripts."""
    plain = words(text)
    if not plain.isascii():
        plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", plain)))
    return _TOKEN.findall(plain)


@cache
def _entries() -> dict[str, list[str]]:
    document = tomllib.loads((files(__package__) / "vocabulary.toml").read_text("utf-8"))
    return {
        f"{section}.{name}": [" ".join(term.split()) for line in languages.values() for term in line.split(",")]
        for section, tables in document.items()
        for name, languages in tables.items()
    }


def spellings(meaning: str) -> list[str]:
    return _entries()[meaning]


@cache
def _index(in_cells: bool) -> dict[str, frozenset[str]]:
    index = defaultdict(set)
    for meaning, terms in _entries().items():
        if meaning.startswith("value.") == in_cells:
            for term in terms:
                index["".join(tokens(term))].add(meaning)
    return {term: frozenset(meanings) for term, meanings in index.items()}


@lru_cache(50_000)
def terms(text: str, in_cells: bool = False) -> tuple[Term, ...]:
    """`text` cut into the longest terms that are known, from left to right."""
    index = _index(in_cells)
    parts = tokens(text)
    found: list[Term] = []
    start = 0
    while start < len(parts):
        ends = range(min(len(parts), start + _LONGEST_TERM), start, -1)
        end = next((end for end in ends if "".join(parts[start:end]) in index), None)
        if end:
            found.append(Term(" ".join(parts[start:end]), index["".join(parts[start:end])]))
        else:
            found += _run_together(parts[start], index) or [Term(parts[start])]
        start = end or start + 1
    return tuple(found)


def _run_together(word: str, index: dict[str, frozenset[str]]) -> list[Term]:
    """'osmonth' as 'os' and 'month'; nothing unless it is wholly two known terms, one of them a real word."""
    for cut in range(len(word) - 2, 1, -1):
        first = word[:cut]
        second = word[cut:]
        if first in index and second in index and max(len(first), len(second)) >= 4:
            pair = [Term(first, index[first]), Term(second, index[second])]
            # A short filler ends too many words by chance, as in 'deathin' or 'tota'.
            if not any(len(term.text) < 3 and term.means("header.filler", "value.not") for term in pair):
                return pair
    return []


def meanings(text: str, in_cells: bool = False) -> frozenset[str]:
    """All that the words of `text` may mean, without the section: {'death', 'date'} for 'Date of death'."""
    section = "value." if in_cells else "header."
    found = (meaning for term in terms(text, in_cells) for meaning in term.meanings)
    return frozenset(meaning.removeprefix(section) for meaning in found if meaning.startswith(section))


def status_meanings(label: str) -> set[str]:
    """What a cell asserts: 'alive, no recurrence' gives alive and free."""
    found = set()
    said = terms(label, in_cells=True)
    for place, term in enumerate(said):
        negated = place > 0 and said[place - 1].means("value.not")
        negated |= place == len(said) - 2 and said[-1].means("value.not")  # as in Japanese, or 'recurrence: no'
        senses = {meaning.removeprefix("value.") for meaning in term.meanings}
        found |= {_OPPOSITES.get(meaning, "") for meaning in senses} if negated else senses
    return found & {"dead", "alive", "recurred", "free", "censored", "event", "other_cause"}


def familiarity(text: str) -> float:
    """From 0 to 2: the shares of its distinct non-ASCII characters that the vocabulary uses, and that are in terms."""
    odd = set(_NON_ASCII.findall(text))
    if not odd:
        return 0
    cells = list(dict.fromkeys(cell for cell in re.split(r"[,;\t|\r\n]", text[:20_000]) if not cell.isascii()))[:40]
    known = [term for cell in cells for in_cells in (False, True) for term in terms(cell, in_cells) if term.meanings]
    # A term is looked up without its accents, so it vouches only for those that the vocabulary spells.
    in_terms = {letter for term in known for letter in _spelt_with().get(term.text.replace(" ", ""), "")}
    folded = {letter.lower() for letter in odd}
    return (sum(letter.lower() in _alphabet() for letter in odd) + len(folded & in_terms)) / len(odd)


@cache
def _spelt_with() -> dict[str, set[str]]:
    letters: dict[str, set[str]] = defaultdict(set)
    for spelt in (term for terms in _entries().values() for term in terms if not term.isascii()):
        letters["".join(tokens(spelt))] |= set(spelt.lower())
    return letters


@cache
def _alphabet() -> set[str]:
    return set("µ°×±≥≤²³–’").union(*_spelt_with().values())
