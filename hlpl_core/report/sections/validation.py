"""How well a model predicts for patients whom it has not seen: its own cohort's, or another's."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN, level_counts
from hlpl_core.cohort.variable import Variable
from hlpl_core.figures import forest, validation
from hlpl_core.metrics.decisions import net_benefit_draws, roc_curve
from hlpl_core.model.card import Estimate
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.summary import Summary
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note, those_that_apply
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.report.sections.groups import curve_blocks, difference, survival_table
from hlpl_core.report.sections.training import censored_by, headline
from hlpl_core.stats.hazard_ratios import Z_95, finite_fit
from hlpl_core.stats.kaplan_meier import Curve, LogRank, curves_by, log_rank
from hlpl_core.study.external.validation import Validation
from hlpl_core.study.performance.comparison import Comparator
from hlpl_core.study.performance.evaluation import LEAST_EVENTS, Evaluation
from hlpl_core.training.testing import PLAIN_COX
from hlpl_core.wording import count, duration, listing, percent, ratio_with_interval

_OF_CALIBRATION = {"calibration_slope": "Calibration slope", "observed_expected": "Observed / expected"}
_MOST_LEVELS = 4  # as many as a model's own summary gives
_TOO_FEW = f"There are fewer than {LEAST_EVENTS} events here, too few to measure anything."


def _risk_name(evaluation: Evaluation, months: float) -> str:
    return f"{'net ' * (evaluation.outcome.competing is not None)}risk within {duration(months)}"


def calibration_verdict(evaluation: Evaluation, months: float, measure: str = "Survival") -> str:
    measures = evaluation.by_horizon[months]
    if not evaluation.tests_calibration:
        return (
            "The model is calibrated to this cohort, so these patients cannot test its calibration. That needs "
            "another cohort, centre or period."
        )
    ratio, slope = measures["observed_expected"], measures.get("calibration_slope")
    said = (
        f"The predicted {_risk_name(evaluation, months)} averages {percent(measures['expected_risk'].value)}, and "
        f"{percent(measures['observed_risk'].value)} was observed"
    )
    error = f"the model {'over' if ratio.value > 1 else 'under'}-predicts {measure.lower()}"
    if not ratio.low <= 1 <= ratio.high:
        said += f": {error}"
    elif abs(ratio.value - 1) > 0.15:
        said += f": {error} here, though chance could explain that"
    if slope and not slope.low <= 1 <= slope.high:
        said += f". Its predictions are too {'extreme' if slope.value < 1 else 'close together'}"
    return f"{said}."


def cox_verdict(comparators: list[Comparator]) -> str:
    cox = next((comparator for comparator in comparators if comparator.name == PLAIN_COX), None)
    if not cox or not cox.c_index_gain or comparators[0].c_index.low <= 0.5:
        return ""
    gain = f"C-index difference {interval(cox.c_index_gain, 3, True)}"
    if cox.c_index_gain.low > 0:
        return f"The model ranks patients better than a plain Cox model: {gain}."
    if cox.c_index_gain.high >= 0 and cox.brier_gain and cox.brier_gain.low > 0:
        return (
            f"The model ranks patients about as well as a plain Cox model ({gain}), and its probabilities are more "
            "accurate."
        )
    return (
        f"The model is not clearly better than a plain Cox model ({gain}). We recommend the Cox protocol, which is "
        "simpler to publish and to check."
    )


def summary(
    evaluation: Evaluation, comparators: list[Comparator], simulated: bool, measure: str = "Survival"
) -> list[Block]:
    metrics, main = evaluation.metrics, evaluation.main_horizon
    if "c_index" not in metrics:
        return [finding(_TOO_FEW)]
    rows = [("Harrell's C", "c_index", "0.5 is chance, 1 is perfect")]
    if main and evaluation.timeline.yes_or_no:
        rows = [
            ("AUC", "auc", "0.5 is chance, 1 is perfect"),
            ("Accuracy", "accuracy", "beside the share in the commoner class"),
            ("Precision", "precision", "of those predicted to have the event, the share who did"),
            ("Recall", "recall", "of those who had it, the share predicted to"),
            ("F1", "f1", "balances the two"),
        ]
    elif main:
        last = duration(evaluation.horizons[-1])
        rows += [
            (f"Uno's C, to {last}", "uno_c", "the same, free of the pattern of censoring"),
            (f"Integrated Brier score, to {last}", "integrated_brier", "0 is perfect"),
            ("Scaled integrated Brier score", "scaled_integrated_brier", "0 is no better than the cohort's average"),
            (f"Calibration slope at {duration(main)}", "calibration_slope", "1 is ideal; below 1, too extreme"),
            (f"Observed / expected at {duration(main)}", "observed_expected", "1 is ideal; above 1, too hopeful"),
        ]
    table = pd.DataFrame(
        [
            (title, interval(metrics[key], 3), f"{metrics[key].n:,}", reading)
            for title, key, reading in rows
            if key in metrics
        ],
        columns=["Measure", "Estimate (95% CI)", "Patients", "How to read it"],
    )
    remarks = [calibration_verdict(evaluation, main, measure) if main else "", cox_verdict(comparators)]
    blocks: list[Block] = [
        finding(headline(metrics["c_index"], simulated)),
        *map(Text, filter(None, remarks)),
        Grid("Performance", table),
    ]
    if skipped := max(metric.skipped for metric in metrics.values()):
        blocks.append(note(f"Up to {skipped} of 1,000 resamples had no events, and were skipped."))
    return blocks + _by_horizon(evaluation)


def _by_horizon(evaluation: Evaluation) -> list[Block]:
    titles = {
        "auc": "AUC",
        "brier": "Brier score",
        "scaled_brier": "Scaled Brier (IPA)",
    } | (_OF_CALIBRATION if evaluation.tests_calibration else {})
    rows = [
        {"Horizon": duration(months), "At risk": int(evaluation.once.outcome.at_risk(months))}
        | {title: interval(measures.get(key), 3 if key == "brier" else 2) for key, title in titles.items()}
        for months, measures in evaluation.by_horizon.items()
    ]
    return [Grid("Performance at each horizon", pd.DataFrame(rows))] if rows else []


def _over_time(evaluation: Evaluation, measure: str, title: str, **yaxis: object) -> list[Plot]:
    if len(evaluation.horizons) < 2:
        return []
    found = {months: own[measure] for months, own in evaluation.by_horizon.items() if measure in own}
    line = np.array(list(found)), np.array([[e.value, e.low, e.high] for e in found.values()]).T
    xaxis = {"title": "Months", "tickvals": list(found)}
    return [
        Plot(
            f"{title} over time",
            validation.banded_lines({title: line}, xaxis=xaxis, yaxis={"title": title} | yaxis),
            half=True,
        )
    ]


def discrimination(evaluation: Evaluation, months: float) -> list[Block]:
    once, auc = evaluation.once, evaluation.by_horizon[months].get("auc")
    curves = {
        label: roc_curve(once.outcome, once.risk_at(months, name), months)[:2]
        for name, label in evaluation.labels.items()
        if name in (ENSEMBLE, PLAIN_COX)
    }
    weighted = ", weighted for censoring" if censored_by(evaluation, months) else ""
    bands = " Bands are 95% intervals." if len(evaluation.horizons) > 1 else ""
    return [
        finding(f"At {duration(months)} the area under the ROC curve is {interval(auc)}."),
        Plot(f"ROC curve at {duration(months)}", validation.roc(curves), half=True),
        *_over_time(evaluation, "auc", "AUC", range=[0.3, 1]),
        note(f"Patients with the event by then are set against those without it{weighted}.{bands}"),
    ]


def calibration(
    evaluation: Evaluation, months: float, over_time: bool = True, measure: str = "Survival"
) -> list[Block]:
    groups, measures = evaluation.calibration(months), evaluation.by_horizon[months]
    undrawn = len(evaluation.once.outcome) - groups["patients"].sum()
    overall = "The dots' level and slope were fitted, so only a bend away from the diagonal is evidence."
    if evaluation.tests_calibration:
        slope, ratio = (interval(measures.get(key)) for key in _OF_CALIBRATION)
        overall = f"Slope {slope}; observed / expected {ratio}."
    plot = validation.calibration(groups, evaluation.once.risk_at(months), _risk_name(evaluation, months))
    return [
        finding(calibration_verdict(evaluation, months, measure)),
        Plot(f"Calibration at {duration(months)}", plot, half=True),
        *(_over_time(evaluation, "scaled_brier", "Scaled Brier score") if over_time else []),
        Grid(f"Calibration groups at {duration(months)}", groups.round(3), shown=False),
        note(
            f"{overall} Dots are equal groups of patients, with 95% intervals; grey bars show where the "
            "predictions lie."
            + f" Groups with no one followed this long ({count(undrawn, 'patient')}) have no dot."
            * bool(undrawn)
        ),
    ]


def decisions(evaluation: Evaluation, months: float) -> list[Block]:
    risks = {
        label: evaluation.risk_at(months, name)
        for name, label in evaluation.labels.items()
        if name in (ENSEMBLE, PLAIN_COX)
    }
    ours = next(iter(risks))
    thresholds = np.arange(1, 100 * np.clip(np.quantile(risks[ours], 0.98) + 0.05, 0.1, 0.95)) / 100
    risks |= {"Act on all": np.ones(len(evaluation.outcome)), "Act on none": np.zeros(len(evaluation.outcome))}
    draws = {
        name: net_benefit_draws(evaluation.outcome, risk, months, thresholds, evaluation.bootstrap)
        for name, risk in risks.items()
    }
    benefits = [evaluation.estimate(column, (-np.inf, 1)) for column in draws[ours].T]
    lines = {name: own[0] for name, own in draws.items()}
    lines[ours] = np.array([[e.value, e.low, e.high] if e else [np.nan] * 3 for e in benefits]).T
    # Even a useless model's curve lies above both somewhere, so the gain's whole interval must be above 0.
    gains = draws[ours] - np.maximum(draws["Act on all"], 0)
    better = np.flatnonzero([gain is not None and gain.low > 0 for gain in map(evaluation.bootstrap.estimate, gains.T)])
    run = max(np.split(better, 1 + np.flatnonzero(np.diff(better) > 2)), key=len)
    said = (
        f"beats acting on all or on none where one would act at a risk of {percent(thresholds[run[0]])} to "
        f"{percent(thresholds[run[-1]])}"
        if len(run) > 2
        else "does not clearly beat acting on all or on none"
    )
    table = pd.DataFrame(
        {"Threshold": thresholds, ours: [interval(e, 3) for e in benefits]}
        | {n: d[0].round(3) for n, d in draws.items() if n != ours}
    )
    return [
        finding(f"For the {_risk_name(evaluation, months)}, using the model {said}."),
        Plot(f"Decision curve at {duration(months)}", validation.decision_curves(thresholds, lines)),
        Grid("Net benefit", table, shown=False),
        note(
            "Net benefit counts true alarms per patient, less false alarms weighted by the odds at which one would act."
        ),
    ]


def held_out_log_rank(evaluation: Evaluation, curves: list[Curve]) -> LogRank | None:
    test = log_rank(curves)
    return test and LogRank(test.chi_square / evaluation.inflation, test.df)


def risk_group_curves(once: Evaluation) -> tuple[list[Curve], LogRank | None]:
    names = [f"{name.capitalize()} risk" for name in once.group_names]
    curves = curves_by(once.outcome, once.held.risk_group.astype(float), names, ordered=True)
    return curves, held_out_log_rank(once, curves)


def risk_groups(evaluation: Evaluation, measure: str = "Survival") -> list[Block]:
    once = evaluation.once
    groups, (curves, test) = once.held.risk_group, risk_group_curves(once)
    if once.timeline.yes_or_no:
        table = survival_table(curves, [once.timeline.limit], measure).drop(columns="Median, months", errors="ignore")
        return [finding("The outcome in each risk group."), Grid("Outcome by risk group", table)]
    plot, grid = curve_blocks(f"{measure} by risk group", curves, test, evaluation.timeline)
    if len(curves) > 1 and isinstance(grid, Grid):
        fit, _ = finite_fit((groups[:, None] == np.unique(groups)[1:]).astype(float), once.outcome)
        margins = Z_95 * fit.errors * np.sqrt(evaluation.inflation)
        ratios = [
            ratio_with_interval(*np.exp([b, b - m, b + m])) for b, m in zip(fit.coefficients, margins, strict=True)
        ]
        grid.frame.insert(3, "Hazard ratio (95% CI)", ["reference", *ratios])
    return [
        finding(difference(test, "the risk groups", measure)),
        plot,
        grid,
        note(
            "Each patient's group comes from a model, and cut-offs, made without them. Brackets hold 95% intervals; a "
            "dash means that under five patients were still at risk."
        ),
    ]


def comparison(comparators: list[Comparator], subject: str = "the model") -> list[Block]:
    if len(comparators) < 2:
        return [finding("There is no other model or staging column to compare with.")]
    # Stages and scores come first, and ties are named too: a list of wins alone would flatter.
    ordered = sorted(comparators, key=lambda r: r.name != r.label)
    gains = {r.label: r.c_index_gain for r in ordered if r.c_index_gain}
    verdicts = {
        "clearly better than": [label for label, gain in gains.items() if gain.low > 0],
        "clearly worse than": [label for label, gain in gains.items() if gain.high < 0],
        "not clearly different from": [label for label, gain in gains.items() if gain.low <= 0 <= gain.high],
    }
    said = [f"{verdict} {listing(labels, 4)}" for verdict, labels in verdicts.items() if labels]
    rows = [
        (
            r.label,
            f"{r.c_index.n:,}",
            interval(r.c_index, 3),
            interval(r.c_index_gain, 3, True),
            interval(r.integrated_brier, 3),
            interval(r.brier_gain, 3, True),
        )
        for r in comparators
    ]
    return [
        finding(f"In ranking patients, {subject} is {'; '.join(said) or 'not comparable with any of these'}."),
        *map(Text, filter(None, [cox_verdict(comparators)])),
        Plot(
            "C-index beside other models",
            forest.estimates({r.label: r.c_index for r in comparators}, "C-index (0.5 is chance)", 0.5),
        ),
        Grid(
            "Paired comparisons",
            pd.DataFrame(
                rows, columns=["Model", "Patients", "C-index", "Gain in C", "Integrated Brier", "Gain in Brier"]
            ),
        ),
        note(
            "A gain is the first row's advantage, on the same patients and resamples. A stage or score is "
            "compared where it is known."
        ),
    ]


def demographics(cohort: Cohort) -> list[tuple[Variable, Floats]]:
    """The predictors by which a report checks fairness, each with its values."""
    predictors = zip(cohort.variables, cohort.values.T, strict=True)
    return [(variable, values) for variable, values in predictors if variable.concept in ("sex", "age")]


def by_group(title: str, evaluations: dict[str, Evaluation], months: float | None) -> list[Block]:
    """The main measures within each subgroup, centre or period."""
    rows, c_indices = [], dict[str, Estimate]()
    calibrated = all(part.tests_calibration for part in evaluations.values())
    titles = {"auc": "AUC"} | (_OF_CALIBRATION if calibrated else {})
    for name, part in evaluations.items():
        measures = part.by_horizon.get(months or 0, {})
        c_indices |= {name: part.metrics["c_index"]} if "c_index" in part.metrics else {}
        figures = (c_indices.get(name), *(measures.get(key) for key in titles))
        rows.append((name, len(part.once.outcome), part.once.outcome.events, *map(interval, figures)))
    table = pd.DataFrame(rows, columns=["Group", "Patients", "Events", "C-index", *titles.values()])
    when = f"{'AUC and calibration are' if calibrated else 'AUC is'} at {duration(months)}." if months else ""
    skipped = f" {count(len(rows) - len(c_indices), 'group')} with under {LEAST_EVENTS} events cannot be measured." * (
        len(rows) > len(c_indices)
    )
    plots = [Plot(title, forest.estimates(c_indices, "C-index (0.5 is chance)", 0.5, lead=False))] if c_indices else []
    return [
        *plots,
        Grid(title, table),
        note(f"{when}{skipped}"),
    ]


def _described(variable: Variable, values: Floats) -> str:
    """An outside cohort's values, without any level that so few have that it could single them out."""
    summary = Summary.of(variable, values)
    if not variable.levels:
        return summary.describe(variable)
    counts = level_counts(variable, values)
    commonest = sorted(np.argsort(counts)[::-1][:_MOST_LEVELS].tolist())
    shown = [level for level in commonest if counts[level] >= FEWEST_SHOWN]
    return ", ".join(f"{variable.levels[level]} {summary.shares[level]:.0%}" for level in shown) or "–"


def case_mix(external: Validation) -> list[Block]:
    model, rows = external.model, []
    for p in model.used_variables:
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
    headings = [
        "Variable",
        f"Development (n = {origins[0].patients if origins else model.card.patients:,})",
        f"Validation (n = {len(external.cohort):,})",
        "Missing",
        "Taken from",
    ]
    outcome, measure = external.evaluation.net, survival_name(external.cohort)
    months = [at for at in model.timeline.landmarks if at <= outcome.reach]
    for at in months:
        before = "–" if origins else percent(model.timeline.at(model.cohort_survival[None], [at])[0, 0])
        rows.append((f"{measure} at {duration(at)}", before, percent(outcome.survival([at])[0]), "", ""))
    constants = [f"{m.variable.label}, {m.source}" for m in external.matches if m.declared]
    variables = [model.variables[p] for p in model.used_variables]
    remarks = {
        (
            "Numbers are medians with quartiles. A model holds no patient's value, so each is the mean of ten "
            "neighbouring values, and may differ a little from Table 1."
        ): any(not variable.levels for variable in variables),
        f"Only the commonest levels are shown; in the validation cohort, none with under {FEWEST_SHOWN} patients.": any(
            variable.levels for variable in variables
        ),
        f"{measure} is by Kaplan-Meier.": months and external.cohort.settings.timed,
        "Competing events count as censoring in it.": months and external.cohort.outcome.competing is not None,
    }
    return [
        *[Text(f"Not in the file: {listing(constants, 20)}.", "warning")] * bool(constants),
        Grid("Case mix of the two cohorts", pd.DataFrame(rows, columns=headings)),
        note(" ".join(those_that_apply(remarks))),
    ]
