"""The landmark model: what it may see, whom it counts, and what it predicts."""

import numpy as np
import pandas as pd
import pytest

import hlpl_core as hlpl
from hlpl_core.bedside.course import Course
from hlpl_core.bedside.form import Form
from hlpl_core.bedside.outlook import Outlook
from hlpl_core.bedside.sheet import sheet
from hlpl_core.cohort.demos.simulator_visits import embolisations
from hlpl_core.model.fields import Fields
from hlpl_core.model.file import model_bytes, parse_model
from hlpl_core.model.scorers import Trees
from hlpl_core.report.document import study_document, validation_document
from hlpl_core.training.folds import cross_validation

ID = "simulated_patient"
OUTCOME = ["os_months", "os_status"]


def cohort_of(frame):
    return hlpl.read_cohort(frame, id=ID, visit="visit_month", time="os_months", event="os_status")


@pytest.fixture(scope="module")
def study():
    return hlpl.train(cohort_of(embolisations(500, 1).frame))


@pytest.fixture(scope="module")
def others():
    return embolisations(400, 2)


def test_later_visits_raise_the_c_index(study):
    table = hlpl.Results(study).landmarks.set_index("landmark")
    assert table.loc[12, "gain_low"] > 0 and abs(table.loc[0, "gain"]) < 0.03
    assert table.loc[12, "patients"] == (study.cohort.outcome.months > 12).sum() == study.metrics["c_index"].n
    assert (study.model.card.patients, study.model.card.events) == (500, study.cohort.outcome.events)


def test_predictions_are_near_the_truth(study, others):
    found = study.model.predict(others.frame.drop(columns=OUTCOME), at=12, months=[12])
    alive = (others.frame.groupby(ID, sort=False)["os_months"].first() > 12).to_numpy()
    errors = (found["survival_12"] - others.survival([12], at=12)[:, 0])[alive]
    assert list(found[ID]) == list(others.frame[ID].unique())
    assert abs(errors.mean()) < 0.04 and errors.abs().mean() < 0.08


def test_nothing_after_the_landmark_is_seen(study, others):
    visits = others.frame.drop(columns=OUTCOME)
    before = study.model.predict(visits, at=6, months=[12])
    later = visits["visit_month"] > 6
    spoilt = visits.astype({"afp_ng_ml": object})
    spoilt.loc[later, ["afp_ng_ml", "albumin_g_l"]] = "unreadable", -5
    for changed in (visits[~later], spoilt, pd.concat([visits, visits[later]])):
        pd.testing.assert_frame_equal(study.model.predict(changed, at=6, months=[12]), before)
    shuffled = study.model.predict(visits.sample(frac=1, random_state=0), at=6, months=[12])
    pd.testing.assert_frame_equal(
        shuffled.sort_values(ID, ignore_index=True), before.sort_values(ID, ignore_index=True)
    )


def test_training_rows_hold_nothing_later_and_match_what_is_predicted_from(study):
    frame = embolisations(500, 1).frame
    pipeline = study.pipeline
    rows = np.flatnonzero(pipeline.at == 6)
    from_training = study.model.timeline.at(study.model.curves(pipeline.X.values[rows]), [12])[:, 0]
    predicted = study.model.predict(frame[frame["visit_month"] <= 6], at=6, months=[12])["survival_12"].to_numpy()
    given = ~np.isnan(predicted[pipeline.y.patient[rows]])
    assert given.mean() > 0.95
    np.testing.assert_allclose(predicted[pipeline.y.patient[rows]][given], from_training[given])


def test_folds_and_privacy_floors_count_patients(study):
    pipeline, model = study.pipeline, study.model
    patient = pipeline.y.patient
    for fold in cross_validation(pipeline):
        assert not set(patient[fold.test]) & set(patient[fold.pipeline.rows])
    features = model.ensemble.features(pipeline.prepared.design)
    for trees in (member.scorer for member in model.ensemble.members if isinstance(member.scorer, Trees)):
        leaves = pd.DataFrame(trees.leaves(features)).assign(patient=patient).melt("patient")
        assert leaves.groupby("value")["patient"].nunique().min() >= 10
    assert len(patient) / len(model.preparation.donors) >= 10 * np.bincount(patient).max()


def test_shuffled_outcomes_give_chance():
    """Follow-up cuts the visits short, so their number still tells who died."""
    frame = embolisations(900, 3).frame
    outcomes = frame.groupby(ID)[OUTCOME].first()
    shuffled = outcomes.sample(frac=1, random_state=0).set_axis(outcomes.index)
    random = np.random.default_rng(0)
    grid = pd.MultiIndex.from_product([outcomes.index, range(0, 36, 3)], names=[ID, "visit_month"]).to_frame(
        index=False
    )
    noise = grid.assign(a=random.normal(size=len(grid)), b=random.normal(size=len(grid))).join(shuffled, on=ID)
    found = hlpl.train(cohort_of(noise[noise["visit_month"] <= noise["os_months"]]), "cox")
    assert hlpl.Results(found).landmarks.query("events > 100")["c_index"].mean() == pytest.approx(0.5, abs=0.025)


def test_what_the_model_cannot_support_is_said(study, others):
    model = study.model
    visits = others.frame.drop(columns=OUTCOME)
    with pytest.raises(hlpl.InputError, match="predicts from up to"):
        model.predict(visits, at=200)
    with pytest.raises(hlpl.InputError, match="does not say when"):
        model.predict(visits.drop(columns="visit_month"))
    with pytest.raises(hlpl.InputError, match="baseline values only"):
        hlpl.load_model("tace").predict({"age": 60}, at=12)
    first = visits[visits["visit_month"] == 0]
    assert "Newer values" in model.predict(first, at=12)["note"].iloc[0]
    pd.testing.assert_series_equal(
        model.predict(first)["survival_12"],
        model.predict(first.drop(columns="visit_month"))["survival_12"],
        check_index=False,
    )


def test_the_bedside_gives_what_a_file_does_and_accounts_for_the_move(study):
    model = parse_model(model_bytes(study.model), "the model")
    fields = Fields(model)
    form = Form()
    form.fill_example(fields)
    baseline = {slot.variable.name: form.typed(slot.field) for slot in fields.slots}
    for _ in range(2):
        form.add_visit()
    (visit,) = form.visits
    visit.month, form.today = "7", "9"
    afp = next(concept for concept in fields.changing if concept.key == "afp")
    visit.form.set(afp, "9000")
    rows = pd.DataFrame([baseline | {"visit_month": 0}, {"afp_ng_ml": 9000, "visit_month": 7}]).assign(**{ID: "A"})
    course = Course.of(fields, form)
    outlook = Outlook(fields, form, course.record(), 12, course)
    assert outlook.chances([12])[0, 0] == pytest.approx(study.model.predict(rows, 12, at=9)["survival_12"][0])
    months, risks = course.history(12)
    changes, of_time = course.changes(0, 12)
    assert list(months) == [0, 7, 9] and len(changes) == 1
    assert sum(changes.values()) + of_time == pytest.approx(risks[0, -1] - risks[0, 0])
    assert "to 9,000 ng/mL, raises the risk" in sheet(outlook)
    form.today = "3"
    with pytest.raises(hlpl.InputError, match="before the visit"):
        Course.of(fields, form)


def test_another_cohort_tests_each_landmark_and_recalibrates(study, others):
    tested = hlpl.validate(study.model, cohort_of(others.frame))
    assert tested.evaluation.landmark == 12 and tested.metrics["c_index"].low > 0.65
    assert tested.metrics["observed_expected"].value == pytest.approx(1, abs=0.15)
    assert "Performance at each landmark" in str(
        [block for block in validation_document(tested).chapters["External validation"] if hasattr(block, "frame")]
    )
    moved = tested.recalibrated().predict(others.frame, at=6, months=12)["survival_12"]
    assert moved.mean() == pytest.approx(
        study.model.predict(others.frame, at=6, months=12)["survival_12"].mean(), abs=0.05
    )


def test_the_report_says_how_visits_were_used(study):
    chapters = study_document(study).chapters
    assert "landmark supermodel" in str(chapters["Methods"]) and chapters["From each landmark"]


def test_a_variables_first_value_latest_value_and_change_are_explained_as_one(study, others):
    first = others.frame.drop(columns=OUTCOME).iloc[[0]].assign(afp_ng_ml=50.0)
    visits = pd.concat([first, first.assign(visit_month=11, afp_ng_ml=9000.0)])
    explained = study.model.explain(visits, 12, at=12)
    assert not [name for name in explained.feature_names if "(" in name]
    assert explained[0, "afp_ng_ml"].values > 0
    risk = 1 - study.model.predict(visits, 12, at=12)["survival_12"][0]
    assert explained.base_values[0] + explained.values.sum() == pytest.approx(risk)


def test_dates_need_the_start_that_the_model_counts_from_and_may_come_in_a_second_file(study, others, tmp_path):
    model = study.model.with_card(start_column="diagnosed")
    visits = others.frame.drop(columns=OUTCOME)[:40]
    days = (visits["visit_month"] * 30.4375).round()
    dated = visits.assign(visit_month=(pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).dt.strftime("%Y-%m-%d"))
    with pytest.raises(hlpl.InputError, match="counts time from 'diagnosed'"):
        model.predict(dated, at=6)
    dated[[ID]].drop_duplicates().assign(diagnosed="2020-01-01").to_csv(tmp_path / "patients.csv", index=False)
    found = model.predict(dated, 12, at=7.5, join=str(tmp_path / "patients.csv"))
    np.testing.assert_allclose(found["survival_12"], model.predict(visits, 12, at=7.5)["survival_12"])


def test_a_visit_with_no_tumour_carries_no_size_forward():
    model = hlpl.load_model("follow-up")
    first = {"patient": 1, "visit_day": 0, "tumour_count": 2, "largest_tumour_mm": 80, "afp_ng_ml": 300}
    first |= {"child_pugh_score": 5, "macrovascular_invasion": "No", "extrahepatic_spread": "No"}
    clear = {"patient": 1, "visit_day": 90, "tumour_count": 0}
    blank, zero = (
        model.predict(pd.DataFrame([first, later]), 12) for later in (clear, clear | {"largest_tumour_mm": 0})
    )
    assert blank["survival_12"][0] == zero["survival_12"][0] > 0


def test_the_bundled_model_reads_the_guangzhou_visits_as_they_are(public):
    visits = pd.read_csv(public / "visits/sysucc_visits.csv")[:3000]
    model = hlpl.load_model("follow-up")
    found = model.predict(visits, at=12, months=[24])["survival_24"]
    spread = visits[["nodal_metastasis", "distant_metastasis"]].max(axis=1)
    in_other_words = visits.assign(extrahepatic_spread=spread).rename(
        columns={"vascular_invasion": "macrovascular_invasion"}
    )
    pd.testing.assert_series_equal(found, model.predict(in_other_words, at=12, months=[24])["survival_24"])
    assert found.notna().mean() > 0.9
