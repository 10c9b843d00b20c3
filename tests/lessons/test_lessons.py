"""Each lesson shows what it claims."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from driving import idle

from hlpl_core.cohort.demos.simulator_visits import embolisations
from hlpl_core.lessons import (
    LESSONS,
    calibration,
    censoring,
    clusters,
    competing_events,
    confounding,
    ensemble,
    hazard_ratios,
    leakage,
    visits,
    waterfall,
)
from hlpl_core.lessons.shared_study import WAITING, shared_study
from hlpl_core.report.blocks import Plot


def test_visitors_who_arrive_together_share_one_study():
    with ThreadPoolExecutor(4) as visitors:
        studies = list(visitors.map(lambda _: shared_study(), range(4)))
    assert all(study is studies[0] for study in studies)
    assert studies[0].cohort.simulated


@pytest.mark.parametrize("title", LESSONS)
def test_every_stop_gives_its_own_sentence_and_figure(title):
    lesson, sentences, figures = LESSONS[title], set(), set()
    for value in lesson.control.stops:
        said, plot, footnote = lesson.show(value)
        assert said.role == "finding" and isinstance(plot, Plot) and "simulated" in footnote.text
        sentences.add(said.text)
        figures.add(plot.figure.to_json())
    assert len(sentences) == len(figures) == len(lesson.control.stops)
    first, second = (lesson.show(lesson.control.start)[1].figure for _ in range(2))
    assert first is not second and first.to_json() == second.to_json()


def test_lessons_without_an_ensemble_load_no_torch():
    script = (
        "import sys; from hlpl_core.lessons import LESSONS\n"
        f"[one.show(one.control.start) for one in LESSONS.values() if one.waiting != {WAITING!r}]\n"
        "assert not {'torch', 'streamlit'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_kaplan_meier_is_unbiased_and_the_shortcuts_are_not():
    months, truth = censoring.HORIZON, censoring.true_survival(censoring.HORIZON)
    outcomes = [censoring.follow_up(0.3, seed) for seed in range(50)]
    estimate, as_alive, left_out = np.mean([[o.survival(months), *censoring.shortcuts(o, months)] for o in outcomes], 0)
    assert estimate == pytest.approx(truth, abs=0.015)
    assert left_out + 0.07 < truth < as_alive - 0.07


def test_with_no_one_lost_the_methods_agree():
    outcome = censoring.follow_up(0)
    assert censoring.shortcuts(outcome, 24) == (outcome.survival(24),) * 2


@pytest.mark.parametrize("ratio", [0.25, 1, 3])
def test_cox_recovers_the_true_hazard_ratio(ratio):
    found = [hazard_ratios.estimated(hazard_ratios.follow_up(ratio, seed))[0] for seed in range(50)]
    assert np.median(found) == pytest.approx(ratio, rel=0.06)
    _, low, high = hazard_ratios.estimated(hazard_ratios.follow_up(ratio))
    assert low < ratio < high


@pytest.mark.parametrize("factor", competing_events.LESSON.control.stops)
def test_cumulative_incidence_finds_the_true_risk_and_kaplan_meier_ignores_the_deaths(factor):
    months = competing_events.HORIZON
    truth = competing_events.patients(factor).incidence([months]).mean()
    if_no_one_died = competing_events.patients(0).incidence([months]).mean()
    outcomes = [competing_events.follow_up(factor, seed) for seed in range(20)]
    incidence, net = 1 - np.mean([[o.survival(months), o.net.survival(months)] for o in outcomes], axis=0)
    assert incidence == pytest.approx(truth, abs=0.01)
    assert net == pytest.approx(if_no_one_died, abs=0.02)
    assert net > truth + 0.03 if factor else net == pytest.approx(incidence)


@pytest.mark.parametrize("landmark", visits.LESSON.control.stops)
def test_a_later_scan_separates_patients_and_used_from_the_start_makes_them_immortal(landmark):
    groups = visits.groups(landmark)
    later = landmark + visits.HORIZON
    everyone = groups[visits.EVERYONE]
    not_updated = everyone.survival(later) / everyone.survival(landmark)
    assert groups[visits.GROWN].survival(later) + 0.05 < not_updated < groups[visits.NOT_GROWN].survival(later) - 0.05
    assert groups[visits.GROWN].survival(landmark) == groups[visits.NOT_GROWN].survival(landmark) == 1
    truth = embolisations(visits.PATIENTS).survival([landmark]).mean()
    assert everyone.survival(landmark) == pytest.approx(truth, abs=0.025) and truth < 0.9


def test_k_means_cuts_up_a_cloud_but_only_real_kinds_give_a_peak():
    kinds, cloud = clusters.clustered(True).silhouettes, clusters.clustered(False).silhouettes
    assert set(cloud) >= set(clusters.LESSON.control.stops)
    assert max(kinds, key=kinds.get) == 3 and kinds[3] > 0.6
    assert max(cloud.values()) < 0.4


def test_the_winner_changes_and_the_ensemble_is_never_last_or_far_behind():
    winners = set()
    for fold in ensemble.FOLDS:
        scores = {label: estimate.value for label, estimate in ensemble.c_indices(fold).items()}
        together = scores.pop("Ensemble")
        winners.add(max(scores, key=scores.get))
        assert together > max(min(scores.values()), max(scores.values()) - 0.03)
    assert len(winners) > 1


def test_the_waterfall_ends_at_the_prediction_and_follows_the_tumour():
    model, small, large = shared_study().model, waterfall.explained(1), waterfall.explained(12)
    names = [variable.name for variable in model.variables]
    size = names.index("tumour_size_cm")
    assert small.contributions[0, size] < 0 < large.contributions[0, size]
    assert large.predictions == pytest.approx(1 - model.timeline.at(model.curves(large.values), [waterfall.HORIZON])[0])
    assert "treatment" not in names


def test_scaling_the_hazard_spoils_calibration_and_leaves_discrimination():
    low, right, high = (calibration.evaluated(factor).at(calibration.HORIZON) for factor in (0.25, 1, 3))
    assert [low["auc"].value, high["auc"].value] == pytest.approx([right["auc"].value] * 2, abs=1e-4)
    assert right["observed_expected"].low < 1 < right["observed_expected"].high
    assert high["observed_expected"].high < 0.8 and low["observed_expected"].low > 2


@pytest.mark.parametrize("preference", confounding.LESSON.control.stops)
def test_adjustment_recovers_the_null_effect(preference):
    comparison = confounding.compared(preference)
    crude, adjusted = confounding.gain(comparison.crude), confounding.gain(comparison.adjusted)
    assert adjusted.low < 0 < adjusted.high
    assert (crude.low > 0, crude.high < 0) == (preference > 0, preference < 0)


@pytest.mark.parametrize("seed", range(3))
def test_leakage_makes_a_headline_of_noise_and_the_honest_route_gives_chance(seed):
    results = [leakage.analysed(step, seed) for step in range(len(leakage.STEPS))]
    reported = [result.reported for result in results]
    assert reported[leakage.HONEST] == pytest.approx(0.5, abs=0.07)
    assert reported == sorted(reported) and reported[leakage.BEST_SPLIT] > 0.85
    assert [result.on_new_patients for result in results] == pytest.approx([0.5] * 4, abs=0.04)


def test_a_teacher_opens_every_lesson_and_moves_its_control(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto("/learn")
    for title, lesson in LESSONS.items():
        page.get_by_role("tab", name=title).click()
        stops = list(lesson.control.stops)
        start = stops.index(lesson.control.start)
        page.get_by_text(lesson.show(stops[start])[0].text).wait_for()
        page.get_by_role("slider").press("ArrowLeft" if start else "ArrowRight")
        page.get_by_text(lesson.show(stops[abs(start - 1)])[0].text).wait_for()
        idle(page)
        figure = page.locator(".js-plotly-plot").filter(visible=True)
        figure.get_by_text("Simulated data").wait_for()
        page.get_by_role("heading", name="Lessons").scroll_into_view_if_needed()
        box = figure.bounding_box()
        assert box["x"] + box["width"] <= 1280 and box["y"] + box["height"] <= 720, title
        answer = page.get_by_text(lesson.answer)
        assert not answer.is_visible()
        page.get_by_text("Show an answer").click()
        answer.wait_for()
