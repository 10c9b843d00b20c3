"""The HLPL paper's two Cox steps: a univariable screen, then a multivariable model that keeps the significant."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.errors import InputError
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.chained import chained_imputations, cohorts_of
from hlpl_core.prepare.stage import Prepared
from hlpl_core.protocols.schema import Screen
from hlpl_core.stats.hazard_ratios import (
    COLLINEAR,
    CoxModel,
    Effect,
    effects_table,
    fine_gray_alone,
    multivariable,
    univariable,
    with_fine_gray,
)
from hlpl_core.stats.terms import Terms, terms_of

_EVENTS_PER_TERM = 4  # beyond this an unpenalised model's estimates mean little
_FALLBACK_VARIABLES = 3


@dataclass(frozen=True, eq=False)
class Screened:
    univariable: list[Effect]  # most significant first
    passed: list[Effect]
    crowded_out: list[Effect]  # passed, but too many for the events
    model: CoxModel  # of those that passed; of the strongest few where none did
    kept: list[int]  # positions of the variables significant in both steps

    @property
    def leading(self) -> list[int]:
        """The variables to cluster on: those kept or, failing that, the best that there are."""
        return self.kept or [effect.position for effect in self.model.effects[:_FALLBACK_VARIABLES]]


def screen(prepared: Prepared, settings: Screen, rare_level: int, copies: int, seed: int) -> Screened:
    """The first step uses recorded values alone. The second pools `copies` imputations of those that passed."""
    values = prepared.capped if settings.capped else prepared.raw
    outcome = prepared.outcome
    terms = [terms_of(v, values[:, p], prepared.floor(p), rare_level) for p, v in enumerate(prepared.variables)]
    effects = [effect for effect in univariable(terms, values, outcome) if prepared.usable[effect.position]]
    if not effects:
        raise InputError("No predictor varies among the training patients. Add predictors that differ between them.")

    def significant(effect: Effect) -> bool:
        return (effect.p if settings.whole_variables else effect.term_p.min()) < settings.alpha

    passed = list(filter(significant, effects)) if settings.univariable else effects
    offered = passed or effects[:_FALLBACK_VARIABLES]
    room = np.cumsum([len(effect.coefficients) for effect in offered]) <= outcome.events / _EVENTS_PER_TERM
    entered = offered[: max(1, room.sum())]
    entered_terms = {effect.position: effect.terms for effect in entered}
    model = _imputed_cox(entered_terms, values, outcome, copies, seed)
    kept = [effect.position for effect in model.effects if passed and significant(effect)]
    kept = kept if settings.multivariable else [effect.position for effect in passed]
    return Screened(effects, passed, passed[len(entered) :], model, kept)


def univariable_table(screened: Screened, prepared: Prepared, settings: Screen) -> pd.DataFrame:
    """The first step's ratios, with Fine and Gray's too where events compete."""
    table = effects_table(screened.univariable)
    if prepared.outcome.competing is None:
        return table
    values = prepared.capped if settings.capped else prepared.raw
    refitted = [
        fine_gray_alone(effect, values[:, effect.position], screened.model.outcome) for effect in screened.univariable
    ]
    return with_fine_gray(table, effects_table(refitted))


def _imputed_cox(
    terms: dict[int, Terms],
    values: Floats,
    outcome: Outcome,
    copies: int,
    seed: int,
) -> CoxModel:
    """One Cox model of the variables at these positions in `values` (n, p), over multiple imputations of them."""
    recorded = np.column_stack([term.known(values[:, position]) for position, term in terms.items()])
    variables = [term.variable for term in terms.values()]
    completed = chained_imputations(variables, recorded, outcome, copies, seed, cohorts_of(outcome))
    # Near copies, such as T stage and overall stage, would each hide the other's effect, and both would be lost.
    return multivariable(terms, recorded, completed, outcome, COLLINEAR)
