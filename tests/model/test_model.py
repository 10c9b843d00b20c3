import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import table

import hlpl_core as hlpl
from hlpl_core.model.file import model_bytes, parse_model


@pytest.fixture(scope="module")
def model(study):
    return study.model


def test_rows_keep_their_order_and_do_not_affect_each_other(model, cohort):
    patients = cohort.predictors().assign(extra="ignored")
    whole, some = model.predict(patients, [12]), model.predict(patients.iloc[[40, 3, 17]], [12])
    pd.testing.assert_frame_equal(some, whole.loc[[40, 3, 17]])
    assert list(whole)[:4] == ["risk_score", "risk_group", "cluster", "survival_class"]
    assert whole["risk_score"].corr(whole["survival_12"], "spearman") < -0.99
    assert model.predict(patients[:0]).empty


def test_the_median_is_where_the_curve_crosses_a_half(model, cohort):
    patient = cohort.predictors().loc[[model.predict(cohort.predictors())["risk_score"].idxmax()]]
    median = model.predict(patient)["median_months"].item()
    assert model.predict(patient, median)[f"survival_{median:g}"].item() == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("column", "cell"), [("stage", "IX"), ("albumin_g_dl", 900), ("age_years", "sixty"), ("age_years", -4)]
)
def test_an_unusable_value_gives_no_estimate_and_is_named(model, cohort, column, cell):
    patient = cohort.predictors().head(1).astype(object)
    odd, blank = (model.predict(patient.assign(**{column: value})) for value in (cell, None))
    assert np.isnan(odd["risk_score"].item()) and blank["risk_score"].item() > 0
    assert column in odd["note"].item() and str(cell) in odd["note"].item()


def test_patients_as_incomplete_as_the_models_own_get_a_rough_estimate():
    cohort = hlpl.demo_cohort("resection")  # over half of its patients had no tissue stained
    model = hlpl.fit(cohort, "cox")
    predicted = model.predict(cohort.predictors())
    assert predicted["risk_score"].notna().all() and predicted["note"].str.contains("more than an average").any()
    assert "Too much is unknown" in model.predict(dict.fromkeys(cohort.predictor_names))["note"].item()


def test_a_level_too_rare_to_be_named_in_the_model_is_unknown_to_it():
    frame = table(150)
    frame.loc[:1, "colour"] = "mauve"
    predicted = hlpl.fit(hlpl.read_cohort(frame), "cox").predict(frame[:1])
    assert predicted["risk_score"].item() > 0 and "treated as unknown" in predicted["note"].item()


def test_a_dash_that_is_a_level_is_read_so_for_a_patient_alone():
    frame = table(200)
    frame["antigen"] = np.where(frame.pop("marker") > 0, "+", "-")
    model = hlpl.fit(hlpl.read_cohort(frame), "cox")
    negative = frame.index[frame["antigen"] == "-"][:1]
    pd.testing.assert_frame_equal(model.predict(frame.loc[negative]), model.predict(frame).loc[negative])


def test_other_spellings_and_units_are_understood(model, cohort):
    patient = cohort.predictors().head(1).assign(stage="II", sex="Male", vascular_invasion="Yes", albumin_g_dl=3.5)
    spelt = patient.assign(stage=" stage ii", sex="M", vascular_invasion=1, albumin_g_dl="35 g/L")
    assert model.predict(spelt)["risk_score"].item() == pytest.approx(model.predict(patient)["risk_score"].item())


def test_a_model_of_simulated_data_says_so(model, cohort):
    assert model.predict(cohort.predictors())["note"].str.contains("simulated").all()


def test_an_absent_column_is_refused_by_name(model, cohort):
    with pytest.raises(hlpl.InputError, match="afp_ng_ml"):
        model.predict(cohort.predictors().drop(columns="afp_ng_ml"))


@pytest.mark.parametrize("months", [[12, 500], 0, -3, float("nan"), "soon"])
def test_unsupported_horizons_are_refused(model, cohort, months):
    for method in (model.predict, model.explain):
        with pytest.raises(hlpl.InputError, match=r"(?i)horizon"):
            method(cohort.predictors().head(1), months)


def test_the_last_horizon_has_twenty_at_risk(model, cohort):
    assert cohort.outcome.at_risk(model.timeline.limit) >= 20 > cohort.outcome.at_risk(model.timeline.limit + 1)


def rewritten(model, change):
    document = json.loads(zipfile.ZipFile(io.BytesIO(model_bytes(model))).read("model.json"))
    change(document)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("model.json", json.dumps(document))
    return buffer.getvalue()


def forest(document):
    return next(m["scorer"] for m in document["model"]["ensemble"]["members"] if m["scorer"]["form"] == "trees")


@pytest.mark.parametrize(
    "damage",
    [
        lambda d: forest(d)["child"].__setitem__(500, 0),
        lambda d: forest(d)["child"].__setitem__(0, 10**9),
        lambda d: forest(d)["feature"].__setitem__(300, 10**6),
        lambda d: forest(d)["feature"].__setitem__(0, -5),
        lambda d: forest(d)["threshold"].__setitem__(0, float("nan")),
        lambda d: d["model"]["variables"].pop(),
        lambda d: d["model"]["timeline"]["grid"].reverse(),
        lambda d: d["model"]["ensemble"]["combiner"]["weights"].pop(),
        lambda d: d["model"]["ensemble"]["members"][0]["scorer"].update(form="os.system"),
        lambda d: d.update(model=[]),
    ],
)
def test_a_damaged_model_is_refused(model, damage):
    with pytest.raises(hlpl.InputError, match="damaged"):
        parse_model(rewritten(model, damage), "m.hlpl")


@given(st.floats(0, 0.999))
def test_a_truncated_model_is_refused(model, share):
    content = model_bytes(model)
    with pytest.raises(hlpl.InputError, match="damaged"):
        parse_model(content[: int(share * len(content))], "m.hlpl")


def test_a_newer_format_asks_for_an_upgrade(model):
    with pytest.raises(hlpl.InputError, match="Upgrade HLPL"):
        parse_model(rewritten(model, lambda document: document.update(format=99)), "m.hlpl")


def test_a_failed_save_leaves_the_old_file(model, tmp_path, monkeypatch):
    path = tmp_path / "m.hlpl"
    path.write_bytes(b"earlier")

    class FullDisk(io.FileIO):
        def write(self, content):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("pathlib.Path.open", lambda path, mode: FullDisk(path, mode))
    with pytest.raises(hlpl.InputError, match="No space left"):
        model.save(path, overwrite=True)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


def test_another_file_is_not_replaced_unasked(model, tmp_path):
    model.save(tmp_path / "m.hlpl")
    model.save(tmp_path / "m.hlpl")
    with pytest.raises(hlpl.InputError, match="overwrite=True"):
        model.described(title="Another").save(tmp_path / "m.hlpl")


def test_each_learner_can_be_explained(model, cohort):
    for learner in model.ensemble.labels:
        assert np.abs(model.explain(cohort.predictors()[:1], learner=learner).values).sum() > 0
