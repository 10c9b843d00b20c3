"""Survival on systemic therapy."""

from functools import partial

from hlpl_core.clinical.scores.base import Finding, Score, by_points
from hlpl_core.clinical.scores.liver import MALBI_BANDS, MALBI_GRADES, albi
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.clinical.scores.tables import Bands, Item


def _crafity(p: ScoreInputs) -> Finding:
    return by_points(Item(p["afp"], (0, 1), Bands("< 100")), Item(p["crp"], (0, 1), Bands("< 10")))


def _malf(p: ScoreInputs) -> Finding:
    grade = MALBI_BANDS.place(albi(p)).named("Modified ALBI grade", levels=MALBI_GRADES)
    return by_points(Item(grade, (0, 0, 1, 1)), Item(p["afp"], (0, 1), Bands("< 100")))


_score = partial(Score, section="Systemic therapy", bands=Bands("≤ 0", "≤ 1"))

# fmt: off
SCORES = (
    _score("crafity", "CRAFITY", applies_to="Before immunotherapy", citation="Scheiner, J Hepatol 2022", rule=_crafity,
           about="A point each for a raised AFP and a raised CRP. It does not say which drug to give.",
           group_names=("low", "intermediate", "high"), group_wording="{} risk"),
    _score("malf", "mALF", applies_to="Before atezolizumab and bevacizumab", citation="Hatanaka, 2023", rule=_malf,
           about="A point each for poorer liver function and a raised AFP. It does not say which drug to give.",
           group_names=("0", "1", "2"), group_wording="group {}"),
)
# fmt: on
