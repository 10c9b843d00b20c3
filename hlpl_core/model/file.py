"""The .hlpl file: a zip archive holding one JSON document. Loading it runs no code."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np

from hlpl_core.errors import InputError, newer_format
from hlpl_core.locations import named_models
from hlpl_core.model.model import Model
from hlpl_core.model.part import require
from hlpl_core.model.preparation import LevelEncoding
from hlpl_core.storage import FilePath, read_bytes

FORMAT = 2  # format 1 lacks only fields that have defaults
_MEMBER = "model.json"
_MAX_BYTES = 200_000_000


def model_bytes(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        document = f'{{"format":{FORMAT},"model":{model.model_dump_json()}}}'
        archive.writestr(zipfile.ZipInfo(_MEMBER), document, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def load_model(path: FilePath) -> Model:
    """From a file; or by name, from the models that come with HLPL or are in the user's library."""
    if not Path(path).exists() and str(path) in (named := named_models()):
        path = named[str(path)]
    return parse_model(read_bytes(path, _MAX_BYTES), str(path))


def parse_model(content: bytes, name: str) -> Model:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(_MEMBER) as member:
            document = json.loads(member.read(_MAX_BYTES))
        if document["format"] > FORMAT:
            raise newer_format(name, document["format"], FORMAT)
        model = Model.model_validate(document["model"])
        _rehearse(model)
    except InputError:
        raise
    except Exception as error:  # whatever a damaged file trips, the answer is the same
        raise InputError(
            f"'{name}' is damaged or is not an HLPL model file. Copy it again from its source, or train it again."
        ) from error
    return model


def _rehearse(model: Model) -> None:
    """One prediction proves that the parts fit together, before any patient depends on them."""
    for variable, encoding in zip(model.variables, model.preparation.encodings, strict=True):
        levels = len(encoding.rows) if isinstance(encoding, LevelEncoding) else 0
        require(levels == len(variable.levels), "levels do not match their encoding")
    timeline = model.timeline
    curves = model.curves(
        np.vstack([[summary.typical for summary in model.summaries], np.full(len(model.variables), np.nan)])
    )
    require(curves.shape == (2, len(timeline.grid)) == (2, len(model.cohort_survival)), "curves do not fit the grid")
    require(((curves >= 0) & (curves <= 1)).all() and (np.diff(curves) <= 1e-9).all(), "survival must fall")
    require(
        len(model.grouping.names) == len(model.grouping.risk_cuts) + 1 and len(model.used_variables),
        "groups are malformed",
    )
    require(len(model.summaries) == len(model.variables), "summaries do not match the variables")
    model.predict({variable.name: None for variable in model.variables})
