"""An outside cohort beside the one that the model was developed on."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN, level_counts
from hlpl_core.cohort.variable import Variable
from hlpl_core.model.summary import Summary
from hlpl_core.report.blocks import Block, Grid, Text, note, those_that_apply
from hlpl_core.report.sections.endpoint import event_names, survival_name
from hlpl_core.study.external.validation import Validation
from hlpl_core.wording import duration, listing

_MOST_LEVELS = 4  # as many as a model's own summary gives


def case_mix(external: Validation) -> list[Block]:
    model = external.model
    rows = []
    for p in model.inputs:
        match = external.matches[p]
        rows.append(
            (
                match.variable.title,
                model.summaries[p].describe(match.variable),
                _described(match.variable, match.values),
                f"{np.isnan(match.values).mean():.0%}",
                match.source,
            )
        )
    # A recalibrated model still describes the predictors of its first cohort, but no longer that cohort's survival.
    origins = model.card.origins
    described = origins[0].patients if origins else model.card.patients
    first = "Baseline cohort" if model.card.published else "Development"
    headings = [
        "Variable",
        f"{first} (n = {described:,})" if described else "Development (not known)",
        f"Validation (n = {len(external.cohort):,})",
        "Missing",
        "Taken from",
    ]
    outcome = external.cohort.outcome
    measure = survival_name(external.cohort)
    method = "by Kaplan-Meier"
    if outcome.competing is not None:
        measure = f"The share without {event_names(external.cohort).event}"
        method = "one minus its cumulative incidence, and so takes in those who had a competing event"
    months = [at for at in model.timeline.landmarks if at <= outcome.reach and not model.landmarks]
    for at in months:
        # A model holds its cohort's curve to this precision. Rounding it again could differ from the other tables.
        before = f"{model.timeline.at(model.cohort_survival[None], [at])[0, 0]:.1%}"
        after = f"{outcome.survival([at])[0]:.1%}"
        rows.append((f"{measure} at {duration(at)}", "–" if origins or not described else before, after, "", ""))
    constants = [f"{m.variable.label}, {m.source}" for m in external.matches if m.declared]
    variables = [model.variables[p] for p in model.inputs]
    remarks = {
        (
            "Numbers are medians with quartiles. A model holds no patient's value, so each is the mean of ten "
            "neighbouring values, and may differ a little from Table 1."
        ): any(not variable.levels for variable in variables),
        f"Only the commonest levels are shown; in the validation cohort, none with under {FEWEST_SHOWN} patients.": any(
            variable.levels for variable in variables
        ),
        f"{measure} is {method}.": months and external.cohort.settings.timed,
    }
    return [
        *([Text(f"Not in the file: {listing(constants, 20)}.", "warning")] if constants else []),
        Grid("Case mix of the two cohorts", pd.DataFrame(rows, columns=headings)),
        note(" ".join(those_that_apply(remarks))),
    ]


def _described(variable: Variable, values: Floats) -> str:
    """An outside cohort's values, without any level that so few have that it could single them out."""
    summary = Summary.of(variable, values)
    if not variable.levels:
        return summary.describe(variable)
    counts = level_counts(variable, values)
    commonest = sorted(np.argsort(counts)[::-1][:_MOST_LEVELS].tolist())
    shown = [level for level in commonest if counts[level] >= FEWEST_SHOWN]
    return ", ".join(f"{variable.levels[level]}: {summary.shares[level]:.0%}" for level in shown) or "–"
