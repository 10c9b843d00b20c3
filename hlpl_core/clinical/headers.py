"""What a column's header says: its words, a readable label, and the dictionary entries it may name."""

import re
import unicodedata
from functools import cache, lru_cache

from hlpl_core.clinical.dictionary import CONCEPTS, STAGE, TUMOUR, Concept
from hlpl_core.clinical.units import Unit
from hlpl_core.clinical.vocabulary import Term, meanings, terms, words

_BRACKETS = re.compile(r"[(\[].*?[)\]]")
_SHORT_WORDS = re.compile(r"^(age|sex|of|to|at|in|on|per|and|or|for|the|use|day|new|no|by|old|end|low)$")
_ACRONYMS = re.compile(r"^(ajcc|bclc|ecog|meld|albi|nash|nafld|tace|copd|egfr|aptt|hbv|hcv|hiv|dna|ca)$")
_TRAILING_UNIT = re.compile(
    r"(?P<stem>.{2,}?)[ _(\[]+(?:(?P<amount>[munp]?g|[mu]?mol|m?i?u|mm|10e\d+)[ _/](?P<per>[dm]?l|h)"
    r"|(?P<alone>%|pct|cm|mm|kg|kpa|mmhg|bpm|fl|s|years))[)\]]?",
    re.IGNORECASE,
)
_PRINTED = {"l": "L", "dl": "dL", "ml": "mL", "fl": "fL", "u": "U", "iu": "IU", "miu": "mIU", "ug": "µg", "pct": "%"}
_PRINTED |= {"umol": "µmol", "kpa": "kPa", "mmhg": "mmHg", "10e9": "10⁹", "10e12": "10¹²"}
_CHANGES_MEANING = tuple(
    f"header.{name}"
    for name in (
        *("qualifier", "later", "past", "record", "date", "time", "follow_up", "days", "months", "since"),
        *("death", "survival", "recurrence", "progression"),
    )
)
Match = tuple[Concept, Unit | None]


def readable(header: str) -> str:
    """'FAMILY_HISTORY' as 'Family history'; headers that someone has already styled are left alone."""
    parts = header.replace("_", " ").split()
    if not (header.islower() or (header.isupper() and (len(parts) > 1 or (header.isalpha() and len(header) > 5)))):
        return header.title() if header in ("RACE", "SEX", "AGE") else " ".join(parts) or header

    def styled(part: str) -> str:
        lower = part.lower()
        keeps_capitals = part.isupper() and len(part) <= 3 and not _SHORT_WORDS.match(lower)
        return part.upper() if keeps_capitals or _ACRONYMS.match(lower) else lower

    text = " ".join(map(styled, parts))
    return text[:1].upper() + text[1:]


def split_unit(header: str) -> tuple[str, str]:
    """'urea_mmol_l' as ('urea', 'mmol/L'), for variables that the dictionary does not know."""
    found = _TRAILING_UNIT.fullmatch(unicodedata.normalize("NFKC", header).replace("μ", "u"))
    if not found:
        return header, ""
    parts = (part for part in (found["alone"], found["amount"], found["per"]) if part)
    return found["stem"], "/".join(_PRINTED.get(part.lower(), part.lower()) for part in parts)


def candidates(header: str) -> list[Match]:
    """Dictionary entries that the header names in full, each with the unit that the header gives, if any."""
    return [match for match, in_full in _matches(header) if in_full]


def mentions(header: str) -> list[Match]:
    """Entries that the header names among other words. Only the values beneath can bear these out."""
    return [match for match, in_full in _matches(header) if not in_full]


def stated_unit(header: str) -> str:
    """What the header writes as a unit, known to the dictionary or not."""
    inside = [text for text in _BRACKETS.findall(header) if re.fullmatch(r"[^<>=,]*\w/\w[^<>=,]*", text)]
    is_answers = inside and meanings(inside[-1], in_cells=True) & {"yes", "no", "male", "female"}
    return inside[-1][1:-1].strip() if inside and not is_answers else split_unit(header)[1]


@lru_cache(20_000)
def _matches(header: str) -> list[tuple[Match, bool]]:
    whole = f" {words(header)} "
    found: dict[str, tuple[Match, bool]] = {}
    # Brackets usually hold a unit or a remark, but sometimes the name itself.
    for text in (_BRACKETS.sub(" ", header), whole):
        for key in _named(whole if text is whole else words(text)):
            concept = CONCEPTS[key]
            spelt = [(len(s), unit, s) for unit in concept.units for s in _spelt(unit) if f" {s} " in whole]
            _, unit, spelling = max(spelt, key=lambda entry: entry[0], default=(0, None, ""))
            said = terms(f" {words(text)} ".replace(f" {spelling} ", " ") if unit else text)
            in_full = _names(concept, said)
            if not unit and any(term.means("header.needs_unit") for term in said):
                continue
            # '(%)' turns a cell count into a share, which is another variable.
            if in_full is not None and (unit or " pct " not in whole):
                found[key] = (concept, unit), in_full or (key in found and found[key][1])
    return list(found.values())


def _named(text: str) -> list[str]:
    found = {meaning for term in terms(text) for meaning in term.meanings}
    return [key for key in CONCEPTS if f"variable.{key}" in found]


def _names(concept: Concept, said: tuple[Term, ...]) -> bool | None:
    """True if the terms say `concept` and nothing else; False if they mention it; None if they say another thing."""
    naming = [term for term in said if term.means(f"variable.{concept.key}")]
    harmless = ["header.filler"]
    if concept.group in (TUMOUR, STAGE) and not all(term.means("header.of_tumour") for term in naming):
        harmless.append("header.of_tumour")
    if concept.form == "stage" and concept.key not in ("stage", "grade"):
        harmless += ["variable.stage", "variable.grade"]
    others = [term for term in said if term not in naming]
    rest = [term for term in others if term.means("header.later") or not term.means(*harmless)]
    if not naming:
        return None
    if not rest:
        return True
    specific = any(len(term.text) >= 3 and not term.means("header.generic") for term in naming)
    changed = any(
        term.means(*_CHANGES_MEANING) or any(m.startswith("variable.") for m in term.meanings) for term in rest
    )
    return False if specific and not changed and concept.form != "category" else None


@cache
def _spelt(unit: Unit) -> tuple[str, ...]:
    spaced = [words(spelling) for spelling in (unit.name, *unit.spellings) if spelling]
    return (*spaced, *(spelling.replace(" ", "") for spelling in spaced))
