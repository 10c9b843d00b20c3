import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from driving import HLPL
from samples import table

import hlpl_core as hlpl
from hlpl_core.cli import main
from hlpl_core.cohort.settings_file import load_settings


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    table(150, patient_id=[f"P{n}" for n in range(150)]).to_csv("c.csv", index=False)

    def invoke(line, code=0):
        monkeypatch.setattr(sys, "argv", ["hlpl", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert stopped.value.code == code, printed.err
        return printed.err if code else printed.out

    return invoke


def test_inspect(run):
    described = json.loads(run("inspect c.csv --json --exclude age --where colour=red --where colour=blue"))
    assert described["patients"] < 150 and described["events"] > 0
    assert {"name": "colour", "kind": "category", "missing": 0}.items() <= described["predictors"][1].items()
    assert {"name": "age", "reason": "your choice"} in described["left_out"]
    assert "150 patients" in run("inspect c.csv")


def test_a_long_file_is_predicted_in_parts_and_a_late_fault_loses_nothing(run, tmp_path):
    run("train c.csv --protocol cox --out m.hlpl")
    table(20_000, patient_id=[f"P{n}" for n in range(20_000)]).to_csv("long.csv", index=False)
    expected = hlpl.load_model("m.hlpl").predict(pd.read_csv("long.csv"))["risk_score"]
    printed = pd.DataFrame(json.loads(run("predict m.hlpl long.csv --json --out p.csv")))
    for found in (printed, pd.read_csv("p.csv"), pd.read_csv(io.StringIO(run("predict m.hlpl long.csv")))):
        assert found["patient_id"].tolist() == [f"P{n}" for n in range(20_000)]
        pd.testing.assert_series_equal(found["risk_score"], expected)
    before = (tmp_path / "p.csv").read_bytes()
    with (tmp_path / "long.csv").open("a") as file:
        file.write("1,2,3,4,5,6,7,8\n")
    assert "line 20002" in run("predict m.hlpl long.csv --out p.csv", 2)
    assert (tmp_path / "p.csv").read_bytes() == before and not list(tmp_path.glob(".p.csv*"))


def test_train_predict_and_rerun_give_the_numbers_of_the_api(run):
    study = hlpl.train(hlpl.read_cohort("c.csv", exclude="age"), seed=4)
    metrics = json.loads(run("train c.csv --out m.hlpl --seed 4 --exclude age --save-settings s.toml --json"))
    assert metrics["c_index"]["value"] == study.metrics["c_index"].value
    assert json.loads(run("train c.csv --settings s.toml --json")) == metrics
    predicted = pd.read_csv(io.StringIO(run("predict m.hlpl c.csv --months 12,24")), float_precision="round_trip")
    assert predicted["survival_24"].equals(study.model.predict("c.csv", [24])["survival_24"])
    assert predicted["patient_id"][3] == "P3"
    assert "already exists" in run("train c.csv --out m.hlpl", 2)
    assert "at most" in run("predict m.hlpl c.csv --months 900", 2)
    assert "already in use" in run("predict m.hlpl c.csv --out c.csv", 2)


def test_demo_and_template(run):
    run("demo simulated --patients 90 --fields 7 --out d.csv")
    assert "90 simulated patients" in run("inspect d.csv")
    assert run("template").startswith("Patient ID,")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inspect absent.csv", "Cannot open"),
        ("inspect c.csv --where colour", "COLUMN=VALUE"),
        ("train c.csv --protocol nope", "no protocol"),
        ("train c.csv --settings c.csv", "not valid TOML"),
        ("train c.csv --out nowhere/m.hlpl", "folder that exists"),
        ("predict c.csv c.csv", "not an HLPL model"),
    ],
)
def test_bad_input_exits_2_without_a_traceback(run, line, message):
    error = run(line, 2)
    assert message in error and "Traceback" not in error


def test_help_loads_nothing_heavy():
    script = "import sys, hlpl_core.cli; assert not {'numpy', 'pandas', 'pydantic', 'streamlit'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_saving_settings_again_keeps_the_card_and_the_external_cohort(tmp_path):
    table().to_csv(tmp_path / "c.csv", index=False)
    (tmp_path / "s.toml").write_text('format = 1\n[card]\ntitle = "Our model"\n[external]\nsheet = "Theirs"\n')
    command = [*HLPL, "inspect", "c.csv", "--settings", "s.toml", "--save-settings", "s.toml"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    saved = load_settings(tmp_path / "s.toml")
    assert saved.card == {"title": "Our model"} and saved.external.sheet == "Theirs"
