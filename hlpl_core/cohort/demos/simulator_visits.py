"""Invented patients after embolisation, whose AFP, tumour size and liver function drift and drive the hazard.

Each patient has a pace of tumour growth and a pace of liver failure. Measurements move in a straight line (on the log
scale, but for albumin), and the log hazard is a weighted sum of them. So survival is Gompertz, and known exactly.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import SIMULATED_COLUMN
from hlpl_core.cohort.demos.simulator import BURDEN, LIVER, NONE, SimulatedPatients

_FOLLOW_UP_MONTHS = (18, 66)  # uniform
_GAP_MONTHS = (2, 4.5)  # between visits; uniform, and unrelated to the patient's state
_LAST_VISIT_MONTH = 36
_MISSED = 0.06  # the share of blood tests that are not done at a later visit
_HAZARD = 0.014  # per month, of a typical patient at the start
# The log hazard ratios of the current log AFP, log size, albumin (g/L) and log bilirubin.
_WEIGHTS = np.array([0.16, 0.75, -0.06, 0.4])
_TYPICAL = np.array([np.log(80), np.log(5.5), 37, np.log(17)])
_NOISE = np.array([0.2, 0.05, 1.0, 0.1])  # of each measurement


@dataclass(frozen=True)
class VisitSimulation:
    frame: pd.DataFrame  # a row for each visit
    log_hazard: Floats  # (n,): per month, at the start
    slope: Floats  # (n,): its change each month

    def survival(self, months: ArrayLike, at: float = 0) -> Floats:
        """(n, len(months)): the true chance of living `months` longer, for a patient alive at month `at`."""
        hazard = np.exp(self.log_hazard + self.slope * at)
        growth = np.expm1(np.outer(self.slope, np.asarray(months))) / self.slope[:, None]
        return np.exp(-hazard[:, None] * growth)


def embolisations(patients: int = 700, seed: int = 0) -> VisitSimulation:
    draw = SimulatedPatients(patients, seed)
    random = draw.random
    age = (63 + 10 * draw.score(NONE, 0)).clip(25, 90).round()
    invasion = draw.level(BURDEN, 0.5, 85, 15)
    spreads = [(1.9, BURDEN, 0.45), (0.42, BURDEN, 0.7), (4, LIVER, -0.7), (0.4, LIVER, 0.65)]
    start = _TYPICAL + np.column_stack([sd * draw.score(trait, link).clip(-2.5, 2.5) for sd, trait, link in spreads])
    growth = (0.3 + draw.score(BURDEN, 0.15)).clip(-1.6, 2.5)
    failure = (0.5 + draw.score(LIVER, 0.15)).clip(-0.8, 2.5)
    drift = np.column_stack([0.13 * growth, 0.03 * growth, -0.17 * failure, 0.022 * failure])
    log_hazard = np.log(_HAZARD) + (start - _TYPICAL) @ _WEIGHTS + 0.012 * (age - 63) + 0.45 * invasion
    slope = drift @ _WEIGHTS

    # The cumulative hazard is inverted. Where it falls fast enough, the patient never dies of the disease.
    reach = slope * random.exponential(size=patients) / np.exp(log_hazard)
    death = np.where(reach > -1, np.log1p(reach.clip(min=1e-12 - 1)) / slope, np.inf)
    last_seen = random.uniform(*_FOLLOW_UP_MONTHS, patients)
    follow_up = np.minimum(death, last_seen).round(1)

    gaps = random.uniform(*_GAP_MONTHS, (patients, _LAST_VISIT_MONTH // _GAP_MONTHS[0]))
    planned = np.column_stack([np.zeros(patients), gaps.cumsum(axis=1)]).round(1)
    patient, number = np.nonzero((planned == 0) | (planned < np.minimum(follow_up, _LAST_VISIT_MONTH)[:, None]))
    months = planned[patient, number]
    measured = start[patient] + drift[patient] * months[:, None] + random.normal(0, _NOISE, (len(patient), 4))
    log_afp, log_size, albumin, log_bilirubin = measured.T
    frame = pd.DataFrame(
        {
            SIMULATED_COLUMN: draw.ids[patient],
            "visit_month": months,
            "os_months": follow_up[patient],
            "os_status": np.where(death <= last_seen, "Dead", "Alive")[patient],
            "age_years": age[patient],
            "sex": np.array(["Male", "Female"], object)[draw.level(NONE, 0, 82, 18)][patient],
            "macrovascular_invasion": np.array(["No", "Yes"], object)[invasion][patient],
            "afp_ng_ml": np.exp(log_afp).clip(0.6, 1e6).round(1),
            "largest_tumour_cm": np.exp(log_size).clip(0.5, 30).round(1),
            "albumin_g_l": albumin.clip(15, 55).round(),
            "bilirubin_umol_l": np.exp(log_bilirubin).round(),
        }
    )
    for name in ("afp_ng_ml", "albumin_g_l", "bilirubin_umol_l"):
        frame[name] = frame[name].mask((number > 0) & (random.random(len(frame)) < _MISSED))
    return VisitSimulation(frame, log_hazard, slope)
