"""The settings that tuning chose for each learner."""

import pandas as pd

from hlpl_core.study.engine import Study


def tuned_settings(study: Study) -> pd.DataFrame:
    """A row for each tuned `learner` and `setting`: the value `chosen`, and those `tried`. None is set by the data."""
    labels = {member.name: member.label for member in study.model.ensemble.members}
    rows = [
        (labels[name], setting, value, list(dict.fromkeys(candidate[setting] for candidate in tried)))
        for name, (tried, chosen) in study.tuned.items()
        for setting, value in tried[chosen].items()
    ]
    return pd.DataFrame(rows, columns=["learner", "setting", "chosen", "tried"], dtype=object)
