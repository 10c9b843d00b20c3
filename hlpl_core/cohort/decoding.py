"""From a text file's bytes to its text."""

import codecs
import re
from dataclasses import dataclass

import charset_normalizer

from hlpl_core.errors import InputError
from hlpl_core.wording import quoted

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb18030", "big5"]
_HOW = "Set encoding to a name such as utf-8, cp1252 (Western), gbk, big5, cp932 (Japanese) or cp949 (Korean)."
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
    match = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise _not_a_table(name)
    return match.encoding


def _not_a_table(name: str) -> InputError:
    return InputError(
        f"{name} is not a table that HLPL can read. Save it as CSV (UTF-8) or as an Excel workbook.",
        "If it is text, name its encoding in the setting 'encoding'.",
    )


def _note(text: str, encoding: str) -> str:
    """Only a reader of the language can tell whether the words came out right."""
    lines = [line for line in text.split("\n") if not line.isascii()]
    words = re.split(r'[ \t\r,;|"]+', " ".join(lines[:100]))
    examples = list(dict.fromkeys(word[:30] for word in words if not word.isascii()))
    return (
        f"The text was read in the encoding {encoding}, which gives {quoted(examples[:4])}. "
        "If that is garbled, change the setting 'encoding', or save the file as CSV (UTF-8)."
    )
