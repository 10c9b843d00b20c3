"""One patient's score in words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hlpl_core.clinical.group_figures import FIGURES
from hlpl_core.clinical.scores.base import Score
from hlpl_core.clinical.scores.inputs import INPUTS
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.wording import count


@dataclass(frozen=True)
class Account:
    headline: str | None  # None if not computable
    working: tuple[str, ...]
    meaning: str
    needs: tuple[str, ...]  # input keys that are missing and could still matter
    not_applicable: str | None
    group: str | None = None  # one of the score's group names

    @property
    def is_given(self) -> bool:
        return bool(self.headline) and not self.not_applicable


def account(score: Score, patient: Mapping[str, float]) -> Account:
    # Age is always there so that even an empty form is one patient.
    patients = ScoreInputs({key: np.array([value], dtype=float) for key, value in {"age": math.nan, **patient}.items()})
    finding = score.find(patients)
    value, group = (part.single if part else math.nan for part in (finding.value, finding.group))
    wanted = {key for part in (finding.value, finding.group) if part and math.isnan(part.single) for key in part.needs}
    needs = tuple(key for key in INPUTS if key in wanted)
    reason = None
    if finding.outside and finding.outside.yes.all():
        reason = f"This patient is outside the group that the score was made for. {'; '.join(finding.outside.facts)}."
    if math.isnan(value) and math.isnan(group):
        unexplained = not (needs or reason or patients.faults)
        faults = ["A value in a logarithm or a denominator is not above 0."] if unexplained else patients.faults
        return Account(None, tuple(faults), score.about, needs, reason)

    headline = [] if math.isnan(value) else [_shown(score, value)]
    working = [*finding.working]
    meaning = [score.about]
    group_name = None if math.isnan(group) else score.group_names[int(group)]
    if group_name is not None:
        name = score.group_wording.format(group_name)
        repeats_value = score.decimals is None and group_name == f"{value:g}"
        headline += [] if repeats_value else [name]
        if score.bands and not repeats_value:
            describe = score.bands.describe_points if score.decimals is None else score.bands.describe
            settled = ", whatever the missing values are" if math.isnan(value) else ""
            working.append(f"A score {describe(int(group))} is {name}{settled}")
        if not reason:
            figures = [figure for figure in FIGURES if figure.score == score.key and not figure.only_in]
            meaning = [sentence for figure in figures if (sentence := figure.sentence(group_name))] + meaning
    meaning += [note for note, rows in finding.notes.items() if rows.all()]
    text = ", ".join(headline)
    return Account(
        text[0].upper() + text[1:], (*working, *patients.faults), " ".join(meaning), needs, reason, group_name
    )


def _shown(score: Score, value: float) -> str:
    if score.decimals is None:
        return count(int(value), "point")
    decimals = score.decimals
    # An ALBI of −2.596 is grade 2, and would look like grade 1 if shown as −2.60.
    while score.bands and decimals < 9 and score.bands.position(round(value, decimals)) != score.bands.position(value):
        decimals += 1
    return f"{value:z.{decimals}f}".replace("-", "−")
