"""An equation's terms as a model's variables, encodings and weights."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.clinical.dictionary import CONCEPTS, Concept
from hlpl_core.clinical.scores.inputs import FLAG
from hlpl_core.cohort.columns.measures import span
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import InputError
from hlpl_core.model.preparation import LevelEncoding, NumberEncoding
from hlpl_core.model.transforms import Transform
from hlpl_core.study.equations.schema import Term
from hlpl_core.wording import in_sentence, quoted, significant


@dataclass(frozen=True, eq=False)
class Input:
    """One variable, with all of its terms."""

    variable: Variable
    encoding: NumberEncoding | LevelEncoding
    weights: Floats  # of its design columns
    reference: float  # a number, or a level's position

    @property
    def written(self) -> list[str]:
        """Each term with its sign, such as "+ 1.252 × log10(largest tumour in cm)"."""
        variable = self.variable
        name = in_sentence(variable.label) + (f" in {variable.unit}" if variable.unit else "")
        if isinstance(self.encoding, NumberEncoding):
            factors = [transform.written(name) for transform in self.encoding.transforms]
        else:
            factors = [f"[{name}: {level}]" for level in variable.levels]
        terms = zip(self.weights, factors, strict=True)
        return [f"{signed(weight)} × {factor}" for weight, factor in terms if weight]


def signed(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {abs(value):.12g}"


def inputs_of(terms: Sequence[Term]) -> list[Input]:
    by_variable: dict[str, list[Term]] = {}
    for term in terms:
        by_variable.setdefault(term.variable.casefold(), []).append(term)
    return [_input(own, CONCEPTS.get(key)) for key, own in by_variable.items()]


def _input(terms: list[Term], concept: Concept | None) -> Input:
    first = terms[0]
    is_measure = concept is None or concept.form == "measure"
    if is_measure and not any(term.levels for term in terms):
        return _number(terms, concept)
    if len(terms) > 1:
        raise InputError(f"'{first.variable}' has levels, so it takes only one term. Keep one.")
    if first.levels and concept and is_measure:
        raise InputError(f"'{first.variable}' is a number. Give it a threshold for each step, in place of levels.")
    if first.levels:
        return _levels(first, first.levels, concept)
    assert concept and first.coefficient is not None
    if concept.form != "flag" or first.transform != "linear":
        raise InputError(f"'{first.variable}' is not a number. Give its levels, each with its coefficient.")
    return _levels(first, dict(zip(FLAG, (0, first.coefficient), strict=True)), concept)


def _levels(term: Term, levels: dict[str, float], concept: Concept | None) -> Input:
    variable = Variable(
        name=concept.key if concept else term.variable,
        label=term.label or (concept.label if concept else term.variable),
        kind="category",
        levels=tuple(levels),
        labels=term.spellings,
        concept=concept.key if concept else None,
    )
    weights = np.array(list(levels.values()))
    encoding = LevelEncoding(rows=np.eye(len(levels)), seen=np.ones(len(levels)))
    return Input(variable, encoding, weights, reference=float(np.abs(weights).argmin()))


def _number(terms: list[Term], concept: Concept | None) -> Input:
    name = terms[0].variable
    label = next((term.label for term in terms if term.label), concept.label if concept else name)
    units = {term.unit for term in terms if term.unit}
    if len(units) > 1:
        raise InputError(f"'{name}' is given in {quoted(sorted(units))}. Write all of its terms in one unit.")
    unit = units.pop() if units else ""
    variable = Variable(name=name, label=label, kind="number", unit=unit)
    reference = 1.0  # which every transform can take
    if concept:
        variable, reference = _from_dictionary(concept, label, unit)
    reference = next((term.reference for term in terms if term.reference is not None), reference)
    transforms = tuple(
        Transform(name=term.transform, cut=term.cut or 0, at_least=term.at_least, at_most=term.at_most)
        for term in terms
    )
    encoding = NumberEncoding(transforms=transforms)
    if np.isnan(encoding.encode(np.array([reference]))).any():
        raise InputError(f"'{name}' has no logarithm or root at {reference:g}. Give it a `reference` value above 0.")
    return Input(variable, encoding, np.array([term.coefficient for term in terms]), reference)


def _from_dictionary(concept: Concept, label: str, stated: str) -> tuple[Variable, float]:
    """The variable; and the middle of its usual range, on a log scale if that range is above 0."""
    has_choice = len(concept.units) > 1 and concept.key != "age"
    unit = concept.find_unit(stated) if stated or has_choice else concept.units[0]
    if unit is None:
        names = [own.name for own in concept.units if own.name]
        mend = f"Give {quoted(names, last='or')}." if names else "It has none, so leave that out."
        raise InputError(f"'{concept.key}' needs the unit that the equation takes it in. {mend}")
    # With its unit in its name, a file's column that states none is asked about, and not taken to be in this one.
    suffix = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", unit.name.replace("µ", "u")).lower())
    name = f"{concept.key}_{suffix}" if has_choice else concept.key
    low, high = span(concept.possible, unit)
    variable = Variable(name=name, label=label, kind="number", unit=unit.name, concept=concept.key, low=low, high=high)
    least, most = span(concept.usual, unit)
    middle = np.sqrt(least * most) if least > 0 else (least + most) / 2
    return variable, significant(float(middle), 1 if concept.key == "tumour_count" else 2)
