"""What is said of one patient, kept as templates so that the app and the offline calculator say the same.

A template has only plain `{names}`, and users' text goes in as values, never as part of a template.
"""

from dataclasses import dataclass

import numpy as np

from hlpl_core.wording import number

SENTENCES = {
    # Why there is no estimate
    "unmet": "The values do not meet this condition: {conditions}.",
    "denied": "This model is only for patients with: {conditions}.",
    "unconfirmed": "Answer the true-or-false questions, to see whether this model is meant for your patient.",
    "too_unknown": "Too much is unknown for an estimate. The most useful to enter: {useful}.",
    "incomplete": "A published equation needs every one of its inputs. Still unknown: {needed}.",
    # The estimate
    "estimate": "Of 100 patients like this one{since}, about {value} {verb} {when}{bracket}.",
    "since": ", {time} after {zero}",
    "from_now": "{time} from now",
    "after_zero": "{time} after {zero}",
    "after": "after {time}",
    "likely_range": "likely range {low} to {high}",
    "hospital_range": "{low} to {high}, depending on the hospital",
    "own_range": "Four hospitals in five would fall in that range. Where the model was built, it is {low} to {high}.",
    "competing": "For {few}, {name} comes first, and about {neither} have had neither.",
    "some": "about {number}",
    "under_one": "under 1",
    "plain_competing": "Too few had {name} to model it, so its rate is the whole cohort's.",
    "unknown": "Unknown, and estimated from similar patients: {names}.",
    "cases": "A quarter of such patients do worse than the worse case, and a quarter better than the better case.",
    "groups": "These figures describe groups of past patients, and cannot say what will happen to one person.",
    # Its reasons
    "reasons": "Main reasons for the risk of {event}, against {typical}",
    "reason": "{label} ({value}) {effect}.",
    "raises": "raises the risk by about {points} in 100",
    "lowers": "lowers the risk by about {points} in 100",
    "little": "makes little difference",
    "not_causes": (
        "These describe how the model weighs each value. They do not show that changing it would change the outcome."
    ),
    "treatment": "What was actually given. The model cannot say what another treatment would do.",
    # Visits
    "at_visit": "At {months} months: {finding}",
    "too_late": "This is {months} months after baseline, and the model predicts only from up to {last}.",
    "too_old": (
        "The last visit was {months} months earlier, where the model's patients were mostly seen within {usual}. "
        "Newer values would give a better estimate."
    ),
    "visit_untimed": "Enter the time of each visit in months since baseline, such as 4.5, or with its unit: 1 year.",
    "today_untimed": "Enter today in months since baseline, such as 4.5, or with its unit: 1 year.",
    "same_time": "Two visits, or a visit and baseline, have the same time. Correct one, or remove it.",
    "before_visit": "Today, at {today} months, is before the visit at {last} months. Correct either.",
}


def say(sentence: str, /, **values: object) -> str:
    return SENTENCES[sentence].format(**values)


class Words:
    """A sentence about any one of n patients, which is written only when it is asked for.

    A value is text, an array (n,) of numbers, a `Choice`, other `Words`, or any function from a row to text.
    """

    def __init__(self, template: str, /, **values: object) -> None:
        self.template = template
        self.values = values

    def __call__(self, row: int) -> str:
        return self.template.format(**{name: _written(value, row) for name, value in self.values.items()})


@dataclass(frozen=True, eq=False)
class Choice:
    """For each patient, the option at their position. False is the first, and True the second."""

    positions: np.ndarray
    options: tuple[object, ...]

    def __call__(self, row: int) -> str:
        return _written(self.options[int(self.positions[row])], row)


def _written(value: object, row: int) -> str:
    if isinstance(value, np.ndarray):
        return number(value[row], 6)
    return value(row) if callable(value) else str(value)
