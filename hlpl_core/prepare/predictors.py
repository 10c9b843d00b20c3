"""The X of the core."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.cohort.variable import Variable


@dataclass(frozen=True, eq=False)
class Predictors:
    variables: tuple[Variable, ...]
    values: Floats  # (n, p): numbers in their own units, or level positions; NaN where unknown

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(np.ascontiguousarray(self.values.T).data)
        for variable in self.variables:
            digest.update(variable.model_dump_json(exclude_defaults=True).encode())
        return digest.hexdigest()[:16]
