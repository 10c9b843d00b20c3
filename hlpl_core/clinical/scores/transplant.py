"""Selection for transplant, and recurrence after it."""

from dataclasses import replace
from functools import partial

import numpy as np

from hlpl_core.clinical.scores.base import Finding, Score, by_formula, by_points
from hlpl_core.clinical.scores.inputs import INPUTS
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.clinical.scores.quantities import Condition, Quantity, log10
from hlpl_core.clinical.scores.tables import Bands, Item


def _verdict(p: ScoreInputs, limits: Condition, value: Quantity | None = None) -> Finding:
    confined = ~p.advanced()
    within = limits & confined
    parts = ((limits, "Within the limits", "Beyond the limits"), (confined, "Not excluded", "Excluded"))
    working = tuple(
        f"{met if part.yes.all() else unmet}. {'; '.join(part.facts)}" for part, met, unmet in parts if part.settled
    )
    return Finding(value, working, Quantity(within.no.astype(float), (~within.yes).astype(float), within.needs))


def _one_or_few(p: ScoreInputs, single: float, several: float, total: float | None = None) -> Condition:
    """One tumour up to `single` cm, or up to three of at most `several` cm each and `total` cm together."""
    n, d = p.tumours()
    few = (n <= 3) & (d <= several)
    return ((n <= 1) & (d <= single)) | (few if total is None else few & (p.total_diameter() <= total))


def _milan(p: ScoreInputs) -> Condition:
    return _one_or_few(p, 5, 3)


def _up_to_seven(p: ScoreInputs) -> Finding:
    burden = p.burden()
    invasion = p.has("microvascular_invasion")
    # Invasion cannot be known before surgery, so only a known "yes" counts.
    no_invasion = Condition(~invasion.yes, invasion.yes, invasion.facts, ())
    note = "Microvascular invasion is unknown, so this rests on size and number only."
    return replace(_verdict(p, (burden <= 7) & no_invasion, burden), notes={note: ~invasion.yes & ~invasion.no})


def _hangzhou(p: ScoreInputs) -> Finding:
    favourable = (p["grade"] <= INPUTS["grade"].levels.index("II")) & (p["afp"] <= 400)
    return _verdict(p, (p.total_diameter() <= 8) | favourable)


def _metroticket_criteria(p: ScoreInputs) -> Finding:
    afp = p["afp"]
    burden = p.burden()
    tiers = ((afp < 200) & (burden <= 7)) | ((afp < 400) & (burden <= 5)) | ((afp <= 1000) & (burden <= 4))
    return _verdict(p, tiers, burden)


def _metroticket_survival(p: ScoreInputs) -> Finding:
    index = 0.227 * p.burden().limited(0, 10) + 0.817 * log10(p["afp"].limited(1)) - 4.274
    return by_formula(index.through(lambda value: np.exp(-np.exp(value)), "exp(−exp({}))"))


def _afp_french(p: ScoreInputs) -> Finding:
    n, d = p.tumours()
    finding = by_points(
        Item(d, (0, 1, 4), Bands("≤ 3", "≤ 6")),
        Item(n, (0, 2), Bands("≤ 3")),
        Item(p["afp"], (0, 2, 3), Bands("≤ 100", "≤ 1000")),
    )
    return replace(finding, outside=p.advanced())


def _retreat(p: ScoreInputs) -> Finding:
    finding = by_points(
        Item(p["afp"], (0, 1, 2, 3), Bands("≤ 20", "< 100", "< 1000")),
        Item(p["microvascular_invasion"], (0, 2)),
        Item(p.burden("viable_tumour_count", "viable_tumour_size"), (0, 1, 2, 3), Bands("≤ 0", "< 5", "< 10")),
    )
    return replace(finding, outside=~_milan(p) | p.advanced())


_score = partial(Score, section="Transplant", applies_to="Candidates for a liver transplant")
_criteria = partial(_score, group_names=("within", "beyond"), group_wording="{} the criteria", decimals=1)
_WIDER = "Wider limits than Milan's for selecting patients for transplant"

# fmt: off
SCORES = (
    _criteria("milan", "Milan", citation="Mazzaferro, N Engl J Med 1996", rule=lambda p: _verdict(p, _milan(p)),
              about="The usual limits on tumour size and number for selecting patients for transplant."),
    _criteria("ucsf", "UCSF", citation="Yao, Hepatology 2001", rule=lambda p: _verdict(p, _one_or_few(p, 6.5, 4.5, 8)),
              about=f"{_WIDER}, but with a limit on total diameter that Milan lacks."),
    _criteria("up_to_seven", "Up-to-seven", citation="Mazzaferro, Lancet Oncol 2009", rule=_up_to_seven,
              about=f"{_WIDER}: the number of tumours plus the largest diameter in cm."),
    _criteria("fudan", "Shanghai Fudan", citation="Fan, J Cancer Res Clin Oncol 2009",
              rule=lambda p: _verdict(p, _one_or_few(p, 9, 5, 9)), about=f"{_WIDER}."),
    _criteria("hangzhou", "Hangzhou", citation="Zheng, Transplantation 2008", rule=_hangzhou,
              about="Admits a larger total diameter for transplant if the grade and AFP are favourable."),
    _criteria("metroticket2_criteria", "Metroticket 2.0", citation="Mazzaferro, Gastroenterology 2018",
              rule=_metroticket_criteria, about="The higher the AFP, the less tumour is admitted; the limits aim at "
              "about 70% cancer-specific survival at five years. Count only viable nodules of at least 1 cm."),
    _score("metroticket2_survival_5y", "Metroticket 2.0, continuous", citation="Mazzaferro, Gastroenterology 2018",
           rule=_metroticket_survival, decimals=2, shown_at_bedside=False, higher_is_worse=False,
           about="For ranking patients only: its constants have not been checked against the paper."),
    _score("afp_french", "AFP-French", citation="Duvoux, Gastroenterology 2012", rule=_afp_french,
           applies_to="Candidates for a transplant, without macrovascular invasion or spread outside the liver",
           group_names=("low", "high"), bands=Bands("≤ 2"), group_wording="{} risk",
           about="Estimates the risk of recurrence after transplant."),
    _score("retreat", "RETREAT", citation="Mehta, JAMA Oncol 2017", rule=_retreat,
           applies_to="After a transplant, in patients who were within Milan on imaging beforehand",
           group_names=("0", "1", "2", "3", "4", "5+"), bands=Bands("≤ 0", "≤ 1", "≤ 2", "≤ 3", "≤ 4"),
           group_wording="group {}",
           about="It uses the AFP at transplant and the pathology of the removed liver."),
)
# fmt: on
