"""Answering the reader's questions and shaping a cohort, in Chromium, with no settings file."""

from driving import choose, click, downloaded, idle, nav, see, tab, upload
from test_hand_kept import DEAD, DIED, SHEET, changed
from test_reading_visits import COHORT, FIXED, LONG, NUMBER

import hlpl_core as hlpl


def trained(page):
    nav(page, "Train")
    page.get_by_role("button", name="Train").click()
    see(page, "Model trained")
    return hlpl.load_model(downloaded(page, "Save the model"))


def type_into(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")
    idle(page)


def test_a_sheet_of_dates_is_shaped_and_trained_on(page, tmp_path):
    sheet = changed(SHEET, "status", DIED[0], "Alive").assign(sex=[1, 2] * 100)
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    page.goto("/cohort")
    upload(page, tmp_path / "sheet.csv")
    see(page, f"200 patients, {DEAD.sum()} deaths")
    click(page, "Leave that row out")
    see(page, f"199 patients, {DEAD.sum() - 1} deaths")
    tab(page, "Shape")
    choose(page, "Variable", "Sex")
    page.get_by_label("Label for 1").fill("Female")
    page.get_by_label("Label for 2").fill("Male")
    click(page, "Use these labels")
    see(page, "Female (")
    choose(page, "Variable", "Age")
    type_into(page, "Cut into bands at", "60")
    see(page, ">60 years (")
    model = trained(page)
    assert {variable.levels for variable in model.variables} == {(), ("≤60 years", ">60 years"), ("Female", "Male")}
    assert all(not note or "is rare" in note for note in model.predict(sheet)["note"])


def test_newcastle_needs_one_answer_and_one_filter(page, public):
    page.goto("/cohort")
    upload(page, public / "raw/newcastle.csv")
    see(page, "Which unit is it in?")
    see(page, "263 died; median survival 14 months")
    click(page, "Months")
    tab(page, "File and rows")
    choose(page, "Filter rows by", "Cancer")
    page.keyboard.press("Escape")
    choose(page, "Keep rows where Cancer is", "Y")
    page.keyboard.press("Escape")
    see(page, "309 patients, 162 deaths")
    model = trained(page)
    assert model.card.patients == 309 and not any(v.name.startswith(("Time_", "Month")) for v in model.variables)


def test_visits_are_joined_and_taken_off_and_an_endpoint_is_built(page, tmp_path):
    LONG[NUMBER == 0][["patient_id", *FIXED]].to_csv(tmp_path / "patients.csv", index=False)
    LONG.drop(columns=FIXED).to_csv(tmp_path / "visits.csv", index=False)
    page.goto("/cohort")
    upload(page, tmp_path / "patients.csv")
    tab(page, "File and rows")
    upload(page, tmp_path / "visits.csv")
    click(page, "These are visits")
    see(page, f"120 patients, {len(LONG):,} visits")
    click(page, "Remove the joined file")
    see(page, f"120 patients, {COHORT.outcome.events} deaths")

    tab(page, "Open another")
    click(page, "Use the competing demo")
    see(page, "338 events, 172 competing events")
    tab(page, "Outcome and checks")
    choose(page, "Endpoint", "Recurrence-free survival")
    see(page, "510 events")
