"""What applies to one patient in each situation."""

import re

import pytest
from conftest import ROOT

import hlpl_core as hlpl
from hlpl_core.bedside.consultation import Consultation
from hlpl_core.bedside.course import Course
from hlpl_core.bedside.example import fill_example
from hlpl_core.bedside.form import Form, Visit
from hlpl_core.bedside.outlook import Outlook
from hlpl_core.bedside.sheet import scores_sheet, sheet
from hlpl_core.clinical.pathway import SITUATIONS
from hlpl_core.model.fields import Fields
from hlpl_core.report.browser import print_pdf

MODELS = {key: [Fields(hlpl.load_model(name)) for name in own.models] for key, own in SITUATIONS.items()}
RULES = [rule for models in MODELS.values() for fields in models for rule in fields.model.card.text.eligibility]
CONFIRMED = {rule.statement: True for rule in RULES}
TUMOURS = {"age": "60", "tumour_count": "2", "tumour_size": "6", "afp": "250", "child_pugh_class": "A"}
FOR_THE_EQUATION = {"albumin": "40", "bilirubin": "15", "macrovascular_invasion": "No", "model:aetiology": "Alcohol"}
HEADERS = {"Age": 60, "Number of tumours": 2, "Largest tumour (cm)": 6, "AFP (ng/mL)": 250, "Child-Pugh class": "A"}


def consult(situation, values, answers=CONFIRMED, **more):
    return Consultation(situation, MODELS[situation], Form(dict(values), {"tumour_size": "cm"}, **more), answers)


def survival(consultation):
    return consultation.estimate(24).chances([24])[0, 0]


def predicted(name, row):
    return pytest.approx(hlpl.load_model(name).predict(row, 24)["survival_24"].item())


def test_the_published_equation_is_used_once_its_inputs_are_known():
    simple = consult("first_tace", TUMOURS | {"albumin": "40", "macrovascular_invasion": "No"})
    assert survival(simple) == predicted("tace", HEADERS)
    assert simple.why_this_model.endswith("also needs cause of liver disease and bilirubin.")
    full = consult("first_tace", TUMOURS | FOR_THE_EQUATION)
    more = {"Albumin (g/L)": 40, "Bilirubin (µmol/L)": 15, "Macrovascular invasion": "No", "Aetiology": "Alcohol"}
    assert survival(full) == predicted("tace-predict", HEADERS | more)
    assert full.why_this_model.startswith("This is the published Pre-TACE-Predict")


def test_a_slip_in_the_equations_inputs_does_not_fall_back_to_the_simpler_model():
    assert "impossible" in consult("first_tace", TUMOURS | FOR_THE_EQUATION | {"albumin": "400"}).estimate().message


def test_only_the_conditions_that_the_values_leave_open_are_asked():
    values = TUMOURS | {"ecog": "0, fully active", "extrahepatic_spread": "No"}
    unanswered = consult("first_tace", values, {})
    assert list(unanswered.questions) == ["No vascular invasion", "No earlier treatment for this cancer"]
    assert unanswered.estimate().waiting
    assert consult("first_tace", values | {"extrahepatic_spread": "Yes"}).estimate().ineligible
    denied = consult("first_tace", values, CONFIRMED | {"No spread outside the liver": False})
    assert denied.estimate().ineligible and denied.questions["No spread outside the liver"] is False


@pytest.mark.parametrize(("afp", "same_as"), [("300", 5), (">300", 900), ("260 IU/mL", 900), ("", None)])
def test_afp_is_entered_once_as_a_number(afp, same_as):
    left_over = {"model:afp_ng_ml": ">300 ng/mL"}
    resection = consult("resection", {"age": "60", "model:tnm_stage": "II", "afp": afp} | left_over)
    assert {field.key for field in resection.asked} == {"age", "afp", "model:tnm_stage"}
    assert survival(resection) == predicted("resection", {"age": 60, "tnm_stage": "II", "afp_ng_ml": same_as})


def test_a_stage_is_worked_out_unless_it_was_chosen():
    values = TUMOURS | {"ecog": "0, fully active", "macrovascular_invasion": "No", "extrahepatic_spread": "No"}
    row = HEADERS | {"ECOG": 0}
    assert survival(consult("diagnosis", values)) == predicted("diagnosis", row | {"BCLC": "B"})
    assert survival(consult("diagnosis", values | {"model:bclc": "C"})) == predicted("diagnosis", row | {"BCLC": "C"})


def test_a_later_visit_gives_no_estimate_until_it_is_entered():
    assert consult("later_visit", TUMOURS, visits=[Visit(Form(), "6")]).estimate().waiting
    assert consult("later_visit", TUMOURS, visits=[Visit(Form({"afp": "9"}), "6")]).estimate().today == 6


def printed_example(situation):
    form = Form()
    fill_example(Consultation(situation, MODELS[situation], form, {}))
    example = Consultation(situation, MODELS[situation], form, CONFIRMED)
    return example, sheet(example.estimate(), example) if example.models else scores_sheet(example)


@pytest.mark.parametrize("situation", SITUATIONS)
def test_each_situations_print_has_its_scores_and_group_figures(situation):
    example, page = printed_example(situation)
    assert "An example, not a real patient" in page and "not a medical device" in page
    assert all(f"{score.name}: <b>{own.headline}" in page for score, own in example.scores)
    assert page.count("Among ") == " ".join(example.group_figures).count("Among ")
    assert ("depending on the hospital" in page) == bool(example.models)


def test_the_fullest_print_is_one_page(chromium):
    fullest = max((printed_example(situation)[1] for situation in SITUATIONS), key=len)
    assert len(re.findall(rb"/Type\s*/Page\b", print_pdf(fullest))) == 1


def test_a_visit_may_be_timed_in_years_and_the_move_names_its_figure():
    outlook = consult("later_visit", TUMOURS, visits=[Visit(Form({"afp": "9"}), "1 year")], today="1,5y").estimate()
    assert list(outlook.course.months) == [0, 12] and outlook.today == 18
    assert re.match(r"At baseline, about \d+ of 100 were expected to be alive 2 years later", outlook.moves()[0])
    assert "with its unit" in consult("later_visit", TUMOURS, today="5 cm").estimate().message


def test_another_situation_says_that_it_reads_the_first_visit():
    assert not consult("systemic", TUMOURS, visits=[Visit(Form())]).scores_note
    assert "first visit" in consult("systemic", TUMOURS, visits=[Visit(Form({"afp": "9"}), "6")]).scores_note


def test_the_notes_say_what_their_brackets_are():
    assert "Brackets give where four hospitals in five" in consult("first_tace", TUMOURS).estimate().for_notes


def test_ablation_beyond_milan_says_why_it_has_no_figure():
    (said,) = consult("ablation", TUMOURS | FOR_THE_EQUATION).group_figures
    assert "within the Milan criteria, and this patient is beyond" in said and "%" not in said


def test_under_competing_events_no_class_is_called_survival():
    fields = Fields(hlpl.load_model(ROOT / "tests/stored/format_2/simulated_visits_competing.hlpl"))
    form = Form()
    form.fill_example(fields)
    said = Outlook(fields, form, Course.of(fields, form).record(), 12).likeliest_class
    assert said.startswith("Time to") and "comes first" in said and "urvival" not in said


def test_a_stage_is_found_under_the_name_of_the_ajcc():
    row = {"Age": 60, "AFP (ng/mL)": 9}
    found = hlpl.load_model("resection").predict(row | {"AJCC stage": "II"}, 24)["survival_24"].item()
    assert found == predicted("resection", row | {"TNM": "II"})


def test_five_tumours_are_not_rare_where_the_cohort_stopped_counting_at_four():
    outlook = consult("later_visit", TUMOURS, visits=[Visit(Form({"tumour_count": "5"}), "6")]).estimate()
    assert not outlook.record.said(0, "rare")


def test_a_files_child_pugh_score_gives_the_class():
    row = {header: value for header, value in HEADERS.items() if header != "Child-Pugh class"}
    found = hlpl.load_model("tace").predict(row | {"Child-Pugh score": 5}, 24)["survival_24"].item()
    assert found == predicted("tace", HEADERS)
