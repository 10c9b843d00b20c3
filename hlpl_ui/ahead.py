"""Work done while the user reads one screen, so that the next opens at once."""

from collections.abc import Callable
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


def start(workspace: Workspace, work: Callable[[], object]) -> None:
    """`work` remembers its own result. Not on a shared server, where one visitor's guess is another's wait."""
    if not SERVED and workspace.cohort and workspace.cohort.values.size <= _MOST_CELLS:
        if workspace.ahead:
            workspace.ahead.cancel()
        workspace.ahead = _THREAD.submit(work)


def start_clusters(workspace: Workspace) -> None:
    if (stages := workspace.stages()).has_clusters:
        start(workspace, lambda: stages.cluster_ranks)


def finish(workspace: Workspace) -> None:
    """A failure is left for the screen to meet, and explain, for itself."""
    if (started := workspace.ahead) and not started.cancel():
        started.exception()
