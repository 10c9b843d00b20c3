"""What to call a survival curve, since the event is not always death."""

import re
from typing import NamedTuple

from hlpl_core.clinical.vocabulary import words
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.outcomes.clues import topic_of
from hlpl_core.protocols import Protocol

# "Progression-free survival" counts a death as an event, and "time to progression" does not.
_DEATH_COUNTS = re.compile(r"\b(pfs|rfs|dfs)|free surv|\b(death|dead|died|deceased)\b")


def survival_name(cohort: Cohort, protocol: Protocol | None = None) -> str:
    """The name of the share who have not had the event. It claims no more than the outcome's columns say."""
    chosen = cohort.settings
    clues = [clue for clue in (chosen.event, chosen.time or chosen.end, *chosen.event_value) if clue]
    topics = [topic_of(clue) for clue in clues]
    for topic in topics:
        if topic in ("recurrence", "progression"):
            death_counts = any(_DEATH_COUNTS.search(words(clue)) for clue in clues)
            if chosen.death:
                death_counts = chosen.death == "counts"
            return f"{topic.capitalize()}-free survival" if death_counts else f"Freedom from {topic}"
        if topic == "disease-specific survival":
            return "Disease-specific survival"
    # A protocol says what it was made for, which need not be what this file records.
    if protocol and topic_of(protocol.question) == "recurrence" and cohort.event_name != "death":
        return "Event-free survival"
    return "Survival"


class EventNames(NamedTuple):
    """Each completes 'the incidence of'."""

    event: str = "the event"
    competing: str = "a competing event"


def event_names(cohort: Cohort) -> EventNames:
    """They claim no more than the outcome's columns say."""
    measure = survival_name(cohort).lower()
    event = "death" if cohort.event_name == "death" else EventNames().event
    for topic in ("recurrence", "progression"):
        if topic in measure:
            event = f"{topic} or death" if "survival" in measure else topic
    return EventNames(event, cohort.competing_name)
