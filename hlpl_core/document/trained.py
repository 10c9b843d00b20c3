"""A trained study under its document's card, and tested on the document's outside cohorts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hlpl_core.document.document import Document, Outside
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
        from hlpl_core.study.external.validation import validate

        if outside.file.cohort is None:
            assert outside.file.problem
            raise outside.file.problem
        cohort = outside.file.cohort
        model = self.study.model
        # Choices made for an earlier model's variables, or for columns since reshaped, are passed over.
        names = {variable.name for variable in model.variables}
        columns = {name: own for name, own in outside.columns.items() if name in names and own in cohort.columns}
        columns |= {name: "" for name in outside.constants if name in names}
        constants = {name: value for name, value in outside.constants.items() if name in names and value}
        return validate(model, cohort, columns, constants, training=self.study.cohort, place=outside.given_place)

    def finished(self, validations: Mapping[str, "Validation"]) -> Model:
        """The model to save or to use, with each validation on its card under the name that the command would give."""
        model = self.study.model
        names: list[str] = []
        for validation in validations.values():
            names.append(unused_name(validation.name, names))
            model = validation.recorded_on(model, names[-1])
        return model
