"""Several files to train on, results sent back, and one local figure: through the command and the study document."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from samples import hospital
from test_cli import run  # noqa: F401

import hlpl_core as hlpl
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.settings_file import parse_settings
from hlpl_core.document.document import Document
from hlpl_core.document.open_file import OpenFile
from hlpl_core.document.study_file import SavedStudy, study_bytes
from hlpl_core.document.trained import Trained
from hlpl_core.study.external.results_file import parse_results, results_bytes

SETTINGS = """
place = "North"
[protocol]
name = "cox"
[[pooled]]
place = "South"
cohort = { sheet = "South", time = "t", time_unit = "days", event = "end", event_value = "D" }
columns = { marker = "assay" }
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospitals")
    hospital(0, -0.3, 160).to_csv(folder / "north.csv", index=False)
    south = hospital(1, 0.3, 160).rename(columns={"marker": "assay"})
    south = south.assign(t=(south.pop("months") * 30.4375).round(), end=south.pop("death").map({0: "A", 1: "D"}))
    with pd.ExcelWriter(folder / "south.xlsx") as workbook:
        hospital(5, 0, 200).to_excel(workbook, sheet_name="Other", index=False)
        south.to_excel(workbook, sheet_name="South", index=False)
    hospital(2, 1.5, 160).to_csv(folder / "east.csv", index=False)
    (folder / "given.toml").write_text(SETTINGS)
    return folder


def opened(path, settings=None):
    return OpenFile.read(Upload(path.name, path.read_bytes()), settings or CohortSettings())


@pytest.fixture(scope="module")
def trained(files):
    document = Document(opened(files / "north.csv")).with_settings(parse_settings(SETTINGS.encode()))
    document = document.with_pooled_added(opened(files / "south.xlsx", document.next_pooled.cohort))
    return Trained.of(document, hlpl.train(document.cohort, document.protocol))


def test_the_apps_settings_rerun_several_files_to_the_same_numbers(run, files, trained):  # noqa: F811
    assert "marker" in trained.study.cohort.predictor_names
    Path("saved.toml").write_text(trained.document.settings_text())
    printed = json.loads(run(f"train {files}/north.csv {files}/south.xlsx --settings saved.toml --json"))
    each = printed["left_out"]["c_index"]["each"]
    assert {name: own["value"] for name, own in each.items()} == {
        name: own.value for name, own in trained.study.left_out.c_index.each.items()
    }
    assert list(each) == ["North", "South"]
    assert "are for 2 cohorts" in run(f"train {files}/north.csv --settings saved.toml", 2)
    assert "in that order" in run(
        f"train {files}/north.csv {files}/east.csv {files}/south.xlsx --settings saved.toml", 2
    )


def test_an_open_question_in_any_file_stops_training_and_keeps_the_endpoint(files, trained):
    document = trained.document
    (south,) = document.pooled
    unread = replace(south, file=south.file.with_settings(CohortSettings(sheet="South", time="absent")))
    asking = document.with_outside_changed("South", unread)
    assert asking.cohort is None and "South needs an answer" in asking.pooling_problem.message
    assert asking.subject == document.subject
    assert asking.with_outside_changed("South", None).cohort is document.first_cohort
    with pytest.raises(hlpl.InputError, match="already among"):
        document.with_pooled_added(opened(files / "north.csv"))


def test_a_saved_study_keeps_its_cohorts_and_the_results_sent_back(files, trained, tmp_path):
    theirs = hlpl.validate(trained.study.model, hlpl.read_cohort(files / "east.csv"))
    document = replace(trained.document, returned=(parse_results(results_bytes(theirs, "East"), "it"),))
    (tmp_path / "s.hlplstudy").write_bytes(study_bytes(SavedStudy(document, trained.following(document))))
    study = hlpl.load_study(tmp_path / "s.hlplstudy")
    pd.testing.assert_frame_equal(hlpl.Results(study).left_out, hlpl.Results(trained.study).left_out)
    assert [tested.name for tested in study.model.card.evidence][1:] == ["North", "South", "East"]
    assert study.source.sources[1].columns["marker"] == "assay"


def test_results_go_back_to_their_own_model_once(run, files, trained):  # noqa: F811
    model = trained.study.model
    model.save("sent.hlpl")
    model.described(title="Reworded since").save("ours.hlpl")
    run(f"validate sent.hlpl {files}/east.csv --results r.json --place East")
    assert "Tested in East" in run("add-results ours.hlpl r.json --out added.hlpl")
    direct = hlpl.validate(model, hlpl.read_cohort(files / "east.csv")).recorded()
    assert hlpl.load_model("added.hlpl").elsewhere == pytest.approx(direct.elsewhere, abs=0.002)
    assert direct.elsewhere > model.elsewhere + 0.2
    assert "already on the card" in run("add-results added.hlpl r.json --place Other --out x.hlpl", 2)
    assert "another model" in run("add-results tace r.json --out x.hlpl", 2)
    text = Path("r.json").read_text()
    for changed in (text[:-40], text.replace('"n": 160', '"n": 1600'), "[]"):
        Path("bad.json").write_text(changed)
        assert "damaged" in run("add-results ours.hlpl bad.json --out x.hlpl", 2)
    Path("bad.json").write_text(text.replace('"format": 1', '"format": 2'))
    assert "newer HLPL" in run("add-results ours.hlpl bad.json --out x.hlpl", 2)
    assert not Path("x.hlpl").exists()


def test_no_subtraction_in_a_results_file_gives_a_count_under_five(trained):
    frame = hospital(3, 0, 120)
    frame["months"] = np.r_[np.linspace(1, 11, 30), 20, 21, np.linspace(25, 70, 88)]
    frame.loc[:31, "death"] = 1
    tested = hlpl.validate(trained.study.model, hlpl.read_cohort(frame))
    sent = [seen.months for seen in parse_results(results_bytes(tested), "it").evidence.survival]
    assert 24 in tested.evaluation.horizons and 24 not in sent and {12, 36} <= set(sent)
    nearly_all = hlpl.read_cohort(frame.assign(death=np.r_[np.ones(117, int), 0, 0, 0]), event="death", event_value=1)
    with pytest.raises(hlpl.InputError, match="Fewer than 5"):
        results_bytes(hlpl.validate(trained.study.model, nearly_all))


def test_one_figure_adjusts_a_model_as_in_python(run, files, trained):  # noqa: F811
    model = trained.study.model
    model.save("m.hlpl")
    ways = {
        "--survival 0.4 --months 24 --patients 150": model.recalibrated_to(0.4, 24, 150),
        "--cohort South": model.at_cohort("South"),
    }
    for options, expected in ways.items():
        assert "now expected" in run(f"recalibrate m.hlpl {options} --out local.hlpl --force")
        found = hlpl.load_model("local.hlpl")
        pd.testing.assert_frame_equal(found.predict(files / "east.csv"), expected.predict(files / "east.csv"))
    assert "adjusted already" in run("recalibrate local.hlpl --survival 0.4 --months 24 --patients 50 --out x.hlpl", 2)
    assert "0.01 to 0.99" in run("recalibrate m.hlpl --survival 40 --months 24 --patients 150 --out x.hlpl", 2)
    assert "--patients" in run("recalibrate m.hlpl --survival 0.4 --out x.hlpl", 2)


def test_stored_results_still_go_on_the_stored_model():
    stored = ROOT / "tests/stored"
    model = hlpl.load_model(stored / "format_1/simulated_hazards.hlpl")
    tested = hlpl.add_results(model, stored / "format_2/simulated_results.json").card.evidence[-1]
    assert (tested.name, tested.c_index.n, tested.external) == ("A simulated hospital", 200, True)
    assert tested.level and tested.survival
