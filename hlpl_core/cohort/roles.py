"""Columns that their names, or their look, mark as something other than a predictor."""

import re

import numpy as np

from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.clinical.vocabulary import words
from hlpl_core.cohort.columns import Column
from hlpl_core.cohort.endpoints import UNNAMED, topic_of
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table

IDENTIFIER, DATE, CENTRE = "an identifier", "a date", "the centre"
OTHER_OUTCOME, LATER = "another outcome", "recorded after the prediction is made"
_PATIENT_ID = re.compile(
    r"^((patient|pat|pt|subject|case|study|record|participant|hospital) ?(id|identifier|no|number|code)"
    r"|mrn|id|pid|usubjid|(\w+ )?(patient )?barcode|patient|subject|住院号|编号)$"
)
_BY_NAME = {
    IDENTIFIER: r"\b(id|ids|uuid|identifier|barcode|mrn|ssn|gsm|accession|surname|initials|phone|email|address"
    r"|postcode)\b|^((patient|first|last|full|given|family) )?name$|^(order|index|row|unnamed \d+)$|姓名",
    DATE: r"\b(date|dob|birth|birthday|year of)\b|^((entry|diagnosis|surgery|enrol\w+|calendar) )?year$|日期",
    CENTRE: r"^(\w+ )?(centre|center|hospital|institution|clinic|country)( name| code| no)?$|\b(source|study) site\b"
    r"|^site$",
    OTHER_OUTCOME: r"\b(follow ?up|last contact|(days|time|months) to|days|response|responder|outcome"
    r"|new (tumour|neoplasm) event|(tumour|cancer|neoplasm|disease) status|censor\w*|events?|m?recist)\b"
    r"|^(status|time|months)$",
    "about the record, not the patient": r"\b((norm\w*|ref\w*) range|(upper|lower) limit|uln|lln|edition|version"
    r"|collection|consent|icd|project|batch|dataset|cohort|split|fold|form|comments?|notes?|remarks?)\b",
    LATER: r"\b(adjuvant|subsequent|salvage|second line|discharge|length of stay|readmission)\b",
}
_PAST = re.compile(r"\b(history|prior|previous|family|predicted|signature|neo adjuvant)\b")
_AFTER_SURGERY = re.compile(
    r"\b(post ?op\w*|intra ?op\w*|patholog\w+|explant|viable|margin|blood loss|p[tnm]|p tnm|ptnm)\b"
)


def propose_id(table: Table) -> str | None:
    """The column that names the patient, preferring 'patient_id' to a bare 'id'."""
    named = [name for name in table.frame if _PATIENT_ID.match(words(name))]
    return min(named, key=lambda name: "patient" not in words(name), default=None)


def reason_by_name(column: Column) -> str | None:
    if column.variable and (column.variable.concept or column.variable.derived_from):
        return None
    text = words(column.name)
    if _PATIENT_ID.match(text):
        return IDENTIFIER
    reason = next((reason for reason, pattern in _BY_NAME.items() if re.search(pattern, text)), None)
    reason = reason or (OTHER_OUTCOME if topic_of(column.name) != UNNAMED else None)
    about_the_past = _PAST.search(text) or re.search(r"\b(age|per|prothrombin)\b", text)
    return None if about_the_past and reason in (OTHER_OUTCOME, LATER) else reason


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
    if steps.min() > 0 and ((np.diff(sample) > 0).all() or np.median(steps) <= 2 or sample.min() > 1e5):
        return IDENTIFIER
    return DATE if sample.min() >= 1960 and sample.max() <= 2050 else None


def reason_by_moment(column: Column, settings: CohortSettings) -> str | None:
    if column.name in settings.known_later:
        return LATER
    if settings.moment in (None, "after surgery") or column.variable is None:
        return None
    concept = CONCEPTS.get(column.variable.concept or "")
    text = words(column.name)
    from_surgery = (concept and concept.from_pathology) or (_AFTER_SURGERY.search(text) and "diagnosis" not in text)
    too_early = settings.moment == "at diagnosis" and column.name == settings.treatment
    return f"not known {settings.moment}" if from_surgery or too_early else None


def marks_entry(name: str) -> bool:
    """Whether a date column says when follow-up began, as a split by date needs."""
    return re.search(r"diagnos|entry|enrol|surg|operat|resect|treat|start|^(year|date)$", words(name)) is not None
