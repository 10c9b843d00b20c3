"""What figures show, and how they are coloured and named."""

import pandas as pd

from hlpl_core.figures import forest

RATIOS = pd.DataFrame(
    {
        "variable": ["Stage", "Stage", "Age"],
        "reference": ["I", "I", ""],
        "contrast": ["II", "III", "per 10 years"],
        "hazard_ratio": [1.4, 2.5, 1.1],
        "low": [0.9, 1.7, 1.0],
        "high": [2.1, 3.7, 1.2],
        "p": [0.1, 0.001, 0.04],
        "shrunk": False,
    }
)
COUNTED = RATIOS.assign(
    patients=[80, 70, 1250], events=[30, 45, 415], reference_patients=[1100, 1100, 0], reference_events=[340, 340, 0]
)


def column(plot, title):
    return {note.y: note.text for note in plot.layout.annotations if note.name == title and note.y >= 0}


def test_a_forest_plot_counts_each_level_and_the_reference_on_its_heading():
    counts = column(forest.hazard_ratios(COUNTED), "Events / patients")
    assert counts == {0: "340 / 1,100", 1: "30 / 80", 2: "45 / 70", 3: "415 / 1,250"}
    assert not column(forest.hazard_ratios(RATIOS), "Events / patients")
