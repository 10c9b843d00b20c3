"""What the scores read, in the order of the bedside form."""

from dataclasses import replace
from typing import Any

from hlpl_core.clinical.dictionary import BLOOD, CONCEPTS, TUMOUR, Concept, Range
from hlpl_core.clinical.units import NO_UNIT, YEARS, Unit

FLAG = ("No", "Yes")


def _number(key: str, help: str = "", **changes: Any) -> Concept:
    return replace(CONCEPTS[key], help=help, **changes)


def _choice(key: str, help: str = "", levels: tuple[str, ...] = FLAG) -> Concept:
    positions = (0, len(levels) - 1)
    return _number(key, help, levels=levels, units=NO_UNIT, possible=positions, usual=positions, whole=True)


def _extra_choice(key: str, label: str, help: str, levels: tuple[str, ...] = FLAG) -> Concept:
    """A finding about the tumour that one score reads, and that is not in the dictionary."""
    positions = (0, len(levels) - 1)
    return _extra(key, label, TUMOUR, "", positions, positions, help=help, levels=levels, whole=True)


def _extra(key: str, label: str, group: str, unit: str, possible: Range, usual: Range, **more: Any) -> Concept:
    """A number that one score reads, and that is not in the dictionary."""
    return Concept(key, label, group, form="measure", units=(Unit(unit),), possible=possible, usual=usual, **more)


_ABSOLUTE = "The absolute count, not a percentage."
_SHORTCUT = "Needed only if bilirubin, albumin, INR, ascites or encephalopathy is unknown."

# fmt: off
_INPUTS = (
    _number("age", "The scores are for adults.", possible=(18, 110), units=YEARS[:1]),
    _choice("sex", levels=("Female", "Male")),
    _choice("ecog", "Performance status, from fully active to bedbound.", (
        "0, fully active", "1, light work only", "2, up over half the day", "3, in bed or chair over half the day",
        "4, bedbound")),
    _choice("dialysis", "At least twice, or 24 hours of continuous haemodialysis, in the past week."),

    _number("tumour_count", "On the latest scan. Enter 0 only if no tumour is viable.", whole=True),
    _number("tumour_size", "Its longest diameter. Enter 0 only if no tumour is viable."),
    _number("total_diameter", "The diameters of all tumours, added up. Not needed for a single tumour."),
    _choice("macrovascular_invasion", "Invasion of a vessel, or tumour thrombus, seen on imaging."),
    _choice("extrahepatic_spread", "Lymph nodes count."),
    _choice("portal_thrombosis", "For CLIP."),
    _choice("morphology", "For CLIP. The diameter alone does not settle it.", (
        "One nodule, up to half the liver", "Several nodules, up to half the liver",
        "Massive, or over half the liver")),
    _extra_choice("over_half_liver", "Tumour fills over half the liver", "For Okuda."),
    _choice("t4_feature", "A major portal or hepatic vein branch is involved, an adjacent organ other than the "
            "gallbladder is invaded, or the visceral peritoneum is perforated."),
    _choice("nodal_spread", "Regional lymph nodes."),
    _choice("distant_spread", "Metastasis beyond the regional lymph nodes."),
    _choice("microvascular_invasion", "From the pathology report."),
    _choice("vascular_invasion", "Of any size. Needed only if macrovascular or microvascular invasion is unknown."),
    _choice("grade", "Histological grade, from well differentiated (I) to undifferentiated (IV).",
            ("I", "II", "III", "IV")),
    _extra_choice("tace_response", "Response to the first TACE", "By mRECIST, 6 to 9 weeks after it.",
                  ("Complete response", "Partial response", "Stable disease", "Progressive disease")),
    _extra("viable_tumour_count", "Viable tumours in the explant", TUMOUR, "", (0, 100), (0, 10),
           help="For RETREAT, after transplant.", whole=True),
    _extra("viable_tumour_size", "Largest viable tumour in the explant", TUMOUR, "cm", (0, 40), (0, 20),
           help="For RETREAT, after transplant."),

    _choice("ascites", levels=("None", "Slight or controlled", "Moderate, severe or refractory")),
    _choice("encephalopathy", levels=("None", "Grade 1 or 2", "Grade 3 or 4")),
    _choice("child_pugh_class", _SHORTCUT, ("A", "B", "C")),
    _number("child_pugh_score", _SHORTCUT, whole=True),
    _choice("albi_grade", "For ERASL. Needed only if bilirubin or albumin is unknown.", ("1", "2", "3")),

    _number("afp", "For a result reported as below a limit, enter the limit.", possible=(0.1, 1e7)),
    _number("bilirubin", "Total bilirubin."),
    _number("albumin"),
    _number("inr", "The ratio, not seconds or a percentage."),
    _number("creatinine"),
    _number("sodium"),
    _number("platelets"),
    _number("ast"),
    _extra("ast_upper_limit", "AST upper limit of normal", BLOOD, "U/L", (1, 200), (25, 60),
           help="Your laboratory's limit, for APRI.", default=40),
    _number("alt"),
    _number("crp"),
    _number("total_protein", "Must be above albumin."),
    _number("neutrophils", _ABSOLUTE),
    _number("lymphocytes", _ABSOLUTE),
    _number("monocytes", _ABSOLUTE),
    _number("eosinophils", _ABSOLUTE),
    _number("afp_l3", "As a percentage of total AFP: 10 means 10%."),
    _extra("dcp_ng_ml", "DCP (PIVKA-II)", BLOOD, "ng/mL", (0.01, 1e5), (0.1, 1000),
           help="For GALAD: the µTASWako assay only. A result in mAU/mL cannot be used."),
)
# fmt: on

INPUTS = {entry.key: entry for entry in _INPUTS}
