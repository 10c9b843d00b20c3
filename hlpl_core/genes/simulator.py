"""Invented expression data with a known truth."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from hlpl_core.cohort.cohort import SIMULATED_COLUMN
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.errors import InputError
from hlpl_core.genes.expression import SIMULATED_PREFIX, Expression
from hlpl_core.genes.reading import read_expression

# Changed in tumours, and the more so the worse the outlook. They borrow the published genes' names, so that the
# published score can be tried on them.
PLANTED = dict.fromkeys(("TOP2A", "CDK1", "RACGAP1"), 1) | dict.fromkeys(
    ("CYP3A4", "MASP2", "EPHX2", "HAO1", "GLYAT", "ADH1B", "CYP4A11"), -1
)
_BYSTANDERS = 0.04  # the share of genes that change in tumours but say nothing of survival


@dataclass(frozen=True, eq=False)
class Simulation:
    name: str
    matrix: pd.DataFrame  # genes by samples, log2
    samples: pd.DataFrame

    def files(self) -> tuple[Upload, Upload]:
        return (
            Upload(f"{self.name}.csv", self.matrix.to_csv().encode()),
            Upload(f"{self.name}_samples.csv", self.samples.to_csv(index=False).encode()),
        )


def simulation(genes: int = 2000, patients: int = 150, cirrhotic: int = 30, seed: int = 0) -> Simulation:
    """A tumour and a non-tumour sample of each patient. Seeds give other patients with the same biology."""
    if genes < 50 or patients < 1 or min(cirrhotic, seed) < 0:
        raise InputError("Simulate at least 50 genes and one patient, with a seed of 0 or more.")
    biology = np.random.default_rng(genes)
    random = np.random.default_rng([seed, 1])
    planted = len(PLANTED)
    level = biology.normal(7.5, 1.5, genes).clip(4)
    noise = biology.lognormal(-0.6, 0.3, genes)
    shift = biology.normal(0, 0.8, genes)
    shift[biology.random(genes) >= _BYSTANDERS] = 0
    direction = np.r_[list(PLANTED.values()), np.zeros(genes - planted)]
    shift[:planted] = 2.2 * direction[:planted]
    noise[:planted] = 0.85

    severity = random.normal(size=patients)
    age = random.normal(60, 10, patients).round()
    # How far each sample has gone towards cancer; tumours vary in purity.
    progressed = np.r_[
        random.normal(1, 0.15, patients), random.normal(0, 0.15, patients), random.normal(0.4, 0.2, cirrhotic)
    ]
    values = (
        random.normal(size=(genes, len(progressed))) * noise[:, None] + level[:, None] + np.outer(shift, progressed)
    )
    values[:, :patients] += 0.6 * np.outer(direction, severity)

    burden = 0.4 * severity + random.normal(size=patients)
    hazard = np.exp(0.8 * severity + 0.4 * burden + 0.02 * (age - 60))
    death = random.exponential(50 / hazard)
    followed = random.uniform(24, 84, patients)
    relapse = np.minimum(death, random.exponential(45 / hazard))
    clinical = pd.DataFrame(
        {
            "age": age,
            "sex": random.choice(["male", "female"], patients, p=[0.75, 0.25]),
            "bclc": np.array(list("0ABC"))[np.searchsorted([-1.2, 0.3, 1], burden)],
            "tnm": np.array(["I", "II", "III"])[np.searchsorted([-0.3, 0.8], burden + random.normal(0, 0.5, patients))],
            "os_months": np.minimum(death, followed).round(1),
            "os_event": (death <= followed).astype(int),
            "rfs_months": np.minimum(relapse, followed).round(1),
            "rfs_event": (relapse <= followed).astype(int),
            "tace_response": np.where(random.random(patients) < expit(-1.5 * severity), "responder", "non-responder"),
        }
    )
    owners = [f"{seed}-{k + 1:03d}" for k in (*range(patients), *range(patients + cirrhotic))]
    groups = np.repeat(["tumour", "non-tumour", "cirrhosis"], [patients, patients, cirrhotic])
    names = [f"{SIMULATED_PREFIX}{owner}{group[0].upper()}" for owner, group in zip(owners, groups, strict=True)]
    samples = pd.DataFrame({"sample": names, SIMULATED_COLUMN: [f"P{owner}" for owner in owners], "group": groups})
    symbols = pd.Index([*PLANTED, *(f"SIM{k + 1}" for k in range(genes - planted))], name="gene")
    return Simulation(
        f"simulated_expression_{seed + 1}", pd.DataFrame(values.round(3), symbols, names), samples.join(clinical)
    )


def simulate(genes: int = 2000, patients: int = 150, cirrhotic: int = 30, seed: int = 0) -> Expression:
    """Invented expression of `genes` genes, in samples from `patients` patients and `cirrhotic` cirrhotic livers.

    It is ready to use, with its groups confirmed. Responders to its treatment score lower.
    """
    made = simulation(genes, patients, cirrhotic, seed)
    data = read_expression(
        made.matrix, made.samples, accept_groups=True, responder="responder", responders_score="lower"
    )
    return replace(data, name=made.name)
