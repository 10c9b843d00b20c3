"""The study document: everything that a researcher has chosen, as one value that never changes.

Each action gives a new document, so Undo is the last one, and nothing outlives the file or endpoint that it was about.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.pooling import pool_cohorts
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.settings_file import OutsideSettings, PooledSettings, StudySettings, settings_text
from hlpl_core.document.open_file import OpenFile
from hlpl_core.errors import InputError
from hlpl_core.model.card import CardText, Returned
from hlpl_core.model.eligibility import refuse_unknown_names
from hlpl_core.model.model import Model
from hlpl_core.protocols import Protocol, get_protocol, yes_or_no_protocol
from hlpl_core.report_options import ReportOptions
from hlpl_core.wording import unused_name

if TYPE_CHECKING:
    from hlpl_core.study.external.validation import Validation

# The column that ends follow-up, the status column, and the values that mean the event.
Endpoint = tuple[str, ...]


@dataclass(frozen=True)
class Outside:
    """A cohort to validate on, or to train on with the first; and how its columns answer to the model's variables."""

    file: OpenFile
    place: str  # what the card calls it; no two in a document have the same
    columns: Mapping[str, str] = field(default_factory=dict)  # by variable, where the proposal was overruled
    constants: Mapping[str, str] = field(default_factory=dict)  # by variable; empty until a value is given

    @property
    def given_place(self) -> str:
        """Empty while it goes by its file's name."""
        name = self.file.upload.name
        return "" if self.place == name or self.place.startswith(f"{name} (") else self.place

    @property
    def settings(self) -> OutsideSettings:
        return OutsideSettings(
            place=self.given_place,
            cohort=self.file.cohort.settings if self.file.cohort else self.file.settings,
            columns=dict(self.columns),
            constants={name: value for name, value in self.constants.items() if value},
        )

    def matched(self, variable: str, column: str | None = None, constant: str | None = None) -> Self:
        """A variable comes from a column or is a constant, never both. With neither, the proposal stands."""
        columns = {name: source for name, source in self.columns.items() if name != variable}
        constants = {name: source for name, source in self.constants.items() if name != variable}
        columns |= {} if column is None else {variable: column}
        constants |= {} if constant is None else {variable: constant}
        return replace(self, columns=columns, constants=constants)

    def validation(self, model: Model, training: Cohort | None = None) -> "Validation":
        """Raises `InputError` while a question about this cohort is open."""
        from hlpl_core.study.external.validation import validate

        if self.file.cohort is None:
            assert self.file.problem
            raise self.file.problem
        cohort = self.file.cohort
        # Choices made for an earlier model's variables, or for columns since reshaped, are passed over.
        names = {variable.name for variable in model.variables}
        columns = {name: own for name, own in self.columns.items() if name in names and own in cohort.columns}
        columns |= {name: "" for name in self.constants if name in names}
        constants = {name: value for name, value in self.constants.items() if name in names and value}
        return validate(model, cohort, columns, constants, training=training, place=self.given_place)


@dataclass(frozen=True)
class Document:
    file: OpenFile | None = None
    chosen: Protocol = field(default_factory=get_protocol)  # see `protocol`
    seed: int = 0
    cards: Mapping[Endpoint, CardText] = field(default_factory=dict)
    outside: tuple[Outside, ...] = ()
    # What a settings file says of outside cohorts, until each is added.
    awaited: StudySettings = field(default_factory=StudySettings)
    report: ReportOptions = field(default_factory=ReportOptions)
    pooled: tuple[Outside, ...] = ()  # the further cohorts to train on
    place: str = ""  # what the card then calls the first, if not by its file's name
    returned: tuple[Returned, ...] = ()  # collaborators' results, each of which goes only on the model that they tested
    # Shared by every revision of one study, and by no other study, even of the same file. It is not saved.
    lineage: object = field(default_factory=object, compare=False, repr=False)

    @property
    def first_cohort(self) -> Cohort | None:
        return self.file.cohort if self.file else None

    @property
    def first_place(self) -> str:
        return self.place or (self.file.upload.name if self.file else "")

    @property
    def cohort(self) -> Cohort | None:
        """The one to train on. There is none while a question about any of its files is open."""
        return None if isinstance(self._together, InputError) else self._together

    @property
    def pooling_problem(self) -> InputError | None:
        return self._together if isinstance(self._together, InputError) else None

    @cached_property
    def _together(self) -> Cohort | InputError | None:
        first = self.first_cohort
        if first is None or not self.pooled:
            return first
        cohorts = {self.first_place: first}
        columns = {}
        for member in self.pooled:
            if (cohort := member.file.cohort) is None:
                return InputError(f"{member.place} needs an answer before it can be pooled.")
            cohorts[member.place] = cohort
            # A match is passed over while either column is left out.
            columns[member.place] = {
                name: column
                for name, column in member.columns.items()
                if name in first.predictor_names and column in cohort.predictor_names
            }
        try:
            return pool_cohorts(cohorts, columns)
        except InputError as problem:
            return problem

    @cached_property
    def protocol(self) -> Protocol:
        """A cohort with no follow-up times can have only a yes-or-no model."""
        needs_times = not self.chosen.classes.yes_or_no
        untimed = self.first_cohort is not None and not self.first_cohort.settings.timed
        return _switched(self.chosen, yes_or_no_protocol().name) if needs_times and untimed else self.chosen

    @property
    def endpoint(self) -> Endpoint:
        """Empty until the file gives a cohort."""
        return () if self.first_cohort is None else _endpoint(self.first_cohort.settings)

    @property
    def subject(self) -> Hashable:
        """The file and the endpoint. A model is never shown under another."""
        return self.file and self.file.upload, self.endpoint

    @property
    def card(self) -> CardText:
        """Only the fields that the researcher has set."""
        return self.cards.get(self.endpoint, CardText())

    @cached_property
    def key(self) -> Hashable:
        """Of the study that training would give."""
        if self.cohort is None:
            return None
        from hlpl_core.study.engine import study_key

        return self.subject, study_key(self.cohort, self.protocol, self.seed)

    def with_file(self, file: OpenFile) -> "Document":
        """Another file starts another study. What was said of a treatment goes when the treatment or clock does."""
        if self.file is None or self.file.upload != file.upload or self.file.table.sheet != file.table.sheet:
            return Document(file)
        revised = replace(self, file=file)
        if _treatment_and_clock(revised) == _treatment_and_clock(self):
            return revised
        return replace(revised, chosen=self.chosen.changed(treatment={"landmark": None, "arms": ()}))

    def with_protocol(self, **changes: Any) -> Self:
        return replace(self, chosen=self.protocol.changed(**changes))

    def with_protocol_named(self, name: str) -> Self:
        """Steps that the user has adjusted stay adjusted; the learners are the new protocol's."""
        return replace(self, chosen=_switched(self.protocol, name))

    def with_report(self, **changes: Any) -> Self:
        return replace(self, report=self.report.changed(**changes))

    def with_card(self, **changes: Any) -> Self:
        if (cohort := self.cohort or self.first_cohort) is None:
            raise InputError("A card is about an endpoint. Choose the outcome's columns first.")
        card = self.card.changed(changes)
        added = [rule for rule in card.eligibility if rule not in self.card.eligibility]
        refuse_unknown_names(added, [*cohort.columns])
        return replace(self, cards={**self.cards, self.endpoint: card})

    def with_settings(self, saved: StudySettings) -> "Document":
        """The open file, as a settings file says to study it."""
        assert self.file
        file = self.file.with_settings(saved.cohort)
        awaited = StudySettings(pooled=saved.pooled[len(self.pooled) :]).with_outside(
            saved.outside[len(self.outside) :]
        )
        applied = replace(self, file=file, chosen=get_protocol(saved.protocol), seed=saved.seed, awaited=awaited)
        applied = replace(applied, report=saved.report)
        applied = applied.with_first_named(saved.place) if saved.pooled else applied
        for member, table in zip(self.pooled, saved.pooled, strict=False):
            reread = Outside(member.file.with_settings(table.cohort), table.place or member.place, table.columns)
            applied = applied.with_outside_changed(member.place, reread)
        if not saved.card:
            return applied
        # While the file has a question open, the card waits under the endpoint that the settings name.
        if file.cohort is None:
            return replace(applied, cards={**self.cards, _endpoint(saved.cohort): CardText().changed(saved.card)})
        return replace(applied, cards={**self.cards, applied.endpoint: CardText()}).with_card(**saved.card)

    def with_outside_added(self, file: OpenFile) -> Self:
        """Adding the same file again changes nothing."""
        if any(outside.file == file for outside in self.outside):
            return self
        first, *later = self.awaited.outside
        place = unused_name(first.place or file.upload.name, self._places)
        added = Outside(file, place, first.columns, first.constants)
        return replace(self, outside=(*self.outside, added), awaited=self.awaited.with_outside(later))

    @property
    def next_pooled(self) -> PooledSettings:
        """What a settings file has said of the next cohort to be pooled."""
        return next(iter(self.awaited.pooled), PooledSettings())

    def with_pooled_added(self, file: OpenFile) -> Self:
        """A workbook may be added again, for another of its sheets."""
        known = [self.file, *(member.file for member in self.pooled)]
        if len(file.table.sheets) < 2 and any(own and own.upload.content == file.upload.content for own in known):
            raise InputError(f"{file.upload.name} is already among the cohorts to train on.")
        table = self.next_pooled
        place = unused_name(table.place or file.upload.name, [self.first_place, *self._places])
        awaited = self.awaited.model_copy(update={"pooled": self.awaited.pooled[1:]})
        return replace(self, pooled=(*self.pooled, Outside(file, place, table.columns)), awaited=awaited)

    def with_first_named(self, place: str) -> Self:
        renamed = replace(self, place=place.strip())
        if renamed.first_place in (member.place for member in self.pooled):
            raise InputError(f"Another cohort is called '{renamed.first_place}'. Choose another name.")
        return renamed

    def without_returned(self, returned: Returned) -> Self:
        return replace(self, returned=tuple(own for own in self.returned if own is not returned))

    @property
    def _places(self) -> list[str]:
        return [own.place for own in (*self.outside, *self.pooled)]

    def with_outside_changed(self, place: str, changed: Outside | None) -> Self:
        """Of an outside cohort or a pooled one. None removes it."""
        taken = [*self._places, self.first_place] if self.pooled else self._places
        if changed and changed.place != place and changed.place in taken:
            raise InputError(f"Another cohort is called '{changed.place}'. Choose another name.")

        def revised(cohorts: tuple[Outside, ...]) -> tuple[Outside, ...]:
            return tuple(filter(None, (changed if own.place == place else own for own in cohorts)))

        return replace(self, outside=revised(self.outside), pooled=revised(self.pooled))

    def settings_text(self) -> str:
        """With the outside cohorts that are open, and then any that earlier settings still await."""
        assert self.cohort
        awaited = self.awaited.outside if self.awaited.outside != StudySettings().outside else ()
        outside = [*(own.settings for own in self.outside), *awaited]
        external = StudySettings(report=self.report, place=self.place, pooled=self.awaited.pooled).with_outside(outside)
        card = self.card.model_dump(mode="json", exclude_unset=True)
        return settings_text(self.cohort, self.protocol.settings(), self.seed, card, external)


def _endpoint(settings: CohortSettings) -> Endpoint:
    columns = (settings.time or settings.end or "", settings.event or "", *sorted(settings.event_value))
    return (*columns, f"death {settings.death}") if settings.death else columns


def _switched(protocol: Protocol, name: str) -> Protocol:
    changes = protocol.differences(get_protocol(protocol.name))
    if get_protocol(name).classes != get_protocol(protocol.name).classes:
        changes.pop("classes", None)  # the edges mean something else there
    return get_protocol(name, **{step: change for step, change in changes.items() if isinstance(change, dict)})


def _treatment_and_clock(document: Document) -> Hashable:
    settings = document.first_cohort and document.first_cohort.settings
    return settings and (settings.treatment, settings.time, settings.start)
