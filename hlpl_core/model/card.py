"""What a model says about itself."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from hlpl_core.errors import invalid_settings
from hlpl_core.model.eligibility import Rule
from hlpl_core.model.part import Part
from hlpl_core.wording import in_sentence


class Estimate(BaseModel):
    """A figure with its 95% interval, from `n` unseen patients."""

    model_config = Part.model_config

    value: float
    low: float
    high: float
    n: int
    skipped: int = 0  # resamples in which it was undefined

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


class Observed(Part):
    """Mean predicted survival at a horizon, beside what was seen."""

    months: float
    predicted: float
    observed: float
    low: float
    high: float


class Level(Part):
    """A cohort's log hazard ratio against a model, at the same values, with its standard error."""

    value: float
    error: float


class Member(Part):
    """One of several cohorts that a model was trained on."""

    name: str
    patients: int
    events: int
    level: Level
    fingerprint: str = ""


class Evidence(Part):
    """How the model did in one set of unseen patients."""

    name: str
    external: bool
    events: int
    c_index: Estimate
    simple_scores: dict[str, Estimate]
    survival: tuple[Observed, ...]
    landmark: float | None = None  # of a model of visits: the month that these figures start from
    level: Level | None = None
    left_out: bool = False  # one of the model's own cohorts or centres, scored by a model of the others
    fingerprint: str = ""  # of an outside cohort, so that it is not counted twice

    @property
    def starting(self) -> str:
        """Follows "patients"."""
        return f" followed from month {self.landmark:g}" if self.landmark else ""


class Returned(Part):
    """A collaborator's test of a model, as their results file has it."""

    model: str  # a digest of what it predicts from
    title: str  # of that model
    simulated: bool
    evidence: Evidence

    def named(self, place: str) -> Self:
        """A blank `place` keeps the name that they gave their cohort."""
        name = place.strip() or self.evidence.name
        return self.model_copy(update={"evidence": self.evidence.model_copy(update={"name": name})})


class CardText(BaseModel):
    """What only the researcher can say of a model."""

    model_config = Part.model_config
    title: str = ""
    population: str = ""  # completes "Based on 1,222 patients ..."
    time_zero: str = ""  # completes "2 years after ..."
    event: str = ""  # "death", "recurrence", ...
    ignores: str = ""
    limits: str = ""
    credit: str = ""
    eligibility: tuple[Rule, ...] = ()

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A validated copy, which remembers which fields have been set."""
        try:
            return self.model_validate(self.model_dump(exclude_unset=True) | dict(changes))
        except ValidationError as error:
            raise invalid_settings(error) from None


class Origin(Part):
    """The model that a recalibrated one was made from."""

    cohort: str
    patients: int
    fingerprint: str
    slope: float
    hazard_ratio: float  # of the new population's average patient, against the old prediction


class Published(Part):
    """Of a model whose coefficients come from a paper."""

    source: str
    formula: str  # of the linear predictor, in words
    cuts: tuple[float, ...]  # of the linear predictor
    groups: tuple[str, ...]
    reference: str = ""  # the patient whom explanations are set against, if no cohort gave a typical one


class Card(Part):
    patients: int
    events: int
    protocol: dict[str, Any]
    seed: int
    version: str
    # The rest is what a study adds, which the core does not know.
    cohort: str = ""
    event_name: str = "event"
    simulated: bool = False
    id_column: str | None = None
    treatment_column: str | None = None
    visit_column: str | None = None  # of a model of visits
    visit_unit: str | None = None  # of that column
    start_column: str | None = None  # the date that its cohort's visits counted from
    moment: str | None = None
    fingerprint: str = ""
    competing_name: str = ""  # of the competing event that the predictions allow for
    competing_events: bool = False  # only in format 1: they were treated as censoring
    endpoint: str = ""  # as the cohort's names had it
    sketch: tuple[int, ...] = ()  # tells whether another cohort is largely the same patients, but not which
    other_columns: tuple[str, ...] = ()  # of the cohort, which an eligibility test may name
    text: CardText = CardText()
    evidence: tuple[Evidence, ...] = ()
    members: tuple[Member, ...] = ()
    local_figure: str = ""  # in words, if the model was recalibrated to one
    origins: tuple[Origin, ...] = ()  # the earliest first
    metrics: dict[str, Estimate] = {}
    published: Published | None = None

    @property
    def event_phrase(self) -> str:
        return in_sentence(self.text.event.strip()) or ("the event" if self.event_name == "event" else self.event_name)

    @property
    def state(self) -> str:
        """Of a patient who has not had the event."""
        return "alive" if self.event_phrase == "death" else f"free of {self.event_phrase}"

    @property
    def competing_phrase(self) -> str:
        """To go before "first": "death", where the name is "death before recurrence"."""
        return self.competing_name.partition(" before ")[0]

    @property
    def having_had(self) -> str:
        """Of patients who have."""
        return "have died" if self.event_phrase == "death" else f"have had {self.event_phrase}"

    @property
    def title(self) -> str:
        return self.text.title or (
            f"Equation of {self.published.source}" if self.published else f"Model of {self.cohort}"
        )

    @property
    def typical(self) -> str:
        """The patient whom explanations are set against."""
        if self.published and self.published.reference:
            return f"a reference patient ({self.published.reference})"
        return "a typical patient"

    @property
    def basis(self) -> str:
        who = f"{self.patients:,} {'simulated ' * self.simulated}patients {self.text.population or f'in {self.cohort}'}"
        said = (
            f"Recalibrated to {who}, from a model of {self.origins[0].cohort}." if self.origins else f"Based on {who}."
        )
        if self.published:
            baseline = f"recalibrated to {who}" if self.origins else f"with a baseline from {who}"
            if not self.patients:
                baseline = "with its published baseline. Its uncertainty is not known, so no range is given"
            said = f"A published equation ({self.published.source}), {baseline}."
        return f"{said} {self.local_figure}".strip()

    @property
    def no_better_than_chance(self) -> bool:
        return "c_index" in self.metrics and self.metrics["c_index"].low <= 0.5

    @property
    def warnings(self) -> list[str]:
        """To be shown wherever the model's predictions are."""
        said = {
            "This model was trained on simulated data. Its figures describe no real patient.": self.simulated,
            "This model did not do clearly better than chance when it was tested.": self.no_better_than_chance,
            (
                "These are net risks, as if no one could have a competing event first. Real chances of the "
                "event are lower."
            ): self.competing_events,
        }
        return [warning for warning, applies in said.items() if applies]
