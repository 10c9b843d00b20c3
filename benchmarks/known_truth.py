"""What the simulations with a known answer share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import hlpl_core as hlpl
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.model.card import Estimate

MEAN_SURVIVAL = 30  # months, at a log hazard of 0


@dataclass(frozen=True)
class Trial:
    """One simulated cohort's estimates, beside the truth."""

    truth: np.ndarray
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    false_claim: bool | None = None

    @classmethod
    def of(cls, truth: Sequence[float], estimates: Sequence[Estimate], false_claim: bool | None = None) -> "Trial":
        return cls(np.array(truth), *np.array([(e.value, e.low, e.high) for e in estimates]).T, false_claim)


def followed(random: np.random.Generator, death: np.ndarray, follow_up: str = "usual") -> pd.DataFrame:
    """Months and event, from each patient's time of death, under one pattern of follow-up."""
    last_seen = random.uniform(*{"short": (2, 10), "capped": (12, 90)}.get(follow_up, (20, 90)), len(death))
    if follow_up == "capped":  # closed at two years, but for two stragglers
        last_seen = np.minimum(last_seen, 24)
        last_seen[np.flatnonzero(death > 25)[:2]] = 24.1
    if follow_up == "whole years":
        death, last_seen = 12 * np.ceil(death / 12), 12 * np.floor(last_seen / 12)
    return pd.DataFrame({"months": np.minimum(death, last_seen).round(2), "death": (death <= last_seen).astype(int)})


def deaths(random: np.random.Generator, log_hazard: np.ndarray) -> np.ndarray:
    return random.exponential(MEAN_SURVIVAL * np.exp(-log_hazard))


def gaps_by_outcome(random: np.random.Generator, frame: pd.DataFrame) -> np.ndarray:
    """About 30% of patients, most of whom died early."""
    early = (frame["death"] == 1) & (frame["months"] < 18)
    return random.random(len(frame)) < np.where(early, 0.5, 0.15)


def cohort_of(frame: pd.DataFrame, **options: Any) -> Cohort:
    predictors = [name for name in frame if name not in ("months", "death")]
    outcome = {"time": "months", "time_unit": "months", "event": "death", "event_value": 1}
    return hlpl.read_cohort(frame, **outcome, include=predictors, **options)
