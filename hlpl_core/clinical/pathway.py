"""Where a patient is in their care, the few scores that matter there, and what was published of their groups."""

from collections.abc import Mapping
from dataclasses import dataclass

from hlpl_core.clinical.group_figures import CONTEXT, FIGURES
from hlpl_core.clinical.scores import SCORES, Score, account
from hlpl_core.errors import InputError
from hlpl_core.wording import quoted


@dataclass(frozen=True)
class Situation:
    label: str
    scores: tuple[str, ...]  # keys, the most telling first


SITUATIONS = {
    "diagnosis": Situation("At diagnosis", ("bclc_2022", "child_pugh", "albi")),
    "resection": Situation("After resection", ("erasl_post", "erasl_pre", "ajcc8", "albi")),
    "first_tace": Situation("Before a first TACE", ("hap", "six_and_twelve", "albi_tae", "child_pugh")),
    "later_visit": Situation("At a later visit", ("post_tace_predict", "child_pugh", "albi")),
    "ablation": Situation("Ablation", ("albi", "milan", "child_pugh")),
    "systemic": Situation("Systemic therapy", ("crafity", "malf", "child_pugh")),
    "transplant": Situation("Transplant", ("milan", "up_to_seven", "metroticket2_criteria", "afp_french", "retreat")),
}


def scores_for(situation: str) -> list[Score]:
    """The few scores that matter in a situation, which is a key of `SITUATIONS`."""
    if situation not in SITUATIONS:
        raise InputError(f"There is no situation '{situation}'. Choose {quoted(SITUATIONS, 7, 'or')}.")
    return [SCORES[key] for key in SITUATIONS[situation].scores]


def group_figures(situation: str, patient: Mapping[str, float]) -> list[str]:
    """What was published of the groups that a patient is in, each with its cohort and source; then any context.

    `patient` holds the scores' inputs in their base units, as `Records.known` gives them. A score that the values do
    not settle, or that was not made for such a patient, gives nothing.
    """
    said = []
    for score in scores_for(situation):
        told = account(score, patient)
        if told.group is None or told.not_applicable:
            continue
        figures = [
            figure
            for figure in FIGURES
            if figure.score == score.key and figure.only_in in ("", situation)
            if not figure.within or account(SCORES[figure.within], patient).group != "beyond"
        ]
        if sentences := [sentence for figure in figures if (sentence := figure.sentence(told.group))]:
            said.append(f"{score.name}, {score.group_wording.format(told.group)}. {' '.join(sentences)}")
    return [*said, CONTEXT[situation]] if situation in CONTEXT else said
