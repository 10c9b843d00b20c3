"""Faults in what the user gave."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import ValidationError
    from pydantic_core import ErrorDetails


class InputError(ValueError):
    """A fault in the user's file, settings or values.

    `message` names the cause and the mend in words that are true anywhere, and is all that screens and reports show.
    `how` names the command's option, or the settings file's key, that makes the mend. `str(error)` gives both.
    """

    def __init__(self, message: str, how: str = "") -> None:
        super().__init__(f"{message} {how}".strip())
        self.message = message
        self.how = how


@dataclass(frozen=True)
class Fix:
    """A change to the cohort settings that one click can apply."""

    label: str
    change: dict[str, Any]


class Question(InputError):
    """The input is ambiguous. The app offers `answers` as buttons, beside the file's `columns` in those `rows`."""

    def __init__(
        self,
        message: str,
        how: str = "",
        answers: Sequence[Fix] = (),
        columns: Sequence[str | None] = (),
        rows: Sequence[int] = (),
    ) -> None:
        super().__init__(message, how)
        self.answers = tuple(answers)
        self.columns = tuple(dict.fromkeys(filter(None, columns)))
        self.rows = tuple(rows)


def newer_format(name: str, found: int, readable: int) -> InputError:
    """For a stored file whose format is later than any that this release reads."""
    return InputError(
        f"'{name}' was saved by a newer HLPL (format {found}; this one reads up to {readable}). "
        "Upgrade HLPL to open it."
    )


# By Pydantic's type of error, since its own sentences speak of tuples, strings and instances.
_REQUIREMENTS = {
    "missing": "is needed",
    "too_short": "needs {min_length} or more values",
    "too_long": "takes no more than {max_length} values",
    "string_too_short": "cannot be blank",
    "string_too_long": "cannot be longer than {max_length} characters",
    "greater_than": "must be above {gt:.12g}",
    "greater_than_equal": "must be at least {ge:.12g}",
    "less_than": "must be below {lt:.12g}",
    "less_than_equal": "must be at most {le:.12g}",
    "literal_error": "must be {expected}",
    "finite_number": "must be a number",
}
# The other types start with the kind of value that was expected, as in int_parsing and int_type.
_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    "tuple": "a list",
    "dict": "a table of settings",
    "model": "a table of settings",
}
_MOST_FAULTS = 5


def invalid_settings(error: "ValidationError") -> InputError:
    """Pydantic's findings in plain words."""
    faults = error.errors()
    # A list whose only item is refused is also reported as too short, which would mislead.
    parents = {fault["loc"][:-1] for fault in faults}
    sentences = [_sentence(fault) for fault in faults if fault["type"] != "too_short" or fault["loc"] not in parents]
    return InputError(" ".join(sentences[:_MOST_FAULTS]))


def _sentence(fault: "ErrorDetails") -> str:
    name = ".".join(part for part in fault["loc"] if isinstance(part, str))
    in_list = bool(fault["loc"]) and isinstance(fault["loc"][-1], int)
    subject = f"Each value of the setting '{name}'" if in_list else f"The setting '{name}'"
    fault_type = fault["type"]
    context = fault.get("ctx", {})
    if fault_type == "extra_forbidden":
        return f"There is no such setting as '{name}'. Check its spelling."
    if fault_type == "value_error":  # from a validator of ours, so already in plain words
        reason = str(context["error"]).rstrip(".")
        return f"Correct the setting '{name}': {reason}." if name else f"Correct the settings: {reason}."
    if fault_type in _REQUIREMENTS:
        return f"{subject} {_REQUIREMENTS[fault_type].format(**context)}."
    if kind := _KINDS.get(fault_type.partition("_")[0]):
        return f"{subject} must be {kind}."
    return f"{subject} cannot take that value."
