"""Random effects against metafor, and stratified models against lifelines and their own unstratified forms."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

from hlpl_core.outcome import Outcome
from hlpl_core.stats.cox import fit_cox, proportional_hazards_tests
from hlpl_core.stats.fine_gray import fit_fine_gray
from hlpl_core.stats.meta_analysis import random_effects

# Colditz's 13 trials of BCG, metafor's dat.bcg: cases and non-cases among the vaccinated, then among the controls.
BCG = [
    [4, 6, 3, 62, 33, 180, 8, 505, 29, 17, 186, 5, 27],
    [119, 300, 228, 13536, 5036, 1361, 2537, 87886, 7470, 1699, 50448, 2493, 16886],
    [11, 29, 11, 248, 47, 372, 10, 499, 45, 65, 141, 3, 29],
    [128, 274, 209, 12619, 5761, 1079, 619, 87892, 7232, 1600, 27197, 2338, 17825],
]


def test_random_effects_agree_with_metafor():
    a, b, c, d = np.array(BCG)
    log_risk_ratios = np.log(a / (a + b) / (c / (c + d)))
    fit = random_effects(log_risk_ratios, np.sqrt(1 / a - 1 / (a + b) + 1 / c - 1 / (c + d)))
    # rma(yi, vi, data = dat, test = "knha"), whose standard error is 0.1808
    assert (fit.between**2, fit.mean, fit.low, fit.high) == pytest.approx((0.3132, -0.7145, -1.1084, -0.3206), abs=2e-4)
    reach = 2.201 * np.sqrt(0.3132 + 0.1808**2)
    assert fit.prediction == pytest.approx((-0.7145 - reach, -0.7145 + reach), abs=1e-3)


def test_cohorts_that_agree_by_chance_give_no_narrower_interval():
    fit = random_effects(np.array([0.5, 0.5]), np.array([0.1, 0.1]))
    assert fit.high - fit.mean == pytest.approx(12.706 * 0.1 / np.sqrt(2), rel=1e-3)
    assert fit.prediction is None


@pytest.fixture
def sample():
    random = np.random.default_rng(0)
    stratum = np.repeat([0, 1, 2], 100)
    design = random.normal(size=(300, 2)) + stratum[:, None]
    cause = random.choice(3, 300, p=[0.2, 0.6, 0.2])
    months = np.ceil(random.exponential(40 * np.exp(-0.5 * design[:, 0] - 0.5 * stratum)))
    return design, Outcome(months, cause == 1, cause == 2, stratum=stratum)


def test_the_stratified_cox_model_agrees_with_lifelines(sample):
    design, outcome = sample
    frame = pd.DataFrame(design, columns=["a", "b"]).assign(t=outcome.months, e=outcome.event, s=outcome.stratum)
    theirs = CoxPHFitter(strata="s").fit(frame, "t", "e")
    ours = fit_cox(design, outcome, stratified=True)
    np.testing.assert_allclose(ours.coefficients, theirs.params_, atol=1e-4)
    np.testing.assert_allclose(ours.errors, theirs.standard_errors_, atol=1e-4)


def test_a_copy_in_a_stratum_of_its_own_doubles_the_evidence(sample):
    design, outcome = sample
    twice = replace(outcome[np.tile(np.arange(300), 2)], stratum=np.repeat([0, 1], 300))
    shifted = np.vstack([design, design + 3])
    once = fit_fine_gray(design, outcome)
    doubled = fit_fine_gray(shifted, twice, stratified=True)
    np.testing.assert_allclose(doubled.coefficients, once.coefficients, atol=1e-5)
    np.testing.assert_allclose(2 * doubled.covariance, once.covariance, atol=1e-6)
    beta = fit_cox(design, outcome).coefficients
    statistics = proportional_hazards_tests(shifted, twice, beta, [[0], [1]], stratified=True)
    np.testing.assert_allclose(statistics, 2 * proportional_hazards_tests(design, outcome, beta, [[0], [1]]))
