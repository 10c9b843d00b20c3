"""A study that is kept saved is the only copy, so nothing but its own revisions may replace it."""

import numpy as np
import pandas as pd
import pytest

import hlpl_core as hlpl
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.document.document import Document
from hlpl_core.document.open_file import OpenFile
from hlpl_core.document.study_file import read_study
from hlpl_core.document.trained import Trained
from hlpl_core.protocols import get_protocol
from hlpl_ui.file_editor import FileEditor
from hlpl_ui.workspace import Workspace


@pytest.fixture
def path(tmp_path):
    return tmp_path / "kept.hlplstudy"


@pytest.fixture
def workspace(path):
    random = np.random.default_rng(0)
    age = random.integers(30, 85, 200)
    months = (random.exponential(1500 / age) + 1).round(1)
    death = random.binomial(1, 0.6, 200)
    frame = pd.DataFrame({"age": age, "albumin_g_l": random.integers(25, 50, 200), "os_months": months, "death": death})
    frame = frame.assign(rfs_months=(0.7 * months).round(1), recurrence=death | (age % 3 == 0))
    upload = Upload("ours.csv", frame.to_csv(index=False).encode())
    workspace = Workspace()
    workspace.revise(lambda _: Document(OpenFile.read(upload, CohortSettings()), get_protocol("cox")))
    workspace.keep(Trained.of(workspace.document, hlpl.train(workspace.cohort, protocol="cox")))
    workspace.keeper.start(workspace.document, path)
    workspace.revise(Document.with_card, title="Ours")
    return workspace


def test_a_look_at_another_endpoint_leaves_the_model_in_the_file(workspace, path):
    FileEditor(workspace, workspace.document.file).change(time="rfs_months", event="recurrence")
    workspace.keeper.wait()
    assert hlpl.load_study(path).model.card.title == "Ours"
    restarted = Workspace()
    restarted.reopen(read_study(path))
    assert restarted.study is None
    restarted.undo()
    assert restarted.study.model.card.title == "Ours"


def test_opening_the_same_file_afresh_leaves_the_kept_study_alone(workspace, path):
    file = workspace.document.file
    workspace.revise(lambda _: Document(file))
    workspace.keeper.wait()
    assert read_study(path).document.card.title == "Ours"
    workspace.undo()
    workspace.revise(Document.with_card, title="Ours still")
    workspace.keeper.wait()
    assert read_study(path).document.card.title == "Ours still"


def test_undoing_a_reopening_leaves_the_kept_study_alone(workspace, path):
    workspace.keeper.wait()
    restarted = Workspace()
    restarted.revise(lambda _: Document(workspace.document.file))
    restarted.reopen(read_study(path))
    restarted.keeper.start(restarted.document, path)
    restarted.undo()
    restarted.keeper.wait()
    assert read_study(path).document.card.title == "Ours"
