"""The paper's three screens, each over all genes at once. Values are (samples, genes), with none missing."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import chdtrc, digamma, polygamma, stdtr
from scipy.stats import false_discovery_control, rankdata

from hlpl_core.arrays import Bools, Floats
from hlpl_core.genes.settings import DiscoverySettings
from hlpl_core.metrics.bootstrap import ratio
from hlpl_core.outcome import Outcome
from hlpl_core.wording import count, listing, number

EXPRESSION = "differential expression"
AUC = "AUC"
SURVIVAL = "survival"
_BATCH = 2000  # genes ranked at a time, which bounds the memory


def moderated_t(values: Floats, tumour: Bools) -> tuple[Floats, Floats, Floats]:
    """The log2 fold change, t and p of limma's lmFit and eBayes for two groups."""
    cases = values[tumour]
    controls = values[~tumour]
    degrees = len(values) - 2
    change = cases.mean(axis=0) - controls.mean(axis=0)
    variances = (len(cases) * cases.var(axis=0) + len(controls) * controls.var(axis=0)) / degrees
    prior_degrees, prior = _variance_prior(variances, degrees)
    shrunk = prior + (variances - prior) * degrees / (degrees + prior_degrees)
    t = change / np.sqrt(shrunk * (1 / len(cases) + 1 / len(controls)))
    return change, t, 2 * stdtr(min(degrees + prior_degrees, degrees * len(t)), -np.abs(t))


def _variance_prior(variances: Floats, degrees: int) -> tuple[float, float]:
    """The degrees of freedom and scale of the variances' prior, from the moments of their logs."""
    variances = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
    logs = np.log(variances) - digamma(degrees / 2) + np.log(degrees / 2)
    excess = logs.var(ddof=1) - polygamma(1, degrees / 2) if len(logs) > 1 else 0
    if excess <= 1e-8:
        return np.inf, float(variances.mean())
    half = brentq(lambda x: polygamma(1, x) - excess, 1e-6, 1e9, xtol=1e-13, maxiter=500)
    return 2 * half, float(np.exp(logs.mean() + digamma(half) - np.log(half)))


def aucs(values: Floats, tumour: Bools) -> Floats:
    """Of each column, from the tumours' rank sum."""
    cases = int(tumour.sum())
    starts = range(0, values.shape[1], _BATCH)
    sums = np.concatenate([rankdata(values[:, start : start + _BATCH].T, axis=1) @ tumour for start in starts])
    return (sums - cases * (cases + 1) / 2) / (cases * (len(tumour) - cases))


def log_ranks(high: Bools, outcome: Outcome) -> Floats:
    """The log-rank chi-square of each column's split of the patients."""
    table = outcome.table
    times, at_risk, events = (counts[table.events > 0] for counts in (table.times, table.at_risk, table.events))
    members = high.astype(float)
    shares = ((outcome.months >= times[:, None]) @ members) / at_risk[:, None]
    variance = (events * (at_risk - events) / np.maximum(at_risk - 1, 1)) @ (shares * (1 - shares))
    return ratio((outcome.event @ members - events @ shares) ** 2, variance, 0)


@dataclass(frozen=True, eq=False)
class Screening:
    table: pd.DataFrame  # a row for each gene
    passed: dict[str, Bools]  # by screen
    settings: DiscoverySettings

    @property
    def candidates(self) -> Bools:
        return np.asarray(np.all(list(self.passed.values()), axis=0))

    @property
    def overlap(self) -> dict[tuple[str, ...], int]:
        """How many genes pass exactly these screens."""
        return {
            names: int(np.all([passed == (name in names) for name, passed in self.passed.items()], axis=0).sum())
            for size in range(1, len(self.passed) + 1)
            for names in combinations(self.passed, size)
        }

    @property
    def emptied(self) -> str | None:
        """Which screen, taken in order, left no gene, and what might be changed."""
        left = np.ones(len(self.table), bool)
        earlier = list[str]()
        for name, passed in self.passed.items():
            if not (left & passed).any():
                noun = "screens" if len(earlier) > 1 else "screen"
                survivors = f" that passed the {listing(earlier)} {noun}" if earlier else ""
                return (
                    f"The {name} screen emptied the list: it kept none of the {count(left.sum(), 'gene')}{survivors}. "
                    + self._nearest(name, self.table[left])
                )
            left = left & passed
            earlier = [*earlier, name]
        return None

    def _nearest(self, screen: str, left: pd.DataFrame) -> str:
        if screen == EXPRESSION:
            return (
                f"The smallest adjusted p is {number(left['adjusted_p'].min(), 2)} and the largest log2 fold change "
                f"{number(left['log2_fold_change'].abs().max(), 2)}. Check the groups, or relax those two limits."
            )
        if screen == AUC:
            return f"Their best AUC is {0.5 + (left['auc'] - 0.5).abs().max():.3f}. Lower the AUC limit to go on."
        adjusted = self.settings.log_rank == "adjusted"
        best = left["log_rank_adjusted_p" if adjusted else "log_rank_p"].min()
        fix = "Leave the log-rank p unadjusted" if adjusted else "Turn the survival screen off"
        return f"Their smallest {self.settings.log_rank} log-rank p is {number(best, 2)}. {fix} to go on."


def screen(
    values: Floats, tumour: Bools, followed: tuple[Floats, Outcome] | None, settings: DiscoverySettings
) -> Screening:
    """`followed` holds the values of the tumours with follow-up, which each gene splits at its median."""
    change, t, p = moderated_t(values, tumour)
    auc = aucs(values, tumour)
    adjusted = false_discovery_control(p)
    columns = {"log2_fold_change": change, "t": t, "p": p, "adjusted_p": adjusted, "auc": auc}
    passed = {
        EXPRESSION: (adjusted < settings.alpha) & (np.abs(change) > settings.fold_change),
        AUC: np.maximum(auc, 1 - auc) > settings.auc,
    }
    if followed:
        expression, outcome = followed
        p = chdtrc(1, log_ranks(expression > np.median(expression, axis=0), outcome))
        columns |= {"log_rank_p": p, "log_rank_adjusted_p": (adjusted := false_discovery_control(p))}
        passed[SURVIVAL] = (adjusted if settings.log_rank == "adjusted" else p) < settings.alpha
    return Screening(pd.DataFrame(columns), passed, settings)
