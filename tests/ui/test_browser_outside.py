"""Matching an outside cohort's codes, and finding a comparison again, in Chromium."""

import numpy as np
from driving import choose, click, idle, nav, see, upload
from samples import table
from test_browser_study import train


def graded(patients, seed):
    frame = table(patients, seed=seed)
    return frame.assign(child_pugh_class=np.where(frame["months"].rank(pct=True) < 0.3, "B", "A")[::-1])


def validating(page, folder, source):
    graded(200, 0).to_csv(folder / "ours.csv", index=False)
    page.goto("/cohort")
    upload(page, folder / "ours.csv")
    choose(page, "predict", "one equation")
    train(page)
    nav(page, "Validate")
    page.get_by_role("radio", name=source).click()
    idle(page)


def test_codes_are_given_their_levels_where_the_column_is_matched(page, tmp_path):
    theirs = graded(220, 1)
    theirs["cps"] = theirs.pop("child_pugh_class").map({"A": 1, "B": 2})
    theirs.to_csv(tmp_path / "theirs.csv", index=False)
    validating(page, tmp_path, "Another cohort")
    upload(page, tmp_path / "theirs.csv")
    choose(page, "Child-Pugh", "cps")
    choose(page, "In cps, 1 means", "A")
    choose(page, "In cps, 2 means", "B")
    see(page, "in 220 unseen patients")


def test_a_comparison_is_shown_again_after_a_reload(page, tmp_path):
    validating(page, tmp_path, "Other protocols")
    for _ in range(2):
        page.get_by_role("combobox", name="beside").press("Backspace")
        idle(page)
    page.keyboard.press("Escape")
    choose(page, "beside", "as published")
    page.keyboard.press("Escape")
    click(page, "Compare on the same folds")
    page.get_by_role("button", name="Compare on the same folds").wait_for(state="detached")
    page.reload()
    page.get_by_role("radio", name="Other protocols").click()
    see(page, "Download table")
    assert not page.get_by_role("button", name="Compare on the same folds").count()
