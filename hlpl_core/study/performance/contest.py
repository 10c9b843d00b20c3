"""Several protocols on the same folds."""

from collections.abc import Sequence

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.errors import InputError
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.progress import Progress, part_of, silent
from hlpl_core.protocols import Protocol, get_protocol
from hlpl_core.protocols.schema import Evaluation as Scheme
from hlpl_core.study.performance.comparison import Comparator, paired
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.study.performance.schemes import splits
from hlpl_core.study.stages import Stages
from hlpl_core.training.testing import refit

_SAME_ROWS = {
    "patients": {"without_events_before": 0, "without_competing_before": 0},
    "evaluation": {"scheme": "cross-validation"},
}


def compare_protocols(
    cohort: Cohort, protocols: Sequence[str | Protocol], seed: int = 0, *, progress: Progress = silent
) -> list[Comparator]:
    """Each is developed whole without each of five folds. Gains are the first protocol's, in the C-index."""
    if len(protocols) < 2:
        raise InputError("Choose at least two protocols to compare.")
    entrants = [Stages.final(cohort, get_protocol(protocol, **_SAME_ROWS), seed) for protocol in protocols]
    folds = splits(cohort, Scheme(scheme="thorough", repeats=1), seed)
    held = []
    for done, stages in enumerate(entrants):
        step = part_of(progress, done / len(entrants), (done + 1) / len(entrants))
        held.append(refit(stages, stages.timeline, folds, -1, step, rivals=False))
    first = entrants[0]
    evaluation = Evaluation(held[0], first.cohort.outcome[held[0].rows], first.timeline, {}, seed)
    return [
        paired(evaluation, stages.protocol.title, own.risk[ENSEMBLE], first=own is held[0])
        for stages, own in zip(entrants, held, strict=True)
    ]
