"""Labels, merges, bands, references, filters and corrections, from the settings to a saved model."""

import numpy as np
import pandas as pd
import pytest
from samples import notices, table, variable

import hlpl_core as hlpl
from hlpl_core.cohort.settings_file import settings_text
from hlpl_core.errors import Question
from hlpl_core.model.fields import Fields
from hlpl_core.report.document import study_document
from hlpl_core.report.html import render_html

RANDOM = np.random.default_rng(0)
FRAME = table(300, patient_id=[f"P{n}" for n in range(300)]).assign(
    sex=RANDOM.choice([1, 2, 9], 300, p=[0.45, 0.45, 0.1]),
    stage=RANDOM.choice(["I", "II", "III", "IV"], 300),
    grade=RANDOM.choice(["G1", "G2", "G3"], 300),
    afp_ng_ml=np.exp(RANDOM.normal(5, 2, 300)).round(1),
)
FRAME = FRAME.join(pd.get_dummies(pd.Series(RANDOM.choice(["virus", "drink", "fat"], 300)), prefix="origin", dtype=int))
SHAPING = {
    "sex": {"labels": {1: "Female", 2: "Male"}, "missing": 9},
    "stage": {"labels": {"I": "Early", "II": "Early", "III": "Late", "IV": "Late"}},
    "grade": {"reference": "G2"},
    "afp_ng_ml": {"cuts": [400]},
    "age": {"quantiles": 3},
}


@pytest.fixture(scope="module")
def shaped():
    return hlpl.train(hlpl.read_cohort(FRAME, columns=SHAPING), "cox", workers=1)


def test_each_shaping_gives_its_levels(shaped):
    cohort = shaped.source
    cells = cohort.predictors()
    assert cells["sex"].equals(FRAME["sex"].map({1: "Female", 2: "Male", 9: None}))
    assert variable(cohort, "stage")[0].levels == ("Early", "Late") and variable(cohort, "stage")[0].direction > 0
    assert ((cells["afp_ng_ml"] == ">400 ng/mL") == (FRAME["afp_ng_ml"] > 400)).all()
    assert cells["age"].value_counts().between(90, 110).all()
    assert (cells["origin"] == "fat").equals(FRAME["origin_fat"] == 1)


def test_a_reference_changes_no_order(shaped):
    assert variable(shaped.source, "grade")[0].levels == ("G1", "G2", "G3")
    rows = shaped.univariable.query("variable == 'Tumour grade'")
    assert (rows["contrast"].tolist(), set(rows["reference"])) == (["G1", "G3"], {"G2"})


def test_a_saved_model_takes_raw_values_and_shaped_ones(shaped, tmp_path):
    shaped.model.save(tmp_path / "m.hlpl")
    model = hlpl.load_model(tmp_path / "m.hlpl")
    expected = model.timeline.risk(model.curves(shaped.cohort.values))
    for patients in (FRAME, shaped.source.predictors()):
        np.testing.assert_allclose(model.predict(patients)["risk_score"], expected)
    bounds = model.predict(FRAME[:1].loc[[0] * 4].assign(afp_ng_ml=["400", "3", ">400", "5000"]))["risk_score"].tolist()
    assert bounds[0] == bounds[1] != bounds[2] == bounds[3]


def test_labels_reach_the_report_and_the_bedside(shaped):
    page = render_html(study_document(shaped))
    assert "Late vs Early" in page and "is Female" in page
    assert {"Female", "Late", ">400 ng/mL"} <= {level for field in Fields(shaped.model).free for level in field.levels}


def test_saved_settings_keep_the_cuts_that_were_found(shaped, tmp_path):
    (tmp_path / "s.toml").write_text(settings_text(shaped.source, {}, 0))
    assert hlpl.read_cohort(FRAME, settings=tmp_path / "s.toml").fingerprint == shaped.source.fingerprint
    older = hlpl.read_cohort(FRAME[FRAME["age"] > 50], settings=tmp_path / "s.toml")
    assert variable(older, "age")[0].cuts == variable(shaped.source, "age")[0].cuts


def test_a_set_of_columns_can_be_kept_apart(shaped):
    (notice,) = notices(shaped.source, "One variable in several columns")
    assert "origin_fat" in hlpl.read_cohort(FRAME, **notice.fixes[0].change).predictors()


def test_filters_by_range_and_by_label():
    cohort = hlpl.read_cohort(FRAME, where=["age>=50", "age<70", "sex=Female"], columns=SHAPING)
    assert len(cohort) == (FRAME["age"].between(50, 69) & (FRAME["sex"] == 1)).sum()
    dated = FRAME.assign(entry=pd.date_range("2015-01-01", periods=300).strftime("%d/%m/%Y"))
    assert len(hlpl.read_cohort(dated, between={"entry": {"min": "2015-02-01"}})) == 269


def test_corrections_follow_the_patient_and_stay_out_of_the_report(tmp_path):
    cohort = hlpl.read_cohort(FRAME, rows={3: {"values": {"months": "77.123"}}, 5: {"exclude": True}})
    assert cohort.outcome.months[2] == 77.123 and "P4" not in cohort.ids
    (tmp_path / "s.toml").write_text(settings_text(cohort, {}, 0))
    resorted = hlpl.read_cohort(FRAME[::-1], settings=tmp_path / "s.toml")
    assert resorted.outcome.months[-3] == 77.123 and "P4" not in resorted.ids
    with pytest.raises(Question, match="no such patient"):
        hlpl.read_cohort(FRAME[3:], settings=tmp_path / "s.toml")
    assert "77.123" not in render_html(study_document(hlpl.train(cohort, "cox", workers=1)))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"labels": {"I": "II", "II": "III"}}, "both a label and a value"),
        ({"labels": {"I": "unknown"}}, "read as missing"),
        ({"reference": "V"}, "cannot be the reference"),
        ({"cuts": [2]}, "cannot be a number"),
    ],
)
def test_shaping_that_cannot_be_done_is_refused(column, message):
    with pytest.raises(hlpl.InputError, match=message):
        hlpl.read_cohort(FRAME, columns={"stage": column})


def test_a_rare_value_merged_into_a_common_level_is_read_but_not_named_by_the_model():
    frame = table(150)
    frame.loc[0, "colour"] = "SECRETHUE"
    model = hlpl.fit(hlpl.read_cohort(frame, columns={"colour": {"labels": {"SECRETHUE": "red"}}}), "cox")
    assert "secrethue" not in model.model_dump_json().casefold()
    pd.testing.assert_frame_equal(model.predict(frame[:1]), model.predict(frame[:1].assign(colour="red")))
