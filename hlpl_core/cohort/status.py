"""Which patients had the event."""

import re
from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Bools
from hlpl_core.cohort.cells import Levels, read_levels
from hlpl_core.cohort.endpoints import may_be_inverted
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import InputError, Mend, Question
from hlpl_core.wording import listing, quoted

BLANK = "(blank)"
LEAST_EVENTS = 15
_EVENT = re.compile(
    r"(\d\s*[:=]\s*)?(dead|deceased|died|dies|death|expired|event|recurred|recurrence|relapsed?|progressed"
    r"|progression|recurred/progressed|死亡|复发|復發)"
)
_NO_EVENT = re.compile(
    r"(\d\s*[:=]\s*)?(alive|living|lives|survived|censored|lost to follow.?up|no (event|recurrence|relapse|progression)"
    r"|(disease|recurrence|progression|relapse).?free|存活|生存|失访)"
)
_HOW = "Name it with --event-value (there may be several)."


@dataclass(frozen=True)
class Status:
    event: Bools
    competing: Bools
    known: Bools
    settings: CohortSettings  # with every value of the column assigned


def status_levels(table: Table, name: str) -> Levels:
    levels = read_levels(table.frame[name])
    if not levels.keys:
        raise InputError(f"The status column '{name}' is empty. Choose the column that says who had the event.")
    if len(levels.keys) > 20:
        raise InputError(
            f"'{name}' has {len(levels.keys):,} different values ({quoted(levels.labels, 3)}), so it is not a status. "
            "Choose the column that says who had the event."
        )
    return levels


def read_status(table: Table, name: str, settings: CohortSettings) -> Status:
    levels = status_levels(table, name)
    tally = listing((f"'{label}' ({size:,})" for label, size in zip(levels.labels, levels.counts, strict=True)), 20)
    events, rivals, others = (
        table.spelt_out(name, values)
        for values in (settings.event_value, settings.competing_value, settings.censored_value)
    )
    answers = [
        Mend(f"'{label}' is the event", {"event_value": [label], "censored_value": []}) for label in levels.labels
    ]
    answers = answers if len(answers) == 2 else []
    events = events or _evident_events(levels, name, settings.timed)
    if not events:
        raise Question(f"Which values of '{name}' mean that the event happened? It holds {tally}.", _HOW, answers)
    if not others and (absent := [value for value in events + rivals if not levels.among([value]).any()]):
        raise Question(f"'{name}' never holds {quoted(absent, last='or')}. It holds {tally}.", _HOW, answers)
    event, competing = levels.among(events), levels.among(rivals)
    if (event & competing).any():
        raise InputError("A value cannot be both the event and a competing event. List it under only one.")
    blank = levels.codes < 0
    rest = [levels.labels[code] for code in np.unique(levels.codes[~event & ~competing & ~blank])]
    if others and (new := [label for label in rest if not (levels.among([label]) & levels.among(others)).any()]):
        raise Question(
            f"'{name}' holds {quoted(new)}, which the settings do not cover. Is that the event?",
            "Add it to event_value or censored_value in the settings file.",
            [Mend("Yes", {"event_value": events + new}), Mend("No", {"censored_value": others + new})],
        )
    if not rest and not competing.any() and blank.mean() > 0.05 and BLANK not in others:
        raise Question(
            f"'{name}' is filled in only for patients with the event. Does a blank mean that there was none?",
            f'If so, set censored_value = ["{BLANK}"] in the settings file; if not, fill in the column.',
            [Mend("Yes, blank means no event", {"event_value": events, "censored_value": [BLANK]})],
        )
    resolved = settings.changed(event_value=events, competing_value=rivals, censored_value=others or rest)
    return Status(event, competing, ~blank | (BLANK in others), resolved)


def _evident_events(levels: Levels, name: str, timed: bool) -> list[str]:
    """The values that can only mean the event; none where any value is open to doubt."""
    events = [label for label, key in zip(levels.labels, levels.keys, strict=True) if _EVENT.fullmatch(key)]
    plain = len(events) + sum(bool(_NO_EVENT.fullmatch(key)) for key in levels.keys) == len(levels.keys)
    if not plain and timed and not may_be_inverted(name) and set(levels.keys) <= {"0", "1", "yes", "no"}:
        plain = True
        events = [label for label, key in zip(levels.labels, levels.keys, strict=True) if key in ("1", "yes")]
    if plain and not events:
        raise InputError(
            f"There are 0 events: '{name}' holds only {quoted(levels.labels)}. A model needs at least {LEAST_EVENTS}. "
            "Choose another endpoint, or a cohort with longer follow-up."
        )
    return events if plain else []
