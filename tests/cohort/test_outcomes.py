import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import table

import hlpl_core as hlpl
from hlpl_core.cohort.outcomes.dates import read_days
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.errors import Question

FRAME = table()
DEAD = FRAME["event"] == 1
STARTS = pd.Timestamp("2012-01-01") + pd.to_timedelta(np.arange(120) * 11, "D")


def answered(frame, label, **options):
    """Expect a question, and give the answer with that label."""
    with pytest.raises(Question) as asked:
        hlpl.read_cohort(frame, **options)
    fix = next(answer for answer in asked.value.answers if label in answer.label)
    return hlpl.read_cohort(frame, settings=CohortSettings().changed(**options).changed(**fix.change))


@given(
    st.sampled_from(
        [
            ("Dead", "Alive"),
            ("1:DECEASED", "0:LIVING"),
            ("yes", "no"),
            ("TRUE", "FALSE"),
            ("1.0", "0"),
            ("died", "censored"),
        ]
    ),
    st.sampled_from([str.upper, str.lower, " {} ".format]),
)
def test_plain_statuses_need_no_question(words, spelling):
    status = np.where(DEAD, *words).astype(object)
    status[::3] = list(map(spelling, status[::3]))
    assert (hlpl.read_cohort(FRAME.assign(event=status)).outcome.event == DEAD).all()


@given(st.sampled_from([("days", 30.4375), ("weeks", 30.4375 / 7), ("years", 1 / 12)]))
def test_every_unit_gives_months(unit):
    frame = FRAME.drop(columns="months").assign(**{f"os_{unit[0]}": FRAME["months"] * unit[1]})
    np.testing.assert_allclose(hlpl.read_cohort(frame).outcome.months, FRAME["months"])


@given(
    st.dates(datetime.date(1970, 1, 1), datetime.date(2060, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%Y%m%d"]),
)
def test_dates_in_any_form(date, form):
    assert read_days(pd.Series([date.strftime(form)]), True)[0] == (date - datetime.date(1899, 12, 30)).days


@pytest.mark.parametrize(
    ("frame", "label"),
    [
        (FRAME.assign(event=DEAD + 1), "'2'"),
        (FRAME.drop(columns="event").assign(censored=1 - DEAD), "'0'"),
        (FRAME.drop(columns="event").assign(alive=np.where(DEAD, "no", "yes")), "'no'"),
        (FRAME.assign(event=np.where(DEAD, "Dead", None)), "blank means no event"),
    ],
)
def test_a_doubtful_status_is_asked_about(frame, label):
    assert (answered(frame, label).outcome.event == DEAD).all()


def test_no_time_is_only_ever_the_users_choice():
    untimed = FRAME.drop(columns="months")
    assert not answered(untimed, "no follow-up time", event_value=1).settings.timed
    assert not hlpl.read_cohort(untimed, event="event", event_value=1).settings.timed
    with pytest.raises(Question, match="It may be 'zzz'"):
        hlpl.read_cohort(FRAME.rename(columns={"months": "zzz"}), event="event", event_value=1)


def test_four_statuses_with_a_composite_or_a_competing_event():
    frame = table(event=["dead of disease", "dead of other cause", "alive with disease", "alive without"])
    with pytest.raises(hlpl.InputError, match="Which values"):
        hlpl.read_cohort(frame)
    assert hlpl.read_cohort(frame, event_value=["dead of disease", "Dead of other cause"]).outcome.events == 60
    outcome = hlpl.read_cohort(frame, event_value="dead of disease", competing_value="dead of other cause").outcome
    assert (outcome.events, outcome.competing.sum()) == (30, 30)


def test_a_negative_time_is_left_out_and_listed_and_zero_is_kept():
    cohort = hlpl.read_cohort(FRAME.assign(months=np.r_[-1, 0, FRAME["months"][2:]]))
    assert (len(cohort), cohort.outcome.months[0]) == (119, 0)
    assert any("negative follow-up time: row 1" in notice.message for notice in cohort.notices)


def test_the_unit_is_asked_when_unstated_or_implausible():
    for frame in (
        FRAME.assign(months=FRAME["months"] * 30.4375),
        FRAME.assign(time=FRAME["months"] * 30.4375).drop(columns="months"),
    ):
        np.testing.assert_allclose(answered(frame, "Days").outcome.months, FRAME["months"])


def test_time_split_over_two_columns():
    days = FRAME["months"] * 30.4375
    frame = FRAME.drop(columns="months").assign(days_to_death=days[DEAD], days_to_last_followup=days[~DEAD])
    np.testing.assert_allclose(hlpl.read_cohort(frame).outcome.months, FRAME["months"])
    with pytest.raises(hlpl.InputError, match="Only patients with the event have a time"):
        hlpl.read_cohort(frame.drop(columns="days_to_last_followup"))


def test_start_and_end_dates_with_no_status_column():
    ends = pd.Series(STARTS + pd.to_timedelta((FRAME["months"].to_numpy() * 30.4375).round(), "D")).dt.strftime(
        "%m/%d/%Y"
    )
    frame = FRAME[["marker"]].assign(surgery=STARTS, death_date=ends[DEAD], last_seen=ends)
    outcome = hlpl.read_cohort(frame, start="surgery", end="death_date", last_contact="last_seen").outcome
    np.testing.assert_allclose(outcome.months, FRAME["months"], atol=0.02)
    assert (outcome.event == DEAD).all()


def test_ambiguous_dates_are_asked_about():
    frame = FRAME.drop(columns="months").assign(first="01/02/2020", last="01/05/2020")
    assert answered(frame, "Day first", start="first", end="last").outcome.months[0] == pytest.approx(3, abs=0.1)
    assert answered(frame, "Month first", start="first", end="last").outcome.months[0] == pytest.approx(0.1, abs=0.01)


def test_the_user_chooses_among_endpoints_and_the_other_is_left_out():
    frame = FRAME.rename(columns={"months": "pfs_months", "event": "pfs_status"})
    frame = frame.assign(dfs_months=FRAME["months"] / 2, dfs_status=FRAME["event"])
    cohort = answered(frame, "Recurrence")
    assert (cohort.settings.time, set(cohort.left_out)) == ("dfs_months", {"pfs_months", "pfs_status"})


def test_row_filters():
    assert len(hlpl.read_cohort(FRAME, where=["colour=red", "colour=Blue"])) == (FRAME["colour"] != "green").sum()
    with pytest.raises(hlpl.InputError, match="No row has 'pink'"):
        hlpl.read_cohort(FRAME, where={"colour": "pink"})


def test_repeated_patients_never_count_twice():
    frame = FRAME.assign(patient_id=np.arange(120) // 2)
    assert answered(frame, "last row").outcome.months.tolist() == FRAME["months"][1::2].tolist()
    assert len(answered(pd.concat([FRAME, FRAME[:9]]), "first row")) == 120


def test_joining_a_second_file():
    frame = FRAME.assign(patient_id=[f"p{n}" for n in range(120)])
    second = pd.DataFrame({"Patient_ID": [f"P{n}" for n in range(119, 9, -1)], "ki67": np.arange(119, 9, -1) / 10})
    joined = hlpl.read_cohort(frame, join=second).predictors()["ki67"]
    assert joined[:10].isna().all() and joined[50] == 5
    with pytest.raises(hlpl.InputError, match="more than one row"):
        hlpl.read_cohort(frame, join=pd.concat([second, second]))


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (FRAME.assign(event=0), {}, "0 events.*at least 15"),
        (FRAME, {"time": "month"}, "Did you mean 'months'"),
        (FRAME, {"time": "colour", "event": "event"}, "holds no numbers"),
        (FRAME, {"time": "months", "event": "marker"}, "not a status"),
        (FRAME, {"event_value": "dead"}, "never holds 'dead'"),
        (FRAME, {"time_unit": "hours"}, "time_unit"),
        (FRAME, {"include": "months"}, "part of the outcome"),
        (FRAME, {"exclude": "agee"}, "no column 'agee'"),
        (FRAME, {"tiem": "months"}, "no such setting"),
    ],
)
def test_refusals(frame, options, message):
    with pytest.raises(hlpl.InputError, match=message):
        hlpl.read_cohort(frame, **options)
