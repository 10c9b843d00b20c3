"""Table 2, matching and the choices for Word, from the screens to the file, in Chromium."""

import docx
from driving import choose, click, downloaded, idle, nav, see, tab, upload
from samples import table
from test_browser_study import train


def add(page, label, option):
    choose(page, label, option)
    page.keyboard.press("Escape")


def unfold(page, title):
    page.locator("summary", has_text=title).click()
    page.wait_for_timeout(600)  # a list that opens while the panel still grows is closed again
    idle(page)


def test_a_papers_choices_reach_the_screens_and_the_word_file(page, tmp_path):
    page.set_viewport_size({"width": 1400, "height": 1800})
    table(240, treatment=["TACE", "resection"]).to_csv(tmp_path / "ours.csv", index=False)
    page.goto("/cohort")
    upload(page, tmp_path / "ours.csv")
    choose(page, "want to predict", "one equation")
    nav(page, "Risk factors")
    tab(page, "For publication")
    add(page, "Variables named beforehand", "Marker")
    unfold(page, "Strata and interactions")
    add(page, "Stratify by", "Colour")
    see(page, "It is stratified by Colour")
    nav(page, "Subgroups")
    tab(page, "Treatment, adjusted")
    click(page, "Yes, it starts at treatment")
    choose(page, "Arms", "TACE against resection")
    choose(page, "Compare by", "Matching")
    verdict = page.get_by_text("The hazard ratio of 'TACE' against 'resection'").inner_text()
    assert "matched pairs" in verdict
    train(page)
    nav(page, "Report")
    unfold(page, "Size and colour")
    choose(page, "Width", "One column")
    unfold(page, "Choose the sections")
    # Figures are slow to draw, so only Table 2's is kept.
    for section in ("Patients", "Risk factors", "Clusters", "Treatment groups", "Model", "Validation", "Explanation"):
        page.get_by_test_id("stCheckbox").get_by_text(section, exact=True).click()
        idle(page)
    click(page, "Build the report")
    word = docx.Document(downloaded(page, "Word"))
    paragraphs = [paragraph.text for paragraph in word.paragraphs]
    assert verdict not in paragraphs
    assert "Table 1. Univariable and multivariable hazard ratios" in paragraphs
    assert "Validation" not in paragraphs
    assert round(word.inline_shapes[0].width.mm) == 85
