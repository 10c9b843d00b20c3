"""A report says what its study did, and nothing that it did not do."""

import sys

import numpy as np
import pytest
from samples import noise, table

import hlpl_core as hlpl
from hlpl_core.cli import main
from hlpl_core.report.blocks import Grid, Plot, Text
from hlpl_core.report.document import study_document, validation_document
from hlpl_core.report.html import render_html
from hlpl_core.report.sections import training

QUICK = {"tune": False, "rivals": {}, "evaluation": {"folds": 3}}


def trained(frame, name, read=None, **changes):
    protocol = hlpl.get_protocol(name, **QUICK).changed(**changes)
    return hlpl.train(hlpl.read_cohort(frame, **read or {}), protocol, workers=1)


def said(document, *chapters):
    """The sentences, titles and tables of these chapters, or of all."""
    parts = []
    for chapter in chapters or document.chapters:
        for block in document.chapters[chapter]:
            parts.append(f"{block.lead} {block.text}" if isinstance(block, Text) else block.title)
            if isinstance(block, Grid):
                parts.append(block.frame.to_csv())
    return " ".join(parts)


def with_gaps(frame, **shares):
    random = np.random.default_rng(0)
    return frame.assign(**{name: frame[name].mask(random.random(len(frame)) < s) for name, s in shares.items()})


def test_hlpl_claims_no_step_that_had_nothing_to_do():
    document = study_document(trained(noise(150, 3, 1), "hlpl", learners=["ridge_cox", "survival_forest"]))
    methods = said(document, "Methods")
    for absent in ("imputed", "log-transformed", "Categories", "pooled", "directions of risk", "Treatment", "tuned"):
        assert absent not in methods
    assert "None had p < 0.05" in methods and "nearest to passing" in methods and "Efron's baseline" in methods
    assert "No calibration slope" in methods and "calibration by" not in methods
    assert "calibration is untested" in said(document, "Limitations")
    assert "no predictor was recognised as sex or age" in said(document, "TRIPOD+AI")


def test_hlpl_paper_says_when_selection_kept_nothing():
    methods = said(study_document(trained(noise(250, 3, 1), "hlpl-paper", learners=["svm"])), "Methods")
    assert "Selection kept no variable, so the model was given all 3 variables" in methods
    assert "calibration by its slope" in methods
    assert "tuning" not in methods and "Efron's baseline" not in methods


def test_cox_names_its_endpoint_and_no_variables_that_were_not_named():
    frame = with_gaps(table(150), marker=0.2).rename(columns={"months": "ttp_months"})
    document = study_document(trained(frame, "cox", {"time": "ttp_months", "event": "event"}))
    text = said(document)
    assert "beforehand" not in text + " ".join(document.chapters) and "rogression-free" not in text
    assert "gaps in Marker were imputed 20 times" in text and "imputed once" not in text
    assert "only the patients who had that variable recorded" in text
    nomogram = next(plot for plot in document.every(Plot) if plot.title == "Nomogram")
    assert "Freedom from progression at 1 year" in nomogram.figure.layout.yaxis.ticktext


def test_early_recurrence_calls_imputed_only_what_it_used():
    frame = with_gaps(table(200, microvascular_invasion=["yes", "no"]), age=0.4, marker=0.05)
    study = trained(frame, "early-recurrence", learners=["ridge_cox"], prepare={"patient_missing": 1})
    document = study_document(study)
    methods = said(document, "Methods")
    assert "left out 1 variable missing in over 10% of training patients: Age" in methods
    assert "gaps in Marker were imputed once" in methods and "matched to the recorded values" in methods
    assert "were imputed" not in said(document, "Limitations")
    assert "was not stated" not in said(document) and "before surgery" in said(document, "Data handling")
    assert "within stages" not in methods and "when taken together" not in said(document, "Risk factors")


def test_one_year_without_times_claims_nothing_that_needs_them():
    search = {"imputations": ["mean"], "selectors": ["none"], "folds": 3}
    frame = table(150).drop(columns="months")
    study = trained(frame, "one-year", {"event_value": 1, "timed": False}, learners=["logistic"], search=search)
    text = said(study_document(study))
    for absent in ("Uno", "Harrell", "log-rank", "A curve of", "censor", "Kaplan", "Follow-up supports", "Cox model"):
        assert absent not in text
    assert "taken to be the status at 1 year" in text


def test_transplant_does_not_blame_its_own_horizon_on_follow_up():
    study = trained(table(200), "transplant", learners=["ridge_cox"], screen={"method": "none"})
    limitations = said(study_document(study), "Limitations")
    assert "The protocol ends predictions at 2 years" in limitations and "Follow-up supports" not in limitations
    assert training.given_variables(study) == "all 3 variables"


@pytest.mark.parametrize(
    ("options", "present", "absent"),
    [
        ([], "--landmark MONTHS", "Overlap weights"),
        (["--landmark", "0"], "declared to be the day of treatment", "--landmark"),
        (["--landmark", "2"], "a landmark at 2 months", "declared to"),
    ],
)
def test_the_landmark_is_asked_for_or_described(options, present, absent, tmp_path, monkeypatch):
    table(150, therapy=["old", "new"]).to_csv(tmp_path / "cohort.csv", index=False)
    monkeypatch.chdir(tmp_path)
    command = "hlpl train cohort.csv --protocol cox --treatment therapy --report r.html"
    monkeypatch.setattr(sys, "argv", command.split() + options)
    with pytest.raises(SystemExit) as stopped:
        main()
    page = (tmp_path / "r.html").read_text("utf-8").partition("</main>")[0]
    assert stopped.value.code == 0 and present in page and absent not in page


def outside(seed=1, **levels):
    """A cohort in which these colours replace the usual ones, in so many patients each."""
    frame = table(200, seed)
    colours = [colour for colour, patients in levels.items() for _ in range(patients)]
    frame.loc[: len(colours) - 1, "colour"] = colours
    return hlpl.read_cohort(frame)


@pytest.fixture(scope="module")
def pooling_model():
    model = hlpl.fit(outside(0, pink=3, grey=3), "cox", workers=1)
    assert model.variables[-1].pools_rare
    return model


def test_a_validation_report_names_no_level_that_few_outside_patients_have():
    model = hlpl.fit(outside(0, violet=30), "cox", workers=1)
    document = validation_document(hlpl.validate(model, outside(SECRETHUE=1, mauve=8, violet=2)))
    mix = next(grid for grid in document.every(Grid) if grid.title.startswith("Case mix")).frame.iloc[2]
    assert "9 cells (such as 'mauve') that the model cannot take" in mix["Taken from"]
    assert "violet" not in mix["Validation (n = 191)"]
    assert "SECRETHUE" not in render_html(document)


def test_cells_read_as_the_pooled_level_are_counted(pooling_model):
    source = hlpl.validate(pooling_model, outside(mauve=8)).matches[-1].source
    assert source == "'colour'; 8 cells ('mauve') treated as 'Other'"


def test_a_miscoded_column_or_constant_is_not_read_as_the_pooled_level(pooling_model):
    with pytest.raises(hlpl.InputError, match="Recode the column"):
        hlpl.validate(pooling_model, outside(rouge=100, vert=100))
    with pytest.raises(hlpl.InputError, match="is not a value"):
        hlpl.validate(pooling_model, outside(mauve=8), constants={"colour": "gren"})


def test_a_recalibrated_model_is_described_as_one(pooling_model):
    recalibrated = hlpl.validate(pooling_model, hlpl.read_cohort(table(150, 2))).recalibrated()
    document = validation_document(hlpl.validate(recalibrated, hlpl.read_cohort(table(120, 3))))
    assert "each shrunk towards no change" in said(document, "Methods")
    assert "Development (n = 200)" in said(document, "External validation")
