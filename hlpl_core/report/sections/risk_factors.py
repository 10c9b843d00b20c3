"""Hazard ratios, and what goes with them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from hlpl_core.figures import forest, heat_maps, shap_plots, steps, style, validation
from hlpl_core.model.explanation import Explanation
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, note, supplementary, those_that_apply
from hlpl_core.report.sections.table_two import REFERENCE_ROWS, side_by_side
from hlpl_core.select.cox_screen import univariable_table
from hlpl_core.select.selection import METHODS, VIF_AFTER, VIF_BEFORE
from hlpl_core.stats import description
from hlpl_core.stats.hazard_ratios import CoxModel, fine_gray_part
from hlpl_core.stats.interactions import Interaction
from hlpl_core.stats.terms import Terms
from hlpl_core.study.inference.published import PublishedTable
from hlpl_core.study.inference.time_varying import TimeVaryingTable
from hlpl_core.study.stages import Stages
from hlpl_core.wording import count, listing, p_statement, p_value, ratio_with_interval

_MOST_CORRELATED = 25
_SHRUNK = "† The data give no finite ratio, as when a level has no events, so it is shrunk towards 1."
_ALONE = "Univariable ratios are of the patients who have that value recorded."
_TWO_RATIOS = (
    "The cause-specific ratio compares the rate of the event among those who have had neither it nor a competing "
    "event. The Fine-Gray (subdistribution) ratio says whether the real chance of the event is higher or lower. They "
    "differ when a variable is also linked to the competing event."
)


def summary(stages: Stages) -> list[Block]:
    """A Cox step that is switched off lets everything through, so nothing is claimed for it."""
    screened = stages.screened
    settings = stages.protocol.screen
    tested = count(len(screened.univariable), "variable")
    passed = len(screened.passed)
    if not passed:
        return [finding(f"None of the {tested} is linked to the outcome at p < {settings.alpha:g}.")]
    if not (settings.univariable or settings.multivariable):
        return [finding(f"Both Cox steps are switched off, so the ratios of the {tested} select nothing.")]
    alone = f"{passed} of {tested} {'is' if passed == 1 else 'are'} linked to the outcome one at a time"
    if not settings.multivariable:
        return [finding(f"{alone}: {_labels(effect.terms for effect in screened.passed)}.")]
    kept = sorted((e for e in screened.model.effects if e.position in screened.kept), key=lambda effect: effect.p)
    names = _labels(effect.terms for effect in kept)
    if not settings.univariable:
        return [finding(f"Of {tested}, those linked to the outcome when taken together are: {names or 'none'}.")]
    if not kept:
        return [finding(f"{alone}, but none stays so in the multivariable model.")]
    if passed == 1:
        return [finding(f"{alone}: {names}.")]
    return [finding(f"{alone}; {len(kept)} stay{'s' * (len(kept) == 1)} so when taken together: {names}.")]


def selection(stages: Stages) -> list[Block]:
    """The variables that selection kept, and its measures."""
    chosen = stages.selection
    variables = stages.cohort.variables
    kept = [variables[p].label for p in chosen.kept]
    method = METHODS[stages.protocol.screen.method]
    limit = stages.protocol.screen.vif_limit
    how = f"{method}{f', then a VIF of at most {limit:g}' if limit else ''}"
    said = f"{len(kept)} of {count(len(variables), 'variable')} are kept" + (
        f": {listing(kept, 8)}" if len(kept) < len(variables) else ""
    )
    blocks: list[Block] = [Text(f"{said}." if kept else "None is kept, so the learners get all.", lead=f"{how}.")]
    for measure, sizes in chosen.measures.items():
        shown = {variables[p].label: size for p, size in sizes.dropna().nlargest(20).items()}
        plot = steps.ranked_bars(shown, str(measure), kept, limit if measure in (VIF_BEFORE, VIF_AFTER) else None)
        blocks.append(Plot(f"Selection: {measure}", plot, half=True))
    if len(chosen.measures):
        table = chosen.measures.round(3).assign(Variable=[variables[p].label for p in chosen.measures.index])
        blocks += [
            Grid("Selection", table, shown=False),
            note("Pale grey bars are dropped, and the others kept. Inside every fold, the selection is made afresh."),
        ]
    if dropped := [v.label for v, usable in zip(variables, stages.prepared.usable, strict=True) if not usable]:
        blocks.append(note(f"Missing too often to be considered: {listing(dropped)}."))
    return blocks


def _labels(chosen: Iterable[Terms]) -> str:
    return listing((terms.variable.label for terms in chosen), 5)


def _ratios(table: pd.DataFrame) -> list[str]:
    return [ratio_with_interval(row.hazard_ratio, row.low, row.high) + "†" * row.shrunk for row in table.itertuples()]


def _is_shrunk(table: pd.DataFrame) -> bool:
    return any(part is not None and part["shrunk"].any() for part in (table, fine_gray_part(table)))


def _counts(table: pd.DataFrame) -> list[str]:
    return [
        f"{row.events:,} / {row.patients:,}"
        + (f" vs {row.reference_events:,} / {row.reference_patients:,}" if row.reference_patients else "")
        for row in table.itertuples()
    ]


def _basis(model: CoxModel) -> str:
    patients = f"{count(len(model.outcome), 'patient')} and {count(model.outcome.events, 'event')}"
    if model.outcome.stratum is not None:
        patients += ", stratified by cohort" if model.stratified else ", with follow-up re-timed to the average cohort"
    if not model.imputations:
        return f"{patients}, with no value missing."
    return (
        f"{patients}, pooled by Rubin's rules over {model.imputations} imputations by chained equations, which "
        "included the outcome. Each row counts those who have that value recorded."
    )


def _printed(table: pd.DataFrame) -> pd.DataFrame:
    several = table["variable"].duplicated(keep=False)
    first = several & ~table["variable"].duplicated()
    printed = pd.DataFrame(
        {
            "Variable": table["variable"],
            "Comparison": table["contrast"] + (" vs " + table["reference"]).where(table["reference"] != "", ""),
            "Events / patients": _counts(table),
        }
    )
    fine_gray = fine_gray_part(table)
    models = [("Hazard", "p", table)]
    if fine_gray is not None:
        models = [("Cause-specific", "p", table), ("Fine-Gray", "Fine-Gray p", fine_gray)]
    for kind, p, part in models:
        printed[f"{kind} ratio (95% CI)"] = _ratios(part)
        printed[p] = part["p"].map(p_value)
        if several.any():
            printed[f"{p}, all levels"] = part["variable_p"].map(p_value).where(first, "")
    return printed


def _with_complete_cases(title: str, table: PublishedTable) -> list[Block]:
    """Complete cases get a column or, where two ratios already fill the width, a table of their own."""
    printed = _printed(table.pooled)
    if table.complete is None:
        return []
    if fine_gray_part(table.complete) is None:
        return [
            Text("The multivariable model, beside the same model of complete cases only."),
            Grid(title, printed.assign(**{"Complete cases": _ratios(table.complete)})),
        ]
    return [
        Text("The same models, on complete cases only."),
        Grid(f"{title} in complete cases", _printed(table.complete)),
    ]


def cox_step(stages: Stages, together: bool) -> list[Block]:
    """The multivariable hazard ratios if `together`, else the univariable ones."""
    screened = stages.screened
    handling = stages.protocol.prepare.outliers if stages.prepared.outliers.any() else "keep"
    effects = sorted(screened.model.effects, key=lambda effect: effect.p) if together else screened.univariable
    if together:
        table = screened.model.table().sort_values("variable_p", kind="stable", ignore_index=True)
    else:
        table = univariable_table(screened, stages.prepared, stages.protocol.screen)
    competing = stages.prepared.outcome.competing is not None
    title = f"{'Multivariable' if together else 'Univariable'} {'' if competing else 'Cox '}hazard ratios"
    drawn = forest.drawable(effects)
    drawn_rows = table.head(sum(effect.terms.width for effect in drawn))
    tested = {effect.position for effect in screened.univariable}
    untested = [variable.label for p, variable in enumerate(stages.cohort.variables) if p not in tested]
    said = {
        _TWO_RATIOS: competing,
        "Variables are chosen and ordered by their cause-specific p.": competing,
        "Exploratory: these variables were chosen from the same data, so the intervals are too narrow.": together,
        "No variable passed the first step, so these are merely the strongest.": together and not screened.passed,
        _basis(screened.model): together,
        "Each variable is fitted on the patients who have it recorded, with nothing imputed.": not together,
        f"Too few patients have them recorded, or differ in them, to test: {listing(untested)}.": not together
        and untested,
        "Outliers are capped, as for the model.": stages.protocol.screen.capped and handling == "cap",
        "Patients with outliers are left out.": handling == "remove",
        f"The figure shows the {len(drawn)} most significant variables.": len(effects) > len(drawn),
        _SHRUNK: _is_shrunk(table),
        f"Too few events to add {_labels(e.terms for e in screened.crowded_out)}.": together and screened.crowded_out,
        f"Left out as largely repeating other variables: {_labels(screened.model.redundant)}.": together
        and screened.model.redundant,
    }
    return [
        Plot(title, forest.hazard_ratios(drawn_rows, stages.protocol.screen.alpha)),
        note(" ".join(those_that_apply(said))),
        Grid(title, _printed(table), supplementary=True),
    ]


def both_steps(stages: Stages) -> list[Block]:
    """The two Cox steps in one table."""
    screened = stages.screened
    alone = univariable_table(screened, stages.prepared, stages.protocol.screen)
    together = screened.model.table()
    said = {
        _TWO_RATIOS: stages.prepared.outcome.competing is not None,
        "Exploratory: variables were chosen from the same data, so multivariable intervals are too narrow.": True,
        f"{_ALONE} The multivariable model has {_basis(screened.model)}": True,
        REFERENCE_ROWS: alone["variable"].duplicated().any(),
        _SHRUNK: _is_shrunk(alone) or _is_shrunk(together),
    }
    return [*side_by_side("Exploratory hazard ratios", alone, together), note(" ".join(those_that_apply(said)))]


def drifting(model: CoxModel) -> list[str]:
    """The variables that fail the proportional-hazards test at p < 0.05."""
    tests = model.proportional_hazards[:-1]
    return list(tests.loc[tests["p"] < 0.05, "variable"])


def proportional_hazards(model: CoxModel, title: str = "Check of proportional hazards") -> list[Block]:
    """The test of Schoenfeld residuals for each variable."""
    tests = model.proportional_hazards
    only = "" if model.outcome.competing is None else " It checks the cause-specific ratios only."
    shown = tests.assign(chi_square=tests["chi_square"].round(2), p=tests["p"].map(p_value))
    return [
        Text(
            f"The effect of {listing(changing)} may change over time; read such a hazard ratio as an average "
            "over follow-up."
            if (changing := drifting(model))
            else "No variable's effect clearly changes over time, so one hazard ratio for each is a fair summary."
        ),
        Grid(title, shown.set_axis(["Variable", "Chi-square", "Degrees of freedom", "p"], axis=1)),
        note(
            "A score test on Schoenfeld residuals against Kaplan-Meier time. One variable in twenty fails by "
            f"chance.{only}"
        ),
    ]


def cox_shap(stages: Stages) -> list[Block]:
    """Each variable's contributions to the Cox model's log hazard."""
    model = stages.screened.model
    used = [effect.position for effect in model.effects]
    variables = tuple(stages.cohort.variables[p] for p in used)
    explanation = Explanation(variables, stages.prepared.raw[:, used], model.contributions(), 0)
    return [
        Plot(
            "SHAP summary of the Cox model",
            shap_plots.beeswarm(explanation, "Effect on the log hazard (right is worse)", scale=1),
        ),
        note(
            "Dots are a sample of the patients in the multivariable Cox model. Grey marks an unknown value, or a "
            "category with no order."
        ),
    ]


def correlations(stages: Stages, method: str = "Spearman") -> list[Block]:
    """Among the variables most linked to the outcome."""
    cohort = stages.cohort
    ranked = [effect.position for effect in stages.screened.univariable[:_MOST_CORRELATED]]
    matrix = description.correlations(
        [cohort.variables[p] for p in ranked], cohort.values[stages.rows][:, ranked], method.lower()
    )
    if len(matrix) < 2:
        return [Text("There are not two variables with an order to correlate.")]
    return [
        Plot(f"{method} correlations", heat_maps.correlations(matrix)),
        Grid(f"{method} correlations", matrix.round(3).rename_axis("(variable)").reset_index(), shown=False),
        note(
            "Among the variables most linked to the outcome, where they have an order. Correlation ignores "
            "censoring, so it selects nothing."
        ),
    ]


def published(table: PublishedTable) -> list[Block]:
    """The adjusted ratios of variables named beforehand, with any splines."""
    outcome = table.model.outcome
    title = "Adjusted hazard ratios"
    strata = [variable.label for variable in table.model.strata]
    strata_in_full = [f"{variable.label} ({'; '.join(variable.levels)})" for variable in table.model.strata]
    interactions = [effect for effect in table.model.effects if isinstance(effect.terms, Interaction)]
    tests = [f"{effect.terms.variable.label}, {p_statement(effect.p)}" for effect in interactions]
    complete = f"{table.complete_cases:,} patients ({count(table.complete_events, 'event')})"
    said = {
        _TWO_RATIOS: outcome.competing is not None,
        f"{_ALONE} The multivariable model has {_basis(table.model)}": True,
        f"It is stratified by {listing(strata_in_full)}.": strata,
        REFERENCE_ROWS: table.alone["variable"].duplicated().any(),
        (
            "A row with × is a ratio of ratios: how many times one variable's ratio grows with the other. Each of the "
            "two then has its own ratio at the other's reference level, or median."
        ): interactions,
        f"Tests of interaction: {'; '.join(tests)}.": interactions,
        "Imputed values may weaken an interaction.": interactions and table.imputations,
        f"There are {outcome.events / table.model.pooled.estimates.shape[1]:.0f} events for each term.": True,
        f"Complete cases are {complete}{', too few to fit' * (table.complete is None)}.": table.imputations,
        "A spline's ratio sets the upper quartile against the lower.": table.curves,
        "Spline curves are cause-specific.": table.curves and outcome.competing is not None,
        _SHRUNK: _is_shrunk(table.pooled) or _is_shrunk(table.alone),
        f"Left out as repeating other variables: {_labels(table.model.redundant)}.": table.model.redundant,
    }
    blocks: list[Block] = [
        *(Text(refusal, "warning") for refusal in table.not_done),
        Plot(title, forest.hazard_ratios(table.pooled)),
        *side_by_side("Univariable and multivariable hazard ratios", table.alone, table.pooled, strata),
        note(" ".join(those_that_apply(said))),
        *supplementary(_with_complete_cases(title, table)),
    ]
    for (name, curve), p in zip(table.curves.items(), table.pooled["curved_p"].dropna(), strict=True):
        x = curve["value"].to_numpy()
        logged = curve["value"].iloc[-1] > 15 * curve["value"].median() and curve["value"].min() > 0
        xaxis = {"title": style.text(name)} | (steps.log_ticks(*np.log10(x[[0, -1]])) if logged else {})
        lines = {name: (np.log10(x) if logged else x, curve[["hazard_ratio", "low", "high"]].to_numpy().T)}
        plot = validation.banded_lines(
            lines,
            320,
            xaxis=xaxis,
            yaxis=forest.ratio_axis(curve["low"].min(), curve["high"].max())
            | {"title": "Hazard ratio against the median"},
        )
        blocks.append(Plot(f"Spline of {name} (curvature {p_statement(p)})", plot, half=True))
    return blocks + supplementary(proportional_hazards(table.model, "Proportional hazards in the adjusted model"))


def current_values(table: TimeVaryingTable, competing: bool) -> list[Block]:
    """The time-varying Cox model of a cohort with visits."""
    ratios = table.ratios
    title = "Hazard ratios of current values"
    linked = ratios[ratios["variable_p"] < 0.05].sort_values("variable_p")["variable"].unique()
    fixed = ratios.loc[~ratios["changes"], "variable"].unique()
    said = {
        (
            f"One Cox model of {count(table.patients, 'patient')}, {count(table.visits, 'visit')} and "
            f"{count(table.events, 'event')}, in which each value holds until the next visit that records it."
        ): True,
        f"They are a random sample of the cohort's {table.sampled_from or 0:,} patients.": table.sampled_from,
        f"Recorded only at baseline: {listing(fixed)}.": len(fixed),
        "A level counts the patients who ever had it, and the events that came while they did.": (
            ratios["reference"] != ""
        ).any(),
        f"Values before a first record were imputed {table.imputations} times, and pooled.": table.imputations,
        "The ratios are cause-specific: Fine and Gray's model does not suit values that change.": competing,
        f"Left out, for too few events or for repeating other variables: {listing(table.left_out)}.": table.left_out,
        "A change may be a sign of the coming event, and a treatment is chosen, so no ratio shows a cause.": True,
    }
    return [
        Text(
            f"Taken together, the latest values of {listing(linked, 5)} are linked to the outcome."
            if len(linked)
            else "Taken together, no variable's latest value is clearly linked to the outcome."
        ),
        Plot(title, forest.hazard_ratios(ratios)),
        Grid(title, _printed(ratios)),
        note(" ".join(those_that_apply(said))),
    ]
