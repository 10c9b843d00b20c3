"""Survival after transarterial chemoembolisation."""

from dataclasses import replace
from functools import partial

import numpy as np

from hlpl_core.arrays import looked_up
from hlpl_core.clinical.scores.base import Finding, Score, by_formula, by_points
from hlpl_core.clinical.scores.liver import albi_grade, child_pugh_points
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.clinical.scores.quantities import Condition, Quantity, log10
from hlpl_core.clinical.scores.staging import BCLC_STAGES, bclc
from hlpl_core.clinical.scores.tables import Bands, Item

_RESPONSE_WEIGHTS = np.array([0, 0.469, 1.143, 1.354])  # from a complete response to progression


def _hap_items(p: ScoreInputs) -> tuple[Item, ...]:
    return (
        Item(p["albumin"], (1, 0), Bands("< 36")),
        Item(p["bilirubin"], (0, 1), Bands("≤ 17")),
        Item(p["afp"], (0, 1), Bands("≤ 400")),
        Item(p.tumours()[1], (0, 1), Bands("≤ 7")),
    )


def _hap(p: ScoreInputs) -> Finding:
    return by_points(*_hap_items(p))


def _mhap2(p: ScoreInputs) -> Finding:
    return by_points(*_hap_items(p), Item(p.tumours()[0], (0, 1), Bands("≤ 1")))


def _stage_outside(p: ScoreInputs, first: str, last: str) -> Condition:
    stage = bclc(p)[0].named("BCLC stage", levels=BCLC_STAGES)
    return (stage < BCLC_STAGES.index(first)) | (stage > BCLC_STAGES.index(last))


def _six_and_twelve(p: ScoreInputs) -> Finding:
    n, d = p.tumours()
    return replace(by_formula(n + d), outside=_stage_outside(p, "A", "B") | (child_pugh_points(p) > 7) | (n < 1))


def _albi_tae(p: ScoreInputs) -> Finding:
    finding = by_points(
        Item(albi_grade(p), (0, 1, 1)),
        Item(p["afp"], (0, 1), Bands("≤ 200")),
        Item(p.burden(), (0, 1), Bands("≤ 11")),
    )
    return replace(finding, outside=_stage_outside(p, "B", "B"))


def _post_tace_predict(p: ScoreInputs) -> Finding:
    n, d = p.tumours()
    several = Bands("≤ 1").place(n)
    invaded = p.macrovascular_invasion()
    invasion = Quantity(invaded.yes.astype(float), (~invaded.no).astype(float), invaded.needs, invaded.facts)
    level = p["tace_response"]
    response = replace(
        level, low=looked_up(level.low, _RESPONSE_WEIGHTS), high=looked_up(level.high, _RESPONSE_WEIGHTS)
    )
    tumour = 0.207 * several + 1.129 * log10(d) + 0.147 * log10(p["afp"])
    return by_formula(tumour + 0.750 * log10(p["bilirubin"]) + 0.447 * invasion + response)


_score = partial(Score, section="TACE")
_lettered = partial(
    _score, group_names=("A", "B", "C", "D"), bands=Bands("≤ 0", "≤ 1", "≤ 2"), group_wording="group {}"
)
_LETTERS = "Groups run from A (best outlook) to D (worst)."

# fmt: off
SCORES = (
    _lettered("hap", "HAP", applies_to="Before chemoembolisation (TACE) or bland embolisation",
              citation="Kadalayil, Ann Oncol 2013", rule=_hap, about=_LETTERS),
    _lettered("mhap2", "mHAP-II", applies_to="Before TACE", citation="Park, Liver Int 2016", rule=_mhap2,
              about=f"HAP with a point for more than one tumour. {_LETTERS}"),
    _lettered("albi_tae", "ALBI-TAE", applies_to="Before TACE, in BCLC stage B", citation="Lee, Liver Int 2019",
              rule=_albi_tae, about=_LETTERS),
    _score("six_and_twelve", "Six-and-twelve", citation="Wang, J Hepatol 2019", rule=_six_and_twelve,
           applies_to="Before TACE: untreated and unresectable, BCLC A or B, Child-Pugh 7 or less, ECOG 0",
           about="The number of tumours plus the largest diameter in cm.",
           group_names=("low", "intermediate", "high"), bands=Bands("≤ 6", "≤ 12"), group_wording="{} burden",
           decimals=1),
    _score("post_tace_predict", "Post-TACE-Predict", section="After TACE", citation="Han, Hepatology 2020",
           applies_to="At the first scan after a first TACE, 6 to 9 weeks on", rule=_post_tace_predict,
           about="Categories run from 1 (best outlook) to 4 (worst). Apart from the response, it takes the values from "
           "before that TACE, and not today's.",
           group_names=("1", "2", "3", "4"), bands=Bands("≤ 1.82", "≤ 2.49", "≤ 3.37"),
           group_wording="category {} of 4", decimals=2),
)
# fmt: on
