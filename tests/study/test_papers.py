"""The papers' statistics, against lifelines, scikit-survival and cases worked by hand."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from sksurv.metrics import cumulative_dynamic_auc
from sksurv.util import Surv

import hlpl_core as hlpl
from hlpl_core.model.explanation import Explanation
from hlpl_core.outcome import Outcome
from hlpl_core.study.inference.group_survival import risk_group_ratios
from hlpl_core.study.papers.combined_shap import combined_effects, combined_importance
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
