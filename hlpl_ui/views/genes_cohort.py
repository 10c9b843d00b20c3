"""One open expression cohort: its files, the choices made for them, and what was worked out from them."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar
from uuid import uuid4

import numpy as np

from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.table import Table
from hlpl_core.errors import InputError
from hlpl_core.genes import Discovery, Expression, Signature, read_expression
from hlpl_core.genes.clinical import AddedValue
from hlpl_core.genes.geo import Platform, read_platform
from hlpl_core.genes.matrix import Matrix
from hlpl_core.genes.settings import DiscoverySettings, ExpressionSettings
from hlpl_core.genes.sheet import read_sheet
from hlpl_core.genes.traits import Survival

Value = TypeVar("Value")
_MATRIX_SETTINGS = {"genes_in", "scale", "quantile"}


@dataclass(frozen=True)
class Result(Generic[Value]):
    """What a job gave, and the inputs that it read."""

    inputs: Hashable
    value: Value


@dataclass(frozen=True, eq=False)
class GeneCohort:
    """Files and the choices made for them. `read` gives them `data`, or else a `problem` to put to the user."""

    matrix: Matrix
    sheet: Table | None = None
    platform: Platform | None = None
    settings: ExpressionSettings = field(default_factory=ExpressionSettings)
    id: str = field(default_factory=lambda: uuid4().hex)  # stays the same through every change
    data: Expression | None = None
    problem: InputError | None = None
    vouched: frozenset[str] = frozenset()  # the references that the user says are from this platform
    last_search: Result[Discovery] | None = None
    last_success: Result[Discovery] | None = None  # the last search that found a signature
    added_value: Result[AddedValue] | None = None

    @property
    def name(self) -> str:
        return self.matrix.name

    def read(self) -> Self:
        """With the files read under the present settings."""
        try:
            data = read_expression(self.matrix, self.sheet, self.platform, settings=self.settings)
        except InputError as problem:
            return replace(self, data=None, problem=problem.with_traceback(None))
        return replace(self, data=data, problem=None)

    def with_settings(self, **changes: Any) -> Self:
        """`changes` are fields of `ExpressionSettings`."""
        return replace(self, settings=self.settings.changed(**changes)).read()

    def with_answer(self, status: str, **changes: Any) -> Self:
        """With an answer about the endpoint that has this status column."""
        answers = self.settings.answers
        return self.with_settings(answers=answers | {status: answers.get(status, {}) | changes})

    def with_sheet(self, upload: Upload | None) -> Self:
        """Another sheet has other columns, so the choices about them start afresh."""
        kept = ExpressionSettings(**self.settings.model_dump(include=_MATRIX_SETTINGS))
        return replace(self, sheet=read_sheet(upload) if upload else None, settings=kept).read()

    def with_platform(self, upload: Upload | None) -> Self:
        """With another platform file, or none."""
        return replace(self, platform=read_platform(upload) if upload else None).read()

    def uses_reference(self, signature: Signature) -> bool:
        """Whether the user has said that the signature's reference is from this cohort's platform."""
        return _reference_key(signature) in self.vouched

    def with_reference(self, signature: Signature, same_platform: bool) -> Self:
        """With the user's word on the signature's reference."""
        key = {_reference_key(signature)}
        return replace(self, vouched=self.vouched | key if same_platform else self.vouched - key)

    def with_search(self, search: Result[Discovery]) -> Self:
        """A search that finds nothing leaves the last success in place."""
        success = search if search.value.found else self.last_success
        return replace(self, last_search=search, last_success=success)

    def with_added_value(self, result: Result[AddedValue]) -> Self:
        """With the latest comparison of the clinical model with and without a score."""
        return replace(self, added_value=result)

    def discovery(self, inputs: Hashable) -> Discovery | None:
        """The outcome of a search with these `search_inputs`, if it is at hand."""
        searches = (self.last_search, self.last_success)
        return next((search.value for search in searches if search and search.inputs == inputs), None)


def _reference_key(signature: Signature) -> str:
    """By content, so that opening the same signature again does not ask again."""
    return signature.reference.model_dump_json() if signature.reference else ""


def search_inputs(data: Expression, survival: Survival | None, settings: DiscoverySettings) -> Hashable:
    """All that a search reads. A choice about stages or response, say, leaves its result valid."""
    arrays: list[np.ndarray] = [data.patients, data.groups["tumour"], data.groups["non_tumour"]]
    if survival:
        arrays += [survival.rows, survival.outcome.months, survival.outcome.event]
    contents = tuple(array.tobytes() for array in arrays)
    return data.fingerprint, tuple(data.genes), data.settings.quantile, contents, settings
