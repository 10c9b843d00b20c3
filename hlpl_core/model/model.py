"""The fitted model: the one form that is evaluated, explained, shown and saved."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import InputError
from hlpl_core.model.card import Card, Published
from hlpl_core.model.eligibility import refuse_unknown_names
from hlpl_core.model.ensemble import ENSEMBLE, Ensemble
from hlpl_core.model.explanation import Explanation
from hlpl_core.model.landmarks import Landmarks
from hlpl_core.model.part import Part, Vector
from hlpl_core.model.prediction import PatientSource, batches, estimates, supported_horizons
from hlpl_core.model.preparation import Preparation
from hlpl_core.model.shapley import shapley_values
from hlpl_core.model.summary import Summary
from hlpl_core.model.timeline import Timeline
from hlpl_core.model.uncertainty import Uncertainty
from hlpl_core.storage import FilePath, read_bytes, write_whole
from hlpl_core.wording import facts_html, listing, quoted

if TYPE_CHECKING:
    import shap

_ON_THE_CUT = 1e-9
_WATERFALL_ROWS = 4000  # model evaluations for one patient, or one round if that is more


class Grouping(Part):
    """How a curve becomes a risk group and a survival class."""

    risk_cuts: Vector
    class_weights: Vector
    labels: tuple[str, ...] = ()  # of a published equation's own groups

    @classmethod
    def of_equation(cls, published: Published, ensemble: Ensemble, timeline: Timeline) -> "Grouping":
        """The published cuts of the linear predictor, as cuts of risk. A patient on a cut is in the group below."""
        cuts = np.array(published.cuts)[:, None] + _ON_THE_CUT
        curves = ensemble.curves([cuts, np.zeros_like(cuts)])  # the second is for any competing event
        return cls(
            risk_cuts=timeline.risk(curves), class_weights=np.ones(len(timeline.edges) + 1), labels=published.groups
        )

    @property
    def names(self) -> tuple[str, ...]:
        if self.labels:
            return self.labels
        return ("low", "high") if len(self.risk_cuts) == 1 else ("low", "intermediate", "high")

    def risk_group(self, risk: Floats) -> Ints:
        return np.searchsorted(self.risk_cuts, risk)

    def survival_class(self, probabilities: Floats) -> Ints:
        return (probabilities * self.class_weights).argmax(axis=1)


class Model(Part):
    card: Card
    variables: tuple[Variable, ...]
    summaries: tuple[Summary, ...]
    timeline: Timeline
    cohort_survival: Vector
    preparation: Preparation
    ensemble: Ensemble
    grouping: Grouping
    uncertainty: Uncertainty
    landmarks: Landmarks | None = None  # of a model of visits
    # The SD of another hospital's log hazard ratio against the model. None once it has been recalibrated locally.
    elsewhere: float | None = None

    def __repr__(self) -> str:
        return f"<Model {self.card.protocol.get('name')} of {self.card.cohort}: {len(self.variables)} variables>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        facts: dict[str, object] = {
            "Caution": " ".join(self.card.warnings),
            "Cohort": self.card.basis,
            "Predicts": f"{self.card.event_phrase}, up to {self.timeline.limit:g} months",
            "Uses": listing((self.variables[p].name for p in self.inputs), 15),
            "Only for": "; ".join(rule.statement for rule in self.card.text.eligibility),
            "C-index": self.card.metrics.get("c_index"),
        }
        return facts_html(self.card.title, facts)

    def curves(self, values: Floats) -> Floats:
        """(n, g): the chance of not having had the event by each time of the grid, from values (n, p)."""
        return self.ensemble.curves(self.ensemble.scores(self.preparation.design(values)))

    def predict(
        self, patients: PatientSource, months: ArrayLike | None = None, *, at: float | None = None, **options: Any
    ) -> pd.DataFrame:
        """A row of estimates for each patient, in order.

        Args:
            patients: A file, a DataFrame or a dict. For a model of visits, its rows may be visits.
            months: The horizons; by default, the round ones that follow-up supports.
            at: For a model of visits, the month since baseline that the horizons count from. Only visits up to then
                are used. By default it is each patient's last visit.
            options: How to read a file (sheet, encoding, decimal, accept, id, visit), as for a cohort.
        """
        table = pd.concat(self.predict_in_parts(patients, months, at=at, **options), ignore_index=True)
        if isinstance(patients, pd.DataFrame) and "last_visit" not in table:
            return table.set_axis(patients.index, copy=False)
        return table

    def predict_in_parts(
        self, patients: PatientSource, months: ArrayLike | None = None, *, at: float | None = None, **options: Any
    ) -> Iterator[pd.DataFrame]:
        """`predict`, a few thousand rows at a time."""
        horizons = supported_horizons(self, months, at)
        for part in batches(self, patients, CohortSettings().changed(**options), at=at):
            table = estimates(self, part.records, horizons)
            yield table if part.of_visits is None else pd.concat([part.of_visits, table], axis=1)

    @cached_property
    def importance(self) -> Floats:
        """Each variable's share of what moves the prediction."""
        spreads = self.uncertainty.spreads + 1e-9 * np.isin(np.arange(len(self.variables)), self.used_variables)
        return spreads / spreads.sum()

    def described(self, **text: Any) -> "Model":
        """With changes to the card's wording or eligibility rules; see `CardText`."""
        written = self.card.text.changed(text)
        added = [rule for rule in written.eligibility if rule not in self.card.text.eligibility]
        refuse_unknown_names(added, [*(variable.name for variable in self.variables), *self.card.other_columns])
        return self.with_card(text=written)

    def recalibrated_to(self, survival: float, months: float, patients: int, place: str = "this hospital") -> "Model":
        """For a hospital that knows one figure: the share of its `patients` who were free of the event at `months`."""
        from hlpl_core.model.local import to_figure

        return to_figure(self, survival, months, patients, place)

    def at_cohort(self, name: str) -> "Model":
        """With the baseline of one of the several cohorts that the model was trained on."""
        from hlpl_core.model.local import to_member

        return to_member(self, name)

    def with_card(self, **changes: Any) -> "Model":
        return self.model_copy(update={"card": self.card.model_copy(update=changes)})

    def explain(
        self,
        patients: PatientSource,
        months: float | None = None,
        learner: str = ENSEMBLE,
        *,
        at: float | None = None,
        **options: Any,
    ) -> "shap.Explanation":
        """Shapley values of the risk of the event by `months`, one for each variable; NaN if `predict` refuses."""
        horizons = supported_horizons(self, self.timeline.main_horizon if months is None else months, at)
        if len(horizons) != 1:
            raise InputError("Explain one horizon at a time, such as months=24.")
        if learner not in self.ensemble.labels:
            raise InputError(
                f"This model has no learner '{learner}'. Choose {quoted(self.ensemble.labels, last='or')}."
            )
        parts = [part.records for part in batches(self, patients, CohortSettings().changed(**options), at=at)]
        explanation = self.explanations(np.vstack([own.values for own in parts]), horizons.tolist(), [learner])
        (found,) = explanation.values()
        found.contributions[np.concatenate([own.refused for own in parts])] = np.nan
        return found.to_shap()[:, np.unique(self.owners).tolist()] if self.landmarks else found.to_shap()

    def explanations(
        self, values: Floats, months: Sequence[float], learners: Sequence[str] = (ENSEMBLE,), rough: bool = False
    ) -> dict[tuple[str, float], Explanation]:
        """Every learner and horizon in one pass. `rough` uses fewer donors: enough for a view of many patients."""
        positions, blend = self.timeline.blend(months)

        def risks(design: Floats) -> Floats:
            scores = self.ensemble.scores(design)
            return 1 - np.hstack([self.ensemble.curves(scores, positions, name) @ blend for name in learners])

        donors = self.preparation.donors
        players = self.players
        rounds = self.shapley_rounds
        if rough:
            donors = self._spread_of_donors(max(3, 250 // len(players)))
            rounds = 1
        design = self.preparation.design(values)
        shares, bases = shapley_values(risks, design, donors, self.owners, players, rounds)
        outputs = [(name, horizon) for name in learners for horizon in months]
        return {
            output: Explanation(self.variables, values, shares[:, :, place], float(bases[place]))
            for place, output in enumerate(outputs)
        }

    @property
    def shapley_rounds(self) -> int:
        """How many orders of the variables are tried for each donor."""
        return max(1, _WATERFALL_ROWS // (2 * len(self.preparation.donors) * (len(self.used_variables) + 1)))

    def _spread_of_donors(self, most: int) -> Floats:
        """Donors averaged in bands of risk, so that few stand for all."""
        donors = self.preparation.donors
        order = np.argsort(self.timeline.risk(self.ensemble.curves(self.ensemble.scores(donors))))
        return np.array([donors[band].mean(axis=0) for band in np.array_split(order, min(most, len(donors)))])

    @cached_property
    def used_variables(self) -> Ints:
        features = self.ensemble.features
        return np.unique(self.preparation.owners[np.r_[features.columns, features.clustering.columns]])

    @property
    def recorded_variables(self) -> tuple[Variable, ...]:
        """Those that a file holds. A model of visits works out the rest from them."""
        return self.variables[: self.landmarks.recorded] if self.landmarks else self.variables

    @cached_property
    def inputs(self) -> Ints:
        """The recorded variables that a prediction rests on."""
        if self.landmarks is None:
            return self.used_variables
        sources = self.landmarks.sources
        return np.unique(sources[self.used_variables[self.used_variables < len(sources)]])

    @cached_property
    def owners(self) -> Ints:
        """The variable that each design column is explained under. A first value and a change go with the latest."""
        if self.landmarks is None:
            return self.preparation.owners
        return np.r_[self.landmarks.sources, len(self.variables) - 1][self.preparation.owners]

    @cached_property
    def players(self) -> Ints:
        """The variables among which an explanation shares out the risk."""
        return np.unique(self.owners[np.isin(self.preparation.owners, self.used_variables)])

    def at_baseline(self, values: Floats) -> Floats:
        """(n, p), from the recorded variables' values at one visit."""
        if self.landmarks is None:
            return values
        recorded = values[:, : self.landmarks.recorded]
        return self.landmarks.values(self.variables, recorded, recorded, np.zeros(len(values)))

    def save(self, path: FilePath, overwrite: bool = False) -> None:
        from hlpl_core.model.file import model_bytes

        content = model_bytes(self)
        if not overwrite and Path(path).is_file() and read_bytes(path, len(content)) not in (b"", content):
            raise InputError(f"'{path}' already exists. Choose another name, or pass overwrite=True to replace it.")
        write_whole(path, content)
