"""Cox regression by Newton's method, with Efron's handling of ties.

Written here because a study fits hundreds of these models, and lifelines takes about 40 ms for each.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from hlpl_core.arrays import Bools, Floats
from hlpl_core.outcome import Outcome, efron_shares

_MOST_STEPS = 40


class RiskSets:
    """Sums over the patients at risk. Patients are first added up by event time, so no design is ever sorted."""

    def __init__(self, outcome: Outcome) -> None:
        table, self.event = outcome.table, outcome.event
        self.times, tied = table.times[table.events > 0], table.events[table.events > 0].astype(int)
        self.tied = tied
        self.outlived = np.cumsum(table.events > 0)[table.position]  # event times at which each patient is at risk
        self.time_of, self.gone = efron_shares(tied)
        self.event_rows = np.flatnonzero(self.event)[np.argsort(self.outlived[self.event], kind="stable")]
        cells = np.ones(len(outcome)), 2 * self.outlived + self.event, np.arange(len(outcome) + 1)
        self._cells = csc_array(cells, shape=(2 * len(tied) + 2, len(outcome)))

    def by_time(self, values: Floats) -> tuple[Floats, Floats]:
        """(n, m) to (times, m) twice: over all at risk, and over those with the event."""
        cells = self._cells @ values
        return (cells[2::2] + cells[3::2])[::-1].cumsum(axis=0)[::-1], cells[3::2]

    def sums(self, values: Floats, gone: Floats | None = None) -> Floats:
        """(n, m) to (events, m). `gone`, also (events, m), replaces Efron's shares where columns have gaps."""
        at_risk, ending = self.by_time(values)
        if len(self.time_of) == len(self.times):
            return at_risk
        gone = self.gone[:, None] if gone is None else gone
        return at_risk[self.time_of] - gone * ending[self.time_of]

    def shares_among(self, counted: Bools) -> Floats:
        """Efron's shares, (events, m), when in each column only the `counted` events take part."""
        first_of_time = np.cumsum(self.tied) - self.tied
        earlier = counted.cumsum(axis=0) - counted
        tied = np.add.reduceat(counted, first_of_time, axis=0, dtype=int)
        share = (earlier - earlier[first_of_time][self.time_of]) / np.maximum(tied[self.time_of], 1)
        return np.where(counted, share, 0)


class _Likelihood:
    """The partial likelihood of a design at one set of linear predictors."""

    def __init__(self, sets: RiskSets, design: Floats, predictor: Floats) -> None:
        self.sets, self.design = sets, design
        predictor = np.maximum(predictor - predictor.max(), -300)
        self.hazard = np.exp(predictor)
        self.total = sets.sums(self.hazard[:, None])[:, 0]
        self.value = float(predictor[sets.event].sum() - np.log(self.total).sum())

    def derivatives(self, weights: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """The score and the information, with each event time's part multiplied by `weights`."""
        sets, design = self.sets, self.design

        def over_ties(gone_power: int, total_power: int) -> Floats:
            return weights * np.bincount(sets.time_of, sets.gone**gone_power / self.total**total_power)

        def own(by_time: Floats) -> Floats:
            return np.concatenate([[0], by_time])[sets.outlived]

        exposure = own(over_ties(0, 1).cumsum()) - sets.event * own(over_ties(1, 1))
        weighted = self.hazard[:, None] * design
        # An event's mean is (at risk - gone * ending) / total; the squares of these are summed time by time.
        at_risk, ending = sets.by_time(weighted)
        plain, crossed, squared = (over_ties(power, 2)[:, None] for power in range(3))
        tied = sets.tied > 1
        shared = ending[tied].T @ (squared * ending / 2 - crossed * at_risk)[tied]
        weighted *= exposure[:, None]
        information = design.T @ weighted - at_risk.T @ (plain * at_risk) - shared - shared.T
        observed = sets.event * own(np.broadcast_to(weights, sets.times.shape))
        return (observed - self.hazard * exposure) @ design, information


@dataclass(frozen=True)
class CoxFit:
    coefficients: Floats
    covariance: Floats

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.abs(np.diag(self.covariance)))


def _centred(design: Floats, outcome: Outcome) -> tuple[RiskSets, Floats]:
    return RiskSets(outcome), np.subtract(design, design.mean(axis=0), order="C")


def null_derivatives(design: Floats, outcome: Outcome) -> tuple[Floats, Floats]:
    """The score and information with no effects."""
    sets, design = _centred(design, outcome)
    return _Likelihood(sets, design, np.zeros(len(design))).derivatives()


def fit_cox(
    design: Floats,
    outcome: Outcome,
    penalty: Floats | float = 0.0,
    prior: Floats | float = 0.0,
    start: Floats | None = None,
) -> CoxFit:
    """Maximise the log partial likelihood less sum(penalty * (coefficient - prior)**2) / 2, from `start` or 0."""
    sets, design = _centred(design, outcome)
    ridge = penalty + 1e-9 * np.maximum(design.var(axis=0), 1e-12)  # keeps a degenerate design solvable
    beta = np.zeros(design.shape[1]) if start is None else start
    current = _Likelihood(sets, design, design @ beta)
    for _ in range(_MOST_STEPS):
        score, information = current.derivatives()
        score, information = score - ridge * (beta - prior), information + np.diag(ridge)
        step = np.linalg.solve(information, score)
        if score @ step < 1e-10:
            break
        best = current.value - ridge @ (beta - prior) ** 2 / 2
        for _ in range(30):
            current = _Likelihood(sets, design, design @ (beta + step))
            if current.value - ridge @ (beta + step - prior) ** 2 / 2 >= best - 1e-8:
                break
            step /= 2
        beta = beta + step
    return CoxFit(beta, np.linalg.inv(information))


@dataclass(frozen=True)
class SeparateFits:
    coefficients: Floats
    errors: Floats
    log_likelihoods: Floats


def fit_each_column(design: Floats, outcome: Outcome) -> SeparateFits:
    """A one-variable model for every column, all in the same Newton steps. Each leaves out its own gaps (NaN)."""
    sets, recorded = RiskSets(outcome), ~np.isnan(design)
    design = np.ascontiguousarray(np.where(recorded, design - np.nanmean(design, axis=0), 0))
    scale = np.maximum(design.std(axis=0), 1e-12)
    design /= scale
    counted = recorded[sets.event_rows]
    gone = sets.shares_among(counted) if len(counted) else counted * 0.0
    observed = sets.event @ design
    beta, information, likelihood = np.zeros((3, design.shape[1]))
    active, longest_step = np.arange(design.shape[1]), np.minimum(4 / np.abs(design).max(axis=0).clip(1), 1)
    for turn in range(_MOST_STEPS):
        columns = slice(None) if len(active) == len(beta) else active
        x, shares, counts = design[:, columns], gone[:, columns], counted[:, columns]
        hazard = np.exp((x * beta[active]).clip(-200, 200)) * recorded[:, columns]
        total = np.where(counts, sets.sums(hazard, shares), 1)
        hazard *= x
        mean = counts * sets.sums(hazard, shares) / total
        hazard *= x
        information[active] = (counts * sets.sums(hazard, shares) / total - mean**2).sum(axis=0).clip(1e-12)
        likelihood[active] = beta[active] * observed[active] - np.log(total).sum(axis=0)
        step = (observed[active] - mean.sum(axis=0)) / information[active]
        # A rare level can make a full step overshoot; a shrinking limit prevents swinging for ever.
        limit = longest_step[active] * 0.7 ** max(0, turn - 20)
        beta[active] += step.clip(-limit, limit)
        active = active[np.abs(step) * np.sqrt(information[active]) > 1e-5]
        if not len(active):
            break
    information[active] = 1e-12  # no maximum was reached, so the error is as good as infinite
    return SeparateFits(beta / scale, 1 / np.sqrt(information) / scale, likelihood)


def proportional_hazards_tests(
    design: Floats, outcome: Outcome, coefficients: Floats, groups: list[list[int]]
) -> Floats:
    """Chi-square score statistics for each group of coefficients changing with time, as R's cox.zph gives them."""
    sets, design = _centred(design, outcome)
    table = outcome.table
    time = 1 - table.step(np.cumprod(1 - table.events / table.at_risk), 1, sets.times, before=True)
    time -= np.average(time, weights=sets.tied)
    likelihood = _Likelihood(sets, design, design @ coefficients)
    (_, plain), (score, crossed), (_, squared) = (likelihood.derivatives(time**power) for power in range(3))
    variance = squared - crossed @ np.linalg.pinv(plain, hermitian=True) @ crossed
    return np.array([score[g] @ np.linalg.pinv(variance[np.ix_(g, g)], hermitian=True) @ score[g] for g in groups])
