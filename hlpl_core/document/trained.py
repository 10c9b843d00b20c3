"""A trained study under its document's card, and tested on the document's outside cohorts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hlpl_core.document.document import Document, Outside
from hlpl_core.model.card import Returned
from hlpl_core.model.model import Model
from hlpl_core.wording import unused_name

if TYPE_CHECKING:
    from hlpl_core.study.engine import Study
    from hlpl_core.study.external.validation import Validation


@dataclass(frozen=True, eq=False)
class Trained:
    document: Document  # the latest that this study was up to date with
    bare: "Study"  # as training gave it
    study: "Study"  # with that document's card and the analyses that it asks for

    @classmethod
    def of(cls, document: Document, bare: "Study") -> "Trained":
        card = bare.model.card
        text = card.text.changed(document.card.model_dump(exclude_unset=True))
        described = bare.with_card(card.model_copy(update={"text": text}))
        return cls(document, bare, described.with_analyses_of(document.protocol))

    def following(self, document: Document) -> "Trained":
        """Under a later document of the same key. Results are kept by `study`, so it is replaced only if it must be."""
        then, now = ((own.card.model_dump(exclude_unset=True), own.protocol) for own in (self.document, document))
        return replace(self, document=document) if then == now else self.of(document, self.bare)

    def validation(self, outside: Outside) -> "Validation":
        """Raises `InputError` while a question about that cohort is open."""
        return outside.validation(self.study.model, self.study.cohort)

    def finished(self, validations: Mapping[str, "Validation"], returned: Sequence[Returned] = ()) -> Model:
        """The model to save or to use. Its card has each validation, named as by the command, and any sent back."""
        from hlpl_core.study.external.results_file import with_all_that_fit

        model = self.study.model
        names: list[str] = []
        for validation in validations.values():
            names.append(unused_name(validation.name, names))
            model = validation.recorded_on(model, names[-1])
        return with_all_that_fit(model, returned)[0]
