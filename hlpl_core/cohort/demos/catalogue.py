"""Cohorts that work offline."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.resources import files
from typing import Any

import pandas as pd

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.demos.simulator import simulation
from hlpl_core.cohort.demos.simulator_competing import resections
from hlpl_core.cohort.demos.simulator_transplant import transplants
from hlpl_core.cohort.demos.simulator_visits import embolisations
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
    settings: dict[str, Any] = field(default_factory=dict)  # what the file alone does not say


def _hepatocellular() -> Upload:
    return Upload("hepatocellular.csv", (files(__package__) / "data" / "hepatocellular.csv").read_bytes())


def _csv(name: str, frame: pd.DataFrame) -> Upload:
    return Upload(name, frame.to_csv(index=False).encode())


def simulated_file(patients: int = 673, fields: int = 127, seed: int = 0) -> Upload:
    return _csv("simulated_cohort.csv", simulation(patients, fields, seed).frame)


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
        lambda: _csv("simulated_transplants.csv", transplants()),
        "transplant",
    ),
    "competing": Demo(
        "Simulated resections: 800 patients",
        "Invented patients who may have a recurrence, or die first. Age and liver function drive those deaths.",
        "",
        lambda: _csv("simulated_resections.csv", resections().frame),
        settings={"death": "competes"},
    ),
    "visits": Demo(
        "Simulated visits: 700 patients",
        "Invented patients seen again and again after embolisation, as AFP, tumour size and liver function drift.",
        "",
        lambda: _csv("simulated_visits.csv", embolisations().frame),
        settings={"visit": "visit_month"},
    ),
}


def get_demo(name: str) -> Demo:
    if name not in DEMOS:
        raise InputError(f"There is no demo cohort '{name}'. Choose {quoted(DEMOS, last='or')}.")
    return DEMOS[name]


def demo_cohort(name: str = "resection") -> Cohort:
    """'resection' is real (227 patients). 'simulated' (673), 'transplant' (466), 'competing' (800, with death
    competing with recurrence) and 'visits' (700, each seen several times) are invented.
    """
    demo = get_demo(name)
    return replace(read_cohort(demo.file(), **demo.settings), credit=demo.credit)
