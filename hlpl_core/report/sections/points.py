"""A Cox model as tables from which a reader can find a patient's risk group and survival by hand."""

from itertools import pairwise

import numpy as np
import pandas as pd

from hlpl_core.model.equation import Equation
from hlpl_core.model.points import Points, round_values
from hlpl_core.report.blocks import Block, Grid, Text, note
from hlpl_core.wording import capitalised, duration, percent


def points_tables(equation: Equation, measure: str) -> list[Block]:
    """`measure` names what the curves show."""
    model = equation.model
    if model.ensemble.competing:
        return [note("There is no points table: with a competing event, no one sum of points gives the risk.")]
    if model.landmarks:
        return [note("There is no points table: with visits, a patient's risk group depends on when they are seen.")]
    points = Points(equation)
    horizons = model.timeline.landmarks
    headings = [f"{measure} at {duration(months)}" for months in horizons]
    scored = [
        (variable, value if isinstance(value, str) else f"{value:,.10g}", f"{earned:z.1f}")
        for variable, value, earned in points.table().to_numpy()
    ]
    cuts = points.cuts()
    groups = {
        "Risk group": list(map(capitalised, model.grouping.names)),
        "Total points": _spans([f"{cut:.1f}" for cut in cuts], "{} or less", "Over {}, up to {}", "Over {}"),
    }
    for heading, at_cuts in zip(headings, points.survival(cuts, horizons).T, strict=True):
        groups[heading] = _spans([f"{share:.1%}" for share in at_cuts], "{} or more", "Under {}, to {}", "Under {}")
    totals = _informative_totals(points, horizons)
    outlook = {"Total points": [f"{total:g}" for total in totals]}
    for heading, shares in zip(headings, points.survival(totals, horizons).T, strict=True):
        outlook[heading] = list(map(percent, shares))
    return [
        Text("Add up a patient's points to find their risk group and their prediction by hand."),
        Grid(
            "Points for each variable",
            pd.DataFrame(scored, columns=["Variable", "Value", "Points"]),
            supplementary=True,
        ),
        note(
            "The points are the nomogram's. Between two values, go in proportion. For a "
            "value beyond those listed, use the equation. A patient with an unknown value needs the model itself."
        ),
        Grid("The risk groups' cut-offs", pd.DataFrame(groups)),
        note(
            "Each column gives the same groups. Survival is one patient's prediction, not the group's average. "
            "Rounding can move a patient within a point or two of a cut-off."
        ),
        Grid("From total points to a prediction", pd.DataFrame(outlook), supplementary=True),
    ]


def _spans(cuts: list[str], first: str, between: str, last: str) -> list[str]:
    return [first.format(cuts[0]), *(between.format(*pair) for pair in pairwise(cuts)), last.format(cuts[-1])]


def _informative_totals(points: Points, horizons: list[float]) -> np.ndarray:
    """Round totals, across the span in which some prediction is neither nearly certain nor nearly nil."""
    every = np.linspace(0, points.totals[-1], 401)
    survival = points.survival(every, horizons)
    useful = every[(survival[:, 0] > 0.05) & (survival[:, -1] < 0.95)]
    coarse = round_values(useful[0], useful[-1]) if len(useful) > 1 else points.totals
    return np.linspace(coarse[0], coarse[-1], 2 * len(coarse) - 1)
