"""The worker's side of a job slot."""

import os
import signal
import tempfile
from collections.abc import Callable
from multiprocessing import parent_process
from threading import Thread
from typing import TYPE_CHECKING, Any, get_args

if TYPE_CHECKING:
    from hlpl_core.progress import Progress
    from hlpl_core.study.engine import Study

_MOST_EXPLAINED = 200  # variables; the time grows as their square
_channel: Any = None


def start(channel: Any, scratch: str) -> None:
    global _channel
    _channel = channel
    tempfile.tempdir = scratch
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the server stops its workers itself
    Thread(target=_exit_with_server, daemon=True).start()


def _exit_with_server() -> None:
    """A server that is killed outright must not leave patients' data in an orphan."""
    import psutil

    server = parent_process()
    psutil.Process(server.pid if server else os.getppid()).wait()
    os._exit(0)


def warm_up() -> None:
    import hlpl_core.study.engine  # noqa: F401
    from hlpl_core.learners import get_learner
    from hlpl_core.protocols.schema import LearnerName

    for name in get_args(LearnerName):
        get_learner(name)


def train_and_explain(*arguments: Any, progress: "Progress") -> "Study":
    """The Explain screen then opens at once."""
    from hlpl_core.progress import part_of
    from hlpl_core.study.engine import train

    study = train(*arguments, progress=part_of(progress, 0, 0.95))
    if len(study.model.used_variables) <= _MOST_EXPLAINED:
        progress(0.95, "Explaining the model")
        _ = study.explained
    return study


def run(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return function(*arguments, progress=lambda share, message: _channel.send((share, message)))
