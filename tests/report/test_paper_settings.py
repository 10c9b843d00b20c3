"""A paper's analyses, from a settings file to the report and to `Results`, with competing events and gaps."""

import tomllib

import numpy as np
import pytest
from samples import table

import hlpl_core as hlpl
from hlpl_core.report.blocks import Grid, Plot, Text
from hlpl_core.report.document import study_document
from hlpl_core.study.engine import study_key
from hlpl_core.wording import ratio_with_interval

ANALYSES = """
[named]
variables = ["marker", "age", "colour"]
[describe]
table_one_by = "therapy"
curves = ["colour", {variable = "marker", cut = "searched"}, {variable = "age", cut = 200}]
[ratios]
strata = ["colour"]
interactions = [["marker", "age"]]
[treatment]
landmark = 0
arms = ["C", "A"]
subgroups = [{variable = "age", cut = 60}]
"""


@pytest.fixture(scope="module")
def asked():
    frame = table(420, therapy=["A", "B", "C"])
    frame["event"] = frame["event"].mask((frame["event"] == 1) & (frame.index % 5 == 0), 2)
    frame.loc[::17, "marker"] = np.nan
    cohort = hlpl.read_cohort(frame, event_value=1, competing_value=2, treatment="therapy")
    study = hlpl.train(cohort, hlpl.get_protocol(learners=["ridge_cox"], clusters={"k": 1}), workers=1)
    protocol = study.protocol.changed(**tomllib.loads(ANALYSES))
    assert study_key(cohort, protocol, study.seed) == study.key
    return study.with_analyses_of(protocol)


def test_the_report_has_every_analysis_and_the_numbers_of_results(asked):
    document = study_document(asked)
    results = hlpl.Results(asked)
    grids = {grid.title: grid.frame for grid in document.every(Grid)}
    assert "SMD" in grids["Characteristics of the patients by Therapy"]
    assert len(grids["Pairwise Gray's tests by Colour"]) == len(results.pairwise_tests("colour")) == 3
    assert any(f"searched value, {results.searched_cut('marker').cut:g}" in title for title in grids)
    assert any("under 5 patients on one side" in text.text for text in document.every(Text))
    assert "Treatment hazard ratio in subgroups" in {plot.title for plot in document.every(Plot)}

    def written(ratios, prefix=""):
        return [
            ratio_with_interval(*row) for row in ratios[[prefix + c for c in ("hazard_ratio", "low", "high")]].values
        ]

    ratios = results.hazard_ratios(asked.protocol.named.variables)
    printed = grids["Univariable and multivariable hazard ratios, by Fine and Gray's model"]
    assert [cell for cell in printed["Multivariable HR (95% CI)"] if "to" in cell] == written(ratios, "fine_gray_")
    assert list(ratios["univariable_p"].notna()) == [True, True, False]
    two_arms = grids["Hazard ratio of the two treatments"]
    assert list(two_arms["Hazard ratio (95% CI)"]) == written(results.two_arms().ratios)
    assert results.two_arms(arms=["A", "C"]).ratios["coefficient"][0] == pytest.approx(
        -results.two_arms().ratios["coefficient"][0]
    )
    assert hlpl.get_protocol(tomllib.loads(document.settings)["protocol"]) == asked.protocol
