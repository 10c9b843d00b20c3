"""Survival by cluster, by treatment and by any variable."""

import numpy as np
import pandas as pd

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.figures import heat_maps, steps, style, survival, validation
from hlpl_core.model.timeline import Timeline
from hlpl_core.protocols import Protocol
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note, those_that_apply
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.stats import clusters
from hlpl_core.stats.balance import TOLERATED
from hlpl_core.stats.kaplan_meier import Curve, LogRank, curves_by, groups_of, log_rank
from hlpl_core.study.inference.subgroups import cluster_survival
from hlpl_core.study.inference.treatment import TreatmentComparison, landmark_question
from hlpl_core.study.stages import Stages
from hlpl_core.wording import count, listing, number, p_statement, percent

_CHOSEN = "Unless treatment was randomised, this is an association, not an effect."


def difference(test: LogRank | None, between: str, measure: str) -> str:
    if test is None:
        return "There is only one group, so there is nothing to compare."
    verdict = f"{measure} differs" if test.p < 0.05 else f"There is no clear difference in {measure.lower()}"
    return f"{verdict} between {between} (log-rank {p_statement(test.p)})."


def _median(curve: Curve) -> str:
    value, low, high = ("not reached" if m is None else number(m, 2) for m in (curve.median, *curve.median_interval))
    return value if curve.median is None else f"{value} ({low} to {high})"


def survival_table(curves: list[Curve], horizons: list[float], measure: str = "Survival") -> pd.DataFrame:
    """Nothing is given for a horizon to which fewer than five of a group were followed."""
    share = "Survival" if measure.lower().endswith("survival") else "Event-free"
    rows = []
    for curve in curves:
        competing = curve.outcome.competing is not None
        row = {"Group": curve.name, "Patients": f"{len(curve.outcome):,}", "Events": f"{curve.outcome.events:,}"}
        if not competing:
            row["Median, months"] = _median(curve)
        for months, at_risk, *shares in zip(
            horizons, curve.outcome.at_risk(horizons), *curve.at(horizons), strict=True
        ):
            value, low, high = (1 - shares[place] for place in (0, 2, 1)) if competing else shares
            heading = f"{'Incidence' if competing else share} at {months:g} months"
            row[heading] = f"{percent(value)} ({low * 100:.0f} to {high * 100:.0f})" if at_risk >= 5 else "–"
        rows.append(row)
    return pd.DataFrame(rows)


def curve_blocks(title: str, curves: list[Curve], test: LogRank | None, timeline: Timeline) -> list[Block]:
    """`title` reads '<what the curves measure> by <what divides them>'."""
    measure, _, division = title.partition(" by ")
    if any(curve.outcome.competing is not None for curve in curves):
        title = f"Cumulative incidence by {division}"
    limit = min(timeline.limit, max(curve.outcome.months.max() for curve in curves))
    return [
        Plot(title, survival.kaplan_meier(curves, test, limit, measure)),
        Grid(title, survival_table(curves, timeline.landmarks, measure)),
    ]


def by_cluster(stages: Stages) -> list[Block]:
    held, measure = cluster_survival(stages), survival_name(stages.cohort, stages.protocol)
    found = count(len(stages.clustering.centres), "cluster")
    return [
        finding(f"K-means finds {found}. {difference(held.test, 'them', measure)}"),
        *curve_blocks(f"{measure} by cluster", held.curves, held.test, stages.timeline),
        note(
            "The clusters use variables chosen for their link to survival, so they would seem to differ even in "
            "pure noise. "
            "Here each patient is placed in clusters that were found without them, so the groups are not quite "
            "the final ones, and the log-rank statistic is scaled down because the folds share patients."
        ),
    ]


def cluster_traits(stages: Stages) -> list[Block]:
    leading, labels = stages.screened.leading, stages.clustering(stages.prepared.design)
    traits = clusters.profile([stages.cohort.variables[p] for p in leading], stages.prepared.raw[:, leading], labels)
    basis = "that the Cox steps picked out" if stages.screened.kept else "that came nearest to passing the Cox steps"
    return [
        finding(f"The clusters are formed from {count(len(leading), 'variable')} {basis}."),
        *(
            Text(f"{clusters.describe(traits, k)}.", lead=f"Cluster {k} ({count(size, 'patient')}).")
            for k, size in enumerate(np.bincount(labels), 1)
        ),
        Plot("What marks each cluster", heat_maps.cluster_traits(traits)),
        Grid("Cluster traits", traits[["cluster", "trait", "typical", "distance"]].round(2), shown=False),
    ]


def cluster_count(stages: Stages) -> list[Block]:
    sweep, k = stages.sweep, len(stages.clustering.centres)
    widths = clusters.silhouettes(sweep, stages.prepared.design)
    best = f"; the silhouette is highest at {max(widths, key=widths.__getitem__)}" if widths else ""
    table = (
        pd.DataFrame({"Mean squared distance": sweep.spread, "Silhouette": widths})
        .round(3)
        .reset_index(names="Clusters")
    )
    return [
        finding(f"The elbow is at {count(sweep.elbow, 'cluster')}{best}. HLPL is using {k}."),
        Plot(
            "Elbow curve of K-means",
            steps.choice_curve(sweep.spread, k, "Clusters (k)", "Mean squared distance"),
            half=True,
        ),
        Plot(
            "Silhouette by number of clusters", steps.choice_curve(widths, k, "Clusters (k)", "Silhouette"), half=True
        ),
        Grid("Number of clusters", table, shown=False),
        note(
            "A silhouette under 0.25 means slices of one cloud, not separate kinds of patient. A k that leaves a "
            "cluster under ten patients is skipped."
        ),
    ]


def by_variable(cohort: Cohort, position: int, timeline: Timeline, protocol: Protocol | None = None) -> list[Block]:
    variable, measure = cohort.variables[position], survival_name(cohort, protocol)
    curves = curves_by(
        cohort.outcome, *groups_of(variable, cohort.values[:, position]), ordered=variable.kind != "category"
    )
    test = log_rank(curves)
    return [
        finding(difference(test, f"groups of {variable.label}", measure)),
        *curve_blocks(f"{measure} by {variable.label}", curves, test, timeline),
        note(
            "Numbers are cut into thirds, rare levels are pooled, and patients without a value are left out. The "
            "p-value is not corrected for looking at many variables."
        ),
    ]


def by_treatment(cohort: Cohort, timeline: Timeline, protocol: Protocol | None = None) -> list[Block]:
    assert cohort.treatment
    curves = curves_by(cohort.outcome, *groups_of(*cohort.treatment))
    test, measure = log_rank(curves), survival_name(cohort, protocol)
    return [
        finding(f"{difference(test, 'treatment groups', measure)} {_CHOSEN}"),
        *curve_blocks(f"{measure} by treatment", curves, test, timeline),
        Plot("Survival classes by treatment", survival.class_shares(curves, timeline)),
    ]


def adjusted_treatment(comparison: TreatmentComparison, competing: bool, measure: str = "Survival") -> list[Block]:
    arms, landmark, horizon = comparison.adjusted, comparison.landmark, comparison.horizon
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
    verdict = f"After adjustment, {span}, {said}. {_CHOSEN}"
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
    remarks = {
        (
            "Means are restricted mean survival times. Overlap weights, from a penalised logistic model of the "
            "treatment that allows curves and products, adjust for the variables in the balance table and for nothing "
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
        blocks.append(Plot(f"{name} curves by treatment", plot, half=True))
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
    apart = comparison.balance.loc[comparison.balance["after"] > TOLERATED, "variable"]
    if comparison.hardly_overlap:
        return "The groups hardly overlap: one is worth under ten patients after weighting. Adjust for fewer variables."
    if comparison.unbalanced:
        return f"After weighting, the groups still differ by more than chance in {listing(comparison.unbalanced)}."
    said = "After weighting, no variable differs by more than chance in its mean, its spread or jointly with another."
    return said + f" Means still differ by over {TOLERATED} standard deviations in {listing(apart)}." * bool(len(apart))


def treatment_balance(comparison: TreatmentComparison) -> list[Block]:
    """How well the weights make the groups alike."""
    arms = comparison.adjusted
    chances = [comparison.propensity[comparison.arm == place, 0] for place in range(len(arms))]
    return [
        Plot("Balance between treatment groups", validation.balance(comparison.balance.head(15)), half=True),
        Plot("Overlap between treatment groups", validation.overlap(chances, [arm.name for arm in arms]), half=True),
        Grid("Balance", comparison.balance.round(3), shown=False),
    ]
