"""Numbers and lists as people read them."""

import math
import re
from collections.abc import Collection, Iterable
from html import escape
from typing import SupportsInt


def count(number: SupportsInt, noun: str, plural: str | None = None) -> str:
    return f"{int(number):,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 6, last: str = "and") -> str:
    """'a, b and c', cut short with a count of the rest."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def quoted(items: Iterable[object], most: int = 6, last: str = "and") -> str:
    return listing((f"'{item}'" for item in items), most, last)


def significant(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def number(value: float, digits: int = 3) -> str:
    """A measurement without false precision or an exponent."""
    if not math.isfinite(value):
        return "–"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    text = f"{value:,.{min(decimals, 12)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def level_title(label: str, level: str) -> str:
    """A level that is only a code, such as '1' or '0 or 1', takes its variable's label before it."""
    return f"{label}: {level}" if label and re.fullmatch(r"\d+((,| or) \d+)*", level) else level


def p_value(p: float) -> str:
    if not math.isfinite(p):
        return "–"
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_statement(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def percent(share: float) -> str:
    """A whole percentage that never claims certainty."""
    return "<1%" if share < 0.005 else ">99%" if share >= 0.995 else f"{share:.0%}"


def duration(months: float) -> str:
    return count(int(months // 12), "year") if months % 12 == 0 else f"{months:g} month{'' if months == 1 else 's'}"


def ratio_with_interval(value: float, low: float, high: float) -> str:
    def written(ratio: float) -> str:
        return (
            ">1,000" if ratio > 1000 else "<0.01" if ratio < 0.005 else f"{ratio:.2f}" if ratio < 10 else number(ratio)
        )

    return f"{written(value)} ({written(low)} to {written(high)})"


def in_sentence(label: str) -> str:
    """'Tumour stage' as 'tumour stage', leaving acronyms and names alone."""
    first = label.split(" ")[0].rstrip(":")
    return label[0].lower() + label[1:] if first[1:].islower() and first not in ("Cox", "Karnofsky") else label


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def file_stem(title: str) -> str:
    return re.sub(r"\W+", "_", title.lower()).strip("_")[:60]


def facts_html(title: str, facts: dict[str, object]) -> str:
    """A small table for a notebook. Facts that are empty are left out."""
    rows = (
        f'<tr><th>{escape(name)}</th><td style="text-align:left">{escape(str(fact))}</td></tr>'
        for name, fact in facts.items()
        if fact
    )
    return f"<table><caption><b>{escape(title)}</b></caption>{''.join(rows)}</table>"


def unused_name(name: str, taken: Collection[str]) -> str:
    """`name` or, if that is taken, the first of 'name (2)', 'name (3)' and so on that is not."""
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 2))
    return next(own for own in (name, *numbered) if own not in taken)
