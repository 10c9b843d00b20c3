"""Permutation Shapley values, batched: every output of a function at once, one value for each variable.

The method is that of Štrumbelj and Kononenko (2014), with antithetic orders. The bedside cannot wait for shap to load.
"""

from collections.abc import Callable

import numpy as np

from hlpl_core.arrays import Floats, Ints

_BATCH_ROWS = 4096


def turns(orders: int, players: int) -> Ints:
    """(2 × orders, players): the step at which each player turns, in some random orders and then in their reverses."""
    forward = np.argsort(np.random.default_rng(0).random((orders, players)), axis=1)
    return np.vstack([forward, players - 1 - forward])


def shapley_values(
    function: Callable[[Floats], Floats],
    design: Floats,
    background: Floats,
    owners: Ints,
    players: Ints,
    rounds: int = 1,
) -> tuple[Floats, Floats]:
    """Values (n, p, outputs) and the base value (outputs,), which together sum exactly to `function(design)`.

    `owners` gives the variable of each design column and `players` the variables that matter. In each round, every
    background row is turned into the patient one variable at a time, in a random order and in its reverse. The
    orders are fixed, so that a patient's explanation is the same on every run.
    """
    turn = turns(rounds * len(background), len(players))
    starts = np.tile(background, (2 * rounds, 1))
    turn_of_variable = np.zeros((len(turn), owners.max() + 1), int)
    turn_of_variable[:, players] = turn
    steps = np.arange(len(players) + 1)[:, None]

    base = function(background).mean(axis=0)
    values = np.zeros((len(design), owners.max() + 1, len(base)))
    walks = len(design) * len(turn)
    for batch in np.array_split(np.arange(walks), max(1, min(walks, walks * len(steps) // _BATCH_ROWS))):
        patient, path = np.divmod(batch, len(turn))
        turned = steps > turn_of_variable[path][:, None, owners]
        mixed = np.where(turned, design[patient][:, None], starts[path][:, None])
        outputs = function(mixed.reshape(-1, design.shape[1])).reshape(len(batch), len(steps), len(base))
        gains = np.diff(outputs, axis=1)[np.arange(len(batch))[:, None], turn[path]]
        for row in np.unique(patient):
            values[row, players] += gains[patient == row].sum(axis=0) / len(turn)
    return values, base
