import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import notices, table, variable

import hlpl_core as hlpl
from hlpl_core.cohort.cells import level_key, read_levels, read_numbers
from hlpl_core.cohort.notice import changed_cells
from hlpl_core.cohort.settings_file import settings_text
from hlpl_core.cohort.template import blank_template
from hlpl_core.storage import csv_text

FRAME = table(200)
RANDOM = np.random.default_rng(1)
EARLY = RANDOM.random(200) < 0.4
SPREAD = RANDOM.lognormal(0, 0.3, 200)


def read(name, cells, **options):
    cohort = hlpl.read_cohort(table(200, **{name: cells}), **options)
    return cohort, *variable(cohort, name)


@given(st.floats(-1e9, 1e9), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_in_any_convention(value, marks):
    written = f"{value:,.2f}".translate(str.maketrans(",.", marks))
    assert read_numbers(pd.Series([written]), None).values[0] == pytest.approx(round(value, 2))


@given(
    st.lists(
        st.one_of(st.text(max_size=8), st.floats(), st.integers(-(10**6), 10**6), st.none(), st.booleans()),
        min_size=1,
        max_size=8,
    )
)
def test_no_cell_breaks_the_parsers(cells):
    column = pd.Series(cells, dtype=object)
    numbers, levels = read_numbers(column, "."), read_levels(column)
    assert not np.isinf(numbers.values).any()
    assert np.isnan(numbers.values[numbers.unreadable]).all()
    assert list(map(level_key, levels.labels)) == levels.keys


@pytest.mark.parametrize("blank", ["?", ".", "NA", "[Not Available]", "'--", "Unknown", " n/a ", "-"])
def test_missing_spellings(blank):
    for name, cells in (("lab", [blank, 1.5, 2.5, 3.5]), ("word", [blank, "a", "b", "c"])):
        cohort, _, values = read(name, cells)
        assert np.isnan(values).sum() == 50
        assert not notices(cohort, "Text among numbers")


@pytest.mark.parametrize(
    ("name", "cells", "levels"),
    [
        ("inflammation", ["Severe", "None", "Mild"], ("None", "Mild", "Severe")),
        (
            "stage",
            ["Stage III", "Stage II", "Stage II", "stage ii ", "STAGE II", "Stage I"],
            ("Stage I", "Stage II", "Stage III"),
        ),
        ("pT", ["T3a", "T1", "TX", "T2", "T4"], ("T1", "T2", "T3a", "T4")),
        ("BCLC", ["B", "0", "C", "A"], ("0", "A", "B", "C")),
        ("band", [">400", "<20", "20-400"], ("<20", "20-400", ">400")),
    ],
)
def test_levels_in_their_natural_order(name, cells, levels):
    _, found, _ = read(name, cells)
    assert (found.kind, found.levels) == ("ordered", levels)


def test_plus_and_minus_are_levels():
    assert read("hbsag", ["+", "-"])[1].levels == ("-", "+")


def test_bounds_and_stray_words_stay_numeric_and_are_listed():
    cohort, found, values = read("AFP", [">1210", "<0.6", "haemolysed", *(SPREAD[3:] * 20).round(1)])
    assert found.kind == "number"
    np.testing.assert_array_equal(values[:3], [1210, 0.6, np.nan])
    assert set(changed_cells(cohort.notices)["As written"]) == {">1210", "<0.6", "haemolysed"}


def test_a_lone_thousands_comma_is_asked_about():
    frame = FRAME.assign(dose=np.resize(["1,210", "45", "300", "7"], 200))
    with pytest.raises(hlpl.InputError, match="thousands or decimals"):
        hlpl.read_cohort(frame)
    assert variable(hlpl.read_cohort(frame, decimal="."), "dose")[1][0] == 1210


def test_scales_that_cannot_overlap_are_converted_and_can_be_undone():
    cells = (150 * SPREAD).round() * np.where(EARLY, 1000, 1)
    cohort, found, values = read("Platelets", cells)
    np.testing.assert_allclose(values, (150 * SPREAD).round())
    assert found.unit == "10⁹/L"
    np.testing.assert_allclose(read("Platelets", cells, **notices(cohort, "Mixed units")[0].fixes[0].change)[2], cells)


@pytest.mark.parametrize(("name", "factor"), [("bilirubin", 17.1), ("unlisted", 1000)])
def test_scales_that_may_overlap_are_asked_about(name, factor):
    cells = SPREAD * np.where(EARLY, factor, 1)
    cohort, _, values = read(name, cells)
    asked = next(notice for notice in notices(cohort, "Mixed units") if notice.severity == "ask")
    np.testing.assert_allclose(values, cells)
    np.testing.assert_allclose(read(name, cells, **asked.fixes[0].change)[2], SPREAD)


def test_inr_in_seconds_becomes_missing():
    cohort, _, values = read("INR", SPREAD**0.3 * np.where(EARLY, 11, 1))
    assert (np.isnan(values) == EARLY).all()
    assert "seconds" in notices(cohort, "Impossible values")[0].message


def test_placeholders_and_negative_measurements_become_missing():
    for name in ("unlisted", "AST"):
        assert np.isnan(read(name, np.where(EARLY, -999, 40 * SPREAD))[2]).sum() == EARLY.sum()
    assert not np.isnan(read("ALBI", -2 * SPREAD)[2]).any()


def test_an_unclear_unit_is_asked_and_a_match_can_be_corrected():
    cohort, found, _ = read("tumour size", 9 * SPREAD)
    assert (found.concept, found.unit, found.confirmed) == ("tumour_size", "", False)
    confirmed = read("tumour size", 9 * SPREAD, **notices(cohort, "Unit")[0].fixes[1].change)[1]
    assert (confirmed.unit, confirmed.confirmed) == ("mm", True)
    assert read("tumour size", 9 * SPREAD, columns={"tumour size": {"concept": "none"}})[1].direction == 0


def test_look_alike_codes_are_not_taken_for_measurements():
    assert read("child_pugh", [1, 2, 3])[1].concept == "child_pugh_class"
    assert read("AFP", [1, 2, 3])[1].unit == ""
    assert read("lesion1_diameter", 30 * SPREAD)[1].concept is None
    assert read("Lymphocytes (%)", 30 * SPREAD)[1].concept is None


def test_blank_where_not_applicable_is_never_imputed():
    lesions = RANDOM.integers(1, 4, 200)
    cohort = hlpl.read_cohort(FRAME.assign(lesions=lesions, second=np.where(lesions > 1, 20 * SPREAD, np.nan)))
    found, values = variable(cohort, "second")
    assert found.optional and (values[lesions == 1] == 0).all()


@pytest.mark.parametrize(
    "leak",
    [
        {"x1": 1 - FRAME["event"]},
        {"x1": np.where(FRAME["event"], "late", "fine")},
        {"x1": FRAME["months"] * 30.4},
        {"x1": np.log1p(FRAME["months"])},
        {"x1": np.where(FRAME["event"], RANDOM.choice(["liver", "cancer", "other"], 200), None)},
        {"x1": FRAME["event"] | EARLY},
        {"x1": FRAME["event"] & (FRAME["months"] < 12)},
        {"x1": FRAME["months"] * np.where(EARLY, RANDOM.uniform(0.1, 0.9, 200), 1), "x2": EARLY},
    ],
)
def test_a_restated_outcome_is_left_out_whatever_its_name(leak):
    cohort = hlpl.read_cohort(FRAME.assign(**leak))
    assert set(cohort.left_out) == set(leak)
    back = hlpl.read_cohort(FRAME.assign(**leak), include="x1")
    assert "x1" not in back.left_out or back.columns["x1"].unusable


def test_a_merely_strong_predictor_is_only_pointed_out():
    cohort, *_ = read("score", -np.log(FRAME["months"] + 1) + FRAME["event"] / 2 + RANDOM.normal(0, 0.5, 200))
    assert notices(cohort, "Very strong predictor")[0].column == "score"


def test_identifiers_text_dates_and_centres_are_left_out():
    extra = {
        "Name": [f"Person {n}" for n in range(200)],
        "serial": np.arange(200) + 5000,
        "remark": [f"seen in clinic {n % 150}" for n in range(200)],
        "seen": pd.date_range("2015-01-01", periods=200).strftime("%d/%m/%Y"),
        "hospital": ["North", "South"],
        "year_of_surgery": [2011, 2012, 2013],
    }
    cohort = hlpl.read_cohort(table(200, **extra))
    assert set(cohort.left_out) == set(extra)
    assert (cohort.settings.centre, cohort.settings.date) == ("hospital", "year_of_surgery")


def test_the_moment_of_prediction_decides_what_is_known():
    frame = table(200, mvi=["yes", "no", "no"], doses=[1, 2, 3, 4])
    assert not hlpl.read_cohort(frame, moment="after surgery").left_out
    assert set(hlpl.read_cohort(frame, moment="before surgery", known_later="doses").left_out) == {"mvi", "doses"}


def test_missingness_that_predicts_the_outcome_is_reported():
    gaps = RANDOM.random(200) < np.where(FRAME["months"] < 12, 0.7, 0.1)
    assert notices(read("lab", np.where(gaps, np.nan, SPREAD))[0], "Telling missingness")


def test_saved_settings_rerun_and_carry_over_to_a_later_export(tmp_path):
    frame = FRAME.assign(event=np.where(FRAME["event"], "x", "o"))
    cohort = hlpl.read_cohort(frame, event_value="x", exclude="age", columns={"colour": {"kind": "ordered"}})
    path = tmp_path / "settings.toml"
    path.write_text(settings_text(cohort, {}, 0))
    later = frame.assign(newcomer=SPREAD).drop(columns="age")
    assert hlpl.read_cohort(later, settings=path).fingerprint == cohort.fingerprint
    with pytest.raises(hlpl.InputError, match="'lost', which the settings do not cover"):
        hlpl.read_cohort(later.assign(event=["lost", *frame["event"][1:]]), settings=path)


def test_the_cleaned_cohort_and_the_template_read_back(cohort):
    again = hlpl.read_cohort(cohort.to_frame())
    assert (again.fingerprint, again.simulated) == (cohort.fingerprint, True)
    template = (
        blank_template().reindex(range(200)).assign(**{"Survival months": FRAME["months"], "Death": FRAME["event"]})
    )
    assert hlpl.read_cohort(template.assign(**{"Bilirubin (umol/L)": 9 * SPREAD})).variables[0].unit == "µmol/L"


def test_exports_keep_formulas_inert():
    assert csv_text(pd.DataFrame({"=a": ["=1+1", "@x", "-"], "n": [-1, 2, 3]})) == "'=a,n\n'=1+1,-1\n'@x,2\n-,3\n"
