"""Which patients had the event: read from the cells' own words where they have any, and else from evidence."""

import re
from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.headers import candidates
from hlpl_core.cohort.cells import YES_OR_NO, Levels, level_key, read_levels
from hlpl_core.cohort.clues import MOST_WORDINGS, OVERALL, UNNAMED, Clues, clues_of, status_meanings
from hlpl_core.cohort.notice import Notice
from hlpl_core.cohort.ranks import association
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import InputError, Mend, Question
from hlpl_core.wording import listing, quoted

BLANK = "(blank)"
LEAST_EVENTS = 15
_MOST_CODES = 20
_LEGEND_ENTRY = re.compile(
    r"([^\s=:：,;/()\[\]（）]+)\s*[=:：]\s*([^=:：,;/()\[\]（）]+?)(?=\s*(?:[,;/)\]）]|$|\s\S+\s*[=:]))"
)
_HOW = "Name it with --event-value (repeat the option for several)."
_AGAINST, _IN_FAVOUR = -1.0, 2.0  # z statistics beyond which the data speak against, or for, the usual coding


@dataclass(frozen=True)
class Status:
    event: Bools
    competing: Bools
    known: Bools
    settings: CohortSettings  # with every value of the column assigned
    notices: tuple[Notice, ...] = ()


def status_levels(table: Table, name: str) -> Levels:
    levels = read_levels(table.frame[name])
    if not levels.keys:
        raise InputError(f"The status column '{name}' is empty. Choose the column that says who had the event.")
    worded = len(levels.keys) <= MOST_WORDINGS and any(map(status_meanings, levels.labels[:5]))
    if len(levels.keys) > _MOST_CODES and not worded:
        raise InputError(
            f"'{name}' has {len(levels.keys):,} different values ({quoted(levels.labels, 3)}), so it is not a status. "
            "Choose the column that says who had the event."
        )
    return levels


def read_status(table: Table, name: str, settings: CohortSettings, times: Floats | None, dated: Bools | None) -> Status:
    """`times` are the follow-up in any unit, and `dated` says who has a time of the event; either may be None."""
    levels = status_levels(table, name)
    tally = listing((f"'{label}' ({size:,})" for label, size in zip(levels.labels, levels.counts, strict=True)), 20)
    events, rivals, others = (
        table.spelt_out(name, values)
        for values in (settings.event_value, settings.competing_value, settings.censored_value)
    )
    shown = [name, settings.time, settings.start, settings.end, settings.last_contact]
    notices = []
    if not events:
        clues = clues_of(table)
        events, doubt = _by_words(levels, clues[name])
        if not events and not doubt:
            events, doubt, assumed = _by_codes(levels, clues, name, times, dated)
            notices += [_assumption(name, levels, events)] if assumed else []
        if not events:
            asked = f"Which values of '{name}' mean that the event happened? It holds {tally}. {doubt}"
            raise Question(asked.strip(), _HOW, _answers(levels), shown)
    if not others and (absent := [value for value in events + rivals if not levels.among([value]).any()]):
        asked = f"'{name}' never holds {quoted(absent, last='or')}. It holds {tally}."
        raise Question(asked, _HOW, _answers(levels), shown)
    event, competing = levels.among(events), levels.among(rivals)
    if (event & competing).any():
        raise InputError("A value cannot be both the event and a competing event. List it under only one.")
    blank = levels.codes < 0
    rest = [levels.labels[code] for code in np.unique(levels.codes[~event & ~competing & ~blank])]
    undeclared = [label for label in rest if not (levels.among([label]) & levels.among(others)).any()]
    if new := undeclared if others else _like_the_event(undeclared, events):
        raise Question(
            f"'{name}' holds {quoted(new)}, which "
            + ("the settings do not cover." if others else f"may mean the same as {quoted(events, 3)}.")
            + " Is that the event too?",
            "Add it with --event-value, or else with --censored-value.",
            [Mend("Yes", {"event_value": events + new}), Mend("No", {"censored_value": others + undeclared})],
            shown,
            table.frame.index[levels.among(new)],
        )
    if not rest and not competing.any() and blank.mean() > 0.05 and BLANK not in others:
        raise Question(
            f"'{name}' is filled in only for patients with the event. Does a blank mean that there was none?",
            f'If so, give --censored-value "{BLANK}"; if not, fill in the column.',
            [Mend("Yes, blank means no event", {"event_value": events, "censored_value": [BLANK]})],
            shown,
        )
    resolved = settings.changed(event_value=events, competing_value=rivals, censored_value=others or rest)
    return Status(event, competing, ~blank | (BLANK in others), resolved, tuple(notices))


def _by_words(levels: Levels, own: Clues) -> tuple[list[str], str]:
    """The levels that can only mean the event; or else what is in doubt, if the cells are words at all."""
    said = dict(zip(levels.labels, map(status_meanings, levels.labels), strict=True))
    if not any(said.values()):
        return [], ""
    everything = set().union(*said.values())
    of_death = own.topic in (OVERALL, UNNAMED) and bool(everything & {"dead", "alive"})
    happened, did_not = ({"dead"}, {"alive", "censored"}) if of_death else ({"recurred", "event"}, {"free", "censored"})
    if own.topic == "disease-specific survival" or (own.topic == UNNAMED and "event" in everything):
        happened, did_not = {"dead", "event"}, {"alive", "censored"}
    events = [label for label, own_said in said.items() if own_said & happened]
    unclear = [label for label, own_said in said.items() if bool(own_said & happened) == bool(own_said & did_not)]
    if unclear:
        return [], f"{quoted(unclear, 3)} could be either."
    if any("other_cause" in said[label] for label in events):
        return [], "Some died of other causes, which may or may not count."
    if not events:
        raise _no_events(own.name, levels)
    return events, ""


def _by_codes(
    levels: Levels, clues: dict[str, Clues], name: str, times: Floats | None, dated: Bools | None
) -> tuple[list[str], str, bool]:
    """The event among codes; what is in doubt otherwise; and whether the usual coding had to be assumed."""
    own, legend = clues[name], _legend(clues[name].header)
    if len(levels.keys) > 2:
        stated = [status_meanings(legend.get(key, "")) & {"dead", "alive", "censored"} for key in levels.keys]
        named = [label for label, said in zip(levels.labels, stated, strict=True) if said == {"dead"}]
        return named if all(stated) and len(named) == 1 else [], "", False
    for place, key in enumerate(levels.keys):
        said = status_meanings(legend.get(key, ""))
        if bool(said & {"dead", "recurred", "event"}) != bool(said & {"alive", "free", "censored"}):
            is_event = bool(said & {"dead", "recurred", "event"})
            return [label for at, label in enumerate(levels.labels) if (at == place) == is_event], "", False
    if dated is not None and len(levels.keys) == 2:
        agreement = np.mean((dated == (levels.codes == 0))[levels.codes >= 0])
        if not 0.1 < agreement < 0.9:
            return [levels.labels[int(agreement < 0.5)]], "", False
    answers = [level_key(legend[key]) if key in legend else YES_OR_NO.get(key, key) for key in levels.keys]
    names_event = bool(own.said & {"death", "event", "recurrence", "progression"})
    neutral = "status" in own.said or own.header.strip().casefold() in ("os", "dfs", "rfs", "pfs", "dss", "pfi", "dfi")
    if own.said & {"alive", "censored"} or times is None or not set(answers) <= {"yes", "no"}:
        return [], "", False
    events = [label for label, answer in zip(levels.labels, answers, strict=True) if answer == "yes"]
    if not events:
        raise _no_events(name, levels)
    if names_event and own.plain:
        return events, "", False
    if not set(levels.keys) <= {"0", "1"} or ("survival" in own.said and not neutral):  # yes to what?
        return [], "", False
    evidence = _evidence(levels.among(events), times, clues, own)
    if evidence < _AGAINST:
        return [], "Usually 1 does, but here the patients marked 1 seem to have done better.", False
    # Under a header whose words are unknown, the usual coding needs the data's support.
    return (events, "", len(levels.keys) == 2) if (neutral and own.plain) or evidence > _IN_FAVOUR else ([], "", False)


def _legend(header: str) -> dict[str, str]:
    """'(0 = dead, 1 = alive)' or '(dead = 0)' as words by code."""
    entries = [(first, second.strip()) for first, second in _LEGEND_ENTRY.findall(header)]
    return {level_key(a if len(a) <= len(b) else b): b if len(a) <= len(b) else a for a, b in entries}


def _evidence(marked: Bools, times: Floats, clues: dict[str, Clues], status: Clues) -> float:
    """A z statistic that the `marked` had the event: their follow-up is shorter, and their known risk factors worse."""
    by_time = -association(times, 1.0 * marked)[1]
    sampled = 1.0 * status.levels.among(["1"])
    by_risk = [
        np.sign(concept.direction) * association(own.numbers, sampled)[1]
        for own in clues.values()
        for concept, _ in candidates(own.header)[:1]
        if concept.form == "measure" and abs(concept.direction) >= 0.5
    ]
    return float(by_time + np.sum(by_risk) / max(len(by_risk), 1) ** 0.75)


def _assumption(name: str, levels: Levels, events: list[str]) -> Notice:
    other = next(label for label in levels.labels if label not in events)
    message = (
        f"In '{name}', {quoted(events)} is read as the event, which is usual and which nothing in the file belies."
    )
    swap = Mend(f"'{other}' is the event", {"event_value": [other], "censored_value": []})
    return Notice("changed", "Meaning of the status", message, name, (swap,))


def _like_the_event(labels: list[str], events: list[str]) -> list[str]:
    """Other wordings of what the user called the event. A cause that they have set apart is their own choice."""
    chosen = [status_meanings(label) for label in events]
    unqualified = any(
        own in ({"dead"}, {"recurred"}) and len(label.split()) == 1 for own, label in zip(chosen, events, strict=True)
    )
    return [label for label in labels if unqualified and status_meanings(label) in chosen]


def _answers(levels: Levels) -> list[Mend]:
    def answer(label: str, events: list[str], rivals: list[str]) -> Mend:
        rest = [other for other in levels.labels if other not in events + rivals]
        return Mend(label, {"event_value": events, "competing_value": rivals, "censored_value": rest})

    said = {label: status_meanings(label) for label in levels.labels}
    dead = [label for label, own in said.items() if "dead" in own and "alive" not in own]
    if len(levels.labels) == 2 or not dead:
        return [answer(f"'{label}' is the event", [label], []) for label in levels.labels[:6]]
    unrelated = [label for label in dead if "other_cause" in said[label]]
    answers = [answer(f"Any death: {quoted(dead, 2)}", dead, [])]
    if 0 < len(unrelated) < len(dead):
        related = [label for label in dead if label not in unrelated]
        answers.append(answer(f"Only {quoted(related, 2)}; other deaths compete", related, unrelated))
    return answers


def _no_events(name: str, levels: Levels) -> InputError:
    return InputError(
        f"There are 0 events: '{name}' holds only {quoted(levels.labels)}. A model needs at least {LEAST_EVENTS}. "
        "Choose another endpoint, or a cohort with longer follow-up."
    )
