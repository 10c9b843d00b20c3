"""Recording what NumPy code does to each patient, as a list of steps that the calculator can replay.

A `Traced` stands in for an array with one entry for each patient. Passed through the bedside's own checks and scores,
it writes down each operation, so those rules exist only in Python. What cannot be recorded raises TypeError.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike

from hlpl_core.arrays import as_floats, looked_up

PATIENTS = 2  # that a traced array seems to hold; with one, scores would try to write out their working
_LOGICAL = {"bitwise_and": "logical_and", "bitwise_or": "logical_or", "invert": "logical_not"}


class Trace:
    """Steps, each an operation and its arguments. Those of a NumPy function are the positions of earlier steps."""

    def __init__(self) -> None:
        self._positions: dict[tuple[Any, ...], int] = {}

    @property
    def steps(self) -> list[tuple[Any, ...]]:
        return list(self._positions)

    def input(self, key: str, part: str) -> Any:
        """One `part` of what was entered for the field `key`."""
        return self._add("input", key, part)

    def apply(self, operation: str, *arguments: Any) -> "Traced":
        return self._add(operation, *map(self.position, arguments))

    def position(self, value: Any) -> int:
        """Of the step that gives `value`, which is traced or else is the same for every patient."""
        if isinstance(value, Traced):
            return value.position
        (constant,) = np.unique(np.asarray(value, float))
        # As text, since JSON has no infinity or NaN.
        return self._add("constant", repr(float(constant)).replace("inf", "Infinity")).position

    def _add(self, *step: Any) -> "Traced":
        return Traced(self, self._positions.setdefault(step, len(self._positions)))


class Traced(NDArrayOperatorsMixin):
    shape = (PATIENTS,)
    size = PATIENTS

    def __init__(self, trace: Trace, position: int) -> None:
        self.trace = trace
        self.position = position

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, out: Any = None) -> "Traced":
        if method != "__call__":
            raise TypeError(f"{ufunc.__name__}.{method} cannot be traced")
        return self.trace.apply(_LOGICAL.get(ufunc.__name__, ufunc.__name__), *arguments)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.where:
            return self.trace.apply("where", *arguments)
        return _FUNCTIONS[function](*arguments, **options) if function in _FUNCTIONS else NotImplemented

    def __array__(self, *_: Any, **__: Any) -> None:
        raise TypeError("a traced value cannot become an array")

    def __bool__(self) -> bool:
        raise TypeError("a rule cannot branch on a traced value; use np.where")

    def __len__(self) -> int:
        return PATIENTS

    def __getitem__(self, rows: Any) -> Any:
        """A mask picks rows only to assign them back. A slice picks patients to word, and there are none."""
        return [] if isinstance(rows, slice) else self.copy()

    def __setitem__(self, rows: Any, values: Any) -> None:
        self.position = self.trace.apply("where", rows, values, self).position

    def copy(self) -> "Traced":
        return Traced(self.trace, self.position)

    def astype(self, dtype: type) -> "Traced":
        assert dtype is float
        return self.copy()

    def clip(self: Any, low: float, high: float) -> Any:
        return np.minimum(np.maximum(self, low), high)

    def round(self, decimals: int = 0) -> Any:
        return np.rint(self * 10.0**decimals) / 10.0**decimals

    # Rules use these two only to choose words or to skip work. The answers are those of a mixed group of patients.
    def any(self) -> bool:
        return True

    def all(self) -> bool:
        return False


class TracedRows(NDArrayOperatorsMixin):
    """Stands in for (n, p), in elementwise functions, in sums of rows and in products with a vector."""

    def __init__(self, columns: Sequence[Any]) -> None:
        self.columns = columns

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, rows: "TracedRows", *others: Any) -> Any:
        if ufunc is np.matmul:
            return sum(column * weight for column, weight in zip(self.columns, others[0], strict=True) if weight)
        return TracedRows([ufunc(column, *others) for column in self.columns])

    def sum(self, axis: int) -> Any:
        assert axis == 1
        return sum(self.columns)


def _select(conditions: Sequence[Any], choices: Sequence[Any], default: Any = 0) -> Any:
    chosen = default
    for condition, choice in reversed(list(zip(conditions, choices, strict=True))):
        chosen = np.where(condition, choice, chosen)
    return chosen


def _isin(values: Any, members: Sequence[float]) -> Any:
    return reduce(np.logical_or, [values == member for member in members], np.zeros(PATIENTS, bool))


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.select: _select,
    np.isin: _isin,
    np.round: Traced.round,
    np.clip: Traced.clip,
    np.searchsorted: lambda cuts, values: sum(values > cut for cut in cuts),
}


@as_floats.register
def _as_floats(values: Traced) -> Any:
    return values


@looked_up.register
def _looked_up(positions: Traced, table: ArrayLike) -> Any:
    entries = np.asarray(table, float)
    return _select([positions == place for place in range(len(entries))], list(entries), np.nan)
