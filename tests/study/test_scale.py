"""What keeps large cohorts small in memory and light on screen. Times are measured in benchmarks/."""

import pickle
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import table

import hlpl_core as hlpl
from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.files.opening import Upload, read_parts, read_table
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.document.document import Document
from hlpl_core.document.open_file import OpenFile
from hlpl_core.figures import heat_maps
from hlpl_core.protocols.schema import Treatment
from hlpl_core.report.blocks import Plot
from hlpl_core.report.sections import groups, risk_factors, treatment
from hlpl_core.study.inference.subgroups import cluster_survival
from hlpl_core.study.inference.treatment import compare_treatments
from hlpl_core.study.stages import Stages
from hlpl_core.training import pipeline as stages_module
from hlpl_ui.visits import Visits
from hlpl_ui.workspace import Workspace


@pytest.fixture(scope="module")
def registry():
    return hlpl.simulate(60_000, 14, seed=1)


def opened(patients):
    return OpenFile.read(Upload("c.csv", table(patients).to_csv(index=False).encode()), CohortSettings())


@given(
    st.integers(1, 45),
    st.sampled_from(["", "Total,9,\n", "\n\n\n* see the protocol\n" + ",,\n" * 50]),
    st.sampled_from(["utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_a_file_in_parts_is_the_file_whole(rows, footer, encoding, line_end):
    lines = [f'P {n},{n / 2},"é,\nb"\n' if n % 7 else f"P {n},,\n" for n in range(40)]
    text = "Ward list\nid,size,remark\n" + "".join(lines[:20]) + "\n" * 12 + "".join(lines[20:]) + footer
    file = Upload("c.csv", text.replace("\n", line_end).encode(encoding))
    parts, whole = [part.frame for part in read_parts(file, rows)], read_table(file).frame
    assert len(whole) == 40 and max(map(len, parts)) <= rows
    pd.testing.assert_frame_equal(pd.concat([part.map(tidy) for part in parts]), whole.map(tidy))


def test_unnamed_columns_keep_their_numbers_in_every_part():
    file = Upload("c.csv", b"1,,3\n" * 30 + b"1,2,3\n" * 30)
    assert {value for part in read_parts(file, 10) for value in part.frame["column_3"]} == {3}


def test_the_memory_that_prediction_works_in_does_not_grow(study, cohort):
    def peak(patients):
        frame = cohort.predictors().sample(patients, replace=True, random_state=0)
        tracemalloc.start()
        assert sum(map(len, study.model.predict_in_parts(frame))) == patients
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(100_000) < 1.1 * peak(20_000)


def test_figures_of_a_registry_stay_light(registry):
    stages = Stages.final(registry, hlpl.get_protocol(), 0)
    comparison = compare_treatments(registry, Treatment(landmark=0))
    blocks = [
        *risk_factors.cox_shap(stages),
        *groups.by_cluster(stages),
        *treatment.by_treatment(registry, stages.timeline),
        *treatment.adjusted_treatment(comparison, False),
        *treatment.treatment_balance(comparison),
        Plot("Missing", heat_maps.missing_map(registry)),
    ]
    sizes = {block.title: len(block.figure.to_json()) for block in blocks if isinstance(block, Plot)}
    assert len(sizes) == 9 and max(sizes.values()) < 300_000
    assert all(len(result.rows) == 60_000 for result in stages.cache.values() if hasattr(result, "rows"))


def test_a_study_hands_on_what_its_stages_learnt(study, cohort, monkeypatch):
    afresh = cluster_survival(Stages.final(cohort, study.protocol, study.seed))
    sent = pickle.loads(pickle.dumps(study))
    assert sum(hasattr(result, "design") for result in sent.stages.cache.values()) == 1  # none of the folds'
    monkeypatch.setattr(stages_module, "prepare", None)
    handed = cluster_survival(Stages.final(cohort, study.protocol, study.seed, sent.stages.cache))
    assert handed.test == afresh.test
    np.testing.assert_array_equal(handed.curves[0].outcome.months, afresh.curves[0].outcome.months)


def test_a_workspace_keeps_fewer_results_of_a_larger_cohort(monkeypatch):
    monkeypatch.setattr("hlpl_ui.workspace._BULKY_BYTES", 10**6)
    kept = []
    for patients in (100, 5000):
        workspace = Workspace()
        workspace.revise(Document.with_file, opened(patients))
        for limit in range(20):
            workspace.change_protocol(prepare={"z_limit": 2 + limit / 4})
            assert len(workspace.stages().prepared.rows) == patients
        kept.append(len(workspace.bulky))
    assert kept == [20, 8]


def test_a_forgotten_visit_leaves_no_cohort_in_memory():
    visits = Visits(60)
    workspace = visits.workspace("token")
    workspace.revise(Document.with_file, opened(100))
    workspace.memory["a cycle"], cohort = workspace, weakref.ref(workspace.cohort)
    del workspace
    visits.clear("token")
    visits.expire()
    assert cohort() is None
