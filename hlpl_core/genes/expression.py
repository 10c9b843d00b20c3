"""An expression cohort: log2 values by gene, with what is known of each sample and an account of the reading."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.cohort.cohort import SIMULATED_COLUMN
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.genes import traits
from hlpl_core.genes.groups import Groups, read_groups
from hlpl_core.genes.scale import quantile_target, to_target
from hlpl_core.genes.settings import ExpressionSettings, Scale
from hlpl_core.genes.sheet import Sheet
from hlpl_core.wording import count

SIMULATED_PREFIX = "simulated_"  # of sample names, which keeps the label in any export


@dataclass(frozen=True, eq=False, repr=False)
class Expression:
    """Log2 expression of genes in samples, with the sheet that says what each sample is."""

    name: str
    samples: list[str]
    genes: list[str]
    logged: Floats  # (samples, genes), before any quantile normalisation; NaN where unknown
    scale: Scale  # of the file
    transform: str
    platform: str  # GEO's accession, where the file gives one
    sheet: Sheet
    settings: ExpressionSettings
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return f"<Expression {self.name}: {self.summary}>"

    @property
    def label(self) -> str:
        """The file's name without its usual ending."""
        return re.sub(r"(?<=.)(_expression|_series_matrix)?\.\w{2,7}$", "", self.name)

    @property
    def simulated(self) -> bool:
        return SIMULATED_COLUMN in self.sheet.table.frame or self.samples[0].startswith(SIMULATED_PREFIX)

    @property
    def summary(self) -> str:
        return (
            f"{count(len(self), 'simulated sample' if self.simulated else 'sample')}, {count(len(self.genes), 'gene')}"
        )

    @cached_property
    def fingerprint(self) -> str:
        """Of the values alone."""
        return hashlib.sha256(self.logged.astype(np.float32).tobytes()).hexdigest()[:16]

    @cached_property
    def target(self) -> Floats | None:
        return quantile_target(self.logged) if self.settings.quantile else None

    @cached_property
    def values(self) -> Floats:
        return self.logged if self.target is None else to_target(self.logged, self.target)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.values.T, pd.Index(self.genes, name="gene"), self.samples)

    @cached_property
    def proposal(self) -> Groups:
        """The groups, whether or not the user has confirmed them."""
        return read_groups(self.sheet.table, self.settings)

    @property
    def groups(self) -> Groups:
        """Raises a `Question` until they are confirmed."""
        if not self.proposal.confirmed:
            raise self.proposal.question
        return self.proposal

    @cached_property
    def patient_column(self) -> str:
        return traits.patient_column(self.sheet.table, self.settings)

    @cached_property
    def patients(self) -> Ints:
        return traits.patient_numbers(self.sheet.table, self.patient_column)

    def one_each(self, chosen: Bools) -> Ints:
        """Each patient's first sample among those chosen, for whatever counts patients."""
        rows = np.flatnonzero(chosen)
        return rows[np.sort(np.unique(self.patients[rows], return_index=True)[1])]

    @property
    def tumours(self) -> Ints:
        return self.one_each(self.groups["tumour"])

    @cached_property
    def stagings(self) -> list[traits.Staging]:
        table = self.sheet.table
        early = self.settings.early
        columns = traits.stage_columns(table, self.settings)
        return [
            staging for name, label in columns.items() if (staging := traits.read_staging(table, name, label, early))
        ]

    @cached_property
    def endpoints(self) -> dict[str, CohortSettings]:
        return traits.endpoint_settings(self.sheet.table, self.settings)

    def survival(self, endpoint: str) -> traits.Survival:
        return traits.read_survival(self.sheet.table, self.tumours, endpoint, self.endpoints[endpoint])

    @cached_property
    def response_column(self) -> str:
        return traits.response_column(self.sheet.table, self.settings)
