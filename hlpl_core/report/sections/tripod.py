"""The TRIPOD+AI checklist (Collins et al., BMJ 2024), with what the software can fill in. Topics are paraphrased."""

import numpy as np
import pandas as pd

from hlpl_core.model.equation import Equation
from hlpl_core.report.blocks import Block, Grid, note, those_that_apply
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.report.sections.methods_model import has_classifiers
from hlpl_core.report.sections.training import how_tested
from hlpl_core.report.sections.validation import demographics
from hlpl_core.study.engine import Study
from hlpl_core.wording import count, duration, in_sentence, listing

_AUTHORS = "For the authors"


def _imbalance(study: Study) -> str:
    protocol = study.protocol
    ways = {"Class weights": protocol.class_weights, f"{protocol.resample}sampling": protocol.resample != "none"}
    if not any(ways.values()) or not has_classifiers(study):
        return "Classes were not rebalanced"
    return f"{listing(those_that_apply(ways)).capitalize()}, undone in the probabilities by calibration"


def _fairness(study: Study) -> str:
    labels = [variable.label.lower() for variable, _ in demographics(study.cohort)]
    if not labels:
        return f"Not assessed: no predictor was recognised as sex or age. {_AUTHORS}"
    return f"Validation: performance by {listing(labels)}"


def _differences(study: Study, external: bool) -> str:
    scheme = study.protocol.evaluation.scheme
    if external:
        return "External validation: case mix"
    if study.cohort.members:
        return "Patients: the characteristics of each cohort"
    if scheme in ("date", "centre"):
        return f"One cohort, divided by {scheme}. How the parts differ: for the authors"
    return "One cohort, divided at random"


def checklist(study: Study, external: bool) -> list[Block]:
    """`external` says that the report also validates the model in another cohort."""
    cohort = study.cohort
    model = study.model
    moment = f"Predicted {model.card.moment}. " if model.card.moment else ""
    limit = duration(model.timeline.limit)
    horizons = f"Horizons up to {limit}"
    output = f"A curve of {in_sentence(survival_name(cohort, study.protocol))}"
    if model.timeline.yes_or_no:
        horizons = f"One horizon, {limit}"
        output = f"One probability, at {limit}"
    tested = study.evaluation.once.outcome
    items = [
        ("1", "Title", _AUTHORS),
        ("2", "Abstract", _AUTHORS),
        ("3", "Background, intended use and health inequalities", _AUTHORS),
        (
            "4",
            "Objectives",
            f"Development and {'internal and external' if external else 'internal'} validation of a prognostic model",
        ),
        ("5", "Source and dates of the data", "Simulated data" if cohort.simulated else cohort.credit or _AUTHORS),
        (
            "6",
            "Setting, eligibility and treatments",
            _AUTHORS + ("; rows left out are in Patients" if cohort.dropped else ""),
        ),
        ("7", "Data preparation", "Methods; Data handling"),
        (
            "8",
            "Outcome",
            f"{cohort.outcome_account} {horizons}. How it was assessed: for the authors",
        ),
        (
            "9",
            "Predictors",
            f"{moment}{count(len(cohort.variables), 'candidate')}, in Table 1. How they were measured: for the authors",
        ),
        ("10", "Sample size", "Patients: Riley's criteria"),
        ("11", "Missing data", "Methods; Table 1" if np.isnan(cohort.values).any() else "None among the predictors"),
        ("12", "Analytical methods", f"Methods. {how_tested(study)}"),
        ("13", "Class imbalance", _imbalance(study)),
        ("14", "Fairness", _fairness(study)),
        ("15", "Model output", f"{output}; risk groups cut on out-of-fold predictions"),
        (
            "16",
            "Differences between training and evaluation data",
            _differences(study, external),
        ),
        ("17", "Ethical approval", _AUTHORS),
        (
            "18",
            "Funding, conflicts, protocol, registration, data and code",
            f"{_AUTHORS}; settings and versions are in Rerunning",
        ),
        ("19", "Patient and public involvement", _AUTHORS),
        ("20", "Flow and characteristics of participants", "Patients"),
        (
            "21",
            "Participants and events in each analysis",
            f"{model.card.patients:,} patients and {model.card.events:,} events in the final fit; "
            f"{len(tested):,} and {tested.events:,} in internal validation",
        ),
        ("22", "Full model", "The .hlpl file" + ("; Model: equation" if Equation.of(model) else "")),
        ("23", "Performance, with intervals and across groups", "Validation"),
        ("24", "Model updating", "None"),
        ("25", "Interpretation", _AUTHORS),
        ("26", "Limitations", "Limitations; to be completed by the authors"),
        ("27", "Use in current care", "Unknown and impossible values are imputed and noted. The rest: for the authors"),
    ]
    return [
        Grid("TRIPOD+AI checklist", pd.DataFrame(items, columns=["Item", "Topic", "Where, or what"])),
        note(
            "Topics are paraphrased and sub-items merged; a journal will want the official form (Collins et "
            "al., BMJ 2024)."
        ),
    ]
