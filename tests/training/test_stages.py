from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import noise, table, tied_outcome

import hlpl_core as hlpl
from hlpl_core.cohort.demos.simulator import simulation
from hlpl_core.figures.shap_plots import rounded_steps
from hlpl_core.metrics.folds import stratified_folds
from hlpl_core.report.sections import risk_factors
from hlpl_core.study.performance.schemes import splits
from hlpl_core.study.stages import Stages


def stages_of(frame, **changes):
    return Stages.final(hlpl.read_cohort(frame), hlpl.get_protocol(**changes), 0)


def test_fit_gives_the_model_that_train_evaluates(cohort, study):
    patients = cohort.predictors()
    assert hlpl.fit(cohort).predict(patients).equals(study.model.predict(patients))


def test_test_rows_never_reach_the_paper_model(cohort):
    test, validation = (split.test for split in splits(cohort, hlpl.get_protocol("hlpl-paper").evaluation, 0))
    values, months = cohort.values.copy(), cohort.outcome.months.copy()
    values[test], months[validation] = values[test[::-1]], months[validation] * 3
    columns = [
        replace(cohort.columns[name], values=own) for name, own in zip(cohort.predictor_names, values.T, strict=True)
    ]
    altered = replace(cohort.with_predictors(columns), outcome=replace(cohort.outcome, months=months))
    first, second = (hlpl.fit(one, "hlpl-paper").curves(cohort.values) for one in (cohort, altered))
    np.testing.assert_array_equal(first, second)


def test_the_selected_variables_win_when_one_signal_hides_in_much_noise():
    frame = table(300).join(noise(300, 600, 5).iloc[:, 2:])
    assert hlpl.train(hlpl.read_cohort(frame), hlpl.get_protocol(screen={"alpha": 0.0001})).selected_only


def test_nothing_significant_is_said_and_survived():
    stages = stages_of(noise(100, 3, 0), screen={"alpha": 1e-6})
    assert "None of the 3 variables" in risk_factors.summary(stages)[0].text
    assert len(stages.features(selected_only=True).columns) == 3


def test_caps_spare_rare_flags_and_counts():
    frame = table(200, flag=[0] * 197 + [1] * 3, lesions=[1] * 195 + [2, 2, 3, 9, 9])
    frame.loc[0, "marker"] = 40
    stages = stages_of(frame)
    capped = {
        v.name for v, found in zip(stages.cohort.variables, stages.prepared.outliers.any(axis=0), strict=True) if found
    }
    assert capped == {"marker"}
    assert 0 not in stages_of(frame, prepare={"outliers": "remove"}).prepared.rows


def test_hazard_ratios_are_in_natural_units(study):
    contrasts = dict(zip(study.univariable["variable"], study.univariable["contrast"], strict=True))
    assert (contrasts["Age"], contrasts["AFP"], contrasts["Albumin"]) == ("per 10 years", "per doubling", "per 1 g/dL")
    assert set(study.univariable.query("variable == 'Tumour stage'")["reference"]) == {"I"}


def test_pooled_levels_are_not_named_after_one_of_them():
    stages = stages_of(table(200, cause=["viral"] * 10 + ["drink"] * 7 + list("abc") + ["viral"] * 30))
    effect = next(effect for effect in stages.screened.univariable if effect.terms.variable.name == "cause")
    assert effect.terms.contrasts == ("drink", "Other")


def test_clusters_run_from_best_to_worst(cohort):
    stages = Stages.final(cohort, hlpl.get_protocol(clusters={"k": 3}), 0)
    rates = cohort.outcome.relative_rates(stages.clustering(stages.prepared.design), 3)
    assert (np.diff(rates) > 0).all()


def test_stages_are_recomputed_only_when_their_settings_change(cohort):
    first = Stages.final(cohort, hlpl.get_protocol(), 0)
    second = Stages.final(cohort, hlpl.get_protocol(screen={"alpha": 0.01}), 0, first.cache)
    assert first.prepared is second.prepared
    assert first.screened is not second.screened


def test_classes_that_follow_up_cannot_support_are_merged():
    timeline = stages_of(table(200).assign(months=lambda frame: frame["months"] / 2)).timeline
    assert timeline.edges.max() <= timeline.limit < 36


@given(st.integers(0, 10**6), st.integers(2, 10))
def test_censoring_weights_reproduce_kaplan_meier(seed, horizon):
    outcome = tied_outcome(150, seed)
    weights = outcome.censoring_weights(horizon)
    assert weights.sum() == pytest.approx(150)
    assert weights[outcome.event_by(horizon)].sum() / 150 == pytest.approx(1 - outcome.survival(horizon))


@given(st.integers(0, 10**6), st.integers(3, 10))
def test_folds_share_out_the_events(seed, parts):
    event = tied_outcome(97, seed).event
    assert np.ptp(np.bincount(stratified_folds(event, parts, seed), event)) <= 1


@given(st.integers(0, 10**6))
def test_all_of_a_patients_rows_share_a_fold(seed):
    patient = np.random.default_rng(seed).integers(100, 160, size=200)
    fold = stratified_folds(tied_outcome(200, seed).cause, 5, seed, patient)
    assert len(set(zip(patient, fold, strict=True))) == len(set(patient))


@given(st.floats(0, 100), st.lists(st.floats(-20, 20), min_size=1, max_size=12))
def test_printed_waterfall_steps_add_up(start, steps):
    first, last, printed = rounded_steps(start, np.array(steps))
    assert first + printed.sum() == pytest.approx(last)
    assert np.abs(printed - steps).max() < 0.16


def test_the_simulator_is_shaped_like_the_paper():
    cohort, frame = hlpl.demo_cohort("simulated"), simulation(20_000).frame
    assert (len(cohort), len(cohort.variables), cohort.simulated) == (673, 127, True)
    assert (frame["os_status"] == "Dead").mean() == pytest.approx(0.45, abs=0.02)
    assert frame["stage"].value_counts(normalize=True)["IV"] == pytest.approx(113 / 673, abs=0.01)
    assert frame["treatment"].value_counts(normalize=True)["Resection"] == pytest.approx(283 / 673, abs=0.015)
    resected = (frame["treatment"] == "Resection").groupby(frame["stage"]).mean()
    assert resected["I"] > 2 * resected["IV"]


def test_the_real_demo_is_credited():
    cohort = hlpl.demo_cohort()
    assert (len(cohort), cohort.outcome.events, cohort.simulated) == (227, 97, False)
    assert "Li et al." in cohort.credit


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hlpl.train(hlpl.read_cohort(table(20))), "at least 15 events and 30 patients"),
        (lambda: hlpl.train(hlpl.read_cohort(table(36)), "hlpl-paper"), "set would hold"),
        (lambda: hlpl.train(hlpl.read_cohort(table()), "best"), "no protocol 'best'"),
        (lambda: hlpl.train(hlpl.read_cohort(table()), seed=-1), "seed must be"),
        (lambda: hlpl.train(table()), "read_cohort"),
        (lambda: hlpl.get_protocol(prepare={"z_limit": 0}), "prepare.z_limit"),
        (lambda: hlpl.train(hlpl.read_cohort(table()[["months", "event"]])), "No column is left"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(hlpl.InputError, match=message):
        call()


def test_a_fold_with_few_events_takes_the_whole_cohorts_timeline():
    frame = table(200)
    early = frame.index[(frame["event"] == 1) & (frame["months"] <= 12)]
    cohort = hlpl.read_cohort(frame.drop(early[17:]))
    protocol = hlpl.get_protocol("one-year", learners=["logistic"], search={"imputations": [], "selectors": ["lasso"]})
    assert hlpl.train(cohort, protocol).metrics["auc"].n == len(cohort)
