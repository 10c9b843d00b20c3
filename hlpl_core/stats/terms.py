"""A variable as terms of a Cox model, in units that people use: per 10 years, per doubling, against a level."""

from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.cohort.rare_levels import group_name, level_counts, pool_levels
from hlpl_core.cohort.variable import Variable
from hlpl_core.model.preparation import spline_basis
from hlpl_core.wording import number


@dataclass(frozen=True)
class Terms:
    """How one variable enters a model. `groups` pools levels, and its first group is the reference."""

    variable: Variable
    contrasts: tuple[str, ...]
    step: float | None = None  # None for a logged number
    floor: float = 0.0
    groups: tuple[tuple[int, ...], ...] = ()
    reference: str = ""
    knots: tuple[float, ...] = ()  # after any log; the first term is then the straight part of a spline

    @property
    def width(self) -> int:
        return len(self.groups) - 1 if self.groups else max(1, len(self.knots) - 1)

    def known(self, values: Floats) -> Floats:
        """`values`, with a level that is in no group made unknown."""
        if not self.groups:
            return values
        return np.where(np.isin(values, [level for group in self.groups for level in group]), values, np.nan)

    def members(self, values: Floats) -> list[Bools]:
        """The patients of each group; for a number, those who have it recorded."""
        return [np.isin(values, group) for group in self.groups] or [~np.isnan(values)]

    def columns(self, values: Floats) -> Floats:
        """(n,) to (n, terms); NaN where the value is unknown."""
        if not self.groups:
            shaped = values if self.step else np.log2(np.maximum(values, self.floor))
            return spline_basis(shaped, self.knots) / (self.step or 1)
        rows = np.full((len(self.variable.levels) + 1, self.width), np.nan)  # by level, then one for a gap
        for group, indicators in zip(self.groups, np.eye(len(self.groups))[:, 1:], strict=True):
            rows[list(group)] = indicators
        return rows[np.nan_to_num(values, nan=-1).astype(int)]


def terms_of(variable: Variable, values: Floats, floor: float | None = None, least: int = 0) -> Terms:
    """`floor` marks a number as logged. Levels with fewer than `least` patients are pooled."""
    present = values[~np.isnan(values)]
    if variable.levels:
        groups = pool_levels(variable, level_counts(variable, values), least) or [[0]]
        groups.sort(key=lambda group: variable.reference not in [variable.levels[level] for level in group])
        names = [group_name(variable, group) for group in groups]
        return Terms(variable, tuple(names[1:]), groups=tuple(map(tuple, groups)), reference=names[0])
    if floor is not None:
        return Terms(variable, ("per doubling",), floor=floor)
    is_count = not len(present) or (not (present % 1).any() and np.ptp(present) <= 12)
    step = variable.step or (1.0 if is_count else 10.0 ** round(np.log10(present.std() or 1)))
    amount = variable.unit if step == 1 and variable.unit.isalpha() else f"{number(step)} {variable.unit}".strip()
    amount = amount.replace(" 10⁹", " × 10⁹").replace(" per ", "/").replace("years", "year" if step == 1 else "years")
    return Terms(variable, (f"per {amount}" if variable.unit else f"per {amount} more",), step=step)
