"""HLPL's speed beside its peers', on the same cores in one run, and its own at growing sizes.

python benchmarks/speed.py                    # everything; the peers install into .peers the first time
python benchmarks/speed.py cold protocols     # only these parts
"""

import argparse
import subprocess
import sys
import sysconfig
import tempfile
import venv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from public_data import public_folder
from timing import HLPL, MEGABYTE, Timing, run, timed

import hlpl_core as hlpl
from hlpl_core.cohort.demos.simulator import simulation
from hlpl_core.cohort.demos.simulator_transplant import transplants

PEERS = ("mlsurv==0.2.0", "lifelines==0.30.3", "scikit-survival==0.28.0", "torch==2.13.0", "psutil")


@dataclass
class Bench:
    folder: Path
    peers_home: Path

    def ours(self, *arguments: object) -> Timing:
        return timed(sys.executable, "work_of_hlpl.py", self.folder, *arguments)

    def theirs(self, *arguments: object) -> Timing:
        python = Path(sysconfig.get_path("scripts", "venv", {"base": self.peers_home})) / "python"
        if not self.peers_home.exists():
            venv.create(self.peers_home, with_pip=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
        return timed(python, "work_of_peers.py", self.folder, *arguments)

    def file(self, frame: pd.DataFrame) -> Path:
        frame.to_csv(path := self.folder / "cohort.csv", index=False)
        return path

    def numbers(self, patients: int, columns: int) -> Path:
        """Continuous predictors, of which three bear on survival; follow-up ends at 60 months."""
        random = np.random.default_rng(1)
        values = random.normal(size=(patients, columns))
        death, left = random.exponential(40 * np.exp(-values[:, :3].sum(axis=1) / 2)), random.uniform(1, 90, patients)
        seen = left.clip(max=60)
        outcome = pd.DataFrame({"months": np.minimum(death, seen), "event": (death < seen).astype(int)})
        return self.file(outcome.join(pd.DataFrame(values).add_prefix("x")))

    def race(self, title: str, work: str, file: Path, their_file: Path | None = None) -> tuple[Timing, Timing]:
        ours, theirs = self.ours(work, file), self.theirs(work, their_file or file)
        print(
            f"{title}: {ours.seconds:.3g} s against {theirs.seconds:.3g} s, {theirs.seconds / ours.seconds:.3g} times "
            f"as fast; whole process {ours.process_seconds:.3g} s against {theirs.process_seconds:.3g} s, "
            f"{theirs.process_seconds / ours.process_seconds:.3g} times"
        )
        return ours, theirs


def cold(bench: Bench) -> None:
    file = bench.file(simulation(673, 127, 5).frame)
    print(f"Study of 673 x 127, from cold: {bench.ours('study', file).process_seconds:.1f} s")
    print(f"Its waterfall: {bench.ours('waterfall', file).seconds / 5:.3f} s")
    print(f"hlpl --help: {run([HLPL, '--help'], bench.folder)[0]:.2f} s")


def protocols(bench: Bench) -> None:
    for protocol, frame in (
        ("hlpl-paper", simulation(673, 127, 5).frame),
        ("cox", simulation(673, 30, 5).frame),
        ("early-recurrence", simulation(762, 40, 5).frame),
        ("one-year", simulation(165, 49, 5).frame),
        ("transplant", transplants()),
    ):
        seconds = bench.ours("study", bench.file(frame), protocol).process_seconds
        print(f"{protocol}, {len(frame)} x {frame.shape[1]}, from cold: {seconds:.1f} s")


def study(bench: Bench) -> None:
    file = public_folder().resolve() / "tidy/waw_os.csv"
    coded = bench.file(pd.get_dummies(pd.read_csv(file), drop_first=True, dtype=int))  # mlsurv takes only numbers
    bench.race("Whole study of waw_os.csv (mlsurv)", "study", file, coded)
    bench.race("Five waterfalls (mlsurv, its forest alone)", "waterfall", file, coded)


def steps(bench: Bench) -> None:
    bench.race("Screening 471 x 127 (lifelines)", "screening", bench.numbers(471, 127))
    bench.race("Imputing 673 x 127 (scikit-learn)", "imputation", bench.numbers(673, 127))
    bench.race("One Cox model, 5,000 x 50 (scikit-survival)", "cox", bench.numbers(5000, 50))
    bench.race("The C-index of 100,000 patients (lifelines)", "c_index", bench.numbers(10**5, 3))
    bench.race("1,000 bootstrap draws, 673 patients (scikit-survival)", "bootstrap", bench.numbers(673, 3))
    bench.race("Reading and checking 100,000 x 100 (read_csv)", "reading", bench.file(simulation(10**5, 100, 5).frame))


def forest(bench: Bench) -> None:
    ours, theirs = bench.race("Forest, 5,000 x 20 (scikit-survival)", "forest", bench.numbers(5000, 20))
    print(f"  memory added: {ours.added_bytes / MEGABYTE:,.0f} MB against {theirs.added_bytes / MEGABYTE:,.0f} MB")


def scale(bench: Bench) -> None:
    def show(work: str, patients: int, timing: Timing) -> None:
        memory = f"peak {timing.peak_bytes / MEGABYTE:,.0f} MB, of which it added {timing.added_bytes / MEGABYTE:,.0f}"
        print(f"{work} {patients:,} x 50: {timing.seconds:.1f} s, {memory}")

    for patients in (10_000, 100_000):
        show("Study of", patients, bench.ours("study", bench.file(simulation(patients, 50, 5).frame)))
    hlpl.fit(hlpl.simulate(2000, 50, seed=6)).save(bench.folder / "m.hlpl")
    for patients in (50_000, 500_000):
        simulation(patients, 50, 7).frame.to_parquet(bench.folder / "patients.parquet")
        show("Predicting", patients, bench.ours("prediction", "m.hlpl", "patients.parquet"))


def main() -> None:
    parts = {part.__name__: part for part in (cold, protocols, steps, forest, scale, study)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--cores", type=int, nargs="+", help="Run both sides on these cores alone, such as 0.")
    parser.add_argument("--peers", type=Path, default=Path(__file__).parents[1] / ".peers", help="Their environment.")
    options = parser.parse_args()
    if options.cores:
        psutil.Process().cpu_affinity(options.cores)
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts:
            parts[name](Bench(Path(folder), options.peers.resolve()))


if __name__ == "__main__":
    main()
