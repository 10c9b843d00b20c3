"""Fine-Gray regression and Gray's test. R's values are from cmprsk 2.2.12, with death as the event in pbc.csv."""

import numpy as np
import pandas as pd
import pytest

from hlpl_core.outcome import Outcome
from hlpl_core.stats.cox import fit_cox
from hlpl_core.stats.cumulative_incidence import grays_statistic
from hlpl_core.stats.fine_gray import fit_fine_gray

# crr(time, status, cbind(age, log(bilirubin_mg_dl), albumin_g_dl), failcode = 2): coefficients, then errors.
# The time is ceiling(days / step), so that a step of 365 ties nearly everyone.
CRR = {
    1: ([0.04735167627, 0.87033012096, -0.80451409703], [0.009346206639, 0.097460957728, 0.198224218569]),
    365: ([0.04449131545, 0.81962453967, -0.67401845379], [0.008213854287, 0.083607370628, 0.172825335742]),
}
# cuminc(time, status, group)$Tests
GRAY = {
    1: {"sex": 2.5334224343, "edema": 69.247126308, "stage": 60.829416933},
    365: {"sex": 2.92167085962, "edema": 174.767648617, "stage": 60.749919395},
}


@pytest.fixture(scope="module")
def pbc(public):
    return pd.read_csv(public / "competing" / "pbc.csv")


def deaths(pbc, step=1):
    return Outcome(np.ceil(pbc["days"].to_numpy() / step), pbc["status"].to_numpy() == 2, pbc["status"].to_numpy() == 1)


def simulated(patients, log_ratio, seed):
    """Fine and Gray's own design, in which the subdistribution hazards of a marker are proportional."""
    random = np.random.default_rng(seed)
    marker = random.integers(2, size=patients).astype(float)
    relative = np.exp(log_ratio * marker)
    draw = random.random(patients)
    is_event = draw < 1 - 0.6**relative
    months = random.exponential(np.exp(-marker))
    months[is_event] = -np.log(1 - (1 - (1 - draw[is_event]) ** (1 / relative[is_event])) / 0.4)
    censoring = random.uniform(0, 3, patients)
    seen = months <= censoring
    return marker, Outcome(12 * np.minimum(months, censoring), seen & is_event, seen & ~is_event)


@pytest.mark.parametrize("step", CRR)
def test_fine_gray_is_that_of_cmprsk(pbc, step):
    design = np.column_stack([pbc["age"], np.log(pbc["bilirubin_mg_dl"]), pbc["albumin_g_dl"]])
    fit = fit_fine_gray(design, deaths(pbc, step))
    np.testing.assert_allclose([fit.coefficients, fit.errors], CRR[step], atol=1e-5)


@pytest.mark.parametrize("step", GRAY)
def test_grays_statistic_is_that_of_cmprsk(pbc, step):
    for column, expected in GRAY[step].items():
        groups = [deaths(rows, step) for _, rows in pbc.groupby(column)]
        assert grays_statistic(groups) == pytest.approx(expected)


def test_fine_gray_intervals_cover_the_truth_where_the_cause_specific_ratio_differs():
    cohorts = [simulated(300, 0.5, seed) for seed in range(300)]
    fits = [fit_fine_gray(marker[:, None], outcome) for marker, outcome in cohorts]
    assert 0.92 < np.mean([abs(fit.coefficients[0] - 0.5) < 1.96 * fit.errors[0] for fit in fits]) < 0.98
    assert np.mean([fit_cox(marker[:, None], outcome).coefficients for marker, outcome in cohorts[:50]]) > 0.65


def test_with_no_competing_event_fine_gray_is_cox():
    marker, outcome = simulated(200, 0.5, 0)
    outcome = Outcome(outcome.months, outcome.event)
    assert fit_fine_gray(marker[:, None], outcome).coefficients == pytest.approx(
        fit_cox(marker[:, None], outcome).coefficients
    )
