"""A clinician's work, in Chromium."""

import re

import pandas as pd
import pytest
from driving import choose, click, downloaded, idle, nav, running_app, see, tab, upload
from samples import table

import hlpl_core as hlpl
from hlpl_core.locations import library_folder
from hlpl_core.model.file import model_bytes

ROW = {"age": 61, "tumour_count": 4, "largest_tumour_mm": 83, "afp_ng_ml": 4321.5, "child_pugh_class": "A"}


def enter(page, label, value, role="textbox"):
    box = page.get_by_role(role, name=label).first
    box.fill(str(value))
    box.press("Enter")
    idle(page)


def test_from_first_launch_to_the_print_and_the_scores(visit, tmp_path):
    with running_app(tmp_path, HLPL_HOME=str(tmp_path / "home")) as (address, _):
        page = visit(address)
        page.goto("/")
        nav(page, "Patient")
        click(page, "Before a first TACE")
        see(page, "Enter what you know")
        assert {box.input_value() for box in page.get_by_role("textbox").all()} == {""}

        enter(page, "Age", 610)
        see(page, "No estimate. Age 610 years is impossible")
        for label, value in {"Age": 61, "Number of tumours": 4, "AFP": 4321.5, "Largest tumour": 8.3}.items():
            enter(page, label, value)
        see(page, "8.3 mm is rare")
        choose(page, "Unit of Largest tumour", "cm")
        choose(page, "Pugh class", "A")
        see(page, "Answer the true-or-false questions")
        assert page.get_by_role("radio", name="True").count() == 4  # the values settle the other two
        click(page, "All are true")
        living = round(100 * hlpl.load_model("tace").predict(ROW)["survival_24"].item())
        see(page, f"about {living} are alive 2 years after first TACE")

        tab(page, "What if")
        page.get_by_role("slider").press("ArrowRight")
        see(page, "such patients alive at 1 month")
        tab(page, "Print")
        printed = page.frame_locator("iframe").locator("main")
        assert f"about {living} are alive" in printed.inner_text() and "8.3 cm" in printed.inner_text()
        page.frames[-1].evaluate("addEventListener('beforeprint', () => document.body.className = 'printed')")
        printed.get_by_role("button", name="Print").click()
        page.frame_locator("iframe").locator("body.printed").wait_for()
        assert len(re.findall(rb"/Type\s*/Page\b", downloaded(page, "Save as PDF").read_bytes())) == 1

        nav(page, "Scores")
        see(page, "12.3, high burden")
        choose(page, "Macrovascular invasion", "Yes")
        nav(page, "Patient")
        see(page, "do not meet this condition: no vascular invasion")
        see(page, "Six-and-twelve: does not apply")
        assert not page.locator("p.estimate").count() and re.fullmatch(r"tab=[0-9a-f]{8}", page.url.partition("?")[2])
    assert not any(b"4321" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_on_a_tablet_the_form_has_room_and_a_false_answer_leads_to_the_scores(visit, app):
    page = visit(app, viewport={"width": 820, "height": 1180})
    page.goto("/patient")
    click(page, "Before a first TACE")
    enter(page, "Number of tumours", 2)
    enter(page, "Largest tumour", 50)
    assert page.locator(".st-key-patient_form").bounding_box()["width"] > 400
    choose(page, "ECOG performance status 0 or 1", "False")
    see(page, "only for patients with: ECOG performance status 0 or 1")
    page.get_by_role("link", name="Go to the published scores").click()
    see(page, "scores that matter here")


def test_a_file_of_patients_is_predicted_and_a_damaged_model_refused(page, tmp_path):
    model, patients = hlpl.load_model("tace"), pd.DataFrame([ROW, ROW | {"child_pugh_class": "C"}, ROW | {"age": None}])
    patients.to_csv(tmp_path / "clinic.csv", index=False)
    patients.drop(columns="age").to_csv(tmp_path / "short.csv", index=False)
    (tmp_path / "cut.hlpl").write_bytes(model_bytes(model)[:5000])
    page.goto("/patient")
    click(page, "Before a first TACE")
    page.get_by_text("Many patients, from a file").click()
    assert list(pd.read_csv(downloaded(page, "Blank file"))) == list(ROW)
    upload(page, tmp_path / "short.csv")
    see(page, "lacks: 'age'")
    upload(page, tmp_path / "clinic.csv")
    see(page, "2 estimates from clinic.csv; 1 row without one")
    see(page, "No estimate. The values do not meet this condition: Child-Pugh")
    saved = pd.read_csv(downloaded(page, "Download all predictions"))
    pd.testing.assert_series_equal(saved["survival_36"], model.predict(patients)["survival_36"])

    click(page, "Open a model")
    page.locator("input[type=file][accept*=hlpl]").set_input_files(tmp_path / "cut.hlpl")
    see(page, "'cut.hlpl' is damaged")
    see(page, "2 estimates")


@pytest.fixture
def shelved():
    """The library is the whole run's, so the model must not stay in it."""
    yield (path := library_folder() / "tace_own.hlpl")
    path.unlink(missing_ok=True)


def test_an_edited_card_reaches_the_file_the_library_and_the_bedside(page, shelved, tmp_path):
    table(150).to_csv(tmp_path / "ours.csv", index=False)
    page.goto("/cohort")
    upload(page, tmp_path / "ours.csv")
    see(page, "150 patients")
    choose(page, "predict", "one equation")
    nav(page, "Train")
    page.get_by_role("button", name="Train").click()
    see(page, "Model trained")
    tab(page, "Model card")
    enter(page, "Title", "TACE")  # the bundled model's own name
    enter(page, "Time is counted from", "referral")

    grid = page.get_by_test_id("stForm").get_by_test_id("stDataFrame")
    grid.click(position={"x": 90, "y": 52})  # the row that adds a row
    for across, text in ((90, "Aged 40 or more"), (700, "age >= 40")):
        page.wait_for_timeout(400)
        grid.dblclick(position={"x": across, "y": 52})
        page.locator("#portal textarea").fill(text)
        page.keyboard.press("Tab")
    page.wait_for_timeout(400)
    click(page, "Apply the rules")
    see(page, "Who it is for. Aged 40 or more")

    click(page, "Add to my library")
    see(page, "Added.")
    for path in (downloaded(page, "Save the model"), shelved):
        card = hlpl.load_model(path).card.text
        assert (card.title, card.time_zero, card.eligibility[0].test) == ("TACE", "referral", "age >= 40")
    nav(page, "Patient")
    click(page, "Show an example")
    see(page, "after referral")
    enter(page, "Age", 39)
    see(page, "do not meet this condition: aged 40 or more")


def estimate(page):
    return page.locator("p.estimate").inner_text()


def sentence_for(**changes):
    return f"about {round(100 * hlpl.load_model('tace').predict(ROW | changes)['survival_24'].item())} are alive"


def fill_in(page):
    page.goto("/patient")
    click(page, "Before a first TACE")
    choose(page, "Pugh class", "A")
    for label, value in {"Age": 61, "Number of tumours": 4, "AFP": 4321.5, "Largest tumour": 83}.items():
        enter(page, label, value)
    click(page, "All are true")


def test_an_emptied_box_is_unknown_and_a_decimal_comma_is_a_decimal(page):
    fill_in(page)
    enter(page, "AFP", "")
    see(page, "Unknown: AFP")
    assert sentence_for(afp_ng_ml=None) in estimate(page)
    enter(page, "AFP", "4321,5")
    choose(page, "Unit of Largest tumour", "cm")
    enter(page, "Largest tumour", "1,5")
    see(page, sentence_for(largest_tumour_mm=15))
    click(page, "Show an example")
    nav(page, "Scores")
    assert page.get_by_role("combobox", name="Unit of Largest tumour").input_value() == "cm"


def test_patient_and_scores_agree_on_the_child_pugh_class(page):
    fill_in(page)
    nav(page, "Scores")
    for label, value in {"Bilirubin": 100, "Albumin": 24, "INR": "2,5"}.items():
        enter(page, label, value)
    see(page, "entered as A, which contradicts")
    nav(page, "Patient")
    see(page, "No estimate. The Child-Pugh class is entered as A")


def test_each_tab_has_its_own_patient_which_outlives_a_reload(page):
    fill_in(page)
    page.get_by_role("radio", name="3 years").click()
    see(page, "3 years after")
    first, other = estimate(page), page.context.new_page()
    other.goto(page.url)  # as when a tab is duplicated
    see(other, "3 years after")
    enter(other, "Largest tumour", 150)
    assert estimate(other) != first
    page.reload()
    see(page, first)
    other.goto("/patient")
    see(other, "Where is this patient?")


def test_on_a_phone_a_resection_patient_is_printed_and_keeps_their_values(visit, app):
    page = visit(app, viewport={"width": 390, "height": 844})
    page.goto("/")
    page.get_by_role("link", name="Estimate survival").click()
    click(page, "After resection")
    enter(page, "Age", 66)
    enter(page, "AFP", 450)
    choose(page, "TNM stage", "II")
    click(page, "All are true")
    tab(page, "Print")
    row = {"age": 66, "tnm_stage": "II", "afp_ng_ml": 450}
    living = round(100 * hlpl.load_model("resection").predict(row)["survival_24"].item())
    page.frame_locator("iframe").get_by_text(f"about {living} are alive 2 years after resection").wait_for()
    # On paper it is laid out for the page, not for the phone, and so need hardly shrink.
    zoom = "dispatchEvent(new Event('beforeprint')); document.querySelector('main').style.zoom"
    assert float(page.frames[-1].evaluate(zoom)) > 0.9
    page.get_by_role("heading", name="Patient").scroll_into_view_if_needed()  # scrolling closes an open list
    idle(page)
    choose(page, "Where is this patient?", "Systemic therapy")
    enter(page, "C-reactive protein", 20)
    see(page, "CRAFITY, high risk. Among 102 European patients")


def test_a_visit_is_added_and_removed(page):
    def expected(*later):
        first = {"tumour_count": 2, "largest_tumour_mm": 42, "afp_ng_ml": 85, "child_pugh_score": 5}
        first |= {"patient": 1, "months": 0, "macrovascular_invasion": "No", "extrahepatic_spread": "No"}
        visits = pd.DataFrame([first, *({"patient": 1} | visit for visit in later)])
        predicted = hlpl.load_model("follow-up").predict(visits, 24, visit="months", visit_unit="months")
        return f"about {round(100 * predicted['survival_24'].item())} are alive 2 years from now"

    sixth = {"months": 6, "tumour_count": 1, "largest_tumour_mm": 25, "afp_ng_ml": 20}
    page.goto("/patient")
    click(page, "At a later visit")
    click(page, "Show an example")
    see(page, expected(sixth))
    click(page, "Add a visit")
    for label, value in {"AFP": 9000, "Months since the first visit": 14}.items():
        box = page.get_by_role("textbox", name=label, exact=True).last
        box.fill(str(value))
        box.press("Enter")
        idle(page)
    see(page, expected(sixth, {"months": 14, "afp_ng_ml": 9000}))
    tab(page, "Since baseline")
    see(page, "AFP, from 85 ng/mL to 9,000 ng/mL, raises the risk")
    page.get_by_role("button", name="Remove").last.click()
    see(page, expected(sixth))


def test_an_adjusted_model_keeps_its_situation_and_scores_owns_up_to_the_first_visit(page):
    page.goto("/patient")
    click(page, "After resection")
    click(page, "Show an example")
    page.get_by_text("Adjust to my hospital").click()
    for label, value in {"Out of 100, alive": "60", "Patients in that figure": "200"}.items():
        page.get_by_role("spinbutton", name=label).fill(value)
        page.keyboard.press("Enter")
        idle(page)
    click(page, "Use the adjusted model")
    see(page, "likely range")
    see(page, "ERASL-pre")
    click(page, "Stop adjusting")
    see(page, "depending on the hospital")
    choose(page, "Where is this patient?", "At a later visit")
    click(page, "Show an example")
    nav(page, "Scores")
    see(page, "These are the first visit's values")


def test_an_equations_draft_survives_a_reload(page):
    page.goto("/train")
    page.get_by_role("radio", name="A published equation").click()
    enter(page, "Source", "Doe 2020")
    page.reload()
    idle(page)
    page.get_by_role("radio", name="A published equation").click()
    assert page.get_by_role("textbox", name="Source").input_value() == "Doe 2020"
