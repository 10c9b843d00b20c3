"""Every feature through the Python API and the command line, on simulated cohorts of growing size.

python benchmarks/features.py                                  # everything, at 1,000 and 10,000 patients
python benchmarks/features.py predict report --patients 100000
"""

import argparse
import sys
import tempfile
from pathlib import Path

from timing import HLPL, MEGABYTE, run, timed

import hlpl_core as hlpl
from hlpl_core.cohort.demos.simulator import simulation
from hlpl_core.cohort.demos.simulator_transplant import transplants
from hlpl_core.protocols import NAMES

COHORTS = dict.fromkeys(NAMES, "cohort.csv") | {"transplant": "transplants.csv"}
# For each feature: its work in work_of_hlpl.py, and its command.
FEATURES = {
    "inspect": ("reading cohort.csv", "inspect cohort.csv"),
    "scores": ("scores cohort.csv", "scores cohort.csv --out scores.csv --force"),
    "predict": ("prediction m.hlpl cohort.parquet", "predict m.hlpl cohort.csv --out predictions.csv --force"),
    "validate": ("validation m.hlpl cohort.csv", "validate m.hlpl cohort.csv"),
    "report": ("report cohort.csv", "train cohort.csv --report report.html --force"),
} | {name: (f"study {file} {name}", f"train {file} --protocol {name}") for name, file in COHORTS.items()}


def write_inputs(folder: Path, patients: int) -> None:
    cohort = simulation(patients, 50, 11).frame
    cohort.to_csv(folder / "cohort.csv", index=False)
    cohort.to_parquet(folder / "cohort.parquet")
    transplants(patients, 11).to_csv(folder / "transplants.csv", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("features", nargs="*", default=list(FEATURES), help=", ".join(FEATURES))
    parser.add_argument("--patients", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--doors", nargs="+", choices=["api", "cli"], default=["api", "cli"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hlpl.fit(hlpl.simulate(2000, 50, seed=6)).save(folder / "m.hlpl")
        for patients in options.patients:
            write_inputs(folder, patients)
            for feature in options.features:
                work, command = (text.split() for text in FEATURES[feature])
                said = []
                if "api" in options.doors:
                    timing = timed(sys.executable, "work_of_hlpl.py", folder, *work)
                    said.append(f"API {timing.seconds:.2f} s, peak {timing.peak_bytes / MEGABYTE:,.0f} MB")
                if "cli" in options.doors:
                    seconds, peak, _ = run([HLPL, *command], folder)
                    said.append(f"command {seconds:.1f} s, peak {peak / MEGABYTE:,.0f} MB")
                print(f"{feature}, {patients:,} patients: {'; '.join(said)}", flush=True)


if __name__ == "__main__":
    main()
