"""A model with one linear learner, written out in the variables' own units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.model.links import HazardLink
from hlpl_core.model.model import Model
from hlpl_core.model.preparation import NumberEncoding
from hlpl_core.model.scorers import Linear


@dataclass(frozen=True, eq=False)
class Equation:
    """Survival(t) = baseline(t) ** exp(`constant` + the sum of the terms)."""

    model: Model
    weights: Floats  # of the design columns, in log hazard
    offset: float
    baseline_hazard: Floats

    @classmethod
    def of(cls, model: Model) -> "Equation | None":
        """None where the model is no single proportional-hazards equation."""
        ensemble = model.ensemble
        member = model.ensemble.members[0]
        scorer = member.scorer
        link = member.link
        features = ensemble.features
        if len(ensemble.members) > 1 or features.width > len(features.columns):
            return None
        if not (isinstance(scorer, Linear) and isinstance(link, HazardLink)):
            return None
        if ensemble.combiner.form != "mean" or any(getattr(e, "quantiles", ()) for e in model.preparation.encodings):
            return None
        weights = np.zeros(len(model.preparation.owners))
        weights[features.columns] = link.slope * scorer.weights[:, 0]
        offset = link.slope * (scorer.bias[0] - link.centre)
        hazard = link.baseline
        if final := ensemble.combiner.recalibration:
            offset = final.slopes[0] * (offset + np.log(hazard[final.anchor]) - final.centre)
            weights = final.slopes[0] * weights
            hazard = final.baselines[0]
        if update := ensemble.update:
            steps = np.diff(hazard[: len(update.log_factors) + 1]).clip(1e-12)
            hazard = np.r_[0, np.cumsum(np.exp(update.log_factors) * steps**update.power)]
            weights = update.power * weights
            offset = update.power * offset
        return cls(model, weights, float(offset), hazard)

    def of_competing(self) -> "Equation":
        """That of the competing event's hazard, in a model that has one."""
        competing = self.model.ensemble.competing
        assert competing
        return Equation(self.model, competing.weights, 0.0, competing.baseline)

    def contribution(self, position: int, values: Floats) -> Floats:
        """What each of one variable's `values` (n,) adds to the log hazard."""
        preparation = self.model.preparation
        return preparation.encodings[position].encode(values) @ self.weights[preparation.owners == position]

    def survival(self, log_hazard: Floats, months: list[float]) -> Floats:
        """(n, months), from each patient's `log_hazard` (n,)."""
        return self.model.timeline.at(np.exp(-np.outer(np.exp(log_hazard), self.baseline_hazard)), months)

    def terms(self) -> pd.DataFrame:
        """Columns: variable, term, coefficient. The first row is the constant."""
        rows = []
        constant = self.offset
        for p in self.model.used_variables:
            variable = self.model.variables[p]
            encoding = self.model.preparation.encodings[p]
            if isinstance(encoding, NumberEncoding):
                slopes = self.weights[self.model.preparation.owners == p] / encoding.scale
                constant -= slopes[0] * encoding.centre
                rows += [(variable.title, *term) for term in zip(_number_terms(encoding), slopes, strict=True)]
            else:
                effects = self.contribution(p, np.arange(len(variable.levels), dtype=float))
                usable = [(level == variable.reference, e) for level, e in zip(variable.levels, effects, strict=True)]
                _, reference = max((pair for pair in usable if not np.isnan(pair[1])), key=lambda pair: pair[0])
                constant += reference
                levels = zip(variable.levels, effects - reference, strict=True)
                rows += [(variable.title, f"is {level}", effect) for level, effect in levels if not np.isnan(effect)]
        return pd.DataFrame([("Constant", "1", constant), *rows], columns=["variable", "term", "coefficient"])


def _number_terms(encoding: NumberEncoding) -> list[str]:
    if encoding.transforms:
        return [transform.written("value") for transform in encoding.transforms]
    x = "value" if encoding.floor is None else f"log2(max(value, {encoding.floor:g}))"
    x += "" if encoding.caps is None else ", held within {:.6g} to {:.6g}".format(*encoding.caps)
    knots = ", ".join(f"{knot:.6g}" for knot in encoding.knots)
    return [x, *(f"spline term {number} of that, knots {knots}" for number in range(1, encoding.width))]
