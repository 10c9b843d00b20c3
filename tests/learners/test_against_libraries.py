"""Our own numerical code, and every exported learner, against the library that does the same."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from lifelines import AalenJohansenFitter, CoxPHFitter
from lifelines.statistics import multivariate_logrank_test
from samples import tied_outcome
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import KNNImputer
from sklearn.metrics import precision_recall_fscore_support
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sksurv.metrics import concordance_index_censored
from sksurv.svm import FastSurvivalSVM
from sksurv.util import Surv

import hlpl_core as hlpl
from hlpl_core.learners import get_learner
from hlpl_core.learners.classifier import labelled
from hlpl_core.learners.sklearn_classifiers import fit_classifier
from hlpl_core.learners.survival_svm import ranking_weights
from hlpl_core.metrics.classification import class_scores
from hlpl_core.metrics.concordance import concordance, harrell_pairs
from hlpl_core.model.neighbours import fill_from_nearest
from hlpl_core.model.scorers import Trees
from hlpl_core.outcome import Outcome
from hlpl_core.stats.cox import fit_cox, fit_each_column
from hlpl_core.stats.kaplan_meier import Curve, curves_by, log_rank
from hlpl_core.stats.tree_shap import tree_explainer
from hlpl_core.study.stages import Stages


@pytest.fixture(scope="module")
def stages(cohort):
    return Stages.final(cohort, hlpl.get_protocol(), 0)


@pytest.fixture(scope="module")
def training(stages):
    return stages.training(stages.features(selected_only=False), stages.timeline)


@pytest.mark.parametrize("seed", range(3))
def test_cox_with_heavy_ties_and_time_zero(seed):
    outcome, design = tied_outcome(90, seed), np.random.default_rng(seed).normal(size=(90, 3))
    frame = pd.DataFrame(design, columns=list("abc")).assign(t=outcome.months, e=outcome.event)
    theirs, ours = CoxPHFitter().fit(frame, "t", "e"), fit_cox(design, outcome)
    np.testing.assert_allclose([ours.coefficients, ours.errors], [theirs.params_, theirs.standard_errors_], atol=1e-4)
    alone = [fit_cox(design[:, [column]], outcome).coefficients[0] for column in range(3)]
    np.testing.assert_allclose(fit_each_column(design, outcome).coefficients, alone, atol=1e-6)


@given(st.integers(0, 10**6), st.integers(12, 60))
def test_concordance_with_tied_times_and_risks(seed, patients):
    outcome, risk = tied_outcome(patients, seed), np.random.default_rng(seed + 1).integers(0, 7, patients) * 1.0
    expected = concordance_index_censored(outcome.event, outcome.months, risk)[0]
    assert concordance(harrell_pairs(outcome, risk)) == pytest.approx(expected)


def test_one_wild_column_does_not_hold_back_the_others():
    random = np.random.default_rng(0)
    strong, wild = random.normal(size=2000), np.arange(2000) == 5
    outcome = Outcome(random.exponential(np.exp(-3 * strong)), np.ones(2000, bool))
    together = fit_each_column(np.column_stack([strong, wild]), outcome).coefficients[0]
    assert together == pytest.approx(fit_cox(strong[:, None], outcome).coefficients[0], abs=1e-5)


def test_concordance_compares_only_within_folds():
    outcome, risk, folds = tied_outcome(80, 1), np.random.default_rng(2).normal(size=80), np.arange(80) % 3
    apart = sum(harrell_pairs(outcome[folds == k], risk[folds == k]).sum(axis=0) for k in range(3))
    np.testing.assert_allclose(harrell_pairs(outcome, risk + 10 * folds, folds).sum(axis=0), apart)


def test_log_rank():
    outcome, groups = tied_outcome(150, 4), np.arange(150) % 4
    theirs = multivariate_logrank_test(outcome.months, groups, outcome.event)
    assert log_rank(curves_by(outcome, groups, "abcd")).p == pytest.approx(theirs.p_value)


def test_log_rank_leaves_out_a_group_that_left_before_any_event():
    outcome = Outcome(np.arange(1.0, 13), np.arange(12) > 1)
    groups = np.r_[2, 2, np.arange(10) % 2]
    assert log_rank(curves_by(outcome, groups, "abc")) == log_rank(curves_by(outcome, groups, "ab"))
    assert log_rank(curves_by(outcome, groups // 2, "ab")) is None
    assert log_rank(curves_by(outcome.until(0.5), groups, "abc")) is None


def test_tree_explainer_is_that_of_the_tree_itself():
    features = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32).astype(float)
    target = features[:, 0] * features[:, 1] + features[:, 2]
    tree = DecisionTreeRegressor(max_leaf_nodes=12, random_state=0).fit(features, target)
    nodes = tree.tree_  # grown best first, so each right child follows its left
    child = np.where(nodes.children_left < 0, np.arange(nodes.node_count), nodes.children_left)
    trees = Trees(
        roots=[0], feature=nodes.feature.clip(0), threshold=nodes.threshold, child=child, value=nodes.value[:, 0]
    )
    ours = tree_explainer(trees, np.ones(1), features).shap_interaction_values(features)
    np.testing.assert_allclose(ours, shap.TreeExplainer(tree).shap_interaction_values(features), atol=1e-5)


def test_cumulative_incidence():
    random = np.random.default_rng(0)
    months, status = random.exponential(20, 200), random.integers(0, 3, 200)
    theirs = AalenJohansenFitter().fit(months, status, 1)
    times = np.sort(months[status == 1])[[10, 30, 50]]
    survival, low, high = Curve("", Outcome(months, status == 1, status == 2)).at(times)
    np.testing.assert_allclose(1 - survival, theirs.cumulative_density_.loc[times].to_numpy()[:, 0])
    np.testing.assert_allclose((high - low) / 3.92, np.sqrt(theirs.variance_.loc[times]), rtol=0.06)


@pytest.mark.parametrize(("patients", "neighbours"), [(80, 5), (900, 1), (900, 5), (30, 20)])
def test_knn_imputation(patients, neighbours):
    random = np.random.default_rng(0)
    # From no gaps to so many that a row's nearest neighbours rarely have the column.
    gaps = random.random((patients, 8)) < [0, 0.05, 0.15, 0.15, 0.15, 0.5, 0.8, 0.9]
    design = np.where(gaps, np.nan, random.normal(size=gaps.shape))
    design[:, 0] *= 1000  # so that no two distances round to the same
    theirs = KNNImputer(n_neighbors=neighbours).fit_transform(design)
    np.testing.assert_allclose(fill_from_nearest(design, design, neighbours), theirs)


def test_class_scores():
    random = np.random.default_rng(0)
    (observed, predicted), weights = random.integers(0, 5, (2, 200)), random.random(200)
    ours = class_scores(np.bincount(5 * observed + predicted, weights).reshape(5, 5))
    theirs = precision_recall_fscore_support(observed, predicted, average="macro", sample_weight=weights)
    assert [ours["precision"], ours["recall"], ours["f1"]] == pytest.approx(theirs[:3], abs=1e-6)


def test_the_survival_forest_is_scikit_learns(training):
    expected = np.maximum(training.outcome.cumulative_hazard(training.outcome.months), 1e-6)
    theirs = ExtraTreesRegressor(
        criterion="poisson", min_samples_leaf=10, max_depth=10, max_features=0.2, random_state=5
    )
    theirs.fit(training.binned, training.outcome.event / expected, expected)
    ours = get_learner("survival_forest").fit(replace(training, seed=5))(training.features)[:, 0]
    np.testing.assert_allclose(np.exp(ours) - 1e-3, theirs.predict(training.binned), atol=1e-9)


@pytest.mark.parametrize(("patients", "columns"), [(600, 8), (60, 90)])
def test_the_ranking_svm(patients, columns):
    random = np.random.default_rng(0)
    features = random.normal(size=(patients, columns))
    outcome = Outcome(random.exponential(np.exp(features[:, 0])), random.random(patients) < 0.6)
    theirs = FastSurvivalSVM(alpha=1e-3, max_iter=500, tol=1e-10, optimizer="rbtree", random_state=0)
    theirs.fit(features, Surv.from_arrays(outcome.event, outcome.months))
    np.testing.assert_allclose(ranking_weights(features, outcome, 1e-3), -theirs.coef_, atol=1e-4)


def test_exported_classifiers(training):
    svm, tree, boosting = (
        LinearSVC(),
        DecisionTreeClassifier(max_depth=6),
        GradientBoostingClassifier(n_estimators=5, init="zero"),
    )
    np.testing.assert_allclose(
        fit_classifier(svm, training, False)(training.features), svm.decision_function(training.features)
    )
    ours = np.exp(fit_classifier(tree, training, True)(training.features)) - 1e-3
    np.testing.assert_allclose(ours, tree.predict_proba(training.binned), atol=1e-9)
    ours = fit_classifier(boosting, training, True)(training.features)
    np.testing.assert_allclose(ours, boosting.decision_function(training.binned), atol=1e-9)


def test_the_forest_is_as_near_to_scikit_learns_as_that_is_to_itself(training):
    known = labelled(training)
    first, second = (
        RandomForestClassifier(min_samples_leaf=10, random_state=seed)
        .fit(training.binned[known.rows], known.labels, known.weights)
        .predict_proba(training.binned)
        for seed in (0, 1)
    )
    ours = np.exp(get_learner("random_forest").fit(training, leaf=10)(training.features)) - 1e-3
    assert np.abs(ours - first).mean() < 1.2 * np.abs(second - first).mean()


def test_cox_contributions(stages):
    model = stages.screened.model
    exact = np.nan_to_num(model.design - np.nanmean(model.design, axis=0)) * model.pooled.estimates.mean(axis=0)
    np.testing.assert_allclose(model.contributions().T, [exact[:, span].sum(axis=1) for span in model.spans], atol=1e-9)


def test_waterfall_against_exact_shapley_values():
    cohort = hlpl.simulate(200, 6, seed=1)
    model = hlpl.fit(cohort)
    owners, donors = model.preparation.owners, model.preparation.donors
    patient = model.preparation.design(cohort.values[:1])

    def risk(present):
        mixed = [np.where(row[owners] > 0, patient, donors) for row in present]
        return np.array(
            [1 - model.timeline.at(model.ensemble.curves(model.ensemble.scores(m)), [24]).mean() for m in mixed]
        )

    exact = shap.KernelExplainer(risk, np.zeros((1, 6))).shap_values(np.ones(6), l1_reg=False, silent=True)
    np.testing.assert_allclose(model.explain(cohort.predictors()[:1], 24).values[0], exact, atol=0.002)
