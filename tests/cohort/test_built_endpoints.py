"""Recurrence and death in separate columns, and statuses that compete."""

import numpy as np
import pandas as pd
import pytest

import hlpl_core as hlpl
from hlpl_core.cohort.demos.simulator_competing import resections
from hlpl_core.cohort.settings_file import parse_settings, settings_text
from hlpl_core.errors import InputError, Question
from hlpl_core.report.sections.endpoint import survival_name

SHEET = resections(200, seed=2).frame
RECURRED = SHEET.recurrence == "Yes"
DEAD = SHEET.os_status == "Dead"
DIED_FIRST = DEAD & ~RECURRED
OUTCOME = ["recurrence_months", "recurrence", "os_months", "os_status"]
RECURRENCE = {"time": "recurrence_months", "event": "recurrence"}


def dated(months):
    return (pd.Timestamp("2012-01-20") + pd.to_timedelta(SHEET.index * 7 + (months * 30.4375).round(), "D")).dt.date


def assert_competes(cohort):
    np.testing.assert_allclose(cohort.outcome.months, SHEET.recurrence_months, atol=0.02)
    np.testing.assert_array_equal(cohort.outcome.event, RECURRED)
    np.testing.assert_array_equal(cohort.outcome.competing, DIED_FIRST)
    assert cohort.competing_name == "death before recurrence" and len(cohort.variables) == 11


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (SHEET, {}),
        (SHEET.assign(recurrence_months=SHEET.recurrence_months.where(RECURRED)), RECURRENCE),
        (
            SHEET.assign(recurrence_months=SHEET.recurrence_months.where(RECURRED)).drop(columns="recurrence"),
            {"time": "recurrence_months"},
        ),
        (SHEET.assign(os_days=SHEET.os_months * 30.4375).drop(columns="os_months"), {}),
        (
            SHEET.drop(columns=OUTCOME).assign(
                surgery_date=dated(0 * SHEET.os_months),
                recurrence_date=dated(SHEET.recurrence_months).where(RECURRED),
                death_date=dated(SHEET.os_months).where(DEAD),
                last_follow_up_date=dated(SHEET.os_months).where(~DEAD),
            ),
            {"start": "surgery_date", "end": "recurrence_date"},
        ),
    ],
    ids=["two pairs", "timed if recurred", "no status", "two units", "dates"],
)
def test_death_competes_however_the_columns_are_kept(frame, options):
    cohort = hlpl.read_cohort(frame, death="competes", **options)
    assert_competes(cohort)
    saved = parse_settings(settings_text(cohort, {}, 0).encode()).cohort
    assert hlpl.read_cohort(frame, settings=saved).fingerprint == cohort.fingerprint


@pytest.mark.parametrize("options", [{}, RECURRENCE])
def test_both_endpoints_are_one_click_away(options):
    plain = hlpl.read_cohort(SHEET, **options)
    competes, counts = next(notice.fixes for notice in plain.notices if "Death" in notice.topic + notice.message)
    assert_competes(hlpl.read_cohort(SHEET, settings=plain.settings.changed(**competes.change)))
    either = hlpl.read_cohort(SHEET, settings=plain.settings.changed(**counts.change))
    np.testing.assert_array_equal(either.outcome.event, RECURRED | DEAD)
    assert either.outcome.competing is None and survival_name(either) == "Recurrence-free survival"


def test_a_question_about_death_is_answered_about_death():
    frame = SHEET.assign(os_status=1 + DEAD)
    with pytest.raises(Question, match=r"About death.*--death-value") as asked:
        hlpl.read_cohort(frame, death="competes")
    answer = next(answer for answer in asked.value.answers if answer.label == "'2' is the event")
    assert_competes(hlpl.read_cohort(frame, death="competes", **answer.change))


def test_one_time_may_serve_both_statuses():
    frame = SHEET.drop(columns="os_months").assign(os_status=np.where(DIED_FIRST, "Dead", "Alive"))
    with pytest.raises(Question, match="About death") as asked:
        hlpl.read_cohort(frame, death="competes", **RECURRENCE)
    assert_competes(hlpl.read_cohort(frame, death="competes", **RECURRENCE, **asked.value.answers[0].change))


def test_the_two_times_are_checked_against_each_other():
    frame = SHEET.copy()
    after = frame.index[RECURRED & DEAD][0]
    unseen = frame.index[DIED_FIRST & (frame.os_months > 12)][0]
    frame.loc[after, "recurrence_months"] = frame.os_months[after] + 9
    frame.loc[unseen, "recurrence_months"] = 1
    cohort = hlpl.read_cohort(frame, death="competes")
    named = {n.severity: list(n.cells.index - 1) for n in cohort.notices if n.topic == "Death and recurrence"}
    assert named == {"ask": [after], "note": [unseen]}
    np.testing.assert_array_equal(cohort.outcome.months[[after, unseen]], frame.os_months[[after, unseen]])


def test_what_cannot_be_built_is_refused():
    with pytest.raises(Question, match="count death already"):
        hlpl.read_cohort(SHEET.assign(recurrence=(RECURRED | DEAD).astype(int)), death="competes")
    with pytest.raises(InputError, match="--death competes"):
        hlpl.read_cohort(SHEET, death_outcome={"event": "os_status"})
    with pytest.raises(InputError, match="plainly hold a recurrence"):
        hlpl.read_cohort(SHEET.drop(columns=OUTCOME[:2]), death="competes")
    with pytest.raises(InputError, match="death"):
        hlpl.read_cohort(SHEET.drop(columns=OUTCOME[2:]), death="competes")


def test_a_rare_wording_of_death_is_not_shared():
    frame = SHEET.copy()
    frame.loc[frame.index[DIED_FIRST][0], "os_status"] = "Died in Lyon"
    cohort = hlpl.read_cohort(frame, death="competes", death_outcome={"event_value": ["Dead", "Died in Lyon"]})
    assert_competes(cohort)
    assert "Lyon" not in settings_text(cohort, {}, 0, shared=True) + cohort.outcome_account


def test_a_transplant_is_offered_as_competing_and_named():
    frame = SHEET.drop(columns=OUTCOME[:2]).assign(os_status=SHEET.os_status.mask(SHEET.index % 9 == 0, "Transplant"))
    with pytest.raises(Question) as asked:
        hlpl.read_cohort(frame)
    answer = next(answer for answer in asked.value.answers if "'Transplant' competes" in answer.label)
    cohort = hlpl.read_cohort(frame, **answer.change)
    assert cohort.competing_name == "transplant" and cohort.outcome.competing.sum() == 23


def test_a_third_code_is_offered_as_competing(public):
    censoring = hlpl.read_cohort(public / "competing/pbc.csv", time="days", event="status", event_value=2)
    (fix,) = next(notice.fixes for notice in censoring.notices if notice.topic == "Competing event?")
    cohort = hlpl.read_cohort(public / "competing/pbc.csv", settings=censoring.settings.changed(**fix.change))
    assert (cohort.outcome.events, cohort.outcome.competing.sum()) == (161, 25)
    assert cohort.competing_name == "a competing event"


def test_the_demo_follows_its_stated_truth():
    truth = resections(20_000)
    frame = truth.frame
    ended = frame.recurrence_months < 12  # nobody is censored before then
    recurred = frame.recurrence == "Yes"
    assert (ended & recurred).mean() == pytest.approx(truth.incidence([12]).mean(), abs=0.008)
    assert (ended & ~recurred).mean() == pytest.approx(truth.competing_incidence([12]).mean(), abs=0.008)
    assert hlpl.demo_cohort("competing").competing_name == "death before recurrence"
