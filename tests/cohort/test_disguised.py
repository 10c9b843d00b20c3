"""A cohort with a known outcome, disguised at random: the reader must give that outcome or ask, and never another."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import hlpl_core as hlpl
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.errors import Question

PATIENTS = 150
# id, age, months, status, "is alive", start, date of death, last seen; then the words for dead, alive, yes and no.
LANGUAGES = [
    "Patient ID|Age|OS months|Status|Alive|Date of surgery|Date of death|Last seen|Dead|Alive|yes|no",
    "住院号|年龄|生存时间(月)|生存状态|是否存活|手术日期|死亡日期|末次随访日期|死亡|存活|是|否",
    "患者ID|年齢|観察期間(月)|転帰|生存|手術日|死亡日|最終確認日|死亡|生存|はい|いいえ",
    "등록번호|나이|생존기간(개월)|상태|생존여부|수술일|사망일|최종추적일|사망|생존|예|아니오",
    "N° patient|Âge|Survie (mois)|Statut|Vivant|Date de chirurgie|Date de décès|Dernier suivi|décédé|vivant|oui|non",
    "Pat.-Nr.|Alter|Überleben (Monate)|Status|zensiert|OP-Datum|Todesdatum|letzter Kontakt|verstorben|lebt|ja|nein",
    "NHC|Edad|Supervivencia (meses)|Estado|Vivo|Fecha de cirugía|Fecha de muerte|Última visita|fallecido|vivo|sí|no",
    "Numer|Wiek|Przeżycie|Stan|Żyje|Operacja|Zgon|Ostatnia wizyta|zmarł|żyje|tak|nie",  # not in the vocabulary
]
STATUSES = ["words", "one is dead", "zero is dead", "one and two", "is alive", "legend", "none"]
CLOCKS = ["months", "dates", "two dates", "day first", "serials"]
LAYOUTS = ["plain", "visits", "copies", "copies with serial IDs", "visits with no ID", "codes"]


def disguised(seed, language, status, clock, layout):
    """The file, and the true months and events."""
    random = np.random.default_rng(seed)
    name_id, age, time, state, is_alive, start, died, seen, dead, alive, yes, no = language.split("|")
    size = random.lognormal(1.4, 0.5, PATIENTS).round(1)
    death, last = random.exponential(4000 / size).round() + 1, random.integers(400, 2200, PATIENTS)
    days, event = np.minimum(death, last), death <= last
    frame = pd.DataFrame(
        {name_id: random.permutation(9000)[:PATIENTS] + 100_000, age: random.integers(30, 88, PATIENTS)}
    )
    frame["tumour size (cm)"], frame["marker"] = size, random.normal(size=PATIENTS).round(2)
    began = pd.Timestamp("2011-01-01") + pd.to_timedelta(random.integers(0, 1500, PATIENTS), "D")
    ended = began + pd.to_timedelta(days, "D")

    def written(dates):
        if clock == "serials":
            return pd.Series((dates - pd.Timestamp("1899-12-30")).days)
        return pd.Series(dates.strftime("%d/%m/%Y" if clock == "day first" else "%Y-%m-%d"))

    if clock == "months":
        frame[time] = (days / 30.4375).round(2)
    else:
        frame[start], frame[seen] = written(began), written(ended)
    if clock == "two dates" or status == "none":
        frame[died], frame[seen] = written(ended).where(event), written(ended - pd.to_timedelta(9 * event, "D"))
    columns = {
        "words": {state: np.where(event, dead, alive)},
        "one is dead": {state: 1 * event},
        "zero is dead": {state: 1 * ~event},
        "one and two": {state: 2 - event},
        "is alive": {is_alive: np.where(event, no, yes)},
        "legend": {f"{state} (0={dead}, 1={alive})": 1 * ~event},
    }
    frame = frame.assign(**columns.get(status, {}))
    kept = np.ones(PATIENTS, bool)
    if layout == "codes" and clock == "months":
        kept[:12] = False
        frame.loc[~kept, time] = 999
    elif layout not in ("plain", "codes"):
        again = frame.sample(60, random_state=seed)
        frame = pd.concat(
            [frame, again.assign(marker=random.normal(size=60).round(2)) if "visits" in layout else again]
        )
        frame = frame.assign(**{name_id: np.arange(len(frame))}) if "serial" in layout else frame
        frame = frame.drop(columns=name_id) if "no ID" in layout else frame
    file = Upload("cohort.csv", frame[random.permutation(frame.columns)].to_csv(index=False).encode())
    return file, days[kept] / 30.4375, event[kept]


def is_right(cohort, months, event):
    outcome = cohort.outcome
    same = len(outcome) == len(event) and (outcome.event == event).all()
    return same and cohort.settings.timed and np.allclose(outcome.months, months, atol=0.05)


@settings(max_examples=250)
@given(st.integers(0, 10**6), *map(st.sampled_from, (LANGUAGES, STATUSES, CLOCKS, LAYOUTS)))
def test_the_outcome_is_right_or_asked_about(seed, language, status, clock, layout):
    file, months, event = disguised(seed, language, status, clock, layout)
    try:
        cohort = hlpl.read_cohort(file)
    except Question as question:
        assert question.how and (question.answers or "Which column" in question.message)
    else:
        assert is_right(cohort, months, event)


def answerable(file, chosen, truth, depth=5):
    """Whether some run of the buttons offered reaches the true outcome."""
    try:
        return is_right(hlpl.read_cohort(file, settings=chosen), *truth)
    except Question as question:
        return depth and any(answerable(file, chosen.changed(**a.change), truth, depth - 1) for a in question.answers)
    except hlpl.InputError:
        return False


@settings(max_examples=40)
@given(st.integers(0, 10**6), *map(st.sampled_from, (LANGUAGES, STATUSES[:-1], CLOCKS, LAYOUTS)))
def test_the_right_answer_is_among_the_buttons(seed, language, status, clock, layout):
    assume(language in LANGUAGES[:-1] or clock in ("months", "dates"))  # else the form has to be used
    file, *truth = disguised(seed, language, status, clock, layout)
    assert answerable(file, CohortSettings(), truth)


@pytest.mark.parametrize("language", LANGUAGES[:-1], ids=range(len(LANGUAGES) - 1))
@pytest.mark.parametrize(("status", "clock"), [("words", "months"), ("one is dead", "dates"), ("none", "day first")])
def test_a_plainly_headed_file_needs_no_answer(language, status, clock):
    file, months, event = disguised(0, language, status, clock, "plain")
    cohort = hlpl.read_cohort(file)
    assert is_right(cohort, months, event)
    assert {variable.concept for variable in cohort.variables} == {"age", "tumour_size", None}
    assert len(cohort.variables) == 3
