"""The five preparation steps: for each, its setting, what it changed, and a picture."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import streamlit as st

from hlpl_core.errors import InputError
from hlpl_core.figures import steps, survival
from hlpl_core.figures.steps import Panel
from hlpl_core.model.preparation import LevelEncoding, NumberEncoding
from hlpl_core.report.sections import one_year
from hlpl_core.report.sections.one_year import IMPUTATIONS
from hlpl_core.stats.kaplan_meier import Curve
from hlpl_core.stats.terms import group_name
from hlpl_core.study.stages import Stages
from hlpl_core.wording import count, listing, number
from hlpl_ui import display
from hlpl_ui.controls import bound, named, pick_variable, setting
from hlpl_ui.workspace import Workspace


def outlier_settings(workspace: Workspace) -> None:
    actions = {"cap": "Cap the value", "remove": "Remove the patient", "keep": "Leave"}
    setting(
        workspace,
        "prepare.outliers",
        st.segmented_control,
        "An outlier in the training rows",
        **named(actions),
        required=True,
    )
    setting(
        workspace,
        "prepare.z_limit",
        st.slider,
        "Z-score limit",
        min_value=1.0,
        max_value=10.0,
        step=0.5,
        format="%g",
        width=320,
    )


def outliers(stages: Stages) -> None:
    cohort = stages.cohort
    prepared = stages.prepared
    settings = stages.protocol.prepare
    found = prepared.outliers.sum(axis=0)
    if not found.any():
        return display.finding(
            "Outliers are left as they are."
            if settings.outliers == "keep"
            else "No value lies beyond the Z-score limit."
        )
    done = (
        "capped"
        if settings.outliers == "cap"
        else f"found, and {count(len(stages.rows) - len(prepared.rows), 'patient')} removed from training"
    )
    where = f"beyond {settings.z_limit:g} standard deviations, in {count(np.count_nonzero(found), 'variable')},"
    display.finding(f"{count(int(found.sum()), 'value')} {where} {'was' if found.sum() == 1 else 'were'} {done}.")
    ranked = [int(p) for p in np.argsort(-found, kind="stable") if found[p]]
    p = pick_variable("Variable", cohort.variables, ranked, "outlier variable")
    title = cohort.variables[p].title
    encoding = prepared.preparation.encodings[p]
    assert isinstance(encoding, NumberEncoding)
    logged = encoding.floor is not None
    raw = cohort.values[stages.rows, p]
    kept = np.isin(stages.rows, prepared.rows)
    before = Panel(np.maximum(raw, encoding.floor or -np.inf), title, prepared.outliers[:, p], logged=logged)
    after = Panel(encoding.untransform(encoding.transform(raw[kept])), title, prepared.outliers[kept, p], logged=logged)
    display.figure(
        steps.before_and_after(before, after, "Outlier", same_bins=True),
        "Before and after handling outliers",
        cohort.simulated,
    )
    rows = [
        (
            cohort.variables[p].title,
            found[p],
            *(
                number(max(limit, cohort.variables[p].low or 0) if np.nanmin(cohort.values[:, p]) >= 0 else limit)
                for limit in e.untransform(np.array(e.caps))
            ),
        )
        for p in ranked
        if isinstance(e := prepared.preparation.encodings[p], NumberEncoding)
    ]
    display.table(
        pd.DataFrame(rows, columns=["Variable", "Outliers", "Lower limit", "Upper limit"]), "Outliers", cohort.simulated
    )
    return display.note(
        "Counts, scores and categories are never capped. Impossible values were dealt with on the Cohort screen."
    )


def imputation_settings(workspace: Workspace) -> None:
    ways = named({way: words.capitalize() for way, words in IMPUTATIONS.items()})
    setting(workspace, "prepare.imputation", st.segmented_control, "Impute by", **ways, required=True)
    for step, label in (
        ("variable", "Leave out a variable missing in over"),
        ("patient", "Leave out a patient missing over"),
    ):
        setting(
            workspace,
            f"prepare.{step}_missing",
            st.slider,
            label,
            min_value=0.0,
            max_value=1.0,
            step=0.05,
            format="percent",
            width=320,
        )
    setting(workspace, "prepare.neighbours", st.slider, "Nearest neighbours (k)", min_value=1, max_value=50, width=320)


def imputation(stages: Stages) -> None:
    cohort = stages.cohort
    prepared = stages.prepared
    missing = np.isnan(cohort.values[prepared.rows]) & prepared.usable
    settings = stages.protocol.prepare
    if not prepared.usable.all():
        display.note(
            f"Left out as missing in over {settings.variable_missing:.0%}: "
            f"{count((~prepared.usable).sum(), 'variable')}."
        )
    gaps = missing.sum(axis=0)
    if not gaps.any():
        return display.finding("No value is missing, so nothing was imputed.")
    display.finding(
        f"{count(int(gaps.sum()), 'missing value')} ({max(missing.mean(), 0.01):.0%} of all) in "
        f"{count(np.count_nonzero(gaps), 'variable')} "
        f"{'was' if gaps.sum() == 1 else 'were'} filled in by "
        f"{IMPUTATIONS[settings.imputation]}{f' (k = {settings.neighbours})' * (settings.imputation == 'neighbours')}."
    )
    ranked = [int(p) for p in np.argsort(-gaps, kind="stable") if gaps[p]]
    p = pick_variable("Variable", cohort.variables, ranked, "imputed variable")
    variable = cohort.variables[p]
    logged = prepared.floor(p) is not None
    filled = prepared.values[:, p]
    if p in prepared.cuts:  # only the side of the cut is imputed
        cut = number(prepared.cuts[p], 10)
        variable = variable.model_copy(update={"levels": (f"Up to {cut}", f"Over {cut}")})
        logged = False
        filled = prepared.filled[:, prepared.columns_of([p])[0]].round().clip(0, 1)
    before = Panel(np.where(missing[:, p], np.nan, filled), variable.title, None, variable.levels, logged)
    after = Panel(filled, variable.title, missing[:, p], variable.levels, logged)
    display.figure(steps.before_and_after(before, after, "Imputed"), "Before and after imputation", cohort.simulated)
    rows = [(cohort.variables[p].title, gaps[p], f"{gaps[p] / len(missing):.1%}") for p in ranked]
    display.table(pd.DataFrame(rows, columns=["Variable", "Imputed", "Share"]), "Imputation", cohort.simulated)
    return display.note(
        "New patients are imputed from averages of ten or more training patients, so the model holds no one's row."
    )


def scaling_settings(workspace: Workspace) -> None:
    methods = {"standard": "Mean and standard deviation", "robust": "Quartiles", "rank": "Ranks"}
    setting(workspace, "prepare.scaling", st.segmented_control, "Scale by", **named(methods), required=True)
    setting(workspace, "prepare.log_skewed", st.toggle, "Take logs of skewed variables first")
    chosen = workspace.protocol.prepare.searched_cuts
    numbers = {v.name: v.label for v in (workspace.cohort.variables if workspace.cohort else ()) if not v.levels}
    bound(
        st.multiselect,
        "Split at a searched cut",
        list(chosen),
        lambda new: workspace.change_protocol(prepare={"searched_cuts": new}),
        **named({name: name for name in chosen} | numbers),
        placeholder="None",
        help="The model then sees only which side a patient is on, which usually costs accuracy.",
    )


def scaling(stages: Stages) -> None:
    cohort = stages.cohort
    prepared = stages.prepared
    numbers = {p: e for p, e in enumerate(prepared.preparation.encodings) if isinstance(e, NumberEncoding)}
    numbers = {p: encoding for p, encoding in numbers.items() if p not in prepared.cuts}
    cuts = listing((f"{cohort.variables[p].title} at {number(cut, 10)}" for p, cut in prepared.cuts.items()), 20)
    split = f" Split in two: {cuts}." if cuts else ""
    if not numbers:
        return display.finding(f"There are no numeric variables to scale.{split}")
    logged = [p for p, encoding in numbers.items() if encoding.floor]
    logs = (
        f", after taking logs of the {len(logged)} that {'is' if len(logged) == 1 else 'are'} skewed" if logged else ""
    )
    display.finding(
        f"{count(len(numbers), 'numeric variable')} {'was' if len(numbers) == 1 else 'were'} put on one scale{logs}."
        f"{split}"
    )
    p = pick_variable("Variable", cohort.variables, dict.fromkeys([*logged, *numbers]), "scaled variable")
    raw = cohort.values[prepared.rows, p]
    before = Panel(raw, cohort.variables[p].title)
    after = Panel(numbers[p].encode(raw)[:, 0], "scaled value")
    display.figure(steps.before_and_after(before, after), "Before and after scaling", cohort.simulated)
    rows = [
        (
            cohort.variables[p].title,
            "yes" if e.floor else "no",
            number(e.decode(np.zeros((1, 1)))[0]),
            "a rank" if e.quantiles else f"× {number(2**e.scale)}" if e.floor else f"+ {number(e.scale)}",
        )
        for p, e in numbers.items()
    ]
    return display.table(
        pd.DataFrame(rows, columns=["Variable", "Logged", "Becomes 0", "One step is"]), "Scaling", cohort.simulated
    )


def encoding_settings(workspace: Workspace) -> None:
    setting(workspace, "prepare.keep_order", st.toggle, "Keep the order of stages and grades")
    setting(
        workspace,
        "prepare.rare_level",
        st.number_input,
        "Pool levels with fewer patients than",
        min_value=0,
        max_value=1000,
        width=260,
    )


def encoding(stages: Stages) -> None:
    cohort = stages.cohort
    encoded = {p: e for p, e in enumerate(stages.prepared.preparation.encodings) if isinstance(e, LevelEncoding)}
    if not encoded:
        return display.finding("Every variable is a number, so there is nothing to encode.")
    scored = {p for p in encoded if cohort.variables[p].kind == "ordered" and stages.protocol.prepare.keep_order}
    groups = {
        p: [np.flatnonzero(column > column.min()).tolist() for column in e.rows.T]
        for p, e in encoded.items()
        if p not in scored
    }
    pooled = {
        p: [cohort.variables[p].levels[level] for group in own if len(group) > 1 for level in group]
        for p, own in groups.items()
    }
    display.finding(
        f"{count(len(encoded), 'variable')} with levels became "
        f"{count(sum(e.width for e in encoded.values()), 'column')}: "
        f"{len(scored)} kept {'its' if len(scored) == 1 else 'their'} order, and "
        f"{count(sum(map(len, pooled.values())), 'rare level')} "
        "shared a column."
    )
    p = pick_variable(
        "Variable", cohort.variables, sorted(encoded, key=lambda p: abs(len(encoded[p].rows) - 5)), "encoded variable"
    )
    variable = cohort.variables[p]
    rows = encoded[p].rows
    names = ["ordered score"] if p in scored else [group_name(variable, group) for group in groups[p]]
    cells = rows if p in scored else (rows > rows.min(axis=0)).astype(float)
    display.figure(steps.encoding_grid(variable, cells, names), f"Encoding of {variable.label}", cohort.simulated)
    lines = [
        (
            cohort.variables[p].label,
            len(e.rows),
            "ordered score" if p in scored else "indicators",
            e.width,
            listing(pooled.get(p, []), 4),
        )
        for p, e in encoded.items()
    ]
    return display.table(
        pd.DataFrame(lines, columns=["Variable", "Levels", "Encoded as", "Columns", "Pooled"]),
        "Encoding",
        cohort.simulated,
    )


def class_settings(workspace: Workspace) -> None:
    def save(text: str) -> None:
        try:
            edges = [float(part) for part in text.replace(",", " ").split()]
        except ValueError:
            raise InputError("Write the class edges as months separated by commas, such as 12, 24, 60.") from None
        workspace.change_protocol(classes={"edges": edges})

    bound(
        st.text_input,
        "Class edges, in months",
        ", ".join(f"{edge:g}" for edge in workspace.protocol.classes.edges),
        save,
        width=380,
    )


def classes(stages: Stages) -> None:
    cohort = stages.cohort
    timeline = stages.timeline
    outcome = stages.prepared.outcome
    labels, weights = outcome.classes(timeline.edges)
    if stages.protocol.resample != "none":
        display.blocks(one_year.balance(stages), cohort.simulated)
        return
    display.finding(
        f"Survival falls into {len(timeline.class_names)} classes. The class is known for "
        f"{np.count_nonzero(weights):,} patients, "
        f"who are weighted to stand in for the {int((weights == 0).sum()):,} censored too early to tell."
    )
    left, right = st.columns(2)
    with left:
        before = Panel(outcome.months, "months of follow-up", outcome.event)
        display.figure(steps.follow_up(before, timeline.edges), "Follow-up times", cohort.simulated)
    with right:
        display.figure(survival.class_shares([Curve("All", outcome)], timeline), "Survival classes", cohort.simulated)
    size = len(timeline.class_names)
    known = np.bincount(labels, weights > 0, size)
    weighted = np.bincount(labels, weights, size)
    table = pd.DataFrame(
        {
            "Class": range(1, size + 1),
            "Survival": timeline.class_names,
            "Known": known.astype(int),
            "Weighted": weighted.round(1),
        }
    )
    display.table(table, "Survival classes", cohort.simulated)
    if merged := [f"{edge:g}" for edge in stages.protocol.classes.edges if edge not in timeline.edges]:
        display.note(
            f"Too little follow-up, or too few events, for an edge at {listing(merged)} months: those classes "
            "were merged."
        )


STEPS: dict[str, tuple[Callable[[Workspace], None], Callable[[Stages], None]]] = {
    "1. Outliers": (outlier_settings, outliers),
    "2. Missing values": (imputation_settings, imputation),
    "3. Scaling": (scaling_settings, scaling),
    "4. Encoding": (encoding_settings, encoding),
    "5. Survival classes": (class_settings, classes),
}
