"""Survival above and below a cut in the score."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from hlpl_core.arrays import Floats
from hlpl_core.errors import InputError
from hlpl_core.genes.screens import log_ranks
from hlpl_core.metrics.bootstrap import Bootstrap
from hlpl_core.metrics.concordance import concordance_draws, harrell_pairs
from hlpl_core.model.card import Estimate
from hlpl_core.outcome import Outcome
from hlpl_core.stats.hazard_ratios import Z_95, finite_fit
from hlpl_core.stats.kaplan_meier import Curve, CurveTest, curves_by, log_rank
from hlpl_core.study.performance.evaluation import LEAST_EVENTS
from hlpl_core.wording import count

CUTS = {"median": "The median", "best": "The best, with its p corrected"}
SHUFFLES = 1999


@dataclass(frozen=True, eq=False)
class Prognosis:
    outcome: Outcome
    cut: float
    searched: bool  # the cut was chosen to separate survival best
    curves: list[Curve]
    test: CurveTest | None
    hazard_ratio: Estimate  # for each standard deviation of the score
    c_index: Estimate | None


def prognose(scores: Floats, outcome: Outcome, cut: str = "median", seed: int = 0) -> Prognosis:
    if cut not in CUTS:
        raise InputError(f"The cut is 'median' or 'best', not '{cut}'.")
    if outcome.events < LEAST_EVENTS or not np.ptp(scores):
        raise InputError(
            f"The scored tumours have {count(outcome.events, 'event')}; comparing survival needs {LEAST_EVENTS}, "
            "and scores that differ. Use a larger cohort."
        )
    level, corrected = _best_cut(scores, outcome, seed) if cut == "best" else (float(np.median(scores)), None)
    curves = curves_by(outcome, (scores > level).astype(float), ["Low score", "High score"], ordered=True)
    fit = finite_fit(scores[:, None] / scores.std(ddof=1), outcome)[0]
    value, low, high = np.exp((fit.coefficients[0] + Z_95 * fit.errors[0] * np.array([0, -1, 1])).clip(-50, 50))
    bootstrap = Bootstrap(np.arange(len(scores)), seed)
    return Prognosis(
        outcome,
        level,
        cut == "best",
        curves,
        corrected or log_rank(curves),
        Estimate(value=value, low=low, high=high, n=len(scores)),
        bootstrap.estimate(concordance_draws(harrell_pairs(outcome, scores), bootstrap), (0, 1)),
    )


def _best_cut(scores: Floats, outcome: Outcome, seed: int) -> tuple[float, CurveTest]:
    """Its p is the share of shuffled scores whose own best cut does as well."""
    cuts = np.quantile(scores, np.linspace(0.1, 0.9, 33))
    random = np.random.default_rng(seed)
    high = scores[:, None] > cuts
    observed = log_ranks(high, outcome)
    as_good = sum(log_ranks(random.permutation(high), outcome).max() >= observed.max() for _ in range(SHUFFLES))
    return float(cuts[observed.argmax()]), CurveTest(float(chdtri(1, (1 + as_good) / (1 + SHUFFLES))), 1)
