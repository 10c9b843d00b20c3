"""A validation as a small JSON file, for a collaborator who cannot share their patients."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.errors import InputError, newer_format
from hlpl_core.model.card import Evidence, Returned
from hlpl_core.model.model import Model
from hlpl_core.model.part import require
from hlpl_core.storage import FilePath, read_bytes, write_whole
from hlpl_core.study.external.validation import Validation, with_evidence

FORMAT = 1
_KIND = "HLPL validation results"
_MOST_BYTES = 1_000_000
_DECIMALS = 6  # with fewer, a second rounding would make the card differ from the collaborator's screen


def model_identity(model: Model) -> str:
    """The same for models that predict alike, whatever has since been written on their cards."""
    return _digest(model.model_dump(mode="json", include={"preparation", "ensemble"}, exclude_defaults=True))


def save_results(validation: Validation, path: FilePath, place: str = "", overwrite: bool = False) -> None:
    """Write a validation's few figures, with no patient and no count under five, to send to the model's owner.

    `place` is what the model's card will call the cohort; by default, its file's name.
    """
    if not isinstance(validation, Validation):
        raise InputError(f"Give a validation from validate(), not a {type(validation).__name__}.")
    if not overwrite and Path(path).exists():
        raise InputError(f"'{path}' already exists. Choose another name, or pass overwrite=True to replace it.")
    write_whole(path, results_bytes(validation, place))


def add_results(model: Model, path: FilePath, place: str = "") -> Model:
    """The model with a collaborator's results on its card, and its range for other hospitals brought up to date.

    `place` replaces the name that they gave their cohort.
    """
    return with_results(model, parse_results(read_bytes(path, _MOST_BYTES), str(path)).named(place))


def results_bytes(validation: Validation, place: str = "") -> bytes:
    returned = Returned(
        model=model_identity(validation.model),
        title=validation.model.card.title,
        simulated=validation.cohort.simulated,
        evidence=_without_small_counts(validation, place.strip()),
    )
    content = _rounded(returned.model_dump(mode="json", exclude_defaults=True))
    document = {"kind": _KIND, "format": FORMAT, "results": content, "checksum": _digest(content)}
    return f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode()


def parse_results(content: bytes, name: str) -> Returned:
    """`name` is for messages."""
    try:
        document = json.loads(content)
        require(document["kind"] == _KIND, "another kind of file")
        if document["format"] <= FORMAT:
            require(document["checksum"] == _digest(document["results"]), "changed since it was written")
            return Returned.model_validate(document["results"])
    except Exception as error:  # whatever a damaged file trips, the answer is the same
        raise InputError(
            f"'{name}' is damaged, has been edited, or is not an HLPL results file. Ask for it to be sent again."
        ) from error
    raise newer_format(name, document["format"], FORMAT)


def with_results(model: Model, returned: Returned) -> Model:
    evidence = returned.evidence
    name = evidence.name
    if returned.model != model_identity(model):
        raise InputError(
            f"The results from {evidence.name} are of another model, or another version of it, titled "
            f"'{returned.title}'. Add them to the model file that was sent, or send this one to be tested."
        )
    if returned.simulated and not model.card.simulated:
        raise InputError(f"The results from {evidence.name} are of simulated patients. Nothing was added.")
    outside = [tested for tested in model.card.evidence if tested.external]
    if same := [tested.name for tested in outside if tested.fingerprint == evidence.fingerprint]:
        raise InputError(f"These results are already on the card, as '{same[0]}'. Nothing was added.")
    if name in (tested.name for tested in outside):
        raise InputError(
            f"The card already has other results called '{name}'. If these are of other patients, give them another "
            "name. If they replace those, add them to the model as it was before.",
            "Use --place NAME.",
        )
    return with_evidence(model, evidence.model_copy(update={"external": True}))


def with_all_that_fit(model: Model, every: Iterable[Returned]) -> tuple[Model, list[Returned]]:
    """The model with those of the results that are about it, and which those are."""
    added = []
    for returned in every:
        with suppress(InputError):
            model = with_results(model, returned)
            added.append(returned)
    return model, added


def _without_small_counts(validation: Validation, place: str) -> Evidence:
    """Nor any that a subtraction would give."""
    evidence = validation.evidence(place)
    outcome = validation.evaluation.outcome
    if _is_small(len(outcome) - outcome.events):
        raise InputError(
            f"Fewer than {FEWEST_SHOWN} of these patients are free of the event, and a results file would show that. "
            "Test on a larger cohort."
        )
    survival = []
    earlier = 0
    for seen in evidence.survival:
        events = int(outcome.event_by(seen.months).sum())
        if not (_is_small(events - earlier) or _is_small(outcome.events - events)):
            survival.append(seen)
            earlier = events
    sizes = np.array([evidence.c_index.n, *(own.n for own in evidence.simple_scores.values())])
    scores = {
        name: own.model_copy(update={"skipped": 0})
        for name, own in evidence.simple_scores.items()
        if not any(map(_is_small, np.abs(sizes - own.n)))
    }
    c_index = evidence.c_index.model_copy(update={"skipped": 0})
    return evidence.model_copy(update={"survival": tuple(survival), "simple_scores": scores, "c_index": c_index})


def _is_small(patients: int) -> bool:
    return 0 < patients < FEWEST_SHOWN


def _rounded(content: Any) -> Any:
    return json.loads(json.dumps(content), parse_float=lambda text: round(float(text), _DECIMALS))


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
