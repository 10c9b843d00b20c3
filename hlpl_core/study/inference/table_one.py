"""The columns of Table 1: by status, by any variable, or by cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hlpl_core.arrays import Bools
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.errors import InputError
from hlpl_core.prepare.predictors import Predictors
from hlpl_core.study.inference.groupings import divided

if TYPE_CHECKING:
    from hlpl_core.study.external.validation import Validation

BY_EVENT = "event"
BY_COHORT = "cohort"


@dataclass(frozen=True, eq=False)
class Columns:
    patients: Predictors
    groups: dict[str, Bools]
    label: str = ""  # of what divides them, where they may be compared. Status may not: it ignores censoring.


def columns_by(cohort: Cohort, by: str, outside: Sequence["Validation"] = ()) -> Columns:
    """`by` is a variable's name, `BY_EVENT`, `BY_COHORT` (with the `outside` cohorts), or empty."""
    everyone = Predictors(cohort.variables, cohort.values)
    if not by:
        return Columns(everyone, {})
    if by == BY_EVENT:
        cause = cohort.outcome.cause
        groups = {f"No {cohort.event_name}": cause == 0, cohort.event_name.capitalize(): cause == 1}
        if (cause == 2).any():
            groups = dict(zip(("Neither", cohort.event_name.capitalize()), groups.values(), strict=True))
            groups[cohort.competing_name.capitalize()] = cause == 2
        return Columns(everyone, groups if min(rows.sum() for rows in groups.values()) >= FEWEST_SHOWN else {})
    if by == BY_COHORT and by not in cohort.columns:
        return _by_cohort(cohort, outside)
    division = divided(cohort, by)
    others = [position for position, variable in enumerate(cohort.variables) if variable.name != by]
    rest = Predictors(tuple(cohort.variables[position] for position in others), cohort.values[:, others])
    return Columns(rest, division.members, division.variable.label)


def _by_cohort(cohort: Cohort, outside: Sequence["Validation"]) -> Columns:
    """The outside cohorts' values are those that the model was given, so units and levels are the study's own."""
    if not outside and not cohort.members:
        raise InputError("Table 1 by cohort needs a trained model and an outside cohort. Add one on Validate.")
    parts = {"Development": cohort.values}
    if cohort.members:
        parts = {name: cohort.values[cohort.outcome.stratum == place] for place, name in enumerate(cohort.members)}
    for place, validation in enumerate(outside, 1):
        matched = {m.variable.name: m.values for m in validation.matches if m.variable in cohort.variables}
        unknown = np.full(len(validation.cohort), np.nan)
        columns = [matched.get(variable.name, unknown) for variable in cohort.variables]
        parts[f"External {place}" if len(outside) > 1 else "External"] = np.column_stack(columns)
    source = np.repeat(np.arange(len(parts)), [len(values) for values in parts.values()])
    groups = {name: source == place for place, name in enumerate(parts)}
    return Columns(Predictors(cohort.variables, np.vstack(list(parts.values()))), groups, "cohort")
