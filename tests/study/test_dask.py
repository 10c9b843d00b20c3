"""Training on a Dask cluster: a real scheduler and two workers, on loopback."""

import subprocess
import sys

import pytest
from driving import HLPL, free_port

import hlpl_core as hlpl
from hlpl_core.model.file import model_bytes
from hlpl_core.study import cluster

pytest.importorskip("distributed")
THOROUGH = {"name": "hlpl", "evaluation": {"scheme": "thorough", "repeats": 1}}


@pytest.fixture
def running_cluster(tmp_path):
    from distributed import Client

    address = f"tcp://127.0.0.1:{(port := free_port())}"

    def start(*arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *local]
        return subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", str(port))]
    processes += [start("worker", address, "--no-nanny", "--nthreads", "1", "--local-directory", ".") for _ in "ab"]
    try:
        with Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_results_are_identical_though_a_worker_is_killed_midway(running_cluster, cohort, tmp_path):
    address, workers = running_cluster

    def kill_one(share, message):
        if "held-out sets (2 of" in message:
            workers[0].kill()

    with cluster.on_cluster(address):
        shared = hlpl.train(cohort, THOROUGH, progress=kill_one)
    assert workers[0].poll() is not None
    assert model_bytes(shared.model) == model_bytes(hlpl.train(cohort, THOROUGH).model)

    def metrics(*options):
        command = [*HLPL, "train", "c.csv", "--protocol", "cox", "--json", *options]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout

    subprocess.run([*HLPL, "demo", "--out", "c.csv"], cwd=tmp_path, check=True)
    assert metrics("--scheduler", address) == metrics()


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_WAIT_SECONDS", 0.3)
    with pytest.raises(hlpl.InputError, match="No Dask scheduler"), cluster.on_cluster(f"127.0.0.1:{free_port()}"):
        pass
