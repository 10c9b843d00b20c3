"""The three kinds of table that scores are made of: bands of a number, points by item, and stages."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from hlpl_core.arrays import looked_up
from hlpl_core.clinical.scores.quantities import OPPOSITE, Condition, Quantity, unique, written

Working = tuple[str, ...]


class Bands:
    """Each cut says what falls below it: `Bands("< 2", "≤ 3")` has bands under 2, from 2 to 3 inclusive, and over 3."""

    def __init__(self, *cuts: str) -> None:
        self.cuts = tuple((sign, float(limit)) for sign, limit in map(str.split, cuts))

    def place(self, quantity: Quantity) -> Quantity:
        below = [quantity.compare(sign, limit) for sign, limit in self.cuts]
        low = reduce(add, [test.no.astype(float) for test in below])
        high = reduce(add, [(~test.yes).astype(float) for test in below])
        return Quantity(low, high, unique(*(test.needs for test in below)), quantity.facts)

    def position(self, value: float) -> float:
        return self.place(Quantity(np.array([value]), np.array([value]))).single

    def describe(self, position: int) -> str:
        above = [f"{OPPOSITE[sign]} {written(limit)}" for sign, limit in self.cuts[:position][-1:]]
        below = [f"{sign} {written(limit)}" for sign, limit in self.cuts[position:][:1]]
        return " and ".join(above + below)

    def describe_points(self, position: int) -> str:
        """For whole numbers, where every cut is "≤"."""
        least = [int(limit) + 1 for _, limit in self.cuts[:position][-1:]]
        most = [int(limit) for _, limit in self.cuts[position:][:1]]
        if least and most:
            return "of " + " to ".join(unique(map(str, least + most)))
        return f"of {least[0]} or more" if least else f"of {most[0]}{' or less' if most[0] else ''}"


@dataclass(frozen=True)
class Item:
    quantity: Quantity
    points: tuple[int, ...]  # for each band, or for each level if there are no bands
    bands: Bands | None = None


def tally(*items: Item) -> tuple[Quantity, Working]:
    """The sum of the items' points, which must rise or fall steadily from band to band."""
    parts = []
    working = []
    for item in items:
        band = item.bands.place(item.quantity) if item.bands else item.quantity
        ends = [looked_up(end, item.points) for end in (band.low, band.high)]
        parts.append(Quantity(np.minimum(*ends), np.maximum(*ends), band.needs))
        if band.single >= 0:
            limits = f" ({item.bands.describe(int(band.single))})" if item.bands else ""
            working.append(f"{'; '.join(band.facts)}{limits} scores {parts[-1].text()}")
    return reduce(add, parts).plain(), tuple(working)


def first_match(names: tuple[str, ...], rules: dict[str, Condition]) -> tuple[Quantity, Working]:
    """The position in `names` of the first rule that holds, or 0 if none does. Rules run from worst to best."""
    positions = [float(names.index(name)) for name in rules]
    low = np.select([rule.yes for rule in rules.values()], positions, 0.0)
    high = np.select([~rule.no for rule in rules.values()], positions, 0.0)
    needs: list[str] = []
    working = []
    for name, rule in rules.items():
        needs += rule.needs
        if rule.settled:
            working.append(f"{name if rule.yes.all() else f'Not {name}'}, because: {'; '.join(rule.facts)}")
        if rule.yes.all():
            break
    return Quantity(low, high, unique(needs)), tuple(working)
