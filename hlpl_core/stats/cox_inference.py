"""The Cox model as it is published, by lifelines."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.outcome import Outcome
from hlpl_core.stats.cox import CoxFit


def lifelines_cox(design: Floats, outcome: Outcome, start: Floats | None = None) -> CoxFit:
    """`CoxPHFitter` on `design` (n, terms), with Efron's ties. Every term must vary and have a finite estimate.

    `start` (terms,) is a first guess. Each step that it saves is a second at 100,000 patients. Each of the
    outcome's strata has its own baseline.
    """
    from lifelines import CoxPHFitter

    # lifelines reads a first guess per standard deviation, and warns of any column whose unit makes it small.
    scale = design.std(axis=0, ddof=1)
    frame = pd.DataFrame(design / scale).add_prefix("term").assign(months=outcome.months, event=outcome.event)
    strata = {} if outcome.stratum is None else {"stratum": outcome.stratum}
    first_guess = None if start is None else start * scale
    fitter = CoxPHFitter(strata=list(strata) or None)
    fitter.fit(frame.assign(**strata), "months", "event", initial_point=first_guess)
    return CoxFit(fitter.params_.to_numpy() / scale, fitter.variance_matrix_.to_numpy() / np.outer(scale, scale))
