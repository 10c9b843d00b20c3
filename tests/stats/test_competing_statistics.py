"""Fine-Gray regression and Gray's test. R's values are from cmprsk 2.2.12, with death as the event in pbc.csv."""

import numpy as np
import pandas as pd
import pytest

import hlpl_core as hlpl
from hlpl_core.figures import forest
from hlpl_core.outcome import Outcome
from hlpl_core.protocols.schema import Grouping
from hlpl_core.report.blocks import Grid, Plot
from hlpl_core.report.sections import groups, methods_inference, risk_factors
from hlpl_core.stats.cox import fit_cox
from hlpl_core.stats.cumulative_incidence import grays_statistic
from hlpl_core.stats.fine_gray import fit_fine_gray
from hlpl_core.stats.kaplan_meier import compare_curves, curves_by
from hlpl_core.study.inference.published import published_table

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
        parts = [deaths(rows, step) for _, rows in pbc.groupby(column)]
        assert grays_statistic(parts) == pytest.approx(expected)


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


@pytest.fixture(scope="module")
def cohort(pbc):
    return hlpl.read_cohort(pbc, time="days", time_unit="days", event="status", event_value=2, competing_value=1)


@pytest.fixture(scope="module")
def study(cohort):
    return hlpl.train(cohort, hlpl.get_protocol(learners=["ridge_cox"], evaluation={"folds": 3}), workers=1)


def cohort_of(outcome, **predictors):
    status = np.select([outcome.event, outcome.competing], [1, 2])
    frame = pd.DataFrame({"months": outcome.months, "status": status, **predictors})
    return hlpl.read_cohort(frame, event="status", event_value=1, competing_value=2)


def test_the_published_table_has_both_ratios_of_r(cohort):
    names = ["age", "bilirubin_mg_dl", "albumin_g_dl"]
    published = published_table(cohort, names)
    table = published.pooled
    per_unit = [1 / (effect.terms.step or np.log(2)) for effect in published.model.effects]
    assert table["coefficient"].mul(per_unit).tolist() == pytest.approx([0.040862, 0.940990, -0.987619], abs=1e-4)
    assert table["fine_gray_coefficient"].mul(per_unit).tolist() == pytest.approx(CRR[1][0], abs=1e-4)
    assert table["fine_gray_error"].mul(per_unit).tolist() == pytest.approx(CRR[1][1], abs=1e-4)


def test_pooled_fine_gray_ratios_recover_the_truth_where_gaps_follow_the_outcome():
    random = np.random.default_rng(1)
    marker = random.integers(2, size=6000).astype(float)
    times = np.array([random.uniform(0, 36, 6000), *(random.exponential(24 * np.exp(-b * marker)) for b in (0.5, 1))])
    outcome = Outcome(times.min(axis=0), times.argmin(axis=0) == 1, times.argmin(axis=0) == 2)
    lost = random.random(6000) < np.where(outcome.competing, 0.7, 0.1)
    cohort = cohort_of(outcome, marker=np.where(lost, np.nan, marker), age=random.normal(60, 9, 6000))
    published = published_table(cohort)
    whole = fit_fine_gray(marker[:, None], outcome).coefficients[0]
    assert published.pooled["fine_gray_coefficient"][0] == pytest.approx(whole, abs=0.06)
    assert abs(published.complete["fine_gray_coefficient"][0] - whole) > 0.1


def test_a_level_with_no_event_gets_a_shrunk_fine_gray_ratio_and_a_wide_interval():
    marker, outcome = simulated(300, 0.5, 2)
    spared = ~outcome.event & (np.arange(300) % 10 == 0)
    row = published_table(cohort_of(outcome, spared=spared.astype(int), marker=marker)).pooled.iloc[0]
    assert row["fine_gray_shrunk"] and 0.01 < row["fine_gray_hazard_ratio"] < 0.5
    assert row["fine_gray_high"] / row["fine_gray_low"] > 10


def test_grays_test_holds_its_level_where_only_the_competing_event_differs():
    p = []
    for seed in range(300):
        marker, outcome = simulated(200, 0, seed)
        p.append(compare_curves(curves_by(outcome, marker, "ab")).p)
    assert 0.02 < np.mean(np.array(p) < 0.05) < 0.08


def test_grays_test_of_groups_with_nothing_to_compare():
    outcome = Outcome(np.arange(1.0, 13), np.arange(12) > 5, np.zeros(12, bool))
    assert compare_curves(curves_by(outcome, np.arange(12) % 2, "ab")).of_competing is None
    assert compare_curves(curves_by(outcome, np.arange(12) // 6, "ab")) is None


def test_results_give_the_incidence_and_tests_of_r(study):
    results = hlpl.Results(study)
    incidence = results.cumulative_incidence().query("cause == 'event'")
    rows = np.searchsorted(incidence["months"], np.array([365, 1826, 3652]) * 12 / 365.25, side="right") - 1
    assert incidence["incidence"].iloc[rows].tolist() == pytest.approx([0.0717703349, 0.2917148304, 0.5269537788])
    assert ((incidence["low"] <= incidence["incidence"]) & (incidence["incidence"] <= incidence["high"])).all()
    tests = results.group_test("sex").set_index("cause")["chi_square"].to_dict()
    assert tests == pytest.approx({"event": GRAY[1]["sex"], "competing": 0.0196838524})
    for by in ("cluster", "risk_group"):
        assert set(results.group_test(by)["test"]) == {"Gray's test"}
    age = results.univariable.query("variable == 'Age'").iloc[0]
    assert age["fine_gray_hazard_ratio"] > age["hazard_ratio"] > 1  # the young are the ones transplanted
    assert results.multivariable["fine_gray_p"].between(0, 1).all()


def test_sections_show_both_ratios_and_both_events(study):
    for together in (False, True):
        plot, _, grid = risk_factors.cox_step(study.stages, together)
        on_a_phone = {note.text for note in forest.stacked(plot.figure).layout.annotations}
        assert {*grid.frame["Cause-specific ratio (95% CI)"], *grid.frame["Fine-Gray ratio (95% CI)"]} < on_a_phone
    sex = study.cohort.predictor_names.index("sex")
    blocks = groups.by_variable(study.cohort, Grouping(variable=study.cohort.variables[sex].name), study.model.timeline)
    assert "Gray's test p = 0.11" in blocks[0].text
    assert [block.frame["Events"].astype(int).sum() for block in blocks if isinstance(block, Grid)] == [161, 25]
    assert sum(isinstance(block, Plot) for block in groups.by_risk_group(study.evaluation)) == 2
    assert "Gray's test" in methods_inference.cox_steps(study.stages).text
