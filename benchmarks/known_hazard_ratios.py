"""Hazard ratios with a known answer. Errors are in log hazard."""

from functools import partial

import numpy as np
import pandas as pd
from known_truth import Trial, cohort_of, deaths, followed, gaps_by_outcome

import hlpl_core as hlpl
from hlpl_core.stats.hazard_ratios import effects_table
from hlpl_core.study.inference.published import published_table
from hlpl_core.study.stages import Stages

FOUR, EIGHT = (1, 1, 2, 0.5), (1, 1, 2, 0.5, 1, 1.5, 0.7, 1)


def _trial(rows: pd.DataFrame, truth: np.ndarray, false_claim: bool) -> Trial:
    return Trial(truth, *np.log(rows[["hazard_ratio", "low", "high"]].to_numpy()).T, false_claim)


def levels(
    seed: int, patients: int, ratios: tuple[float, ...], gaps: str = "", follow_up: str = "usual"
) -> Trial | None:
    """Causes with these ratios, age higher in the second, and a marker of no effect that goes with age.

    None where a cause was too rare to have a row of its own, so that the table no longer matches the truth.
    """
    random = np.random.default_rng(seed)
    cause = random.integers(len(ratios), size=patients)
    age = random.normal(60, 9, patients) + 10 * (cause == 1)
    marker = (age - 60) / 15 + random.normal(size=patients)
    frame = followed(random, deaths(random, np.log(ratios)[cause] + 0.03 * (age - 60)), follow_up)
    names = [f"cause {letter}" for letter in "pqrstuvw"[: len(ratios)]]
    frame = frame.assign(cause=np.array(names, object)[cause], age=age.round(), marker=marker.round(2))
    for name in ("cause", "marker") if gaps else ():
        by_age = random.random(patients) < np.where(age > 62, 0.45, 0.15)
        frame.loc[gaps_by_outcome(random, frame) if gaps == "outcome" else by_age, name] = np.nan
    table = published_table(cohort_of(frame, columns={"cause": {"levels": names}}), seed=seed).pooled
    claimed = bool(table.loc[table["variable"] == "Marker", "p"].item() < 0.05)
    rows = table[table["variable"] == "Cause"]
    return _trial(rows, np.log(ratios[1:]), claimed) if len(rows) == len(ratios) - 1 else None


def idle_with_gaps(seed: int, together: bool, patients: int = 400) -> Trial:
    """The Risk factors screen, for a grade of no effect that is missing mostly in those who died early."""
    random = np.random.default_rng(seed)
    size = random.normal(size=patients)
    frame = followed(random, deaths(random, 0.6 * size))
    grade = random.choice(np.array(["none", "mild", "severe"], object), patients, p=[0.45, 0.35, 0.2])
    frame = frame.assign(burden=size.round(2), inflammation=grade)
    frame.loc[gaps_by_outcome(random, frame), "inflammation"] = np.nan
    screened = Stages.final(cohort_of(frame), hlpl.get_protocol(screen={"alpha": 1}), seed).screened
    table = effects_table(screened.model.effects if together else screened.univariable)
    rows = table[table["variable"] == "Inflammation"]
    return _trial(rows, np.zeros(2), bool(rows["variable_p"].iloc[0] < 0.05))


CASES = {
    "Ratios: 4 levels, 30% gaps by age, n 1,500": partial(levels, patients=1500, ratios=FOUR, gaps="age"),
    "Ratios: 8 levels, 30% gaps by outcome, n 1,000": partial(levels, patients=1000, ratios=EIGHT, gaps="outcome"),
    "Ratios: 30% gaps by outcome, n 120": partial(levels, patients=120, ratios=FOUR, gaps="outcome"),
    "Ratios: times in whole years, n 600": partial(levels, patients=600, ratios=FOUR, follow_up="whole years"),
    "Ratios: capped follow-up, gaps, n 400": partial(levels, patients=400, ratios=FOUR, gaps="age", follow_up="capped"),
    "Ratios: under 10 months, gaps, n 600": partial(levels, patients=600, ratios=FOUR, gaps="age", follow_up="short"),
    "Ratios: screened alone, gaps by outcome, n 400": partial(idle_with_gaps, together=False),
    "Ratios: screened together, gaps by outcome, n 400": partial(idle_with_gaps, together=True),
}
