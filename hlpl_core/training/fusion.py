"""Links, weights and cut-offs, learnt from out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize

from hlpl_core.arrays import Floats
from hlpl_core.errors import InputError
from hlpl_core.learners.base import Learner
from hlpl_core.learners.classifier import balancing_weights
from hlpl_core.metrics.classification import class_scores
from hlpl_core.metrics.concordance import concordance, harrell_pairs
from hlpl_core.metrics.decisions import roc_curve
from hlpl_core.model.ensemble import Combiner, Recalibration, log_class_chances, log_hazard
from hlpl_core.model.links import HazardLink, Link, SoftmaxLink, softmax
from hlpl_core.model.summary import blurred_quantiles
from hlpl_core.model.timeline import Timeline
from hlpl_core.outcome import Outcome
from hlpl_core.protocols import Protocol
from hlpl_core.stats.cox import fit_each_column

# Per standard deviation of a score. A useless learner is flattened but never reversed: that would be fitting noise.
_LEAST_SLOPE = 0.02
_USUAL_TILT, _TILT_SPREAD = 0.15, 0.2  # how much steeper the first third of events is, as a share of the slope
_GROUP_SHARES = {"thirds": (1 / 3, 2 / 3), "quartiles": (0.25, 0.75)}
_ALPHAS = np.linspace(0, 1, 11)


@dataclass(frozen=True, eq=False)
class Fusion:
    candidates: list[int]  # the chosen settings of each learner
    links: list[Link]
    combiner: Combiner
    class_weights: Floats
    alpha_scores: dict[float, float]  # the objective at each α that was tried


def fuse(
    learners: Sequence[Learner],
    scores: Sequence[Sequence[Floats]],
    outcome: Outcome,
    timeline: Timeline,
    protocol: Protocol,
) -> Fusion:
    """`scores[learner][candidate]` are (n, outputs), each row from a model that did not see that patient."""
    candidates = []
    links = []
    for learner, tried in zip(learners, scores, strict=True):
        fitted = [
            (fit_hazard_link if learner.gives == "hazard" else _fit_softmax_link)(s, outcome, timeline) for s in tried
        ]
        merit = [likelihood for _, likelihood in fitted]
        if learner.gives == "hazard" and len(tried) > 1:
            merit = [concordance(harrell_pairs(outcome, s[:, 0])) for s in tried]
        candidates.append(int(np.argmax(merit)))
        links.append(fitted[candidates[-1]][0])
    chosen = [tried[candidate] for tried, candidate in zip(scores, candidates, strict=True)]

    labels, weights = outcome.classes(timeline.edges)
    classes = len(timeline.edges) + 1
    class_weights = balancing_weights(labels, weights, classes) if protocol.class_weights else np.ones(classes)
    anchor = halfway(outcome.survival(timeline.grid))

    def objective(shares: list[Floats]) -> Floats:
        means = [Combiner(weights=share) for share in shares]
        if protocol.fusion.objective == "likelihood":
            risks = np.hstack([log_hazard(mean(links, chosen, np.array([anchor]))) for mean in means])
            fits = fit_each_column(risks, outcome)
            return np.where(fits.coefficients > 0, fits.log_likelihoods, fits.log_likelihoods.min() - 1e-9)
        at_edges = [mean(links, chosen, np.searchsorted(timeline.grid, timeline.edges)) for mean in means]
        guesses = [(-np.diff(s, axis=1, prepend=1, append=0) * class_weights).argmax(axis=1) for s in at_edges]
        confusions = [np.bincount(labels * classes + guess, weights, classes**2) for guess in guesses]
        return class_scores(np.reshape(confusions, (-1, classes, classes)))["f1"]

    deep = np.array([learner.deep for learner in learners])
    equal = float(1 - deep.mean())
    alpha_scores = {}
    alpha = equal if equal in (0, 1) or protocol.fusion.alpha is None else protocol.fusion.alpha
    if 0 < equal < 1 and protocol.fusion.alpha is None and protocol.fusion.combine == "mean":
        tried_alphas = objective([_shares(alpha, deep) for alpha in _ALPHAS])
        alpha_scores = dict(zip(_ALPHAS.tolist(), tried_alphas.tolist(), strict=True))
        best = float(_ALPHAS[(tried_alphas - 1e-9 * np.abs(_ALPHAS - equal)).argmax()])
        alpha = best + protocol.fusion.pull_to_equal * (equal - best)

    combiner = Combiner(weights=_shares(alpha, deep))
    hazards = all(learner.gives == "hazard" for learner in learners)
    if protocol.fusion.combine == "stack":
        edges = np.searchsorted(timeline.grid, timeline.edges)
        chances = [log_class_chances(link(own, edges)) for link, own in zip(links, chosen, strict=True)]
        shares, link, _ = _fit_softmax(chances, outcome, timeline)
        combiner = Combiner(form="stack", weights=shares, edges=edges, link=link)
    elif protocol.fusion.combine == "scores":
        if not hazards:
            raise InputError("Only survival learners' scores can be averaged. Combine classifiers by mean or stack.")
        ranges = np.array([np.ptp(blurred_quantiles(own[:, 0], (0, 1))) or np.inf for own in chosen])
        combiner = Combiner(form="scores", weights=1 / ranges / len(ranges))
    if combiner.form == "scores" or (combiner.form == "mean" and hazards and len(learners) > 1):
        recalibration = _fit_recalibration(combiner.score(links, chosen, anchor), anchor, outcome, timeline)
        combiner = combiner.model_copy(update={"recalibration": recalibration})
    return Fusion(candidates, links, combiner, class_weights, alpha_scores)


def fit_risk_cuts(risk: Floats, outcome: Outcome, timeline: Timeline, groups: str) -> Floats:
    """Between the risk groups, from out-of-fold risk scores (n,)."""
    shares = _GROUP_SHARES.get(groups) or [_youden_share(outcome, risk, timeline)]
    return np.array(blurred_quantiles(risk, shares, outcome.most_rows))


def _youden_share(outcome: Outcome, risk: Floats, timeline: Timeline) -> float:
    """The share of patients below the cut-off at which sensitivity plus specificity is highest."""
    false, true, thresholds = roc_curve(outcome, risk, timeline.main_horizon)
    return float(np.clip(np.mean(risk < thresholds[np.nan_to_num(true - false).argmax()]), 0.1, 0.9))


def halfway(survival: Floats) -> int:
    """The grid position by which half of the events have happened."""
    return max(1, int(np.argmax(survival <= (1 + survival[-1]) / 2)))


def _shares(alpha: float, deep: np.ndarray) -> Floats:
    return np.where(deep, (1 - alpha) / max(deep.sum(), 1), alpha / max((~deep).sum(), 1))


def fit_hazard_link(scores: Floats, outcome: Outcome, timeline: Timeline) -> tuple[HazardLink, float]:
    """A Cox model of the score, with Efron's baseline; and its log likelihood."""
    fit = fit_each_column(scores, outcome)
    spread = scores.std()
    centre = float(scores.mean())
    slope = float(np.clip(fit.coefficients[0], _LEAST_SLOPE / spread, 5 / spread)) if spread > 1e-9 else 0.0
    baseline = outcome.baseline_hazard(timeline.grid, np.exp(slope * (scores[:, 0] - centre)))
    return HazardLink(centre=centre, slope=slope, baseline=_smoothed(baseline, timeline)), fit.log_likelihoods[0]


def _fit_recalibration(score: Floats, anchor: int, outcome: Outcome, timeline: Timeline) -> Recalibration:
    """Three periods with equal numbers of events. Their slopes lie on a line, whose tilt is shrunk to the usual."""
    grid = timeline.grid
    outcome = outcome.until(timeline.limit)
    link, _ = fit_hazard_link(score, outcome, timeline)
    times = outcome.months[outcome.event]
    first, second = grid[np.searchsorted(grid, np.quantile(times, [1 / 3, 2 / 3]))] if len(times) else (0, 0)
    late = outcome.months > second
    tilt = 0.0
    if link.slope and 0 < first < second < timeline.limit and outcome.event[late].any():
        early_fit = fit_each_column(score, outcome.until(first))
        late_fit = fit_each_column(score[late], outcome[late])
        seen = (early_fit.coefficients[0] - late_fit.coefficients[0]) / 2 / link.slope
        noise = (early_fit.errors[0] ** 2 + late_fit.errors[0] ** 2) / 4 / link.slope**2
        tilt = float(
            np.clip(_USUAL_TILT + (seen - _USUAL_TILT) * _TILT_SPREAD**2 / (_TILT_SPREAD**2 + noise), -0.7, 0.7)
        )
    slopes = link.slope * (1 + tilt * np.array([1, 0, -1]))
    baselines = []
    for slope, (start, end) in zip(slopes, pairwise([0, first, second, timeline.limit]), strict=True):
        hazard = _smoothed(outcome.baseline_hazard(grid, np.exp(slope * (score[:, 0] - link.centre))), timeline)
        baselines.append(np.interp(grid.clip(start, end), grid, hazard) - np.interp(start, grid, hazard))
    return Recalibration(anchor=anchor, centre=link.centre, slopes=slopes, baselines=np.array(baselines))


def _smoothed(hazard: Floats, timeline: Timeline) -> Floats:
    """Starts at 0 and rises evenly over stretches with no event, so that no interval is called perfectly safe."""
    hazard = np.r_[0, hazard[1:]]
    rises = np.r_[True, np.diff(hazard) > 0]
    rises[-1] = True
    return np.interp(timeline.grid, timeline.grid[rises], hazard[rises])


def _fit_softmax_link(scores: Floats, outcome: Outcome, timeline: Timeline) -> tuple[SoftmaxLink, float]:
    """One temperature, and an offset for each class, which undoes any class weights or resampling."""
    (slope,), link, likelihood = _fit_softmax([scores], outcome, timeline)
    return link.model_copy(update={"slope": float(slope)}), likelihood


def _fit_softmax(scores: list[Floats], outcome: Outcome, timeline: Timeline) -> tuple[Floats, SoftmaxLink, float]:
    """A weight for each (n, k) array, the link for their weighted sum, and its log likelihood."""
    labels, weights = outcome.classes(timeline.edges)
    arrays = np.array(scores)
    classes = scores[0].shape[1]
    # Half a patient in every class keeps a class that these rows lack possible.
    targets = np.eye(classes)[labels] * weights[:, None] + 0.5 / len(labels)
    centres = arrays.mean(axis=1, keepdims=True)
    spreads = (arrays - centres).std(axis=(1, 2))
    scales = np.divide(1, spreads, out=np.zeros(len(arrays)), where=spreads > 1e-9)
    standard = (arrays - centres) * scales[:, None, None]

    def loss(parameters: Floats) -> tuple[float, Floats]:
        chances = softmax(np.tensordot(parameters[:-classes], standard, 1) + parameters[-classes:]).clip(1e-300)
        residual = (chances * targets.sum(axis=1, keepdims=True) - targets) / len(labels)
        return -(targets * np.log(chances)).sum() / len(labels), np.r_[
            (residual * standard).sum(axis=(1, 2)), residual.sum(axis=0)
        ]

    start = np.r_[np.full(len(arrays), 0.3), np.log(targets.sum(axis=0) / targets.sum())]
    fit = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=[(_LEAST_SLOPE, 10)] * len(arrays) + [(None, None)] * classes
    )
    slopes = fit.x[:-classes] * scales
    return (
        slopes,
        SoftmaxLink(slope=1, bias=fit.x[-classes:] - slopes @ centres[:, 0], shapes=_class_shapes(outcome, timeline)),
        -fit.fun,
    )


def _class_shapes(outcome: Outcome, timeline: Timeline) -> Floats:
    """Survival given each class, (k, g), following the cohort's own curve within the class."""
    grid = timeline.grid
    survival = np.exp(-_smoothed(outcome.baseline_hazard(grid), timeline) - 1e-9 * grid)
    at_edges = np.interp([0, *timeline.edges], grid, survival)
    return np.array([((survival - end) / (start - end)).clip(0, 1) for start, end in pairwise([*at_edges, 0])])
