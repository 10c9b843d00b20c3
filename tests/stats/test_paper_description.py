"""Table 1, medians, cut-offs and pairwise tests. The fixed numbers are R's (survival 3.5.3, maxstat 0.7.25)."""

import numpy as np
import pandas as pd
import pytest
from samples import noise, table
from scipy import stats

import hlpl_core as hlpl
from hlpl_core.outcome import Outcome
from hlpl_core.protocols.schema import Grouping
from hlpl_core.report.blocks import Grid, Text
from hlpl_core.report.sections import cohort as sections
from hlpl_core.report.sections.groups import by_variable
from hlpl_core.stats.cut_offs import roundest_between, searched_cut
from hlpl_core.stats.description import group_differences, table_one
from hlpl_core.stats.kaplan_meier import Curve, pairwise_tests
from hlpl_core.study.engine import study_key
from hlpl_core.study.inference.group_survival import survival_of, survival_summary
from hlpl_core.study.inference.groupings import divided
from hlpl_core.study.inference.table_one import columns_by


@pytest.fixture(scope="module")
def warsaw(public):
    return hlpl.read_cohort(public / "tidy/waw_os.csv")


def test_the_median_is_rs(warsaw):
    median = survival_summary([Curve("All", warsaw.outcome)]).iloc[0]
    assert list(median[["value", "low", "high"]]) == pytest.approx([28.616, 21.848, 33.774])
    assert sections.whole_cohort(warsaw)[0].text.startswith("Median survival was 28.6 months (95% CI 21.8 to 33.8).")


def test_survival_before_any_event_has_no_interval():
    outcome = Outcome(np.arange(20.0, 50), np.ones(30, bool))
    early, later = survival_summary([Curve("All", outcome)], [12, 36])[["value", "low", "high"]].to_numpy()[1:]
    assert early[0] == 1 and np.isnan(early[1:]).all()
    assert later[1] < later[0] < later[2]


@pytest.mark.parametrize(
    ("name", "cut", "statistic", "p"),
    [
        ("largest_tumour_mm", 22, 3.7260950714, 0.0062722888774),
        ("age", 66, 1.7659781149, 0.63227239768),
        ("albumin_g_dl", 4, 4.1814848325, 0.0011644755046),
    ],
)
def test_searched_cuts_are_maxstats(warsaw, name, cut, statistic, p):
    groups = divided(warsaw, name, "searched")
    assert (groups.cut, groups.search.statistic) == pytest.approx((cut, statistic))
    assert survival_of(warsaw.outcome, groups)[1].p == pytest.approx(p)


def test_a_searched_cut_of_noise_is_seldom_significant():
    random = np.random.default_rng(0)
    outcome = Outcome(random.exponential(20, 400).round(), random.random(400) < 0.7)
    rejected = np.mean([searched_cut(random.normal(size=400), outcome).p < 0.05 for _ in range(1500)])
    assert 0.025 < rejected < 0.06


def test_a_cut_is_as_round_as_its_gap_allows():
    assert [roundest_between(*gap) for gap in ((387.2, 412), (0.31, 0.37), (-3.2, 1), (4, 4.1))] == [400, 0.31, 0, 4]


def test_pairwise_tests_are_rs_with_holms_correction(public):
    cohort = hlpl.read_cohort(public / "tidy/sysucc_os.csv")
    tests = pairwise_tests(survival_of(cohort.outcome, divided(cohort, "first_treatment"))[0]).sort_values("p")
    expected = [72.5418842288, 68.4663692056, 15.934261383, 14.5093545524, 2.4321672035, 0.12187777032]
    assert list(tests["chi_square"]) == pytest.approx(expected)
    assert list(tests["corrected_p"]) == pytest.approx(stats.chi2.sf(expected, 1) * [6, 5, 4, 3, 2, 1])


def test_table_one_compares_groups_as_scipy_does():
    frame = table(300, arm=["A", "B", "B"], smoker=["yes", "no", "no", "no", "no"])
    columns = columns_by(hlpl.read_cohort(frame), "arm")
    found = group_differences(columns.patients, columns.groups).set_index("variable")
    first, second = (ages for _, ages in frame.groupby("arm")["age"])
    assert found.loc["age", "p"] == pytest.approx(stats.mannwhitneyu(first, second, use_continuity=False).pvalue)
    spread = np.sqrt((first.var() + second.var()) / 2)
    assert found.loc["age", "smd"] == pytest.approx(abs(first.mean() - second.mean()) / spread)
    assert found.loc["colour", "p"] == pytest.approx(stats.chi2_contingency(pd.crosstab(frame.arm, frame.colour))[1])
    assert "arm" not in found.index


def test_a_weight_of_two_is_two_patients():
    cohort = hlpl.read_cohort(table(100))
    weights = np.resize([2.0, 1.0, 0.0], 100)
    repeated = cohort.subset(np.repeat(np.arange(100), weights.astype(int)))
    weighted, plain = (
        own.query("Level != 'median (quartiles)'") for own in (table_one(cohort, weights=weights), table_one(repeated))
    )
    pd.testing.assert_frame_equal(weighted, plain)


def test_table_one_by_cohort_and_the_report_need_no_training(study):
    outside = hlpl.validate(study.model, hlpl.simulate(150, 18, seed=9))
    asked = study.protocol.changed(describe={"table_one_by": "cohort", "curves": ["absent"]})
    assert study_key(study.source, asked, study.seed) == study.key
    grid = sections.characteristics(study.cohort, "cohort", [outside])[0]
    assert {"Development (n = 320)", f"External (n = {len(outside.cohort)})", "p", "SMD"} < set(grid.frame)
    numbers = hlpl.Results(study).table_one("cohort", [outside])
    assert 0.25 < numbers["p"].median() < 0.75  # one population


def test_what_cannot_be_done_says_why(study):
    warning, grid, _ = sections.characteristics(study.cohort, "cohort")
    assert isinstance(warning, Text) and "outside cohort" in warning.text and isinstance(grid, Grid)
    number = next(variable.name for variable in study.cohort.variables if not variable.levels)
    with pytest.raises(hlpl.InputError, match="under 5 patients on one side"):
        by_variable(study.cohort, Grouping(variable=number, cut=1e9), study.model.timeline)
    with pytest.raises(hlpl.InputError, match="give a number, 'thirds', 'median' or 'searched'"):
        hlpl.Results(study).group_test(number, "best")


def test_a_models_cuts_are_searched_again_in_each_fold():
    frame = noise(200, 25, seed=0)
    names = list(frame.columns[2:])
    cohort = hlpl.read_cohort(frame)
    searching = hlpl.train(cohort, hlpl.get_protocol("cox", prepare={"searched_cuts": names}), workers=1)
    cuts = searching.stages.prepared.cuts
    assert list(cuts.values()) == [divided(cohort, name, "searched").cut for name in names]
    # The same cuts, made once on everyone, leak the outcome.
    split_beforehand = frame.assign(**{name: (frame[name] > cuts[p]).astype(int) for p, name in enumerate(names)})
    leaking = hlpl.train(hlpl.read_cohort(split_beforehand), "cox", workers=1)
    assert searching.metrics["c_index"].value < 0.55 < 0.58 < leaking.metrics["c_index"].value
    assert list(hlpl.Results(searching).points["value"][:2]) == [f"Up to {cuts[0]:g}", f"Over {cuts[0]:g}"]
    patients = frame.iloc[[0, 0, 0]].assign(x0=cuts[0] + np.array([-0.2, 0, 0.01]))
    below, at, over = searching.model.predict(patients, months=[12])["survival_12"]
    assert below == at != over
