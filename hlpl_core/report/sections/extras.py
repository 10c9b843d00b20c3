"""The sections that a protocol can ask for by name, under `shows`."""

from collections.abc import Callable

from hlpl_core.report.blocks import Block
from hlpl_core.report.sections import early_recurrence, one_year, transplant
from hlpl_core.study.engine import Study

_SECTIONS: dict[str, tuple[str, Callable[[Study], list[Block]]]] = {
    "sets": ("Training and test sets", early_recurrence.sets),
    "auc_over_time": ("AUC over time", early_recurrence.auc_over_time),
    "clinical_subgroups": ("Clinical subgroups", early_recurrence.clinical_subgroups),
    "search": ("The comparison grid", one_year.search),
    "criteria": ("Against the criteria", transplant.criteria),
    "centres": ("Scores by centre", transplant.centres),
}


def of(study: Study) -> dict[str, Callable[[Study], list[Block]]]:
    """The sections that the study's protocol asks for, by title."""
    return dict(_SECTIONS[name] for name in study.protocol.shows if name in _SECTIONS)
