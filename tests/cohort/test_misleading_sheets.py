"""Sheets that look plain and are not: each must give the right outcome, or a question."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from samples import notices, table, variable

import hlpl_core as hlpl
from hlpl_core.errors import Question

FRAME = table(200)
DEAD = FRAME["event"] == 1
BASELINE = FRAME[["marker", "age"]]
BEGAN = pd.Series(pd.Timestamp("2012-01-01") + pd.to_timedelta(np.arange(200) * 7, "D"))
ENDED = BEGAN + pd.to_timedelta((FRAME["months"] * 30.4375).round(), "D")
SPANISH = ("ene", "feb", "mar", "abr", "may", "jun", "jul", "ago", "sep", "oct", "nov", "dic")
UNRELATED = np.random.default_rng(5).integers(1, 40, 200)


def written(dates):
    return dates.dt.strftime("%Y-%m-%d")


DATED = BASELINE.assign(date_of_surgery=written(BEGAN), last_seen=written(ENDED), death=FRAME["event"])


def check_outcome(cohort):
    assert cohort.outcome.event.tolist() == DEAD.tolist()
    assert cohort.outcome.months == pytest.approx(FRAME["months"], abs=0.05)


def asked(frame, words):
    with pytest.raises(Question, match=words) as raised:
        hlpl.read_cohort(frame)
    return raised.value


def answered(frame, words, label):
    answer = next(answer for answer in asked(frame, words).answers if label in answer.label)
    return hlpl.read_cohort(frame, **answer.change)


@pytest.mark.parametrize("none", ["1900-01-01", "9999-12-31", "2099-12-31", "00/00/0000", "alive", "no"])
@pytest.mark.parametrize("dropped", [[], ["death"]])
def test_a_stand_in_for_a_date_of_death_is_no_date(none, dropped):
    frame = DATED.assign(date_of_death=written(ENDED).where(DEAD, none))
    check_outcome(hlpl.read_cohort(frame.drop(columns=dropped)))


@pytest.mark.parametrize(
    "write",
    [
        lambda date: f"{date.day}-{SPANISH[date.month - 1]}-{date.year}",
        lambda date: f"{date.year - 1911}/{date.month}/{date.day}",
        lambda date: (f"H{date.year - 1988}" if date.year < 2019 else f"R{date.year - 2018}") + f".{date:%m.%d}",
    ],
)
def test_dates_in_other_languages_and_eras(write):
    check_outcome(hlpl.read_cohort(DATED.assign(date_of_surgery=BEGAN.map(write), last_seen=ENDED.map(write))))


def test_many_rows_are_never_lost_unasked():
    year_first = DATED.assign(date_of_surgery=BEGAN.dt.strftime("%y/%m/%d"), last_seen=ENDED.dt.strftime("%y/%m/%d"))
    asked(year_first, "cannot be read or is negative")
    unmarked = FRAME.assign(event=np.where(DEAD, "Dead", np.where(FRAME.index % 2, "Alive", None)))
    check_outcome(answered(unmarked, "no status", "blank means no event"))
    assert len(answered(unmarked, "no status", "leave them out")) == unmarked["event"].count()


@pytest.mark.parametrize("code", [-1, 0])
def test_a_code_in_place_of_a_time_to_death(code):
    frame = BASELINE.assign(
        months_to_death=FRAME["months"].where(DEAD, code), follow_up_months=FRAME["months"], death=FRAME["event"]
    )
    check_outcome(answered(frame, f"of {code}", "blank"))


def test_a_date_of_birth_among_the_start_dates():
    frame = DATED.copy()
    frame.loc[3, "date_of_surgery"] = "1951-06-12"
    assert len(answered(frame, "row 4 give over 25 years", "Leave")) == 199


def test_days_under_a_header_of_months():
    asked(FRAME.assign(months=FRAME["months"] * 8), "said to be in months")


def test_a_bare_duration_is_checked_against_the_dates():
    check_outcome(answered(DATED.assign(duration_months=UNRELATED), "does not fit the dates", "last_seen"))
    check_outcome(hlpl.read_cohort(DATED.assign(duration_months=FRAME["months"])))


def test_the_end_of_follow_up_is_asked_where_it_could_be_another_date():
    treated = DATED.rename(columns={"last_seen": "senast"}).assign(
        treatment_end_date=written(BEGAN + (ENDED - BEGAN) / 4)
    )
    check_outcome(answered(treated, "follow-up time", "'date_of_surgery' to 'senast'"))
    died = DATED.assign(date_of_death=written(ENDED)[DEAD])
    check_outcome(answered(died.assign(end_of_study="2025-06-30"), "several endpoints", "last_seen"))
    check_outcome(answered(died.rename(columns={"last_seen": "senast"}), "Until when", "senast"))


def test_dates_under_unknown_headers_are_offered_by_their_order():
    born = written(BEGAN - pd.to_timedelta(FRAME["age"] * 365, "D"))
    frame = BASELINE.assign(aa=born, bb=written(BEGAN), cc=written(ENDED)[DEAD], ee=written(ENDED)[~DEAD])
    check_outcome(answered(frame, "follow-up time", "From 'bb' to 'cc', else 'ee'"))


def test_naming_a_last_contact_does_not_set_the_status_aside():
    frame = FRAME.assign(months=FRAME["months"].mask(FRAME.index % 3 == 0), seen=FRAME["months"])
    check_outcome(hlpl.read_cohort(frame, time="months", last_contact="seen"))


def test_a_status_that_has_no_bearing_on_the_time_is_asked_about():
    frame = BASELINE.assign(follow_up_months=FRAME["months"], zgon=FRAME["event"])
    check_outcome(answered(frame.assign(father=np.where(UNRELATED % 2, "alive", "dead")), "Which column", "zgon"))
    check_outcome(answered(frame.assign(recurrence=UNRELATED % 2), "Which column", "zgon"))


def test_headers_that_reverse_the_usual_coding():
    def reversed_under(header):
        return FRAME.assign(event=1 - FRAME["event"]).rename(columns={"event": header})

    check_outcome(hlpl.read_cohort(reversed_under("Status (dead/alive = 0/1)")))
    for header in ("No death", "OS event"):
        check_outcome(answered(reversed_under(header), "Which values", "'0'"))


def test_statuses_with_many_values_have_an_answer():
    causes = np.where(UNRELATED % 2, "Dead", "Sepsis")
    check_outcome(answered(FRAME.assign(event=np.where(DEAD, causes, "Alive")), "could be either", "All but"))
    check_outcome(answered(FRAME.assign(event=np.where(DEAD, causes, None)), "could be either", "Any value"))
    coded = FRAME.assign(event=FRAME["event"].mask(FRAME.index < 6, 9))
    assert len(answered(coded, "Which values", "'1' is the event; '9' is unknown")) == 194


def test_visits_under_an_unknown_id_with_no_known_variable():
    last = FRAME.rename(columns={"age": "leeftijd"}).assign(nr=FRAME.index + 1)
    first = last.assign(months=last["months"] / 2, event=0, marker=UNRELATED)
    check_outcome(answered(pd.concat([first, last]).sort_index(kind="stable"), "in 'nr'", "last row"))


def test_what_is_known_only_at_the_end_stays_out():
    frame = FRAME.assign(leeftijd_einde=(FRAME["age"] + FRAME["months"] / 12).round(), last_afp=UNRELATED * 11.5)
    assert set(hlpl.read_cohort(frame).left_out) == {"leeftijd_einde", "last_afp"}


def test_baseline_columns_that_only_sound_like_something_else():
    signed = [f"({-value})" if value < 0 else str(value) for value in FRAME["marker"]]
    others = {
        "end stage renal disease": UNRELATED % 2,
        "platelet data": UNRELATED * 1500 + 10_000,
        "TP": UNRELATED + 55,
    }
    cohort = hlpl.read_cohort(FRAME.assign(marker=signed, **others, **{"TP (g/L)": UNRELATED + 50}))
    assert not cohort.left_out
    assert variable(cohort, "marker")[1] == pytest.approx(FRAME["marker"])
    assert notices(cohort, "Text among numbers")
    assert variable(cohort, "TP")[0].concept is None
    assert variable(cohort, "TP (g/L)")[0].concept == "total_protein"


def test_m_beside_h_is_a_woman():
    frame = table(200, sexo=["H", "H", "H", "M"], risk=["H", "M"])
    cohort = hlpl.read_cohort(frame)
    sex, _ = variable(cohort, "sexo")
    assert sex.levels == ("H (male)", "M (female)")
    assert variable(cohort, "risk")[0].levels == ("H", "M")
    assert len(hlpl.read_cohort(frame, where="sexo=M")) == 50
    read = partial(sex.read, decimal=None)
    assert read(pd.Series(["M"])).values.tolist() == [1]
    assert read(pd.Series(["M", "F"])).values.tolist() == [0, 1]
    in_english, _ = variable(hlpl.read_cohort(table(200, sex=["M", "M", "F"])), "sex")
    assert in_english.read(pd.Series(["H", "M"]), None).values.tolist() == [0, 1]


def test_grades_in_plus_signs_are_ordered():
    stain, _ = variable(hlpl.read_cohort(table(200, stain=["++", "+++", "-", "+"])), "stain")
    assert stain.levels == ("-", "+", "++", "+++")
