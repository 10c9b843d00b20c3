"""A study of several cohorts or centres: what was pooled, and how the model did in each when it was left out."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.figures import forest
from hlpl_core.model.card import Estimate
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note, those_that_apply
from hlpl_core.study.engine import Study
from hlpl_core.study.performance.left_out import AcrossCohorts, LeftOut
from hlpl_core.wording import count, duration, listing, percent, ratio_with_interval

if TYPE_CHECKING:
    import plotly.graph_objects as go

_FEW_COHORTS = 5
_AVERAGE = "Average (random effects)"


def left_out(tests: LeftOut) -> list[Block]:
    """The C-index and observed / expected of each, with their averages."""
    noun = tests.noun
    ratio = tests.observed_expected
    at = f" at {duration(tests.months)}" if tests.months else ""
    new = f"A new {noun}"
    blocks: list[Block] = [finding(_finding(tests))]
    if tests.c_index.each:
        plot = _forest(tests.c_index, new, "C-index (0.5 is chance)", ratios=False)
        blocks.append(Plot(f"C-index in each {noun} left out", plot))
    if ratio.each:
        plot = _forest(ratio, new, "Observed / expected (log scale)", ratios=True)
        blocks.append(Plot(f"Observed / expected{at} in each {noun} left out", plot))
    remarks = {
        f"Each {noun} was scored by a model trained on the others alone. Brackets hold 95% intervals.": True,
        f"Risks are{at}, which all of them support. A ratio above 1 means that the model was too hopeful.": at,
        f"No horizon has enough events and follow-up in every {noun}, so risks are not compared.": not at,
        f"“{new}” is a 95% prediction interval.": tests.c_index.prediction,
        f"With three {noun}s it rests on one degree of freedom, and is too wide to be a guide.": (
            tests.c_index.prediction and len(tests.parts) == 3
        ),
        f"With two {noun}s the average is very uncertain, and no prediction interval can be given.": (
            len(tests.parts) == 2
        ),
    }
    table = Grid(f"Performance in each {noun} left out", _table(tests, new))
    return [*blocks, table, note(" ".join(those_that_apply(remarks)))]


def _finding(tests: LeftOut) -> str:
    c_indices = [own.value for own in tests.c_index.each.values()]
    if not c_indices:
        return f"No {tests.noun} has enough events to be measured by itself."
    said = f"With each of {count(len(tests.parts), tests.noun)} left out in turn, the C-index runs from "
    said += f"{min(c_indices):.2f} to {max(c_indices):.2f}"
    ratios = [own.value for own in tests.observed_expected.each.values()]
    if ratios and tests.months:
        said += f", and the risk observed by {duration(tests.months)} is {min(ratios):.2f} to {max(ratios):.2f} times "
        said += "that predicted"
    return f"{said}."


def _summaries(measure: AcrossCohorts, new: str) -> dict[str, Estimate]:
    if measure.pooled is None:
        return {}
    if measure.prediction is None:
        return {_AVERAGE: measure.pooled}
    low, high = measure.prediction
    return {_AVERAGE: measure.pooled, new: measure.pooled.model_copy(update={"low": low, "high": high})}


def _forest(measure: AcrossCohorts, new: str, title: str, ratios: bool) -> "go.Figure":
    return forest.meta_analysis(measure.each, _summaries(measure, new), title, ratios)


def _table(tests: LeftOut, new: str) -> pd.DataFrame:
    def ratio(found: Estimate | None) -> str:
        return ratio_with_interval(found.value, found.low, found.high) if found else "–"

    def share(found: Estimate | None) -> str:
        return percent(found.value) if found else "–"

    observed, expected, slopes = map(tests.at_horizon, ("observed_risk", "expected_risk", "calibration_slope"))
    rows = [
        {
            tests.noun.capitalize(): name,
            "Events / patients": f"{part.outcome.events:,} / {len(part.outcome):,}",
            "C-index": interval(tests.c_index.each.get(name)),
            "Observed": share(observed[name]),
            "Expected": share(expected[name]),
            "Observed / expected": ratio(tests.observed_expected.each.get(name)),
            "Calibration slope": interval(slopes[name]),
        }
        for name, part in tests.parts.items()
    ]
    ratios = _summaries(tests.observed_expected, new)
    for name, c_index in _summaries(tests.c_index, new).items():
        figures = {"C-index": interval(c_index), "Observed / expected": ratio(ratios.get(name))}
        rows.append({tests.noun.capitalize(): name} | figures)
    return pd.DataFrame(rows).fillna("")


def shared_predictors(cohort: Cohort) -> pd.DataFrame:
    """A row for each predictor of the first cohort: its column in each, or why it is left out."""
    rows = [
        [name, *(source.columns.get(name, "–") for source in cohort.sources[1:]), cohort.unshared.get(name, "")]
        for name in cohort.sources[0].cohort.predictor_names
    ]
    headers = ["Predictor", *(f"In {name}" for name in cohort.members[1:]), "Left out because"]
    return pd.DataFrame(sorted(rows, key=lambda row: bool(row[-1])), columns=headers)


def each_cohort(cohort: Cohort) -> list[Block]:
    """The flow of patients in each cohort that was pooled, and how its columns were matched."""
    if not cohort.sources:
        return []
    columns = {}
    for stratum, (name, source) in enumerate(zip(cohort.members, cohort.sources, strict=True)):
        outcome = cohort.outcome[np.asarray(cohort.outcome.stratum) == stratum]
        rows = len(source.cohort) + sum(source.cohort.dropped.values())
        figures = {"Rows in the file": rows, "Left out": rows - len(outcome), "Patients analysed": len(outcome)}
        figures["Events"] = outcome.events
        columns[name] = {step: f"{number:,}" for step, number in figures.items()}
        if cohort.settings.timed:
            median = outcome.median_follow_up()
            columns[name]["Median follow-up, months"] = "not reached" if median is None else f"{median:.1f}"
    flow = pd.DataFrame(columns).reset_index(names="Step", allow_duplicates=True)
    return [Grid("Patients of each cohort", flow), Grid("Predictors in each cohort", shared_predictors(cohort))]


def method(study: Study) -> list[Block]:
    members = study.cohort.members
    tests = study.left_out
    has_baselines = study.pipeline.has_baselines
    said = {
        (
            f"We pooled {count(len(members), 'cohort')} ({listing(members, len(members))}), keeping the predictors "
            "that all of them recorded, in the first's units."
        ): members,
        (
            "Each kept its own baseline hazard. Within every training set, a penalised Cox model with a term for each "
            "cohort gave these baselines, and each cohort's follow-up was re-timed to when the average cohort would "
            "have gathered the same baseline hazard. The learners and the exploratory Cox steps used the re-timed "
            "follow-up, so predictions are for an average cohort. Performance and survival curves use the follow-up "
            "as it was recorded."
        ): has_baselines,
        "A yes-or-no model has no baseline, so neither it nor any exploratory step allows for the cohort.": (
            members and not has_baselines
        ),
    }
    if tests:
        ratio = f", and observed / expected at {duration(tests.months)} on the log scale," if tests.months else ""
        said[
            f"The C-index of each {tests.noun} left out was pooled on the logit scale{ratio} by random effects "
            "(restricted maximum likelihood, with Knapp-Hartung intervals). Standard errors came from the bootstrap "
            "intervals."
        ] = tests.c_index.pooled
    sentences = those_that_apply(said)
    return [Text(" ".join(sentences), lead="Several cohorts." if members else "Centres.")] if sentences else []


def limitations(study: Study) -> list[str]:
    members = study.cohort.members
    tests = study.left_out
    noun = tests.noun if tests else "cohort"
    ratios = tests.observed_expected.each if tests else {}
    miscalibrated = [name for name, ratio in ratios.items() if not ratio.low <= 1 <= ratio.high]
    known = len(tests.parts if tests else members)
    said = {
        f"With only {count(known, noun)}, how far hospitals differ is poorly known.": 0 < known < _FEW_COHORTS,
        (
            f"When left out, {listing(miscalibrated)} had another level of risk than was predicted. Recalibrate the "
            "model before using it in a new hospital."
        ): miscalibrated,
        "The cohorts were mixed in testing, so the figures are for these hospitals and not for a new one.": (
            members and not tests
        ),
        (
            "Each predictor is taken to be measured alike, and to have the same effect, in every cohort. Survival "
            "curves, clusters and their tests describe the cohorts together, with no allowance for the cohort."
        ): members,
    }
    return those_that_apply(said)
