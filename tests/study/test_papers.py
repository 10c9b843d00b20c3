"""The papers' statistics, against lifelines, scikit-survival and cases worked by hand."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.statistics import logrank_test
from sksurv.metrics import concordance_index_censored, cumulative_dynamic_auc
from sksurv.util import Surv

import hlpl_core as hlpl
from hlpl_core.cohort.demos.simulator_transplant import transplants
from hlpl_core.learners import get_learner
from hlpl_core.model.explanation import Explanation
from hlpl_core.outcome import Outcome
from hlpl_core.report.blocks import Grid, Plot
from hlpl_core.report.sections import early_recurrence, extras, training
from hlpl_core.study.inference.group_survival import risk_group_ratios
from hlpl_core.study.papers.combined_shap import combined_effects, combined_importance
from hlpl_core.study.papers.example_patient import typical_of_high_risk
from hlpl_core.study.papers.one_year import selector_tests
from hlpl_core.study.papers.transplant import cox_aic, criteria_comparisons, reclassification
from hlpl_core.study.performance.comparison import rankings

QUICK = {"learners": ["ridge_cox"], "tune": False, "screen": {"method": "none"}}


@pytest.fixture(scope="module")
def study():
    """One held-out set, so that every pair of unseen patients is compared. Rivals' labels say the wrong moment."""
    rivals = {"Hereafter": {"patients": {"without_competing_before": 3, "moment": "at diagnosis"}}}
    rivals["With the explant"] = {"patients": {"moment": "after surgery"}}
    protocol = hlpl.get_protocol("transplant", rivals=rivals, evaluation={"scheme": "holdout"}, **QUICK)
    return hlpl.train(hlpl.demo_cohort("transplant"), protocol, workers=1)


def cox(outcome, **columns):
    frame = pd.DataFrame(columns | {"months": outcome.months, "event": outcome.event})
    return CoxPHFitter().fit(frame, "months", "event", fit_options={"precision": 1e-12})


def test_aic_is_lifelines_with_heavy_ties():
    random = np.random.default_rng(0)
    risk = random.normal(size=200)
    outcome = Outcome(np.ceil(random.exponential(8 * np.exp(-risk))), random.random(200) < 0.7)
    assert cox_aic(risk, outcome) == pytest.approx(cox(outcome, risk=risk).AIC_partial_, abs=1e-4)


def test_the_table_against_the_criteria_has_each_ones_own_aic(study):
    table = hlpl.Results(study).against_criteria().set_index("model")
    milan = criteria_comparisons(study)[0].criteria["milan"]
    assert table.at["Milan", "aic"] == pytest.approx(cox(study.evaluation.outcome, milan=milan).AIC_partial_, abs=1e-4)
    assert table.at["Milan", "auc_gain"] == pytest.approx(table["auc"].iloc[0] - table.at["Milan", "auc"])


def test_risk_groups_hazard_ratios_are_lifelines(study):
    fitted = cox(study.evaluation.outcome, high=study.evaluation.held.risk_group).summary
    expected = fitted[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]].to_numpy()
    assert risk_group_ratios(study.evaluation) == pytest.approx(expected, rel=1e-3)


def test_reclassification_by_hand():
    outcome = Outcome(np.array([2.0, 4, 6, 30, 5, 30, 30, 1]), np.array([1, 0, 1, 0, 1, 0, 0, 1], bool))
    beyond = np.array([0, 0, 0, 0, 1, 1, 1, np.nan])
    high_risk = np.array([0, 0, 0, 0, 0, 0, 1, 0], bool)
    table = reclassification(outcome, beyond, high_risk, 24)
    assert table["patients"].tolist() == [4, 0, 2, 1]
    assert table["risk"].tolist() == pytest.approx([1 - 3 / 4 * 1 / 2, np.nan, 1 / 2, 0], nan_ok=True)
    assert set(table["candidates_gained"]) == {2}
    limits = KaplanMeierFitter().fit(outcome.months[:4], outcome.event[:4]).confidence_interval_.iloc[-1]
    assert table.loc[0, ["risk_high", "risk_low"]].tolist() == pytest.approx(1 - limits.to_numpy(), abs=1e-4)


def test_reclassification_counts_every_unseen_patient_once(study):
    table = hlpl.Results(study).reclassification().query("criteria == 'Milan'")
    assert table["patients"].sum() == len(study.evaluation.outcome)
    within = table.query("not beyond")["patients"].sum()
    assert set(table["candidates_gained"]) == {table.query("not high_risk")["patients"].sum() - within}


def test_auc_over_time_is_scikit_survivals():
    random = np.random.default_rng(1)
    size = random.lognormal(1.3, 0.5, 500)
    death = random.exponential(90 / size)
    last_seen = random.uniform(0, 60, 500)
    frame = pd.DataFrame({"tumour_size_cm": size, "months": np.minimum(death, last_seen), "dead": death <= last_seen})
    protocol = hlpl.get_protocol("cox", evaluation={"scheme": "holdout"})
    results = hlpl.Results(hlpl.train(hlpl.read_cohort(frame), protocol, workers=1))
    table = results.auc_over_time
    unseen = results.out_of_fold
    outcome = Surv.from_arrays(unseen["event"], unseen["months"])
    expected, _ = cumulative_dynamic_auc(outcome, outcome, unseen["risk_score"], table["months"])
    assert table["months"].tolist() == list(range(4, 25, 2))
    assert table["auc"].to_numpy() == pytest.approx(expected, abs=1e-6)
    assert table["median_auc"].to_numpy() == pytest.approx(np.median(expected), abs=1e-6)
    assert table.eval("auc_low < auc < auc_high").all()
    for ask in (results.against_criteria, results.reclassification, lambda: results.selector_tests):
        with pytest.raises(hlpl.InputError, match=r"criteria need|No search"):
            ask()


def test_combined_shap_by_hand(study):
    values = np.tile([[-2.0], [-1], [0], [1], [2]], 3)
    learners = [Explanation((), values, values * slopes, 0) for slopes in ([4, -2, 0], [1, -5, 3])]
    # Scaled from 0 to 1 and signed, the learners give (1, -0.5, 0) and (0, -1, 0.5).
    assert combined_importance(learners) == pytest.approx([0.5, -0.75, 0.25])
    patient = [Explanation((), values[:1], np.array([effects]), 0) for effects in ([4.0, -2, 0], [1.0, -30, 3])]
    # The learners' largest values are 8 and 10, and -3 is clipped to -1.
    assert combined_effects(learners, patient) == pytest.approx([0.3, -0.625, 0.15])
    assert hlpl.Results(study).combined_shap["importance"].abs().max() == 1


def test_selector_tests_by_hand():
    better = 0.7 + np.arange(1, 7) / 100
    rows = {
        ("mean", "rfe_boosting", "svm"): better,
        ("mean", "none", "svm"): [0.7] * 6,
        ("mean", "lasso", "svm"): better,
    }
    table = selector_tests(pd.DataFrame(rows).T).set_index("selector")
    assert table.loc["none"].tolist() == pytest.approx([0.035, 2 / 2**6])  # six wins in six folds
    assert table.loc["lasso"].tolist() == [0, 1]


def test_a_rivals_moment_comes_from_its_settings_and_not_its_label(study):
    with_retreat = {model.label: "RETREAT" in model.risks for model in criteria_comparisons(study)[1:]}
    assert with_retreat == {"Hereafter": False, "With the explant": True}


def test_the_card_names_stages_and_scores_and_no_model(study):
    kinds = {ranking.name: ranking.kind for ranking in rankings(study.cohort)}
    assert kinds["Milan"] == "score"
    assert kinds["Metroticket 2.0, continuous"] == "ranking"
    on_card = set(study.model.card.evidence[0].simple_scores)
    assert "Milan" in on_card
    assert on_card <= {name for name, kind in kinds.items() if kind != "ranking"}


def test_the_sensitivity_analysis_against_libraries(study):
    results = hlpl.Results(study)
    table = results.sensitivity_analysis(24).set_index("analysis")
    unseen = results.out_of_fold
    milan = criteria_comparisons(study)[0].criteria["milan"]
    for name, patients in {
        "Beyond Milan": unseen[milan == 1],
        "Free of any event at 6 months": unseen.query("months > 6"),
    }.items():
        expected = concordance_index_censored(patients["event"], patients["months"], patients["risk_score"])[0]
        assert table.loc[name, ["patients", "c_index"]].tolist() == pytest.approx([len(patients), expected])
    # By Bayes' rule, from each group's own Kaplan-Meier curve: another estimator of the same two shares.
    high, low = (
        len(group)
        * np.array([1 - (free := KaplanMeierFitter().fit(group["months"], group["event"]).predict(24)), free])
        for _, group in unseen.groupby("risk_group")
    )
    expected = [high[0] / (high[0] + low[0]), low[1] / (high[1] + low[1])]
    assert table.loc["All unseen patients", ["sensitivity", "specificity"]].tolist() == pytest.approx(
        expected, abs=0.03
    )


def test_a_centres_groups_are_tested_on_the_outcome(study):
    results = hlpl.Results(study)
    unseen = results.out_of_fold[study.cohort.roles["centre"].iloc[study.evaluation.held.rows].to_numpy() == "Centre 1"]
    high, low = (group for _, group in unseen.groupby("risk_group"))
    found = results.scores_by_centre(24).set_index(["centre", "risk_group"]).loc["Centre 1", "high"]
    assert found["p"] == pytest.approx(logrank_test(high["months"], low["months"], high["event"], low["event"]).p_value)
    assert found["risk"] == pytest.approx(1 - KaplanMeierFitter().fit(high["months"], high["event"]).predict(24))
    assert found["predicted"] == pytest.approx(1 - high["survival_24"].median())


def test_an_outside_cohort_gets_the_papers_figures_from_its_own_patients(study):
    outside = hlpl.validate(study.model, hlpl.read_cohort(transplants(300, seed=5)))
    table = hlpl.Results(study).against_criteria(24, outside)
    assert table["patients"].iloc[0] == len(outside.cohort) != len(study.evaluation.outcome)
    assert table["auc"].iloc[0] == pytest.approx(outside.metrics["auc_24"].value, abs=1e-3)
    blocks = extras.in_outside_cohort(study, outside)
    assert (
        sum(" and " in block.title for block in blocks if isinstance(block, Plot)) == 1 + 7
    )  # ROC, and each criterion
    moved = next(block.frame for block in blocks if isinstance(block, Grid) and "Reclassification" in block.title)
    assert not moved.stack().str.match("[1-4]:").any()


def test_gaps_by_set_tuned_settings_and_an_invented_patient():
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.normal(size=(240, 2)), columns=["marker", "other"])
    frame = frame.assign(months=random.exponential(20 / np.exp(frame["marker"])), dead=random.random(240) < 0.8)
    frame.loc[:17, "other"] = np.nan
    protocol = hlpl.get_protocol(
        "early-recurrence", learners=["ridge_cox", "survival_svm"], prepare={"imputation": "mean"}
    )
    study = hlpl.train(hlpl.read_cohort(frame), protocol, workers=1)
    results = hlpl.Results(study)
    tested = frame.index.isin(study.evaluation.held.rows)
    gaps = frame["other"].isna()
    assert results.missing_by_set.iloc[0, 1:].tolist() == pytest.approx([gaps[~tested].mean(), gaps[tested].mean()])

    penalty, stiffness = results.tuned_settings.itertuples()
    assert (penalty.tried, stiffness.tried) == ([None, 1, 10, 100], [300, 30, 3])
    rows = study.stages.training(study.model.ensemble.features, study.model.timeline)
    refitted = get_learner("ridge_cox").fit(rows, penalty=penalty.chosen)
    assert refitted.weights == pytest.approx(study.model.ensemble.members[0].scorer.weights)
    assert any(getattr(block, "title", "") == "Tuned settings" for block in training.learners(study))

    assert typical_of_high_risk(study.model, study.values)[0, 0] == pytest.approx(
        frame["marker"].quantile(7 / 8), abs=0.1
    )
    assert sum("beeswarm" in getattr(block, "title", "") for block in early_recurrence.explanations(study)) == 2


def test_class_balance_and_the_variables_kept_under_each_imputation():
    random = np.random.default_rng(3)
    frame = pd.DataFrame(random.normal(size=(120, 3)), columns=["marker", "second", "third"])
    frame["dead"] = frame["marker"].rank() > 80
    frame.loc[:9, "third"] = np.nan
    search = {"selectors": ["lasso"], "folds": 3}
    protocol = hlpl.get_protocol(
        "one-year", learners=["logistic"], search=search, evaluation={"scheme": "cross-validation"}
    )
    results = hlpl.Results(
        hlpl.train(
            hlpl.read_cohort(frame, event="dead", event_value="True", timed=False, include="marker"),
            protocol,
            workers=1,
        )
    )
    assert results.class_balance[["before", "after"]].to_numpy() == pytest.approx(np.array([[40, 80], [80, 80]]))
    kept = results.selected_variables.set_index("imputation")["variables"]
    assert "marker" in kept["mean"] and "marker" in kept["neighbours"]
