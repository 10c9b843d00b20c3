"""One model of several cohorts, and what it says of hospitals that it has not met."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from elsewhere import coverage
from lifelines import CoxPHFitter
from samples import hospital

import hlpl_core as hlpl
from hlpl_core.model.card import Level
from hlpl_core.model.equation import Equation
from hlpl_core.model.fields import Fields
from hlpl_core.report.blocks import Grid, Text
from hlpl_core.report.document import study_document
from hlpl_core.study.external.validation import with_evidence
from hlpl_core.study.inference.published import published_table

LEVELS = {"North": -0.7, "South": 0.0, "West": 0.7}


@pytest.fixture(scope="module")
def cohorts():
    north, south, west = (hospital(seed, level) for seed, level in enumerate(LEVELS.values()))
    south = south.assign(size_mm=south.pop("largest_tumour_cm") * 10, sex=south["sex"].str[0], extra=np.arange(500) % 7)
    west = west.assign(months=west["months"] / 12, tnm_stage=west["tnm_stage"].replace({"III": "IIIB", "I": "IA"}))
    frames = (
        north.assign(local=np.arange(500) % 9),
        south.rename(columns={"size_mm": "Tumour size (mm)"}),
        west.rename(columns={"months": "years"}),
    )
    return dict(zip(LEVELS, map(hlpl.read_cohort, frames), strict=True))


@pytest.fixture(scope="module")
def study(cohorts):
    return hlpl.train(hlpl.pool_cohorts(cohorts), "cox")


def test_headers_units_and_levels_are_brought_together(cohorts):
    pooled = hlpl.pool_cohorts(cohorts)
    expected = pd.concat([hospital(seed, level) for seed, level in enumerate(LEVELS.values())], ignore_index=True)
    pd.testing.assert_frame_equal(pooled.predictors(), expected.iloc[:, 2:], check_dtype=False)
    np.testing.assert_allclose(pooled.outcome.months, expected["months"])
    assert [notice.message for notice in pooled.notices] == ["'local' is left out: South has no predictor for it."]


def test_a_hospitals_habits_are_not_taken_for_an_effect(study):
    terms = Equation.of(study.model).terms().set_index("variable")["coefficient"]
    assert abs(terms["Marker"]) < 0.07
    unpooled = replace(study.source, members=(), outcome=replace(study.source.outcome, stratum=None))
    assert Equation.of(hlpl.fit(unpooled, "cox")).terms().set_index("variable")["coefficient"]["Marker"] > 0.15
    assert [member.level.value for member in study.model.card.members] == pytest.approx(list(LEVELS.values()), abs=0.2)
    typical = {"largest_tumour_cm": 4.5, "marker": 0, "sex": "M", "tnm_stage": "IIIB"}
    for name, level in LEVELS.items():
        found = study.model.at_cohort(name).predict(typical, 24)["survival_24"][0]
        assert found == pytest.approx(np.exp(-24 / 40 * np.exp(level)), abs=0.06)


def test_each_cohort_is_left_out_in_turn(study):
    assert study.fold_names == list(LEVELS)
    np.testing.assert_array_equal(study.evaluation.held.fold, study.cohort.outcome.stratum[study.evaluation.held.rows])


def test_the_same_patients_twice_are_refused(cohorts):
    with pytest.raises(hlpl.InputError, match="in another of these cohorts"):
        hlpl.pool_cohorts([cohorts["North"], cohorts["North"].subset(np.arange(200))])


def test_a_cohort_that_is_tiny_or_silent_on_a_competing_event_is_named(cohorts):
    with pytest.raises(hlpl.InputError, match="Remove Tiny"):
        hlpl.pool_cohorts({"North": cohorts["North"], "Tiny": cohorts["South"].subset(np.arange(4))})
    south = cohorts["South"]
    competing = replace(south, outcome=replace(south.outcome, competing=~south.outcome.event))
    with pytest.raises(hlpl.InputError, match="North names none") as asked:
        hlpl.pool_cohorts({"North": cohorts["North"], "South": competing})
    assert asked.value.member == "North"


@pytest.mark.parametrize(("between", "known"), [(0.42, 1), (0.42, 3), (0.3, 8), (0.6, 8)])
def test_the_range_holds_four_new_hospitals_in_five(between, known):
    assert 0.75 <= coverage(between, known, 300) <= 0.85


def test_a_local_file_or_figure_replaces_the_range_for_other_hospitals(study):
    local = hospital(9, 0.5, 1500).assign(marker=lambda frame: frame["marker"] - 1)
    cohort = hlpl.read_cohort(local)
    before = study.model.predict(local, 24)
    assert (before["survival_24_elsewhere_low"] < before["survival_24_low"]).all()
    tested = hlpl.validate(study.model, cohort)
    assert tested.evidence().level.value == pytest.approx(0.5, abs=0.15)
    assert tested.recorded().elsewhere != study.model.elsewhere
    observed = float(cohort.outcome.survival(24))
    for model in (tested.recalibrated(), study.model.recalibrated_to(observed, 24, 1500)):
        after = model.predict(local, 24)
        assert after["survival_24"].mean() == pytest.approx(observed, abs=0.025)
        assert "survival_24_elsewhere_low" not in after
    few = study.model.recalibrated_to(observed, 24, 20).predict(local, 24)
    assert after["survival_24"].mean() < few["survival_24"].mean() < before["survival_24"].mean()
    assert (
        few["survival_24_high"] - few["survival_24_low"] > after["survival_24_high"] - after["survival_24_low"]
    ).all()


def test_the_tests_left_out_are_pooled_and_go_on_the_card(study):
    table = hlpl.Results(study).left_out.set_index(["measure", "kind", "cohort"])
    ratios = table.loc["observed_expected"]
    assert ratios.loc["each", "North"]["high"] < 1 < ratios.loc["each", "West"]["low"]
    assert ratios.loc["prediction", ""]["low"] < ratios.loc["pooled", ""]["low"] < 1 < ratios.loc["pooled", ""]["high"]
    on_card = {tested.name: tested.c_index.value for tested in study.model.card.evidence if tested.left_out}
    assert on_card == table.loc["c_index", "each"]["value"].to_dict()


def test_published_ratios_are_stratified_by_cohort(study):
    frame = study.source.to_frame()[["months", "event", "marker", "cohort"]]
    theirs = CoxPHFitter(strata="cohort").fit(frame, "months", "event").summary.loc["marker"]
    ours = hlpl.Results(study).hazard_ratios(["marker"]).iloc[0]
    assert ours["p"] == pytest.approx(theirs["p"], abs=1e-3)
    assert ours["low"] < 1 < ours["high"]
    alone = published_table(study.cohort, ["marker", "sex"]).alone.set_index("variable")
    assert alone.loc["Marker", "p"] == pytest.approx(theirs["p"], abs=1e-3)


def test_the_report_says_what_was_done(study):
    document = study_document(study.with_analyses_of(study.protocol.changed(named={"variables": ["marker"]})))
    said = " ".join(text.text for text in document.every(Text))
    for phrase in ("each of 3 cohorts in turn", "re-timed", "stratified by cohort", "Knapp-Hartung", "In West. Follow"):
        assert phrase in said
    tables = {grid.title: grid.frame for grid in document.every(Grid)}
    assert list(tables["Patients of each cohort"])[1:] == list(LEVELS)
    assert len(tables["Performance in each cohort left out"]) == 5


def test_a_model_is_not_validated_on_one_of_its_own_cohorts(cohorts, study):
    for training in (None, study.cohort):
        for cohort in (cohorts["South"], cohorts["West"].subset(np.arange(300))):
            with pytest.raises(hlpl.InputError, match="was built on"):
                hlpl.validate(study.model, cohort, training=training)


def test_one_agreeable_test_does_not_narrow_a_bundled_models_range():
    model = hlpl.load_model("resection")
    agreeable = model.card.evidence[-1].model_copy(update={"name": "Elsewhere", "level": Level(value=0, error=0.05)})
    assert with_evidence(model, agreeable).elsewhere == model.elsewhere


def test_unlike_levels_do_not_make_a_right_model_look_too_extreme(study):
    evaluation = study.evaluation
    outcome = evaluation.outcome.until(24)
    predicted = np.log(-np.log(1 - evaluation.risk_at(24)))
    frame = pd.DataFrame({"months": outcome.months, "event": outcome.event, "predicted": predicted})
    fit = CoxPHFitter().fit(frame.assign(cohort=evaluation.held.fold), "months", "event", strata="cohort")
    slope = evaluation.calibration_slope(24)
    assert slope.value == pytest.approx(fit.params_["predicted"], abs=1e-3)
    assert slope.low < 1 < slope.high


def test_dcp_is_never_converted_by_a_factor_that_depends_on_the_assay():
    dcp = np.random.default_rng(0).lognormal(3, 1, 500).round(1)
    north = hlpl.read_cohort(hospital(0, 0).assign(**{"DCP (mAU/mL)": dcp}))
    south = hlpl.read_cohort(hospital(1, 0).assign(**{"DCP (ng/mL)": dcp}))
    assert "no fixed factor" in hlpl.pool_cohorts({"North": north, "South": south}).notices[0].message
    term = {"variable": "dcp", "unit": "mAU/mL", "transform": "log10", "coefficient": 0.3}
    model = hlpl.equation_model({"source": "Doe", "term": [term], "baseline": {"months": [12], "survival": [0.9]}})
    assert [unit.name for unit in Fields(model).free[0].units] == ["mAU/mL"]
    with pytest.raises(hlpl.InputError, match="is in ng/mL"):
        model.predict({"DCP (ng/mL)": 5})
