"""What a score is, and how its rule becomes arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.scores.inputs import INPUTS
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.clinical.scores.quantities import Condition, Quantity, tidy, written
from hlpl_core.clinical.scores.tables import Bands, Item, Working, tally


@dataclass(frozen=True)
class Finding:
    """What a score's rule returns. The words hold only when there is a single patient."""

    value: Quantity | None = None
    working: Working = ()
    group: Quantity | None = None  # left out where the score's bands give it
    extra: dict[str, Floats] = field(default_factory=dict)
    notes: dict[str, Bools] = field(default_factory=dict)  # a remark, and the patients it is for
    outside: Condition | None = None  # outside the population that the score is for


def by_formula(value: Quantity) -> Finding:
    return Finding(value, ("; ".join(value.facts), f"{value.text()} = {written(value.single, 5)}"))


def by_points(*items: Item) -> Finding:
    return Finding(*tally(*items))


@dataclass(frozen=True, eq=False)
class Result:
    value: Floats
    group: Floats  # position in the score's group names
    risk: Floats  # ranks prognosis, higher being worse
    extra: dict[str, Floats]
    outside: Bools  # known to be outside the score's population; the score is still computed


@dataclass(frozen=True)
class Score:
    key: str
    name: str
    section: str
    applies_to: str
    citation: str
    rule: Callable[[ScoreInputs], Finding]
    about: str
    group_names: tuple[str, ...] = ()
    bands: Bands | None = None
    group_wording: str = "{}"
    decimals: int | None = None  # of the value as shown; None for points
    shown_at_bedside: bool = True
    higher_is_worse: bool = True

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """Every input it may read, including alternatives and those that only decide whether it applies."""
        patients = ScoreInputs({})
        self.find(patients)
        return tuple(key for key in INPUTS if key in patients.read)

    def find(self, patients: ScoreInputs) -> Finding:
        with np.errstate(all="ignore"):
            finding = self.rule(patients)
            return replace(finding, group=self.bands.place(finding.value)) if self.bands and finding.value else finding

    def compute(self, values: Mapping[str, Floats]) -> Result:
        """`values` maps input keys to arrays of one length, with NaN for unknown. Keys may be absent."""
        finding = self.find(ScoreInputs(values))
        answer = finding.value or finding.group
        assert answer
        blank = np.full(answer.low.shape, np.nan)
        value = tidy(finding.value.value) if finding.value else blank
        group = finding.group.value if finding.group else blank.copy()
        # Groups that are not bands of the value hold more than it does: Metroticket's number leaves out AFP.
        risk = group.copy() if self.group_names and not self.bands else value * (1 if self.higher_is_worse else -1)
        outside = finding.outside.yes if finding.outside else np.zeros(blank.shape, dtype=bool)
        return Result(value, group, risk, finding.extra, outside)
