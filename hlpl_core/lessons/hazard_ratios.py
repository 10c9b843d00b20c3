"""What a hazard ratio does, and does not, say about risk."""

import numpy as np

from hlpl_core.figures import survival
from hlpl_core.lessons.lesson import Control, Lesson
from hlpl_core.lessons.projection import projected
from hlpl_core.outcome import Outcome
from hlpl_core.report.blocks import Block, finding, note
from hlpl_core.stats.cox import fit_cox
from hlpl_core.stats.hazard_ratios import Z_95
from hlpl_core.stats.kaplan_meier import curves_by, log_rank
from hlpl_core.wording import duration, percent, ratio_with_interval

_EACH = 300
_MEDIAN = 30
_HORIZON = 36
_CLOSE = 48
_MARKER = np.repeat([0.0, 1.0], _EACH)
_TYPICAL_SEED = 2  # an unlucky sample would distract from the point; the tests average over many


def follow_up(hazard_ratio: float, seed: int = _TYPICAL_SEED) -> Outcome:
    random = np.random.default_rng(seed)
    death = random.exponential(_MEDIAN / np.log(2), len(_MARKER)) / hazard_ratio**_MARKER
    last_seen = random.uniform(24, 72, len(_MARKER))
    return Outcome(np.minimum(death, last_seen), death <= last_seen)


def estimated(outcome: Outcome) -> tuple[float, float, float]:
    """The Cox model's hazard ratio, and the ends of its interval."""
    fit = fit_cox(_MARKER[:, None], outcome)
    value, low, high = np.exp(fit.coefficients[0] + Z_95 * fit.errors[0] * np.array([0, -1, 1]))
    return value, low, high


def show(hazard_ratio: float) -> list[Block]:
    outcome = follow_up(hazard_ratio)
    curves = curves_by(outcome, _MARKER, ["Marker absent", "Marker present"])
    absent, present = (1 - float(curve.outcome.survival(_HORIZON)) for curve in curves)
    plot = survival.kaplan_meier(curves, log_rank(curves), _CLOSE)
    plot.update_layout(yaxis_domain=[0.36, 1], yaxis2_domain=[0, 0.13])
    return [
        finding(
            f"The Cox model finds a hazard ratio of {ratio_with_interval(*estimated(outcome))}. By "
            f"{duration(_HORIZON)}, {percent(present)} have died with the marker and {percent(absent)} without: "
            f"{present / absent:.1f} times as many."
        ),
        projected("Survival with and without a marker", plot),
        note(f"{_EACH} simulated patients in each group. Bands and brackets are 95% confidence intervals."),
    ]


LESSON = Lesson(
    title="Hazard ratios",
    point="A hazard ratio compares how fast two groups are dying, not how many die in the end.",
    control=Control("True hazard ratio", {ratio: f"{ratio:g}" for ratio in (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4)}, 2),
    show=show,
    question="A paper reports a hazard ratio of 3. Is a patient with the marker three times as likely to die?",
    answer="Only while deaths are rare. Risk cannot pass 100%, so the ratio of risks shrinks towards 1 as time goes "
    "on. To advise a patient, you need the risk in each group by a stated time.",
)
