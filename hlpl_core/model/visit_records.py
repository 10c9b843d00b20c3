"""From the record of each visit to the record of each patient at a landmark. No later visit has any part in it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.model.entries import FAULTS, Finding
from hlpl_core.model.landmarks import SAME_TIME, History
from hlpl_core.model.record import ROUGH, Records, roughness
from hlpl_core.sentences import say
from hlpl_core.wording import duration

TIME = "time"  # the key of findings about when, not what


def at_landmark(visits: Records, patient: Ints, months: Floats, at: Floats) -> Records:
    """A record for each patient, at their month `at` (n,).

    `visits` has a row for each visit, with its `patient` (from 0 to n - 1) and its `months`, sorted by both.
    """
    assert visits.fields
    model = visits.fields.model
    landmarks = model.landmarks
    assert landmarks
    everyone = np.arange(len(at))
    history = History(patient, months, visits.values[:, : landmarks.recorded])
    values = landmarks.values(model.variables, *history.known(everyone, at), at)
    last = history.last_visit(everyone, at)
    past = months <= at[patient] + SAME_TIME
    is_last = np.isin(np.arange(len(patient)), last)
    first = np.searchsorted(patient, everyone).clip(max=len(patient) - 1)
    is_first = np.isin(np.arange(len(patient)), first)
    fixed = {field.key for field in visits.fields.every} - {field.key for field in visits.fields.changing}

    def visits_that_count(finding: Finding) -> np.ndarray:
        # A slip at any visit could be the first or the latest value. A mere remark matters only at the last.
        return is_first if finding.key in fixed else past if finding.kind in FAULTS else is_last

    findings = [
        _of_patients(finding, finding.rows & visits_that_count(finding), patient, months, len(at))
        for finding in visits.findings
        if finding.key != ROUGH
    ]
    since = at - months[last]
    findings += [
        roughness(model, values),
        Finding("unseen", TIME, last < 0, lambda row: f"There is no visit by {at[row]:.3g} months."),
        Finding("unseen", TIME, at > landmarks.last, _too_late(at, landmarks.last)),
        Finding("remark", TIME, (last >= 0) & (since > landmarks.usual_gap), _too_old(since, landmarks.usual_gap)),
    ]
    inputs = History(patient, months, np.column_stack([np.zeros(len(patient)), *visits.inputs.values()]))
    return replace(
        visits,
        patients=len(at),
        inputs=dict(zip(visits.inputs, inputs.known(everyone, at)[1].T[1:], strict=True)),
        findings=[finding for finding in findings if finding.rows.any()],
        entries={},
        values=values,
        verdicts=visits.verdicts[first],  # the conditions are about baseline
    )


def _of_patients(finding: Finding, chosen: np.ndarray, patient: Ints, months: Floats, patients: int) -> Finding:
    visit = np.full(patients, -1)
    visit[patient[chosen]] = np.flatnonzero(chosen)

    def words(row: int) -> str:
        said = finding.words(visit[row])
        return say("at_visit", months=f"{months[visit[row]]:.3g}", finding=said) if months[visit[row]] else said

    return replace(finding, rows=visit >= 0, words=words)


def _too_late(at: Floats, last: float) -> Callable[[int], str]:
    return lambda row: say("too_late", months=f"{at[row]:.3g}", last=duration(last))


def _too_old(since: Floats, usual: float) -> Callable[[int], str]:
    return lambda row: say("too_old", months=f"{since[row]:.3g}", usual=duration(usual))
