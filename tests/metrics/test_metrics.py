"""Performance measures against R, scikit-survival and known answers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from lifelines.utils import median_survival_times
from sksurv.metrics import concordance_index_ipcw
from sksurv.util import Surv

import hlpl_core as hlpl
from hlpl_core.metrics.bootstrap import Bootstrap
from hlpl_core.metrics.concordance import concordance, harrell_pairs, uno_pairs
from hlpl_core.metrics.decisions import net_benefit_draws, roc_curve
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.model import Grouping
from hlpl_core.model.timeline import Timeline
from hlpl_core.outcome import Outcome
from hlpl_core.report.sections.validation import by_group, calibration_verdict
from hlpl_core.stats import sample_size
from hlpl_core.stats.kaplan_meier import Curve
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.training.held_out import HeldOut

COHORTS = json.loads((Path(__file__).parents[1] / "r_values.json").read_text())["cohorts"]
GRID = np.arange(0.0, 61, 3)


def evaluation_of(outcome, curves, grid=GRID):
    timeline = Timeline(grid=grid, edges=grid[1:2])
    grouping = Grouping(risk_cuts=np.array([0.5]), class_weights=np.ones(2))
    held = HeldOut.of_fold(np.arange(len(outcome)), {ENSEMBLE: curves}, grouping, timeline, 0)
    return Evaluation(held, outcome, timeline, {ENSEMBLE: "Model"}, 0, 1, grouping.names)


def simulated(patients, seed=0):
    """Censored follow-up, with each patient's true hazard and true time of death."""
    random = np.random.default_rng(seed)
    hazard = np.exp(0.8 * random.normal(size=patients)) / 30
    death, last_seen = random.exponential(1 / hazard), random.uniform(3, 90, patients)
    return Outcome(np.minimum(death, last_seen), death <= last_seen), hazard, death


def curves_of(hazard):
    return np.exp(-np.outer(hazard, GRID))


def r_predictions(frame, expected, months):
    """Survival under R's coefficients, with Efron's baseline as riskRegression takes it."""
    names = expected["formula"].split(" ~ ")[1].split(" + ")
    design = pd.get_dummies(frame[names], prefix_sep="", dtype=float)
    relative = np.exp(sum(row["coef"] * design[row["term"]].to_numpy() for row in expected["multivariable"]))
    baseline = np.zeros(len(months))
    for time in frame.loc[frame["event"] == 1, "months"].unique():
        dying = relative[(frame["months"] == time) & (frame["event"] == 1)]
        at_risk = relative[frame["months"] >= time].sum() - dying.mean() * np.arange(len(dying))
        baseline += (1 / at_risk).sum() * (months >= time)
    return np.exp(-np.outer(relative, baseline))


@pytest.mark.parametrize("expected", COHORTS, ids=lambda case: case["file"])
def test_auc_brier_and_ipa_agree_with_r(public, expected):
    frame, grid = pd.read_csv(public / "tidy" / expected["file"]), np.array([0.0, *expected["horizons"]])
    outcome = Outcome(frame["months"].to_numpy(float), frame["event"].to_numpy(bool))
    evaluation = evaluation_of(outcome, r_predictions(frame, expected, grid), grid)
    found = [evaluation.at(months) for months in expected["horizons"]]
    for ours, theirs in (("auc", "auc"), ("brier", "brier"), ("scaled_brier", "ipa")):
        assert [own[ours].value for own in found] == pytest.approx(expected[theirs], abs=0.002)


def test_uno_c_agrees_with_scikit_survival():
    outcome, hazard, _ = simulated(300)
    theirs = Surv.from_arrays(outcome.event, outcome.months)
    expected = concordance_index_ipcw(theirs, theirs, hazard, tau=48)[0]
    assert concordance(uno_pairs(outcome, hazard, 48)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("patients", [9, 40, 200])
def test_the_median_and_its_interval_agree_with_lifelines(patients):
    outcome = simulated(patients, 1)[0]
    theirs, ours = KaplanMeierFitter().fit(outcome.months, outcome.event), Curve("", outcome)
    low, high = median_survival_times(theirs.confidence_interval_).iloc[0]
    high = np.inf if theirs.predict(min(high, 1e6)) == 0 else high  # R too gives no limit from a curve's fall to 0
    assert [m or np.inf for m in (ours.median, *ours.median_interval)] == [theirs.median_survival_time_, low, high]


def test_a_horizon_at_the_last_follow_up_gives_the_plain_counts():
    _, hazard, death = simulated(300)
    curves, dead = curves_of(hazard), death <= 24
    found = evaluation_of(Outcome(np.minimum(death, 24), dead), curves).by_horizon[24]
    assert found["auc"].value == pytest.approx(np.mean(hazard[dead][:, None] > hazard[~dead]), abs=1e-4)
    assert found["brier"].value == pytest.approx(np.mean((~dead - curves[:, 8]) ** 2), abs=1e-6)


def test_test_times_beyond_the_training_times_are_truncated():
    outcome, hazard, _ = simulated(300)
    whole, cut = (evaluation_of(own, curves_of(hazard)[:, :9], GRID[:9]) for own in (outcome, outcome.until(25)))
    assert whole.horizons == [6, 12, 24]
    for name in ("auc", "uno_c", "integrated_brier", "calibration_slope", "observed_expected"):
        assert whole.metrics[name].value == pytest.approx(cut.metrics[name].value)


def test_a_death_and_a_censoring_tied_last_are_both_counted():
    outcome = Outcome(np.array([3.0, 6, 9, 12, 12]), np.array([1, 1, 1, 1, 0], bool))
    found = evaluation_of(outcome, curves_of(np.array([5, 4, 3, 1, 2]) / 50)).at(12)
    assert found["auc"].value == pytest.approx(3 / 4)
    assert found["observed_risk"].value == pytest.approx(4 / 5)


def test_resamples_without_events_are_skipped_and_counted():
    bootstrap, event = Bootstrap(np.arange(50), 0), np.arange(50) < 2
    draws = np.where(bootstrap.sums(event * 1.0) > 0, 0.7, np.nan)
    assert bootstrap.estimate(draws).skipped == pytest.approx(1000 * 0.96**50, abs=35)


def test_a_subgroup_without_events_is_skipped_and_counted():
    outcome, hazard, _ = simulated(200)
    whole = evaluation_of(outcome, curves_of(hazard))
    _, table, remark = by_group("By group", {"All": whole, "Censored": whole.within(~outcome.event)}, 24)
    assert table.frame.loc[1, ["Events", "C-index", "AUC"]].tolist() == [0, "–", "–"]
    assert "1 group with under 5 events" in remark.text


def test_a_fold_without_events_adds_no_pairs():
    outcome, hazard, _ = simulated(200)
    apart = ~outcome.event & (np.arange(200) < 80)
    rest = concordance(harrell_pairs(outcome[~apart], hazard[~apart]))
    assert concordance(harrell_pairs(outcome, hazard, apart.astype(int))) == pytest.approx(rest)


def test_a_useful_model_has_an_auc_above_a_half(study):
    assert all(own["auc"].low > 0.5 for months, own in study.evaluation.by_horizon.items() if 12 <= months <= 36)


def test_censoring_does_not_bias_the_measures():
    outcome, hazard, death = simulated(4000)
    risk, dead = 1 - np.exp(-24 * hazard), death <= 24
    evaluation = evaluation_of(outcome, curves_of(hazard))
    found, (false, true, _) = evaluation.at(24), roc_curve(outcome, risk, 24)
    assert found["auc"].value == pytest.approx(np.mean(risk[dead][:, None] > risk[~dead]), abs=0.01)
    assert found["auc"].value == pytest.approx(np.trapezoid(true, false), abs=1e-4)
    assert found["brier"].value == pytest.approx(np.mean((dead - risk) ** 2), abs=0.005)
    benefit = net_benefit_draws(outcome, risk, 24, np.array([0.4]), evaluation.bootstrap)[0, 0]
    assert benefit == pytest.approx(np.mean((risk >= 0.4) * np.where(dead, 1, -0.4 / 0.6)), abs=0.015)


@pytest.mark.parametrize(
    ("distort", "slope", "verdict"),
    [
        (lambda hazard: hazard, 1, "was observed."),
        (lambda hazard: hazard / 2, 1, "over-predicts survival."),
        (lambda hazard: hazard * 2, 1, "under-predicts survival."),
        (lambda hazard: 30 * hazard**2, 0.5, "too extreme."),
    ],
)
def test_calibration_finds_a_planted_distortion(distort, slope, verdict):
    outcome, hazard, _ = simulated(1500, 2)
    evaluation = evaluation_of(outcome, curves_of(distort(hazard)))
    assert evaluation.by_horizon[24]["calibration_slope"].value == pytest.approx(slope, rel=0.15)
    assert calibration_verdict(evaluation, 24).endswith(verdict)


def test_intervals_cover_the_truth_about_95_times_in_100():
    _, hazard, death = simulated(6000, 1000)
    risk, dead = 1 - np.exp(-24 * hazard), death <= 24
    truth = {
        "auc": np.mean(risk[dead][:, None] > risk[~dead]),
        "brier": np.mean(risk * (1 - risk)),
        "calibration_slope": 1,
        "observed_expected": 1,
    }
    runs = [evaluation_of(o, curves_of(h)).at(24) for o, h, _ in (simulated(120, seed) for seed in range(100))]
    for name, value in truth.items():
        assert 88 <= sum(run[name].low <= value <= run[name].high for run in runs) <= 99, name


def test_riley_sample_sizes_agree_with_pmsampsize():
    assert sample_size.for_survival(30, rate=0.065, horizon=2, mean_follow_up=2.07, r_squared=0.051).patients == 5143
    assert sample_size.for_binary(24, prevalence=0.174, r_squared=0.288).patients == 662


def test_an_impossible_r_squared_is_refused_with_its_limit():
    with pytest.raises(hlpl.InputError, match=r"between 0 and 0\.75"):
        sample_size.for_binary(5, prevalence=0.5, r_squared=0.8)
