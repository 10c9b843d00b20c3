"""Strata, interactions, weights and matching. The fixed numbers are R's (survival 3.5.3, MatchIt 4.5.1)."""

import numpy as np
import pandas as pd
import pytest
from samples import table

import hlpl_core as hlpl
from hlpl_core.outcome import Outcome
from hlpl_core.protocols.schema import Ratios, Treatment
from hlpl_core.report.blocks import Grid, Text
from hlpl_core.report.sections import risk_factors, two_arms
from hlpl_core.stats.matching import nearest_pairs
from hlpl_core.stats.weighted_cox import fit_weighted_cox
from hlpl_core.study.inference.published import published_table
from hlpl_core.study.inference.two_arms import CRUDE, MATCHED, WEIGHTED, compare_arms

CONFOUNDERS = ("age", "tumour_count", "largest_tumour_mm", "child_pugh_score", "marker")


@pytest.fixture(scope="module")
def guangzhou(public):
    frame = pd.read_csv(public / "tidy/sysucc_os.csv")
    resected = (frame["first_treatment"] == "resection").astype(int)
    large = (frame["largest_tumour_mm"] > 50).astype(int)
    return frame.assign(marker=np.log1p(frame["afp_ng_ml"]), arm=resected, big=large)


def test_crude_weighted_and_matched_ratios_are_rs(guangzhou):
    cohort = hlpl.read_cohort(guangzhou, treatment="first_treatment", predictors=CONFOUNDERS)
    arms = ("embolisation", "resection")
    found = compare_arms(cohort, Treatment(landmark=0, arms=arms, propensity="plain", match_first="highest"))
    ratios = found.ratios.set_index("method")[["coefficient", "error"]]
    assert list(ratios.loc[CRUDE]) == pytest.approx([-0.68211080682, 0.081625562257], abs=1e-5)
    assert list(ratios.loc[WEIGHTED]) == pytest.approx([-0.41328161331, 0.088770200773], abs=1e-5)
    # The pairs are not quite MatchIt's, of which there are 437.
    assert list(ratios.loc[MATCHED]) == pytest.approx([-0.40099616185, 0.093713338402], abs=0.01)
    assert 400 < found.pairs <= 437
    by_default = compare_arms(cohort, Treatment(landmark=0, arms=arms)).ratios.set_index("method")
    assert by_default.loc[MATCHED, "coefficient"] == pytest.approx(-0.40099616185, abs=0.05)


def test_interactions_and_strata_are_rs(guangzhou):
    two = guangzhou[guangzhou["first_treatment"].isin(["embolisation", "resection"])]
    cohort = hlpl.read_cohort(two, predictors=["arm", "big", "age"])
    crossed = published_table(cohort, ["arm", "big"], ratios=Ratios(interactions=(("arm", "big"),))).pooled
    assert list(crossed["coefficient"]) == pytest.approx([-0.63582847029, 0.68877642441, -0.03696905709], abs=1e-5)
    assert list(crossed["error"]) == pytest.approx([0.14880130067, 0.079206386564, 0.17776628371], abs=1e-5)
    layered = published_table(cohort, ratios=Ratios(strata=("big",))).pooled.sort_values("coefficient")
    assert list(layered["coefficient"]) == pytest.approx([-0.67505520292, -0.048340078856], abs=1e-5)  # per 10 years
    assert list(layered["error"]) == pytest.approx([0.082120038709, 0.026938820116], abs=1e-5)


def test_weighted_errors_are_those_of_lifelines():
    from lifelines import CoxPHFitter

    random = np.random.default_rng(0)
    design = random.normal(size=(200, 2))
    outcome = Outcome(random.exponential(np.exp(-design[:, 0])), random.random(200) < 0.7)
    weights = random.uniform(0.2, 2, 200)
    frame = pd.DataFrame(design, columns=["a", "b"]).assign(t=outcome.months, e=outcome.event, w=weights)
    theirs = CoxPHFitter().fit(frame, "t", "e", weights_col="w", robust=True)
    ours = fit_weighted_cox(design, outcome, weights)
    np.testing.assert_allclose(ours.coefficients, theirs.params_, atol=1e-4)
    np.testing.assert_allclose(np.sqrt(np.diag(ours.covariance())), theirs.standard_errors_, atol=1e-4)


def test_matching_takes_the_closest_pair_that_is_left():
    random = np.random.default_rng(1)
    treated = random.random(300) < 0.4
    score = random.normal(size=300) + treated
    gaps = np.where(treated[:, None] & ~treated, np.abs(score[:, None] - score), np.inf)
    expected = []
    while gaps.min() <= 0.1 * score.std(ddof=1):
        expected.append(list(np.unravel_index(gaps.argmin(), gaps.shape)))
        gaps[expected[-1][0]] = gaps[:, expected[-1][1]] = np.inf
    assert len(expected) < treated.sum()
    assert nearest_pairs(score, treated, 0.1).tolist() == expected


def test_equal_scores_are_not_matched_in_the_files_order():
    treated = np.arange(1000) < 100
    controls = nearest_pairs(np.resize([0.0, 1.0], 1000), treated, 0.2)[:, 1]
    assert len(controls) == 100 and 450 < controls.mean() < 650


def test_stratifying_mends_crossing_hazards_and_imputes_unknown_strata():
    random = np.random.default_rng(2)
    kind = random.random(600) < 0.5
    marker = random.normal(size=600)
    months = 20 * (random.exponential(size=600) * np.exp(-0.5 * marker)) ** np.where(kind, 0.4, 1.5)
    frame = pd.DataFrame({"months": months.clip(0.01, 90), "event": (months < 90).astype(int), "marker": marker})
    cohort = hlpl.read_cohort(frame.assign(colour=pd.Series(np.where(kind, "red", "blue")).mask(frame.index < 12)))
    assert "colour" in map(str.lower, risk_factors.drifting(published_table(cohort).model))
    mended = published_table(cohort, ratios=Ratios(strata=("colour",)))
    assert not risk_factors.drifting(mended.model)
    assert mended.imputations == 20 and mended.pooled["coefficient"][0] == pytest.approx(0.5, abs=0.1)
    printed = next(block.frame for block in risk_factors.published(mended) if isinstance(block, Grid))
    assert list(printed["Multivariable HR (95% CI)"])[1:] == ["strata", ""]
    assert printed["Patients"][1:].astype(int).sum() == 588


def confounded(patients, seed, boost=0.0):
    """The sicker get B, which halves the hazard; in the red, by a further `boost` on the log scale."""
    random = np.random.default_rng(seed)
    sickness = random.normal(size=patients)
    red = random.random(patients) < 0.5
    treated = random.random(patients) < 1 / (1 + np.exp(0.5 - sickness))
    death = random.exponential(30 * np.exp(-0.5 * sickness + treated * (np.log(2) + boost * red)))
    columns = {"sickness": sickness, "colour": np.where(red, "red", "blue"), "arm": np.where(treated, "B", "A")}
    return pd.DataFrame({"months": death.clip(0.01, 60), "event": (death < 60).astype(int), **columns})


def test_gaps_are_pooled_and_a_true_interaction_is_found():
    frame = confounded(1500, 0, boost=0.8)
    frame.loc[::10, "sickness"] = np.nan
    settings = Treatment(landmark=0, subgroups=("colour", "sickness", "absent"))
    found = compare_arms(hlpl.read_cohort(frame, treatment="arm"), settings)
    assert found.imputations == 20 and (found.balance[["weighted", "matched"]] < 0.1).all().all()
    assert list(found.subgroups["interaction_p"] < 0.01) == [True, True, False, False]
    assert "may differ by" in two_arms.subgroups(found)[0].text and "absent" in found.subgroups_not_done[0]
    assert "matched pairs" in two_arms.matched(found, False)[0].text
    assert sum(isinstance(block, Grid) for block in two_arms.before_and_after(found)) == 3


def test_interaction_tests_keep_their_level():
    settings = Treatment(landmark=0, subgroups=("colour",), propensity="plain")
    cohort = hlpl.read_cohort(confounded(25_000, 1), treatment="arm")
    parts = (cohort.subset(rows) for rows in np.arange(25_000).reshape(-1, 250))
    p = np.array([compare_arms(part, settings).subgroups["interaction_p"][0] for part in parts])
    assert (p < 0.05).mean() <= 0.1 and 0.35 < np.median(p) < 0.65


def test_arms_that_do_not_overlap_say_so_and_the_rest_goes_on():
    frame = table(200)
    cohort = hlpl.read_cohort(frame.assign(arm=np.where(frame["age"] > 60, "B", "A")), treatment="arm")
    found = compare_arms(cohort, Treatment(landmark=0, propensity="plain", caliper=0.01, subgroups=("age",)))
    assert MATCHED not in set(found.ratios["method"])
    assert found.subgroups["hazard_ratio"].isna().all()
    blocks = two_arms.matched(found, False) + two_arms.before_and_after(found) + two_arms.subgroups(found)
    assert any("no matched ratio" in block.text for block in blocks if isinstance(block, Text))
    with pytest.raises(hlpl.InputError, match="no treatment 'C'"):
        compare_arms(cohort, Treatment(landmark=0, arms=("A", "C")))
