"""An invented patient, for the figure that a paper would draw of a real one."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.model.model import Model
from hlpl_core.wording import significant

_LEAST_PATIENTS = 10


def typical_of_high_risk(model: Model, values: Floats) -> Floats:
    """(1, p), from patients' `values` (n, p): the commonest levels and rounded medians of the quarter at highest risk.

    A value that under ten of them have recorded is left unknown.
    """
    highest_first = np.argsort(-model.timeline.risk(model.curves(values)), kind="stable")
    group = values[highest_first[: max(len(values) // 4, _LEAST_PATIENTS)]]
    typical = np.full((1, len(model.variables)), np.nan)
    for p, variable in enumerate(model.variables):
        known = group[~np.isnan(group[:, p]), p]
        if len(known) >= _LEAST_PATIENTS and variable.levels:
            typical[0, p] = np.bincount(known.astype(int)).argmax()
        elif len(known) >= _LEAST_PATIENTS:
            typical[0, p] = significant(np.median(known), 2)
    return typical
