"""Moving a model to another population, as far in time as that population was followed.

The log hazard in each interval gains a level, a trend over time and a change of slope: van Houwelingen's calibration
model (Statistics in Medicine, 2000). Each has a normal prior about "no change", so a small cohort moves the model only
as far as its evidence goes, and the posterior variance becomes part of every range.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import approx_fprime, minimize

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.outcomes.status import LEAST_EVENTS
from hlpl_core.errors import InputError
from hlpl_core.model.card import Card, Estimate, Origin
from hlpl_core.model.competing import CompetingHazard
from hlpl_core.model.ensemble import Update, log_hazard, log_interval_hazards
from hlpl_core.model.model import Grouping, Model
from hlpl_core.model.summary import blurred_quantiles
from hlpl_core.model.timeline import Timeline
from hlpl_core.model.uncertainty import Uncertainty
from hlpl_core.outcome import Outcome
from hlpl_core.training.competing import plain_competing
from hlpl_core.wording import duration

# Prior standard deviations of the level, trend and slope. Between public cohorts, log hazards differ by about 0.6.
_PRIOR_SPREADS = np.array([0.8, 0.15, 0.25])
_LEAST_POWER = 0.05  # a model is flattened but never reversed
_MOST_PATIENTS = 20_000


@dataclass(frozen=True)
class _Fit:
    level: float
    power: float
    covariance: Floats  # (3, 3), of the level, trend and slope
    log_factors: Floats  # (g - 1,)
    typical: Floats  # (g - 1,): the new hazard of a typical patient in each interval
    clock: Floats  # (g - 1,): what the trend multiplies


def recalibrate(
    model: Model, cohort: Cohort, values: Floats, outcome: Outcome, kept_metrics: dict[str, Estimate]
) -> Model:
    """`values` (n, p), in the model's variables, and `outcome` are the cohort's; with visits, at every landmark.

    The ranking of patients by each cause's hazard stays.
    """
    timeline = _supported(model.timeline, outcome)
    rows = np.arange(0, len(outcome), 1 + len(outcome) // _MOST_PATIENTS)
    outcome = outcome[rows]
    design = model.preparation.design(values[rows])
    scores = model.ensemble.scores(design)
    fit = _fit(model.ensemble.cause_specific(scores)[:, : len(timeline.grid)], outcome.net, timeline)
    update = Update(log_factors=fit.log_factors, power=fit.power)
    if earlier := model.ensemble.update:
        log_factors = fit.log_factors + fit.power * earlier.log_factors[: len(fit.log_factors)]
        update = Update(log_factors=log_factors, power=fit.power * earlier.power)
    competing = _competing(model.ensemble.competing, design, outcome, timeline)
    ensemble = model.ensemble.model_copy(update={"update": update, "competing": competing})
    new_scores = ensemble.scores(design)
    after = ensemble.curves(new_scores)
    # The same share of these patients stays in each risk group.
    groups = model.grouping.risk_group(model.timeline.risk(model.ensemble.curves(scores)))
    shares = [float(np.mean(groups <= group)) for group in range(len(model.grouping.risk_cuts))]
    classes = len(timeline.edges) + 1
    same_classes = classes == len(model.grouping.class_weights)
    grouping = Grouping(
        risk_cuts=np.array(blurred_quantiles(timeline.risk(after), shares, outcome.most_rows)),
        class_weights=model.grouping.class_weights if same_classes else np.ones(classes),
    )
    if model.card.published:  # its groups stay as published
        grouping = Grouping.of_equation(model.card.published, ensemble, timeline)
    changes = {
        "card": _card(model.card, cohort, fit, kept_metrics, competing is not None),
        "timeline": timeline,
        "ensemble": ensemble,
        "cohort_survival": after.mean(axis=0).round(3),
        "grouping": grouping,
        "uncertainty": _uncertainty(model.uncertainty, fit, ensemble.cause_specific(new_scores)),
        "elsewhere": None,
        "landmarks": model.landmarks and model.landmarks.within(cohort.outcome, timeline.limit),
    }
    return model.model_copy(update=changes)


def _competing(
    old: CompetingHazard | None, design: Floats, outcome: Outcome, timeline: Timeline
) -> CompetingHazard | None:
    """Moved as the event's hazard is. A model that had none gains this cohort's own, the same for every patient."""
    ended = outcome.of_competing
    if old is None:
        return plain_competing(ended, timeline, design.shape[1]) if ended.events else None
    times = len(timeline.grid)
    steps = np.diff(old.baseline[:times]).clip(1e-12)
    fit = _fit(np.exp(-old.baseline[:times] * np.exp(old.score(design).clip(-30, 30))), ended, timeline)
    return CompetingHazard(
        weights=fit.power * old.weights,
        baseline=np.r_[0, np.cumsum(np.exp(fit.log_factors) * steps**fit.power)],
        level=fit.covariance[0, 0] + old.level[:times] - old.level[times - 1],
        leverage=fit.power**2 * old.leverage + fit.covariance[2, 2] * old.weights**2,
    )


def _supported(timeline: Timeline, outcome: Outcome) -> Timeline:
    if outcome.reach < timeline.grid[1]:
        raise InputError(
            f"Too few of these patients were followed for {duration(timeline.grid[1])}, so the model cannot be "
            "recalibrated on them. Use a cohort with longer follow-up."
        )
    timeline = timeline.until(outcome.reach)
    if (events := int(outcome.event_by(timeline.limit)[outcome.longest_rows].sum())) < LEAST_EVENTS:
        raise InputError(
            f"Recalibration needs at least {LEAST_EVENTS} events within the {duration(timeline.limit)} that both the "
            f"model and this follow-up reach, and there are {events}. Add patients, or follow them for longer."
        )
    return timeline


def _exposures(outcome: Outcome, timeline: Timeline) -> tuple[Floats, Floats, Floats]:
    """The share of each interval, (n, g - 1), that was lived through, and that may hold the event; and weights (n,)."""
    grid = timeline.grid
    event = outcome.event_by(timeline.limit)
    if timeline.yes_or_no:
        weights = outcome.censoring_weights(timeline.limit)
        return 1.0 * ~event[:, None], 1.0 * event[:, None], weights * weights.sum() / (weights**2).sum()

    def elapsed(months: Floats) -> Floats:
        return ((months[:, None] - grid[:-1]) / np.diff(grid)).clip(0, 1)

    # An event lies within its interval of the grid, or within the step to which its time was rounded up.
    last = np.searchsorted(grid, outcome.months).clip(1, len(grid) - 1)
    earliest = np.minimum(grid[last - 1], outcome.months - outcome.resolution)
    lived = elapsed(np.where(event, earliest, outcome.months))
    return lived, (elapsed(grid[last]) - lived) * event[:, None], np.ones(len(outcome))


def _fit(survival: Floats, outcome: Outcome, timeline: Timeline) -> _Fit:
    logged = log_interval_hazards(survival)
    lived, ending, weights = _exposures(outcome, timeline)
    weights = weights / outcome.rows_per_event
    event = ending.sum(axis=1) > 0
    typical = logged.mean(axis=0)
    distance = logged - typical
    # Time is read from the typical patient's cumulative hazard, and centred on the events.
    steps = np.exp(typical)
    clock = np.log(steps.cumsum() - steps / 2).clip(np.log(steps.sum()) - 5)
    clock -= np.average(clock, weights=ending.sum(axis=0) if event.any() else steps)

    def loss(change: Floats) -> tuple[float, Floats]:
        level, trend, slope = change
        hazards = np.exp((logged + level + trend * clock + slope * distance).clip(max=30))
        during = (hazards * ending).sum(axis=1)[event].clip(1e-12, 500)
        likelihood = weights[event] @ np.log(-np.expm1(-during)) - weights @ (hazards * lived).sum(axis=1)
        pull = np.zeros(len(event))
        pull[event] = 1 / np.expm1(during)
        score = weights[:, None] * hazards * (pull[:, None] * ending - lived)
        gradient = np.array([score.sum(), score.sum(axis=0) @ clock, (score * distance).sum()])
        return ((change / _PRIOR_SPREADS) ** 2).sum() / 2 - likelihood, change / _PRIOR_SPREADS**2 - gradient

    bounds = [(-6, 6), (-0.9, 3), (_LEAST_POWER - 1, 3)]
    change = minimize(loss, np.zeros(3), jac=True, method="L-BFGS-B", bounds=bounds).x
    information = approx_fprime(change, lambda near: loss(near)[1], 1e-5)
    level, trend, slope = change
    log_factors = level + trend * clock - slope * typical
    covariance = np.linalg.inv((information + information.T) / 2)
    return _Fit(level, 1 + slope, covariance, log_factors, np.exp(typical + level + trend * clock), clock)


def _uncertainty(old: Uncertainty, fit: _Fit, curves: Floats) -> Uncertainty:
    """By the delta method. What the first cohort left unsure about who is at risk, and when, remains."""
    mean_clock = np.cumsum(fit.typical * fit.clock) / np.cumsum(fit.typical)
    gradient = np.column_stack([np.ones(len(mean_clock) + 1), np.r_[mean_clock[0], mean_clock]])
    of_level = np.einsum("ta,ab,tb->t", gradient, fit.covariance[:2, :2], gradient)
    shared = gradient @ fit.covariance[:2, 2]
    of_slope = fit.covariance[2, 2]
    old_level = old.level[: len(gradient)]
    return Uncertainty(
        # The variance is least for the patient at whom the errors of the level and of the slope cancel.
        typical=log_hazard(curves).mean(axis=0) - fit.power * shared / of_slope,
        level=of_level - shared**2 / of_slope + (old_level - old_level[-1]).clip(0),
        slope=np.full(len(gradient), of_slope / fit.power**2),
        shape=old.shape * fit.power**2,
        leverage=old.leverage * fit.power**2,
        spreads=old.spreads * fit.power,
    )


def _card(card: Card, cohort: Cohort, fit: _Fit, metrics: dict[str, Estimate], competes: bool) -> Card:
    origin = Origin(
        cohort=card.cohort,
        patients=card.patients,
        fingerprint=card.fingerprint,
        slope=fit.power,
        hazard_ratio=np.exp(fit.level),
    )
    described = {
        "cohort": cohort.name,
        "patients": len(cohort),
        "events": cohort.outcome.events,
        "fingerprint": cohort.fingerprint,
        "simulated": card.simulated or cohort.simulated,
        "competing_events": card.competing_events and not competes,
        "competing_name": card.competing_name or (cohort.competing_name if competes else ""),
        "origins": (*card.origins, origin),
        "evidence": (),
        "members": (),
        "local_figure": "",
        "text": card.text.model_copy(update={"title": f"{card.title}, recalibrated", "population": ""}),
        "metrics": metrics,
    }
    return card.model_copy(update=described)
