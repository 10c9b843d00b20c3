"""From a text file's bytes to its text."""

import codecs
import re
from dataclasses import dataclass

import charset_normalizer

from hlpl_core.clinical.vocabulary import familiarity
from hlpl_core.errors import InputError
from hlpl_core.wording import quoted

_HOW = "Give --encoding with a name such as utf-8, cp1252 (Western), gbk, big5, cp932 (Japanese) or cp949 (Korean)."
_BY_CHANCE = 0.6  # readings no more familiar than this keep the order that the library gave them
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str  # by Python's own name for it
    notes: tuple[str, ...]


def decode(content: bytes, name: str, encoding: str | None) -> Decoded:
    """In the `encoding` that the user named, or else the likeliest."""
    encoding = encoding or _likeliest_encoding(content, name)
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"{name} is not written in the encoding '{encoding}'. Choose another, or save it as CSV (UTF-8).", _HOW
        ) from None
    except (LookupError, ValueError):
        raise InputError(f"There is no text encoding called '{encoding}'. Check its spelling.", _HOW) from None
    if _CONTROL_CHARACTER.search(text[:100_000]):
        raise _not_a_table(name)
    encoding = codecs.lookup(encoding).name
    is_certain = encoding.startswith("utf") or text.isascii()
    return Decoded(text, encoding, () if is_certain else (_note(text, encoding),))


def _likeliest_encoding(content: bytes, name: str) -> str:
    """Of the readings that the library finds possible, the one that looks most like a clinical table's words."""
    # A table is mostly digits and separators, which the library's measure of noise mistakes for a wrong decoding.
    found = charset_normalizer.from_bytes(content, threshold=100, cp_exclusion=["johab", "hp_roman8"])
    texts = {match.encoding: str(match)[:200_000] for match in found}
    possible = [encoding for encoding, text in texts.items() if not _CONTROL_CHARACTER.search(text)]
    if not possible:
        raise _not_a_table(name)
    return max(possible, key=lambda encoding: (encoding == "utf_8", max(familiarity(texts[encoding]), _BY_CHANCE)))


def _not_a_table(name: str) -> InputError:
    return InputError(
        f"{name} is not a table that HLPL can read. Save it as CSV (UTF-8) or as an Excel workbook.",
        "If it is text, name its encoding with --encoding.",
    )


def _note(text: str, encoding: str) -> str:
    """Only a reader of the language can tell whether the words came out right."""
    lines = [line for line in text.split("\n") if not line.isascii()]
    words = re.split(r'[ \t\r,;|"]+', " ".join(lines[:100]))
    examples = list(dict.fromkeys(word[:30] for word in words if not word.isascii()))
    return (
        f"The text was read in the encoding {encoding}, which gives {quoted(examples[:4])}. "
        "If that is garbled, choose another encoding, or save the file as CSV (UTF-8)."
    )
