"""How often a searched cut or a test of interaction gives p < 0.05 when there is nothing to find.

python benchmarks/searches.py --cohorts 300
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from known_truth import deaths, followed, gaps_by_outcome

import hlpl_core as hlpl
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.outcome import Outcome
from hlpl_core.protocols.schema import Ratios, Treatment
from hlpl_core.stats.cut_offs import searched_cut
from hlpl_core.study.inference.published import published_table
from hlpl_core.study.inference.two_arms import MATCHED, WEIGHTED, compare_arms
from hlpl_core.threads import one_thread

_CUTS_PER_COHORT = 10  # a search is quick, so it is tried more often


def cuts(cohorts: int, patients: int, follow_up: str = "usual") -> list[float]:
    random = np.random.default_rng(0)
    found = []
    for _ in range(_CUTS_PER_COHORT * cohorts):
        frame = followed(random, deaths(random, np.zeros(patients)), follow_up)
        outcome = Outcome(frame["months"].to_numpy(), frame["death"].to_numpy(bool))
        found.append(searched_cut(random.normal(size=patients), outcome).p)
    return found


def confounded(cohorts: int, patients: int, effect: float, gaps: bool = False) -> list[Cohort]:
    """The sicker, and the red, are treated more often. Treatment multiplies everyone's hazard by exp(`effect`)."""
    random = np.random.default_rng(0)
    size = cohorts * patients
    sickness = random.normal(size=size).round(2)
    red = random.random(size) < 0.4
    treated = random.logistic(size=size) < sickness + 0.5 * red - 0.5
    frame = followed(random, deaths(random, 0.6 * sickness + 0.3 * red + effect * treated))
    frame = frame.assign(sickness=sickness, colour=np.where(red, "red", "blue"), arm=np.where(treated, "B", "A"))
    if gaps:
        frame.loc[gaps_by_outcome(random, frame), "sickness"] = np.nan
    everyone = hlpl.read_cohort(frame, time="months", event="death", treatment="arm", include=["sickness"])
    return [everyone.subset(rows) for rows in np.arange(size).reshape(cohorts, patients)]


def subgroups(cohorts: int, patients: int, gaps: bool = False) -> list[float]:
    settings = Treatment(landmark=0, subgroups=("colour",))
    trials = confounded(cohorts, patients, -0.5, gaps)
    return [compare_arms(cohort, settings).subgroups["interaction_p"][0] for cohort in trials]


def products(cohorts: int, patients: int) -> list[float]:
    ratios = Ratios(interactions=(("arm", "sickness"),))
    return [
        published_table(cohort, ratios=ratios).model.effects[-1].p for cohort in confounded(cohorts, patients, -0.5)
    ]


def no_effect(cohorts: int, patients: int, method: str, match_first: str = "closest") -> list[float]:
    settings = Treatment(landmark=0, match_first=match_first)
    found = (compare_arms(cohort, settings) for cohort in confounded(cohorts, patients, 0))
    return [comparison.ratios.set_index("method").loc[method, "p"] for comparison in found]


CASES: dict[str, Callable[[int], list[float]]] = {
    "Searched cut, n 100": partial(cuts, patients=100),
    "Searched cut, n 600": partial(cuts, patients=600),
    "Searched cut, times in whole years, n 600": partial(cuts, patients=600, follow_up="whole years"),
    "Treatment by subgroup, n 600": partial(subgroups, patients=600),
    "Treatment by subgroup, n 200": partial(subgroups, patients=200),
    "Matched ratio, n 600": partial(no_effect, patients=600, method=MATCHED),
    "Matched ratio, highest scores first, n 600": partial(
        no_effect, patients=600, method=MATCHED, match_first="highest"
    ),
    "Weighted ratio, n 600": partial(no_effect, patients=600, method=WEIGHTED),
    "Interaction in the table of ratios, n 300": partial(products, patients=300),
    "Treatment by subgroup, gaps by outcome, n 600": partial(subgroups, patients=600, gaps=True),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cohorts", type=int, default=300)
    options = parser.parse_args()
    with one_thread():
        for name, case in CASES.items():
            p = np.array(case(options.cohorts))
            p = p[~np.isnan(p)]
            print(f"| {name} | {len(p):,} | {np.mean(p < 0.05):.1%} |", flush=True)
