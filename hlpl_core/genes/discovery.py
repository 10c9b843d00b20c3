"""`discover`: screens, LASSO and threshold, tested by running all three again inside every fold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.genes.application import MAIN, Application
from hlpl_core.genes.diagnosis import call_measures, youden_threshold
from hlpl_core.genes.expression import Expression
from hlpl_core.genes.lasso import Lasso, fit_lasso, patient_folds
from hlpl_core.genes.overlap import SampleFilter
from hlpl_core.genes.scale import quantile_target, to_target
from hlpl_core.genes.screens import Screening, aucs, screen
from hlpl_core.genes.settings import DiscoverySettings
from hlpl_core.genes.signature import Reference, Signature
from hlpl_core.genes.traits import Survival
from hlpl_core.model.card import Estimate
from hlpl_core.progress import Progress, silent
from hlpl_core.study.performance.evaluation import LEAST_EVENTS
from hlpl_core.threads import one_thread
from hlpl_core.wording import count

LEAST_PATIENTS = 10
_MOST_CANDIDATES = 1000


@dataclass(frozen=True, eq=False)
class Found:
    """What a set of screens led to, and how the whole procedure did on unseen patients."""

    signature: Signature
    lasso: Lasso
    correlations: pd.DataFrame  # Pearson's, between the candidates
    held_out: Application  # each sample scored by the signature found without its fold
    folds: pd.DataFrame  # a row for each outer fold
    chosen_in: dict[str, int]  # how many folds' signatures hold each gene


@dataclass(frozen=True, eq=False, repr=False)
class Discovery:
    """What `discover` found: each gene's screening statistics and, if any gene passed, the signature."""

    data: Expression
    settings: DiscoverySettings
    screening: Screening  # on all the samples; its table is indexed by gene
    survival: Survival | None
    found: Found | None  # None where no gene passed every screen

    def _result(self) -> Found:
        if self.found is None:
            raise InputError(f"No signature was found. {self.screening.emptied}")
        return self.found

    @property
    def signature(self) -> Signature:
        """Raises `InputError`, naming the screen, where none was found."""
        return self._result().signature

    @property
    def held_out(self) -> Application:
        return self._result().held_out

    @property
    def metrics(self) -> dict[str, Estimate]:
        return self.signature.metrics

    def __repr__(self) -> str:
        result = f"{count(len(self.signature.genes), 'gene')}, AUC {self.metrics['auc']}" if self.found else "none"
        return f"<Discovery in {self.data.name}: {result}>"


@dataclass(frozen=True, eq=False)
class _Fit:
    screening: Screening
    candidates: Floats  # the values of every sample, trained on or not
    target: Floats | None
    lasso: Lasso | None
    scores: Floats
    threshold: float


def _fit(data: Expression, usable: Bools, train: Bools, survival: Survival | None, settings: DiscoverySettings) -> _Fit:
    """Nothing is learnt from a sample outside `train`."""
    target = quantile_target(data.logged[train]) if data.settings.quantile else None
    values = data.logged if target is None else to_target(data.logged, target)
    values = values if usable.all() else values[:, usable]
    tumour = data.groups["tumour"][train]
    followed = None
    if survival:
        kept = train[survival.rows]
        followed = values[survival.rows[kept]], survival.outcome[kept]
    screening = screen(values[train], tumour, followed, settings)
    candidates = values[:, screening.candidates]
    if not candidates.size:  # such a fold counts as guessing the commoner group
        return _Fit(screening, candidates, target, None, np.zeros(len(data)), -1 if tumour.mean() > 0.5 else 1)
    if candidates.shape[1] > _MOST_CANDIDATES:
        raise InputError(
            f"{candidates.shape[1]:,} genes pass every screen, and the limit is {_MOST_CANDIDATES:,}. Raise the limit "
            "for the AUC or the fold change."
        )
    inner = patient_folds(data.patients[train], tumour, settings.folds, settings.seed + 1)
    lasso = fit_lasso(candidates[train], tumour, inner)
    scores = lasso.scores(candidates)
    return _Fit(screening, candidates, target, lasso, scores, round(youden_threshold(scores[train], tumour), 4))


def prerequisites(data: Expression, settings: DiscoverySettings) -> Survival | None:
    """Refuses at once a cohort that cannot support a discovery. Gives the follow-up for the survival screen."""
    if not isinstance(data, Expression):
        raise InputError(f"Give a cohort from read_expression(), not a {type(data).__name__}.")
    sizes = [len(data.one_each(data.groups[role])) for role in ("tumour", "non_tumour")]
    if min(sizes) < LEAST_PATIENTS:
        raise InputError(
            f"Discovery needs tumours from {LEAST_PATIENTS} patients and non-tumour tissue from {LEAST_PATIENTS}; "
            f"{data.name} has {sizes[0]} and {sizes[1]}. Check the sample sheet and its groups."
        )
    if settings.log_rank == "off":
        return None
    survival = data.survival(next(iter(data.endpoints))) if data.endpoints else None
    if survival is None or survival.outcome.events < LEAST_EVENTS:
        raise Question(
            f"The survival screen needs follow-up with at least {LEAST_EVENTS} events, which the sample sheet does "
            "not seem to have. Go on with the other two screens?",
            "If so, add --log-rank off. If it has follow-up, name the columns with --time and --event.",
            [Fix("Yes, use two screens", {"log_rank": "off"})],
        )
    return survival


def discover(
    data: Expression, settings: DiscoverySettings | None = None, *, progress: Progress = silent, **options: Any
) -> Discovery:
    """Find a signature that tells tumour from non-tumour: screens of each gene, then a logistic lasso.

    The whole search is repeated inside each fold, so that the performance is that of unseen patients. The folds run
    in turn, since liblinear's threads share one generator. `options` are fields of `DiscoverySettings`.
    """
    settings = (settings or DiscoverySettings()).changed(**options)
    survival = prerequisites(data, settings)
    used = data.groups["tumour"] | data.groups["non_tumour"]
    usable = np.ptp(data.logged[used], axis=0) > 0  # false too where a value is missing
    if not usable.any():
        raise InputError(
            "Every gene is constant or has a missing value. Remove the samples with gaps, or fill them in."
        )
    genes = np.array(data.genes)[usable]
    progress(0, "Screening the genes")
    with one_thread():
        final = _fit(data, usable, used, survival, settings)
        screening = replace(final.screening, table=final.screening.table.set_axis(pd.Index(genes, name="gene")))
        if final.lasso is None:
            return Discovery(data, settings, screening, survival, None)
        fold = np.full(len(data), -1)
        fold[used] = patient_folds(data.patients[used], data.groups["tumour"][used], settings.folds, settings.seed)
        fits = []
        for k in range(folds := fold.max() + 1):
            progress((k + 1) / (folds + 1), f"Repeating the discovery without fold {k + 1} of {folds}")
            fits.append(_fit(data, usable, used & (fold != k), survival, settings))
        found = _found(data, genes, final, final.lasso, fits, fold, settings.seed)
    progress(1, "Done")
    return Discovery(data, settings, screening, survival, found)


def _found(
    data: Expression, genes: np.ndarray, final: _Fit, lasso: Lasso, fits: list[_Fit], fold: Ints, seed: int
) -> Found:
    names = genes[final.screening.candidates]
    kept = lasso.weights != 0
    used = fold >= 0
    columns = [data.genes.index(gene) for gene in names[kept]]
    signature = Signature(
        name=f"The {kept.sum()}-gene signature from {data.label}",
        weights=dict(zip(names[kept].tolist(), lasso.weights[kept], strict=True)),
        intercept=lasso.path.intercepts[lasso.best],
        threshold=final.threshold,
        cohort=data.name,
        fingerprint=data.fingerprint,
        sample_filter=SampleFilter.of(data.samples, data.logged[:, columns]),
        simulated=data.simulated,
        reference=Reference.of(data, final.candidates[used][:, kept], final.target),
    )
    scores = np.full(len(data), np.nan)
    called = np.zeros(len(data), bool)
    rows = []
    chosen = list[str]()
    centre = final.scores[used].mean()
    spread = final.scores[used].std()
    for k, fit in enumerate(fits):
        test = fold == k
        called[test] = fit.scores[test] > fit.threshold
        # Each fold's penalty stretches its scores differently. Pooled as they are, that would drown any other signal.
        trained = fit.scores[used & ~test]
        scores[test] = centre + spread * (fit.scores[test] - trained.mean()) / (trained.std() or 1)
        selected = genes[fit.screening.candidates][fit.lasso.weights != 0].tolist() if fit.lasso else []
        chosen += selected
        tumour = data.groups["tumour"][test]
        rows.append(
            {"fold": k + 1, "samples": len(tumour), "candidates": fit.candidates.shape[1], "genes": len(selected)}
            | {"auc": aucs(scores[test, None], tumour)[0] if 0 < tumour.mean() < 1 else np.nan}
            | {
                m: float(v)
                for m, v in call_measures(np.bincount(2 * tumour + called[test], minlength=4).astype(float)).items()
            }
        )
    held_out = Application(signature, data, scores, called, seen=used, compared=True, folds=fold, seed=seed)
    signature = signature.model_copy(update={"metrics": held_out.diagnoses[MAIN].metrics})
    return Found(
        signature,
        lasso,
        pd.DataFrame(final.candidates[used], columns=names).corr(),
        replace(held_out, signature=signature),
        pd.DataFrame(rows),
        {gene: chosen.count(gene) for gene in signature.genes},
    )
