"""Two treatments by hazard ratio: with overlap weights, in matched pairs, and in subgroups."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.figures import forest, style, survival, validation
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, note, supplementary, those_that_apply
from hlpl_core.report.sections.cohort import SMD_MEANS
from hlpl_core.report.sections.treatment import CHOSEN
from hlpl_core.stats.balance import TOLERATED
from hlpl_core.stats.description import table_one
from hlpl_core.stats.kaplan_meier import Curve
from hlpl_core.study.inference.arms import effective_patients
from hlpl_core.study.inference.two_arms import CRUDE, MATCHED, WEIGHTED, ArmComparison
from hlpl_core.wording import count, listing, p_statement, p_value, quoted, ratio_with_interval

MATCH_ORDERS = {"closest": "closest pairs", "highest": "highest scores"}
_MOST_BALANCED = 15  # variables in the figure


def matched(comparison: ArmComparison, competing: bool, measure: str = "Survival") -> list[Block]:
    """The hazard ratio by each method, and the curves of the matched patients."""
    treated = comparison.treated
    reference, other = treated.names
    ratios = comparison.ratios.set_index("method")
    worded = {MATCHED: f"in {count(comparison.pairs, 'matched pair')}", WEIGHTED: "with overlap weights"}
    found = [f"{_ratio(ratios.loc[method])} {how}" for method, how in worded.items() if method in ratios.index]
    verdict = f"The hazard ratio of '{other}' against '{reference}' is {listing(found)}. {CHOSEN}"
    if not found:
        verdict = f"'{other}' and '{reference}' cannot be compared fairly in these patients."
    smaller = min(int(rows.sum()) for rows in treated.members.values())
    balance = comparison.balance
    apart = balance.loc[balance["matched"] > TOLERATED, "variable"] if MATCHED in ratios.index else []
    said = {
        (
            f"The {MATCH_ORDERS[comparison.settings.match_first]} were matched first, up to "
            f"{comparison.settings.caliper:g} standard deviations apart in the log odds of treatment; "
            f"{comparison.pairs:,} of the smaller arm's {smaller:,} found a match. The matched ratio is about such "
            "patients, and the weighted one about those who might have had either treatment."
        ): MATCHED in ratios.index,
        "Adjusted ratios have robust errors, clustered by pair if matched. Each is an average over follow-up.": found,
        (
            f"Weights and pairs were found in each of {comparison.imputations} imputations. Ratios and curves are "
            "pooled, and matched counts are averages."
        ): comparison.imputations,
        "That order can leave some confounding.": comparison.settings.match_first == "highest",
        "A competing event counts as an event here.": competing,
        f"Time runs from a landmark at {treated.landmark:g} months.": treated.landmark,
        f"Not adjusted for {listing(treated.unrecorded)}, which one arm does not have recorded.": treated.unrecorded,
        f"Not in this comparison: {quoted(treated.not_compared + treated.too_small)}.": treated.not_compared
        or treated.too_small,
    }
    cautions = list(comparison.not_done)
    if len(apart):
        cautions.append(
            f"After matching, the arms still differ by over {TOLERATED} standard deviations in {listing(apart)}."
        )
    table = pd.DataFrame({"Method": comparison.ratios["method"]} | _printed(comparison.ratios, treated.names))
    return [
        finding(verdict),
        *(Text(caution, "warning") for caution in cautions),
        *_matched_curves(comparison, "Event-free survival" if competing else measure),
        Grid("Hazard ratio of the two treatments", table),
        note(" ".join(those_that_apply(said))),
    ]


def _ratio(row: pd.Series) -> str:
    return "–" if np.isnan(row["p"]) else ratio_with_interval(row["hazard_ratio"], row["low"], row["high"])


def _printed(ratios: pd.DataFrame, names: list[str]) -> dict[str, list[str]]:
    rows = [row for _, row in ratios.iterrows()]
    return {
        f"Events / patients, {names[1]}": [forest.counts_of(row) for row in rows],
        f"Events / patients, {names[0]}": [forest.counts_of(row, "reference_") for row in rows],
        "Hazard ratio (95% CI)": list(map(_ratio, rows)),
        "p": list(map(p_value, ratios["p"])),
    }


def _matched_curves(comparison: ArmComparison, measure: str) -> list[Block]:
    """With numbers at risk, unless the pairs differ between imputations."""
    if not comparison.matched_curves:
        return []
    treated = comparison.treated
    horizon = comparison.matched_curves[0].months[-1]
    clock = "Months from the landmark" if treated.landmark else "Months"
    if comparison.imputations:
        lines = {arm.name: (arm.months, arm.survival) for arm in comparison.matched_curves}
        axes = {"xaxis": style.months_axis(horizon, clock), "yaxis": style.PERCENT_AXIS | {"title": measure}}
        plot = validation.banded_lines(lines, 400, True, **axes)
    else:
        outcomes = [treated.outcome[rows & (comparison.matched_share > 0)] for rows in treated.members.values()]
        curves = [Curve(name, outcomes[place], place) for place, name in enumerate(treated.names)]
        plot = survival.kaplan_meier(curves, None, horizon, measure).update_layout(xaxis_title=clock)
    return [Plot(f"{measure} after matching", plot)]


def before_and_after(comparison: ArmComparison) -> list[Block]:
    """Table 1 of the two arms as they were, as matched and as weighted."""
    treated = comparison.treated
    methods = set(comparison.ratios["method"])

    def table(when: str, weights: Floats | None) -> Grid:
        frame = table_one(treated.confounders, treated.members, weights, compare=True)
        return Grid(f"The two arms {when}", frame.drop(columns=frame.columns[2]))  # without All

    # Only the weights' relative sizes mean anything, so each arm is scaled to its effective size.
    weights = comparison.overlap_weights.copy()
    for rows in treated.members.values():
        weights[rows] *= effective_patients(weights[rows]) / weights[rows].sum()
    balance = comparison.balance.dropna(subset="before").nlargest(_MOST_BALANCED, "before")
    columns = {"before": CRUDE, "weighted": WEIGHTED, "matched": MATCHED}
    shown = {column: method for column, method in columns.items() if method in methods}
    said = {
        SMD_MEANS: True,
        "Only recorded values are described. Matched groups get no p, which would mostly reflect their size.": True,
        "Each patient counts for the share of imputations in which they were matched.": comparison.imputations,
    }
    blocks: list[Block] = [
        Plot("Balance before and after matching", validation.balance(balance, shown)),
        Text("Before matching, the arms were as follows."),
        table("before matching", None),
    ]
    if MATCHED in methods:
        blocks += [Text("These are the matched patients."), table("after matching", comparison.matched_share)]
    blocks.append(note(" ".join(those_that_apply(said))))
    if WEIGHTED in methods:
        sizes = "With overlap weights, each arm's n is the number of unweighted patients that would be as informative."
        blocks += supplementary([Text(sizes), table("after overlap weighting", weights)])
    return blocks


def subgroups(comparison: ArmComparison) -> list[Block]:
    """The weighted ratio within each subgroup, and the tests of interaction."""
    table = comparison.subgroups
    cautions: list[Block] = [Text(refusal, "warning") for refusal in comparison.subgroups_not_done]
    if table.empty:
        return cautions
    names = comparison.treated.names
    tests = table.drop_duplicates("variable").dropna(subset="interaction_p")
    differing = [
        f"{row.variable} ({p_statement(row.interaction_p)})" for row in tests.itertuples() if row.interaction_p < 0.05
    ]
    verdict = f"may differ by {listing(differing)}" if differing else "does not clearly differ between these subgroups"
    if tests.empty:
        verdict = "cannot be compared between these subgroups"
    first = ~table["variable"].duplicated()
    printed = pd.DataFrame(
        {"Variable": table["variable"].where(first, ""), "Subgroup": table["subgroup"]} | _printed(table, names)
    )
    printed = printed.drop(columns="p").assign(
        **{"p for interaction": table["interaction_p"].map(p_value).where(first, "")}
    )
    overall = comparison.ratios[comparison.ratios["method"] == WEIGHTED]
    said = {
        (
            f"Ratios are of '{names[1]}' against '{names[0]}', with overlap weights fitted again in each subgroup, and "
            "intervals that allow for that. Judge a difference by the test of interaction, not by which intervals "
            "cross 1."
        ): True,
        f"The {len(tests)} tests are not corrected for their number; one in twenty is under 0.05 by chance.": len(tests)
        > 1,
        "Patients without a value are left out of that variable's rows.": True,
        "A dash means that an arm has under ten comparable patients, or five events, there.": table["p"].isna().any(),
    }
    title = "Treatment hazard ratio in subgroups"
    return [
        finding(f"The hazard ratio of '{names[1]}' against '{names[0]}' {verdict}. {CHOSEN}"),
        *cautions,
        Plot(title, forest.subgroups(overall, table, names)),
        *supplementary([Grid(title, printed)]),
        note(" ".join(those_that_apply(said))),
    ]
