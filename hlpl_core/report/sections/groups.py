"""Survival by cluster, by risk group and by any variable."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.figures import heat_maps, steps, survival
from hlpl_core.model.timeline import Timeline
from hlpl_core.protocols import Protocol
from hlpl_core.protocols.schema import Grouping
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, note, those_that_apply
from hlpl_core.report.sections.endpoint import EventNames, event_names, survival_name
from hlpl_core.stats import clusters
from hlpl_core.stats.kaplan_meier import GRAY, SEARCHED, Curve, CurveTest, pairwise_tests
from hlpl_core.study.inference.group_survival import risk_group_curves, risk_group_ratios, survival_of
from hlpl_core.study.inference.groupings import divided
from hlpl_core.study.inference.subgroups import cluster_survival
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.study.stages import Stages
from hlpl_core.wording import count, level_title, number, p_statement, p_value, percent, ratio_with_interval

_UNNAMED = EventNames()


def difference(
    test: CurveTest | None, between: str, measure: str, names: EventNames = _UNNAMED, competing: bool = False
) -> str:
    """A test of curves, in a sentence."""
    if test is None:
        return "There is only one group, so there is nothing to compare."
    if test.name == GRAY:
        measure = f"The chance of {names.event}"
    elif test.name == SEARCHED and competing:
        measure = f"The rate of {names.event}"
    verdict = f"{measure} differs" if test.p < 0.05 else f"There is no clear difference in {measure.lower()}"
    return f"{verdict} between {between} ({test.name} {p_statement(test.p)})."


def _median(curve: Curve) -> str:
    value, low, high = ("not reached" if m is None else f"{m:.1f}" for m in (curve.median, *curve.median_interval))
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
            cell = f"{percent(value)} ({low * 100:.0f} to {high * 100:.0f})"
            if not curve.outcome.event_by(months).any():  # an interval of no width would claim certainty
                cell = f"{value:.0%} (no events)"
            row[heading] = cell if at_risk >= 5 else "–"
        rows.append(row)
    return pd.DataFrame(rows)


def curve_blocks(
    measure: str,
    division: str,
    curves: list[Curve],
    test: CurveTest | None,
    timeline: Timeline,
    names: EventNames = _UNNAMED,
) -> list[Block]:
    """Curves and their table, titled '`measure` by `division`'. Where events compete, the incidence of each."""
    limit = min(timeline.limit, max(curve.outcome.months.max() for curve in curves))
    return curves_until(measure, f"by {division}", curves, test, limit, timeline.landmarks, names)


def curves_until(
    measure: str,
    whose: str,
    curves: list[Curve],
    test: CurveTest | None,
    limit: float,
    horizons: list[float],
    names: EventNames,
) -> list[Block]:
    """As `curve_blocks`, drawn to `limit` months and tabled at `horizons`. `whose` ends the titles."""

    def drawn(title: str, curves: list[Curve], test: CurveTest | None) -> list[Block]:
        plot = Plot(title, survival.kaplan_meier(curves, test, limit, measure))
        return [plot, Grid(title, survival_table(curves, horizons, measure))]

    if all(curve.outcome.competing is None for curve in curves):
        return drawn(f"{measure} {whose}", curves, test)
    blocks = drawn(f"Cumulative incidence of {names.event} {whose}", curves, test)
    competing = [curve.of_competing for curve in curves]
    if any(curve.outcome.events for curve in competing):
        blocks += drawn(f"Cumulative incidence of {names.competing} {whose}", competing, test and test.of_competing)
    return [
        *blocks,
        note(
            f"Cumulative incidence is the real share of patients who have had {names.event}, or else "
            f"{names.competing}, by each time. Whichever comes first rules out the other, so a group may have less "
            "of one because it has more of the other. Those at risk have had neither."
        ),
    ]


def by_cluster(stages: Stages) -> list[Block]:
    """Survival by clusters that were found without each patient."""
    held = cluster_survival(stages)
    measure = survival_name(stages.cohort, stages.protocol)
    names = event_names(stages.cohort)
    found = count(len(stages.clustering.centres), "cluster")
    return [
        finding(f"K-means finds {found}. {difference(held.test, 'them', measure, names)}"),
        *curve_blocks(measure, "cluster", held.curves, held.test, stages.timeline, names),
        note(
            "The clusters use variables chosen for their link to survival, so they would seem to differ even in "
            "pure noise. "
            "Here each patient is placed in clusters that were found without them, so the groups are not quite "
            "the final ones, and the test statistic is scaled down because the folds share patients."
        ),
    ]


def cluster_traits(stages: Stages) -> list[Block]:
    """The variables that set each cluster apart."""
    leading = stages.screened.leading
    labels = stages.clustering(stages.prepared.design)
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
    """The elbow and silhouette curves."""
    sweep = stages.sweep
    k = len(stages.clustering.centres)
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


def by_variable(
    cohort: Cohort, grouping: Grouping, timeline: Timeline, protocol: Protocol | None = None
) -> list[Block]:
    """Survival by a variable's levels or thirds, or on either side of a cut."""
    groups = divided(cohort, grouping.variable, grouping.cut)
    variable = groups.variable
    measure = survival_name(cohort, protocol)
    titles = [level_title(variable.label, name) for name in groups.names]
    curves, test = survival_of(cohort.outcome, replace(groups, names=titles))
    names = event_names(cohort)
    competing = cohort.outcome.competing is not None
    division = variable.label
    between = f"groups of {variable.label}"
    if groups.cut is not None:
        value = f"{number(groups.cut, 10)} {variable.unit}".strip()
        median = "the last value under its median, " if groups.under_median else "its median, "
        kind = {"median": median, "searched": "a searched value, "}.get(str(grouping.cut), "")
        division = f"{variable.label}, cut at {kind}{value}"
        between = f"{variable.label} up to {value} and over it"
    said = {
        "The groups are thirds of the patients, as nearly as ties allow.": groups.in_thirds,
        "Any rare levels are pooled.": groups.cut is None and not groups.in_thirds,
        "Patients without a value are left out.": True,
        (
            "Every cut that leaves a tenth of the patients on each side was tried, and the p-value allows for that "
            "(maximally selected log-rank statistic). The gap between the curves is still overstated, and another "
            "cohort would give another cut."
        ): groups.search,
        "The search and its p-value concern the cause-specific hazard, not the incidence.": groups.search and competing,
        "The p-value holds only if the cut was chosen before seeing these curves.": isinstance(grouping.cut, float),
        "It is not corrected for looking at many variables.": groups.search or isinstance(grouping.cut, float),
        "The p-value is not corrected for looking at many variables.": grouping.cut in (None, "thirds", "median"),
    }
    return [
        finding(difference(test, between, measure, names, competing)),
        *curve_blocks(measure, division, curves, test, timeline, names),
        note(" ".join(those_that_apply(said))),
        *pairwise(curves, division),
    ]


def pairwise(curves: list[Curve], division: str) -> list[Block]:
    """The test of each pair, where there are more than two groups."""
    if len(curves) < 3 or (tests := pairwise_tests(curves)).empty:
        return []
    test = "log-rank" if curves[0].outcome.competing is None else "Gray's"
    table = pd.DataFrame(
        {
            "Group": tests["first"],
            "Against": tests["second"],
            "Chi-square": tests["chi_square"].map("{:.2f}".format),
            "p": tests["p"].map(p_value),
            "Corrected p": tests["corrected_p"].map(p_value),
        }
    )
    return [
        Grid(f"Pairwise {test} tests by {division}", table, supplementary=True),
        note(f"Each pair has its own {test} test, corrected by Holm's method for making {len(tests)}."),
    ]


def by_risk_group(evaluation: Evaluation, measure: str = "Survival", names: EventNames = _UNNAMED) -> list[Block]:
    """The outcome of unseen patients in each of the model's risk groups."""
    curves, test = risk_group_curves(evaluation)
    timeline = evaluation.timeline
    if timeline.yes_or_no:
        table = survival_table(curves, [timeline.limit], measure).drop(columns="Median, months", errors="ignore")
        return [finding("The outcome in each risk group."), Grid("Outcome by risk group", table)]
    blocks = curve_blocks(measure, "risk group", curves, test, timeline, names)
    if len(curves) > 1:
        ratios = [ratio_with_interval(*ratio) for ratio in risk_group_ratios(evaluation)]
        kind = "Hazard" if evaluation.outcome.competing is None else "Fine-Gray"
        grid = next(block for block in blocks if isinstance(block, Grid))
        grid.frame.insert(3, f"{kind} ratio (95% CI)", ["reference", *ratios])
    return [
        finding(difference(test, "the risk groups", measure, names)),
        *blocks,
        note(
            "Each patient's group comes from a model, and cut-offs, made without them. Brackets hold 95% intervals; a "
            "dash means that under five patients were still at risk."
        ),
    ]
