"""Invented patients with a known hazard, shaped like Tables 3 and 4 of the HLPL paper.

Three hidden traits (tumour burden, liver damage, inflammation) tie the fields together. Only the fields in
`_log_hazard` affect survival; the rest merely travel with them. Treatment is chosen by stage and liver function.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hlpl_core.arrays import Floats, Ints
from hlpl_core.clinical.scores.liver import CLASS_POINTS, child_pugh_from_findings
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.cohort.cohort import SIMULATED_COLUMN, Cohort
from hlpl_core.cohort.reading import read_cohort
from hlpl_core.cohort.table import check_size, frame_table
from hlpl_core.errors import InputError

# The Weibull baseline, set for 45% deaths.
_SHAPE = 1.1
_SCALE_MONTHS = 50.0
_FOLLOW_UP_MONTHS = (1, 71)  # uniform, for a median of 36
BURDEN, LIVER, INFLAMED, NONE = range(4)

# fmt: off
# Log-normal measurements: median, log SD, trait, correlation with it.
_MEASURES = {
    "ast_u_l": (48, .55, LIVER, .5), "alt_u_l": (40, .6, LIVER, .3), "alp_u_l": (105, .4, BURDEN, .3),
    "ggt_u_l": (78, .8, BURDEN, .3), "ldh_u_l": (215, .3, BURDEN, .3), "inr": (1.1, .1, LIVER, .6),
    "platelets_10e9_l": (155, .42, LIVER, -.5), "creatinine_mg_dl": (.9, .25, NONE, 0),
    "sodium_mmol_l": (138.5, .022, LIVER, -.35), "haemoglobin_g_dl": (12.9, .13, LIVER, -.3),
    "wbc_10e9_l": (5.9, .33, INFLAMED, .6), "neutrophils_10e9_l": (3.6, .42, INFLAMED, .75),
    "lymphocytes_10e9_l": (1.45, .38, INFLAMED, -.4), "monocytes_10e9_l": (.44, .38, INFLAMED, .4),
    "eosinophils_10e9_l": (.13, .7, NONE, 0), "basophils_10e9_l": (.03, .5, NONE, 0),
    "crp_mg_l": (4.5, 1.2, INFLAMED, .7), "dcp_mau_ml": (160, 1.9, BURDEN, .5), "afp_l3_pct": (8, .7, BURDEN, .3),
    "total_protein_g_dl": (7.2, .09, NONE, 0), "direct_bilirubin_mg_dl": (.3, .7, LIVER, .6),
    "prothrombin_time_s": (12.3, .1, LIVER, .6), "aptt_s": (31, .13, LIVER, .3),
    "fibrinogen_g_l": (2.9, .3, INFLAMED, .4), "D-dimer_mg_l": (.6, .9, BURDEN, .2),
    "urea_mmol_l": (5.4, .33, NONE, 0), "uric_acid_mg_dl": (5.5, .26, NONE, 0),
    "potassium_mmol_l": (4.1, .1, NONE, 0), "chloride_mmol_l": (103, .03, NONE, 0),
    "calcium_mmol_l": (2.25, .06, LIVER, -.2), "phosphate_mmol_l": (1.1, .18, NONE, 0),
    "magnesium_mmol_l": (.85, .1, NONE, 0), "bicarbonate_mmol_l": (25, .1, NONE, 0),
    "glucose_mg_dl": (108, .25, NONE, 0), "HbA1c_pct": (5.9, .15, NONE, 0),
    "cholesterol_mg_dl": (165, .22, LIVER, -.2), "triglycerides_mg_dl": (98, .45, NONE, 0),
    "HDL_mg_dl": (45, .28, NONE, 0), "LDL_mg_dl": (98, .3, NONE, 0), "ferritin_ng_ml": (210, .9, INFLAMED, .3),
    "iron_ug_dl": (95, .45, INFLAMED, -.2), "transferrin_g_l": (2.3, .22, LIVER, -.2),
    "prealbumin_mg_l": (175, .35, LIVER, -.5), "cholinesterase_u_l": (5900, .33, LIVER, -.5),
    "bile_acids_umol_l": (11, 1, LIVER, .5), "ammonia_umol_l": (42, .45, LIVER, .3),
    "CEA_ng_ml": (2.7, .65, NONE, 0), "CA19-9_u_ml": (21, .95, LIVER, .2), "CA-125_u_ml": (19, .9, LIVER, .3),
    "MCV_fl": (92, .07, NONE, 0), "RDW_pct": (13.9, .1, LIVER, .3), "haematocrit_pct": (38.5, .12, LIVER, -.3),
    "red_cells_10e12_l": (4.25, .14, LIVER, -.3), "mean_platelet_volume_fl": (10.3, .11, NONE, 0),
    "ESR_mm_h": (17, .8, INFLAMED, .5), "TSH_miu_l": (1.8, .65, NONE, 0), "Vitamin_D_ng_ml": (22, .4, NONE, 0),
    "amylase_u_l": (68, .4, NONE, 0), "lipase_u_l": (38, .5, NONE, 0), "creatine_kinase_u_l": (88, .55, NONE, 0),
    "ICG_retention_pct": (10, .6, LIVER, .6), "liver_stiffness_kpa": (14, .55, LIVER, .6),
    "spleen_length_cm": (11.6, .17, LIVER, .5), "portal_vein_width_mm": (11.8, .14, LIVER, .3),
    "height_cm": (164, .05, NONE, 0), "bmi": (24.2, .15, NONE, 0), "waist_cm": (86, .11, NONE, 0),
    "systolic_pressure_mmhg": (130, .13, NONE, 0), "diastolic_pressure_mmhg": (77, .13, NONE, 0),
    "heart_rate_bpm": (77, .15, INFLAMED, .2), "grip_strength_kg": (28, .28, NONE, 0),
}
# Yes-or-no findings: share with yes, trait, correlation with it.
_FINDINGS = {
    "cirrhosis": (.62, LIVER, .7), "varices": (.26, LIVER, .6), "splenomegaly": (.33, LIVER, .6),
    "portal_hypertension": (.35, LIVER, .7), "jaundice": (.07, LIVER, .6), "leg_oedema": (.11, LIVER, .5),
    "abdominal_pain": (.3, BURDEN, .4), "weight_loss": (.22, BURDEN, .4), "fatigue": (.34, INFLAMED, .3),
    "poor_appetite": (.2, BURDEN, .3), "fever": (.05, INFLAMED, .4), "found_by_screening": (.38, BURDEN, -.5),
    "both_lobes_involved": (.27, BURDEN, .6), "tumour_capsule": (.55, BURDEN, -.2),
    "arterial_enhancement": (.87, NONE, 0), "portal_washout": (.78, NONE, 0), "tumour_necrosis": (.25, BURDEN, .4),
    "intratumoural_fat": (.14, NONE, 0), "bile_duct_dilatation": (.06, BURDEN, .3), "fatty_liver": (.2, NONE, 0),
    "gallstones": (.17, NONE, 0), "diabetes": (.29, NONE, 0), "hypertension": (.42, NONE, 0),
    "coronary_disease": (.1, NONE, 0), "heart_failure": (.04, NONE, 0), "prior_stroke": (.06, NONE, 0),
    "kidney_disease": (.1, NONE, 0), "copd": (.07, NONE, 0), "peptic_ulcer": (.15, NONE, 0),
    "smoking": (.36, NONE, 0), "alcohol_use": (.29, LIVER, .2), "betel_nut_use": (.12, NONE, 0),
    "family_history_of_liver_cancer": (.12, NONE, 0), "antiviral_use": (.37, NONE, 0),
    "statin_use": (.13, NONE, 0), "metformin_use": (.17, NONE, 0), "aspirin_use": (.11, NONE, 0),
    "beta_blocker_use": (.16, LIVER, .3), "diuretic_use": (.13, LIVER, .5), "HBeAg_positive": (.1, NONE, 0),
}
# fmt: on


@dataclass(frozen=True)
class Simulation:
    frame: pd.DataFrame
    log_hazard: Floats

    def survival(self, months: ArrayLike) -> Floats:
        """Each patient's true survival, (n, len(months))."""
        return np.exp(-np.outer(np.exp(self.log_hazard), (np.asarray(months) / _SCALE_MONTHS) ** _SHAPE))


class SimulatedPatients:
    def __init__(self, size: int, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.traits = self.random.normal(size=(4, size))

    @property
    def ids(self) -> np.ndarray:
        return np.array([f"SIM-{number + 1:04d}" for number in range(self.traits.shape[1])], object)

    def score(self, trait: int, correlation: float) -> Floats:
        noise = self.random.normal(size=self.traits.shape[1])
        return correlation * self.traits[trait] + np.sqrt(1 - correlation**2) * noise

    def level(self, trait: int, correlation: float, *sizes: float) -> Ints:
        cuts = [NormalDist().inv_cdf(share) for share in np.cumsum(sizes)[:-1] / sum(sizes)]
        return np.digitize(self.score(trait, correlation), cuts)

    def measure(self, median: float, spread: float, trait: int, correlation: float) -> Floats:
        values = median * np.exp(spread * self.score(trait, correlation).clip(-3.4, 3.4))
        return values.round(max(0, 2 - int(np.floor(np.log10(median))) - (median < 1)))


def simulation(patients: int = 673, fields: int = 127, seed: int = 0) -> Simulation:
    if patients < 1 or fields < 1 or seed < 0:
        raise InputError("A simulated cohort needs at least one patient and one field, and a seed of 0 or more.")
    check_size(patients, fields)
    draw = SimulatedPatients(patients, seed)
    core = _core(draw)
    log_hazard = _log_hazard(core)
    death = _SCALE_MONTHS * (draw.random.exponential(size=patients) / np.exp(log_hazard)) ** (1 / _SHAPE)
    last_seen = draw.random.uniform(*_FOLLOW_UP_MONTHS, patients)

    names = {
        "stage": ("I", "II", "III", "IV"),
        "treatment": ("No surgery", "Ablation", "Resection"),
        "vascular_invasion": ("No", "Yes"),
        "ascites": ("None", "Mild", "Severe"),
        "sex": ("Male", "Female"),
        "child_pugh_class": ("A", "B", "C"),
        "grade": ("G1", "G2", "G3", "G4"),
        "aetiology": ("Hepatitis B", "Hepatitis C", "Alcohol", "Metabolic", "Other"),
    }
    columns = {name: np.array(names[name], object)[cells] if name in names else cells for name, cells in core.items()}
    for name, recipe in _MEASURES.items():
        columns[name] = draw.measure(*recipe)
    for name, (share, trait, correlation) in _FINDINGS.items():
        columns[name] = np.array(["No", "Yes"], object)[draw.level(trait, correlation, 1 - share, share)]
    for extra in range(fields - len(columns)):
        columns[f"marker_{extra + 1}"] = draw.measure(10, 0.5, NONE, 0)
    columns["child_pugh_class"] = np.array(names["child_pugh_class"], object)[_possible_class(core, columns["inr"])]
    frame = pd.DataFrame(dict(list(columns.items())[:fields]))
    for name in frame.columns[5:]:
        share = draw.random.choice([0, 0.02, 0.05] if name in core else [0, 0.02, 0.05, 0.1, 0.2])
        frame[name] = frame[name].mask(draw.random.random(patients) < share)
    outcome = {
        SIMULATED_COLUMN: draw.ids,
        "os_months": np.minimum(death, last_seen).round(1),
        "os_status": np.where(death <= last_seen, "Dead", "Alive"),
    }
    return Simulation(pd.concat([pd.DataFrame(outcome), frame], axis=1), log_hazard)


def simulate(patients: int = 673, fields: int = 127, seed: int = 0) -> Cohort:
    """A cohort of `patients` invented people with `fields` clinical variables, some of them with gaps.

    Death follows a Weibull proportional-hazards model, and follow-up ends uniformly between 1 and 71 months.
    `simulation`, with the same arguments, gives each patient's true survival.
    """
    return read_cohort(frame_table(simulation(patients, fields, seed).frame, "simulated cohort"))


def _core(draw: SimulatedPatients) -> dict[str, Any]:
    """The main fields, with levels as positions."""
    operable = -0.55 * draw.score(BURDEN, 0.95) - 0.35 * draw.traits[LIVER] + 0.758 * draw.score(NONE, 0)
    cuts = [NormalDist().inv_cdf(share) for share in (210 / 673, 390 / 673)]
    return {
        "stage": draw.level(BURDEN, 0.85, 120, 210, 230, 113),
        "treatment": np.digitize(operable, cuts),
        "tumour_size_cm": draw.measure(4.4, 0.55, BURDEN, 0.7).round(1),
        "age_years": (61.5 + 10.2 * draw.score(NONE, 0)).clip(20, 95).round(),
        "sex": draw.level(NONE, 0, 452, 221),
        "afp_ng_ml": np.maximum(draw.measure(55, 2.4, BURDEN, 0.45), 0.6),
        "albumin_g_dl": (3.85 + 0.5 * draw.score(LIVER, -0.7)).clip(1.9, 5.4).round(1),
        "bilirubin_mg_dl": draw.measure(0.95, 0.55, LIVER, 0.65),
        "tumour_count": 1 + draw.level(BURDEN, 0.55, 56, 20, 11, 7, 4, 2),
        "vascular_invasion": draw.level(BURDEN, 0.65, 77, 23),
        "ecog": draw.level(BURDEN, 0.35, 58, 28, 10, 4),
        "ascites": draw.level(LIVER, 0.7, 80, 15, 5),
        "nlr": draw.measure(2.5, 0.55, INFLAMED, 0.85),
        "child_pugh_class": draw.level(LIVER, 0.88, 72, 23, 5),
        "grade": draw.level(BURDEN, 0.3, 16, 48, 30, 6),
        "aetiology": draw.level(NONE, 0, 47, 26, 12, 10, 5),
    }


def _possible_class(core: dict[str, Any], inr: Floats) -> Ints:
    """The Child-Pugh class that was drawn, or the nearest that the patient's other values allow."""
    findings = {"albumin": 10 * core["albumin_g_dl"], "bilirubin": 17.1 * core["bilirubin_mg_dl"], "inr": inr}
    points = child_pugh_from_findings(ScoreInputs(findings | {"ascites": core["ascites"].astype(float)}))[0]
    return np.clip(core["child_pugh_class"], *np.searchsorted(CLASS_POINTS[:, 1], [points.low, points.high]))


def _log_hazard(core: dict[str, Any]) -> Floats:
    afp = np.log(core["afp_ng_ml"] / 55) / 2.4
    size = np.log(core["tumour_size_cm"] / 4.4) / 0.55
    log_hazard: Floats = (
        np.array([-0.4, -0.2, 0.1, 0.6])[core["stage"]]
        + np.array([0.25, -0.05, -0.3])[core["treatment"]]
        + 0.18 * size
        + 0.2 * afp
        + 0.15 * np.maximum(afp, 0) * np.maximum(size, 0)
        + 0.035 * np.maximum(core["age_years"] - 65, 0)
        + 0.7 * np.maximum(3.9 - core["albumin_g_dl"], 0)
        + 0.25 * np.log(core["bilirubin_mg_dl"])
        + 0.3 * core["vascular_invasion"]
        + 0.15 * core["ecog"]
        + 0.15 * core["ascites"]
        + 0.3 * np.log(core["nlr"] / 2.5)
    )
    return log_hazard - 0.45
