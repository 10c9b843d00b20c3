"""Holding a calculator, open in a browser, against Python on random patients. The tests use this too."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.bedside.course import Course
from hlpl_core.bedside.form import Form, Visit
from hlpl_core.bedside.outlook import Outlook, obstacle, timeline_from
from hlpl_core.clinical.dictionary import Concept
from hlpl_core.errors import InputError
from hlpl_core.model.fields import Fields
from hlpl_core.model.model import Model

# The columns of `Model.predict`, from the calculator's own functions.
_PREDICT = """([place, patients]) => patients.map((patient) => {
  const model = CONTENTS.models[place];
  const record = readPatient(model, patient);
  if (record.obstacle) return { refusal: record.obstacle.message };
  const { forecast, horizons, competes, grid } = new Outlook(model, patient, record);
  const row = { refusal: "", risk_group: forecast.riskGroup, risk_score: forecast.riskScore };
  if (forecast.timeTo(0.5) <= grid.at(-1)) row.median_months = forecast.timeTo(0.5);
  for (const months of horizons.filter((m) => model.timeline.horizons.includes(m))) {
    for (const chance of competes ? ["survival", "risk"] : ["survival"]) {
      const name = `${chance}_${months}`;
      [row[name], row[`${name}_low`], row[`${name}_high`]] = forecast[chance](months, false);
      if (!model.elsewhere) continue;
      [, row[`${name}_elsewhere_low`], row[`${name}_elsewhere_high`]] = forecast[chance](months, true);
    }
    if (competes) row[`competing_${months}`] = forecast.competing(months);
  }
  return row;
})"""
_WORDS = """([place, patient, withReasons]) => {
  const model = CONTENTS.models[place];
  const record = readPatient(model, patient);
  if (record.obstacle) return { refusal: record.obstacle.message };
  const outlook = new Outlook(model, patient, record);
  const { sentence, ownRange, cautions, context, table, times, entered, unknown } = outlook;
  const words = { sentence, ownRange, cautions, context, table, times, entered, unknown };
  if (!withReasons) return words;
  const work = outlook.reasons();
  let step = work.next();
  while (!step.done) step = work.next();
  return { ...words, reasons: step.value.slice(0, 3).map(({ text }) => text) };
}"""


@dataclass
class Agreement:
    refused: int = 0
    largest_gap: float = 0.0
    disagreements: list[str] = field(default_factory=list)


def random_form(fields: Fields, random: np.random.Generator, any_unit: bool = False) -> Form:
    """Mostly a usual patient; sometimes with gaps, or with a value that is rare, impossible or not a number."""
    form = Form(units=_file_units(fields))
    if any_unit:
        form.units = {one.key: one.units[random.integers(len(one.units))].name for one in fields.every}
    blank = random.choice([0, 0.1, 0.3, 0.8], p=[0.55, 0.25, 0.1, 0.1])
    _fill(form, fields.every, fields, blank, random)
    if fields.model.landmarks:
        last = fields.model.landmarks.last
        months = np.unique(random.uniform(0.5, 1.1 * last, random.integers(4)).round(1))
        form.visits = [Visit(Form(units=form.units), f"{month:g}") for month in months]
        for visit in form.visits:
            while not visit.form.values:
                _fill(visit.form, fields.changing, fields, 0.3, random)
        if any_unit and random.random() < 0.5:
            form.today = f"{random.uniform(0, 1.1 * last):.1f}"
    return form


def _fill(form: Form, asked: list[Concept], fields: Fields, blank: float, random: np.random.Generator) -> None:
    for one in asked:
        if random.random() < blank:
            continue
        if one.levels:
            typical = _example(fields).values.get(one.key) if random.random() < 0.6 else None
            form.set(one, typical or one.levels[random.integers(len(one.levels))])
            continue
        low, high = np.clip(one.usual, -1000, 1e5)
        value = np.exp(random.uniform(*np.log([low, high]))) if low > 0 else random.uniform(low, high)
        value /= form.unit(one).in_base
        is_whole = one.whole or abs(value) > 20
        text = f"{value:.0f}" if is_whole else np.format_float_positional(value, 3, fractional=False, trim="-")
        if random.random() < 0.25 / len(asked):
            text = random.choice(["0", "-3", "2.5", "999999999", "high", "n/a", f">{text}", f"<{text}", f"{text}+"])
        form.set(one, text)


@cache
def _example(fields: Fields) -> Form:
    form = Form()
    form.fill_example(fields)
    return form


def _file_units(fields: Fields) -> dict[str, str]:
    derived = [fields.model.variables[p].derived_from for p in fields.derived]
    units = {key: origin.unit for origins in derived for key, origin in origins.items() if origin.unit}
    return units | {slot.field.key: slot.field.unit for slot in fields.slots}


def _as_file(fields: Fields, forms: list[Form]) -> pd.DataFrame:
    """The same patients under the headers of the model's cohort."""
    derived = [fields.model.variables[p].derived_from for p in fields.derived]
    headers = {key: origin.column for origins in derived for key, origin in origins.items()}
    headers |= {slot.field.key: slot.variable.name for slot in fields.slots}
    rows = [
        {"who": f"P{number:04}", "when": float(visit.month)}
        | {header: visit.form.values.get(key) for key, header in headers.items()}
        for number, form in enumerate(forms)
        for visit in [Visit(form, "0"), *form.visits]
    ]
    return pd.DataFrame(rows).drop(columns=[] if fields.model.landmarks else ["who", "when"])


def as_typed(form: Form) -> dict[str, Any]:
    visits = [{"month": visit.month, "values": visit.form.values} for visit in form.visits]
    return {"values": form.values, "units": form.units, "visits": visits, "today": form.today}


def against_predict(page: Any, place: int, model: Model, patients: int, seed: int = 0) -> Agreement:
    """Every chance, range, risk group and refusal of `model.predict`, for the calculator's model at `place`."""
    fields = Fields(model)
    random = np.random.default_rng(seed)
    forms = [random_form(fields, random) for _ in range(patients)]
    visits = {"id": "who", "visit": "when", "visit_unit": "months"} if model.landmarks else {}
    expected = model.predict(_as_file(fields, forms), accept=["other-scale"], **visits)
    chances = expected.filter(regex=r"^(survival|risk|competing)_(\d|score)").columns
    agreement = Agreement()
    found = page.evaluate(_PREDICT, [place, list(map(as_typed, forms))])
    for form, row, python in zip(forms, found, expected.to_dict("records"), strict=True):
        refusal = python["note"].startswith("No estimate.")
        agreement.refused += refusal
        if refusal or row["refusal"]:
            if not (row["refusal"] and python["note"].startswith(f"No estimate. {row['refusal']}")):
                agreement.disagreements.append(f"{as_typed(form)}: {row['refusal']!r}, not {python['note']!r}")
            continue
        names = [*chances, *(["median_months"] if "median_months" in row or not model.landmarks else [])]
        ours = np.array([row.get(name, np.nan) for name in names], float)
        theirs = np.array([python[name] for name in names], float)
        if row["risk_group"] != python["risk_group"] or (np.isnan(ours) != np.isnan(theirs)).any():
            agreement.disagreements.append(f"{as_typed(form)}: {row}, not {python}")
        agreement.largest_gap = max(agreement.largest_gap, np.nanmax(np.abs(ours - theirs)))
    return agreement


def against_bedside(page: Any, place: int, model: Model, patients: int, reasons: int = 1, seed: int = 0) -> list[str]:
    """Where the calculator's words differ from the Patient screen's, for patients typed in any units.

    Reasons are slow, so they are compared only for the first few who have an estimate.
    """
    fields = Fields(model)
    random = np.random.default_rng(seed)
    disagreements = []
    for _ in range(patients):
        form = random_form(fields, random, any_unit=True)
        expected = bedside_words(fields, form, reasons > 0)
        reasons -= "reasons" in expected
        disagreements += differences(page, place, form, expected)
    return disagreements


def differences(page: Any, place: int, form: Form, expected: dict[str, Any]) -> list[str]:
    found = page.evaluate(_WORDS, [place, as_typed(form), "reasons" in expected])
    wrong = [name for name in expected | found if found.get(name) != expected.get(name)]
    return [f"{as_typed(form)}: {name} is {found.get(name)!r}, not {expected.get(name)!r}" for name in wrong]


def bedside_words(fields: Fields, form: Form, with_reasons: bool = False) -> dict[str, Any]:
    model = fields.model
    try:
        course = Course.of(fields, form) if model.landmarks else None
    except InputError as problem:
        return {"refusal": problem.message}
    record = course.record() if course else form.record(fields)
    if stopped := obstacle(record):
        return {"refusal": stopped.message}
    outlook = Outlook(fields, form, record, timeline_from(model, course.today if course else 0).main_horizon, course)
    table = outlook.table()
    words = {
        "sentence": outlook.sentence,
        "cautions": outlook.cautions,
        "ownRange": outlook.own_range,
        "context": [model.card.basis, *outlook.elsewhere],
        "table": [list(table.columns), *table.to_numpy().tolist()],
        "times": list(map(list, outlook.times().items())),
        "entered": list(map(list, outlook.entered)),
        "unknown": outlook.unknown,
    }
    return words | {"reasons": outlook.reasons()} if with_reasons else words
