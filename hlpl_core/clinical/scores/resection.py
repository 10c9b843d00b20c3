"""Early recurrence after resection."""

import numpy as np

from hlpl_core.clinical.scores.base import Finding, Score, by_formula
from hlpl_core.clinical.scores.liver import albi_grade
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.clinical.scores.quantities import Quantity, ln, squared
from hlpl_core.clinical.scores.tables import Bands


def _terms(p: ScoreInputs) -> tuple[Quantity, ...]:
    n, d = p.tumours()
    return p["sex"], Bands("≤ 0").place(albi_grade(p)), ln(p["afp"]), ln(d), Bands("≤ 1", "≤ 3").place(n)


def _before(p: ScoreInputs) -> Finding:
    male, liver, afp, size, number = _terms(p)
    return by_formula(0.818 * male + 0.447 * liver + 0.100 * afp + 0.580 * size + 0.492 * number)


def _after(p: ScoreInputs) -> Finding:
    (male, liver, afp, size, number) = _terms(p)
    invasion = p["microvascular_invasion"]
    return by_formula(0.677 * male + 0.458 * liver + 0.082 * afp + 0.451 * size + 0.379 * number + 0.661 * invasion)


def _tumour_burden(p: ScoreInputs) -> Finding:
    n, d = p.tumours()
    return by_formula((squared(d) + squared(n)).through(np.sqrt, "√({})"))


_TUMOUR_BURDEN = Score(
    "tumour_burden",
    "Tumour burden score",
    "Resection",
    "Resection with curative intent",
    "Tsilimigras, Br J Surg 2020",
    _tumour_burden,
    "Joins the number of tumours and the largest diameter in one figure.",
    group_names=("low", "medium", "high"),
    bands=Bands("< 3.36", "≤ 13.74"),
    group_wording="{} burden",
    decimals=2,
)
_ERASL = tuple(
    Score(
        f"erasl_{when}",
        f"ERASL-{when}",
        "Resection",
        f"{moment} resection with curative intent, of a tumour that has not ruptured",
        "Chan, J Hepatol 2018",
        rule,
        "The score is for early recurrence; an independent study found its predictions too optimistic.",
        group_names=("low", "intermediate", "high"),
        bands=bands,
        group_wording="{} risk",
        decimals=2,
    )
    for when, moment, rule, bands in (
        ("pre", "Before", _before, Bands("≤ 2.558", "≤ 3.521")),
        ("post", "After", _after, Bands("≤ 2.332", "≤ 3.445")),
    )
)
SCORES = (*_ERASL, _TUMOUR_BURDEN)
