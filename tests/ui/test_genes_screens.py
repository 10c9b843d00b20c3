import json

import pytest
from driving import choose, click, downloaded, idle, nav, see, tab

from hlpl_core import genes
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.genes.simulator import simulation


def give(page, label, file):
    field = page.get_by_test_id("stFileUploader").filter(has_text=label).locator("input[type=file]")
    field.set_input_files({"name": file.name, "mimeType": "text/csv", "buffer": file.content})
    idle(page)


def test_discover_a_signature_and_apply_it_to_another_cohort(page):
    page.goto("/genes_discover")
    click(page, "Use the simulated demo")
    click(page, "Discover a signature")
    see(page, "On unseen patients")
    tab(page, "Screens")
    see(page, "passed every screen")
    see(page, "Simulated data")
    assert json.loads(downloaded(page, "Save the signature").read_text())["signature"]["simulated"]

    click(page, "Apply it")
    see(page, "found without its patient")
    tab(page, "Scores")
    see(page, "300 samples scored")
    assert not page.get_by_role("tab", name="One sample").count()
    tab(page, "Response")
    click(page, "Responders score lower")
    see(page, "Responders score lower, as expected")

    matrix, sheet = simulation(patients=40, seed=5).files()
    page.get_by_text("Files and settings").click()
    give(page, "Open another expression matrix", matrix)
    see(page, "Add a sample sheet")
    give(page, "Sample sheet", sheet)
    click(page, "Yes, these groups are right")
    see(page, "in 80 simulated samples")
    tab(page, "All cohorts")
    see(page, "In 2 cohorts")

    nav(page, "Discover one")
    see(page, "Ready to screen 2,000 genes in 40 tumours")


def open_three_of_one_name(page):
    matrix, _ = simulation(60, 10, 0).files()
    page.goto("/genes_apply")
    give(page, "Expression matrix", matrix)
    for number in (2, 3):
        give(page, "Open another expression matrix", matrix)
        see(page, f"({number}): 20 simulated samples")
    return matrix.name


def open_cohorts(page):
    page.get_by_role("combobox", name="Cohort").click()
    page.get_by_role("option").first.wait_for()
    names = page.get_by_role("option").all_inner_texts()
    page.keyboard.press("Escape")
    return names


@pytest.mark.parametrize("gap", [0, 450])  # the second click comes before the screen is redrawn, or after
def test_a_double_click_closes_one_cohort(page, gap):
    name = open_three_of_one_name(page)
    page.get_by_role("button", name="Close this cohort").hover()
    for _ in range(2):
        page.mouse.down()
        page.mouse.up()
        page.wait_for_timeout(gap)
    see(page, f"{name}: 20 simulated samples")
    assert open_cohorts(page) == [name, f"{name} (2)"]
    click(page, "Undo")
    see(page, "(3): 20 simulated samples")


def test_a_stale_tab_closes_the_cohort_that_it_shows(page):
    name = open_three_of_one_name(page)
    second = page.context.new_page()
    second.goto("/genes_apply")
    see(second, "(3): 20 simulated samples")
    choose(page, "Cohort", name)
    click(second, "Close this cohort")
    assert open_cohorts(second) == [name, f"{name} (2)"]


def test_the_reference_is_asked_about_once(page):
    data = genes.simulate(60, 10, 0)
    page.goto("/genes_apply")
    give(page, "Expression matrix", Upload("biopsy.csv", data.to_frame().iloc[:, :1].to_csv().encode()))
    click(page, "Open a saved signature")
    give(page, "Signature file", Upload("saved.json", genes.PUBLISHED.with_reference(data).to_bytes()))
    page.keyboard.press("Escape")
    see(page, "One answer is needed")
    assert page.get_by_text("use the saved reference").filter(visible=True).count() == 1
    click(page, "Yes, use the saved reference")
    see(page, "The sample scores")
