"""Where a patient is in their care, the few scores that matter there, and what was published of their groups."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from hlpl_core.clinical.group_figures import CONTEXT, FIGURES, GroupFigure
from hlpl_core.clinical.scores import SCORES, Score, account
from hlpl_core.errors import InputError
from hlpl_core.wording import quoted


@dataclass(frozen=True)
class Situation:
    label: str
    gives: str
    scores: tuple[str, ...]  # keys, the most telling first
    models: tuple[str, ...] = ()  # bundled ones, by name: the first whose inputs are known is used
    preferred: str = ""  # the first of several, in words


SITUATIONS = {
    "diagnosis": Situation(
        "At diagnosis", "Survival at any stage, to two years", ("bclc_2022", "child_pugh", "albi"), ("diagnosis",)
    ),
    "resection": Situation(
        "After resection",
        "Survival to five years, and ERASL",
        ("erasl_post", "erasl_pre", "ajcc8", "albi"),
        ("resection",),
    ),
    "first_tace": Situation(
        "Before a first TACE",
        "Survival to three years, and HAP",
        ("hap", "six_and_twelve", "albi_tae", "child_pugh"),
        ("tace-predict", "tace"),
        "the published Pre-TACE-Predict equation",
    ),
    "later_visit": Situation(
        "At a later visit",
        "Survival from now, intermediate stage",
        ("post_tace_predict", "child_pugh", "albi"),
        ("follow-up",),
    ),
    "ablation": Situation("Ablation", "Published groups, by ALBI grade", ("albi", "milan", "child_pugh")),
    "systemic": Situation("Systemic therapy", "Published groups and the trials", ("crafity", "malf", "child_pugh")),
    "transplant": Situation(
        "Transplant",
        "The criteria, and RETREAT",
        ("milan", "up_to_seven", "metroticket2_criteria", "afp_french", "retreat"),
    ),
}
# Needed only where the usual inputs are unknown.
_SELDOM = {"child_pugh_score", "albi_grade", "vascular_invasion", "ast_upper_limit", "nodal_spread", "distant_spread"}


def usual_inputs(scores: Iterable[Score]) -> set[str]:
    """The keys of what a form should ask for these scores."""
    return {key for score in scores for key in score.inputs} - _SELDOM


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
        figures = [figure for figure in _figures_of(score, situation) if not _is_beyond(figure, patient)]
        if sentences := [sentence for figure in figures if (sentence := figure.sentence(told.group))]:
            said.append(f"{score.name}, {score.group_wording.format(told.group)}. {' '.join(sentences)}")
    return [*said, CONTEXT[situation]] if situation in CONTEXT else said


def withheld_figures(situation: str, patient: Mapping[str, float]) -> list[str]:
    """Why a score has no group figure for this patient, where it has one for others."""
    return [
        f"{score.name}. No figure is given: those published are of patients within the {SCORES[figure.within].name} "
        "criteria, and this patient is beyond them."
        for score in scores_for(situation)
        for figure in _figures_of(score, situation)
        if _is_beyond(figure, patient)
    ]


def _figures_of(score: Score, situation: str) -> list[GroupFigure]:
    return [figure for figure in FIGURES if figure.score == score.key and figure.only_in in ("", situation)]


def _is_beyond(figure: GroupFigure, patient: Mapping[str, float]) -> bool:
    return bool(figure.within) and account(SCORES[figure.within], patient).group == "beyond"
