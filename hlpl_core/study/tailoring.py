"""A cohort as a protocol wants it. Nothing here looks at how the predictors relate to the outcome."""

from dataclasses import replace

import numpy as np

from hlpl_core.clinical.scores import SCORES
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.columns.roles import reason_by_moment
from hlpl_core.cohort.columns.score_inputs import derivable, derived_column
from hlpl_core.cohort.rare_levels import without_rare_levels
from hlpl_core.errors import InputError
from hlpl_core.protocols import Protocol
from hlpl_core.wording import quoted


def tailored(cohort: Cohort, protocol: Protocol) -> Cohort:
    wanted = protocol.patients
    cohort = at_horizon(
        cohort, protocol.classes.edges[0] if protocol.classes.yes_or_no else None, f"The protocol '{protocol.name}'"
    )
    outcome = cohort.outcome
    early = {
        f"an event within {wanted.without_events_before:g} months": outcome.event
        & (outcome.months < wanted.without_events_before)
    }
    if outcome.competing is not None:
        early[f"a competing event within {wanted.without_competing_before:g} months"] = outcome.competing & (
            outcome.months < wanted.without_competing_before
        )
    if dropped := {reason: int(rows.sum()) for reason, rows in early.items() if rows.any()}:
        cohort = replace(cohort.subset(~np.any(list(early.values()), axis=0)), dropped=cohort.dropped | dropped)
    if wanted.moment and not cohort.settings.moment:
        then = cohort.settings.model_copy(update={"moment": wanted.moment})
        asked = cohort.settings.include
        late = {
            v.name: why
            for v in cohort.variables
            if v.name not in asked and (why := reason_by_moment(cohort.columns[v.name], then))
        }
        if len(late) == len(cohort.variables) > 0:
            raise InputError(f"No predictor is known {wanted.moment}. State a later moment of prediction.")
        cohort = cohort.without_predictors(late)
    cohort = _with_scores(cohort, wanted.derive)
    return without_rare_levels(cohort.with_variables(protocol.named.variables if protocol.named.only else ()))


def at_horizon(cohort: Cohort, horizon: float | None, asker: str) -> Cohort:
    """A yes-or-no outcome with no time is taken to be the status at `horizon`."""
    if cohort.settings.timed:
        return cohort
    if horizon is None:
        raise InputError(
            f"{asker} needs follow-up times, and this cohort has only a yes-or-no outcome. Name the time "
            "column, or use "
            "the protocol 'one-year'."
        )
    return replace(cohort, outcome=replace(cohort.outcome, months=np.full(len(cohort), horizon), competing=None))


def _with_scores(cohort: Cohort, keys: tuple[str, ...]) -> Cohort:
    """Scores are derived only from columns that are themselves predictors."""
    if unknown := [key for key in keys if key not in SCORES]:
        raise InputError(f"There is no score {quoted(unknown, last='or')} to derive. Correct the settings.")
    names = {variable.name for variable in cohort.variables}
    origins = {key: origin for key, origin in cohort.score_origins.items() if origin.column in names}
    inputs = {key: cohort.score_inputs[key] for key in origins}
    taken = {name.casefold() for name in cohort.columns} | {variable.concept for variable in cohort.variables}
    possible = derivable(inputs) if keys else []
    added = [derived_column(key, origins, inputs) for key in keys if key in possible and key not in taken]
    return cohort.with_predictors(added)
