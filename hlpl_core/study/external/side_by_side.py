"""One model's performance in its own cohort and in outside cohorts, as one table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hlpl_core.study.engine import Study
from hlpl_core.study.external.validation import Validation
from hlpl_core.study.papers.columns import estimate_columns
from hlpl_core.wording import unused_name

INTERNAL = "Internal validation"
_AT_A_HORIZON = ("auc", "brier", "calibration_slope", "observed_expected")


def by_name(study: Study, validations: Sequence[Validation]) -> dict[str, Study | Validation]:
    """The study, then each validation, under names that all differ."""
    tested: dict[str, Study | Validation] = {INTERNAL: study}
    for validation in validations:
        tested[unused_name(validation.name, tested)] = validation
    return tested


def side_by_side(study: Study, validations: Sequence[Validation]) -> pd.DataFrame:
    """A row for each `cohort` and `measure`, with its `value` and 95% limits, and the `patients` and `events` tested.

    A measure at a horizon has `months`: the main one and those that tables give, where a cohort's follow-up reaches
    them. A `c_index_gain` is over the stage or score in `against`. With visits, `landmark` is the month predicted from.
    """
    timeline = study.model.timeline
    horizons = sorted({timeline.main_horizon, *timeline.landmarks})
    rows = []
    for name, tested in by_name(study, validations).items():
        evaluation = tested.evaluation
        outcome = evaluation.once.outcome
        found = [("c_index", np.nan, "", evaluation.metrics.get("c_index"))]
        for measure in _AT_A_HORIZON:
            found += [(measure, at, "", evaluation.by_horizon.get(at, {}).get(measure)) for at in horizons]
        if not evaluation.landmark:  # a stage is that of baseline
            published = [other for other in tested.comparators if other.kind != "model"]
            found += [("c_index_gain", np.nan, other.label, other.c_index_gain) for other in published]
        cohort = {"cohort": name, "patients": len(outcome), "events": outcome.events}
        cohort |= {} if evaluation.landmark is None else {"landmark": evaluation.landmark}
        rows += [
            cohort | {"measure": measure, "months": months, "against": against} | estimate_columns("value", estimate)
            for measure, months, against, estimate in found
            if estimate
        ]
    return pd.DataFrame(rows)
