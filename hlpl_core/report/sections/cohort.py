"""Who was studied."""

import pandas as pd

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.report.blocks import Block, Grid, Text, finding, note
from hlpl_core.stats import sample_size as riley
from hlpl_core.stats.description import groupings, table_one
from hlpl_core.study.stages import Stages
from hlpl_core.wording import count, listing


def flow_table(cohort: Cohort) -> Grid:
    outcome = cohort.outcome
    rivals = 0 if outcome.competing is None else int(outcome.competing.sum())
    steps = [
        ("Rows in the file", len(cohort) + sum(cohort.dropped.values())),
        *((f"Left out for {reason}", rows) for reason, rows in cohort.dropped.items()),
        ("Patients analysed", len(cohort)),
        (f"With {'the event' if cohort.event_name == 'event' else cohort.event_name}", outcome.events),
        *([("With a competing event", rivals)] if rivals else []),
        ("Censored" if cohort.settings.timed else "Without it", len(cohort) - outcome.events - rivals),
    ]
    return Grid("Patient flow", pd.DataFrame(steps, columns=["Step", "Patients"]))


def patient_flow(cohort: Cohort) -> list[Block]:
    account = f"{cohort.outcome_account} {cohort.credit and f'Data: {cohort.credit}'}"
    return [finding(f"{cohort.summary}."), Text(account), *characteristics(cohort), flow_table(cohort)]


def characteristics(cohort: Cohort, by: str = "Status") -> list[Block]:
    return [
        Grid("Characteristics of the patients", table_one(cohort, groupings(cohort)[by])),
        note("Percentages are of those whose value is known."),
    ]


def data_handling(cohort: Cohort, model_moment: str | None) -> list[Block]:
    """Counts only: the checks' own messages quote cells, which a report must not hold.

    `model_moment` is the moment of prediction on the model's card, which a protocol may have set.
    """
    moment = cohort.settings.moment or model_moment
    later = cohort.settings.known_later
    said = f"The prediction is made {moment}." if moment else "The moment of prediction was not stated."
    blocks: list[Block] = [Text(said + (f" Declared as not yet known then: {listing(later, 30)}." if later else ""))]
    changed = [(n.column, n.topic, len(n.cells)) for n in cohort.notices if n.column and n.cells is not None]
    if changed:
        blocks.append(
            Grid("Cells that were changed on reading", pd.DataFrame(changed, columns=["Column", "Check", "Cells"]))
        )
    if cohort.left_out:
        reasons = (
            pd.Series(list(cohort.left_out), list(cohort.left_out.values()))
            .groupby(level=0, sort=False)
            .agg(lambda names: listing(names, 25))
        )
        blocks.append(Grid("Columns left out", pd.DataFrame({"Reason": reasons.index, "Columns": reasons.to_numpy()})))
    return blocks


def needed_patients(stages: Stages, r_squared: float | None = None) -> riley.SampleSize:
    outcome = stages.prepared.outcome
    # Indicators for all of a variable's levels are one more than its parameters.
    parameters = sum(e.width - (e.form == "levels" and e.width > 2) for e in stages.prepared.preparation.encodings)
    if stages.timeline.yes_or_no:
        return riley.for_binary(parameters, 1 - float(outcome.survival(stages.timeline.limit)), r_squared)
    return riley.for_survival(
        parameters,
        outcome.events / outcome.months.sum(),
        stages.timeline.main_horizon,
        outcome.months.mean(),
        r_squared,
    )


def sample_size(stages: Stages, r_squared: float | None = None) -> list[Block]:
    size = needed_patients(stages, r_squared)
    have = len(stages.prepared.rows)
    verdict = (
        "which is enough" if have >= size.patients else f"enough for about {size.parameters * have // size.patients}"
    )
    basis = "as given" if r_squared else f"{riley.USUAL_SHARE:.0%} of the largest possible"
    rows = [(criterion, needed, "yes" if have >= needed else "no") for criterion, needed in size.needed.items()]
    return [
        Text(
            f"By Riley's criteria, {count(size.parameters, 'parameter')} call for {size.patients:,} patients; "
            f"there are {have:,} to train on, {verdict}."
        ),
        Grid("Sample size", pd.DataFrame(rows, columns=["Criterion", "Patients needed", "Met"])),
        note(
            f"For an unpenalised model with a Cox-Snell R² of {size.r_squared:.3f} ({basis}). Shrinkage eases a "
            "shortfall but does not remove it."
        ),
    ]
