"""Long work in worker processes, with progress and cancellation.

Each slot is a private loky executor. multiprocessing would rerun Streamlit's main script in the child, and killing
a shared pool would end other visitors' jobs.
"""

import errno
import os
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import LifoQueue
from tempfile import TemporaryDirectory
from threading import Event, Lock
from typing import Any, Literal

from hlpl_core.errors import InputError
from hlpl_ui import worker

State = Literal["waiting", "running", "done", "cancelled", "failed"]


@dataclass
class Job:
    title: str
    state: State = "waiting"
    share: float = 0.0
    message: str = "Waiting for a free worker"
    cancelled: Event = field(default_factory=Event)

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    def cancel(self) -> None:
        self.cancelled.set()
        if self.active:
            self.state = "cancelled"


def _cause(error: Exception) -> str:
    """Never the error's own message, which may quote a patient's values."""
    if isinstance(error, BrokenExecutor | MemoryError):
        return "The worker was stopped, perhaps for lack of memory"
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The disk is full, so some space must be freed"
    return f"It met a fault in HLPL ({type(error).__name__})"


class _Slot:
    def __init__(self) -> None:
        self._executor: Any = None
        self._lock = Lock()

    def start(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor
        from joblib.externals.loky.backend import get_context

        with self._lock:
            if self._executor is None:
                self._reports, self._worker_end = get_context("loky").Pipe()
                self._scratch = TemporaryDirectory(prefix="hlpl", ignore_cleanup_errors=True)
                arguments = self._worker_end, self._scratch.name
                self._executor = ProcessPoolExecutor(1, initializer=worker.start, initargs=arguments)
                self._executor.submit(worker.warm_up)

    def stop(self) -> None:
        with self._lock:
            if self._executor is not None:
                self._executor.shutdown(kill_workers=True)
                self._scratch.cleanup()  # a killed worker cannot tidy up after itself
                self._executor = None

    def run(self, job: Job, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        self.start()
        try:
            future = self._executor.submit(worker.run, function, arguments)
        except BrokenExecutor:  # the worker died while idle
            self.stop()
            self.start()
            future = self._executor.submit(worker.run, function, arguments)
        while not job.cancelled.is_set():
            if self._reports.poll(0.03):
                job.share, job.message = self._reports.recv()
            elif future.done():
                return future.result()
        self.stop()
        self.start()
        return None


class Runner:
    """Jobs queue for a fixed number of slots."""

    def __init__(self, slots: int) -> None:
        self._slots = [_Slot() for _ in range(slots)]
        self._free: LifoQueue[_Slot] = LifoQueue()
        for slot in reversed(self._slots):
            self._free.put(slot)
        self._threads = ThreadPoolExecutor(slots, "hlpl-job")

    def warm_up(self) -> None:
        """Start a worker now, so that its imports are done by the time it is needed."""
        self._slots[0].start()

    def submit(self, title: str, function: Callable[..., Any], *arguments: Any, then: Callable[[Any], None]) -> Job:
        """Run `function(*arguments, progress=...)` in a worker, and give its result to `then`."""
        job = Job(title)
        self._threads.submit(self._run, job, function, arguments, then)
        return job

    def _run(
        self, job: Job, function: Callable[..., Any], arguments: tuple[Any, ...], then: Callable[[Any], None]
    ) -> None:
        if job.cancelled.is_set():
            return
        slot = self._free.get()
        job.state = "running"
        job.message = "Starting"
        try:
            result = slot.run(job, function, arguments)
            if not job.cancelled.is_set():
                then(result)
            job.state = "cancelled" if job.cancelled.is_set() else "done"
        except InputError as error:
            job.message = error.message
            job.state = "failed"
        except Exception as error:
            slot.stop()
            job.message = f"{_cause(error)}. Nothing else was lost; try again."
            job.state = "failed"
        finally:
            self._free.put(slot)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for slot in self._slots:
            slot.stop()


RUNNER = Runner(slots=max(1, (os.cpu_count() or 2) // 4))
