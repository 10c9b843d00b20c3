"""How often the range for other hospitals holds a new hospital, by the true spread and the number of cohorts known.

A hospital is its log hazard ratio. Each known cohort gives that with the error of 150 events.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import ndtr

from hlpl_core.model.card import Card, Level, Member
from hlpl_core.model.uncertainty import Z_OF_HOSPITALS
from hlpl_core.study.external.spread import spread_elsewhere

_ERROR = 150**-0.5


def coverage(between: float, known: int, repeats: int) -> float:
    """`between` is the standard deviation between hospitals."""
    random = np.random.default_rng(known)
    held = []
    for _ in range(repeats):
        seen = random.normal(0, between, known) + random.normal(0, _ERROR, known)
        centre = seen.mean()
        levels = [Level(value=value, error=_ERROR) for value in seen - centre]
        members = tuple(Member(name="", patients=0, events=0, level=level) for level in levels)
        card = Card(patients=0, events=0, protocol={}, seed=0, version="", members=members)
        width = Z_OF_HOSPITALS * spread_elsewhere(card)
        held.append(ndtr((centre + width) / between) - ndtr((centre - width) / between))
    return float(np.mean(held))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=500)
    repeats = parser.parse_args().repeats
    spreads = (0.2, 0.3, 0.42, 0.6, 0.8)
    table = {known: [coverage(between, known, repeats) for between in spreads] for known in (1, 2, 3, 5, 8, 15)}
    print(pd.DataFrame(table, spreads).rename_axis(index="spread", columns="cohorts").round(2))


if __name__ == "__main__":
    main()
