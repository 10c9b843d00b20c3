"""What drives a model's predictions across a cohort."""

import pandas as pd

from hlpl_core.figures import shap_plots
from hlpl_core.model.explanation import Explanation
from hlpl_core.report.blocks import Block, Grid, Plot, note
from hlpl_core.wording import listing

EFFECT = "Effect on risk, percentage points"


def leaders(explanation: Explanation) -> str:
    return listing(explanation.variables[p].label for p in explanation.ranked(3)) or "no variable"


def caveat(explanation: Explanation) -> Block:
    return note(
        f"Shapley values for {len(explanation.values):,} patients. They describe the model, not what causes "
        "the outcome. "
        "Grey marks an unknown value, or a category with no order."
    )


def overall(explanation: Explanation, of: str = "the model") -> list[Block]:
    sizes = [(explanation.variables[p].label, round(100 * explanation.importance[p], 2)) for p in explanation.ranked()]
    return [
        Plot(
            f"SHAP importance for {of}",
            shap_plots.importance(explanation, "Mean effect, percentage points"),
            half=True,
            supplementary=True,
        ),
        Plot(f"SHAP beeswarm for {of}", shap_plots.beeswarm(explanation, EFFECT), half=True),
        Grid(
            f"SHAP importance for {of}", pd.DataFrame(sizes, columns=["Variable", "Mean effect, points"]), shown=False
        ),
    ]
