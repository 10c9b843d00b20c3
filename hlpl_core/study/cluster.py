"""Sharing a study's fits among the workers of a Dask cluster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from joblib import parallel_config

from hlpl_core.errors import InputError
from hlpl_core.threads import one_thread

_WAIT_SECONDS = 15


def _enlist() -> str:
    one_thread()  # for good: a worker's tasks overlap, so none of them could safely lift the limit
    return version("hlpl")


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Within this, fits run on the cluster. Dask gives a lost worker's fits to another."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = Client(address, timeout=_WAIT_SECONDS)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at '{address}'. Check the address, and that it runs.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler has no workers. Start some with: dask worker {address}") from None
        found = client.run(_enlist, on_error="return")
        if others := [worker for worker, own in found.items() if own != version("hlpl")]:
            raise InputError(f"The worker at {others[0]} lacks HLPL {version('hlpl')}. Install that version there.")
        try:
            with parallel_config(backend="dask", client=client):
                yield
        except KilledWorker:
            raise InputError("One fit stopped several workers in turn. Give the workers more memory.") from None
