"""Models of competing events, against R's values and a simulation whose incidence is known."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hlpl_core as hlpl
from hlpl_core.bedside.form import Form
from hlpl_core.bedside.outlook import Outlook
from hlpl_core.bedside.sheet import sheet
from hlpl_core.cohort.demos.simulator_competing import resections
from hlpl_core.metrics import concordance
from hlpl_core.metrics.bootstrap import Bootstrap
from hlpl_core.metrics.brier import brier_draws
from hlpl_core.model.competing import cumulative_incidence
from hlpl_core.model.fields import Fields
from hlpl_core.model.file import model_bytes, parse_model
from hlpl_core.outcome import Outcome
from hlpl_core.report.document import study_document
from hlpl_core.stats.cox import fit_cox

PREDICTORS = ["age_years", "largest_tumour_cm", "tumour_count", "microvascular_invasion", "albumin_g_l", "afp_ng_ml"]
PREDICTORS += ["bilirubin_umol_l", "cirrhosis"]


def with_status(frame):
    died_first = (frame["recurrence"] == "No") & (frame["os_status"] == "Dead")
    status = np.select([frame["recurrence"] == "Yes", died_first], ["recurrence", "death"], "well")
    return frame[PREDICTORS].assign(months=frame["recurrence_months"], status=status)


def cohort_of(frame):
    return hlpl.read_cohort(frame, time="months", event="status", event_value="recurrence", competing_value="death")


@pytest.fixture(scope="module")
def competing():
    return hlpl.train(cohort_of(with_status(resections(900, 1).frame)))


def test_risks_auc_and_brier_agree_with_r(public):
    expected = json.loads((public.parent / "reference/paper_values.json").read_text())["competing"]
    frame = pd.read_csv(public / "competing/pbc.csv")
    design = np.column_stack([frame["age"], np.log(frame["bilirubin_mg_dl"]), frame["albumin_g_dl"]])
    outcome = Outcome(frame["days"].to_numpy(float), frame["status"].eq(2).to_numpy(), frame["status"].eq(1).to_numpy())
    days = np.array(expected["days"])
    grid = np.union1d(outcome.months, [0, *days])
    hazards = []
    for cause in (outcome.net, outcome.of_competing):
        relative = np.exp(design @ fit_cox(design, cause).coefficients)
        hazards.append(np.outer(relative, np.diff(cause.baseline_hazard(grid, relative))))
    smooth = cumulative_incidence(*hazards)[:3, np.searchsorted(grid, days)]
    np.testing.assert_allclose(smooth, expected["risk_of_death_first_three_rows"], atol=0.006)
    # R multiplies 1 - hazard at each event, where a smooth hazard gives exp(-hazard). With its form, little is left.
    both = np.sum(hazards, axis=0).clip(1e-12, 1 - 1e-12)
    hazards = [-np.log1p(-both) * hazard / both for hazard in hazards]
    death, transplant = (
        cumulative_incidence(*pair)[:, np.searchsorted(grid, days)] for pair in (hazards, hazards[::-1])
    )
    np.testing.assert_allclose(1 - outcome.survival(days), expected["incidence_of_death"], atol=1e-9)
    np.testing.assert_allclose(death[:3], expected["risk_of_death_first_three_rows"], atol=0.0005)
    np.testing.assert_allclose(transplant[:3], expected["risk_of_transplant_first_three_rows"], atol=0.0005)
    aucs = [concordance.concordance(concordance.auc_pairs(outcome, *pair)) for pair in zip(death.T, days, strict=True)]
    np.testing.assert_allclose(aucs, expected["auc"], atol=0.005)
    brier, _ = brier_draws(outcome, 1 - death, days, Bootstrap(np.arange(len(frame)), 0, 10))
    np.testing.assert_allclose(brier[0], expected["brier"], atol=0.005)


@given(st.integers(0, 10**6))
def test_concordance_keeps_a_patient_with_a_competing_event_comparable(seed):
    random = np.random.default_rng(seed)
    months, cause, risk = random.integers([[1], [0], [0]], [[9], [3], [6]], (3, 40))
    outcome = Outcome(months.astype(float), cause == 1, cause == 2)
    later = (months[:, None] < months) | ((months[:, None] == months) & (cause != 1))
    right = (risk[:, None] > risk) + (risk[:, None] == risk) / 2
    harrell = (cause == 1)[:, None] & (later | (cause == 2))
    assert concordance.concordance(concordance.harrell_pairs(outcome, risk)) == pytest.approx(right[harrell].mean())
    weights = outcome.censoring_weights(5)
    case = (weights * outcome.event_by(5))[:, None]
    uno = np.where(later, case**2, case * weights * (cause == 2))
    assert concordance.concordance(concordance.uno_pairs(outcome, risk, 5)) == pytest.approx(
        np.average(right, weights=uno)
    )
    assert case.mean() == pytest.approx(1 - outcome.survival(5))


def test_predicted_incidence_is_near_the_truth_and_the_three_chances_add_up(competing):
    truth = resections(600, 2)
    found = competing.model.predict(truth.frame, [24, 60]).dropna(subset="risk_24")
    risks = found[["risk_24", "risk_60"]].to_numpy()
    true_risks = truth.incidence([24, 60])[found.index]
    assert np.abs(risks.mean(axis=0) - true_risks.mean(axis=0)).max() < 0.03
    assert np.abs(risks - true_risks).mean() < 0.05
    assert (
        np.abs(found[["competing_24", "competing_60"]] - truth.competing_incidence([24, 60])[found.index]).mean().max()
        < 0.05
    )
    np.testing.assert_allclose(found[["risk_60", "competing_60", "survival_60"]].sum(axis=1), 1)
    for name in ("risk_60", "survival_60"):
        assert (found[f"{name}_low"] < found[name]).all() and (found[name] < found[f"{name}_high"]).all()
    assert ((found["risk_60_low"] < true_risks[:, 1]) & (true_risks[:, 1] < found["risk_60_high"])).mean() > 0.75


@pytest.mark.parametrize("protocol", ["cox", "hlpl-paper", "early-recurrence", "transplant", "one-year"])
def test_every_protocol_predicts_real_incidence(protocol):
    frame = with_status(resections(700, 3).frame)
    frame["months"] /= 3  # so that competing events matter within each protocol's horizon
    lean = {"rivals": {}, "tune": False, "search": {"imputations": [], "selectors": []}}
    lean |= {"learners": ["logistic"]} if protocol == "one-year" else {}
    cohort = cohort_of(frame)
    model = hlpl.fit(cohort, hlpl.get_protocol(protocol, patients={"without_competing_before": 0}, **lean))
    found = model.predict(frame, 12)
    risk = found["risk_12"]
    assert found["survival_12"].mean() == pytest.approx(cohort.outcome.of_either.survival(12), abs=0.04)
    assert np.nanmean(risk) == pytest.approx(1 - cohort.outcome.survival(12), abs=0.04)
    assert cohort.outcome.survival(12) - cohort.outcome.net.survival(12) > 0.04


def test_a_saved_model_its_waterfall_and_the_bedside_agree(competing):
    model = parse_model(model_bytes(competing.model), "the model")
    fields = Fields(model)
    form = Form()
    form.fill_example(fields)
    outlook = Outlook(fields, form, form.record(fields), 24)
    patient = {slot.variable.name: form.typed(slot.field) for slot in fields.slots}
    row = competing.model.predict(patient, 24).iloc[0]
    explained = model.explain(patient, 24)
    assert explained.base_values[0] + explained.values.sum() == pytest.approx(row["risk_24"])
    assert outlook.hundred(24)[:2] == [round(100 * row["risk_24"]), round(100 * row["competing_24"])]
    assert f"about {outlook.headline[0]} have had" in outlook.sentence and "comes first" in sheet(outlook)
    assert not [warning for warning in model.card.warnings if "net" in warning]


def test_a_rare_competing_event_gets_a_plain_curve_and_says_so():
    frame = with_status(resections(300, 4).frame)
    frame.loc[frame.index[frame["status"] == "death"][6:], "status"] = "well"
    study = hlpl.train(cohort_of(frame), "cox")
    assert study.model.ensemble.competing.is_plain
    assert study.model.predict(frame[:20], 36)["competing_36"].dropna().between(0.001, 0.06).all()
    assert "too few competing events" in str(study_document(study).chapters["Limitations"])


def test_recalibration_moves_both_causes(competing):
    frame = with_status(resections(1200, 5).frame)
    cohort = cohort_of(frame.assign(months=frame["months"] / 1.6))
    tested = hlpl.validate(competing.model, cohort)
    assert tested.metrics["observed_expected"].low > 1.1
    found = tested.recalibrated().predict(frame, 24)
    swapped = Outcome(cohort.outcome.months, cohort.outcome.competing, cohort.outcome.event)
    assert found["risk_24"].mean() == pytest.approx(1 - cohort.outcome.survival(24), abs=0.02)
    assert found["competing_24"].mean() == pytest.approx(1 - swapped.survival(24), abs=0.02)


def test_an_outside_cohort_must_name_its_competing_event(competing):
    frame = with_status(resections(200, 6).frame)
    censored = frame.assign(status=(frame["status"] == "recurrence").astype(int)).rename(
        columns={"status": "recurrence"}
    )
    with pytest.raises(hlpl.InputError, match="names no competing event"):
        hlpl.validate(competing.model, hlpl.read_cohort(censored, time="months", event="recurrence"))


def test_results_keep_the_cause_and_call_nothing_else_survival(competing):
    results = hlpl.Results(competing)
    outcome = competing.cohort.outcome
    assert results.out_of_fold["competing"].sum() == outcome.competing.sum()
    assert results.kaplan_meier()["survival"].iloc[-1] == pytest.approx(
        outcome.of_either.survival(outcome.months.max())
    )
