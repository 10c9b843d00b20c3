"""Which patients had the event: read from the cells' own words where they have any, and else from evidence."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.headers import candidates
from hlpl_core.clinical.vocabulary import meanings, status_meanings
from hlpl_core.cohort.cells import YES_OR_NO, Levels, level_key, read_levels
from hlpl_core.cohort.columns.ranks import association
from hlpl_core.cohort.notice import Notice
from hlpl_core.cohort.outcomes.clues import MOST_WORDINGS, OVERALL, UNNAMED, Clues, clues_of
from hlpl_core.cohort.outcomes.dates import read_dates
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.wording import listing, quoted

BLANK = "(blank)"
DATED = "(a date)"
_UNDATED = "(no date)"
LEAST_EVENTS = 15
_MOST_CODES = 20
_LEGEND_ENTRY = re.compile(
    r"([^\s=:：,;/()\[\]（）]+)\s*[=:：]\s*([^=:：,;/()\[\]（）]+?)(?=\s*(?:[,;/)\]）]|$|\s\S+\s*[=:]))"
)
_PAIRED_LEGEND = re.compile(r"(\w+)\s*/\s*(\w+)\s*[=:：]\s*(\w+)\s*/\s*(\w+)(?=\s*(?:[)\]）]|$))")
_FOR_UNKNOWN = ("-99", "-9", "-1", "9", "99", "999")
_HOW = "Name it with --event-value (repeat the option for several)."
# z statistics beyond which the data speak for, or against, the usual coding
_IN_FAVOUR = 2.0
_AGAINST = -1.0
_FIRMLY_AGAINST = -3.0


@dataclass(frozen=True)
class Status:
    event: Bools
    competing: Bools
    known: Bools
    settings: CohortSettings  # with every value of the column assigned
    notices: tuple[Notice, ...] = ()


def status_levels(table: Table, name: str) -> Levels:
    if clues_of(table)[name].holds_dates:  # the date of the event says who had it
        filled = read_dates(table.frame[name], True).filled
        return Levels(np.where(filled, 0, 1), [DATED, _UNDATED], [DATED, _UNDATED])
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
    events = table.spelt_out(name, settings.event_value)
    competing_values = table.spelt_out(name, settings.competing_value)
    others = table.spelt_out(name, settings.censored_value)
    shown = [name, settings.time, settings.start, settings.end, settings.last_contact]
    notices = []
    if not events and DATED in levels.labels:
        if not dates_an_event(clues_of(table)[name]):
            raise InputError(
                f"'{name}' holds dates, so it is not a status. Choose the column that says who had the event."
            )
        events = [DATED]
    if not events:
        clues = clues_of(table)
        events, doubt = _by_words(levels, clues[name])
        if not events and not doubt:
            events, doubt, assumed = _by_codes(levels, clues, name, times, dated)
            if assumed:
                notices.append(_assumption(name, levels, events))
        if not events:
            asked = f"Which values of '{name}' mean that the event happened? It holds {tally}. {doubt}"
            raise Question(asked.strip(), _HOW, _answers(name, levels, settings), shown)
    if not others and (absent := [value for value in events + competing_values if not levels.among([value]).any()]):
        asked = f"'{name}' never holds {quoted(absent, last='or')}. It holds {tally}."
        raise Question(asked, _HOW, _answers(name, levels, settings), shown)
    event = levels.among(events)
    competing = levels.among(competing_values)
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
            [Fix("Yes", {"event_value": events + new}), Fix("No", {"censored_value": others + undeclared})],
            shown,
            table.frame.index[levels.among(new)],
        )
    if not rest and not competing.any() and blank.mean() > 0.05 and BLANK not in others:
        raise Question(
            f"'{name}' is filled in only for patients with the event. Does a blank mean that there was none?",
            f'If so, give --censored-value "{BLANK}"; if not, fill in the column.',
            [Fix("Yes, blank means no event", {"event_value": events, "censored_value": [BLANK]})],
            shown,
        )
    if not competing.any():
        notices += _may_compete(name, rest, events, legend_of(clues_of(table)[name].header))
    resolved = settings.changed(event_value=events, competing_value=competing_values, censored_value=others or rest)
    return Status(event, competing, ~blank | (BLANK in others), resolved, tuple(notices))


def _possible_competitors(labels: list[str], legend: dict[str, str]) -> list[str]:
    """Of two or more statuses other than the event, those that do not plainly mean that nothing happened."""
    found = []
    for label in labels if len(labels) > 1 else ():
        text = legend.get(level_key(label), label)
        said = status_meanings(text)
        is_nothing = level_key(text) in ("0", "no", *_FOR_UNKNOWN) or said & {"alive", "free", "censored"}
        if not is_nothing or "dead" in said or "transplant" in meanings(text, in_cells=True):
            found.append(label)
    return found


def _may_compete(name: str, censored: list[str], events: list[str], legend: dict[str, str]) -> list[Notice]:
    if not (possible := _possible_competitors(censored, legend)):
        return []
    message = (
        f"In '{name}', {quoted(censored, 4)} are read alike, as no event so far. A status after which the event can no "
        "longer happen, such as a transplant, should compete with it instead."
    )
    fixes = [
        Fix(f"'{label}' competes", {"event_value": events, "competing_value": [label], "censored_value": []})
        for label in possible[:3]
    ]
    return [Notice("changed", "Competing event?", message, name, tuple(fixes))]


def dates_an_event(column: Clues) -> bool:
    """Whether the column is the date of an event, such as death, and is empty for those who did not have it."""
    names_event = bool(column.said & {"death", "event", "recurrence", "progression"}) and "follow_up" not in column.said
    return names_event and column.holds_dates and not column.filled.all()


def _by_words(levels: Levels, column: Clues) -> tuple[list[str], str]:
    """The levels that can only mean the event; or else what is in doubt, if the cells are words at all."""
    said = dict(zip(levels.labels, map(status_meanings, levels.labels), strict=True))
    if not any(said.values()):
        return [], ""
    everything = set().union(*said.values())
    of_death = column.topic in (OVERALL, UNNAMED) and bool(everything & {"dead", "alive"})
    if column.topic == "disease-specific survival" or (column.topic == UNNAMED and "event" in everything):
        happened = {"dead", "event"}
        did_not = {"alive", "censored"}
    elif of_death:
        happened = {"dead"}
        did_not = {"alive", "censored"}
    else:
        happened = {"recurred", "event"}
        did_not = {"free", "censored"}
    events = [label for label, senses in said.items() if senses & happened]
    unclear = [label for label, senses in said.items() if bool(senses & happened) == bool(senses & did_not)]
    if unclear:
        return [], f"{quoted(unclear, 3)} could be either."
    if any("other_cause" in said[label] for label in events):
        return [], "Some died of other causes, which may or may not count."
    if not events:
        raise _no_events(column.name, levels)
    return events, ""


def _by_codes(
    levels: Levels, clues: dict[str, Clues], name: str, times: Floats | None, dated: Bools | None
) -> tuple[list[str], str, bool]:
    """The event among codes; what is in doubt otherwise; and whether the usual coding had to be assumed."""
    column = clues[name]
    legend = legend_of(column.header)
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
    names_event = bool(column.said & {"death", "event", "recurrence", "progression"})
    neutral = "status" in column.said or column.header.strip().casefold() in (
        "os",
        "dfs",
        "rfs",
        "pfs",
        "dss",
        "pfi",
        "dfi",
    )
    names_absence = column.said & {"alive", "censored"} or (
        names_event and status_meanings(column.title) & {"alive", "free"}
    )
    if names_absence or times is None or not set(answers) <= {"yes", "no"}:
        return [], "", False
    events = [label for label, answer in zip(levels.labels, answers, strict=True) if answer == "yes"]
    if not events:
        raise _no_events(name, levels)
    belied = f"Usually {events[0]} does, but here the patients marked {events[0]} seem to have done better."
    if names_event and column.plain:
        is_vague = "event" in column.said and not column.said & {"death", "recurrence", "progression"}
        if is_vague and _evidence(events, levels, times, clues, column) < _FIRMLY_AGAINST:
            return [], belied, False
        return events, "", False
    if not set(levels.keys) <= {"0", "1"} or ("survival" in column.said and not neutral):  # yes to what?
        return [], "", False
    evidence = _evidence(events, levels, times, clues, column)
    if evidence < _AGAINST:
        return [], belied, False
    # Under a header whose words are unknown, the usual coding needs the data's support.
    if (neutral and column.plain) or evidence > _IN_FAVOUR:
        return events, "", len(levels.keys) == 2
    return [], "", False


def legend_of(header: str) -> dict[str, str]:
    """'(0 = dead, 1 = alive)', '(dead = 0)' or '(dead/alive = 0/1)' as words by code."""
    legend = {}
    for entry in _LEGEND_ENTRY.findall(_PAIRED_LEGEND.sub(r"\1=\3, \2=\4", header)):
        code, words = sorted(map(str.strip, entry), key=len)
        legend[level_key(code)] = words
    return legend


def _evidence(events: list[str], levels: Levels, times: Floats, clues: dict[str, Clues], status: Clues) -> float:
    """A z statistic that `events` mean the event: they go with shorter follow-up and worse risk factors."""
    followed = np.where(times > 0, times, np.nan)  # a time of 0 is often one that was never entered
    by_time = -association(followed, levels.among(events))[1]
    sampled = status.levels.among(events)
    by_risk = [
        np.sign(concept.direction) * association(column.numbers, sampled)[1]
        for column in clues.values()
        for concept, _ in candidates(column.header)[:1]
        if concept.form == "measure" and abs(concept.direction) >= 0.5
    ]
    return float(by_time + np.sum(by_risk) / max(len(by_risk), 1) ** 0.75)


def _assumption(name: str, levels: Levels, events: list[str]) -> Notice:
    other = next(label for label in levels.labels if label not in events)
    message = (
        f"In '{name}', {quoted(events)} is read as the event, which is usual and which nothing in the file belies."
    )
    swap = Fix(f"'{other}' is the event", {"event_value": [other], "censored_value": []})
    return Notice("changed", "Meaning of the status", message, name, (swap,))


def _like_the_event(labels: list[str], events: list[str]) -> list[str]:
    """Other wordings of what the user called the event. A cause that they have set apart is their own choice."""
    chosen = [status_meanings(label) for label in events]
    unqualified = any(
        senses in ({"dead"}, {"recurred"}) and len(label.split()) == 1
        for senses, label in zip(chosen, events, strict=True)
    )
    return [label for label in labels if unqualified and status_meanings(label) in chosen]


def _answers(name: str, levels: Levels, settings: CohortSettings) -> list[Fix]:
    def answer(label: str, events: list[str], competing_values: list[str], **more: Any) -> Fix:
        rest = [other for other in levels.labels if other not in events + competing_values]
        return Fix(label, {"event_value": events, "competing_value": competing_values, "censored_value": rest} | more)

    labels = levels.labels
    said = {label: status_meanings(label) for label in labels}
    dead = [label for label in labels if "dead" in said[label] and "alive" not in said[label]]
    not_living = [label for label in labels if not said[label] & {"alive", "free", "censored"}]
    unknown = [label for label in labels if label in _FOR_UNKNOWN]
    answers = []
    if unknown and len(labels) - len(unknown) == 2:
        as_blank = {name: {"missing": [*settings.column(name).missing, *unknown]}}
        for label in (label for label in labels if label not in unknown):
            answers.append(
                answer(f"'{label}' is the event; {quoted(unknown)} is unknown", [label], [], columns=as_blank)
            )
    if len(labels) == 2 or not dead:
        answers += [answer(f"'{label}' is the event", [label], []) for label in labels[:6]]
    else:
        answers.append(answer(f"Any death: {quoted(dead, 2)}", dead, []))
        related = [label for label in dead if "other_cause" not in said[label]]
        unrelated = [label for label in dead if label not in related]
        if related and unrelated:
            answers.append(answer(f"Only {quoted(related, 2)}; other deaths compete", related, unrelated))
    if len(labels) == 3:
        for event in dead or _possible_competitors(labels, {}):
            rest = [label for label in labels if label != event]
            for other in _possible_competitors(rest, {}):
                if not (event in dead and other in dead):  # those are offered above
                    answers.append(answer(f"'{event}' is the event; '{other}' competes", [event], [other]))
    living = [label for label in labels if label not in not_living]
    if living and len(not_living) > max(len(dead), 1):
        answers.append(answer(f"All but {quoted(living, 2)}", not_living, []))
    if not living and len(labels) > 1 and np.mean(levels.codes < 0) > 0.05:  # such as a cause of death
        answers.append(answer("Any value is the event; a blank is none", labels, [], censored_value=[BLANK]))
    return answers


def _no_events(name: str, levels: Levels) -> InputError:
    return InputError(
        f"There are 0 events: '{name}' holds only {quoted(levels.labels)}. A model needs at least {LEAST_EVENTS}. "
        "Choose another endpoint, or a cohort with longer follow-up."
    )
