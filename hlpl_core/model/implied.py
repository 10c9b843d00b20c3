"""What a file's other columns say of a finding for which it has no column."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.clinical import headers
from hlpl_core.clinical.positions import position
from hlpl_core.cohort.cells import read_levels
from hlpl_core.cohort.variable import Variable

_ABSENT_BELOW_STAGE_C = ("macrovascular_invasion", "extrahepatic_spread")
_SITES_OF_SPREAD = ("nodal_spread", "distant_spread")


def implied_cells(variable: Variable, frame: pd.DataFrame) -> np.ndarray | None:
    """(n,) cells of "No", "Yes" or blank. None if the table has nothing to go by."""
    if variable.concept not in _ABSENT_BELOW_STAGE_C:
        return None
    named = {name: {concept.key for concept, _ in headers.candidates(name)} for name in frame}
    if any(variable.concept in keys for keys in named.values()):
        return None
    sites = {site: [name for name, keys in named.items() if keys == {site}] for site in _SITES_OF_SPREAD}
    if variable.concept == "extrahepatic_spread" and all(len(names) == 1 for names in sites.values()):
        spread = np.array([_answers(site, frame[name]) for site, (name,) in sites.items()])
        return np.select([(spread == 1).any(axis=0), (spread == 0).all(axis=0)], ["Yes", "No"], "").astype(object)
    return _by_stage(named, frame)


def _answers(key: str, column: pd.Series) -> Floats:
    levels = read_levels(column)
    return np.array([*(position(key, level) for level in levels.keys), None], float)[levels.codes]


def _by_stage(named: dict[str, set[str]], frame: pd.DataFrame) -> np.ndarray | None:
    """(n,) cells: "No" in BCLC stage A or B, and otherwise blank. None if the table has no such stage to go by.

    Stage 0 counts only beside lettered stages, since a column of numbers may be any code.
    """
    stages = [name for name, keys in named.items() if "bclc" in keys]
    if len(stages) != 1 or any("vascular_invasion" in keys for keys in named.values()):
        return None
    levels = read_levels(frame[stages[0]])
    letters = [key.removeprefix("stage").strip() for key in levels.keys]
    if {"a", "b", "c", "d"}.isdisjoint(letters):
        return None
    return levels.per_cell(("No" if letter in ("0", "a", "b") else "" for letter in letters), "").astype(object)
