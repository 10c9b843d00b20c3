"""Timing one piece of work in a process of its own. This file also runs in the peers' environment."""

import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

Work = Callable[..., Callable[[], object]]  # does the imports and set-up, and returns what is to be timed
HLPL = Path(sysconfig.get_path("scripts")) / "hlpl"
MEGABYTE = 10**6
_MARK = "timing:"


@dataclass(frozen=True)
class Timing:
    seconds: float  # of the work alone
    process_seconds: float
    added_bytes: int  # the peak, over what the process held before the work
    peak_bytes: int


def serve(works: dict[str, Work]) -> None:
    work = works[sys.argv[1]](*sys.argv[2:])
    print(f"\n{_MARK}", psutil.Process().memory_info().rss, flush=True)
    start = time.perf_counter()
    work()
    print(f"\n{_MARK}", time.perf_counter() - start, flush=True)


def run(command: Sequence[str | Path], folder: Path) -> tuple[float, int, list[str]]:
    """The seconds that a process took, its peak memory in bytes, and the lines that it printed."""
    log, peak, start = folder / "log", 0, time.perf_counter()
    with log.open("w") as output:
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    seconds, lines = time.perf_counter() - start, log.read_text().splitlines()
    if process.returncode:
        sys.exit("\n".join(lines[-20:]))
    return seconds, peak, lines


def timed(python: str | Path, script: str, folder: Path, *arguments: object) -> Timing:
    whole, peak, lines = run([python, Path(__file__).with_name(script), *map(str, arguments)], folder)
    before, seconds = (float(line.split()[1]) for line in lines if line.startswith(_MARK))
    return Timing(seconds, whole, max(peak - int(before), 0), peak)
