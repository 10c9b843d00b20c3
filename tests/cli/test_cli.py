import codecs
import io
import json
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import get_type_hints

import pandas as pd
import pytest
import typer
from conftest import ROOT
from driving import HLPL, downloaded, see, tab, upload
from samples import table

import hlpl_core as hlpl
from hlpl_core.cli import app as command_line
from hlpl_core.cli import main
from hlpl_core.cli.files import OUTPUT
from hlpl_core.cohort.files import delimited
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
    assert "line 20002" in run("predict m.hlpl long.csv --out p.csv --force", 2)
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
        ("train c.csv --report r.txt", "must end in"),
        ("train c.csv --protocol cox --protocol=hlpl", "--protocol takes one value"),
        ("train c.csv --external c.csv --external-sheet 1 --external-sheet 2", "several sheets"),
        ("train c.csv --external c.csv --external-setting colour=red", "colour"),
        ("genes score c.csv --scale log2 --scale counts", "--scale takes one value"),
        ("train c.csv --match age=years", "Add --external"),
        ("validate tace c.csv --match age=years --constant age=60", "'age' is given twice"),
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
    command = [*HLPL, "inspect", "c.csv", "--settings", "s.toml", "--save-settings", "s.toml", "--force"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    saved = load_settings(tmp_path / "s.toml")
    assert saved.card == {"title": "Our model"} and saved.external.sheet == "Theirs"


def every_command():
    commands = dict(typer.main.get_command(command_line).commands)
    genes = commands.pop("genes").commands
    return commands | {f"genes {name}": command for name, command in genes.items()}


def every_output():
    """For each option that writes a file: a command line that lacks only that file's name."""
    for name, command in every_command().items():
        hints = get_type_hints(command.callback, include_extras=True)
        required = [one for one in command.params if one.required and one.param_type_name == "argument"]
        arguments = " ".join("c.csv" for _ in required)
        for parameter in command.params:
            if OUTPUT in hints[parameter.name].__metadata__:
                yield f"{name} {arguments} {parameter.opts[0]}"


@pytest.mark.parametrize("line", list(every_output()))
def test_no_output_replaces_a_file_without_force(run, line):
    Path("mine.html").write_text("my work")
    assert "add --force" in run(f"{line} mine.html", 2)
    assert Path("mine.html").read_text() == "my work"
    assert "--force" in run(f"{line} mine.html --help")


def test_every_file_option_is_a_known_input_or_is_marked_as_an_output():
    inputs = {"--settings", "--external", "--signature", "--platform", "--samples", "--sign-in"}
    inputs |= {"--clinical", "--clinical-settings", "--join", "--baseline-from", "--compare"}
    outputs = [line.split()[-1] for line in every_output()]
    options = [p.opts[0] for command in every_command().values() for p in command.params if p.metavar == "FILE"]
    assert [option for option in options if option.startswith("--") and option not in inputs] == outputs


def test_force_replaces_a_file(run):
    run("template --out c.csv --force")
    assert Path("c.csv").read_text("utf-8-sig").startswith("Patient ID,")
    run("genes demo")
    assert "add --force" in run("genes demo", 2)
    run("genes demo --force")


@pytest.mark.parametrize(
    "line",
    [
        "inspect c.csv --cleaned link.csv",
        "inspect c.csv --cleaned new --save-settings ./new",
        "train c.csv --report r.html --report r.html",
        "train c.csv --settings s.toml --out s.toml",
        "scores c.csv --settings s.toml --out s.toml",
        "genes score other.csv --platform c.csv --out c.csv",
    ],
)
def test_even_force_does_not_let_an_output_be_an_input_or_another_output(run, line):
    Path("link.csv").hardlink_to("c.csv")
    assert "already in use" in run(f"{line} --force", 2)


def test_train_gives_the_external_result_too(run):
    table(150, seed=1).rename(columns={"marker": "theirs"}).drop(columns="colour").to_csv("e.csv", index=False)
    line = "train c.csv --protocol cox --external e.csv"
    assert "--match" in run(line, 2)
    line += " --match marker=theirs --constant colour=red"
    metrics = json.loads(run(f"{line} --out m.hlpl --json"))
    expected = hlpl.validate(
        hlpl.load_model("m.hlpl"), hlpl.read_cohort("e.csv"), {"marker": "theirs"}, {"colour": "red"}
    )
    assert metrics["external"]["c_index"]["value"] == expected.metrics["c_index"].value != metrics["c_index"]["value"]
    internal, external = run(line).split("External validation, in e.csv")
    assert f"C-index {metrics['c_index']['value']:.2f}" in internal
    assert f"C-index {expected.metrics['c_index'].value:.2f}" in external


def test_several_external_cohorts_have_their_own_options_and_rerun_from_the_settings(run):
    with pd.ExcelWriter("e.xlsx") as book:
        table(150, seed=1).rename(columns={"marker": "theirs"}).to_excel(book, sheet_name="North", index=False)
        south = table(120, seed=2).rename(columns={"months": "time"}).drop(columns="colour")
        south.to_excel(book, sheet_name="South", index=False)
    line = "train c.csv --protocol cox --external e.xlsx --external-sheet North --match marker=theirs"
    line += " --external e.xlsx --external-sheet South --constant colour=red"
    assert "[[further_external]]" in run(line, 2)
    line += " --external-setting time_unit=months"
    found = json.loads(run(f"{line} --out m.hlpl --save-settings s.toml --json"))["external_cohorts"]
    model = hlpl.load_model("m.hlpl")
    south = hlpl.validate(model, hlpl.read_cohort("e.xlsx", sheet="South", time_unit="months"), {}, {"colour": "red"})
    assert found["e.xlsx, sheet South"]["c_index"]["value"] == south.metrics["c_index"].value
    assert [own.name for own in model.card.evidence if own.external] == list(found)
    assert [own["c_index"]["n"] for own in found.values()] == [150, 120]
    together = run("train c.csv --settings s.toml --external e.xlsx --external e.xlsx").split("own cohort, and")[1]
    assert " and ".join(f"{own['c_index']['value']:.2f}" for own in found.values()) in together


def test_a_question_about_the_external_cohort_advises_its_own_settings(run):
    table(150, seed=1).rename(columns={"months": "time"}).to_csv("e.csv", index=False)
    error = run("train c.csv --protocol cox --external e.csv", 2).partition("Error:")[2]
    assert "time_unit" in error and "[external]" in error and "--time-unit" not in error
    Path("s.toml").write_text('[external]\ntime_unit = "months"')
    run("train c.csv --protocol cox --external e.csv --settings s.toml")


@pytest.mark.parametrize(
    ("sources", "commands"),
    [
        (["cohort/**/*", "cli/cohorts"], ["inspect", "train", "validate"]),
        (["study/inference/*", "study/external/matching", "study/external/validation"], ["train"]),
        (["study/external/*"], ["validate"]),
        (["model/*"], ["predict"]),
        (["genes/reading", "genes/matrix", "genes/scale"], ["genes score", "genes validate", "genes discover"]),
        (["genes/groups"], ["genes validate", "genes discover"]),
        (["genes/traits", "genes/application", "genes/clinical"], ["genes validate"]),
        (["genes/signature"], ["genes score"]),
        (["genes/discovery"], ["genes discover"]),
    ],
)
def test_the_options_that_errors_advise_exist_on_the_commands_that_meet_them(sources, commands):
    text = " ".join(path.read_text("utf-8") for name in sources for path in ROOT.glob(f"hlpl_core/{name}.py"))
    advised = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))
    assert advised
    for name in commands:
        options = {option for own in every_command()[name].params for option in own.opts + own.secondary_opts}
        assert advised <= options, name


def test_ctrl_c_is_not_called_a_fault_whatever_a_library_makes_of_it(run, monkeypatch):
    def parser(*_, **__):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise RuntimeError("the parser's own error") from None

    monkeypatch.setattr(pd, "read_csv", parser)
    assert run("predict tace c.csv --out p.csv", 130).splitlines()[-1] == "Stopped."
    assert not list(Path().glob("*p.csv*"))


def test_ctrl_c_inside_the_csv_parser_reaches_a_python_caller(run, monkeypatch):
    class Interrupted(io.TextIOWrapper):
        def read(self, size):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(delimited, "_text", lambda content, encoding: Interrupted(io.BytesIO(content), encoding))
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    with pytest.raises(KeyboardInterrupt):
        hlpl.read_cohort("c.csv")
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize("line", ["template", "demo", "predict m.hlpl long.csv"])
def test_a_csv_file_has_one_byte_order_mark_and_standard_output_has_none(run, line):
    hlpl.fit(hlpl.read_cohort("c.csv"), "cox").save("m.hlpl")
    table(20_000).to_csv("long.csv", index=False)
    printed = run(line).encode()
    run(f"{line} --out out.csv")
    assert codecs.BOM_UTF8 not in printed
    assert Path("out.csv").read_bytes() == codecs.BOM_UTF8 + printed


def test_the_command_and_the_app_write_the_same_csv(run, page, tmp_path):
    table(150, colour=["红", "grün"]).to_csv("c.csv", index=False)
    run("inspect c.csv --cleaned cleaned.csv")
    page.goto("/cohort")
    upload(page, tmp_path / "c.csv")
    see(page, "150 patients")
    tab(page, "Save")
    assert downloaded(page, "Cleaned cohort").read_bytes() == Path("cleaned.csv").read_bytes()
