"""Logs, outlier limits and scaling for one numeric variable."""

from collections.abc import Sequence

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.cohort.variable import Variable
from hlpl_core.model.preparation import NumberEncoding
from hlpl_core.model.summary import blurred_quantiles
from hlpl_core.model.transforms import Transform
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.donors import LEAST_PATIENTS
from hlpl_core.protocols.schema import Prepare
from hlpl_core.stats.cut_offs import searched_cut
from hlpl_core.wording import significant

_FEW_VALUES = 10  # a count or a score, not a continuous measurement: never logged or capped


def is_continuous(present: Floats) -> bool:
    return len(np.unique(present[:5000])) > _FEW_VALUES


def _skewness(values: Floats) -> float:
    centred = values - values.mean()
    return float((centred**2 * centred).mean() / max(centred.std() ** 3, 1e-300))


def log_floor(variable: Variable, values: Floats) -> float | None:
    """For a variable that should be logged, the value that stands in for zero and anything smaller."""
    present = values[~np.isnan(values)]
    if not is_continuous(present) or present.min() < 0:
        return None
    floor = significant(float(np.quantile(present[present > 0], 0.02)) / 2, 1)
    skew = _skewness(present)
    helps = skew > 1 and abs(_skewness(np.log(np.maximum(present, floor)))) < skew
    return floor if variable.skewed or helps else None


def fit_limits(variable: Variable, values: Floats, settings: Prepare, splines: Sequence[str] = ()) -> NumberEncoding:
    """The log and the Z-score limits, before any scaling."""
    present = values[~np.isnan(values)]
    encoding = NumberEncoding(floor=log_floor(variable, values) if settings.log_skewed else None)
    if variable.name in splines and is_continuous(present):
        encoding = encoding.model_copy(update={"knots": spline_knots(encoding, present)})
    if settings.outliers == "keep":
        return encoding
    if not is_continuous(present):
        # No training value changes, but a count beyond any that was seen is not extrapolated to.
        counted = len(present) and not (present % 1).any()
        return encoding.model_copy(update={"caps": (float(present.min()), float(present.max())) if counted else None})
    shaped = encoding.transform(present)
    reach = settings.z_limit * shaped.std()
    return encoding.model_copy(update={"caps": (float(shaped.mean() - reach), float(shaped.mean() + reach))})


def fit_cut(values: Floats, outcome: Outcome, floor: float | None) -> NumberEncoding | None:
    """1 over the cut that best divides these rows' survival, and 0 up to it. None where no cut can be tried.

    The `floor` of a skewed number is kept only so that its hazard ratios are still per doubling.
    """
    search = searched_cut(values, outcome, LEAST_PATIENTS * outcome.most_rows)
    return NumberEncoding(floor=floor, transforms=(Transform(name=">", cut=search.cut),)) if search else None


def spline_knots(encoding: NumberEncoding, present: Floats) -> tuple[float, ...]:
    """At Harrell's quantiles, rounded in the variable's own units."""
    rounded = np.array([significant(q, 2) for q in np.quantile(present, [0.05, 0.35, 0.65, 0.95])])
    knots = np.unique(encoding.transform(rounded))
    return tuple(knots.tolist()) if len(knots) > 2 else ()


def beyond_limits(encoding: NumberEncoding, values: Floats) -> np.ndarray:
    shaped = NumberEncoding(floor=encoding.floor).transform(values)
    (low, high) = encoding.caps or (-np.inf, np.inf)
    return (shaped < low) | (shaped > high)


def fit_scale(encoding: NumberEncoding, values: Floats, settings: Prepare, most_rows: int = 1) -> NumberEncoding:
    shaped = encoding.transform(values[~np.isnan(values)])
    if not len(shaped):
        return encoding
    if settings.scaling == "rank" and is_continuous(shaped) and not encoding.knots:
        quantiles = np.unique(np.round(blurred_quantiles(shaped, np.linspace(0, 1, 21).tolist(), most_rows), 9))
        encoding = encoding.model_copy(update={"quantiles": tuple(quantiles.tolist()) if len(quantiles) > 2 else ()})
        shaped = encoding.shaped(values[~np.isnan(values)])
    centre = float(shaped.mean())
    scale = float(shaped.std())
    if settings.scaling == "robust":
        low, middle, high = np.quantile(shaped, [0.25, 0.5, 0.75])
        # 1.349 makes it the standard deviation of normal data; the blend keeps the centre off any patient's value.
        centre = float(low + 2 * middle + high) / 4
        scale = float(high - low) / 1.349 or scale
    return encoding.model_copy(
        update={"centre": centre, "scale": scale if scale > 1e-12 * abs(centre) + 1e-300 else 1.0}
    )
