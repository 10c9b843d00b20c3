"""A score as one more predictor in a clinical cohort, and what it adds there."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.columns.column import Column
from hlpl_core.cohort.reading import read_cohort
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import InputError
from hlpl_core.genes.application import Application
from hlpl_core.genes.expression import Expression
from hlpl_core.genes.sheet import SAMPLE, id_key
from hlpl_core.model.card import Estimate
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.progress import Progress, part_of, silent
from hlpl_core.protocols import get_protocol
from hlpl_core.study.engine import ProtocolChoice, Study, train
from hlpl_core.wording import quoted

SCORE = "gene_score"


def sheet_cohort(data: Expression) -> Cohort:
    """The sample sheet's tumours as a clinical cohort, with its first endpoint."""
    if not data.endpoints:
        raise InputError(
            "The sample sheet has no follow-up. Give a clinical cohort, or name its time and status columns.",
            "Use --clinical, or --time and --event.",
        )
    table = data.sheet.table
    survival = data.survival(next(iter(data.endpoints)))
    others = list(filter(None, (data.groups.column, data.patient_column, data.response_column)))
    tumours = replace(table, frame=table.frame.iloc[survival.rows])
    return replace(
        read_cohort(tumours, settings=survival.settings, id=SAMPLE, exclude=others), simulated=data.simulated
    )


def scores_for(cohort: Cohort, application: Application) -> pd.DataFrame:
    """The cohort's IDs and each patient's tumour score, ready for `read_cohort(..., join=)`."""
    if cohort.ids is None:
        raise InputError(f"{cohort.name} has no patient ID to join the scores on. Name its ID column.")
    application.refuse_own_survival()
    data = application.data
    keys = pd.Series(cohort.ids).map(id_key)
    rows = data.one_each(application.members("tumour"))
    frame = data.sheet.table.frame
    options = [
        keys.map(
            {id_key(cell): score for cell, score in zip(names, application.scores[rows], strict=True) if tidy(cell)}
        )
        for names in (frame[column].iloc[rows] for column in (SAMPLE, data.patient_column or SAMPLE))
    ]
    scores = max(options, key=pd.Series.count)
    if not scores.count():
        raise InputError(
            f"No ID in {cohort.name} ({quoted(cohort.ids, 2)}) is a sample or a patient of {data.name} "
            f"({quoted(data.samples, 2)}). Put those IDs in the sample sheet's patient column."
        )
    return pd.DataFrame({cohort.settings.id: cohort.ids, SCORE: scores.astype(float)})


def with_score(cohort: Cohort, application: Application) -> Cohort:
    """The patients who have a score, with it as their last predictor."""
    scores = scores_for(cohort, application)[SCORE].to_numpy()
    column = Column(SCORE, Variable(name=SCORE, label="Gene score", kind="number"), scores)
    others = replace(cohort, predictor_names=tuple(name for name in cohort.predictor_names if name != SCORE))
    joined = replace(others.with_predictors([column]), simulated=cohort.simulated or application.simulated)
    return joined.subset(~np.isnan(scores))


@dataclass(frozen=True, eq=False)
class AddedValue:
    """Gains are paired, and positive in the score's favour."""

    clinical: Study
    combined: Study
    c_index_gain: Estimate | None
    brier_gain: Estimate | None
    unscored: int  # patients of the cohort who are in neither model


def added_value(
    application: Application,
    cohort: Cohort | None = None,
    protocol: ProtocolChoice = "hlpl",
    seed: int = 0,
    *,
    progress: Progress = silent,
) -> AddedValue:
    """Train with and without the score, on the same patients and folds. By default the cohort is the sample sheet."""
    cohort = sheet_cohort(application.data) if cohort is None else cohort
    joined = with_score(cohort, application)
    chosen = get_protocol(protocol)
    if not (names := [variable.name for variable in joined.variables[:-1]]):
        raise InputError(f"{cohort.name} has no clinical predictor to add the score to. Give a cohort that has some.")
    named = [name for name in chosen.named.variables if name != SCORE]
    without, wider = (
        chosen.changed(named={"variables": variables}) if named else chosen for variables in (named, [*named, SCORE])
    )
    clinical = train(joined.with_variables(names), without, seed, progress=part_of(progress, 0, 0.5))
    combined = train(joined, wider, seed, progress=part_of(progress, 0.5, 1))
    before = clinical.evaluation
    after = combined.evaluation
    assert np.array_equal(before.held.rows, after.held.rows)  # folds depend on the outcome and the seed alone
    gain = after.c_index_draws(after.held.risk[ENSEMBLE]) - after.c_index_draws(before.held.risk[ENSEMBLE])
    brier = (
        after.estimate(before.integrated_brier()[0] - after.integrated_brier()[0], (-1, 1)) if after.horizons else None
    )
    return AddedValue(clinical, combined, after.estimate(gain, (-1, 1)), brier, len(cohort) - len(joined))
