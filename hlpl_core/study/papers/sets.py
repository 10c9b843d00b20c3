"""The training, test and outside sets of a study."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools
from hlpl_core.study.engine import Study
from hlpl_core.study.external.validation import Validation


def complete_records(tested: Study | Validation) -> Bools:
    """For each unseen patient, once: whether they have every value that the model uses."""
    values = tested.values if isinstance(tested, Validation) else tested.cohort.values
    gaps = np.isnan(values[tested.evaluation.once.held.rows][:, tested.model.inputs])
    return np.asarray(~gaps.any(axis=1))


def two_sets(study: Study) -> dict[str, Bools]:
    """Who was tested and who was not. Cross-validation tests everyone, and so has no two sets."""
    tested = np.isin(np.arange(len(study.cohort)), study.evaluation.held.rows)
    if tested.all() or study.evaluation.landmark:  # from a landmark, the untested include all who did not reach it
        return {}
    return {"Training": ~tested, "Test": tested}


def missing_by_set(study: Study) -> pd.DataFrame:
    """The share missing of each `variable`, with a column for each set. The most often missing come first."""
    missing = np.isnan(study.cohort.values)
    sets = two_sets(study) or {"All": np.ones(len(missing), bool)}
    shares = {name: missing[rows].mean(axis=0) for name, rows in sets.items()}
    table = pd.DataFrame({"variable": [variable.label for variable in study.cohort.variables]} | shares)
    return table.iloc[np.argsort(-missing.mean(axis=0), kind="stable")].reset_index(drop=True)
