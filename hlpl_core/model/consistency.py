"""What follows from a patient's values, and where they contradict each other."""

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.scores.liver import CLASS_POINTS, CLASSES, child_pugh_from_findings
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.model.entries import Finding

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
        findings.append(Finding("contradiction", keys[0], rows, lambda row: f"{words} Correct one or the other."))
        known.update({key: np.where(rows, np.nan, known[key]) for key in keys if key in known})

    count, size, total = (given.get(key, blank) for key in ("tumour_count", "tumour_size", "total_diameter"))
    clash = ((count == 0) & (size > 0)) | ((size == 0) & (count > 0))
    contradict(clash, ("tumour_size", "tumour_count"), "Only one of the number and the size of tumours is 0.")
    contradict(total < size - 1e-9, ("total_diameter",), "The total diameter is less than the largest tumour.")

    worked_out = child_pugh_from_findings(ScoreInputs(given | {"age": blank}))[0]
    low = worked_out.low
    high = worked_out.high
    points = given.get(_POINTS, blank)
    grade = given.get(_CLASS, blank)
    of_class = np.vstack([CLASS_POINTS, [np.nan, np.nan]])[np.nan_to_num(grade, nan=-1).astype(int)]
    off_class = (points < of_class[:, 0]) | (points > of_class[:, 1])
    contradict(off_class, (_CLASS, _POINTS), "The Child-Pugh score does not belong to the class that was entered.")
    entered = np.where(np.isnan(points)[:, None], of_class, points[:, None])
    gap = np.where(off_class, 0, np.fmax(entered[:, 0] - high, low - entered[:, 1]))
    # Hospitals' own records often have a class one point from what a few laboratory values of another day allow.
    doubted = (gap == 1) & (low < high) & np.isnan(points)
    at_odds = (gap > 0) & ~doubted

    def against_findings(row: int) -> str:
        by_class = np.isnan(points[row])
        said = f"class is entered as {CLASSES[int(grade[row])]}" if by_class else f"score is entered as {points[row]:g}"
        gives = f"{low[row]:g} to {high[row]:g}" if high[row] > low[row] else f"{low[row]:g}"
        verb = "is one point from what is possible with" if doubted[row] else "contradicts"
        advice = "Check it" if doubted[row] else "Correct one or the other"
        return (
            f"The Child-Pugh {said}, which {verb} bilirubin, albumin, INR, ascites and encephalopathy: they give "
            f"{gives} points. {advice}."
        )

    findings.append(Finding("contradiction", _CLASS, at_odds, against_findings))
    findings.append(Finding("remark", _CLASS, doubted, against_findings))
    entered[off_class | at_odds] = np.nan
    least = np.where(doubted, np.fmin(low, entered[:, 1]), np.fmax(low, entered[:, 0]))
    most = np.where(doubted, np.fmax(high, entered[:, 0]), np.fmin(high, entered[:, 1]))
    first, last = (np.searchsorted(CLASS_POINTS[:, 1], bound) for bound in (least, most))
    implied_class = np.where(doubted, grade, np.where(first == last, first, np.nan))
    for key, implied in {_CLASS: implied_class, _POINTS: np.where(least == most, least, np.nan)}.items():
        implied[off_class | at_odds] = np.nan
        known |= {key: implied} if key in known or not np.isnan(implied).all() else {}
    return known, (least, most), findings
