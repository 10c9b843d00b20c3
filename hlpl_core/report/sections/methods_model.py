"""The methods' account of the model, read from the model that was fitted."""

import numpy as np

from hlpl_core.learners import get_learner
from hlpl_core.protocols import Protocol
from hlpl_core.report.blocks import those_that_apply
from hlpl_core.report.sections.training import given_variables
from hlpl_core.select.selection import METHODS
from hlpl_core.study.engine import Study
from hlpl_core.study.performance.schemes import SINGLE_FIT
from hlpl_core.wording import count, duration, in_sentence, listing

_COMBINED = {
    "mean": "their predictions were averaged",
    "scores": "their scores were scaled to their ranges and averaged",
    "stack": "a logistic model combined them",
}
_CUTS = {"thirds": "thirds", "quartiles": "the quartiles", "youden": "Youden's index"}


def sentences(study: Study, protocol: Protocol) -> list[str]:
    """`protocol` is the study's once any search has settled it."""
    return [
        *_search(study),
        *_selection(study, protocol),
        *_added_inputs(study, protocol),
        *_learners(study, protocol),
        *_calibration(study, protocol),
    ]


def has_classifiers(study: Study) -> bool:
    return any(member.link.form == "softmax" for member in study.model.ensemble.members)


def _search(study: Study) -> list[str]:
    if not study.search:
        return []
    scheme = study.protocol.evaluation.scheme
    tested = "The choice was repeated without each set of test patients."
    if scheme in SINGLE_FIT:
        tested = "The choice was made in the training set."
    elif scheme == "cross-validation":
        tested = "The choice was made on the patients who also tested the model, which flatters it."
    return [
        f"We cross-validated {count(len(study.search.scores), 'combination')} of imputation, selection and "
        "classifier, and kept the default unless another's AUC was a standard error higher.",
        tested,
    ]


def _selection(study: Study, protocol: Protocol) -> list[str]:
    screen = protocol.screen
    given = given_variables(study)
    cox = screen.method == "cox"
    steps = {
        "the univariable Cox step": cox and screen.univariable,
        "the multivariable Cox step": cox and screen.multivariable and _second_step_decided(study),
        f"the method '{METHODS[screen.method]}'": screen.method not in ("cox", "none"),
        f"a variance inflation factor of at most {screen.vif_limit or 0:g}": screen.vif_limit,
    }
    how = listing(those_that_apply(steps))
    if not how or screen.inputs == "all":
        return [f"The model was given {given}, with no selection."]
    if not study.selected_only:
        return [f"Cross-validation did not clearly favour selecting variables, so the model was given {given}."]
    kept = study.search.kept.get(screen.method) if study.search else study.pipeline.selection.kept
    if kept == []:
        return [f"Selection kept no variable, so the model was given {given}."]
    return [f"After selection by {how}, the model was given {given}."]


def _second_step_decided(study: Study) -> bool:
    """Where it keeps nothing, the selection falls back on the first step."""
    return bool(study.pipeline.screened.kept or not study.pipeline.screened.passed)


def _added_inputs(study: Study, protocol: Protocol) -> list[str]:
    model = study.model
    features = study.model.ensemble.features
    said = []
    if study.stages.has_clusters and not study.by_landmark:
        basis = "kept by" if study.stages.screened.kept else "that came nearest to passing"
        use = "as a further input" if features.with_clusters else "for description only"
        clusters = count(len(features.clustering.centres), "cluster")
        said.append(f"K-means on the variables {basis} the Cox steps gave {clusters}, {use}.")
    directions = np.abs(study.pipeline.training(features, model.timeline).directions[: len(features.columns)])
    uses = {
        "as the prior means of penalised Cox": "ridge_cox" in protocol.learners and directions.any(),
        "as monotone constraints on boosting": "survival_boosting" in protocol.learners and directions.max() >= 0.5,
        "as the weights of a clinical index that was a further input": features.sums.size,
    }
    if served := those_that_apply(uses):
        said.append(f"Established directions of risk in liver cancer served {listing(served)}.")
    return said


def _learners(study: Study, protocol: Protocol) -> list[str]:
    ensemble = study.model.ensemble
    timeline = study.model.timeline
    members = ensemble.members
    names = listing((in_sentence(member.label) for member in members), 10)
    share = f", with a share of {ensemble.alpha:.2f} for the machine learners" if study.alpha_scores else ""
    tuned = [in_sentence(m.label) for m in members if protocol.tune and len(get_learner(m.name).candidates) > 1]
    target = f"{len(timeline.class_names)} survival classes"
    if timeline.yes_or_no:
        target = f"whether the event happened within {duration(timeline.limit)}"
    censored = not study.pipeline.prepared.outcome.classes(timeline.edges)[1].all()
    weights = listing(those_that_apply({"censoring": censored, "class size": protocol.class_weights}))
    classifies = has_classifiers(study)
    said = {
        f"The learners were {names}, and {_COMBINED[protocol.fusion.combine]}{share}.": len(members) > 1,
        f"There was one learner: {names}.": len(members) == 1,
        f"The settings of {listing(tuned, 10)} were tuned by cross-validation.": tuned,
        f"The target of classification was {target}{f', weighted for {weights}' if weights else ''}.": classifies,
        f"Training rows were randomly {protocol.resample}sampled to equal classes, by means of weights.": (
            classifies and protocol.resample != "none"
        ),
    }
    return those_that_apply(said)


def _calibration(study: Study, protocol: Protocol) -> list[str]:
    ensemble = study.model.ensemble
    gives_hazards = any(member.link.form != "softmax" for member in ensemble.members)
    said = {
        "Scores were turned into probabilities by a Cox model of out-of-fold scores, with Efron's baseline hazard.": (
            gives_hazards
        ),
        "Class probabilities were calibrated on out-of-fold predictions.": has_classifiers(study),
        "The combined score was calibrated again, with a slope that may change over follow-up.": (
            ensemble.combiner.recalibration
        ),
        "A logistic model of out-of-fold predictions gave the final probability.": (
            protocol.fusion.combine == "stack" and len(ensemble.members) == 1
        ),
        (
            "The learners modelled the event's cause-specific hazard. That of the competing event came from "
            f"{_competing_model(study, protocol)}, and the two were combined into cumulative incidence."
        ): ensemble.competing,
        f"Risk groups were cut at {_CUTS[protocol.fusion.groups]} of out-of-fold predictions.": True,
    }
    return those_that_apply(said)


def _competing_model(study: Study, protocol: Protocol) -> str:
    if (competing := study.model.ensemble.competing) and competing.is_plain:
        return "the cohort as a whole, as it was too rare to model"
    return f"a {'penalised ' if protocol.competing_learner == 'ridge_cox' else ''}Cox model of the same variables"
