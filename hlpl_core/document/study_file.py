"""The .hlplstudy file: a zip archive of a study's data, settings, model and results. Loading it runs no code."""

import io
import json
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.columns.column import Column
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.settings_file import StudySettings
from hlpl_core.document.document import Document, Outside
from hlpl_core.document.open_file import OpenFile
from hlpl_core.document.packing import pack, stored, unpack
from hlpl_core.document.trained import Trained
from hlpl_core.errors import InputError, newer_format
from hlpl_core.model.card import CardText, Returned
from hlpl_core.model.file import model_bytes, parse_model
from hlpl_core.protocols import Protocol
from hlpl_core.report_options import ReportOptions
from hlpl_core.storage import FilePath, read_bytes
from hlpl_core.study.engine import Study
from hlpl_core.study.performance.comparison import Comparator
from hlpl_core.study.performance.experiments import Experiments
from hlpl_core.study.stages import Stages

FORMAT = 1
_INDEX = "study.json"
_NOTICE = b"This HLPL study holds PATIENT DATA: every row and column of its cohort files. Keep it as you keep those.\n"
_MOST_BYTES = 4 * 10**9  # unpacked
_RESULTS = ("evaluation", "fold_names", "validation", "alpha_scores", "selected_only", "search", "tuned", "by_landmark")

Read = Callable[[str], bytes]


@dataclass(frozen=True)
class SavedStudy:
    document: Document
    trained: Trained | None = None  # it may be out of date
    experiments: Experiments | None = None
    contests: dict[tuple[str, ...], list[Comparator]] = field(default_factory=dict)  # by the other protocols' names


def study_bytes(saved: SavedStudy) -> bytes:
    """The content of a .hlplstudy file. It holds patients' data."""
    members: dict[str, bytes] = {}
    index = {
        "format": FORMAT,
        "document": _document_json(saved.document, members),
        "trained": saved.trained and _trained_json(saved.trained, members),
        "experiments": pack(saved.experiments, members),
        "contests": pack(saved.contests, members),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in ({"README.txt": _NOTICE, _INDEX: json.dumps(index).encode()} | members).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def read_study(path: FilePath) -> SavedStudy:
    """Opens a .hlplstudy file."""
    return parse_study(read_bytes(path, _MOST_BYTES), str(path))


def load_study(path: FilePath) -> Study:
    """The study that the app saved, with no retraining. Its model's card has the validations on outside cohorts."""
    saved = read_study(path)
    if (trained := saved.trained) is None:
        raise InputError(f"'{path}' was saved before a model was trained. Open it in the app, train, and save again.")
    validations = {}
    # Under a later endpoint, the outside cohorts may have been read for that one.
    document = saved.document if saved.document.subject == trained.document.subject else trained.document
    for outside in document.outside:
        with suppress(InputError):  # a question about it was still open, so the app showed no result either
            validations[outside.place] = trained.validation(outside)
    return trained.study.with_card(trained.finished(validations, document.returned).card)


def parse_study(content: bytes, name: str) -> SavedStudy:
    """Opens a .hlplstudy file's content; `name` is for messages."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES or archive.testzip():
                raise ValueError("too large, or a checksum is wrong")
            index = json.loads(archive.read(_INDEX))
            if index["format"] <= FORMAT:
                return _saved_study(index, archive.read)
    except Exception as error:  # whatever a damaged file trips, the answer is the same
        raise InputError(
            f"'{name}' is damaged or is not an HLPL study file. Copy it again from where it was saved."
        ) from error
    raise newer_format(name, index["format"], FORMAT)


def _saved_study(index: dict[str, Any], read: Read) -> SavedStudy:
    document = _document(index["document"], read)
    trained = None
    if entry := index["trained"]:
        then = document if entry["document"] == index["document"] else _document(entry["document"], read)
        then = then if then is document else replace(then, lineage=document.lineage)
        trained = Trained.of(then, _study(entry, then, read))
    return SavedStudy(document, trained, unpack(index["experiments"], read), unpack(index["contests"], read))


def _file_json(file: OpenFile, members: dict[str, bytes]) -> dict[str, Any]:
    uploads = [[upload.name, stored(upload.content, members)] for upload in (file.upload, file.second) if upload]
    settings = file.settings.model_dump(mode="json", exclude_defaults=True)
    return {"uploads": uploads, "settings": settings, "credit": file.credit}


def _file(entry: dict[str, Any], read: Read) -> OpenFile:
    upload, *joined = (Upload(name, read(member)) for name, member in entry["uploads"])
    return OpenFile.read(
        upload, CohortSettings.model_validate(entry["settings"]), next(iter(joined), None), entry["credit"]
    )


def _outside_json(outside: Outside, members: dict[str, bytes]) -> dict[str, Any]:
    return {
        "file": _file_json(outside.file, members),
        "place": outside.place,
        "columns": outside.columns,
        "constants": outside.constants,
    }


def _outside(entry: dict[str, Any], read: Read) -> Outside:
    return Outside(_file(entry["file"], read), entry["place"], entry["columns"], entry["constants"])


def _document_json(document: Document, members: dict[str, bytes]) -> dict[str, Any]:
    assert document.file
    return {
        "file": _file_json(document.file, members),
        "protocol": document.chosen.model_dump(mode="json"),  # whole, since a later release's defaults may differ
        "seed": document.seed,
        "cards": [[key, card.model_dump(mode="json", exclude_unset=True)] for key, card in document.cards.items()],
        "outside": [_outside_json(outside, members) for outside in document.outside],
        "pooled": [_outside_json(member, members) for member in document.pooled],
        "place": document.place,
        "returned": [returned.model_dump(mode="json", exclude_defaults=True) for returned in document.returned],
        "report": document.report.settings(),
        "awaited": document.awaited.model_dump(mode="json", exclude_defaults=True),
    }


def _document(entry: dict[str, Any], read: Read) -> Document:
    return Document(
        _file(entry["file"], read),
        Protocol.model_validate(entry["protocol"]),
        entry["seed"],
        {tuple(endpoint): CardText.model_validate(card) for endpoint, card in entry["cards"]},
        tuple(_outside(outside, read) for outside in entry["outside"]),
        StudySettings.model_validate(entry["awaited"]),
        report=ReportOptions.model_validate(entry.get("report", {})),
        pooled=tuple(_outside(member, read) for member in entry.get("pooled", ())),
        place=entry.get("place", ""),
        returned=tuple(map(Returned.model_validate, entry.get("returned", ()))),
    )


def _trained_json(trained: Trained, members: dict[str, bytes]) -> dict[str, Any]:
    study = trained.bare
    cohort = trained.bare.source
    results = {name: getattr(study, name) for name in _RESULTS} | {"rivals": study.comparators}
    patients = cohort.rows, cohort.outcome, cohort.variables, cohort.values
    return {
        "document": _document_json(trained.document, members),
        "model": stored(model_bytes(study.model), members),
        "results": pack(results, members),
        "explained": pack(vars(study).get("explained"), members),
        "patients": pack(patients, members),
        "members": cohort.members,
        "visits": pack(cohort.visits, members),
        "training_rows": pack(study.stages.rows, members),
        "read_as": cohort.settings.model_dump(mode="json", exclude_defaults=True),
    }


def _study(entry: dict[str, Any], document: Document, read: Read) -> Study:
    model = parse_model(read(entry["model"]), "the model")
    cohort = _as_trained(entry, document, model.card.simulated, read)
    stages = Stages.final(cohort, document.protocol, document.seed, rows=unpack(entry.get("training_rows"), read))
    results = unpack(entry["results"], read)
    # The first release stored no kinds. What it did not train was a stage or a score.
    comparators = [
        replace(other, kind="score")
        if other.kind == "model" and other.name not in results["evaluation"].labels
        else other
        for other in results.pop("rivals")
    ]
    study = Study(stages, model, comparators=comparators, **results)
    if explained := unpack(entry["explained"], read):
        vars(study)["explained"] = explained
    return study


def _as_trained(entry: dict[str, Any], document: Document, simulated: bool, read: Read) -> Cohort:
    """A later release may read the file another way. The results stay with the patients as they were read then."""
    assert document.file
    rows, outcome, variables, values = unpack(entry["patients"], read)
    columns = {
        variable.name: Column(variable.name, variable, column)
        for variable, column in zip(variables, values.T, strict=True)
    }
    settings = CohortSettings.model_validate(entry["read_as"])
    then = Cohort(document.file.upload.name, outcome, columns, tuple(columns), rows, settings)
    then = replace(then, visits=unpack(entry.get("visits"), read), members=tuple(entry.get("members", ())))
    if (now := document.cohort) and now.fingerprint == then.fingerprint and np.array_equal(now.rows, rows):
        return now
    return replace(then, simulated=simulated, credit=document.file.credit)
