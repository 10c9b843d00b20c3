"""The methods and limitations, written from a study's own settings and data."""

import platform
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.protocols import get_protocol
from hlpl_core.report.blocks import Block, Grid, Text, those_that_apply
from hlpl_core.report.sections.cohort import needed_patients
from hlpl_core.report.sections.one_year import IMPUTATIONS
from hlpl_core.report.sections.risk_factors import drifting
from hlpl_core.report.sections.training import how_tested
from hlpl_core.select.selection import METHODS
from hlpl_core.study.engine import Study
from hlpl_core.study.evaluation import Evaluation
from hlpl_core.wording import count, duration, in_sentence, listing

MEASURES = (
    "Discrimination was measured by Harrell's and Uno's C and the time-dependent AUC, accuracy by the Brier score, "
    "calibration by its slope and the ratio of observed to expected risk, and usefulness by net benefit, with "
    "inverse-probability-of-censoring weights. Intervals are from 1,000 bootstrap resamples of patients, and from the "
    "Cox model's standard error for the slope."
)
_SCALED = {"standard": "standardised", "robust": "scaled by their quartiles", "rank": "turned into ranks"}
_COMBINED = {
    "mean": "their survival curves were averaged",
    "scores": "their scores were scaled to their ranges and averaged",
    "stack": "a logistic model combined them",
}
_CUTS = {"thirds": "thirds", "quartiles": "the quartiles", "youden": "Youden's index"}
_LIBRARIES = ("hlpl", "numpy", "pandas", "scipy", "scikit-learn", "scikit-survival", "torch")


def methods(study: Study) -> list[Block]:
    cohort, model = study.cohort, study.model
    protocol = get_protocol(model.card.protocol)  # after any search
    prepare, screen, learners = protocol.prepare, protocol.screen, model.ensemble.members
    outliers = {"cap": "capped", "remove": "removed with their patients from training"}.get(prepare.outliers)
    gaps = np.isnan(cohort.values).any()
    data = {
        (
            "We analysed "
            f"{cohort.summary.replace('median follow-up', 'with a median follow-up (reverse Kaplan-Meier) of')}, "
            f"and {count(len(cohort.variables), 'candidate predictor')}."
        ): True,
        (
            "Competing events were treated as censoring in the models, which therefore predict net risk; descriptive "
            "curves show cumulative incidence."
        ): model.card.competing_events,
        "Skewed measurements were log-transformed.": prepare.log_skewed,
        f"Continuous values beyond {prepare.z_limit:g} standard deviations were {outliers}.": outliers,
        (
            f"Missing values were imputed {prepare.imputations} times by chained equations with predictive mean "
            "matching, including the outcome."
        ): gaps and prepare.imputations,
        (
            "Missing values were imputed by "
            f"{IMPUTATIONS[prepare.imputation]}{f' (k = {prepare.neighbours})' * (prepare.imputation == 'neighbours')}."
        ): gaps and not prepare.imputations,
        "No predictor had a missing value.": not gaps,
        (
            f"Variables missing in over {prepare.variable_missing:.0%}, then patients missing over "
            f"{prepare.patient_missing:.0%}, were left out of training."
        ): min(prepare.variable_missing, prepare.patient_missing) < 1,
        f"{listing(v.label for v in cohort.variables if v.derived_from)} were derived from the recorded values.": any(
            v.derived_from for v in cohort.variables
        ),
        "Unseen patients were imputed from averages of ten or more training patients.": gaps,
        (
            f"Numbers were {_SCALED[prepare.scaling]}, and "
            f"categories coded as indicators{', with stages kept in order' * prepare.keep_order}."
        ): True,
        f"Levels with under {prepare.rare_level} patients were pooled.": prepare.rare_level,
        f"Restricted cubic splines were used for {listing(protocol.named.splines, 20)}.": protocol.named.only
        and protocol.named.splines,
    }
    ensemble, search = model.ensemble, study.protocol.search
    screening = f"Variables were selected by {in_sentence(METHODS[screen.method])}"
    if screen.method == "cox":
        screening = (
            f"Variables were screened by univariable{' and then multivariable' * screen.multivariable} Cox "
            f"regression (Efron's ties, Wald p < {screen.alpha:g})"
        )
    screening += f" and a variance inflation factor of at most {screen.vif_limit:g}" if screen.vif_limit else ""
    names, selects = listing((in_sentence(member.label) for member in learners), 10), screen.method != "none"
    share = f" with a share of {ensemble.alpha:.2f} for the machine learners" * bool(study.alpha_scores)
    modelling = {
        (
            f"Every combination of {len(search.imputations)} imputations, {len(search.selectors)} selectors and "
            f"{len(study.protocol.learners)} classifiers was cross-validated, and the default was kept unless "
            "another's AUC was a standard error higher; this choice was repeated inside each outer fold."
        ): study.search,
        f"{screening}, and the learners were given the {count(len(model.used_variables), 'variable')} kept.": selects
        and study.selected_only,
        f"{screening}; this was for description, and every variable entered the model.": selects
        and not study.selected_only,
        (
            f"K-means on the variables kept gave {count(len(ensemble.features.clustering.centres), 'cluster')}, which "
            "were a further input."
        ): ensemble.features.with_clusters,
        (
            "Established directions of risk in liver cancer served as prior means and monotone constraints, and were "
            "summed in a clinical index that was also an input."
        ): ensemble.features.sums.size,
        f"The learners were {names}, and {_COMBINED[protocol.fusion.combine]}{share}.": len(learners) > 1,
        f"There was one learner: {names}.": len(learners) == 1,
        "Each learner's settings were tuned by cross-validation.": protocol.tune,
        (
            f"Classifiers learnt {len(model.timeline.class_names)} survival classes, weighted for any "
            f"censoring{' and for class size' * protocol.class_weights}."
        ): any(member.link.form == "softmax" for member in learners),
        f"Training rows were randomly {protocol.resample}sampled to equal classes.": protocol.resample != "none",
        (
            f"Calibration, weights and risk-group cut-offs ({_CUTS[protocol.fusion.groups]}) were fitted to "
            "out-of-fold predictions."
        ): True,
    }
    testing = {
        (
            f"{how_tested(study).replace('Tested', 'The model was tested', 1)} Preparation, selection and the "
            "learners were fitted to training patients alone."
        ): True,
        MEASURES: True,
        (
            "Since cross-validated predictions are not independent, variances were multiplied by "
            f"{study.evaluation.inflation:.2f}, one plus the share of the predictions' spread that is due to the "
            "training sample; log-rank statistics of risk groups were divided by the same."
        ): study.evaluation.inflation > 1.005,
        "Predictions were explained by permutation Shapley values.": True,
    }
    parts: dict[str, dict[str, Any]] = {"Data.": data, "Model.": modelling, "Evaluation.": testing}
    return [Text(" ".join(those_that_apply(said)), lead=lead) for lead, said in parts.items()]


def data_limitations(cohort: Cohort, evaluation: Evaluation) -> list[str]:
    missing, tested = np.isnan(cohort.values), evaluation.once.outcome
    heavy = [v.label for v, share in zip(cohort.variables, missing.mean(axis=0), strict=True) if share > 0.3]
    topics = {notice.topic for notice in cohort.notices if notice.severity != "changed"}
    dropped = sum(cohort.dropped.values())
    said = {
        "The data are simulated, and say nothing about real patients.": cohort.simulated,
        (
            f"Performance rests on {count(tested.events, 'event')}; under 100, calibration in particular is imprecise."
        ): tested.events < 100,
        f"Over 30% of values are missing, and were imputed, for {listing(heavy)}.": heavy,
        (
            "Missingness itself predicts the outcome, so values are unlikely to be missing at random."
        ): "Telling missingness" in topics,
        (
            "A column that looks like a restatement of the outcome was kept at the user's request, which flatters "
            "every figure."
        ): "Leaks the outcome" in topics,
        (
            "The moment of prediction was not stated, so some predictors may have been recorded after it."
        ): not cohort.settings.moment,
        (
            f"{count(dropped, 'row')} of the file {'was' if dropped == 1 else 'were'} left out, which may select "
            "the patients."
        ): dropped > 0.05 * len(cohort),
        (
            f"{1 - cohort.outcome.event.mean():.0%} of patients were censored; the analysis assumes that censoring "
            "says nothing of their prognosis."
        ): cohort.settings.timed and cohort.outcome.event.mean() < 0.7,
        (
            "Predictions are net risks, as if no one could have a competing event first; real risks are lower."
        ): cohort.outcome.competing is not None,
        (
            "Treatment was chosen, not randomised; neither its hazard ratio nor its Shapley value is an effect."
        ): cohort.treatment,
    }
    return those_that_apply(said)


def limitations(study: Study, external: bool) -> list[Block]:
    needed, changing = (
        needed_patients(study.stages).patients,
        drifting(study.stages.screened.model) if study.cohort.settings.timed else [],
    )
    said = {
        "The model is not clearly better than chance.": study.model.card.no_better_than_chance,
        "The model has not been validated in another cohort, where performance is usually lower.": not external,
        (
            f"Riley's criteria call for {needed:,} patients, and the model was trained on "
            f"{study.model.card.patients:,}."
        ): needed > study.model.card.patients,
        f"Follow-up supports no prediction beyond {duration(study.model.timeline.limit)}.": True,
        f"Hazards may not be proportional for {listing(changing)}.": changing,
    }
    return [Text(line) for line in those_that_apply(said) + data_limitations(study.cohort, study.evaluation)]


def provenance(cohort: Cohort, seed: int, more: dict[str, str]) -> list[Block]:
    facts = more | {
        "File": cohort.name,
        "Data fingerprint": cohort.fingerprint,
        "Seed": str(seed),
        "Python": platform.python_version(),
    }
    facts |= {name: version(name) for name in _LIBRARIES} | {
        "xgboost": version("xgboost" if platform.system() == "Darwin" else "xgboost-cpu")
    }
    return [Grid("What is needed to rerun this", pd.DataFrame(facts.items(), columns=["Item", "Value"]))]
