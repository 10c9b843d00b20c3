"""Published equations as models, and saved models as comparators."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
import tomli_w
from lifelines.utils import concordance_index

import hlpl_core as hlpl
from hlpl_core.bedside.form import Form
from hlpl_core.bedside.outlook import Outlook
from hlpl_core.bedside.sheet import sheet
from hlpl_core.cli import main
from hlpl_core.model.fields import Fields
from hlpl_core.model.file import model_bytes, parse_model
from hlpl_core.report.document import validation_document
from hlpl_core.report.sections.model_card import card_blocks
from hlpl_core.study.equations.table import empty_table, terms_of

TERMS = [
    {"variable": "bilirubin", "unit": "mg/dL", "transform": "log10", "coefficient": 1.5},
    {"variable": "bilirubin", "transform": ">", "cut": 3, "coefficient": 0.2},
    {"variable": "marker", "transform": "ln", "coefficient": 0.6},
    {"variable": "reserve", "transform": "sqrt", "at_most": 16, "coefficient": -0.3},
    {"variable": "age", "coefficient": 0.02},
    {"variable": "ward", "levels": {"east": 0, "west": 0.4}},
]
EQUATION = {"source": "Doe 2020", "term": TERMS, "constant": -1.0, "card": {"event": "death"}}
HAZARD = 0.02  # a month, at a linear predictor of 0
PUBLISHED = EQUATION | {"baseline": {"months": [12, 36], "survival": np.exp(-HAZARD * np.array([12, 36])).tolist()}}
PATIENT = {"bilirubin_umol_l": 51.3, "marker": 1, "reserve": 25, "age": 50, "ward": "west"}
PREDICTOR = 1.5 * np.log10(3) - 1.2 + 1 + 0.4 - 1


def patients(count, seed):
    """A table that follows the equation exactly, and each patient's linear predictor."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "bilirubin_umol_l": random.lognormal(3, 0.7, count).clip(3, 170),
            "marker": random.lognormal(0, 1, count),
            "reserve": random.uniform(0, 25, count),
            "age": random.integers(40, 85, count),
            "ward": random.choice(["east", "west"], count),
        }
    )
    bilirubin = table["bilirubin_umol_l"] / 17.1
    predictor = 1.5 * np.log10(bilirubin) + 0.2 * (bilirubin > 3) + 0.6 * np.log(table["marker"])
    predictor += (
        -0.3 * np.sqrt(table["reserve"].clip(upper=16)) + 0.02 * table["age"] + 0.4 * (table["ward"] == "west") - 1
    )
    death = random.exponential(1 / (HAZARD * np.exp(predictor)))
    censoring = random.uniform(10, 100, count)
    return table.assign(months=np.minimum(death, censoring), death=(death <= censoring).astype(int)), predictor


def as_drawn(predictor):
    """Survival at 24 months, at the level of hazard that the fixture's patients happen to have had by then."""
    table, theirs = patients(1500, 0)
    deaths = table["death"][table["months"] <= 24].sum()
    rate = deaths / (np.exp(theirs) * table["months"].clip(upper=24)).sum()
    return np.exp(-24 * rate * np.exp(predictor))


def cohort_of(table):
    return hlpl.read_cohort(table, time="months", event="death")


@pytest.fixture(scope="module")
def published():
    return parse_model(model_bytes(hlpl.equation_model(PUBLISHED)), "m.hlpl")


@pytest.fixture(scope="module")
def cohort():
    return cohort_of(patients(1500, 0)[0])


def test_it_gives_the_published_predictor_and_survival_and_no_range(published):
    table, predictor = patients(50, 1)
    found = published.predict(table, [12, 24, 36])
    np.testing.assert_allclose(found["linear_predictor"], predictor, atol=1e-12)
    for months in (12, 24, 36):
        np.testing.assert_allclose(found[f"survival_{months}"], np.exp(-HAZARD * months * np.exp(predictor)))
    assert found.filter(regex="_low|_high").isna().all(axis=None)
    assert set(found["risk_group"]) == {"ungraded"}
    explained = published.explain(table[:3], 24)
    np.testing.assert_allclose(explained.base_values + explained.values.sum(axis=1), 1 - found["survival_24"][:3])
    with pytest.raises(hlpl.InputError, match="at most 36"):
        published.predict(table, [48])


def test_a_value_on_a_cut_stays_below_it():
    model = hlpl.equation_model(PUBLISHED | {"cuts": [PREDICTOR], "groups": ["low", "high"]})
    found = model.predict(pd.DataFrame([PATIENT, PATIENT | {"age": 50.001}]))
    assert found["linear_predictor"][0] == pytest.approx(PREDICTOR)  # 51.3 µmol/L is 3 mg/dL, and not above it
    assert found["risk_group"].tolist() == ["low", "high"]


@pytest.mark.parametrize(("change", "said"), [({"age": None}, "Still unknown: age"), ({"marker": 0}, "logarithm")])
def test_a_patient_without_a_usable_input_is_refused(published, change, said):
    found = published.predict(PATIENT | change).iloc[0]
    assert np.isnan(found["survival_12"]) and np.isnan(found["linear_predictor"]) and said in found["note"]


def test_a_column_with_no_unit_is_asked_about(published):
    with pytest.raises(hlpl.InputError, match="Which unit"):
        published.predict(patients(3, 1)[0].rename(columns={"bilirubin_umol_l": "bilirubin"}))


def test_one_published_time_is_the_only_horizon(cohort):
    model = hlpl.equation_model(EQUATION | {"baseline": {"months": [24], "survival": [0.6], "centre": 0.5}})
    assert model.predict(PATIENT)["survival_24"][0] == pytest.approx(0.6 ** np.exp(PREDICTOR - 0.5))
    with pytest.raises(hlpl.InputError, match="one horizon"):
        model.predict(PATIENT, [12])
    assert hlpl.validate(model, cohort).metrics["auc"].low > 0.7


def test_the_bedside_claims_no_range_and_no_cohort(published):
    fields = Fields(published)
    typed = {"bilirubin": "3", "model:marker": "1", "model:reserve": "25", "age": "50", "model:ward": "west"}
    form = Form(typed)
    outlook = Outlook(fields, form, form.record(fields), 12)
    assert f"about {100 * np.exp(-12 * HAZARD * np.exp(PREDICTOR)):.0f} are alive" in outlook.sentence
    page = sheet(outlook) + outlook.for_notes
    assert "ikely range" not in page and "hole cohort" not in page and "reference patient" in page
    assert "A published equation (Doe 2020)" in card_blocks(published)[0].text


def test_it_validates_and_recalibrates(cohort):
    too_hopeful = PUBLISHED | {"constant": -1.7, "cuts": [-1, 0, 1]}
    tested = hlpl.validate(hlpl.equation_model(too_hopeful), cohort)
    assert tested.metrics["observed_expected"].low > 1.3
    assert validation_document(tested).chapters["External validation"]
    table, predictor = patients(200, 2)
    moved = parse_model(model_bytes(tested.recalibrated()), "m.hlpl").predict(table, [24])
    np.testing.assert_allclose(moved["survival_24"], as_drawn(predictor), atol=0.02)
    assert (moved["survival_24_low"] < moved["survival_24_high"]).all()
    assert moved["risk_group"].equals(tested.model.predict(table)["risk_group"])


def test_an_estimated_baseline_finds_the_true_one_and_is_no_evidence_of_calibration(cohort):
    model = hlpl.equation_model(EQUATION, cohort)
    table, predictor = patients(200, 2)
    found = model.predict(table, [24])
    np.testing.assert_allclose(found["linear_predictor"], predictor, atol=1e-12)
    np.testing.assert_allclose(found["survival_24"], as_drawn(predictor), atol=0.02)
    # The standard error of a log cumulative hazard is about one over the root of the events so far.
    error = np.log(np.log(found["survival_24_low"]) / np.log(found["survival_24"])) / 1.96
    assert error.min() == pytest.approx(cohort.outcome.event_by(24).sum() ** -0.5, rel=0.1)
    for same in (cohort, cohort_of(patients(1500, 0)[0][:900])):
        assert {"observed_expected", "calibration_slope"}.isdisjoint(hlpl.validate(model, same).metrics)
    assert model.card.evidence[0].survival == ()
    assert "observed_expected" in hlpl.validate(model, cohort_of(table)).metrics


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"baseline": {}}, "no baseline"),
        ({"baseline": {"months": [12, 24], "survival": [0.5, 0.6]}}, "cannot rise"),
        ({"baseline": {"months": [12], "survival": [80]}}, "below 1"),
        ({"term": [{"variable": "albumin", "coefficient": 1}]}, "'g/L' or 'g/dL'"),
        ({"term": [{"variable": "sex", "coefficient": 1}]}, "Give its levels"),
        ({"term": [{"variable": "age", "transform": ">", "coefficient": 1}]}, "needs a cut"),
        ({"term": [{"variable": "age", "coefficient": 0}]}, "Every coefficient is 0"),
        ({"term": [{"variable": "age"}]}, "coefficient or levels"),
        ({"cuts": [1], "groups": ["a"]}, "one more group"),
        ({"constant": 40}, "baseline's centre"),
        ({"source": " "}, "source"),
    ],
)
def test_a_faulty_equation_is_explained(change, said):
    with pytest.raises(hlpl.InputError, match=said):
        hlpl.equation_model(PUBLISHED | change)


def test_saved_models_are_compared_in_pairs_unless_they_saw_the_patients(published):
    table, predictor = patients(300, 3)
    own = cohort_of(table)
    weak = hlpl.equation_model(PUBLISHED | {"term": TERMS[-2:], "source": "Roe"})
    ours, *_, theirs = hlpl.compare_with(hlpl.validate(published, own), weak).comparators
    of_weak = 0.02 * table["age"] + 0.4 * (table["ward"] == "west")
    expected = [concordance_index(table["months"], -score, table["death"]) for score in (predictor, of_weak)]
    assert ours.c_index.value == pytest.approx(expected[0])
    assert theirs.c_index_gain.value == pytest.approx(expected[0] - expected[1], abs=1e-3)
    assert theirs.c_index_gain.low > 0

    study = hlpl.train(own, "cox", workers=1)
    assert hlpl.compare_with(study, published).comparators[-1].label == "Equation of Doe 2020"
    with pytest.raises(hlpl.InputError, match="built on these patients"):
        hlpl.compare_with(study, study.model)


def test_the_app_s_table_gives_the_same_terms():
    rows = [
        ("Bilirubin", None, "mg/dL", "Above", "3", 0.2),
        (None, None, None, None, None, None),
        (None, "ward", None, "Level", "east", 0),
        (None, "ward", None, "Level", "west", 0.4),
    ]
    table = pd.DataFrame(rows, columns=empty_table().columns)
    assert terms_of(table) == [TERMS[1] | {"unit": "mg/dL"}, TERMS[-1]]
    with pytest.raises(hlpl.InputError, match="Row 1's threshold"):
        terms_of(table.replace({"3": "3,5"}))


def test_the_commands_give_the_same_answer(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table, _ = patients(200, 4)
    table.to_csv("c.csv", index=False)
    (tmp_path / "e.toml").write_text(tomli_w.dumps(EQUATION))
    hlpl.equation_model(PUBLISHED | {"term": TERMS[-2:], "source": "Roe"}).save("weak.hlpl")
    for line in (
        "equation e.toml --baseline-from c.csv --out m.hlpl",
        "validate m.hlpl c.csv --compare weak.hlpl --json",
    ):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["hlpl", *line.split()])
        with pytest.raises(SystemExit, match="0"):
            main()
    assert json.loads(capsys.readouterr().out)["compared"]["Equation of Roe"]["c_index_gain"]["low"] > 0
    by_api = hlpl.equation_model(EQUATION, cohort_of(table))
    pd.testing.assert_frame_equal(hlpl.load_model("m.hlpl").predict(table), by_api.predict(table))


def test_pre_tace_predict_by_hand():
    model = hlpl.load_model("tace-predict")
    patient = {"tumour_count": 2, "largest_tumour_mm": 100, "afp_ng_ml": 100, "albumin_g_dl": 4, "bilirubin_umol_l": 10}
    found = model.predict(patient | {"macrovascular_invasion": "yes", "etiology": "HBV"}).iloc[0]
    assert found["linear_predictor"] == pytest.approx(0.313 + 1.252 + 0.46 - 0.704 + 0.458 + 0.437 + 0.149)
    assert found["risk_group"] == "category 4"
    assert found["survival_24_elsewhere_high"] > found["survival_24_high"]
    staged = model.predict(pd.DataFrame([patient | {"etiology": "HCV", "bclc": stage} for stage in "BC"]))
    assert staged["linear_predictor"][0] == pytest.approx(1.779)
    assert "macrovascular invasion" in staged["note"][1]  # stage C does not settle it


def test_pre_tace_predict_ranks_warsaw(public):
    warsaw = hlpl.read_cohort(public / "tidy/waw_os.csv")
    metrics = hlpl.validate(hlpl.load_model("tace-predict"), warsaw).metrics
    assert (round(metrics["c_index"].value, 2), metrics["c_index"].n) == (0.68, 233)
    assert "observed_expected" not in metrics
