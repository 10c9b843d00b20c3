"""How far a model's estimates would move with another training cohort, from the fits already made."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from hlpl_core.arrays import Floats
from hlpl_core.model.ensemble import ENSEMBLE, Ensemble, log_hazard
from hlpl_core.model.model import Model
from hlpl_core.model.uncertainty import Uncertainty
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.stage import Prepared
from hlpl_core.training.fusion import halfway
from hlpl_core.training.held_out import HeldOut
from hlpl_core.training.pipeline import Pipeline

_PROBES = 400
_BLENDED = 4  # neighbours in risk that a probe draws its values from, so that it is realistic and yet no one
_MOST_ROWS = 2000
_MOST_SWAPS = 6000


@dataclass(frozen=True)
class Disagreement:
    """The jackknife variance of the fold models' standardised risks, as a line in a patient's leverage."""

    instability: float  # its mean, from 0 to 1
    by_leverage: float  # the share of that which grows with leverage


def measure_instability(fold_models: list[Model], model: Model, final: Pipeline, out_of_fold: HeldOut) -> Disagreement:
    """On blends of patients of like risk, since real ones are training rows to most of the models."""
    random = np.random.default_rng(final.seed)
    by_risk = out_of_fold.rows[np.argsort(out_of_fold.risk[ENSEMBLE], kind="stable")]
    variables = len(model.variables)
    first = np.linspace(0, len(by_risk) - _BLENDED, _PROBES).astype(int)
    places = first[:, None] + random.integers(_BLENDED, size=(_PROBES, variables))
    probes = final.X.values[by_risk[places], np.arange(variables)]
    risks = np.array([fold.timeline.risk(fold.curves(probes)) for fold in fold_models])
    standard = (risks - risks.mean(axis=1, keepdims=True)) / np.maximum(risks.std(axis=1, keepdims=True), 1e-12)
    variances = (len(risks) - 1) * standard.var(axis=0)
    design = model.preparation.design(probes)
    leverage = design**2 @ _leverage_weights(model, design)
    parts, _ = nnls(np.column_stack([np.ones(_PROBES), leverage]), variances)
    return Disagreement(float(min(1, variances.mean())), float(parts[1] / max(parts.sum(), 1e-12)))


def fit_uncertainty(model: Model, prepared: Prepared, disagreement: Disagreement) -> Uncertainty:
    """The calibration is a Cox model of one score, so its errors follow by the delta method (Tsiatis, 1981)."""
    ensemble = model.ensemble
    grid = model.timeline.grid
    sample = np.random.default_rng(0).permutation(len(prepared.design))[:_MOST_ROWS]
    design = prepared.design[sample]
    outcome = prepared.outcome[sample]
    hazards = log_hazard(ensemble.cause_specific(ensemble.scores(design)))
    anchor = halfway(model.cohort_survival)
    spread = max(hazards[:, anchor].std(), 1e-6)
    score = (hazards[:, anchor] - hazards[:, anchor].mean()) / spread
    level, pivot, information = _cox_errors(outcome, score, spread, grid)
    events = prepared.outcome.events / prepared.outcome.rows_per_event
    sampled = max(outcome.events, 1) / events
    # Of the log hazard ratio for one standard deviation. Out-of-fold scores are not independent, as in the metrics.
    slope = (1 + disagreement.instability) * sampled / max(information, 1)
    # The mean square of that ratio over cohorts: even a model that is flat by luck might not have been.
    # So `shape` is the variance of who is at risk, as against how steeply risk rises with the score.
    shape = disagreement.instability * (spread**2 + slope)
    return Uncertainty(
        typical=hazards.mean(axis=0) + pivot * hazards.std(axis=0),
        level=np.where(level > 0, level * sampled, 1).round(5),
        slope=(slope * _tilt_factor(ensemble, grid) / np.maximum(hazards.var(axis=0), 1e-12)).clip(max=1e6),
        shape=shape * (1 - disagreement.by_leverage),
        leverage=shape * disagreement.by_leverage * _leverage_weights(model, design),
        spreads=_swap_spreads(model, design, anchor).round(4),
    )


def _leverage_weights(model: Model, design: Floats) -> Floats:
    """(d,): times a patient's squared design values, these give a leverage that averages 1."""
    used = np.isin(model.preparation.owners, model.used_variables).astype(float)
    return used / max((design**2).mean(axis=0) @ used, 1e-9)


def _cox_errors(outcome: Outcome, score: Floats, slope: float, grid: Floats) -> tuple[Floats, Floats, float]:
    """At each time, the variance of the log of Breslow's hazard, and the score at which the slope's error does not
    add to it; then the information on the slope."""
    table = outcome.table
    relative = np.exp((slope * score).clip(-30, 30))
    at_risk, first, second = (table.sum_at_risk(relative * score**power) for power in range(3))
    mean = first / at_risk
    jumps = table.events / at_risk
    hazard = np.maximum(table.step(jumps.cumsum(), 0, grid), 1e-12)
    level = table.step(np.cumsum(jumps / at_risk), 0, grid) / hazard**2
    pivot = table.step(np.cumsum(jumps * mean), 0, grid) / hazard
    return level, pivot, float(table.events @ (second / at_risk - mean**2))


def _tilt_factor(ensemble: Ensemble, grid: Floats) -> Floats:
    """(g,): how much the slope's variance grows where each of three periods has its own.

    The tilt is half the difference of two slopes that each rest on a third of the events, so it has (3 + 3) / 4 times
    the common slope's variance. It counts fully in the first period, and has cancelled by the end of the third.
    """
    if (recalibration := ensemble.combiner.recalibration) is None:
        return np.ones(len(grid))
    early, _, late = recalibration.baselines
    lean = (early - late) / np.maximum(recalibration.baselines.sum(axis=0), 1e-12)
    return 1 + (3 + 3) / 4 * lean**2


def _swap_spreads(model: Model, design: Floats, anchor: int) -> Floats:
    """(p,): the standard deviation of the log hazard if each variable in turn were another patient's."""

    def predictor(rows: Floats) -> Floats:
        return log_hazard(model.ensemble.cause_specific(model.ensemble.scores(rows), np.array([anchor])))[:, 0]

    used = model.used_variables
    owners = model.preparation.owners
    sample = design[: np.clip(_MOST_SWAPS // len(used), 4, 200)]
    swapped = np.roll(sample, 1, axis=0)
    spreads = np.zeros(len(model.variables))
    for batch in np.array_split(used, 1 + len(used) // 100):
        mixed = np.where((owners == batch[:, None])[:, None], swapped, sample).reshape(-1, len(owners))
        changes = predictor(mixed).reshape(len(batch), -1) - predictor(sample)
        spreads[batch] = np.sqrt((changes**2).mean(axis=1) / 2)  # two patients differ by twice the variance
    return spreads
