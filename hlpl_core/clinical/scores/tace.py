"""Survival after transarterial chemoembolisation."""

from dataclasses import replace
from functools import partial

from hlpl_core.clinical.scores.base import Finding, Score, by_formula, by_points
from hlpl_core.clinical.scores.liver import child_pugh_points
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.clinical.scores.staging import BCLC_STAGES, bclc
from hlpl_core.clinical.scores.tables import Bands, Item


def _hap(p: ScoreInputs) -> Finding:
    return by_points(
        Item(p["albumin"], (1, 0), Bands("< 36")),
        Item(p["bilirubin"], (0, 1), Bands("≤ 17")),
        Item(p["afp"], (0, 1), Bands("≤ 400")),
        Item(p.tumours()[1], (0, 1), Bands("≤ 7")),
    )


def _six_and_twelve(p: ScoreInputs) -> Finding:
    (n, d) = p.tumours()
    stage = bclc(p)[0].named("BCLC stage", levels=BCLC_STAGES)
    other_stage = (stage < BCLC_STAGES.index("A")) | (stage > BCLC_STAGES.index("B"))
    return replace(by_formula(n + d), outside=other_stage | (child_pugh_points(p) > 7) | (n < 1))


def _medians(*months: float) -> tuple[str, ...]:
    return tuple(f"In the published cohort, this group's median survival was {median} months." for median in months)


_score = partial(Score, section="TACE")

# fmt: off
SCORES = (
    _score("hap", "HAP", applies_to="Before chemoembolisation (TACE) or bland embolisation",
           citation="Kadalayil, Ann Oncol 2013", rule=_hap, about="Groups run from A (best outlook) to D (worst).",
           group_names=("A", "B", "C", "D"), bands=Bands("≤ 0", "≤ 1", "≤ 2"), group_wording="group {}",
           outlook=_medians(27.6, 18.5, 9, 3.6)),
    _score("six_and_twelve", "Six-and-twelve", citation="Wang, J Hepatol 2019", rule=_six_and_twelve,
           applies_to="Before TACE: untreated and unresectable, BCLC A or B, Child-Pugh 7 or less, ECOG 0",
           about="The number of tumours plus the largest diameter in cm.",
           group_names=("low", "intermediate", "high"), bands=Bands("≤ 6", "≤ 12"), group_wording="{} burden",
           outlook=_medians(49.1, 32, 15.8), decimals=1),
)
# fmt: on
