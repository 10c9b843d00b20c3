"""Predicted against true cumulative incidence, under each protocol that uses time, in simulated resections."""

import numpy as np
import pandas as pd

import hlpl_core as hlpl
from hlpl_core.cohort.demos.simulator_competing import resections

_MONTHS = 24


def errors(protocol: str, seed: int) -> dict[str, float]:
    """In new patients, at two years: the error of the mean risk, and the mean error of a patient's."""
    frame = resections(1000, seed).frame
    cohort = hlpl.read_cohort(frame, time="recurrence_months", event="recurrence", death="competes")
    model = hlpl.fit(cohort, hlpl.get_protocol(protocol, patients={"without_competing_before": 0}), seed)
    new = resections(2000, 100 + seed)
    error = model.predict(new.frame, _MONTHS)[f"risk_{_MONTHS}"] - new.incidence([_MONTHS])[:, 0]
    return {"of the mean": abs(error.mean()), "of a patient": error.abs().mean()}


if __name__ == "__main__":
    protocols = ("hlpl", "cox", "hlpl-paper", "early-recurrence", "transplant")
    found = {name: pd.DataFrame([errors(name, seed) for seed in range(3)]).apply(np.mean) for name in protocols}
    print(pd.DataFrame(found).T.round(3))
