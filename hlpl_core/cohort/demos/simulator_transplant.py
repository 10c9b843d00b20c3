"""Invented transplant recipients. Recurrence follows tumour burden, AFP, inflammation and what the explant shows."""

import numpy as np
import pandas as pd

from hlpl_core.cohort.cohort import SIMULATED_COLUMN
from hlpl_core.cohort.demos.simulator import BURDEN, INFLAMED, LIVER, NONE, SimulatedPatients


def transplants(patients: int = 466, seed: int = 0) -> pd.DataFrame:
    draw = SimulatedPatients(patients, seed)
    random = draw.random
    words = np.array(["No", "Yes"], object)
    count = 1 + draw.level(BURDEN, 0.5, 50, 22, 12, 7, 5, 4)
    size = draw.measure(3.4, 0.58, BURDEN, 0.75).round(1)
    afp = np.maximum(draw.measure(35, 2.2, BURDEN, 0.45), 0.8)
    neutrophils = draw.measure(2.9, 0.5, INFLAMED, 0.8)
    lymphocytes = draw.measure(1.0, 0.45, INFLAMED, -0.4)
    macro = draw.level(BURDEN, 0.6, 91, 9)
    micro = draw.level(BURDEN, 0.55, 64, 36)
    grade = draw.level(BURDEN, 0.35, 14, 54, 28, 4)
    treated = draw.level(NONE, 0, 55, 45)
    viable_size = (size * random.lognormal(0.08 - 0.3 * treated, 0.25)).round(1)
    viable_count = count + random.poisson(0.3 * count)
    log_hazard = (
        0.75 * np.log(viable_size / 3.4)
        + 0.1 * np.minimum(viable_count, 6)
        + 0.17 * np.log(afp / 35)
        + 0.3 * np.log(neutrophils / lymphocytes / 2.9)
        + 0.6 * macro
        + 0.9 * micro
        + 0.35 * (grade - 1)
    )
    # Most recurrences come early, and some patients never have one.
    budget = random.exponential(size=patients) / np.exp(log_hazard - 1.55)
    recurrence = np.where(budget < 1, 2 - 17 * np.log1p(-budget.clip(max=1 - 1e-9)), np.inf)
    last_seen = random.uniform(14, 88, patients)
    frame = pd.DataFrame(
        {
            SIMULATED_COLUMN: draw.ids,
            "centre": np.array(["Centre 1", "Centre 2", "Centre 3"], object)[draw.level(BURDEN, 0.1, 243, 154, 69)],
            "recurrence_months": np.minimum(recurrence, last_seen).round(1),
            "recurrence": words[(recurrence <= last_seen).astype(int)],
            "age_years": (52.7 + 8.8 * draw.score(NONE, 0)).clip(19, 80).round(),
            "sex": np.array(["Male", "Female"], object)[draw.level(NONE, 0, 86, 14)],
            "bmi": draw.measure(24, 0.14, NONE, 0),
            "hepatitis_b": words[draw.level(NONE, 0, 18, 82)],
            "diabetes": words[draw.level(NONE, 0, 80, 20)],
            "treated_before_transplant": words[treated],
            "tumour_count": count,
            "largest_tumour_cm": size,
            "total_diameter_cm": (size * (1 + (count - 1) * random.uniform(0.3, 0.7, patients))).round(1),
            "macrovascular_invasion": words[macro],
            "extrahepatic_spread": "No",
            "afp_ng_ml": afp,
            "neutrophils_10e9_l": neutrophils,
            "lymphocytes_10e9_l": lymphocytes,
            "platelets_10e9_l": draw.measure(95, 0.55, LIVER, -0.5),
            "haemoglobin_g_l": draw.measure(120, 0.15, LIVER, -0.4),
            "albumin_g_l": draw.measure(36, 0.15, LIVER, -0.7),
            "bilirubin_umol_l": draw.measure(27, 0.8, LIVER, 0.7),
            "creatinine_umol_l": draw.measure(68, 0.25, NONE, 0),
            "inr": draw.measure(1.25, 0.16, LIVER, 0.7),
            "ast_u_l": draw.measure(45, 0.6, LIVER, 0.4),
            "alt_u_l": draw.measure(34, 0.6, LIVER, 0.3),
            "ggt_u_l": draw.measure(65, 0.8, BURDEN, 0.3),
            "sodium_mmol_l": draw.measure(139, 0.02, LIVER, -0.3),
            "microvascular_invasion": words[micro],
            "grade": np.array(["I", "II", "III", "IV"], object)[grade],
            "viable_tumour_count": viable_count,
            "largest_viable_tumour_cm": viable_size,
            "satellite_nodules": words[draw.level(BURDEN, 0.5, 78, 22)],
            "explant_necrosis": words[draw.level(NONE, 0, 65, 35) | treated & (random.random(patients) < 0.5)],
        }
    )
    for name in ("bmi", "ggt_u_l", "sodium_mmol_l", "haemoglobin_g_l"):
        frame[name] = frame[name].mask(random.random(patients) < 0.05)
    return frame
