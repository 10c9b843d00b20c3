"""A model of visits: what is known of a patient at a landmark, and from which landmarks it can predict.

One model is fitted to the patients still followed at each of several landmarks, with the landmark as one more variable:
van Houwelingen's supermodel (Scandinavian Journal of Statistics, 2007).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import InputError
from hlpl_core.model.part import Indices, Part, Vector
from hlpl_core.outcome import Outcome
from hlpl_core.wording import duration

SAME_TIME = 1e-6  # months; a change of unit must not move a visit past its landmark


@dataclass(frozen=True, eq=False)
class History:
    """m visits, sorted by patient and then by time."""

    patient: Ints
    months: Floats
    values: Floats  # (m, p), NaN where not recorded

    def last_visit(self, patients: Ints, at: Floats) -> Ints:
        """The row of each patient's last visit by month `at`; -1 if they had none."""
        # Complex numbers sort by their real part, and then by their imaginary one.
        rows = np.searchsorted(self.patient + 1j * self.months, patients + 1j * (at + SAME_TIME), "right") - 1
        return np.where((rows >= 0) & (self.patient[rows] == patients), rows, -1)

    def known(self, patients: Ints, at: Floats) -> tuple[Floats, Floats]:
        """(n, p) twice: the first and the latest value of each variable that was recorded by month `at`."""
        rows = self.last_visit(patients, at)
        latest = np.where(rows[:, None] >= 0, self._carried_forward[rows], np.nan)
        return np.where(np.isnan(latest), np.nan, self._earliest[rows]), latest

    @cached_property
    def _carried_forward(self) -> Floats:
        return pd.DataFrame(self.values).groupby(self.patient).ffill().to_numpy(float)

    @cached_property
    def _earliest(self) -> Floats:
        return pd.DataFrame(self.values).groupby(self.patient).transform("first").to_numpy(float)


class Landmarks(Part):
    """The model's variables are the `recorded` ones, then first values, then changes, and last the landmark."""

    times: Vector  # months since baseline
    limits: Vector  # at each, the furthest horizon that follow-up supports
    recorded: int
    varying: Indices  # the recorded variables that stand for the latest value; the rest stand for the first
    changing: Indices  # those of them that have an order, and so a change
    usual_gap: float  # months: nine in ten gaps between visits were no longer

    @property
    def sources(self) -> Ints:
        """For each of the model's variables but the landmark, the recorded one that it comes from."""
        return np.r_[np.arange(self.recorded), self.varying, self.changing]

    @property
    def last(self) -> float:
        """The last landmark from which anything can be predicted."""
        return float(self.times[self.limits > 0].max(initial=0))

    def variables(self, recorded: Sequence[Variable]) -> tuple[Variable, ...]:
        firsts = [_first(recorded[p]) for p in self.varying]
        changes = [_change(recorded[p]) for p in self.changing]
        landmark = Variable(name="months since baseline", label="Time since baseline", kind="number", unit="months")
        return (*recorded, *firsts, *changes, landmark)

    def values(self, variables: Sequence[Variable], first: Floats, latest: Floats, at: Floats) -> Floats:
        """(n, the model's variables), from the first and latest values of the recorded ones, each (n, recorded)."""
        now = first.copy()
        now[:, self.varying] = latest[:, self.varying]
        changes = [_scaled(variables[p], latest[:, p]) - _scaled(variables[p], first[:, p]) for p in self.changing]
        return np.column_stack([now, first[:, self.varying], *changes, at])

    def limit_at(self, at: Floats | float) -> Floats:
        """The furthest horizon from month `at`; 0 beyond the last landmark."""
        return np.interp(at, self.times, self.limits, right=0)

    def within(self, outcome: Outcome, window: float) -> "Landmarks":
        """Reaching no further from each landmark than this follow-up does, or than `window`."""
        followed = [outcome[outcome.months > at] for at in self.times]
        reach = np.array([after.reach if len(after) else 0 for after in followed])
        return self.model_copy(update={"limits": np.minimum(self.limits, reach - self.times).clip(0, window)})

    def refuse_unsupported(self, at: float, horizon: float) -> None:
        if not 0 <= at <= self.last:
            raise InputError(
                f"This model predicts from up to {duration(self.last)} after baseline, not from {at:g} months. "
                "Choose a time within that."
            )
        if horizon > (limit := float(self.limit_at(at))):
            raise InputError(
                f"From {duration(at)} after baseline, too few patients were followed for {horizon:g} months more. "
                f"Choose a horizon of at most {np.floor(limit):g} months."
            )


def _first(variable: Variable) -> Variable:
    renamed = {"name": f"{variable.name} (first)", "label": f"{variable.label} at first"}
    return variable.model_copy(update=renamed | {"concept": None, "direction": 0})


def _change(variable: Variable) -> Variable:
    unit = "levels" if variable.levels else "doublings" if variable.skewed else variable.unit
    return Variable(name=f"{variable.name} (change)", label=f"{variable.label}, change", kind="number", unit=unit)


def _scaled(variable: Variable, values: Floats) -> Floats:
    return np.log2(1 + values.clip(0)) if variable.skewed and not variable.levels else values
