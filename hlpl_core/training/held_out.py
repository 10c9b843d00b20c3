"""Predictions for patients whom the predicting model never saw: the source of every performance figure."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.model import Grouping
from hlpl_core.model.timeline import Timeline

_BY_MODEL = ("curves", "risk", "survival_class", "risk_groups")


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Dictionaries are keyed by learner name, with "ensemble" first."""

    rows: Ints  # of the cohort
    fold: Ints  # which model scored each patient
    curves: dict[str, Floats]  # (n, g)
    risk: dict[str, Floats]
    survival_class: dict[str, Ints]
    commonest_class: Ints  # among that model's training patients
    risk_groups: dict[str, Ints]  # of the ensemble, and of any other model set beside it

    @property
    def risk_group(self) -> Ints:
        return self.risk_groups[ENSEMBLE]

    @classmethod
    def of_fold(
        cls, rows: Ints, curves: dict[str, Floats], grouping: Grouping, timeline: Timeline, commonest: int
    ) -> "HeldOut":
        risk = {name: timeline.risk(own) for name, own in curves.items()}
        return cls(
            rows,
            np.zeros(len(rows), int),
            {name: own.astype(np.float32) for name, own in curves.items()},
            risk,
            {name: grouping.survival_class(timeline.class_probabilities(own)) for name, own in curves.items()},
            np.full(len(rows), commonest),
            {ENSEMBLE: grouping.risk_group(risk[ENSEMBLE])},
        )

    @classmethod
    def joined(cls, folds: Sequence["HeldOut"]) -> "HeldOut":
        def join(parts: list[Any]) -> Any:
            if isinstance(parts[0], dict):
                return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            return np.concatenate(parts)

        whole = {field.name: join([getattr(fold, field.name) for fold in folds]) for field in fields(cls)}
        return replace(cls(**whole), fold=np.repeat(np.arange(len(folds)), [len(fold.rows) for fold in folds]))

    def beside(self, name: str, other: "HeldOut") -> "HeldOut":
        """With another model's ensemble, on the same rows, as one more entry."""
        return replace(
            self, **{part: getattr(self, part) | {name: getattr(other, part)[ENSEMBLE]} for part in _BY_MODEL}
        )

    def only(self, names: list[str]) -> "HeldOut":
        kept: dict[str, Any] = {part: {name: getattr(self, part)[name] for name in names} for part in _BY_MODEL}
        return replace(self, **kept)

    def subset(self, chosen: np.ndarray) -> "HeldOut":
        def pick(part: Any) -> Any:
            return {name: own[chosen] for name, own in part.items()} if isinstance(part, dict) else part[chosen]

        return HeldOut(**{field.name: pick(getattr(self, field.name)) for field in fields(self)})
