"""Measuring and wrapping a figure's text as it prints, in Helvetica or Arial. Text here is Plotly's escaped markup."""

import html
import re
import unicodedata

LINE = 1.3  # Plotly's line spacing, as a multiple of the type size
_TAG = "<[^>]*>"
_WORD = re.compile(rf"(?:{_TAG}|\(n = |[^ ])+")  # a count, as in (n = 12), is not parted
_LETTER = re.compile(rf"{_TAG}|&#?\w+;|.")


def _ems(letter: str) -> float:
    if letter in " \xa0ijlftI.,:;'!|/":
        return 0.27
    if letter in "r()[]-":
        return 0.34
    if letter in "mwMW%":
        return 0.85
    if unicodedata.east_asian_width(letter) in "WF":
        return 1
    return 0.7 if letter.isupper() else 0.56


def plain(markup: str) -> str:
    """The words alone, on one line."""
    return " ".join(html.unescape(re.sub(_TAG, "", markup.replace("<br>", " "))).split())


def line_width(words: str, size: float) -> float:
    """Of plain text, in the unit of `size`."""
    return size * sum(map(_ems, words))


def width(markup: str, size: float) -> float:
    """Of its longest line, in the unit of `size`."""
    bold = 1.08 if "<b>" in markup else 1
    return bold * max(line_width(html.unescape(re.sub(_TAG, "", line)), size) for line in markup.split("<br>"))


def lines(markup: str) -> int:
    return markup.count("<br>") + 1


def height(markup: str, size: float) -> float:
    return LINE * size * lines(markup)


def wrap(markup: str, room: float, size: float) -> str:
    """On as many lines as it needs to fit `room`. Nothing is cut: a word that is too long goes on to the next line."""
    if width(markup, size) <= room:
        return markup
    name, gap, rest = markup.partition("</b>  ")
    if gap:  # a variable and its contrast part best between the two
        return f"{wrap(f'{name}</b>', room, size)}<br>{wrap(rest, room, size)}"
    if "<b>" in markup:
        size *= 1.04
    done = [""]
    for word in _WORD.findall(markup.replace("<br>", " ")):
        joined = f"{done[-1]} {word}".lstrip(" ")
        if width(joined, size) <= room or not plain(word):
            done[-1] = joined
            continue
        if plain(done[-1]):
            done.append("")
        for letter in _LETTER.findall(word):
            if plain(letter) and plain(done[-1]) and width(done[-1] + letter, size) > room:
                done.append("")
            done[-1] += letter
    return "<br>".join(done)
