"""Follow-up that is recorded in whole years, where a time of 1 may mean the first year or the second."""

import numpy as np

from hlpl_core.arrays import Floats
from hlpl_core.cohort.notice import Notice
from hlpl_core.cohort.outcomes.status import Status
from hlpl_core.errors import Fix, Question

_YEAR = 12
_LEAST_AT_ZERO = 3
_SHARE_AT_ZERO = 0.05  # of the events; fewer may really have happened on the first day
_TOPIC = "Whole years"
_COMPLETED = Fix("Completed: 0 is during the first year", {"whole_years": "completed"})
_BEGUN = Fix("Begun: 1 is during the first year", {"whole_years": "begun"})


def placed_in_years(months: Floats, status: Status) -> tuple[Floats, list[Notice]]:
    """The times, with each event at the end of the year in which it happened. Any but whole years stay as they are."""
    settings = status.settings
    usable = status.known & (months >= 0)
    if not settings.time or settings.whole_years == "begun" or (months[usable] % _YEAR).any():
        return months, []
    if settings.whole_years == "completed":
        message = (
            f"'{settings.time}' counts completed years, so each event is placed at the end of the year in which it "
            "happened. As in a life table, half of the patients last seen during that year are followed to its end."
        )
        return _as_life_table(months, status), [Notice("changed", _TOPIC, message, settings.time, (_BEGUN,))]
    events = months[usable & status.event]
    at_zero = int((events == 0).sum())
    if at_zero < max(_LEAST_AT_ZERO, _SHARE_AT_ZERO * len(events)):
        return months, []
    asked = (
        f"Every time in '{settings.time}' is a whole number of years, and {at_zero:,} of the {len(events):,} events "
        "are at 0. If years were rounded down, survival will look far too short. Are they years completed, or begun?"
    )
    if settings.time_unit != "years":  # the file claims a finer unit, so its times stand until the user says otherwise
        return months, [Notice("ask", _TOPIC, asked, settings.time, (_COMPLETED, _BEGUN))]
    how = "Give --whole-years completed or --whole-years begun."
    raise Question(asked, how, [_COMPLETED, _BEGUN], [settings.time, settings.event])


def _as_life_table(months: Floats, status: Status) -> Floats:
    """Times on which Kaplan-Meier gives the actuarial estimate, d / (n - w / 2), at the end of each year.

    The w patients who are withdrawn during a year were at risk for half of it, on average. Counting none of them
    would understate survival, and counting all would overstate it.
    """
    usable = status.known & (months >= 0)
    ended = usable & (status.event | status.competing)
    placed = np.where(ended, months + _YEAR, months)
    for start in np.unique(months[ended]):
        withdrawn = np.flatnonzero(usable & ~ended & (months == start))
        placed[withdrawn[::2]] += _YEAR
    return placed
