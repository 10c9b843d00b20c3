"""K-means finds clusters whether or not there are any."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import plotly.graph_objects as go

from hlpl_core.arrays import Floats
from hlpl_core.figures import style
from hlpl_core.lessons.lesson import Control, Lesson
from hlpl_core.lessons.projection import projected, side_by_side
from hlpl_core.outcome import Outcome
from hlpl_core.report.blocks import Block, finding, note
from hlpl_core.stats.clusters import Sweep, silhouettes, sweep_k
from hlpl_core.threads import one_thread

_PATIENTS = 300
_KINDS = np.array([[-1.3, -0.9], [1.4, -0.6], [0, 1.4]])
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x")  # so that colour is not the only clue


@dataclass(frozen=True, eq=False)
class Clustered:
    points: Floats
    sweep: Sweep
    silhouettes: dict[int, float]


@cache
def clustered(real_kinds: bool) -> Clustered:
    noise = np.random.default_rng(0).normal(size=(_PATIENTS, 2))
    points = np.resize(_KINDS, noise.shape) + 0.42 * noise if real_kinds else noise
    unused = Outcome(np.ones(_PATIENTS), np.zeros(_PATIENTS, bool))
    with one_thread():
        sweep = sweep_k(points, np.arange(2), unused, by_survival=False, seed=0)
        return Clustered(points, sweep, silhouettes(sweep, points))


def _scatter(cohort: Clustered, k: int) -> go.Figure:
    labels = cohort.sweep.nearest(k)(cohort.points)
    traces = [
        {"x": cohort.points[labels == place, 0], "y": cohort.points[labels == place, 1], "mode": "markers"}
        | {"marker": {"color": colour, "symbol": symbol, "size": 10, "opacity": 0.85}, "hoverinfo": "skip"}
        for place, colour, symbol in zip(range(k), style.PALETTE, _SYMBOLS, strict=False)
    ]
    axis = {"range": [-3.4, 3.4], "showticklabels": False, "showgrid": False, "showline": True}
    return style.figure(traces, 400, xaxis=axis | {"title": "Tumour burden"}, yaxis=axis | {"title": "Liver damage"})


def show(k: int) -> list[Block]:
    kinds = clustered(True)
    cloud = clustered(False)
    panels = {"Three real kinds of patient": _scatter(kinds, k), "One cloud, no kinds": _scatter(cloud, k)}
    return [
        finding(
            f"Asked for {k} clusters, K-means finds {len(cloud.sweep.nearest(k).centres)} even in the cloud. The "
            f"silhouette is {kinds.silhouettes[k]:.2f} for the real kinds and {cloud.silhouettes[k]:.2f} for the cloud."
        ),
        projected("K-means with and without real clusters", side_by_side(panels)),
        note(f"{_PATIENTS} simulated patients on each side. The silhouette nears 1 as clusters stand further apart."),
    ]


LESSON = Lesson(
    title="Clusters",
    point="K-means returns as many clusters as you ask for, whether or not patients come in kinds.",
    control=Control("Clusters asked for", {k: str(k) for k in range(2, len(_SYMBOLS) + 1)}, 3),
    show=show,
    question="Suppose that the clusters on the right differ in survival. Have you found subtypes of the disease?",
    answer="No. If risk rises smoothly with tumour burden, slices of the cloud will differ in survival too. Real "
    "subtypes have gaps between them, a silhouette that peaks at their number, and turn up again in another cohort.",
)
