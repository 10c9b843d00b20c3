"""Columns that their names, or their look, mark as something other than a predictor."""

import numpy as np

from hlpl_core.clinical import headers
from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.clinical.vocabulary import meanings, terms
from hlpl_core.cohort.columns.column import Column
from hlpl_core.cohort.outcomes.clues import STATUS_WORDS
from hlpl_core.cohort.outcomes.dates import could_be_dates
from hlpl_core.cohort.patients.repeats import names_the_patient
from hlpl_core.cohort.settings import CohortSettings

IDENTIFIER = "an identifier"
DATE = "a date"
CENTRE = "the centre"
OTHER_OUTCOME = "another outcome"
LATER = "recorded after the prediction is made"
# Only the user can settle these, and until then the column stays out.
MAY_BE_OUTCOME = "may be an outcome, by its name"
MAY_BE_LATER = "may be recorded after the prediction is made, by its name"
MAY_BE_RECORD = "may be about the record and not the patient, by its name"
MAY_BE_IDENTIFIER = "may be an identifier"
MAY_BE_SCHEDULE = "may tell the number or spacing of visits, by its name"
MAY_BE_CENTRE = "may be the centre"
GROWS = "rises with follow-up, so it may have been recorded later"
TOO_TELLING = "has a level in which all patients have the same status"
_UNITS = ("header.days", "header.weeks", "header.months")
DOUBTS = (
    MAY_BE_OUTCOME,
    MAY_BE_LATER,
    MAY_BE_RECORD,
    MAY_BE_IDENTIFIER,
    MAY_BE_CENTRE,
    MAY_BE_SCHEDULE,
    GROWS,
    TOO_TELLING,
)


def is_in_dictionary(column: Column) -> bool:
    """By the user's word, or by a header that says nothing else."""
    variable = column.variable
    return bool(variable and (variable.confirmed or variable.derived_from or headers.candidates(column.name)))


def reason_by_name(column: Column, settings: CohortSettings) -> str | None:
    if is_in_dictionary(column):
        return None
    said = meanings(column.name)
    parts = terms(column.name)
    present = column.values[~np.isnan(column.values)][:5000]
    is_number = bool(column.variable and not column.variable.levels and len(present))
    only = {name for name in said if all(term.means(f"header.{name}", "header.filler") for term in parts)}
    if names_the_patient(column.name) or "personal" in only:
        return IDENTIFIER
    if only & {"years", "months"} or (said & {"date", "birth"} and is_number and could_be_dates(present)):
        return DATE
    if "centre" in said and all(
        term.means("header.centre", "header.identifier", "header.nominal", "header.personal", "header.filler")
        for term in parts
    ):
        return MAY_BE_CENTRE if all(term.means("header.nominal") for term in parts) else CENTRE
    if said & {"identifier", "personal"}:
        return IDENTIFIER if column.variable is None else MAY_BE_IDENTIFIER
    if "visit" in said and settings.visit and not (column.variable and column.variable.concept):
        return MAY_BE_SCHEDULE
    if "record" in said:
        return MAY_BE_RECORD
    if "centre" in said and not any(term.means("header.nominal") for term in parts):
        return MAY_BE_CENTRE
    if "past" in said:
        return None
    # A lone letter is a unit only beside a time, and not in 'vitamin D'.
    in_units = any(len(term.text) > 1 or not term.text.isascii() for term in parts if term.means(*_UNITS))
    interval = in_units or ("time" in said and (said & {"start", "since"} or any(term.text == "to" for term in parts)))
    if said & (STATUS_WORDS - {"status"} | {"follow_up"}) or interval or only & {"status", "time"}:
        return MAY_BE_OUTCOME
    from_surgery = all(term.means("header.from_surgery") for term in parts if term.means("header.later"))
    return MAY_BE_LATER if "later" in said and not (from_surgery and settings.moment == "after surgery") else None


def reason_by_look(column: Column) -> str | None:
    """Serial numbers, calendar years and columns with too little in them."""
    assert column.variable
    present = column.values[~np.isnan(column.values)]
    if len(present) < 0.2 * len(column.values):
        return "missing for over 80% of patients"
    sample = present[:5000]
    if column.variable.levels or column.variable.concept or len(sample) < 20 or (sample != sample.round()).any():
        return None
    steps = np.diff(np.sort(sample))
    if steps.min() > 0 and ((np.diff(sample) > 0).all() or np.median(steps) <= 2):
        return IDENTIFIER
    if sample.min() >= 1900 and sample.max() <= 2050:
        return DATE
    # Record numbers are all different, and all of about one length.
    return MAY_BE_IDENTIFIER if np.mean(steps > 0) > 0.98 and 1000 <= sample.min() > sample.max() / 12 else None


def reason_by_moment(column: Column, settings: CohortSettings) -> str | None:
    if settings.moment in (None, "after surgery") or column.variable is None:
        return None
    concept = CONCEPTS.get(column.variable.concept or "")
    parts = terms(column.name)
    if concept and is_in_dictionary(column) and concept.form == "measure":  # such as PT, the prothrombin time
        parts = ()
    named = any(term.means("header.from_surgery") or "pathologic" in term.text for term in parts)
    from_surgery = (concept and concept.from_pathology) or (named and not any(t.text == "diagnosis" for t in parts))
    too_early = settings.moment == "at diagnosis" and column.name == settings.treatment
    return f"not known {settings.moment}" if from_surgery or too_early else None


def marks_entry(name: str) -> bool:
    """Whether a date column says when follow-up began, as a split by date needs."""
    said = meanings(name) - {"filler"}
    return "start" in said or (said in ({"date"}, {"years"}) and len(terms(name)) == 1)
