"""The dictionary of liver-cancer variables. Ranges are judgement for spotting slips, not published limits.

The words by which each is known in headers are in vocabulary.toml.
"""

import math
from dataclasses import dataclass
from typing import Literal

from hlpl_core.clinical import units
from hlpl_core.clinical.units import Unit

Range = tuple[float, float]
ANY_VALUE: Range = (-math.inf, math.inf)


@dataclass(frozen=True)
class Concept:
    """A variable as medicine knows it: an entry of the dictionary, an input of a score, or a field of a form.

    How one cohort writes it is a `Variable`. A value is a number in the base unit, or a position among `levels`.
    """

    key: str
    label: str
    group: str
    # Positive where more (or yes) is known to go with worse survival, negative with better. The size is how firmly:
    # 1 for what staging systems are built from, 0.5 for established markers, 0.25 for weak or inconsistent ones.
    direction: float = 0
    form: Literal["measure", "stage", "flag", "category"] = "flag"
    units: tuple[Unit, ...] = ()  # the first is offered first, and in the dictionary is the base unit
    possible: Range = ANY_VALUE  # in the base unit
    usual: Range = ANY_VALUE
    step: float | None = None  # hazard ratios are given per this much of the base unit
    skewed: bool = False
    from_pathology: bool = False  # known only once the tumour has been removed
    levels: tuple[str, ...] = ()  # the choices that a form offers
    whole: bool = False
    default: float | None = None  # what a score takes where it is unknown
    help: str = ""

    @property
    def unit(self) -> str:
        return self.units[0].name if self.units else ""

    def find_unit(self, name: str) -> Unit | None:
        return units.find_unit(self.units, name)


def _measure(
    key: str,
    label: str,
    group: str,
    direction: float,
    family: tuple[Unit, ...],
    possible: Range,
    usual: Range,
    step: float | None = None,
) -> Concept:
    """A measurement with no natural step is one that is read on a log scale."""
    return Concept(key, label, group, direction, "measure", family, possible, usual, step, step is None)


PATIENT, TUMOUR, LIVER, BLOOD, STAGE, TREATMENT = GROUPS = (
    "Patient",
    "Tumour",
    "Liver",
    "Blood tests",
    "Stage",
    "Treatment",
)

_CONCEPTS = (
    _measure("age", "Age", PATIENT, 0.25, units.YEARS, (0, 110), (18, 95), 10),
    _measure("height", "Height", PATIENT, 0, units.HEIGHT, (50, 250), (135, 210), 10),
    _measure("weight", "Weight", PATIENT, 0, units.WEIGHT, (10, 350), (35, 160), 10),
    _measure("bmi", "Body mass index", PATIENT, 0, units.BODY_MASS, (8, 150), (14, 50), 5),
    _measure("ecog", "ECOG performance status", PATIENT, 1, units.NO_UNIT, (0, 4), (0, 4), 1),
    _measure("karnofsky", "Karnofsky score", PATIENT, -1, units.NO_UNIT, (10, 100), (30, 100), 10),
    Concept("sex", "Sex", PATIENT, form="category"),
    Concept("diabetes", "Diabetes", PATIENT),
    Concept("dialysis", "Dialysis", PATIENT, 0.25),
    Concept("symptoms", "Symptoms", PATIENT, 0.5),
    _measure("tumour_size", "Largest tumour", TUMOUR, 1, units.LENGTH, (0, 40), (0.5, 20), 1),
    _measure("total_diameter", "Total tumour diameter", TUMOUR, 1, units.LENGTH, (0, 100), (0.5, 35), 1),
    _measure("tumour_count", "Number of tumours", TUMOUR, 1, units.NO_UNIT, (0, 100), (1, 10), 1),
    Concept("multiple_tumours", "Multiple tumours", TUMOUR, 1),
    Concept("vascular_invasion", "Vascular invasion", TUMOUR, 1),
    Concept("macrovascular_invasion", "Macrovascular invasion", TUMOUR, 1),
    Concept("microvascular_invasion", "Microvascular invasion", TUMOUR, 1, from_pathology=True),
    Concept("portal_thrombosis", "Portal vein thrombosis", TUMOUR, 1),
    Concept("nodal_spread", "Lymph node spread", TUMOUR, 1),
    Concept("distant_spread", "Distant spread", TUMOUR, 1),
    Concept("extrahepatic_spread", "Spread outside the liver", TUMOUR, 1),
    Concept("t4_feature", "Major vein or adjacent organ involved", TUMOUR, 1),
    Concept("morphology", "Tumour morphology", TUMOUR, form="category"),
    Concept("satellites", "Satellite nodules", TUMOUR, 0.5, from_pathology=True),
    Concept("grade", "Tumour grade", TUMOUR, 0.5, "stage", from_pathology=True),
    Concept("margin", "Residual tumour", TUMOUR, 0.5, "stage", from_pathology=True),
    Concept("aetiology", "Cause of liver disease", LIVER, form="category"),
    Concept("hepatitis_b", "Hepatitis B", LIVER),
    Concept("hepatitis_c", "Hepatitis C", LIVER),
    Concept("cirrhosis", "Cirrhosis", LIVER, 0.5),
    Concept("fibrosis", "Fibrosis stage", LIVER, 0.25, "stage", from_pathology=True),
    Concept("ascites", "Ascites", LIVER, 0.5, "stage"),
    Concept("encephalopathy", "Encephalopathy", LIVER, 0.5, "stage"),
    Concept("portal_hypertension", "Portal hypertension", LIVER, 0.5),
    Concept("varices", "Varices", LIVER, 0.25),
    _measure("child_pugh_score", "Child-Pugh score", LIVER, 1, units.NO_UNIT, (5, 15), (5, 15), 1),
    Concept("child_pugh_class", "Child-Pugh class", LIVER, 1, "stage"),
    _measure("meld", "MELD score", LIVER, 0.5, units.NO_UNIT, (0, 60), (6, 40), 1),
    _measure("albi", "ALBI score", LIVER, 1, units.NO_UNIT, (-6, 2), (-4, 0), 1),
    Concept("albi_grade", "ALBI grade", LIVER, 1, "stage"),
    _measure("afp", "AFP", BLOOD, 1, units.AFP, (0, 1e7), (1, 5e5)),
    _measure("afp_l3", "AFP-L3", BLOOD, 0.5, units.PERCENT, (0, 100), (0.5, 100), 10),
    _measure("dcp", "DCP (PIVKA-II)", BLOOD, 0.5, units.DCP, (0, 1e7), (5, 1e5)),
    _measure("albumin", "Albumin", BLOOD, -1, units.PROTEIN, (8, 70), (18, 55), 10),
    _measure("total_protein", "Total protein", BLOOD, 0, units.PROTEIN, (20, 150), (45, 100), 10),
    _measure("bilirubin", "Bilirubin", BLOOD, 0.5, units.BILIRUBIN, (0.8, 1400), (3, 170)),
    _measure("creatinine", "Creatinine", BLOOD, 0.25, units.CREATININE, (9, 2200), (30, 530)),
    _measure("inr", "INR", BLOOD, 0.25, units.NO_UNIT, (0.5, 20), (0.8, 5), 0.1),
    _measure("prothrombin_time", "Prothrombin time", BLOOD, 0.25, units.SECONDS, (5, 150), (8, 30), 1),
    _measure("sodium", "Sodium", BLOOD, -0.25, units.SALT, (100, 180), (120, 155), 5),
    _measure("ast", "AST", BLOOD, 0.5, units.ENZYME, (1, 2e4), (5, 1000)),
    _measure("alt", "ALT", BLOOD, 0, units.ENZYME, (1, 2e4), (5, 1000)),
    _measure("alp", "Alkaline phosphatase", BLOOD, 0.5, units.ENZYME, (1, 2e4), (20, 1500)),
    _measure("ggt", "GGT", BLOOD, 0.5, units.ENZYME, (1, 2e4), (5, 2000)),
    _measure("ldh", "LDH", BLOOD, 0.5, units.ENZYME, (10, 5e4), (80, 2500)),
    _measure("crp", "C-reactive protein", BLOOD, 0.5, (Unit("mg/L"), Unit("mg/dL", 10)), (0, 700), (0.2, 250)),
    _measure("platelets", "Platelets", BLOOD, 0, units.PLATELETS, (2, 2000), (30, 700), 50),
    _measure(
        "haemoglobin",
        "Haemoglobin",
        BLOOD,
        -0.25,
        (*units.PROTEIN, Unit("mmol/L", 10 / 0.6206)),
        (20, 250),
        (60, 190),
        10,
    ),
    _measure("white_cells", "White cells", BLOOD, 0, units.CELLS, (0.1, 200), (1.5, 25), 1),
    _measure("neutrophils", "Neutrophils", BLOOD, 0.25, units.CELLS, (0, 100), (0.5, 20), 1),
    _measure("lymphocytes", "Lymphocytes", BLOOD, -0.25, units.CELLS, (0.02, 100), (0.2, 5), 1),
    _measure("monocytes", "Monocytes", BLOOD, 0, units.CELLS, (0, 20), (0, 2), 0.1),
    _measure("eosinophils", "Eosinophils", BLOOD, 0, units.CELLS, (0, 20), (0, 2), 0.1),
    _measure("nlr", "Neutrophil-to-lymphocyte ratio", BLOOD, 0.5, units.NO_UNIT, (0, 500), (0.3, 30)),
    Concept("bclc", "BCLC stage", STAGE, 1, "stage"),
    Concept("cnlc", "CNLC stage", STAGE, 1, "stage"),
    Concept("clip", "CLIP score", STAGE, 1, "stage"),
    Concept("okuda", "Okuda stage", STAGE, 1, "stage"),
    Concept("tnm", "TNM stage", STAGE, 1, "stage"),
    Concept("stage", "Tumour stage", STAGE, 1, "stage"),
    Concept("t_stage", "T stage", STAGE, 1, "stage"),
    Concept("n_stage", "N stage", STAGE, 1, "stage"),
    Concept("m_stage", "M stage", STAGE, 1, "stage"),
    Concept("earlier_treatment", "Earlier treatment", TREATMENT),
    Concept("treatment", "Treatment", TREATMENT, form="category"),
)

CONCEPTS = {concept.key: concept for concept in _CONCEPTS}
STAGING_SYSTEMS = ("bclc", "cnlc", "clip", "okuda", "tnm", "stage")
