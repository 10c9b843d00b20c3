"""Giving each of several cohorts its own baseline, for any learner.

Each cohort's follow-up is re-timed to the month by which the average cohort would have gathered the same baseline
hazard. That keeps the order of events within a cohort, and takes away the differences between cohorts that their
patients' values do not explain. A learner then cannot mistake a hospital's habits for the effect of a variable.
"""

from dataclasses import dataclass, replace

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.stage import Prepared
from hlpl_core.stats.cox import fit_cox

_SLIGHT_PENALTY = 0.01  # keeps the level of a cohort with no events finite


@dataclass(frozen=True, eq=False)
class Baselines:
    strata: Ints  # (k,): those among the training rows
    levels: Floats  # (k,): log hazard ratios against the average cohort, at the same values
    times: Floats  # (t,): of the training rows' events, from 0
    average: Floats  # (t,): the average cohort's cumulative hazard
    own: Floats  # (k, t)

    def retimed(self, outcome: Outcome) -> Outcome:
        """Rows of a cohort that was not trained on keep their times."""
        months = outcome.months.copy()
        for stratum, hazard in zip(self.strata, self.own, strict=True):
            rows = outcome.stratum == stratum
            gathered = hazard[np.searchsorted(self.times, months[rows], side="right") - 1]
            beyond = np.maximum(gathered / self.average[-1] - 1, 0) * self.times[-1]  # at the mean rate so far
            months[rows] = np.interp(gathered, self.average, self.times) + beyond
        return replace(outcome, months=months)


def fit_baselines(prepared: Prepared) -> Baselines:
    """From a penalised Cox model of every variable, with a free level for each cohort."""
    from hlpl_core.learners.cox import empirical_bayes_penalty

    outcome = prepared.outcome.net
    strata, place = np.unique(np.asarray(outcome.stratum), return_inverse=True)
    design = prepared.linear_design[:, prepared.columns_of(np.flatnonzero(prepared.usable).tolist())]
    width = design.shape[1]
    ridge = empirical_bayes_penalty(design, outcome, np.zeros(width))
    penalty = np.r_[np.full(width, ridge), np.full(len(strata), _SLIGHT_PENALTY)]
    coefficients = fit_cox(np.hstack([design, np.eye(len(strata))[place]]), outcome, penalty).coefficients
    levels = coefficients[width:] - coefficients[width:].mean()
    relative = np.exp(design @ coefficients[:width])
    times = np.union1d(0, outcome.months[outcome.event])
    average = outcome.baseline_hazard(times, relative * np.exp(levels[place]))
    own = [outcome[place == k].baseline_hazard(times, relative[place == k]) for k in range(len(strata))]
    return Baselines(strata, levels, times, average, np.array(own))
