"""How three common shortcuts turn pure noise into a headline accuracy."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import plotly.graph_objects as go

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.figures import style
from hlpl_core.lessons.lesson import Control, Lesson
from hlpl_core.lessons.projection import projected
from hlpl_core.metrics.classification import class_scores
from hlpl_core.metrics.folds import stratified_folds
from hlpl_core.report.blocks import Block, finding, note
from hlpl_core.wording import percent

_PATIENTS = 160
_DEATHS = 50
_VARIABLES = 500
_KEPT = 20
_SPLITS = 40
_PARTS = 5
_NEW_PATIENTS = 2000
# Each step keeps the shortcuts before it.
STEPS = ("Split first (honest)", "+ Select before the split", "+ Oversample before the split", "+ Keep the best split")
HONEST, SELECTED, OVERSAMPLED, BEST_SPLIT = range(len(STEPS))


@dataclass(frozen=True, eq=False)
class Result:
    splits: Floats  # the accuracy on each split's test rows
    reported: float
    on_new_patients: float  # of the best split's model


@cache
def _noise(seed: int) -> tuple[Floats, Bools]:
    """The study's patients, then the new ones."""
    values = np.random.default_rng(seed).normal(size=(_PATIENTS + _NEW_PATIENTS, _VARIABLES))
    return values, np.arange(len(values)) % _PATIENTS < _DEATHS


def _oversampled(rows: Ints, died: Bools) -> Ints:
    """With deaths copied until they are as many as the survivors."""
    survivors = rows[~died[rows]]
    return np.r_[survivors, np.resize(rows[died[rows]], len(survivors))]


def _selected(values: Floats, died: Bools) -> Ints:
    """The variables in which deaths and survivors differ most."""
    return np.argsort(np.abs(values[died].mean(axis=0) - values[~died].mean(axis=0)))[-_KEPT:]


def _accuracy(values: Floats, died: Bools, train: Ints, test: Ints) -> float:
    """Of the nearest neighbour. Deaths and survivors count equally, so that chance is 50% at every step."""
    from scipy.spatial import KDTree

    guessed = died[train][KDTree(values[train]).query(values[test])[1]]
    confusion = np.bincount(2 * died[test] + guessed, minlength=4).reshape(2, 2)
    return float(class_scores(confusion.astype(float))["recall"])


@cache
def analysed(step: int, seed: int = 0) -> Result:
    (values, died) = _noise(seed)
    patients = np.arange(_PATIENTS)
    rows = _oversampled(patients, died) if step >= OVERSAMPLED else patients
    accuracies = np.zeros(_SPLITS)
    models = []
    for split in range(_SPLITS):
        tested = stratified_folds(died[rows], _PARTS, split) == 0
        train = rows[~tested] if step >= OVERSAMPLED else _oversampled(rows[~tested], died)
        seen = rows if step >= SELECTED else train
        columns = _selected(values[seen], died[seen])
        accuracies[split] = _accuracy(values[:, columns], died, train, rows[tested])
        models.append((train, columns))
    train, columns = models[accuracies.argmax()]
    return Result(
        accuracies,
        float(accuracies.max() if step == BEST_SPLIT else accuracies.mean()),
        _accuracy(values[:, columns], died, train, np.arange(_PATIENTS, len(died))),
    )


def _staircase(last: int) -> go.Figure:
    """A row for each step so far."""
    traces = []
    scatter = np.random.default_rng(0).uniform(-0.16, 0.16, _SPLITS)
    for step in range(last + 1):
        result = analysed(step)
        colour = style.BLUE if step == HONEST else style.RED
        dots = {"x": result.splits, "y": step + scatter, "mode": "markers"}
        headline = {"x": [result.reported], "y": [step], "mode": "markers+text", "textposition": "top center"}
        headline |= {"text": [f"<b>{result.reported:.0%}</b>"], "textfont": {"size": 24}}
        traces += [
            dots | {"marker": {"color": style.faded(colour, 0.35), "size": 10}},
            headline | {"marker": {"color": colour, "size": 26, "symbol": "diamond"}},
        ]
    chance = {"x": 0.5, "y": 1, "yref": "paper", "yanchor": "bottom", "text": "Coin toss", "showarrow": False}
    return style.figure(
        [trace | {"hoverinfo": "skip", "cliponaxis": False} for trace in traces],
        400,
        xaxis={"title": "Accuracy on the test patients", "range": [0.2, 1.04], "tickformat": ".0%"},
        yaxis=style.labelled_axis((f"<b>{name}</b>" if s == last else name for s, name in enumerate(STEPS)), True),
        shapes=[style.vertical_guide(0.5)],
        annotations=[chance],
    )


def show(step: int) -> list[Block]:
    result = analysed(step)
    return [
        finding(
            f"From pure noise, this analysis reports {result.reported:.0%} accuracy. On {_NEW_PATIENTS:,} new "
            f"patients, its best model scores {percent(result.on_new_patients)}."
        ),
        projected("Accuracy on pure noise", _staircase(step)),
        note(
            f"{_PATIENTS} simulated patients, {_VARIABLES} random variables, a nearest-neighbour classifier. Dots are "
            f"{_SPLITS} splits; the diamond is what gets reported. Deaths and survivors count equally."
        ),
    ]


LESSON = Lesson(
    title="Leakage",
    point="Let the test patients shape the model, and pure noise earns a headline accuracy.",
    control=Control("Shortcuts taken", dict(enumerate(("None", "One", "Two", "All three"))), HONEST),
    show=show,
    question="No model here was scored on its own training rows. How did the answers get in?",
    answer="Selection used the test patients' outcomes to choose variables. Oversampling put copies of one patient "
    "on both sides of the split. Keeping the best split reported luck. Split first, learn everything from the "
    "training side, and report every split.",
)
