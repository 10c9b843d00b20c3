"""A cohort with visits as X and y: a row for each patient at each landmark that they were followed beyond."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hlpl_core.arrays import Floats, Ints
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.outcomes.status import LEAST_EVENTS
from hlpl_core.errors import InputError
from hlpl_core.metrics import bootstrap
from hlpl_core.metrics.folds import Split
from hlpl_core.model.card import Estimate
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.landmarks import History, Landmarks
from hlpl_core.outcome import Outcome
from hlpl_core.prepare.predictors import Predictors
from hlpl_core.protocols import Protocol
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.study.stages import Stages
from hlpl_core.training.pipeline import Pipeline
from hlpl_core.training.testing import FIRST_ONLY
from hlpl_core.wording import significant

_MOST_ROWS = 60_000  # beyond this, each patient keeps a random few of their landmarks
_LEAST_VISITED = 10  # patients seen since the landmark before
_MAIN_LANDMARK = 12  # months


@dataclass(frozen=True, eq=False)
class LandmarkPipeline(Pipeline):
    """`y.patient` holds positions in the cohort of the `baseline` stages."""

    baseline: Stages
    landmarks: Landmarks
    at: Floats  # (n,): each row's landmark

    @classmethod
    def of(cls, baseline: Stages) -> Self:
        cohort = baseline.cohort
        protocol = _for_landmarks(baseline.protocol)
        window = protocol.classes.edges[0] if protocol.classes.yes_or_no else max(protocol.classes.horizons)
        landmarks = _fit_landmarks(cohort, protocol.visits.landmarks, window)
        if protocol.visits.first_only or not protocol.visits.changes:
            landmarks = landmarks.model_copy(update={"changing": np.zeros(0, int)})
        if protocol.visits.first_only:
            landmarks = landmarks.model_copy(update={"varying": np.zeros(0, int)})
        y, at = stacked(cohort.outcome, landmarks.times, window, baseline.seed)
        assert y.patient is not None
        X = Predictors(landmarks.variables(cohort.variables), values_at(cohort, landmarks, y.patient, at))
        rows = np.flatnonzero(np.isin(y.patient, baseline.rows))
        return cls(X, y, protocol, baseline.seed, rows, baseline, landmarks, at)

    def changed(self, **changes: Any) -> Self:
        """The same rows under another protocol, which may want other variables."""
        protocol = self.protocol.changed(**changes)
        if not changes.keys() & {"patients", "named", "visits"}:
            return replace(self, protocol=protocol)
        other = self.of(replace(self.baseline, protocol=self.protocol).changed(**changes))
        return replace(other, rows=self.rows, cache=self.cache, given_timeline=self.given_timeline)

    def split(self, of_patients: Split) -> Split:
        assert self.y.patient is not None
        train, test = (np.isin(self.y.patient, patients) for patients in (of_patients.train, of_patients.test))
        return Split(np.flatnonzero(train), np.flatnonzero(test), of_patients.name)


def _for_landmarks(protocol: Protocol) -> Protocol:
    """Clusters describe baseline, and a test of selection would count each patient many times."""
    window = protocol.visits.window
    horizons = protocol.classes.horizons or (*(months for months in (6, 12, 24, 36, 48) if months < window), window)
    inputs = "all" if protocol.screen.inputs == "shrunk" else protocol.screen.inputs
    return protocol.changed(classes={"horizons": horizons}, clusters={"k": 1}, screen={"inputs": inputs})


def _fit_landmarks(cohort: Cohort, wanted: Sequence[float], window: float) -> Landmarks:
    """Those of the wanted times that the cohort supports; failing two, the times by which its visits had been made."""
    visits = cohort.visits
    assert visits is not None
    later = visits.months[~visits.is_first]
    times = _supported(cohort, [0, *wanted], window)
    if len(times) < 2 and len(later):
        times = _supported(
            cohort, [0, *(significant(months, 2) for months in np.quantile(later, [0.25, 0.5, 0.75]))], window
        )
    # Age at the latest visit would tell when that visit was.
    varying = [p for p, v in enumerate(cohort.variables) if v.name in visits.values and v.concept != "age"]
    if len(times) < 2 or not varying:
        raise InputError(
            f"A model of visits needs a predictor that changes, {_LEAST_VISITED} patients with a later visit, and "
            f"{LEAST_EVENTS} events after those visits. Add visits or follow-up, or keep only each patient's first row."
        )
    return Landmarks(
        times=np.array(times),
        limits=np.full(len(times), window),
        recorded=len(cohort.variables),
        varying=np.array(varying),
        changing=np.array([p for p in varying if cohort.variables[p].kind != "category"], int),
        usual_gap=significant(float(np.quantile(np.diff(visits.months)[~visits.is_first[1:]], 0.9)), 2),
    ).within(cohort.outcome, window)


def _supported(cohort: Cohort, wanted: Sequence[float], window: float) -> list[float]:
    visits = cohort.visits
    assert visits is not None
    outcome = cohort.outcome
    times = [0.0]
    for at in sorted(set(wanted) - {0}):
        events = outcome.event_by(at + window) & (outcome.months > at)
        # One landmark past the last visits is still of use, so visits count from the landmark before last.
        since = times[-2] if len(times) > 1 else 0
        seen = np.unique(visits.patient[(visits.months > since) & (visits.months <= at)])
        if events.sum() >= LEAST_EVENTS and len(seen) >= _LEAST_VISITED:
            times.append(float(at))
    return times


def stacked(outcome: Outcome, times: Floats, window: float, seed: int = 0) -> tuple[Outcome, Floats]:
    """The follow-up after each landmark of the patients who were followed beyond it, and each row's landmark."""
    kept = (outcome.months[:, None] > times) | (times == 0)
    if (rows := kept.sum()) > _MOST_ROWS:
        kept &= np.random.default_rng(seed).random(kept.shape) < _MOST_ROWS / rows
    patient, landmark = np.nonzero(kept)
    at = times[landmark]
    after = replace(outcome[patient], months=outcome.months[patient] - at, patient=patient)
    return after.until(window), at


def values_at(cohort: Cohort, landmarks: Landmarks, patients: Ints, at: Floats) -> Floats:
    """(n, the model's variables): what was known of these patients by these months."""
    visits = cohort.visits
    assert visits is not None
    first = cohort.values[patients]
    latest = first.copy()
    if len(varying := landmarks.varying):
        recorded = np.column_stack([visits.values[cohort.variables[p].name] for p in varying])
        first[:, varying], latest[:, varying] = History(visits.patient, visits.months, recorded).known(patients, at)
    return landmarks.values(cohort.variables, first, latest, at)


def by_landmark(evaluation: Evaluation, at: Floats) -> dict[float, Evaluation]:
    """An evaluation of stacked rows, whose landmarks are `at`, divided so that its rows are a cohort's patients."""
    parts = {}
    for landmark in np.unique(at).tolist():
        part = evaluation.within(at == landmark)
        assert part.outcome.patient is not None
        held = replace(part.held, rows=part.outcome.patient)
        parts[landmark] = replace(part, held=held, outcome=replace(part.outcome, patient=None), landmark=landmark)
    return parts


def main_landmark(evaluations: dict[float, Evaluation]) -> Evaluation:
    """The one that a study's headline figures are of: the nearest to a year that has events enough."""
    nearest_first = sorted(
        evaluations.values(), key=lambda part: (not part.landmark, abs((part.landmark or 0) - _MAIN_LANDMARK))
    )
    return next((part for part in nearest_first if "c_index" in part.metrics), nearest_first[-1])


@dataclass(frozen=True)
class LandmarkScores:
    landmark: float
    events: int
    c_index: Estimate
    baseline_c_index: Estimate
    gain: Estimate
    scaled_brier: Estimate | None


def landmark_scores(evaluations: dict[float, Evaluation]) -> list[LandmarkScores]:
    """Of the landmarks that have events enough."""
    found = []
    for landmark, part in evaluations.items():
        ours, baseline = (part.c_index_draws(part.held.risk[name]) for name in (ENSEMBLE, FIRST_ONLY))
        c_index = part.estimate(ours)
        of_baseline = part.estimate(baseline)
        gain = part.estimate(ours - baseline, (-1, 1))
        if part.once.outcome.events >= bootstrap.LEAST_EVENTS and c_index and of_baseline and gain:
            brier = part.integrated_brier() if part.horizons else None
            scaled = part.estimate(1 - bootstrap.ratio(*brier), (-np.inf, 1)) if brier else None
            found.append(LandmarkScores(landmark, part.once.outcome.events, c_index, of_baseline, gain, scaled))
    return found
