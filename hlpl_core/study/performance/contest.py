"""Several protocols on the same folds."""

from collections.abc import Sequence
from dataclasses import replace

from joblib import Parallel, delayed

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.errors import InputError
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.protocols import Protocol, get_protocol
from hlpl_core.protocols.schema import Evaluation as Scheme
from hlpl_core.study.engine import refit
from hlpl_core.study.performance.comparison import Comparator, paired
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.study.performance.schemes import splits
from hlpl_core.study.stages import Stages
from hlpl_core.training.development import Progress, silent
from hlpl_core.training.held_out import HeldOut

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
    tasks = (
        delayed(refit)(replace(own, memory={}), own.timeline, fold, rivals=False) for own in entrants for fold in folds
    )
    parts: list[HeldOut] = []
    for part in Parallel(-1, prefer="threads", return_as="generator")(tasks):
        parts.append(part)
        progress(len(parts) / len(entrants) / len(folds), f"Fold {len(parts)} of {len(entrants) * len(folds)}")
    held = [HeldOut.joined(parts[start : start + len(folds)]) for start in range(0, len(parts), len(folds))]
    first = entrants[0]
    evaluation = Evaluation(held[0], first.cohort.outcome[held[0].rows], first.timeline, {}, seed)
    return [
        paired(evaluation, stages.protocol.title, own.risk[ENSEMBLE], first=own is held[0])
        for stages, own in zip(entrants, held, strict=True)
    ]
