"""What was recorded of a cohort's patients over time."""

from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Visits:
    """m visits, sorted by patient and then by time.

    Every patient has at least one. Their first is the baseline, whose values the cohort's columns hold. Where nothing
    was recorded at the start of follow-up, it is an empty visit at month 0. No patient has two at one time, or one
    after their follow-up ended.
    """

    patient: Ints  # (m,): position in the cohort
    months: Floats  # (m,): since the start of follow-up
    # By name, (m,) for each column that changes, predictor or not. Coded by its Variable; NaN where not recorded.
    values: dict[str, Floats]

    def __len__(self) -> int:
        return len(self.patient)

    @property
    def is_first(self) -> Bools:
        """(m,): each patient's baseline."""
        return np.diff(self.patient, prepend=-1) != 0

    @property
    def recorded(self) -> int:
        """How many visits there are, less the empty ones."""
        if not self.values:
            return len(self)
        return int(np.any([~np.isnan(values) for values in self.values.values()], axis=0).sum())

    def of_patients(self, positions: Ints) -> "Visits":
        """The visits of these patients, who are numbered afresh in the order given. One may be named twice."""
        starts = np.searchsorted(self.patient, positions, "left")
        sizes = np.searchsorted(self.patient, positions, "right") - starts
        patient = np.repeat(np.arange(len(positions)), sizes)
        visit_number = np.arange(len(patient)) - (sizes.cumsum() - sizes)[patient]
        rows = starts[patient] + visit_number
        return Visits(patient, self.months[rows], {name: values[rows] for name, values in self.values.items()})

    def patients_with(self, name: str, levels: list[int]) -> int:
        """How many patients have one of these levels of a column at some visit."""
        return len(np.unique(self.patient[np.isin(self.values[name], levels)]))
