"""Several cohorts as one, in which each keeps its own baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import Cohort, Source
from hlpl_core.cohort.columns.column import Column
from hlpl_core.cohort.harmonising import Mismatch, harmonised
from hlpl_core.cohort.notice import Notice
from hlpl_core.cohort.outcomes.clues import UNNAMED
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.cohort.variable import Variable
from hlpl_core.cohort.visits import Visits
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.outcome import Outcome
from hlpl_core.wording import listing, quoted, unused_name

_OTHER_SCALE = 8  # times, between medians; a unit is seldom out by less than ten
_LEAST_RECORDED = 0.1  # of a cohort. With less, a value's being missing would say which cohort a patient is from.
_MOST_SHARED = 0.1  # of a cohort's patients, who are alike in every value and in their follow-up to another's


class MemberQuestion(Question):
    """Its answer changes the settings of the cohort named `member`."""

    def __init__(self, message: str, how: str, answer: Fix, member: str) -> None:
        super().__init__(message, how, [answer])
        self.member = member


def pool_cohorts(
    cohorts: Sequence[Cohort] | Mapping[str, Cohort], columns: Mapping[str, Mapping[str, str]] | None = None
) -> Cohort:
    """One cohort to train on, with the first's predictors in the first's units, as far as every cohort has them.

    Args:
        cohorts: Each from `read_cohort`; by name, if their files' names will not do.
        columns: By a cohort's name, its column for a predictor of the first, where neither has the other's name and
            the dictionary does not know them for the same thing.
    """
    named = _named(cohorts)
    _refuse_unlike_outcomes(named)
    if small := [name for name, cohort in named.items() if cohort.outcome.events < FEWEST_SHOWN]:
        raise InputError(f"Each cohort needs {FEWEST_SHOWN} events for its own baseline. Remove {listing(small)}.")
    columns = columns or {}
    if unknown := [name for name in columns if name not in named]:
        raise InputError(f"There is no cohort {quoted(unknown, last='or')}. Choose from {quoted(named)}.")
    members = list(named.values())
    first = members[0]
    for name, chosen in columns.items():
        if unknown := [predictor for predictor in chosen if predictor not in first.predictor_names]:
            raise InputError(f"{name} is matched to {quoted(unknown)}, which the first cohort has no predictor for.")
        if len(set(chosen.values())) < len(chosen):
            raise InputError(f"One column of {name} is matched to two predictors. Keep one of the matches.")
    pooled: dict[str, Column] = {}
    visit_values = {}
    left_out = {}
    matched: dict[str, dict[str, str]] = {name: {} for name in named}
    for variable in first.variables:
        found = []
        try:
            for name, cohort in named.items():
                found.append(_column_for(variable, cohort, name, columns.get(name, {})))
                matched[name][variable.name] = found[-1].name
            shared, recodes = harmonised([column.variable for column in found if column.variable])
            parts = [recode(column.values) for recode, column in zip(recodes, found, strict=True)]
            _refuse_other_scale(shared, parts, members)
        except Mismatch as reason:
            left_out[variable.name] = str(reason)
            continue
        pooled[variable.name] = Column(variable.name, shared, np.concatenate(parts))
        sources = list(zip(members, found, recodes, strict=True))
        if any(cohort.visits and column.name in cohort.visits.values for cohort, column, _ in sources):
            at_visits = [recode(_at_visits(cohort, column)) for cohort, column, recode in sources]
            visit_values[variable.name] = np.concatenate(at_visits)
    if not pooled:
        reasons = listing((f"'{name}' because {reason}" for name, reason in left_out.items()), 4)
        raise InputError(f"The cohorts have no predictor in common. Left out: {reasons}.")
    scores = [key for key in first.score_inputs if all(key in cohort.score_inputs for cohort in members)]
    notices = [Notice("changed", "Not shared", f"'{name}' is left out: {why}.", name) for name, why in left_out.items()]
    if first.treatment:
        notices.append(Notice("changed", "Treatment", "Treatments are not compared across cohorts. Use one alone."))
    for name, cohort in named.items():  # the limitations of a report are written from these
        doubts = (notice for notice in cohort.notices if notice.severity != "changed")
        ours = {column: predictor for predictor, column in matched[name].items() if predictor in pooled}
        notices += [
            Notice(notice.severity, notice.topic, f"{name}: {notice.message}", ours[notice.column])
            for notice in doubts
            if notice.column in ours
        ]
    whole = replace(
        first,
        name=listing(named, len(named)),
        members=tuple(named),
        sources=tuple(Source(cohort, matched[name], dict(columns.get(name, {}))) for name, cohort in named.items()),
        unshared=left_out,
        outcome=_outcome(members),
        visits=_visits(members, visit_values),
        columns=pooled,
        predictor_names=tuple(pooled),
        rows=np.concatenate([cohort.rows for cohort in members]),
        ids=np.array([f"{name}: {who}" for name, cohort in named.items() for who in cohort.patient_names], object),
        left_out={},
        dropped=dict(pd.DataFrame([cohort.dropped for cohort in members]).sum().astype(int).items()),
        notices=tuple(notices),
        roles=pd.DataFrame(),
        score_inputs={key: np.concatenate([cohort.score_inputs[key] for cohort in members]) for key in scores},
        score_origins={key: origin for key, origin in first.score_origins.items() if key in scores},
        simulated=any(cohort.simulated for cohort in members),
        credit=" ".join(dict.fromkeys(cohort.credit for cohort in members if cohort.credit)),
        settings=first.settings.model_copy(update={"centre": None, "date": None}),
    )
    _refuse_shared_patients(whole)
    return whole


def _named(cohorts: Sequence[Cohort] | Mapping[str, Cohort]) -> dict[str, Cohort]:
    given = list(cohorts.values() if isinstance(cohorts, Mapping) else cohorts)
    if len(given) < 2 or not all(isinstance(cohort, Cohort) and not cohort.members for cohort in given):
        raise InputError("Give two or more cohorts, each from read_cohort().")
    if isinstance(cohorts, Mapping):
        return {str(name): cohort for name, cohort in cohorts.items()}
    named: dict[str, Cohort] = {}
    for cohort in given:
        named[unused_name(cohort.name, named)] = cohort
    return named


def _refuse_unlike_outcomes(named: dict[str, Cohort]) -> None:
    endpoints = {name: cohort.endpoint for name, cohort in named.items() if cohort.endpoint != UNNAMED}
    accepted = any("other-endpoint" in cohort.settings.accept for cohort in named.values())
    if len(set(endpoints.values())) > 1 and not accepted:
        said = listing(f"{endpoint} in {name}" for name, endpoint in endpoints.items())
        raise MemberQuestion(
            f"The cohorts' endpoints differ: {said}. Choose the columns of the same endpoint in each.",
            "If they are the same, give --accept other-endpoint.",
            Fix("They are the same endpoint", {"accept": "other-endpoint"}),
            member=list(named)[-1],
        )
    traits = {
        "follow-up times": [cohort.settings.timed for cohort in named.values()],
        "visits": [cohort.visits is not None for cohort in named.values()],
    }
    for trait, has in traits.items():
        if any(has) and not all(has):
            lacking = [name for name, found in zip(named, has, strict=True) if not found]
            raise InputError(f"Some of the cohorts have {trait}, but not {listing(lacking)}. Read them all alike.")
    if any(cohort.outcome.competing is not None for cohort in named.values()):
        for name, cohort in named.items():
            if cohort.outcome.competing is None and "no-competing" not in cohort.settings.accept:
                raise MemberQuestion(
                    f"Some of the cohorts have a competing event, but {name} names none. Say which status means it.",
                    "If no patient there had one, add no-competing to that cohort's accept setting.",
                    Fix(f"No patient of {name} had one", {"accept": "no-competing"}),
                    member=name,
                )


def _column_for(variable: Variable, cohort: Cohort, name: str, chosen: Mapping[str, str]) -> Column:
    if variable.name in chosen and chosen[variable.name] not in cohort.predictor_names:
        raise InputError(f"{name} has no predictor '{chosen[variable.name]}'. Check the spelling, or put it back.")
    taken = {column for predictor, column in chosen.items() if predictor != variable.name}
    predictors = [cohort.columns[predictor] for predictor in cohort.predictor_names if predictor not in taken]
    wanted = chosen.get(variable.name, variable.name).casefold()
    by_name = [column for column in predictors if column.name.casefold() == wanted]
    by_concept = [c for c in predictors if variable.concept and c.variable and c.variable.concept == variable.concept]
    if len(found := by_name or by_concept) != 1:
        raise Mismatch(f"{name} has {'several columns' if found else 'no predictor'} for it")
    has_later_values = cohort.visits is not None and found[0].name in cohort.visits.values
    if np.mean(~np.isnan(found[0].values)) < _LEAST_RECORDED and not has_later_values:
        raise Mismatch(f"{name} has it for hardly anyone")
    return found[0]


def _refuse_other_scale(variable: Variable, parts: list[Floats], members: list[Cohort]) -> None:
    """A stated unit is believed. Without one, a like name is no proof of a like scale."""
    if variable.levels or variable.unit or any("other-scale" in cohort.settings.accept for cohort in members):
        return
    low, middle, high = np.array([np.nanquantile(part, [0.25, 0.5, 0.75]) for part in parts]).T
    if middle.min() > 0 and middle.max() > _OTHER_SCALE * middle.min() and low.max() > high.min():
        raise Mismatch("it seems to be on another scale in each cohort; state its unit in each")


def _at_visits(cohort: Cohort, column: Column) -> Floats:
    assert cohort.visits
    return cohort.visits.values.get(column.name, column.values[cohort.visits.patient])


def _outcome(members: list[Cohort]) -> Outcome:
    cause = np.concatenate([cohort.outcome.cause for cohort in members])
    competes = any(cohort.outcome.competing is not None for cohort in members)
    return Outcome(
        np.concatenate([cohort.outcome.months for cohort in members]),
        cause == 1,
        cause == 2 if competes else None,
        stratum=np.repeat(np.arange(len(members)), list(map(len, members))),
    )


def _visits(members: list[Cohort], values: dict[str, Floats]) -> Visits | None:
    if not (every := [cohort.visits for cohort in members if cohort.visits]):
        return None
    starts = np.cumsum([0, *map(len, members)])
    patient = np.concatenate([visits.patient + start for visits, start in zip(every, starts, strict=False)])
    return Visits(patient, np.concatenate([visits.months for visits in every]), values)


def _refuse_shared_patients(whole: Cohort) -> None:
    """Leaving one cohort out would then test the model on its own patients."""
    outcome = whole.outcome
    rows = pd.DataFrame(whole.values.round(6)).assign(months=outcome.months.round(1), event=outcome.event)

    def in_two_cohorts(frame: pd.DataFrame) -> np.ndarray:
        patient = pd.util.hash_pandas_object(frame, index=False)
        return (pd.Series(outcome.stratum).groupby(patient).transform("nunique") > 1).to_numpy()

    # Coarse values make strangers alike, as often as they do with the follow-up shuffled.
    shuffled = rows.assign(months=np.random.default_rng(0).permutation(rows["months"]))
    excess = pd.Series(in_two_cohorts(rows).astype(float) - in_two_cohorts(shuffled)).groupby(outcome.stratum).mean()
    if len(overlapping := np.flatnonzero(excess > _MOST_SHARED)):
        names = listing(whole.members[stratum] for stratum in overlapping)
        raise InputError(f"Many patients of {names} are in another of these cohorts too. Keep each patient in one.")
