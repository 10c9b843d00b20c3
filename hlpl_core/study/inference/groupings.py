"""Dividing a cohort's patients by one variable: by its levels, or at a cut."""

from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import InputError
from hlpl_core.protocols.schema import Cut
from hlpl_core.stats.cut_offs import SearchedCut, searched_cut
from hlpl_core.stats.kaplan_meier import groups_of, needs_cutting
from hlpl_core.wording import number, quoted


@dataclass(frozen=True, eq=False)
class Groups:
    variable: Variable
    places: Floats  # (n,): among `names`; NaN where the value is unknown, or too rare to show
    names: list[str]
    cut: float | None = None  # if there is just one
    search: SearchedCut | None = None  # if the outcome chose it
    in_thirds: bool = False
    under_median: bool = False  # the median was asked for, but hardly anyone is over it

    @property
    def members(self) -> dict[str, Bools]:
        return {name: self.places == place for place, name in enumerate(self.names)}


def column_named(cohort: Cohort, name: str) -> tuple[Variable, Floats]:
    """A variable and its values, whether or not it is a predictor."""
    column = cohort.columns.get(name)
    if column is None or column.variable is None or column.unusable:
        raise InputError(f"There is no variable '{name}'. Choose {quoted(cohort.predictor_names, 8, 'or')}.")
    return column.variable, column.values


def divided(cohort: Cohort, name: str, cut: Cut | None = None) -> Groups:
    """By the variable's levels or thirds; or, for a number, at or under `cut` against over it."""
    variable, values = column_named(cohort, name)
    recorded = values[~np.isnan(values)]
    if len(recorded) < FEWEST_SHOWN:
        raise InputError(f"Under {FEWEST_SHOWN} patients have {variable.label} recorded. Choose another variable.")
    if cut in (None, "thirds"):
        return Groups(variable, *groups_of(variable, values), in_thirds=needs_cutting(variable, values))
    if variable.levels:
        raise InputError(f"{variable.label} has levels, and only a number can be cut. Leave the cut out.")
    search = searched_cut(values, cohort.outcome) if cut == "searched" else None
    if cut == "searched" and search is None:
        raise InputError(
            f"No cut of {variable.label} leaves a tenth of the patients, and events, to compare. Choose another."
        )
    at = search.cut if search else float(np.median(recorded)) if isinstance(cut, str) else cut
    assert at is not None
    under_median = bool(cut == "median" and (recorded > at).sum() < FEWEST_SHOWN <= (recorded < at).sum())
    if under_median:
        at = float(recorded[recorded < at].max())
    if min((recorded <= at).sum(), (recorded > at).sum()) < FEWEST_SHOWN:
        raise InputError(
            f"A cut of {variable.label} at {number(at, 10)} leaves under {FEWEST_SHOWN} patients on one side. "
            "Choose another value."
        )
    return Groups(variable, *groups_of(variable, values, least=0, cuts=[at]), at, search, under_median=under_median)
