"""A cohort: the patients' outcomes and predictors, with an account of how the file was read."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.cohort.columns.column import Column
from hlpl_core.cohort.notice import Notice
from hlpl_core.cohort.outcomes.names import competing_name, endpoint_topic, event_account, event_name
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.variable import Origin, Variable
from hlpl_core.cohort.visits import Visits
from hlpl_core.errors import InputError
from hlpl_core.outcome import Outcome
from hlpl_core.wording import count, facts_html, listing, quoted

VISIT_COLUMN = "visit_months"  # of a cleaned cohort
SIMULATED_COLUMN = "simulated_patient"  # the ID column of simulated data, which keeps its label in any export


@dataclass(frozen=True, eq=False)
class Source:
    """One of the cohorts that were pooled, as it was read."""

    cohort: "Cohort"
    columns: dict[str, str]  # by the first cohort's predictor, where it has one
    chosen: dict[str, str]  # those of them that were matched by hand


@dataclass(frozen=True, eq=False)
class Cohort:
    """n patients and p predictors, as `read_cohort` gives them. It never changes; its methods give new cohorts.

    `outcome` is the follow-up in months, `values` the (n, p) predictors, and `variables` describes each of those.
    With `visits`, those are still the values at baseline.
    """

    name: str
    outcome: Outcome
    columns: dict[str, Column]  # every column but the outcome, predictor or not
    predictor_names: tuple[str, ...]
    rows: Ints  # row numbers in the file
    settings: CohortSettings  # with every proposal filled in
    ids: np.ndarray | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # column -> reason
    dropped: dict[str, int] = field(default_factory=dict)  # reason -> rows
    notices: tuple[Notice, ...] = ()  # worst first
    roles: pd.DataFrame = field(default_factory=pd.DataFrame)  # raw cells of the centre and date columns
    score_inputs: dict[str, Floats] = field(default_factory=dict)  # from confirmed columns, in base units
    score_origins: dict[str, Origin] = field(default_factory=dict)
    simulated: bool = False
    credit: str = ""
    visits: Visits | None = None
    members: tuple[str, ...] = ()  # of a pooled cohort: the names of those that `outcome.stratum` numbers
    sources: tuple[Source, ...] = ()  # in the same order
    unshared: dict[str, str] = field(default_factory=dict)  # a predictor of the first -> why it could not be pooled

    def __len__(self) -> int:
        return len(self.outcome)

    def __repr__(self) -> str:
        return f"<Cohort {self.name}: {self.summary}; {count(len(self.variables), 'predictor')}>"

    def _repr_html_(self) -> str:
        facts: dict[str, object] = {
            "Patients": self.summary,
            "Outcome": self.outcome_account,
            "Predictors": listing(self.predictor_names, 15),
            "Left out": listing(self.left_out, 15),
            "To check": " ".join(notice.message for notice in self.notices if notice.severity in ("stop", "ask")),
        }
        return facts_html(f"Cohort {self.name}", facts)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The predictors."""
        return tuple(variable for name in self.predictor_names if (variable := self.columns[name].variable))

    @cached_property
    def values(self) -> Floats:
        """(n, p): numbers in their own units, or level positions; NaN where unknown."""
        columns = [self.columns[name].values for name in self.predictor_names]
        return np.array(columns).reshape(len(columns), len(self)).T

    @property
    def endpoint(self) -> str:
        """What the outcome's names say that it is, as `topic_of` words it."""
        return endpoint_topic(self.settings)

    @property
    def event_name(self) -> str:
        """'death' where the file says so, else 'event'."""
        return event_name(self.settings)

    @property
    def competing_name(self) -> str:
        """Such as 'transplant' or 'death before recurrence' where the file says so, else 'a competing event'."""
        return competing_name(self.settings)

    @property
    def treatment(self) -> tuple[Variable, Floats] | None:
        """None in a pooled cohort, where a comparison of treatments would partly be one of hospitals."""
        if self.members:
            return None
        column = self.columns.get(self.settings.treatment or "")
        return (column.variable, column.values) if column and column.variable and not column.unusable else None

    @property
    def summary(self) -> str:
        parts = [count(len(self), "simulated patient" if self.simulated else "patient")]
        if self.visits is not None:
            parts.append(count(self.visits.recorded, "visit"))
        parts.append(count(self.outcome.events, self.event_name))
        if self.outcome.competing is not None:
            parts.append(count(int(self.outcome.competing.sum()), "competing event"))
        if self.settings.timed and (median := self.outcome.median_follow_up()) is not None:
            parts.append(f"median follow-up {median:.1f} months")
        return ", ".join(parts)

    @property
    def outcome_account(self) -> str:
        """Which columns the outcome came from."""
        if self.sources:
            named = zip(self.members, self.sources, strict=True)
            return " ".join(f"In {name}. {source.cohort.outcome_account}" for name, source in named)
        chosen = self.settings
        unit = f"the unit that '{chosen.unit_column}' gives" if chosen.unit_column else chosen.time_unit
        time = f"'{chosen.start}' to '{chosen.end}'" if chosen.end else f"'{chosen.time}', in {unit}"
        time += f" (else '{chosen.last_contact}')" if chosen.last_contact else ""
        time += f" (else {chosen.closed_on})" if chosen.closed_on else ""
        event = event_account(chosen)
        return f"Follow-up: {time if chosen.timed else 'not recorded'}. Event: {event}."

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever anything that a model could learn from does."""
        digest = hashlib.sha256(
            "".join(variable.model_dump_json(exclude_defaults=True) for variable in self.variables).encode()
        )
        arrays: list[np.ndarray | None] = [self.values, self.outcome.months, self.outcome.event, self.outcome.competing]
        arrays.append(self.outcome.stratum)
        if self.visits is not None:
            arrays += [self.visits.patient, self.visits.months, *map(self.visits.values.get, self.predictor_names)]
        for array in arrays:
            digest.update(b"" if array is None else np.ascontiguousarray(array).tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def patient_names(self) -> list[str]:
        if self.ids is None:
            return [f"Row {row}" for row in self.rows]
        return [name or f"Row {row}" for name, row in zip(self.ids, self.rows, strict=True)]

    def predictors(self) -> pd.DataFrame:
        """The cleaned predictors under their own names, as `Model.predict` takes them."""
        return pd.DataFrame({v.name: v.cells(values) for v, values in zip(self.variables, self.values.T, strict=True)})

    def to_frame(self) -> pd.DataFrame:
        """The cleaned cohort: ID, months, event (0 or 1; 2 for a competing event) and predictors.

        With visits it has a row for each, with its time in `visit_months`.
        """
        front = {self.settings.id: self.ids} if self.settings.id else {}
        front |= {"months": self.outcome.months} if self.settings.timed else {}
        front["event"] = status = self.outcome.event.astype(int)
        if self.outcome.competing is not None:
            status[self.outcome.competing] = 2
        if self.members:
            front["cohort"] = np.array(self.members)[self.outcome.stratum]
        frame = pd.concat([pd.DataFrame(front), self.predictors()], axis=1)
        if self.visits is None:
            return frame
        frame = frame.iloc[self.visits.patient].reset_index(drop=True)
        frame.insert(len(front), VISIT_COLUMN, self.visits.months, allow_duplicates=True)
        for variable in self.variables:
            if variable.name in self.visits.values:
                frame[variable.name] = variable.cells(self.visits.values[variable.name])
        return frame

    def with_variables(self, names: Sequence[str]) -> "Cohort":
        """With only these predictors; with all, if none is named."""
        if absent := [name for name in names if name not in self.predictor_names]:
            raise InputError(f"{quoted(absent)} must be among the cohort's predictors. Put it back, or stop naming it.")
        chosen = tuple(name for name in self.predictor_names if name in names)
        return self if chosen in ((), self.predictor_names) else replace(self, predictor_names=chosen)

    def with_predictors(self, columns: Sequence[Column]) -> "Cohort":
        """With these as predictors too. One of a name that the cohort has takes that column's place."""
        added = {column.name: column for column in columns}
        names = tuple(dict.fromkeys((*self.predictor_names, *added)))
        return replace(self, columns=self.columns | added, predictor_names=names) if added else self

    def without_predictors(self, reasons: Mapping[str, str]) -> "Cohort":
        names = tuple(name for name in self.predictor_names if name not in reasons)
        return replace(self, predictor_names=names, left_out=self.left_out | dict(reasons)) if reasons else self

    def subset(self, rows: Ints | Bools) -> "Cohort":
        """The patients at these positions, or under this (n,) mask."""
        return replace(
            self,
            outcome=self.outcome[rows],
            rows=self.rows[rows],
            ids=None if self.ids is None else self.ids[rows],
            columns={name: replace(column, values=column.values[rows]) for name, column in self.columns.items()},
            score_inputs={key: values[rows] for key, values in self.score_inputs.items()},
            roles=self.roles.iloc[rows] if len(self.roles.columns) else self.roles,
            visits=None if self.visits is None else self.visits.of_patients(np.arange(len(self))[rows]),
        )
