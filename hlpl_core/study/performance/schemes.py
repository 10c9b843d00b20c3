"""Ways of holding patients out, beyond the default's own folds."""

import numpy as np

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.clinical.dictionary import STAGING_SYSTEMS
from hlpl_core.cohort.cells import read_levels, read_numbers
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.outcomes.dates import day_comes_first, read_days, year_of
from hlpl_core.cohort.outcomes.status import LEAST_EVENTS as LEAST_TO_TRAIN
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.errors import InputError
from hlpl_core.metrics.bootstrap import LEAST_EVENTS
from hlpl_core.metrics.folds import Split, stratified_folds, stratified_split
from hlpl_core.protocols.schema import Evaluation, Protocol
from hlpl_core.wording import count, listing

SINGLE_FIT = ("split", "holdout")  # the model that is tested is the one that is saved
RANDOM_FOLDS = ("cross-validation", "thorough")
_TEST_SHARE = 0.3
_CENTRE_EVENTS = 15
_MOST_CENTRES = 12


def for_cohort(protocol: Protocol, cohort: Cohort) -> Protocol:
    """A model of several cohorts is tested by leaving each out, unless another scheme was chosen."""
    if cohort.members and protocol.evaluation.scheme == "cross-validation":
        return protocol.changed(evaluation={"scheme": "centre"})
    return protocol


def splits(cohort: Cohort, settings: Evaluation, seed: int) -> list[Split]:
    """The held-out sets of a scheme. Cross-validation has none: it uses the folds that developed the model."""
    event = cohort.outcome.event
    if settings.scheme == "thorough":
        seeds = range(seed + 1, seed + 1 + settings.repeats)
        repeats = [stratified_folds(cohort.outcome.cause, settings.folds, repeat) for repeat in seeds]
        return [Split.leaving_out(fold == k) for fold in repeats for k in range(settings.folds)]
    found = []
    if settings.scheme == "split":
        found = _three_ways(event, seed)
    elif settings.scheme == "holdout":
        found = [stratified_split(2 * _stage(cohort) + event, _TEST_SHARE, seed, "The 30% test set")]
    elif settings.scheme == "date":
        found = _by_date(cohort)
    elif settings.scheme == "centre" and cohort.members:
        found = [
            Split.leaving_out(np.asarray(cohort.outcome.stratum) == k, name) for k, name in enumerate(cohort.members)
        ]
    elif settings.scheme == "centre":
        found = _by_centre(cohort)
    instead = "thorough cross-validation" if cohort.members else "cross-validation"
    for split in found:
        tested = int(event[split.test].sum())
        trained = int(event[split.train].sum())
        if tested < LEAST_EVENTS or trained < LEAST_TO_TRAIN:
            raise InputError(
                f"{split.name} would hold {count(tested, 'event')} and leave {trained} to train on; at least "
                f"{LEAST_EVENTS} and {LEAST_TO_TRAIN} are needed. Test by {instead} instead."
            )
    return found


def _three_ways(event: Bools, seed: int) -> list[Split]:
    """70% train, and the rest is halved."""
    first = stratified_split(event, _TEST_SHARE, seed)
    halves = stratified_split(event[first.test], 0.5, seed)
    return [
        Split(first.train, first.test[halves.test], "The 15% test set"),
        Split(first.train, first.test[halves.train], "The 15% validation set"),
    ]


def _stage(cohort: Cohort) -> Floats:
    """(n,): the cohort's first staging system; -1 where there is none."""
    for variable, values in zip(cohort.variables, cohort.values.T, strict=True):
        if variable.concept in STAGING_SYSTEMS:
            return np.nan_to_num(values, nan=-1)
    return np.full(len(cohort), -1.0)


def _role(cohort: Cohort, role: str) -> str:
    if not (name := getattr(cohort.settings, role)):
        raise InputError(
            f"Testing by {role} needs a {role} column. Name it on the Cohort screen, or as {role} in the settings."
        )
    return str(name)


def _by_date(cohort: Cohort) -> list[Split]:
    """The latest patients test a model of the earlier ones. Patients with no date are in neither."""
    column = cohort.roles[_role(cohort, "date")]
    years = read_numbers(column, ".").values
    if not ((years >= 1900) & (years <= 2100)).any():
        day_first = day_comes_first([column]) if cohort.settings.day_first is None else cohort.settings.day_first
        years = year_of(read_days(column, day_first))
    distinct, sizes = np.unique(years[~np.isnan(years)], return_counts=True)
    if len(distinct) < 2:
        raise InputError(f"'{column.name}' does not hold two different dates or years. Choose another date column.")
    later = 1 - sizes.cumsum()[:-1] / sizes.sum()
    cut = distinct[1 + np.abs(later - _TEST_SHARE).argmin()]
    name = f"Entry {'from' if cut % 1 == 0 else 'from part way through'} {int(cut)}"
    return [Split(np.flatnonzero(years < cut), np.flatnonzero(years >= cut), name)]


def _by_centre(cohort: Cohort) -> list[Split]:
    """Each centre in turn. The two with fewest events are pooled until all have enough."""
    levels = read_levels(cohort.roles[_role(cohort, "centre")])
    names = [*levels.labels, "no centre recorded"]
    codes = levels.codes % len(names)
    events = np.bincount(codes, cohort.outcome.event, len(names))
    pools = [[code] for code in np.unique(codes).tolist()]
    while len(pools) > 1:
        pools.sort(key=lambda pool: -events[pool].sum())
        if events[pools[-1]].sum() >= _CENTRE_EVENTS and len(pools) <= _MOST_CENTRES:
            break
        pools[-2:] = [pools[-2] + pools[-1]]
    if len(pools) < 2:
        raise InputError(
            f"There are not two groups of centres with {_CENTRE_EVENTS} events each. Test by cross-validation instead."
        )
    sizes = np.bincount(codes)
    return [Split.leaving_out(np.isin(codes, pool), _pool_name(pool, names, sizes)) for pool in pools]


def _pool_name(pool: list[int], names: list[str], sizes: Ints) -> str:
    """A centre that has only a few patients is not named, since that would single them out."""
    shown = [names[code] for code in pool if sizes[code] >= FEWEST_SHOWN]
    if unnamed := len(pool) - len(shown):
        shown.append(count(unnamed, "small centre"))
    return listing(shown, 3)
