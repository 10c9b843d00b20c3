"""The study document, in Chromium: the card, outside cohorts, Undo, saving and reopening."""

from driving import choose, click, downloaded, idle, nav, running_app, see, tab, upload
from samples import table
from test_browser_bedside import enter
from test_browser_study import train

import hlpl_core as hlpl

SETTINGS = """
[protocol]
name = "cox"
[card]
title = "After referral"
event = "relapse"
eligibility = [{statement = "Aged 55 or more", test = "age >= 55"}]
"""


def trained_with_a_card(page, folder):
    table(200).to_csv(folder / "ours.csv", index=False)
    (folder / "card.toml").write_text(SETTINGS)
    page.goto("/cohort")
    upload(page, folder / "ours.csv")
    tab(page, "File and rows")
    page.locator("input[type=file][accept*=toml]").set_input_files(folder / "card.toml")
    idle(page)
    train(page)


def test_the_card_goes_through_an_outside_cohort_and_recalibration_to_the_bedside(page, tmp_path):
    trained_with_a_card(page, tmp_path)
    north, south = table(220, seed=1), table(240, seed=2)
    north.to_csv(tmp_path / "north.csv", index=False)
    south.to_csv(tmp_path / "south.csv", index=False)
    nav(page, "Validate")
    page.get_by_role("radio", name="Another cohort").click()
    see(page, "never seen")
    upload(page, tmp_path / "north.csv")
    see(page, f"Tested on {(north['age'] >= 55).sum()} patients")
    recalibrated = tmp_path / "new.hlpl"
    recalibrated.write_bytes(downloaded(page, "Save the recalibrated model").read_bytes())

    click(page, "Add another")
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(tmp_path / "south.csv")
    see(page, "south.csv: 240 patients")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Remove this cohort").dblclick()
    see(page, "north.csv: 220 patients")

    nav(page, "Explain")
    see(page, "risk of relapse")
    nav(page, "Patient")
    click(page, "Open a model")
    page.locator("input[type=file][accept*=hlpl]").set_input_files(recalibrated)
    see(page, "Recalibrated to")
    page.keyboard.press("Escape")
    click(page, "Show an example")
    see(page, "free of relapse")
    enter(page, "Age", 50)
    see(page, "do not meet this condition: aged 55 or more")


def test_a_study_outlives_a_restart_and_a_damaged_file_changes_nothing(visit, tmp_path):
    home = {"HLPL_HOME": str(tmp_path / "home")}
    with running_app(tmp_path, **home) as (address, _):
        page = visit(address)
        trained_with_a_card(page, tmp_path)
        headline = page.locator("p.finding").first.inner_text()
        assert not (tmp_path / "home").exists()
        click(page, "Save the study")
        see(page, "It holds patient data")
        content = downloaded(page, "Download the study").read_bytes()
        page.get_by_text("Keep it saved on this computer").click()
        see(page, "Every change is saved")
        page.keyboard.press("Escape")
        tab(page, "Model card")
        enter(page, "Title", "Written afterwards")
    (tmp_path / "cut.hlplstudy").write_bytes(content[:-200])
    with running_app(tmp_path, **home) as (address, _):
        page = visit(address)
        page.goto("/")
        click(page, "Reopen")
        see(page, "Model trained")
        upload(page, tmp_path / "cut.hlplstudy")
        see(page, "'cut.hlplstudy' is damaged")
        nav(page, "Train")
        see(page, headline)
        assert hlpl.load_model(downloaded(page, "Save the model")).card.title == "Written afterwards"


def test_another_endpoint_hides_the_model_and_undo_brings_it_back(page, tmp_path):
    other = table(150, seed=5)
    frame = table(150).rename(columns={"event": "death"})
    frame.assign(rfs_months=other["months"].clip(upper=frame["months"]), recurrence=other["event"]).to_csv(
        tmp_path / "c.csv", index=False
    )
    page.goto("/cohort")
    upload(page, tmp_path / "c.csv")
    choose(page, "predict", "one equation")
    train(page)
    nav(page, "Cohort")
    choose(page, "Endpoint", "rfs")
    assert not page.get_by_text("Model trained").count() and not page.get_by_text("out of date").count()
    click(page, "Undo")
    see(page, "Model trained")
