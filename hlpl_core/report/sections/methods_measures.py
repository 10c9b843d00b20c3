"""The methods' account of performance, read from the measures that exist."""

from hlpl_core.report.blocks import those_that_apply
from hlpl_core.report.sections.training import c_index_name, censored_by
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.wording import listing


def sentences(evaluation: Evaluation, timed: bool) -> list[str]:
    """`timed` says that the cohort has follow-up times."""
    metrics = evaluation.metrics
    yes_or_no = evaluation.timeline.yes_or_no
    discrimination = {
        c_index_name(evaluation): timed,
        "Uno's C": "uno_c" in metrics,
        "the time-dependent AUC": "auc" in metrics and timed,
        "the AUC, which for a yes-or-no outcome is also the C-index": not timed,
    }
    calibration = {
        "its slope": "calibration_slope" in metrics,
        "the ratio of observed to expected risk": "observed_expected" in metrics,
    }
    measured = {
        f"discrimination by {listing(those_that_apply(discrimination))}": True,
        "overall accuracy by the Brier score": "brier" in metrics,
        f"calibration by {listing(those_that_apply(calibration))}": any(calibration.values()),
        "usefulness by net benefit": evaluation.main_horizon,
    }
    fitted = "logistic" if yes_or_no else "Cox" if evaluation.outcome.competing is None else "Fine-Gray"
    slope = f", and for the slope from a {fitted} model's standard error"
    tests = "log-rank" if evaluation.outcome.competing is None else "Gray's"
    scaled = "" if yes_or_no else f"; {tests} statistics of risk groups were divided by the same"
    said = {
        f"We measured {'; '.join(those_that_apply(measured))}.": True,
        "Measures at a horizon allow for censoring, by inverse-probability weights.": (
            evaluation.horizons and censored_by(evaluation, evaluation.horizons[-1])
        ),
        "In every measure a competing event was a known outcome, and not censoring.": (
            evaluation.outcome.competing is not None
        ),
        (
            "No calibration slope or ratio of observed to expected risk is given, since the model is calibrated to "
            "this cohort, which puts them near 1 by construction."
        ): not evaluation.tests_calibration,
        f"Intervals are from 1,000 bootstrap resamples of patients{slope if calibration['its slope'] else ''}.": True,
        (
            "Since the folds share training patients, variances were multiplied by "
            f"{evaluation.inflation:.2f}, one plus the share of the predictions' spread that is due to the "
            f"training sample{scaled}."
        ): evaluation.inflation > 1.005,
    }
    return those_that_apply(said)
