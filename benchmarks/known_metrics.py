"""Performance figures and recalibrated ranges with a known answer, for one fitted model in fresh patients."""

from functools import cache, partial

import numpy as np
import pandas as pd
from known_truth import MEAN_SURVIVAL, Trial, cohort_of, deaths, followed

import hlpl_core as hlpl
from hlpl_core.model.model import Model

PROBES = pd.DataFrame({"first": [-1.0, 0, 1], "second": [-0.5, 0, 0.5]})


def log_hazard(patients: pd.DataFrame) -> np.ndarray:
    return (0.6 * patients["first"] + 0.4 * patients["second"]).to_numpy()


def sample(seed: int, size: int, follow_up: str = "usual", shift: float = 0, slope: float = 1) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    patients = pd.DataFrame(random.normal(size=(size, 2)).round(2), columns=["first", "second"])
    return followed(random, deaths(random, shift + slope * log_hazard(patients)), follow_up).join(patients)


@cache
def model() -> Model:
    return hlpl.fit(cohort_of(sample(10**6, 3000)), "cox", workers=1)


@cache
def true_metrics(months: float) -> dict[str, float]:
    """From each patient's true risk, so with no censoring and no noise."""
    patients = sample(10**6 + 1, 100_000)
    predicted = 1 - model().predict(patients, [months])[f"survival_{months:g}"].to_numpy()
    risk = -np.expm1(-months / MEAN_SURVIVAL * np.exp(log_hazard(patients)))
    ordered = risk[np.argsort(predicted)]
    return {
        "auc": ordered @ np.cumsum(1 - ordered) / risk.sum() / (1 - risk).sum(),
        "brier": np.mean((predicted - risk) ** 2 + risk * (1 - risk)),
        "observed_expected": risk.mean() / predicted.mean(),
    }


def metrics(seed: int, size: int, follow_up: str = "usual", months: float = 24) -> Trial:
    """AUC, Brier score and observed over expected. The false claim is that the level of risk is wrong."""
    found = hlpl.validate(model(), cohort_of(sample(seed, size, follow_up)), seed=seed).evaluation.at(months)
    truth, ratio = true_metrics(months), found["observed_expected"]
    claimed = not ratio.low <= truth["observed_expected"] <= ratio.high
    return Trial.of(list(truth.values()), [found[name] for name in truth], claimed)


def recalibrated(
    seed: int, size: int, follow_up: str = "usual", months: float = 24, shift: float = 0, slope: float = 1
) -> Trial:
    """The survival of a low-, a middle- and a high-risk patient, at a hospital whose hazards may differ."""
    new = hlpl.validate(model(), cohort_of(sample(seed, size, follow_up, shift, slope))).recalibrated()
    months = min(months, new.timeline.limit)
    truth = np.exp(-months / MEAN_SURVIVAL * np.exp(shift + slope * log_hazard(PROBES)))
    return Trial(truth, *new.predict(PROBES, [months]).filter(like=f"survival_{months:g}").to_numpy().T)


CASES = {
    "Metrics: capped at the horizon, two stragglers, n 400": partial(metrics, size=400, follow_up="capped"),
    "Metrics: times in whole years, n 400": partial(metrics, size=400, follow_up="whole years"),
    "Metrics: under 10 months, n 600": partial(metrics, size=600, follow_up="short", months=6),
    "Metrics: n 80": partial(metrics, size=80),
    "Recalibration: calibrated already, n 40": partial(recalibrated, size=40),
    "Recalibration: hazards 1.8 times, n 35": partial(recalibrated, size=35, shift=0.6),
    "Recalibration: hazards 0.6 times, slope 0.7, n 300": partial(recalibrated, size=300, shift=-0.5, slope=0.7),
    "Recalibration: under 10 months, n 2,000": partial(recalibrated, size=2000, follow_up="short", months=6),
    "Recalibration: whole years, hazards 1.5 times, n 600": partial(
        recalibrated, size=600, follow_up="whole years", shift=0.4
    ),
}
