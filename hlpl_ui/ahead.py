"""Work done while the user reads one screen, so that the next opens at once."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module

from hlpl_ui.access import SERVED
from hlpl_ui.workspace import Workspace

_THREAD = ThreadPoolExecutor(1, "hlpl-ahead")
_MOST_CELLS = 300_000  # beyond this, work that cannot be called off would hold up the user's next click


@cache
def load(module: str) -> None:
    _THREAD.submit(import_module, module)


def start_subgroups(workspace: Workspace) -> None:
    """Not on a shared server, where one visitor's guess would be another's wait."""
    from hlpl_core.study.subgroups import unseen_ranks

    stages = workspace.stages()
    if not SERVED and stages.has_clusters and stages.cohort.values.size <= _MOST_CELLS:
        if workspace.ahead:
            workspace.ahead.cancel()
        workspace.ahead = _THREAD.submit(unseen_ranks, stages)


def finish(workspace: Workspace) -> None:
    """A failure is left for the screen to meet, and explain, for itself."""
    if (started := workspace.ahead) and not started.cancel():
        started.exception()
