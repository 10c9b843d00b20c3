"""The methods and limitations, written from what a study did and found."""

import platform
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.checks import LEAK
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.model.model import Model
from hlpl_core.protocols import get_protocol
from hlpl_core.report.blocks import Block, Grid, Text, about, those_that_apply
from hlpl_core.report.sections import (
    landmarks,
    methods_data,
    methods_inference,
    methods_measures,
    methods_model,
    several_cohorts,
)
from hlpl_core.report.sections.cohort import needed_patients
from hlpl_core.report.sections.risk_factors import drifting
from hlpl_core.report.sections.training import how_tested
from hlpl_core.study.engine import Study
from hlpl_core.study.performance.evaluation import LEAST_EVENTS, Evaluation
from hlpl_core.wording import count, duration, listing

_LIBRARIES = ("hlpl", "numpy", "pandas", "scipy", "scikit-learn", "lifelines", "torch")

_COARSE_MONTHS = 2  # times rounded to whole months need no remark


def methods(study: Study, model_sections: Sequence[str] = ()) -> list[Block]:
    """A paragraph for each stage of training and testing. `model_sections` are those that give the model's results."""
    protocol = get_protocol(study.model.card.protocol)  # after any search
    timed = study.cohort.settings.timed
    testing = [
        how_tested(study).replace("Tested", "The model was tested", 1),
        "Preparation, any selection and the learners were fitted to training patients alone.",
        *methods_measures.sentences(study.evaluation, timed),
        "Predictions were explained by permutation Shapley values.",
    ]
    of_model = [
        *landmarks.method(study.model),
        Text(" ".join(methods_model.sentences(study, protocol)), lead="Model."),
        Text(" ".join(testing), lead="Evaluation."),
    ]
    # The model may select its variables by these steps.
    of_ratios = ["Risk factors", *model_sections] if model_sections else []
    return [
        Text(" ".join(methods_data.sentences(study, protocol)), lead="Data."),
        *several_cohorts.method(study),
        *about(of_ratios, [methods_inference.cox_steps(study.stages)] if timed else []),
        *about(model_sections, of_model),
    ]


def data_limitations(cohort: Cohort, evaluation: Evaluation, model: Model, values: Floats) -> list[str]:
    """Of a cohort that tested `model`. `values` (n, p) are its patients', in the model's variables."""
    outcome = cohort.outcome
    events = evaluation.once.outcome.events
    used = {p: model.variables[p] for p in model.inputs}
    names = {variable.name for variable in used.values()}
    missing = np.isnan(values).mean(axis=0)
    heavy = [variable.label for p, variable in used.items() if missing[p] > 0.3]
    warned = [notice for notice in cohort.notices if notice.severity != "changed"]
    dropped = sum(cohort.dropped.values())
    censored = 1 - outcome.event.mean() - (0 if outcome.competing is None else outcome.competing.mean())
    imprecise = "calibration in particular is" if evaluation.tests_calibration else "its estimates are"
    coarse = cohort.settings.timed and outcome.resolution >= _COARSE_MONTHS
    said = {
        "The data are simulated, and say nothing about real patients.": cohort.simulated,
        f"Performance rests on {count(events, 'event')}; under 100, {imprecise} imprecise.": events < 100,
        f"Over 30% of values are missing, and were imputed, for {listing(heavy)}.": heavy,
        "Missingness itself predicts the outcome, and imputation may not fully allow for that.": (
            any(notice.topic == "Telling missingness" for notice in warned) and missing[list(used)].any()
        ),
        (
            "A column that looks like a restatement of the outcome was kept at the user's request, which flatters "
            "every figure."
        ): any(notice.topic == LEAK and notice.column in names for notice in warned),
        "The moment of prediction was not stated, so some predictors may have been recorded after it.": not (
            cohort.settings.moment or model.card.moment
        ),
        (
            f"{count(dropped, 'row')} of the file {'was' if dropped == 1 else 'were'} left out, which may select "
            "the patients."
        ): dropped > 0.05 * len(cohort),
        (
            f"{censored:.0%} of patients were censored; the analysis assumes that censoring says nothing of their "
            "prognosis."
        ): cohort.settings.timed and censored > 0.3,
        f"Times were recorded in steps of {duration(outcome.resolution)}, so survival in between is not known.": coarse,
        (
            "Some events are at time 0, so times seem to have been rounded down. Survival at each time is then really "
            "that of up to a step later, and is too low."
        ): coarse and outcome.event_by(0).sum() >= LEAST_EVENTS,
        "There were too few competing events to model, so every patient is given the cohort's own rate of them.": (
            model.ensemble.competing and model.ensemble.competing.is_plain
        ),
        "Treatment is a predictor. Unless it was randomised, its part in a prediction is not its effect.": (
            model.card.treatment_column in names
        ),
    }
    return those_that_apply(said)


def _horizon_limit(study: Study) -> str:
    """Where predictions end, and why."""
    timeline = study.model.timeline
    limit = duration(timeline.limit)
    if timeline.yes_or_no:
        return f"The model gives one probability, at {limit}, and says nothing of other times."
    if timeline.offered and study.pipeline.y[study.pipeline.rows].reach >= max(timeline.offered):
        return f"The protocol ends predictions at {limit}."
    return f"Follow-up supports no prediction beyond {limit}."


def limitations(study: Study, external: bool, model_sections: Sequence[str] = ()) -> list[Block]:
    """`external` says that the report also validates the model in another cohort. See `methods` for the sections."""
    model = study.model
    cohort = study.cohort
    needed = needed_patients(study.stages).patients
    changing = drifting(study.stages.screened.model) if cohort.settings.timed else []
    validated = external or any(evidence.external for evidence in model.card.evidence)
    said = {
        "The model is not clearly better than chance.": model.card.no_better_than_chance,
        "The model has not been validated in another cohort, where performance is usually lower.": not (
            validated or cohort.members
        ),
        "The final model has not been validated outside the cohorts that it was trained on.": (
            cohort.members and not validated
        ),
        "Its calibration is untested, since random folds cannot test it.": not (
            validated or study.evaluation.tests_calibration
        ),
        f"Riley's criteria call for {needed:,} patients, and the model was trained on {model.card.patients:,}.": (
            needed > model.card.patients
        ),
        _horizon_limit(study): True,
    }
    drift = f"In the exploratory Cox model, hazards may not be proportional for {listing(changing)}."
    of_data = several_cohorts.limitations(study) + data_limitations(cohort, study.evaluation, model, cohort.values)
    return [
        *about(model_sections, map(Text, those_that_apply(said))),
        *([Text(drift)] if changing else []),
        *map(Text, of_data),
    ]


def provenance(cohort: Cohort, seed: int, more: dict[str, str]) -> list[Block]:
    facts = more | {
        "File": cohort.name,
        "Data fingerprint": cohort.fingerprint,
        "Seed": str(seed),
        "Python": platform.python_version(),
    }
    members = zip(cohort.members, cohort.sources, strict=False)
    facts |= {f"Fingerprint of {name}": source.cohort.fingerprint for name, source in members}
    facts |= {name: version(name) for name in _LIBRARIES}
    return [Grid("What is needed to rerun this", pd.DataFrame(facts.items(), columns=["Item", "Value"]))]
