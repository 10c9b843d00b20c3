"""The trained model and its learners."""

import numpy as np
import pandas as pd

from hlpl_core.clinical.dictionary import STAGING_SYSTEMS
from hlpl_core.figures import forest, heat_maps, nomogram, steps
from hlpl_core.model.card import Estimate
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.equation import Equation
from hlpl_core.report.blocks import Block, Grid, Plot, Text, interval, note, supplementary, those_that_apply
from hlpl_core.study.engine import COMMONEST, Study
from hlpl_core.study.papers.tuning import tuned_settings
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.wording import capitalised, count, percent

_MEASURES = {"c_index": "C-index", "accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}
_SETTINGS = {
    "penalty": "Ridge penalty",
    "stiffness": "Penalty on the weights",
    "leaf": "Fewest patients in a leaf",
    "share": "Share of features tried at a split",
    "noise": "Noise added to the inputs, in SD",
    "cost": "Cost of an error, C",
    "depth": "Depth of a tree",
}
CLASS_MEASURES = "Precision, recall and F1 are macro-averages; their micro-averages all equal accuracy."
_OF_THE_EVENT = "Precision, recall and F1 are those of the event."


def censored_by(evaluation: Evaluation, months: float) -> bool:
    """Whether anyone's status at that time is unknown, so that the others are weighted to stand in."""
    return not evaluation.outcome.censoring_weights(months).all()


def c_index_name(evaluation: Evaluation) -> str:
    return "Harrell's C" if evaluation.outcome.competing is None else "Wolbers' C"


def given_variables(study: Study) -> str:
    """How many of the candidates the learners saw, in words."""
    model = study.model
    given = len(np.unique(model.preparation.owners[model.ensemble.features.columns]))
    if given < len(model.variables):
        return f"{given} of the {len(model.variables)} variables"
    return {1: "the one variable", 2: "both variables"}.get(given, f"all {given} variables")


def headline(c_index: Estimate, simulated: bool) -> str:
    patients = count(c_index.n, "unseen simulated patient" if simulated else "unseen patient")
    figure = f"C-index {c_index.value:.2f} (95% interval {c_index.low:.2f} to {c_index.high:.2f}) in {patients}"
    if c_index.low <= 0.5:
        return f"The model is not clearly better than chance: {figure}. Do not use it for prediction."
    return f"The model tells which of two patients will fare worse {percent(c_index.value)} of the time: {figure}."


def scores_table(scores: dict[str, dict[str, Estimate]]) -> pd.DataFrame:
    rows = [
        {"Model": name} | {title: interval(own.get(key)) for key, title in _MEASURES.items()}
        for name, own in scores.items()
    ]
    return pd.DataFrame(rows)


def learner_scores(study: Study) -> pd.DataFrame:
    labels = study.model.ensemble.labels | {COMMONEST: "Always the commonest class"}
    return scores_table({labels[name]: own for name, own in study.scores.items()})


def how_tested(study: Study) -> str:
    settings = study.protocol.evaluation
    unseen = count(study.metrics["c_index"].n, "patient")
    fitting = "tuning" if study.protocol.tune else "calibration"
    staged = any(variable.concept in STAGING_SYSTEMS for variable in study.cohort.variables)
    repeated = f" and repeated {settings.repeats} times" if settings.repeats > 1 else ""
    parts = "cohorts" if study.cohort.members else "groups of centres"
    return {
        "cross-validation": f"Tested by {settings.folds}-fold cross-validation of every step, on {unseen}.",
        "thorough": f"Tested by {settings.folds}-fold cross-validation, nested{repeated}, on {unseen}.",
        "split": (
            f"Tested on the 15% test set of {unseen}, after {fitting} by {settings.folds}-fold cross-validation in "
            "the 70% training set."
        ),
        "holdout": (
            f"Tested on the 30% test set of {unseen}{', split within stages' if staged else ''}, after {fitting} by "
            f"{settings.folds}-fold cross-validation in the rest."
        ),
        "date": (
            f"Tested on the latest {unseen} ({''.join(study.fold_names).lower()}), with a model of the earlier ones; "
            "the saved model was then fitted to all."
        ),
        "centre": (
            f"Tested on each of {len(study.fold_names)} {parts} in turn ({unseen}), with a model of the others."
        ),
    }[settings.scheme]


def learners(study: Study) -> list[Block]:
    c_indices = {label: study.scores[name]["c_index"] for name, label in study.model.ensemble.labels.items()}
    also = (
        f" In the validation set the C-index is {interval(study.validation['c_index'])}."
        if "c_index" in study.validation
        else ""
    )
    timeline = study.model.timeline
    remarks = {
        f"{how_tested(study)}{also} Brackets hold 95% intervals.": True,
        _OF_THE_EVENT if timeline.yes_or_no else CLASS_MEASURES: "accuracy" in study.metrics,
        "Class measures are weighted for censoring.": (
            "accuracy" in study.metrics and censored_by(study.evaluation, timeline.edges[-1])
        ),
    }
    return [
        Plot("C-index of each learner", forest.estimates(c_indices, "C-index (0.5 is chance)", 0.5)),
        Grid("Performance of each learner", learner_scores(study)),
        note(" ".join(those_that_apply(remarks))),
        *supplementary(_tuned(study)),
    ]


def _tuned(study: Study) -> list[Block]:
    def shown(value: float | None) -> str:
        return "set from the data" if value is None else f"{value:g}"

    rows = [
        (learner, _SETTINGS.get(setting, setting), shown(chosen), ", ".join(map(shown, tried)))
        for learner, setting, chosen, tried in tuned_settings(study).to_numpy()
    ]
    table = pd.DataFrame(rows, columns=["Learner", "Setting", "Chosen", "Tried"])
    said = "These are the final model's. Each was chosen on out-of-fold scores of the training patients."
    return [Grid("Tuned settings", table), note(said)] if rows else []


def classes(study: Study, learner: str = ENSEMBLE) -> list[Block]:
    if "accuracy" not in study.scores[learner]:
        return [Text("No test patient was followed into the last survival class, so the classes cannot be scored.")]
    ours, plain = (study.scores[name]["accuracy"].value for name in (learner, COMMONEST))
    names = study.model.timeline.class_names
    confusion = study.evaluation.confusion(learner)
    return [
        Text(
            f"The model names the right one of {len(names)} survival classes for {percent(ours)} of patients; "
            "always naming the "
            f"commonest class would be right for {percent(plain)}."
        ),
        Plot("Confusion matrix of survival classes", heat_maps.confusion(confusion, study.model.timeline.class_spans)),
        Grid(
            "Confusion matrix",
            pd.DataFrame(confusion.round(1), names, names).reset_index(names="Observed"),
            shown=False,
        ),
        note(
            "Unseen patients whose class is known, weighted to stand in for those censored too early to tell."
            if censored_by(study.evaluation, study.model.timeline.edges[-1])
            else "Unseen patients."
        ),
    ]


def fusion(study: Study) -> list[Block]:
    alpha = study.model.ensemble.alpha
    settings = study.protocol.fusion
    how = "as set" if settings.alpha is not None else "chosen by cross-validation"
    how += " and pulled towards equal weights" * (settings.alpha is None and settings.pull_to_equal > 0)
    inputs = f"The model was given {given_variables(study)}."
    if settings.combine != "mean":
        way = (
            "Each learner's score is scaled to its range, and they are averaged"
            if settings.combine == "scores"
            else "A logistic model of out-of-fold predictions gives the final probability"
        )
        return [Text(f"{way}. {inputs}")]
    shares = f"The machine learners carry {alpha:.0%} of the weight and the network {1 - alpha:.0%}, {how}. "
    both_kinds = len({member.deep for member in study.model.ensemble.members}) > 1
    blocks: list[Block] = [Text(shares + inputs if both_kinds else inputs)]
    if study.alpha_scores:
        measure = "Macro F1" if settings.objective == "f1" else "Log partial likelihood"
        blocks.append(
            Plot(
                "Choice of α", steps.choice_curve(study.alpha_scores, alpha, "α: the machine learners' share", measure)
            )
        )
    return blocks


def equation(written: Equation, measure: str = "") -> list[Block]:
    """`measure` names what the curves show. Without it, the card's words for a patient with no event are used."""
    model = written.model
    terms = written.terms()
    measure = measure or capitalised(model.card.state)
    if model.ensemble.competing:
        return _cause_specific_equations(written)
    horizons = model.timeline.horizons
    link = model.ensemble.members[0].link
    baseline = pd.DataFrame(
        {
            "Months": [f"{m:g}" for m in horizons],
            "Baseline survival": written.survival(np.zeros(1), horizons)[0].round(6),
        }
    )
    spline = (
        " With knots t1 to tk and c(t) = max(x − t, 0)³, spline term j is (c(tj) − c(tk−1) × (tk − tj) / (tk − tk−1) "
        "+ c(tk) × (tk−1 − tj) / (tk − tk−1)) / (tk − t1)²."
    )
    drawable = len(model.used_variables) <= nomogram.MOST_VARIABLES
    return [
        Text(
            f"{measure} at a time = baseline survival at that time, "
            "raised to the power exp(sum of coefficient × term).",
            supplementary=True,
        ),
        Plot("Nomogram", nomogram.nomogram(written, measure))
        if drawable
        else note(f"Name at most {nomogram.MOST_VARIABLES} variables to get a nomogram."),
        Grid("The model's equation", _printed(terms), supplementary=True),
        Grid("Baseline survival", baseline, supplementary=True),
        note(
            f"The coefficients are the Cox model's times {link.slope:.2f}, the shrinkage factor found by "
            "cross-validation." + spline * bool(terms["term"].str.startswith("spline").any())
        ),
    ]


def _cause_specific_equations(written: Equation) -> list[Block]:
    """No one sum of points gives the risk, so there is no nomogram."""
    card = written.model.card
    causes = {card.event_phrase: written, card.competing_name: written.of_competing()}
    baselines = {"Months": written.model.timeline.grid}
    baselines |= {capitalised(name): cause.baseline_hazard.round(6) for name, cause in causes.items()}
    return [
        Text(
            "Each cause's cumulative hazard is its baseline times exp(sum of coefficient × term). In each interval, "
            "those who leave are shared between the causes as their hazards are; the event's shares add up to its risk."
        ),
        *(Grid(f"The equation for {name}", _printed(cause.terms())) for name, cause in causes.items()),
        Grid("Baseline cumulative hazards", pd.DataFrame(baselines)),
        note("The coefficients are those of cause-specific Cox models, shrunk by a factor found by cross-validation."),
    ]


def _printed(terms: pd.DataFrame) -> pd.DataFrame:
    return terms.assign(coefficient=terms["coefficient"].map("{:z.6g}".format)).rename(columns=str.capitalize)
