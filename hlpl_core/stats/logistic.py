"""The calibration slope of a yes-or-no prediction."""

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints


def logistic_slope(log_odds: Floats, event: Bools, weights: Floats, stratum: Ints) -> tuple[float, float]:
    """The slope of `event` on `log_odds`, both (n,), and its sandwich standard error, which allows for `weights`.

    Each `stratum` has its own intercept.
    """
    from sklearn.linear_model import LogisticRegression

    centred = (log_odds - log_odds.mean())[:, None]
    spread = centred.std()
    intercepts = stratum[:, None] == np.unique(stratum)
    scaled = np.hstack([centred / spread, intercepts[:, 1:]])
    fit = LogisticRegression(C=1e4, solver="newton-cholesky").fit(scaled, event, sample_weight=weights)
    chance = fit.predict_proba(scaled)[:, 1]
    design = np.hstack([centred, intercepts])
    bread = np.linalg.pinv(design.T @ (design * (weights * chance * (1 - chance))[:, None]))
    scores = design * (weights * (event - chance))[:, None]
    return float(fit.coef_[0, 0] / spread), float(np.sqrt((bread @ scores.T @ scores @ bread)[0, 0]))
