"""How a model of visits does from each landmark, beside a model of baseline values alone."""

import numpy as np
import pandas as pd

from hlpl_core.figures import validation
from hlpl_core.model.model import Model
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.study.visits import LandmarkScores, landmark_scores
from hlpl_core.wording import count, duration, listing


def by_landmark(evaluations: dict[float, Evaluation]) -> list[Block]:
    scores = landmark_scores(evaluations)
    if not scores:
        return [finding("No landmark has events enough to measure the model.")]
    table = pd.DataFrame(
        {
            "Landmark, months": f"{score.landmark:g}",
            "Patients": f"{score.c_index.n:,}",
            "Events": f"{score.events:,}",
            "C-index": interval(score.c_index, 3),
            "Baseline values only": interval(score.baseline_c_index, 3),
            "Gain in C": interval(score.gain, 3, True),
            "Scaled Brier (IPA)": interval(score.scaled_brier),
        }
        for score in scores
    )
    times = np.array([score.landmark for score in scores])
    lines = {
        name: (times, np.array([[found.value, found.low, found.high] for found in estimates]).T)
        for name, estimates in {
            "With the latest values": [score.c_index for score in scores],
            "Baseline values only": [score.baseline_c_index for score in scores],
        }.items()
    }
    xaxis = {"title": "Landmark, months since baseline", "tickvals": times}
    window = duration(next(iter(evaluations.values())).timeline.limit)
    return [
        finding(_verdict(scores)),
        Plot("C-index at each landmark", validation.banded_lines(lines, xaxis=xaxis, yaxis={"title": "C-index"})),
        Grid("Performance at each landmark", table),
        note(
            f"At each landmark, the patients still free of the event are scored from their visits up to then, for the "
            f"next {window}. Bands are 95% intervals. Gains are on the same patients."
        ),
    ]


def _verdict(scores: list[LandmarkScores]) -> str:
    later = [score for score in scores if score.landmark]
    if better := [score for score in later if score.gain.low > 0]:
        most = max(better, key=lambda score: score.gain.low)
        return (
            f"Later visits improve the ranking at {listing(f'{score.landmark:g}' for score in better)} months. At "
            f"{most.landmark:g}, the C-index is {most.c_index.value:.2f} with the latest values and "
            f"{most.baseline_c_index.value:.2f} with baseline values only."
        )
    return "Later visits do not clearly improve on baseline values." if later else "Only baseline could be tested."


def starting_from(evaluation: Evaluation) -> list[Block]:
    """To go with figures that are of one landmark."""
    if evaluation.landmark is None:
        return []
    start = f"{duration(evaluation.landmark)} after baseline" if evaluation.landmark else "baseline"
    patients = count(len(evaluation.once.outcome), "patient")
    return [Text(f"These figures are from {start}, in {patients} still free of the event. Times count from then.")]


def method(model: Model) -> list[Block]:
    if (landmarks := model.landmarks) is None:
        return []
    changing = listing((model.variables[p].label for p in landmarks.varying), 20)
    values = "first value, the latest value and the change" if len(landmarks.changing) else "first and latest values"
    said = (
        f"One model was fitted to the patients still free of the event at each of "
        f"{listing((f'{months:g}' for months in landmarks.times), 20)} months after baseline, with follow-up closed "
        f"{duration(model.timeline.limit)} later (van Houwelingen's landmark supermodel). It saw the landmark, and the "
        f"{values}, up to the landmark, of {changing}. The number and spacing of "
        "visits were not predictors. All of a patient's rows shared a fold. Table 1, hazard ratios and clusters "
        "describe baseline."
    )
    return [Text(said, lead="Visits.")]
