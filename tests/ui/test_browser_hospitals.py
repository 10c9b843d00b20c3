"""A collaborator with no study tests a model's file, and its owner takes the results back, in Chromium."""

import shutil

from driving import click, downloaded, idle, see, tab, upload
from samples import hospital

import hlpl_core as hlpl


def test_results_are_saved_and_added_once_with_no_study(page, tmp_path):
    model = hlpl.fit(hlpl.read_cohort(hospital(0, 0, 150)), "cox")
    model.save(tmp_path / "sent.hlpl")
    hospital(1, 1, 140).to_csv(tmp_path / "east.csv", index=False)
    page.goto("/hospitals")
    upload(page, tmp_path / "sent.hlpl")
    see(page, "Upload a cohort")
    upload(page, tmp_path / "east.csv")
    see(page, "in 140 unseen patients")
    results = shutil.copy(downloaded(page, "Save the results"), tmp_path / "results.json")
    assert hlpl.load_model(downloaded(page, "Save the recalibrated model")).card.origins

    tab(page, "Add returned results")
    for expected in ("Tested in east.csv", "already on the card"):
        page.locator("input[type=file]").last.set_input_files(results)
        see(page, expected)
    saved = hlpl.load_model(downloaded(page, "Save the model"))
    assert saved.elsewhere == hlpl.add_results(model, results).elsewhere > model.elsewhere
    click(page, "Undo the last change")
    idle(page)
    assert not page.get_by_text("Tested in east.csv").count()
