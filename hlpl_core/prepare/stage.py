"""The whole preparation of a set of training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import InputError
from hlpl_core.model.preparation import LevelEncoding, NumberEncoding, Preparation, encode
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.chained import Imputations, chained_imputations
from hlpl_core.prepare.donors import LEAST_PATIENTS, average_donors
from hlpl_core.prepare.imputation import impute
from hlpl_core.prepare.levels import fit_levels
from hlpl_core.prepare.masking import centred, scattered
from hlpl_core.prepare.numbers import beyond_limits, fit_cut, fit_limits, fit_scale
from hlpl_core.prepare.predictors import Predictors
from hlpl_core.protocols.schema import Prepare
from hlpl_core.wording import quoted


@dataclass(frozen=True, eq=False)
class Prepared:
    variables: tuple[Variable, ...]
    preparation: Preparation
    rows: Ints  # of the cohort, less any removed as outliers
    raw: Floats
    design: Floats  # (n, d), with fills that are scattered as recorded values are
    gaps: Bools  # (n, d)
    estimates: Floats  # the imputer's own value for each gap
    outcome: Outcome
    outliers: Bools  # (rows given, p)
    imputed: Imputations  # empty unless multiple imputation was asked for
    usable: Bools  # (p,): not missing too often

    @property
    def filled(self) -> Floats:
        """The design as the imputer gave it."""
        filled = self.design.copy()
        filled[self.gaps] = self.estimates
        return filled

    @property
    def linear_design(self) -> Floats:
        return centred(self.filled, self.gaps) if len(self.estimates) else self.design

    @property
    def capped(self) -> Floats:
        """(n, p): after caps, and NaN where unknown. A level stays itself, even where it shares a column."""
        uncapped = [bool(variable.levels) or p in self.cuts for p, variable in enumerate(self.variables)]
        as_given = np.isnan(self.raw) | np.array(uncapped)
        return np.where(as_given, self.raw, self.preparation.decode(self.design))

    @property
    def values(self) -> Floats:
        """`capped`, with the imputer's estimates in the gaps."""
        return np.where(np.isnan(self.raw), self.preparation.decode(self.filled), self.capped)

    @property
    def cuts(self) -> dict[int, float]:
        """By position, of the numbers that were split at a searched cut."""
        numbers = ((p, e) for p, e in enumerate(self.preparation.encodings) if isinstance(e, NumberEncoding))
        return {p: encoding.transforms[0].cut for p, encoding in numbers if encoding.transforms}

    def floor(self, position: int) -> float | None:
        encoding = self.preparation.encodings[position]
        return encoding.floor if isinstance(encoding, NumberEncoding) else None

    def columns_of(self, positions: list[int]) -> Ints:
        return np.flatnonzero(np.isin(self.preparation.owners, positions))


def prepare(
    X: Predictors, y: Outcome, rows: Ints, settings: Prepare, seed: int, splines: Sequence[str] = ()
) -> Prepared:
    """Learns logs, caps, cuts, scales, encodings and imputation from these `rows` alone, and applies them."""
    values = np.asfortranarray(X.values[rows])
    usable = np.isnan(values).mean(axis=0) <= settings.variable_missing
    if not usable.any():
        raise InputError(
            f"Every variable is missing for over {settings.variable_missing:.0%} of patients. Raise that limit."
        )
    given = len(rows)
    complete = np.isnan(values[:, usable]).mean(axis=1) <= settings.patient_missing
    limits = {p: fit_limits(v, values[:, p], settings, splines) for p, v in enumerate(X.variables) if not v.levels}
    if absent := set(settings.searched_cuts) - {X.variables[p].name for p in limits}:
        raise InputError(
            f"To be cut, {quoted(sorted(absent))} must be a number among the model's predictors. Stop naming it."
        )
    searched = {
        p: fit_cut(values[:, p], y[rows], limits[p].floor)
        for p in limits
        if X.variables[p].name in settings.searched_cuts
    }
    cuts = {p: encoding for p, encoding in searched.items() if encoding}
    limits = {p: encoding for p, encoding in limits.items() if p not in cuts}
    outliers = np.zeros(values.shape, bool)
    for position, encoding in limits.items():
        outliers[:, position] = beyond_limits(encoding, values[:, position])
    if not (typical := complete & ~(outliers.any(axis=1) & (settings.outliers == "remove"))).all():
        if min(typical.sum() / 2, y.event[rows[typical]].sum()) < LEAST_PATIENTS:
            raise InputError(
                f"Removing patients with outliers or many gaps would leave {typical.sum()} of {given}, too "
                "few to learn "
                "from. Cap the outliers instead, or raise the limits."
            )
        rows = rows[typical]
        values = values[typical]
    outcome = y[rows]
    encodings: tuple[NumberEncoding | LevelEncoding, ...] = tuple(
        fit_scale(limits[p], values[:, p], settings, outcome.most_rows)
        if p in limits
        else cuts.get(p) or fit_levels(variable, values[:, p], settings)
        for p, variable in enumerate(X.variables)
    )
    gappy = encode(encodings, values)
    filled = impute(gappy, np.repeat(usable, [encoding.width for encoding in encodings]), encodings, settings, seed)
    donors = average_donors(filled, outcome.most_rows)
    preparation = Preparation(encodings=encodings, donors=donors)
    if settings.imputation == "mean":
        preparation = preparation.model_copy(update={"nearest": len(donors)})
    imputed = chained_imputations(X.variables, values, outcome, settings.imputations, seed)
    gaps = np.isnan(gappy)
    design = scattered(filled, gaps, preparation.owners, seed)
    return Prepared(
        X.variables, preparation, rows, values, design, gaps, filled[gaps], outcome, outliers, imputed, usable
    )
