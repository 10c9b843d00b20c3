"""Invented resections. The tumour drives recurrence; age and liver function drive death before it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import SIMULATED_COLUMN
from hlpl_core.cohort.demos.simulator import BURDEN, LIVER, NONE, SimulatedPatients

_FOLLOW_UP_MONTHS = (12, 96)  # uniform
_MONTHS_AFTER_RECURRENCE = 28  # mean survival


@dataclass(frozen=True)
class CompetingSimulation:
    """Both cause-specific hazards are constant in time, so the truth has a closed form."""

    frame: pd.DataFrame
    recurrence_hazard: Floats  # (n,), per month
    death_hazard: Floats  # (n,), per month, before any recurrence

    def survival(self, months: ArrayLike) -> Floats:
        """(n, len(months)): the true chance of being alive with no recurrence."""
        return np.exp(-np.outer(self.recurrence_hazard + self.death_hazard, np.asarray(months)))

    def incidence(self, months: ArrayLike) -> Floats:
        """(n, len(months)): the true cumulative incidence of recurrence."""
        share = self.recurrence_hazard / (self.recurrence_hazard + self.death_hazard)
        return share[:, None] * (1 - self.survival(months))

    def competing_incidence(self, months: ArrayLike) -> Floats:
        """(n, len(months)): the true cumulative incidence of death before recurrence."""
        return 1 - self.survival(months) - self.incidence(months)


def resections(patients: int = 800, seed: int = 0) -> CompetingSimulation:
    draw = SimulatedPatients(patients, seed)
    random = draw.random
    words = np.array(["No", "Yes"], object)
    age = (66 + 10 * draw.score(NONE, 0)).clip(25, 92).round()
    size = draw.measure(4.2, 0.55, BURDEN, 0.7).round(1)
    count = 1 + draw.level(BURDEN, 0.45, 72, 18, 7, 3)
    afp = np.maximum(draw.measure(30, 2.1, BURDEN, 0.45), 0.8)
    invasion = draw.level(BURDEN, 0.55, 65, 35)
    albumin = (39 + 4.5 * draw.score(LIVER, -0.75)).clip(22, 52).round()
    bilirubin = draw.measure(14, 0.45, LIVER, 0.65)
    cirrhosis = draw.level(LIVER, 0.7, 45, 55)
    recurrence_hazard = 0.0105 * np.exp(
        0.55 * np.log(size / 4.2) + 0.3 * (count - 1) + 0.13 * np.log(afp / 30) + 0.6 * invasion
    )
    death_hazard = 0.004 * np.exp(
        0.07 * (age - 66) - 0.09 * (albumin - 39) + 0.6 * np.log(bilirubin / 14) + 0.4 * cirrhosis
    )
    recurrence = random.exponential(1 / recurrence_hazard)
    death_first = random.exponential(1 / death_hazard)
    recurs = recurrence < death_first
    death = np.where(recurs, recurrence + random.exponential(_MONTHS_AFTER_RECURRENCE, patients), death_first)
    last_seen = random.uniform(*_FOLLOW_UP_MONTHS, patients)
    frame = pd.DataFrame(
        {
            SIMULATED_COLUMN: draw.ids,
            "recurrence_months": np.min([recurrence, death_first, last_seen], axis=0).round(1),
            "recurrence": words[(recurs & (recurrence <= last_seen)).astype(int)],
            "os_months": np.minimum(death, last_seen).round(1),
            "os_status": np.where(death <= last_seen, "Dead", "Alive"),
            "age_years": age,
            "sex": np.array(["Male", "Female"], object)[draw.level(NONE, 0, 78, 22)],
            "largest_tumour_cm": size,
            "tumour_count": count,
            "microvascular_invasion": words[invasion],
            "afp_ng_ml": afp,
            "albumin_g_l": albumin,
            "bilirubin_umol_l": bilirubin,
            "cirrhosis": words[cirrhosis],
            "platelets_10e9_l": draw.measure(165, 0.4, LIVER, -0.5),
            "diabetes": words[draw.level(NONE, 0, 73, 27)],
        }
    )
    return CompetingSimulation(frame, recurrence_hazard, death_hazard)
