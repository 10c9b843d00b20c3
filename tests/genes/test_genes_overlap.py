"""A signature never passes off the samples that it was discovered in as unseen."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hlpl_core import InputError, genes
from hlpl_core.genes.application import MAIN
from hlpl_core.genes.overlap import SampleFilter, find_samples
from hlpl_core.genes.signature import parse_signature
from hlpl_core.genes.simulator import simulation
from hlpl_core.report.sections import genes_apply

OWN, OTHER = (simulation(100, 80, 0, seed) for seed in (0, 1))
SHEET = pd.concat([OWN.samples, OTHER.samples])
SUBSET = OWN.matrix.sample(90, axis=1, random_state=0)


def read(*matrices, **options):
    return genes.read_expression(pd.concat(matrices, axis=1), SHEET, accept_groups=True, **options)


@pytest.fixture(scope="module")
def discovery():
    return genes.discover(read(OWN.matrix), folds=3, log_rank="off")


@pytest.fixture(scope="module")
def saved(discovery):
    return parse_signature(discovery.signature.to_bytes(), "saved.json")


def test_a_shuffled_and_rounded_subset_gets_its_held_out_scores(discovery):
    result = genes.apply(read(SUBSET[::-1].round(2)), discovery.signature, held_out=discovery.held_out)
    expected = discovery.held_out.table.set_index("sample")["score"][SUBSET.columns]
    np.testing.assert_array_equal(result.scores, expected)
    assert "90 samples of this cohort, so their held-out scores" in result.warnings[0]
    assert "Held-out score" in genes_apply.scores(result)[1].frame


def test_shared_patients_are_left_out_of_a_new_cohort(discovery):
    shared = OWN.matrix.iloc[:, :2]
    partner = OWN.matrix.iloc[:, [80]] + 0.3  # the first patient's other tissue, measured again
    result = genes.apply(read(shared, partner, OTHER.matrix), discovery.signature, held_out=discovery.held_out)
    assert np.flatnonzero(result.left_out).tolist() == [0, 1, 2]
    assert result.diagnoses[MAIN].cases == result.prognosis().hazard_ratio.n == 80
    assert "Left out of every analysis: 3 samples" in result.warnings[0]


def test_held_out_scores_are_not_trusted_if_the_search_split_patients():
    split = genes.discover(read(OWN.matrix, patient=""), folds=3, log_rank="off")
    assert genes.apply(read(OWN.matrix), split.signature, held_out=split.held_out).in_sample


def test_only_accessions_identify_a_sample_by_name():
    def named(made, prefix):
        return genes.read_expression(made.matrix.set_axis([f"{prefix}{k}" for k in range(160)], axis=1))

    assert (find_samples(named(OTHER, "S"), named(OWN, "S")) == -1).all()
    assert (find_samples(named(OTHER, "GSM"), named(OWN, "GSM")) == np.arange(160)).all()
    assert (find_samples(named(OWN, "S"), named(OWN, "renamed")) == np.arange(160)).all()


def test_a_saved_signature_recognises_a_subset(saved):
    result = genes.apply(read(SUBSET), saved)
    assert result.own_source and "flatters" in result.warnings[0]
    with pytest.raises(InputError, match="held-out"):
        result.prognosis()


def test_a_saved_signature_leaves_out_every_shared_sample_of_a_mixture(saved):
    result = genes.apply(read(SUBSET, OTHER.matrix), saved)
    assert result.left_out[:90].all() and result.left_out[90:].mean() < 0.6
    assert "shares samples" in result.warnings[0]


def test_a_new_cohort_loses_nothing_and_is_told_the_limits_of_the_check(saved):
    result = genes.apply(read(OTHER.matrix), saved)
    assert not result.seen.any() and not result.warnings
    assert "unnoticed" in genes_apply.survival(result, "Overall survival")[-1].text


def test_a_signature_without_a_filter_says_that_it_cannot_tell(saved):
    old = saved.model_copy(update={"sample_filter": None})
    assert "too old to recognise" in genes.apply(read(SUBSET), old).warnings[0]


def test_the_filter_singles_out_no_sample():
    values = np.random.default_rng(0).normal(size=(2200, 4))
    names = [""] * len(values)
    sample_filter = SampleFilter.of(names[:200], values[:200])
    assert not sample_filter.suspects(names[:1], values[:1]).any()
    assert 0.15 < sample_filter.suspects(names, values)[200:].mean() < 0.3


def test_in_sample_figures_are_not_pooled_with_fair_ones(saved):
    results = [genes.apply(replace(read(made.matrix), name=made.name), saved) for made in (OWN, OTHER)]
    assert genes_apply.cohorts(results)[0].text.startswith("In 1 cohort,")
