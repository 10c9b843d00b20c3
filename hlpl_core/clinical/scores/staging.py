"""Staging systems. Each rule is reached only if those above it fail, so it need not repeat their limits."""

from functools import partial

import numpy as np

from hlpl_core.clinical.scores.base import Finding, Score, by_points
from hlpl_core.clinical.scores.liver import CLASSES, child_pugh_class
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.clinical.scores.quantities import Condition, Quantity
from hlpl_core.clinical.scores.tables import Bands, Item, Working, first_match

BCLC_STAGES = ("0", "A", "B", "C", "D")
T_CATEGORIES = ("T1a", "T1b", "T2", "T3", "T4")
_CNLC_STAGES = ("Ia", "Ib", "IIa", "IIb", "IIIa", "IIIb", "IV")
_AJCC_STAGES = ("IA", "IB", "II", "IIIA", "IIIB", "IVA", "IVB")  # the first five follow the T categories
_B = CLASSES.index("B")
_C = CLASSES.index("C")


def _no_tumour(p: ScoreInputs) -> Condition:
    return p.tumours()[0] < 1


def _staged(p: ScoreInputs, names: tuple[str, ...], rules: dict[str, Condition]) -> tuple[Quantity, Working]:
    stage, working = first_match(names, rules)
    return stage.where(~_no_tumour(p).yes, np.nan), working


def bclc(p: ScoreInputs) -> tuple[Quantity, Working]:
    (n, d) = p.tumours()
    ecog = p["ecog"]
    liver = child_pugh_class(p)
    rules = {
        "D": (ecog >= 3) | (liver >= _C),
        "C": p.advanced() | (ecog >= 1),
        "B": (n > 3) | ((n > 1) & (d > 3)),
        "A": (n > 1) | (d > 2) | (liver >= _B),
    }
    return _staged(p, BCLC_STAGES, rules)


def _bclc(p: ScoreInputs) -> Finding:
    (stage, working) = bclc(p)
    liver = child_pugh_class(p)
    notes = {
        "With Child-Pugh B, the stage needs clinical judgement.": liver.value == _B,
        "With Child-Pugh C, a patient who can have a transplant may be staged by the tumour instead.": liver.value
        == _C,
    }
    return Finding(None, working, stage, notes=notes, outside=_no_tumour(p))


def _cnlc(p: ScoreInputs) -> Finding:
    n, d = p.tumours()
    rules = {
        "IV": (p["ecog"] >= 3) | (child_pugh_class(p) >= _C),
        "IIIb": p.extrahepatic_spread(),
        "IIIa": p.macrovascular_invasion(),
        "IIb": n > 3,
        "IIa": (n > 1) & (d > 3),
        "Ib": (n > 1) | (d > 5),
    }
    stage, working = _staged(p, _CNLC_STAGES, rules)
    return Finding(None, working, stage, outside=_no_tumour(p))


def _ajcc8(p: ScoreInputs) -> Finding:
    n, d = p.tumours()
    invasion = p.any_of("vascular_invasion", "macrovascular_invasion", "microvascular_invasion")
    local = {"T4": p.has("t4_feature"), "T3": (n > 1) & (d > 5), "T2": (n > 1) | ((d > 2) & invasion), "T1b": d > 2}
    rules = {
        "IVB": p.part_of("extrahepatic_spread", "distant_spread"),
        "IVA": p.part_of("extrahepatic_spread", "nodal_spread"),
    } | {_AJCC_STAGES[T_CATEGORIES.index(name)]: rule for name, rule in local.items()}
    (stage, working) = _staged(p, _AJCC_STAGES, rules)
    (t, _) = _staged(p, T_CATEGORIES, local)
    working += t.named("T category", levels=T_CATEGORIES).facts
    return Finding(None, working, stage, {"t_category": t.value}, outside=_no_tumour(p))


def _clip(p: ScoreInputs) -> Finding:
    return by_points(
        Item(child_pugh_class(p), (0, 1, 2)),
        Item(p["morphology"], (0, 1, 2)),
        Item(p["afp"], (0, 1), Bands("< 400")),
        Item(p["portal_thrombosis"], (0, 1)),
    )


def _okuda(p: ScoreInputs) -> Finding:
    return by_points(
        Item(p["over_half_liver"], (0, 1)),
        Item(p["ascites"], (0, 1, 1)),
        Item(p["albumin"], (1, 0), Bands("< 30")),
        Item(p["bilirubin"], (0, 1), Bands("≤ 51.3")),
    )


_score = partial(Score, section="Staging", applies_to="Any hepatocellular carcinoma", group_wording="stage {}")

# fmt: off
SCORES = (
    _score("bclc_2022", "BCLC 2022", citation="Reig, J Hepatol 2022", rule=_bclc, group_names=BCLC_STAGES,
           about="Stages run from 0 (very early) to D (end stage). This is an approximation, in which the Child-Pugh "
           "class stands in for a clinician's view of liver function."),
    _score("cnlc", "CNLC", citation="National Health Commission of China guideline", rule=_cnlc,
           group_names=_CNLC_STAGES, about="The China Liver Cancer stages run from Ia (earliest) to IV (end stage)."),
    _score("ajcc8", "AJCC TNM, 8th edition", citation="AJCC Cancer Staging Manual, 8th edition", rule=_ajcc8,
           applies_to="Hepatocellular carcinoma, but not cholangiocarcinoma or combined tumours",
           group_names=_AJCC_STAGES, about="Describes the extent of the tumour, from IA to IVB, and not liver "
           "function. Stages from the 7th edition are not interchangeable with these."),
    _score("clip", "CLIP", citation="CLIP Investigators, Hepatology 1998", rule=_clip,
           applies_to="Hepatocellular carcinoma with cirrhosis", group_names=("0", "1", "2", "3", "4-6"),
           bands=Bands("≤ 0", "≤ 1", "≤ 2", "≤ 3"), group_wording="group {}",
           about="Combines liver function with the extent of the tumour."),
    _score("okuda", "Okuda", citation="Okuda, Cancer 1985", rule=_okuda, group_names=("I", "II", "III"),
           bands=Bands("≤ 0", "≤ 2"), about="An early staging system, which tells small tumours apart poorly."),
)
# fmt: on
