"""The contract that every protocol keeps."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from calculator_agreement import against_predict
from samples import noise, table

import hlpl_core as hlpl
from hlpl_core.cohort.demos.simulator import simulation
from hlpl_core.model.file import model_bytes
from hlpl_core.model.scorers import Trees
from hlpl_core.protocols import NAMES
from hlpl_core.study.inference.subgroups import cluster_survival
from hlpl_core.study.stages import Stages


def quick(name):
    """The protocol, with a smaller search and no rivals."""
    protocol = hlpl.get_protocol(name).model_copy(update={"rivals": {}})
    smaller = {"imputations": ["neighbours"], "selectors": ["none", "lasso"], "folds": 3}
    return protocol.changed(search=smaller, learners=protocol.learners[:3]) if protocol.searches else protocol


PROTOCOLS = [pytest.param(quick(name), id=name) for name in NAMES]


@pytest.fixture(scope="module", params=PROTOCOLS)
def trained(request, cohort):
    return hlpl.train(cohort, request.param, seed=1, workers=2)


def test_finds_the_planted_signal(trained):
    c_index = trained.metrics["c_index"]
    assert c_index.low < c_index.value < c_index.high
    assert c_index.value > 0.58
    assert all(metric.n > 0 for metric in trained.metrics.values())


def test_the_calculator_predicts_the_same(trained, visit, tmp_path):
    path = tmp_path / "calculator.html"
    hlpl.write_calculator(trained.model, path)
    page = visit(path.as_uri())
    page.goto(path.as_uri())
    page.wait_for_selector("#form button")
    agreement = against_predict(page, 0, trained.model, 60)
    assert not agreement.disagreements and agreement.refused < 40
    assert agreement.largest_gap < 1e-6


def test_curves_fall_within_bounds(trained, cohort):
    curves = trained.model.curves(trained.cohort.values)
    assert curves.min() >= 0 and curves.max() <= 1
    np.testing.assert_allclose(curves[:, 0], 1)
    assert (np.diff(curves) <= 1e-12).all()
    np.testing.assert_allclose(trained.model.predict(cohort.predictors()).filter(like="p_class").sum(axis=1), 1)


def test_probabilities_match_the_true_hazard(trained):
    fresh = simulation(3000, 18, seed=9)
    months = trained.model.timeline.main_horizon
    predicted = trained.model.predict(fresh.frame, months)[f"survival_{months:g}"]
    truth = fresh.survival([months])[:, 0]
    assert abs(predicted.mean() - truth.mean()) < 0.06
    assert np.corrcoef(predicted, truth)[0, 1] > 0.6


def test_waterfalls_sum_to_the_prediction(trained, cohort):
    patients = cohort.predictors().head(4)
    months = 12 if trained.protocol.classes.yes_or_no else 17.5
    explanation = trained.model.explain(patients, months)
    risk = 1 - trained.model.predict(patients, months)[f"survival_{months}"]
    np.testing.assert_allclose(explanation.base_values + explanation.values.sum(axis=1), risk, atol=1e-10)
    assert explanation.feature_names == [variable.name for variable in trained.cohort.variables]
    np.testing.assert_allclose(
        trained.model.explain(patients[2:3], months).values[0], explanation.values[2], atol=1e-12
    )


def test_validates_on_another_cohort(trained):
    result = hlpl.validate(trained.model, hlpl.simulate(600, 18, seed=9))
    assert result.metrics["c_index"].low > 0.55


def test_answers_at_the_bedside_inside_its_range(trained, cohort):
    predicted = trained.model.predict(cohort.predictors()[:40])
    name = f"survival_{trained.model.timeline.main_horizon:g}"
    assert predicted[name].between(predicted[f"{name}_low"], predicted[f"{name}_high"], "neither").all()


def test_a_seed_repeats_on_any_number_of_workers(trained, cohort):
    again = hlpl.train(cohort, trained.protocol, seed=1, workers=1)
    assert model_bytes(again.model) == model_bytes(trained.model)


def test_a_saved_model_predicts_the_same_in_a_process_without_training_libraries(trained, cohort, tmp_path):
    trained.model.save(tmp_path / "m.hlpl")
    cohort.predictors().to_parquet(tmp_path / "patients.parquet")
    script = (
        "import sys, hlpl_core as hlpl; model = hlpl.load_model('m.hlpl');"
        "model.predict('patients.parquet').to_parquet('out.parquet');"
        "assert not {'torch', 'shap', 'sklearn', 'sksurv', 'lifelines', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    expected = trained.model.predict(cohort.predictors())
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), expected, check_exact=True)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_saved_model_holds_no_patient(protocol, tmp_path):
    random = np.random.default_rng(0)
    frame = table(200, patient_id=[f"SECRET{n}" for n in range(200)], rare=["usual"] * 150 + ["odd"] * 49 + ["SECRET"])
    frame[["months", "marker", "age"]] += random.random((200, 3))
    cohort = hlpl.read_cohort(frame)
    model = hlpl.fit(cohort, protocol)
    model.save(tmp_path / "m.hlpl")
    text, numbers = zipfile.ZipFile(tmp_path / "m.hlpl").read("model.json").decode(), []
    json.loads(text, parse_float=lambda digits: numbers.append(float(digits)))
    assert "SECRET" not in text
    stages = Stages.final(cohort, protocol, 0)
    design = model.preparation.design(stages.cohort.values)
    private = np.r_[
        frame[["months", "marker", "age"]].to_numpy().ravel(), np.median(design[:, 0]), design[:, 0].clip(-2, 2)
    ]
    assert not np.isin(private[np.abs(private) != 2].round(9), np.round(numbers, 9)).any()
    assert len(model.preparation.donors) <= len(stages.rows) / 10
    for member in model.ensemble.members:
        if isinstance(member.scorer, Trees):
            sizes = np.bincount(member.scorer.leaves(model.ensemble.features(stages.prepared.design)).ravel())
            assert sizes[sizes > 0].min() >= 10


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_noise_gives_chance_performance(protocol):
    seeds = range(8 if protocol.searches else 14)  # one cohort's C-index has a standard error of about 0.04
    protocol = protocol.changed(evaluation={"folds": 3})
    studies = [hlpl.train(hlpl.read_cohort(noise(240, 40, seed)), protocol, seed) for seed in seeds]
    assert np.mean([study.metrics["c_index"].value for study in studies]) == pytest.approx(0.5, abs=0.03)
    assert sum(study.model.card.no_better_than_chance for study in studies) >= 0.75 * len(seeds)


def test_clusters_in_noise_do_not_differ():
    tests = [
        cluster_survival(Stages.final(hlpl.read_cohort(noise(160, 100, seed)), hlpl.get_protocol(), seed)).test
        for seed in range(40)
    ]
    assert sum(test.p < 0.05 for test in tests if test) <= 2


def test_one_year_survival_in_the_uci_cohort_shows_no_leak(public):
    cohort = hlpl.read_cohort(public / "raw/uci_hcc.csv", event="Class", event_value=0)
    metrics = hlpl.train(cohort, quick("one-year")).metrics
    assert 0.72 < metrics["auc"].value < 0.88 and metrics["accuracy"].value < 0.85


def awkward_tables():
    base = table(150)
    yield "one predictor", base[["months", "event", "marker"]]
    yield "one yes-or-no predictor", base[["months", "event"]].assign(flag=base["marker"] > 0)
    yield "identical columns", base.assign(copy=base["marker"], twice=2 * base["marker"])
    yield "constant in a fold", base.assign(once=np.arange(150) == 7, spike=np.where(np.arange(150) == 3, 9.5, 0))
    yield (
        "a level with no events",
        base.assign(kind=np.where((base["event"] == 0) & (base.index % 3 == 0), "safe", base["colour"])),
    )
    yield "time 0 and many ties", base.assign(months=base["months"] // 12 * 12)
    yield "no censoring", base.assign(event=1)
    yield "short follow-up", base.assign(months=base["months"] / 30)
    yield "more columns than patients", pd.concat([base, noise(150, 400, 1).iloc[:, 2:]], axis=1)
    yield "AFP of 0 and at a ceiling", base.assign(afp=np.exp(5 + 5 * base["marker"]).round().clip(0, 121_000))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("frame", [pytest.param(frame, id=name) for name, frame in awkward_tables()])
def test_awkward_cohorts_give_finite_results(frame, protocol):
    if protocol.classes.yes_or_no and frame["months"].max() < 12:
        protocol = protocol.changed(classes={"edges": [0.5]})
    study = hlpl.train(hlpl.read_cohort(frame), protocol)
    for ratios in (study.univariable, study.multivariable):
        assert np.isfinite(ratios[["hazard_ratio", "low", "high", "p"]]).all(axis=None)
        assert ratios["high"].max() < 1e6
    assert np.isfinite(study.model.predict(frame).filter(regex="survival_|risk_score")).all(axis=None)
