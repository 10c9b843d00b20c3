"""Who was studied."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.errors import InputError
from hlpl_core.figures import flow
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, note, supplementary, those_that_apply
from hlpl_core.report.sections.endpoint import event_names, survival_name
from hlpl_core.report.sections.groups import curves_until
from hlpl_core.stats import sample_size as riley
from hlpl_core.stats.description import table_one
from hlpl_core.stats.kaplan_meier import Curve
from hlpl_core.study.inference.group_survival import YEARS
from hlpl_core.study.inference.table_one import BY_COHORT, BY_EVENT, columns_by
from hlpl_core.study.stages import Stages
from hlpl_core.wording import count, duration, in_sentence, level_title, listing, percent

if TYPE_CHECKING:
    from hlpl_core.study.external.validation import Validation

SMD_MEANS = "SMD is the standardised mean difference; under 0.1 is usually taken as alike."


def _endings(cohort: Cohort) -> dict[str, int]:
    outcome = cohort.outcome
    competing = 0 if outcome.competing is None else int(outcome.competing.sum())
    return {
        f"With {'the event' if cohort.event_name == 'event' else cohort.event_name}": outcome.events,
        **({"With a competing event": competing} if competing else {}),
        "Censored" if cohort.settings.timed else "Without it": len(cohort) - outcome.events - competing,
    }


def flow_table(cohort: Cohort) -> Grid:
    steps = [
        (
            "Rows in the file" if cohort.visits is None else "Patients in the file",
            len(cohort) + sum(cohort.dropped.values()),
        ),
        *((f"Left out for {reason}", rows) for reason, rows in cohort.dropped.items()),
        ("Patients analysed", len(cohort)),
        *_endings(cohort).items(),
    ]
    return Grid("Patient flow", pd.DataFrame(steps, columns=["Step", "Patients"]))


def flow_diagram(cohort: Cohort) -> Plot:
    rows = len(cohort) + sum(cohort.dropped.values())
    return Plot("Flow of patients", flow.patient_flow(rows, cohort.dropped, len(cohort), _endings(cohort)), half=True)


def patient_flow(cohort: Cohort, by: str = BY_EVENT, outside: Sequence["Validation"] = ()) -> list[Block]:
    """Who was studied and how they fared. `by` and `outside` are as for `characteristics`."""
    account = f"{cohort.outcome_account} {cohort.credit and f'Data: {cohort.credit}'}"
    return [
        finding(f"{cohort.summary}."),
        Text(account),
        flow_diagram(cohort),
        *supplementary([flow_table(cohort)]),
        *characteristics(cohort, by, outside),
        *(characteristics(cohort, BY_COHORT) if cohort.members and by != BY_COHORT else []),
        *whole_cohort(cohort),
    ]


def characteristics(cohort: Cohort, by: str = BY_EVENT, outside: Sequence["Validation"] = ()) -> list[Block]:
    """Table 1, divided as `columns_by` says; or by status, with the reason, where that cannot be."""
    try:
        columns = columns_by(cohort, by, outside)
    except InputError as refusal:
        return [Text(f"The table is divided by status. {refusal.message}", "warning"), *characteristics(cohort)]
    title = "Characteristics of the patients" + (f" by {columns.label}" if columns.label else "")
    headed = {level_title(columns.label, name): rows for name, rows in columns.groups.items()}
    table = table_one(columns.patients, headed, compare=bool(columns.label))
    ungrouped = len(columns.patients.values) - sum(rows.sum() for rows in columns.groups.values())
    said = {
        "Percentages are of those whose value is known.": True,
        (
            "Numbers are compared by the Kruskal-Wallis (rank-sum) test, and levels by Pearson's test, or by Fisher's "
            "where counts are small. No p is corrected for the others."
        ): "p" in table,
        f"The external patients are from {listing(own.name for own in outside)}.": (
            outside and columns.label == BY_COHORT
        ),
        SMD_MEANS: "SMD" in table,
        "Where there are more than two groups, it is the largest between any two.": "SMD" in table
        and len(columns.groups) > 2,
        f"Those whose {columns.label} is unknown or rare are only under All.": columns.label and ungrouped,
    }
    return [Grid(title, table), note(" ".join(those_that_apply(said)))]


def whole_cohort(cohort: Cohort) -> list[Block]:
    """The curve of all the patients, its median, and its values at 1, 3 and 5 years."""
    if not cohort.settings.timed:
        return []
    outcome = cohort.outcome
    if outcome.reach <= 0:
        return [note("Too few patients have any follow-up for a curve to be drawn.")]
    curve = Curve("All patients", outcome)
    horizons = _years_followed(cohort)
    sentences = survival_sentences(cohort)
    limit = max([outcome.reach, *horizons])
    curves = curves_until(
        survival_name(cohort), "in the whole cohort", [curve], None, limit, horizons, event_names(cohort)
    )
    return [
        *([Text(" ".join(sentences))] if sentences else []),
        *(block for block in curves if not isinstance(block, Grid)),
        *supplementary(block for block in curves if isinstance(block, Grid)),  # the sentence has its numbers
    ]


def survival_sentences(cohort: Cohort) -> list[str]:
    """The whole cohort's median, and its survival at 1, 3 and 5 years, as far as it has them."""
    outcome = cohort.outcome
    if not cohort.settings.timed or outcome.reach <= 0:
        return []
    curve = Curve("All patients", outcome)
    measure = survival_name(cohort)
    names = event_names(cohort)
    sentences = []
    if outcome.competing is None:
        subject = in_sentence(measure) if measure.lower().endswith("survival") else f"time to {names.event}"
        sentences.append(f"Median {subject} was {_median(curve)}.")
    if horizons := _years_followed(cohort):
        subject = measure if outcome.competing is None else f"The cumulative incidence of {names.event}"
        sentences.append(f"{subject} was {listing(_share_at(curve, months) for months in horizons)}.")
    return sentences


def _years_followed(cohort: Cohort) -> list[float]:
    return [months for months in YEARS if cohort.outcome.at_risk([months])[0] >= FEWEST_SHOWN]


def _median(curve: Curve) -> str:
    if curve.median is None:
        return "not reached"
    low, high = ("not reached" if months is None else f"{months:.1f}" for months in curve.median_interval)
    return f"{curve.median:.1f} months (95% CI {low} to {high})"


def _share_at(curve: Curve, months: float) -> str:
    value, low, high = map(float, curve.at(months))
    if curve.outcome.competing is not None:
        value, low, high = 1 - np.array([value, high, low])
    if not curve.outcome.event_by(months).any():
        return f"{value:.0%} at {duration(months)}"
    return f"{percent(value)} ({low * 100:.0f} to {high * 100:.0f}) at {duration(months)}"


def data_handling(cohort: Cohort, model_moment: str | None) -> list[Block]:
    """Counts only: the checks' own messages quote cells, which a report must not hold.

    `model_moment` is the moment of prediction on the model's card, which a protocol may have set.
    """
    moment = cohort.settings.moment or model_moment
    later = cohort.settings.known_later
    said = f"The prediction is made {moment}." if moment else "The moment of prediction was not stated."
    blocks: list[Block] = [Text(said + (f" Declared as not yet known then: {listing(later, 30)}." if later else ""))]
    for name, source in zip(cohort.members, cohort.sources, strict=False):
        blocks += _reading_tables(source.cohort, f" in {name}")
    return blocks + _reading_tables(cohort)


def _reading_tables(cohort: Cohort, where: str = "") -> list[Block]:
    blocks: list[Block] = []
    changed = [(n.column, n.topic, len(n.cells)) for n in cohort.notices if n.column and n.cells is not None]
    if changed:
        blocks.append(
            Grid(
                f"Cells that were changed on reading{where}",
                pd.DataFrame(changed, columns=["Column", "Check", "Cells"]),
            )
        )
    if cohort.left_out:
        reasons = (
            pd.Series(list(cohort.left_out), list(cohort.left_out.values()))
            .groupby(level=0, sort=False)
            .agg(lambda names: listing(names, 25))
        )
        blocks.append(
            Grid(f"Columns left out{where}", pd.DataFrame({"Reason": reasons.index, "Columns": reasons.to_numpy()}))
        )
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
