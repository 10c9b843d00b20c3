"""One patient gives one answer, whether typed, in a dict, in a file, on the command line or in a cohort."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from samples import table

import hlpl_core as hlpl
from hlpl_core.bedside.form import Form
from hlpl_core.bedside.outlook import Outlook, obstacle
from hlpl_core.cli.models import predict
from hlpl_core.cli.scores import scores
from hlpl_core.clinical.scores import INPUTS, SCORES
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.model.fields import Fields
from hlpl_core.model.prediction import batch

TACE = hlpl.load_model("tace")
FIELDS = Fields(TACE)
# For each field: its header in a file, its unit on the form, and things that people write, right and wrong.
WRITTEN = {
    "age": ("age", "years", ["61", "61", "47", "80", "", "12", "620", "old"]),
    "tumour_count": ("tumour_count", "", ["4", "4", "2", "6", "4+", ">3", "1", "0", "2.5", "-1", ""]),
    "tumour_size": ("Largest tumour (cm)", "cm", ["8", "5.5", "1,5", "12 cm", "45 mm", "0.6", "0", "60", ""]),
    "afp": ("AFP (ng/mL)", "ng/mL", ["400", "12", "20000", ">1210", "0", "-5", ""]),
    "child_pugh_class": ("child_pugh_class", None, ["A", "A", "B", "C", "", ""]),
    "bilirubin": ("Bilirubin (mg/dL)", "mg/dL", ["", "", "0.9", "2,4", "6"]),
    "albumin": ("albumin_g_dl", "g/dL", ["", "", "4.1", "3.6", "2.4", "36"]),
    "inr": ("INR", "", ["", "", "1.0", "1.8"]),
    "ascites": ("ascites", None, ["", *INPUTS["ascites"].levels]),
}
PATIENTS = st.fixed_dictionaries({key: st.sampled_from(texts) for key, (_, _, texts) in WRITTEN.items()})
ROW = {"age": 60, "tumour_count": 4, "largest_tumour_mm": 90, "afp_ng_ml": 1210, "child_pugh_class": "A"}


def typed(patient):
    form = Form(units={key: unit for key, (_, unit, _) in WRITTEN.items() if unit})
    for key, text in patient.items():
        form.set(INPUTS[key], text)
    return form


@settings(max_examples=40, phases=[Phase.generate])  # shrinking would take minutes
@given(st.lists(PATIENTS, min_size=1, max_size=4))
def test_every_door_gives_the_same_estimate_refusal_and_notes(tmp_path_factory, patients):
    rows = [{"patient_id": f"P{n}"} | {WRITTEN[key][0]: own[key] for key in own} for n, own in enumerate(patients)]
    folder = tmp_path_factory.mktemp("doors")
    pd.DataFrame(rows).to_csv(path := folder / "clinic.csv", index=False)
    predict("tace", path, out=folder / "predicted.csv")
    # With one complete patient, so that the file always gives some score.
    pd.DataFrame([*rows, {header: texts[2] for header, _, texts in WRITTEN.values()}]).to_csv(
        folder / "all.csv", index=False
    )
    scores(folder / "all.csv", out=folder / "scores.csv")
    horizons = np.array(TACE.timeline.horizons)
    doors = [
        pd.concat([TACE.predict(row) for row in rows], ignore_index=True),
        TACE.predict(pd.DataFrame(rows)),
        pd.concat(batch(TACE, Upload("clinic.csv", path.read_bytes()), horizons, CohortSettings())),
        pd.read_csv(folder / "predicted.csv"),
    ]
    scored = pd.read_csv(folder / "scores.csv")
    for row, patient in enumerate(patients):
        form = typed(patient)
        record = form.record(FIELDS)
        stopped = obstacle(record)
        on_screen = np.nan if stopped else Outlook(FIELDS, form, record, 24).chances([24])[0, 0]
        notes = {door["note"].fillna("")[row] for door in doors}
        assert [door["survival_24"][row] for door in doors] == pytest.approx([on_screen] * 4, nan_ok=True, abs=1e-6)
        assert len(notes) == 1
        assert not stopped or notes.pop().startswith(f"No estimate. {stopped.message}")
        for key in ("albi", "six_and_twelve", "hap"):
            inputs = {"age": np.array([np.nan])} | form.record().inputs
            on_scores = SCORES[key].compute(inputs).value[0]
            assert scored.get(key, [np.nan] * 4)[row] == pytest.approx(on_scores, nan_ok=True)


def test_validation_tests_the_patients_whom_predict_answers():
    random = np.random.default_rng(0)
    frame = table(300)[["months", "event", "age"]].assign(
        tumour_count=random.choice([1, 2, 4, 6], 300),
        largest_tumour_mm=random.choice([0, 25, 45, 80, 120, np.nan], 300) + 0.0,
        afp_ng_ml=random.choice([5, 80, 900, 30000, np.nan], 300),
        child_pugh_class=random.choice(list("AABC"), 300),
    )
    frame = frame.astype({"afp_ng_ml": object})
    frame.loc[:5, "age"], frame.loc[6:9, "afp_ng_ml"], frame.loc[10:19, "afp_ng_ml"] = 620, "abc", ">1210"
    predicted, validation = (
        TACE.predict(frame).dropna(subset="risk_score"),
        hlpl.validate(TACE, hlpl.read_cohort(frame)),
    )
    assert 50 < len(validation.cohort) == len(predicted) < 250
    np.testing.assert_allclose(validation.evaluation.held.risk["ensemble"], predicted["risk_score"], rtol=1e-6)


@pytest.mark.parametrize(
    ("column", "written", "meant"),
    [
        ("child_pugh_class", "B7", "B"),
        ("child_pugh_class", "A5", "A"),
        ("tumour_count", "4+", 4),
        ("tumour_count", ">3", 4),
        ("largest_tumour_mm", "12 cm", 120),
        ("largest_tumour_mm", "45,5", 45.5),
    ],
)
def test_values_are_read_as_people_write_them(column, written, meant):
    read, plain = (TACE.predict(ROW | {column: value})["survival_24"].item() for value in (written, meant))
    assert read == pytest.approx(plain)


@pytest.mark.parametrize("written", ["B9", "Child C", "C10"])
def test_poor_liver_function_is_ineligible_however_it_is_written(written):
    assert "Child-Pugh score 7 or less" in TACE.predict(ROW | {"child_pugh_class": written})["note"].item()


def test_findings_that_can_only_be_class_c_need_no_encephalopathy_to_refuse():
    liver = {"bilirubin": "5.9", "albumin": "2.4", "inr": "2.5", "ascites": INPUTS["ascites"].levels[2]}
    stopped = obstacle(
        typed({"age": "60", "tumour_count": "4", "tumour_size": "9", "afp": "100"} | liver).record(FIELDS)
    )
    assert stopped.ineligible and "Child-Pugh score 7 or less" in stopped.message


def test_a_file_on_another_scale_is_stopped_and_a_lone_odd_value_flagged():
    sizes = [4, 5.5, 7, 9, 12, 6.2]
    with pytest.raises(hlpl.InputError, match="another scale"):
        TACE.predict(pd.DataFrame([ROW | {"largest_tumour_mm": size} for size in sizes]))
    assert "is rare" in TACE.predict(ROW | {"largest_tumour_mm": 12})["note"].item()


def test_a_batch_keeps_each_rows_id_number_and_inputs_across_blank_rows():
    text = f"patient_id,{','.join(ROW)}\nA,60,4,90,10,A\n,,,,,\nB,620,4,90,10,A\n"
    found = pd.concat(batch(TACE, Upload("c.csv", text.encode()), np.array([24.0]), CohortSettings()))
    assert found[["patient_id", "row", "age"]].to_numpy().tolist() == [["A", 2, 60], ["B", 4, 620]]
    assert found["note"][1].startswith("No estimate. Age 620 years is impossible")


def test_a_class_one_point_from_a_few_laboratory_values_is_doubted_and_further_off_refused():
    near, far = (TACE.predict(ROW | {"albumin_g_dl": 2.5, "INR": inr}) for inr in (1.0, 2.5))
    assert near["risk_score"].item() == TACE.predict(ROW)["risk_score"].item() and "Check it" in near["note"].item()
    assert far["note"].item().startswith("No estimate. The Child-Pugh class is entered as A, which contradicts")
