"""A model's own cohort and its outside cohorts, side by side."""

from collections.abc import Sequence

import pandas as pd

from hlpl_core.figures import forest
from hlpl_core.report.blocks import Block, Grid, Plot, finding, interval_in, note
from hlpl_core.study.engine import Study
from hlpl_core.study.external.side_by_side import by_name, side_by_side
from hlpl_core.study.external.validation import Validation
from hlpl_core.wording import count, duration, listing

TITLE = "The cohorts side by side"
_MEASURES = {
    "c_index": "C-index",
    "auc": "AUC",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "observed_expected": "Observed / expected",
    "c_index_gain": "Gain in C over",
}


def cohorts_together(study: Study, validations: Sequence[Validation]) -> list[Block]:
    """One column for each cohort."""
    table = side_by_side(study, validations)
    cohorts = table.drop_duplicates("cohort").set_index("cohort")
    counts = {"Patients": "patients", "Events": "events", "Predicted from month": "landmark"}
    cells = {title: dict(cohorts[key].map("{:,g}".format)) for title, key in counts.items() if key in cohorts}
    for measure, title in _MEASURES.items():
        for _, row in table[table["measure"] == measure].sort_values("months", kind="stable").iterrows():
            label = f"{title} at {duration(row['months'])}" if row["months"] > 0 else f"{title} {row['against']}"
            cells.setdefault(label.strip(), {})[row["cohort"]] = interval_in(row, "value", bool(row["against"]))
    frame = pd.DataFrame(list(cells.values()), list(cells), cohorts.index).fillna("–")
    c_indices = {name: tested.metrics["c_index"] for name, tested in by_name(study, validations).items()}
    internal, *outside = (f"{estimate.value:.2f}" for estimate in c_indices.values())
    return [
        finding(
            f"The C-index is {internal} in the model's own cohort, and {listing(outside, 12)} in the "
            f"{count(len(outside), 'outside cohort')}."
        ),
        Plot("C-index in each cohort", forest.estimates(c_indices, "C-index (0.5 is chance)", 0.5, lead=False)),
        Grid("Performance in each cohort", frame.rename_axis(index="Measure", columns=None).reset_index()),
        note(
            "Every figure is from unseen patients, with its 95% interval. A dash means that the cohort lacks the "
            "follow-up or the score, or that its test cannot show calibration. A C-index depends on the mix of "
            "patients as well as on the model."
        ),
    ]
