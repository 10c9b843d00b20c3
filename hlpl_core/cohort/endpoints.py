"""Proposing which columns hold an outcome, from their names and contents."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from hlpl_core.clinical.vocabulary import words
from hlpl_core.cohort.cells import read_levels, read_numbers
from hlpl_core.cohort.settings import OUTCOME_SETTINGS, CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Mend, Question
from hlpl_core.wording import listing

OVERALL, UNNAMED = "overall survival", "outcome"
_TOPICS = {
    "recurrence": r"\b(dfs|rfs|ttr|recur\w*|relaps\w*|disease free)\b|复发|復發",
    "progression": r"\b(pfs|pfi|ttp|progress\w*)\b",
    "disease-specific survival": r"\b(dss|css|specific)\b",
    OVERALL: r"\b(os|overall|death|dead|died|dies|deceased|vital|alive|surviv\w*|surv|mortality)\b|生存|死亡",
}
_TIME = (
    r"time|times|months?|mos?|days?|weeks?|years?|yrs?|futime|stime|follow|followup|fu|duration|contact|\w*[时時][间間]"
)
_STATUS = r"status|events?|fustat|censor\w*|cens|outcome|class|\w*[状狀][态態]|结局"
_GLUE = (
    r"indicator|flag|to|of|in|at|up|last|free|from|since|diagnosis|surgery|patient|is|d|m|disease|cancer|yes"
    r"|no|[012]|月|天|年"
)
_UNITS = {
    "days": r"\b(days?|d|天)\b",
    "weeks": r"\b(weeks?|wks?|周)\b",
    "months": r"\b(months?|mos?|mths?|月)\b",
    "years": r"\b(years?|yrs?|年)\b",
}
_ENDING = re.compile(r"\b(os|dfs|rfs|pfs|surv|survival)(time|months|days|years|status|event)\b")
_INVERTED = re.compile(r"\b(censor\w*|cens|alive|living|surviv(ed|or|es)|free(?! (survival|status)))\b|^survival$")


@dataclass(frozen=True)
class Endpoint:
    topic: str
    event: str
    time: str | None
    last_contact: str | None = None

    @property
    def label(self) -> str:
        columns = listing(name for name in (self.time, self.last_contact, self.event) if name)
        return f"{self.topic.capitalize()}: {columns}"

    @property
    def change(self) -> dict[str, Any]:
        chosen = {"event": self.event, "time": self.time, "last_contact": self.last_contact}
        return OUTCOME_SETTINGS | chosen | {"timed": self.time is not None}


def _words(name: str) -> str:
    return _ENDING.sub(r"\1 \2", words(name))


def topic_of(name: str) -> str:
    return next((topic for topic, pattern in _TOPICS.items() if re.search(pattern, _words(name))), UNNAMED)


def unit_in_name(name: str) -> str | None:
    units = [unit for unit, pattern in _UNITS.items() if re.search(pattern, _words(name))]
    return units[0] if len(units) == 1 else None


def may_be_inverted(name: str) -> bool:
    """In a column named 'alive' or 'censored', 1 may mean either thing."""
    return _INVERTED.search(_words(name)) is not None


def _made_of(name: str, vocabulary: str) -> bool:
    """'OS_MONTHS' names a time; 'prothrombin time' and 'ECOG status' have a foreign word, and name no outcome."""
    text = _words(name)
    rest = re.sub("|".join([rf"\b({vocabulary})\b", *_TOPICS.values()]), "", text)
    return rest != text and not re.sub(rf"\b({_GLUE})\b", "", rest).strip()


def find_endpoints(table: Table) -> list[Endpoint]:
    """Overall survival comes first."""
    frame = table.frame.head(20_000)
    statuses = [name for name in frame if _made_of(name, _STATUS) and 0 < len(read_levels(frame[name]).keys) <= 6]
    known = {
        name: ~np.isnan(read_numbers(frame[name], table.decimal).values)
        for name in frame
        if _made_of(name, _TIME) and name not in statuses and not re.search(r"^year\b|\byear$", _words(name))
    }
    times = [name for name in known if known[name].any()]
    found = []
    for status in sorted(statuses, key=may_be_inverted):
        topic = topic_of(status)
        fitting = [name for name in times if topic_of(name) == topic]
        if not fitting and topic in (OVERALL, UNNAMED):
            fitting = [name for name in times if topic_of(name) in (OVERALL, UNNAMED)]
        elif topic == UNNAMED:  # such as days to death, filled in only for those who died
            fitting += [name for name in times if topic_of(name) == OVERALL and known[name].mean() < 0.95]
        if not fitting and len(statuses) == 1:
            fitting = times
        for time in fitting:
            rest = [
                name
                for name in times
                if name != time and re.search(r"last|follow|contact", _words(name)) and known[time].mean() < 0.95
                if (known[name] | known[time]).mean() > max(known[time].mean(), 0.9)
            ]
            named = topic_of(time) if topic == UNNAMED else topic
            found.append(Endpoint(named, status, time, rest[0] if rest else None))
    if not times:
        found = [Endpoint(topic_of(status), status, None) for status in statuses]
    seconds = {endpoint.last_contact for endpoint in found} - {None}
    plain = {endpoint.time for endpoint in found if not may_be_inverted(endpoint.event)}
    found = [e for e in found if e.time not in seconds and not (may_be_inverted(e.event) and e.time in plain)]
    return sorted(found, key=lambda endpoint: (endpoint.topic != OVERALL, endpoint.topic != UNNAMED))


def complete_endpoint(table: Table, settings: CohortSettings) -> CohortSettings:
    """`settings` with the outcome's columns named, where the user's choices and the file leave one answer."""
    clock = settings.time or settings.end
    if (settings.event and (clock or not settings.timed)) or (settings.end and settings.last_contact):
        return settings
    found = find_endpoints(table)
    fitting = [e for e in found if settings.event in (None, e.event) and settings.time in (None, e.time)]
    if not (settings.event or settings.time):
        fitting = [e for e in fitting if e.topic == OVERALL] or [e for e in fitting if e.topic == UNNAMED] or fitting
    if len({e.event if settings.end else e for e in fitting}) == 1:
        only = fitting[0]
        if clock or not settings.timed:
            return settings.changed(event=only.event)
        return settings.changed(event=only.event, time=only.time, last_contact=only.last_contact, timed=bool(only.time))
    if settings.time and settings.last_contact:
        return settings
    if settings.event and not any(endpoint.time for endpoint in found):
        return settings.changed(timed=False)
    offered = fitting or found
    raise Question(
        "Which columns hold the follow-up time and the status?"
        + (f" The file offers {listing((f'[{e.label}]' for e in offered), last='or')}." if offered else ""),
        "Name them with --time and --event.",
        [Mend(endpoint.label, endpoint.change) for endpoint in offered[:6]],
    )
