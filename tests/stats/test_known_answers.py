"""A quick form of each simulation in benchmarks/known_answers.py, and others whose right value is known."""

import zipfile

import known_answers
import known_metrics
import known_treatments
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_truth import cohort_of, deaths, followed
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.utils import restricted_mean_survival_time
from samples import RELEASED_TACE, tied_outcome
from sklearn.linear_model import LogisticRegression

import hlpl_core as hlpl
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN, group_name, pool_levels
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import Question
from hlpl_core.model.equation import Equation
from hlpl_core.protocols.schema import Treatment
from hlpl_core.report.document import study_document
from hlpl_core.report.html import render_html
from hlpl_core.report.sections import treatment
from hlpl_core.stats.cox import fit_each_column
from hlpl_core.stats.hazard_ratios import effects_table
from hlpl_core.stats.logistic import logistic_slope
from hlpl_core.stats.multinomial import fit_multinomial
from hlpl_core.stats.weighted_survival import weighted_survival
from hlpl_core.study.inference.treatment import compare_treatments
from hlpl_core.study.stages import Stages

COHORTS = 16


@pytest.mark.parametrize("name", known_answers.CASES)
def test_estimates_are_unbiased_and_intervals_hold(name):
    trials = [known_answers.CASES[name](seed) for seed in range(COHORTS)]
    found = known_answers.summary(trials)
    assert found["coverage"] >= 0.8
    assert not found["false positives"] > 0.2
    errors = np.mean([(trial.value - trial.truth) / (trial.high - trial.low) * 3.92 for trial in trials], axis=0)
    assert np.abs(errors).max() < 0.9  # in standard errors; chance alone gives a quarter


def test_tcga_ratios_are_those_of_the_recorded_values(public):
    cohort = hlpl.read_cohort(public / "raw" / "tcga_lihc_cbioportal.txt")
    screened = Stages.final(cohort, hlpl.get_protocol(), 0).screened
    table = effects_table(screened.univariable)
    for variable, contrast, ratio, p, patients in (
        ("inflammation", "Mild", 1.21, 0.46, 238),
        ("Creatinine", "per doubling", 0.94, 0.74, 304),
        ("Vascular invasion", "Micro", 1.20, 0.43, 320),
    ):
        rows = table[table["variable"].str.contains(variable)].set_index("contrast")
        assert rows.loc[contrast, ["hazard_ratio", "p"]].tolist() == pytest.approx([ratio, p], abs=0.006)
        assert rows["patients"].sum() + rows["reference_patients"].iloc[0] == patients
    assert not any("inflammation" in cohort.variables[p].label for p in screened.leading)
    assert table.query("variable == 'T stage'")["contrast"].tolist() == ["T2", "T3", "T4"]


def test_columns_with_gaps_and_ties_are_fitted_as_lifelines_fits_their_recorded_rows():
    random, outcome = np.random.default_rng(0), tied_outcome(200, 0)
    design = np.where(random.random((200, 3)) < [0, 0.2, 0.6], np.nan, random.normal(size=(200, 3)))
    fits = fit_each_column(design, outcome)
    for column, coefficient, error in zip(design.T, fits.coefficients, fits.errors, strict=True):
        frame = pd.DataFrame({"t": outcome.months, "e": outcome.event, "x": column}).dropna()
        theirs = CoxPHFitter().fit(frame, "t", "e")
        assert (coefficient, error) == pytest.approx((theirs.params_["x"], theirs.standard_errors_["x"]), abs=1e-4)


def test_the_multinomial_fit_is_that_of_scikit_learn():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 3))
    labels = (x @ random.normal(size=(3, 4)) + random.gumbel(size=(300, 4))).argmax(axis=1)
    ours = fit_multinomial(np.column_stack([np.ones(300), x]), labels, 4, np.r_[1e-9, 2, 2, 2])
    theirs = LogisticRegression(C=0.5, tol=1e-10, max_iter=1000).fit(x, labels)
    np.testing.assert_allclose(ours.chances, theirs.predict_proba(x), atol=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_a_weighted_curve_is_that_of_lifelines_and_its_influence_is_its_derivative():
    outcome, weights = tied_outcome(60, 1), np.random.default_rng(1).uniform(0.2, 2, 60)
    months = np.arange(10.0)
    estimate, influence = weighted_survival(outcome, weights, months)
    theirs = KaplanMeierFitter().fit(outcome.months, outcome.event, weights=weights)
    np.testing.assert_allclose(estimate, [*theirs.predict(months), restricted_mean_survival_time(theirs, 9)], 1e-6)
    for patient in range(0, 60, 7):
        nudged = weights * np.exp(1e-6 * (np.arange(60) == patient))
        moved = (weighted_survival(outcome, nudged, months)[0] - estimate) / 1e-6
        np.testing.assert_allclose(influence[patient], moved, atol=1e-5)


@pytest.mark.parametrize("protocol", ["hlpl", "early-recurrence", "hlpl-paper"])
def test_learners_do_not_learn_who_had_a_gap(protocol):
    random = np.random.default_rng(0)
    frame = followed(random, deaths(random, np.zeros(1500))).assign(
        marker=random.normal(size=1500).round(2),
        other=random.normal(size=1500).round(2),
        grade=random.choice(np.array(["none", "mild", "severe"], object), 1500),
    )
    early = (frame["death"] == 1) & (frame["months"] < 10)
    frame.loc[early & (random.random(1500) < 0.8), ["marker", "grade"]] = np.nan
    lenient = hlpl.get_protocol(
        protocol, prepare={"variable_missing": 1, "patient_missing": 1}, screen={"inputs": "all"}
    )
    predicted = hlpl.fit(cohort_of(frame), lenient, workers=1).predict(frame, [12])["survival_12"]
    gappy = frame["marker"].isna()
    assert abs(predicted[gappy].mean() - predicted[~gappy].mean()) < 0.02  # what was seen differs by 0.85


def test_stragglers_do_not_move_the_metrics(public):
    frame, model = pd.read_csv(public / "sysucc_tace.csv"), hlpl.load_model(RELEASED_TACE)
    frame["afp_ng_ml"] = frame["afp_ng_ml"].clip(lower=0.1)  # an AFP of 0 gets no estimate
    closed = frame.assign(event=frame["event"] * (frame["months"] <= 24), months=frame["months"].clip(upper=24))
    straggling = closed.copy()
    straggling.loc[closed.index[frame["months"] > 24][:2], "months"] = 24.1
    first, second = (hlpl.validate(model, hlpl.read_cohort(own)).metrics for own in (closed, straggling))
    assert second["auc_24"].value == pytest.approx(0.729, abs=0.001)
    assert {name: e.value for name, e in second.items()} == pytest.approx(
        {name: e.value for name, e in first.items()}, abs=1e-3
    )


@given(st.integers(0, 10**6))
def test_the_baseline_follows_kaplan_meier_under_heavy_ties(seed):
    outcome = tied_outcome(600, seed)
    np.testing.assert_allclose(np.exp(-outcome.baseline_hazard(range(10))), outcome.survival(range(10)), atol=0.003)


@pytest.mark.parametrize("protocol", ["hlpl", "cox", "hlpl-paper"])
def test_whole_years_give_the_survival_of_kaplan_meier(protocol):
    frame = known_metrics.sample(0, 1200, "whole years")
    study = hlpl.train(cohort_of(frame), protocol, workers=1)
    mean = study.model.predict(frame, [12, 24, 36]).filter(regex=r"survival_\d+$").mean()
    assert mean.tolist() == pytest.approx(study.cohort.outcome.survival([12, 24, 36]).tolist(), abs=0.025)
    assert study.metrics["scaled_integrated_brier"].value > 0.05


def drawn_from(model, patients, last_seen):
    hazards = -np.log(model.curves(cohort_of(patients).values))
    draws = np.random.default_rng(0).exponential(size=len(patients))
    death = np.array([np.interp(x, own, model.timeline.grid, right=999) for x, own in zip(draws, hazards, strict=True)])
    return patients.assign(months=np.minimum(death, last_seen).round(2), death=(death <= last_seen).astype(int))


@pytest.mark.parametrize("protocol", ["hlpl", "cox", "hlpl-paper"])
def test_recalibration_leaves_a_calibrated_model_alone_and_stops_where_follow_up_does(protocol, tmp_path):
    model = hlpl.fit(cohort_of(known_metrics.sample(1, 800)), protocol, workers=1)
    patients = drawn_from(model, known_metrics.sample(2, 6000), 8)
    hlpl.validate(model, cohort_of(patients)).recalibrated().save(tmp_path / "new.hlpl")
    new = hlpl.load_model(tmp_path / "new.hlpl")
    assert new.card.origins[0].slope == pytest.approx(1, abs=0.08) and new.timeline.horizons == [6]
    before, after = (own.predict(patients, [6])["survival_6"] for own in (model, new))
    assert np.abs(before - after).mean() < 0.012
    with pytest.raises(hlpl.InputError, match="at most 8 months"):
        new.predict(patients, [36])
    assert new.explain(patients.head(2)).values.shape == (2, 2)


def test_recalibrating_twice_composes_and_keeps_the_equation():
    first, second = (cohort_of(known_metrics.sample(seed, 2000, shift=0.5)) for seed in (3, 4))
    twice = hlpl.validate(hlpl.validate(known_metrics.model(), first).recalibrated(), second).recalibrated()
    assert [origin.hazard_ratio for origin in twice.card.origins] == pytest.approx([np.exp(0.5), 1], rel=0.1)
    equation, values = Equation.of(twice), second.values[:5]
    total = equation.offset + sum(equation.contribution(p, values[:, p]) for p in range(2))
    np.testing.assert_allclose(equation.survival(total, [24]), twice.timeline.at(twice.curves(values), [24]), 1e-6)


def test_recalibration_on_competing_events_gives_real_chances():
    frame = known_metrics.sample(5, 300)
    frame.loc[frame.index[::5], "death"] = 2
    cohort = cohort_of(frame, competing_value=2)
    new = hlpl.validate(known_metrics.model(), cohort).recalibrated()
    assert new.ensemble.competing.is_plain
    assert new.predict(frame, 24)["risk_24"].mean() == pytest.approx(1 - cohort.outcome.survival(24), abs=0.03)


def test_random_folds_offer_no_calibration_figures(study):
    assert not {"calibration_slope", "observed_expected"} & set(study.metrics)
    assert not study.model.card.evidence[0].survival
    assert "Observed / expected" not in render_html(study_document(study))


def test_a_comparison_asks_when_follow_up_starts(cohort, study):
    with pytest.raises(Question, match="start on the day of treatment") as asked:
        compare_treatments(cohort)
    answered = study.with_analyses_of(study.protocol.changed(treatment=asked.value.answers[0].change))
    assert compare_treatments(cohort, answered.protocol.treatment).before_landmark == 0
    assert answered.key == study.key


def test_the_balance_check_fails_where_the_model_does_and_seldom_elsewhere():
    def wavy(x):
        return 2 * np.sin(5 * x[:, 0])

    failed = known_treatments.compared(0, 1500, wavy)
    assert failed.unbalanced == ["X0"]
    assert "unreliable" in treatment.adjusted_treatment(failed, False)[0].text
    assert sum(bool(known_treatments.compared(seed, 300).unbalanced) for seed in range(20)) <= 2


def test_time_after_a_competing_event_is_not_time_free_of_the_event():
    random = np.random.default_rng(0)
    risky = random.random(3000) < 0.5
    recurs, dies = random.exponential(20, 3000), random.exponential(np.where(risky, 15, 300))
    frame = followed(random, np.minimum(recurs, dies)).assign(
        x=random.normal(size=3000), therapy=np.where(risky, "B", "A")
    )
    frame["death"] *= 1 + (dies < recurs)
    found = compare_treatments(cohort_of(frame, treatment="therapy", competing_value=2), Treatment(landmark=0))
    for arm in found.adjusted:
        rate = 1 / 20 + 1 / {"A": 300, "B": 15}[arm.name]
        assert arm.mean_months.value == pytest.approx(-np.expm1(-rate * found.horizon) / rate, abs=0.9)


STAGES = Variable(name="t", label="T", kind="ordered", levels=("T1", "T2", "T2a", "T2b", "T3", "T3a", "T3b", "T4"))
SURGERY = Variable(
    name="s", label="S", kind="category", levels=("Wedge", "Segment", "Lobectomy", "Transplant", "Ablation")
)


@pytest.mark.parametrize(
    ("variable", "counts", "names"),
    [
        (STAGES, [180, 92, 1, 1, 45, 29, 7, 13], ["T1", "T2", "T3", "T4"]),
        (STAGES, [180, 92, 20, 20, 45, 29, 7, 3], ["T1", "T2", "T2a", "T2b", "T3 or T4"]),
        (SURGERY, [90, 80, 25, 1, 0], ["Wedge", "Segment", "Lobectomy"]),
        (SURGERY, [90, 80, 25, 4, 3], ["Wedge", "Segment", "Lobectomy", "Other"]),
    ],
)
def test_substages_join_their_stage_and_unlike_levels_join_other(variable, counts, names):
    assert [group_name(variable, group) for group in pool_levels(variable, np.array(counts), 10)] == names


@given(
    st.lists(st.integers(0, 30), min_size=8, max_size=8), st.integers(0, 20), st.sampled_from(["ordered", "category"])
)
def test_no_pooled_group_is_small_or_shares_a_level(counts, least, kind):
    found = pool_levels(STAGES.model_copy(update={"kind": kind}), np.array(counts), least)
    assert all(sum(counts[level] for level in group) >= FEWEST_SHOWN for group in found)
    assert len({level for group in found for level in group}) == sum(map(len, found))


def test_a_rare_patient_is_in_neither_the_model_nor_the_report(tmp_path):
    random = np.random.default_rng(0)
    frame = known_metrics.sample(0, 200).assign(
        afp=np.exp(random.normal(4, 1, 200)).round(1),
        illness=random.choice(np.array(["none", "heart", "lung"], object), 200),
        cause=["virus"] * 120 + ["drink"] * 74 + [f"RARE{n}" for n in range(6)],
        infected=["yes"] + ["no"] * 199,
    )
    frame.loc[0, ["afp", "illness"]] = 876543.2, "RARE_ILLNESS"
    study = hlpl.train(cohort_of(frame), workers=1)
    study.model.save(tmp_path / "m.hlpl")
    stored = zipfile.ZipFile(tmp_path / "m.hlpl").read("model.json").decode()
    assert "RARE" not in stored + render_html(study_document(study))
    names = [variable.name for variable in study.model.variables]
    assert "infected" not in names and study.model.summaries[names.index("afp")].quantiles[-1] < 1000
    raw = study.model.predict(frame, [24])
    np.testing.assert_allclose(raw["risk_score"], study.model.timeline.risk(study.model.curves(study.cohort.values)))
    assert "treated as 'Other'" in raw["note"].iloc[-1]


def test_a_yes_or_no_slope_is_not_flattened_by_cohorts_of_unlike_levels():
    random = np.random.default_rng(0)
    cohort = random.integers(3, size=6000)
    own = random.normal(size=6000)
    event = own + (cohort - 1) + random.logistic(size=6000) > 0
    predicted = own - (cohort - 1) / 2  # the sickest cohort is scored by a model of the healthier ones
    slope, error = logistic_slope(predicted, event, np.ones(6000), cohort)
    assert abs(slope - 1) < 2.5 * error < 0.12
    assert logistic_slope(predicted, event, np.ones(6000), 0 * cohort)[0] < 0.7
