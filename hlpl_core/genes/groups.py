"""Which samples are tumours. Names only suggest it ("Non-Tumor" contains "Tumor"), so the user has the last word."""

import re
from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Bools
from hlpl_core.clinical.vocabulary import words
from hlpl_core.cohort.cells import Levels, read_levels
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.genes.settings import ExpressionSettings
from hlpl_core.wording import listing, quoted

ROLES = {"tumour": "Tumour", "non_tumour": "Non-tumour", "cirrhosis": "Cirrhosis"}
MOST_LEVELS = 12
# In order of precedence. Healthy donors are neither side of the paper's comparisons.
_SUGGESTIONS = (
    ("non_tumour", r"\b(non|no|not|peri|para) ?(tumo|cancer|hcc|malig|neopl)|adjacent|surrounding|^nt$"),
    ("cirrhosis", r"(?<!non )(?<!non)cirrho(?!.*(hcc|tumo|carcinoma))"),
    ("", r"healthy|donor"),
    ("non_tumour", r"normal|control|benign"),
    ("tumour", r"tumo|cancer|carcinoma|\bhcc\b|malignant"),
)
_GROUP_HEADER = re.compile(r"\b(group|tissue|sample type|condition|class|label|diagnosis|phenotype)\b")


@dataclass(frozen=True, eq=False)
class Groups:
    column: str  # empty where every sample is a tumour
    values: dict[str, tuple[str, ...]]  # by role
    members: dict[str, Bools]  # by role
    confirmed: bool

    def __getitem__(self, role: str) -> Bools:
        return self.members[role]

    @property
    def account(self) -> str:
        if not self.column:
            return f"all {len(self['tumour']):,} samples are tumours"
        parts = [
            f"{quoted(values, last='or')} as {ROLES[role].lower()} ({self[role].sum():,})"
            for role, values in self.values.items()
            if values
        ]
        if rest := int((~np.any(list(self.members.values()), axis=0)).sum()):
            parts.append(f"{rest:,} in no group")
        return f"in '{self.column}', {listing(parts)}"

    @property
    def question(self) -> Question:
        if not self["tumour"].any():
            return Question(f"Which values of '{self.column}' mark the tumours?", "Name them with --tumour.")
        return Question(
            f"Are these the right groups: {self.account}?",
            "If so, add --accept-groups. If not, name them with --group, --tumour, --non-tumour and --cirrhosis.",
            [Fix("Yes, these groups are right", {"accept_groups": True})],
        )


def _suggested(label: str) -> str:
    return next((role for role, pattern in _SUGGESTIONS if re.search(pattern, words(label))), "")


def _group_column(table: Table, settings: ExpressionSettings) -> str:
    if settings.group is not None:
        return settings.group and table.require(settings.group, "the sample groups")
    columns = {
        name: candidate
        for name in table.frame
        if 0 < len((candidate := read_levels(table.frame[name])).keys) <= MOST_LEVELS
    }
    if settings.tumour:
        holding = [name for name, candidate in columns.items() if candidate.among(settings.tumour).any()]
        holding = [name for name in holding if _GROUP_HEADER.search(words(name))] or holding
        if len(holding) != 1:
            raise InputError(
                f"{quoted(settings.tumour, last='or')} is a value of {quoted(holding) or 'no column'} in {table.name}. "
                "Check its spelling, and name the column of groups.",
                "Use --group.",
            )
        return holding[0]
    merit = {}
    for name, candidate in columns.items():
        roles = set(map(_suggested, candidate.labels)) - {""}
        headed = bool(_GROUP_HEADER.search(words(name)))
        if headed or ("tumour" in roles and len(roles) > 1):
            merit[name] = ("tumour" in roles, len(roles) > 1, headed)
    return max(merit, key=merit.__getitem__, default="")


def _named(levels: Levels, column: str, role: str, values: tuple[str, ...]) -> tuple[str, ...]:
    """Values that this cohort lacks are passed over, so that one list can serve several cohorts."""
    found = tuple(levels.labels[code] for code in np.unique(levels.codes[levels.among(values)]))
    if values and not found and role != "cirrhosis":
        raise InputError(
            f"'{column}' never holds {quoted(values, last='or')}. Choose from {quoted(levels.labels, MOST_LEVELS)}."
        )
    return found


def read_groups(table: Table, settings: ExpressionSettings) -> Groups:
    """As the user named them, or else a proposal."""
    if not (column := _group_column(table, settings)):
        members = {role: np.full(len(table.frame), role == "tumour") for role in ROLES}
        return Groups("", {}, members, settings.accept_groups)
    levels = read_levels(table.frame[column])
    given = {
        role: _named(levels, column, role, labels) for role in ROLES if (labels := getattr(settings, role)) is not None
    }
    taken = [value for labels in given.values() for value in labels]
    if twice := {value for value in taken if taken.count(value) > 1}:
        raise InputError(f"{quoted(sorted(twice))} cannot be in two groups. Name each value once.")
    rest = [label for label in levels.labels if label not in taken]
    values = {role: given.get(role, tuple(label for label in rest if _suggested(label) == role)) for role in ROLES}
    if "tumour" in given and "non_tumour" not in given and len(rest) == 1 and not _suggested(rest[0]):
        values["non_tumour"] = (rest[0],)
    elif "tumour" in given and "non_tumour" in given and not settings.accept_groups:
        values["cirrhosis"] = given.get("cirrhosis", ())
    members = {role: np.isin(levels.codes, list(map(levels.labels.index, labels))) for role, labels in values.items()}
    spelt_out = "tumour" in given and ("non_tumour" in given or len(rest) < 2)
    return Groups(column, values, members, bool(values["tumour"]) and (settings.accept_groups or spelt_out))
