"""A study's results as objects, against lifelines and pandas."""

import numpy as np
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from samples import table

import hlpl_core as hlpl

FRAME = table(200)


@pytest.fixture(scope="module")
def results():
    return hlpl.Results(hlpl.train(hlpl.read_cohort(FRAME)))


def test_table_one_has_the_numbers_of_pandas(results):
    rows = results.table_one("event").query("group == 'Event'")
    died = FRAME[FRAME["event"] == 1]
    assert rows.query("variable == 'age'")["median"].item() == died["age"].median()
    assert rows.query("variable == 'colour'").set_index("level")["count"].to_dict() == dict(
        died["colour"].value_counts()
    )


def test_kaplan_meier_tables_are_those_of_lifelines(results):
    red, ours = FRAME[FRAME["colour"] == "red"], results.kaplan_meier("colour").query("group == 'red'")
    theirs = KaplanMeierFitter().fit(red["months"], red["event"])
    np.testing.assert_allclose(ours["survival"], theirs.predict(ours["months"]), atol=1e-9)
    assert ours["at_risk"].tolist() == theirs.event_table.loc[ours["months"], "at_risk"].tolist()
    for by in (None, "cluster", "risk_group"):
        assert results.kaplan_meier(by)["events"].sum() == FRAME["event"].sum()


def test_named_hazard_ratios_have_the_p_values_of_lifelines(results):
    theirs = CoxPHFitter().fit(FRAME[["months", "event", "marker", "age"]], "months", "event").summary["p"]
    np.testing.assert_allclose(results.hazard_ratios(["marker", "age"])["p"], theirs, rtol=1e-3)


def test_out_of_fold_predictions_line_up_with_the_file(results):
    held = results.out_of_fold.sort_values("row")
    assert held["months"].tolist() == FRAME["months"].tolist() and held["fold"].nunique() > 1
    assert np.corrcoef(held["risk_score"], FRAME["marker"])[0, 1] > 0.8
    assert results.clusters["cluster"].tolist() == results.study.model.predict(FRAME)["cluster"].tolist()
    groups = results.calibration(24)
    assert np.average(groups["predicted"], weights=groups["patients"]) == pytest.approx(1 - held["survival_24"].mean())


def test_figures_and_notebook_views_label_simulated_data(study):
    figures = hlpl.Results(study).figures
    assert len(figures) > 10 and all("Simulated data" in figure.to_json() for figure in figures.values())
    assert all("simulated" in own._repr_html_() for own in (study, study.cohort, study.model))
    assert "<i>" not in study.model.described(title="<i>x</i>")._repr_html_()
