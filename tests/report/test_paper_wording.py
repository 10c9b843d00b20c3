"""What a paper's report says of its own tables, and what goes when sections are left out."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from samples import table

import hlpl_core as hlpl
from hlpl_core.cohort.settings_file import StudySettings
from hlpl_core.protocols.schema import Grouping
from hlpl_core.report.blocks import Grid, Text
from hlpl_core.report.contents import contents
from hlpl_core.report.document import study_document
from hlpl_core.report.sections.cohort import characteristics
from hlpl_core.report.sections.groups import by_variable
from hlpl_core.report.word import TEXT_MM, _column_widths, _needs_landscape, _rows, _width_mm
from hlpl_core.report_options import ReportOptions


def patients(seed):
    frame = table(300, seed=seed)
    frame["therapy"] = np.where(frame.index < 8, "C", np.where(frame.index % 2, "A", "B"))
    frame["foci"] = np.resize([1, 2, 3, 4, 4, 4, 4], 300)
    frame["prior"] = np.where((frame["therapy"] == "A") & (frame.index % 3 == 0), "yes", "no")
    return frame


@pytest.fixture(scope="module")
def paper():
    protocol = hlpl.get_protocol(
        "cox",
        named={"variables": ["marker", "age", "colour", "foci", "therapy", "prior"]},
        ratios={"strata": ["foci"]},
        treatment={"landmark": 0},
    )
    return hlpl.train(hlpl.read_cohort(patients(0), treatment="therapy"), protocol, workers=1)


@pytest.fixture(scope="module")
def report(paper):
    theirs = hlpl.read_cohort(patients(1).rename(columns={"marker": "theirs"}).drop(columns="prior"))
    return study_document(paper, hlpl.validate(paper.model, theirs, {"marker": "theirs"}, {"prior": "no"}))


def words(blocks):
    return " ".join(f"{block.lead} {block.text}" for block in blocks if isinstance(block, Text))


def test_a_treatment_paper_summarises_the_treatments_and_not_the_model_that_it_leaves_out(report):
    def main(*omitted):
        options = ReportOptions(sections=dict.fromkeys(omitted, "omit"))
        return {title: words(blocks) for title, blocks in contents(report.with_options(options)).main.items()}

    of_treatment = main(*set(report.chapters) - {"Summary", "Methods", "Treatment groups", "Limitations"})
    assert "matched pairs" in of_treatment["Summary"]
    assert "Median survival was" in of_treatment["Summary"]
    assert "C-index" not in of_treatment["Summary"]
    assert "Evaluation." not in of_treatment["Methods"]
    assert "not recorded" in of_treatment["Limitations"]
    of_model = main("Treatment groups", "Model")
    assert "Evaluation." in of_model["Methods"]
    assert "C-index" in of_model["Summary"]
    assert "matched" not in of_model["Summary"] + of_model["Methods"]


def test_printed_settings_have_an_outside_cohorts_matches_and_go_with_their_section(report):
    [outside] = StudySettings.model_validate(tomllib.loads(report.settings)).outside
    assert outside.columns == {"marker": "theirs"}
    assert outside.constants == {"prior": "no"}
    assert not report.with_options(ReportOptions(sections={"Rerunning": "omit"})).settings


def test_a_number_with_few_values_is_not_said_to_be_in_thirds_and_its_groups_are_named(paper, report):
    assert "stratified by Foci (1; 2; 3; 4)." in words(report.chapters["Variables named beforehand"])
    few = by_variable(paper.cohort, Grouping(variable="foci"), paper.model.timeline)
    assert "thirds" not in words(few)
    assert few[2].frame["Group"].tolist() == ["Foci: 1", "Foci: 2", "Foci: 3", "Foci: 4"]
    assert "thirds" in words(by_variable(paper.cohort, Grouping(variable="age"), paper.model.timeline))
    assert "Foci: 1 (n = 43)" in characteristics(paper.cohort, "foci")[0].frame


def test_a_median_that_is_the_highest_value_still_divides_the_patients(paper):
    grid = by_variable(paper.cohort, Grouping(variable="foci", cut="median"), paper.model.timeline)[2]
    assert grid.title.endswith("the last value under its median, 3")
    assert grid.frame["Patients"].tolist() == ["129", "171"]


def test_what_cannot_be_estimated_is_named(paper):
    results = hlpl.Results(paper)
    with pytest.warns(UserWarning, match="No interaction of 'therapy' and 'prior'"):
        results.hazard_ratios(["therapy", "prior"], interactions=[("therapy", "prior")])
    with pytest.raises(hlpl.InputError, match=r"fewer in 'C'\. Choose other arms"):
        results.two_arms(arms=["A", "C"])


def test_shares_are_readable_and_one_patient_is_not_none(report):
    mix = next(grid for grid in report.every(Grid) if "Case mix" in grid.title).frame.set_index("Variable")
    assert mix.loc["Prior"].iloc[1] == "no: 100%"
    frame = patients(0)
    frame.loc[0, "age"] = np.nan
    assert "1 (<1%)" in characteristics(hlpl.read_cohort(frame))[0].frame["Missing"].tolist()


def test_word_turns_the_page_rather_than_break_table_one_inside_its_brackets():
    groups = dict.fromkeys(
        (f"{name} (n = 2,352)" for name in ("All", "A", "B", "C", "embolisation")), "196 (12.5 to 5,026)"
    )
    row = {"Variable": "Largest tumour", "Level": "median (quartiles)", **groups, "Missing": "0", "p": "< 0.001"}
    frame = pd.DataFrame([row])
    assert _needs_landscape(Grid("Wide", frame))
    narrow = frame.drop(columns=list(groups)[-2:])
    assert not _needs_landscape(Grid("Narrow", narrow))
    widths = _column_widths(_rows(narrow), TEXT_MM)
    assert widths[2] >= _width_mm("(12.5 to 5,026)")
    assert widths[-1] >= _width_mm("< 0.001")
