"""Jobs in worker processes, and what happens when they go wrong."""

import errno
import os
import tempfile
import time
from pathlib import Path

import pytest

from hlpl_ui.jobs import Runner


@pytest.fixture(scope="module")
def runner():
    runner = Runner(slots=1)
    yield runner
    runner.close()


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.04)
    raise TimeoutError


def finished(runner, function):
    results = []
    job = runner.submit("Work", function, then=results.append)
    wait_until(lambda: not job.active)
    return job, results


def test_jobs_queue_and_a_cancelled_one_gives_way(runner):
    results = []
    slow = runner.submit("Slow", lambda progress: (progress(0.5, "Half"), time.sleep(600)), then=results.append)
    queued = runner.submit("Quick", lambda progress: 7, then=results.append)
    wait_until(lambda: slow.message == "Half")
    assert queued.state == "waiting"
    slow.cancel()
    wait_until(lambda: not queued.active)
    assert (slow.state, queued.state, results) == ("cancelled", "done", [7])


def test_a_killed_worker_gives_a_message_and_the_next_job_runs(runner):
    job, results = finished(runner, lambda progress: os._exit(9))
    assert job.state == "failed" and "worker was stopped" in job.message and not results
    assert finished(runner, lambda progress: 1)[1] == [1]


def test_a_cancelled_job_leaves_no_temporary_file(runner):
    job = runner.submit("Slow", lambda progress: (progress(0.5, tempfile.mkdtemp()), time.sleep(600)), then=print)
    wait_until(lambda: job.share)
    assert Path(job.message).exists()
    job.cancel()
    wait_until(lambda: not Path(job.message).exists())


def test_a_full_disk_in_a_job_is_named(runner):
    def fill(progress):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert "disk is full" in finished(runner, fill)[0].message


def test_a_fault_in_a_job_quotes_no_value(runner):
    job, _ = finished(runner, lambda progress: float("SECRET"))
    assert job.state == "failed" and "SECRET" not in job.message
