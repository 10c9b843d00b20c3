"""The patient record. Typed values, a file's rows and a dict all become it by this one path.

Match, read, check, derive, find contradictions, and test eligibility. Whatever predicts or scores starts from here.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.dictionary import Concept
from hlpl_core.clinical.scores import INPUTS, SCORES
from hlpl_core.cohort.cells import named_levels, read_levels
from hlpl_core.cohort.table import Table
from hlpl_core.cohort.variable import Origin
from hlpl_core.model.consistency import reconciled
from hlpl_core.model.eligibility import judge
from hlpl_core.model.entries import FAULTS, Entry, Finding, read_entry
from hlpl_core.model.fields import Fields
from hlpl_core.model.preparation import LevelEncoding
from hlpl_core.sentences import Choice, Words, say
from hlpl_core.wording import in_sentence, listing

if TYPE_CHECKING:
    from hlpl_core.model.model import Model

Sources = Mapping[str, Origin]  # by field, or by the name of a derived variable: the column that holds it
ROUGH = "Over half of what drives this model is unknown, so the estimate is little more than an average."
_OFTEN_MISSING = 0.05
_NEARLY_ALL = 0.95


@dataclass(frozen=True, eq=False)
class Records:
    patients: int
    inputs: dict[str, Floats]  # of the scores, in base units, with whatever follows from them
    findings: list[Finding]
    entries: dict[str, Entry]  # by field, for those that had a column
    sources: Sources
    # With a model:
    fields: Fields | None = None
    values: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # (n, p)
    verdicts: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # (n, rules), as `judge` gives them

    def known(self, row: int = 0) -> dict[str, float]:
        """One patient's inputs of the scores, without those that are unknown."""
        return {key: float(values[row]) for key, values in self.inputs.items() if not np.isnan(values[row])}

    def having(self, *kinds: str) -> Bools:
        return np.any(
            [np.zeros(self.patients, bool), *(finding.rows for finding in self.findings if finding.kind in kinds)],
            axis=0,
        )

    @property
    def ineligible(self) -> Bools:
        return (self.verdicts == 0).sum(axis=1) > 0

    @property
    def too_unknown(self) -> Bools:
        assert self.fields
        return is_too_unknown(self.fields.model, self.values)

    @property
    def refused(self) -> Bools:
        return self.having(*FAULTS) | self.ineligible | self.too_unknown

    def said(self, row: int, *kinds: str, key: str | None = None) -> list[str]:
        found = [finding for finding in self.findings if finding.kind in kinds and key in (None, finding.key)]
        return [finding.words(row) for finding in found if finding.rows[row]]

    def refusal(self, row: int) -> str:
        """Why this patient has no estimate; nothing if they have one."""
        assert self.fields
        model = self.fields.model
        if faults := self.said(row, "unreadable", "impossible", "contradiction"):
            return " ".join(faults)
        if failed := self.rules(row, 0):
            return say("unmet", conditions=listing(map(in_sentence, failed)))
        if unseen := self.said(row, "unseen"):
            return " ".join(unseen)
        if not is_too_unknown(model, self.values[[row]])[0]:
            return ""
        lacking = [
            concept
            for p in np.argsort(-model.importance)
            if np.isnan(self.values[row, p])
            for concept in self.fields.of_variable(p)
        ]
        wanted = [
            concept.label
            for concept in lacking
            if concept.key not in self.entries or np.isnan(self.entries[concept.key].known[row])
        ]
        if model.card.published:
            needed = listing(map(in_sentence, dict.fromkeys(wanted)), 12)
            return say("incomplete", needed=needed)
        useful = listing(map(in_sentence, list(dict.fromkeys(wanted))[:3]))
        return say("too_unknown", useful=useful)

    def rules(self, row: int, verdict: float) -> list[str]:
        assert self.fields
        rules = self.fields.model.card.text.eligibility
        return [rule.statement for rule, judged in zip(rules, self.verdicts[row], strict=True) if judged == verdict]


def is_too_unknown(model: "Model", values: Floats) -> Bools:
    """Over half of what drives the model is missing, and not just what many of its own patients lacked too."""
    gaps = np.isnan(values)
    if model.card.published:  # a value filled in would no longer give the published score
        return gaps.sum(axis=1) > 0
    share = gaps @ model.importance
    routine = model.importance * [summary.missing < _OFTEN_MISSING for summary in model.summaries]
    return (share > 0.5) & ((gaps @ routine > 0.5 * routine.sum()) | (share > _NEARLY_ALL))


def read_records(
    table: Table, sources: Sources, fields: Fields | None = None, inputs: Mapping[str, Floats] | None = None
) -> Records:
    """`fields` are a model's; without them, only the scores' inputs are read. `inputs` were read elsewhere."""
    patients = len(table.frame)
    slots = {slot.field.key: slot for slot in fields.slots} if fields else {}
    every = INPUTS | {key: slot.field for key, slot in slots.items()}
    entries = {
        key: read_entry(concept, slots.get(key), table.frame[sources[key].column], sources[key], table.decimal)
        for key, concept in every.items()
        if key in sources
    }
    given = dict(inputs or {}) | {key: entry.known for key, entry in entries.items() if key in INPUTS}
    if origin := sources.get("child_pugh_class"):
        points = given.get("child_pugh_score", np.full(patients, np.nan))
        given["child_pugh_score"] = np.where(np.isnan(points), _points_beside_class(table.frame[origin.column]), points)
    known, bounds, contradictions = reconciled(given, patients)
    findings = [finding for entry in entries.values() for finding in entry.findings] + contradictions
    records = Records(patients, known, [finding for finding in findings if finding.rows.any()], entries, sources)
    return _for_model(records, fields, table, bounds) if fields else records


def _points_beside_class(column: pd.Series) -> Floats:
    """The 7 of 'B7'."""
    levels = read_levels(column)
    found = [re.search(r"[abc][ -]?\(?(\d+)\)?$", key) for key in levels.keys]
    return np.array([*(match and match[1] for match in found), None], float)[levels.codes]


def variable_values(fields: Fields, records: Records) -> tuple[dict[int, Floats], list[Finding]]:
    """By position, the values (n,) of the variables that a model uses; and the levels that it never saw."""
    model = fields.model
    blank = np.full(records.patients, np.nan)
    columns = {}
    findings = []
    for slot in fields.slots:
        key = slot.field.key
        encoding = model.preparation.encodings[slot.position]
        known = records.inputs.get(key, records.entries[key].known if key in records.entries else blank)
        column = slot.to_variable(known)
        if slot.levels:
            findings.append(Finding("unseen", key, np.isnan(column) & ~np.isnan(known), _unseen(slot.field, known)))
        if slot.variable.optional and key not in records.entries:
            column = slot.variable.read(pd.Series(blank), None).values
        if isinstance(encoding, LevelEncoding):  # a level that only test patients had
            column = np.where(np.isin(column, np.flatnonzero(encoding.seen == 0)), np.nan, column)
        elif encoding.transforms:
            lost = reduce(np.logical_or, [np.isnan(transform(column)) for transform in encoding.transforms])
            findings.append(Finding("impossible", key, lost & ~np.isnan(column), _undefined(slot.field)))
        columns[slot.position] = column
    for p in fields.derived:
        variable = model.variables[p]
        if variable.name not in records.sources:
            inputs = {key: records.inputs.get(key, blank) for key in variable.derived_from}
            columns[p] = SCORES[variable.name].compute(inputs).value
    return columns, findings


def _for_model(records: Records, fields: Fields, table: Table, bounds: tuple[Floats, Floats]) -> Records:
    model = fields.model
    values = np.full((records.patients, len(model.variables)), np.nan, order="F")
    columns, unseen = variable_values(fields, records)
    for p, column in columns.items():
        values[:, p] = column
    for p in fields.derived:
        variable = model.variables[p]
        if origin := records.sources.get(variable.name):  # a cleaned cohort has the score itself
            values[:, p] = variable.read(table.frame[origin.column], table.decimal).values
    findings = [*records.findings, *unseen]
    values = model.at_baseline(values)
    findings.append(roughness(model, values))
    rules = model.card.text.eligibility
    verdicts: Floats = np.zeros((records.patients, 0))
    if rules:
        verdicts = judge(rules, _everything_known(records, fields, values, table), {"child_pugh_score": bounds})
    findings = [finding for finding in findings if finding.rows.any()]
    return replace(records, findings=findings, fields=fields, values=values, verdicts=verdicts)


def roughness(model: "Model", values: Floats) -> Finding:
    return Finding("remark", ROUGH, np.isnan(values) @ model.importance > 0.5, Words(ROUGH))


def _undefined(concept: Concept) -> Words:
    return Words("{label} must be above 0, since the equation takes its logarithm or root.", label=concept.label)


def _unseen(concept: Concept, known: Floats) -> Words:
    level = Choice(known, concept.levels)
    return Words("The model was built on no patient with {label} {level}.", label=concept.label, level=level)


def _everything_known(records: Records, fields: Fields, values: Floats, table: Table) -> Table:
    """What was read, under the names that a rule may use, beside the columns that were not read."""
    cells: dict[str, np.ndarray] = {}
    for key, known in records.inputs.items():
        levels = INPUTS[key].levels
        cells[key] = named_levels(levels, known) if levels and key != "ecog" else known
    for p in fields.model.inputs:
        variable = fields.model.variables[p]
        if not (variable.cuts and variable.name in table.frame):  # a rule may compare the number behind a band
            written = variable.cells(values[:, p])
            # A level that the model never saw is still known to a rule.
            earlier = cells.get(variable.name) if variable.levels else None
            cells[variable.name] = written if earlier is None else np.where(np.isnan(values[:, p]), earlier, written)
    return replace(table, frame=table.frame.assign(**cells))
