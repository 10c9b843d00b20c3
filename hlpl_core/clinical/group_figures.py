"""Published outcomes of each score's groups, from group_figures.toml. None is a prediction for one patient."""

import tomllib
from dataclasses import dataclass, field
from importlib.resources import files


@dataclass(frozen=True)
class GroupFigure:
    score: str
    cohort: str
    source: str
    finding: str
    groups: dict[str, str] = field(default_factory=dict)
    only_in: str = ""
    within: str = ""

    def sentence(self, group: str) -> str:
        """Empty where nothing was published of that group."""
        if self.groups and group not in self.groups:
            return ""
        return f"Among {self.cohort}, {self.finding.format(self.groups.get(group))} ({self.source})."


_DATA = tomllib.loads((files("hlpl_core.clinical") / "group_figures.toml").read_text("utf-8"))
FIGURES = tuple(GroupFigure(**entry) for entry in _DATA["figure"])
CONTEXT: dict[str, str] = _DATA["context"]
