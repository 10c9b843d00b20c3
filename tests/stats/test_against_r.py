"""r_values.json holds what R gives (survival 3.5.3, riskRegression 2022.11.28) for the formulas that it names."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hlpl_core as hlpl
from hlpl_core.metrics.concordance import concordance, harrell_pairs
from hlpl_core.stats.hazard_ratios import effects_table
from hlpl_core.stats.kaplan_meier import Curve, curves_by, log_rank
from hlpl_core.study.stages import Stages

COHORTS = json.loads((Path(__file__).parents[1] / "r_values.json").read_text())["cohorts"]
UNTOUCHED = {"prepare": {"log_skewed": False, "outliers": "keep"}, "screen": {"alpha": 1}}


@pytest.fixture(scope="module", params=COHORTS, ids=lambda case: case["file"])
def case(request, public):
    expected = request.param
    frame = pd.read_csv(public / "tidy" / expected["file"])
    cohort = hlpl.read_cohort(frame, predictors=expected["formula"].split(" ~ ")[1].split(" + "))
    return expected, frame, Stages.final(cohort, hlpl.get_protocol(**UNTOUCHED), 0)


def by_r_name(effects):
    """Per unit of the column, as R reports them."""
    found = {}
    for effect in effects:
        terms, table = effect.terms, effects_table([effect])
        for row in table.itertuples():
            name = terms.variable.name + (row.contrast if len(table) > 1 else "")
            found[name] = (row.coefficient / (terms.step or 1), row.error / (terms.step or 1), row.p)
    return found


@pytest.mark.parametrize("step", ["univariable", "multivariable"])
def test_cox_tables(case, step):
    expected, _, stages = case
    found = by_r_name(stages.screened.univariable if step == "univariable" else stages.screened.model.effects)
    assert len(found) == len(expected[step])
    for row in expected[step]:
        assert found[row["term"]][:2] == pytest.approx((row["coef"], row["se"]), abs=1e-6)
        assert found[row["term"]][2] == pytest.approx(row["p"], rel=2e-3)


def test_proportional_hazards(case):
    expected, _, stages = case
    model = stages.screened.model
    names = [effect.terms.variable.name for effect in model.effects] + ["GLOBAL"]
    found = dict(zip(names, model.proportional_hazards["p"], strict=True))
    assert found == pytest.approx(expected["proportional_hazards_p"], rel=1e-3)


def test_harrell_c(case):
    expected, _, stages = case
    model = stages.screened.model
    risk = (model.design @ model.pooled.estimates[0]).round(10)
    assert concordance(harrell_pairs(model.outcome, risk)) == pytest.approx(expected["harrell_c"], abs=1e-6)


def test_kaplan_meier_and_log_rank(case):
    expected, frame, stages = case
    outcome, curve = stages.cohort.outcome, expected["kaplan_meier"]
    found = Curve("all", outcome).at(expected["horizons"])
    np.testing.assert_allclose(found, [curve["survival"], curve["lower"], curve["upper"]], atol=1e-8)
    assert outcome.at_risk(expected["horizons"]).tolist() == curve["at_risk"]
    groups, names = pd.factorize(frame[expected["log_rank"]["by"]])
    assert log_rank(curves_by(outcome, groups, names)).chi_square == pytest.approx(expected["log_rank"]["chisq"])
