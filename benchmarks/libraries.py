"""The CPU time of HLPL's own statistics beside the library that could replace them."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd
import shap
from lifelines import CoxPHFitter

import hlpl_core as hlpl
from hlpl_core.arrays import Floats
from hlpl_core.cohort.demos.simulator import simulation
from hlpl_core.outcome import Outcome
from hlpl_core.stats.cox import fit_cox
from hlpl_core.stats.cox_inference import lifelines_cox
from hlpl_core.stats.fine_gray import fit_fine_gray
from hlpl_core.stats.matching import nearest_pairs
from hlpl_core.stats.weighted_cox import fit_weighted_cox
from hlpl_core.threads import one_thread


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    print(f"| {name} | {seconds(ours):.2g} s | {seconds(theirs):.2g} s |", flush=True)


def patients(size: int) -> tuple[Floats, Outcome]:
    random = np.random.default_rng(0)
    design = random.normal(size=(size, 10))
    months = random.exponential(24 * np.exp(design[:, 0] / 2))
    status = random.choice(3, size, p=[0.3, 0.5, 0.2])
    return design, Outcome(months, status == 1, status == 2)


def imputed_cox(size: int, copies: int) -> None:
    design, outcome = patients(size)
    start = fit_cox(design, outcome).coefficients + 0.01  # as near as another imputation's
    compare(
        f"Cox models of {copies} imputations, {size:,} × 10 (lifelines)",
        lambda: [fit_cox(design, outcome, start=start) for _ in range(copies)],
        lambda: [lifelines_cox(design, outcome, start) for _ in range(copies)],
    )


def robust_cox(size: int) -> None:
    design, outcome = patients(size)
    weights = np.random.default_rng(0).uniform(0.1, 1, size)
    frame = pd.DataFrame({"x": design[:, 0], "months": outcome.months, "event": outcome.event, "weight": weights})
    compare(
        f"A weighted Cox model with robust errors, {size:,} patients (lifelines)",
        lambda: fit_weighted_cox(design[:, :1], outcome, weights).covariance(),
        lambda: CoxPHFitter().fit(frame, "months", "event", weights_col="weight", robust=True),
    )


def matching(size: int) -> None:
    design, _ = patients(size)
    treated = design[:, 0] + design[:, 1] > 0
    print(f"Matching {size:,} patients: {seconds(lambda: nearest_pairs(design[:, 0], treated, 0.2)):.2g} s")


def fine_gray(size: int) -> None:
    """Its peer is R's cmprsk::crr, which is timed by hand."""
    design, outcome = patients(size)
    best = min(seconds(lambda: fit_fine_gray(design, outcome)) for _ in range(3))
    print(f"Fine-Gray with robust errors, {size:,} × 10: {best:.2g} s")


def waterfall() -> None:
    cohort = hlpl.read_cohort(simulation(400, 30, 0).frame)
    model = hlpl.fit(cohort)
    patient = cohort.values[:1]
    ensemble = model.ensemble

    def risk(design: Floats) -> Floats:
        return 1 - model.timeline.at(ensemble.curves(ensemble.scores(design)), [24])[:, 0]

    def by_shap() -> object:
        return shap.PermutationExplainer(risk, model.preparation.donors)(model.preparation.design(patient))

    with one_thread():
        compare("A first waterfall, 30 variables (shap)", lambda: model.explanations(patient, [24]), by_shap)


if __name__ == "__main__":
    with one_thread():
        imputed_cox(673, 20)
        imputed_cox(100_000, 5)
        robust_cox(5000)
        robust_cox(20_000)
        matching(100_000)
        for size in (5000, 20_000, 100_000):
            fine_gray(size)
    waterfall()
