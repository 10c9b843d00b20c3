"""K-means over a range of k, the elbow, the silhouette, and what marks each cluster."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.cohort.variable import Variable
from hlpl_core.model.ensemble import Clustering
from hlpl_core.outcome import Outcome
from hlpl_core.wording import in_sentence

MOST_CLUSTERS = 8
_LEAST_MEMBERS = 10  # a centre is saved with the model, so it must be the average of many
_FITTED_ROWS = 5000
_SILHOUETTE_ROWS = 1500


@dataclass(frozen=True, eq=False)
class Sweep:
    """A clustering for each k at which every cluster is large enough."""

    by_k: dict[int, Clustering]
    spread: dict[int, float]  # the mean squared distance to the nearest centre

    @property
    def elbow(self) -> int:
        """The k that lies furthest below the straight line from the first to the last."""
        ks = np.array(list(self.spread))
        spread = np.array(list(self.spread.values()))
        if len(ks) < 3:
            return int(ks[-1])
        return int(ks[1 + (np.interp(ks, ks[[0, -1]], spread[[0, -1]]) - spread)[1:-1].argmax()])

    def nearest(self, k: int | None) -> Clustering:
        wanted = k or self.elbow
        return self.by_k[min(self.by_k, key=lambda found: abs(found - wanted))]


def sweep_k(design: Floats, columns: Ints, outcome: Outcome, by_survival: bool, seed: int) -> Sweep:
    """K-means on `columns` of `design` (n, d). Clusters are numbered from best survival, or from the largest."""
    from sklearn.cluster import KMeans

    rows = np.random.default_rng(seed).permutation(len(design))[:_FITTED_ROWS]
    points = design[rows][:, columns]
    outcome = outcome[rows]
    by_k = {}
    spread = {}
    for k in range(1, min(MOST_CLUSTERS, len(np.unique(points[:500].round(9), axis=0))) + 1):
        fitted = KMeans(k, n_init=1 if k == 1 else 3, random_state=seed).fit(points)
        sizes = np.bincount(fitted.labels_, minlength=k)
        if sizes.min() >= _LEAST_MEMBERS or k == 1:
            order = np.argsort(outcome.relative_rates(fitted.labels_, k) if by_survival else -sizes, kind="stable")
            by_k[k] = Clustering(columns=columns, centres=fitted.cluster_centers_[order])
            spread[k] = fitted.inertia_ / len(points)
    return Sweep(by_k, spread)


def silhouettes(sweep: Sweep, design: Floats) -> dict[int, float]:
    """The mean silhouette width (Rousseeuw, 1987) at each k above 1."""
    from sklearn.metrics import pairwise_distances, silhouette_score

    design = design[:: 1 + len(design) // _SILHOUETTE_ROWS]
    distances = pairwise_distances(design[:, sweep.by_k[1].columns])
    labels = {k: clustering(design) for k, clustering in sweep.by_k.items()}
    return {k: float(silhouette_score(distances, labels[k], metric="precomputed")) for k in labels if np.ptp(labels[k])}


def profile(variables: list[Variable], values: Floats, labels: Ints) -> pd.DataFrame:
    """A row for each cluster and trait: its distance from the cohort in standard deviations, and how it reads.

    Only recorded values are described, so `values` (n, p) is NaN where unknown.
    """
    rows = []
    for variable, with_gaps in zip(variables, values.T, strict=True):
        column = with_gaps[~np.isnan(with_gaps)]
        clusters = labels[~np.isnan(with_gaps)]
        ranks = pd.Series(column).rank().to_numpy()
        common = [level for level in range(len(variable.levels)) if np.mean(column == level) >= 0.1]
        levels = [1] if len(variable.levels) == 2 else common if variable.kind == "category" else [None]
        for level in levels:
            trait = ranks if level is None else (column == level).astype(float)
            name = variable.label if level is None else f"{variable.label}: {variable.levels[level]}"
            for cluster in np.flatnonzero(np.bincount(clusters) >= FEWEST_SHOWN):
                members = clusters == cluster
                distance = (trait[members].mean() - trait.mean()) / max(trait.std(), 1e-9)
                if level is None:
                    typical = variable.show(np.quantile(column[members], 0.5, method="lower"))
                    phrase = f"{'higher' if distance > 0 else 'lower'} {in_sentence(name)} (median {typical})"
                else:
                    typical = f"{trait[members].mean():.0%}"
                    phrase = (
                        f"{in_sentence(variable.label)} “{variable.levels[level]}” in {typical} (cohort "
                        f"{trait.mean():.0%})"
                    )
                rows.append((int(cluster) + 1, variable.label, name, distance, typical, phrase))
    return pd.DataFrame(rows, columns=["cluster", "variable", "trait", "distance", "typical", "phrase"])


def describe(traits: pd.DataFrame, cluster: int) -> str:
    """The three traits of `profile` that most mark a cluster, as a phrase."""
    marked = traits[(traits["cluster"] == cluster) & (traits["distance"].abs() >= 0.3)]
    marks = marked.sort_values("distance", key=np.abs, ascending=False).drop_duplicates("variable")["phrase"].head(3)
    text = "; ".join(marks) or "close to the cohort's average in everything"
    return text[0].upper() + text[1:]
