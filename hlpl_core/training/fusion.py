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
# A normal prior on how much steeper the first third of events is, as a share of the slope. It is HLPL's own choice:
# baseline values usually tell less as time passes.
_USUAL_TILT = 0.15
_TILT_SPREAD = 0.2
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
    """Learn how to turn the learners' scores into one survival curve.

    `scores[learner][candidate]` are (n, outputs), for each candidate setting of each learner. Every row is from a
    model that did not see that patient.
    """
    best = [_best_candidate(*pair, outcome, timeline) for pair in zip(learners, scores, strict=True)]
    candidates = [candidate for candidate, _ in best]
    links = [link for _, link in best]
    chosen = [by_candidate[candidate] for by_candidate, candidate in zip(scores, candidates, strict=True)]
    classes = len(timeline.edges) + 1
    class_weights: Floats = np.ones(classes)
    if protocol.class_weights:
        class_weights = balancing_weights(*outcome.classes(timeline.edges), classes)
    anchor = halfway(outcome.survival(timeline.grid))
    all_hazards = all(learner.gives == "hazard" for learner in learners)
    settings = protocol.fusion
    alpha_scores: dict[float, float] = {}

    if settings.combine == "stack":
        edges = np.searchsorted(timeline.grid, timeline.edges)
        chances = [log_class_chances(link(score, edges)) for link, score in zip(links, chosen, strict=True)]
        weights, stack_link, _ = _fit_softmax(chances, outcome, timeline)
        combiner = Combiner(form="stack", weights=weights, edges=edges, link=stack_link)
    elif settings.combine == "scores":
        if not all_hazards:
            raise InputError("Only survival learners' scores can be averaged. Combine classifiers by mean or stack.")
        ranges = np.array([np.ptp(blurred_quantiles(score[:, 0], (0, 1))) or np.inf for score in chosen])
        combiner = Combiner(form="scores", weights=1 / ranges / len(ranges))
    else:
        deep = np.array([learner.deep for learner in learners])
        equal = float(1 - deep.mean())  # the machine learners' share, α, that weighs every learner alike
        alpha = equal if equal in (0, 1) else settings.alpha
        if alpha is None:
            means = [Combiner(weights=_shares(tried, deep)) for tried in _ALPHAS]
            if settings.objective == "likelihood":
                merits = _likelihoods([mean(links, chosen, np.array([anchor])) for mean in means], outcome)
            else:
                edges = np.searchsorted(timeline.grid, timeline.edges)
                merits = _f1_scores([mean(links, chosen, edges) for mean in means], outcome, timeline, class_weights)
            alpha_scores = dict(zip(_ALPHAS.tolist(), merits.tolist(), strict=True))
            winner = float(_ALPHAS[(merits - 1e-9 * np.abs(_ALPHAS - equal)).argmax()])  # a tie goes to equal weights
            alpha = winner + settings.pull_to_equal * (equal - winner)
        combiner = Combiner(weights=_shares(alpha, deep))

    if combiner.form == "scores" or (combiner.form == "mean" and all_hazards and len(learners) > 1):
        recalibration = _fit_recalibration(combiner.score(links, chosen, anchor), anchor, outcome, timeline)
        combiner = combiner.model_copy(update={"recalibration": recalibration})
    return Fusion(candidates, links, combiner, class_weights, alpha_scores)


def _best_candidate(
    learner: Learner, scores: Sequence[Floats], outcome: Outcome, timeline: Timeline
) -> tuple[int, Link]:
    """The setting with the best C-index, or for a classifier the best likelihood; and its link."""
    if learner.gives == "classes":
        fitted = [_fit_softmax_link(score, outcome, timeline) for score in scores]
        best = int(np.argmax([likelihood for _, likelihood in fitted]))
        return best, fitted[best][0]
    best = 0
    if len(scores) > 1:
        best = int(np.argmax([concordance(harrell_pairs(outcome, score[:, 0])) for score in scores]))
    return best, fit_hazard_link(scores[best], outcome, timeline)


def _likelihoods(survivals: list[Floats], outcome: Outcome) -> Floats:
    """Of a Cox model of each (n, 1) prediction. One that points the wrong way comes last."""
    fits = fit_each_column(log_hazard(np.hstack(survivals)), outcome)
    return np.where(fits.coefficients > 0, fits.log_likelihoods, fits.log_likelihoods.min() - 1e-9)


def _f1_scores(at_edges: list[Floats], outcome: Outcome, timeline: Timeline, class_weights: Floats) -> Floats:
    """Macro F1 of the classes that follow from each (n, edges) array of survival."""
    observed, weights = outcome.classes(timeline.edges)
    classes = len(class_weights)
    confusions = []
    for survival in at_edges:
        predicted = (-np.diff(survival, axis=1, prepend=1, append=0) * class_weights).argmax(axis=1)
        confusions.append(np.bincount(observed * classes + predicted, weights, classes**2).reshape(classes, classes))
    return class_scores(np.array(confusions))["f1"]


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


def fit_hazard_link(scores: Floats, outcome: Outcome, timeline: Timeline) -> HazardLink:
    """A Cox model of the scores (n, 1), with Efron's baseline."""
    fit = fit_each_column(scores, outcome)
    spread = scores.std()
    centre = float(scores.mean())
    slope = float(np.clip(fit.coefficients[0], _LEAST_SLOPE / spread, 5 / spread)) if spread > 1e-9 else 0.0
    baseline = outcome.baseline_hazard(timeline.grid, np.exp(slope * (scores[:, 0] - centre)))
    return HazardLink(centre=centre, slope=slope, baseline=_smoothed(baseline, timeline))


def _fit_recalibration(score: Floats, anchor: int, outcome: Outcome, timeline: Timeline) -> Recalibration:
    """Three periods with equal numbers of events. Their slopes lie on a line, whose tilt is shrunk to the usual."""
    grid = timeline.grid
    outcome = outcome.until(timeline.limit)
    link = fit_hazard_link(score, outcome, timeline)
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
