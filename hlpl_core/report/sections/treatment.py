"""Survival by treatment, crude and adjusted."""

import pandas as pd

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.figures import style, survival, validation
from hlpl_core.model.timeline import Timeline
from hlpl_core.protocols import Protocol
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note, those_that_apply
from hlpl_core.report.sections.endpoint import event_names, survival_name
from hlpl_core.report.sections.groups import curve_blocks, difference, pairwise
from hlpl_core.stats.balance import TOLERATED
from hlpl_core.study.inference.arms import landmark_question
from hlpl_core.study.inference.group_survival import survival_by
from hlpl_core.study.inference.treatment import TreatmentComparison
from hlpl_core.wording import count, listing

CHOSEN = "Unless treatment was randomised, this is an association, not an effect."


def by_treatment(cohort: Cohort, timeline: Timeline, protocol: Protocol | None = None) -> list[Block]:
    """Crude survival in each treatment group."""
    assert cohort.treatment
    curves, test = survival_by(cohort.outcome, *cohort.treatment)
    measure = survival_name(cohort, protocol)
    names = event_names(cohort)
    blocks = [
        finding(f"{difference(test, 'treatment groups', measure, names)} {CHOSEN}"),
        *curve_blocks(measure, "treatment", curves, test, timeline, names),
        *pairwise(curves, "treatment"),
    ]
    if cohort.outcome.competing is None:  # else the longest class would hold everyone with a competing event
        blocks.append(
            Plot("Survival classes by treatment", survival.class_shares(curves, timeline), supplementary=True)
        )
    return blocks


def adjusted_treatment(comparison: TreatmentComparison, competing: bool, measure: str = "Survival") -> list[Block]:
    """Restricted mean survival, before and after overlap weighting."""
    arms = comparison.adjusted
    landmark = comparison.landmark
    horizon = comparison.horizon
    gaps = [
        f"{abs(gap.value):.1f} months {'longer' if gap.value > 0 else 'shorter'} with '{arm.name}'"
        for arm in arms
        if (gap := arm.difference) and not gap.low <= 0 <= gap.high
    ]
    span = f"over {horizon:g} months" + (f" from a landmark at {landmark:g} months" if landmark else "")
    state = "free of both the event and its competing events" if competing else "free of the event"
    said = (
        f"compared with '{arms[0].name}', the mean time {state} is {listing(gaps)}"
        if gaps
        else f"no group clearly differs from '{arms[0].name}'"
    )
    verdict = f"After adjustment, {span}, {said}. {CHOSEN}"
    if comparison.unrecorded:
        verdict += f" It is not adjusted for {listing(comparison.unrecorded)}, which one group does not have recorded."
    if comparison.unbalanced or comparison.hardly_overlap:
        verdict = f"Weighting could not make the groups alike, so this comparison is unreliable. {verdict}"
    rows = [
        (
            arm.name,
            arm.patients,
            arm.events,
            round(arm.effective),
            *(interval(e, 1, e is own.difference) for own in (crude, arm) for e in (own.mean_months, own.difference)),
        )
        for crude, arm in zip(comparison.crude, arms, strict=True)
    ]
    headings = [
        *("Treatment", "Patients", "Events", "Effective"),
        *("Crude mean, months", "Crude difference", "Adjusted mean", "Adjusted difference"),
    ]
    model = "a penalised logistic model of the treatment that allows curves and products"
    if comparison.plain:
        model = "a plain logistic model of the treatment"
    remarks = {
        (
            f"Means are restricted mean survival times. Overlap weights, from {model}, "
            "adjust for the variables in the balance table and for nothing "
            "that was not recorded. The 95% intervals allow for fitting the weights. 'Effective' is the equivalent in "
            "unweighted patients."
        ): True,
        f"Missing values were imputed {comparison.imputations} times, and the results pooled.": comparison.imputations,
        "A competing event counts as an event here, so the time after it is not counted.": competing,
        "Follow-up was declared to start at treatment, so there is no landmark.": not landmark,
        (
            f"The landmark leaves out {count(comparison.before_landmark, 'patient')} whose follow-up ended earlier "
            f"({count(comparison.events_before_landmark, 'event')}), so it says nothing of early harm."
        ): landmark,
        f"The intervals are not corrected for making {len(arms) - 1} comparisons.": len(arms) > 2,
        f"Too few patients to compare: {listing(comparison.too_small)}.": comparison.too_small,
    }
    blocks: list[Block] = [finding(verdict)]
    xaxis = style.months_axis(horizon, "Months from the landmark" if landmark else "Months")
    for name, own in (("Crude", comparison.crude), ("Adjusted", arms)):
        lines = {arm.name: (arm.months, arm.survival) for arm in own}
        yaxis = style.PERCENT_AXIS | {"title": f"{name} {'event-free survival' if competing else measure.lower()}"}
        plot = validation.banded_lines(lines, steps=True, xaxis=xaxis, yaxis=yaxis)
        blocks.append(Plot(f"{name} curves by treatment", plot, half=True, supplementary=own is not arms))
    return [
        *blocks,
        Grid("Restricted mean survival by treatment", pd.DataFrame(rows, columns=headings)),
        note(" ".join(those_that_apply(remarks))),
        Text(balance_left(comparison)),
    ]


def landmark_unanswered() -> Text:
    """In place of the adjusted comparison."""
    question = landmark_question()
    return note(
        f"The adjusted comparison was not made, since a question is open. {question.message} In the app, answer it "
        f"on the Subgroups screen. {question.how}"
    )


def balance_left(comparison: TreatmentComparison) -> str:
    """How the groups still differ after weighting, in words."""
    apart = comparison.balance.loc[comparison.balance["after"] > TOLERATED, "variable"]
    if comparison.hardly_overlap:
        return "The groups hardly overlap: one is worth under ten patients after weighting. Adjust for fewer variables."
    if comparison.unbalanced:
        return f"After weighting, the groups still differ by more than chance in {listing(comparison.unbalanced)}."
    said = "After weighting, no variable differs by more than chance in its mean, its spread or jointly with another."
    return said + (
        f" Means still differ by over {TOLERATED} standard deviations in {listing(apart)}." if len(apart) else ""
    )


def treatment_balance(comparison: TreatmentComparison) -> list[Block]:
    """How well the weights make the groups alike."""
    arms = comparison.adjusted
    chances = [comparison.propensity[comparison.arm == place, 0] for place in range(len(arms))]
    return [
        Plot("Balance between treatment groups", validation.balance(comparison.balance.head(15)), half=True),
        Plot("Overlap between treatment groups", validation.overlap(chances, [arm.name for arm in arms]), half=True),
        Grid("Balance", comparison.balance.round(3), shown=False),
    ]
