"""A model's choices that other values settle: the band of a number, or a stage that a published score works out."""

import numpy as np
import pandas as pd

from hlpl_core.clinical.dictionary import Concept
from hlpl_core.clinical.scores import INPUTS, SCORES, account
from hlpl_core.model.fields import Fields, Slot
from hlpl_core.model.record import Records

_SCORE_OF_STAGE = {"bclc": "bclc_2022", "tnm": "ajcc8"}


def number_behind(slot: Slot) -> Concept | None:
    """The field to ask for in place of a variable's bands, so that the number is entered once."""
    return INPUTS.get(slot.variable.concept or "") if slot.variable.cuts else None


def settled_levels(fields: Fields, record: Records) -> dict[str, str]:
    """By field key, the level that one patient's `record` gives."""
    known = record.known()
    levels = {}
    for slot in fields.slots:
        variable = slot.variable
        if (number := number_behind(slot)) and number.key in known:
            cell: str | None = f"{known[number.key]:.9f} {number.unit}"
        elif variable.concept in _SCORE_OF_STAGE:
            cell = account(SCORES[_SCORE_OF_STAGE[variable.concept]], known).group
        else:
            continue
        position = variable.read(pd.Series([cell], dtype=object), ".").values[0]
        if not np.isnan(position):
            levels[slot.field.key] = variable.levels[int(position)]
    return levels
