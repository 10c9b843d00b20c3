"""The HLPL paper's tables and figures, from this cohort."""

import numpy as np

from hlpl_core.figures import heat_maps, shap_plots, validation
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, note
from hlpl_core.report.sections.training import CLASS_MEASURES, scores_table
from hlpl_core.study.performance.experiments import Experiments
from hlpl_core.wording import percent


def methods(results: Experiments) -> list[Block]:
    best = max(results.methods, key=lambda name: results.methods[name]["f1"].value)
    accuracy = results.methods["HLPL as published"]["accuracy"]
    return [
        finding(
            f"On this cohort the published method has an accuracy of {percent(accuracy.value)}; the best F1 is "
            f"that of {best}."
        ),
        Grid("The methods of the paper's Table 5", scores_table(results.methods)),
        Text("Each phase switched off in turn", "heading"),
        Grid("Each phase switched off", scores_table(results.phases)),
        note(
            f"Cross-validated on {accuracy.n:,} patients. The single learners and the hybrid get every variable "
            f"and no clusters. Class measures are weighted for any censoring. {CLASS_MEASURES}"
        ),
    ]


def training_size(results: Experiments) -> list[Block]:
    blocks: list[Block] = []
    for by, table in (("number of clusters", results.by_clusters), ("treatment", results.by_treatment)):
        if len(table):
            blocks.append(Text(f"Training size and {by}", "heading"))
            for key, title in (
                ("accuracy", "Accuracy"),
                ("precision", "Precision"),
                ("f1", "F1"),
                ("c_index", "C-index"),
            ):
                if len(own := table[table["measure"] == key]):
                    blocks.append(
                        Plot(f"{title} by training size and {by}", validation.by_training_size(own, title), half=True)
                    )
            blocks.append(Grid(f"Training size and {by}", table.round(3), shown=False))
    return [*blocks, note("Every point is tested on the same 30% of patients, with a 95% interval.")]


def tree_explanations(results: Experiments) -> list[Block]:
    blocks: list[Block] = []
    for name, explanation in results.explanations.items():
        scale = 100 / (explanation.importance.sum() or 1)
        strengths = scale * results.interactions[name]
        importance = shap_plots.importance(explanation, "Share of all effects, %", scale, most=10)
        blocks += [Text(name, "heading"), Plot(f"SHAP importance for {name}", importance, half=True)]
        if np.triu(strengths.round(1), 1).any():
            blocks.append(Plot(f"SHAP interactions for {name}", heat_maps.interactions(strengths), half=True))
        else:
            blocks.append(note("In these trees, no two of the leading variables interact."))
    return [
        *blocks,
        note(
            "Exact Shapley values of each learner's own score, as percentages of the sum of all variables' mean "
            "effects. A cell is the mean size of a pair's interaction, on the same scale."
        ),
    ]
