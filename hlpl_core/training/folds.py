"""The one runner of folds: on threads, or on a Dask cluster within `study.cluster.on_cluster`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from joblib import Parallel, delayed

from hlpl_core.arrays import Ints
from hlpl_core.metrics.folds import stratified_folds
from hlpl_core.progress import Progress, silent
from hlpl_core.threads import one_thread
from hlpl_core.training.pipeline import Pipeline

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Fold:
    pipeline: Pipeline  # of the training rows
    test: Ints


def cross_validation(pipeline: Pipeline) -> list[Fold]:
    """The protocol's folds of a pipeline's rows, stratified by cause. All of a patient's rows share a fold."""
    rows = pipeline.rows
    y = pipeline.y[rows]
    fold = stratified_folds(y.cause, pipeline.protocol.evaluation.folds, pipeline.seed, y.patient)
    return [Fold(pipeline.on(rows[fold != k], is_fold=True), rows[fold == k]) for k in range(fold.max() + 1)]


def run_folds(
    work: Callable[[Task], Result], folds: Sequence[Task], workers: int, progress: Progress = silent, what: str = ""
) -> list[Result]:
    """`work` on each fold, side by side. The results are in order, and do not depend on `workers`."""
    results: list[Result] = []
    progress(0, what)
    # Threads: the libraries release the interpreter lock, and a second process would import them all again.
    with one_thread():
        for result in Parallel(workers, prefer="threads", return_as="generator")(map(delayed(work), folds)):
            results.append(result)
            progress(len(results) / len(folds), f"{what} ({len(results)} of {len(folds)})")
    return results
