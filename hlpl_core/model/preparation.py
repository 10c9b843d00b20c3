"""From patients' values to the design matrix: logs, caps, scaling, encoding and imputation."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from hlpl_core.arrays import Floats, Ints
from hlpl_core.model.neighbours import fill_from_nearest
from hlpl_core.model.part import Matrix, Part, Vector, require
from hlpl_core.model.transforms import Transform


def spline_basis(x: Floats, knots: tuple[float, ...]) -> Floats:
    """`x` itself, then the curved terms of a restricted cubic spline in Harrell's form."""
    if not knots:
        return x[:, None]
    cubes = np.maximum(x[:, None] - np.array(knots), 0) ** 3
    share = (knots[-1] - np.array(knots[:-2])) / (knots[-1] - knots[-2])
    curved = cubes[:, :-2] - share * cubes[:, [-2]] + (share - 1) * cubes[:, [-1]]
    return np.column_stack([x, curved / (knots[-1] - knots[0]) ** 2])


class NumberEncoding(Part):
    form: Literal["number"] = "number"
    floor: PositiveFloat | None = None  # if set, the variable is logged, with smaller values raised to this
    caps: tuple[float, float] | None = None  # after any log
    centre: float = 0.0
    scale: PositiveFloat = 1.0
    knots: tuple[float, ...] = ()  # of a restricted cubic spline, after any log
    quantiles: tuple[float, ...] = ()  # if set, a value becomes its rank among these before it is scaled
    transforms: tuple[Transform, ...] = ()  # published, or a searched cut: a column each, in place of all the above

    @property
    def width(self) -> int:
        return len(self.transforms) or max(1, len(self.knots) - 1)

    def transform(self, values: Floats) -> Floats:
        values = values if self.floor is None else np.log2(np.maximum(values, self.floor))
        return values if self.caps is None else values.clip(*self.caps)

    def untransform(self, values: Floats) -> Floats:
        return values if self.floor is None else 2**values

    def shaped(self, values: Floats) -> Floats:
        values = self.transform(values)
        return np.interp(values, self.quantiles, np.linspace(0, 1, len(self.quantiles))) if self.quantiles else values

    def encode(self, values: Floats) -> Floats:
        if self.transforms:
            return np.column_stack([transform(values) for transform in self.transforms])
        return (spline_basis(self.shaped(values), self.knots) - np.eye(self.width)[0] * self.centre) / self.scale

    def decode(self, design: Floats) -> Floats:
        values = design[:, 0] * self.scale + self.centre
        ranks = np.linspace(0, 1, len(self.quantiles))
        return self.untransform(np.interp(values, ranks, self.quantiles) if self.quantiles else values)


class LevelEncoding(Part):
    """A row of design values for each level: an ordered score, or indicators. Pooled levels share a row."""

    form: Literal["levels"] = "levels"
    rows: Matrix
    seen: Vector  # 1 for levels that had training patients; the others count as unknown

    @property
    def width(self) -> int:
        return int(self.rows.shape[1])

    def encode(self, values: Floats) -> Floats:
        rows = np.vstack([np.where(self.seen[:, None] > 0, self.rows, np.nan), np.full(self.width, np.nan)])
        return rows[np.nan_to_num(values, nan=-1).astype(int)]

    def decode(self, design: Floats) -> Floats:
        """The nearest level."""
        distance = (self.rows**2).sum(axis=1) - 2 * design @ self.rows.T
        return np.where(self.seen > 0, distance, np.inf).argmin(axis=1).astype(float)


Encoding = Annotated[NumberEncoding | LevelEncoding, Field(discriminator="form")]


def encode(encodings: tuple[NumberEncoding | LevelEncoding, ...], values: Floats) -> Floats:
    """(n, p) to (n, d), with NaN where a value is unknown."""
    return np.hstack([encoding.encode(column) for encoding, column in zip(encodings, values.T, strict=True)])


class Preparation(Part):
    encodings: tuple[Encoding, ...]
    donors: Matrix  # (m, d): each the average of ten or more patients
    nearest: PositiveInt = 3  # donors that fill a gap

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        require(len(self.donors) and self.donors.shape[1] == sum(e.width for e in self.encodings), "donors do not fit")
        return self

    @cached_property
    def owners(self) -> Ints:
        """The variable behind each design column."""
        return np.repeat(np.arange(len(self.encodings)), [encoding.width for encoding in self.encodings])

    def design(self, values: Floats) -> Floats:
        return fill_from_nearest(encode(self.encodings, values), self.donors, self.nearest)

    def decode(self, design: Floats) -> Floats:
        """Values in the variables' own units and levels, after caps and imputation."""
        return np.column_stack([e.decode(design[:, self.owners == p]) for p, e in enumerate(self.encodings)])
