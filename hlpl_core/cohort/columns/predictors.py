"""Which columns become predictors, and why each of the others does not."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from hlpl_core.clinical.headers import readable
from hlpl_core.cohort.columns import roles
from hlpl_core.cohort.columns.changing import VisitLeakTest
from hlpl_core.cohort.columns.column import Column, read_column
from hlpl_core.cohort.columns.leaks import LeakTest
from hlpl_core.cohort.outcomes.death import outcome_columns
from hlpl_core.cohort.outcomes.endpoints import find_endpoints
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, InputError, Question

YOUR_CHOICE = "your choice"
NOT_SAVED = "not among the saved predictors"


@dataclass(frozen=True)
class Choice:
    columns: dict[str, Column]
    left_out: dict[str, str]
    leaking: dict[str, str]  # whether left out or put back
    settings: CohortSettings


def choose_predictors(
    table: Table, settings: CohortSettings, leaks: LeakTest, read: dict[str, Column], visits: VisitLeakTest | None
) -> Choice:
    """`read` are the columns that need no reading here: derived scores, and those that change between visits."""
    if settings.visit in settings.include:
        raise InputError(f"'{settings.visit}' times the visits, so it cannot be a predictor. Do not include it.")
    outcome = {*outcome_columns(settings), settings.visit}
    if forced := outcome & set(settings.include):
        raise InputError(f"'{forced.pop()}' is part of the outcome, so it cannot be a predictor. Do not include it.")
    columns = {
        name: read.get(name) or read_column(table, name, settings.column(name))
        for name in table.frame
        if name not in outcome
    }
    columns |= read
    for name, members in settings.one_hot.items():
        if members and (column := columns.get(name)) and column.variable:
            columns[name] = replace(column, variable=column.variable.model_copy(update={"one_hot": members}))
    endpoints = {name for endpoint in find_endpoints(table) if endpoint.clock.time for name in endpoint.columns}
    by_name = {
        name: roles.OTHER_OUTCOME if name in endpoints else roles.reason_by_name(column, settings)
        for name, column in columns.items()
    }
    # Another endpoint's time is tested even where its name gives it away, since it leads to that endpoint's status.
    leaking = {name: reason for name, column in columns.items() if (reason := leaks.restates(column))}
    if visits:
        leaking |= {
            name: why for name, column in columns.items() if name not in leaking and (why := visits.restates(column))
        }
    for age in (column for column in columns.values() if column.variable and column.variable.concept == "age"):
        aged = [name for name, column in columns.items() if leaks.is_age_at_end(column, age)]
        leaking |= dict.fromkeys(aged, "the age at the end of follow-up")
    for name in (name for name, reason in by_name.items() if reason in (roles.OTHER_OUTCOME, roles.MAY_BE_OUTCOME)):
        leaks.note_endpoint(columns[name])
    plausible = [c for name, c in columns.items() if not (c.unusable or by_name[name] or name in leaking)]
    leaking |= {c.name: "the status of another endpoint" for c in plausible if leaks.is_other_status(c)}
    plausible = [column for column in plausible if column.name not in leaking]
    for name in _not_applicable(plausible):
        if settings.column(name).kind is None and name not in read:
            columns[name] = read_column(table, name, settings.column(name).model_copy(update={"kind": "optional"}))
    by_data = {column.name: _doubt_from_data(column, leaks) for column in plausible}
    settings = _with_roles(settings, columns, by_name)
    left_out = {}
    for name, column in columns.items():
        # What the data prove comes before what a name suggests.
        suspicion = by_name[name] if by_name[name] not in roles.DOUBTS else None
        if visits:
            column = visits.first_recorded(column)
        if reason := _reason(column, settings, suspicion or leaking.get(name), by_name[name] or by_data.get(name)):
            left_out[name] = reason
    leaking = {name: reason for name, reason in leaking.items() if left_out.get(name, reason) == reason}
    put_back = [name for name in columns if name not in left_out and by_name[name] == roles.OTHER_OUTCOME]
    leaking = dict.fromkeys(put_back, roles.OTHER_OUTCOME) | leaking
    return Choice(_with_distinct_labels(columns), left_out, leaking, settings)


def _doubt_from_data(column: Column, leaks: LeakTest) -> str | None:
    if roles.is_in_dictionary(column) and column.variable and column.variable.concept != "treatment":
        return None
    if leaks.has_pure_level(column):
        return roles.TOO_TELLING
    return roles.GROWS if not roles.is_in_dictionary(column) and leaks.grows_with_follow_up(column) else None


def _reason(column: Column, settings: CohortSettings, certain: str | None, doubt: str | None) -> str | None:
    name = column.name
    if name in settings.exclude:
        return YOUR_CHOICE
    if name == settings.id:
        return roles.IDENTIFIER
    if column.unusable:
        if name in settings.include:
            raise Question(
                f"'{name}' cannot be a predictor: it is {column.unusable}.",
                "Do not include it.",
                [Fix("Leave it out", {"exclude": [name]})],
            )
        return column.unusable if column.unusable != "free text" else certain or column.unusable
    if name in settings.include:
        return None
    if name in settings.known_later:
        return roles.LATER
    if settings.predictors is not None:
        if name in (*settings.predictors, *settings.derived):
            return roles.reason_by_moment(column, settings) if settings.moment_outranks_list else None
        return certain or roles.reason_by_moment(column, settings) or NOT_SAVED
    role = {settings.centre: roles.CENTRE, settings.date: roles.DATE}.get(name)
    by_look = roles.reason_by_look(column)
    if by_look not in roles.DOUBTS:
        certain = certain or by_look
    return role or certain or roles.reason_by_moment(column, settings) or doubt or by_look


def _with_roles(settings: CohortSettings, columns: dict[str, Column], by_name: dict[str, str | None]) -> CohortSettings:
    usable = {name: column.variable for name, column in columns.items() if column.variable and not column.unusable}
    dated = [
        name
        for name, column in columns.items()
        if roles.marks_entry(name)
        and roles.DATE in (column.unusable, by_name[name], name in usable and roles.reason_by_look(column))
    ]
    proposals = {
        "treatment": [name for name, variable in usable.items() if variable.concept == "treatment"],
        "centre": [name for name in columns if by_name[name] == roles.CENTRE],
        "date": [settings.start] if settings.start else dated,
    }
    return settings.changed(
        **{role: names[0] for role, names in proposals.items() if names and getattr(settings, role) is None}
    )


def _not_applicable(columns: list[Column]) -> list[str]:
    """Columns that are blank exactly where a count says that there is nothing to measure, such as a second tumour."""
    counts = []
    for column in columns:
        assert column.variable
        values = column.values[:5000]
        is_flag = [level.casefold() for level in column.variable.levels] in (["no", "yes"], ["0", "1"])
        is_count = not column.variable.levels and np.nanmax(values, initial=0) <= 30 and not np.nansum(values % 1)
        if (is_flag or is_count) and np.isnan(values).mean() < 0.1:
            counts.append((column.name, values))
    found = []
    for column in columns:
        blank = np.isnan(column.values[:5000])
        if min(blank.sum(), (~blank).sum()) < 10:
            continue
        for name, values in counts[:200]:
            least = np.sort(values[~blank])[(~blank).sum() // 20]  # allowing for a few slips
            if name != column.name and least >= 1 and (values[blank] < least).mean() >= 0.9:
                found.append(column.name)
                break
    return found


def _with_distinct_labels(columns: dict[str, Column]) -> dict[str, Column]:
    """Two columns that the dictionary gives one label go by their own names."""
    for rename in (readable, str):
        uses = Counter(column.variable.label for column in columns.values() if column.variable)
        columns = {
            name: replace(column, variable=column.variable.model_copy(update={"label": rename(name)}))
            if column.variable and uses[column.variable.label] > 1
            else column
            for name, column in columns.items()
        }
    return columns
