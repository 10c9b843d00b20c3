"""Scores for people who are not known to have liver cancer."""

from dataclasses import replace
from functools import partial

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.clinical.scores.base import Finding, Score, by_formula
from hlpl_core.clinical.scores.liver import albi
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.clinical.scores.quantities import log10
from hlpl_core.clinical.scores.tables import Bands


def galad_probability(z: Floats) -> Floats:
    return 1 / (1 + np.exp(-z))


def _galad(p: ScoreInputs) -> Finding:
    markers = 2.34 * log10(p["afp"]) + 0.04 * p["afp_l3"] + 1.33 * log10(p["dcp_ng_ml"])
    z = 0.09 * p["age"] + 1.67 * p["sex"] + markers - 10.08
    return replace(by_formula(z), extra={"probability": galad_probability(z.value)}, outside=p.tumours()[0] > 0)


def _amap(p: ScoreInputs) -> Finding:
    index = 0.06 * p["age"] + 0.89 * p["sex"] + 0.48 * albi(p).named("ALBI", digits=4) - 0.01 * p["platelets"] + 7.4
    return replace(by_formula(index / 14.77 * 100), outside=p.tumours()[0] > 0)


_score = partial(Score, section="Surveillance")

# fmt: off
SCORES = (
    _score("galad", "GALAD", applies_to="Chronic liver disease without known liver cancer",
           citation="Johnson, Cancer Epidemiol Biomarkers Prev 2014", rule=_galad,
           about="A test for undetected cancer, not a prognosis; other cut-offs are also in use. Vitamin K antagonists "
           "raise DCP and pregnancy raises AFP.",
           group_names=("negative", "positive"), bands=Bands("< -0.63"), decimals=2),
    _score("amap", "aMAP", applies_to="Chronic hepatitis without known liver cancer", citation="Fan, J Hepatol 2020",
           rule=_amap, about="The risk of a future cancer, not a prognosis for one already found.",
           group_names=("low", "medium", "high"), bands=Bands("< 50", "≤ 60"), group_wording="{} risk", decimals=1),
)
# fmt: on
