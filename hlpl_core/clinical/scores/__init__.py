"""Published scores, for a whole cohort at once or with the working for one patient."""

from collections.abc import Mapping

from hlpl_core.arrays import Floats
from hlpl_core.clinical.scores import inflammation, liver, resection, staging, surveillance, systemic, tace, transplant
from hlpl_core.clinical.scores.accounts import Account, account
from hlpl_core.clinical.scores.base import Result, Score
from hlpl_core.clinical.scores.inputs import INPUTS
from hlpl_core.clinical.scores.staging import T_CATEGORIES

__all__ = [
    "INPUTS",
    "SCORES",
    "SECTIONS",
    "T_CATEGORIES",
    "Account",
    "Result",
    "Score",
    "account",
    "compute_all",
]

SCORES: dict[str, Score] = {
    score.key: score
    for module in (liver, inflammation, staging, transplant, resection, tace, systemic, surveillance)
    for score in module.SCORES
}
SECTIONS = tuple(dict.fromkeys(score.section for score in SCORES.values()))


def compute_all(values: Mapping[str, Floats]) -> dict[str, Result]:
    return {key: score.compute(values) for key, score in SCORES.items()}
