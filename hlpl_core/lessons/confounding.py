"""A useless treatment that seems to work, because of who is chosen for it."""

from functools import cache

import numpy as np
import pandas as pd

from hlpl_core.cohort.reading import read_cohort
from hlpl_core.figures import style, validation
from hlpl_core.lessons.lesson import Control, Lesson
from hlpl_core.lessons.projection import projected, side_by_side
from hlpl_core.model.card import Estimate
from hlpl_core.protocols.schema import Treatment
from hlpl_core.report.blocks import Block, finding, interval, note
from hlpl_core.study.inference.treatment import Arm, TreatmentComparison, compare_treatments

PATIENTS = 1000


@cache
def compared(preference: float) -> TreatmentComparison:
    """`preference` is the log odds of treatment for each standard deviation of fitness."""
    random = np.random.default_rng(0)
    burden, damage = random.normal(size=(2, PATIENTS))
    sickness = (burden + damage) / np.sqrt(2)
    death = random.exponential(40, PATIENTS) / np.exp(0.8 * sickness)  # treatment plays no part
    last_seen = random.uniform(24, 72, PATIENTS)
    treated = random.logistic(size=PATIENTS) > preference * sickness
    frame = pd.DataFrame(
        {
            "months": np.ceil(np.minimum(death, last_seen)),
            "dead": (death <= last_seen).astype(int),
            "treatment": np.where(treated, "Treated", "Not treated"),
            "tumour_size_cm": (6 + 1.4 * burden).round(1),
            "albumin_g_dl": (3.8 - 0.45 * damage).round(1),
        }
    )
    cohort = read_cohort(frame, time="months", event="dead", time_unit="months", treatment="treatment")
    return compare_treatments(cohort, Treatment(landmark=0))


def gain(arms: list[Arm]) -> Estimate:
    """The months that the treated live beyond the rest, whichever group comes first."""
    gap = arms[1].difference
    assert gap
    return gap if arms[1].name == "Treated" else Estimate(value=-gap.value, low=-gap.high, high=-gap.low, n=gap.n)


def show(preference: float) -> list[Block]:
    comparison = compared(preference)
    panels = {
        title: validation.banded_lines(
            {arm.name: (arm.months, arm.survival) for arm in sorted(arms, key=lambda arm: arm.name)},
            steps=True,
            xaxis=style.months_axis(comparison.horizon),
            yaxis=style.PERCENT_AXIS | {"title": "Survival"},
        )
        for title, arms in (("As observed", comparison.crude), ("Like compared with like", comparison.adjusted))
    }
    crude, adjusted = (interval(gain(arms), 1, signed=True) for arms in (comparison.crude, comparison.adjusted))
    return [
        finding(
            f"The true effect is nil. As observed, treatment goes with {crude} months of life; after adjustment, "
            f"with {adjusted}."
        ),
        projected("Survival before and after adjustment", side_by_side(panels)),
        note(
            f"{PATIENTS:,} simulated patients; mean survival over {comparison.horizon:g} months, with 95% intervals. "
            "The adjustment weights for tumour size and albumin."
        ),
    ]


LESSON = Lesson(
    title="Confounding",
    point="When fitter patients are chosen for a treatment, it looks good even if it does nothing.",
    control=Control(
        "Who is treated",
        {-2: "Mostly the sick", -1: "More of the sick", 0: "By coin toss", 1: "More of the fit", 2: "Mostly the fit"},
        2,
    ),
    show=show,
    question="Adjustment finds the truth here. Would it in your hospital's records?",
    answer="Only if everything that guided the choice and affects survival was recorded, as it is here. A surgeon's "
    "impression of frailty rarely is. A coin toss balances even what no one wrote down, which is why trials randomise.",
)
