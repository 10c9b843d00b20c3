"""Performance figures, each with an interval, from held-out predictions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import logit

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.metrics import concordance
from hlpl_core.metrics.bootstrap import LEAST_EVENTS, Bootstrap, ratio
from hlpl_core.metrics.brier import brier_draws, integrated
from hlpl_core.metrics.classification import class_scores
from hlpl_core.metrics.incidence import incidence_draws
from hlpl_core.model.card import Estimate
from hlpl_core.model.ensemble import ENSEMBLE, log_hazard
from hlpl_core.model.timeline import Timeline
from hlpl_core.outcome import Outcome
from hlpl_core.stats.cox import fit_cox, fit_each_column
from hlpl_core.stats.fine_gray import fit_fine_gray
from hlpl_core.stats.hazard_ratios import Z_95
from hlpl_core.stats.kaplan_meier import Curve
from hlpl_core.stats.logistic import logistic_slope
from hlpl_core.training.held_out import HeldOut

SHARE = (0.0, 1.0)
_BRIER_STEPS = 24


@dataclass(frozen=True, eq=False)
class Evaluation:
    held: HeldOut
    outcome: Outcome  # of `held.rows`
    timeline: Timeline
    labels: dict[str, str]  # of the models in `held`
    seed: int
    inflation: float = 1.0
    group_names: tuple[str, ...] = ()  # of the risk groups
    # False for random folds. Each is calibrated on the others, so together they show a slope and an observed to
    # expected ratio near 1 whatever the model's true ones are.
    tests_calibration: bool = True
    landmark: float | None = None  # of a model of visits: the month that predictions and follow-up start from

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.held.rows, self.seed, inflation=self.inflation)

    def within(self, chosen: Bools) -> "Evaluation":
        return replace(self, held=self.held.subset(chosen), outcome=self.outcome[chosen])

    @cached_property
    def once(self) -> "Evaluation":
        """With one prediction for each patient, for what counts patients."""
        repeats = pd.Series(self.held.rows).duplicated().to_numpy()
        return self.within(~repeats) if repeats.any() else self

    @cached_property
    def horizons(self) -> list[float]:
        """Those of the model's that these patients' follow-up supports too."""
        outcome = self.once.outcome
        if outcome.events < LEAST_EVENTS:
            return []

        def supported(months: float) -> bool:
            early = outcome.event_by(months).sum()
            return bool(
                months <= outcome.reach and LEAST_EVENTS <= early < np.count_nonzero(outcome.censoring_weights(months))
            )

        grid = self.timeline.grid[1:].tolist()
        return list(filter(supported, self.timeline.horizons)) or list(filter(supported, grid))[-1:]

    @property
    def main_horizon(self) -> float | None:
        return min(self.horizons, key=lambda months: abs(months - self.timeline.main_horizon), default=None)

    def risk_at(self, months: float, model: str = ENSEMBLE) -> Floats:
        return 1 - self.timeline.at(self.held.curves[model], [months])[:, 0]

    def estimate(self, draws: Floats, limits: tuple[float, float] = SHARE) -> Estimate | None:
        return self.bootstrap.estimate(draws, limits)

    def c_index_draws(self, risk: Floats) -> Floats:
        return concordance.concordance_draws(
            concordance.harrell_pairs(self.outcome, risk, self.held.fold), self.bootstrap
        )

    def auc_draws(self, risk: Floats, months: float) -> Floats:
        return concordance.concordance_draws(
            concordance.auc_pairs(self.outcome, risk, months, self.held.fold), self.bootstrap
        )

    def brier(self, months: Floats, model: str = ENSEMBLE) -> tuple[Floats, Floats]:
        return brier_draws(self.outcome, self.timeline.at(self.held.curves[model], months), months, self.bootstrap)

    def integrated_brier(self, model: str = ENSEMBLE) -> tuple[Floats, Floats]:
        """Up to the last horizon: of the model, and of Kaplan-Meier alone. With no time axis, just at it."""
        if self.timeline.yes_or_no:
            ours, plain = self.brier(np.array(self.horizons), model)
            return ours[:, 0], plain[:, 0]
        last = self.horizons[-1]
        resolution = self.outcome.resolution
        # Between two recorded times, such as whole years, no one knows who has had the event.
        step = resolution * np.ceil(last / _BRIER_STEPS / resolution) if resolution else last / _BRIER_STEPS
        months = np.r_[np.arange(step, last - step / 2, step), last]
        ours, plain = self.brier(months, model)
        return integrated(ours, months), integrated(plain, months)

    def calibration_slope(self, months: float) -> Estimate | None:
        """Of a Cox model of the predictions; Fine-Gray's where events compete, or a logistic one with no time axis.

        Below 1, the predictions are too extreme. Cohorts or centres that were left out in turn have a baseline each:
        the sickest is scored by a model of the healthier ones, and that error of level would flatten a shared slope.
        """
        predicted = log_hazard(1 - self.risk_at(months))[:, None]
        if predicted.std() < 1e-6:
            return None
        stratified = bool(np.ptp(self.held.fold))
        outcome = replace(self.outcome.until(months), stratum=self.held.fold)
        if self.timeline.yes_or_no:
            odds = logit(self.risk_at(months).clip(1e-6, 1 - 1e-6))
            weights = self.outcome.censoring_weights(months)
            slope, error = logistic_slope(odds, self.outcome.event_by(months), weights, self.held.fold)
        elif self.outcome.competing is not None:
            fine_gray = fit_fine_gray(predicted, outcome, stratified=stratified)
            slope = fine_gray.coefficients[0]
            error = fine_gray.errors[0]
        else:
            fit = fit_cox(predicted, outcome, stratified=True) if stratified else fit_each_column(predicted, outcome)
            slope = fit.coefficients[0]
            error = fit.errors[0]
        patients = self.bootstrap.patients
        margin = Z_95 * error * np.sqrt(self.inflation * len(predicted) / patients)
        return Estimate(value=slope, low=slope - margin, high=slope + margin, n=patients)

    def at(self, months: float) -> dict[str, Estimate]:
        """The ensemble's measures at one horizon."""
        risk = self.risk_at(months)
        (ours, plain) = self.brier(np.array([months]))
        found = {
            "auc": self.estimate(self.auc_draws(risk, months)),
            "brier": self.estimate(ours[:, 0]),
            "scaled_brier": self.estimate(1 - ratio(ours, plain)[:, 0], (-np.inf, 1)),
        }
        if self.tests_calibration:
            observed = incidence_draws(self.outcome, self.bootstrap, [months])[1][:, -1]
            expected = self.bootstrap.means(risk)
            found |= {
                "calibration_slope": self.calibration_slope(months),
                "observed_expected": self.estimate(ratio(observed, expected), (0, np.inf)),
                "observed_risk": self.estimate(observed),
                "expected_risk": self.estimate(expected),
            }
        return {name: estimate for name, estimate in found.items() if estimate}

    @cached_property
    def by_horizon(self) -> dict[float, dict[str, Estimate]]:
        return {months: self.at(months) for months in self.horizons}

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        """The ensemble's. Those with no horizon in their name are at the main one. Empty with too few events."""
        if self.once.outcome.events < LEAST_EVENTS:
            return {}
        found: dict[str, Estimate | None] = dict(self.scores())
        if self.main_horizon:
            main = self.by_horizon[self.main_horizon]
            found |= {name: main.get(name) for name in ("auc", "brier", "calibration_slope", "observed_expected")}
        if self.main_horizon and not self.timeline.yes_or_no:
            pairs = concordance.uno_pairs(self.outcome, self.held.risk[ENSEMBLE], self.horizons[-1], self.held.fold)
            ours, plain = self.integrated_brier()
            found["uno_c"] = self.estimate(concordance.concordance_draws(pairs, self.bootstrap))
            found["integrated_brier"] = self.estimate(ours)
            found["scaled_integrated_brier"] = self.estimate(1 - ratio(ours, plain), (-np.inf, 1))
            for months, measures in self.by_horizon.items():
                found |= {f"{name}_{months:g}": measures.get(name) for name in ("auc", "brier", "scaled_brier")}
        return {name: estimate for name, estimate in found.items() if estimate}

    def calibration(self, months: float, most_groups: int = 10) -> pd.DataFrame:
        """Predicted against observed risk, in equal groups with about 15 events each."""
        once = self.once
        risk = once.risk_at(months)
        groups = int(np.clip(once.outcome.event_by(months).sum() // 15, 3, most_groups))
        rows = []
        for members in np.array_split(np.argsort(risk, kind="stable"), min(groups, len(risk))):
            survival, low, high = (float(share[0]) for share in Curve("", once.outcome[members]).at([months]))
            if once.outcome.months[members].max() >= months or survival == 0:
                rows.append((len(members), risk[members].mean(), 1 - survival, 1 - high, 1 - low))
        return pd.DataFrame(rows, columns=["patients", "predicted", "observed", "low", "high"])

    def confusion(self, model: str = ENSEMBLE) -> Floats:
        """(observed, predicted), in patients weighted for censoring."""
        return self.once._confusions(self.once.held.survival_class[model])[0]

    def scores(self, model: str = ENSEMBLE) -> dict[str, Estimate]:
        """The C-index and the measures of survival classes."""
        c_index = self.estimate(self.c_index_draws(self.held.risk[model]))
        return ({"c_index": c_index} if c_index else {}) | self.class_scores(self.held.survival_class[model])

    def class_scores(self, predicted: Ints) -> dict[str, Estimate]:
        """Empty where no one was followed into the last class, since no weights can then stand in for it."""
        if self.outcome.months.max() < self.timeline.edges[-1]:
            return {}
        draws = class_scores(self._confusions(predicted), of_first=self.timeline.yes_or_no)
        return {name: found for name, own in draws.items() if (found := self.estimate(own))}

    def _confusions(self, predicted: Ints) -> Floats:
        (observed, weights) = self.outcome.classes(self.timeline.edges)
        classes = len(self.timeline.edges) + 1
        return self.bootstrap.tally(classes * observed + predicted, weights, classes**2).reshape(-1, classes, classes)
