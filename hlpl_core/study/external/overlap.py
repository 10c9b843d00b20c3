"""Whether a cohort shares patients with the one that a model was trained on, in whatever order they come."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.model.model import Model
from hlpl_core.model.summary import Summary
from hlpl_core.outcome import Outcome

_MOST_TRAITS = 4
_MOST_BUCKETS = 4096
_CHANCE = 0.02  # of the patients who match, the most that may do so by chance
_FEWEST_NEAR = 10  # patients who match in all but one trait; several such searches are made, so a few prove nothing


def _digests(columns: list[Floats]) -> Ints:
    """A number for each patient, from values rounded so that a change of unit or file format does not matter."""
    mantissas, exponents = np.frexp(np.nan_to_num(np.column_stack(columns), nan=-7.7))
    # FNV-1a, which unlike a library's hash will be the same in every release.
    digests = np.full(len(mantissas), 0xCBF29CE484222325, np.uint64)
    for part in np.rint(mantissas.T * 4096) + 2**14 * (exponents.T + 2000):
        digests = (digests ^ part.astype(np.uint64)) * np.uint64(0x100000001B3)
        digests ^= digests >> np.uint64(29)
    return digests


def _traits(model: Model, values: Floats) -> list[Floats]:
    """A few of the used variables, numbers first."""
    chosen = sorted(model.inputs.tolist(), key=lambda p: (bool(model.variables[p].levels), model.summaries[p].missing))
    return [values[:, p] for p in chosen[:_MOST_TRAITS]]


def _signs(digests: Ints, buckets: int) -> tuple[Ints, Ints]:
    return (digests >> np.uint64(8)).astype(np.int64) % buckets, 2 * (digests & np.uint64(1)).astype(int) - 1


def sketch(model: Model, values: Floats, outcome: Outcome) -> tuple[int, ...]:
    """A count sketch (Charikar and others, 2002): each patient adds or takes 1 in a bucket that others share.

    One patient's mark is lost among those of the rest, so it shows only whether many of another cohort are in it.
    """
    buckets = int(np.clip(len(outcome) // 2, 1, _MOST_BUCKETS))
    places, signs = _signs(_digests([*_traits(model, values), outcome.months.round(1)]), buckets)
    return tuple(np.bincount(places, signs, buckets).astype(int).tolist())


def seems_shared(model: Model, values: Floats, outcome: Outcome) -> int:
    """About how many of these patients the model has seen, by its card alone; 0 unless that is beyond doubt."""
    card = model.card
    exact = values.round(9)  # a change of unit and back leaves whole numbers not quite whole
    pairs = [(Summary.of(model.variables[p], exact[:, p]), model.summaries[p]) for p in model.inputs]
    # A variable with more gaps than in training has had values refused, which shifts its quartiles.
    whole = [(ours, theirs) for ours, theirs in pairs if ours.missing <= theirs.missing]
    alike = 2 * len(whole) > len(pairs) and all(ours.quantiles[1:4] == theirs.quantiles[1:4] for ours, theirs in whole)
    if (len(outcome), outcome.events) == (card.patients, card.events) and alike and not card.origins:
        return len(outcome)
    if not card.sketch or model.timeline.yes_or_no:
        return 0
    counts = np.array(card.sketch)
    random = np.random.default_rng(0)

    def agreement(months: Floats) -> float:
        # Patients who cannot be told apart count once, or a few common kinds would decide it.
        places, signs = _signs(np.unique(_digests([*_traits(model, values), months.round(1)])), len(counts))
        return float(counts[places] @ signs)

    excess = agreement(outcome.months) - np.mean([agreement(random.permutation(outcome.months)) for _ in range(8)])
    beyond_doubt = excess > max(4.5 * np.sqrt(len(outcome) * np.mean(counts**2)), 0.1 * len(outcome))
    return min(len(outcome), round(excess)) if beyond_doubt else 0


def shared_patients(model: Model, values: Floats, outcome: Outcome, theirs: Floats, their_outcome: Outcome) -> Bools:
    """Which of these patients are among the training patients, `theirs`. Both are in the model's variables."""
    used = [p for p in model.inputs if not np.isnan(values[:, p]).all()]
    ours = [values[:, p] for p in used]
    trained = [theirs[:, p] for p in used]
    months = outcome.months.round(1)
    their_months = their_outcome.months.round(1)
    # By their values alone, since a later export has longer follow-up; with the time too, where values are too coarse.
    shared = _same_values(ours, trained, months, their_months)
    # Another export may round or recode one variable, or lack it and have a constant declared.
    traits = _traits(model, values)
    their_traits = _traits(model, theirs)
    for omitted in range(len(traits)):
        mine = [*traits[:omitted], *traits[omitted + 1 :], months]
        other = [*their_traits[:omitted], *their_traits[omitted + 1 :], their_months]
        found, by_chance = _matches(mine, other)
        if (found & ~shared).sum() >= _FEWEST_NEAR and by_chance <= _CHANCE * (found & ~shared).sum():
            shared = shared | found
    return shared


def _same_values(ours: list[Floats], trained: list[Floats], months: Floats, their_months: Floats) -> Bools:
    for mine, other in ((ours, trained), ([*ours, months], [*trained, their_months])):
        found, by_chance = _matches(mine, other)
        if by_chance <= _CHANCE * found.sum():
            return found if found.sum() >= 3 or (by_chance == 0 and len(mine) > 5) else found & False
    return found if found.sum() > 3 * by_chance + 10 else found & False


def _matches(mine: list[Floats], other: list[Floats]) -> tuple[Bools, int]:
    """Which patients agree with one of the others in every column; and how many do with each column shuffled."""
    known = pd.Index(_digests(other))
    random = np.random.default_rng(0)
    shuffled = [random.permutation(column) for column in mine]
    return pd.Index(_digests(mine)).isin(known), int(pd.Index(_digests(shuffled)).isin(known).sum())
