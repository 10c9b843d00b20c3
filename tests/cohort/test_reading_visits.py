"""Files with a row for each visit."""

import json

import numpy as np
import pandas as pd
import pytest
from test_docs import run_command

import hlpl_core as hlpl
from hlpl_core.cohort.demos.simulator_visits import embolisations
from hlpl_core.cohort.patients.visit_times import read_visit_times
from hlpl_core.cohort.rare_levels import without_rare_levels
from hlpl_core.cohort.settings_file import parse_settings, settings_text
from hlpl_core.cohort.table import frame_table
from hlpl_core.errors import InputError, Question

LONG = embolisations(120, seed=1).frame.rename(columns={"simulated_patient": "patient_id"})
BY_PATIENT = LONG.groupby("patient_id")
NUMBER = BY_PATIENT.cumcount()
IS_LAST = BY_PATIENT.cumcount(ascending=False) == 0
OUTCOME = ["os_months", "os_status"]
FIXED = [*OUTCOME, "age_years", "sex", "macrovascular_invasion"]
MONTH = 365.25 / 12
BUSY = LONG.index[LONG.patient_id == BY_PATIENT.size().idxmax()]  # one patient's rows


def read(frame, **options):
    return hlpl.read_cohort(frame, **{"visit": "visit_month"} | options)


def asked(frame, **options):
    with pytest.raises(Question) as question:
        read(frame, **options)
    return question.value


def said(cohort):
    return " ".join(notice.message for notice in cohort.notices)


def with_cell(row, name, value):
    frame = LONG.astype({name: object})
    frame.loc[row, name] = value
    return frame


COHORT = read(LONG)


def test_columns_hold_the_baseline_and_visits_the_rest():
    first = LONG[NUMBER == 0]
    assert list(COHORT.ids) == list(first.patient_id) and f"{len(LONG):,} visits" in COHORT.summary
    np.testing.assert_array_equal(COHORT.outcome.months, first.os_months)
    np.testing.assert_array_equal(COHORT.columns["afp_ng_ml"].values, first.afp_ng_ml)
    np.testing.assert_array_equal(COHORT.visits.months, LONG.visit_month)
    np.testing.assert_array_equal(COHORT.visits.values["afp_ng_ml"], LONG.afp_ng_ml)
    assert set(COHORT.visits.values) == {"afp_ng_ml", "largest_tumour_cm", "albumin_g_l", "bilirubin_umol_l"}


@pytest.mark.parametrize(
    "frame",
    [
        LONG.sort_values(["patient_id", "visit_month"], ascending=[True, False]),
        LONG.sort_values("visit_month", kind="stable"),
        LONG.assign(**{name: LONG[name].where(NUMBER == 0) for name in FIXED}),
        LONG.assign(**{name: LONG[name].where(IS_LAST, "NA") for name in OUTCOME}),
        LONG.assign(age_years=LONG.age_years + LONG.visit_month // 12),
        LONG.assign(visit_month=LONG.visit_month.astype(object).where(NUMBER > 0, "Baseline")),
        pd.concat([LONG.drop(columns=OUTCOME), LONG[IS_LAST][["patient_id", *OUTCOME]]]),
    ],
    ids=["latest first", "by time", "first row", "last row", "ageing", "in words", "own row"],
)
def test_every_layout_gives_the_same_cohort(frame):
    assert read(frame).fingerprint == COHORT.fingerprint


def test_several_rows_may_be_visits_even_where_only_the_last_has_an_outcome():
    frame = LONG.assign(visit_no=NUMBER, **{name: LONG[name].where(IS_LAST) for name in OUTCOME})
    answers = asked(frame, visit=None).answers
    assert [answer.label for answer in answers if "visit" in answer.change] == [
        "These are visits, timed by 'visit_month'"
    ]
    assert hlpl.read_cohort(frame, **answers[0].change).fingerprint == COHORT.fingerprint
    assert "numbered" in asked(frame, visit="visit_no").message


def test_either_file_of_a_join_may_come_first_and_a_patient_with_no_visit_stays():
    patients = LONG[NUMBER == 0][["patient_id", *FIXED]]
    visits = LONG.drop(columns=FIXED)
    whole = read(LONG[[*visits, *FIXED]])
    assert read(patients, join=visits).fingerprint == read(visits, join=patients).fingerprint == whole.fingerprint
    assert asked(patients, join=visits, visit=None).answers[0].change["visit"] == "visit_month"
    cohort = read(patients, join=visits.drop(BUSY))
    assert len(cohort) == 120 and cohort.ids[-1] == LONG.patient_id[BUSY[0]]
    assert cohort.columns["age_years"].values[-1] == LONG.age_years[BUSY[0]]
    assert np.isnan(cohort.columns["afp_ng_ml"].values[-1]) and cohort.visits.recorded == len(LONG) - len(BUSY)
    assert "unknown at their baseline" in said(cohort) and "no time" not in said(cohort)


def test_dates_count_from_the_start_or_else_from_the_first_visit():
    start = pd.Timestamp("2015-03-01") + pd.to_timedelta(BY_PATIENT.ngroup() * 9, "D")

    def dated(months):
        return (start + pd.to_timedelta((months * MONTH).round(), "D")).dt.strftime("%d/%m/%Y")

    frame = LONG.assign(seen=dated(LONG.visit_month)).drop(columns="visit_month")
    later = frame.assign(diagnosis_date=dated(0 * NUMBER)).drop(BUSY[0])
    spans = later.assign(last_contact_date=dated(LONG.os_months)).drop(columns="os_months")
    expected = LONG.visit_month.mask(LONG.index == BUSY[0], 0)
    for sheet in (frame, later, spans):
        cohort = read(sheet, visit="seen")
        np.testing.assert_allclose(cohort.visits.months, expected, atol=0.02)
    unstarted = frame.assign(last_contact_date=dated(LONG.os_months)).drop(columns="os_months")
    change = asked(unstarted, visit="seen").answers[0].change
    cohort = read(unstarted, visit="seen", end="last_contact_date", **change)
    np.testing.assert_allclose(cohort.outcome.months, COHORT.outcome.months, atol=0.02)
    times = read_visit_times(frame_table(later.drop(columns=OUTCOME)), "patient_id", "seen", None)
    np.testing.assert_allclose(times.months, LONG.visit_month.drop(BUSY[0]), atol=0.02)
    assert list(times.ids[times.patient]) == list(later.patient_id)


def test_the_unit_is_the_headers_or_the_follow_ups_and_is_asked_where_it_cannot_be():
    in_days = LONG.assign(visit_month=LONG.visit_month * MONTH)
    cohort = read(in_days.rename(columns={"visit_month": "visit_day"}), visit="visit_day")
    np.testing.assert_allclose(cohort.visits.months, LONG.visit_month)
    assert read(LONG.rename(columns={"visit_month": "when"}), visit="when").fingerprint == COHORT.fingerprint
    unnamed = in_days.rename(columns={"visit_month": "when"})
    answer = next(answer for answer in asked(unnamed, visit="when").answers if "days" in answer.label)
    assert read(unnamed, visit="when", **answer.change).fingerprint == cohort.fingerprint
    assert "very first part" in asked(unnamed.assign(when=LONG.visit_month / 12), visit="when").message


@pytest.mark.parametrize(
    ("time", "words"), [(500, "after the end"), (-7, "over a month before"), (None, "no time"), ("soon", "no time")]
)
def test_a_visit_outside_follow_up_is_left_out_and_named(time, words):
    cohort = read(with_cell(BUSY[2], "visit_month", time))
    assert cohort.fingerprint == read(LONG.drop(BUSY[2])).fingerprint
    notice = next(notice for notice in cohort.notices if words in notice.message)
    assert list(notice.cells.index) == [BUSY[2] + 1] and not cohort.dropped


def test_baseline_is_within_a_month_of_the_start_and_never_a_later_value():
    assert read(with_cell(BUSY[0], "visit_month", -0.3)).fingerprint == COHORT.fingerprint
    patient = BY_PATIENT.ngroup()[BUSY[0]]
    for frame in (LONG.drop(BUSY[0]), with_cell(BUSY[0], "afp_ng_ml", None)):
        cohort = read(frame)
        assert np.isnan(cohort.columns["afp_ng_ml"].values[patient])
        np.testing.assert_array_equal(cohort.visits.values["afp_ng_ml"][BUSY[1:]], LONG.afp_ng_ml[BUSY[1:]])


def test_of_two_visits_at_one_time_the_later_row_wins():
    again = LONG.loc[[BUSY[0]]].assign(afp_ng_ml=4321.0, albumin_g_l=np.nan)
    cohort = read(pd.concat([LONG, again]))
    assert len(cohort.visits) == len(LONG) and "later row wins" in said(cohort)
    assert cohort.fingerprint == read(with_cell(BUSY[0], "afp_ng_ml", 4321.0)).fingerprint


def test_outcomes_that_differ_are_asked_about():
    running = LONG.assign(os_status=LONG.os_status.where(IS_LAST, "Alive"))
    assert read(running, **asked(running).answers[0].change).fingerprint == COHORT.fingerprint
    slip = with_cell(BUSY[1], "os_months", 3)
    question = asked(slip)
    assert "1 patient disagree in 'os_months'" in question.message
    assert len(read(slip, **question.answers[1].change)) == 119
    mended = read(slip, rows={BUSY[1] + 1: {"values": {"os_months": LONG.os_months[BUSY[0]]}}})
    assert mended.fingerprint == COHORT.fingerprint


def test_nothing_that_tells_of_later_visits_is_a_predictor():
    months = BY_PATIENT.visit_month
    lesion = (LONG.visit_month > 0) & (LONG.os_status == "Dead") & (LONG.os_months - LONG.visit_month < 9)
    telling = {
        "a": NUMBER + 1,
        "b": (LONG.visit_month * MONTH).round(),
        "c": months.diff().fillna(0),
        "d": -months.diff(-1),
        "e": months.transform("size"),
        "f": months.transform("max"),
        "g": BY_PATIENT.afp_ng_ml.transform("max"),
        "h": BY_PATIENT.albumin_g_l.transform("last"),
        "i": lesion.groupby(LONG.patient_id).transform("max").astype(int),
        "j": (IS_LAST & (LONG.os_status == "Dead")).astype(int),
        "k": LONG.os_months - LONG.visit_month,
        "visit_kind": np.random.default_rng(0).choice(["planned", "urgent"], len(LONG)),
    }
    real = {"new_lesion": lesion.astype(int), "first_marker": BY_PATIENT.afp_ng_ml.transform("first")}
    cohort = read(LONG.assign(**telling, **real))
    assert set(cohort.predictor_names) == {*COHORT.predictor_names, *real}
    assert not cohort.columns["new_lesion"].values.any() and cohort.visits.values["new_lesion"].sum() == lesion.sum()
    with pytest.raises(InputError, match="times the visits"):
        read(LONG, include="visit_month")


def test_filters_and_corrections_keep_the_visits_true():
    small = LONG.patient_id[(NUMBER == 0) & (LONG.largest_tumour_cm < 6)]
    assert read(LONG, where="largest_tumour_cm<6").fingerprint == read(LONG[LONG.patient_id.isin(small)]).fingerprint
    assert read(LONG, where="visit_month<=12").fingerprint == read(LONG[LONG.visit_month <= 12]).fingerprint
    late_test = LONG.assign(marker=LONG.afp_ng_ml.where(LONG.visit_month > 12))
    assert read(late_test, where="visit_month<=12").left_out["marker"]
    assert read(LONG, rows={BUSY[3] + 1: {"exclude": True}}).fingerprint == read(LONG.drop(BUSY[3])).fingerprint
    assert read(LONG, rows={BUSY[0] + 1: {"exclude": True}}).fingerprint == read(LONG.drop(BUSY)).fingerprint
    corrected = read(LONG, rows={BUSY[3] + 1: {"values": {"afp_ng_ml": 7, "os_months": 70}}})
    expected = with_cell(BUSY[3], "afp_ng_ml", 7)
    expected.loc[BUSY, "os_months"] = 70
    assert corrected.fingerprint == read(expected).fingerprint != COHORT.fingerprint
    saved = parse_settings(settings_text(corrected, {}, 0).encode()).cohort
    by_time = LONG.sort_values("visit_month", kind="stable")
    assert hlpl.read_cohort(by_time, settings=saved).fingerprint == corrected.fingerprint


def test_subsets_and_the_cleaned_file_keep_each_patients_visits():
    chosen = [7, 2, 7]
    expected = pd.concat([LONG[LONG.patient_id == COHORT.ids[place]] for place in chosen])
    np.testing.assert_array_equal(COHORT.subset(np.array(chosen)).to_frame().afp_ng_ml, expected.afp_ng_ml)
    assert hlpl.read_cohort(COHORT.to_frame(), visit="visit_months").fingerprint == COHORT.fingerprint


def test_a_level_is_rare_by_its_patients_and_not_its_visits():
    drug = pd.Series(np.where(NUMBER % 3 == 1, "lenvatinib", "nothing"))
    drug[BUSY] = ["a trial drug", "a herb"] * (len(BUSY) // 2) + ["a herb"] * (len(BUSY) % 2)
    cohort = without_rare_levels(read(LONG.assign(drug=drug)))
    variable = cohort.columns["drug"].variable
    assert set(variable.levels) == {"lenvatinib", "nothing"}
    assert list(variable.cells(cohort.visits.values["drug"])) == [d if d in variable.levels else None for d in drug]


def test_a_derived_score_follows_the_latest_values():
    latest = BY_PATIENT[["albumin_g_l", "bilirubin_umol_l"]].ffill()
    albi = 0.66 * np.log10(latest.bilirubin_umol_l) - 0.085 * latest.albumin_g_l
    np.testing.assert_allclose(read(LONG, derived="albi").visits.values["albi"], albi, atol=1e-6)


def test_the_demo_follows_its_stated_truth():
    truth = embolisations(6000)
    first = truth.frame.drop_duplicates("simulated_patient")
    alive = first.os_months.to_numpy() > 6  # nobody is censored before 18 months
    chance = truth.survival([11], at=6)[alive, 0]
    lived = first.os_months.to_numpy()[alive] > 17
    for half in (chance < np.median(chance), chance >= np.median(chance)):
        assert lived[half].mean() == pytest.approx(chance[half].mean(), abs=0.025)


def test_guangzhou_by_the_command(public, monkeypatch, capsys):
    words = ["hlpl", "inspect", str(public / "visits/sysucc_visits.csv"), "--visit", "visit_day", "--json"]
    run_command(words, monkeypatch, capsys)
    found = json.loads(capsys.readouterr().out)
    assert (found["patients"], found["events"], found["visits"]) == (2352, 1339, 11650 - 12)
    assert [entry["name"] for entry in found["left_out"]] == ["patient"]
    assert [entry["name"] for entry in found["predictors"] if not entry["changes"]] == ["age"]
