"""How well a model predicts for patients whom it has not seen: its own cohort's, or another's."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.variable import Variable
from hlpl_core.figures import forest, validation
from hlpl_core.model.card import Estimate
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note, supplementary, those_that_apply
from hlpl_core.report.sections import staging
from hlpl_core.report.sections.comparison import cox_verdict
from hlpl_core.report.sections.landmarks import starting_from
from hlpl_core.report.sections.training import c_index_name, censored_by, headline
from hlpl_core.study.performance.comparison import Comparator, Ranking
from hlpl_core.study.performance.decisions import decision_curves, roc
from hlpl_core.study.performance.evaluation import LEAST_EVENTS, Evaluation
from hlpl_core.study.performance.staging import auc_beside, strongest
from hlpl_core.training.testing import PLAIN_COX
from hlpl_core.wording import count, duration, listing, percent

_OF_CALIBRATION = {"calibration_slope": "Calibration slope", "observed_expected": "Observed / expected"}
_USUAL_HORIZONS = (12.0, 36.0, 60.0)
_FITTED_LEVEL = "The dots' level and slope were fitted, so only a bend away from the diagonal is evidence."
_TOO_FEW = f"There are fewer than {LEAST_EVENTS} events here, too few to measure anything."


def _risk_name(months: float) -> str:
    return f"risk within {duration(months)}"


def calibration_verdict(evaluation: Evaluation, months: float, measure: str = "Survival") -> str:
    """Predicted against observed risk by `months`, in words."""
    measures = evaluation.by_horizon[months]
    if not evaluation.tests_calibration:
        return (
            "The model is calibrated to this cohort, so these patients cannot test its calibration. That needs "
            "another cohort, centre or period."
        )
    ratio = measures["observed_expected"]
    slope = measures.get("calibration_slope")
    said = (
        f"The predicted {_risk_name(months)} averages {percent(measures['expected_risk'].value)}, and "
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


def summary(
    evaluation: Evaluation, comparators: list[Comparator], simulated: bool, measure: str = "Survival"
) -> list[Block]:
    """The headline, the main measures and those at each horizon."""
    metrics = evaluation.metrics
    main = evaluation.main_horizon
    if "c_index" not in metrics:
        return [finding(_TOO_FEW)]
    rows = [(c_index_name(evaluation), "c_index", "0.5 is chance, 1 is perfect")]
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
        *starting_from(evaluation),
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
    return [Grid("Performance at each horizon", pd.DataFrame(rows), supplementary=True)] if rows else []


def _over_time(
    evaluation: Evaluation, measure: str, title: str, beside: dict[str, Floats] | None = None, **yaxis: object
) -> list[Plot]:
    """`beside` has other lines by label, with a value for each horizon."""
    if len(evaluation.horizons) < 2:
        return []
    found = {months: measures[measure] for months, measures in evaluation.by_horizon.items() if measure in measures}
    line = np.array(list(found)), np.array([[e.value, e.low, e.high] for e in found.values()]).T
    lines = {evaluation.labels[ENSEMBLE]: line}
    lines |= {label: (np.array(evaluation.horizons), values) for label, values in (beside or {}).items()}
    xaxis = {"title": "Months", "tickvals": list(found)}
    height = 400 + 12 * len(lines) if len(lines) > 3 else 400
    plot = validation.banded_lines(lines, height, xaxis=xaxis, yaxis={"title": title} | yaxis)
    return [Plot(f"{title} over time", plot, half=True, supplementary=True)]


def discrimination(evaluation: Evaluation, months: float, scores: Sequence[Ranking] = ()) -> list[Block]:
    """The ROC curve at `months` and the AUC over time, beside the cohort's stages and `scores`."""
    once = evaluation.once
    auc = evaluation.by_horizon[months].get("auc")
    drawn = strongest(evaluation, scores)
    curves = {evaluation.labels[ENSEMBLE]: roc(once, once.risk_at(months), months)}
    curves |= {score.label: roc(once, score.risk[once.held.rows], months) for score in drawn}
    if PLAIN_COX in evaluation.labels:  # last, so that a stage has one colour in both figures
        curves[evaluation.labels[PLAIN_COX]] = roc(once, once.risk_at(months, PLAIN_COX), months)
    aucs = auc_beside(evaluation, drawn, evaluation.horizons)
    beside = {score.label: aucs["auc"][aucs["model"] == score.label].to_numpy() for score in drawn}
    weighted = ", weighted for censoring" if censored_by(evaluation, months) else ""
    bands = " The band on the AUC over time is its 95% interval." if len(evaluation.horizons) > 1 else ""
    return [
        finding(f"At {duration(months)} the area under the ROC curve is {interval(auc)}."),
        Plot(f"ROC curve at {duration(months)}", validation.roc(curves), half=True),
        *_over_time(evaluation, "auc", "AUC", beside, range=[0.3, 1]),
        note(f"Patients with the event by then are set against those without it{weighted}.{bands}"),
        *supplementary(staging.auc_table(evaluation, scores, months)),
    ]


def at_several_horizons(evaluation: Evaluation) -> list[Block]:
    """ROC and calibration as one figure: at 1, 3 and 5 years, or at three horizons across a shorter follow-up."""
    supported = evaluation.horizons
    if len(supported) < 2:
        return []
    horizons = [months for months in _USUAL_HORIZONS if months in supported]
    lacking = [duration(months) for months in _USUAL_HORIZONS if months not in supported]
    if len(horizons) < 2:
        horizons = sorted({supported[0], supported[len(supported) // 2], supported[-1]})
    once = evaluation.once
    aucs = [evaluation.by_horizon[months].get("auc") for months in horizons]
    panels = {
        f"{duration(months)}: AUC {interval(auc)}": (
            roc(once, once.risk_at(months), months),
            evaluation.calibration(months, most_groups=5),  # three lines of ten dots would tangle
        )
        for months, auc in zip(horizons, aucs, strict=True)
    }
    when = listing(map(duration, horizons))
    remarks = {
        f"In {count(len(once.outcome), 'unseen patient')}. Dots are equal groups, with 95% intervals.": True,
        _FITTED_LEVEL: not evaluation.tests_calibration,
        f"The model and this follow-up do not support {listing(lacking, last='or')}.": lacking,
    }
    return [
        finding(f"At {when}, the AUC is {listing(f'{auc.value:.2f}' if auc else 'unknown' for auc in aucs)}."),
        Plot(f"ROC and calibration at {when}", validation.roc_and_calibration(panels)),
        note(" ".join(those_that_apply(remarks))),
    ]


def calibration(
    evaluation: Evaluation, months: float, over_time: bool = True, measure: str = "Survival"
) -> list[Block]:
    """The calibration plot at `months` and, with `over_time`, the scaled Brier score."""
    groups = evaluation.calibration(months)
    measures = evaluation.by_horizon[months]
    undrawn = len(evaluation.once.outcome) - groups["patients"].sum()
    overall = _FITTED_LEVEL
    if evaluation.tests_calibration:
        slope, ratio = (interval(measures.get(key)) for key in _OF_CALIBRATION)
        overall = f"Slope {slope}; observed / expected {ratio}."
    plot = validation.calibration(groups, evaluation.once.risk_at(months), _risk_name(months))
    return [
        finding(calibration_verdict(evaluation, months, measure)),
        Plot(f"Calibration at {duration(months)}", plot, half=True),
        *(_over_time(evaluation, "scaled_brier", "Scaled Brier score") if over_time else []),
        Grid(f"Calibration groups at {duration(months)}", groups.round(3), shown=False),
        note(
            f"{overall} In the calibration plot, dots are equal groups of patients, with 95% intervals; grey bars show "
            "where the predictions lie."
            + (f" Groups with no one followed this long ({count(undrawn, 'patient')}) have no dot." if undrawn else "")
        ),
    ]


def decisions(evaluation: Evaluation, months: float, scores: Sequence[Ranking] = ()) -> list[Block]:
    """The decision curve and the thresholds at which the model helps; then the same beside stages and `scores`."""
    curves = decision_curves(evaluation, months)
    label = evaluation.labels[ENSEMBLE]
    band = np.array([[e.value, e.low, e.high] if e else [np.nan] * 3 for e in curves.model]).T
    plot = validation.decision_curves(curves.thresholds, {label: band} | curves.others)
    said = "does not clearly beat acting on all or on none"
    if curves.useful:
        low, high = map(percent, curves.useful)
        said = f"beats acting on all or on none where one would act at a risk of {low} to {high}"
    table = pd.DataFrame(
        {"Threshold": curves.thresholds, label: [interval(e, 3) for e in curves.model]} | curves.others
    )
    beside_staging = staging.decisions(evaluation, scores, months)
    return [
        finding(f"For the {_risk_name(months)}, using the model {said}."),
        Plot(
            f"Decision curve at {duration(months)}",
            plot,
            supplementary=any(isinstance(b, Plot) for b in beside_staging),
        ),
        Grid("Net benefit", table.round(3), shown=False),
        note(
            "Net benefit counts true alarms per patient, less false alarms weighted by the odds at which one would act."
        ),
        *beside_staging,
    ]


def demographics(cohort: Cohort) -> list[tuple[Variable, Floats]]:
    """The predictors by which a report checks fairness, each with its values."""
    predictors = zip(cohort.variables, cohort.values.T, strict=True)
    return [(variable, values) for variable, values in predictors if variable.concept in ("sex", "age")]


def by_group(title: str, evaluations: dict[str, Evaluation], months: float | None) -> list[Block]:
    """The main measures within each subgroup, centre or period."""
    rows = []
    c_indices = dict[str, Estimate]()
    calibrated = all(part.tests_calibration for part in evaluations.values())
    titles = {"auc": "AUC"} | (_OF_CALIBRATION if calibrated else {})
    for name, part in evaluations.items():
        measures = part.by_horizon.get(months or 0, {})
        c_indices |= {name: part.metrics["c_index"]} if "c_index" in part.metrics else {}
        figures = (c_indices.get(name), *(measures.get(key) for key in titles))
        rows.append((name, len(part.once.outcome), part.once.outcome.events, *map(interval, figures)))
    table = pd.DataFrame(rows, columns=["Group", "Patients", "Events", "C-index", *titles.values()])
    when = f"{'AUC and calibration are' if calibrated else 'AUC is'} at {duration(months)}." if months else ""
    skipped = (
        f" {count(len(rows) - len(c_indices), 'group')} with under {LEAST_EVENTS} events cannot be measured."
        if len(rows) > len(c_indices)
        else ""
    )
    plots = [Plot(title, forest.estimates(c_indices, "C-index (0.5 is chance)", 0.5, lead=False))] if c_indices else []
    return [
        *plots,
        Grid(title, table),
        note(f"{when}{skipped}"),
    ]
