"""External validation, ways of holding patients out, and the analyses that a paper reports."""

import json
import re
import sys

import numpy as np
import pandas as pd
import pytest
from samples import table

import hlpl_core as hlpl
from hlpl_core.cli import main
from hlpl_core.figures.nomogram import nomogram
from hlpl_core.model.equation import Equation
from hlpl_core.protocols.schema import Evaluation, Treatment
from hlpl_core.report.blocks import Grid, Plot
from hlpl_core.report.document import validation_document
from hlpl_core.report.html import render_html
from hlpl_core.report.sections import experiments, training, treatment
from hlpl_core.stats.pooling import Pooled
from hlpl_core.study.inference.published import published_table
from hlpl_core.study.inference.treatment import compare_treatments
from hlpl_core.study.performance import experiments as trials
from hlpl_core.study.performance.schemes import splits
from hlpl_core.study.stages import Stages

TRUE_C = 0.68  # of `marker` in `table`, from a million patients


def followed(log_hazard, seed=0, **columns):
    random = np.random.default_rng(seed + 100)
    death, last_seen = random.exponential(30 * np.exp(-log_hazard)), random.uniform(20, 90, len(log_hazard))
    outcome = {"months": np.minimum(death, last_seen).round(2), "event": (death <= last_seen).astype(int)}
    return pd.DataFrame(outcome | columns)


def tumours(patients, seed, worse=0.0, slope=1.0):
    random = np.random.default_rng(seed)
    size, albumin = random.uniform(10, 120, patients).round(), random.normal(38, 5, patients).round()
    log_hazard = worse + slope * (0.015 * (size - 65) - 0.08 * (albumin - 38))
    return followed(log_hazard, seed, largest_tumour_mm=size, albumin_g_l=albumin)


@pytest.fixture(scope="module")
def model():
    return hlpl.fit(hlpl.read_cohort(tumours(600, 0)), "cox", workers=1)


@pytest.fixture(scope="module")
def warsaw(public):
    guangzhou = hlpl.fit(hlpl.read_cohort(public / "sysucc_tace.csv"), workers=1)
    return hlpl.validate(guangzhou, hlpl.read_cohort(public / "tidy" / "waw_os.csv"))


def test_the_guangzhou_model_ranks_warsaw_but_over_predicts_its_survival(warsaw):
    assert warsaw.metrics["c_index"].n == 233 and warsaw.metrics["c_index"].low > 0.58
    at_three_years = warsaw.evaluation.by_horizon[36]
    assert at_three_years["observed_risk"].value == pytest.approx(1 - 0.40214, abs=1e-4)  # R's Kaplan-Meier
    assert at_three_years["observed_expected"].low > 1
    chapters = validation_document(warsaw).chapters
    for title in ("Summary", "Limitations"):
        assert "over-predicts survival" in " ".join(block.text for block in chapters[title])
    assert "extrapolates" in " ".join(block.text for block in chapters["Limitations"])  # Warsaw has single tumours


def test_recalibration_mends_warsaw_and_the_saved_model_records_its_origin(warsaw, public, tmp_path):
    warsaw.recalibrated().save(tmp_path / "m.hlpl")
    new, patients = hlpl.load_model(tmp_path / "m.hlpl"), public / "tidy" / "waw_os.csv"
    before, after = (own.predict(patients, [12, 24, 36]) for own in (warsaw.model, new))
    survival = after[["survival_12", "survival_24", "survival_36"]].mean()
    assert survival.tolist() == pytest.approx([0.734, 0.532, 0.402], abs=0.04)  # R's Kaplan-Meier
    assert before["risk_score"].corr(after["risk_score"], method="spearman") > 0.99
    (origin,) = new.card.origins
    assert (origin.cohort, origin.patients, new.card.cohort) == ("sysucc_tace.csv", 1222, "waw_os.csv")
    assert origin.fingerprint == warsaw.model.card.fingerprint
    assert "observed_expected" not in new.card.metrics


def test_recalibration_learns_a_planted_shift_and_holds_in_fresh_patients(model):
    first, fresh = (hlpl.read_cohort(tumours(1500, seed, worse=0.6, slope=0.6)) for seed in (1, 2))
    new = hlpl.validate(model, first).recalibrated()
    assert new.card.origins[0].hazard_ratio == pytest.approx(np.exp(0.6), rel=0.2)
    before, after = hlpl.validate(model, fresh), hlpl.validate(new, fresh)
    assert before.metrics["observed_expected"].low > 1.1 and before.metrics["calibration_slope"].high < 0.85
    assert after.metrics["observed_expected"].value == pytest.approx(1, abs=0.06)
    assert after.metrics["calibration_slope"].value == pytest.approx(1, abs=0.2)
    assert "Recalibrated to 1,500 patients" in validation_document(after).chapters["Methods"][0].text


def test_a_model_is_not_validated_on_its_own_cohort(model):
    with pytest.raises(hlpl.InputError, match="this very cohort"):
        hlpl.validate(model, hlpl.read_cohort(tumours(600, 0)))


@pytest.mark.parametrize("lose", [lambda f: f.drop(columns="albumin_g_l"), lambda f: f.assign(albumin_g_l=np.nan)])
def test_an_absent_predictor_is_refused_unless_a_constant_is_declared(model, lose):
    cohort = hlpl.read_cohort(lose(tumours(150, 1)))
    with pytest.raises(hlpl.InputError, match="needs 'albumin_g_l'"):
        hlpl.validate(model, cohort)
    with pytest.raises(hlpl.InputError, match="is not a value"):
        hlpl.validate(model, cohort, constants={"albumin_g_l": "low"})
    result = hlpl.validate(model, cohort, constants={"albumin_g_l": 36})
    assert (result.values[:, 1] == 36).all()
    assert "declared constant: 36 g/L for every patient" in render_html(validation_document(result))


def test_other_units_give_the_same_validation(model):
    ours = tumours(150, 1)
    theirs = ours[["event"]].assign(
        days=ours["months"] * 30.4375,
        largest_tumour_cm=ours["largest_tumour_mm"] / 10,
        albumin_g_dl=ours["albumin_g_l"] / 10,
    )
    same, converted = (hlpl.validate(model, hlpl.read_cohort(frame)) for frame in (ours, theirs))
    np.testing.assert_allclose(converted.values, same.values)
    assert converted.metrics["brier"].value == pytest.approx(same.metrics["brier"].value, abs=1e-3)
    assert "converted from cm to mm" in converted.matches[0].source


def test_an_unstated_unit_is_asked_for(model):
    cohort = hlpl.read_cohort(tumours(150, 1).rename(columns={"largest_tumour_mm": "lesion"}))
    with pytest.raises(hlpl.InputError, match="Which unit is 'lesion' in"):
        hlpl.validate(model, cohort, columns={"largest_tumour_mm": "lesion"})


def test_the_validate_command_gives_the_numbers_of_the_api(model, tmp_path, monkeypatch, capsys):
    def run(options):
        monkeypatch.setattr(sys, "argv", ["hlpl", "validate", "m.hlpl", "c.csv", *options.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    model.save("m.hlpl")
    tumours(150, 1).drop(columns="albumin_g_l").to_csv("c.csv", index=False)
    code, _, error = run("--json")
    assert code == 2 and "--constant" in error
    code, printed, _ = run("--constant albumin_g_l=36 --recalibrate new.hlpl --report r.html --json")
    expected = hlpl.validate(model, hlpl.read_cohort("c.csv"), constants={"albumin_g_l": 36})
    assert code == 0 and json.loads(printed)["c_index"]["value"] == expected.metrics["c_index"].value
    assert hlpl.load_model("new.hlpl").card.origins and (tmp_path / "r.html").is_file()
    assert "Case mix" in run("--constant albumin_g_l=36")[1]


@pytest.fixture(scope="module")
def hospitals():
    centres = ["North"] * 19 + ["South"] * 18 + ["East", "West", "Isle"]
    frame = table(400, centre=centres, entry_year=np.repeat(np.arange(2010, 2020), 40))
    return frame, hlpl.read_cohort(frame, centre="centre", date="entry_year")


@pytest.mark.parametrize(
    ("scheme", "tested", "predictions", "trained"),
    [("thorough", 400, 800, 400), ("split", 60, 60, 280), ("date", 120, 120, 400), ("centre", 400, 400, 400)],
)
def test_each_scheme_tests_unseen_patients_and_finds_the_true_c(hospitals, scheme, tested, predictions, trained):
    settings = {"scheme": scheme, "repeats": 2, "folds": 3}
    study = hlpl.train(hospitals[1], hlpl.get_protocol("cox", evaluation=settings), workers=1)
    c_index = study.metrics["c_index"]
    assert (c_index.n, len(study.evaluation.held.rows), study.model.card.patients) == (tested, predictions, trained)
    assert c_index.low < TRUE_C < c_index.high
    assert not any(set(s.train) & set(s.test) for s in splits(hospitals[1], Evaluation(**settings), 0))


def test_the_date_split_trains_on_the_past(hospitals):
    (split,), years = splits(hospitals[1], Evaluation(scheme="date"), 0), hospitals[0]["entry_year"]
    assert (years[split.train].max(), years[split.test].min(), split.name) == (2016, 2017, "Entry from 2017")


def test_small_centres_are_pooled_and_never_divided(hospitals):
    frame, cohort = hospitals
    found = splits(cohort, Evaluation(scheme="centre"), 0)
    tested = [set(frame["centre"][split.test]) for split in found]
    assert sorted(map(sorted, tested)) == [["East", "Isle", "West"], ["North"], ["South"]]


@pytest.mark.parametrize("scheme", ["date", "centre"])
def test_a_scheme_without_its_column_is_refused(scheme):
    with pytest.raises(hlpl.InputError, match=f"needs a {scheme} column"):
        splits(hlpl.read_cohort(table()), Evaluation(scheme=scheme), 0)


def test_rubins_rules_match_a_worked_example():
    # Total variance 0.04 + 4/3 x 0.04, on 2 x 1.75² = 6.125 degrees of freedom, for which t is 2.4349.
    row = Pooled(np.array([[0.3], [0.5], [0.7]]), np.array([[0.04]])).contrasts(np.eye(1))
    margin = 2.4349 * np.sqrt(0.04 * 7 / 3)
    assert np.r_[row.low, row.value, row.high].tolist() == pytest.approx(0.5 + margin * np.r_[-1, 0, 1], 1e-3)


def test_multiple_imputation_from_sampled_matches_agrees_with_the_whole_data():
    random = np.random.default_rng(0)
    marker, noise, third = random.normal(size=(3, 20_000))
    frame = followed(0.3 * marker - 0.2 * third, marker=marker.round(2), twin=(marker + noise).round(2), third=third)
    whole = published_table(hlpl.read_cohort(frame, predictors=["marker", "twin", "third"])).pooled
    for name in ("marker", "twin", "third"):
        frame.loc[random.random(len(frame)) < 0.08, name] = np.nan
    found = published_table(hlpl.read_cohort(frame, predictors=["marker", "twin", "third"])).pooled
    np.testing.assert_allclose(found["hazard_ratio"], whole["hazard_ratio"], rtol=0.015)
    assert ((found["high"] - found["low"]) / (whole["high"] - whole["low"])).between(1, 1.25).all()


def test_multiple_imputation_recovers_the_hazard_ratio_that_complete_cases_miss():
    random = np.random.default_rng(0)
    marker, other = random.normal(size=(2, 1500))
    frame = followed(0.7 * marker + 0.5 * other, marker=marker.round(2), other=other.round(2))
    # Missing at random: given the outcome and `other`, which are both recorded.
    frame.loc[((frame["months"] < 15) == (other > 0)) & (random.random(1500) < 0.6), "marker"] = np.nan
    found = published_table(hlpl.read_cohort(frame, predictors=["marker", "other"]))
    assert found.imputations == 20 and found.complete_cases == frame["marker"].notna().sum()
    assert (found.pooled["low"] < np.exp([0.7, 0.5])).all() and (np.exp([0.7, 0.5]) < found.pooled["high"]).all()
    assert found.complete["high"][1] < np.exp(0.5)


def test_a_spline_finds_a_u_shape_and_leaves_a_line_straight():
    bent, straight = np.random.default_rng(0).uniform(-2, 2, (2, 1200)).round(2)
    cohort = hlpl.read_cohort(followed(0.4 * bent**2 + 0.4 * straight - 0.5, bent=bent, straight=straight))
    found = published_table(cohort, splines=["bent", "straight"])
    assert found.pooled["curved_p"][0] < 0.001 and found.pooled["curved_p"][1] > 0.05
    curve = next(iter(found.curves.values()))
    error = np.log(curve["high"] / curve["low"]) / 3.92
    assert (np.abs(np.log(curve["hazard_ratio"]) - 0.4 * curve["value"] ** 2) < 3 * error + 0.02).all()


@pytest.fixture(scope="module", params=["as trained", "recalibrated"])
def cox(request):
    def patients(seed):
        frame = table(400, seed)
        return frame.assign(afp_ng_ml=np.exp(4 + frame["marker"] + np.random.default_rng(9).normal(size=400)).round(1))

    fitted = hlpl.fit(hlpl.read_cohort(patients(0)), hlpl.get_protocol("cox", named={"splines": ["age"]}), workers=1)
    if request.param == "recalibrated":
        fitted = hlpl.validate(fitted, hlpl.read_cohort(patients(1))).recalibrated()
    return fitted, patients(2)[:40]


def worked_out(term, values):
    """A printed term, as a reader would compute it."""
    if term.startswith("is "):
        return values == term.removeprefix("is ")
    if floor := re.fullmatch(r"log2\(max\(value, (.+)\)\)", term):
        return np.log2(np.maximum(values, float(floor[1])))
    if spline := re.fullmatch(r"spline term (\d) of that, knots (.+)", term):
        knots = [float(knot) for knot in spline[2].split(", ")]
        own, (before, last) = knots[int(spline[1]) - 1], knots[-2:]
        cubes = [np.maximum(values - knot, 0) ** 3 for knot in (own, before, last)]
        shares = np.array([last - before, own - last, before - own]) / (last - before)
        return shares @ cubes / (last - knots[0]) ** 2
    assert term == "value"
    return values


def test_the_printed_equation_reproduces_predict(cox):
    fitted, patients = cox
    terms, baseline = (block.frame for block in training.equation(Equation.of(fitted)) if isinstance(block, Grid))
    columns = {variable.title: patients[variable.name].to_numpy() for variable in fitted.variables}
    assert {"log2", "spli", "is r", "valu"} <= set(terms["Term"].str[:4])
    total = float(terms["Coefficient"][0]) + sum(
        float(row.Coefficient) * worked_out(row.Term, columns[row.Variable]) for row in terms[1:].itertuples()
    )
    for months, survival in baseline.to_numpy():
        expected = fitted.predict(patients, [float(months)])[f"survival_{months}"]
        np.testing.assert_allclose(float(survival) ** np.exp(total), expected, atol=1e-4)


def test_reading_the_nomogram_reproduces_predict(cox):
    fitted, _ = cox
    assert all(0 <= place <= 100.001 for ruler in nomogram(Equation.of(fitted)).data for place in ruler.x)
    rulers = [dict(zip(ruler.hovertext, ruler.x, strict=True)) for ruler in nomogram(Equation.of(fitted)).data[1:]]
    *scales, totals, one_year = rulers[: len(fitted.variables) + 2]
    ticks = [list(scale)[len(scale) // 2] for scale in scales]
    points = sum(scale[tick] for scale, tick in zip(scales, ticks, strict=True))
    place = np.interp(points, list(map(float, totals)), list(totals.values()))
    read = np.interp(place, list(one_year.values()), [float(label.rstrip("%")) / 100 for label in one_year])
    patient = pd.DataFrame([[tick.replace(",", "") for tick in ticks]], columns=[v.name for v in fitted.variables])
    assert read == pytest.approx(fitted.predict(patient, [12])["survival_12"][0], abs=0.01)


@pytest.mark.parametrize("effect", [0, -0.7])
def test_adjustment_removes_confounding_and_keeps_a_true_effect(effect):
    random = np.random.default_rng(1)
    sickness = random.normal(size=2000).round(2)
    chance = 1 / (1 + np.exp(1.5 * sickness))
    treated = random.random(2000) < chance
    frame = followed(0.8 * sickness + effect * treated, sickness=sickness, treatment=np.where(treated, "B", "A"))
    found = compare_treatments(hlpl.read_cohort(frame, treatment="treatment"), Treatment(landmark=0))
    rates = np.exp(0.8 * sickness + np.array([[0], [effect]])) / 30
    means = np.average((1 - np.exp(-rates * found.horizon)) / rates, axis=1, weights=chance * (1 - chance))
    truth = means[int(found.adjusted[1].name == "B")] - means[int(found.adjusted[0].name == "B")]
    crude, adjusted = found.crude[1].difference, found.adjusted[1].difference
    assert adjusted.low < truth < adjusted.high and abs(crude.value - truth) > 8
    assert found.balance["before"].max() > 1 and found.balance["after"].max() < 0.02


def test_the_landmark_removes_immortal_time():
    random = np.random.default_rng(0)
    frame = followed(np.full(2000, 0.7), marker=random.normal(size=2000).round(2))
    frame["treatment"] = np.where((random.random(2000) < 0.5) & (frame["months"] >= 6), "B", "A")  # given at 6 months
    cohort = hlpl.read_cohort(frame, treatment="treatment")
    naive, fair = (compare_treatments(cohort, Treatment(landmark=months)) for months in (0, 6))
    assert abs(naive.adjusted[1].difference.value) > 4
    assert fair.adjusted[1].difference.low < 0 < fair.adjusted[1].difference.high
    assert fair.before_landmark == (frame["months"] < 6).sum()


def test_competing_events_give_cumulative_incidence():
    random = np.random.default_rng(0)
    times = np.vstack([random.exponential(40, (2, 2000)), random.uniform(30, 90, 2000)])
    frame = pd.DataFrame({"months": times.min(axis=0).round(2), "status": (times.argmin(axis=0) + 1) % 3})
    frame = frame.assign(marker=random.normal(size=2000).round(2), treatment=random.choice(["A", "B"], 2000))
    cohort = hlpl.read_cohort(frame, event="status", event_value=1, competing_value=2, treatment="treatment")
    truth = (1 - np.exp(-36 / 20)) / 2  # 42%, where 1 - Kaplan-Meier would give 59%
    _, plot, grid, *_ = treatment.by_treatment(cohort, Stages.final(cohort, hlpl.get_protocol("cox"), 0).timeline)
    assert plot.title == "Cumulative incidence of the event by treatment"
    assert [int(cell[:2]) / 100 for cell in grid.frame["Incidence at 36 months"]] == pytest.approx(
        [truth] * 2, abs=0.04
    )
    for arm in compare_treatments(cohort, Treatment(landmark=0)).adjusted:
        assert np.interp(36, arm.months, arm.survival[0]) == pytest.approx(1 - 2 * truth, abs=0.04)
    assert hlpl.fit(cohort, "cox", workers=1).predict(frame, 36)["risk_36"].mean() == pytest.approx(truth, abs=0.03)


def test_the_papers_experiments_find_the_planted_marker(monkeypatch):
    monkeypatch.setattr(trials, "_SIZES", (4, 7))
    monkeypatch.setattr(trials, "_CLUSTERS", (2, 4))
    monkeypatch.setattr(
        trials, "get_protocol", lambda *name, **own: hlpl.get_protocol(*name, **own).changed(evaluation={"folds": 3})
    )
    found = trials.run_experiments(hlpl.read_cohort(table(150, treatment=["A", "B"]), treatment="treatment"))
    assert found.methods["Cox proportional hazards"]["c_index"].value == pytest.approx(TRUE_C, abs=0.07)
    assert len(found.phases) == 7 and set(found.by_treatment["group"]) == {"A", "B"}
    assert set(found.by_clusters["group"]) == {"k = 2", "k = 4"}
    assert found.by_clusters["training_patients"].unique().tolist() == [60, 105]
    assert [own.variables[own.ranked()[0]].name for own in found.explanations.values()] == ["marker"] * 3
    blocks = experiments.methods(found) + experiments.training_size(found) + experiments.tree_explanations(found)
    pairs = {name: np.triu(strengths, 1).max() for name, strengths in found.interactions.items()}
    assert pairs["Gradient boosting"] < 1e-12 < pairs["Random forest"]  # trees that split once cannot interact
    assert sum(isinstance(block, Plot) for block in blocks) == 13
