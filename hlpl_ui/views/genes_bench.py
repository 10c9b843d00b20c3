"""What the Genes screens have open: expression cohorts, the chosen signature and the settings."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from hlpl_core.cohort.files import Upload
from hlpl_core.cohort.table import Table
from hlpl_core.errors import InputError
from hlpl_core.genes import Discovery, Expression, Signature, read_expression
from hlpl_core.genes.geo import Platform
from hlpl_core.genes.matrix import Matrix, read_matrix
from hlpl_core.genes.settings import DiscoverySettings, ExpressionSettings
from hlpl_core.genes.sheet import read_sheet
from hlpl_core.genes.signature import Reference, parse_signature
from hlpl_core.genes.simulator import simulation
from hlpl_ui.workspace import Workspace

DISCOVERY = "Discovery"
_MOST_COHORTS = 8
_OF_THE_MATRIX = {"genes_in", "scale", "quantile"}


@dataclass(eq=False)
class OpenMatrix:
    """Files and the choices made for them, which give `data` or else a `problem` to put to the user."""

    matrix: Matrix
    sheet: Table | None = None
    platform: Platform | None = None
    settings: ExpressionSettings = field(default_factory=ExpressionSettings)
    vouched: Reference | None = None  # the one that the user says is from this platform
    data: Expression | None = field(default=None, init=False)
    problem: InputError | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        try:
            self.data = read_expression(self.matrix, self.sheet, self.platform, settings=self.settings)
        except InputError as problem:
            self.problem = problem.with_traceback(None)


@dataclass
class Bench:
    cohorts: list[OpenMatrix] = field(default_factory=list)
    place: int = 0
    source: str = "published"  # of the signature; or "discovered", or "file"
    loaded: Signature | None = None
    cut: str = "median"
    settings: DiscoverySettings = field(default_factory=DiscoverySettings)

    @property
    def current(self) -> OpenMatrix:
        return self.cohorts[self.place]

    def add(self, upload: Upload, **more: Any) -> None:
        if len(self.cohorts) >= _MOST_COHORTS:
            raise InputError(f"{_MOST_COHORTS} expression cohorts are open already. Close one first.")
        self.cohorts.append(OpenMatrix(read_matrix(upload), **more))
        self.place = len(self.cohorts) - 1

    def add_demo(self) -> None:
        """Each has other patients, so that a second can test what was found in the first."""
        taken = {own.matrix.name for own in self.cohorts}
        made = (simulation(seed=seed) for seed in range(_MOST_COHORTS + 1))
        matrix, sheet = next(own for own in made if f"{own.name}.csv" not in taken).files()
        settings = ExpressionSettings(accept_groups=True, responder=("responder",))
        self.add(matrix, sheet=read_sheet(sheet), settings=settings)

    def close(self) -> None:
        del self.cohorts[self.place]
        self.place = 0

    def swap(self, **parts: Any) -> None:
        self.cohorts[self.place] = replace(self.current, **parts)

    def use_sheet(self, upload: Upload | None) -> None:
        """Another sheet has other columns, so the choices about them start afresh."""
        kept = ExpressionSettings(**self.current.settings.model_dump(include=_OF_THE_MATRIX))
        self.swap(sheet=upload and read_sheet(upload), settings=kept)

    def change(self, **changes: Any) -> None:
        self.swap(settings=self.current.settings.changed(**changes))

    def answer(self, status: str, **changes: Any) -> None:
        """About the endpoint with this status column."""
        answers = self.current.settings.answers
        self.change(answers=answers | {status: answers.get(status, {}) | changes})

    def tune(self, **changes: Any) -> None:
        self.settings = self.settings.changed(**changes)

    def load(self, upload: Upload) -> None:
        self.loaded, self.source = parse_signature(upload.content, upload.name), "file"


def bench_of(workspace: Workspace) -> Bench:
    workspace.genes.bench = workspace.genes.bench or Bench()
    return workspace.genes.bench


def samples_key(data: Expression) -> Hashable:
    """Of the values, groups and patients: held-out scores stay valid while this does."""
    sides = (data.proposal[role].tobytes() for role in ("tumour", "non_tumour"))
    return data.fingerprint, data.settings.quantile, data.patients.tobytes(), *sides


def latest_discovery(workspace: Workspace) -> Discovery | None:
    """Whichever cohort it came from, provided that it found a signature."""
    discovery: Discovery | None = workspace.products.get(DISCOVERY, (None, None))[1]
    return discovery if discovery and discovery.found else None
