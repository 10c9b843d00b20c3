"""The note beside each row of a file: any refusal first, then what is worth a look, then what had to be assumed."""

from collections import defaultdict

import numpy as np

from hlpl_core.model.eligibility import UNKNOWN
from hlpl_core.model.entries import FAULTS, Finding
from hlpl_core.model.record import Records
from hlpl_core.wording import listing

ASSUMED = "Assumed: "
_TELLING = 0.05  # a rare value is noted if its variable has this share of the model's importance


def notes(records: Records) -> list[str]:
    refused = records.refused if records.fields else records.having(*FAULTS)
    said: dict[int, list[str]] = defaultdict(list)
    for row in np.flatnonzero(refused).tolist():
        said[row].append(_fault(records, row))
    for finding in _worth_a_look(records):
        for row in np.flatnonzero(finding.rows & ~refused).tolist():
            said[row].append(finding.words(row))
    written = np.full(records.patients, "", object)
    written[list(said)] = [" ".join(sentences) for sentences in said.values()]
    if records.verdicts.size:
        written[~refused] += _assumptions(records)[~refused]
    return [note.strip() for note in written.tolist()]


def _fault(records: Records, row: int) -> str:
    if records.fields is None:
        return " ".join(records.said(row, *FAULTS))
    keys = [finding.key for finding in records.findings if finding.kind in FAULTS and finding.rows[row]]
    columns = dict.fromkeys(records.sources[key].column for key in keys if key in records.sources)
    where = f" (See {listing(columns)}.)" if columns else ""
    return f"No estimate. {records.refusal(row)}{where}"


def _worth_a_look(records: Records) -> list[Finding]:
    """Among a hundred variables every patient has some rare value, so only those that matter are noted."""
    slight = set()
    if fields := records.fields:
        slight = {slot.field.key for slot in fields.slots if fields.model.importance[slot.position] < _TELLING}
    return [
        finding
        for finding in records.findings
        if finding.kind in ("pooled", "remark") or (finding.kind == "rare" and finding.key not in slight)
    ]


def _assumptions(records: Records) -> np.ndarray:
    """(n,): the rules that each row could not answer. Each pattern of answers is worded once."""
    _, firsts, pattern_of = np.unique(records.verdicts, axis=0, return_index=True, return_inverse=True)
    unanswered = [records.rules(row, UNKNOWN) for row in firsts]
    worded = [f" {ASSUMED}{' / '.join(rules)}." if rules else "" for rules in unanswered]
    return np.array(worded, object)[pattern_of.ravel()]
