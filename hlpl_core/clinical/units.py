"""Units of measurement. The first of each family is its base."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    name: str
    in_base: float = 1.0
    spellings: tuple[str, ...] = ()  # other ways in which headers write it
    only_if_stated: bool = False  # too rare to be inferred from values alone
    by_assay: bool = False  # its size depends on the assay, so `in_base` only sets limits and converts no value

    @property
    def plain_spellings(self) -> list[str]:
        return [_plain(name) for name in (self.name, *self.spellings)]

    def answers_to(self, name: str) -> bool:
        """In any case, with u for µ."""
        return _plain(name) in self.plain_spellings


def _plain(name: str) -> str:
    return name.casefold().replace("μ", "u").replace(" ", "")


def find_unit(family: Iterable[Unit], name: str) -> Unit | None:
    return next((unit for unit in family if unit.answers_to(name)), None)


def conversion_factor(source: str, target: str, family: Iterable[Unit] = ()) -> float | None:
    """What turns a value in the unit `source` into `target`; None if no fixed factor does."""
    if _plain(source) == _plain(target):
        return 1.0
    for units in (tuple(family), LENGTH, WEIGHT, DURATION):
        if (first := find_unit(units, source)) and (second := find_unit(units, target)):
            return None if first.by_assay != second.by_assay else first.in_base / second.in_base
    return None


YEARS = (Unit("years", 1, ("year", "yrs", "yr", "y")), Unit("days", 1 / 365.25))
PROTEIN = (Unit("g/L"), Unit("g/dL", 10))
BILIRUBIN = (Unit("µmol/L"), Unit("mg/dL", 17.1))
CREATININE = (Unit("µmol/L"), Unit("mg/dL", 88.4))
AFP = (Unit("ng/mL", 1, ("ug/l",)), Unit("IU/mL", 1.21, ("ku/l",)))
CELLS = (Unit("10⁹/L", 1, ("10^9/l", "10e9/l", "10^3/ul", "k/ul", "x10^9/l")), Unit("per µL", 0.001, ("/mm3",)))
PLATELETS = (*CELLS, Unit("10⁴/µL", 10, ("10^4/ul", "x10^4/ul", "10^4/mm3", "万/ul"), only_if_stated=True))
LENGTH = (Unit("cm", 1, ("厘米",)), Unit("mm", 0.1, ("毫米",)))
HEIGHT = (Unit("cm"), Unit("m", 100))
WEIGHT = (Unit("kg"), Unit("lb", 0.45359237, ("lbs",)))
ENZYME = (Unit("U/L", 1, ("iu/l",)), Unit("µkat/L", 60))
SALT = (Unit("mmol/L", 1, ("meq/l",)),)
DCP = (Unit("mAU/mL"), Unit("ng/mL", 1 / 0.012, by_assay=True))
SECONDS = (Unit("s", 1, ("sec", "seconds")),)
PERCENT = (Unit("%", 1, ("pct", "percent")),)
BODY_MASS = (Unit("kg/m²"),)
NO_UNIT = (Unit(""),)

MONTHS_PER = {"days": 12 / 365.25, "weeks": 84 / 365.25, "months": 1.0, "years": 12.0}


DURATION = tuple(Unit(name, months, (name[:-1],)) for name, months in MONTHS_PER.items())
