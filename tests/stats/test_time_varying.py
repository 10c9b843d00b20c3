"""Hazard ratios of current values, against the simulator's own weights."""

import numpy as np
import pytest

import hlpl_core as hlpl
from hlpl_core.cohort.demos.simulator_visits import embolisations
from hlpl_core.report.blocks import Text
from hlpl_core.report.sections.risk_factors import current_values
from hlpl_core.study.inference import time_varying
from hlpl_core.study.inference.time_varying import time_varying_table

# Per doubling of AFP, size and bilirubin, per 10 years, per g/L of albumin, and for invasion.
TRUTH = {
    "afp_ng_ml": 0.16 * np.log(2),
    "largest_tumour_cm": 0.75 * np.log(2),
    "bilirubin_umol_l": 0.4 * np.log(2),
    "age_years": 0.12,
    "macrovascular_invasion": 0.45,
    "sex": 0,
}


def read(frame):
    return hlpl.read_cohort(frame, id="simulated_patient", visit="visit_month", time="os_months", event="os_status")


def test_the_known_weights_are_recovered():
    frame = embolisations(1500, seed=1).frame
    # Visits end at three years, after which the last values go stale.
    frame.loc[frame["os_months"] > 36, ["os_months", "os_status"]] = 36, "Alive"
    cohort = read(frame)
    ratios = time_varying_table(cohort).ratios.set_index("variable")
    for variable in cohort.variables:
        row = ratios.loc[variable.label]
        truth = -0.06 * variable.step if variable.name == "albumin_g_l" else TRUTH[variable.name]
        assert abs(row["coefficient"] - truth) < 2.5 * row["error"], variable.name
        assert row["changes"] == (variable.name in cohort.visits.values)


def test_a_value_recorded_on_the_last_day_is_not_used():
    frame = embolisations(200, seed=2).frame
    last = frame.drop_duplicates("simulated_patient").query("os_status == 'Dead' and os_months > 0")
    last = last.assign(visit_month=last["os_months"], albumin_g_l=16.0)
    plain, with_last = (
        time_varying_table(read(rows), ["albumin_g_l"]).ratios for rows in (frame, frame.merge(last, how="outer"))
    )
    assert with_last["coefficient"][0] == pytest.approx(plain["coefficient"][0])


def test_a_large_cohort_is_sampled_and_gaps_are_imputed(monkeypatch):
    monkeypatch.setattr(time_varying, "_MOST_VISITS", 800)
    frame = embolisations(300, seed=3).frame
    frame.loc[frame.index[frame["visit_month"] == 0][::4], "albumin_g_l"] = np.nan
    table = time_varying_table(read(frame), ["albumin_g_l", "afp_ng_ml"])
    assert (table.sampled_from, table.imputations) == (300, 5)
    assert table.visits < 1000
    assert any("random sample" in block.text for block in current_values(table, False) if isinstance(block, Text))


def test_a_cohort_without_visits_is_told_so(cohort):
    with pytest.raises(hlpl.InputError, match="with visits"):
        time_varying_table(cohort)
