"""Sheets as people keep them: what is checked, asked about and left out."""

import re
import sys

import numpy as np
import pandas as pd
import pytest
from samples import notices, table, variable

import hlpl_core as hlpl
from hlpl_core.cli import main
from hlpl_core.cohort.files.opening import Upload, read_table
from hlpl_core.cohort.patients.inclusion import consequence
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.errors import Question

FRAME = table(200)
DEAD = FRAME["event"] == 1
RANDOM = np.random.default_rng(2)
BEGAN = pd.Timestamp("2012-01-01") + pd.to_timedelta(np.arange(200) * 7, "D")
ENDED = pd.Series((BEGAN + pd.to_timedelta((FRAME["months"].to_numpy() * 30.4375).round(), "D")).strftime("%d/%m/%Y"))
SHEET = FRAME[["marker", "age"]].assign(
    date_of_surgery=BEGAN.strftime("%d/%m/%Y"),
    date_of_death=ENDED[DEAD],
    last_seen=ENDED,
    status=np.where(DEAD, "Dead", "Alive"),
)
DIED, LIVING = np.flatnonzero(DEAD), np.flatnonzero(~DEAD)


def changed(frame, column, rows, values):
    frame = frame.astype({column: object})
    frame.loc[rows, column] = values
    return frame


def named_rows(cohort, topic):
    return [row - 1 for notice in notices(cohort, topic) for row in notice.cells.index]


@pytest.mark.parametrize(
    ("name", "patients", "events"),
    [
        ("status_0_dead.csv", 200, 124),
        ("portal_row_per_treatment.tsv", 90, 50),
        ("dates_with_clock.csv", 90, 50),
        ("dates_as_serials.csv", 90, 50),
        ("dates_part_typed.xlsx", 90, 50),
        ("time_plainly_named.csv", 200, 124),
        ("hand_kept_dates.csv", 89, 50),
        ("row_names_tab.tsv", 90, 50),
        ("written_by_r.txt", 90, 50),
        ("death_date_no_status.csv", 90, 50),
        ("japanese_excel.csv", 200, 124),
    ],
)
def test_sample_sheets_give_their_counts(public, name, patients, events):
    cohort = hlpl.read_cohort(public.parent / "cases" / name)
    assert (len(cohort), cohort.outcome.events, cohort.settings.timed) == (patients, events, True)


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (FRAME.drop(columns="event").assign(**{"Survival (1=yes)": 1 - DEAD}), "--event-value 0"),
        (FRAME.drop(columns="event").assign(status=1 - DEAD), "--event-value 0"),
        (FRAME.rename(columns={"months": "zzz"}), "--time zzz --time-unit months"),
        (FRAME.assign(months=np.arange(200) % 12 + 1).rename(columns={"months": "Month"}), "--no-time --event-value 1"),
        (changed(FRAME, "months", range(9), 999), "--missing months=999"),
        (changed(FRAME, "months", LIVING[:40], 0), "--accept zero-times"),
        (changed(FRAME, "months", LIVING[:20], np.nan), "--accept absent-times"),
        (pd.concat([FRAME, FRAME[:50]]), "--repeated first"),
        (SHEET.drop(columns=["last_seen", "status"]), "--closed-on 2024-01-01"),
        (changed(SHEET, "status", DIED[:60], "Alive"), "--event-time-decides"),
    ],
)
def test_the_command_stops_and_names_an_option_that_answers(frame, options, tmp_path, monkeypatch, capsys):
    def run(*more):
        monkeypatch.setattr(sys, "argv", ["hlpl", "inspect", str(tmp_path / "c.csv"), "--json", *more])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr().err

    frame.to_csv(tmp_path / "c.csv", index=False)
    code, error = run()
    assert code == 2 and options.split()[0] in re.findall(r"--[a-z-]+", error)
    assert run(*options.split())[0] == 0


def test_an_answer_is_shown_with_what_would_follow():
    file = read_table(FRAME.drop(columns="event").assign(vivant=1 - DEAD))
    with pytest.raises(Question) as asked:
        hlpl.read_cohort(file)
    said = {a.label: consequence(file, CohortSettings().changed(**a.change)) for a in asked.value.answers}
    assert re.fullmatch(rf"200 patients: {DEAD.sum()} died; median survival \d\d months", said["'0' is the event"])


def test_each_slip_in_a_sheet_of_dates_is_named():
    sheet = changed(SHEET, "date_of_death", DIED[:2], [f"{ENDED[DIED[0]]} (home)", "May 2019"])
    sheet = changed(
        changed(sheet, "status", DIED[2:5], ["Alive", "RIP", "died - sepsis"]), "last_seen", LIVING[0], "08/12/2062"
    )
    cohort = hlpl.read_cohort(changed(sheet, "date_of_death", DIED[5], None))
    assert (len(cohort), cohort.outcome.events) == (199, DEAD.sum())
    assert named_rows(cohort, "Inexact dates") == DIED[:2].tolist()
    assert named_rows(cohort, "Status disagrees") == DIED[[2, 5]].tolist()
    assert named_rows(cohort, "Rows left out") == [LIVING[0]]
    with pytest.raises(Question, match="may mean the same as 'Dead'"):
        hlpl.read_cohort(sheet, event_value="Dead")


def test_a_status_of_many_wordings():
    wordings = np.array([f"Died ({cause}{n})" for cause in ("liver ", "day ") for n in range(15)])
    cohort = hlpl.read_cohort(FRAME.assign(event=np.where(DEAD, np.resize(wordings, 200), "alive, no recurrence")))
    assert (cohort.outcome.event == DEAD).all()


def test_dates_that_a_spreadsheet_swapped_are_asked_about():
    swapped = [f"{text[6:]}-{text[:2]}-{text[3:5]}" if int(text[:2]) <= 12 else text for text in ENDED]
    began = [f"{text[6:]}-{text[:2]}-{text[3:5]}" if int(text[:2]) <= 12 else text for text in SHEET["date_of_surgery"]]
    with pytest.raises(Question, match="exchanged"):
        hlpl.read_cohort(SHEET.drop(columns="date_of_death").assign(last_seen=swapped, date_of_surgery=began))


def test_times_written_with_their_units():
    cells = [f"{m} months" if row % 2 else f"{m / 12:.6f} years" for row, m in enumerate(FRAME["months"])]
    cohort = hlpl.read_cohort(FRAME.drop(columns="months").assign(follow_up=cells))
    np.testing.assert_allclose(cohort.outcome.months, FRAME["months"], atol=1e-3)


def test_the_portal_keeps_each_patients_primary_diagnosis():
    days = (FRAME["months"] * 30.4375).round()
    primary = pd.DataFrame(
        {
            "cases.submitter_id": [f"TCGA-{n}" for n in range(200)],
            "demographic.vital_status": np.where(DEAD, "Dead", "Alive"),
            "demographic.days_to_death": days[DEAD],
            "diagnoses.days_to_last_follow_up": days[~DEAD],
            "diagnoses.ajcc_pathologic_stage": np.resize(["Stage I", "Stage II"], 200),
            "diagnoses.diagnosis_is_primary_disease": "true",
            "treatments.treatment_type": "Surgery, NOS",
        }
    )
    later = primary[:70].assign(**{"diagnoses.ajcc_pathologic_stage": "Stage IV", primary.columns[5]: "false"})
    rows = pd.concat([later, primary, primary.assign(**{"treatments.treatment_type": "Radiation Therapy, NOS"})])
    cohort = hlpl.read_cohort(Upload("clinical.tsv", rows.to_csv(sep="\t", index=False, na_rep="'--").encode()))
    assert (len(cohort), cohort.outcome.events) == (200, DEAD.sum())
    assert [(v.concept, v.levels) for v in cohort.variables] == [("tnm", ("Stage I", "Stage II"))]


@pytest.mark.parametrize(
    "name", ["age_at_last_followup", "retreatment", "ORR", "récidive", "再発", "post_tace_afp", "Site"]
)
def test_a_suspicious_name_stays_out_until_it_is_answered(name):
    frame = FRAME.assign(**{name: RANDOM.integers(0, 40, 200)})
    (asked,) = notices(hlpl.read_cohort(frame), "Known in time?")
    assert asked.column == name and asked.severity == "ask"
    for answer, kept in zip(asked.fixes, (True, False), strict=True):
        cohort = hlpl.read_cohort(frame, **answer.change)
        assert (name not in cohort.left_out) == kept and not notices(cohort, "Known in time?")


def test_a_value_that_grows_with_follow_up_is_asked_about_and_a_strong_protective_one_is_not():
    frame = table(1500).assign(fit=lambda f: -f["marker"], zzz=lambda f: RANDOM.poisson(1 + f["months"] / 15))
    assert [notice.column for notice in notices(hlpl.read_cohort(frame), "Known in time?")] == ["zzz"]


def test_a_grave_stage_is_no_leak_and_nothing_leaves_in_silence():
    stage = np.where(DEAD & (RANDOM.random(200) < 0.7), "C", RANDOM.choice(["A", "B"], 200))
    extra = {
        "BCLC": stage,
        "Survivin": RANDOM.random(200),
        "overall_stage": [1, 2, 3],
        "same": 1,
        "hospital": ["A", "B"],
    }
    cohort = hlpl.read_cohort(table(200, **extra))
    assert set(cohort.left_out) == {"same", "hospital"}
    assert all(any(f"'{name}'" in notice.message for notice in cohort.notices) for name in cohort.left_out)


@pytest.mark.parametrize(("name", "usual"), [("Age", 60), ("AFP (ng/mL)", 300), ("Platelets", 150)])
def test_a_run_of_nines_is_unknown(name, usual):
    cells = np.r_[[999] * 20, (usual * RANDOM.lognormal(0, 0.15, 180)).round()]
    _, values = variable(hlpl.read_cohort(FRAME.drop(columns="age").assign(**{name: cells})), name)
    np.testing.assert_array_equal(values, np.r_[[np.nan] * 20, cells[20:]])


def test_a_lone_value_is_never_converted_and_a_stated_unit_never_replaced():
    assert np.isnan(variable(hlpl.read_cohort(changed(FRAME, "age", 0, 7300)), "age")[1][0])
    for header, unit in (("Platelets (10^4/uL)", "10⁴/µL"), ("Platelets (G/fl)", "G/fl"), ("Albumin (g/L)", "g/L")):
        assert variable(hlpl.read_cohort(FRAME.assign(**{header: RANDOM.uniform(3, 5, 200)})), header)[0].unit == unit


def test_units_in_cells():
    found, values = variable(
        hlpl.read_cohort(table(200, size=["2.2 cm", "3cm x 2cm", "45 mm", "5 cm", "6.1cm", "7 cm", "8cm", "9cm"])),
        "size",
    )
    assert found.unit == "cm" and values[:3].tolist() == [2.2, 3, 4.5]


def test_codes_mixed_answers_and_spoilt_ranges():
    cohort = hlpl.read_cohort(
        table(200, etiology=[1, 2, 3, 4, 5], smoker=["Yes", "0", "1", "No"], nodules=["1", "3-Feb", ">3"])
    )
    assert variable(cohort, "etiology")[0].kind == "category"
    assert variable(cohort, "smoker")[1][:4].tolist() == [1, 0, 1, 0]
    assert notices(cohort, "Turned into a date")[0].column == "nodules"


@pytest.mark.parametrize(
    ("header", "cells", "concept", "levels"),
    [
        ("HCC_BCLC_Stage", ["Stage-C", "Stage-A", "Stage-B"], "bclc", ("Stage-A", "Stage-B", "Stage-C")),
        ("Stadium", ["Stadium III", "Stadium I", "Stadium II"], "stage", ("Stadium I", "Stadium II", "Stadium III")),
        ("tumour number", [">3", "2~3", "1"], "tumour_count", ("1", "2~3", ">3")),
        ("ALB, albumin, (g/L)", [31, 35, 40], "albumin", ()),
        ("bilirubin on the first ward round", [12, 15, 30], "bilirubin", ()),
        ("AST/ALT ratio", [0.5, 1.2, 2], None, ()),
    ],
)
def test_headers_and_values_are_matched_together(header, cells, concept, levels):
    found, _ = variable(hlpl.read_cohort(table(200, **{header: cells})), header)
    assert (found.concept, found.levels) == (concept, levels)


@pytest.mark.parametrize(
    "options", [{"columns": {"agee": {"label": "x"}}}, {"predictors": ["agee"]}, {"known_later": "agee"}]
)
def test_settings_that_name_an_absent_column_are_refused(options):
    with pytest.raises(Question, match=r"no column 'agee'.*Did you mean 'age'") as asked:
        hlpl.read_cohort(FRAME, **options)
    assert (
        len(hlpl.read_cohort(FRAME, settings=CohortSettings(**options).changed(**asked.value.answers[0].change))) == 200
    )


def test_an_eligibility_test_on_an_absent_column_is_refused(study):
    with pytest.raises(hlpl.InputError, match=r"'agee'.*Did you mean 'age'"):
        study.model.described(eligibility=[{"statement": "Adults", "test": "agee >= 18"}])
