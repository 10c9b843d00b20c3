"""The published scores against worked cases, against their use in a public cohort, and on partly known patients."""

import csv
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from score_cases import CASES

from hlpl_core.clinical.dictionary import CONCEPTS, GROUPS
from hlpl_core.clinical.scores import INPUTS, SCORES, T_CATEGORIES, account, compute_all
from hlpl_core.clinical.scores.liver import meld_3_survival
from hlpl_core.clinical.scores.surveillance import galad_probability
from hlpl_core.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)

POSITIONS = {
    "sex": {"female": 0, "male": 1},
    "ascites": {"none": 0, "mild": 1, "severe": 2},
    "encephalopathy": {"0": 0, "1": 1, "2": 1, "3": 2, "4": 2},
    "child_pugh_class": {"A": 0, "B": 1, "C": 2},
    "grade": {"1": 0, "2": 1, "3": 2, "4": 3},
    "albi_grade": {"1": 0, "2": 1, "3": 2},
}
CONFINED = {"macrovascular_invasion": 0, "extrahepatic_spread": 0}
LIVER = {"bilirubin": 20, "albumin": 34, "inr": 1.2, "ascites": 1, "encephalopathy": 0}


def patient_of(case):
    patient = {}
    for name, text in case.items():
        key, _, unit_name = name.replace("per_", "per ").partition(":")
        patient[key] = POSITIONS[key][text] if key in POSITIONS else float(text)
        if unit_name == "10⁴/µL":  # not in the dictionary, so it goes by way of cells per µL
            patient[key], unit_name = patient[key] * 1e4, "per µL"
        if unit_name:
            patient[key] *= CONCEPTS[key].find_unit(unit_name).in_base
    if "massive" in patient:
        patient["morphology"] = 2 if patient.pop("massive") else float(patient["tumour_count"] > 1)
    return patient


def columns(*patients):
    keys = {key for patient in patients for key in patient}
    return {key: np.array([patient.get(key, np.nan) for patient in patients], dtype=float) for key in keys}


def outputs(result):
    return np.array([result.value, result.group, result.risk, *result.extra.values()])


@pytest.mark.parametrize(("name", "case", "value", "group"), CASES, ids=[case[0] for case in CASES])
def test_worked_case(name, case, value, group):
    patient = patient_of(case)
    first = next(iter(patient.values()))
    if name.endswith("_group"):
        score = SCORES[name.removesuffix("_group")]
        assert score.group_names[int(score.bands.position(first))] == group
    elif name.startswith("convert_to_"):
        per = CONCEPTS["creatinine"].find_unit("mg/dL").in_base if name.endswith("creatinine_mg_dl") else 1
        assert first / per == pytest.approx(float(value), abs=1e-4)
    elif second_output := {"meld_3_survival_90d": meld_3_survival, "galad_probability": galad_probability}.get(name):
        assert second_output(first) == pytest.approx(float(value), abs=1e-4)
    else:
        score = SCORES[name]
        result = score.compute(columns(patient))
        if name == "ajcc8":
            assert T_CATEGORIES[int(result.extra["t_category"][0])] == value
        else:
            assert result.value[0] == pytest.approx(np.nan if value == "_" else float(value), abs=1e-4, nan_ok=True)
        assert ("_" if np.isnan(result.group[0]) else score.group_names[int(result.group[0])]) == group
        told = account(score, patient)
        assert told.working and not told.needs
        assert group == "_" or group.lower() in told.headline.lower()


def test_every_score_has_a_worked_case():
    assert len(CASES) == 220
    assert set(SCORES) <= {case[0] for case in CASES}


def test_agreement_with_the_warsaw_authors(public):
    rows = list(csv.DictReader((public / "raw/waw_tace.csv").read_text(encoding="utf-8-sig").splitlines()))

    def column(name):
        return np.array([float(row[name] or "nan") for row in rows])

    results = compute_all(
        {
            "albumin": column("lab_albumin") * 10,
            "bilirubin": column("lab_bilirubin") * 17.1,
            "afp": column("lab_afp"),
            "tumour_count": column("lesions_number"),
            "tumour_size": np.nanmax([column(f"lesion{i}_diameter") for i in (1, 2, 3)], axis=0) / 10,
        }
    )
    assert (results["hap"].value == column("hap_score")).sum() == 232
    assert np.isclose(results["six_and_twelve"].value, column("6_12")).sum() == 230
    assert (results["albi_tae"].value == column("albi_tae")).sum() == 231
    assert (results["mhap2"].value == column("mhap_2")).sum() == 232


def test_inputs_follow_the_dictionary_and_are_all_used():
    for entry in INPUTS.values():
        assert entry.group in GROUPS
        assert entry.possible[0] <= entry.usual[0] < entry.usual[1] <= entry.possible[1]
        if entry.key in CONCEPTS and not entry.levels:
            assert entry.unit == CONCEPTS[entry.key].units[0].name
    assert {key for score in SCORES.values() for key in score.inputs} == set(INPUTS)


@pytest.mark.parametrize(
    ("key", "patient", "headline", "needs"),
    [
        ("milan", {"macrovascular_invasion": 1}, "Beyond the criteria", ()),
        ("milan", {"nodal_spread": 1}, "Beyond the criteria", ()),
        ("milan", {"tumour_size": 6}, "Beyond the criteria", ()),
        ("milan", {"tumour_count": 1, "tumour_size": 2}, None, tuple(CONFINED)),
        ("ucsf", {"tumour_count": 2, "tumour_size": 4, **CONFINED}, "Within the criteria", ()),
        ("ucsf", {"tumour_count": 3, "tumour_size": 4, **CONFINED}, None, ("total_diameter",)),
        ("ucsf", {"tumour_count": 3, "tumour_size": 4, "total_diameter": 3, **CONFINED}, None, ("total_diameter",)),
        ("hangzhou", {"tumour_count": 1, "tumour_size": 9, "afp": 5, **CONFINED}, None, ("grade",)),
        ("up_to_seven", {"tumour_count": 0, "microvascular_invasion": 1}, "0.0, beyond the criteria", ()),
        ("bclc_2022", {"ecog": 4}, "Stage D", ()),
        ("bclc_2022", {"tumour_count": 0, "ecog": 0, **LIVER, **CONFINED}, None, ()),
        ("child_pugh", {**LIVER, "child_pugh_class": 2}, "7 points, class B", ()),
        ("child_pugh", {"child_pugh_score": 10}, "10 points, class C", ()),
        (
            "child_pugh",
            {"child_pugh_class": 0},
            "Class A",
            ("ascites", "encephalopathy", "bilirubin", "albumin", "inr"),
        ),
        ("hap", {"albumin": 30, "bilirubin": 30, "afp": 500}, "Group D", ("tumour_size",)),
        ("hap", {"albumin": 40, "bilirubin": 10, "afp": 5}, None, ("tumour_size",)),
        ("meld", {"bilirubin": 10, "inr": 1, "creatinine": 70}, None, ("dialysis",)),
        ("meld_na", {"bilirubin": 10, "inr": 1, "creatinine": 70, "dialysis": 0}, "6 points", ()),
        ("apri", {"ast": 40, "platelets": 200}, "0.50, low", ()),
        ("albi", {"bilirubin": 10, "albumin": 38.3}, "−2.595, grade 2", ()),
        ("albi", {"bilirubin": 10, "albumin": 3.8}, None, ("albumin",)),
        ("agr", {"albumin": 45, "total_protein": 40}, None, ()),
        ("erasl_pre", {"sex": 0, "albi_grade": 0, "afp": 0, "tumour_count": 1, "tumour_size": 2}, None, ()),
        ("six_and_twelve", {"tumour_count": 0, "tumour_size": 3}, None, ("tumour_count", "tumour_size")),
    ],
)
def test_partly_known_patient(key, patient, headline, needs):
    told = account(SCORES[key], patient)
    assert (told.headline, told.needs) == (headline, needs)


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("afp_french", {"macrovascular_invasion": 1}),
        ("six_and_twelve", {"ecog": 1}),
        ("six_and_twelve", {"child_pugh_score": 8}),
        ("retreat", {"tumour_count": 4}),
        ("meld_3", {"age": 15}),
    ],
)
def test_published_figures_are_withheld_outside_the_population(key, change):
    patient = {"tumour_count": 2, "tumour_size": 3, "afp": 10}
    assert account(SCORES[key], patient).not_applicable is None
    told = account(SCORES[key], patient | change)
    assert told.not_applicable and told.meaning == SCORES[key].about
    assert SCORES[key].compute(columns(patient | change)).outside.all()


def test_working_and_caveats():
    assert account(SCORES["albi"], LIVER).working[1] == "0.66 × log10(20) − 0.085 × 34 = −2.0313"
    assert "Albumin 34 g/L (≥ 28 and ≤ 35) scores 2" in account(SCORES["child_pugh"], LIVER).working
    patient = {"tumour_count": 1, "tumour_size": 2, "ecog": 0, **LIVER, **CONFINED}
    assert "clinical judgement" in account(SCORES["bclc_2022"], patient).meaning
    assert "size and number only" in account(SCORES["up_to_seven"], patient).meaning
    assert account(SCORES["galad"], patient).not_applicable


def test_risk_is_higher_for_the_worse_patient():
    shared = {"tumour_count": 1, "tumour_size": 4, "total_protein": 70, **CONFINED}
    results = compute_all(columns(shared | {"afp": 5, "albumin": 45}, shared | {"afp": 5000, "albumin": 25}))
    for key in ("agr", "metroticket2_survival_5y", "metroticket2_criteria", "afp_french"):
        assert results[key].risk[0] < results[key].risk[1]


@pytest.mark.parametrize("filler", [np.nan, np.inf, -1])
def test_nothing_known_gives_nothing(filler):
    for result in compute_all({key: np.full(2, filler) for key in INPUTS}).values():
        assert np.isnan(outputs(result)).all() and not result.outside.any()


def test_empty_form_asks_for_inputs():
    for score in SCORES.values():
        told = account(score, {})
        assert told.headline is None and told.not_applicable is None
        assert told.needs and set(told.needs) <= set(score.inputs)


def test_unequal_lengths_are_refused():
    with pytest.raises(InputError, match="one length"):
        compute_all({"age": np.ones(2), "afp": np.ones(3)})


@st.composite
def patients(draw):
    """A patient whose values agree with each other, and the same patient with some left out."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    full = {}
    for key, entry in INPUTS.items():
        low, high = entry.usual
        if entry.levels:
            full[key] = random.integers(len(entry.levels)) * (random.random() < 0.4)
        else:
            value = math.exp(random.uniform(math.log(max(low, 0.6)), math.log(high)))
            full[key] = round(value, 0 if entry.whole else 1)
    full["total_diameter"] = min(100, full["tumour_size"] * random.uniform(1, full["tumour_count"]))
    full["extrahepatic_spread"] = max(full["nodal_spread"], full["distant_spread"])
    full["vascular_invasion"] = max(full["macrovascular_invasion"], full["microvascular_invasion"])
    child_pugh, albi = (SCORES[key].compute(columns(full)) for key in ("child_pugh", "albi"))
    full.update(child_pugh_score=child_pugh.value[0], child_pugh_class=child_pugh.group[0], albi_grade=albi.group[0])
    # These two have a stated reading when missing, so leaving them out may change an answer.
    kept = {"ast_upper_limit"} | ({"microvascular_invasion"} if full["microvascular_invasion"] else set())
    return full, [{key: full[key] for key in full if key in kept or random.random() < s} for s in (0.3, 0.6, 0.8, 0.9)]


@quick
@given(patients())
def test_a_missing_input_never_changes_an_answer(drawn):
    full, partial = drawn
    for key, result in compute_all(columns(full, *partial)).items():
        answers = outputs(result)
        assert ((answers == answers[:, :1]) | np.isnan(answers)).all(), key
        assert result.outside[0] or not result.outside.any(), key


@settings(quick, max_examples=10)
@given(patients())
def test_a_cohort_and_its_single_patients_agree(drawn):
    cohort = [drawn[0], *drawn[1]]
    for key, together in compute_all(columns(*cohort)).items():
        for row, patient in enumerate(cohort):
            alone = outputs(SCORES[key].compute(columns(patient)))[:, 0]
            np.testing.assert_allclose(alone, outputs(together)[:, row], err_msg=key)
            told = account(SCORES[key], patient)
            assert (told.headline is None) == np.isnan(alone[:2]).all()
            assert told.headline or told.needs or told.working
            assert not set(told.needs) & set(patient)
            assert not any(" –" in line or "nan" in line.split() for line in told.working)
