"""What a sample sheet says of the patients: who they are, their stage, follow-up and response to treatment."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Ints
from hlpl_core.clinical.dictionary import STAGING_SYSTEMS
from hlpl_core.clinical.headers import candidates, readable
from hlpl_core.clinical.stages import natural_order, not_assessed
from hlpl_core.clinical.vocabulary import words
from hlpl_core.cohort.cells import level_key, read_levels
from hlpl_core.cohort.cohort import SIMULATED_COLUMN
from hlpl_core.cohort.outcomes.clues import UNNAMED, topic_of
from hlpl_core.cohort.outcomes.endpoints import complete_endpoint, find_endpoints
from hlpl_core.cohort.outcomes.follow_up import read_follow_up
from hlpl_core.cohort.patients.repeats import propose_id
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, Question
from hlpl_core.genes.groups import MOST_LEVELS
from hlpl_core.genes.settings import ExpressionSettings
from hlpl_core.outcome import Outcome
from hlpl_core.wording import quoted

_SUBSTAGE = re.compile(r"(iv|i{1,3})[a-c]?\d?|([0a-d])\d?")


def patient_column(table: Table, settings: ExpressionSettings) -> str:
    if settings.patient is not None:
        return settings.patient and table.require(settings.patient, "the patient")
    named = (name for name in table.frame if name == SIMULATED_COLUMN or words(name) in ("individual", "donor", "pair"))
    return propose_id(table) or next(named, "")


def patient_numbers(table: Table, column: str) -> Ints:
    """From 0. A sample with no patient named is a patient of its own."""
    codes = read_levels(table.frame[column]).codes if column else np.full(len(table.frame), -1)
    return np.asarray(pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0])


@dataclass(frozen=True, eq=False)
class Staging:
    label: str
    names: list[str]  # in order, with IIIA and IIIB as III
    codes: Ints  # positions in `names`; -1 where unknown
    early: Bools
    early_names: list[str]


def stage_columns(table: Table, settings: ExpressionSettings) -> dict[str, str]:
    """With the name of each one's system."""
    labels = {name: c.label for name in table.frame for c, _ in candidates(name)[:1] if c.key in STAGING_SYSTEMS}
    if settings.stage is not None:
        chosen = [table.require(settings.stage, "the stage")] if settings.stage else []
        return {name: labels.get(name, readable(name)) for name in chosen}
    return {name: name if list(labels.values()).count(label) > 1 else label for name, label in labels.items()}


def read_staging(table: Table, column: str, label: str, early: tuple[str, ...] | None) -> Staging | None:
    """Early is BCLC 0 or A, or stage I. Stages coded as numbers could mean anything, so the user names those."""
    levels = read_levels(table.frame[column])
    main = [found[found.lastindex or 0] if (found := _SUBSTAGE.fullmatch(key)) else key for key in levels.keys]
    keys = sorted({key for key in main if not not_assessed(key)})
    if not 0 < len(keys) <= MOST_LEVELS:
        return None
    keys = [keys[place] for place in natural_order(keys, True) or range(len(keys))]
    codes = levels.per_cell((keys.index(key) if key in keys else -1 for key in main), -1)
    usual = ["i", "a", "0"] if "a" in keys else ["i"]
    wanted = list(map(level_key, early or usual))
    chosen = [place for place, key in enumerate(keys) if key in wanted]
    names = [key.upper() if len(key) < 4 else key.capitalize() for key in keys]
    return Staging(label, names, codes, np.isin(codes, chosen), [names[place] for place in chosen])


@dataclass(frozen=True, eq=False)
class Survival:
    label: str
    rows: Ints  # of the samples: one tumour for each patient whose follow-up is known
    outcome: Outcome
    settings: CohortSettings


def endpoint_settings(table: Table, settings: ExpressionSettings) -> dict[str, CohortSettings]:
    """By label: the endpoint that the user named, or else overall survival, comes first."""
    found = [
        CohortSettings().changed(**endpoint.change)
        for endpoint in find_endpoints(table)
        if endpoint.clock.time and endpoint.event
    ]
    if named := {role: table.require(name, role) for role in ("time", "event") if (name := getattr(settings, role))}:
        try:
            first = complete_endpoint(table, CohortSettings().changed(**named))
        except Question:
            first = None
        if first is None or not first.timed:
            lacking = "status" if "time" in named else "follow-up time"
            raise Question(
                f"Which column holds the {lacking} for {quoted(named.values())}?", "Give both --time and --event."
            )
        found = [first, *(other for other in found if other.event != first.event)]
    labelled: dict[str, CohortSettings] = {}
    for endpoint in found:
        given = {} if labelled else settings.model_dump(include={"event_value", "time_unit"}, exclude_none=True)
        topic = next((t for name in (endpoint.event, endpoint.time) if (t := topic_of(name or "")) != UNNAMED), UNNAMED)
        label = topic.capitalize()
        if label in labelled:
            label += f" ({endpoint.time}, {endpoint.event})"
        labelled[label] = endpoint.changed(**given | settings.answers.get(endpoint.event or "", {}))
    return labelled


def read_survival(table: Table, rows: Ints, label: str, settings: CohortSettings) -> Survival:
    try:
        follow_up = read_follow_up(replace(table, frame=table.frame.iloc[rows]), settings)
    except Question as asked:
        if set(re.findall(r"--[a-z-]+", asked.how)) <= {"--event-value", "--time-unit"}:
            raise
        # The commands for genes have none of a cohort's other options.
        raise Question(asked.message, "Correct the sample sheet.", asked.answers) from None
    usable = follow_up.usable
    outcome = follow_up.outcome
    return Survival(label, rows[usable], Outcome(outcome.months, outcome.event)[usable], follow_up.settings)


def response_column(table: Table, settings: ExpressionSettings) -> str:
    if settings.response is not None:
        return settings.response and table.require(settings.response, "the response")
    return next((name for name in table.frame if re.search(r"\b(respon(se|der)|m?recist)\b", words(name))), "")


def read_response(table: Table, column: str, settings: ExpressionSettings) -> tuple[Bools, Bools]:
    """Who responded, and who did not."""
    levels = read_levels(table.frame[column])
    responded = levels.among(settings.responder or ())
    if not responded.any():
        raise Question(
            f"Which values of '{column}' mean that the patient responded? It holds {quoted(levels.labels, 8)}.",
            "Name them with --responder.",
            [Fix(f"'{label}' responded", {"responder": [label]}) for label in levels.labels if len(levels.keys) == 2],
        )
    if settings.responders_score is None:
        raise Question(
            "Before you see the result: do you expect responders to score higher or lower? In the paper they scored "
            "higher on sorafenib and lower on TACE.",
            "Say with --responders-score higher or lower.",
            [Fix(f"Responders score {side}", {"responders_score": side}) for side in ("higher", "lower")],
        )
    return responded, ~responded & (levels.codes >= 0)
