"""One visitor's cohort, settings, results and job. It outlives reloads; session state holds only widget values."""

from collections import ChainMap
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hlpl_core.bedside.fields import Entries
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.files import Upload
from hlpl_core.cohort.settings_file import StudySettings, settings_text
from hlpl_core.model.model import Model
from hlpl_core.protocols import Protocol, get_protocol
from hlpl_ui.desk import Desk
from hlpl_ui.jobs import RUNNER, Job
from hlpl_ui.memory import Recent
from hlpl_ui.views.genes_history import GeneHistory
from hlpl_ui.worker import train_and_explain

if TYPE_CHECKING:
    from hlpl_core.study.engine import Study
    from hlpl_core.study.stages import Stages

_BULKY_BYTES = 10**9


@dataclass
class Bedside:
    entries: Entries = field(default_factory=Entries)
    answers: dict[str, str] = field(default_factory=dict)  # to the eligibility questions, by statement
    chosen: str | None = None  # a model in the picker
    uploaded: Model | None = None
    batch: Upload | None = None

    def new_patient(self) -> None:
        self.entries, self.answers = Entries(units=self.entries.units), {}


@dataclass
class Workspace:
    desk: Desk = field(default_factory=Desk)
    protocol: Protocol = field(default_factory=get_protocol)
    seed: int = 0
    study: "Study | None" = None
    job: Job | None = None
    second_desk: Desk = field(default_factory=Desk)  # for external validation
    matched_columns: dict[str, str] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)
    products: dict[str, tuple[Hashable, Any]] = field(default_factory=dict)  # what other jobs made, and from what
    genes: GeneHistory = field(default_factory=GeneHistory)  # what the Genes screens have open
    card: dict[str, Any] = field(default_factory=dict)  # the researcher's wording for the trained model
    applied: StudySettings = field(default_factory=StudySettings)  # the settings file last opened
    bedside: Bedside = field(default_factory=Bedside)
    memory: Recent = field(default_factory=Recent)
    ahead: Future[Any] | None = None
    _bulky: Recent = field(default_factory=Recent)

    @property
    def bulky(self) -> Recent:
        """The memory for results that are a few times the size of a cohort: the larger that is, the fewer are kept."""
        sizes = [desk.cohort.values.nbytes for desk in (self.desk, self.second_desk) if desk.cohort]
        self._bulky.most = min(max(_BULKY_BYTES // (3 * max([1, *sizes])), 8), Recent.most)
        return self._bulky

    @property
    def cohort(self) -> Cohort | None:
        return self.desk.cohort

    def settings_text(self) -> str:
        assert self.cohort
        second = {"external": self.second_desk.cohort.settings} if self.second_desk.cohort else {}
        earlier = self.applied.model_copy(update=second)
        return settings_text(self.cohort, self.protocol.settings(), self.seed, self.card, earlier)

    def change_protocol(self, **changes: Any) -> None:
        self.protocol = self.protocol.changed(**changes)
        if self.study and "treatment" in changes:
            self.study = self.study.with_treatment(self.protocol.treatment)

    def switch_protocol(self, name: str) -> None:
        """Steps that the user has adjusted stay adjusted; the learners are the new protocol's."""
        changes = self.protocol.differences(get_protocol(self.protocol.name))
        if get_protocol(name).classes != get_protocol(self.protocol.name).classes:
            changes.pop("classes", None)  # the edges mean something else there
        self.protocol = get_protocol(name, **{step: own for step, own in changes.items() if isinstance(own, dict)})

    def fit_protocol(self) -> None:
        """A cohort with no follow-up times can have only a yes-or-no model."""
        if self.cohort and not self.cohort.settings.timed and not self.protocol.classes.yes_or_no:
            self.switch_protocol("one-year")

    def applies(self, screen: str) -> bool:
        return screen not in ("risk_factors", "subgroups") or self.cohort is None or self.cohort.settings.timed

    def stages(self) -> "Stages":
        from hlpl_core.study.stages import Stages

        assert self.cohort
        trained = self.study.stages.memory if self.study else {}
        return Stages.final(self.cohort, self.protocol, self.seed, ChainMap(self.bulky, trained))

    @property
    def key(self) -> Hashable:
        """Of the study that training now would give."""
        from hlpl_core.study.engine import study_key

        return self.cohort and study_key(self.cohort, self.protocol, self.seed)

    @property
    def out_of_date(self) -> bool:
        return self.study is not None and self.study.key != self.key

    @property
    def busy(self) -> bool:
        return self.job is not None and self.job.active

    def start(self, title: str, function: Callable[..., Any], *arguments: Any, then: Callable[[Any], None]) -> None:
        if not self.busy:
            self.job = RUNNER.submit(title, function, *arguments, then=then)

    def make(self, title: str, inputs: Hashable, function: Callable[..., Any], *arguments: Any) -> None:
        self.start(title, function, *arguments, then=lambda made: self.products.update({title: (inputs, made)}))

    def product(self, title: str, inputs: Hashable) -> Any:
        """What `make` gave, if it was made from these inputs."""
        made_from, made = self.products.get(title, (None, None))
        return made if made_from == inputs else None

    def train(self) -> None:
        def keep(study: "Study") -> None:
            # A card's wording is about a cohort, and must not follow the user to another.
            if self.study and self.study.cohort.name != study.cohort.name:
                self.card = {}
            self.study, self.bedside.chosen = study, None
            self.memory, self._bulky = Recent(), Recent()  # their keys would keep the last study alive

        self.start("Training", train_and_explain, self.cohort, self.protocol, self.seed, then=keep)
