"""Arithmetic and logic on partly known values, which keep their own working.

A score is written once, as an ordinary expression. That gives the numbers for any count of patients and, for a single
patient, the words too, so the two cannot drift apart.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.wording import number

OPPOSITE = {"<": "≥", "≤": ">", ">": "≤", "≥": "<"}
_SUM, _PRODUCT, _ATOM = range(3)


def tidy(values: Floats) -> Floats:
    """Without floating-point noise, which would otherwise put 3 × 17.1 above 51.3."""
    return np.round(values, 9)


def written(value: float, digits: int = 6) -> str:
    return number(value, digits).replace("-", "−")


def unique(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))


@dataclass(frozen=True, eq=False)
class Condition:
    """Yes, no or, where it is neither, unknown."""

    yes: Bools
    no: Bools
    facts: tuple[str, ...]  # those that decide it
    needs: tuple[str, ...]

    @property
    def settled(self) -> bool:
        return bool((self.yes | self.no).all())

    def __invert__(self) -> Condition:
        return replace(self, yes=self.no, no=self.yes)

    def __and__(self, other: Condition) -> Condition:
        deciding = [part for part in (self, other) if part.no.all()] or [self, other]
        facts = unique(*(part.facts for part in deciding))
        needs = unique(*(part.needs for part in deciding))
        return Condition(self.yes & other.yes, self.no | other.no, facts, needs)

    def __or__(self, other: Condition) -> Condition:
        return ~(~self & ~other)


@dataclass(frozen=True, eq=False)
class Quantity:
    """A number that lies between `low` and `high`. Sums and comparisons use the bounds; the rest need the value."""

    low: Floats
    high: Floats
    needs: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()  # what went into it, such as "Albumin 38 g/L"
    formula: str = ""  # empty for a plain number
    binding: int = _ATOM
    is_level: bool = False

    @property
    def value(self) -> Floats:
        return np.where((self.low == self.high) & np.isfinite(self.low), self.low, np.nan)

    @property
    def known(self) -> Bools:
        return ~np.isnan(self.value)

    @property
    def single(self) -> float:
        """The value, if there is just one patient."""
        return float(self.value[0]) if self.low.size == 1 else np.nan

    def plain(self) -> Quantity:
        """Written as its value, not as the formula that led to it."""
        return replace(self, formula="", binding=_ATOM)

    def named(self, name: str, unit: str = "", levels: tuple[str, ...] = (), digits: int = 6) -> Quantity:
        """The same number as a fact in its own right."""
        facts = []
        unit = f"× {unit}" if unit[:1].isdigit() else unit  # 90 × 10⁹/L
        if self.low.size == 1 and np.isfinite([self.low, self.high]).all():
            ends = unique(levels[int(end[0])] if levels else written(end[0], digits) for end in (self.low, self.high))
            if not levels or len(ends) < 2 or self.high[0] - self.low[0] < len(levels) - 1:
                facts = [f"{name}{':' if levels else ''} {' to '.join(ends)} {unit}".strip()]
        return Quantity(self.low, self.high, self.needs, tuple(facts), is_level=bool(levels))

    def where(self, rows: Bools, other: Quantity | float) -> Quantity:
        """This quantity in `rows`, and the other elsewhere."""
        other = self._like(other)
        low = np.where(rows, self.low, other.low)
        high = np.where(rows, self.high, other.high)
        return replace(self if rows.any() else other, low=low, high=high)

    def limited(self, low: float, high: float = np.inf) -> Quantity:
        value = np.clip(self.value, low, high)
        limited = Quantity(value, value, self.needs, self.facts)
        if abs(limited.single - self.single) > 0:
            return replace(limited, facts=tuple(f"{fact}, counted as {limited.text()}" for fact in self.facts))
        return limited

    def through(self, function: Callable[[Floats], Floats], template: str) -> Quantity:
        value = function(self.value)
        value = np.where(np.isfinite(value), value, np.nan)
        return Quantity(value, value, self.needs, self.facts, template.format(self.text()))

    def text(self, binding: int = _SUM) -> str:
        text = self.formula or written(self.single, 4)
        return f"({text})" if self.binding < binding or (binding > _SUM and text.startswith("−")) else text

    def compare(self, sign: str, limit: float) -> Condition:
        low = tidy(self.low)
        high = tidy(self.high)
        under, over = (high < limit, low >= limit) if sign in "<≥" else (high <= limit, low > limit)
        yes, no = (under, over) if sign in "<≤" else (over, under)
        if not (yes | no).all():
            return Condition(yes, no, (), self.needs)
        side = "" if self.is_level else f" ({sign if yes.all() else OPPOSITE[sign]} {written(limit)})"
        return Condition(yes, no, tuple(fact + side for fact in self.facts), ())

    def __lt__(self, limit: float) -> Condition:
        return self.compare("<", limit)

    def __le__(self, limit: float) -> Condition:
        return self.compare("≤", limit)

    def __gt__(self, limit: float) -> Condition:
        return self.compare(">", limit)

    def __ge__(self, limit: float) -> Condition:
        return self.compare("≥", limit)

    def __add__(self, other: Quantity | float) -> Quantity:
        other = self._like(other)
        return replace(self._join("+", other, self.low + other.low), high=self.high + other.high)

    def __sub__(self, other: Quantity | float) -> Quantity:
        other = self._like(other)
        return self._join("−", other, self.value - other.value)

    def __rsub__(self, other: float) -> Quantity:
        return self._like(other) - self

    def __mul__(self, other: Quantity | float) -> Quantity:
        other = self._like(other)
        return self._join("×", other, self.value * other.value)

    def __rmul__(self, other: float) -> Quantity:
        return self._like(other) * self

    def __truediv__(self, other: Quantity | float) -> Quantity:
        other = self._like(other)
        return self._join("/", other, np.where(other.value > 0, self.value / other.value, np.nan))

    def _like(self, other: Quantity | float) -> Quantity:
        if isinstance(other, Quantity):
            return other
        constant = np.full(self.low.shape, float(other))
        return Quantity(constant, constant, formula=written(other))

    def _join(self, sign: str, other: Quantity, value: Floats) -> Quantity:
        binding = _SUM if sign in "+−" else _PRODUCT
        right_binding = binding + 1 if sign in "−/" else binding  # a − (b + c) needs its brackets
        formula = f"{self.text(binding)} {sign} {other.text(right_binding)}"
        needs = unique(self.needs, other.needs)
        facts = unique(self.facts, other.facts)
        return Quantity(value, value, needs, facts, formula, binding)


def ln(quantity: Quantity) -> Quantity:
    return quantity.through(np.log, "ln({})")


def log10(quantity: Quantity) -> Quantity:
    return quantity.through(np.log10, "log10({})")


def sqrt(quantity: Quantity) -> Quantity:
    return quantity.through(np.sqrt, "√{}")


def squared(quantity: Quantity) -> Quantity:
    return quantity.through(np.square, "{}²")
