"""The model against stages and scores, and a Cox model as points."""

import re

import numpy as np
import pandas as pd
import pytest
from sksurv.metrics import cumulative_dynamic_auc
from sksurv.util import Surv

import hlpl_core as hlpl
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.equation import Equation
from hlpl_core.model.model import Grouping
from hlpl_core.model.timeline import Timeline
from hlpl_core.outcome import Outcome
from hlpl_core.report.blocks import Grid, Plot
from hlpl_core.report.sections import validation
from hlpl_core.report.sections.points import points_tables
from hlpl_core.study.performance.comparison import Ranking
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.study.performance.staging import auc_beside, cross_fitted_risk, decisions_beside
from hlpl_core.training.held_out import HeldOut

TIMELINE = Timeline(grid=np.arange(0.0, 61, 6), edges=np.array([24.0]))
HAZARDS = np.array([0.008, 0.012, 0.05, 0.07])  # of each stage: far from a straight line


def staged(patients, competing=0.0, error=1.0, seed=0, **fields):
    """A model that knows the stage and nothing else, with its hazards multiplied by `error`; and the true risks."""
    random = np.random.default_rng(seed)
    stage = random.integers(4, size=patients)
    hazard = HAZARDS[stage]
    times = [random.exponential(1 / hazard), random.exponential(1 / max(competing, 1e-12), patients)]
    months = np.min([*times, random.uniform(6, 120, patients)], axis=0)
    outcome = Outcome(months, months == times[0], months == times[1] if competing else None)

    def incidence(hazard, months):
        return (hazard / (hazard + competing))[:, None] * -np.expm1(-np.outer(hazard + competing, months))

    curves = {ENSEMBLE: 1 - incidence(error * hazard, TIMELINE.grid)}
    grouping = Grouping(risk_cuts=np.zeros(0), class_weights=np.ones(2))
    held = HeldOut.of_fold(np.arange(patients), curves, grouping, TIMELINE, 0)
    evaluation = Evaluation(held, outcome, TIMELINE, {ENSEMBLE: "Model"}, 0, **fields)
    return evaluation, Ranking("Stage", "Stage", "stage", stage.astype(float)), incidence(hazard, [24])[:, 0]


@pytest.mark.parametrize("competing", [0, 0.03])
def test_a_stage_gets_its_true_risk(competing):
    evaluation, stage, truth = staged(12_000, competing)
    risk = cross_fitted_risk(evaluation, stage.risk, 24, np.arange(12_000) % 5)
    assert np.abs(risk - truth).max() < 0.03


def test_a_patients_own_outcome_plays_no_part_in_their_stages_risk():
    evaluation, stage, _ = staged(500)
    folds = np.arange(500) % 5
    months = evaluation.outcome.months.clip(1)
    risks = []
    for own in (True, False):
        outcome = Outcome(np.where((folds == 0) & own, 0.5, np.where(months < 24, months, 99)), np.ones(500, bool))
        changed = Evaluation(evaluation.held, outcome, TIMELINE, evaluation.labels, 0)
        risks.append(cross_fitted_risk(changed, stage.risk, 24, folds))
    assert risks[0][folds == 0] == pytest.approx(risks[1][folds == 0])
    assert risks[0][folds != 0].mean() > risks[1][folds != 0].mean() + 0.05


def test_a_miscalibrated_model_of_the_stage_ties_with_it_once_both_are_fitted_alike():
    evaluation, stage, _ = staged(2000, error=0.3)
    noise = Ranking("Noise", "Noise", "score", np.random.default_rng(1).lognormal(size=2000))
    curves = decisions_beside(evaluation, [stage, noise], 24)
    benefits = curves.benefits
    assert benefits["Model, recalibrated"] == pytest.approx(benefits["Stage"])
    assert (benefits["Stage"] - benefits["Model"]).max() > 0.1
    assert curves.gains["Stage"].value == pytest.approx(0) and curves.gains["Noise"].low > 0
    assert (benefits["Noise"] - np.maximum(benefits["Act on all"], 0)).max() < 0.01


def test_a_stages_auc_is_scikit_survivals_and_the_gain_is_on_the_patients_who_have_it():
    evaluation, stage, _ = staged(600)
    y = Surv.from_arrays(evaluation.outcome.event, evaluation.outcome.months)
    stage.risk[:200] = np.nan
    found = auc_beside(evaluation, [stage], [12, 36]).query("model == 'Stage'")
    expected = cumulative_dynamic_auc(y[200:], y[200:], stage.risk[200:], [12, 36])[0]
    assert found["auc"].tolist() == pytest.approx(expected, abs=1e-6)
    assert found["auc_gain"].tolist() == pytest.approx([0, 0]) and set(found["patients"]) == {400}
    assert decisions_beside(evaluation, [stage], 24).patients == 400


@pytest.mark.parametrize("landmark", [None, 12])
def test_stages_are_drawn_unless_the_model_has_seen_later_visits(landmark):
    evaluation, stage, _ = staged(400, landmark=landmark)
    blocks = validation.discrimination(evaluation, 24, [stage]) + validation.decisions(evaluation, 24, [stage])
    drawn = [b.title for b in blocks if isinstance(b, Plot) and any(trace.name == "Stage" for trace in b.figure.data)]
    assert len(drawn) == (0 if landmark else 3)
    assert any("only from baseline" in getattr(block, "text", "") for block in blocks) == bool(landmark)
    assert validation.at_several_horizons(evaluation)[1].title == "ROC and calibration at 1 year, 3 years and 5 years"


def test_the_printed_points_give_the_models_group_and_survival():
    cohort = hlpl.simulate(500, 13)
    study = hlpl.train(cohort, hlpl.get_protocol("cox", named={"splines": ["age_years"]}, prepare={"imputations": 2}))
    model = study.model
    blocks = points_tables(Equation.of(model), "Survival")
    points, groups, outlook = (block.frame for block in blocks if isinstance(block, Grid))
    total = np.zeros(len(cohort))
    for variable, values in zip(model.variables, cohort.values.T, strict=True):
        rows = points[points["Variable"] == variable.title]
        earned = rows["Points"].astype(float)
        if variable.levels:
            total += pd.Series(values).map(dict(zip(map(variable.levels.index, rows["Value"]), earned, strict=True)))
        else:
            total += np.interp(values, rows["Value"].str.replace(",", "").astype(float), earned, np.nan, np.nan)
    by_hand = ~np.isnan(total)
    assert by_hand.sum() > 200
    total = np.asarray(total[by_hand])
    curves = model.curves(cohort.values[by_hand])
    expected = model.grouping.risk_group(model.timeline.risk(curves))

    def printed_cuts(column):
        return np.array([float(re.findall(r"[\d.]+", cell)[-1]) for cell in groups[column][:-1]])

    cuts = printed_cuts("Total points")
    agree = np.searchsorted(cuts, total) == expected
    assert agree.mean() > 0.98 and agree[np.abs(total[:, None] - cuts).min(axis=1) > 1].all()
    assert set(expected) == {0, 1, 2}
    survival = 100 * model.timeline.at(curves, [36])[:, 0]
    limits = printed_cuts("Survival at 3 years")
    agree = np.searchsorted(-limits, -survival) == expected
    assert agree[np.abs(survival[:, None] - limits).min(axis=1) > 0.05].all()
    shares = outlook["Survival at 3 years"].str.strip("<>%").astype(float)
    assert np.abs(np.interp(total, outlook["Total points"].astype(float), shares) - survival).max() < 5
    assert hlpl.Results(study).cut_offs_in_points["points"].tolist() == pytest.approx(cuts, abs=0.05)


def test_every_variables_points_start_from_zero_even_where_its_effect_turns():
    cohort = hlpl.simulate(300, 13)
    numbers = [variable.name for variable in cohort.variables if not variable.levels]
    protocol = hlpl.get_protocol("cox", named={"splines": numbers[:4]}, prepare={"imputations": 2})
    points = hlpl.Results(hlpl.train(cohort, protocol)).points.groupby("variable")["points"]
    assert points.min().tolist() == pytest.approx([0] * points.ngroups)
    assert points.max().max() == pytest.approx(100)
