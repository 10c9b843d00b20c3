"""The methods' account of the data: each sentence is there only if its step changed something."""

import numpy as np

from hlpl_core.cohort.rare_levels import FEWEST_SHOWN, level_counts, pool_levels
from hlpl_core.model.preparation import NumberEncoding
from hlpl_core.protocols import Protocol
from hlpl_core.report.blocks import those_that_apply
from hlpl_core.report.sections.one_year import IMPUTATIONS
from hlpl_core.study.engine import Study
from hlpl_core.wording import count, duration, listing, number

CHAINED_EQUATIONS = "by chained equations that included the outcome"


def sentences(study: Study, protocol: Protocol) -> list[str]:
    """`protocol` is the study's once any search has settled it."""
    return [*_patients(study), *_left_out(study, protocol), *_coding(study, protocol), *_gaps(study, protocol)]


def status_at(months: float) -> str:
    """For a cohort with a yes-or-no outcome, whose horizon is assumed."""
    return f"No follow-up times were used, and the outcome was taken to be the status at {duration(months)}."


def _labels(study: Study, positions: list[int]) -> str:
    return listing((study.model.variables[p].label for p in positions), 8)


def _patients(study: Study) -> list[str]:
    cohort = study.cohort
    card = study.model.card
    summary = cohort.summary.replace("median follow-up", "with a median follow-up (reverse Kaplan-Meier) of")
    derived = [p for p, variable in enumerate(cohort.variables) if variable.derived_from]
    said = {
        f"We analysed {summary}, and {count(len(cohort.variables), 'candidate predictor')}.": True,
        status_at(study.model.timeline.limit): not cohort.settings.timed,
        f"The prediction is made {card.moment}.": card.moment,
        f"We derived {_labels(study, derived)} from the recorded values.": derived,
    }
    return those_that_apply(said)


def _left_out(study: Study, protocol: Protocol) -> list[str]:
    settings = protocol.prepare
    prepared = study.pipeline.prepared
    sparse = np.flatnonzero(~prepared.usable).tolist()
    missing = np.isnan(study.pipeline.X.values[study.pipeline.rows][:, prepared.usable]).mean(axis=1)
    reasons = {
        f"missing over {settings.patient_missing:.0%} of their values": (missing > settings.patient_missing).any(),
        f"a value beyond {settings.z_limit:g} standard deviations": (
            settings.outliers == "remove" and prepared.outliers.any()
        ),
    }
    rows = len(study.pipeline.rows) - len(prepared.rows)
    removed = count(rows, "row" if study.by_landmark else "patient") if rows else ""
    said = {
        (
            f"We left out {count(len(sparse), 'variable')} missing in over {settings.variable_missing:.0%} of "
            f"training patients: {_labels(study, sparse)}."
        ): sparse,
        f"We left {removed} out of training for {' or '.join(those_that_apply(reasons))}.": removed,
    }
    return those_that_apply(said)


def _coding(study: Study, protocol: Protocol) -> list[str]:
    """Of the variables that the model uses."""
    model = study.model
    settings = protocol.prepare
    used = model.used_variables.tolist()
    numbers = {p: own for p in used if isinstance(own := model.preparation.encodings[p], NumberEncoding)}
    scored = [p for p in used if model.variables[p].kind == "ordered" and settings.keep_order]
    indicated = [p for p in used if p not in numbers and p not in scored]
    logged = [p for p, encoding in numbers.items() if encoding.floor is not None and not encoding.transforms]
    curved = [p for p, encoding in numbers.items() if encoding.knots]
    pooled = [p for p in indicated if _has_rare_levels(study, p, settings.rare_level)]
    capped = settings.outliers == "cap" and study.pipeline.prepared.outliers[:, used].any()
    searched = study.pipeline.prepared.cuts
    cuts = [f"{model.variables[p].title} at {number(cut, 10)}" for p, cut in searched.items() if p in used]
    said = {
        f"We log-transformed {_labels(study, logged)}.": logged,
        f"Continuous values beyond {settings.z_limit:g} standard deviations were capped.": capped,
        f"Restricted cubic splines were used for {_labels(study, curved)}.": curved,
        (
            f"We split {listing(cuts, 20)}, where the log-rank statistic was largest. Each cut was searched for again "
            "in every fold, without the test patients."
        ): cuts,
        "Continuous values were turned into ranks.": any(encoding.quantiles for encoding in numbers.values()),
        f"Numbers were {'scaled by their quartiles' if settings.scaling == 'robust' else 'standardised'}.": numbers,
        "Each ordered variable was coded as one score.": scored,
        "Categories were coded as indicators.": indicated,
        (
            f"Rare levels of {_labels(study, pooled)} were pooled, or treated as unknown if the pool would hold "
            f"under {FEWEST_SHOWN} patients."
        ): pooled,
    }
    return those_that_apply(said)


def _has_rare_levels(study: Study, position: int, least: int) -> bool:
    """Levels are pooled twice: the rarest before the study starts, and then by the protocol's own limit."""
    variable = study.model.variables[position]
    if any(given.name == variable.name and given.levels != variable.levels for given in study.source.variables):
        return True
    counts = level_counts(variable, study.pipeline.prepared.raw[:, position])
    return len(pool_levels(variable, counts, least)) < int(np.count_nonzero(counts))


def _gaps(study: Study, protocol: Protocol) -> list[str]:
    settings = protocol.prepare
    prepared = study.pipeline.prepared
    used = study.model.used_variables
    missing = np.isnan(study.pipeline.X.values)
    if not missing.any():
        return ["No predictor had a missing value."]
    if not missing[:, used].any():
        return ["No variable that the model uses had a missing value."]
    in_training = used[np.isnan(prepared.raw[:, used]).any(axis=0)].tolist()
    # Only the plain Cox learner can pool imputations.
    copies = len(prepared.imputed) if "cox" in protocol.learners else 0
    filled_once = not copies or len(protocol.learners) > 1
    way = IMPUTATIONS[settings.imputation]
    if settings.imputation == "neighbours":
        way += f" (k = {settings.neighbours})"
    said = {
        (
            f"For the Cox learner, gaps in {_labels(study, in_training)} were imputed {count(copies, 'time')} "
            f"{CHAINED_EQUATIONS}, and its coefficients were averaged."
        ): in_training and copies,
        (
            f"For {'the other learners' if copies else 'training'}, gaps in {_labels(study, in_training)} were "
            f"imputed once by {way}, without the outcome. So that a gap could not act as a predictor, the fills were "
            "then matched to the recorded values: in their mean for any linear learner, and otherwise in their whole "
            "distribution."
        ): in_training and filled_once,
        "Unseen patients' gaps were filled from averages of ten or more training patients.": (
            np.isnan(study.values[study.evaluation.held.rows][:, used]).any()
        ),
    }
    return those_that_apply(said)
