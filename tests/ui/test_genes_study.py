"""The Genes screens' study: each action gives a new one, and Undo the last."""

import pytest

from hlpl_core import InputError, genes
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.genes.simulator import simulation
from hlpl_ui.views.genes_cohort import GeneCohort, Result, search_inputs
from hlpl_ui.views.genes_history import GeneHistory
from hlpl_ui.views.genes_study import GeneStudy

MATRIX, SHEET = simulation(60, 40, 0).files()


@pytest.fixture
def history():
    """Three cohorts, from files of one name. The last is ready for a search."""
    history = GeneHistory()
    for _ in range(3):
        history.do(GeneStudy.open, MATRIX)
    history.edit(history.study.shown_id, GeneCohort.with_sheet, SHEET)
    history.edit(history.study.shown_id, GeneCohort.with_settings, accept_groups=True)
    return history


def search(history, **options):
    cohort = history.study.shown
    discovery = genes.discover(cohort.data, folds=3, log_rank="off", **options)
    result = Result(search_inputs(cohort.data, None, discovery.settings), discovery)
    history.do(GeneStudy.with_search, cohort.id, result)
    return result


def test_files_of_one_name_are_told_apart(history):
    names = [cohort.data.name for cohort in history.study.cohorts]
    assert names == [MATRIX.name, f"{MATRIX.name} (2)", f"{MATRIX.name} (3)"]


def test_closing_twice_closes_one_cohort_and_is_undone_once(history):
    before = history.study
    first, second, third = before.cohorts
    history.do(GeneStudy.close, second.id)
    history.do(GeneStudy.close, second.id)
    with pytest.raises(InputError, match="has been closed"):
        history.edit(second.id, GeneCohort.with_settings, scale="linear")
    assert history.study.cohorts == (first, third)
    history.undo()
    assert history.study is before


def test_a_search_that_finds_nothing_leaves_the_signature_in_place(history):
    first = search(history)
    history.do(GeneStudy.choose, "discovered")
    second = search(history, fold_change=50)
    study = history.study
    assert study.signature is first.value.signature and study.held_out is first.value.held_out
    assert study.shown.discovery(first.inputs) is first.value
    assert study.shown.discovery(second.inputs).found is None


def test_a_search_is_keyed_by_what_it_reads(history):
    done = search(history)

    def result_after(**changes):
        cohort = history.study.shown.with_settings(**changes)
        return cohort.discovery(search_inputs(cohort.data, None, done.value.settings))

    assert result_after(stage="tnm") is done.value
    assert result_after(patient="") is None


def test_results_go_with_their_cohort(history):
    cohort_id = history.study.shown_id
    done = search(history)
    history.do(GeneStudy.load_signature, Upload("saved.json", done.value.signature.to_bytes()))
    assert history.study.held_out is done.value.held_out
    history.do(GeneStudy.close, cohort_id)
    with pytest.raises(InputError, match="has been closed"):
        history.do(GeneStudy.with_search, cohort_id, done)
    assert history.study.held_out is None


def test_the_answer_about_a_reference_holds_when_its_file_is_opened_again(history):
    cohort = history.study.shown
    saved = Upload("saved.json", genes.PUBLISHED.with_reference(cohort.data).to_bytes())
    history.do(GeneStudy.load_signature, saved)
    history.edit(cohort.id, GeneCohort.with_reference, history.study.signature, True)
    history.do(GeneStudy.load_signature, saved)
    study = history.study
    assert [own.uses_reference(study.signature) for own in study.cohorts] == [False, False, True]
    assert not study.shown.uses_reference(genes.PUBLISHED)
