"""Checks on a cohort as a whole, before anything is trained on it."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.columns.column import CONSTANT
from hlpl_core.cohort.columns.leaks import LeakTest
from hlpl_core.cohort.columns.predictors import YOUR_CHOICE
from hlpl_core.cohort.columns.roles import DOUBTS, OTHER_OUTCOME
from hlpl_core.cohort.notice import SEVERITIES, Notice, Severity, column_fix, leave_out
from hlpl_core.cohort.outcomes.status import LEAST_EVENTS
from hlpl_core.errors import Fix, InputError
from hlpl_core.wording import count, quoted

LEAST_PATIENTS = 30
LEAK = "Leaks the outcome"
DOUBTFUL = "Known in time?"


def refuse_untrainable(cohort: Cohort) -> None:
    if stop := next(_stops(cohort), None):
        raise InputError(stop.message)


def check(cohort: Cohort, leaks: LeakTest, leaking: dict[str, str]) -> tuple[Notice, ...]:
    """The cohort's notices so far with those of the checks, worst first."""
    of_columns = [notice for v in cohort.variables for notice in cohort.columns[v.name].notices]
    found = [
        *_stops(cohort),
        *_leaks(cohort, leaking),
        *_left_out(cohort, leaking),
        *_strong(cohort, leaks),
        *sorted(of_columns, key=lambda notice: notice.topic == "Unit"),
        *cohort.notices,
        *_missingness(cohort, leaks),
        *_optional(cohort),
        *_perhaps_codes(cohort),
        *_few_events(cohort),
    ]
    return tuple(sorted(found, key=lambda notice: SEVERITIES.index(notice.severity)))


def _stops(cohort: Cohort) -> Iterator[Notice]:
    if cohort.outcome.events < LEAST_EVENTS or len(cohort) < LEAST_PATIENTS:
        message = (
            f"The cohort has {count(cohort.outcome.events, 'event')} among {count(len(cohort), 'patient')}; a model "
            f"needs at least {LEAST_EVENTS} events and {LEAST_PATIENTS} patients. Add patients, loosen any row filter "
            "or choose a commoner endpoint."
        )
        yield Notice("stop", "Too few events", message)
    if not cohort.variables:
        message = "No column is left as a predictor. Add some to the file, or include those that were left out."
        yield Notice("stop", "No predictors", message)


def _leaks(cohort: Cohort, leaking: dict[str, str]) -> Iterator[Notice]:
    for name, reason in leaking.items():
        if name in cohort.left_out:
            fix = Fix("Put it back", {"include": [name]})
            yield Notice("changed", LEAK, f"'{name}' is left out: {reason}.", name, (fix,))
        else:
            message = f"'{name}' is included at your request, but looks like a leak ({reason}). Results will flatter."
            yield Notice("ask", LEAK, message, name, (leave_out(name),))


def _left_out(cohort: Cohort, leaking: dict[str, str]) -> Iterator[Notice]:
    """Every column that is out is named, unless the user put it out."""
    by_reason = defaultdict(list)
    for name, reason in cohort.left_out.items():
        if reason in DOUBTS:
            message = f"'{name}' {reason}. It stays out until you say: is it known when the prediction is made?"
            answers = Fix("Yes, use it", {"include": [name]}), Fix("No", {"exclude": [name]})
            yield Notice("ask", DOUBTFUL, message, name, answers)
        elif name not in leaking and reason != YOUR_CHOICE:
            by_reason[reason].append(name)
    for reason, names in by_reason.items():
        usable = [name for name in names if not cohort.columns[name].unusable and name != cohort.settings.id]
        fixes = [Fix("Put it back", {"include": usable})] if len(usable) == 1 else []
        severity: Severity = "note" if reason in ("empty", CONSTANT) else "changed"
        topic = LEAK if reason == OTHER_OUTCOME else "Columns left out"
        message = f"Left out ({reason}): {quoted(names, 30)}."
        yield Notice(severity, topic, message, names[0] if len(names) == 1 else None, tuple(fixes))


def _perhaps_codes(cohort: Cohort) -> Iterator[Notice]:
    """A few whole numbers under a header that says nothing may be a count, or may be codes."""
    names = [
        variable.name
        for variable, values in zip(cohort.variables, cohort.values.T, strict=True)
        if not (variable.levels or variable.concept or variable.unit or cohort.settings.column(variable.name).kind)
        if np.isin(values[:2000][~np.isnan(values[:2000])], range(10)).all()
    ]
    if names:
        message = f"Read as amounts, though they may be codes: {quoted(names, 12)}. Make any that is a code a category."
        fixes = [column_fix(f"'{name}' is a code", name, kind="category") for name in names[:3]]
        yield Notice("note", "Codes", message, fixes=tuple(fixes))


def _strong(cohort: Cohort, leaks: LeakTest) -> Iterator[Notice]:
    for variable, values in zip(cohort.variables, cohort.values.T, strict=True):
        correlation, z = leaks.strength(values)
        if correlation > 0.5 and z > 5:
            message = (
                f"'{variable.name}' predicts the outcome better than a single baseline variable usually does. "
                "It is kept; make sure that it was known when the prediction would be made."
            )
            yield Notice("ask", "Very strong predictor", message, variable.name, (leave_out(variable.name),))


def _missingness(cohort: Cohort, leaks: LeakTest) -> Iterator[Notice]:
    missing = np.isnan(cohort.values)
    if heavy := [v.name for v, share in zip(cohort.variables, missing.mean(axis=0), strict=True) if share > 0.4]:
        message = f"Missing for over 40% of patients, so largely imputed: {quoted(heavy)}."
        yield Notice("note", "Heavy missingness", message, fixes=(leave_out(*heavy),))
    if missing.any() and leaks.strength(missing.sum(axis=1).astype(float))[1] > 3:
        message = (
            "Missingness predicts the outcome here. HLPL does not use that, since it "
            "reflects where and when the record was made, and would not carry over to another hospital."
        )
        yield Notice("note", "Telling missingness", message)


def _optional(cohort: Cohort) -> Iterator[Notice]:
    for variable in cohort.variables:
        if variable.optional and cohort.settings.column(name := variable.name).kind is None:
            message = f"'{name}' is blank exactly where it does not apply, so a blank is read as none, not imputed."
            fix = column_fix("Treat blanks as unknown", name, kind=variable.kind)
            yield Notice("changed", "Blank means none", message, name, (fix,))


def _few_events(cohort: Cohort) -> Iterator[Notice]:
    events = cohort.outcome.events
    predictors = len(cohort.variables)
    if LEAST_EVENTS <= events < 5 * predictors:
        message = (
            f"There are {count(events, 'event')} for {count(predictors, 'predictor')}. Shrinkage keeps the model "
            "honest, but fewer predictors, chosen beforehand, would give steadier results."
        )
        yield Notice("note", "Few events", message)
