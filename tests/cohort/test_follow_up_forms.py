"""Follow-up in unusual forms, chance look-alikes, and values too rare to share."""

import numpy as np
import pandas as pd
import pytest
from samples import notices, table
from typer.testing import CliRunner

import hlpl_core as hlpl
from hlpl_core.cli import app
from hlpl_core.cohort.settings_file import StudySettings, parse_settings, settings_text
from hlpl_core.errors import Question
from hlpl_core.report.document import study_document

STORY = "died, motorbike crash in Lodz"


def with_stories():
    frame = table(200)
    frame["status"] = frame.pop("event").map({0: "alive", 1: "died"})
    frame.loc[0, "status"] = STORY
    frame.loc[1, "status"] = "alive, moved to Gdansk"
    frame.loc[2, "status"] = "transplanted in Poznan"
    frame.loc[:2, "colour"] = "red"
    frame.loc[3, "colour"] = "mayor of Torun"
    frame.loc[4, "colour"] = "Lublin"
    colour = {"labels": {"mayor of Torun": "red", "green": "verdant"}, "levels": ["red", "Lublin", "blue", "verdant"]}
    return frame, hlpl.read_cohort(
        frame,
        event_value=[STORY, "died"],
        competing_value="transplanted in Poznan",
        columns={"colour": colour},
        where={"colour": ["red", "verdant", "Lublin"]},
    )


def test_a_report_names_no_value_that_few_patients_have():
    _, cohort = with_stories()
    study = hlpl.train(cohort, "cox", workers=1)
    document = study_document(study)
    as_external = settings_text(hlpl.read_cohort(table()), {}, 0, None, StudySettings(external=cohort.settings), True)
    with pd.option_context("display.max_colwidth", None, "display.max_rows", None, "display.max_columns", None):
        shared = repr(document) + as_external + study.model.card.model_dump_json()
    assert [place for place in ("Lodz", "Gdansk", "Poznan", "Torun", "Lublin") if place in shared] == []
    assert "'died' or a value too rare to name" in cohort.outcome_account
    assert document.settings.startswith("# Values that fewer than 5 patients have are withheld")
    assert 'green = "verdant"' in document.settings


def test_saved_settings_keep_rare_values_and_shared_ones_ask_about_them():
    frame, cohort = with_stories()
    saved = settings_text(cohort, {}, 0)
    assert STORY in saved and "rare_values" not in saved
    assert hlpl.read_cohort(frame, settings=parse_settings(saved.encode()).cohort).fingerprint == cohort.fingerprint
    with pytest.raises(Question, match="do not cover"):
        hlpl.read_cohort(frame, settings=parse_settings(settings_text(cohort, {}, 0, shared=True).encode()).cohort)


def test_settings_with_no_rare_value_are_shared_whole():
    cohort = hlpl.read_cohort(table())
    assert settings_text(cohort, {}, 0, shared=True) == settings_text(cohort, {}, 0)


def answered(frame, words):
    """The cohort after the answer whose label has `words`. Its saved settings must give it again."""
    with pytest.raises(Question) as asked:
        hlpl.read_cohort(frame)
    answer = next(answer for answer in asked.value.answers if words in answer.label)
    cohort = hlpl.read_cohort(frame, **answer.change)
    saved = parse_settings(settings_text(cohort, {}, 0).encode()).cohort
    assert hlpl.read_cohort(frame, settings=saved).fingerprint == cohort.fingerprint
    return cohort


def in_years(frame, rounding):
    return frame.drop(columns="months").assign(os_years=rounding(frame["months"] / 12))


def test_completed_years_give_the_survival_of_the_exact_times():
    frame = table(3000)
    exact = hlpl.read_cohort(frame).outcome
    cohort = answered(in_years(frame, np.floor), "Completed")
    assert cohort.outcome.survival([12, 24, 36, 60]) == pytest.approx(exact.survival([12, 24, 36, 60]), abs=0.015)
    assert notices(cohort, "Whole years")[0].severity == "changed"


def test_other_times_stay_as_written():
    frame = table(300)
    assert answered(in_years(frame, np.floor), "Begun").outcome.months.min() == 0
    begun = in_years(frame, np.ceil)
    assert hlpl.read_cohort(begun).outcome.months == pytest.approx(12 * begun["os_years"])
    assert hlpl.read_cohort(frame, whole_years="completed").outcome.months == pytest.approx(frame["months"])


def test_whole_years_written_as_months_are_checked():
    frame = table(300)
    frame["months"] = frame["months"] // 12 * 12
    assert notices(hlpl.read_cohort(frame), "Whole years")[0].severity == "ask"


def test_the_command_answers_how_years_are_counted(tmp_path):
    in_years(table(300), np.floor).to_csv(tmp_path / "c.csv", index=False)
    command = ["inspect", str(tmp_path / "c.csv")]
    assert CliRunner().invoke(app, command).exit_code != 0
    assert CliRunner().invoke(app, [*command, "--whole-years", "completed"]).exit_code == 0


def test_chance_look_alikes_do_not_stop_a_file():
    assert len(hlpl.simulate(300, 20, 1142)) == 300


def test_a_few_second_visits_still_stop_a_file():
    frame = table(300)
    visits = frame.head(15).assign(marker=np.arange(15) / 7)
    with pytest.raises(Question, match="same patients"):
        hlpl.read_cohort(pd.concat([frame, visits]))


def assert_same_outcome(cohort, frame, within=1e-6):
    assert cohort.outcome.months == pytest.approx(frame["months"], abs=within)
    assert cohort.outcome.event.tolist() == (frame["event"] == 1).tolist()
    assert [variable.name for variable in cohort.variables] == ["marker", "age", "colour"]


def dates(frame):
    start = pd.Timestamp("2010-01-01") + pd.to_timedelta(7 * frame.index.to_series(), "D")
    return start, start + pd.to_timedelta((frame["months"] * 30.4375).round(), "D")


@pytest.mark.parametrize("with_start", [False, True])
def test_a_date_of_death_is_the_status_beside_a_duration(with_start):
    frame = table()
    start, end = dates(frame)
    file = frame.drop(columns="event").rename(columns={"months": "follow_up_months"})
    file["date_of_death"] = end.dt.strftime("%Y-%m-%d").where(frame["event"] == 1)
    if with_start:
        file["date_of_diagnosis"] = start.dt.strftime("%Y-%m-%d")
    assert_same_outcome(answered(file, "follow_up_months" if with_start else "date_of_death"), frame)


def test_a_plus_marks_a_censored_time():
    frame = table()
    marked = frame["months"].astype(str) + frame["event"].map({0: "+", 1: ""})
    file = frame.drop(columns=["event", "months"]).assign(os_months=marked)
    cohort = answered(file, "'+'")
    assert_same_outcome(cohort, frame)
    assert not notices(cohort, "Inexact times")
    assert_same_outcome(hlpl.read_cohort(file, plus_censored=True), frame)


@pytest.mark.parametrize(("year", "month"), [("y ", "m"), (" years, ", " months"), ("年", "个月")])
def test_a_time_in_two_parts(year, month):
    frame = table()
    frame["months"] = np.ceil(frame["months"]).astype(int)
    written = [(f"{own // 12}{year}" if own >= 12 else "") + f"{own % 12}{month}" for own in frame["months"]]
    assert_same_outcome(hlpl.read_cohort(frame.drop(columns="months").assign(follow_up=written)), frame)


def test_a_column_gives_each_rows_unit():
    frame = table()
    units = pd.Series(np.resize(["days", "Months", "y"], len(frame)))
    times = frame["months"] * units.map({"days": 30.4375, "Months": 1, "y": 1 / 12})
    file = frame.drop(columns="months").assign(follow_up=times, unit=units)
    assert_same_outcome(answered(file, "each row"), frame, 0.05)


def test_date_columns_keep_their_own_orders():
    frame = table()
    start, end = dates(frame)
    file = frame.drop(columns="months")
    file["date_of_diagnosis"] = start.dt.strftime("%d/%m/%Y")
    file["last_follow_up"] = end.dt.strftime("%m/%d/%Y")
    cohort = hlpl.read_cohort(file)
    assert_same_outcome(cohort, frame, 0.05)
    assert notices(cohort, "Order of dates")


@pytest.mark.parametrize(("header", "other"), [("Gender (M)", ""), ("Group", "F")])
def test_a_column_of_men_is_not_offered_as_months(header, other):
    sheet = pd.DataFrame({"Follow-up": np.arange(1, 61), "Died": [0, 1] * 30, header: (["M"] * 9 + [other]) * 6})
    with pytest.raises(hlpl.InputError, match="Which unit") as asked:
        hlpl.read_cohort(sheet, time="Follow-up", event="Died")
    assert not any(header in answer.label for answer in asked.value.answers)
