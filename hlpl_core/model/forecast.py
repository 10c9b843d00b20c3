"""What a model expects for some patients: the chance of each outcome over time, with its range."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hlpl_core.arrays import Floats
from hlpl_core.model.competing import cumulative_incidence
from hlpl_core.model.ensemble import log_hazard
from hlpl_core.model.uncertainty import Z_OF_HOSPITALS, bounds

if TYPE_CHECKING:
    from hlpl_core.model.model import Model

_NUDGE = 0.01  # of a log hazard, for the delta method's derivatives


@dataclass(frozen=True, eq=False)
class Forecast:
    """Arrays of shape (3, n, months) hold the estimate, then the low and high ends of its 95% range.

    With `elsewhere`, the range is where four other hospitals in five would fall. The model must have that spread.
    """

    model: "Model"
    values: Floats  # (n, p), checked

    @cached_property
    def design(self) -> Floats:
        return self.model.preparation.design(self.values)

    @cached_property
    def scores(self) -> list[Floats]:
        return self.model.ensemble.scores(self.design)

    @cached_property
    def curves(self) -> Floats:
        """(n, g): the chance of not having had the event."""
        return self.model.ensemble.curves(self.scores)

    def risk(self, months: ArrayLike, elsewhere: bool = False) -> Floats:
        """(3, n, months): the chance of the event."""
        positions, blend = self.model.timeline.blend(months)
        variances = self._variances(positions)
        if self.model.ensemble.competing:
            variances = [
                variance * ((log_hazard(nudged) - log_hazard(self.curves))[:, positions] / _NUDGE) ** 2
                for variance, nudged in zip(variances, self._nudged, strict=True)
            ]
        return 1 - (self._bounds(self.curves[:, positions], np.sum(variances, axis=0), elsewhere) @ blend)[[0, 2, 1]]

    def survival(self, months: ArrayLike, elsewhere: bool = False) -> Floats:
        """(3, n, months): the chance of neither the event nor a competing event."""
        positions, blend = self.model.timeline.blend(months)
        variances = np.array(self._variances(positions))
        if not self.model.ensemble.competing:
            return self._bounds(self.curves[:, positions], variances[0], elsewhere) @ blend
        gathered = np.pad(np.cumsum(self._hazards, axis=2), ((0, 0), (0, 0), (1, 0)))[:, :, positions]
        both = gathered.sum(axis=0)
        variance = (variances * gathered**2).sum(axis=0) / np.maximum(both, 1e-100) ** 2
        return self._bounds(np.exp(-both), variance, elsewhere) @ blend

    def competing(self, months: ArrayLike) -> Floats:
        """(n, months): the chance that a competing event comes first."""
        return self.model.timeline.at(cumulative_incidence(*self._hazards[::-1]), months)

    def table(self, horizons: Floats) -> pd.DataFrame:
        """The columns of `Model.predict`, but for the note."""
        model = self.model
        risk = model.timeline.risk(self.curves)
        classes = model.timeline.class_probabilities(self.curves)
        columns = {
            "risk_score": risk,
            "risk_group": np.array(model.grouping.names, object)[model.grouping.risk_group(risk)],
            "cluster": model.ensemble.features.clustering(self.design) + 1,
            "survival_class": model.grouping.survival_class(classes) + 1,
            **{f"p_class_{number}": column for number, column in enumerate(classes.T, 1)},
            "median_months": model.timeline.time_to(self.curves),
        }
        if model.card.published:
            columns["linear_predictor"] = self.scores[0][:, 0]
        chances = self._named("survival", self.survival, horizons)
        if model.ensemble.competing:
            chances |= self._named("risk", self.risk, horizons) | {"competing_{}": self.competing(horizons)}
        for place, months in enumerate(horizons):
            columns |= {name.format(f"{months:g}"): found[:, place] for name, found in chances.items()}
        return pd.DataFrame(columns)

    def _named(self, name: str, chance: Callable[[Floats, bool], Floats], horizons: Floats) -> dict[str, Floats]:
        """(n, horizons) by column name, with a place in it for the horizon."""
        value, low, high = chance(horizons, False)
        named = {"": value, "_low": low, "_high": high}
        if self.model.elsewhere:
            _, named["_elsewhere_low"], named["_elsewhere_high"] = chance(horizons, True)
        return {f"{name}_{{}}{end}": found for end, found in named.items()}

    def _bounds(self, survival: Floats, variance: Floats, elsewhere: bool) -> Floats:
        if not elsewhere:
            return bounds(survival, variance)
        assert self.model.elsewhere
        return bounds(survival, variance + self.model.elsewhere**2, Z_OF_HOSPITALS)

    @cached_property
    def _hazards(self) -> tuple[Floats, Floats]:
        return self.model.ensemble.hazards(self.scores)

    @cached_property
    def _nudged(self) -> list[Floats]:
        """`curves`, with each cause's hazard in turn a little higher."""
        event, competing = self._hazards
        factor = np.exp(_NUDGE)
        return [
            1 - cumulative_incidence(event * factor, competing),
            1 - cumulative_incidence(event, competing * factor),
        ]

    def _variances(self, positions: np.ndarray) -> list[Floats]:
        """(n, positions) for each cause: of its log cumulative hazard."""
        ensemble = self.model.ensemble
        survival = ensemble.cause_specific(self.scores, positions) if ensemble.competing else self.curves[:, positions]
        variances = [self.model.uncertainty.variance(survival, positions, self.design, np.isnan(self.values))]
        if competing := ensemble.competing:
            variances.append(competing.level[positions] + (self.design**2 @ competing.leverage)[:, None])
        return variances
