"""The landmark model: its C-index at each landmark in Guangzhou, and its time and memory on many simulated visits."""

import argparse
import resource
import time

from public_data import public_folder

import hlpl_core as hlpl
from hlpl_core.cohort.demos.simulator_visits import embolisations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, help="Simulate this many, who have about eight visits each.")
    patients = parser.parse_args().patients
    if patients:
        source = embolisations(patients).frame
        named = {"id": "simulated_patient", "visit": "visit_month", "time": "os_months", "event": "os_status"}
    else:
        source = public_folder() / "visits" / "sysucc_visits.csv"
        named = {"id": "patient", "visit": "visit_day", "time": "follow_up_days", "time_unit": "days", "event": "death"}
    start = time.perf_counter()
    study = hlpl.train(hlpl.read_cohort(source, **named))
    seconds = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{study.cohort.summary}: {seconds:.1f} s ({time.process_time():.1f} s of CPU), {gigabytes:.1f} GB")
    print(hlpl.Results(study).landmarks[["landmark", "patients", "c_index", "baseline_c_index"]].round(3))


if __name__ == "__main__":
    main()
