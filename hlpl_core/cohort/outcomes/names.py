"""Words for an outcome, which claim no more than its columns say."""

import re

from hlpl_core.clinical.vocabulary import meanings, status_meanings, words
from hlpl_core.cohort.cells import level_key
from hlpl_core.cohort.outcomes.clues import OVERALL, RELAPSES, UNNAMED, topic_of
from hlpl_core.cohort.outcomes.status import legend_of
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.wording import listing

_COMPETING = "a competing event"
# "Progression-free survival" counts a death as an event, and "time to progression" does not.
_DEATH_COUNTS = re.compile(r"\b(pfs|rfs|dfs)|free surv|\b(death|dead|died|deceased)\b")


def endpoint_topic(settings: CohortSettings) -> str:
    named = [settings.event, settings.time or settings.end, *settings.event_value]
    return next((topic for name in named if (topic := topic_of(name or "")) != UNNAMED), UNNAMED)


def relapse_name(settings: CohortSettings) -> str:
    """The event that death may forestall, where death is read from columns of its own."""
    return topic if (topic := endpoint_topic(settings)) in RELAPSES else "recurrence"


def event_name(settings: CohortSettings) -> str:
    """'death' where the file says so, else 'event'."""
    named = [settings.event or "", settings.time or settings.end or "", *settings.event_value]
    return "death" if set(map(topic_of, named)) - {UNNAMED} == {OVERALL} else "event"


def death_counts(settings: CohortSettings) -> bool:
    """Whether an endpoint of recurrence or progression takes in death too."""
    if settings.death:
        return settings.death == "counts"
    named = [settings.event, settings.time or settings.end, *settings.event_value]
    return any(_DEATH_COUNTS.search(words(name)) for name in named if name)


def event_in_words(settings: CohortSettings) -> str:
    """As `event_name`, or such as 'recurrence' or 'progression or death'."""
    if (topic := endpoint_topic(settings)) in ("recurrence", "progression"):
        return f"{topic} or death" if death_counts(settings) else topic
    return event_name(settings)


def event_account(settings: CohortSettings) -> str:
    """What marks the event, such as "'status' is 'dead'". A rare wording could be one patient's story."""
    if settings.death:
        death = settings.changed(**settings.death_outcome.model_dump(), death=None)
        role = "competes" if settings.death == "competes" else "counts too"
        return f"{event_account(settings.changed(death=None))}; death before it ({event_account(death)}) {role}"
    if not settings.event and settings.plus_censored and settings.time:
        return f"'{settings.time}' has no '+'"
    if not settings.event:
        return f"'{settings.time or settings.end}' is filled in"
    rare = settings.rare_values.get(settings.event, ())
    values = [f"'{value}'" for value in settings.event_value if value not in rare]
    if len(values) < len(settings.event_value):
        values.append("a value too rare to name")
    return f"'{settings.event}' is {listing(values, 4, 'or')}"


def competing_name(settings: CohortSettings) -> str:
    """Only set phrases are given, since a status in the file's own words could be one patient's story."""
    topic = endpoint_topic(settings)
    death = f"death before {topic}" if topic in RELAPSES else "death from another cause"
    legend = legend_of(settings.event or "")
    names = set()
    if settings.death == "competes":
        names.add(death if topic in RELAPSES else "death before the event")
    for value in settings.competing_value:
        text = legend.get(level_key(value), value)
        if "dead" in status_meanings(text):
            names.add(death)
        else:
            names.add("transplant" if "transplant" in meanings(text, in_cells=True) else _COMPETING)
    return _COMPETING if not names or _COMPETING in names else " or ".join(sorted(names))
