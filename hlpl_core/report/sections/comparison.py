"""A model beside other models, stages and scores."""

import pandas as pd

from hlpl_core.figures import forest
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note
from hlpl_core.study.performance.comparison import Comparator
from hlpl_core.training.testing import PLAIN_COX
from hlpl_core.wording import listing


def cox_verdict(comparators: list[Comparator]) -> str:
    """Whether the model earns its place over plain Cox; empty if that cannot be said."""
    cox = next((comparator for comparator in comparators if comparator.name == PLAIN_COX), None)
    if not cox or not cox.c_index_gain or comparators[0].c_index.low <= 0.5:
        return ""
    gain = f"C-index difference {interval(cox.c_index_gain, 3, True)}"
    if cox.c_index_gain.low > 0:
        return f"The model ranks patients better than a plain Cox model: {gain}."
    if cox.c_index_gain.high >= 0 and cox.brier_gain and cox.brier_gain.low > 0:
        return (
            f"The model ranks patients about as well as a plain Cox model ({gain}), and its probabilities are more "
            "accurate."
        )
    return (
        f"The model is not clearly better than a plain Cox model ({gain}). We recommend the Cox protocol, which is "
        "simpler to publish and to check."
    )


def comparison(comparators: list[Comparator], subject: str = "the model") -> list[Block]:
    """Paired differences between the first comparator and each of the rest."""
    if len(comparators) < 2:
        return [finding("There is no other model or staging column to compare with.")]
    # Stages and scores come first, and ties are named too: a list of wins alone would flatter.
    ordered = sorted(comparators, key=lambda other: (other.kind == "model", other.kind != "saved"))
    gains = {other.label: other.c_index_gain for other in ordered if other.c_index_gain}
    verdicts = {
        "clearly better than": [label for label, gain in gains.items() if gain.low > 0],
        "clearly worse than": [label for label, gain in gains.items() if gain.high < 0],
        "not clearly different from": [label for label, gain in gains.items() if gain.low <= 0 <= gain.high],
    }
    said = [f"{verdict} {listing(labels, 4)}" for verdict, labels in verdicts.items() if labels]
    rows = [
        (
            other.label,
            f"{other.c_index.n:,}",
            interval(other.c_index, 3),
            interval(other.c_index_gain, 3, True),
            interval(other.integrated_brier, 3),
            interval(other.brier_gain, 3, True),
        )
        for other in comparators
    ]
    return [
        finding(f"In ranking patients, {subject} is {'; '.join(said) or 'not comparable with any of these'}."),
        *map(Text, filter(None, [cox_verdict(comparators)])),
        Plot(
            "C-index beside other models",
            forest.estimates({other.label: other.c_index for other in comparators}, "C-index (0.5 is chance)", 0.5),
            supplementary=True,
        ),
        Grid(
            "Paired comparisons",
            pd.DataFrame(
                rows, columns=["Model", "Patients", "C-index", "Gain in C", "Integrated Brier", "Gain in Brier"]
            ),
        ),
        note(
            "A gain is the first row's advantage, on the same patients and resamples. A stage, score or saved model is "
            "compared where it is known."
        ),
    ]
