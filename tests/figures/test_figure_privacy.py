"""The data inside a report's figures single out no patient."""

import base64
import json

import numpy as np
import pandas as pd
import pytest

import hlpl_core as hlpl
from hlpl_core.figures import genes, privacy, shap_plots, steps, survival
from hlpl_core.model.explanation import Explanation
from hlpl_core.outcome import Outcome
from hlpl_core.report.document import study_document
from hlpl_core.report.html import render_html
from hlpl_core.stats.kaplan_meier import Curve

PATIENTS = 160


@pytest.fixture(scope="module")
def patients():
    """Every time and measurement has digits of its own, and the first patient is far from the rest."""
    random = np.random.default_rng(0)
    marker = random.normal(10, 2, PATIENTS)
    frame = pd.DataFrame(
        {
            "patient_id": [f"ZQ{number}X" for number in range(PATIENTS)],
            "marker": marker,
            "weight": random.normal(70, 9, PATIENTS),
            "treatment": random.choice(["Resection", "Ablation"], PATIENTS),
            "months": 1 + random.exponential(30, PATIENTS) / np.exp(0.3 * (marker - 10)),
            "event": (random.random(PATIENTS) < 0.7).astype(int),
        }
    )
    frame.loc[0, ["marker", "months"]] = [31.7654321, 3.2171717]
    return frame


@pytest.fixture(scope="module")
def figures(patients):
    """Each figure as the web page holds it, with its packed arrays unpacked."""

    def unpacked(part):
        return np.frombuffer(base64.b64decode(part["bdata"]), part["dtype"]).tolist() if "bdata" in part else part

    cohort = hlpl.read_cohort(patients, time="months", event="event", event_value=1, treatment="treatment")
    protocol = hlpl.get_protocol("cox", treatment={"landmark": 0})
    page = render_html(study_document(hlpl.train(cohort, protocol, workers=1)))
    start = page.rindex("Promise.all(") + len("Promise.all(")
    return json.JSONDecoder(object_hook=unpacked).raw_decode(page, start)[0]


def numbers_in(part):
    if isinstance(part, dict):
        return numbers_in(list(part.values()))
    if isinstance(part, list):
        return [number for item in part for number in numbers_in(item)]
    return [part] if isinstance(part, float) else []


def test_no_patients_time_measurement_or_id_is_in_a_figure(patients, figures):
    own = patients[["months", "marker", "weight"]].to_numpy().ravel()
    assert not np.isin(np.round(numbers_in(figures), 6), own.round(6)).any()
    assert "ZQ" not in str(figures) and "hovertext" not in str(figures)


def test_every_curve_of_survival_steps_on_whole_months(figures):
    curves = [figure for figure in figures if "urvival" in str(figure["layout"]["yaxis"].get("title"))]
    curves = [figure for figure in curves if figure["data"][0]["type"] == "scatter"]
    assert len(curves) >= 4  # by treatment, crude, adjusted and by risk group
    for figure in curves:
        assert not np.any(np.mod(numbers_in([trace["x"] for trace in figure["data"]]), 1))


def test_a_drawn_curve_is_exact_at_each_month_and_its_axis_ends_on_one(patients):
    outcome = Outcome(patients["months"].to_numpy(), patients["event"].to_numpy() == 1)
    plot = survival.kaplan_meier([Curve("All", outcome)], None, 41.37)
    line = next(trace for trace in plot.data if trace.name)
    assert line.y == pytest.approx(outcome.survival(np.arange(43)))
    assert plot.layout.xaxis.range[1] == pytest.approx(1.02 * 42)


def test_a_group_of_one_has_no_curve():
    plot = survival.kaplan_meier([Curve("Rare", Outcome(np.array([3.2]), np.array([True])))], None, 24)
    assert [(trace.name, trace.x) for trace in plot.data if trace.mode != "text"] == [
        ("Rare (too few to draw)", (None,))
    ]


def test_a_short_follow_up_has_a_finer_grid():
    assert privacy.time_grid(0.9).tolist() == [0, 0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("kind", ["beeswarm", "violins", "paired", "boxes"])
def test_dots_are_rounded_and_the_outlier_is_among_others(patients, cohort, kind):
    values = patients["marker"].to_numpy()
    variable = next(variable for variable in cohort.variables if not variable.levels)
    plot, axes = {
        "beeswarm": (shap_plots.beeswarm(Explanation((variable,), values[:, None], values[:, None], 0), "", 1), ["x"]),
        "violins": (genes.violins({"Tumour": values}), ["y"]),
        "paired": (genes.paired(values, values[::-1]), ["y"]),
        "boxes": (steps.scores_by_group({"All": values[1:]}, ""), ["median", "upperfence"]),
    }[kind]
    drawn = np.concatenate([trace[axis] for trace in plot.data for axis in axes])
    drawn = drawn[~np.isnan(drawn)]
    assert 10 * drawn == pytest.approx(np.round(10 * drawn))
    assert drawn.max() <= np.sort(values)[-5] + 0.1
