"""The sections that a protocol can ask for by name, under `shows`."""

from collections.abc import Callable
from functools import partial

from hlpl_core.report.blocks import Block, Text
from hlpl_core.report.sections import early_recurrence, one_year, transplant
from hlpl_core.study.engine import Study
from hlpl_core.study.external.validation import Validation

# Those that need only unseen patients, and so can be repeated in an outside cohort.
_OF_ANY_COHORT: dict[str, tuple[str, Callable[[Study, Validation | None], list[Block]]]] = {
    "sets": ("Training and test sets", early_recurrence.sets),
    "auc_over_time": ("AUC over time", early_recurrence.auc_over_time),
    "clinical_subgroups": ("Clinical subgroups", early_recurrence.clinical_subgroups),
    "criteria": (transplant.AGAINST_CRITERIA, transplant.criteria),
    "sensitivity": ("Sensitivity analysis", transplant.sensitivity),
}
_OF_THE_STUDY: dict[str, tuple[str, Callable[[Study], list[Block]]]] = {
    "search": ("The comparison grid", one_year.search),
    "class_balance": ("Class balance", lambda study: one_year.balance(study.stages)),
    "centres": ("Scores by centre", transplant.centres),
    "other_moment": ("Selection at the other moment", transplant.other_moment),
}


def of(study: Study, outside: Validation | None = None) -> dict[str, Callable[[], list[Block]]]:
    """The sections that the study's protocol asks for, by title: in its own cohort, or in an `outside` one."""
    sections: dict[str, Callable[[], list[Block]]] = {}
    for name in study.protocol.shows:
        if name in _OF_ANY_COHORT:
            title, in_cohort = _OF_ANY_COHORT[name]
            sections["Complete cases" if outside and name == "sets" else title] = partial(in_cohort, study, outside)
        elif name in _OF_THE_STUDY and not outside:
            title, of_study = _OF_THE_STUDY[name]
            sections[title] = partial(of_study, study)
    return sections


def in_outside_cohort(study: Study, outside: Validation) -> list[Block]:
    """All of them, each under its heading."""
    return [block for title, section in of(study, outside).items() for block in (Text(title, "heading"), *section())]
