"""Cohorts that work offline."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.resources import files

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.demos.simulator import simulation
from hlpl_core.cohort.demos.simulator_transplant import transplants
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.reading import read_cohort
from hlpl_core.errors import InputError
from hlpl_core.wording import quoted


@dataclass(frozen=True)
class Demo:
    title: str
    description: str
    credit: str
    file: Callable[[], Upload]
    protocol: str = "hlpl"


def _hepatocellular() -> Upload:
    return Upload("hepatocellular.csv", (files(__package__) / "data" / "hepatocellular.csv").read_bytes())


def simulated_file(patients: int = 673, fields: int = 127, seed: int = 0) -> Upload:
    return Upload("simulated_cohort.csv", simulation(patients, fields, seed).frame.to_csv(index=False).encode())


DEMOS = {
    "resection": Demo(
        "Real cohort: 227 resections",
        "Overall survival after resection, with clinical features (coded by the authors) and immune markers.",
        "Li et al., PLoS One 2014 (CC0); the hepatoCellular data of the R package asaur, by way of SurvSet.",
        _hepatocellular,
    ),
    "simulated": Demo(
        "Simulated cohort: 673 patients",
        "Invented patients with 127 clinical fields and a known true hazard, shaped like the HLPL paper's cohort.",
        "",
        simulated_file,
    ),
    "transplant": Demo(
        "Simulated transplants: 466 patients",
        "Invented patients at three centres, with pre-operative and explant variables, and recurrence.",
        "",
        lambda: Upload("simulated_transplants.csv", transplants().to_csv(index=False).encode()),
        "transplant",
    ),
}


def get_demo(name: str) -> Demo:
    if name not in DEMOS:
        raise InputError(f"There is no demo cohort '{name}'. Choose {quoted(DEMOS, last='or')}.")
    return DEMOS[name]


def demo_cohort(name: str = "resection") -> Cohort:
    """'resection' (real, 227 patients), 'simulated' (673 patients, 127 fields) or 'transplant' (simulated, 466)."""
    demo = get_demo(name)
    return replace(read_cohort(demo.file()), credit=demo.credit)
