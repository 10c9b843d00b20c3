"""What to call a survival curve, since the event is not always death."""

from typing import NamedTuple

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.outcomes.clues import topic_of
from hlpl_core.cohort.outcomes.names import death_counts, event_in_words
from hlpl_core.protocols import Protocol


def survival_name(cohort: Cohort, protocol: Protocol | None = None) -> str:
    """The name of the share who have not had the event. It claims no more than the outcome's columns say."""
    chosen = cohort.settings
    clues = [clue for clue in (chosen.event, chosen.time or chosen.end, *chosen.event_value) if clue]
    topics = [topic_of(clue) for clue in clues]
    for topic in topics:
        if topic in ("recurrence", "progression"):
            return f"{topic.capitalize()}-free survival" if death_counts(chosen) else f"Freedom from {topic}"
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
    event = event_in_words(cohort.settings).replace("event", "the event")
    return EventNames(event, cohort.competing_name)
