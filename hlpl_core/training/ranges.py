"""How far a model's estimates would move with another training cohort, from the fits already made."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.model.ensemble import ENSEMBLE, log_hazard
from hlpl_core.model.model import Model
from hlpl_core.model.uncertainty import Uncertainty
from hlpl_core.prepare.stage import Prepared
from hlpl_core.study.stages import Stages
from hlpl_core.training.fusion import halfway
from hlpl_core.training.held_out import HeldOut

_PROBES = 400
_LEAST_SPREAD = 2  # over the events: the variance that a predictor of pure noise would show in another cohort


def measure_instability(fold_models: list[Model], final: Stages, out_of_fold: HeldOut) -> float:
    """The jackknife variance of the fold models' risk ranks, as a share of their whole variance.

    It is measured on blends of patients of like risk, since real ones are training rows to most of the models.
    """
    random = np.random.default_rng(final.seed)
    by_risk = out_of_fold.rows[np.argsort(out_of_fold.risk[ENSEMBLE], kind="stable")]
    variables = len(final.cohort.variables)
    places = np.linspace(0, len(by_risk) - 4, _PROBES).astype(int)[:, None] + random.integers(
        4, size=(_PROBES, variables)
    )
    probes = final.cohort.values[by_risk[places], np.arange(variables)]
    risks = np.array([model.timeline.risk(model.curves(probes)) for model in fold_models])
    standard = (risks - risks.mean(axis=1, keepdims=True)) / np.maximum(risks.std(axis=1, keepdims=True), 1e-12)
    return float(min(1, (len(risks) - 1) * standard.var(axis=0).mean()))


def fit_uncertainty(model: Model, prepared: Prepared, instability: float) -> Uncertainty:
    outcome, grid, owners = prepared.outcome, model.timeline.grid, model.preparation.owners
    anchor = np.array([halfway(model.cohort_survival)])

    def predictor(design: Floats) -> Floats:
        return log_hazard(model.ensemble.curves(model.ensemble.scores(design), anchor))[:, 0]

    design = prepared.design[np.random.default_rng(0).permutation(len(prepared.design))[:2000]]
    hazards = log_hazard(model.ensemble.curves(model.ensemble.scores(design)))
    spread, events = hazards[:, anchor[0]].std(), np.searchsorted(np.sort(outcome.months[outcome.event]), grid, "right")

    # What the predictor would do if each variable in turn were another patient's.
    used = model.used_variables
    sample = design[: np.clip(6000 // len(used), 4, 200)]
    swapped, spreads = np.roll(sample, 1, axis=0), np.zeros(len(model.variables))
    for batch in np.array_split(used, 1 + len(used) // 100):
        mixed = np.where((owners == batch[:, None])[:, None], swapped, sample).reshape(-1, len(owners))
        spreads[batch] = np.sqrt(((predictor(mixed).reshape(len(batch), -1) - predictor(sample)) ** 2).mean(axis=1) / 2)

    # The fold models' disagreement, shared out so that a patient with unusual values gets more of it.
    leverage = np.isin(owners, used) * 1.0
    leverage /= max((design**2).mean(axis=0) @ leverage, 1e-9)
    shape = instability * max(spread**2, _LEAST_SPREAD / outcome.events)
    table = outcome.table
    error = np.sqrt(table.step(np.cumsum(table.events / table.at_risk**2), 0, grid))
    level = np.where(events > 0, error / np.maximum(outcome.cumulative_hazard(grid), 1e-9), 1)
    return Uncertainty(
        typical=hazards.mean(axis=0),
        level=np.maximum(level**2, 1 / np.maximum(events, 1)).round(5) * (1 + spread**2 / 2),
        slope=(
            (1 + instability) / np.maximum((events + events[-1]) / 2, 1) / np.maximum(hazards.var(axis=0), 1e-12)
        ).clip(max=1e6),
        shape=shape * 2 / 3,
        leverage=shape / 3 * leverage,
        spreads=spreads.round(4),
    )
