"""One patient's estimate, from the form to the printed page."""

import io
import json
import re
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from driving import HLPL
from samples import RELEASED_TACE, noise, table

import hlpl_core as hlpl
from hlpl_core.bedside.form import Form
from hlpl_core.bedside.outlook import DISCLAIMER, EXAMPLE, MOST_STEPS, Outlook, obstacle
from hlpl_core.bedside.sheet import sheet
from hlpl_core.cli.scores import scores
from hlpl_core.clinical.dictionary import Concept
from hlpl_core.clinical.scores import INPUTS
from hlpl_core.clinical.units import Unit
from hlpl_core.cohort.table import frame_table
from hlpl_core.figures.shap_plots import waterfall
from hlpl_core.model.eligibility import UNKNOWN, Rule, judge
from hlpl_core.model.fields import Fields
from hlpl_core.model.file import model_bytes, parse_model
from hlpl_core.report.browser import print_pdf

ROW = {"age": 60, "tumour_count": 4, "largest_tumour_mm": 90, "afp_ng_ml": 1210, "child_pugh_class": "A"}
TYPED = {"age": 60, "tumour_count": 4, "tumour_size": (90, "mm"), "afp": 1210, "child_pugh_class": "A"}
DERIVED = ("albi", "meld_na", "six_and_twelve")
POOR_LIVER = {"bilirubin": 40, "albumin": 30, "inr": 1.8, "ascites": "None", "encephalopathy": "None"}


@pytest.fixture(scope="module")
def tace():
    return Fields(hlpl.load_model(RELEASED_TACE))


@pytest.fixture(scope="module")
def derived():
    """A model that needs scores, whose inputs it does not itself use."""
    random = np.random.default_rng(1)
    frame = table(200, tumour_count=[1, 2, 3, 4], inr=[1.0, 1.3, 1.8], dialysis="no", sodium_mmol_l=[128, 135, 141])
    frame["albumin_g_dl"] = (3.8 - 0.4 * frame.pop("marker")).round(1)
    frame["bilirubin_mg_dl"], frame["creatinine_mg_dl"] = random.uniform(0.5, 3, (2, 200)).round(1)
    frame["largest_tumour_cm"] = random.uniform(1, 12, 200).round(1)
    cohort = hlpl.read_cohort(frame, predictors=["age", *DERIVED], derived=DERIVED)
    return frame, Fields(hlpl.fit(cohort, "cox"))


def form_of(**changes):
    form = Form()
    for key, value in (TYPED | changes).items():
        if isinstance(value, tuple):
            value, form.units[key] = value
        form.set(INPUTS[key], None if value is None else str(value))
    return form


def obstacle_to(fields, **changes):
    return obstacle(form_of(**changes).record(fields))


def outlook_of(fields, months=24.0, **changes):
    form = form_of(**changes)
    return Outlook(fields, form, form.record(fields), months)


def example_of(model):
    fields, form = Fields(model), Form()
    form.fill_example(fields)
    record = form.record(fields)
    assert obstacle(record) is None
    return Outlook(fields, form, record, model.timeline.main_horizon)


def test_the_released_model_gives_three_years_and_no_more(tace):
    assert list(outlook_of(tace).table()["Time"]) == ["1 year", "2 years", "3 years"]
    with pytest.raises(hlpl.InputError, match="at most 36"):
        tace.model.predict(ROW, 48)


@pytest.mark.parametrize(("months", "observed"), [(12, 69), (24, 47), (36, 34)])
def test_the_released_model_names_its_population_and_what_warsaw_saw(tace, months, observed):
    outlook = outlook_of(tace, months)
    for text in (outlook.for_notes, sheet(outlook)):
        assert "1,222 patients in Guangzhou, China, 2007-2019" in text
        assert f"In Warsaw, of 59 comparable patients, {observed} in 100" in text
    assert not outlook.marks


def test_the_form_gives_the_numbers_of_predict(tace):
    predicted = tace.model.predict(ROW, 24)[["survival_24", "survival_24_low", "survival_24_high"]]
    np.testing.assert_allclose(outlook_of(tace).chances([24]).T, predicted)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"macrovascular_invasion": "Yes"}, "vascular invasion"),
        ({"nodal_spread": "Yes"}, "spread outside the liver"),
        ({"child_pugh_class": "C"}, "Child-Pugh score 7 or less"),
        ({"child_pugh_class": "B", "child_pugh_score": 8}, "Child-Pugh score 7 or less"),
        ({"child_pugh_class": "B", **POOR_LIVER}, "Child-Pugh score 7 or less"),
        ({"ecog": INPUTS["ecog"].levels[2]}, "ECOG"),
        ({"tumour_count": 1}, "four or more tumours"),
        ({"tumour_count": 3, "tumour_size": (3, "cm")}, "one over 3 cm"),
    ],
)
def test_an_ineligible_patient_gets_the_reason_and_no_estimate(tace, changes, reason):
    stopped = obstacle_to(tace, **changes)
    assert stopped.ineligible and reason in stopped.message


def test_a_child_pugh_class_that_the_laboratory_values_contradict_gives_no_estimate(tace):
    stopped = obstacle_to(tace, **POOR_LIVER)
    assert "entered as A, which contradicts" in stopped.message and "8 points" in stopped.message


def test_patients_at_the_edge_of_the_rules_are_eligible(tace):
    edge = {"child_pugh_class": "B", "child_pugh_score": 7, "tumour_count": 2, "tumour_size": (3.1, "cm")}
    assert obstacle_to(tace, **edge, ecog=INPUTS["ecog"].levels[1]) is None


def test_a_batch_lists_the_rules_it_assumed_and_refuses_those_who_fail_one(tace):
    predicted = tace.model.predict(pd.DataFrame([ROW | {"ECOG": 0}, ROW | {"ECOG": 2}]))
    met, unmet = predicted["note"]
    assert met == "Assumed: No vascular invasion or spread outside the liver / No earlier treatment for this cancer."
    assert unmet == "No estimate. The values do not meet this condition: ECOG performance status 0 or 1."
    assert predicted.drop(columns="note").iloc[1].isna().all() and predicted["survival_36"][0] > 0


@pytest.mark.parametrize(
    ("test", "column", "cells", "verdicts"),
    [
        ("ecog <= 1", "Performance status", ["PS 1", "ECOG 2", "3", None], [1, 0, 0, UNKNOWN]),
        ("child_pugh_class != C", "Child-Pugh", ["A6", "class B", "C10", "Class C"], [1, 1, 0, 0]),
        ("vascular_invasion = no", "Vascular invasion", ["None", "0", "Micro", "Vp3"], [1, 1, 0, 0]),
        ("vascular_invasion != macro", "Vascular invasion", ["None", "Micro", "Macro"], [1, 1, 0]),
        ("n_stage = N0", "N stage", ["N0", "N1", "NX"], [1, 0, UNKNOWN]),
        ("tumour_size <= 5", "Largest tumour (mm)", [50, 51], [1, 0]),
        ("tumour_size <= 5", "Largest tumour", [4, 40], [UNKNOWN, UNKNOWN]),
        ("albumin >= 35", "albumin_g_dl", [3.5, 3.4], [1, 0]),
        ("albumin_g_dl >= 3.5", "albumin_g_dl", [3.5, 3.4], [1, 0]),
    ],
)
def test_a_rule_understands_a_files_spellings_and_units(test, column, cells, verdicts):
    rules = [Rule(statement="So it is", test=test)]
    assert judge(rules, frame_table(pd.DataFrame({column: cells})), {})[:, 0].tolist() == verdicts


def test_a_card_keeps_its_wording_and_refuses_a_faulty_rule(tace):
    model = parse_model(model_bytes(tace.model.described(event="Death ", time_zero="referral")), "m.hlpl")
    assert "are alive 2 years after referral" in example_of(model).sentence
    with pytest.raises(hlpl.InputError, match="must compare with a number"):
        model.described(eligibility=[{"statement": "Fit", "test": "ecog <= one"}])


@pytest.mark.parametrize("unknown", ["age", "afp", "child_pugh_class"])
def test_a_range_holds_its_estimate_and_widens_with_an_unknown_value(tace, unknown):
    widths = []
    for outlook in (outlook_of(tace), outlook_of(tace, **{unknown: None})):
        value, low, high = outlook.chances([12, 24, 36])
        assert ((low > 0) & (low < value) & (value < high) & (high < 1)).all()
        widths.append(np.log(np.log(low) / np.log(high)))
    assert (widths[1] > widths[0]).all()
    assert f"unknown: {INPUTS[unknown].label}.".lower() in outlook.for_notes.lower()


def test_too_much_unknown_gives_no_estimate_and_says_what_to_enter(tace):
    assert obstacle(Form().record(tace)).waiting
    stopped = obstacle_to(tace, tumour_size=None, afp=None)
    assert stopped.waiting and stopped.message.endswith("largest tumour and AFP.")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("age", 600, "Age 600 years is impossible"),
        ("afp", -1, "AFP -1 ng/mL is impossible"),
        ("tumour_size", (90, "cm"), "from 0 to 40. Check it and its unit"),
        ("tumour_count", 4.5, "whole number"),
    ],
)
def test_an_impossible_value_is_refused_and_reaches_no_score(tace, key, value, message):
    assert message in obstacle_to(tace, **{key: value}).message
    assert np.isnan(form_of(**{key: value}).record().inputs[key][0])


def test_a_rare_value_is_used_and_flagged_in_the_notes_and_the_print(tace):
    outlook = outlook_of(tace, tumour_size=(6, "mm"))
    assert obstacle(outlook.record) is None
    assert [one.key for one in tace.free if outlook.record.said(0, "rare", key=one.key)] == ["tumour_size"]
    assert "6 mm (rare)" in outlook.for_notes and "6 mm (rare)" in sheet(outlook)


def test_other_units_give_the_same_estimate_and_are_shown_as_typed(tace):
    other = outlook_of(tace, tumour_size=(9, "cm"), afp=(1000, "IU/mL"))
    np.testing.assert_allclose(other.curve, outlook_of(tace).curve)
    assert "9 cm" in other.for_notes and "1,000 IU/mL" in other.for_notes


def test_a_number_is_never_carried_into_another_unit():
    form, ours = Form(), Concept("model:urea", "Urea", "Other", units=(Unit("mmol/L"),))
    form.set(ours, "7")
    assert form.typed(ours) == "7" and form.typed(replace(ours, units=(Unit("mg/dL"),))) is None


def test_survival_given_time_lived_is_the_ratio_of_the_curve(tace):
    outlook = outlook_of(tace)
    first, second, third = outlook.chances([12, 24, 36])[0]
    assert outlook.given(12) == pytest.approx({24: second / first, 36: third / first})
    assert outlook.given(0) == pytest.approx({12: first, 24: second, 36: third})


def assert_reasons_match_the_waterfall(outlook):
    plot = waterfall(outlook.explanation, "", MOST_STEPS, 0, outlook.shown_values)
    bars = [int(text.replace("−", "-")) for text in plot.data[1].text[:3]]
    said = [re.search(r"(raises|lowers) the risk by about (\d+)", reason) for reason in outlook.reasons()]
    assert [int(found[2]) * (1 if found[1] == "raises" else -1) if found else 0 for found in said] == bars


def test_reasons_repeat_and_match_the_waterfall(tace):
    assert outlook_of(tace).reasons() == outlook_of(Fields(hlpl.load_model(RELEASED_TACE))).reasons()
    for size in range(40, 160, 10):
        assert_reasons_match_the_waterfall(outlook_of(tace, tumour_size=(size, "mm")))


def test_an_example_and_a_simulated_model_are_marked_in_the_notes_and_the_print(study):
    outlook = example_of(study.model)
    for text in (outlook.for_notes, sheet(outlook)):
        assert EXAMPLE in text and "trained on simulated data" in text


def test_a_model_no_better_than_chance_is_marked_wherever_it_predicts():
    frame = noise(120, 3, seed=0)
    model = hlpl.train(hlpl.read_cohort(frame), "cox").model
    outlook = example_of(model)
    for text in (outlook.for_notes, sheet(outlook), *model.predict(frame[:2])["note"]):
        assert "better than chance" in text


def test_the_sheet_is_one_page_however_long_the_card(chromium, study):
    words = "very long <b>wording</b> " * 60
    rules = [{"statement": words}] * 3
    outlook = example_of(study.model.described(title=words, population=words, limits=words, eligibility=rules))
    page = sheet(outlook)
    assert page.count(DISCLAIMER) == 1 and "<b>wording" not in page
    assert page.count('<i class="well">') == outlook.headline[0] + 1  # and one in the key
    assert len(re.findall(rb"/Type\s*/Page\b", print_pdf(page))) == 1


def test_a_derived_predictor_is_asked_for_through_its_inputs(derived):
    frame, fields = derived
    assert set(DERIVED) == {fields.model.variables[p].name for p in fields.derived}
    assert "albumin" in obstacle(Form().record(fields)).message
    row = frame.iloc[0]
    outlook = outlook_of(
        fields,
        child_pugh_class=None,
        age=row["age"],
        albumin=10 * row["albumin_g_dl"],
        bilirubin=(row["bilirubin_mg_dl"], "mg/dL"),
        creatinine=(row["creatinine_mg_dl"], "mg/dL"),
        inr=row["inr"],
        sodium=row["sodium_mmol_l"],
        dialysis="No",
        tumour_count=row["tumour_count"],
        tumour_size=row["largest_tumour_cm"],
    )
    expected = fields.model.predict(frame[:1], 24)["survival_24"].item()
    assert outlook.chances([24])[0, 0] == pytest.approx(expected)


def test_the_example_of_a_model_with_derived_predictors_is_a_possible_patient(derived):
    assert derived[1].derived and not example_of(derived[1].model).unknown


def test_a_saved_model_holds_no_training_row(cohort, study):
    document = zipfile.ZipFile(io.BytesIO(model_bytes(study.model))).read("model.json").decode()
    design = study.model.preparation.design(cohort.values)
    donors = study.model.preparation.donors
    assert not np.isclose(design[:, None], donors[None], atol=1e-4).all(axis=2).any()
    lengths = set()
    json.loads(document, object_hook=lambda part: lengths.update(len(v) for v in part.values() if isinstance(v, list)))
    assert len(design) not in lengths and not any(f'"{name}"' in document for name in cohort.ids)


@pytest.mark.parametrize("content", [b"", b"PK\x05\x06" + bytes(18), b"\x80\x04\x95 a pickle."])
def test_a_file_that_is_no_model_is_refused(content):
    with pytest.raises(hlpl.InputError, match="not an HLPL model"):
        parse_model(content, "m.hlpl")


def test_a_changed_byte_is_refused_or_changes_nothing(tace):
    content = model_bytes(tace.model)
    for place in [*range(0, 40, 4), *range(40, len(content), len(content) // 12), *range(-70, 0, 6)]:
        damaged = bytearray(content)
        damaged[place] ^= 0xFF
        try:
            assert model_bytes(parse_model(bytes(damaged), "m.hlpl")) == content
        except hlpl.InputError as error:
            assert "damaged" in str(error)


@pytest.fixture
def patients_file(tmp_path):
    path = tmp_path / "patients.csv"
    path.write_text(
        "Patient ID,Bili,albumin_g_dl,tumour_count,largest_tumour_mm,afp_ng_ml\n007,1,3.5,2,80,500\nB,,,,,\n"
    )
    return path


def test_hlpl_scores_gives_a_row_for_each_patient_and_no_unconfirmed_figure(patients_file):
    command = [*HLPL, "scores", patients_file, "--match", "Bili=bilirubin:mg/dL", "--json"]
    known, blank = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert known["albi"] == pytest.approx(0.66 * np.log10(17.1) - 0.085 * 35)
    assert {"Patient ID": "007", "hap": 4, "hap_group": "D", "six_and_twelve": 10}.items() <= known.items()
    assert blank["hap"] is None and "metroticket2_survival_5y" not in known


def test_hlpl_scores_never_guesses_a_unit(patients_file, capsys):
    scores(patients_file)
    printed = capsys.readouterr()
    assert "'Bili' has no stated unit" in printed.err and "albi" not in printed.out


@pytest.mark.parametrize(
    ("match", "message"),
    [("Bili", "COLUMN=VARIABLE"), ("Bili=height", "No score reads"), ("Bili=bilirubin:g", "Use µmol/L or mg/dL")],
)
def test_hlpl_scores_refuses_a_match_it_cannot_use(patients_file, match, message):
    with pytest.raises(hlpl.InputError, match=message):
        scores(patients_file, [match])


def test_hlpl_scores_agrees_with_the_warsaw_authors(public, tmp_path):
    frame = pd.read_csv(public / "raw" / "waw_tace.csv")
    frame["largest_tumour_mm"] = frame.filter(regex=r"lesion\d_diameter").max(axis=1)
    frame.to_csv(tmp_path / "in.csv", index=False)
    match = ["lab_albumin=albumin:g/dL", "lab_bilirubin=bilirubin:mg/dL", "lab_afp=afp:ng/mL"]
    scores(tmp_path / "in.csv", match, tmp_path / "out.csv")
    ours = pd.read_csv(tmp_path / "out.csv")
    assert (ours["hap"] == frame["hap_score"]).sum() == 232
    assert np.isclose(ours["six_and_twelve"], frame["6_12"]).sum() == 230


EVERY_VIEW = """
import sys
from streamlit.testing.v1 import AppTest

app = AppTest.from_file(sys.argv[1], default_timeout=60).switch_page("pages/patient.py").run()
app.selectbox("bound:Model").set_value("simulated").run()
next(button for button in app.button if button.label == "Show an example").click().run()
for tab, sign in {"Why": "typical patient", "What if": "as entered", "More detail": "Survival class"}.items():
    app.session_state["tabs:patient"] = tab
    assert any(sign in text.value for text in app.run().markdown), tab
    assert "simulated data" in app.warning[0].value and not app.error and not app.exception, tab
app.session_state["tabs:patient"] = "Print"
assert app.run().get("iframe") and not app.error
assert app.switch_page("pages/scores.py").run().expander and not app.error and not app.exception
assert not (loaded := {"torch", "sklearn", "sksurv", "lifelines", "shap"} & set(sys.modules)), loaded
"""


def test_every_bedside_view_marks_a_simulated_model_and_loads_no_training_library(study, tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    study.model.save(tmp_path / "models" / "simulated.hlpl")
    monkeypatch.setenv("HLPL_HOME", str(tmp_path))
    ran = subprocess.run([sys.executable, "-c", EVERY_VIEW, ROOT / "home.py"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr[-2000:]
