"""One visitor's study document, its results and their job. It outlives reloads, and all their tabs share it."""

from collections import ChainMap
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from threading import RLock
from typing import TYPE_CHECKING, Any

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.document.document import Document, Outside
from hlpl_core.document.trained import Trained
from hlpl_core.errors import InputError
from hlpl_core.model.model import Model
from hlpl_core.protocols import Protocol
from hlpl_ui.jobs import RUNNER, Job
from hlpl_ui.keeping import Keeper
from hlpl_ui.memory import MOST, Recent
from hlpl_ui.views.genes_history import GeneHistory
from hlpl_ui.worker import train_and_explain

if TYPE_CHECKING:
    from hlpl_core.document.study_file import SavedStudy
    from hlpl_core.study.engine import Study
    from hlpl_core.study.external.validation import Validation
    from hlpl_core.study.performance.comparison import Comparator
    from hlpl_core.study.stages import Stages

EXPERIMENTS = "Experiments"
COMPARISON = "Comparison"  # the jobs whose results are saved with a study
_BULKY_BYTES = 10**9
_LARGE_FILE = 10**7  # bytes; of such a file, fewer steps and studies are kept


@dataclass(eq=False)
class Workspace:
    document: Document = field(default_factory=Document)
    earlier: tuple[Document, ...] = ()  # for Undo, the latest last
    revision: int = 0  # never goes back, so a widget keyed by it never carries an edit into another document
    job: Job | None = None
    genes: GeneHistory = field(default_factory=GeneHistory)  # what the Genes screens have open
    opened_models: dict[str, Model] = field(default_factory=dict)  # by file name
    equation_draft: dict[str, Any] = field(default_factory=dict)  # by box, so that it survives a reload
    bedsides: Recent = field(default_factory=Recent)  # by tab
    made: Recent = field(default_factory=lambda: Recent(24))  # what jobs gave, by their title and inputs
    memory: Recent = field(default_factory=Recent)
    keeper: Keeper = field(default_factory=Keeper)
    ahead: Future[Any] | None = None
    _studies: tuple[Trained, ...] = ()  # the latest last
    _bulky: Recent = field(default_factory=Recent)
    _lock: RLock = field(default_factory=RLock)

    @property
    def cohort(self) -> Cohort | None:
        return self.document.cohort

    @property
    def protocol(self) -> Protocol:
        return self.document.protocol

    @property
    def seed(self) -> int:
        return self.document.seed

    def revise(self, action: Callable[..., Document], *arguments: Any, **options: Any) -> None:
        """Every change goes through here: `action` takes the document and gives the next, or raises."""
        with self._lock:
            if (revised := action(self.document, *arguments, **options)) != self.document:
                has_work = self.document.file or self.document.outside or self.document.returned
                self._show(revised, (*self.earlier, self.document) if has_work else ())

    def change_protocol(self, **changes: Any) -> None:
        self.revise(Document.with_protocol, **changes)

    def undo(self) -> None:
        with self._lock:
            if self.earlier:
                self._show(self.earlier[-1], self.earlier[:-1])

    def _show(self, document: Document, earlier: tuple[Document, ...]) -> None:
        large = document.file is not None and len(document.file.upload.content) > _LARGE_FILE
        studies = [own.following(document) if own.document.key == document.key else own for own in self._studies]
        studies.sort(key=lambda own: own.document is document)
        self._studies = tuple(studies[-(2 if large else 4) :])
        self.document = document
        self.earlier = earlier[-(3 if large else 30) :]
        self.revision = self.revision + 1
        self.keep_saved()

    @property
    def trained(self) -> Trained | None:
        """The study of this very document or, failing that, the last one of its file and endpoint."""
        subject = self.document.subject
        return next((own for own in reversed(self._studies) if own.document.subject == subject), None)

    @property
    def study(self) -> "Study | None":
        return trained.study if (trained := self.trained) else None

    @property
    def out_of_date(self) -> bool:
        return (study := self.study) is not None and (self.document.subject, study.key) != self.document.key

    @cached_property
    def for_saved_models(self) -> "Workspace":
        """Holds the cohorts that saved models are tested on, and the results sent back for them."""
        return Workspace(opened_models=self.opened_models)

    def validation(self, outside: Outside, saved: Model | None = None) -> "Validation | InputError":
        """Of a `saved` model, or else the trained one. The error is an open question about that cohort."""
        study = None if saved else self.study
        model = study.model if study else saved
        assert model

        def validate() -> "Validation | InputError":
            try:
                return outside.validation(model, study.cohort if study else None)
            except InputError as problem:
                return problem

        read = outside.file.cohort or outside.file.problem
        choices = repr((outside.columns, outside.constants, outside.given_place))
        return self.bulky.remember((model, read, choices), validate)

    def validations(self) -> dict[str, "Validation"]:
        """By place, of the outside cohorts that have a result."""
        found = {outside.place: self.validation(outside) for outside in self.document.outside}
        return {place: own for place, own in found.items() if not isinstance(own, InputError)}

    def finished_model(self, with_returned: bool = True) -> Model:
        """The trained model as it is saved and used: with its card, and its validations on that."""
        trained = self.trained
        validations = self.validations()
        assert trained
        returned = self.document.returned if with_returned else ()
        inputs = (trained.study.model, *validations.items(), *returned)
        return self.memory.remember(inputs, lambda: trained.finished(validations, returned))

    @property
    def bulky(self) -> Recent:
        """The memory for results that are a few times the size of a cohort: the larger that is, the fewer are kept."""
        cohorts = [self.cohort, *(own.file.cohort for own in self.document.outside)]
        largest = max([1, *(cohort.values.nbytes for cohort in cohorts if cohort)])
        self._bulky.most = min(max(_BULKY_BYTES // (3 * largest), 8), MOST)
        return self._bulky

    def applies(self, screen: str) -> bool:
        return screen not in ("risk_factors", "subgroups") or self.cohort is None or self.cohort.settings.timed

    def stages(self) -> "Stages":
        from hlpl_core.study.stages import Stages

        assert self.cohort
        trained = self.study.stages.cache if self.study else {}
        return Stages.final(self.cohort, self.protocol, self.seed, ChainMap(self.bulky, trained))

    @property
    def busy(self) -> bool:
        return self.job is not None and self.job.active

    def start(self, title: str, function: Callable[..., Any], *arguments: Any, then: Callable[[Any], None]) -> None:
        with self._lock:
            if not self.busy:
                self.job = RUNNER.submit(title, function, *arguments, then=then)

    def make(self, title: str, inputs: Hashable, function: Callable[..., Any], *arguments: Any) -> None:
        def keep(result: object) -> None:
            self.made[title, inputs] = result
            self.keep_saved()

        self.start(title, function, *arguments, then=keep)

    def train(self) -> None:
        document = self.document
        arguments = document.cohort, document.protocol, document.seed
        self.start("Training", train_and_explain, *arguments, then=lambda study: self.keep(Trained.of(document, study)))

    def keep(self, trained: Trained) -> None:
        """The document may have moved on while the study was trained."""
        with self._lock:
            self._studies = (*(own for own in self._studies if own.document.key != trained.document.key), trained)
            self.memory = Recent()
            self._bulky = Recent()  # their keys would keep old studies alive
            self._show(self.document, self.earlier)
        for bedside in self.bedsides.snapshot().values():
            if not bedside.form.values:  # a patient who is being entered keeps their model
                bedside.chosen = None
                bedside.situation = None

    def saved(self, hidden_too: bool = False) -> "SavedStudy":
        """With `hidden_too`, a study that has no model under this endpoint is saved with its last under another."""
        from hlpl_core.document.study_file import SavedStudy

        with self._lock:
            document = self.document
            trained = self.trained
            hidden = [own for own in self._studies if own.document.lineage is document.lineage]
        if trained is None and hidden_too and hidden:
            trained = hidden[-1]
        if trained is None:
            return SavedStudy(document)
        experiments = self.made.get((EXPERIMENTS, experiment_inputs(trained.study)))
        return SavedStudy(document, trained, experiments, self.contests(trained.study))

    def contests(self, study: "Study") -> dict[tuple[str, ...], list["Comparator"]]:
        """Comparisons with other protocols, by their names; the last one looked at comes last."""
        return {
            inputs[1]: comparators
            for (title, inputs), comparators in self.made.snapshot().items()
            if title == COMPARISON and inputs[0] == study.key
        }

    def reopen(self, saved: "SavedStudy") -> None:
        """What was open is an Undo away."""
        with self._lock:
            trained = saved.trained
            if trained and trained.document.subject != saved.document.subject:  # so that Undo brings its model back
                self.revise(lambda _: trained.document)
            self.revise(lambda _: saved.document)
            if trained:
                for others, comparators in saved.contests.items():
                    self.made[COMPARISON, (trained.study.key, others)] = comparators
                if saved.experiments:
                    self.made[EXPERIMENTS, experiment_inputs(trained.study)] = saved.experiments
                self.keep(trained)

    def keep_saved(self) -> None:
        if self.document.file and self.keeper.path_of(self.document):
            # This replaces the only copy, so a look at another endpoint must not take the model out of it.
            self.keeper.write(self.saved(hidden_too=True))


def experiment_inputs(study: "Study") -> Hashable:
    """The paper's experiments do not depend on the protocol."""
    return study.cohort.fingerprint, study.seed
