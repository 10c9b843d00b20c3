"""Holding the numerical libraries to one thread."""

import warnings
from contextlib import ExitStack
from functools import cache

from threadpoolctl import ThreadpoolController

from hlpl_core.loading import load


@cache
def _thread_pools() -> ThreadpoolController:
    load("sklearn.cluster")  # its OpenMP library must be loaded to be found
    return ThreadpoolController()


def one_thread() -> ExitStack:
    """Sums then come out the same on any number of cores; on matrices this small it is also faster.

    Solvers are stopped early on purpose, so their warnings are silenced here, around all the threads at once.
    """
    fitting = ExitStack()
    fitting.enter_context(_thread_pools().limit(limits=1))
    from sklearn.exceptions import ConvergenceWarning

    fitting.enter_context(warnings.catch_warnings(action="ignore", category=ConvergenceWarning))
    return fitting
