"""Matching a column of numbers to the dictionary: which variable, in which unit, and which cells are in another."""

from typing import Any

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.clinical.dictionary import Concept, Range
from hlpl_core.clinical.units import CELLS, Unit
from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.notice import Notice, column_fix, leave_out
from hlpl_core.cohort.variable import Conversion, Variable
from hlpl_core.wording import count, number, significant

_PLACEHOLDERS = (-9999, -999, -99, -9, 999, 999.9, 9999, 99999, 999999)
_LEAST_CONVERTED = 3
_LEAST_SECONDS = 7  # no usual INR is this high, and no prothrombin time is lower


def span(limits: Range, unit: Unit) -> Range:
    low, high = limits
    return significant(low / unit.in_base, 6), significant(high / unit.in_base, 6)


def share_within(values: Floats, limits: Range) -> float:
    return float(np.mean((values >= limits[0]) & (values <= limits[1]))) if len(values) else 0.0


def likely_units(concept: Concept, values: Floats) -> list[Unit]:
    """Units in whose usual range most values lie. More than one means that the values cannot tell."""
    if concept.key in ("afp", "dcp"):
        return list(concept.units)
    shares = {unit: share_within(values, span(concept.usual, unit)) for unit in concept.units}
    shares = {unit: share for unit, share in shares.items() if not unit.only_if_stated}
    if concept.units[:2] == CELLS and shares[CELLS[0]] > 0.1:  # these scales never overlap, so the usual one can lead
        return [CELLS[0]]
    return [unit for unit, share in shares.items() if share >= max(0.5, max(shares.values()) - 0.25)]


def in_unit(concept: Concept, unit: Unit, values: Floats) -> dict[str, Any]:
    """The range and conversions of a variable measured in `unit`."""
    low, high = span(concept.possible, unit)
    if concept.key == "inr" and np.mean(values > _LEAST_SECONDS) >= 0.02:
        high = _LEAST_SECONDS
    conversions = []
    inferred = [other for other in concept.units if not other.only_if_stated]
    for other in inferred:
        usual_low, usual_high = span(concept.usual, other)
        alternatives = [span(concept.usual, third) for third in inferred if third != other]
        # Only where a value can be in no other unit, and is impossible as it stands.
        if (usual_low > high or usual_high < low) and not any(
            a < usual_high and b > usual_low for a, b in alternatives
        ):
            lowest, highest = span(concept.possible, other)
            if usual_low > high:
                reach = max(lowest, high, usual_low / 4), highest
            else:
                reach = lowest, min(highest, low * (1 - 1e-9))
            # A lone value is as likely a slip, or a code, as another unit.
            if len(np.unique(values[(values > reach[0]) & (values <= reach[1])])) >= _LEAST_CONVERTED:
                factor = other.in_base / unit.in_base
                conversions.append(Conversion(low=reach[0], high=reach[1], factor=factor, unit=other.name))
    return {"low": low, "high": high, "conversions": tuple(conversions)}


def placeholders(values: Floats) -> tuple[str, ...]:
    """Codes for unknown, such as 999: far from every real value, or much commoner than their neighbours."""
    coded = np.isin(values, _PLACEHOLDERS)
    real = values[~coded]
    found = []
    for code in np.unique(values[coded]) if len(real) > 10 else ():
        times = np.count_nonzero(values == code)
        neighbours = np.unique(real[np.abs(real - code) < 0.3 * abs(code)], return_counts=True)[1]
        far = code < 0 <= real.min() or (code > 5 * np.abs(real).max() and times > 1)
        if far or (abs(code) > 99 and times >= max(4, 4 * neighbours.max(initial=0))):
            found.append(tidy(code))
    return tuple(found)


def ask_unit(variable: Variable, concept: Concept, values: Floats) -> Notice:
    answers = likely_units(concept, values) or list(concept.units)
    until = f"keeps the unit that it states, {variable.unit}, which is odd" if variable.unit else "has no unit"
    return Notice(
        "ask",
        "Unit",
        f"Which unit is '{variable.name}' in? Its median is {number(float(np.median(values)))}. "
        f"Until you say, it {until}, and its range is not checked.",
        variable.name,
        tuple(column_fix(unit.name, variable.name, concept=concept.key, unit=unit.name) for unit in answers),
    )


def two_scales(variable: Variable, concept: Concept | None, values: Floats) -> Notice | None:
    """Values that fall in two separate heaps, a unit's conversion factor apart."""
    logs = np.log10(values[values > 0][:20_000])
    if len(logs) < 20 or len(np.unique(logs)) < 10:
        return None
    logs.sort()
    below = np.arange(1, len(logs))
    mean_below = logs.cumsum()[:-1] / below
    mean_above = (logs.sum() - logs.cumsum()[:-1]) / (len(logs) - below)
    between = below * (len(logs) - below) * (mean_above - mean_below) ** 2 / len(logs) ** 2
    cut = int(between.argmax())
    apart = np.median(logs[cut + 1 :]) - np.median(logs[: cut + 1])
    within = np.sqrt(max(logs.var() - between[cut], 1e-12))
    units = [unit for unit in concept.units if not unit.only_if_stated] if concept else []
    factors = [a.in_base / b.in_base for a in units for b in units if a.in_base > 5 * b.in_base] if concept else [1000]
    if not factors or variable.concept == "dcp":  # a tumour marker has a normal heap and a raised one
        return None
    factor = min(factors, key=lambda factor: abs(np.log10(factor) - apart))
    if min(cut + 1, len(logs) - cut - 1) < 3 or abs(np.log10(factor) - apart) > 0.25 or apart < 4.2 * within:
        return None
    above = significant(10 ** ((logs[cut] + logs[cut + 1]) / 2))
    smaller = [a.name for a in units for b in units if np.isclose(a.in_base / b.in_base, factor)][:1]
    change = {"rescale": {"above": above, "factor": 1 / factor}} | ({"unit": smaller[0]} if smaller else {})
    return Notice(
        "ask",
        "Mixed units",
        f"'{variable.name}' may mix two units: {count(int((values > above).sum()), 'value')} above {number(above)} "
        f"stand about {number(factor)} times higher than the rest.",
        variable.name,
        (column_fix(f"Divide those by {number(factor)}", variable.name, **change), leave_out(variable.name)),
    )
