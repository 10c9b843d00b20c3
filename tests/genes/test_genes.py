import json
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from driving import HLPL
from lifelines.statistics import logrank_test
from sklearn.metrics import f1_score, roc_auc_score

import hlpl_core as hlpl
from hlpl_core import InputError, genes
from hlpl_core.genes import screens
from hlpl_core.genes.application import CIRRHOSIS, MAIN
from hlpl_core.genes.lasso import fit_path
from hlpl_core.genes.prognosis import prognose
from hlpl_core.genes.signature import FORMAT, parse_signature
from hlpl_core.genes.simulator import PLANTED, simulation
from hlpl_core.report.export import render
from hlpl_core.report.genes_document import application_document, discovery_document


@pytest.fixture(scope="module")
def data():
    return genes.simulate(600)


@pytest.fixture(scope="module")
def discovery(data):
    return genes.discover(data, folds=5)


def public_cohort(public, name):
    files = (public / "genes" / f"{name}_{part}" for part in ("expression.tsv.gz", "samples.csv"))
    return genes.read_expression(*files, accept_groups=True)


def auc(result, comparison=MAIN):
    return result.diagnoses[comparison].metrics["auc"]


def test_the_published_score_on_public_cohorts(public):
    series = genes.read_expression(
        public / "genes/GSE14520-GPL571_series_matrix.txt.gz", None, public / "genes/GPL96.txt.gz", accept_groups=True
    )
    results = [
        genes.apply(own) for own in (series, *(public_cohort(public, n) for n in ("gse60502", "gse184733_counts")))
    ]
    assert [round(auc(result).value, 3) for result in results] == [1.0, 0.997, 0.834]
    assert (results[0].diagnoses[MAIN].cases, results[0].diagnoses[MAIN].controls) == (22, 19)
    assert auc(results[0]).low < 0.95 and results[0].own_source and not results[1].own_source


def test_discovery_on_a_public_cohort_agrees_with_limma_and_validates(public):
    data = public_cohort(public, "gse14520_770")
    found = genes.discover(data)
    limma = pd.read_csv(public.parent / "reference/limma_gse14520_770.csv")
    np.testing.assert_allclose(found.screening.table[["t", "adjusted_p"]], limma[["t", "adj.P.Val"]], rtol=1e-6)
    assert found.screening.candidates.sum() == 17 and found.metrics["auc"].value == pytest.approx(0.988, abs=0.01)
    external = genes.apply(public_cohort(public, "gse25097_880"), found.signature)
    assert auc(external).low > 0.95 and auc(external, CIRRHOSIS).low > 0.7
    with pytest.raises(InputError, match="survival screen emptied"):
        genes.discover(data, log_rank="adjusted").signature  # noqa: B018


def test_screens_agree_with_the_libraries_on_tied_values(data):
    values, tumour, survival = data.values[:, :15].round(), data.groups["tumour"], data.survival("Overall survival")
    np.testing.assert_allclose(screens.aucs(values, tumour), [roc_auc_score(tumour, gene) for gene in values.T])
    outcome = replace(survival.outcome, months=survival.outcome.months.round())
    high = data.values[survival.rows, :15] > np.median(data.values[survival.rows, :15], axis=0)
    months, event = outcome.months, outcome.event
    theirs = [logrank_test(months[h], months[~h], event[h], event[~h]).test_statistic for h in high.T]
    np.testing.assert_allclose(screens.log_ranks(high, outcome), theirs)


def test_the_lasso_meets_its_optimality_conditions(data):
    values, tumour, penalty = data.values[:, :30], data.groups["tumour"], 0.02
    path = fit_path(values, tumour, np.array([penalty]))
    residuals = tumour - 1 / (1 + np.exp(-path.scores(values)[:, 0]))
    gradient, kept = residuals @ ((values - path.means) / path.deviations) / len(values), path.weights[0] != 0
    np.testing.assert_allclose(gradient[kept], penalty * np.sign(path.weights[0, kept]), atol=2e-4)
    assert np.abs(gradient[~kept]).max() <= penalty and abs(residuals.mean()) < 5e-4


def test_discovery_finds_the_planted_genes_with_patients_kept_together(data, discovery):
    assert len(set(discovery.signature.genes) & set(PLANTED)) >= 0.7 * len(discovery.signature.genes) >= 2
    folds = discovery.held_out.folds
    assert pd.Series(folds).groupby(data.patients).nunique().max() == 1
    assert (folds[data.groups["cirrhosis"]] == -1).all()
    unseen = genes.apply(genes.simulate(600, seed=1), discovery.signature)
    assert auc(unseen).value == pytest.approx(discovery.metrics["auc"].value, abs=0.03)
    assert genes.discover(data, folds=5).signature.to_bytes() == discovery.signature.to_bytes()


@pytest.mark.parametrize("quantile", [False, True])
def test_a_held_out_sample_cannot_change_the_calls_of_its_fold(quantile):
    data = genes.simulate(500, patients=40, cirrhotic=0)
    data, options = replace(data, settings=data.settings.changed(quantile=quantile)), {"folds": 3, "log_rank": "off"}
    before = genes.discover(data, **options).held_out
    first, *others = np.flatnonzero(before.folds == 0)
    altered = data.logged.copy()
    altered[first] = 3 * altered[first, ::-1]
    after = genes.discover(replace(data, logged=altered), **options).held_out
    assert np.corrcoef(before.scores[others], after.scores[others])[0, 1] == pytest.approx(1, abs=1e-12)
    assert (before.called[others] == after.called[others]).all()


def test_shuffled_labels_give_no_signature_or_chance(data):
    noise = replace(data, logged=np.random.default_rng(0).permutation(data.logged))
    with pytest.raises(InputError, match="differential expression screen emptied"):
        genes.discover(noise).signature  # noqa: B018
    lax = genes.discover(noise, alpha=1, fold_change=0, auc=0.56, log_rank="off", folds=3)
    assert lax.metrics["auc"].low < 0.5 < lax.metrics["auc"].high
    assert auc(genes.apply(noise, lax.signature)).low > 0.65  # what testing on the training samples would claim


def test_a_signature_is_not_judged_on_the_samples_that_made_it(data, discovery):
    result = genes.apply(data, discovery.signature)
    assert "flatters" in result.warnings[0]
    for analysis in (result.prognosis, lambda: genes.added_value(result)):
        with pytest.raises(InputError, match="held-out"):
            analysis()
    assert discovery.held_out.prognosis().hazard_ratio.low > 1


def test_a_saved_signature_scores_one_sample_as_its_cohort_did(data, discovery, tmp_path):
    discovery.signature.save(tmp_path / "s.json")
    saved, alone = genes.load_signature(tmp_path / "s.json"), genes.read_expression(data.to_frame().iloc[:, [7]])
    trained = genes.read_expression(data.to_frame().iloc[:, :300])
    assert genes.apply(alone, saved, same_platform=True).scores[0] == pytest.approx(
        genes.apply(trained, saved).scores[7]
    )
    assert data.samples[7] not in (tmp_path / "s.json").read_text()
    with pytest.raises(InputError, match="--same-platform"):
        genes.apply(alone, saved)
    with pytest.raises(InputError, match="no saved reference"):
        genes.apply(alone)
    with pytest.raises(InputError, match="transformation"):
        genes.apply(genes.read_expression(2 ** alone.to_frame()), saved, same_platform=True)
    normalised = replace(data, settings=data.settings.changed(quantile=True))
    anchored = genes.PUBLISHED.with_reference(normalised)
    expected = genes.apply(normalised).scores[7]
    assert genes.apply(alone, anchored, same_platform=True).scores[0] == pytest.approx(expected, abs=0.01)


def test_damaged_signature_files_are_refused(discovery):
    whole = discovery.signature.to_bytes()
    document = json.loads(whole)
    faults = {"weights": {}}, {"intercept": float("nan")}, {"weights": {"A": 1}}, {"code": "x"}
    altered = [json.dumps(document | {"signature": document["signature"] | fault}).encode() for fault in faults]
    for content in (b"", b"[]", b"\x80\x04", whole[:200], *altered):
        with pytest.raises(InputError, match="damaged"):
            parse_signature(content, "s.json")
    with pytest.raises(InputError, match="newer"):
        parse_signature(json.dumps(document | {"format": FORMAT + 1}).encode(), "s.json")


def test_the_analyses_of_a_score(data):
    result, sheet = genes.apply(data), data.sheet.table.frame
    tumour, rows = data.groups["tumour"], ~data.groups["cirrhosis"]
    assert auc(result).value == pytest.approx(roc_auc_score(tumour[rows], result.scores[rows]))
    assert result.diagnoses[MAIN].metrics["f1"].value == pytest.approx(f1_score(tumour[rows], result.scores[rows] > 0))
    assert result.diagnoses["BCLC stage 0 or A against non-tumour"].cases == sheet["bclc"].isin(["0", "A"]).sum()
    assert list(result.by_stage(data.stagings[1]).scores) == ["Non-tumour", "I", "II", "III"]
    np.testing.assert_array_equal(result.pairs.non_tumour, result.scores[150:300])
    assert all(result.prognosis(endpoint).test.p < 0.05 for endpoint in ("Overall survival", "Recurrence"))
    parts = result.explain(data.samples[3])["contribution"]
    assert parts.sum() + genes.PUBLISHED.intercept == pytest.approx(result.scores[3])


def test_the_direction_of_response_is_declared_and_never_flipped(data):
    def response(side):
        return genes.apply(replace(data, settings=data.settings.changed(responders_score=side))).response()

    lower, higher = (response(side).diagnosis.metrics["auc"] for side in ("lower", "higher"))
    assert lower.low > 0.6 and higher.value == pytest.approx(1 - lower.value)
    with pytest.raises(InputError, match="higher or lower"):
        response(None)


def test_the_best_cut_pays_for_its_search(data):
    outcome = data.survival("Overall survival").outcome
    noise = np.random.default_rng(1).normal(size=len(outcome))
    best = prognose(noise, outcome, "best")
    months, event, high = outcome.months, outcome.event, noise > best.cut
    assert best.test.p > 2 * logrank_test(months[high], months[~high], event[high], event[~high]).p_value


def test_a_score_joins_a_clinical_cohort_and_adds_only_if_it_knows_something():
    data = genes.simulate(60, patients=400, cirrhotic=0)
    clinical = simulation(60, 400, 0).samples.head(400)[["simulated_patient", "age", "sex", "os_months", "os_event"]][
        ::-1
    ]
    result, cohort = genes.apply(data), hlpl.read_cohort(clinical)
    joined = hlpl.read_cohort(clinical, join=genes.scores_for(cohort, result))
    np.testing.assert_allclose(joined.predictors()["gene_score"], result.scores[:400][::-1])
    assert genes.added_value(result, cohort, "cox").c_index_gain.low > 0.03
    tailored = genes.added_value(result, cohort, hlpl.get_protocol("early-recurrence", learners=["cox"]))
    assert "gene_score" in tailored.combined.cohort.predictor_names
    noise = replace(result, scores=np.random.default_rng(0).normal(size=800))
    assert genes.added_value(noise, cohort, "cox").c_index_gain.low < 0


def test_reports_label_simulated_data_and_keep_names_as_text(data, discovery):
    hostile = genes.apply(replace(data, name="<script>alert(1)</script>"))
    for document in (discovery_document(discovery), application_document([hostile, discovery.held_out])):
        page = render(document, [".html"])[".html"].decode()
        assert "Simulated data" in page and "Number at risk" in page
        assert "<script>alert(1)" not in page and data.samples[0] not in page


def test_the_command_line(tmp_path):
    def run(*arguments):
        command = [*HLPL, "genes", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    run("demo")
    matrix, sheet = "simulated_expression_1.csv", ("--samples", "simulated_expression_1_samples.csv")
    run("score", matrix, "--out", "scores.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "scores.csv"), genes.apply(genes.simulate()).table)
    refused = run("discover", matrix, *sheet, "--json")
    assert (refused.returncode, refused.stdout) == (2, "") and "--accept-groups" in refused.stderr
    found = json.loads(
        run("discover", matrix, *sheet, "--accept-groups", "--folds", "3", "--out", "s.json", "--json").stdout
    )
    assert found["weights"] == genes.load_signature(tmp_path / "s.json").weights and found["auc"]["low"] > 0.9
    (figures,) = json.loads(run("validate", matrix, *sheet, "--accept-groups", "--json").stdout)["cohorts"]
    assert figures["survival"]["Recurrence"]["p"] < 0.05 and "--responder" in figures["not_done"]["Response"]
    assert "--responder" in run("validate", matrix, *sheet, "--accept-groups").stderr
