"""What a file's stage says of a finding for which it has no column."""

import numpy as np
import pandas as pd

from hlpl_core.clinical import headers
from hlpl_core.cohort.cells import read_levels
from hlpl_core.cohort.variable import Variable

_ABSENT_BELOW_STAGE_C = ("macrovascular_invasion", "extrahepatic_spread")


def implied_by_stage(variable: Variable, frame: pd.DataFrame) -> np.ndarray | None:
    """(n,) cells: "No" in BCLC stage A or B, and otherwise blank. None if the table has no such stage to go by.

    Stage 0 counts only beside lettered stages, since a column of numbers may be any code.
    """
    if variable.concept not in _ABSENT_BELOW_STAGE_C:
        return None
    named = {name: {concept.key for concept, _ in headers.candidates(name)} for name in frame}
    stages = [name for name, keys in named.items() if "bclc" in keys]
    if len(stages) != 1 or any(keys & {variable.concept, "vascular_invasion"} for keys in named.values()):
        return None
    levels = read_levels(frame[stages[0]])
    letters = [key.removeprefix("stage").strip() for key in levels.keys]
    if {"a", "b", "c", "d"}.isdisjoint(letters):
        return None
    return levels.per_cell(("No" if letter in ("0", "a", "b") else "" for letter in letters), "").astype(object)
