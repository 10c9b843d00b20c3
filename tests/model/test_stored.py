"""Files as each released format wrote them, which must open whole for ever. Never write these samples again."""

import json
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import hlpl_core as hlpl
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.settings_file import load_settings
from hlpl_core.document.document import Document
from hlpl_core.document.open_file import OpenFile
from hlpl_core.document.study_file import read_study
from hlpl_core.genes import load_signature

STORED = Path(__file__).parents[1] / "stored" / "format_1"
COHORT = STORED / "simulated_cohort.csv"


@pytest.mark.parametrize("name", ["hazards", "classes"])
def test_a_model_predicts_what_it_did_when_it_was_saved(name):
    model = hlpl.load_model(STORED / f"simulated_{name}.hlpl")
    then = pd.read_csv(STORED / "simulated_predictions.csv").query("model == @name").reset_index(drop=True)
    now = model.predict(COHORT, [12]).drop(columns="note")[: len(then)]
    pd.testing.assert_frame_equal(now, then[now.columns], atol=1e-8)
    assert model.card.title == "A stored sample" and model.card.simulated


def holds(now, then):
    """Everything that was written then, though a later release may write more."""
    return all(holds(now[key], value) if isinstance(value, dict) else now[key] == value for key, value in then.items())


def test_settings_opened_in_the_app_are_saved_again_whole():
    saved = load_settings(STORED / "settings.toml")
    file = OpenFile.read(Upload(COHORT.name, COHORT.read_bytes()), saved.cohort)
    text = Document(file).with_settings(saved).settings_text()
    assert holds(tomllib.loads(text), tomllib.loads((STORED / "settings.toml").read_text()))


def test_a_signature_keeps_every_field():
    path = STORED / "simulated_signature.json"
    assert json.loads(load_signature(path).to_bytes())["signature"] == json.loads(path.read_text())["signature"]


def test_a_model_of_format_2_predicts_what_it_did_when_it_was_saved():
    model = hlpl.load_model(STORED.with_name("format_2") / "simulated_recalibrated.hlpl")
    then = pd.read_csv(STORED.with_name("format_2") / "simulated_predictions.csv")
    pd.testing.assert_frame_equal(model.predict(COHORT, [12])[then.columns][: len(then)], then, atol=1e-8)
    assert model.card.origins


def test_a_study_opens_with_its_card_outside_cohort_and_numbers():
    path = STORED / "simulated_study.hlplstudy"
    study, saved = hlpl.load_study(path), read_study(path)
    then = json.loads((STORED / "simulated_study_results.json").read_text())
    assert study.evaluation.metrics["c_index"].value == pytest.approx(then["c_index"])
    assert study.model.predict(COHORT, [12])["survival_12"][:5].tolist() == pytest.approx(then["survival_12"])
    assert study.model.card.title == "A stored sample" and study.cohort.simulated
    assert [own.name for own in study.model.card.evidence if own.external] == ["Elsewhere"]
    assert len(saved.contests["hlpl",]) == 2 and study.explained


def test_a_signature_of_format_2_keeps_every_field():
    path = STORED.with_name("format_2") / "simulated_signature.json"
    then = json.loads(path.read_text())["signature"]
    assert then["sample_filter"] and holds(json.loads(load_signature(path).to_bytes())["signature"], then)


def test_a_model_of_visits_and_competing_events_predicts_what_it_did_when_it_was_saved():
    folder = STORED.with_name("format_2")
    model = hlpl.load_model(folder / "simulated_visits_competing.hlpl")
    then = pd.read_csv(folder / "simulated_visits_predictions.csv")
    now = model.predict(folder / "simulated_visits.csv", [12], at=6)
    pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-8, check_dtype=False)
