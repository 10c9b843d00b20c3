"""Treatment comparisons with a known answer. Errors are in months of restricted mean survival."""

from collections.abc import Callable
from functools import partial

import numpy as np
from known_truth import MEAN_SURVIVAL, Trial, cohort_of, deaths, followed, gaps_by_outcome

from hlpl_core.protocols.schema import Treatment
from hlpl_core.study.inference.treatment import TreatmentComparison, compare_treatments

Sickness = Callable[[np.ndarray], np.ndarray]  # from the recorded variables, (n, p)


def straight(x: np.ndarray) -> np.ndarray:
    return x[:, 0]


def squared(x: np.ndarray) -> np.ndarray:
    return (x[:, 0] ** 2 - 1) / np.sqrt(2)


def joint(x: np.ndarray) -> np.ndarray:
    return x[:, 0] * x[:, 1]


def compared(
    seed: int,
    patients: int = 600,
    sickness: Sickness = straight,
    effect: float = 0,
    gaps: str = "",
    follow_up: str = "usual",
    variables: int = 4,
) -> TreatmentComparison:
    """The sicker are less often given 'new', which multiplies the hazard by exp(`effect`)."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(patients, variables)).round(2)
    treated = random.logistic(size=patients) > sickness(x)
    frame = followed(random, deaths(random, 0.7 * sickness(x) + effect * treated), follow_up)
    frame = frame.assign(**{f"x{p}": column for p, column in enumerate(x.T)}, therapy=np.where(treated, "new", "old"))
    if gaps:
        frame.loc[gaps_by_outcome(random, frame) if gaps == "outcome" else random.random(patients) < 0.3, "x0"] = np.nan
    cohort = cohort_of(frame, treatment="therapy", columns={"therapy": {"levels": ["old", "new"]}})
    return compare_treatments(cohort, Treatment(landmark=0), seed)


def confounded(seed: int, sickness: Sickness = straight, effect: float = 0, **design: object) -> Trial:
    found = compared(seed, sickness=sickness, effect=effect, **design)
    sick = sickness(np.random.default_rng(0).normal(size=(100_000, 2)))
    rates = np.exp(0.7 * sick + np.array([[0], [effect]])) / MEAN_SURVIVAL
    overlap = 1 / (2 + np.exp(sick) + np.exp(-sick))
    old, new = np.average(-np.expm1(-rates * found.horizon) / rates, axis=1, weights=overlap)
    gap = found.adjusted[1].difference
    return Trial.of([new - old], [gap], None if effect else not gap.low <= 0 <= gap.high)


def early_deaths(seed: int, patients: int = 600) -> Trial:
    """Randomised. Surgery kills 15% within 90 days, and lowers the hazard of the rest by a third."""
    random = np.random.default_rng(seed)
    surgery = random.random(patients) < 0.5
    death = deaths(random, np.log(2 / 3) * surgery)
    death = np.where(surgery & (random.random(patients) < 0.15), random.uniform(0, 3, patients), death)
    frame = followed(random, death).assign(x=random.normal(size=patients), therapy=np.where(surgery, "cut", "burn"))
    cohort = cohort_of(frame, treatment="therapy", columns={"therapy": {"levels": ["burn", "cut"]}})
    found = compare_treatments(cohort, Treatment(landmark=0), seed)
    ablation, resection = (mean * -np.expm1(-found.horizon / mean) for mean in (MEAN_SURVIVAL, 1.5 * MEAN_SURVIVAL))
    return Trial.of([0.85 * resection + 0.15 * 1.5 - ablation], [found.adjusted[1].difference])


CASES = {
    "Treatment: confounder 30% missing, n 600": partial(confounded, gaps="at random"),
    "Treatment: confounder missing by outcome, n 600": partial(confounded, gaps="outcome"),
    "Treatment: confounding by a square, n 600": partial(confounded, sickness=squared),
    "Treatment: confounding by a product, n 600": partial(confounded, sickness=joint),
    "Treatment: n 80": partial(confounded, patients=80),
    "Treatment: 30 confounders, n 300": partial(confounded, patients=300, variables=30),
    "Treatment: times in whole years, n 600": partial(confounded, follow_up="whole years"),
    "Treatment: a true benefit, capped follow-up, n 600": partial(confounded, effect=-0.5, follow_up="capped"),
    "Treatment: randomised, 15% early deaths, n 600": early_deaths,
}
