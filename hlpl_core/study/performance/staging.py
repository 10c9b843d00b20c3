"""The model against stages and published scores, at a horizon and in the same unseen patients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import norm, rankdata

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.metrics.concordance import concordance, harrell_pairs
from hlpl_core.metrics.decisions import net_benefit_draws
from hlpl_core.metrics.folds import stratified_folds
from hlpl_core.model.card import Estimate
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.study.papers.columns import estimate_columns
from hlpl_core.study.performance.comparison import Ranking, published_estimate
from hlpl_core.study.performance.decisions import risk_thresholds
from hlpl_core.study.performance.evaluation import LEAST_EVENTS, Evaluation

_MOST_DRAWN = 5
_MOST_STAGES = 3  # of those, so that the best scores have room too
_MOST_LEVELS = 8  # with more distinct values, a ranking is a continuous score
_FOLDS = 5
_KEPT = 0.8  # the share of the patients in common that must be left once one more ranking is drawn


@dataclass(frozen=True, eq=False)
class StagedDecisions:
    """Net benefit at each threshold of risk, among the patients who have every one of the rankings."""

    patients: int
    thresholds: Floats
    benefits: dict[str, Floats]  # by label: the model, each ranking, and acting on all or on none
    recalibrated: bool  # whether the model was also recalibrated here, and is compared in that form
    # By ranking: the model's mean gain over all the thresholds. Among so many, some would differ by chance alone.
    gains: dict[str, Estimate]


def comparable(evaluation: Evaluation, scores: Sequence[Ranking]) -> list[Ranking]:
    """Those of a cohort's rankings that vary among these patients and are known for enough of their events.

    From a later landmark there are none: the model has seen the visits, and a stage is that of baseline.
    """
    if evaluation.landmark:
        return []
    once = evaluation.once

    def measurable(score: Ranking) -> bool:
        risk = score.risk[once.held.rows]
        known = ~np.isnan(risk)
        return bool(once.outcome.event[known].sum() >= LEAST_EVENTS and np.ptp(risk[known]))

    return list(filter(measurable, scores))


def strongest(evaluation: Evaluation, scores: Sequence[Ranking]) -> list[Ranking]:
    """As many as a figure has room for: the stages with the highest C-index, then the scores with the highest."""
    once = evaluation.once

    def c_index(score: Ranking) -> float:
        known = _known(once, score)
        pairs = harrell_pairs(once.outcome[known], score.risk[once.held.rows][known])
        return float(np.nan_to_num(concordance(pairs)))

    best_first = sorted(comparable(evaluation, scores), key=c_index, reverse=True)
    stages = [score for score in best_first if score.kind == "stage"][:_MOST_STAGES]
    return [*stages, *(score for score in best_first if score not in stages)][:_MOST_DRAWN]


def auc_beside(evaluation: Evaluation, scores: Sequence[Ranking], horizons: Sequence[float]) -> pd.DataFrame:
    """The cumulative/dynamic AUC (Uno et al., JASA 2007) of the model, then of each ranking where it is known.

    A row for each `model` and time in `months`, with `patients`, `auc`, and the model's `auc_gain` on those same
    patients and resamples, each with 95% limits.
    """
    rows = []
    for months in horizons:
        row = {"model": evaluation.labels[ENSEMBLE], "months": months, "patients": evaluation.bootstrap.patients}
        auc = estimate_columns("auc", evaluation.by_horizon[months].get("auc"))
        rows.append(row | auc | estimate_columns("auc_gain", None))
    for score in comparable(evaluation, scores):
        known = _known(evaluation, score)
        part = evaluation if known.all() else evaluation.within(known)
        for months in horizons:
            theirs = part.auc_draws(score.risk[part.held.rows], months)
            if part.once.outcome.event_by(months).sum() < LEAST_EVENTS or months > part.outcome.months.max():
                theirs = np.full_like(theirs, np.nan)
            gain = part.estimate(part.auc_draws(part.risk_at(months), months) - theirs, (-1, 1))
            row = {"model": score.label, "months": months, "patients": part.bootstrap.patients}
            auc = estimate_columns("auc", published_estimate(part, theirs))
            rows.append(row | auc | estimate_columns("auc_gain", gain))
    return pd.DataFrame(rows)


def decisions_beside(evaluation: Evaluation, scores: Sequence[Ranking], months: float) -> StagedDecisions | None:
    """Decision curves of the model and the `strongest` rankings, for the risk by `months`; None if there are none.

    A ranking is given a risk by `cross_fitted_risk`. Under cross-validation, that is learnt in the folds that the
    model was. Elsewhere it is learnt in the tested patients, an advantage that the model then gets too.
    """
    shared, drawn = _in_common(evaluation, strongest(evaluation, scores), months)
    if not drawn:
        return None
    part = evaluation if shared.all() else evaluation.within(shared)
    thresholds = risk_thresholds(part.risk_at(months))

    def draws(risk: Floats) -> Floats:
        return net_benefit_draws(part.outcome, risk, months, thresholds, part.bootstrap)

    label = part.labels[ENSEMBLE]
    model = draws(part.risk_at(months))
    benefits = {label: model[0]}
    folds = part.held.fold
    if part.tests_calibration or not np.ptp(folds):
        folds = stratified_folds(part.outcome.event_by(months), _FOLDS, part.seed)
    if part.tests_calibration:
        model = draws(cross_fitted_risk(part, part.risk_at(months), months, folds))
        benefits[f"{label}, recalibrated"] = model[0]
    gains = {}
    for score in drawn:
        theirs = draws(cross_fitted_risk(part, score.risk[part.held.rows], months, folds))
        benefits[score.label] = theirs[0]
        if gain := part.estimate((model - theirs).mean(axis=1), (-np.inf, np.inf)):
            gains[score.label] = gain
    benefits |= {"Act on all": draws(np.ones(len(part.outcome)))[0], "Act on none": np.zeros(len(thresholds))}
    return StagedDecisions(part.bootstrap.patients, thresholds, benefits, part.tests_calibration, gains)


def cross_fitted_risk(evaluation: Evaluation, ranking: Floats, months: float, folds: Ints) -> Floats:
    """(n,): the risk by `months` that goes with each value of `ranking` (n,), among the patients of other folds.

    A stage gets its observed risk, with neighbours pooled where they are out of order (isotonic regression). A
    continuous score gets a logistic curve in the normal scores of its ranks, so its own scale does not matter. Both
    are weighted for censoring, and count a competing event as no event (Scheike et al., Biometrika 2008).
    """
    from sklearn.isotonic import IsotonicRegression
    from sklearn.linear_model import LogisticRegression

    patients = evaluation.held.rows
    event = evaluation.outcome.event_by(months)
    weights = evaluation.outcome.censoring_weights(months)
    continuous = len(np.unique(ranking)) > _MOST_LEVELS
    x = norm.ppf((rankdata(ranking) - 0.5) / len(ranking))[:, None]
    risk = np.zeros(len(ranking))
    for fold in np.unique(folds):
        test = folds == fold
        train = ~np.isin(patients, patients[test]) & (weights > 0)
        if continuous and len(np.unique(event[train])) == 2:
            logistic = LogisticRegression(C=100, solver="newton-cholesky").fit(x[train], event[train], weights[train])
            risk[test] = logistic.predict_proba(x[test])[:, 1]
        else:
            isotonic = IsotonicRegression(out_of_bounds="clip").fit(x[train], event[train], weights[train])
            risk[test] = isotonic.predict(x[test])
    return risk


def _known(evaluation: Evaluation, score: Ranking) -> Bools:
    return ~np.isnan(score.risk[evaluation.held.rows])


def _in_common(evaluation: Evaluation, scores: list[Ranking], months: float) -> tuple[Bools, list[Ranking]]:
    """The rankings that can share a figure without costing it many patients, and the rows that have them all."""
    shared = np.ones(len(evaluation.outcome), bool)
    drawn: list[Ranking] = []
    for score in scores:
        left = shared & _known(evaluation, score)
        if drawn and left.sum() < _KEPT * shared.sum():
            continue
        if left.all() or (left.any() and months in evaluation.within(left).horizons):
            shared = left
            drawn.append(score)
    return shared, drawn
