"""The one trained ensemble that lessons use. It knows only simulated patients, so every visitor may share it."""

from functools import cache
from threading import Lock

from hlpl_core.cohort.demos.simulator import simulate
from hlpl_core.study.engine import Study, train

WAITING = "Training five learners on simulated patients. This happens once, and takes several seconds."

_training = Lock()


def shared_study() -> Study:
    with _training:  # a class arrives all at once, and should wait for one study rather than start thirty
        return _trained()


@cache
def _trained() -> Study:
    cohort = simulate(500, 13)
    # A bar for treatment in a waterfall would be read as its benefit.
    return train(cohort.with_variables([v.name for v in cohort.variables if v.name != "treatment"]))
