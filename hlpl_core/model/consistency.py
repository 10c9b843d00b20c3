"""What follows from a patient's values, and where they contradict each other."""

import numpy as np

from hlpl_core.arrays import Bools, Floats, looked_up
from hlpl_core.clinical.scores.liver import CLASS_POINTS, CLASSES, child_pugh_from_findings
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.model.entries import Finding
from hlpl_core.sentences import Choice, Words

_CLASS = "child_pugh_class"
_POINTS = "child_pugh_score"


def reconciled(
    given: dict[str, Floats], patients: int
) -> tuple[dict[str, Floats], tuple[Floats, Floats], list[Finding]]:
    """The scores' inputs, with what they imply and without what is contradicted; and the Child-Pugh score's bounds."""
    blank = np.full(patients, np.nan)
    known = dict(given)
    findings = list[Finding]()

    def contradict(rows: Bools, keys: tuple[str, ...], words: str) -> None:
        findings.append(Finding("contradiction", keys[0], rows, Words(f"{words} Correct one or the other.")))
        known.update({key: np.where(rows, np.nan, known[key]) for key in keys if key in known})

    count, size, total = (given.get(key, blank) for key in ("tumour_count", "tumour_size", "total_diameter"))
    clash = ((count == 0) & (size > 0)) | ((size == 0) & (count > 0))
    contradict(clash, ("tumour_size", "tumour_count"), "Only one of the number and the size of tumours is 0.")
    if {"tumour_count", "tumour_size"} <= given.keys():  # else an earlier visit's tumour would be carried forward
        for key, other in (("tumour_size", count), ("tumour_count", size)):
            known[key] = np.where((other == 0) & np.isnan(given[key]), 0, known[key])
    contradict(total < size - 1e-9, ("total_diameter",), "The total diameter is less than the largest tumour.")

    worked_out = child_pugh_from_findings(ScoreInputs(given | {"age": blank}))[0]
    low = worked_out.low
    high = worked_out.high
    points = given.get(_POINTS, blank)
    grade = given.get(_CLASS, blank)
    class_low = looked_up(grade, CLASS_POINTS[:, 0])
    class_high = looked_up(grade, CLASS_POINTS[:, 1])
    off_class = (points < class_low) | (points > class_high)
    contradict(off_class, (_CLASS, _POINTS), "The Child-Pugh score does not belong to the class that was entered.")
    entered_low = np.where(np.isnan(points), class_low, points)
    entered_high = np.where(np.isnan(points), class_high, points)
    gap = np.where(off_class, 0, np.fmax(entered_low - high, low - entered_high))
    # Hospitals' own records often have a class one point from what a few laboratory values of another day allow.
    doubted = (gap == 1) & (low < high) & np.isnan(points)
    at_odds = (gap > 0) & ~doubted

    as_points = Words("score is entered as {points}", points=points)
    as_class = Words("class is entered as {grade}", grade=Choice(grade, CLASSES))
    against_findings = Words(
        "The Child-Pugh {entered}, which {verb} bilirubin, albumin, INR, ascites and encephalopathy: they give "
        "{points} points. {advice}.",
        entered=Choice(np.isnan(points), (as_points, as_class)),
        verb=Choice(doubted, ("contradicts", "is one point from what is possible with")),
        points=Choice(high > low, (low, Words("{low} to {high}", low=low, high=high))),
        advice=Choice(doubted, ("Correct one or the other", "Check it")),
    )
    findings.append(Finding("contradiction", _CLASS, at_odds, against_findings))
    findings.append(Finding("remark", _CLASS, doubted, against_findings))
    contradicted = off_class | at_odds
    entered_low = np.where(contradicted, np.nan, entered_low)
    entered_high = np.where(contradicted, np.nan, entered_high)
    least = np.where(doubted, np.fmin(low, entered_high), np.fmax(low, entered_low))
    most = np.where(doubted, np.fmax(high, entered_low), np.fmin(high, entered_high))
    first, last = (np.searchsorted(CLASS_POINTS[:, 1], bound) for bound in (least, most))
    implied_class = np.where(doubted, grade, np.where(first == last, first, np.nan))
    for key, implied in {_CLASS: implied_class, _POINTS: np.where(least == most, least, np.nan)}.items():
        implied = np.where(contradicted, np.nan, implied)
        known |= {key: implied} if key in known or not np.isnan(implied).all() else {}
    return known, (least, most), findings
