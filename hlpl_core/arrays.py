"""Array types. Shapes in docstrings use n patients, p variables, d design columns, g grid times and k classes."""

from functools import singledispatch
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


# NumPy lets a stand-in for an array take over most of its functions, but not these two steps. They dispatch on their
# argument, so that the calculator can trace the rules that use them (calculator/tracing.py).


@singledispatch
def as_floats(values: Any) -> Floats:
    return np.asarray(values, dtype=float)


@singledispatch
def looked_up(positions: Any, table: ArrayLike) -> Floats:
    """The entry of `table` at each position, and NaN where the position is NaN."""
    return np.append(table, np.nan)[np.nan_to_num(positions, nan=-1).astype(int)]
