"""The one time grid on which every curve lives, and what derives from a curve."""

from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import model_validator

from hlpl_core.arrays import Floats, Ints
from hlpl_core.errors import InputError
from hlpl_core.model.part import Part, Vector, require


class Timeline(Part):
    grid: Vector  # months, from 0 to the last horizon that follow-up supports
    edges: Vector  # between survival classes; each is on the grid
    yes_or_no: bool = False  # the model has one probability, at `limit`, and no time axis
    offered: tuple[float, ...] = ()  # the horizons to show, if not the usual round ones

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        require(
            1 < len(self.grid) < 2000 and self.grid[0] == 0 and (np.diff(self.grid) > 0).all(), "the grid must ascend"
        )
        require(len(self.edges) and np.isin(self.edges, self.grid).all(), "class edges must be on the grid")
        return self

    @property
    def limit(self) -> float:
        return float(self.grid[-1])

    @property
    def horizons(self) -> list[float]:
        """The round times that screens offer."""
        usual = self.offered or (6.0, *range(12, 61, 12), 84, 120)
        return [float(months) for months in usual if months <= self.limit] or [self.limit]

    @property
    def landmarks(self) -> list[float]:
        """The few horizons that tables give."""
        return [months for months in self.horizons if self.offered or months in (12, 36, 60)] or self.horizons

    @property
    def main_horizon(self) -> float:
        return min(self.horizons, key=lambda months: abs(months - 24))

    @property
    def class_names(self) -> list[str]:
        return [f"{span} months" for span in self.class_spans]

    @property
    def class_spans(self) -> list[str]:
        """The survival classes' names, without their unit."""
        spans = [f"{start:g}–{end:g}" for start, end in pairwise([0, *self.edges])]
        return [*spans, f"Over {self.edges[-1]:g}"]

    def until(self, months: float) -> "Timeline":
        """Ending at the last time of the grid that is no later than `months`."""
        grid = self.grid[self.grid <= months]
        edges = self.edges[self.edges <= months]
        return self.model_copy(update={"grid": grid, "edges": edges if len(edges) else grid[-1:]})

    def supported(self, months: ArrayLike) -> Floats:
        try:
            asked = np.atleast_1d(np.asarray(months, float))
        except (TypeError, ValueError):
            raise InputError(f"Horizons must be numbers of months, such as 12 and 24, not {months!r}.") from None
        if asked.ndim > 1 or not (asked > 0).all():
            raise InputError("Horizons must be positive numbers of months, such as 12 and 24.")
        if self.yes_or_no and (asked != self.limit).any():
            raise InputError(f"This model has one horizon, {self.limit:g} months. Ask for that, or leave months out.")
        if (asked > self.limit).any():
            cause = f"Too few patients were followed for {asked.max():g} months to predict that far."
            if self.limit in self.offered:
                cause = f"This model's protocol does not predict as far as {asked.max():g} months."
            raise InputError(f"{cause} Choose a horizon of at most {self.limit:g} months.")
        return asked

    def blend(self, months: ArrayLike) -> tuple[Ints, Floats]:
        """Grid positions, and the matrix that interpolates curves at those positions to `months`."""
        shares = np.array([np.interp(np.asarray(months, float), self.grid, unit) for unit in np.eye(len(self.grid))])
        used = np.flatnonzero(shares.any(axis=1))
        return used, shares[used]

    def at(self, curves: Floats, months: ArrayLike) -> Floats:
        used, shares = self.blend(months)
        return curves[:, used] @ shares

    def class_probabilities(self, curves: Floats) -> Floats:
        return np.maximum(-np.diff(self.at(curves, self.edges), axis=1, prepend=1, append=0), 0)

    def risk(self, curves: Floats) -> Floats:
        """The share of the grid's span that a patient is expected to lose: 1 - restricted mean survival / span."""
        if self.yes_or_no:
            return 1 - curves[:, -1]
        return 1 - np.trapezoid(curves, self.grid, axis=1) / self.limit

    def time_to(self, curves: Floats, survival: float = 0.5) -> Floats:
        """When each curve falls to `survival`; NaN if not within the grid."""
        rows = np.arange(len(curves))
        after = np.maximum((curves <= survival).argmax(axis=1), 1)
        high = curves[rows, after - 1]
        low = curves[rows, after]
        share = (high - survival) / np.maximum(high - low, 1e-300)
        return np.where(
            (curves[:, -1] <= survival) & (not self.yes_or_no),
            self.grid[after - 1] + share * np.diff(self.grid)[after - 1],
            np.nan,
        )
