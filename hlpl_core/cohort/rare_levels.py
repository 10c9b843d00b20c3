"""Pooling levels that too few patients have: for steady estimates, and so that no result singles anyone out."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.clinical.stages import main_stage
from hlpl_core.cohort.cells import level_key
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.columns.one_hot import level_of
from hlpl_core.cohort.variable import OTHER_LEVEL, Variable, sealed

FEWEST_SHOWN = 5  # no smaller group of patients is named, counted or drawn
TOO_RARE = f"too few patients differ from the rest (under {FEWEST_SHOWN})"


def level_counts(variable: Variable, values: Floats) -> Ints:
    return np.bincount(values[~np.isnan(values)].astype(int), minlength=len(variable.levels))


def pool_levels(variable: Variable, counts: Ints, least: int) -> list[list[int]]:
    """Groups of level positions, each with `least` patients where that can be had, and never under FEWEST_SHOWN.

    A rare substage joins the rest of its stage, and a rare stage its smaller neighbour. Rare categories join each
    other, and are in no group if they are still too few to show.
    """
    least = max(least, FEWEST_SHOWN)
    groups = (_pool_in_order if variable.kind == "ordered" else _pool_as_other)(variable, counts, least)
    if len(groups) < 2 and least > FEWEST_SHOWN:  # small groups are better than nothing to compare
        return pool_levels(variable, counts, FEWEST_SHOWN)
    return groups


def _stage_of(variable: Variable, level: int) -> str:
    return level_key(main_stage(variable.levels[level]))


def _pool_in_order(variable: Variable, counts: Ints, least: int) -> list[list[int]]:
    groups: list[list[int]] = []
    for _, members in groupby(np.flatnonzero(counts).tolist(), lambda level: _stage_of(variable, level)):
        substages = list(members)
        groups += [substages] if counts[substages].min() < least else [[level] for level in substages]
    while len(groups) > 1 and min(sizes := [counts[group].sum() for group in groups]) < least:
        rarest = int(np.argmin(sizes))
        neighbour = min(
            (place for place in (rarest - 1, rarest + 1) if 0 <= place < len(groups)), key=sizes.__getitem__
        )
        # The neighbour's whole stage is taken in, so that a stage is never split between groups.
        stages = {_stage_of(variable, level) for level in groups[rarest] + groups[neighbour]}
        joined = [place for place, group in enumerate(groups) if _stage_of(variable, group[0]) in stages]
        joined = list(range(min(*joined, rarest, neighbour), max(*joined, rarest, neighbour) + 1))
        groups[joined[0] : joined[-1] + 1] = [[level for place in joined for level in groups[place]]]
    return [group for group in groups if counts[group].sum() >= FEWEST_SHOWN]


def _pool_as_other(variable: Variable, counts: Ints, least: int) -> list[list[int]]:
    seen = np.flatnonzero(counts).tolist()
    rare = [level for level in seen if counts[level] < least]
    if rare:
        rare = [level for level in seen if level in rare or _is_other(variable.levels[level])]
    groups = [[level] for level in seen if level not in rare]
    return [*groups, rare] if counts[rare].sum() >= FEWEST_SHOWN else groups


def _is_other(label: str) -> bool:
    """The file's own catch-all, such as 'Other (specify)'."""
    return level_key(label).partition(" (")[0] in ("other", "others")


def group_name(variable: Variable, group: list[int]) -> str:
    names = [variable.levels[level] for level in group]
    if len(names) == 1:
        return names[0]
    if variable.kind != "ordered":
        return OTHER_LEVEL
    stages = list({level_key(main_stage(name)): main_stage(name) for name in names}.values())
    return f"{stages[0]} to {stages[-1]}" if len(stages) > 2 else " or ".join(stages)


def grouped(values: Floats, groups: list[list[int]]) -> Floats:
    """Each patient's place among `groups`; NaN for an unknown level, or one that is in no group."""
    places = np.full(len(values), np.nan)
    for place, group in enumerate(groups):
        places[np.isin(values, group)] = place
    return places


def without_rare_levels(cohort: Cohort) -> Cohort:
    """As a study sees it, so that neither its model nor its report can hold a label that only a few patients have.

    An ordered scale keeps its levels, which are no one's secret; tables pool them as they go.
    """
    pooled = []
    left_out = {}
    visits = cohort.visits
    for variable in cohort.variables:
        if (groups := _groups_if_rare(cohort, variable)) is None:
            continue
        if len(groups) < 2:
            left_out[variable.name] = TOO_RARE
        elif variable.kind == "category" and not variable.cuts:
            column = cohort.columns[variable.name]
            pooled.append(replace(column, variable=_pooled(variable, groups), values=grouped(column.values, groups)))
            if visits is not None and variable.name in visits.values:
                recoded = {variable.name: grouped(visits.values[variable.name], groups)}
                visits = replace(visits, values=visits.values | recoded)
    if pooled:
        cohort = replace(cohort.with_predictors(pooled), visits=visits)
    return _with_rare_values_sealed(cohort.without_predictors(left_out))


def _groups_if_rare(cohort: Cohort, variable: Variable) -> list[list[int]] | None:
    """None where no level is rare. A level that comes and goes counts each patient who ever has it, once."""
    name = variable.name
    visits = cohort.visits
    if not variable.levels:
        return None
    if visits is None or name not in visits.values:
        counts = level_counts(variable, cohort.columns[name].values)
        return pool_levels(variable, counts, FEWEST_SHOWN) if counts.min() < FEWEST_SHOWN else None
    counts = np.array([visits.patients_with(name, [level]) for level in range(len(variable.levels))])
    if counts.min() >= FEWEST_SHOWN:
        return None
    # One patient may have passed through several of the levels that are pooled.
    groups = pool_levels(variable, counts, FEWEST_SHOWN)
    return [group for group in groups if visits.patients_with(name, group) >= FEWEST_SHOWN]


def _with_rare_values_sealed(cohort: Cohort) -> Cohort:
    """A rare value that the user merged into a common level must still be read as that level, but not be named."""
    changed = []
    for variable in cohort.variables:
        rare = cohort.settings.rare_values.get(variable.name, ())
        if variable.labels.keys() & set(rare):
            labels = {sealed(value) if value in rare else value: label for value, label in variable.labels.items()}
            changed.append(
                replace(cohort.columns[variable.name], variable=variable.model_copy(update={"labels": labels}))
            )
    return cohort.with_predictors(changed)


def _pooled(variable: Variable, groups: list[list[int]]) -> Variable:
    levels = tuple(group_name(variable, group) for group in groups)
    # A rare level's name must not live on among the ways in which it may be written.
    gone = {level_key(level) for level in variable.levels} - set(map(level_key, levels))
    shaping = {
        "labels": {value: label for value, label in variable.labels.items() if level_key(label) not in gone},
        "one_hot": tuple(name for name in variable.one_hot if level_key(level_of(variable.name, name)) not in gone),
        "reference": variable.reference if variable.reference in levels else None,
    }
    rare = {"pools_rare": len(groups[-1]) > 1, "omits_rare": sum(map(len, groups)) < len(variable.levels)}
    return variable.model_copy(update={"levels": levels} | rare | shaping)
