"""What a second cohort adds to a report: its part of the methods, and of the limitations."""

import numpy as np

from hlpl_core.report.blocks import Text, those_that_apply
from hlpl_core.report.sections import methods_data, methods_measures
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.report.sections.validation import calibration_verdict
from hlpl_core.study.external.validation import Validation
from hlpl_core.wording import count, duration, listing, percent

_OFTEN_OUTSIDE = 0.1


def method(external: Validation) -> Text:
    """For a report that has already described the model."""
    cohort = external.cohort
    applied = f"The final model was applied unchanged to {external.name} ({cohort.summary}). {cohort.outcome_account}"
    return Text(" ".join([applied, *_how_judged(external)]), lead="External validation.")


def method_alone(external: Validation) -> Text:
    """For a report of the validation alone, which must say where the model came from."""
    model = external.model
    card = external.model.card
    said = {
        f"A model of the protocol '{card.protocol['name']}' was applied unchanged. {card.basis}": not card.published,
        f"{card.basis} It was applied unchanged.": card.published,
        (
            "That recalibration updated the level of the hazard, its trend over time and the slope, each shrunk "
            f"towards no change, up to {duration(model.timeline.limit)}."
        ): model.ensemble.update,
    }
    return Text(" ".join([*those_that_apply(said), *_how_judged(external)]))


def _how_judged(external: Validation) -> list[str]:
    model = external.model
    timed = external.cohort.settings.timed
    gappy = [model.variables[p].label for p in model.inputs if np.isnan(external.values[:, p]).any()]
    said = {
        methods_data.status_at(model.timeline.limit): not timed,
        f"Gaps in {listing(gappy, 8)} were filled from the model's averages of development patients.": gappy,
    }
    return those_that_apply(said) + methods_measures.sentences(external.evaluation, timed)


def _outside(external: Validation) -> list[str]:
    """The measurements that often lie beyond what the model has seen."""
    found = []
    for p in external.model.inputs:
        match = external.matches[p]
        seen = external.model.summaries[p].quantiles
        if seen and (share := float(np.mean((match.values < seen[0]) | (match.values > seen[-1])))) > _OFTEN_OUTSIDE:
            found.append(f"{match.variable.label} ({percent(share)} of patients)")
    return found


def limitations(external: Validation) -> list[str]:
    """Those that only setting the two cohorts side by side can show."""
    evaluation = external.evaluation
    name = external.name
    outside = _outside(external)
    months = evaluation.main_horizon
    declared = sum(match.declared for match in external.matches)
    checks = [external.metrics.get(key) for key in ("observed_expected", "calibration_slope")]
    verdict = calibration_verdict(evaluation, months, survival_name(external.cohort)) if months else ""
    return those_that_apply(
        {
            f"In {name}, the model is not clearly better than chance.": external.metrics["c_index"].low <= 0.5,
            (
                f"The model is miscalibrated in {name}. {verdict} Recalibrate it before using it in that population."
            ): any(check and not check.low <= 1 <= check.high for check in checks),
            (
                f"In {name}, the model extrapolates: values lie outside the development cohort's 1st to 99th "
                f"percentile for {listing(outside)}."
            ): outside,
            f"In {name}, one value was declared for all patients for {count(declared, 'predictor')}.": declared,
        }
    )
