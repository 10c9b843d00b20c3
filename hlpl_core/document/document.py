"""The study document: everything that a researcher has chosen, as one value that never changes.

Each action gives a new document, so Undo is the last one, and nothing outlives the file or endpoint that it was about.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.settings_file import OutsideSettings, StudySettings, settings_text
from hlpl_core.document.open_file import OpenFile
from hlpl_core.errors import InputError
from hlpl_core.model.card import CardText
from hlpl_core.model.eligibility import refuse_unknown_names
from hlpl_core.protocols import Protocol, get_protocol, yes_or_no_protocol
from hlpl_core.report_options import ReportOptions
from hlpl_core.wording import unused_name

# The column that ends follow-up, the status column, and the values that mean the event.
Endpoint = tuple[str, ...]


@dataclass(frozen=True)
class Outside:
    """A cohort to validate on, and how its columns answer to the model's variables."""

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
    # Shared by every revision of one study, and by no other study, even of the same file. It is not saved.
    lineage: object = field(default_factory=object, compare=False, repr=False)

    @property
    def cohort(self) -> Cohort | None:
        return self.file.cohort if self.file else None

    @cached_property
    def protocol(self) -> Protocol:
        """A cohort with no follow-up times can have only a yes-or-no model."""
        needs_times = not self.chosen.classes.yes_or_no
        untimed = self.cohort is not None and not self.cohort.settings.timed
        return _switched(self.chosen, yes_or_no_protocol().name) if needs_times and untimed else self.chosen

    @property
    def endpoint(self) -> Endpoint:
        """Empty until the file gives a cohort."""
        return () if self.cohort is None else _endpoint(self.cohort.settings)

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
        if self.cohort is None:
            raise InputError("A card is about an endpoint. Choose the outcome's columns first.")
        card = self.card.changed(changes)
        added = [rule for rule in card.eligibility if rule not in self.card.eligibility]
        refuse_unknown_names(added, [*self.cohort.columns])
        return replace(self, cards={**self.cards, self.endpoint: card})

    def with_settings(self, saved: StudySettings) -> "Document":
        """The open file, as a settings file says to study it."""
        assert self.file
        file = self.file.with_settings(saved.cohort)
        awaited = StudySettings().with_outside(saved.outside[len(self.outside) :])
        applied = replace(self, file=file, chosen=get_protocol(saved.protocol), seed=saved.seed, awaited=awaited)
        applied = replace(applied, report=saved.report)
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
        place = unused_name(first.place or file.upload.name, [outside.place for outside in self.outside])
        added = Outside(file, place, first.columns, first.constants)
        return replace(self, outside=(*self.outside, added), awaited=StudySettings().with_outside(later))

    def with_outside_changed(self, place: str, changed: Outside | None) -> Self:
        """None removes it."""
        if changed and changed.place != place and changed.place in (outside.place for outside in self.outside):
            raise InputError(f"Another outside cohort is called '{changed.place}'. Choose another name.")
        every = (changed if outside.place == place else outside for outside in self.outside)
        return replace(self, outside=tuple(outside for outside in every if outside))

    def settings_text(self) -> str:
        """With the outside cohorts that are open, and then any that earlier settings still await."""
        assert self.cohort
        awaited = self.awaited.outside if self.awaited.outside != StudySettings().outside else ()
        outside = [*(own.settings for own in self.outside), *awaited]
        external = StudySettings(report=self.report).with_outside(outside)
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
    settings = document.cohort and document.cohort.settings
    return settings and (settings.treatment, settings.time, settings.start)
