"""The product of two variables, as terms of a Cox model."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from hlpl_core.arrays import Bools, Floats
from hlpl_core.cohort.variable import Variable
from hlpl_core.stats.terms import Terms


@dataclass(frozen=True, kw_only=True)
class Interaction(Terms):
    """Its values are those of both variables, (n, 2). Each coefficient is the log of a ratio of hazard ratios.

    A number is centred at its median, so that the other variable's own ratio is that of a typical patient.
    """

    factors: tuple[Terms, Terms]
    centres: tuple[float, float]

    @classmethod
    def of(cls, first: Terms, second: Terms, values: Floats) -> "Interaction":
        names = [terms.variable for terms in (first, second)]
        variable = Variable(
            name=":".join(own.name for own in names), label=" × ".join(own.label for own in names), kind="number"
        )
        contrasts = tuple(" × ".join(pair) for pair in product(first.contrasts, second.contrasts))
        centres = (_centre(first, values[:, 0]), _centre(second, values[:, 1]))
        return cls(variable, contrasts, factors=(first, second), centres=centres)

    @property
    def width(self) -> int:
        return len(self.contrasts)

    def columns(self, values: Floats) -> Floats:
        first, second = (
            terms.columns(own) - centre for terms, own, centre in zip(self.factors, values.T, self.centres, strict=True)
        )
        return (first[:, :, None] * second[:, None, :]).reshape(len(values), -1)

    def members(self, values: Floats) -> list[Bools]:
        """For each term, the patients who have both of its levels, or its numbers recorded."""
        first, second = (terms.members(own)[-terms.width :] for terms, own in zip(self.factors, values.T, strict=True))
        return [a & b for a, b in product(first, second)]

    def fewest_patients(self, values: Floats) -> int:
        """In any pair of levels, the references included."""
        first, second = (terms.members(own) for terms, own in zip(self.factors, values.T, strict=True))
        return min(int((a & b).sum()) for a, b in product(first, second))


def _centre(terms: Terms, values: Floats) -> float:
    return 0.0 if terms.groups else float(np.nanmedian(terms.columns(values)))
