"""Results as JSON beside NumPy arrays. Only the kinds listed here can be unpacked, so no file can run code."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from hlpl_core.cohort.variable import Variable
from hlpl_core.cohort.visits import Visits
from hlpl_core.model.card import Estimate
from hlpl_core.model.explanation import Explanation
from hlpl_core.model.timeline import Timeline
from hlpl_core.outcome import Outcome
from hlpl_core.study.performance.comparison import Comparator
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.study.performance.experiments import Experiments
from hlpl_core.training.held_out import HeldOut
from hlpl_core.training.search import SearchResults

# These names, and each kind's fields, are part of the study file's format: a new field needs a default.
_KINDS: dict[str, Any] = {
    "Estimate": Estimate,
    "Evaluation": Evaluation,
    "Experiments": Experiments,
    "Explanation": Explanation,
    "HeldOut": HeldOut,
    "Outcome": Outcome,
    "Rival": Comparator,
    "SearchResults": SearchResults,
    "Timeline": Timeline,
    "Variable": Variable,
    "Visits": Visits,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def stored(content: bytes, members: dict[str, bytes]) -> str:
    """Adds bytes to an archive's members, under a name that keeps them from being stored twice."""
    name = f"data/{hashlib.sha256(content).hexdigest()[:24]}"
    members[name] = content
    return name


def pack(value: Any, members: dict[str, bytes]) -> Any:
    """A value for `json.dumps`, in which every object is {kind: content}. Arrays are added to `members`."""
    if isinstance(value, np.ndarray):
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        return {"array": stored(buffer.getvalue(), members)}
    if isinstance(value, pd.DataFrame):
        return {"frame": pack([list(value.index), value.to_dict("list")], members)}
    if isinstance(value, dict):
        return {"dict": [[pack(key, members), pack(part, members)] for key, part in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": pack(list(value), members)}
    if isinstance(value, list):
        return [pack(part, members) for part in value]
    if isinstance(value, BaseModel):
        return {_NAMES[type(value)]: value.model_dump(mode="json", exclude_defaults=True)}
    if is_dataclass(value):
        return {_NAMES[type(value)]: {part.name: pack(getattr(value, part.name), members) for part in fields(value)}}
    return value.item() if isinstance(value, np.generic) else value


def unpack(packed: Any, read: Callable[[str], bytes]) -> Any:
    """The reverse of `pack`. `read` gives an archive's member by name."""
    if isinstance(packed, list):
        return [unpack(part, read) for part in packed]
    if not isinstance(packed, dict):
        return packed
    ((kind, content),) = packed.items()
    if kind == "array":
        return np.load(io.BytesIO(read(content)), allow_pickle=False)
    if kind == "frame":
        index, columns = unpack(content, read)
        return pd.DataFrame(columns, pd.Index(index))
    if kind in ("dict", "tuple"):
        return (dict if kind == "dict" else tuple)(unpack(content, read))
    if issubclass(_KINDS[kind], BaseModel):
        return _KINDS[kind].model_validate(content)
    return _KINDS[kind](**{name: unpack(part, read) for name, part in content.items()})
