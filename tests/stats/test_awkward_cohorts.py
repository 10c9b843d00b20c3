"""Cohorts whose variables, times or groups are awkward, and what a report may say of them."""

import numpy as np
import pandas as pd
import pytest
from samples import noise, table

import hlpl_core as hlpl
from hlpl_core.outcome import Outcome
from hlpl_core.protocols.schema import Evaluation, Treatment
from hlpl_core.report.blocks import Grid, Text
from hlpl_core.report.document import study_document
from hlpl_core.report.sections import risk_factors, treatment, validation
from hlpl_core.study.inference.published import published_table
from hlpl_core.study.inference.treatment import compare_treatments
from hlpl_core.study.performance.schemes import splits
from hlpl_core.study.stages import Stages

FROM_TREATMENT = Treatment(landmark=0)


def stages_of(frame, **options):
    return Stages.final(hlpl.read_cohort(frame, **options), hlpl.get_protocol("hlpl"), 0)


def sentences(blocks):
    return " ".join(block.text for block in blocks if isinstance(block, Text))


def two_scales(patients_who_differ):
    """A coarse and a fine scale of one risk factor, each with its own gaps."""
    random = np.random.default_rng(0)
    frame = table(400)
    band = np.digitize(frame.pop("marker"), [-0.7, 0, 0.7])
    coarse = np.where(band > 1, "wide", "slim")
    coarse[np.flatnonzero(band > 1)[:patients_who_differ]] = "slim"
    fine = np.array(["oak", "ash", "elm", "fir"])[band]
    gaps = random.random((2, 400)) < 0.25
    return frame.assign(coarse=np.where(gaps[0], None, coarse), fine=np.where(gaps[1], None, fine))


def treated(patients=300):
    """`marker` confounds a treatment that has no effect."""
    frame = table(patients)
    chosen = frame["marker"] + np.random.default_rng(1).normal(size=patients) > 0
    return frame.assign(arm=np.where(chosen, "ablation", "resection"))


@pytest.mark.parametrize("patients_who_differ", [0, 3])
def test_near_copies_do_not_hide_each_other_in_the_screen(patients_who_differ):
    screened = stages_of(two_scales(patients_who_differ)).screened
    assert len(screened.model.redundant) == 1
    assert screened.model.effects[0].p < 1e-4
    assert screened.model.pooled.each.error.max() < 0.5


def test_no_published_ratio_rests_on_imputed_values_alone():
    assert len(published_table(hlpl.read_cohort(two_scales(0))).model.redundant) == 1


def test_two_patients_in_common_do_not_make_variables_copies():
    frame = noise(200, 2, 0)
    frame.loc[101:, "x0"] = np.nan
    frame.loc[:98, "x1"] = np.nan
    assert not published_table(hlpl.read_cohort(frame)).model.redundant


def test_a_variable_that_cannot_be_tested_is_named():
    frame = table(200)
    recorded = frame.index[frame["event"] == 0][:40]
    frame.loc[recorded, "girth"] = np.random.default_rng(0).normal(90, 9, 40)
    said = sentences(risk_factors.cox_step(stages_of(frame, include=["girth"]), together=False))
    assert "to test: Girth" in said


def test_a_model_of_noise_is_seldom_said_to_be_useful():
    studies = [hlpl.train(hlpl.read_cohort(noise(80, 5, seed)), "cox", workers=1) for seed in range(12)]
    verdicts = [validation.decisions(study.evaluation, 24)[0].text for study in studies]
    assert sum("beats" in verdict for verdict in verdicts) <= 1


def test_years_that_start_at_0_are_seen_to_be_whole_years():
    months = np.repeat([0.0, 12, 24, 36], [60, 20, 10, 10])
    assert Outcome(months, np.ones(100, bool)).resolution == 12
    frame = table(300)
    frame["months"] = frame["months"] // 12 * 12
    study = hlpl.train(hlpl.read_cohort(frame), "cox", workers=1)
    limitations = sentences(study_document(study).chapters["Limitations"])
    assert "steps of 1 year" in limitations and "rounded down" in limitations


def test_a_report_compares_treatments_as_the_screen_does():
    cohort = hlpl.read_cohort(treated(), treatment="arm")
    changes = {"named": {"variables": ["age"]}, "patients": {"without_events_before": 3}, "treatment": {"landmark": 0}}
    study = hlpl.train(cohort, hlpl.get_protocol("cox", **changes), workers=1)
    chapter = study_document(study).chapters["Treatment groups"]
    on_screen = treatment.adjusted_treatment(compare_treatments(cohort, FROM_TREATMENT), competing=False)
    expected = next(block for block in on_screen if isinstance(block, Grid))
    reported = next(block for block in chapter if isinstance(block, Grid) and block.title == expected.title)
    pd.testing.assert_frame_equal(reported.frame, expected.frame)
    assert "whom the protocol leaves out" in sentences(chapter)


def test_a_variable_that_one_arm_lacks_is_named_and_not_imputed():
    frame = treated()
    frame["girth"] = np.where(frame["arm"] == "resection", np.random.default_rng(2).normal(90, 9, 300), np.nan)
    comparison = compare_treatments(hlpl.read_cohort(frame, treatment="arm"), FROM_TREATMENT)
    assert comparison.unrecorded == ["Girth"]
    assert not comparison.imputations and not comparison.unbalanced
    assert "not adjusted for Girth" in treatment.adjusted_treatment(comparison, competing=False)[0].text


def test_mean_survival_has_no_interval_beyond_the_horizon(public):
    comparison = compare_treatments(hlpl.read_cohort(public / "raw/tcga_lihc_cbioportal.txt"), FROM_TREATMENT)
    assert max(arm.mean_months.high for arm in comparison.adjusted) == comparison.horizon


def test_a_centre_of_one_patient_is_not_named():
    frame = table(200, centre=["North", "South"])
    frame.loc[0, "centre"] = "Island"
    held_out = splits(hlpl.read_cohort(frame, centre="centre"), Evaluation(scheme="centre"), 0)
    names = " ".join(split.name for split in held_out)
    assert "Island" not in names and "1 small centre" in names
